package catalog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
	"github.com/quartzite/quartzite/trigger"
)

func (ed *editor) putTriggers(ctx context.Context, definitions []jobstore.Trigger, mode Mode) error {
	rows := slices.Clone(definitions) // the transaction may be tried again
	// The shared lock keeps a calendar from changing or going before these triggers can be seen to use it.
	if err := ed.LoadCalendars(ctx, engine.Map(rows, func(t *jobstore.Trigger) string { return t.Calendar }), jobstore.Share); err != nil {
		return err
	}
	wanted, err := ed.DecodeTriggers(ctx, rows)
	if err != nil {
		return err
	}
	var existing map[string]*model.Trigger
	if mode != Create {
		found, err := ed.GetTriggers(ctx, engine.Map(rows, engine.TriggerKey), jobstore.Wait)
		if err != nil {
			return err
		}
		existing = byKey(found, func(t *model.Trigger) string { return t.Key })
	}
	inserts, updates := make([]jobstore.Trigger, 0, len(rows)-len(existing)), make([]jobstore.Trigger, 0, len(existing))
	incarnation := model.NewSource()
	for i := range wanted {
		t, old := &wanted[i], existing[wanted[i].Key]
		var found stored
		if old != nil {
			found = stored{true, old.Manifest, old.State.Retired, old.Version}
		}
		if err := ed.mayWrite(Trigger, t.Key, found, mode, t.Version); err != nil {
			return err
		}
		t.Manifest, t.Incarnation, t.Version = ed.manifest, incarnation+int64(i), found.version+1
		err := ed.bindJob(t)
		switch {
		case err != nil:
		case old == nil:
			err = ed.begin(t)
			inserts = append(inserts, t.Row())
			ed.Changed(Trigger, Created, t.Key)
		case !sameTrigger(t, old):
			err = ed.succeed(ctx, t, old)
			updates = append(updates, t.Row())
			ed.Changed(Trigger, Updated, t.Key)
		}
		if err != nil {
			return fmt.Errorf("trigger %q: %w", t.Key, err)
		}
	}
	if err := ed.Triggers().Insert(ctx, inserts); err != nil {
		return err
	}
	return ed.Triggers().Put(ctx, updates)
}

// bindJob checks that the trigger's job and calendar exist, and gives it the job's kind. It does not
// lock the job, which would stop the job from firing for as long as a caller's transaction is open.
func (ed *editor) bindJob(t *model.Trigger) error {
	if t.Err != nil || t.Job == "" {
		return t.Err
	}
	job := ed.Job(t.Job)
	if job == nil || job.Deleted != 0 {
		return model.NotFound(Job, t.Job)
	}
	if t.Kind != "" && t.Kind != job.Kind {
		return fmt.Errorf("%w kind %q: job %q is of kind %q", model.ErrInvalid, t.Kind, t.Job, job.Kind)
	}
	t.Kind = job.Kind
	return nil
}

func sameTrigger(t, old *model.Trigger) bool {
	return t.Schedule == old.Schedule && t.Spec == old.Spec && t.Calendar == old.Calendar && t.Kind == old.Kind && t.Job == old.Job &&
		t.Rank == old.Rank && t.Manifest == old.Manifest && !old.State.Retired && bytes.Equal(t.Args, old.Args)
}

// begin gives a new trigger its first slot.
func (ed *editor) begin(t *model.Trigger) error {
	cursor, err := t.Timeline.First(ed.Now.Time())
	t.MoveTo(cursor)
	ed.place(t)
	return ed.unlessRunOut(err)
}

// unlessRunOut lets a manifest keep a schedule that has run out, or a restart would refuse it.
func (ed *editor) unlessRunOut(err error) error {
	if ed.manifest != "" && errors.Is(err, trigger.ErrEnded) {
		return nil
	}
	return err
}

func (ed *editor) place(t *model.Trigger) {
	t.Place(ed.Job(t.Job).Route(t.Kind))
	ed.ExpectTrigger(t)
}

// succeed makes a changed definition carry on from where the stored trigger stands.
func (ed *editor) succeed(ctx context.Context, t, old *model.Trigger) error {
	fresh, metadata := t.Incarnation, t.State.Metadata
	sameSchedule := t.Schedule == old.Schedule && t.Options.Start == old.Options.Start
	if !sameSchedule || t.Options.End != old.Options.End || t.Calendar != old.Calendar {
		if err := ed.unlessRunOut(ed.reschedule(old, t.Timeline, sameSchedule)); err != nil {
			return err
		}
	}
	t.Progress, t.State, t.Incarnation = old.Progress, old.State, old.Incarnation
	if !sameSchedule && t.Timeline.Schedule.IsOneOff() {
		// Its slot may be one that the trigger has had before, and no two firings share an id.
		t.Incarnation, t.State.Record = fresh, nil
	}
	t.State.Metadata, t.State.Problem = metadata, ""
	if !t.State.Retired {
		ed.place(t)
		return nil
	}
	t.State.Retired = false
	pauses, err := ed.GroupPauses(ctx)
	if t.State.Pause == nil {
		ed.Resume(t, false, pauses)
	} else {
		ed.place(t)
	}
	return err
}

