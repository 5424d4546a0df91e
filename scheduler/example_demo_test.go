package scheduler_test

import (
	"context"
	"database/sql"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
	"github.com/quartzite/quartzite/scheduler"
)

// demo is the setting of an example: a new SQLite database, its client, and the nodes that it starts.
type demo struct {
	*scheduler.Client
	db    *sql.DB // the application's own pool
	store jobstore.Store
	dir   string
	stops []func()
}

func newDemo() (context.Context, *demo) {
	ctx := context.Background()
	d := &demo{dir: orPanic(os.MkdirTemp("", "quartzite"))}
	d.db = orPanic(sql.Open("sqlite", "file:"+filepath.Join(d.dir, "app.db")+
		"?_journal_mode=WAL&_busy_timeout=30000&_txlock=immediate&_pragma=synchronous(off)"))
	d.store = orPanic(sqlitestore.FromDB(d.db))
	panicOn(d.store.Migrate(ctx))
	d.Client = orPanic(scheduler.NewClient(d.store, scheduler.ClientConfig{}))
	return ctx, d
}

// serve starts a node with handlers.
func (d *demo) serve(handlers ...scheduler.Handler) {
	d.start(scheduler.Config{Handlers: handlers})
}

// start starts a node, and returns its id and the function that stops it.
func (d *demo) start(config scheduler.Config) (id string, stop func()) {
	config.Logger = slog.New(slog.DiscardHandler)
	config.Timing = scheduler.Timing{Poll: 20 * time.Millisecond, CheckIn: 50 * time.Millisecond, Lease: 30 * time.Second}
	node := orPanic(scheduler.NewNode(d.store, config))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { panicOn(node.Run(ctx)) })
	<-node.Ready()
	stop = func() {
		cancel()
		running.Wait()
	}
	d.stops = append(d.stops, stop)
	return node.ID(), stop
}

// fire starts a firing of a job, and returns its fire id.
func (d *demo) fire(job string) string {
	return orPanic(d.Jobs().Fire(context.Background(), job, scheduler.FireOptions{}))
}

// wait returns the last attempt at a firing, once that has ended.
func (d *demo) wait(fireID string) scheduler.RunRecord {
	return orPanic(d.Runs().Wait(context.Background(), fireID))
}

// attempts returns how each attempt at a firing went, once that has ended.
func (d *demo) attempts(fireID string) (states []scheduler.RunState) {
	d.wait(fireID)
	for _, attempt := range orPanic(d.Runs().Attempts(context.Background(), fireID)) {
		states = append(states, attempt.State)
	}
	return states
}

func (d *demo) close() {
	for _, stop := range slices.Backward(d.stops) {
		stop()
	}
	panicOn(d.store.Close())
	panicOn(d.db.Close())
	panicOn(os.RemoveAll(d.dir))
}

func panicOn(err error) {
	if err != nil {
		panic(err)
	}
}

func orPanic[T any](value T, err error) T {
	panicOn(err)
	return value
}
