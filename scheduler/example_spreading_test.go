package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/quartzite/quartzite/scheduler"
)

// Each customer belongs to exactly one shard.
func ExampleRunInfo_Owns() {
	ctx, cluster := newDemo()
	defer cluster.close()
	bill := scheduler.NewKind[[]string]("bill")
	handler := bill.Handle(func(_ context.Context, run *scheduler.Run[[]string]) error {
		for _, customer := range run.Args {
			if run.Owns(customer) {
				fmt.Println("billed", customer, "in one of", run.Shards, "shards")
			}
		}
		return nil
	})
	cluster.serve(handler)
	cluster.serve(handler)
	panicOn(cluster.Jobs().Create(ctx, bill.Job("bill", []string{"acme", "globex", "initech"}, scheduler.JobOptions{Shards: 4})))

	fmt.Println("the firing", cluster.wait(cluster.fire("bill")).State)
	// Unordered output:
	// billed acme in one of 4 shards
	// billed globex in one of 4 shards
	// billed initech in one of 4 shards
	// the firing succeeded
}

func ExampleJobOptions_broadcast() {
	ctx, cluster := newDemo()
	defer cluster.close()
	flush := scheduler.NewKind[string]("flush")
	for _, name := range []string{"web1", "web2", "web3"} {
		cluster.serve(flush.Handle(func(context.Context, *scheduler.Run[string]) error {
			fmt.Println(name, "flushed its cache")
			return nil
		}))
	}
	panicOn(cluster.Jobs().Create(ctx, flush.Job("flush", "", scheduler.JobOptions{Broadcast: true})))

	cluster.wait(cluster.fire("flush"))
	// Unordered output:
	// web1 flushed its cache
	// web2 flushed its cache
	// web3 flushed its cache
}

// A job waits until a node with its labels is there.
func ExampleJobOptions_labels() {
	ctx, cluster := newDemo()
	defer cluster.close()
	train := scheduler.NewKind[string]("train")
	handlers := []scheduler.Handler{train.Handle(func(context.Context, *scheduler.Run[string]) error { return nil })}
	cluster.start(scheduler.Config{Handlers: handlers})
	panicOn(cluster.Jobs().Create(ctx, train.Job("train", "", scheduler.JobOptions{Labels: []string{"gpu"}})))

	fireID := cluster.fire("train")
	fmt.Println(orPanic(cluster.Runs().Attempts(ctx, fireID))[0].State)
	gpu, _ := cluster.start(scheduler.Config{Handlers: handlers, Labels: []string{"gpu"}})
	fmt.Println("ran on the new node:", cluster.wait(fireID).Node == gpu)
	// Output:
	// waiting
	// ran on the new node: true
}

// A sticky job keeps to one node, and fails over when that goes.
func ExampleJobOptions_sticky() {
	ctx, cluster := newDemo()
	defer cluster.close()
	render := scheduler.NewKind[string]("render")
	handlers := []scheduler.Handler{render.Handle(func(context.Context, *scheduler.Run[string]) error { return nil })}
	stops := map[string]func(){}
	for _, name := range []string{"a", "b", "c"} {
		id, stop := cluster.start(scheduler.Config{Name: name, Handlers: handlers})
		stops[id] = stop
	}
	panicOn(cluster.Jobs().Create(ctx, render.Job("render", "", scheduler.JobOptions{StickyKey: "acme"})))
	nextNode := func() string { return cluster.wait(cluster.fire("render")).Node }

	home := nextNode()
	fmt.Println(nextNode() == home, nextNode() == home, nextNode() == home)
	stops[home]()
	fmt.Println(nextNode() == home)
	// Output:
	// true true true
	// false
}

func ExampleJobOptions_after() {
	ctx, cluster := newDemo()
	defer cluster.close()
	step := scheduler.NewKind[string]("step")
	ran := make(chan string, 4)
	cluster.serve(step.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
		ran <- run.Job
		if run.Job == "publish" {
			return scheduler.Permanent(errors.New("the bucket is gone"))
		}
		return nil
	}))
	panicOn(cluster.Jobs().Create(ctx,
		step.Job("extract", "", scheduler.JobOptions{}),
		step.Job("publish", "", scheduler.JobOptions{After: []string{"extract"}}),
		step.Job("alert", "", scheduler.JobOptions{After: []string{"extract", "publish"}, On: scheduler.OnFailure}),
	))

	cluster.fire("extract")
	fmt.Println(<-ran, <-ran, <-ran)

	cycle := cluster.Jobs().Put(ctx, step.Job("extract", "", scheduler.JobOptions{After: []string{"publish"}}))
	fmt.Println("a cycle is refused:", errors.Is(cycle, scheduler.ErrInvalid))
	// Output:
	// extract publish alert
	// a cycle is refused: true
}

// A job that follows several starts once all have succeeded for the same slot.
func ExampleJobOptions_join() {
	ctx, cluster := newDemo()
	defer cluster.close()
	step := scheduler.NewKind[string]("step")
	ran := make(chan string, 4)
	cluster.serve(step.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
		ran <- strings.Split(run.Job, "/")[0]
		return nil
	}))
	panicOn(cluster.Jobs().Create(ctx,
		step.Job("extract", "", scheduler.JobOptions{}),
		step.Job("clean/orders", "", scheduler.JobOptions{After: []string{"extract"}}),
		step.Job("clean/users", "", scheduler.JobOptions{After: []string{"extract"}}),
		step.Job("report", "", scheduler.JobOptions{After: []string{"clean/orders", "clean/users"}}),
	))

	cluster.fire("extract")
	fmt.Println(<-ran, <-ran, <-ran, <-ran)
	// Output: extract clean clean report
}

// Locks need no node. Each holder gets a greater token, and may re-enter through its context.
func ExampleLocks_Do() {
	ctx, cluster := newDemo()
	defer cluster.close()
	locks := cluster.Locks()

	var latest int64
	for range 2 {
		panicOn(locks.Do(ctx, "ledger", scheduler.LockOptions{}, func(ctx context.Context, token int64) error {
			fmt.Println("a greater token:", token > latest)
			latest = token
			return locks.Do(ctx, "ledger", scheduler.LockOptions{}, func(context.Context, int64) error {
				fmt.Println("re-entered")
				return nil
			})
		}))
	}
	// Output:
	// a greater token: true
	// re-entered
	// a greater token: true
	// re-entered
}

// With a minimum hold, only one of several replicas does the work, however quick that is.
func ExampleLocks_TryDo() {
	ctx, cluster := newDemo()
	defer cluster.close()

	for _, replica := range []string{"web1", "web2"} {
		ran, err := cluster.Locks().TryDo(ctx, "newsletter", scheduler.LockOptions{MinHold: time.Hour},
			func(context.Context, int64) error { return nil })
		fmt.Println(replica, ran, err)
	}
	// Output:
	// web1 true <nil>
	// web2 false <nil>
}

// Locks that are taken together never deadlock, in whatever order they are named.
func ExampleLockOptions() {
	ctx, cluster := newDemo()
	defer cluster.close()

	transfer := scheduler.LockOptions{Also: []string{"account/1"}, Holder: "transfer 7"}
	panicOn(cluster.Locks().Do(ctx, "account/2", transfer, func(ctx context.Context, _ int64) error {
		for lock, err := range cluster.Locks().List(ctx, "account/") {
			if err != nil {
				return err
			}
			fmt.Println(lock.Name, "is held by", lock.Holder)
		}
		return nil
	}))
	// Output:
	// account/1 is held by transfer 7
	// account/2 is held by transfer 7
}
