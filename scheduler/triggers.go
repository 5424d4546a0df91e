package scheduler

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/catalog"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
)

// Triggers is a client's view of triggers.
//
// A change of schedule or start gives a stored trigger a new next slot, counted from now. A change of end
// or calendar keeps the due slots that it still allows. Overdue slots that either drops are recorded.
// Every other edit keeps the slot, and every edit keeps a pause.
//
// A schedule that can never fire gives trigger.ErrNeverFires, but a one-off in the past fires, once.
type Triggers struct{ c *Client }

// Create stores new triggers, and is the fastest way to store many. A key that is taken gives [ErrExists].
func (t Triggers) Create(ctx context.Context, triggers ...Trigger) error {
	return t.c.store(ctx, nil, triggers, catalog.Create)
}

// Put stores triggers, new or not. Storing one that is the same as before changes nothing.
func (t Triggers) Put(ctx context.Context, triggers ...Trigger) error {
	return t.c.store(ctx, nil, triggers, catalog.Put)
}

// Update stores triggers that were read and changed. If a Version is no longer the stored one it gives [ErrConflict].
func (t Triggers) Update(ctx context.Context, triggers ...Trigger) error {
	return t.c.store(ctx, nil, triggers, catalog.Update)
}

// Get returns a trigger, or [ErrNotFound].
func (t Triggers) Get(ctx context.Context, key string) (Trigger, error) {
	if err := checkKeys("trigger key", key); err != nil {
		return Trigger{}, err
	}
	return engine.Query(ctx, t.c.engine, func(ctx context.Context, d *engine.Desk) (Trigger, error) {
		stored, err := d.GetTrigger(ctx, key, jobstore.NoLock)
		if err != nil {
			return Trigger{}, err
		}
		pauses, err := d.GroupPauses(ctx)
		return readTrigger(stored, d.Job(stored.Job), pauses), err
	})
}

// Upcoming returns up to limit of the triggers that nodes are to fire next, soonest first, leaving out
// those that are not due by a time.
func (t Triggers) Upcoming(ctx context.Context, by time.Time, limit int) ([]Trigger, error) {
	rows, err := t.c.engine.Upcoming(ctx, jobstore.InstantOf(by), limit)
	if err != nil {
		return nil, err
	}
	triggers, err := engine.Query(ctx, t.c.engine, func(ctx context.Context, d *engine.Desk) ([]Trigger, error) { return readTriggers(ctx, d, rows) })
	return slices.DeleteFunc(triggers, func(t Trigger) bool { return t.Status.State != TriggerActive }), err
}

// Preview returns a stored trigger's next n slots, in its zone, as its bounds and calendar allow. For a
// fixed delay it supposes that runs take no time.
func (t Triggers) Preview(ctx context.Context, key string, n int) ([]time.Time, error) {
	if err := checkKeys("trigger key", key); err != nil {
		return nil, err
	}
	return engine.Query(ctx, t.c.engine, func(ctx context.Context, d *engine.Desk) (slots []time.Time, err error) {
		stored, err := d.GetTrigger(ctx, key, jobstore.NoLock)
		if err != nil || stored.Err != nil || stored.State.Awaiting != 0 {
			return nil, err
		}
		for c := stored.Cursor(); !c.Next.IsZero() && len(slots) < n; c = stored.Timeline.Advance(c) {
			slots = append(slots, c.Next.In(stored.Timeline.Schedule.Location()))
		}
		return slots, nil
	})
}

// Delete deletes triggers, and returns their open runs, which go on unless they are cancelled. A one-off
// whose firing has begun is no longer stored: that gives [ErrNotFound], and its open run too. A trigger
// that a running node declares gives [ErrDeclared].
func (t Triggers) Delete(ctx context.Context, keys ...string) ([]RunRecord, error) {
	if err := checkKeys("trigger key", keys...); err != nil || len(keys) == 0 {
		return nil, err
	}
	return t.c.openAfter(ctx, catalog.DeleteTriggers(ctx, t.c.engine, keys), jobstore.RunFilter{Triggers: keys})
}

// DeletePrefix is Delete for every trigger whose key has a prefix, and also returns how many there were.
func (t Triggers) DeletePrefix(ctx context.Context, prefix string) (int, []RunRecord, error) {
	return t.c.deletePrefix(ctx, prefix, catalog.DeleteTriggersUnder, func(run RunRecord) string { return run.Trigger })
}

// Pause keeps a trigger from firing. It returns the runs that were already open, which go on.
func (t Triggers) Pause(ctx context.Context, key, reason string) ([]RunRecord, error) {
	if err := cmp.Or(checkKeys("trigger key", key), checkReason(reason)); err != nil {
		return nil, err
	}
	return t.c.openAfter(ctx, catalog.PauseTrigger(ctx, t.c.engine, key, reason), jobstore.RunFilter{Triggers: []string{key}})
}

// Resume ends a trigger's pause. If only its job or group is paused it gives [ErrConflict].
func (t Triggers) Resume(ctx context.Context, key string, options ResumeOptions) error {
	if err := checkKeys("trigger key", key); err != nil {
		return err
	}
	return catalog.ResumeTrigger(ctx, t.c.engine, key, options.SkipMissed)
}
