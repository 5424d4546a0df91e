package scheduler_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// A job has any number of triggers, and each may have arguments of its own.
func ExampleKind_Job() {
	ctx, cluster := newDemo()
	defer cluster.close()
	backup := scheduler.NewKind[string]("backup")
	cluster.serve(backup.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
		fmt.Println(run.Trigger, "makes a", run.Args, "backup")
		return nil
	}))

	panicOn(cluster.Jobs().Create(ctx, backup.Job("backup", "partial", scheduler.JobOptions{},
		scheduler.Trigger{Key: "backup/yearly", Schedule: trigger.Cron("0 3 1 1 *")},
		backup.Trigger("backup/leap-day", "full", trigger.Cron("0 4 29 2 *")),
	)))
	for _, key := range []string{"backup/yearly", "backup/leap-day"} {
		cluster.wait(orPanic(cluster.Triggers().Fire(ctx, key, scheduler.FireOptions{})))
	}
	// Output:
	// backup/yearly makes a partial backup
	// backup/leap-day makes a full backup
}

// A one-off is one row, which goes when it fires. Its key can then be used again.
func ExampleKind_Trigger() {
	ctx, cluster := newDemo()
	defer cluster.close()
	remind := scheduler.NewKind[string]("remind")
	sent := make(chan string)
	cluster.serve(remind.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
		sent <- run.Args
		return nil
	}))

	for _, text := range []string{"your trial ends soon", "your trial has ended"} {
		panicOn(cluster.Triggers().Create(ctx, remind.Trigger("trial/42", text, trigger.At(time.Now()))))
		fmt.Println(<-sent)
	}
	// Output:
	// your trial ends soon
	// your trial has ended
}

// An older binary refuses arguments that it cannot read in full.
func ExampleKind_Decode() {
	type Export struct{ Table string }
	export := scheduler.NewKind[Export]("export")
	fmt.Println(export.Decode(json.RawMessage(`{"Table": "orders"}`)))
	_, err := export.Decode(json.RawMessage(`{"Table": "orders", "Anonymize": true}`))
	fmt.Println(strings.Contains(err.Error(), `unknown field "Anonymize"`))
	// Output:
	// {orders} <nil>
	// true
}

// A batch is stored whole or not at all.
func ExampleTriggers_Create() {
	ctx, cluster := newDemo()
	defer cluster.close()
	digest := scheduler.NewKind[int]("digest")
	first, second := digest.Trigger("tenant/1", 1, trigger.Cron("@daily")), digest.Trigger("tenant/2", 2, trigger.Cron("@daily"))
	panicOn(cluster.Triggers().Create(ctx, first))

	err := cluster.Triggers().Create(ctx, second, first)
	fmt.Println("exists:", errors.Is(err, scheduler.ErrExists))
	_, err = cluster.Triggers().Get(ctx, "tenant/2")
	fmt.Println("nothing stored:", errors.Is(err, scheduler.ErrNotFound))

	fmt.Println("put:", cluster.Triggers().Put(ctx, second, first))
	// Output:
	// exists: true
	// nothing stored: true
	// put: <nil>
}

// Of two edits that start from the same version, only the first is stored.
func ExampleTriggers_Update() {
	ctx, cluster := newDemo()
	defer cluster.close()
	digest := scheduler.NewKind[int]("digest")
	panicOn(cluster.Triggers().Create(ctx, digest.Trigger("tenant/1", 1, trigger.Cron("0 9 * * *"))))
	read := orPanic(cluster.Triggers().Get(ctx, "tenant/1"))

	read.Schedule = trigger.Cron("0 10 * * *")
	fmt.Println(cluster.Triggers().Update(ctx, read))
	read.Schedule = trigger.Cron("0 11 * * *")
	fmt.Println("conflict:", errors.Is(cluster.Triggers().Update(ctx, read), scheduler.ErrConflict))
	fmt.Println(orPanic(cluster.Triggers().Get(ctx, "tenant/1")).Schedule)
	// Output:
	// <nil>
	// conflict: true
	// 0 10 * * *
}

