package node

import (
	"context"
	"math"
	"time"

	"github.com/quartzite/quartzite/scheduler/internal/clock"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// lease is the node's own view of how long its runs are safe. It counts from when the last acknowledged
// check-in was sent, which is before any peer can have begun to watch it.
type lease struct {
	acknowledged time.Duration // the uptime that the check-in carried
	inContact    bool
	// epoch changes whenever contact lapses. The node may have been given up meanwhile, so it starts
	// nothing that it claimed in an earlier one.
	epoch int
	// regained is closed when contact is made.
	regained chan struct{}
}

// margin is how long before a run can be taken away its handler is cancelled.
func (w *workload) margin() time.Duration { return w.node.Lease / 5 }

// lapsed reports whether the lease is too near its end to start anything. The mutex is held.
func (w *workload) lapsed(uptime time.Duration) bool {
	return !w.inContact || uptime-w.acknowledged >= w.node.Lease-w.margin()
}

func (w *workload) silence() time.Duration {
	uptime := w.node.uptime.Sample()
	w.mu.Lock()
	defer w.mu.Unlock()
	return uptime - w.acknowledged
}

// mayAcquire returns the lease's epoch, and whether half of the lease is left.
func (w *workload) mayAcquire() (epoch int, ok bool) {
	uptime := w.node.uptime.Sample()
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.epoch, w.inContact && uptime-w.acknowledged <= w.node.Lease/2
}

// renew notes an acknowledged check-in, and reports whether that restores contact.
func (w *workload) renew(sent time.Duration) (restored bool) {
	w.enforce() // a node that was frozen must cancel before it takes comfort from a new check-in
	w.mu.Lock()
	defer w.mu.Unlock()
	restored = !w.inContact && w.epoch > 0
	if !w.inContact {
		close(w.regained)
	}
	w.acknowledged, w.inContact = sent, true
	return restored
}

// enforce cancels, for good, the handlers of the runs that may soon be taken away. It returns how long
// it will be until that can next happen.
func (w *workload) enforce() time.Duration {
	uptime := w.node.uptime.Sample()
	w.mu.Lock()
	silence, cutOff := uptime-w.acknowledged, false
	// Timers stand still while the machine is suspended, hence the bound.
	next := min(w.node.Lease-w.margin()-silence, w.node.CheckIn)
	if w.lapsed(uptime) {
		if cutOff, next = w.inContact, math.MaxInt64; cutOff {
			w.inContact, w.regained = false, make(chan struct{})
			w.epoch++
		}
		for _, t := range w.held {
			if left := t.Patience(w.acknowledged, w.node.Lease) - w.margin() - silence; left <= 0 {
				t.stop(model.ErrNoContact)
			} else {
				next = min(next, left, w.node.CheckIn)
			}
		}
	}
	w.mu.Unlock()
	if cutOff {
		w.node.changed(CutOff)
	}
	return next
}

// contact returns a channel that is closed once the node is in contact again, or nil if it is.
func (w *workload) contact() chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.inContact {
		return nil
	}
	return w.regained
}

// awaitContact blocks while the node is cut off, for loops that can do nothing meanwhile.
func (w *workload) awaitContact(ctx context.Context) {
	if regained := w.contact(); regained != nil {
		clock.Wait(ctx, math.MaxInt64, regained)
	}
}

// watchLease never touches the database, so nothing can keep it from cancelling in time.
func (n *Node) watchLease(ctx context.Context) {
	for ctx.Err() == nil {
		if wait := n.work.enforce(); wait == math.MaxInt64 {
			n.work.awaitContact(ctx)
		} else {
			clock.Sleep(ctx, wait)
		}
	}
}
