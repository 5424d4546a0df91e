package scheduler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
	"github.com/quartzite/quartzite/trigger"
)

// Trigger says when a job fires. [Kind.Trigger] makes one with typed arguments.
//
// A trigger that no manifest declares is removed as soon as its last slot has become a firing. From then
// on its key is free, and a new trigger with that key waits for that firing to end before it fires.
type Trigger struct {
	Key string `json:"key"`
	// Job is the key of the job to fire. If it is empty, the trigger fires Kind's default job.
	Job  string `json:"job,omitzero"`
	Kind string `json:"kind,omitzero"`
	// Args, if set, are used instead of the job's.
	Args json.RawMessage `json:"args,omitempty"`
	// Description is for people, and has up to 1 KiB.
	Description string `json:"description,omitzero"`

	Schedule trigger.Schedule `json:"schedule"`
	// Start and End are optional and inclusive. Slots before the trigger is stored are not owed, except a one-off's.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Calendar is the name of a stored calendar, whose excluded slots are left out.
	Calendar string `json:"calendar,omitzero"`
	// Jitter delays each firing by up to this much, by an amount that all nodes agree on.
	Jitter time.Duration `json:"-"`
	// Priority decides among a kind's triggers that are due at the same instant. Higher goes first.
	Priority int32 `json:"priority,omitzero"`

	// Misfire says which slots still fire once the trigger is later than MisfireThreshold.
	// The defaults are misfire.FireOnce and 60 s. With Jitter, lateness counts from the end of its range.
	Misfire          misfire.Policy `json:"misfire"`
	MisfireThreshold time.Duration  `json:"-"`

	// Version grows with each change of the definition, and is what Triggers.Update checks.
	Version int64 `json:"version,omitzero"`
	// Status is filled in by the client, and ignored when a trigger is stored.
	Status TriggerStatus `json:"status,omitzero"`

	err error
}

// TriggerStatus is where a stored trigger stands.
type TriggerStatus struct {
	State TriggerState `json:"state"`
	// Next is the next slot, and Last the last that became a firing. Both are in the schedule's zone, or zero.
	Next time.Time `json:"next,omitzero"`
	Last time.Time `json:"last,omitzero"`
	// Manifest is the name of the manifest that declares the trigger, if any.
	Manifest string `json:"manifest,omitzero"`
	// Pause is set while the trigger, its job or a group that either is in is paused.
	Pause *Pause `json:"pause,omitzero"`
	// Problem says why a broken trigger cannot fire.
	Problem string `json:"problem,omitzero"`
}

// TriggerState sums up a trigger's status.
type TriggerState string

// The states of a trigger.
const (
	// TriggerActive fires at its next slot.
	TriggerActive TriggerState = "active"
	// TriggerWaiting waits for its job to have room or, with a fixed delay, for its firing to end.
	TriggerWaiting TriggerState = "waiting"
	// TriggerPaused waits for a resume.
	TriggerPaused TriggerState = "paused"
	// TriggerEnded is declared in a manifest and has no slot left.
	TriggerEnded TriggerState = "ended"
	// TriggerRetired is no longer declared, or its job is not.
	TriggerRetired TriggerState = "retired"
	// TriggerBroken cannot be read, or lacks its job or calendar. Nodes keep trying it.
	TriggerBroken TriggerState = "broken"
)

func (t *Trigger) row(notes string) (jobstore.Trigger, error) {
	args, err := checkArgs(t.Args)
	if err = cmp.Or(t.err, model.CheckKey("key", t.Key), err); err == nil {
		err = t.check()
	}
	if err != nil {
		return jobstore.Trigger{}, &DefinitionError{Job: t.Job, Trigger: cmp.Or(t.Key, "(no key)"), Err: err}
	}
	row := jobstore.Trigger{
		Key: t.Key, Kind: t.Kind, Job: t.Job, Calendar: t.Calendar, Schedule: t.Schedule.String(), Args: args,
		Version: t.Version, Rank: -int64(t.Priority), Progress: jobstore.Progress{Notes: notes},
	}
	if spec := (model.TriggerSpec{
		Description: model.Clean(t.Description, model.MaxText), Start: jobstore.InstantOf(t.Start), End: jobstore.InstantOf(t.End),
		Misfire: t.Misfire, Threshold: t.MisfireThreshold, Jitter: t.Jitter,
	}); spec != (model.TriggerSpec{}) {
		row.Spec = model.Encode(new(spec))
	}
	return row, nil
}

func (t *Trigger) check() error {
	const longest = 100 * 365 * 24 * time.Hour
	if err := t.Schedule.Err(); err != nil {
		return fmt.Errorf("%w schedule: %w", ErrInvalid, err)
	}
	if err := t.Misfire.Check(t.Schedule); err != nil {
		return fmt.Errorf("%w misfire policy: %w", ErrInvalid, err)
	}
	if t.Job == "" && t.Kind == "" {
		return invalid("trigger", "it names neither a job nor a kind")
	}
	if t.Jitter > longest || t.MisfireThreshold > longest {
		return fmt.Errorf("its jitter or misfire threshold is %w: the limit is 100 years", ErrTooLarge)
	}
	return cmp.Or(
		model.CheckPrefix("job", t.Job), model.CheckPrefix("kind", t.Kind), model.CheckPrefix("calendar name", t.Calendar),
		model.CheckSize("the description", len(t.Description), model.MaxText),
		notNegative("jitter", t.Jitter), notNegative("misfire threshold", t.MisfireThreshold))
}

func readTrigger(stored *model.Trigger, job *model.Job, pauses model.GroupPauses) Trigger {
	s, zone := stored.Options, stored.Timeline.Schedule.Location()
	t := Trigger{
		Key: stored.Key, Job: stored.Job, Kind: stored.Kind, Args: showArgs(stored.Args), Description: s.Description,
		Start: timeIn(s.Start, zone), End: timeIn(s.End, zone), Calendar: stored.Calendar, Jitter: s.Jitter, Priority: int32(-stored.Rank),
		Misfire: s.Misfire, MisfireThreshold: s.Threshold, Version: stored.Version,
		Status: TriggerStatus{
			State: TriggerActive, Last: timeIn(stored.LastSlot, zone), Manifest: stored.Manifest,
			Pause: findPause(stored, job, pauses), Problem: stored.State.Problem,
		},
	}
	if stored.Timeline.Schedule.Err() == nil {
		t.Schedule = stored.Timeline.Schedule
	}
	if stored.State.Awaiting == 0 {
		t.Status.Next = timeIn(stored.NextSlot, zone)
	}
	if problem := engine.ProblemWith(stored, job); problem != nil {
		t.Status.Problem = problem.Error()
	}
	switch {
	case stored.State.Retired || job != nil && job.State.Retired:
		t.Status.State = TriggerRetired
	case stored.NextSlot == 0:
		t.Status.State = TriggerEnded
	case t.Status.Problem != "":
		t.Status.State = TriggerBroken
	case t.Status.Pause != nil:
		t.Status.State = TriggerPaused
	case stored.Queue == model.Awaiting || model.Lanes.Has(stored.Queue):
		t.Status.State = TriggerWaiting
	}
	return t
}

func timeIn(instant jobstore.Instant, zone *time.Location) time.Time {
	if t := instant.Time(); !t.IsZero() {
		return t.In(zone)
	}
	return time.Time{}
}
