// Package node runs one node's loops, each in the file named for it: acquire, complete, checkin,
// recover, and the slower ones of upkeep. Package engine holds their transactions.
package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/catalog"
	"github.com/quartzite/quartzite/scheduler/internal/clock"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Config is a node's checked settings, with the defaults filled in.
type Config struct {
	Name       string
	Labels     []string
	Kinds      map[string]Kind
	Manifest   *catalog.Version // nil for none
	Workers    int
	Window     time.Duration
	Poll       time.Duration
	CheckIn    time.Duration
	Lease      time.Duration
	Drain      time.Duration
	Retention  engine.Retention
	VerifyOnly bool
	Logger     *slog.Logger
	Observer   Observer
}

// Kind is what a node knows of a kind that it handles.
type Kind struct {
	// Run calls the handler. It does not panic.
	Run      func(context.Context, *Task) model.Result
	Workers  int // zero for no limit of its own
	Defaults *model.JobSpec
	// Private limits the kind to the jobs of the node's own manifest.
	Private bool
}

// Observer hears what a node does. Its methods must not block.
type Observer interface {
	Committed(*engine.Report)
	NodeChanged(node, state string)
	Failed(loop string, err error)
}

// The states that an Observer hears of.
const (
	Running  = "running"
	Standby  = "standby"
	CutOff   = "cut-off"
	Draining = "draining"
	Stopped  = "stopped"
	Dead     = "dead"
)

// Node is one identity in a cluster. It runs once.
type Node struct {
	Config
	ID string

	store  jobstore.Store
	spec   model.NodeSpec
	uptime *clock.Uptime
	// sentUptime is what the last check-in carried. Only one is under way at a time.
	sentUptime time.Duration
	// quick is for the transactions that firing waits for; slow is for bulk work.
	quick, slow *engine.Engine

	work       *workload
	trouble    troubles
	roster     atomic.Pointer[roster]
	routes     atomic.Pointer[[][]string] // the sets of labels that jobs require and this node has
	tallies    tallies
	misfireLog rate.Sometimes

	started    atomic.Bool
	draining   atomic.Bool
	ready      chan struct{}
	drainEnded context.Context
	endDrain   context.CancelFunc

	wakeAcquire, wakeRecover, wakeManifest, wakeCheckIn clock.Signal
}

// New returns a node that has not yet touched the store.
func New(store jobstore.Store, config Config) *Node {
	n := &Node{
		Config: config, store: store, ready: make(chan struct{}),
		ID: config.Name + "-" + strings.ToLower(rand.Text()[:8]),
		spec: model.NodeSpec{
			Name: config.Name, Kinds: slices.Sorted(maps.Keys(config.Kinds)), Labels: config.Labels, Workers: config.Workers, Lease: config.Lease,
		},
		uptime: clock.NewUptime(), misfireLog: rate.Sometimes{First: 5, Interval: 10 * time.Second},
		wakeAcquire: clock.NewSignal(), wakeRecover: clock.NewSignal(), wakeManifest: clock.NewSignal(), wakeCheckIn: clock.NewSignal(),
	}
	n.spec.Private = slices.DeleteFunc(slices.Clone(n.spec.Kinds), func(kind string) bool { return !config.Kinds[kind].Private })
	if config.Manifest != nil {
		n.spec.Manifest, n.spec.Version = config.Manifest.Name, config.Manifest.Hash
	}
	n.drainEnded, n.endDrain = context.WithCancel(context.Background())
	n.Logger = config.Logger.With("node", n.ID)
	reader := model.NewReader()
	newEngine := func(timeout time.Duration) *engine.Engine {
		return &engine.Engine{Store: timedStore{store, timeout}, Reader: reader, Node: n.ID, Publish: n.committed}
	}
	n.quick, n.slow = newEngine(max(config.Lease, 3*time.Second)), newEngine(2*time.Minute)
	n.work = newWorkload(n)
	n.trouble = troubles{node: n, failing: map[string]*failure{}}
	return n
}

// timedStore keeps a silent database from hanging a loop.
type timedStore struct {
	jobstore.Store
	timeout time.Duration
}

