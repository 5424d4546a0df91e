package schedulertest

import (
	"context"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/clock"
)

// gate makes idle time free. While it is shut, each of a node's loops blocks in its next call to the
// store, so no timer is left and the fake clock jumps. The nodes take that for an outage, which costs
// them nothing as long as nothing is due and it is shorter than the patience of every run.
type gate struct {
	// skipping is set from when the gate shuts until the nodes are back in contact.
	skipping atomic.Bool
	// stirred is raised by whatever may give the nodes work: it cuts a skip short.
	stirred clock.Signal

	mu                    sync.Mutex
	checkIns, others      chan struct{} // closed while open
	changedAt, returnedAt time.Time
}

func newGate() *gate {
	open := make(chan struct{})
	close(open)
	return &gate{stirred: clock.NewSignal(), checkIns: open, others: open}
}

// skip shuts the gate until a time, or until something stirs.
func (g *gate) skip(until time.Time) {
	select {
	case <-g.stirred:
	default:
	}
	checkIns, others := make(chan struct{}), make(chan struct{})
	g.mu.Lock()
	g.checkIns, g.others = checkIns, others
	g.mu.Unlock()
	g.skipping.Store(true)

	clock.Wait(context.Background(), time.Until(until), g.stirred)
	// Check-ins go first, so that nobody sees a node that looks gone.
	close(checkIns)
	synctest.Wait()
	g.skipping.Store(false)
	close(others)
}

// pass waits until the gate is open, and reports whether a skip was under way.
func (g *gate) pass(mode jobstore.Mode) bool {
	g.mu.Lock()
	open := g.others
	if mode == jobstore.Reserved {
		open = g.checkIns
	}
	g.mu.Unlock()
	skipping := g.skipping.Load()
	<-open
	return skipping
}

// changed notes something that the nodes need a check-in or two to learn of.
func (g *gate) changed() { g.note(&g.changedAt) }

// returned notes the return of a handler.
func (g *gate) returned() { g.note(&g.returnedAt) }

func (g *gate) note(at *time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	*at = time.Now()
	g.stirred.Raise()
}

func (g *gate) lastChange() time.Time { return g.read(&g.changedAt) }
func (g *gate) lastReturn() time.Time { return g.read(&g.returnedAt) }

func (g *gate) read(at *time.Time) time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	return *at
}

// loopKey is true in the contexts of a node's own loops, and false in those of its handlers.
type loopKey struct{}

// link is the way from a node, or from the client if node is nil, to the store.
type link struct {
	jobstore.Store
	gate *gate
	node *Node
}

func (l link) Do(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	if l.node == nil && access.Mode == jobstore.Write {
		l.gate.changed()
	}
	if isLoop, _ := ctx.Value(loopKey{}).(bool); !isLoop {
		l.gate.stirred.Raise()
	}
	if l.gate.pass(access.Mode) && l.node != nil {
		ctx = context.WithoutCancel(ctx) // its deadline passed with the skipped time
	}
	if err := l.fault(); err != nil {
		return err
	}
	return l.Store.Do(ctx, access, fn)
}

func (l link) Disconnect(ctx context.Context, node string) error {
	if err := l.fault(); err != nil {
		return err
	}
	return l.Store.Disconnect(ctx, node)
}

func (l link) Join(tx jobstore.CallerTx) jobstore.Store {
	l.Store = l.Store.Join(tx)
	return l
}

func (l link) fault() error {
	if l.node == nil {
		return nil
	}
	return l.node.fault()
}
