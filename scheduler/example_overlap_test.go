package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/quartzite/quartzite/scheduler"
)

// By default a firing waits for the job's previous one, on whichever node that runs.
func ExampleOverlap_wait() {
	ctx, cluster := newDemo()
	defer cluster.close()
	compact := scheduler.NewKind[string]("compact")
	handler := compact.Handle(func(context.Context, *scheduler.Run[string]) error {
		fmt.Println("start")
		time.Sleep(30 * time.Millisecond)
		fmt.Println("end")
		return nil
	})
	cluster.serve(handler)
	cluster.serve(handler)
	panicOn(cluster.Jobs().Create(ctx, compact.Job("compact", "", scheduler.JobOptions{})))

	first, second := cluster.fire("compact"), cluster.fire("compact")
	fmt.Println(cluster.wait(first).State, cluster.wait(second).State)
	// Output:
	// start
	// end
	// start
	// end
	// succeeded succeeded
}

func ExampleOverlap_skip() {
	ctx, cluster := newDemo()
	defer cluster.close()
	poll := scheduler.NewKind[string]("poll")
	started, finish := make(chan struct{}), make(chan struct{})
	cluster.serve(poll.Handle(func(context.Context, *scheduler.Run[string]) error {
		close(started)
		<-finish
		return nil
	}))
	panicOn(cluster.Jobs().Create(ctx, poll.Job("poll", "", scheduler.JobOptions{Overlap: scheduler.OverlapSkip})))

	first := cluster.fire("poll")
	<-started
	fmt.Println("second:", cluster.wait(cluster.fire("poll")).State)
	close(finish)
	fmt.Println("first:", cluster.wait(first).State)
	// Output:
	// second: skipped
	// first: succeeded
}

func ExampleOverlap_replace() {
	ctx, cluster := newDemo()
	defer cluster.close()
	build := scheduler.NewKind[bool]("build")
	started := make(chan struct{})
	cluster.serve(build.Handle(func(ctx context.Context, run *scheduler.Run[bool]) error {
		if slow := run.Args; slow {
			close(started)
			<-ctx.Done()
			fmt.Println("replaced:", errors.Is(context.Cause(ctx), scheduler.ErrReplaced))
		}
		return ctx.Err()
	}))
	panicOn(cluster.Jobs().Create(ctx, build.Job("build", true, scheduler.JobOptions{Overlap: scheduler.OverlapReplace})))

	first := cluster.fire("build")
	<-started
	second := orPanic(cluster.Jobs().Fire(ctx, "build", scheduler.FireOptions{Args: []byte("false")}))
	fmt.Println(cluster.wait(first).State, cluster.wait(second).State)
	// Output:
	// replaced: true
	// cancelled succeeded
}

func ExampleOverlap_allow() {
	ctx, cluster := newDemo()
	defer cluster.close()
	ping := scheduler.NewKind[string]("ping")
	var together sync.WaitGroup
	together.Add(2)
	cluster.serve(ping.Handle(func(context.Context, *scheduler.Run[string]) error {
		together.Done()
		together.Wait() // returns only if both run at once
		return nil
	}))
	panicOn(cluster.Jobs().Create(ctx, ping.Job("ping", "", scheduler.JobOptions{Overlap: scheduler.OverlapAllow})))

	first, second := cluster.fire("ping"), cluster.fire("ping")
	fmt.Println(cluster.wait(first).State, cluster.wait(second).State)
	// Output: succeeded succeeded
}

// A limit holds for the whole cluster.
func ExampleJobOptions_limit() {
	ctx, cluster := newDemo()
	defer cluster.close()
	crawl := scheduler.NewKind[string]("crawl")
	started, finish := make(chan struct{}, 3), make(chan struct{})
	handler := crawl.Handle(func(context.Context, *scheduler.Run[string]) error {
		started <- struct{}{}
		<-finish
		return nil
	})
	cluster.serve(handler)
	cluster.serve(handler)
	panicOn(cluster.Jobs().Create(ctx, crawl.Job("crawl", "", scheduler.JobOptions{Limit: 2})))

	for range 3 {
		cluster.fire("crawl")
	}
	<-started
	<-started
	for run, err := range cluster.Runs().List(ctx, scheduler.RunFilter{Job: "crawl"}) {
		panicOn(err)
		fmt.Println(run.State)
	}
	close(finish)
	// Unordered output:
	// running
	// running
	// waiting
}

// A node gives one worker to a heavy kind, however many of its jobs are due.
func ExampleHandler_With() {
	ctx, cluster := newDemo()
	defer cluster.close()
	transcode := scheduler.NewKind[string]("transcode")
	cluster.serve(transcode.Handle(func(context.Context, *scheduler.Run[string]) error {
		fmt.Println("start")
		time.Sleep(30 * time.Millisecond)
		fmt.Println("end")
		return nil
	}).With(scheduler.HandlerOptions{Workers: 1}))
	panicOn(cluster.Jobs().Create(ctx, transcode.Job("a", "", scheduler.JobOptions{}), transcode.Job("b", "", scheduler.JobOptions{})))

	a, b := cluster.fire("a"), cluster.fire("b")
	cluster.wait(a)
	cluster.wait(b)
	// Output:
	// start
	// end
	// start
	// end
}
