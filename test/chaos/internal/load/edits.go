package load

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/chaos/internal/check"
	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
	"github.com/quartzite/quartzite/trigger"
)

const (
	// Window is how far ahead of their slots the nodes claim firings.
	Window = 50 * time.Millisecond

	movingTriggers = 4
	oneOffsPerEdit = 6
	// persistence is how long a call that must succeed is tried.
	persistence = 2 * time.Minute
)

// Editor changes the definitions while they fire, and keeps track of which slots that leaves owed. It
// reaches the database directly, so a call that has returned cannot take effect later.
type Editor struct {
	Load
	Client *scheduler.Client
	DB     Database
	Random *rand.Rand

	// Grids are the slots of every trigger that the editor has stored, and Edits how many changes it made.
	Grids []check.Grid
	Edits int

	current map[string]int // the index in Grids of each moving trigger
	resumes []func(context.Context, scheduler.ResumeOptions) error
}

func bulkKey(i int) string   { return fmt.Sprintf("bulk/%d/%d", i%10, i) }
func movingKey(i int) string { return fmt.Sprint("moving/", i) }

// Begin stores the undeclared triggers.
func (e *Editor) Begin(ctx context.Context) error {
	e.current = map[string]int{}
	triggers := make([]scheduler.Trigger, e.Bulk)
	for i := range triggers {
		t := &triggers[i]
		*t = e.every(bulkKey(i), time.Second, policies[i%len(policies)])
		t.Kind, t.Start, t.MisfireThreshold = plain.Name(), t.Start.Add(time.Duration(i%3)*time.Second/3).Truncate(time.Millisecond), 3*e.Lease
	}
	asked := ledger.Now()
	if err := e.Client.Triggers().Create(ctx, triggers...); err != nil {
		return err
	}
	for _, t := range triggers {
		e.Grids = append(e.Grids, gridOf(t, asked, ledger.Now()))
	}
	return nil
}

