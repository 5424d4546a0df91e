package node

import (
	"context"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// roster is the cluster as a check-in saw it.
type roster struct {
	nodes   []model.Node
	clock   jobstore.Clock
	seen    time.Duration // the node's uptime when it arrived
	standby jobstore.Instant
	// unbrokenSince is the uptime from which rosters have followed each other within half a lease.
	unbrokenSince time.Duration
}

// now returns the database's time, as near as the node knows it.
func (r *roster) now() jobstore.Instant { return r.clock.At(time.Now()) }

func (n *Node) row(uptime time.Duration) jobstore.Node {
	status := n.work.status()
	row := jobstore.Node{ID: n.ID, Spec: model.Encode(&n.spec), Status: model.Encode(&status), Uptime: uptime.Microseconds()}
	if last := n.roster.Load(); last != nil {
		row.Standby = last.standby // in case the row has to be made again
	}
	return row
}

// checkInLoop runs until serving ends, but lets a check-in that is under way finish. A cancelled one
// could land after the node has removed its row, and bring that back.
func (n *Node) checkInLoop(serving, member context.Context) {
	n.repeat(serving, loopCheckIn, n.wakeCheckIn, n.CheckIn, func(context.Context) (time.Duration, error) {
		start := time.Now()
		if err := n.checkIn(member); err != nil {
			return 0, err
		}
		return n.CheckIn - time.Since(start), nil
	})
}

func (n *Node) checkIn(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, n.Lease/2)
	defer cancel()
	// The stored uptime must grow, even if no time has passed, as on a test's clock.
	sent := n.uptime.Sample()
	n.sentUptime = max(sent, n.sentUptime+time.Microsecond)
	var rows []jobstore.Node
	if err := n.store.Do(ctx, jobstore.Access{Mode: jobstore.Reserved}, func(ctx context.Context, tx jobstore.Tx) (err error) {
		if err := tx.Nodes().CheckIn(ctx, n.row(n.sentUptime)); err != nil {
			return err
		}
		rows, err = tx.Nodes().All(ctx)
		return err
	}); err != nil {
		return err
	}
	own := slices.IndexFunc(rows, func(row jobstore.Node) bool { return row.ID == n.ID })
	if own < 0 {
		return jobstore.ErrContended // a recoverer removed the row just then; the next check-in brings it back
	}
	current := &roster{
		nodes: model.ReadNodes(rows), seen: n.uptime.Sample(), standby: rows[own].Standby,
		clock: jobstore.Clock{Now: rows[own].CheckedIn, Received: time.Now()},
	}
	previous := n.roster.Load()
	if current.unbrokenSince = current.seen; previous != nil && current.seen-previous.seen < n.Lease/2 {
		current.unbrokenSince = previous.unbrokenSince
	}
	restored := n.work.renew(sent)
	n.roster.Store(current)
	n.announce(previous, current, restored)
	return n.learnRoutes(ctx)
}

// announce wakes the loops that a new roster matters to.
func (n *Node) announce(previous, current *roster, restored bool) {
	n.wakeRecover.Raise()
	if previous == nil {
		n.wakeAcquire.Raise()
		return
	}
	sameNode := func(a, b model.Node) bool { return a.ID == b.ID && a.Dead == b.Dead }
	if !slices.EqualFunc(previous.nodes, current.nodes, sameNode) {
		n.wakeManifest.Raise()
	}
	changed := restored || (previous.standby == 0) != (current.standby == 0)
	if changed || previous.unbrokenSince != current.unbrokenSince {
		n.wakeAcquire.Raise()
	}
	switch {
	case !changed || n.draining.Load():
	case current.standby != 0:
		n.changed(Standby)
	default:
		n.changed(Running)
	}
}

// learnRoutes finds out which sets of labels jobs require, if the node has any.
func (n *Node) learnRoutes(ctx context.Context) error {
	if len(n.Labels) == 0 {
		return nil
	}
	var routes [][]string
	err := n.store.Do(ctx, jobstore.Access{Mode: jobstore.Reserved}, func(ctx context.Context, tx jobstore.Tx) error {
		return (&engine.Desk{Tx: tx}).EachEntry(ctx, jobstore.Routes, jobstore.EntryFilter{KeysOnly: true}, func(page []jobstore.Entry) error {
			for _, entry := range page {
				if labels := model.SplitKey(entry.Key); n.spec.HasLabels(labels) {
					routes = append(routes, labels)
				}
			}
			return nil
		})
	})
	if known := n.routes.Load(); err == nil && (known == nil || len(*known) != len(routes)) { // routes are only ever added
		n.routes.Store(&routes)
		n.wakeAcquire.Raise()
	}
	return err
}
