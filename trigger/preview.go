package trigger

import (
	"time"

	"github.com/quartzite/quartzite/trigger/internal/wall"
)

// Next returns the first slot later than after, in the schedule's zone, or the zero time if there is none.
// Intervals are counted from after. To have a start, an end or a calendar count, use a [Timeline].
func (s Schedule) Next(after time.Time) time.Time {
	if s.kind == kindCron {
		if second := s.zone.Next(s.cron, wall.Div(micros(after), wall.Micro)+1, wall.Max); second != none {
			return time.Unix(second, 0).In(s.Location())
		}
	} else if slots := s.Preview(after, 1); len(slots) > 0 {
		return slots[0]
	}
	return time.Time{}
}

// Preview returns the first n slots later than after, in the schedule's zone, or fewer if the schedule ends.
// Intervals and repeats are counted from after.
func (s Schedule) Preview(after time.Time, n int) []time.Time {
	var slots []time.Time
	for slot := range (Timeline{Schedule: s}).Slots(after, time.Time{}) {
		if len(slots) >= n {
			break
		}
		if slot.After(after) {
			slots = append(slots, slot.In(s.Location()))
		}
	}
	return slots
}

// ShortestGap looks at this many slots, over no more than the 28 years in which weekdays and leap years repeat.
const (
	gapSlots = 100_000
	gapSpan  = 28 * 36525 * wall.Day / 100 * wall.Micro
)

// ShortestGap returns the least time between two slots from a time on, or false if there are not two. Use it to refuse
// a schedule that fires too often. Daylight saving counts: a daily schedule has a gap of 23 hours in most zones with it.
//
// It examines the next 28 years or 100,000 slots, whichever is less, and the slots around each change of the clocks in
// those 28 years. That can take some milliseconds.
func (s Schedule) ShortestGap(from time.Time) (time.Duration, bool) {
	t := Timeline{Schedule: s}
	k := t.track(micros(from))
	first := t.enter(&k, k.anchor)
	if first.Next.IsZero() {
		return 0, false
	}
	shortest := k.shortestGap(first, gapSlots)
	if k.even.step == 0 && shortest != none {
		lo := micros(first.Next)
		if k.fires > 0 {
			k.end = micros(k.span(k.take(lo, lo+gapSpan, k.fires-first.Used)).Last)
		}
		for change := k.zone.At(lo / wall.Micro).End; change*wall.Micro <= min(lo+gapSpan, k.end); {
			shortest = min(shortest, k.gapAround(lo, change*wall.Micro))
			change = k.zone.At(change).End
		}
	}
	if shortest == none {
		return 0, false
	}
	return timeOf(shortest).Sub(timeOf(0)), true
}

// shortestGap returns the least of up to n gaps from a cursor on, or none.
func (k *track) shortestGap(c Cursor, n int) int64 {
	if k.even.step != 0 {
		n = 1
	}
	shortest, stop := int64(none), micros(c.Next)+gapSpan
	for ; n > 0 && shortest > wall.Micro; n-- {
		slot := micros(c.Next)
		if c = k.afterRun(c, earliest); c.Next.IsZero() {
			break
		}
		if shortest = min(shortest, micros(c.Next)-slot); slot > stop {
			break
		}
	}
	return shortest
}

// gapAround returns the least gap between the slots from lo on that are within a day of a change of the clocks.
func (k *track) gapAround(lo, change int64) int64 {
	const day = (wall.Day + 3600) * wall.Micro
	shortest := int64(none)
	// A dense schedule has too many slots in a day. Its gaps can differ only at the change and where a day ends.
	midnight, _ := k.zone.Instants((k.dayAt(change) + 1) * wall.Day)
	for _, edge := range [...]int64{change, midnight * wall.Micro} {
		from := max(lo, edge-day)
		if count := k.count(from, edge-1); count > 0 {
			from = k.nth(from, edge-1, count)
		}
		if slot := k.next(from, k.end); slot != none {
			shortest = min(shortest, k.shortestGap(Cursor{Next: timeOf(slot)}, 3))
		}
	}
	return shortest
}