// A listing can be iterated whole, or served a page at a time.
func ExampleTriggers_List() {
	ctx, cluster := newDemo()
	defer cluster.close()
	digest := scheduler.NewKind[string]("digest")
	for _, key := range []string{"acme/a", "acme/b", "acme/c", "zeta/a"} {
		panicOn(cluster.Triggers().Create(ctx, digest.Trigger(key, "", trigger.Cron("@daily"))))
	}

	filter := scheduler.TriggerFilter{Prefix: "acme/", Limit: 2}
	for page := 1; page <= 2; page++ {
		for t, err := range cluster.Triggers().List(ctx, filter) {
			panicOn(err)
			fmt.Println("page", page, t.Key, t.Status.State)
			filter.After = t.Key
		}
	}
	// Output:
	// page 1 acme/a active
	// page 1 acme/b active
	// page 2 acme/c active
}

func ExampleJobs_DeletePrefix() {
	ctx, cluster := newDemo()
	defer cluster.close()
	export := scheduler.NewKind[string]("export")
	for _, key := range []string{"acme/orders", "acme/users", "zeta/orders"} {
		panicOn(cluster.Jobs().Create(ctx, export.Job(key, "", scheduler.JobOptions{})))
	}

	deleted, stillRunning, err := cluster.Jobs().DeletePrefix(ctx, "acme/")
	fmt.Println(deleted, len(stillRunning), err)
	for _, job := range orPanic(scheduler.Collect(cluster.Jobs().List(ctx, scheduler.JobFilter{}))) {
		fmt.Println(job.Key)
	}
	// Output:
	// 2 0 <nil>
	// zeta/orders
}

func ExampleDefinitionError() {
	ctx, cluster := newDemo()
	defer cluster.close()
	digest := scheduler.NewKind[string]("digest")

	err := cluster.Triggers().Create(ctx, digest.Trigger("tenant/1", "", trigger.Cron("0 25 * * *")))
	definition, _ := errors.AsType[*scheduler.DefinitionError](err)
	mistake, _ := errors.AsType[*trigger.ParseError](err)
	fmt.Println(definition.Trigger, mistake.Field, mistake.Text)

	err = cluster.Triggers().Create(ctx, digest.Trigger("tenant/1", strings.Repeat("x", 2<<20), trigger.Cron("@daily")))
	fmt.Println("too large:", errors.Is(err, scheduler.ErrTooLarge))
	err = cluster.Triggers().Create(ctx, digest.Trigger("tenant/1", "", trigger.Cron("0 0 30 2 *")))
	fmt.Println("never fires:", errors.Is(err, trigger.ErrNeverFires))
	// Output:
	// tenant/1 hour 25
	// too large: true
	// never fires: true
}

// Changing a calendar moves the triggers that use it.
func ExampleCalendars_Put() {
	ctx, cluster := newDemo()
	defer cluster.close()
	preview := func() {
		var days []string
		for _, slot := range orPanic(cluster.Triggers().Preview(ctx, "settle", 3)) {
			days = append(days, slot.Format("Mon 2 Jan"))
		}
		fmt.Println(strings.Join(days, ", "))
	}
	weekends := calendar.Weekly(time.Saturday, time.Sunday)
	panicOn(cluster.Calendars().Put(ctx, "bank", weekends.In("Europe/London")))

	settle := scheduler.NewKind[string]("settle").Trigger("settle", "", trigger.Cron("0 9 * * *").In("Europe/London"))
	settle.Calendar, settle.Start = "bank", time.Date(2099, time.December, 24, 0, 0, 0, 0, time.UTC)
	panicOn(cluster.Triggers().Create(ctx, settle))
	preview()

	panicOn(cluster.Calendars().Put(ctx, "bank", calendar.Annual("12-25").Base(weekends).In("Europe/London")))
	preview()
	// Output:
	// Thu 24 Dec, Fri 25 Dec, Mon 28 Dec
	// Thu 24 Dec, Mon 28 Dec, Tue 29 Dec
}

