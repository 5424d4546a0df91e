package dashboard

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFormReadsDatesAndDays(t *testing.T) {
	got, err := triggerForm{Schedule: "@daily", End: "2027-03-01", Jitter: "2d"}.trigger()
	require.NoError(t, err)
	assert.Equal(t, "2027-03-01T23:59:59.999999Z", typedTime(got.End))
	assert.Equal(t, 48*time.Hour, got.Jitter)
}

func TestSpellingsOfAHost(t *testing.T) {
	for _, host := range []string{"ops.example.", "OPS.example.:8080", " ops.example "} {
		assert.Equal(t, "ops.example", hostName(host), host)
	}
}
