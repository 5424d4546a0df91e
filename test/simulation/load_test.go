package simulation

import (
	"context"
	"database/sql"
	"errors"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

const (
	// A job has slotCount slots, one each interval.
	slotCount = 4
	interval  = 2 * time.Second
	delay     = time.Second // of the fixed-delay job
	shards    = 3
)

var work = scheduler.NewKind[string]("work")

// job is one kind of load.
type job struct {
	key     string
	options scheduler.JobOptions
	// triggers is how many fire it, at the same instants.
	triggers   int
	fixedDelay bool
	// mayMiss gives it a policy under which late slots are dropped.
	mayMiss bool
	// failures is how many attempts fail before one succeeds.
	failures      int
	transactional bool
}

// loads lists what a schedule picks from. Jobs that belong together are one load.
var loads = [][]job{
	{{key: "exclusive", triggers: 2}},
	{{key: "missing", triggers: 1, mayMiss: true}},
	{{key: "skipping", triggers: 1, mayMiss: true, options: scheduler.JobOptions{Overlap: scheduler.OverlapSkip}}},
	{{key: "limited", triggers: 3, options: scheduler.JobOptions{Limit: 2}}},
	{{key: "fixed-delay", triggers: 1, fixedDelay: true}},
	{{key: "at-most-once", triggers: 1, options: scheduler.JobOptions{AtMostOnce: true, Patience: 7 * time.Second}}},
	{{key: "sharded", triggers: 1, options: scheduler.JobOptions{Shards: shards}}},
	{{key: "sticky", triggers: 1, options: scheduler.JobOptions{Sticky: true}}},
	{{key: "retried", triggers: 1, failures: 1, options: scheduler.JobOptions{Backoff: 300 * time.Millisecond}}},
	{{key: "transactional", triggers: 1, transactional: true, options: scheduler.JobOptions{Backoff: 300 * time.Millisecond}}},
	{{key: "parent", triggers: 1}, {key: "follow-up", options: scheduler.JobOptions{After: []string{"parent"}}}},
}

func pickJobs(dice *rand.Rand) []job {
	order := dice.Perm(len(loads))
	return slices.Concat(loads[order[0]], loads[order[1]])
}

func (j job) triggerKey(i int) string { return j.key + "/" + strconv.Itoa(i) }

func (j job) define(first time.Time, dice *rand.Rand) scheduler.Job {
	defined := work.Job(j.key, "", j.options)
	for i := range j.triggers {
		t := scheduler.Trigger{Key: j.triggerKey(i), Start: first, Schedule: trigger.Every(interval).Repeat(slotCount - 1), Misfire: misfire.FireAll}
		if j.fixedDelay {
			t.Schedule = trigger.FixedDelay(delay).Repeat(slotCount - 1)
		}
		if j.mayMiss {
			t.Misfire, t.MisfireThreshold = []misfire.Policy{misfire.Skip, misfire.FireOnce}[dice.IntN(2)], time.Second
		}
		defined.Triggers = append(defined.Triggers, t)
	}
	return defined
}

// entry is one call of a handler, as it saw it.
type entry struct {
	scheduler.RunInfo
	start, end time.Time
	err        error
	// beside is the calls of the same job that were running when this one started.
	beside []*entry
}

// ledger is the handlers' own record, in the order in which they started.
type ledger struct {
	seed uint64
	jobs []job
	db   *sql.DB

	mu      sync.Mutex
	entries []*entry
}

func (l *ledger) handle(ctx context.Context, run *scheduler.Run[string]) error {
	e := &entry{RunInfo: run.RunInfo, start: time.Now()}
	l.mu.Lock()
	for _, other := range l.entries {
		if other.Job == e.Job && other.end.IsZero() {
			e.beside = append(e.beside, other)
		}
	}
	l.entries = append(l.entries, e)
	l.mu.Unlock()

	err := l.work(ctx, run)
	l.mu.Lock()
	defer l.mu.Unlock()
	e.end, e.err = time.Now(), err
	return err
}

func (l *ledger) work(ctx context.Context, run *scheduler.Run[string]) error {
	select {
	case <-time.After(l.duration(run)):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	switch j := l.jobs[slices.IndexFunc(l.jobs, func(j job) bool { return j.key == run.Job })]; {
	case run.Attempt <= j.failures:
		return errors.New("a planned failure")
	case j.transactional:
		return l.book(ctx, run)
	}
	return nil
}

// duration depends only on the seed and the run. Some runs outlast a lease, so that a node that is cut off
// has something to cancel.
func (l *ledger) duration(run *scheduler.Run[string]) time.Duration {
	hash := fnv.New64()
	hash.Write([]byte(run.Job + run.Trigger + run.ScheduledAt.String() + strconv.Itoa(run.Shard) + strconv.Itoa(run.Attempt)))
	dice := rand.New(rand.NewPCG(l.seed, hash.Sum64()))
	const ms = time.Millisecond
	return []time.Duration{0, 0, 5 * ms, 100 * ms, 100 * ms, 700 * ms, 700 * ms, 1500 * ms, 2000 * ms, 7000 * ms}[dice.IntN(10)]
}

func (l *ledger) book(ctx context.Context, run *scheduler.Run[string]) error {
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if _, err := tx.ExecContext(ctx, `INSERT INTO effects VALUES (?)`, run.FireID); err != nil {
		return err
	}
	if err := run.Complete(ctx, sqlitestore.Tx(tx)); err != nil {
		return err
	}
	return tx.Commit()
}
