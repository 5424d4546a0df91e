package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// calls times every client call and every command, in milliseconds, among n triggers and n history rows.
func (b *bench) calls(ctx context.Context, n int) figures {
	b.stored, b.history = n, n
	b.storeBallast(ctx)
	b.analyze(ctx)
	measured := figures{}
	for _, part := range []func(context.Context, int) []call{b.clientCalls, b.commands} {
		for _, c := range part(ctx, n) {
			measured[c.name] = median(repeats, c.run)
		}
	}
	return measured
}

// Each call is made this often, and is told which time it is, so that it can use a key of its own.
const repeats = 5

type call struct {
	name string
	run  func(i int)
}

func (b *bench) clientCalls(ctx context.Context, n int) []call {
	const page = 100
	c, kind, daily := b.client, b.kind[0], trigger.Cron("0 0 3 * * ?")
	triggers, jobs, runs := c.Triggers(), c.Jobs(), c.Runs()
	name := func(group string, i int) string { return fmt.Sprintf("%s/%d", group, i) }
	middle, resume, fire := fmt.Sprintf("future/%07d", n/2), scheduler.ResumeOptions{}, scheduler.FireOptions{}
	var fired [repeats]string
	listTriggers := func(f scheduler.TriggerFilter) func(int) {
		f.Limit = page
		return func(int) { must(scheduler.Collect(triggers.List(ctx, f))) }
	}
	listRuns := func(f scheduler.RunFilter) func(int) {
		f.Limit = page
		return func(int) { must(scheduler.Collect(runs.List(ctx, f))) }
	}
	return []call{
		{"Triggers.Create", func(i int) { check(triggers.Create(ctx, kind.Trigger(name("t", i), args{}, daily))) }},
		{"Triggers.Put", func(i int) { check(triggers.Put(ctx, kind.Trigger(name("t", i), args{Num: 1}, daily))) }},
		{"Triggers.Get", func(int) { must(triggers.Get(ctx, middle)) }},
		{"Triggers.Get+Update", func(i int) {
			t := must(triggers.Get(ctx, name("t", i)))
			t.Priority++
			check(triggers.Update(ctx, t))
		}},
		{"Triggers.List", listTriggers(scheduler.TriggerFilter{After: middle})},
		{"Triggers.List by state", listTriggers(scheduler.TriggerFilter{State: scheduler.TriggerPaused})},
		{"Triggers.List by an absent kind", listTriggers(scheduler.TriggerFilter{Kind: "absent"})},
		{"Triggers.Upcoming", func(int) { must(triggers.Upcoming(ctx, time.Now().AddDate(2, 0, 0), page)) }},
		{"Triggers.Preview", func(i int) { must(triggers.Preview(ctx, name("t", i), 10)) }},
		{"Triggers.Explain", func(i int) { must(triggers.Explain(ctx, name("t", i), time.Time{})) }},
		{"Triggers.Pause", func(i int) { must(triggers.Pause(ctx, name("t", i), "")) }},
		{"Triggers.Resume", func(i int) { check(triggers.Resume(ctx, name("t", i), resume)) }},
		{"Triggers.Fire", func(i int) { fired[i] = must(triggers.Fire(ctx, name("t", i), fire)) }},
		{"Triggers.Backfill", func(i int) {
			must(triggers.Backfill(ctx, name("t", i), time.Now().AddDate(0, 0, -30), time.Now(), fire))
		}},
		{"Runs.Cancel", func(i int) { check(runs.Cancel(ctx, fired[i])) }},
		{"Runs.Retry", func(i int) { check(runs.Retry(ctx, fired[i])) }},
		{"Runs.Abandon", func(i int) { check(runs.Abandon(ctx, fired[i])) }},
		{"Runs.Attempts", func(i int) { must(runs.Attempts(ctx, fired[i])) }},
		{"Runs.List", listRuns(scheduler.RunFilter{To: time.Now()})},
		{"Runs.List by trigger", listRuns(scheduler.RunFilter{Trigger: "past/0000001"})},
		{"Runs.List of failures", listRuns(scheduler.RunFilter{States: []scheduler.RunState{scheduler.RunFailed}})},
		{"Runs.List by an absent prefix", listRuns(scheduler.RunFilter{Prefix: "absent/"})},
		{"Triggers.Delete", func(i int) { must(triggers.Delete(ctx, name("t", i))) }},
		{"Triggers.DeletePrefix", func(i int) { _, _, err := triggers.DeletePrefix(ctx, fmt.Sprintf("future/00000%d", i)); check(err) }},
		{"Jobs.Create", func(i int) {
			check(jobs.Create(ctx, kind.Job(name("j", i), args{}, scheduler.JobOptions{}, scheduler.Trigger{Schedule: daily})))
		}},
		{"Jobs.Put", func(i int) { check(jobs.Put(ctx, kind.Job(name("j", i), args{Num: 1}, scheduler.JobOptions{}))) }},
		{"Jobs.Get", func(i int) { must(jobs.Get(ctx, name("j", i))) }},
		{"Jobs.List", func(int) { must(scheduler.Collect(jobs.List(ctx, scheduler.JobFilter{Limit: page}))) }},
		{"Jobs.Pause", func(i int) { must(jobs.Pause(ctx, name("j", i), "")) }},
		{"Jobs.Resume", func(i int) { check(jobs.Resume(ctx, name("j", i), resume)) }},
		{"Jobs.Fire", func(i int) { must(jobs.Fire(ctx, name("j", i), fire)) }},
		{"Jobs.Delete", func(i int) { must(jobs.Delete(ctx, name("j", i))) }},
		{"Groups.Pause+Resume of everything", func(int) {
			must(c.Groups().Pause(ctx, "", ""))
			check(c.Groups().Resume(ctx, "", resume))
		}},
		{"Calendars.Put", func(i int) { check(c.Calendars().Put(ctx, name("c", i/2), calendar.Monthly(i+1))) }},
		{"Calendars.List", func(int) { must(scheduler.Collect(c.Calendars().List(ctx, ""))) }},
		{"Calendars.Put+Delete", func(int) {
			check(c.Calendars().Put(ctx, "brief", calendar.Monthly(1)))
			check(c.Calendars().Delete(ctx, "brief"))
		}},
		{"Misfires.List", func(int) { must(scheduler.Collect(c.Misfires().List(ctx, scheduler.MisfireFilter{Limit: page}))) }},
		{"Nodes.List", func(int) { must(c.Nodes().List(ctx)) }},
		{"Locks.Do", func(int) {
			check(c.Locks().Do(ctx, "l", scheduler.LockOptions{}, func(context.Context, int64) error { return nil }))
		}},
		{"Status", func(int) { must(c.Status(ctx)) }},
		{"Activity", func(int) { must(c.Activity(ctx, 60)) }},
		{"Diff", func(int) {
			must(c.Diff(ctx, scheduler.Manifest{Name: "m", Jobs: []scheduler.Job{kind.Job("d", args{}, scheduler.JobOptions{})}}))
		}},
	}
}

