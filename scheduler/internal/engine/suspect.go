package engine

import (
	"context"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// suspect is the only row of a batch, or zero.
type suspect struct {
	trigger string
	run     int64
}

func suspectOf(runs []jobstore.Run, triggers []jobstore.Trigger) suspect {
	switch {
	case len(runs)+len(triggers) != 1:
		return suspect{}
	case len(runs) == 1:
		return suspect{run: runs[0].ID}
	}
	return suspect{trigger: triggers[0].Key}
}

// blame puts off a row that keeps failing to be claimed even alone, so that those behind it get their turn.
func (a *Acquirer) blame(ctx context.Context, row suspect, cause error) {
	const strikes, putOff = 2, 2 * time.Second
	if cause == nil || row == (suspect{}) {
		return
	}
	if a.strikes++; row != a.suspect {
		a.suspect, a.strikes = row, 1
	}
	if a.strikes < strikes {
		return
	}
	// If this fails too, the fault is the database's and not the row's.
	_ = a.Write(ctx, func(ctx context.Context, d *Desk) error {
		triggers, err := d.GetTriggers(ctx, []string{row.trigger}, jobstore.Skip)
		if err != nil {
			return err
		}
		if len(triggers) == 1 && model.Routes.Has(triggers[0].Queue) && triggers[0].Due <= d.Now.Add(a.Window) {
			t := &triggers[0]
			t.Due, t.State.Problem = d.Now.Add(putOff), model.Clean("it could not be claimed: "+cause.Error(), model.MaxText)
			d.SaveTrigger(t)
		}
		runs, err := d.Runs().Get(ctx, []int64{row.run}, jobstore.Skip)
		if len(runs) == 1 && runs[0].Token == 0 {
			runs[0].Due = max(runs[0].Due, d.Now.Add(putOff))
			d.movedRuns = runs
		}
		return err
	})
}
