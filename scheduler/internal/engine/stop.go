package engine

import (
	"context"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

func (d *Desk) requireOpen(ctx context.Context, id model.FireID) error {
	rows, err := d.Runs().Get(ctx, []int64{id.ID}, jobstore.NoLock)
	if err == nil && (len(rows) == 0 || rows[0].Slot != id.Slot) {
		return model.NotFound("open firing", id.String())
	}
	return err
}

// Stop ends an open firing, with all its parts. A run that has an owner is asked to stop, or, if
// abandon is set, is ended without waiting for it.
func (e *Engine) Stop(ctx context.Context, id model.FireID, abandon bool) error {
	return e.Write(ctx, func(ctx context.Context, d *Desk) error {
		if err := d.requireOpen(ctx, id); err != nil {
			return err
		}
		runs, err := d.lockWithParts(ctx, []int64{id.ID})
		if err != nil {
			return err
		}
		var endings []*Task
		for _, run := range runs {
			switch {
			case run.Queue == model.Fanned && len(runs) > 1: // it ends with its last part
			case !model.Owners.Has(run.Queue):
				endings = append(endings, &Task{Run: run, Result: model.Result{Outcome: model.Cancelled, Error: model.ErrCancelled.Error()}})
			case abandon:
				endings = append(endings, &Task{Run: run, Result: model.Result{Outcome: model.Abandoned, Error: "an operator abandoned it"}})
			default:
				d.askToStop(&run, model.CancelByOperator)
			}
		}
		_, err = d.end(ctx, endings, jobstore.Wait)
		return err
	})
}

// lockWithParts locks runs and the parts that they have fanned out into. Parts come first, as they do
// when one ends.
func (d *Desk) lockWithParts(ctx context.Context, ids []int64) ([]model.Run, error) {
	var locked []jobstore.Run
	seen := map[int64]bool{}
	lock := func(rows []jobstore.Run) error {
		var parts []int64
		for _, run := range Map(rows, model.ReadRun) {
			if run.Queue == model.Fanned && run.State.Fan != nil && !seen[run.ID] {
				parts, seen[run.ID] = append(parts, model.PartIDs(run.ID, run.State.Fan.Parts)...), true
			}
		}
		rows, err := d.Runs().Get(ctx, parts, jobstore.Wait)
		locked = append(locked, rows...)
		return err
	}
	// The second pass finds the parts of a run that fanned out while we waited for it.
	var rows []jobstore.Run
	for _, mode := range []jobstore.Lock{jobstore.NoLock, jobstore.Wait} {
		var err error
		if rows, err = d.Runs().Get(ctx, ids, mode); err != nil {
			return nil, err
		}
		if err := lock(rows); err != nil {
			return nil, err
		}
	}
	return Map(append(locked, rows...), model.ReadRun), nil
}

// askToStop marks a locked run as cancelled. Its owner hears of that after its next check-in; one
// without an owner ends as soon as a node takes it.
func (d *Desk) askToStop(run *model.Run, why string) {
	if run.Cancel == "" {
		run.Cancel = why
	}
	if run.Token == 0 {
		run.Due = min(run.Due, d.Now)
		d.Expect(run.Due)
	}
	d.movedRuns = append(d.movedRuns, run.Row())
}
