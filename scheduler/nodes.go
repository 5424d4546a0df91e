package scheduler

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
	"github.com/quartzite/quartzite/scheduler/internal/node"
)

// Nodes is a client's view of nodes. A node is listed from its start until it stops or, if it dies, until
// its runs have been recovered.
type Nodes struct{ c *Client }

// NodeInfo is a node as of its last check-in.
type NodeInfo struct {
	ID     string    `json:"id"`
	Name   string    `json:"name"`
	State  NodeState `json:"state"`
	Kinds  []string  `json:"kinds,omitempty"`
	Labels []string  `json:"labels,omitempty"`
	// Busy is how many of its Workers are taken, and Stuck how many of those by handlers that will not stop.
	Workers int `json:"workers"`
	Busy    int `json:"busy"`
	Stuck   int `json:"stuck,omitzero"`
	// Manifest is the name of its manifest, and ManifestHash the hash of that manifest's contents.
	Manifest     string    `json:"manifest,omitzero"`
	ManifestHash string    `json:"manifest_hash,omitzero"`
	StartedAt    time.Time `json:"started_at"`
	CheckedInAt  time.Time `json:"checked_in_at"`
}

// NodeState is what a node is doing.
type NodeState string

// The states of a node.
const (
	NodeRunning NodeState = node.Running
	// NodeStandby finishes its runs and takes no new ones.
	NodeStandby  NodeState = node.Standby
	NodeDraining NodeState = node.Draining
	// NodeCutOff has not checked in for about its lease.
	NodeCutOff NodeState = node.CutOff
	// NodeDead has been given up by another node.
	NodeDead NodeState = node.Dead
	// NodeStopped is seen only in events.
	NodeStopped NodeState = node.Stopped
)

func readNode(n *model.Node, now jobstore.Instant) NodeInfo {
	state := NodeRunning
	switch {
	case n.Dead != 0:
		state = NodeDead
	case !n.Live(now):
		state = NodeCutOff
	case n.Now.Draining:
		state = NodeDraining
	case n.Standby != 0:
		state = NodeStandby
	}
	return NodeInfo{
		ID: n.ID, Name: n.Is.Name, State: state, Kinds: n.Is.Kinds, Labels: n.Is.Labels, Workers: n.Is.Workers, Busy: n.Now.Busy, Stuck: len(n.Now.Stuck),
		Manifest: n.Is.Manifest, ManifestHash: n.Is.Version, StartedAt: n.Is.Started.Time(), CheckedInAt: n.CheckedIn.Time(),
	}
}

// cluster is the nodes at one reading of the database's clock.
type cluster struct {
	nodes []model.Node
	now   jobstore.Instant
}

func readCluster(ctx context.Context, d *engine.Desk) (cluster, error) {
	clock, err := d.Clock(ctx)
	if err != nil {
		return cluster{}, err
	}
	nodes, err := d.AllNodes(ctx)
	return cluster{nodes, clock.Now}, err
}

func (c cluster) infos() []NodeInfo {
	return engine.Map(c.nodes, func(n *model.Node) NodeInfo { return readNode(n, c.now) })
}

// List returns every node, by id.
func (n Nodes) List(ctx context.Context) ([]NodeInfo, error) {
	c, err := engine.Query(ctx, n.c.engine, readCluster)
	return c.infos(), err
}

// Get returns a node by its id, or [ErrNotFound].
func (n Nodes) Get(ctx context.Context, id string) (NodeInfo, error) {
	nodes, err := n.List(ctx)
	i := slices.IndexFunc(nodes, func(node NodeInfo) bool { return node.ID == id })
	if err != nil || i < 0 {
		return NodeInfo{}, cmp.Or(err, model.NotFound("node", id))
	}
	return nodes[i], nil
}

// Standby makes a node take no new work from its next check-in on. Its runs go on. A restart ends that,
// since it makes a new node.
func (n Nodes) Standby(ctx context.Context, id string) error { return n.setStandby(ctx, id, true) }

// Resume ends a node's standby.
func (n Nodes) Resume(ctx context.Context, id string) error { return n.setStandby(ctx, id, false) }

func (n Nodes) setStandby(ctx context.Context, id string, standby bool) error {
	if err := checkKeys("node id", id); err != nil {
		return err
	}
	// Never in a caller's transaction, whose lock on the row would keep the node from checking in.
	return n.c.own.Write(ctx, func(ctx context.Context, d *engine.Desk) error {
		rows, err := d.Nodes().Get(ctx, []string{id}, jobstore.Wait)
		if err != nil || len(rows) == 0 {
			return cmp.Or(err, model.NotFound("node", id))
		}
		if rows[0].Standby = 0; standby {
			rows[0].Standby = d.Now
		}
		return d.Nodes().Put(ctx, rows)
	})
}