func (s timedStore) Do(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return s.Store.Do(ctx, access, fn)
}

func (s timedStore) Disconnect(ctx context.Context, node string) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return s.Store.Disconnect(ctx, node)
}

// Engine returns the engine through which handlers write.
func (n *Node) Engine() *engine.Engine { return n.slow }

// Ready is closed once the node has joined the cluster and stored its manifest.
func (n *Node) Ready() <-chan struct{} { return n.ready }

// Busy returns how many workers are taken.
func (n *Node) Busy() int { return n.work.busy() }

// SinceCheckIn returns the time since the node sent its last acknowledged check-in.
func (n *Node) SinceCheckIn() time.Duration { return n.work.silence() }

// Run joins the cluster, works until ctx ends, and drains.
func (n *Node) Run(ctx context.Context) error {
	if n.started.Swap(true) {
		return errors.New("the node has already been run: make a new one")
	}
	if err := n.join(ctx); err != nil {
		if ctx.Err() != nil {
			return nil // being stopped while starting is an orderly stop
		}
		return err
	}
	// Handlers and the loops that serve them outlive ctx, for the drain, and the node's row outlives them.
	member, giveUpLeaving := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUpLeaving()
	serving, stopServing := context.WithCancel(member)
	defer stopServing()
	n.work.open(context.WithoutCancel(ctx))
	var loops sync.WaitGroup
	acquirer := newAcquirer(n)
	loops.Go(func() { n.store.Listen(ctx, acquirer.hear) })
	loops.Go(func() { acquirer.loop(serving) })
	loops.Go(func() { n.completeLoop(serving) })
	loops.Go(func() { n.checkInLoop(serving, member) })
	loops.Go(func() { n.watchLease(serving) })
	loops.Go(func() { n.repeat(ctx, "recover", n.wakeRecover, 0, newRecoverer(n).step) })
	n.startUpkeep(ctx, &loops)
	n.changed(Running)
	close(n.ready)

	<-ctx.Done()
	unstored := n.drain(serving, acquirer)
	stopServing()
	defer time.AfterFunc(min(n.Lease, 2*time.Second), giveUpLeaving).Stop()
	loops.Wait()
	n.work.close()
	return n.leave(member, unstored)
}

func (n *Node) join(ctx context.Context) error {
	prepare := n.store.Migrate
	if n.VerifyOnly {
		prepare = n.store.Verify
	}
	if err := prepare(ctx); err != nil {
		return err
	}
	mutexes := engine.Map(n.spec.Kinds, func(kind *string) string { return model.KindMutex(*kind) })
	for _, step := range []func(context.Context, *engine.Desk) error{
		func(ctx context.Context, d *engine.Desk) error {
			return d.Entries(jobstore.Mutexes).Ensure(ctx, mutexes)
		},
		n.register,
	} {
		for { // other starting nodes may hold the same rows for a while
			err := n.slow.Write(ctx, step)
			if err == nil {
				break
			}
			if !errors.Is(err, jobstore.ErrContended) || !clock.Sleep(ctx, n.Poll) {
				return err
			}
		}
	}
	_ = n.trouble.note(loopCheckIn, n.checkIn(ctx)) // the node has a row now, so its loops deal with the rest
	return nil
}

// register stores the node's row and its manifest together, so that a manifest that is refused leaves nothing.
func (n *Node) register(ctx context.Context, d *engine.Desk) error {
	n.spec.Started = d.Now
	if err := d.Nodes().CheckIn(ctx, n.row(0)); err != nil || n.Manifest == nil {
		return err
	}
	if err := catalog.Sync(ctx, d, n.Manifest); err != nil {
		return fmt.Errorf("manifest %q: %w", n.Manifest.Name, err)
	}
	return nil
}

func (n *Node) changed(state string) {
	level := slog.LevelInfo
	if state == CutOff {
		level = slog.LevelWarn
	}
	n.Logger.Log(context.Background(), level, "node state", "state", state)
	n.Observer.NodeChanged(n.ID, state)
}

func (n *Node) committed(report *engine.Report) {
	n.tallies.count(report.Ended)
	n.logReport(report)
	n.Observer.Committed(report)
}
