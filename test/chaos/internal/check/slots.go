package check

import (
	"cmp"
	"slices"

	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
)

// slot is one instant of a trigger, or of a job that is followed.
type slot struct {
	of string
	at ledger.Time
}

// account is what became of a slot.
type account struct {
	firings  []*firing
	misfires int
}

func (g *Grid) has(at ledger.Time) bool {
	if at < max(g.Start, g.Possible.From) || at > g.Possible.To {
		return false
	}
	return at == g.Start || g.Every > 0 && at.Sub(g.Start)%g.Every == 0
}

// slots lists those of the grid within a span.
func (g *Grid) slots(span Span) []ledger.Time {
	at := g.Start
	if g.Every > 0 && at < span.From {
		at = at.Add(span.From.Sub(at).Truncate(g.Every))
	}
	var slots []ledger.Time
	for ; at <= span.To; at = at.Add(g.Every) {
		if at >= span.From {
			slots = append(slots, at)
		}
		if g.Every == 0 {
			break
		}
	}
	return slots
}

// checkSlots sees that each owed slot is one firing or lies in one misfire record, and that no other is.
func (c *checker) checkSlots() {
	grids := map[string][]*Grid{}
	for i := range c.Grids {
		grids[c.Grids[i].Trigger] = append(grids[c.Grids[i].Trigger], &c.Grids[i])
	}
	gridOf := func(trigger string, at ledger.Time) *Grid {
		if i := slices.IndexFunc(grids[trigger], func(g *Grid) bool { return g.has(at) }); i >= 0 {
			return grids[trigger][i]
		}
		return nil
	}
	accounts, fired := map[slot]account{}, map[string][]*firing{}
	for _, f := range c.firings {
		if f.first == nil || f.isPart() || f.rule.Follows != "" {
			continue
		}
		s := slot{f.first.Trigger, f.first.Slot}
		if f.rule.Delay == 0 && gridOf(s.of, s.at) == nil {
			c.violate(Slots, []*firing{f}, "%s has no slot at %s", s.of, s.at)
		}
		accounts[s] = account{firings: append(accounts[s].firings, f)}
		fired[s.of] = append(fired[s.of], f)
	}
	for _, m := range c.Misfires {
		if rule := c.Rules[m.Job]; rule.Delay > 0 || rule.Follows != "" { // these have no grid
			continue
		}
		var missed []ledger.Time
		if grid := gridOf(m.Trigger, m.First); grid != nil && grid.has(m.Last) {
			missed = grid.slots(Span{m.First, m.Last})
		}
		if len(missed) == 0 || int64(len(missed)) != m.Count {
			c.violate(Slots, nil, "the misfire record %+v covers %d slots", m, len(missed))
		}
		for _, at := range missed {
			s := slot{m.Trigger, at}
			accounts[s] = account{accounts[s].firings, accounts[s].misfires + 1}
			c.Seen["slots missed"]++
		}
	}
	for s, a := range accounts {
		if len(a.firings)+a.misfires > 1 {
			c.violate(Slots, a.firings, "%s at %s has %d firings and %d misfire records", s.of, s.at, len(a.firings), a.misfires)
		}
	}
	for _, grid := range c.Grids {
		missing := slices.DeleteFunc(grid.slots(grid.Owed), func(at ledger.Time) bool {
			_, accounted := accounts[slot{grid.Trigger, at}]
			return accounted
		})
		if len(missing) > 0 {
			c.violate(Slots, nil, "%s has no account of %d slots from %s to %s", grid.Trigger, len(missing), missing[0], missing[len(missing)-1])
		}
	}
	for trigger, firings := range fired {
		c.checkSequence(firings, len(grids[trigger]) > 1)
	}
}

// checkSequence sees that each of a trigger's firings was told of the one before, which for a fixed delay
// is what shows that none went missing, and that a fixed delay was waited for.
func (c *checker) checkSequence(firings []*firing, mayBeRecreated bool) {
	slices.SortFunc(firings, func(a, b *firing) int { return cmp.Compare(a.first.Slot, b.first.Slot) })
	for i := 1; i < len(firings); i++ {
		before, f := firings[i-1], firings[i]
		for _, a := range f.attempts {
			if a.start != nil && a.start.Previous != before.first.Slot && (a.start.Previous != 0 || !mayBeRecreated) {
				c.violate(Slots, []*firing{before, f}, "the handler was told that the previous slot was %s", a.start.Previous)
			}
		}
		last := before.attempts[len(before.attempts)-1]
		if f.rule.Delay > 0 && last.stop != nil && !last.wasTaken() && f.first.Slot < last.stop.At.Add(f.rule.Delay) {
			c.violate(Early, []*firing{before, f}, "the slot is less than %s after the previous firing", f.rule.Delay)
		}
	}
}
