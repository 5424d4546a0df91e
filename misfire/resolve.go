package misfire

import (
	"time"

	"github.com/quartzite/quartzite/trigger"
)

// Decision is what a policy makes of a late trigger.
type Decision struct {
	// Cursor is where the trigger now stands. A Next that is not in the future fires as soon as a node can take it.
	Cursor trigger.Cursor
	// Missed is the slots that will never fire. It may be empty.
	Missed trigger.Span
}

// Resolve applies the policy to a trigger whose c.Next the caller has judged to be late. Every slot up to and including
// now counts as missed. Resolving the result again, at the same or a later time, counts no slot twice.
func (p Policy) Resolve(t trigger.Timeline, c trigger.Cursor, now time.Time) Decision {
	var tooOld, dropped trigger.Span
	if oldest := now.Add(-p.within).Truncate(time.Microsecond); p.bounded && c.Next.Before(oldest) {
		through := oldest.Add(-time.Microsecond)
		if _, fixedDelay := t.Schedule.Delay(); fixedDelay {
			through = now // it has no later slot to catch up on
		}
		c, tooOld = t.SkipThrough(c, through)
	}
	switch p.actionFor(t.Schedule) {
	case fireAll, ignoreMisfirePolicy:
	case skip, doNothing, nextWithExistingCount, nextWithRemainingCount:
		c, dropped = t.SkipThrough(c, now)
	case fireLast:
		c, dropped = t.KeepLast(c, now, p.last)
	case nowWithExistingCount:
		c, dropped = t.Restart(c, now, true)
	case nowWithRemainingCount:
		c, dropped = t.Restart(c, now, false)
	case fireOnce, fireOnceNow, fireNow, smartPolicy:
		c, dropped = t.KeepLast(c, now, 1)
	}
	return Decision{Cursor: c, Missed: tooOld.Join(dropped)}
}

// actionFor settles the instructions that depend on the repeat count of a fixed rate.
func (p Policy) actionFor(s trigger.Schedule) action {
	switch _, fixedRate := s.Rate(); {
	case !fixedRate || s.Repeats() == 0:
	case p.action == fireNow:
		return nowWithRemainingCount
	case p.action == smartPolicy && s.Repeats() < 0:
		return nextWithRemainingCount
	case p.action == smartPolicy:
		return nowWithExistingCount
	}
	return p.action
}
