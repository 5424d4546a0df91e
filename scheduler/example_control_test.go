package scheduler_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

func ExampleTriggers_Pause() {
	ctx, cluster := newDemo()
	defer cluster.close()
	digest := scheduler.NewKind[int]("digest")
	panicOn(cluster.Triggers().Create(ctx, digest.Trigger("tenant/1", 1, trigger.Cron("@yearly"))))

	orPanic(cluster.Triggers().Pause(ctx, "tenant/1", "unpaid invoice"))
	status := orPanic(cluster.Triggers().Get(ctx, "tenant/1")).Status
	fmt.Println(status.State, "for an", status.Pause.Reason)

	panicOn(cluster.Triggers().Resume(ctx, "tenant/1", scheduler.ResumeOptions{SkipMissed: true}))
	fmt.Println(orPanic(cluster.Triggers().Get(ctx, "tenant/1")).Status.State)
	// Output:
	// paused for an unpaid invoice
	// active
}

// Pausing a job holds all of its triggers.
func ExampleJobs_Pause() {
	ctx, cluster := newDemo()
	defer cluster.close()
	backup := scheduler.NewKind[string]("backup")
	panicOn(cluster.Jobs().Create(ctx, backup.Job("backup", "", scheduler.JobOptions{},
		scheduler.Trigger{Key: "backup/yearly", Schedule: trigger.Cron("@yearly")})))

	orPanic(cluster.Jobs().Pause(ctx, "backup", "the disk is being replaced"))
	pause := orPanic(cluster.Triggers().Get(ctx, "backup/yearly")).Status.Pause
	fmt.Printf("%s %s: %s\n", pause.Subject, pause.Key, pause.Reason)
	// Output: job backup: the disk is being replaced
}

// A group's pause also holds what is added to it. The empty prefix pauses everything.
func ExampleGroups_Pause() {
	ctx, cluster := newDemo()
	defer cluster.close()
	mail := scheduler.NewKind[string]("mail")
	sent := make(chan string)
	cluster.serve(mail.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
		sent <- run.Trigger
		return nil
	}))

	orPanic(cluster.Groups().Pause(ctx, "marketing/", "legal review"))
	panicOn(cluster.Triggers().Create(ctx,
		mail.Trigger("marketing/offer", "", trigger.At(time.Now())), mail.Trigger("billing/invoice", "", trigger.At(time.Now()))))
	fmt.Println("sent", <-sent)
	fmt.Println("marketing/offer is", orPanic(cluster.Triggers().Explain(ctx, "marketing/offer", time.Time{})).Cause)

	panicOn(cluster.Groups().Resume(ctx, "marketing/", scheduler.ResumeOptions{}))
	fmt.Println("sent", <-sent)
	// Output:
	// sent billing/invoice
	// marketing/offer is paused
	// sent marketing/offer
}

// A job needs no trigger.
func ExampleJobs_Fire() {
	ctx, cluster := newDemo()
	defer cluster.close()
	reindex := scheduler.NewKind[string]("reindex")
	cluster.serve(reindex.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
		_, err := fmt.Fprint(run.Output(), "reindexed ", run.Args)
		return err
	}))
	panicOn(cluster.Jobs().Create(ctx, reindex.Job("reindex", "everything", scheduler.JobOptions{})))

	fireID := orPanic(cluster.Jobs().Fire(ctx, "reindex", scheduler.FireOptions{Args: json.RawMessage(`"orders"`)}))
	record := orPanic(cluster.Runs().Wait(ctx, fireID))
	fmt.Println(record.Origin, record.State, "-", record.Log)
	// Output: manual succeeded - reindexed orders
}

// Each run knows its slot and the one before, in the trigger's zone. The clocks went forward on 31 March.
func ExampleTriggers_Backfill() {
	ctx, cluster := newDemo()
	defer cluster.close()
	rollUp := scheduler.NewKind[string]("roll-up")
	cluster.serve(rollUp.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
		if run.Origin == scheduler.OriginBackfill {
			fmt.Println(run.ScheduledAt.Format("2 Jan 15:04 MST"), "covers", run.ScheduledAt.Sub(run.Previous))
		}
		return nil
	}))
	panicOn(cluster.Triggers().Create(ctx, rollUp.Trigger("roll-up", "", trigger.Cron("0 6 * * *").In("Europe/Berlin"))))

	from := time.Date(2024, time.March, 30, 0, 0, 0, 0, time.UTC)
	for _, fireID := range orPanic(cluster.Triggers().Backfill(ctx, "roll-up", from, from.AddDate(0, 0, 3), scheduler.FireOptions{})) {
		cluster.wait(fireID)
	}
	// Output:
	// 30 Mar 06:00 CET covers 24h0m0s
	// 31 Mar 06:00 CEST covers 23h0m0s
	// 1 Apr 06:00 CEST covers 24h0m0s
}

