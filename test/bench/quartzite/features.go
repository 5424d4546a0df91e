package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

// The workloads that only Quartzite runs.

func ignore(*scheduler.Run[args]) {}

func perSecond(n int, start time.Time) float64 {
	return math.Round(float64(n) / time.Since(start).Seconds())
}

// idle watches one node with n kinds and nothing due. The CPU time includes that of the relay that counts.
func (b *bench) idle(ctx context.Context, n int) figures {
	const observed = 20 * time.Second
	var statements atomic.Int64
	b.nodes, b.nodeURL = 1, relay(b.url, counting(func() { statements.Add(1) }), pass)
	b.makeKinds(n)
	b.load(ctx, n, func(int) (trigger.Schedule, time.Time) { return trigger.At(time.Now().Add(time.Hour)), time.Time{} })
	b.startNodes(ctx, ignore)
	time.Sleep(2 * time.Second)
	before, cpuBefore := statements.Load(), cpuTime()
	time.Sleep(observed)
	return figures{
		"statements_per_s": float64(statements.Load()-before) / observed.Seconds(),
		"cpu_percent":      100 * float64(cpuTime()-cpuBefore) / float64(observed),
	}
}

// backlog times firings of one kind, from a separate client, while the nodes work through n of another.
func (b *bench) backlog(ctx context.Context, n int) figures {
	b.load(ctx, n, dueNow)
	started, producer := make(chan time.Time, 1), b.separateClient(ctx)
	b.extra = []scheduler.Handler{other.Handle(func(context.Context, *scheduler.Run[args]) error {
		started <- time.Now()
		return nil
	})}
	b.startNodes(ctx, ignore)
	var late lateness
	for i := 0; b.fired.Load() < int64(n)*9/10; i++ {
		time.Sleep(50 * time.Millisecond)
		check(producer.Triggers().Create(ctx, other.Trigger(fmt.Sprint("other/", i), args{}, trigger.At(time.Now()))))
		stored := time.Now()
		late.add((<-started).Sub(stored))
	}
	return late.report(figures{})
}

// shards times a firing with n shards, from the call that starts it to its stored end.
func (b *bench) shards(ctx context.Context, n int) figures {
	check(b.client.Jobs().Create(ctx, b.kind[0].Job("sharded", args{}, scheduler.JobOptions{Shards: n})))
	b.startNodes(ctx, ignore)
	return figures{"firing_ms": median(5, func(int) {
		must(b.client.Runs().Wait(ctx, must(b.client.Jobs().Fire(ctx, "sharded", scheduler.FireOptions{}))))
	})}
}

// limited runs n due firings of a job that allows 10 at once.
func (b *bench) limited(ctx context.Context, n int) figures {
	check(b.client.Jobs().Create(ctx, b.kind[0].Job("limited", args{}, scheduler.JobOptions{Limit: 10})))
	b.storeMany(ctx, n, func(i int) scheduler.Trigger {
		return scheduler.Trigger{Key: fmt.Sprintf("load/%07d", i), Job: "limited", Schedule: trigger.At(time.Now())}
	})
	b.analyze(ctx)
	start := time.Now()
	b.startNodes(ctx, ignore)
	b.awaitResults(ctx, n)
	return figures{"fires_per_s": perSecond(n, start)}
}

// locks takes and releases one lock n times: from one client, and then from eight at once.
func (b *bench) locks(ctx context.Context, n int) figures {
	rate := func(clients int) float64 {
		var all sync.WaitGroup
		start := time.Now()
		for range clients {
			locks := b.separateClient(ctx).Locks()
			all.Go(func() {
				for range n / clients {
					check(locks.Do(ctx, "lock", scheduler.LockOptions{}, nothingLocked))
				}
			})
		}
		all.Wait()
		return perSecond(n, start)
	}
	return figures{"uncontended_per_s": rate(1), "contended_per_s": rate(8)}
}

// manifest times the start of a node that declares n jobs: on an empty database, and again.
func (b *bench) manifest(ctx context.Context, n int) figures {
	config := scheduler.Config{Manifest: scheduler.Manifest{Name: "bench"}}
	for i := range n {
		config.Manifest.Jobs = append(config.Manifest.Jobs,
			other.Job(fmt.Sprintf("job/%07d", i), args{Num: i}, scheduler.JobOptions{}, scheduler.Trigger{Schedule: trigger.Cron(fmt.Sprintf("%d %d 3 * * ?", i%60, i/60%60))}))
	}
	start := func(int) { b.startNode(ctx, config) }
	return figures{"first_start_ms": median(1, start), "restart_ms": median(1, start)}
}

// scan times the recording of n triggers' misfires, from the end of the first page to the last record.
func (b *bench) scan(ctx context.Context, n int) figures {
	const page = 1000 // the scanner reports this many at once
	if n < 2*page {
		log.Fatal("scan needs an N of at least 2000")
	}
	b.storeMany(ctx, n, func(i int) scheduler.Trigger {
		t := other.Trigger(fmt.Sprintf("load/%07d", i), args{}, trigger.Every(time.Hour))
		t.Misfire, t.MisfireThreshold = misfire.Skip, time.Millisecond
		return t
	})
	b.analyze(ctx)
	var start time.Time
	done, count := make(chan struct{}), 0
	b.startNode(ctx, scheduler.Config{Listeners: []scheduler.Listener{func(event scheduler.Event) {
		if _, ok := event.(scheduler.Misfired); ok {
			if count++; count == page {
				start = time.Now()
			} else if count == n {
				close(done)
			}
		}
	}}})
	<-done
	return figures{"scanned_per_s": perSecond(n-page, start)}
}
