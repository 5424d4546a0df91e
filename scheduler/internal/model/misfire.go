package model

import (
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/trigger"
)

// Why slots did not fire.
const (
	MissedLate    = "late"
	MissedOverlap = "overlap"
	MissedPaused  = "paused"
	MissedChanged = "changed"
	MissedDeleted = "deleted"
	MissedJoin    = "join"
)

// Missed sums up the slots that were dropped since a trigger last fired.
type Missed struct {
	First jobstore.Instant `json:"first"`
	Count int64            `json:"count"`
}

// OpenRecord is the misfire record that a trigger extends for as long as it stays stuck for one reason.
type OpenRecord struct {
	Missed
	Reason string `json:"reason"`
	// Stalled says that the trigger was past its threshold.
	Stalled bool `json:"stalled,omitzero"`
}

// IsLate reports whether the trigger's misfire policy applies at now.
func (t *Trigger) IsLate(now jobstore.Instant) bool {
	if t.StartsAt() >= now {
		return false
	}
	if now > t.deadline() {
		return true
	}
	if t.State.Record == nil || !t.State.Record.Stalled {
		return false
	}
	// The policy has been applied but nothing has fired since, so the same stoppage goes on. Without
	// this, the slots since the scanner last came by would all fire in a burst.
	following := jobstore.InstantOf(t.Timeline.Advance(t.Cursor()).Next)
	return following != 0 && following.Add(t.Options.Jitter) < now
}

// ResolveLate is Resolve for a trigger that is late, under its own policy.
func (t *Trigger) ResolveLate(now jobstore.Instant) (jobstore.Misfire, int64) {
	reason := MissedLate
	if t.State.Held {
		reason = MissedOverlap
	}
	record, dropped := t.Resolve(t.Options.Misfire, reason, now)
	if dropped > 0 {
		t.State.Record.Stalled = true
	}
	return record, dropped
}

// Resolve applies a policy to the overdue slots, and returns their record and how many it has dropped.
func (t *Trigger) Resolve(policy misfire.Policy, reason string, now jobstore.Instant) (jobstore.Misfire, int64) {
	if t.NextSlot == 0 || t.State.Awaiting != 0 || t.StartsAt() > now {
		return jobstore.Misfire{}, 0
	}
	decision := policy.Resolve(t.Timeline, t.Cursor(), now.Time())
	t.MoveTo(decision.Cursor)
	return t.record(decision.Missed, reason, policy.String(), now)
}

// Drop gives up every slot through an instant, and returns their record and how many they are.
func (t *Trigger) Drop(through jobstore.Instant, reason string, now jobstore.Instant) (jobstore.Misfire, int64) {
	if t.NextSlot == 0 || t.State.Awaiting != 0 || t.NextSlot > through {
		return jobstore.Misfire{}, 0
	}
	if t.Err != nil { // the stored slot is all that is known
		slot := t.NextSlot.Time()
		return t.record(trigger.Span{First: slot, Last: slot, Count: 1}, reason, "", now)
	}
	cursor, dropped := t.Timeline.SkipThrough(t.Cursor(), through.Time())
	t.MoveTo(cursor)
	return t.record(dropped, reason, "", now)
}

func (t *Trigger) record(span trigger.Span, reason, detail string, now jobstore.Instant) (jobstore.Misfire, int64) {
	if span.Count == 0 {
		return jobstore.Misfire{}, 0
	}
	first := jobstore.InstantOf(span.First)
	if t.State.Missed == nil {
		t.State.Missed = &Missed{First: first}
	}
	if t.State.Record == nil || t.State.Record.Reason != reason {
		t.State.Record = &OpenRecord{Missed: Missed{First: first}, Reason: reason}
	}
	t.State.Missed.Count += span.Count
	open := t.State.Record
	open.Count += span.Count
	return jobstore.Misfire{
		ID: DeriveID(t.Incarnation, int64(open.First)), Kind: t.Kind, Job: t.Job, Trigger: t.Key,
		First: open.First, Last: jobstore.InstantOf(span.Last), Count: open.Count,
		Reason: reason, Detail: detail, Recorded: now,
	}, span.Count
}

// DelayScan spaces out the scanner's visits to a trigger that is still overdue, in step with how long
// it has been stuck. The scanner only keeps the record current: firing never waits for it.
func (t *Trigger) DelayScan(now jobstore.Instant) {
	if t.ScanAt == jobstore.Never || t.Due > now {
		return
	}
	stuckSince := t.Due
	if t.State.Missed != nil {
		stuckSince = t.State.Missed.First
	}
	t.ScanAt = now.Add(max(t.Threshold(), min(now.Sub(stuckSince)/2, time.Hour)))
}
