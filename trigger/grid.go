package trigger

import (
	"time"

	"github.com/quartzite/quartzite/trigger/internal/wall"
)

// Inside this package an instant is a count of microseconds since 1970, and every range is inclusive.
const (
	none     = wall.None // later than every instant
	earliest = -62135596800*wall.Micro + 1
	latest   = (wall.Max+1)*wall.Micro - 1
)

// micros converts a time, keeping it just within the range that the arithmetic is safe in.
func micros(t time.Time) int64 {
	switch seconds := t.Unix(); {
	case seconds > wall.Max:
		return latest + 1
	case seconds < earliest/wall.Micro-1:
		return earliest
	}
	return max(t.UnixMicro(), earliest)
}

func timeOf(at int64) time.Time {
	if at == none {
		return time.Time{}
	}
	return time.UnixMicro(at).UTC()
}

func secondsUp(at int64) int64 { return wall.Div(at+wall.Micro-1, wall.Micro) }

// progression is every step-th instant from first to last.
type progression struct{ first, last, step int64 }

func (p progression) next(lo, hi int64) int64 {
	slot := p.first
	if lo > slot {
		slot += (lo - slot + p.step - 1) / p.step * p.step
	}
	if slot > min(hi, p.last) {
		return none
	}
	return slot
}

func (p progression) count(lo, hi int64) int64 {
	first := p.next(lo, hi)
	if first == none {
		return 0
	}
	return (min(hi, p.last)-first)/p.step + 1
}

// grid is a schedule's slots before any end, calendar or repeat count applies. Each kind supplies next and count;
// everything else is built on those two.
type grid struct {
	Schedule
	anchor  int64
	even    progression  // the slots, if step is set
	pattern wall.Pattern // the slots, if set
}

func (s *Schedule) grid(anchor int64) grid {
	g := grid{Schedule: *s, anchor: anchor}
	switch s.kind {
	case kindNone:
		g.even = progression{first: latest + 1, step: 1}
	case kindAt:
		g.even = progression{first: s.value, last: s.value, step: 1}
	case kindEvery:
		g.even = progression{first: anchor, last: latest, step: s.value}
	case kindDelay: // any instant can be a slot
		g.even = progression{first: earliest, last: latest, step: 1}
	case kindCalendar:
		if s.unit < Day {
			g.even = progression{first: anchor, last: latest, step: s.value * units[s.unit].seconds * wall.Micro}
		}
	case kindCron:
		g.pattern = s.cron
	case kindRule:
		g.pattern = s.rule.Bind(s.zone, secondsUp(anchor))
	case kindDaily:
	}
	return g
}

// next returns the first slot from lo to hi, or none.
func (g *grid) next(lo, hi int64) int64 {
	switch {
	case lo > hi:
		return none
	case g.even.step != 0:
		return g.even.next(lo, hi)
	case g.pattern != nil:
		if second := g.zone.Next(g.pattern, secondsUp(lo), wall.Div(hi, wall.Micro)); second != none {
			return second * wall.Micro
		}
	case g.kind == kindDaily:
		return g.dailyNext(lo, hi)
	default:
		if slot := g.dateSlot(g.dateIndex(lo)); slot <= hi {
			return slot
		}
	}
	return none
}

// count returns the number of slots from lo to hi.
func (g *grid) count(lo, hi int64) int64 {
	switch {
	case lo > hi:
		return 0
	case g.even.step != 0:
		return g.even.count(lo, hi)
	case g.pattern != nil:
		return g.zone.Count(g.pattern, secondsUp(lo), wall.Div(hi, wall.Micro))
	case g.kind == kindDaily:
		return g.dailyCount(lo, hi)
	}
	return g.dateIndex(hi+1) - g.dateIndex(lo)
}

// nth returns the nth slot, counting from 1, of the at least n that lie from lo to hi.
func (g *grid) nth(lo, hi, n int64) int64 {
	for n > 1 {
		mid := lo + (hi-lo)/2
		if count := g.count(lo, mid); count >= n {
			hi = mid
		} else {
			lo, n = mid+1, n-count
		}
	}
	return g.next(lo, hi)
}
