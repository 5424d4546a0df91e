package conformance

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// eachCase runs check on every line of a file, as a subtest named for the line.
func eachCase[T any](t *testing.T, file string, check func(*testing.T, T)) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(cmp.Or(os.Getenv("QUARTZ_CONFORMANCE_DIR"), "testdata"), file))
	require.NoError(t, err)
	require.NotEmpty(t, bytes.TrimSpace(data))
	number := 0
	for line := range bytes.Lines(data) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		t.Run(fmt.Sprintf("line%d", number), func(t *testing.T) {
			var c T
			require.NoError(t, json.Unmarshal(line, &c))
			check(t, c)
		})
	}
}

type triggerCase struct {
	Kind, Zone, Expr, Unit       string
	Start, End                   time.Time
	IntervalMs                   int64
	Interval, RepeatCount        int
	StartTimeOfDay, EndTimeOfDay string
	DaysOfWeek                   []string
}

var (
	units = map[string]trigger.Unit{
		"SECOND": trigger.Second, "MINUTE": trigger.Minute, "HOUR": trigger.Hour,
		"DAY": trigger.Day, "WEEK": trigger.Week, "MONTH": trigger.Month, "YEAR": trigger.Year,
	}
	lengths = map[string]time.Duration{"SECOND": time.Second, "MINUTE": time.Minute, "HOUR": time.Hour}
)

func weekdays(names []string) []time.Weekday {
	var days []time.Weekday
	for _, name := range names {
		days = append(days, time.Weekday(strings.Index("SUN MON TUE WED THU FRI SAT", name)/4))
	}
	return days
}

// stored returns a schedule as a node would get it: read back from its text.
func stored(t *testing.T, s trigger.Schedule) trigger.Schedule {
	t.Helper()
	require.NoError(t, s.Err())
	parsed, err := trigger.Parse(s.String())
	require.NoError(t, err)
	require.Equal(t, s, parsed)
	return parsed
}

func (c triggerCase) timeline(t *testing.T) trigger.Timeline {
	t.Helper()
	var s trigger.Schedule
	switch c.Kind {
	case "simple":
		if s = trigger.At(c.Start); c.IntervalMs > 0 {
			s = trigger.Every(time.Duration(c.IntervalMs) * time.Millisecond).Repeat(c.RepeatCount)
		}
	case "calendar-interval":
		s = trigger.CalendarInterval(c.Interval, units[c.Unit])
	case "daily-interval":
		interval := time.Duration(c.Interval) * lengths[c.Unit]
		s = trigger.DailyInterval(interval, c.StartTimeOfDay, c.EndTimeOfDay, weekdays(c.DaysOfWeek)...).Repeat(c.RepeatCount)
	case "cron":
		s = trigger.Cron(c.Expr)
	}
	if exclusive := c.Kind == "simple" || c.Kind == "calendar-interval"; exclusive && !c.End.IsZero() {
		c.End = c.End.Add(-time.Millisecond)
	}
	return trigger.Timeline{Schedule: stored(t, s.In(c.Zone)), Start: c.Start, End: c.End}
}

type calendarCase struct {
	Type, Zone, Expr, From, To string
	Days                       json.RawMessage
	Dates                      []string
	Invert                     bool
	Base                       *calendarCase
}

func decode[T any](t *testing.T, raw json.RawMessage) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(raw, &value))
	return value
}

func (c *calendarCase) build(t *testing.T) calendar.Calendar {
	t.Helper()
	var built calendar.Calendar
	switch c.Type {
	case "annual":
		built = calendar.Annual(decode[[]string](t, c.Days)...)
	case "monthly":
		built = calendar.Monthly(decode[[]int](t, c.Days)...)
	case "weekly":
		built = calendar.Weekly(weekdays(decode[[]string](t, c.Days))...)
	case "holiday":
		built = calendar.Holiday(c.Dates...)
	case "daily":
		if built = calendar.Daily(c.From, c.To); c.Invert {
			built = calendar.DailyOutside(c.From, c.To)
		}
	case "cron":
		built = calendar.Cron(c.Expr)
	}
	if built = built.In(c.Zone); c.Base != nil {
		built = built.Base(c.Base.build(t))
	}
	parsed, err := calendar.Parse(built.String())
	require.NoError(t, err)
	require.Equal(t, built, parsed)
	return parsed
}