// commands times whole runs of quartzctl, from the start of the process.
func (b *bench) commands(ctx context.Context, n int) (calls []call) {
	binary := filepath.Join(must(os.UserCacheDir()), "quartzite", "bench", "quartzctl")
	must(exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/quartzite/quartzite/cmd/quartzctl").Output())
	check(b.client.Jobs().Create(ctx, b.kind[0].Job("JOB", args{}, scheduler.JobOptions{})))
	b.startNode(ctx, scheduler.Config{}) // so that the cluster is healthy
	for _, line := range []string{
		"next @daily", "migrate status", "migrate up", "status",
		"triggers list --limit 100", "triggers show KEY", "triggers explain KEY", "triggers pause KEY", "triggers resume KEY", "triggers fire KEY",
		"jobs list", "jobs show JOB", "jobs fire JOB", "runs list --limit 100", "misfires list", "nodes list", "calendars list", "locks list",
		"triggers delete KEY",
	} {
		calls = append(calls, call{"quartzctl " + line, func(i int) {
			command := exec.CommandContext(ctx, binary, strings.Fields(strings.ReplaceAll(line, "KEY", fmt.Sprintf("future/%07d", n/2+i)))...)
			command.Env, command.Stderr = append(os.Environ(), "QUARTZ_DB="+b.url), os.Stderr
			must(command.Output())
		}})
	}
	return calls
}
