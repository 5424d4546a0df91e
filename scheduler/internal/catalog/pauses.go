package catalog

import (
	"context"
	"fmt"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// PauseTrigger pauses one trigger. Pausing it again changes only the reason.
func PauseTrigger(ctx context.Context, e *engine.Engine, key, reason string) error {
	return e.Write(ctx, func(ctx context.Context, d *engine.Desk) error {
		t, err := d.GetTrigger(ctx, key, jobstore.Wait)
		if err != nil {
			return err
		}
		t.State.Pause = pausedSince(t.State.Pause, d.Now, reason)
		d.Changed(Trigger, Paused, key)
		d.Reopen(t)
		return nil
	})
}

func pausedSince(old *model.Pause, now jobstore.Instant, reason string) *model.Pause {
	if old != nil {
		now = old.At
	}
	return &model.Pause{At: now, Reason: model.Clean(reason, model.MaxText)}
}

// ResumeTrigger ends a trigger's own pause. It is an error if the trigger has none but is held by
// another pause, since the caller would otherwise believe that it now fires.
func ResumeTrigger(ctx context.Context, e *engine.Engine, key string, skip bool) error {
	return e.Write(ctx, func(ctx context.Context, d *engine.Desk) error {
		t, err := d.GetTrigger(ctx, key, jobstore.Wait)
		if err != nil {
			return err
		}
		pauses, err := d.GroupPauses(ctx)
		if err != nil {
			return err
		}
		if t.State.Pause == nil {
			if job := d.Job(t.Job); job != nil && job.State.Pause != nil {
				return fmt.Errorf("%w: trigger %q is paused with its job, %q: resume that", model.ErrConflict, key, t.Job)
			}
			return heldByGroup(pauses.Covering(t.Job, key), Trigger, key)
		}
		t.State.Pause = nil
		d.Changed(Trigger, Resumed, key)
		d.Resume(t, skip, pauses)
		d.SaveTrigger(t)
		return nil
	})
}

func heldByGroup(pause *model.GroupPause, subject, key string) error {
	if pause == nil {
		return nil
	}
	return fmt.Errorf("%w: %s %q is paused with the group %q: resume that", model.ErrConflict, subject, key, pause.Prefix)
}

// scope is the triggers that one pause covers, and where they wait for its end.
type scope struct {
	hold    jobstore.Queue
	filters []jobstore.TriggerFilter
}

func jobScope(key string) scope {
	return scope{model.JobHold(key), []jobstore.TriggerFilter{{Jobs: []string{key}}}}
}

func groupScope(prefix string) scope {
	filters := []jobstore.TriggerFilter{{Page: jobstore.Page{Prefix: prefix}}}
	if prefix != "" {
		filters = append(filters, jobstore.TriggerFilter{JobPrefix: prefix})
	}
	return scope{model.GroupHold(prefix), filters}
}

func (s scope) holdDue(ctx context.Context, d *engine.Desk) error {
	for _, filter := range s.filters {
		if err := d.HoldDue(ctx, filter); err != nil {
			return err
		}
	}
	return nil
}

// pause stores a pause, and then waits out the acquisitions that began too early to see it.
func (s scope) pause(ctx context.Context, e *engine.Engine, store func(context.Context, *engine.Desk) error) error {
	if err := e.Write(ctx, store); err != nil {
		return err
	}
	return e.Write(ctx, s.holdDue)
}

// resume gathers every trigger that came due during the pause, even if no node was there to park it,
// lifts the pause and lets them go.
func (s scope) resume(ctx context.Context, e *engine.Engine, skip bool, lift func(context.Context, *engine.Desk) error) error {
	unhold := func(ctx context.Context, d *engine.Desk) error { return d.Unhold(ctx, s.hold, skip) }
	if err := e.Write(ctx, func(ctx context.Context, d *engine.Desk) error {
		if err := s.holdDue(ctx, d); err != nil {
			return err
		}
		if err := lift(ctx, d); err != nil {
			return err
		}
		return unhold(ctx, d)
	}); err != nil {
		return err
	}
	return e.Write(ctx, unhold) // for those that nodes parked meanwhile
}

// PauseJob pauses every trigger of a job, present and future.
func PauseJob(ctx context.Context, e *engine.Engine, key, reason string) error {
	return jobScope(key).pause(ctx, e, func(ctx context.Context, d *engine.Desk) error {
		job, err := d.GetJob(ctx, key, jobstore.Wait)
		if err != nil {
			return err
		}
		job.State.Pause = pausedSince(job.State.Pause, d.Now, reason)
		d.Changed(Job, Paused, key)
		return d.Jobs().Put(ctx, []jobstore.Job{job.Row()})
	})
}

// ResumeJob ends a job's own pause.
func ResumeJob(ctx context.Context, e *engine.Engine, key string, skip bool) error {
	return jobScope(key).resume(ctx, e, skip, func(ctx context.Context, d *engine.Desk) error {
		job, err := d.GetJob(ctx, key, jobstore.Wait)
		if err != nil {
			return err
		}
		if job.State.Pause == nil {
			pauses, err := d.GroupPauses(ctx)
			if err != nil {
				return err
			}
			return heldByGroup(pauses.Covering(key, ""), Job, key)
		}
		job.State.Pause = nil
		d.Changed(Job, Resumed, key)
		return d.Jobs().Put(ctx, []jobstore.Job{job.Row()})
	})
}

// PauseGroup pauses the jobs and triggers whose keys have a prefix, present and future.
func PauseGroup(ctx context.Context, e *engine.Engine, prefix, reason string) error {
	return groupScope(prefix).pause(ctx, e, func(ctx context.Context, d *engine.Desk) error {
		entries, err := d.LockEntries(ctx, jobstore.Pauses, model.GroupPauseKey(prefix))
		if err != nil {
			return err
		}
		if entries[0].Value = []byte(model.Clean(reason, model.MaxText)); entries[0].At == 0 {
			entries[0].At = d.Now
		}
		d.Changed(Group, Paused, prefix)
		return d.Entries(jobstore.Pauses).Put(ctx, entries)
	})
}

// ResumeGroup ends the pause that has exactly this prefix.
func ResumeGroup(ctx context.Context, e *engine.Engine, prefix string, skip bool) error {
	return groupScope(prefix).resume(ctx, e, skip, func(ctx context.Context, d *engine.Desk) error {
		keys := []string{model.GroupPauseKey(prefix)}
		entries, err := d.Entries(jobstore.Pauses).Get(ctx, keys, jobstore.Wait)
		if err != nil {
			return err
		}
		if len(entries) == 0 {
			return model.NotFound("paused group", prefix)
		}
		d.Changed(Group, Resumed, prefix)
		d.ForgetPauses()
		return d.Entries(jobstore.Pauses).Delete(ctx, keys)
	})
}
