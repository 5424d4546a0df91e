package trigger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/trigger"
)

func TestTypedTimes(t *testing.T) {
	berlin, err := trigger.LoadZone("Europe/Berlin")
	require.NoError(t, err)
	for text, want := range map[string][2]string{
		"2027-03-28":             {"2027-03-28T00:00:00+01:00", "2027-03-28T23:59:59.999999+02:00"},
		"2027-03-28  03:30":      {"2027-03-28T03:30:00+02:00", "2027-03-28T03:30:00+02:00"},
		"2027-10-31t02:30+01:00": {"2027-10-31T02:30:00+01:00", "2027-10-31T02:30:00+01:00"},
	} {
		start, err := trigger.ParseTime(text, berlin)
		require.NoError(t, err)
		end, err := trigger.ParseEnd(text, berlin)
		require.NoError(t, err)
		assert.Equal(t, want, [2]string{start.Format(time.RFC3339Nano), end.Format(time.RFC3339Nano)})
	}
	for _, text := range []string{"2027-03-28 02:30", "2027-10-31 02:30"} {
		_, err := trigger.ParseTime(text, berlin)
		assert.ErrorContains(t, err, "daylight saving")
	}
}

func TestTypedDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{"3d": 72 * time.Hour, "1H 30m": 90 * time.Minute} {
		got, err := trigger.ParseDuration(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"", "5", "1.5d", "999999d"} {
		_, err := trigger.ParseDuration(text)
		assert.Error(t, err, text)
	}
}

func TestLoadZoneRefusesTheHostsOwn(t *testing.T) {
	zone, err := trigger.LoadZone("Local")
	require.ErrorContains(t, err, "host to host")
	assert.Equal(t, time.UTC, zone)
}