func ExampleRuns_Retry() {
	ctx, cluster := newDemo()
	defer cluster.close()
	upload := scheduler.NewKind[string]("upload")
	cluster.serve(upload.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
		if run.Attempt == 1 {
			return errors.New("the password has expired")
		}
		return nil
	}))
	panicOn(cluster.Jobs().Create(ctx, upload.Job("upload", "", scheduler.JobOptions{MaxAttempts: 1})))
	fireID := cluster.fire("upload")
	fmt.Println(cluster.attempts(fireID))

	panicOn(cluster.Runs().Retry(ctx, fireID))
	fmt.Println(cluster.attempts(fireID))
	// Output:
	// [failed]
	// [failed succeeded]
}

func ExampleRuns_Cancel() {
	ctx, cluster := newDemo()
	defer cluster.close()
	export := scheduler.NewKind[string]("export")
	started := make(chan string)
	cluster.serve(export.Handle(func(ctx context.Context, run *scheduler.Run[string]) error {
		started <- run.FireID
		<-ctx.Done()
		fmt.Println("told to stop:", errors.Is(context.Cause(ctx), scheduler.ErrCancelled))
		return ctx.Err()
	}))
	panicOn(cluster.Triggers().Create(ctx, export.Trigger("export", "", trigger.At(time.Now()))))

	fireID := <-started
	panicOn(cluster.Runs().Cancel(ctx, fireID))
	fmt.Println(cluster.wait(fireID).State)
	// Output:
	// told to stop: true
	// cancelled
}

// A handler that ignores its context can be given up, after which its writes are refused.
func ExampleRuns_Abandon() {
	ctx, cluster := newDemo()
	defer cluster.close()
	export := scheduler.NewKind[string]("export")
	started, wake, saved := make(chan string), make(chan struct{}), make(chan error)
	cluster.serve(export.Handle(func(ctx context.Context, run *scheduler.Run[string]) error {
		started <- run.FireID
		<-wake
		saved <- scheduler.StateOf[int](run).Save(context.WithoutCancel(ctx), 1)
		return nil
	}))
	panicOn(cluster.Triggers().Create(ctx, export.Trigger("export", "", trigger.At(time.Now()))))

	fireID := <-started
	panicOn(cluster.Runs().Abandon(ctx, fireID))
	fmt.Println(cluster.wait(fireID).State)
	close(wake)
	fmt.Println("fenced:", errors.Is(<-saved, scheduler.ErrFenced))
	// Output:
	// abandoned
	// fenced: true
}

func ExampleNodes_Standby() {
	ctx, cluster := newDemo()
	defer cluster.close()
	states := make(chan scheduler.NodeState, 10)
	id, _ := cluster.start(scheduler.Config{Listeners: []scheduler.Listener{func(event scheduler.Event) {
		if event, ok := event.(scheduler.NodeChanged); ok {
			states <- event.State
		}
	}}})
	fmt.Println(<-states)

	panicOn(cluster.Nodes().Standby(ctx, id))
	fmt.Println(<-states)
	panicOn(cluster.Nodes().Resume(ctx, id))
	fmt.Println(<-states)
	// Output:
	// running
	// standby
	// running
}

func ExampleClient_Status() {
	ctx, cluster := newDemo()
	defer cluster.close()
	fmt.Println("healthy without a node:", orPanic(cluster.Status(ctx)).Healthy)
	cluster.start(scheduler.Config{Name: "worker"})
	status := orPanic(cluster.Status(ctx))
	fmt.Println("healthy:", status.Healthy, status.Nodes[0].Name, status.Nodes[0].State)
	// Output:
	// healthy without a node: false
	// healthy: true worker running
}

// A run knows its trigger's previous slot, so windows of work meet exactly however late it starts.
func ExampleRunInfo_previous() {
	ctx, cluster := newDemo()
	defer cluster.close()
	rollUp := scheduler.NewKind[string]("roll-up")
	runs := make(chan scheduler.RunInfo, 2)
	cluster.serve(rollUp.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
		runs <- run.RunInfo
		return nil
	}))
	twice := rollUp.Trigger("roll-up", "", trigger.Every(50*time.Millisecond).Repeat(1).In("Asia/Tokyo"))
	panicOn(cluster.Triggers().Create(ctx, twice))

	first, second := <-runs, <-runs
	fmt.Println(first.Previous.IsZero(), second.ScheduledAt.Sub(second.Previous), second.Previous.Location())
	// Output: true 50ms Asia/Tokyo
}
