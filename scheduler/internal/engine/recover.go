package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Recovery is what was done about a quiet node.
type Recovery struct {
	// Condemned says that this call was the one that marked the node dead.
	Condemned bool
	// Again is the length of silence at which there will be more to do, or zero if there will not.
	Again time.Duration
}

// Recover takes back those runs of a node whose patience is no more than quiet: the time for which the
// caller has watched the node's row stand still. It removes the row once it owns nothing. It looks only
// at what is stored, so it can be repeated, or interrupted anywhere.
func (e *Engine) Recover(ctx context.Context, watched *model.Node, quiet time.Duration) (Recovery, error) {
	// A frozen process can keep row locks past every timeout.
	disconnectErr := e.Store.Disconnect(ctx, watched.ID)
	recovery, err := Apply(ctx, e, func(ctx context.Context, d *Desk) (Recovery, error) {
		rows, busy, err := lockOrSkip(ctx, d.Nodes(), []string{watched.ID}, jobstore.Skip, func(n *jobstore.Node) string { return n.ID })
		if len(busy) > 0 {
			return Recovery{Again: quiet + recoverRetry}, err
		}
		if err != nil || len(rows) == 0 || rows[0].Uptime != watched.Uptime {
			return Recovery{}, err
		}
		recovery := Recovery{Condemned: rows[0].Dead == 0}
		if recovery.Again, err = d.takeBack(ctx, watched, quiet); err != nil {
			return Recovery{}, err
		}
		if err := d.emptyInbox(ctx, model.Inbox(watched.ID), true); err != nil {
			return Recovery{}, err
		}
		if recovery.Again == 0 {
			return recovery, d.Nodes().Delete(ctx, []string{watched.ID})
		}
		if recovery.Condemned {
			rows[0].Dead = d.Now
			return recovery, d.Nodes().Put(ctx, rows)
		}
		return recovery, nil
	})
	if err == nil && disconnectErr != nil {
		err = fmt.Errorf("ending its connections: %w", disconnectErr)
	}
	return recovery, err
}

// recoverRetry is how soon recovery returns to rows that were locked.
const recoverRetry = 200 * time.Millisecond

func (d *Desk) takeBack(ctx context.Context, node *model.Node, quiet time.Duration) (again time.Duration, err error) {
	owned := model.Owned(node.ID)
	seats, err := d.Runs().Owned(ctx, owned)
	if err != nil {
		return 0, err
	}
	comeBack := func(at time.Duration) {
		if again == 0 || at < again {
			again = at
		}
	}
	for page := range slices.Chunk(Map(seats, func(s *jobstore.Seat) int64 { return s.ID }), PageSize) {
		rows, busy, err := lockOrSkip(ctx, d.Runs(), page, jobstore.Skip, runID)
		if err != nil {
			return 0, err
		}
		var endings []*Task
		for _, run := range Map(rows, model.ReadRun) {
			if run.Queue != owned {
				continue
			}
			if patience := run.Patience(time.Duration(node.Uptime)*time.Microsecond, node.Is.Lease); patience > quiet {
				comeBack(max(patience, quiet+recoverRetry))
			} else {
				endings = append(endings, ownerDied(run))
			}
		}
		deferred, err := d.end(ctx, endings, jobstore.Skip)
		if err != nil {
			return 0, err
		}
		if len(busy)+len(deferred) > 0 {
			comeBack(quiet + recoverRetry)
		}
		if err := d.Flush(ctx); err != nil {
			return 0, err
		}
	}
	return again, nil
}

func ownerDied(run model.Run) *Task {
	return &Task{Run: run, Result: model.Result{Outcome: model.Recovered, Error: fmt.Sprintf("node %s stopped checking in", run.Node)}}
}

// emptyInbox offers the runs that wait for a node to any other. Those pinned to it are lost if it is
// gone, and otherwise stay.
func (d *Desk) emptyInbox(ctx context.Context, inbox jobstore.Queue, gone bool) error {
	rows, err := d.Runs().Take(ctx, jobstore.Skip, everything(inbox, PageSize))
	if err != nil {
		return err
	}
	if err := d.LoadJobs(ctx, Map(rows, runJob)); err != nil {
		return err
	}
	var lost []*Task
	for _, run := range Map(rows, model.ReadRun) {
		if !run.State.Pinned {
			d.offerAgain(&run)
		} else if gone {
			lost = append(lost, &Task{Run: run, Result: model.Result{Outcome: model.Lost, Error: fmt.Sprintf("node %s is gone", run.Node)}})
		}
	}
	if _, err := d.end(ctx, lost, jobstore.Skip); err != nil {
		return err
	}
	return d.Flush(ctx)
}

func runJob(r *jobstore.Run) string { return r.Job }

// adoptOrphans recovers the runs of an owner that has no row: a claim that landed after its node was
// given up. That node starts nothing claimed before it lost contact.
func (d *Desk) adoptOrphans(ctx context.Context, owned jobstore.Queue) error {
	rows, err := d.Runs().Take(ctx, jobstore.Skip, everything(owned, PageSize))
	if err != nil || len(rows) == 0 {
		return err
	}
	// Only after the runs are locked does a missing row prove that they were claimed before it went.
	if nodes, err := d.Nodes().Get(ctx, []string{rows[0].Node}, jobstore.NoLock); err != nil || len(nodes) > 0 {
		return err
	}
	_, err = d.end(ctx, Map(Map(rows, model.ReadRun), func(r *model.Run) *Task { return ownerDied(*r) }), jobstore.Skip)
	return err
}

// Leave removes a stopping node's row, unless it still owns runs, which recovery must then find.
func (e *Engine) Leave(ctx context.Context) error {
	return e.Write(ctx, func(ctx context.Context, d *Desk) error {
		if err := d.emptyInbox(ctx, model.Inbox(e.Node), true); err != nil {
			return err
		}
		if owned, err := d.Runs().Owned(ctx, model.Owned(e.Node)); err != nil || len(owned) > 0 {
			return err
		}
		return d.Nodes().Delete(ctx, []string{e.Node})
	})
}
