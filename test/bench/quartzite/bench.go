package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"log/slog"
	"math"
	"os"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/trigger"
)

const batchSize = 1000

type args struct {
	Num int    `json:"num"`
	Pad string `json:"pad,omitzero"`
}

type bench struct {
	settings
	url     string
	nodeURL string
	extra   []scheduler.Handler // of other kinds
	workers int                 // zero for the default
	store   jobstore.Store
	client  *scheduler.Client
	db      *sql.DB
	kind    []scheduler.Kind[args]
	pad     string
	fired   atomic.Int64
}

func newBench(ctx context.Context, url string, s settings, zeroConfig bool) *bench {
	b := &bench{settings: s, url: url, store: must(urlstore.Open(ctx, url))}
	if !zeroConfig {
		b.workers = 2000
	}
	check(b.store.Migrate(ctx))
	b.client, b.db = must(scheduler.NewClient(b.store, scheduler.ClientConfig{})), must(dbtest.Open(url))
	b.makeKinds(s.kinds)
	if b.nodeURL = url; s.delay > 0 {
		b.nodeURL = relay(url, pass, delayed(s.delay))
	}
	for len(b.pad) < s.argBytes {
		b.pad += rand.Text()
	}
	return b
}

func (b *bench) makeKinds(n int) {
	for i := len(b.kind); i < n; i++ {
		b.kind = append(b.kind, scheduler.NewKind[args](fmt.Sprint("noop-", i)))
	}
}

func dueNow(int) (trigger.Schedule, time.Time) { return trigger.At(time.Now()), time.Time{} }

// load stores n triggers in batches, and returns how many it stored a second.
func (b *bench) load(ctx context.Context, n int, schedule func(i int) (trigger.Schedule, time.Time)) float64 {
	start := time.Now()
	triggers, jobs := make([]scheduler.Trigger, 0, batchSize), []scheduler.Job(nil)
	for i := range n {
		kind, key := b.kind[i%len(b.kind)], fmt.Sprintf("load/%07d", i)
		when, from := schedule(i)
		if b.ownJobs {
			jobs = append(jobs, kind.Job(key, args{i, b.pad}, scheduler.JobOptions{}, scheduler.Trigger{Schedule: when, Start: from}))
		} else {
			t := kind.Trigger(key, args{i, b.pad}, when)
			t.Start = from
			triggers = append(triggers, t)
		}
		if (i+1)%batchSize == 0 || i == n-1 {
			check(b.client.Jobs().Create(ctx, jobs...))
			check(b.client.Triggers().Create(ctx, triggers...))
			triggers, jobs = triggers[:0], jobs[:0]
		}
	}
	rate := float64(n) / time.Since(start).Seconds()
	b.analyze(ctx)
	debug.FreeOSMemory() // what loading used is not the nodes'
	return math.Round(rate)
}

// analyze gathers statistics after a load, as the peers' drivers do.
func (b *bench) analyze(ctx context.Context) {
	statement := "ANALYZE"
	if strings.HasPrefix(b.url, "mysql:") {
		statement = "ANALYZE TABLE quartz_triggers, quartz_jobs, quartz_history, quartz_misfires"
	}
	must(b.db.ExecContext(ctx, statement))
}

// startNodes starts the nodes, each with its own pool, and returns once all are firing.
func (b *bench) startNodes(ctx context.Context, observe func(*scheduler.Run[args])) {
	if b.profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(b.profile))))
	}
	config := scheduler.Config{Workers: b.workers, Handlers: b.extra}
	if b.prune || b.history > 0 {
		config.Retention.Successes = 4 * time.Second // so that pruning starts at once, and never stops
	}
	for _, kind := range b.kind {
		config.Handlers = append(config.Handlers, kind.Handle(func(_ context.Context, run *scheduler.Run[args]) error {
			observe(run)
			time.Sleep(b.handler)
			b.fired.Add(1)
			return nil
		}))
	}
	var starting sync.WaitGroup
	for range b.nodes {
		starting.Go(func() { b.startNode(ctx, config) })
	}
	starting.Wait()
}

func (b *bench) startNode(ctx context.Context, config scheduler.Config) {
	store := b.store // on SQLite the nodes share one writer, as River's do
	if !strings.HasPrefix(b.url, "sqlite:") {
		store = must(urlstore.Open(ctx, b.nodeURL))
	}
	config.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	node := must(scheduler.NewNode(store, config))
	go func() { check(node.Run(ctx)) }()
	<-node.Ready()
}

// awaitResults returns when n handlers have returned and every result is stored.
func (b *bench) awaitResults(ctx context.Context, n int) {
	for open := true; open; time.Sleep(5 * time.Millisecond) {
		if b.fired.Load() >= int64(n) {
			check(b.db.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM quartz_runs WHERE kind LIKE 'noop-%')").Scan(&open))
		}
	}
}

func (b *bench) separateClient(ctx context.Context) *scheduler.Client {
	return must(scheduler.NewClient(must(urlstore.Open(ctx, b.url)), scheduler.ClientConfig{}))
}
