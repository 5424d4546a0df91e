package trigger_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/trigger"
)

// awkwardZones have half-hour shifts, shifts at midnight, at 23:00 or at 02:45, two-hour shifts and negative saving.
var awkwardZones = []string{
	"UTC", "Europe/Berlin", "America/Los_Angeles", "Australia/Lord_Howe", "America/Santiago", "America/Havana",
	"Pacific/Chatham", "America/Nuuk", "Antarctica/Troll", "Africa/Casablanca", "Asia/Kathmandu", "Europe/Dublin",
}

const day = 24 * time.Hour

// tick is the step of the brute-force searches. Generated schedules fire only on multiples of it.
const tick = 30 * time.Second

type dice struct{ *rand.Rand }

func newDice(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 0))} }

func pick[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

func (d dice) ticks(most time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(most/tick))) * tick
}

// nearChange returns a zone and an instant up to two days before its clocks change, if they ever do.
func (d dice) nearChange(t *testing.T) (*time.Location, time.Time) {
	t.Helper()
	zone, err := time.LoadLocation(pick(d, awkwardZones...))
	require.NoError(t, err)
	at := time.Date(pick(d, 2026, 2027, 2028, 2031, 2040, 2099, 2104), time.Month(1+d.IntN(12)), 1, 0, 0, 0, 0, time.UTC)
	if _, change := at.In(zone).ZoneBounds(); change.After(at) {
		at = change.UTC().Truncate(tick)
	}
	return zone, at.Add(-d.ticks(pick(d, 2*day, time.Hour))).Add(pick(d, 0, 0, 30*time.Minute))
}

// wallAt returns what a zone's clocks show at an instant, as a time in UTC.
func wallAt(at time.Time, zone *time.Location) time.Time {
	_, offset := at.In(zone).Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// watchClocks applies cron's daylight-saving rule by looking at the clocks on every tick.
func watchClocks(zone *time.Location, from, to time.Time, everyHour bool, matches func(wall time.Time) bool) []time.Time {
	var fires []time.Time
	at := from.Add(-3 * time.Hour)
	for seen := wallAt(at, zone); !at.After(to); at = at.Add(tick) {
		wall := wallAt(at, zone)
		due := everyHour && matches(wall)
		for !everyHour && seen.Before(wall) {
			seen = seen.Add(tick)
			due = due || matches(seen)
		}
		if due && !at.Before(from) {
			fires = append(fires, at)
		}
	}
	return fires
}

// passes finds a wall time's instants by trying every quarter-hour offset. One in a gap keeps the earlier offset.
func passes(wall time.Time, zone *time.Location) (first, last time.Time) {
	var found []time.Time
	for at := wall.Add(-15 * time.Hour); at.Before(wall.Add(15 * time.Hour)); at = at.Add(15 * time.Minute) {
		if wallAt(at, zone).Equal(wall) {
			found = append(found, at)
		}
	}
	if found == nil {
		before := wall.Add(-2 * day)
		found = append(found, wall.Add(before.Sub(wallAt(before, zone))))
	}
	return found[0], found[len(found)-1]
}

func spanOf(slots []time.Time) trigger.Span {
	if len(slots) == 0 {
		return trigger.Span{}
	}
	return trigger.Span{First: slots[0], Last: slots[len(slots)-1], Count: int64(len(slots))}
}

// requireSlots checks that every way of moving along a timeline agrees with want, its slots from Start to End.
func requireSlots(t *testing.T, d dice, timeline trigger.Timeline, want []time.Time) {
	t.Helper()
	about := []any{"%v from %v to %v except %v", timeline.Schedule, timeline.Start, timeline.End, timeline.Calendar}
	readBack, err := trigger.Parse(timeline.Schedule.String())
	require.NoError(t, err, about...)
	require.Equal(t, timeline.Schedule, readBack, about...)
	require.Equal(t, want, slices.Collect(timeline.Slots(timeline.Start, time.Time{})), about...)

	start, err := timeline.First(timeline.Start)
	if len(want) == 0 {
		require.ErrorIs(t, err, trigger.ErrNeverFires, about...)
		return
	}
	require.NoError(t, err, about...)
	cursors := []trigger.Cursor{start}
	for i := range want {
		cursors = append(cursors, timeline.Advance(cursors[i]))
	}
	require.Zero(t, cursors[len(want)].Next, about...)
	for range 8 {
		i := d.IntN(len(want))
		j := i + d.IntN(len(want)-i)
		through := want[j].Add(pick(d, 0, time.Microsecond, 999*time.Millisecond))
		skipped, span := timeline.SkipThrough(cursors[i], through)
		require.Equal(t, spanOf(want[i:j+1]), span, about...)
		if j+1 < len(want) {
			require.Equal(t, want[j+1], skipped.Next, about...)
		}

		late, err := timeline.First(want[j].Add(-pick(d, 0, time.Microsecond)))
		require.NoError(t, err, about...)
		require.Equal(t, cursors[j], late, about...)

		n := 1 + d.IntN(4)
		kept, span := timeline.KeepLast(cursors[i], through, n)
		firstKept := max(i, j+1-n)
		require.Equal(t, want[firstKept], kept.Next, about...)
		require.Equal(t, spanOf(want[i:firstKept]), span, about...)
	}
}
