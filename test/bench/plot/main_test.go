package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEarlyFiringsFitTheLogarithmicAxis(t *testing.T) {
	var svg strings.Builder
	require.NoError(t, convert(&svg, strings.NewReader(`[{"System": "Quartz", "Points": [
		{"Load": 100, "P50": -1, "P99": 2}, {"Load": 1000, "P50": 5000, "P99": 6000}]}]`)))
	for _, label := range []string{"Quartz p50", "Quartz p99", "0.1", "10,000"} {
		assert.Contains(t, svg.String(), ">"+label+"</text>")
	}
}
