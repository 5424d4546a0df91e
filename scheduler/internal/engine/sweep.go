package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Sweep finds rows that wait for something that is no longer there, which a crash or a race at the
// wrong moment can leave behind, and sets them going again. With nothing to do it costs two statements.
func (e *Engine) Sweep(ctx context.Context, nodes []model.Node, now jobstore.Instant) error {
	return errors.Join(
		eachHead(ctx, e, triggerHeads, model.Band{First: model.Holds.First, Last: model.Shelved}, func(heads []jobstore.Head) error {
			err := errors.Join(e.Release(ctx, queuesIn(model.Lanes, heads)), e.sweepHolds(ctx, queuesIn(model.Holds, heads)))
			// Every node tries these, since one with a newer binary may be able to read them.
			if last := heads[len(heads)-1]; last.Queue == model.Shelved {
				return errors.Join(err, e.scanQueue(ctx, jobstore.Range{Queue: last.Queue, From: last.Due, To: now, Limit: PageSize}))
			}
			return err
		}),
		eachHead(ctx, e, runHeads, model.Band{First: model.Lanes.First, Last: model.Owners.Last}, func(heads []jobstore.Head) error {
			errs := []error{e.Release(ctx, queuesIn(model.Lanes, heads))}
			for _, head := range heads {
				if mend := mendRuns(head, nodes, now); mend != nil {
					errs = append(errs, e.Write(ctx, mend))
				}
			}
			return errors.Join(errs...)
		}))
}

func queuesIn(band model.Band, heads []jobstore.Head) []jobstore.Queue {
	return slices.DeleteFunc(Map(heads, headQueue), func(queue jobstore.Queue) bool { return !band.Has(queue) })
}

// sweepHolds empties the holds whose pause has ended.
func (e *Engine) sweepHolds(ctx context.Context, holds []jobstore.Queue) error {
	if len(holds) == 0 {
		return nil
	}
	ended, err := Query(ctx, e, func(ctx context.Context, d *Desk) (ended []jobstore.Queue, err error) {
		keys, err := d.Triggers().Firsts(ctx, holds)
		if err != nil {
			return nil, err
		}
		firsts, err := d.GetTriggers(ctx, keys, jobstore.NoLock)
		if err != nil {
			return nil, err
		}
		pauses, err := d.GroupPauses(ctx)
		for _, t := range firsts {
			if model.Holds.Has(t.Queue) && pauses.Hold(d.Job(t.Job), t.Key) != t.Queue {
				ended = append(ended, t.Queue)
			}
		}
		return ended, err
	})
	for _, hold := range ended {
		for more := true; more && err == nil; {
			more, err = Apply(ctx, e, func(ctx context.Context, d *Desk) (bool, error) {
				return d.unholdPage(ctx, hold, false, jobstore.Skip)
			})
		}
	}
	return err
}

// mendRuns returns the transaction that a queue of runs may need, or nil.
func mendRuns(head jobstore.Head, nodes []model.Node, now jobstore.Instant) func(context.Context, *Desk) error {
	const strandedAfter = 2 * time.Second
	has := func(match func(n model.Node) bool) bool { return slices.ContainsFunc(nodes, match) }
	switch {
	case model.Owners.Has(head.Queue) && !has(func(n model.Node) bool { return model.Owned(n.ID) == head.Queue }):
		return func(ctx context.Context, d *Desk) error { return d.adoptOrphans(ctx, head.Queue) }
	case model.Inboxes.Has(head.Queue) && !has(func(n model.Node) bool { return model.Inbox(n.ID) == head.Queue && n.Available(now) }):
		return func(ctx context.Context, d *Desk) error {
			nodes, err := d.AllNodes(ctx)
			i := slices.IndexFunc(nodes, func(n model.Node) bool { return model.Inbox(n.ID) == head.Queue })
			if err != nil || i >= 0 && nodes[i].Available(d.Now) {
				return err
			}
			return d.emptyInbox(ctx, head.Queue, i < 0 || nodes[i].Dead != 0)
		}
	case model.Routes.Has(head.Queue) && head.Due < now.Add(-strandedAfter):
		return func(ctx context.Context, d *Desk) error { return d.reroute(ctx, head.Queue, nodes) }
	}
	return nil
}

// reroute moves the runs at the front of a queue whose jobs now need other nodes. Of those that no node can
// run, one whose job is retired is put off, since the job may be declared again. One whose job has changed
// kind is lost, or it would hold up its trigger for good.
func (d *Desk) reroute(ctx context.Context, queue jobstore.Queue, nodes []model.Node) error {
	rows, err := d.Runs().Take(ctx, jobstore.NoLock, everything(queue, PageSize))
	if err != nil {
		return err
	}
	if err := d.LoadJobs(ctx, Map(rows, runJob)); err != nil {
		return err
	}
	outdated := func(r *jobstore.Run) bool {
		job := d.Job(r.Job)
		return job != nil && (job.Kind != r.Kind || job.State.Retired) && !slices.ContainsFunc(nodes, func(n model.Node) bool { return n.Is.Suits(r.Kind, job) })
	}
	inPlace := func(r jobstore.Run) bool {
		return r.Queue != queue || d.Job(r.Job).Route(r.Kind) == queue && !outdated(&r)
	}
	if rows, err = d.Runs().Get(ctx, Map(slices.DeleteFunc(rows, inPlace), runID), jobstore.Skip); err != nil {
		return err
	}
	var lost []*Task
	for _, run := range Map(slices.DeleteFunc(rows, inPlace), model.ReadRun) {
		switch job := d.Job(run.Job); {
		case !outdated(run.Run):
			d.offerAgain(&run)
		case job.Kind == run.Kind:
			run.Due = d.Now.Add(strayRetry)
			d.offerAgain(&run)
		default:
			why := "its job is now of kind " + job.Kind + ", and no node handles " + run.Kind
			lost = append(lost, &Task{Run: run, Result: model.Result{Outcome: model.Lost, Error: why}})
		}
	}
	_, err = d.end(ctx, lost, jobstore.Skip)
	return err
}
