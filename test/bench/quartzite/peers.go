package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

// The workloads that the peers run too.

func (b *bench) burst(ctx context.Context, n int) figures {
	scheduled := b.load(ctx, n, dueNow)
	start := time.Now()
	b.startNodes(ctx, ignore)
	b.awaitResults(ctx, n)
	return figures{"scheduled_per_s": scheduled, "fires_per_s": perSecond(n, start)}
}

func (b *bench) steady(ctx context.Context, n int) figures {
	const warmUp, observed = 8 * time.Second, 10 * time.Second
	first := time.Now().Truncate(time.Second)
	scheduled := b.load(ctx, n, func(i int) (trigger.Schedule, time.Time) {
		return trigger.Every(time.Second), first.Add(time.Duration(i) * time.Second / time.Duration(n))
	})
	var observing atomic.Bool
	var late lateness
	b.startNodes(ctx, func(run *scheduler.Run[args]) {
		if observing.Load() {
			late.add(time.Since(run.ScheduledAt))
		}
	})
	time.Sleep(warmUp)
	observing.Store(true)
	before := b.fired.Load()
	time.Sleep(observed)
	rate := float64(b.fired.Load()-before) / observed.Seconds()
	return late.report(figures{"scheduled_per_s": scheduled, "fires_per_s": math.Round(rate), "resident_mb": residentMB()})
}

func (b *bench) wake(ctx context.Context, n int) figures {
	started := make(chan time.Time, 1)
	// The producer's store is not the nodes', so only the database can tell them of its work.
	producer := b.separateClient(ctx)
	b.startNodes(ctx, func(*scheduler.Run[args]) { started <- time.Now() })
	time.Sleep(time.Second) // let the nodes go idle
	var late lateness
	for i := range n {
		time.Sleep(150*time.Millisecond + rand.N(150*time.Millisecond))
		before := time.Now()
		check(producer.Triggers().Create(ctx, b.kind[0].Trigger(fmt.Sprint("now/", i), args{Num: i}, trigger.At(before))))
		late.add((<-started).Sub(before))
	}
	return late.report(figures{})
}