// reschedule moves a trigger onto another timeline, from now or its last slot, whichever is later, and
// records the overdue slots that this drops. With sameSchedule, intervals keep their grid, and only the
// overdue slots that the new calendar or end rules out are dropped.
func (ed *editor) reschedule(t *model.Trigger, timeline trigger.Timeline, sameSchedule bool) error {
	from := max(ed.Now, t.LastSlot+1)
	if _, fixedDelay := timeline.Schedule.Delay(); fixedDelay && t.State.Awaiting != 0 {
		return nil // the end of its open firing gives it a slot on the new timeline
	}
	cursor, err := timeline.First(from.Time())
	if sameSchedule {
		if t.NextSlot > t.LastSlot {
			from = min(from, t.NextSlot) // what is due and still allowed is for the misfire policy to judge
		}
		cursor = timeline.Rejoin(t.Cursor(), from.Time())
	}
	if jobstore.InstantOf(cursor.Next) == t.LastSlot {
		cursor.Next = time.Time{} // a one-off that has fired
	}
	if !cursor.Next.IsZero() {
		err = nil
	} else if err == nil {
		err = fmt.Errorf("%w again: %w", trigger.ErrNeverFires, trigger.ErrEnded)
	}
	if jobstore.InstantOf(cursor.Next) != t.NextSlot {
		through := ed.Now - 1
		if sameSchedule && cursor.Next.IsZero() {
			through = max(through, t.NextSlot) // it may be about to vanish, and this says why
		} else if sameSchedule {
			through = min(through, jobstore.InstantOf(cursor.Next)-1)
		}
		ed.Record(t.Drop(through, model.MissedChanged, ed.Now))
		t.State.Record, t.State.Held = nil, false
	}
	t.State.Awaiting = 0
	t.MoveTo(cursor)
	return err
}

// DeleteTriggers deletes the triggers with the keys, which must exist.
func DeleteTriggers(ctx context.Context, e *engine.Engine, keys []string) error {
	return e.Write(ctx, func(ctx context.Context, d *engine.Desk) error {
		triggers, err := d.GetTriggers(ctx, keys, jobstore.Wait)
		if err != nil {
			return err
		}
		found := byKey(triggers, func(t *model.Trigger) string { return t.Key })
		if i := slices.IndexFunc(keys, func(key string) bool { return found[key] == nil }); i >= 0 {
			return model.NotFound(Trigger, keys[i])
		}
		return (&editor{Desk: d}).deleteTriggers(ctx, triggers)
	})
}

// DeleteTriggersUnder deletes the triggers whose keys have a prefix, and returns how many there were.
func DeleteTriggersUnder(ctx context.Context, e *engine.Engine, prefix string) (int, error) {
	return engine.Apply(ctx, e, func(ctx context.Context, d *engine.Desk) (count int, err error) {
		ed := &editor{Desk: d}
		err = d.EachTrigger(ctx, jobstore.TriggerFilter{Page: jobstore.Page{Prefix: prefix}}, func(triggers []model.Trigger) error {
			count += len(triggers)
			return ed.deleteTriggers(ctx, triggers)
		})
		return count, err
	})
}

func (ed *editor) deleteTriggers(ctx context.Context, triggers []model.Trigger) error {
	var keys, scopes []string
	for i := range triggers {
		t := &triggers[i]
		if err := ed.mayDelete(ctx, Trigger, t.Key, t.Manifest, t.State.Retired); err != nil {
			return err
		}
		reason := model.MissedDeleted
		if t.State.Pause != nil || t.State.Retired || model.Holds.Has(t.Queue) {
			reason = model.MissedPaused
		}
		ed.Record(t.Drop(ed.Now, reason, ed.Now))
		ed.Changed(Trigger, Deleted, t.Key)
		if keys = append(keys, t.Key); t.Job == "" {
			scopes = append(scopes, model.StateScope("", t.Key))
		}
	}
	return cmp.Or(ed.Triggers().Delete(ctx, keys), ed.Entries(jobstore.States).Delete(ctx, scopes))
}