// Run edits until the load ends, and leaves nothing paused.
func (e *Editor) Run(ctx context.Context) error {
	edits := []func(context.Context) error{e.addOneOffs, e.addOneOffs, e.addOneOffs, e.revise, e.reschedule, e.pause, e.resume}
	for Sleep(ctx, e.Pace/2) == nil && ledger.Now() < e.End {
		if err := edits[e.Random.IntN(len(edits))](ctx); err != nil {
			return err
		}
		e.Edits++
	}
	for len(e.resumes) > 0 {
		if err := e.resume(ctx); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// Persist repeats a call, through a restart of the database, until it gives nil or a tolerated error.
func Persist(ctx context.Context, call func() error, tolerated ...error) error {
	for began := time.Now(); ; {
		err := call()
		for _, target := range tolerated {
			if errors.Is(err, target) {
				return nil
			}
		}
		if err == nil || time.Since(began) > persistence || Sleep(ctx, 200*time.Millisecond) != nil {
			return err
		}
	}
}

// addOneOffs stores some in a transaction, which it may roll back. It is not repeated after an error,
// since a one-off that has fired leaves its key free.
func (e *Editor) addOneOffs(ctx context.Context) error {
	slot := ledger.Now().Add(time.Duration(e.Random.Int64N(int64(2*time.Second))) - time.Second/2)
	triggers := make([]scheduler.Trigger, oneOffsPerEdit)
	for i := range triggers {
		kind := []scheduler.Kind[Work]{plain, once, transactional}[i%3]
		triggers[i] = kind.Trigger(fmt.Sprint("one-off/", e.Edits, "/", i), Work{For: e.Pace}, trigger.At(slot.Time()))
	}
	rollBack := e.Random.IntN(5) == 0
	tx, err := e.DB.BeginTx(ctx, nil)
	if err != nil {
		return nil //nolint:nilerr // the database is down, and nothing was stored
	}
	defer tx.Rollback()
	if e.Client.WithTx(e.DB.wrap(tx)).Triggers().Create(ctx, triggers...) != nil || rollBack {
		return nil //nolint:nilerr // they have no grid, so they must not fire
	}
	grid := check.Grid{Start: slot, Possible: check.Span{From: slot, To: slot}}
	if tx.Commit() == nil {
		grid.Owed = grid.Possible
	}
	for _, t := range triggers {
		grid.Trigger = t.Key
		e.Grids = append(e.Grids, grid)
	}
	return nil
}

// revise changes everything about a trigger but its slots, so its outcome does not matter.
func (e *Editor) revise(ctx context.Context) error {
	key := bulkKey(e.Random.IntN(e.Bulk))
	priority, policy, jitter := e.Random.Int32N(10), policies[e.Random.IntN(len(policies))], time.Duration(e.Random.IntN(2))*e.Pace/5
	if t, err := e.Client.Triggers().Get(ctx, key); err == nil {
		t.Args, t.Priority, t.Misfire, t.Jitter = fmt.Appendf(nil, `{"revision":%d}`, e.Edits), priority, policy, jitter
		_ = e.Client.Triggers().Update(ctx, t)
	}
	return nil
}

// reschedule gives a trigger a new interval, in place or by deleting it first.
func (e *Editor) reschedule(ctx context.Context) error {
	t := e.every(movingKey(e.Random.IntN(movingTriggers)), time.Duration(1+e.Random.IntN(3))*e.Pace, policies[e.Random.IntN(len(policies))])
	t.Kind, t.Args = plain.Name(), fmt.Appendf(nil, `{"for":%d}`, e.Pace/2)
	t.Start = t.Start.Add(time.Duration(e.Edits+1) * time.Microsecond) // so that no two grids share a slot
	asked := ledger.Now()
	if e.Random.IntN(2) == 0 {
		if err := Persist(ctx, func() error { return second(e.Client.Triggers().Delete(ctx, t.Key)) }, scheduler.ErrNotFound); err != nil {
			return err
		}
	}
	if err := Persist(ctx, func() error { return e.Client.Triggers().Put(ctx, t) }, trigger.ErrNeverFires, trigger.ErrEnded); err != nil {
		return err
	}
	settled := ledger.Now().Add(Window)
	if i, ok := e.current[t.Key]; ok {
		old := &e.Grids[i]
		old.Owed.To, old.Possible.To = min(old.Owed.To, asked-1), min(old.Possible.To, settled)
		if settled.Add(3*e.Pace) > e.End { // the new schedule may have been refused, for having no slot
			old.Possible.To = e.End
		}
	}
	e.current[t.Key] = len(e.Grids)
	e.Grids = append(e.Grids, gridOf(t, asked, settled+1))
	return nil
}

func second[T any](_ T, err error) error { return err }

// pause pauses a trigger, a job or a group.
func (e *Editor) pause(ctx context.Context) error {
	if len(e.resumes) >= 3 {
		return e.resume(ctx)
	}
	var subject interface {
		Pause(ctx context.Context, key, reason string) ([]scheduler.RunRecord, error)
		Resume(ctx context.Context, key string, options scheduler.ResumeOptions) error
	}
	var key string
	switch jobs := e.Manifest(1).Jobs; e.Random.IntN(4) {
	case 0:
		subject, key = e.Client.Triggers(), bulkKey(e.Random.IntN(e.Bulk))
	case 1:
		subject, key = e.Client.Triggers(), movingKey(e.Random.IntN(movingTriggers))
	case 2:
		subject, key = e.Client.Jobs(), jobs[e.Random.IntN(len(jobs))].Key
	default:
		subject, key = e.Client.Groups(), []string{"bulk/3/", "exclusive/", "moving/", "one-off/"}[e.Random.IntN(4)]
	}
	e.resumes = append(e.resumes, func(ctx context.Context, options scheduler.ResumeOptions) error {
		return subject.Resume(ctx, key, options)
	})
	return Persist(ctx, func() error { return second(subject.Pause(ctx, key, "chaos")) }, scheduler.ErrNotFound)
}

// resume ends the oldest pause. Its subject may have been resumed or deleted since.
func (e *Editor) resume(ctx context.Context) error {
	if len(e.resumes) == 0 {
		return nil
	}
	resume, options := e.resumes[0], scheduler.ResumeOptions{SkipMissed: e.Random.IntN(3) == 0}
	e.resumes = e.resumes[1:]
	return Persist(ctx, func() error { return resume(ctx, options) }, scheduler.ErrNotFound, scheduler.ErrConflict)
}
