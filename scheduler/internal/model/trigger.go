package model

import (
	"cmp"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/trigger"
)

// DefaultThreshold is how late a slot may start before it is a misfire.
const DefaultThreshold = time.Minute

// TriggerSpec is a trigger's stored options. Zero fields stand for the defaults.
type TriggerSpec struct {
	Description string           `json:"description,omitzero"`
	Start       jobstore.Instant `json:"start,omitzero"`
	End         jobstore.Instant `json:"end,omitzero"`
	Misfire     misfire.Policy   `json:"misfire,omitzero"`
	Threshold   time.Duration    `json:"threshold,omitzero"`
	Jitter      time.Duration    `json:"jitter,omitzero"`
}

// TriggerNotes is the stored state that few triggers have.
type TriggerNotes struct {
	Pause    *Pause            `json:"pause,omitzero"`
	Retired  bool              `json:"retired,omitzero"`
	Awaiting int64             `json:"awaiting,omitzero"` // the open run of a fixed delay
	Held     bool              `json:"held,omitzero"`     // the next slot has waited for a busy job
	Problem  string            `json:"problem,omitzero"`
	Missed   *Missed           `json:"missed,omitzero"` // since the last firing
	Record   *OpenRecord       `json:"record,omitzero"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

// Trigger is a decoded trigger. Its methods change the row that it points to. Options may be
// shared, and must not be changed.
type Trigger struct {
	*jobstore.Trigger
	Options  *TriggerSpec
	State    TriggerNotes
	Timeline trigger.Timeline
	Err      error
}

// Cursor returns where the trigger stands on its timeline.
func (t *Trigger) Cursor() trigger.Cursor {
	return trigger.Cursor{Next: t.NextSlot.Time(), Anchor: t.Anchor.Time(), Used: t.Used}
}

// MoveTo sets the cursor.
func (t *Trigger) MoveTo(c trigger.Cursor) {
	t.NextSlot, t.Anchor, t.Used = jobstore.InstantOf(c.Next), jobstore.InstantOf(c.Anchor), c.Used
}

// StartsAt returns the next slot plus its jitter.
func (t *Trigger) StartsAt() jobstore.Instant {
	if t.Options.Jitter == 0 {
		return t.NextSlot
	}
	return t.NextSlot.Add(trigger.Jitter(Hash(t.Key), t.NextSlot.Time(), t.Options.Jitter))
}

// Threshold returns how late the trigger may fire before its misfire policy applies.
func (t *Trigger) Threshold() time.Duration { return cmp.Or(t.Options.Threshold, DefaultThreshold) }

// deadline is when the next slot becomes a misfire. It counts from the end of the jitter's range, since a
// slot may have waited for one before it whose jitter was longer.
func (t *Trigger) deadline() jobstore.Instant {
	return t.NextSlot.Add(t.Options.Jitter).Add(t.Threshold())
}

// Spent reports whether the row has no further use. A declared trigger always has: it keeps a
// restart from firing it again.
func (t *Trigger) Spent() bool { return t.NextSlot == 0 && t.Manifest == "" }

// Place puts the trigger where its state says, which for one that can fire is its route.
func (t *Trigger) Place(route jobstore.Queue) {
	t.Due, t.ScanAt = jobstore.Never, jobstore.Never
	switch {
	case t.State.Retired:
		t.Queue = Retired
	case t.NextSlot == 0:
		t.Queue = Finished
	case t.State.Pause != nil:
		t.Queue = Paused
	case t.State.Awaiting != 0:
		t.Queue = Awaiting
	default:
		t.Queue, t.Due = route, t.StartsAt()
		if policy := t.Options.Misfire; !policy.CatchesUpAll() && (policy != misfire.FireOnce || !t.Timeline.Schedule.IsOneOff()) {
			t.ScanAt = t.deadline() + 1
		}
	}
}

// Hold parks the trigger until a pause ends.
func (t *Trigger) Hold(hold jobstore.Queue) { t.Queue, t.ScanAt = hold, jobstore.Never }

// Shelve sets aside a trigger that cannot be used as it is, to be looked at again later.
func (t *Trigger) Shelve(problem string, now jobstore.Instant) {
	const lookAgain = 2 * time.Second
	t.State.Problem = Clean(problem, MaxText)
	t.Queue, t.Due, t.ScanAt = Shelved, now.Add(lookAgain), now
}

// Row returns the trigger as it is to be stored.
func (t *Trigger) Row() jobstore.Trigger {
	t.Notes = Encode(&t.State)
	return *t.Trigger
}

// NewRun returns an ownerless run for one of the trigger's slots.
func (t *Trigger) NewRun(source int64, slot, previous jobstore.Instant, job *Job) jobstore.Run {
	run := jobstore.Run{
		ID: SlotID(source, slot), Slot: slot, Previous: previous,
		Kind: t.Kind, Job: t.Job, Trigger: t.Key, Args: t.Args, Rank: t.Rank,
		Standing: jobstore.Standing{Attempt: 1},
	}
	if len(run.Args) == 0 && job != nil {
		run.Args = job.Args
	}
	if zone := t.Timeline.Schedule.Location(); zone != time.UTC {
		run.Zone = zone.String()
	}
	return run
}

// Fire turns the next slot into a run and moves on. A fixed delay moves on when that run has ended.
func (t *Trigger) Fire(job *Job) (jobstore.Run, RunNotes) {
	run := t.NewRun(t.Incarnation, t.NextSlot, t.LastSlot, job)
	run.Due = t.StartsAt()
	notes := RunNotes{Missed: t.State.Missed, Metadata: t.State.Metadata, Held: t.State.Held}
	t.LastSlot = t.NextSlot
	t.State.Missed, t.State.Record, t.State.Held = nil, nil, false
	switch _, fixedDelay := t.Timeline.Schedule.Delay(); {
	case fixedDelay:
		t.State.Awaiting, notes.FixedDelay = run.ID, true
	case t.Timeline.Schedule.IsOneOff():
		t.NextSlot = 0
	default:
		t.MoveTo(t.Timeline.Advance(t.Cursor()))
	}
	return run, notes
}
