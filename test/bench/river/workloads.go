package main

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"
)

const (
	nodes     = 3
	batchSize = 1000
)

type noop struct {
	Num int `json:"num"`
}

func (noop) Kind() string { return "noop" }

// A bench runs one workload on one database. Workloads return their fields of the JSON line.
type bench[Tx any] struct {
	db         *sql.DB
	producer   riverdriver.Driver[Tx]
	nodeDriver func() riverdriver.Driver[Tx]
	fired      atomic.Int64
}

// workload returns nil for an unknown name.
func (b *bench[Tx]) workload(name string) func(ctx context.Context, n int) string {
	return map[string]func(context.Context, int) string{"burst": b.burst, "steady": b.steady, "wake": b.wake}[name]
}

func (b *bench[Tx]) burst(ctx context.Context, n int) string {
	scheduled := b.load(ctx, b.setUp(ctx), n, func(int) *river.InsertOpts { return nil })
	start := time.Now()
	b.startNodes(ctx, func(*river.Job[noop]) {})
	b.awaitResults(ctx, n)
	return fmt.Sprintf(`%s,"fires_per_s":%.0f`, scheduled, float64(n)/time.Since(start).Seconds())
}

// steady is ten seconds of one-off jobs, n a second, as River has no stored recurring trigger.
func (b *bench[Tx]) steady(ctx context.Context, n int) string {
	client := b.setUp(ctx)
	total, first := 10*n, time.Now().Add(8*time.Second)
	scheduled := b.load(ctx, client, total, func(i int) *river.InsertOpts {
		return &river.InsertOpts{ScheduledAt: first.Add(time.Duration(i) * time.Second / time.Duration(n))}
	})
	var (
		mu       sync.Mutex
		lateness []time.Duration
	)
	b.startNodes(ctx, func(job *river.Job[noop]) {
		late := time.Since(job.ScheduledAt)
		mu.Lock()
		defer mu.Unlock()
		lateness = append(lateness, late)
	})
	b.awaitResults(ctx, total)
	return scheduled + "," + percentiles(lateness)
}

func (b *bench[Tx]) wake(ctx context.Context, n int) string {
	client := b.setUp(ctx)
	started := make(chan time.Time, 1)
	b.startNodes(ctx, func(*river.Job[noop]) { started <- time.Now() })
	time.Sleep(time.Second) // let the nodes go idle
	lateness := make([]time.Duration, n)
	for i := range lateness {
		time.Sleep(150*time.Millisecond + rand.N(150*time.Millisecond))
		before := time.Now()
		must(client.Insert(ctx, noop{Num: i}, nil))
		lateness[i] = (<-started).Sub(before)
	}
	return percentiles(lateness)
}

// setUp creates River's tables and returns a client that only inserts.
func (b *bench[Tx]) setUp(ctx context.Context) *river.Client[Tx] {
	must(must(rivermigrate.New(b.producer, nil)).Migrate(ctx, rivermigrate.DirectionUp, nil))
	return must(river.NewClient(b.producer, &river.Config{}))
}

func (b *bench[Tx]) load(ctx context.Context, client *river.Client[Tx], total int, options func(i int) *river.InsertOpts) string {
	start := time.Now()
	var batch []river.InsertManyParams
	for i := range total {
		batch = append(batch, river.InsertManyParams{Args: noop{Num: i}, InsertOpts: options(i)})
		if len(batch) == batchSize || i == total-1 {
			must(client.InsertManyFast(ctx, batch))
			batch = nil
		}
	}
	rate := float64(total) / time.Since(start).Seconds()
	must(b.db.ExecContext(ctx, "ANALYZE"))
	return fmt.Sprintf(`"scheduled_per_s":%.0f`, rate)
}

func (b *bench[Tx]) startNodes(ctx context.Context, handle func(*river.Job[noop])) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[noop]) error {
		handle(job)
		b.fired.Add(1)
		return nil
	}))
	for range nodes {
		// The settings of River's own benchmark command.
		client := must(river.NewClient(b.nodeDriver(), &river.Config{
			FetchCooldown:     2 * time.Millisecond,
			FetchPollInterval: 20 * time.Millisecond,
			Logger:            slog.New(slog.DiscardHandler),
			Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 2000}},
			Workers:           workers,
		}))
		check(client.Start(ctx))
	}
}

// awaitResults returns when every job has run and its result is stored.
func (b *bench[Tx]) awaitResults(ctx context.Context, total int) {
	for ; ; time.Sleep(5 * time.Millisecond) {
		if b.fired.Load() < int64(total) {
			continue
		}
		var running bool
		check(b.db.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM river_job WHERE state = 'running')").Scan(&running))
		if !running {
			return
		}
	}
}

func percentiles(lateness []time.Duration) string {
	slices.Sort(lateness)
	ms := func(percent int) float64 { return lateness[len(lateness)*percent/100].Seconds() * 1000 }
	return fmt.Sprintf(`"late_p50_ms":%.3f,"late_p99_ms":%.3f`, ms(50), ms(99))
}
