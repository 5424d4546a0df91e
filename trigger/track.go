package trigger

import (
	"math"

	"github.com/quartzite/quartzite/trigger/internal/wall"
)

// A search for a slot that the calendar allows gives up when the calendar has excluded every slot for a century, or
// after this many separate exclusions in a row, which is more than a month has seconds.
const (
	searchSpan  = 36525 * wall.Day * wall.Micro
	searchSteps = 3_000_000
)

// track is a grid with a timeline's end and calendar applied.
type track struct {
	grid
	end      int64
	calendar Exclusion
	gaveUp   bool // a search met its limit
}

func (t *Timeline) track(anchor int64) track {
	k := track{grid: t.Schedule.grid(anchor), end: latest, calendar: t.Calendar}
	if !t.End.IsZero() {
		k.end = min(k.end, micros(t.End))
	}
	if k.kind == kindRule {
		k.end = min(k.end, k.rule.Until(k.zone)*wall.Micro)
	}
	return k
}

// countsPositions reports whether excluded and missed slots use up the limit on firings, as they do for Quartz's
// simple trigger and for COUNT. If so, Cursor.Used counts the grid's positions; if not, it counts firings.
func (k *track) countsPositions() bool {
	return k.fires > 0 && (k.kind == kindEvery || k.kind == kindRule)
}

// judge reports whether the calendar excludes an instant, and the last instant for which that holds.
func (k *track) judge(at int64) (excluded bool, through int64) {
	if k.calendar == nil {
		return false, latest
	}
	excluded, until := k.calendar.Excludes(timeOf(at))
	if until.IsZero() {
		return excluded, latest
	}
	return excluded, max(at, micros(until)-1)
}

// allowed returns the first slot from lo to hi that the calendar allows, or none, and the last instant of the stretch
// that the calendar allows with it.
func (k *track) allowed(lo, hi int64) (slot, through int64) {
	hi = min(hi, k.end)
	slot = k.next(lo, hi)
	for first, steps := slot, 0; slot != none; steps++ {
		excluded, through := k.judge(slot)
		if !excluded {
			return slot, min(through, hi)
		}
		if steps == searchSteps || slot-first > searchSpan {
			k.gaveUp = true
			break
		}
		slot = k.next(through+1, hi)
	}
	return none, 0
}

// tally is a run of allowed slots. Finding the last costs a search, so it is kept as the stretch that holds it.
type tally struct {
	count, first         int64
	tailLo, tailHi, tail int64
}

// take counts the allowed slots from lo to hi, stopping at most of them.
func (k *track) take(lo, hi, most int64) tally {
	var t tally
	for t.count < most {
		slot, through := k.allowed(lo, hi)
		if slot == none {
			break
		}
		if t.count == 0 {
			t.first = slot
		}
		t.tailLo, t.tailHi, t.tail = slot, through, min(k.count(slot, through), most-t.count)
		t.count += t.tail
		lo = through + 1
	}
	return t
}

func (k *track) span(t tally) Span {
	if t.count == 0 {
		return Span{}
	}
	return Span{First: timeOf(t.first), Last: timeOf(k.nth(t.tailLo, t.tailHi, t.tail)), Count: t.count}
}

// due counts the cursor's slots from its Next through an instant. Next is a slot whatever the rules now say: the
// zone's data may have changed since it was stored.
func (k *track) due(c Cursor, through, most int64) Span {
	next := micros(c.Next)
	if c.Next.IsZero() || next > through || most < 1 {
		return Span{}
	}
	span := Span{First: timeOf(next), Last: timeOf(next), Count: 1}
	if k.kind == kindDelay {
		return span
	}
	if left := k.fires - c.Used - 1; k.countsPositions() && k.count(next+1, through) > left {
		if left < 1 {
			return span
		}
		through = k.nth(next+1, through, left)
	}
	return span.Join(k.span(k.take(next+1, through, most-1)))
}

const unlimited = math.MaxInt64

// moveTo returns c at the first allowed slot from lo on. The slots from c.Next up to there made so many firings.
func (k *track) moveTo(c Cursor, lo, firings int64) Cursor {
	slot, _ := k.allowed(lo, latest)
	if slot != none && k.countsPositions() {
		c.Used += 1 + k.count(micros(c.Next)+1, slot-1)
	} else if k.fires > 0 {
		c.Used += firings
	}
	return k.standAt(c, slot)
}

// standAt returns c with slot as its Next, unless the limit on firings is used up.
func (k *track) standAt(c Cursor, slot int64) Cursor {
	if k.fires > 0 && c.Used >= k.fires {
		slot = none
	}
	c.Next = timeOf(slot)
	return c
}
