package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/test/dbtest"
)

func TestReportComparesMedians(t *testing.T) {
	ours, peer := quartzite(10), river(10)
	measured := results{
		ours: {{"rate": 90000}, {"rate": 10}, {"rate": 6000}},
		peer: {{"rate": 1000}, {"rate": 3000}},
	}
	for _, c := range []struct {
		peer   driver
		target target
		want   string
	}{
		{peer, ratioAtLeast(3), "river 2,000 | 3x | ≥ 3x | yes"},
		{peer, ratioAtLeast(3.1), "river 2,000 | 3x | ≥ 3.1x | **no**"},
		{peer, ratioAtMost(0.2), "river 2,000 | 3x | ≤ 0.2x | **no**"},
		{peer, target{}, "river 2,000 | 3x |  | "},
		{noPeer, atMost(6000), " |  | ≤ 6000 | yes"},
	} {
		line, err := row{"burst", dbtest.SQLite, "burst", ours, c.peer, "rate", c.target}.report(measured)
		require.NoError(t, err)
		assert.Equal(t, "| sqlite | burst | `rate` | 6,000 | "+c.want+" |", line)
	}
}

func TestMissingFigureDoesNotPassAsZero(t *testing.T) {
	run, err := parseFigures([]byte(`{"system":"quartzite","late_p50_ms":0.5}` + "\n"))
	require.NoError(t, err)
	r := row{ours: quartzite(1), field: "late_p99_ms", target: atMost(1)}
	_, err = r.report(results{r.ours: {run}})
	assert.EqualError(t, err, "quartzite printed no late_p99_ms")
}
