package schedulertest

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

const (
	// shortestSkip is about where getting back in contact costs less than staying in it.
	shortestSkip = 3 * time.Second
	// lead is how long before something is due the nodes are back. It is more than their default poll.
	lead = 300 * time.Millisecond
	// aftermath is how long they get to store a result and claim what follows from it.
	aftermath = 100 * time.Millisecond
	// busyStep is how often a busy cluster is asked whether it still is.
	busyStep = time.Second
)

// passTime moves the clock on, at most to end. Every other goroutine is blocked when it is called.
func (c *Cluster) passTime(end time.Time) {
	c.t.Helper()
	now := time.Now()
	sleep := func(d time.Duration) { time.Sleep(min(d, end.Sub(now))) }
	if end.Sub(now) < shortestSkip || c.DB.Stats().InUse > 0 {
		sleep(busyStep)
		return
	}
	var next time.Time
	check(c.t, "look for idle time", c.store.Do(context.Background(), jobstore.Access{}, func(ctx context.Context, tx jobstore.Tx) error {
		work, err := c.nextWork(ctx, tx, jobstore.InstantOf(now))
		next = min(work, jobstore.InstantOf(end)).Time()
		return err
	}))
	switch idle := next.Sub(now); {
	case idle <= 0:
		sleep(busyStep)
	case idle < shortestSkip || now.Sub(c.gate.lastReturn()) < aftermath:
		sleep(min(idle, busyStep) + aftermath)
	default:
		c.gate.skip(next.Add(-lead))
	}
}

// nextWork returns the time up to which no node needs the store.
func (c *Cluster) nextWork(ctx context.Context, tx jobstore.Tx, now jobstore.Instant) (jobstore.Instant, error) {
	rows, err := tx.Nodes().All(ctx)
	if err != nil {
		return 0, err
	}
	next, connected := jobstore.Never, 0
	var lease time.Duration
	for _, row := range model.ReadNodes(rows) {
		lease = max(lease, row.Is.Lease)
		i := slices.IndexFunc(c.nodes, func(n *Node) bool { return n.ID() == row.ID && n.connected() })
		if i < 0 {
			continue
		}
		connected++
		safeUntil, err := c.nodes[i].safeUntil(ctx, tx, &row)
		if err != nil {
			return 0, err
		}
		next = min(next, safeUntil)
	}
	changed := jobstore.InstantOf(c.gate.lastChange())
	switch {
	case now < changed.Add(lease): // the nodes may not know of it yet
		return now, nil
	case connected == 0:
		return jobstore.Never, nil
	case connected < len(rows): // recovery takes unbroken watching
		return now, nil
	}
	due, err := nextDue(ctx, tx, now, max(changed, jobstore.InstantOf(c.gate.lastReturn())), lease)
	return min(next, due), err
}

// nextDue returns when the first trigger or waiting run is due. It leaves out those that no node has taken
// for a lease since the last event, such as the work of a kind that nobody handles.
func nextDue(ctx context.Context, tx jobstore.Tx, now, lastEvent jobstore.Instant, lease time.Duration) (jobstore.Instant, error) {
	triggers, err := tx.Triggers().Heads(ctx, model.Routes.First, model.Routes.Last, math.MaxInt32)
	if err != nil {
		return 0, err
	}
	runs, err := tx.Runs().Heads(ctx, model.Routes.First, model.Inboxes.Last, math.MaxInt32)
	next := jobstore.Never
	for _, head := range slices.Concat(triggers, runs) {
		if now.Sub(max(head.Due, lastEvent)) < lease {
			next = min(next, head.Due)
		}
	}
	return next, err
}

// safeUntil returns how long the node can go without the store before that matters to a run that it owns.
func (n *Node) safeUntil(ctx context.Context, tx jobstore.Tx, row *model.Node) (jobstore.Instant, error) {
	all := jobstore.Range{Queue: model.Owned(row.ID), To: jobstore.Never, Limit: math.MaxInt32}
	owned, err := tx.Runs().Take(ctx, jobstore.NoLock, all)
	if err != nil || len(owned) != n.Health().Busy { // a result or a claim is on its way
		return row.CheckedIn, err
	}
	until := jobstore.Never
	for i := range owned {
		run := model.ReadRun(&owned[i])
		if run.Cancel != "" {
			return row.CheckedIn, nil
		}
		patience := run.Patience(time.Duration(row.Uptime)*time.Microsecond, row.Is.Lease)
		until = min(until, row.CheckedIn.Add(patience-row.Is.Lease))
	}
	return until, nil
}
