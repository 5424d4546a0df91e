package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"log/slog"
	"math"
	"os"
	"runtime/pprof"
	"slices"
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
	workers int // zero for the default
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
	for i := range s.kinds {
		b.kind = append(b.kind, scheduler.NewKind[args](fmt.Sprint("noop-", i)))
	}
	for len(b.pad) < s.argBytes {
		b.pad += rand.Text()
	}
	return b
}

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
	return math.Round(rate)
}

// analyze gathers statistics after a load, as the peers' drivers do.
func (b *bench) analyze(ctx context.Context) {
	statement := "ANALYZE"
	if strings.HasPrefix(b.url, "mysql:") {
		statement = "ANALYZE TABLE quartz_triggers, quartz_jobs, quartz_history"
	}
	must(b.db.ExecContext(ctx, statement))
}

// startNodes starts the nodes, each with its own pool, and returns once all are firing.
func (b *bench) startNodes(ctx context.Context, observe func(*scheduler.Run[args])) {
	if b.profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(b.profile))))
	}
	config := scheduler.Config{Workers: b.workers, Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))}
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
		starting.Go(func() {
			node := must(scheduler.NewNode(b.nodeStore(ctx), config))
			go func() { check(node.Run(ctx)) }()
			<-node.Ready()
		})
	}
	starting.Wait()
}

func (b *bench) nodeStore(ctx context.Context) jobstore.Store {
	if strings.HasPrefix(b.url, "sqlite:") { // one writer, as River has
		return b.store
	}
	return must(urlstore.Open(ctx, b.url))
}

// awaitResults returns when n handlers have returned and every result is stored.
func (b *bench) awaitResults(ctx context.Context, n int) {
	for open := true; open; time.Sleep(5 * time.Millisecond) {
		if b.fired.Load() >= int64(n) {
			check(b.db.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM quartz_runs WHERE kind LIKE 'noop-%')").Scan(&open))
		}
	}
}

// lateness collects delays, from any goroutine.
type lateness struct {
	mu     sync.Mutex
	delays []time.Duration
}

func (l *lateness) add(delay time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.delays = append(l.delays, delay)
}

func (l *lateness) report(into figures) figures {
	l.mu.Lock()
	defer l.mu.Unlock()
	slices.Sort(l.delays)
	into["late_p50_ms"], into["late_p99_ms"] = milliseconds(l.delays[len(l.delays)/2]), milliseconds(l.delays[len(l.delays)*99/100])
	return into
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func (b *bench) separateClient(ctx context.Context) *scheduler.Client {
	return must(scheduler.NewClient(must(urlstore.Open(ctx, b.url)), scheduler.ClientConfig{}))
}
