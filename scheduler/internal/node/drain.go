package node

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/quartzite/quartzite/scheduler/internal/clock"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// EndDrain ends the drain now, or as soon as it begins.
func (n *Node) EndDrain() { n.endDrain() }

// drain lets handlers finish, cancels those that do not, and returns how many results are not stored.
func (n *Node) drain(ctx context.Context, acquirer *acquirer) int {
	n.draining.Store(true)
	n.changed(Draining)
	n.wakeCheckIn.Raise()
	n.wakeAcquire.Raise()
	patient, cancel := context.WithTimeout(n.drainEnded, n.Drain)
	defer cancel()
	clock.Wait(patient, n.Drain, acquirer.stopped)
	n.work.await(patient, n.Drain, (*workload).idle)
	n.work.shutDown()

	// Long enough for a handler to wind up, and short enough for a 30 s termination grace period.
	grace := min(n.Lease, 5*time.Second) * 4 / 5
	windUp, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	clock.Wait(windUp, grace, acquirer.stopped) // what a slow claim still brings is handed back
	n.work.await(windUp, grace, (*workload).idle)
	n.work.giveUp()
	if !n.work.await(ctx, grace, (*workload).empty) {
		n.work.await(patient, n.Drain, (*workload).empty)
	}
	return n.work.holding()
}

// shutDown cancels every handler, and keeps any more from starting.
func (w *workload) shutDown() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.shut = true
	for _, t := range w.held {
		t.stop(model.ErrShutdown)
	}
}

// giveUp hands back the runs whose handlers have ignored their cancellation.
func (w *workload) giveUp() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range w.held {
		if t.stop(model.ErrShutdown); !t.ended {
			w.report(t, model.Result{Outcome: model.HandedBack, Started: t.startedAt(), Error: model.ErrShutdown.Error() + ", and the handler did not return"})
		}
	}
}

func (n *Node) leave(ctx context.Context, unstored int) error {
	defer n.changed(Stopped)
	if err := cmp.Or(n.quick.Leave(ctx), n.storeTallies(ctx)); err != nil {
		n.Logger.Warn("could not leave the cluster; the other nodes will notice within a lease", "error", err)
	}
	if unstored > 0 {
		return fmt.Errorf("stopped with the results of %d runs not stored; other nodes will recover them", unstored)
	}
	return nil
}
