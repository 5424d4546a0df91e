// Package rig runs clusters of in-process nodes on real databases, for the project's own tests.
package rig

import (
	"cmp"
	"context"
	"database/sql"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/mysqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/pgstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
)

// Patience is how long tests wait for what should happen much sooner, so that they pass on a loaded machine.
const Patience = 30 * time.Second

// Rig is one migrated database with a client.
type Rig struct {
	*scheduler.Client
	DB dbtest.DB

	t *testing.T
}

// Each runs a test once per engine, all in parallel.
func Each(t *testing.T, test func(t *testing.T, r *Rig)) {
	t.Helper()
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		t.Parallel()
		test(t, New(t, db))
	})
}

// New migrates a database.
func New(t *testing.T, db dbtest.DB) *Rig {
	t.Helper()
	r := &Rig{DB: db, t: t}
	store := r.Store()
	require.NoError(t, store.Migrate(t.Context()))
	var err error
	r.Client, err = scheduler.NewClient(store, scheduler.ClientConfig{})
	require.NoError(t, err)
	return r
}

// Store opens a store with its own connections, as another process would.
func (r *Rig) Store() jobstore.Store {
	r.t.Helper()
	store, err := urlstore.Open(r.t.Context(), r.DB.URL)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { assert.NoError(r.t, store.Close()) })
	return store
}

// Tx wraps a transaction of DB.SQL for the scheduler.
func (r *Rig) Tx(tx *sql.Tx) jobstore.CallerTx {
	switch r.DB.Engine {
	case dbtest.Postgres:
		return pgstore.SQLTx(tx)
	case dbtest.SQLite:
		return sqlitestore.Tx(tx)
	}
	return mysqlstore.Tx(tx)
}

// Node is a running node.
type Node struct {
	*scheduler.Node
	// Stop drains the node and returns what Run did. The end of the test calls it too.
	Stop func() error
}

// Start starts a node on a store of its own, and waits until it is ready.
func (r *Rig) Start(config scheduler.Config) *Node {
	r.t.Helper()
	return r.StartOn(r.Store(), config)
}

// StartOn is Start on a given store. Unless the config says otherwise, the node polls and checks in often,
// drains briefly, and logs to the test.
func (r *Rig) StartOn(store jobstore.Store, config scheduler.Config) *Node {
	r.t.Helper()
	config.Timing.Poll = cmp.Or(config.Timing.Poll, 50*time.Millisecond)
	config.Timing.CheckIn = cmp.Or(config.Timing.CheckIn, min(200*time.Millisecond, cmp.Or(config.Timing.Lease, time.Hour)/5))
	config.Drain = cmp.Or(config.Drain, 100*time.Millisecond)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.NewTextHandler(r.t.Output(), nil)))
	node, err := scheduler.NewNode(store, config)
	require.NoError(r.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- node.Run(ctx) }()
	select {
	case <-node.Ready():
	case err := <-done:
		cancel()
		require.FailNow(r.t, "the node did not start", "%v", err)
	}
	stop := sync.OnceValue(func() error {
		cancel()
		return <-done
	})
	r.t.Cleanup(func() { _ = stop() }) // a test that cares calls Stop itself
	return &Node{node, stop}
}

// Until waits for a condition.
func Until(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(20 * time.Millisecond) {
		require.False(t, time.Now().After(deadline), "gave up waiting until %s", what)
	}
}

// Receive waits for a value.
func Receive[T any](t *testing.T, values <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(Patience):
		require.FailNow(t, "gave up waiting to receive")
	}
	return value
}

// ListRuns returns the runs that a filter selects.
func (r *Rig) ListRuns(filter scheduler.RunFilter) []scheduler.RunRecord {
	r.t.Helper()
	runs, err := scheduler.Collect(r.Runs().List(r.t.Context(), filter))
	require.NoError(r.t, err)
	return runs
}

// AwaitRuns waits until at least n runs are in a state, and returns them.
func (r *Rig) AwaitRuns(n int, state scheduler.RunState) (runs []scheduler.RunRecord) {
	r.t.Helper()
	Until(r.t, "enough runs are "+string(state), func() bool {
		runs = r.ListRuns(scheduler.RunFilter{States: []scheduler.RunState{state}})
		return len(runs) >= n
	})
	return runs
}
