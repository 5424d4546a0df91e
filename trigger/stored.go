package trigger

import (
	"iter"
	"time"
)

// StoredSlots is [Timeline.Slots] for a trigger that stands at c, so that intervals keep to its grid. Without a Start or
// a repeat count, a fixed rate and the schedules that follow the wall clock reach back before it was stored.
func (t Timeline) StoredSlots(c Cursor, from, to time.Time) iter.Seq[time.Time] {
	endless := t.Start.IsZero() && t.Schedule.Repeats() < 0
	switch rate, fixedRate := t.Schedule.Rate(); {
	case endless && fixedRate:
		step := rate.Microseconds()
		t.Start = timeOf(micros(c.Anchor) - max(0, (micros(c.Anchor)-micros(from))/step)*step)
	case endless && (t.Schedule.grid(0).kind == kindCron || t.Schedule.grid(0).kind == kindDaily), t.Schedule.IsOneOff():
	case t.Start.IsZero() || fixedRate:
		t.Start = c.Anchor
	}
	return t.Slots(from, to)
}

// LastSlot returns the last of [Timeline.StoredSlots] at or before a time and within 20 years of it, or the zero time.
func (t Timeline) LastSlot(c Cursor, at time.Time) time.Time {
	for back := 10 * time.Millisecond; back < 80*366*24*time.Hour; back *= 4 {
		for first := range t.StoredSlots(c, at.Add(-back), at) {
			if first.Before(c.Anchor) {
				c.Anchor = first
			}
			if last, _ := t.KeepLast(Cursor{Next: first, Anchor: c.Anchor}, at, 1); !last.Next.IsZero() {
				return last.Next
			}
			return first
		}
	}
	return time.Time{}
}
