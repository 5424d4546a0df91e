package engine

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// suitableNodes returns the nodes that could take a run now. This one is always among them.
func (b *batch) suitableNodes(ctx context.Context, run *model.Run) ([]*model.Node, error) {
	if b.nodes == nil {
		nodes, err := b.AllNodes(ctx)
		if err != nil {
			return nil, err
		}
		b.nodes = nodes
	}
	suitable := []*model.Node{{Node: jobstore.Node{ID: b.Node}, Is: *b.Spec}}
	for i := range b.nodes {
		if node := &b.nodes[i]; node.ID != b.Node && node.Available(b.Now) && node.Is.Suits(run.Kind, b.Job(run.Job)) {
			suitable = append(suitable, node)
		}
	}
	slices.SortFunc(suitable, func(a, b *model.Node) int { return cmp.Compare(a.ID, b.ID) })
	return suitable, nil
}

func stickyKey(run *model.Run, options *model.JobSpec) string {
	key := cmp.Or(options.StickyKey, run.Trigger, run.Job)
	if run.State.Shards > 0 {
		return model.Key(key, strconv.Itoa(run.State.Shard))
	}
	return key
}

// fanOut stores a firing's shards, or one part for each node. The firing's own row keeps the seat and
// counts the parts down, so that exactly one of them is the last.
func (b *batch) fanOut(ctx context.Context, whole *model.Run, options *model.JobSpec) error {
	count, redo := options.Shards, whole.State.Redo
	var targets []*model.Node
	if options.Broadcast {
		var err error
		if targets, err = b.suitableNodes(ctx, whole); err != nil {
			return err
		}
		count = len(targets)
	}
	if options.Broadcast || slices.ContainsFunc(redo, func(shard int) bool { return shard >= count }) {
		redo = nil
	}
	fan := &model.Fan{Started: max(whole.Due, b.Now), Parts: count}
	lineage := model.Lineage{Origin: whole.State.Origin, Parent: model.FireIDOf(whole.Run).String(), Shards: count}
	route := b.Job(whole.Job).Route(whole.Kind)
	for shard, id := range model.PartIDs(whole.ID, count) {
		if len(redo) > 0 && !slices.Contains(redo, shard) {
			continue
		}
		row := *whole.Run
		row.ID, row.Args, lineage.Shard = id, nil, shard
		part := model.Run{Run: &row, State: model.RunNotes{
			Lineage: lineage, Missed: whole.State.Missed, Metadata: whole.State.Metadata, PartOf: whole.ID, Pinned: options.Broadcast,
		}}
		if options.Broadcast {
			part.Node = targets[shard].ID
		}
		part.Offer(route)
		b.newRuns = append(b.newRuns, part.Row())
		fan.Open++
	}
	whole.Queue, whole.Node, whole.State.Fan = model.Fanned, "", fan
	b.Expect(whole.Due)
	return nil
}

// Share returns how much of what is due in a queue is this node's to take, given the other nodes that
// poll it. It is limit if the node is alone.
func (a *Acquirer) Share(ctx context.Context, backlog jobstore.Range, polls func(*model.Node) bool, now jobstore.Instant) (int, error) {
	return Query(ctx, a.Engine, func(ctx context.Context, d *Desk) (int, error) {
		nodes, err := d.AllNodes(ctx)
		nodes = slices.DeleteFunc(nodes, func(n model.Node) bool {
			// Work left for a node that has just died would be late, so half a lease of silence is enough here.
			return n.ID == a.Node || !n.Available(now.Add(n.Is.Lease/2)) || !polls(&n)
		})
		if err != nil || len(nodes) == 0 {
			return backlog.Limit, err
		}
		backlog.Limit = a.Spec.Workers
		queues := []jobstore.Queue{model.Owned(a.Node)}
		for _, node := range nodes {
			backlog.Limit += node.Is.Workers
			queues = append(queues, model.Owned(node.ID))
		}
		due, owned, err := d.Queues().Census(ctx, backlog, queues)
		peers := Map(nodes, func(n *model.Node) model.Load {
			return model.Load{Runs: owned[model.Owned(n.ID)], Workers: n.Is.Workers}
		})
		return model.FairShare(due, model.Load{Runs: owned[queues[0]], Workers: a.Spec.Workers}, peers), err
	})
}
