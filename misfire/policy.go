// Package misfire decides what becomes of slots that were not fired in time.
//
// A [Policy] is a small comparable value, and [Policy.Resolve] is the one pure function that applies it.
package misfire

import (
	"fmt"
	"time"

	"github.com/quartzite/quartzite/trigger"
)

type action uint8

const (
	fireOnce action = iota
	skip
	fireAll
	fireLast
	smartPolicy
	ignoreMisfirePolicy
	fireOnceNow
	doNothing
	fireNow // this and the rest are for Quartz's simple trigger only
	nowWithExistingCount
	nowWithRemainingCount
	nextWithExistingCount
	nextWithRemainingCount
)

// Policy says which missed slots still fire. The zero Policy is FireOnce.
type Policy struct {
	action  action
	bounded bool
	last    int
	within  time.Duration
}

var (
	// FireOnce fires the last missed slot and drops the others. It is the default.
	FireOnce = Policy{action: fireOnce}
	// Skip drops every missed slot.
	Skip = Policy{action: skip}
	// FireAll fires every missed slot, oldest first.
	FireAll = Policy{action: fireAll}
)

// Quartz's instructions for every kind of schedule.
var (
	// SmartPolicy is Quartz's default. For trigger.Every it is RescheduleNextWithRemainingCount without a repeat count,
	// and RescheduleNowWithExistingRepeatCount with one above 0. Otherwise it is FireOnce.
	SmartPolicy = Policy{action: smartPolicy}
	// IgnoreMisfirePolicy acts as FireAll.
	IgnoreMisfirePolicy = Policy{action: ignoreMisfirePolicy}
	// FireOnceNow acts as FireOnce.
	FireOnceNow = Policy{action: fireOnceNow}
	// DoNothing acts as Skip.
	DoNothing = Policy{action: doNothing}
)

// Quartz's instructions for its simple trigger. They suit trigger.Every and trigger.At only.
var (
	// FireNow is FireOnce for a schedule that fires once, and otherwise RescheduleNowWithRemainingRepeatCount.
	FireNow = Policy{action: fireNow}
	// RescheduleNowWithExistingRepeatCount restarts the grid now, with all the firings that were left.
	RescheduleNowWithExistingRepeatCount = Policy{action: nowWithExistingCount}
	// RescheduleNowWithRemainingRepeatCount restarts the grid now. One firing stands in for all the missed slots.
	RescheduleNowWithRemainingRepeatCount = Policy{action: nowWithRemainingCount}
	// RescheduleNextWithExistingCount acts as Skip. Despite its name it does not extend the schedule, nor does Quartz's.
	RescheduleNextWithExistingCount = Policy{action: nextWithExistingCount}
	// RescheduleNextWithRemainingCount acts as Skip.
	RescheduleNextWithRemainingCount = Policy{action: nextWithRemainingCount}
)

// FireLast fires the last n missed slots, oldest first, and drops the others. Check refuses an n below 1.
func FireLast(n int) Policy { return Policy{action: fireLast, last: n} }

// Within returns the policy with a bound on catching up: missed slots older than age are dropped before it applies.
// By default there is no bound. Check refuses an age that is not positive.
func (p Policy) Within(age time.Duration) Policy {
	p.bounded, p.within = true, age
	return p
}

// CatchesUpAll reports whether the policy never drops a slot: FireAll or IgnoreMisfirePolicy, without Within.
func (p Policy) CatchesUpAll() bool { return p == FireAll || p == IgnoreMisfirePolicy }

// Check returns an error if the policy is not valid or does not suit the schedule.
func (p Policy) Check(s trigger.Schedule) error {
	if err := p.validate(); err != nil {
		return err
	}
	if _, fixedRate := s.Rate(); p.action >= fireNow && !fixedRate && !s.IsOneOff() {
		return fmt.Errorf("misfire policy %q suits only a fixed rate or a one-off, not %q; use fire-once or skip", p, s)
	}
	return nil
}

func (p Policy) validate() error {
	switch {
	case p.action == fireLast && p.last < 1:
		return fmt.Errorf("misfire policy %q: want a count of at least 1", p)
	case p.bounded && p.within <= 0:
		return fmt.Errorf("misfire policy %q: want an age above 0", p)
	}
	return nil
}
