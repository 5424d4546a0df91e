package node

import (
	"context"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// reconcileIfDue compares the runs that the store says the node owns with those that it holds. A claim
// whose reply was lost may land at any later time, so even an idle node looks now and then.
func (a *acquirer) reconcileIfDue(ctx context.Context) error {
	since := time.Since(a.reconciled)
	if !a.uncertain && since < a.Lease && (since < a.CheckIn/2 || a.work.holding() == 0) {
		return nil
	}
	w := a.work
	w.mu.Lock()
	held := make(map[jobstore.Claim]*Task, len(w.held)) // a copy: what is stored from now on must not look unknown
	for _, t := range w.held {
		held[t.Claim()] = t
	}
	w.mu.Unlock()
	owned, err := engine.Query(ctx, a.quick, func(ctx context.Context, d *engine.Desk) ([]jobstore.Seat, error) {
		return d.Runs().Owned(ctx, model.Owned(a.ID))
	})
	if err != nil {
		return err
	}
	a.reconciled, a.uncertain = time.Now(), false
	w.reconcile(held, owned)
	return nil
}

func (w *workload) reconcile(held map[jobstore.Claim]*Task, owned []jobstore.Seat) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, seat := range owned {
		switch t := held[seat.Claim]; {
		case t == nil:
			unknown := &jobstore.Run{ID: seat.ID, Standing: jobstore.Standing{Token: seat.Token}}
			t = &Task{Task: &engine.Task{Run: model.Run{Run: unknown}}, work: w}
			w.hold(t)
			w.report(t, model.Result{})
		case seat.Cancel == model.CancelByReplace:
			t.stop(model.ErrReplaced)
		case seat.Cancel != "":
			t.stop(model.ErrCancelled)
		}
		delete(held, seat.Claim)
	}
	for _, t := range held {
		// The handler's own commit takes the run out of the store too, and is no reason to stop it.
		if t.ended || t.inCallerTx && (t.stopBy.IsZero() || time.Now().Before(t.stopBy)) {
			continue
		}
		// It was abandoned or recovered. Its handler may never return, so its worker is free from now.
		if t.cancel != nil {
			t.cancel(model.ErrFenced)
		}
		t.ended = true
		w.letGo(t)
		w.releaseWorker(t)
		w.node.Logger.Warn("a run was taken from this node; its result will not count", "fire_id", model.FireIDOf(t.Run.Run).String())
	}
}
