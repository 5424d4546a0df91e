package trigger_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

var now = utc("2027-03-03T12:00:00Z") // a Wednesday

func first(t testing.TB, timeline trigger.Timeline, at time.Time) trigger.Cursor {
	t.Helper()
	cursor, err := timeline.First(at)
	require.NoError(t, err)
	return cursor
}

func TestFirst(t *testing.T) {
	past, future := now.Add(-90*time.Minute), now.Add(90*time.Minute)
	for _, c := range []struct {
		timeline trigger.Timeline
		want     trigger.Cursor
	}{
		{trigger.Timeline{Schedule: trigger.Every(time.Hour)}, trigger.Cursor{Next: now, Anchor: now}},
		{trigger.Timeline{Schedule: trigger.Every(time.Hour), Start: future}, trigger.Cursor{Next: future, Anchor: future}},
		{trigger.Timeline{Schedule: trigger.Every(time.Hour).Repeat(2), Start: past}, trigger.Cursor{Next: past.Add(2 * time.Hour), Anchor: past, Used: 2}},
		{trigger.Timeline{Schedule: trigger.FixedDelay(time.Hour), Start: past}, trigger.Cursor{Next: now, Anchor: past}},
		{trigger.Timeline{Schedule: trigger.At(past), End: past}, trigger.Cursor{Next: past, Anchor: now}},
		{trigger.Timeline{Schedule: trigger.Cron("@hourly"), Calendar: calendar.Calendar{}}, trigger.Cursor{Next: now, Anchor: now}},
	} {
		assert.Equal(t, c.want, first(t, c.timeline, now.Add(999*time.Nanosecond)), c.timeline.Schedule)
	}
}

func TestFirstSaysWhyNothingFires(t *testing.T) {
	past, future := now.Add(-5*time.Hour), now.Add(5*time.Hour)
	const ended = "it has ended"
	for _, c := range []struct {
		timeline trigger.Timeline
		reason   string
	}{
		{trigger.Timeline{Schedule: trigger.Cron("0 0 30 2 *").In("Europe/Berlin")}, "day 30 of the month in February"},
		{trigger.Timeline{Schedule: trigger.Cron("0 0 30 2 *"), End: past}, "no such date"},
		{trigger.Timeline{Schedule: trigger.Cron("@daily"), Start: future, End: past}, "end is before its start"},
		{trigger.Timeline{Schedule: trigger.Cron("@daily"), Start: now, End: future}, "no slot between"},
		{trigger.Timeline{Schedule: trigger.At(past), Start: now}, "no slot between"},
		{trigger.Timeline{Schedule: trigger.At(past), Calendar: calendar.Weekly(time.Wednesday)}, "calendar"},
		{trigger.Timeline{Schedule: trigger.Cron("0 0 0 1 1 ? 2020")}, ended},
		{trigger.Timeline{Schedule: trigger.Cron("@daily"), End: future}, ended},
		{trigger.Timeline{Schedule: trigger.Every(time.Hour), End: past}, ended},
		{trigger.Timeline{Schedule: trigger.Every(time.Hour).Repeat(2), Start: past}, ended},
		{trigger.Timeline{Schedule: trigger.FixedDelay(time.Hour), Start: past, End: past}, ended},
		{trigger.Timeline{Schedule: trigger.DailyInterval(time.Hour, "09:00", "10:00"), End: future}, ended},
		{trigger.Timeline{Schedule: trigger.RRule("FREQ=DAILY;UNTIL=20200101")}, ended},
		{trigger.Timeline{Schedule: trigger.RRule("FREQ=DAILY;BYHOUR=9;UNTIL=20270303")}, ended},
		{trigger.Timeline{Schedule: trigger.RRule("DTSTART:20200101 FREQ=DAILY;COUNT=5")}, ended},
		{trigger.Timeline{Schedule: trigger.RRule("DTSTART:20200101 FREQ=DAILY;COUNT=5"), Start: future}, "no slot between"},
	} {
		cursor, err := c.timeline.First(now)
		assert.Zero(t, cursor.Next)
		assert.ErrorIs(t, err, trigger.ErrNeverFires, c.timeline.Schedule)
		assert.ErrorContains(t, err, c.reason, c.timeline.Schedule)
		assert.Equal(t, c.reason == ended, errors.Is(err, trigger.ErrEnded), c.timeline.Schedule)
	}
}

