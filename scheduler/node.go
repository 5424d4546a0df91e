package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
	"github.com/quartzite/quartzite/scheduler/internal/node"
)

// Node runs handlers as one member of a cluster. Any number of nodes, in any processes, may share a database.
type Node struct {
	inner      *node.Node
	middleware []Middleware
	events     *events
}

// NewNode checks a configuration, without touching the store.
func NewNode(store jobstore.Store, config Config) (*Node, error) {
	settled, err := config.settle()
	if err = cmp.Or(checkStore(store), err); err != nil {
		return nil, err
	}
	n := &Node{middleware: slices.Clone(config.Middleware), events: newEvents(config.Listeners, settled.Logger)}
	settled.Observer, settled.Kinds = n.events, map[string]node.Kind{}
	private := map[string]bool{}
	for _, handler := range config.Handlers {
		if _, twice := settled.Kinds[handler.kind]; twice {
			return nil, invalid("handlers", "kind %q has two", handler.kind)
		}
		if err := handler.check(); err != nil {
			return nil, fmt.Errorf("the handler of kind %.200q: %w", handler.kind, err)
		}
		private[handler.kind] = handler.options.DeclaredOnly
		settled.Kinds[handler.kind] = node.Kind{
			Run:     func(ctx context.Context, task *node.Task) model.Result { return n.invoke(ctx, &handler, task) },
			Workers: handler.options.Workers, Defaults: handler.options.DefaultJob.spec(), Private: handler.options.DeclaredOnly,
		}
	}
	if settled.Manifest, err = config.Manifest.version(private); err != nil {
		return nil, err
	}
	if settled.Manifest == nil && slices.Contains(slices.Collect(maps.Values(private)), true) {
		return nil, invalid("handler", "DeclaredOnly needs a manifest")
	}
	n.inner = node.New(store, settled)
	return n, nil
}

// Run migrates the database, stores the manifest and fires until ctx ends. It returns at once if it
// cannot start; after that it rides out any failure of the database.
//
// When ctx ends it drains: it takes nothing new, gives running handlers Config.Drain to finish, then
// cancels them and hands their firings back. It returns nil, unless some results could not be stored.
// Handlers' contexts have ctx's values, but do not end with it. A node runs once.
func (n *Node) Run(ctx context.Context) error {
	defer n.events.flush(time.Second)
	return n.inner.Run(ctx)
}

// EndDrain cuts the drain short, now or as soon as it begins, as for an operator's second interrupt.
// Handlers are cancelled and their firings handed back.
func (n *Node) EndDrain() { n.inner.EndDrain() }

// ID returns the node's id: its name and a random suffix, so each start is a new identity.
func (n *Node) ID() string { return n.inner.ID }

// Ready is closed once Run has migrated the database, stored the manifest and begun to fire. It stays
// open if Run fails before that.
func (n *Node) Ready() <-chan struct{} { return n.inner.Ready() }

// Health is how a node is doing.
type Health struct {
	// Err says why the node cannot fire: it is not running, cannot check in, or a loop is stalled.
	Err           error
	Busy, Workers int
	SinceCheckIn  time.Duration
}

// Health reports from memory, without touching the store.
func (n *Node) Health() Health {
	return Health{Err: n.inner.Health(), Busy: n.inner.Busy(), Workers: n.inner.Workers, SinceCheckIn: n.inner.SinceCheckIn()}
}
