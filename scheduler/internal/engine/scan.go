package engine

import (
	"context"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// ScanMisfires applies the misfire policy of every trigger that is later than its threshold at now, and
// records it. It never creates a run, and no firing depends on it.
func (e *Engine) ScanMisfires(ctx context.Context, now jobstore.Instant) error {
	return eachHead(ctx, e, triggerHeads, model.Band{First: model.Lanes.First, Last: model.Routes.Last}, func(heads []jobstore.Head) error {
		for _, head := range heads {
			if err := e.scanQueue(ctx, jobstore.Range{Queue: head.Queue, From: head.Due, To: now, Limit: PageSize}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (e *Engine) scanQueue(ctx context.Context, within jobstore.Range) error {
	for within.From <= within.To {
		// Reading without locks first spares the rows that are passed over: MariaDB would keep them locked.
		late, err := Query(ctx, e, func(ctx context.Context, d *Desk) ([]jobstore.Trigger, error) {
			return d.Triggers().Late(ctx, within)
		})
		if err != nil || len(late) == 0 {
			return err
		}
		resolved, err := Apply(ctx, e, func(ctx context.Context, d *Desk) (int, error) {
			return d.resolveLate(ctx, Map(late, TriggerKey))
		})
		if err != nil || len(late) < within.Limit {
			return err
		}
		if within.From = late[len(late)-1].Due; resolved == 0 {
			within.From++
		}
	}
	return nil
}

func (d *Desk) resolveLate(ctx context.Context, keys []string) (int, error) {
	triggers, err := d.GetTriggers(ctx, keys, jobstore.Skip)
	if err != nil {
		return 0, err
	}
	pauses, err := d.GroupPauses(ctx)
	triggers = slices.DeleteFunc(triggers, func(t model.Trigger) bool { return t.ScanAt > d.Now })
	for i := range triggers {
		t := &triggers[i]
		queue := t.Queue
		if d.examine(t, pauses) {
			if queue == model.Shelved {
				d.Expect(t.Due)
			}
			t.DelayScan(d.Now)
			if model.Lanes.Has(queue) && t.Due <= d.Now {
				t.Queue = queue
			}
		}
		d.SaveTrigger(t)
	}
	return len(triggers), err
}
