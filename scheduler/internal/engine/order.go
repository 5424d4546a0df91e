package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Order is an operator's request for a firing outside the schedule.
type Order struct {
	Args     []byte // instead of the stored ones, if not empty
	Metadata map[string]string
}

func (d *Desk) order(row jobstore.Run, origin string, order Order) model.Run {
	if row.Due = d.Now; len(order.Args) > 0 {
		row.Args = order.Args
	}
	return model.Run{Run: &row, State: model.RunNotes{Lineage: model.Lineage{Origin: origin}, Metadata: order.Metadata}}
}

func refuseRetired(job *model.Job) error {
	if job != nil && job.State.Retired {
		return fmt.Errorf("%w: job %q is retired: no running version of its manifest declares it", model.ErrConflict, job.Key)
	}
	return nil
}

// FireJob starts a firing of a job now.
func (e *Engine) FireJob(ctx context.Context, key string, order Order) (model.FireID, error) {
	return Apply(ctx, e, func(ctx context.Context, d *Desk) (model.FireID, error) {
		job, err := d.GetJob(ctx, key, jobstore.NoLock)
		if err != nil {
			return model.FireID{}, err
		}
		if err := refuseRetired(job); err != nil {
			return model.FireID{}, err
		}
		run := d.order(jobstore.Run{
			ID: model.NewSource(), Slot: d.Now, Kind: job.Kind, Job: key, Args: job.Args, Standing: jobstore.Standing{Attempt: 1},
		}, model.OriginManual, order)
		d.offerNew(&run)
		return model.FireIDOf(run.Run), nil
	})
}

// FireTrigger starts a firing of a trigger now, and leaves its schedule alone.
func (e *Engine) FireTrigger(ctx context.Context, key string, order Order) (model.FireID, error) {
	return Apply(ctx, e, func(ctx context.Context, d *Desk) (model.FireID, error) {
		t, err := d.GetTrigger(ctx, key, jobstore.NoLock)
		if err != nil {
			return model.FireID{}, err
		}
		if err := refuseRetired(d.Job(t.Job)); err != nil {
			return model.FireID{}, err
		}
		run := d.order(t.NewRun(model.NewSource(), d.Now, t.LastSlot, d.Job(t.Job)), model.OriginManual, order)
		d.offerNew(&run)
		return model.FireIDOf(run.Run), nil
	})
}

// Backfill starts a firing for each of a trigger's past slots in a range, oldest first.
func (e *Engine) Backfill(ctx context.Context, key string, from, to time.Time, order Order) ([]model.FireID, error) {
	return Apply(ctx, e, func(ctx context.Context, d *Desk) ([]model.FireID, error) {
		t, err := d.GetTrigger(ctx, key, jobstore.NoLock)
		if err != nil {
			return nil, err
		}
		job := d.Job(t.Job)
		slots, err := backfillSlots(t, job, from, min(jobstore.InstantOf(to), d.Now))
		if err != nil {
			return nil, fmt.Errorf("trigger %q: %w", key, err)
		}
		lane := model.TriggerLane(key)
		if job != nil {
			lane = job.Options.Lane(job.Key, key)
		}
		ids, source := make([]model.FireID, len(slots)), model.NewSource()
		previous := jobstore.InstantOf(t.Timeline.LastSlot(t.Cursor(), from.Add(-time.Microsecond)))
		for i, slot := range slots {
			run := d.order(t.NewRun(source, slot, previous, job), model.OriginBackfill, order)
			run.Due -= jobstore.Instant(len(slots) - i) // keeps them in order
			if lane == 0 {
				d.offerNew(&run)
			} else {
				run.Park(lane)
				d.newRuns = append(d.newRuns, run.Row())
			}
			ids[i], previous = model.FireIDOf(run.Run), slot
		}
		d.Settle(lane)
		return ids, nil
	})
}

func backfillSlots(t *model.Trigger, job *model.Job, from time.Time, to jobstore.Instant) ([]jobstore.Instant, error) {
	if err := cmp.Or(ProblemWith(t, job), refuseRetired(job)); err != nil {
		return nil, err
	}
	if _, fixedDelay := t.Timeline.Schedule.Delay(); fixedDelay {
		return nil, fmt.Errorf("%w backfill: a fixed delay has no past slots of its own", model.ErrInvalid)
	}
	var slots []jobstore.Instant
	for slot := range t.Timeline.StoredSlots(t.Cursor(), from, to.Time()) {
		if slots = append(slots, jobstore.InstantOf(slot)); len(slots) > model.MaxBackfill {
			return nil, fmt.Errorf("the backfill is %w: the limit is %d slots", model.ErrTooLarge, model.MaxBackfill)
		}
	}
	const maxBytes = 256 << 20
	return slots, model.CheckSize("the sum of the backfill's arguments", len(slots)*len(t.NewRun(0, 0, 0, job).Args), maxBytes)
}

// Retry runs a firing that ended without success again, with the same fire id.
func (e *Engine) Retry(ctx context.Context, id model.FireID) error {
	err := e.Write(ctx, func(ctx context.Context, d *Desk) error {
		attempts, err := d.History().Firing(ctx, id.Slot, id.ID)
		if err != nil {
			return err
		}
		if len(attempts) == 0 {
			if err := d.requireOpen(ctx, id); err != nil {
				return err
			}
			return jobstore.ErrExists
		}
		last := slices.MaxFunc(attempts, func(a, b jobstore.Ended) int { return cmp.Compare(a.Token, b.Token) })
		details, _ := model.Decode[model.Details](last.Details)
		switch {
		case last.Outcome == model.Succeeded:
			return fmt.Errorf("%w: firing %s succeeded; fire or backfill its trigger instead", model.ErrConflict, id)
		case !model.IsFinal(last.Outcome):
			return jobstore.ErrExists
		case details.Shards > 0:
			return fmt.Errorf("%w: %s is a part of firing %s; retry that", model.ErrConflict, id, details.Parent)
		}
		if err := d.LoadJobs(ctx, []string{last.Job}); err != nil {
			return err
		}
		d.offerNew(&model.Run{
			Run: &jobstore.Run{
				ID: id.ID, Slot: id.Slot, Previous: details.Previous, Kind: last.Kind, Job: last.Job, Trigger: last.Trigger,
				Zone: details.Zone, Args: last.Args, Rank: details.Rank,
				Standing: jobstore.Standing{Due: d.Now, Attempt: last.Attempt + 1},
			},
			State: model.RunNotes{Lineage: details.Lineage, Redo: details.Redo},
		})
		if err := d.Flush(ctx); err != nil {
			return err
		}
		// The insert has shut out other retries. One that came and went since the first look shows here.
		if now, err := d.History().Firing(ctx, id.Slot, id.ID); err != nil || len(now) > len(attempts) {
			return cmp.Or(err, fmt.Errorf("%w: firing %s has just been retried", model.ErrConflict, id))
		}
		return nil
	})
	if errors.Is(err, jobstore.ErrExists) {
		return fmt.Errorf("%w: firing %s is still open", model.ErrConflict, id)
	}
	return err
}
