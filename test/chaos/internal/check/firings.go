package check

import (
	"slices"

	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
)

// The outcomes that the load can lead to. After the last three, a firing must run again.
const (
	succeeded  = "succeeded"
	failed     = "failed"
	lost       = "lost"
	cancelled  = "cancelled"
	retried    = "retried"
	recovered  = "recovered"
	handedBack = "handed-back"
)

// deathsToFail is how many nodes may die under one firing before it is given up.
const deathsToFail = 5

func (r *Record) isFinal() bool {
	return r.Outcome != retried && r.Outcome != recovered && r.Outcome != handedBack
}

// checkFiring compares the two accounts of one firing.
func (c *checker) checkFiring(f *firing) {
	if f.lock() != "" {
		c.Seen["lock holdings"]++
		return
	}
	concerned, starts, deaths := []*firing{f}, 0, 0
	for _, a := range f.attempts {
		if a.start != nil {
			starts++
		}
		if a.record == nil {
			c.violate(Repeats, concerned, "a handler ran, and the history does not say so")
			continue
		}
		if f.final != nil {
			c.violate(Repeats, concerned, "it ran again after it had %s", f.final.Outcome)
		} else if a.record.isFinal() {
			f.final = a.record
		}
		if !a.explains(deaths) {
			c.violate(Repeats, concerned, "nothing that the handler did leads to the outcome %q", a.record.Outcome)
		}
		if a.record.Outcome == recovered {
			deaths++
		}
		c.Seen[a.record.Outcome]++
		c.checkStart(a)
	}
	if f.first != nil && !f.isPart() {
		c.Firings++
	}
	if f.first != nil && f.final == nil {
		c.violate(Stuck, concerned, "the firing never ended")
	}
	if f.rule.AtMostOnce && starts > 1 {
		c.violate(AtMostOnce, concerned, "it started %d times", starts)
	}
	c.checkEffects(f)
}

// explains reports whether what the handler did can have led to the stored outcome.
func (a *attempt) explains(deaths int) bool {
	f, result := a.firing, ""
	if a.stop != nil {
		result = a.stop.Result
	}
	if f.isWhole() {
		return a.start == nil // checkParts judges its outcome
	}
	switch a.record.Outcome {
	case succeeded:
		return result == ledger.Done || f.rule.Transactional && result == ledger.Cancelled // that one commits regardless
	case retried:
		return result == ledger.Failed || f.rule.Transactional && result != ""
	case recovered, handedBack:
		return !f.rule.AtMostOnce
	case lost:
		return f.rule.AtMostOnce || f.rule.Broadcast
	case cancelled:
		return f.rule.Replaceable
	case failed:
		return deaths == deathsToFail-1 && a.record.Started == 0
	}
	return false
}

func (c *checker) checkStart(a *attempt) {
	if a.start == nil {
		return
	}
	concerned := []*firing{a.firing}
	if due := max(a.start.Slot, a.record.Due); a.start.At < due {
		c.violate(Early, concerned, "it started %s early", due.Sub(a.start.At))
	}
	if a.start.Slot != a.record.Slot || a.start.Node != a.record.Node {
		c.violate(Repeats, concerned, "the handler had slot %s on %s, and the history has others", a.start.Slot, a.start.Node)
	}
}

func (c *checker) checkEffects(f *firing) {
	var want []int64
	if f.rule.Transactional && f.final != nil && f.final.Outcome == succeeded {
		want = []int64{f.final.Token}
		c.Seen["transactional effects"]++
	}
	if !slices.Equal(f.effects, want) {
		c.violate(ExactlyOnce, []*firing{f}, "the tokens that took effect are %d, and should be %d", f.effects, want)
	}
}

// checkParts sees that each shard of a firing ran as one part, and that the whole says how they went.
func (c *checker) checkParts() {
	parts := map[string][]*firing{}
	for _, f := range c.firings {
		if f.isPart() {
			parts[f.first.Details.Parent] = append(parts[f.first.Details.Parent], f)
		}
	}
	for _, whole := range c.firings {
		if !whole.isWhole() || whole.final == nil {
			continue
		}
		own, want := parts[whole.id], whole.rule.Shards
		delete(parts, whole.id)
		if whole.rule.Broadcast && len(own) > 0 {
			want = own[0].first.Details.Shards
		}
		shards, allSucceeded := map[int]bool{}, true
		for _, part := range own {
			shards[part.first.Details.Shard] = true
			allSucceeded = allSucceeded && part.final != nil && part.final.Outcome == succeeded
		}
		if want == 0 || len(own) != want || len(shards) != want || allSucceeded != (whole.final.Outcome == succeeded) {
			c.violate(Slots, append(own, whole), "a firing of %d parts %s with these", want, whole.final.Outcome)
		}
	}
	for _, orphans := range parts {
		c.violate(Stuck, orphans, "the firing that these are parts of never ended")
	}
}

// checkFollowers sees that each success of a followed job, and nothing else, led to one follow-up or to one
// record of why not.
func (c *checker) checkFollowers() {
	followed, owed, concerned := map[string]bool{}, map[slot]int64{}, map[slot][]*firing{}
	for _, rule := range c.Rules {
		followed[rule.Follows] = rule.Follows != ""
	}
	count := func(job string, f *firing, n int64) {
		s := slot{job, f.first.Slot}
		owed[s], concerned[s] = owed[s]+n, append(concerned[s], f)
	}
	for _, f := range c.firings {
		if f.rule.Follows != "" {
			count(f.rule.Follows, f, -1)
		} else if f.final != nil && f.final.Outcome == succeeded && followed[f.final.Job] {
			count(f.final.Job, f, 1)
		}
	}
	for _, m := range c.Misfires {
		if job := c.Rules[m.Job].Follows; job != "" {
			owed[slot{job, m.First}] -= m.Count
		}
	}
	for s, n := range owed {
		if n != 0 {
			c.violate(Slots, concerned[s], "%s at %s is owed %d follow-ups", s.of, s.at, n)
		}
	}
}
