package check

import (
	"cmp"
	"slices"

	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
)

// wasTaken reports whether the store ended the attempt, and so voided its token, without knowing that its
// handler had returned. A node that is stopping hands back handlers that have not.
func (a *attempt) wasTaken() bool {
	r := a.record
	return r != nil && (r.Started == 0 || r.Outcome == handedBack || r.Outcome == lost || r.Outcome == cancelled)
}

// worked returns when an attempt that started was certainly at work.
func (c *checker) worked(a *attempt) Span {
	if a.stop != nil {
		return Span{a.start.At, a.stop.At}
	}
	return Span{a.start.At, max(a.start.At, c.process(a.start.Process).killed)}
}

// whole names the firing that an attempt counts towards, since the parts of one share a seat.
func (a *attempt) whole() string {
	if a.firing.isPart() {
		return a.firing.first.Details.Parent
	}
	return a.firing.id
}

// checkLanes checks all that excludes each other: the attempts at a firing, the firings of a job or of a
// default job's trigger, and the holders of a lock.
func (c *checker) checkLanes() {
	type lane struct {
		job, trigger, lock string
		limit              int
	}
	lanes := map[lane][]*attempt{}
	for _, f := range c.firings {
		started := slices.DeleteFunc(slices.Clone(f.attempts), func(a *attempt) bool { return a.start == nil })
		for i, a := range started {
			c.countFate(a)
			if i > 0 {
				c.checkSuccession(started[i-1], a)
			}
		}
		key := lane{limit: f.rule.Limit}
		switch {
		case f.lock() != "":
			key = lane{lock: f.lock(), limit: 1}
		case f.rule.Limit == 0:
			continue
		case f.first.Job != "":
			key.job = f.first.Job
		default:
			key.trigger = f.first.Trigger
		}
		lanes[key] = append(lanes[key], started...)
	}
	for key, attempts := range lanes {
		if key.limit == 1 {
			c.checkExclusive(attempts)
		} else {
			c.checkLimit(attempts, key.limit)
		}
	}
}

// checkExclusive compares each attempt with the first to start among those of other firings with a
// token that is no smaller. If it is right by that one, it is by all.
func (c *checker) checkExclusive(attempts []*attempt) {
	slices.SortFunc(attempts, byToken)
	var first, firstOfAnother *attempt
	for _, a := range slices.Backward(attempts) {
		next := first
		if next != nil && next.whole() == a.whole() {
			next = firstOfAnother
		}
		if next != nil {
			c.checkSuccession(a, next)
		}
		switch {
		case first == nil || a.start.At < first.start.At:
			first, firstOfAnother = a, next
		case a.whole() != first.whole() && (firstOfAnother == nil || a.start.At < firstOfAnother.start.At):
			firstOfAnother = a
		}
	}
}

// checkSuccession sees that an owner had stopped, and could no longer write, once the next had started.
// It may still be at work only if it had lost its token and had no chance to notice.
func (c *checker) checkSuccession(former, next *attempt) {
	concerned, takeover := []*firing{former.firing, next.firing}, next.start.At
	if write := former.write; write != nil && write.Result == ledger.Accepted && write.At > takeover {
		c.violate(Fencing, concerned, "a write with token %d was accepted after token %d had started", former.token, next.token)
	}
	if former.token == next.token {
		c.violate(Tokens, concerned, "two owners had token %d", next.token)
	}
	work, owner := c.worked(former), c.process(former.start.Process)
	if work.To <= takeover {
		return
	}
	warning := margin(c.Lease)
	notice := Span{takeover.Add(-warning), work.To} // from when it should have been cancelled
	neverStalled := owner.longestAwake(notice, c.Lease) == notice.To.Sub(notice.From)
	// The store keeps no history of locks, so there only a stall can vouch for a lost token.
	lostToken := former.wasTaken() || former.firing.lock() != "" && !neverStalled
	switch {
	case !lostToken && c.worked(next).To < work.From:
		c.violate(Tokens, concerned, "token %d came after token %d", former.token, next.token)
	case !lostToken:
		c.violate(Overlap, concerned, "token %d started while token %d was the owner", next.token, former.token)
	case owner.longestAwake(Span{max(notice.From, work.From), work.To}, c.Lease) >= warning:
		c.violate(Cancel, concerned, "token %d was awake, and worked on for %s after token %d started", former.token, work.To.Sub(takeover), next.token)
	case owner.frozenWithin(notice):
		c.Seen["overlaps by a frozen owner"]++
	default:
		c.Seen["overlaps by a starved owner"]++
	}
}

// checkLimit counts the attempts at work. One that was taken counts until the store began to end it.
func (c *checker) checkLimit(attempts []*attempt, limit int) {
	slices.SortFunc(attempts, func(a, b *attempt) int { return cmp.Compare(a.start.At, b.start.At) })
	var working []*attempt
	for _, next := range attempts {
		working = slices.DeleteFunc(append(working, next), func(a *attempt) bool {
			return c.worked(a).To <= next.start.At || a.wasTaken() && a.record.Ended <= next.start.At
		})
		if len(working) > limit {
			var concerned []*firing
			for _, a := range working {
				concerned = append(concerned, a.firing)
			}
			c.violate(Overlap, concerned, "%d ran at once, and the limit is %d", len(working), limit)
		}
	}
}

// countFate notes the cases that the faults are there to bring about.
func (c *checker) countFate(a *attempt) {
	if a.write != nil && a.write.Result == ledger.Rejected {
		c.Seen["fenced writes rejected"]++
	}
	if a.record != nil && a.record.Started == 0 && a.stop != nil && a.stop.Result == ledger.Cancelled && a.stop.At < a.record.Ended {
		c.Seen["cancelled before the takeover"]++
	}
}
