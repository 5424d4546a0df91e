package engine

import (
	"context"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// A pause of a job or a group is one row, however many triggers it covers. Each trigger is parked in the
// pause's hold only when it comes due, and a resume touches only those.

// HoldDue parks those of the selected triggers that are due, or about to be, and paused. It waits for
// any acquisition that has one locked, so afterwards each has either fired or will not.
func (d *Desk) HoldDue(ctx context.Context, filter jobstore.TriggerFilter) error {
	pauses, err := d.GroupPauses(ctx)
	if err != nil {
		return err
	}
	holdPaused := func(filter jobstore.TriggerFilter) error {
		return d.EachTrigger(ctx, filter, func(triggers []model.Trigger) error {
			for i := range triggers {
				t := &triggers[i]
				if hold := pauses.Hold(d.Job(t.Job), t.Key); hold != 0 && t.Due != jobstore.Never {
					t.Hold(hold)
					d.SaveTrigger(t)
				}
			}
			return nil
		})
	}
	// The lanes go first, since what leaves one meanwhile goes to a route.
	filter.DueBy = d.Now.Add(2 * soon)
	parked := filter
	parked.QueueFrom, parked.QueueTo = model.Lanes.First, model.Lanes.Last
	if err := holdPaused(parked); err != nil {
		return err
	}
	// Naming the queues lets the index pass over all that is not due.
	list := func(from, to jobstore.Queue) ([]jobstore.Head, error) { return triggerHeads(ctx, d, from, to) }
	return pageHeads(list, model.Band{First: model.Shelved, Last: model.Routes.Last}, func(heads []jobstore.Head) error {
		heads = slices.DeleteFunc(heads, func(head jobstore.Head) bool { return head.Due > filter.DueBy })
		if filter.Queues = Map(heads, headQueue); len(heads) == 0 {
			return nil
		}
		return holdPaused(filter)
	})
}

// Unhold empties a hold whose pause has ended.
func (d *Desk) Unhold(ctx context.Context, hold jobstore.Queue, skip bool) error {
	for {
		if more, err := d.unholdPage(ctx, hold, skip, jobstore.Wait); err != nil || !more {
			return err
		}
	}
}

func (d *Desk) unholdPage(ctx context.Context, hold jobstore.Queue, skip bool, lock jobstore.Lock) (more bool, err error) {
	rows, err := d.Triggers().Take(ctx, lock, everything(hold, PageSize))
	if err != nil || len(rows) == 0 {
		return false, err
	}
	triggers, err := d.DecodeTriggers(ctx, rows)
	if err != nil {
		return false, err
	}
	pauses, err := d.GroupPauses(ctx)
	if err != nil {
		return false, err
	}
	for i := range triggers {
		t := &triggers[i]
		if pauses.Hold(d.Job(t.Job), t.Key) != hold {
			d.Resume(t, skip, pauses)
			d.SaveTrigger(t)
			more = true
		}
	}
	return more, d.Flush(ctx)
}

// Resume places a locked trigger whose pause has ended. The slots inside the pause are misfires
// whatever the threshold, unless another pause goes on holding them.
func (d *Desk) Resume(t *model.Trigger, skip bool, pauses model.GroupPauses) {
	job := d.Job(t.Job)
	hold := pauses.Hold(job, t.Key)
	switch {
	case t.Err != nil:
	case skip:
		d.Record(t.Resolve(misfire.Skip, model.MissedPaused, d.Now))
	case hold == 0:
		d.Record(t.Resolve(t.Options.Misfire, model.MissedPaused, d.Now))
	}
	t.State.Held = false
	if t.Place(job.Route(t.Kind)); hold != 0 && t.Due <= d.Now {
		t.Hold(hold)
	}
	d.Expect(t.Due)
}