func TestInvalidTimeline(t *testing.T) {
	for reason, timeline := range map[string]trigger.Timeline{
		"no schedule":  {},
		"at least 1ms": {Schedule: trigger.Every(5)},
		"1 to 31":      {Schedule: trigger.Every(time.Hour), Calendar: calendar.Monthly(32)},
	} {
		_, err := timeline.First(now)
		assert.ErrorContains(t, err, reason)
		assert.Empty(t, slices.Collect(timeline.Slots(now, now.Add(day))))
	}
}

func TestFixedDelay(t *testing.T) {
	timeline := trigger.Timeline{
		Schedule: trigger.FixedDelay(time.Hour).Repeat(2), End: now.Add(2 * day), Calendar: calendar.Weekly(time.Thursday),
	}
	start := first(t, timeline, now)
	second := timeline.AfterRun(start, now.Add(time.Minute))
	assert.Equal(t, now.Add(61*time.Minute), second.Next)
	third := timeline.AfterRun(second, now.Add(12*time.Hour))
	assert.Equal(t, utc("2027-03-05T00:00:00Z"), third.Next, "the calendar postpones the slot")
	assert.Zero(t, timeline.AfterRun(third, third.Next).Next, "the repeats are used up")
	assert.Zero(t, timeline.AfterRun(start, timeline.End).Next)
	assert.Equal(t, now.Add(time.Hour), timeline.AfterRun(start, now.Add(-day)).Next, "a clock that stepped back")

	skipped, span := timeline.SkipThrough(start, now.Add(5*time.Hour))
	assert.Equal(t, trigger.Cursor{Next: now.Add(6 * time.Hour), Anchor: now}, skipped)
	assert.Equal(t, trigger.Span{First: now, Last: now, Count: 1}, span)
}

func TestRejoinAfterACalendarChange(t *testing.T) {
	tomorrow, dayAfter := now.Add(day), now.Add(2*day)
	for _, c := range []struct {
		schedule trigger.Schedule
		next     time.Time
		used     int64
	}{
		{trigger.Every(day).Repeat(5), dayAfter, 2},
		{trigger.Cron("0 12 * * *").Repeat(5), dayAfter, 1},
		{trigger.FixedDelay(day).Repeat(5), utc("2027-03-05T00:00:00Z"), 1},
	} {
		open := trigger.Timeline{Schedule: c.schedule}
		closed := trigger.Timeline{Schedule: c.schedule, Calendar: calendar.Weekly(time.Thursday)}
		before := open.Advance(first(t, open, now))
		require.Equal(t, tomorrow, before.Next)
		after := closed.Rejoin(before, now.Add(time.Hour))
		assert.Equal(t, trigger.Cursor{Next: c.next, Anchor: now, Used: c.used}, after, c.schedule)
		if _, fixedDelay := c.schedule.Delay(); !fixedDelay {
			assert.Equal(t, before, open.Rejoin(after, now.Add(time.Hour)), c.schedule)
		}
	}
	once := trigger.Timeline{Schedule: trigger.At(now)}
	due := first(t, once, now)
	assert.Equal(t, due, once.Rejoin(due, tomorrow))
	assert.Zero(t, once.Rejoin(once.Advance(due), now).Next)
}