func ExampleCalendars_Delete() {
	ctx, cluster := newDemo()
	defer cluster.close()
	panicOn(cluster.Calendars().Put(ctx, "weekends", calendar.Weekly(time.Saturday, time.Sunday)))
	settle := scheduler.NewKind[string]("settle").Trigger("settle", "", trigger.Cron("@daily"))
	settle.Calendar = "weekends"
	panicOn(cluster.Triggers().Create(ctx, settle))

	fmt.Println("in use:", errors.Is(cluster.Calendars().Delete(ctx, "weekends"), scheduler.ErrInUse))
	orPanic(cluster.Triggers().Delete(ctx, "settle"))
	fmt.Println(cluster.Calendars().Delete(ctx, "weekends"))
	// Output:
	// in use: true
	// <nil>
}

// A slot that its policy drops leaves a record.
func ExampleMisfired() {
	ctx, cluster := newDemo()
	defer cluster.close()
	greet := scheduler.NewKind[string]("greet")
	missed := make(chan string, 1)
	cluster.start(scheduler.Config{
		Handlers: []scheduler.Handler{greet.Handle(func(context.Context, *scheduler.Run[string]) error { return nil })},
		Listeners: []scheduler.Listener{func(event scheduler.Event) {
			if event, ok := event.(scheduler.Misfired); ok {
				missed <- event.Misfire.ID
			}
		}},
	})

	late := greet.Trigger("new-year", "", trigger.At(time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)))
	late.Misfire = misfire.Skip
	panicOn(cluster.Triggers().Create(ctx, late))
	record := orPanic(cluster.Misfires().Get(ctx, <-missed))
	fmt.Println(record.Trigger, record.Count, record.First.Format(time.DateOnly), record.Reason)
	// Output: new-year 1 2020-01-01 late
}

// A declared job is changed by a deploy, not through the client. While two versions run, the newer one counts.
func ExampleManifest() {
	ctx, cluster := newDemo()
	defer cluster.close()
	report := scheduler.NewKind[string]("report")
	release := func(cron string) scheduler.Config {
		job := report.Job("report", "", scheduler.JobOptions{}, scheduler.Trigger{Schedule: trigger.Cron(cron)})
		return scheduler.Config{Manifest: scheduler.Manifest{Name: "billing", Jobs: []scheduler.Job{job}}}
	}
	stored := func() scheduler.Trigger { return orPanic(cluster.Triggers().Get(ctx, "report")) }

	cluster.start(release("0 9 * * *"))
	_, err := cluster.Jobs().Delete(ctx, "report")
	fmt.Println("declared:", errors.Is(err, scheduler.ErrDeclared))
	_, stopNew := cluster.start(release("0 10 * * *"))
	fmt.Println("deployed:", stored().Schedule)
	cluster.start(release("0 9 * * *"))
	fmt.Println("an old node restarts:", stored().Schedule)

	stopNew()
	for stored().Schedule.Equal(trigger.Cron("0 10 * * *")) {
		time.Sleep(10 * time.Millisecond)
	}
	fmt.Println("rolled back:", stored().Schedule)
	// Output:
	// declared: true
	// deployed: 0 10 * * *
	// an old node restarts: 0 10 * * *
	// rolled back: 0 9 * * *
}

func ExampleClient_Diff() {
	ctx, cluster := newDemo()
	defer cluster.close()
	report := scheduler.NewKind[string]("report")
	job := func(key, team string) scheduler.Job { return report.Job(key, team, scheduler.JobOptions{}) }
	cluster.start(scheduler.Config{Manifest: scheduler.Manifest{Name: "billing", Jobs: []scheduler.Job{job("a", "ops"), job("b", "ops")}}})

	next := scheduler.Manifest{Name: "billing", Jobs: []scheduler.Job{job("b", "sales"), job("c", "ops")}}
	for _, change := range orPanic(cluster.Diff(ctx, next)) {
		fmt.Println(change.Subject, change.Key, change.Action)
	}
	// Unordered output:
	// job a retired
	// job b updated
	// job c created
}
