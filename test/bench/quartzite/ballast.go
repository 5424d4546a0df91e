package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

// Ballast is what is stored before a workload, to see what it costs the work that has nothing to do with it.

var other = scheduler.NewKind[args]("other")

func (b *bench) storeBallast(ctx context.Context) {
	nextYear := time.Now().AddDate(1, 0, 0)
	b.storeMany(ctx, b.stored, func(i int) scheduler.Trigger {
		return b.kind[0].Trigger(fmt.Sprintf("future/%07d", i), args{Num: i}, trigger.At(nextYear.Add(rand.N(24*time.Hour))))
	})
	b.storeHistory(ctx, b.history)
	if b.overdue != "" {
		b.storeOverdue(ctx, 200_000)
	}
	if b.stored > 0 || b.history > 0 || b.overdue != "" {
		b.settle(ctx)
	}
}

// ballast is the workload that leaves the database, with its ballast, for others.
func (b *bench) ballast(context.Context, int) figures {
	return figures{"stored": float64(b.stored), "history": float64(b.history)}
}

// settle leaves the ballast as it would be after days, so that a workload does not pay for its loading.
func (b *bench) settle(ctx context.Context) {
	if !strings.HasPrefix(b.url, "postgres") {
		b.analyze(ctx)
		return
	}
	must(b.db.ExecContext(ctx, "VACUUM ANALYZE"))
	must(b.db.ExecContext(ctx, "CHECKPOINT"))
}

func (b *bench) storeMany(ctx context.Context, n int, define func(i int) scheduler.Trigger) {
	var batch []scheduler.Trigger
	for i := range n {
		if batch = append(batch, define(i)); len(batch) == 10*batchSize || i == n-1 {
			check(b.client.Triggers().Create(ctx, batch...))
			batch = batch[:0]
		}
	}
}

// storeHistory writes an hour-old history of n successes straight to the store.
func (b *bench) storeHistory(ctx context.Context, n int) {
	first := jobstore.InstantOf(time.Now().Add(-time.Hour)) - jobstore.Instant(n)
	var batch []jobstore.Ended
	for i := range n {
		at := first + jobstore.Instant(i)
		batch = append(batch, jobstore.Ended{
			Slot: at, ID: rand.Int64(), Token: 1, Outcome: string(scheduler.RunSucceeded), Kind: b.kind[0].Name(),
			Trigger: fmt.Sprintf("past/%07d", i), Node: "gone", Attempt: 1, Due: at, Started: at, Ended: at,
		})
		if len(batch) == 10*batchSize || i == n-1 {
			check(b.store.Do(ctx, jobstore.Access{Mode: jobstore.Write}, func(ctx context.Context, tx jobstore.Tx) error {
				return tx.History().Append(ctx, batch)
			}))
			batch = batch[:0]
		}
	}
}

func (b *bench) storeOverdue(ctx context.Context, n int) {
	model := other.Trigger("", args{}, trigger.At(time.Now().Add(-time.Hour)))
	switch b.overdue {
	case "unhandled":
	case "paused":
		model.Kind = b.kind[0].Name()
	case "limited":
		model.Job = "limited"
		check(b.client.Jobs().Create(ctx, other.Job(model.Job, args{}, scheduler.JobOptions{Limit: 10})))
	default:
		log.Fatalf("-overdue %s is not paused, unhandled or limited", b.overdue)
	}
	b.storeMany(ctx, n, func(i int) scheduler.Trigger {
		model.Key = fmt.Sprintf("overdue/%07d", i)
		return model
	})
	switch b.overdue {
	case "paused":
		must(b.client.Groups().Pause(ctx, "overdue/", "ballast"))
	case "limited":
		// A further node fills the job's seats for good, and finds that all the rest must wait.
		b.startNode(ctx, scheduler.Config{Handlers: []scheduler.Handler{other.Handle(func(context.Context, *scheduler.Run[args]) error { select {} })}})
		for len(must(b.client.Triggers().Upcoming(ctx, time.Now().Add(time.Minute), 1))) > 0 {
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// storeJobsAndMisfires stores n of each, and writes the misfires straight to the store.
func (b *bench) storeJobsAndMisfires(ctx context.Context, n int) {
	first := jobstore.InstantOf(time.Now().Add(-time.Hour)) - jobstore.Instant(n)
	jobs, misfires := make([]scheduler.Job, n), make([]jobstore.Misfire, n)
	for i := range n {
		key, at := fmt.Sprintf("past/%07d", i), first+jobstore.Instant(i)
		jobs[i] = b.kind[0].Job(key, args{Num: i}, scheduler.JobOptions{})
		misfires[i] = jobstore.Misfire{
			ID: rand.Int64(), Kind: b.kind[0].Name(), Job: key, Trigger: key,
			First: at, Last: at, Count: 1, Reason: string(scheduler.MisfireLate), Recorded: at,
		}
	}
	for batch := range slices.Chunk(jobs, 10*batchSize) {
		check(b.client.Jobs().Create(ctx, batch...))
	}
	for batch := range slices.Chunk(misfires, 10*batchSize) {
		check(b.store.Do(ctx, jobstore.Access{Mode: jobstore.Write}, func(ctx context.Context, tx jobstore.Tx) error {
			return tx.Misfires().Put(ctx, batch)
		}))
	}
}
