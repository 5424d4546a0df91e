package scheduler

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/catalog"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// Adoption is all the work that another scheduler still has, for [Client.Adopt].
type Adoption struct {
	// Source names that scheduler, in up to 200 bytes. Give the same name on every repeat.
	Source    string
	Calendars map[string]calendar.Calendar
	// Jobs must not list triggers.
	Jobs     []Job
	Triggers []AdoptedTrigger
	// PausedGroups are key prefixes that the source has paused. Resume pauses each here, in place of its
	// triggers' own pauses, unless that would hold up some other trigger.
	PausedGroups []string

	// Resume lets the triggers fire, except those that the source has paused. Slots that it left overdue go
	// to their misfire policies, as after any pause. Set it only once the source has stopped for good.
	Resume bool
	// Recreate stores again what was adopted before and has since been deleted or has ended here.
	Recreate bool
	// DryRun rolls everything back.
	DryRun bool
	// Progress, if set, hears how many of the jobs and triggers are done.
	Progress func(done, total int)
}

// AdoptedTrigger is a trigger with where it stands in another scheduler.
type AdoptedTrigger struct {
	Trigger Trigger
	// Cursor is its next slot, which may be overdue or off its schedule, and how much of its repeat count is
	// used. Without a Next it starts as a new trigger does. Anchor is the trigger's Start by default.
	Cursor trigger.Cursor
	// Last is the last slot that the source fired, if any.
	Last time.Time
	// Paused says that the source has paused it.
	Paused bool
}

// Adopted says what became of one part of an [Adoption], or of an earlier one.
type Adopted struct {
	Subject Subject      `json:"subject"`
	Key     string       `json:"key"`
	Outcome AdoptOutcome `json:"outcome"`
	Reason  string       `json:"reason,omitzero"`
}

// AdoptOutcome is the short form of what [Client.Adopt] did.
type AdoptOutcome string

// The outcomes of adopting.
const (
	// AdoptStored is now as the source has it. A trigger is paused.
	AdoptStored AdoptOutcome = catalog.Stored
	// AdoptResumed is a trigger that now fires here.
	AdoptResumed AdoptOutcome = catalog.Resumed
	// AdoptLeft was adopted before, and has since been resumed, has ended or was deleted. It was not touched.
	AdoptLeft AdoptOutcome = catalog.Left
	// AdoptDropped has no slot to come, or was adopted before and is no longer offered. It is not stored.
	AdoptDropped AdoptOutcome = catalog.Dropped
	// AdoptRefused could not be stored.
	AdoptRefused AdoptOutcome = catalog.Refused
)

// Adopt takes over another scheduler's work, in one transaction, so that no slot fires in both. It stores
// the triggers paused, and may be repeated while the source runs: each time it replaces the triggers that are
// still in that pause, and drops those that are no longer offered. It never touches one that has been
// resumed, nor the job and calendar of such a trigger, nor anything that the source did not bring.
//
// A definition that is wrong, or whose key is taken, is refused by itself and holds up no other.
func (c *Client) Adopt(ctx context.Context, a Adoption) ([]Adopted, error) {
	if err := model.CheckKey("source", a.Source); err != nil {
		return nil, err
	}
	plan := catalog.Adoption{Source: a.Source, Resume: a.Resume, Recreate: a.Recreate, DryRun: a.DryRun, Progress: a.Progress}
	var outcomes []Adopted
	seen := map[[2]string]bool{}
	admit := func(subject, key string, err error) bool {
		if seen[[2]string{subject, key}] {
			err = invalid("key", "it is given twice")
		}
		if seen[[2]string{subject, key}] = true; err != nil {
			outcomes = append(outcomes, Adopted{Subject(subject), key, AdoptRefused, err.Error()})
			plan.Refused = append(plan.Refused, model.Key(subject, key))
		}
		return err == nil
	}
	for _, name := range slices.Sorted(maps.Keys(a.Calendars)) {
		if text, err := calendarText(name, a.Calendars[name]); admit(catalog.Calendar, name, err) {
			plan.Calendars = append(plan.Calendars, catalog.AdoptedCalendar{Name: name, Text: text})
		}
	}
	for i := range a.Jobs {
		row, err := a.Jobs[i].row()
		if len(a.Jobs[i].Triggers) > 0 || len(a.Jobs[i].Options.After) > 0 {
			err = cmp.Or(err, invalid("job", "an adopted job neither lists triggers nor follows other jobs"))
		}
		if admit(catalog.Job, a.Jobs[i].Key, err) {
			plan.Jobs = append(plan.Jobs, row)
		}
	}
	for i := range a.Triggers {
		if row, err := a.Triggers[i].row(); admit(catalog.Trigger, a.Triggers[i].Trigger.Key, err) {
			plan.Triggers = append(plan.Triggers, catalog.AdoptedTrigger{Trigger: row, Paused: a.Triggers[i].Paused})
		}
	}
	for _, prefix := range a.PausedGroups {
		if admit(catalog.Group, prefix, model.CheckPrefix("prefix", prefix)) {
			plan.PausedGroups = append(plan.PausedGroups, prefix)
		}
	}
	done, err := catalog.Adopt(ctx, c.engine, &plan)
	if err != nil {
		return nil, err
	}
	return append(outcomes, engine.Map(done, func(o *catalog.Outcome) Adopted {
		return Adopted{Subject(o.Subject), o.Key, AdoptOutcome(o.Outcome), o.Reason}
	})...), nil
}

func (t *AdoptedTrigger) row() (jobstore.Trigger, error) {
	row, err := t.Trigger.row("")
	row.NextSlot, row.LastSlot, row.Used = jobstore.InstantOf(t.Cursor.Next), jobstore.InstantOf(t.Last), t.Cursor.Used
	row.Anchor = cmp.Or(jobstore.InstantOf(t.Cursor.Anchor), jobstore.InstantOf(t.Trigger.Start), row.NextSlot)
	if row.NextSlot != 0 && row.LastSlot != 0 && row.NextSlot <= row.LastSlot {
		err = cmp.Or(err, invalid("next slot", "it is not after the last that fired"))
	}
	return row, cmp.Or(err, notNegative("used repeat count", int(t.Cursor.Used)))
}
