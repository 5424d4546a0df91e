// Package load is the work that the fault suite gives a cluster: its jobs, their handlers, and the edits
// made to them meanwhile.
package load

import (
	"cmp"
	"fmt"
	"time"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/chaos/internal/check"
	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
	"github.com/quartzite/quartzite/trigger"
)

// Load is what the driver and the nodes agree on.
type Load struct {
	// Start and End bound every trigger, so that a healthy cluster comes to rest by itself.
	Start, End ledger.Time
	Lease      time.Duration
	// Bulk is how many triggers fire an empty handler once a second.
	Bulk int
	// Pace is the interval of the busiest of the other triggers.
	Pace time.Duration
}

// Work tells a handler what to do.
type Work struct {
	For time.Duration `json:"for,omitzero"`
	// Failures is how many attempts fail.
	Failures int `json:"failures,omitzero"`
	// Revision changes with edits, and means nothing.
	Revision int `json:"revision,omitzero"`
}

var (
	plain         = scheduler.NewKind[Work]("plain")
	fenced        = scheduler.NewKind[Work]("fenced") // ends with a fenced write
	transactional = scheduler.NewKind[Work]("transactional")
	once          = scheduler.NewKind[Work]("once")
	novel         = scheduler.NewKind[Work]("novel") // known to version 2 only
)

var policies = []misfire.Policy{misfire.FireOnce, misfire.Skip, misfire.FireAll, misfire.FireLast(2)}

// stubborn retries for as long as it takes, so that a firing that ends in failure is a finding.
var stubborn = scheduler.JobOptions{MaxAttempts: 1000, Backoff: 50 * time.Millisecond, MaxBackoff: 500 * time.Millisecond}

// atMostOnce has less patience than the default two minutes, which would outlast a run.
func (l Load) atMostOnce() scheduler.JobOptions {
	return scheduler.JobOptions{AtMostOnce: true, Patience: l.Lease}
}

func (l Load) every(key string, interval time.Duration, policy misfire.Policy) scheduler.Trigger {
	return scheduler.Trigger{
		Key: key, Schedule: trigger.Every(interval), Start: l.Start.Time(), End: l.End.Time(),
		Misfire: policy, MisfireThreshold: l.Lease,
	}
}

// Manifest returns version 1 or 2 of the declared jobs. They differ in arguments, and in one job each.
func (l Load) Manifest(version int) scheduler.Manifest {
	var jobs []scheduler.Job
	add := func(kind scheduler.Kind[Work], key string, work Work, options scheduler.JobOptions, triggers, paces int, policy misfire.Policy) {
		work.Revision = version
		job := kind.Job(key, work, options)
		for i := range triggers {
			job.Triggers = append(job.Triggers, l.every(fmt.Sprint(key, "/", i), time.Duration(paces)*l.Pace, policy))
		}
		jobs = append(jobs, job)
	}
	short, long := Work{For: l.Pace / 4}, Work{For: l.Pace}
	// What takes turns must not owe a long backlog, or a starved cluster would take long to come to rest.
	for i, policy := range []misfire.Policy{misfire.FireOnce, misfire.Skip, misfire.FireAll.Within(5 * l.Lease), misfire.FireLast(2)} {
		add(fenced, fmt.Sprint("exclusive/", i), short, scheduler.JobOptions{}, 2, 2, policy)
	}
	add(fenced, "long", Work{For: 3 * l.Lease}, scheduler.JobOptions{}, 1, 2, misfire.FireOnce)
	add(fenced, "limited", long, scheduler.JobOptions{Limit: 3}, 5, 2, misfire.FireOnce)
	add(fenced, "overlapping", Work{For: 3 * l.Pace}, scheduler.JobOptions{Overlap: scheduler.OverlapAllow}, 1, 1, misfire.FireAll)
	add(fenced, "skipping", Work{For: 3 * l.Pace / 2}, scheduler.JobOptions{Overlap: scheduler.OverlapSkip}, 1, 1, misfire.FireOnce)
	add(fenced, "replacing", Work{For: 5 * l.Pace}, scheduler.JobOptions{Overlap: scheduler.OverlapReplace}, 1, 4, misfire.FireOnce)
	add(fenced, "sticky", short, scheduler.JobOptions{Sticky: true}, 1, 2, misfire.FireOnce)
	add(fenced, "sharded", long, scheduler.JobOptions{Shards: 4}, 1, 2, misfire.FireOnce)
	add(plain, "broadcast", short, scheduler.JobOptions{Broadcast: true}, 1, 4, misfire.FireOnce)
	add(plain, "retried", Work{Failures: 2}, stubborn, 1, 10, misfire.FireAll)
	add(plain, "follower", Work{}, scheduler.JobOptions{After: []string{"sticky"}}, 0, 0, misfire.FireOnce)
	add(once, "once", long, l.atMostOnce(), 1, 2, misfire.FireOnce)
	add(transactional, "transactional", short, stubborn, 1, 4, misfire.FireAll)
	if version == 1 {
		add(plain, "retiring", short, scheduler.JobOptions{}, 1, 2, misfire.FireOnce)
	} else {
		add(novel, "novel", short, scheduler.JobOptions{}, 1, 2, misfire.FireLast(2))
	}
	jobs = append(jobs, fenced.Job("delayed", short, scheduler.JobOptions{}, scheduler.Trigger{
		Schedule: trigger.FixedDelay(l.Pace), Start: l.Start.Time(), End: l.End.Time(),
	}))
	return scheduler.Manifest{Name: "chaos", Jobs: jobs}
}

func (l Load) declared() map[string]scheduler.Job {
	jobs := map[string]scheduler.Job{}
	for _, job := range append(l.Manifest(1).Jobs, l.Manifest(2).Jobs...) {
		jobs[job.Key] = job
	}
	return jobs
}

// Rules tells the checker what each job asked for.
func (l Load) Rules() map[string]check.Rule {
	rules := map[string]check.Rule{
		"plain": {Limit: 1}, "once": {Limit: 1, AtMostOnce: true}, "transactional": {Limit: 1, Transactional: true},
	}
	for key, job := range l.declared() {
		options := job.Options
		rule := check.Rule{
			Limit: cmp.Or(options.Limit, 1), AtMostOnce: options.AtMostOnce, Transactional: job.Kind == transactional.Name(),
			Replaceable: options.Overlap == scheduler.OverlapReplace, Shards: options.Shards, Broadcast: options.Broadcast,
		}
		if options.Overlap == scheduler.OverlapAllow {
			rule.Limit = 0
		}
		if len(options.After) > 0 {
			rule.Follows = options.After[0]
		} else if delay, ok := job.Triggers[0].Schedule.Delay(); ok {
			rule.Delay = delay
		}
		rules[key] = rule
	}
	return rules
}

// DeclaredGrids returns the slots of the declared triggers, given a time by which both versions were stored.
func (l Load) DeclaredGrids(stored ledger.Time) []check.Grid {
	var grids []check.Grid
	for _, job := range l.declared() {
		for _, t := range job.Triggers {
			if _, delayed := t.Schedule.Delay(); !delayed {
				grids = append(grids, gridOf(t, l.Start, stored))
			}
		}
	}
	return grids
}

// gridOf returns the slots of a trigger that was stored at some time between two others.
func gridOf(t scheduler.Trigger, asked, stored ledger.Time) check.Grid {
	every, _ := t.Schedule.Rate()
	end := ledger.TimeOf(t.End)
	return check.Grid{
		Trigger: t.Key, Start: ledger.TimeOf(t.Start), Every: every,
		Owed: check.Span{From: stored, To: end}, Possible: check.Span{From: asked, To: end},
	}
}
