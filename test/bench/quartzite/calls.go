package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/mysqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/pgstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// calls times every client call and every command, in milliseconds, among n triggers and history rows, and
// a tenth as many jobs and misfires.
func (b *bench) calls(ctx context.Context, n int) figures {
	if n < 1000 {
		log.Fatal("calls needs an N of at least 1000")
	}
	b.storeJobsAndMisfires(ctx, n/10)
	b.stored, b.history = n, n
	b.storeBallast(ctx)
	ctl := b.newQuartzctl(ctx)
	defer ctl.remove()
	b.startNode(ctx, scheduler.Config{})
	s := subjects{
		node:    must(b.client.Nodes().List(ctx))[0].ID,
		misfire: must(scheduler.Collect(b.client.Misfires().List(ctx, scheduler.MisfireFilter{Limit: 1})))[0].ID,
	}
	measured := figures{}
	for _, c := range append(b.commands(ctx, ctl, s), b.clientCalls(ctx, n, s)...) {
		measured[c.name] = median(repeats, c.run)
	}
	return measured
}

// subjects are the ids of stored things that calls ask about.
type subjects struct{ node, misfire string }

// Each call is made this often, and is told which time it is, so that it can use a key of its own.
const repeats = 5

type call struct {
	name string
	run  func(i int)
}

func (b *bench) clientCalls(ctx context.Context, n int, s subjects) []call {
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
		{"Runs.Wait", func(i int) { must(runs.Wait(ctx, fired[i])) }},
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
		{"Jobs.Get+Update", func(i int) {
			j := must(jobs.Get(ctx, name("j", i)))
			j.Options.Timeout = time.Hour
			check(jobs.Update(ctx, j))
		}},
		{"Jobs.List", func(int) { must(scheduler.Collect(jobs.List(ctx, scheduler.JobFilter{Limit: page}))) }},
		{"Jobs.Pause", func(i int) { must(jobs.Pause(ctx, name("j", i), "")) }},
		{"Jobs.Resume", func(i int) { check(jobs.Resume(ctx, name("j", i), resume)) }},
		{"Jobs.Fire", func(i int) { must(jobs.Fire(ctx, name("j", i), fire)) }},
		{"Jobs.Delete", func(i int) { must(jobs.Delete(ctx, name("j", i))) }},
		{"Jobs.DeletePrefix", func(i int) { _, _, err := jobs.DeletePrefix(ctx, fmt.Sprintf("past/00000%d", i)); check(err) }},
		{"Groups.Pause", func(i int) { must(c.Groups().Pause(ctx, fmt.Sprintf("future/00000%d", repeats+i), "")) }},
		{"Groups.Paused", func(int) { must(c.Groups().Paused(ctx)) }},
		{"Groups.Resume", func(i int) { check(c.Groups().Resume(ctx, fmt.Sprintf("future/00000%d", repeats+i), resume)) }},
		{"Groups.Pause+Resume of everything", func(int) {
			must(c.Groups().Pause(ctx, "", ""))
			check(c.Groups().Resume(ctx, "", resume))
		}},
		{"Calendars.Put", func(i int) { check(c.Calendars().Put(ctx, name("c", i/2), calendar.Monthly(i+1))) }},
		{"Calendars.Get", func(int) { must(c.Calendars().Get(ctx, name("c", 0))) }},
		{"Calendars.List", func(int) { must(scheduler.Collect(c.Calendars().List(ctx, ""))) }},
		{"Calendars.Put+Delete", func(int) {
			check(c.Calendars().Put(ctx, "brief", calendar.Monthly(1)))
			check(c.Calendars().Delete(ctx, "brief"))
		}},
		{"Misfires.List", func(int) { must(scheduler.Collect(c.Misfires().List(ctx, scheduler.MisfireFilter{Limit: page}))) }},
		{"Misfires.Get", func(int) { must(c.Misfires().Get(ctx, s.misfire)) }},
		{"Nodes.List", func(int) { must(c.Nodes().List(ctx)) }},
		{"Nodes.Get", func(int) { must(c.Nodes().Get(ctx, s.node)) }},
		{"Nodes.Standby+Resume", func(int) {
			check(c.Nodes().Standby(ctx, s.node))
			check(c.Nodes().Resume(ctx, s.node))
		}},
		{"Locks.Do", func(i int) { b.holdLock(ctx, name("l", i)) }},
		{"Locks.TryDo", func(int) { must(c.Locks().TryDo(ctx, "free", scheduler.LockOptions{}, nothingLocked)) }},
		{"Locks.Get", func(i int) { must(c.Locks().Get(ctx, name("l", i))) }},
		{"Locks.List", func(int) { must(scheduler.Collect(c.Locks().List(ctx, ""))) }},
		{"Locks.Release", func(i int) { check(c.Locks().Release(ctx, name("l", i))) }},
		{"WithTx", func(i int) {
			tx := must(b.db.BeginTx(ctx, nil))
			check(c.WithTx(b.callerTx(tx)).Triggers().Create(ctx, kind.Trigger(name("tx", i), args{}, daily)))
			check(tx.Commit())
		}},
		{"Adopt", func(i int) {
			adopted := scheduler.AdoptedTrigger{Trigger: kind.Trigger(name("a", i), args{}, daily)}
			if result := must(c.Adopt(ctx, scheduler.Adoption{Source: name("a", i), Triggers: []scheduler.AdoptedTrigger{adopted}}))[0]; result.Reason != "" {
				log.Fatal("Adopt: ", result.Reason)
			}
		}},
		{"Status", func(int) { must(c.Status(ctx)) }},
		{"Activity", func(int) { must(c.Activity(ctx, 60)) }},
		{"Diff", func(int) {
			must(c.Diff(ctx, scheduler.Manifest{Name: "m", Jobs: []scheduler.Job{kind.Job("d", args{}, scheduler.JobOptions{})}}))
		}},
	}
}

func nothingLocked(context.Context, int64) error { return nil }

func (b *bench) holdLock(ctx context.Context, name string) {
	check(b.client.Locks().Do(ctx, name, scheduler.LockOptions{MinHold: time.Hour}, nothingLocked))
}

func (b *bench) callerTx(tx *sql.Tx) jobstore.CallerTx {
	switch {
	case strings.HasPrefix(b.url, "sqlite:"):
		return sqlitestore.Tx(tx)
	case strings.HasPrefix(b.url, "mysql:"):
		return mysqlstore.Tx(tx)
	}
	return pgstore.SQLTx(tx)
}
