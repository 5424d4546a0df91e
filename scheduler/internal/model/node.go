package model

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
)

// NodeSpec is what a node says of itself when it starts.
type NodeSpec struct {
	Name     string           `json:"name"`
	Started  jobstore.Instant `json:"started"`
	Kinds    []string         `json:"kinds,omitempty"`   // sorted
	Private  []string         `json:"private,omitempty"` // the kinds of which it takes only jobs that it declares
	Labels   []string         `json:"labels,omitempty"`
	Workers  int              `json:"workers"`
	Lease    time.Duration    `json:"lease"`
	Manifest string           `json:"manifest,omitzero"`
	Version  string           `json:"version,omitzero"`
}

// NodeStatus is what a node says of itself at each check-in.
type NodeStatus struct {
	Busy     int     `json:"busy,omitzero"`
	Draining bool    `json:"draining,omitzero"`
	Stuck    []int64 `json:"stuck,omitempty"` // runs whose handlers ignore their cancellation
}

// Node is a decoded check-in row.
type Node struct {
	jobstore.Node
	Is  NodeSpec
	Now NodeStatus
}

// ReadNodes decodes check-in rows. One that cannot be read handles nothing and has the longest lease.
func ReadNodes(rows []jobstore.Node) []Node {
	nodes := make([]Node, len(rows))
	for i, row := range rows {
		spec, _ := Decode[NodeSpec](row.Spec)
		status, _ := Decode[NodeStatus](row.Status)
		spec.Lease = cmp.Or(spec.Lease, MaxPatience)
		nodes[i] = Node{row, spec, status}
	}
	return nodes
}

// Live reports whether the node has checked in lately. It steers work and reports, but never decides
// who is dead: that takes watching the row stand still.
func (n *Node) Live(now jobstore.Instant) bool {
	return n.Dead == 0 && now.Sub(n.CheckedIn) < n.Is.Lease
}

// Available reports whether the node is live and taking work.
func (n *Node) Available(now jobstore.Instant) bool {
	return n.Live(now) && n.Standby == 0 && !n.Now.Draining
}

// Suits reports whether the node can run a kind's work on a job, which is nil for the default one.
func (n *NodeSpec) Suits(kind string, job *Job) bool {
	if job == nil || job.Kind != kind {
		return n.Polls(kind, nil, "")
	}
	return n.Polls(kind, job.Options.Labels, job.State.Audience)
}

// Polls reports whether the node polls the queue that Route gives for the same arguments.
func (n *NodeSpec) Polls(kind string, labels []string, audience string) bool {
	return n.Handles(kind) && n.HasLabels(labels) && slices.Contains(n.Audiences(kind), audience)
}

// Handles reports whether the node has a handler for a kind.
func (n *NodeSpec) Handles(kind string) bool {
	_, handled := slices.BinarySearch(n.Kinds, kind)
	return handled
}

// Audiences returns the audiences that the node is in. For a private kind they are its manifest's, for the
// jobs that every live version declares, and its version's, for the others. Otherwise it is everyone's.
func (n *NodeSpec) Audiences(kind string) []string {
	if slices.Contains(n.Private, kind) {
		return []string{ManifestAudience(n.Manifest), n.Version}
	}
	return []string{""}
}

// ManifestAudience is the audience of the nodes that hold any version of a manifest.
func ManifestAudience(name string) string { return "/" + name }

// HasLabels reports whether the node has every one of the labels.
func (n *NodeSpec) HasLabels(labels []string) bool {
	return !slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(n.Labels, label) })
}

// StickTo picks one of at least one node for a key, by rendezvous hashing on their names, so that
// only the keys of a node that comes or goes move.
func StickTo(key string, nodes []*Node) *Node {
	return slices.MaxFunc(nodes, func(a, b *Node) int {
		return cmp.Or(
			cmp.Compare(Hash(key, a.Is.Name), Hash(key, b.Is.Name)),
			cmp.Compare(Hash(key, a.ID), Hash(key, b.ID)))
	})
}

// Load is one node's runs and workers.
type Load struct{ Runs, Workers int }

// FairShare returns how much of a backlog a node should take, so that once its peers have taken
// theirs, all are as near equally full as can be.
func FairShare(backlog int, own Load, peers []Load) int {
	// Water fills the emptiest first: the level rises until the backlog is used up.
	all := append([]Load{own}, peers...)
	fullness := func(l Load) float64 { return float64(l.Runs) / float64(max(l.Workers, 1)) }
	slices.SortFunc(all, func(a, b Load) int { return cmp.Compare(fullness(a), fullness(b)) })
	below := Load{Runs: backlog}
	for i, load := range all {
		if i > 0 && fullness(load) >= fullness(below) {
			break
		}
		below.Runs += load.Runs
		below.Workers += load.Workers
	}
	const roundingError = 1e-9
	return max(0, int(math.Ceil(fullness(below)*float64(own.Workers)-roundingError))-own.Runs)
}