func TestSkipThroughAYearOfSeconds(t *testing.T) {
	start := utc("2026-12-31T23:00:00Z") // New Year in Berlin
	end := start.Add(365*day - time.Second)
	weekends := calendar.Weekly(time.Saturday, time.Sunday).In("Europe/Berlin")
	for _, schedule := range everySecond {
		timeline := trigger.Timeline{Schedule: schedule}
		cursor, span := timeline.SkipThrough(first(t, timeline, start), end)
		assert.Equal(t, trigger.Span{First: start, Last: end, Count: 365 * 86400}, span, schedule)
		assert.Equal(t, end.Add(time.Second), cursor.Next)

		timeline.Calendar = weekends
		_, span = timeline.SkipThrough(first(t, timeline, start), end)
		assert.Equal(t, trigger.Span{First: start, Last: end, Count: 261 * 86400}, span, schedule)
	}
}

// Zone data can change between storing a slot and firing it.
func TestStoredSlotOffTheGridStillCounts(t *testing.T) {
	timeline := trigger.Timeline{Schedule: trigger.Cron("@hourly")}
	stored := trigger.Cursor{Next: now.Add(time.Minute), Anchor: now}
	_, span := timeline.SkipThrough(stored, now.Add(time.Hour))
	assert.Equal(t, trigger.Span{First: stored.Next, Last: now.Add(time.Hour), Count: 2}, span)
}

func TestShortestGap(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"every 90s":                             90 * time.Second,
		"delay 5s":                              5 * time.Second,
		"* * * * * ?":                           time.Second,
		"*/45 * * * *":                          15 * time.Minute,
		"0 0 1,31 * *":                          day,
		"every month":                           28 * day,
		"@daily in Europe/Berlin":               23 * time.Hour,
		"0 30 2,3 * * ? in Europe/Berlin":       30 * time.Minute,
		"every 7m from 00:00 to 23:59":          5 * time.Minute,
		"FREQ=WEEKLY;BYDAY=MO,SA;BYHOUR=9":      2 * day,
		"at 2030-01-01T00:00:00Z":               0,
		"every 1s repeat 0":                     0,
		"0 0 0 1 1 ? 2030":                      0,
		"0 0 0 1 1 ? 2030,2100":                 utc("2100-01-01T00:00:00Z").Sub(utc("2030-01-01T00:00:00Z")),
		"@daily in Europe/Berlin repeat 3":      day,
		"0 0 0 1 1 ? 2030,2400 in Asia/Kolkata": 1<<63 - 1,

		// Clocks go forward on 26 March 2028, long after the first 100,000 slots, and make 03:00:00 a slot.
		"5/10 * 0-22 * * ? in Europe/Berlin": 5 * time.Second,
	} {
		schedule, err := trigger.Parse(text)
		require.NoError(t, err)
		gap, ok := schedule.ShortestGap(utc("2027-04-01T00:00:00Z"))
		assert.Equal(t, want, gap, text)
		assert.Equal(t, want != 0, ok, text)
	}
}

func TestJitter(t *testing.T) {
	var tenths [10]int
	for i := range 10_000 {
		jitter := trigger.Jitter(int64(i%100), now.Add(time.Duration(i/100)*time.Second), 10*time.Second)
		tenths[jitter/time.Second]++
	}
	for _, count := range tenths {
		assert.InDelta(t, 1000, count, 120)
	}
	assert.Zero(t, trigger.Jitter(1, now, -time.Second))
	assert.Equal(t, "606.607ms", trigger.Jitter(42, now, time.Minute).String(), "old and new binaries must agree")
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	for _, text := range []string{"every 5s", "at 2027-03-03T12:00:00Z", "0 30 2 L * ? in Europe/Berlin"} {
		schedule, err := trigger.Parse(text)
		require.NoError(t, err)
		timeline := trigger.Timeline{Schedule: schedule}
		cursor := first(t, timeline, now)
		assert.Zero(t, testing.AllocsPerRun(10, func() { timeline.Advance(cursor) }), text)
	}
	cron := trigger.Cron("0 30 2 L * ?").In("Europe/Berlin")
	assert.Zero(t, testing.AllocsPerRun(10, func() { cron.Next(now) }))
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = trigger.Parse("at 2027-03-03T12:00:00Z") }))
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = trigger.Parse("every 5s") }))
}
