package quartz

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
)

// vector is a conformance case. Quartz is set where that was asked, and may have answered otherwise than Next.
type vector struct {
	Expr, Zone, Unit, StartTimeOfDay, EndTimeOfDay string
	After, Start, End                              time.Time
	Interval, RepeatCount                          int64
	DaysOfWeek                                     []string
	Next, Quartz                                   []time.Time
}

func (v *vector) trigger(kind string) *quartzTrigger {
	t := &quartzTrigger{kind: kind, start: v.Start, end: v.End}
	t.details = details{cron: v.Expr, zone: v.Zone, unit: v.Unit, interval: v.Interval, repeats: v.RepeatCount}
	t.window = strings.ReplaceAll(v.StartTimeOfDay+":"+v.EndTimeOfDay, ":", ",")
	for _, day := range v.DaysOfWeek {
		t.days += fmt.Sprint(strings.Index("SUN MON TUE WED THU FRI SAT", day)/4+1, ",")
	}
	if kind == cronType {
		t.start = v.After
	}
	return t
}

func TestEveryKnownDifferenceIsPointedOut(t *testing.T) {
	for file, kind := range map[string]string{"cron": cronType, "cron-dst": cronType, "calendar-interval": intervalType, "daily-interval": dailyType} {
		data, err := os.ReadFile("../../../../../test/conformance/testdata/" + file + ".jsonl")
		require.NoError(t, err)
		differences := 0
		for line := range bytes.Lines(data) {
			var v vector
			require.NoError(t, json.Unmarshal(line, &v))
			if v.Quartz == nil || fmt.Sprint(v.Quartz) == fmt.Sprint(v.Next) || len(strings.Fields(v.Expr)) == 5 {
				continue
			}
			differences++
			stored := v.trigger(kind)
			timeline, err := stored.timeline("")
			require.NoError(t, err)
			adopted := scheduler.AdoptedTrigger{Trigger: scheduler.Trigger{Schedule: timeline.Schedule, Start: timeline.Start, End: timeline.End}}
			assert.NotEmpty(t, (&corrections{now: stored.start.Add(-24 * time.Hour)}).find(stored, &adopted), "%.300s", line)
		}
		assert.Positive(t, differences, file)
	}
}

func TestAWrongZoneIsPointedOut(t *testing.T) {
	nine := time.Date(2044, 1, 11, 9, 0, 0, 0, time.UTC)
	stored := quartzTrigger{key: key{"g", "t"}, state: "WAITING", kind: dailyType, start: nine.Add(-time.Hour), next: nine}
	stored.details = details{unit: "HOUR", interval: 24, repeats: -1, window: "9,0,0,17,0,0"}
	from := Definitions{jobs: []job{{}}, triggers: []quartzTrigger{stored}}
	assert.Empty(t, from.Plan(Options{Zone: "UTC"}).Findings)
	assert.Contains(t, fmt.Sprint(from.Plan(Options{Zone: "JST", Now: nine.AddDate(-1, 0, 0)}).Findings), "check the zone")
}

func TestJavaZones(t *testing.T) {
	winter := time.Date(2044, 1, 11, 0, 0, 0, 0, time.UTC)
	for id, want := range map[string]string{"GMT+02:00": "+0200", "GMT-8": "-0800", "GMT+05:30": "+0530", "GMT-00:00": "+0000", "EST": "-0500", "": "+0900"} {
		zone, err := LoadZone(id, "JST")
		require.NoError(t, err, id)
		assert.Equal(t, want, winter.In(zone).Format("-0700"), id)
	}
	for id := range shortZones {
		_, err := LoadZone(id, "")
		assert.NoError(t, err)
	}
	for _, id := range []string{"", "GMT+01:23", "GMT+20", "Local"} {
		_, err := LoadZone(id, "")
		assert.Error(t, err, id)
	}
}
