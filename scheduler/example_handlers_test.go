package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

func ExampleJobOptions_timeout() {
	ctx, cluster := newDemo()
	defer cluster.close()
	fetch := scheduler.NewKind[string]("fetch")
	cluster.serve(fetch.Handle(func(ctx context.Context, _ *scheduler.Run[string]) error {
		<-ctx.Done()
		fmt.Println("timed out:", errors.Is(context.Cause(ctx), scheduler.ErrTimeout))
		return ctx.Err()
	}))
	panicOn(cluster.Jobs().Create(ctx, fetch.Job("fetch", "", scheduler.JobOptions{Timeout: 10 * time.Millisecond, MaxAttempts: 1})))

	fmt.Println(cluster.wait(cluster.fire("fetch")).State)
	// Output:
	// timed out: true
	// failed
}

func ExampleJobOptions_retries() {
	ctx, cluster := newDemo()
	defer cluster.close()
	fetch := scheduler.NewKind[string]("fetch")
	cluster.serve(fetch.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
		if run.Attempt < 3 {
			return errors.New("503 Service Unavailable")
		}
		return nil
	}))
	panicOn(cluster.Jobs().Create(ctx, fetch.Job("fetch", "", scheduler.JobOptions{MaxAttempts: 5, Backoff: time.Millisecond})))

	fmt.Println(cluster.attempts(cluster.fire("fetch")))
	// Output: [retried retried succeeded]
}

// An at-most-once firing that is cut short is recorded as lost, where any other would run again.
func ExampleJobOptions_atMostOnce() {
	ctx, cluster := newDemo()
	defer cluster.close()
	page := scheduler.NewKind[string]("page")
	started := make(chan struct{})
	_, stop := cluster.start(scheduler.Config{Drain: time.Millisecond, Handlers: []scheduler.Handler{
		page.Handle(func(ctx context.Context, _ *scheduler.Run[string]) error {
			close(started)
			<-ctx.Done()
			fmt.Println("shut down:", errors.Is(context.Cause(ctx), scheduler.ErrShutdown))
			return ctx.Err()
		}),
	}})
	panicOn(cluster.Jobs().Create(ctx, page.Job("page", "", scheduler.JobOptions{AtMostOnce: true})))

	fireID := cluster.fire("page")
	<-started
	stop()
	fmt.Println(cluster.attempts(fireID))
	// Output:
	// shut down: true
	// [lost]
}

func ExamplePermanent() {
	ctx, cluster := newDemo()
	defer cluster.close()
	charge := scheduler.NewKind[string]("charge")
	cluster.serve(charge.Handle(func(context.Context, *scheduler.Run[string]) error {
		return scheduler.Permanent(errors.New("the account is closed"))
	}))
	panicOn(cluster.Jobs().Create(ctx, charge.Job("charge", "acme", scheduler.JobOptions{})))

	record := cluster.wait(cluster.fire("charge"))
	fmt.Printf("attempt %d %s with %s: %s\n", record.Attempt, record.State, record.Args, record.Error)
	// Output: attempt 1 failed with "acme": the account is closed
}

func ExampleSnooze() {
	ctx, cluster := newDemo()
	defer cluster.close()
	load := scheduler.NewKind[string]("load")
	arrived := make(chan bool, 2)
	arrived <- false
	arrived <- true
	cluster.serve(load.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
		if !<-arrived {
			return scheduler.Snooze(10 * time.Millisecond)
		}
		fmt.Println("loaded on attempt", run.Attempt)
		return nil
	}))
	panicOn(cluster.Jobs().Create(ctx, load.Job("load", "", scheduler.JobOptions{})))

	fmt.Println(cluster.attempts(cluster.fire("load")))
	// Output:
	// loaded on attempt 1
	// [snoozed succeeded]
}

func ExampleEndTrigger() {
	ctx, cluster := newDemo()
	defer cluster.close()
	track := scheduler.NewKind[string]("track")
	fired := make(chan string)
	cluster.serve(track.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
		fired <- run.FireID
		return scheduler.EndTrigger() // the parcel has been delivered
	}))
	panicOn(cluster.Triggers().Create(ctx, track.Trigger("parcel/7", "", trigger.Every(time.Hour))))

	fmt.Println(cluster.wait(<-fired).State)
	_, err := cluster.Triggers().Get(ctx, "parcel/7")
	fmt.Println("gone:", errors.Is(err, scheduler.ErrNotFound))
	// Output:
	// succeeded
	// gone: true
}

// A panic is a failure, stored with its stack.
func ExampleKind_Handle_panic() {
	ctx, cluster := newDemo()
	defer cluster.close()
	parse := scheduler.NewKind[string]("parse")
	cluster.serve(parse.Handle(func(context.Context, *scheduler.Run[string]) error { panic("no header") }))
	panicOn(cluster.Jobs().Create(ctx, parse.Job("parse", "", scheduler.JobOptions{MaxAttempts: 1})))

	record := cluster.wait(cluster.fire("parse"))
	fmt.Println(record.State, record.Error, strings.Contains(record.Stack, "ExampleKind_Handle_panic"))
	// Output: failed panic: no header true
}

func ExampleMiddleware() {
	ctx, cluster := newDemo()
	defer cluster.close()
	mail := scheduler.NewKind[string]("mail")
	trace := func(ctx context.Context, run *scheduler.RunInfo, next func(context.Context) error) error {
		err := next(ctx)
		fmt.Println(run.Job, scheduler.OutcomeOf(err))
		return err
	}
	guard := func(ctx context.Context, run *scheduler.RunInfo, next func(context.Context) error) error {
		if strings.HasPrefix(run.Job, "suspended/") {
			return scheduler.Veto("the tenant is suspended")
		}
		return next(ctx)
	}
	cluster.start(scheduler.Config{
		Middleware: []scheduler.Middleware{trace, guard},
		Handlers:   []scheduler.Handler{mail.Handle(func(context.Context, *scheduler.Run[string]) error { return nil })},
	})

	for _, key := range []string{"acme/mail", "suspended/mail"} {
		panicOn(cluster.Jobs().Create(ctx, mail.Job(key, "", scheduler.JobOptions{})))
		cluster.wait(cluster.fire(key))
	}
	// Output:
	// acme/mail succeeded
	// suspended/mail vetoed
}

func ExampleListener() {
	ctx, cluster := newDemo()
	defer cluster.close()
	mail := scheduler.NewKind[string]("mail")
	ended := make(chan struct{})
	cluster.start(scheduler.Config{
		Handlers: []scheduler.Handler{mail.Handle(func(context.Context, *scheduler.Run[string]) error { return nil })},
		Listeners: []scheduler.Listener{func(event scheduler.Event) {
			switch event := event.(type) {
			case scheduler.TriggerFinished:
				fmt.Println(event.Key, "has no slot left")
			case scheduler.RunStarted:
				fmt.Println(event.Run.Trigger, "started")
			case scheduler.RunEnded:
				fmt.Println(event.Run.Trigger, event.Run.State)
				close(ended)
			}
		}},
	})

	panicOn(cluster.Triggers().Create(ctx, mail.Trigger("welcome", "", trigger.At(time.Now()))))
	<-ended
	// Output:
	// welcome has no slot left
	// welcome started
	// welcome succeeded
}
