package schedulertest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler"
)

// ErrCrashed is the cause with which the contexts of a crashed node's handlers end.
var ErrCrashed = errors.New("the node has crashed")

var errCutOff = errors.New("the node is cut off from the database")

// Node is a running node of a [Cluster]. Its methods may be called from any goroutine, a handler's included.
type Node struct {
	node    *scheduler.Node
	cluster *Cluster
	cutOff  atomic.Bool

	alive       context.Context // ends with a crash
	crash, stop context.CancelFunc
	stopped     chan struct{}
	err         error // of Run, once stopped is closed
}

// AddNode starts a node, and returns once it is ready. It fails the test if the node cannot start.
//
// Unless the config says otherwise, nodes are named node1, node2 and so on, log warnings to the test, and
// keep the history for good. Each wrap is put around the node's store, to inject faults of other kinds.
func (c *Cluster) AddNode(config scheduler.Config, wrap ...func(jobstore.Store) jobstore.Store) *Node {
	c.t.Helper()
	n := &Node{cluster: c, stopped: make(chan struct{})}
	n.alive, n.crash = context.WithCancel(context.Background())
	store := c.store
	for _, around := range wrap {
		store = around(store)
	}
	var err error
	n.node, err = scheduler.NewNode(link{Store: store, gate: c.gate, node: n}, n.adapt(config))
	check(c.t, "make a node", err)

	ctx, stop := context.WithCancel(context.WithValue(n.alive, loopKey{}, true))
	n.stop, c.nodes = stop, append(c.nodes, n)
	c.gate.changed()
	c.running.Go(func() {
		defer close(n.stopped)
		n.err = n.node.Run(ctx)
	})
	select {
	case <-n.node.Ready():
	case <-n.stopped:
		check(c.t, "start a node", n.err)
	}
	synctest.Wait()
	return n
}

func (n *Node) adapt(config scheduler.Config) scheduler.Config {
	const forGood = 200 * 365 * 24 * time.Hour
	config.Name = cmp.Or(config.Name, "node"+strconv.Itoa(len(n.cluster.nodes)+1))
	config.VerifyOnly = true
	config.Retention.Successes = cmp.Or(config.Retention.Successes, forGood)
	config.Retention.Failures = cmp.Or(config.Retention.Failures, forGood)
	config.Logger = slog.New(nodeLog{Handler: cmp.Or(config.Logger, n.cluster.logger).Handler(), node: n})
	config.Middleware = slices.Insert(slices.Clone(config.Middleware), 0, n.supervise)
	config.Listeners = slices.Clone(config.Listeners)
	for i, listener := range config.Listeners {
		config.Listeners[i] = func(event scheduler.Event) {
			if _, stateChange := event.(scheduler.NodeChanged); !n.hides(stateChange) {
				listener(event)
			}
		}
	}
	return config
}

// supervise is the outermost middleware. It makes handlers end with their node.
func (n *Node) supervise(ctx context.Context, _ *scheduler.RunInfo, next func(context.Context) error) error {
	if n.crashed() {
		return ErrCrashed
	}
	n.cluster.running.Add(1)
	defer n.cluster.running.Done()
	defer n.cluster.gate.returned()
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, loopKey{}, false))
	defer cancel(nil)
	defer context.AfterFunc(n.alive, func() { cancel(ErrCrashed) })()
	return next(ctx)
}

// ID returns the node's id, as in RunRecord.Node.
func (n *Node) ID() string { return n.node.ID() }

// Health reports how the node thinks that it is doing.
func (n *Node) Health() scheduler.Health { return n.node.Health() }

// Stop drains the node, which takes as much time as its handlers need, and returns what its Run did.
func (n *Node) Stop() error {
	n.stop()
	n.cluster.gate.changed()
	<-n.stopped
	n.cluster.gate.changed()
	return n.err
}

// Crash ends the node as kill -9 would: it does not drain, starts nothing more and stores nothing more.
// Go cannot kill a goroutine, so its handlers' contexts end with [ErrCrashed], and what they return is lost.
func (n *Node) Crash() {
	n.crash()
	n.cluster.gate.changed()
}

// CutOff makes all of the node's calls to the store fail, until [Node.Reconnect]. Its handlers can still
// use [Cluster.DB], but cannot complete a run or save state there.
func (n *Node) CutOff() {
	n.cutOff.Store(true)
	n.cluster.gate.changed()
}

// Reconnect undoes [Node.CutOff].
func (n *Node) Reconnect() {
	n.cutOff.Store(false)
	n.cluster.gate.changed()
}

func (n *Node) crashed() bool { return n.alive.Err() != nil }

// fault returns why the node cannot reach the store, or nil.
func (n *Node) fault() error {
	switch {
	case n.crashed():
		return ErrCrashed
	case n.cutOff.Load():
		return errCutOff
	}
	return nil
}

func (n *Node) connected() bool {
	select {
	case <-n.stopped:
		return false
	default:
		return n.fault() == nil
	}
}

// hides keeps quiet about what a crashed node does, and that the closed gate looks like an outage.
func (n *Node) hides(stateChange bool) bool {
	return n.crashed() || stateChange && n.cluster.gate.skipping.Load()
}

// nodeLog leaves out of the log what its node hides.
type nodeLog struct {
	slog.Handler
	node  *Node
	ofRun bool // a handler's logger, whose attributes mean what it likes
}

func (l nodeLog) Handle(ctx context.Context, record slog.Record) error {
	stateChange := false
	for attr := range record.Attrs {
		stateChange = stateChange || attr.Key == "state"
	}
	if l.node.hides(stateChange && !l.ofRun) {
		return nil
	}
	return l.Handler.Handle(ctx, record)
}

func (l nodeLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	ofRun := slices.ContainsFunc(attrs, func(attr slog.Attr) bool { return attr.Key == "fire_id" })
	return nodeLog{l.Handler.WithAttrs(attrs), l.node, l.ofRun || ofRun}
}

func (l nodeLog) WithGroup(name string) slog.Handler {
	return nodeLog{l.Handler.WithGroup(name), l.node, l.ofRun}
}
