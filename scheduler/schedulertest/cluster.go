package schedulertest

import (
	"context"
	"database/sql"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
	"github.com/quartzite/quartzite/scheduler"
)

// Cluster is a migrated database, its client, and the nodes that a test adds. Call its own methods from
// the test's goroutine; the client and [Cluster.DB] work from any.
type Cluster struct {
	*scheduler.Client
	// DB is the scheduler's database, for the test's own tables and transactions: wrap those with
	// sqlitestore.Tx. It has one connection, so while a transaction is open all other use of it waits,
	// check-ins included. Inside one, use the WithTx views of the client and of a job's state.
	DB *sql.DB

	t      *testing.T
	store  jobstore.Store
	logger *slog.Logger
	gate   *gate
	nodes  []*Node
	// running counts the nodes' Run calls and the handlers, which must all end before the test may.
	running sync.WaitGroup
}

// Test runs a test on a cluster that has no nodes yet. The clock starts at 2000-01-01 00:00 UTC, and
// time.Now, time.Sleep and timeouts follow it, in the test and in its handlers.
//
// When the test ends, the nodes still running are crashed, and their handlers must then return.
func Test(t *testing.T, test func(t *testing.T, c *Cluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		db, err := openDatabase()
		check(t, "open the database", err)
		t.Cleanup(func() { check(t, "close the database", db.Close()) })
		store, err := sqlitestore.FromDB(db)
		check(t, "open the store", err)
		c := &Cluster{DB: db, t: t, store: store, gate: newGate()}
		t.Cleanup(c.close)
		check(t, "migrate", store.Migrate(t.Context()))
		c.logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
		c.Client, err = scheduler.NewClient(link{Store: store, gate: c.gate}, scheduler.ClientConfig{Logger: c.logger})
		check(t, "make the client", err)
		test(t, c)
	})
}

func (c *Cluster) close() {
	for _, node := range c.nodes {
		node.Crash()
	}
	c.running.Wait()
	check(c.t, "close the store", c.store.Close())
}

// Advance lets time pass, and returns once all that is due by then, inclusive, has started, and the
// results of the handlers that have returned are stored. That may take some milliseconds more.
//
// Time in which no node has anything to do costs almost nothing, even while handlers sleep. Housekeeping
// that falls into such a stretch, such as pruning or giving up on a join, happens at its end. A plain
// time.Sleep works too, but pays for every poll and check-in.
func (c *Cluster) Advance(d time.Duration) {
	c.t.Helper()
	c.AdvanceTo(time.Now().Add(d))
}

// AdvanceTo is [Cluster.Advance] up to a time, which must not be past.
func (c *Cluster) AdvanceTo(end time.Time) {
	c.t.Helper()
	// While other handlers run, a result waits up to 10 ms for theirs to share its transaction.
	const storing = 20 * time.Millisecond
	if end.Before(time.Now().Add(-storing)) {
		c.t.Fatalf("schedulertest: cannot go back from %s to %s", time.Now().UTC(), end.UTC())
	}
	for synctest.Wait(); time.Now().Before(end); synctest.Wait() {
		c.passTime(end)
	}
	if slices.ContainsFunc(c.nodes, func(n *Node) bool { return n.Health().Busy > 0 }) {
		time.Sleep(time.Until(c.gate.lastReturn().Add(storing)))
		synctest.Wait()
	}
}

// History returns the ended attempts that a filter selects, in the order in which they ended.
func (c *Cluster) History(filter scheduler.RunFilter) []scheduler.RunRecord {
	c.t.Helper()
	filter.OldestFirst = true
	records, err := scheduler.Collect(c.Runs().List(context.Background(), filter))
	check(c.t, "list the history", err)
	return records
}

// Owner returns the node that is running a firing of a job or trigger, or fails the test if none is.
func (c *Cluster) Owner(key string) *Node {
	c.t.Helper()
	running := scheduler.RunFilter{Prefix: key, States: []scheduler.RunState{scheduler.RunRunning, scheduler.RunStuck}}
	for run, err := range c.Runs().List(context.Background(), running) {
		check(c.t, "list the open runs", err)
		owner := slices.IndexFunc(c.nodes, func(n *Node) bool { return n.ID() == run.Node })
		if owner >= 0 && (run.Job == key || run.Trigger == key) {
			return c.nodes[owner]
		}
	}
	c.t.Fatalf("schedulertest: no node is running %q at %s", key, time.Now().UTC())
	return nil
}
