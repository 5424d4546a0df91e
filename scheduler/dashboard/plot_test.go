package dashboard

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
)

func TestPlots(t *testing.T) {
	minutes := make([]scheduler.Activity, 360)
	for i := range minutes {
		minutes[i].Minute = time.Date(2027, 3, 1, 9, i, 0, 0, time.UTC)
	}
	minutes[0].Succeeded, minutes[0].LateP99 = 100, 40*time.Millisecond
	minutes[5].Succeeded, minutes[5].Failed, minutes[5].LateP99 = 50, 50, 20*time.Millisecond
	minutes[359].Succeeded = 20

	throughput, lateness := plots(minutes)
	assert.Equal(t, 6, throughput.Minutes)
	assert.Equal(t, []string{"09:00", "11:00", "13:00", "15:00"}, throughput.XTicks)
	assert.Equal(t, []string{"200", "100", "0"}, throughput.YTicks)
	assert.Equal(t, []bar{{"accent", 25, 75}, {"bad", 0, 25}}, throughput.Columns[0].Bars)
	assert.Equal(t, []string{"100ms", "10ms", "1ms", "0s"}, lateness.YTicks)
	require.Len(t, lateness.Lines, 4, "the idle hours break both lines")
	assert.InDelta(t, 13.3, lateness.Lines[0].Points[0].Y, 0.1, "40 ms is 0.6 of the way from 10 ms to 100 ms")
	assert.Zero(t, scaleUpTo(1000*time.Hour).y(1000*time.Hour))
}

func TestBrief(t *testing.T) {
	for want, d := range map[string]time.Duration{
		"0s": -time.Second, "1.2ms": 1234 * time.Microsecond, "1.5s": 1520 * time.Millisecond,
		"10m": 10 * time.Minute, "1m10s": 70 * time.Second, "2h": 2 * time.Hour, "1h30m": 90 * time.Minute,
	} {
		assert.Equal(t, want, brief(d))
	}
}
