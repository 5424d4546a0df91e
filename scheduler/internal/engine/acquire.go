package engine

import (
	"context"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Acquirer takes work for one node. It is not safe for concurrent use.
type Acquirer struct {
	*Engine
	Spec   *model.NodeSpec
	Window time.Duration
	// Options returns the options of a kind's default job.
	Options func(kind string) *model.JobSpec
	// Accepts reports whether the node has what it needs to run a job of a kind that it handles.
	Accepts func(kind, job string) bool

	// unlocked holds jobs last seen to allow overlap. Locking their rows would make nodes take turns.
	unlocked map[string]bool
	// strikes counts the failures in a row of batches that held only the suspect.
	suspect suspect
	strikes int
}

// Source is a queue to take from.
type Source struct {
	Queue jobstore.Queue
	// Runs and Triggers are where each table's part of the queue starts, or Never to leave it alone.
	// Starting there spares the database a walk over the dead index entries of earlier firings.
	Runs, Triggers jobstore.Instant
	Limit          int
}

// Request says how much a node can take.
type Request struct {
	Sources []Source
	Now     jobstore.Instant // the database's time as the node reckons it, which decides only what is locked
	Workers int
	Room    map[string]int // the free workers of kinds that have a limit
	Uptime  time.Duration
}

// Haul is the result of one acquisition.
type Haul struct {
	Clock jobstore.Clock
	// Tasks are the runs that the node now owns. One whose result is already set needs no handler.
	Tasks []Task
	Rows  int // how many were locked, whatever became of them
	// Visited has one element for each source that was reached, in order.
	Visited []Visit
}

// Visit is what was found in a source.
type Visit struct {
	Source      // where to start next time
	Full   bool // there may be more
}

// Acquire locks what is due within the window, and claims what may start.
func (a *Acquirer) Acquire(ctx context.Context, request Request) (Haul, error) {
	var alone suspect
	var haul Haul
	err := a.writeUntimed(ctx, func(ctx context.Context, d *Desk) error {
		b := batch{Acquirer: a, Desk: d, request: request, horizon: request.Now.Add(a.Window), taken: map[string]int{}}
		visited, runs, triggers, err := b.take(ctx)
		if alone = suspectOf(runs, triggers); err == nil {
			err = d.readClock(ctx)
		}
		if b.horizon = d.Now.Add(a.Window); err == nil && len(runs)+len(triggers) > 0 {
			err = b.claim(ctx, runs, triggers)
		}
		haul = Haul{d.clock, b.tasks, len(runs) + len(triggers), visited}
		return err
	})
	a.blame(ctx, alone, err)
	return haul, err
}

// batch is the state of one acquisition.
type batch struct {
	*Acquirer
	*Desk
	request Request
	horizon jobstore.Instant

	lockedJobs   map[string]bool
	lockedKinds  map[string]bool
	busyTriggers map[string]bool
	seats        map[jobstore.Queue][]jobstore.Seat
	nodes        []model.Node
	taken        map[string]int // by kind, where it has a limit
	replaced     []int64
	owned        jobstore.Queue
	tasks        []Task
	fired        model.Run // the latest of a trigger, kept here to spare each an allocation
}

func (b *batch) take(ctx context.Context) (visited []Visit, runs []jobstore.Run, triggers []jobstore.Trigger, err error) {
	workers := b.request.Workers
	for _, source := range b.request.Sources {
		if workers == 0 {
			break
		}
		room := min(source.Limit, workers)
		workers -= room
		// Ownerless runs are firings that have already begun, so they go first.
		if runs, err = takeFront(ctx, b.Runs(), source.Queue, &source.Runs, b.horizon, &room, runs, runDue); err != nil {
			return nil, nil, nil, err
		}
		if triggers, err = takeFront(ctx, b.Triggers(), source.Queue, &source.Triggers, b.horizon, &room, triggers, triggerDue); err != nil {
			return nil, nil, nil, err
		}
		workers += room
		visited = append(visited, Visit{source, room == 0})
	}
	return visited, runs, triggers, nil
}

func runDue(r *jobstore.Run) jobstore.Instant         { return r.Due }
func triggerDue(t *jobstore.Trigger) jobstore.Instant { return t.Due }

// takeFront appends the front of a queue to rows, takes its length off room and moves from up to it.
func takeFront[K comparable, R any](
	ctx context.Context, table jobstore.Queued[K, R], queue jobstore.Queue, from *jobstore.Instant, to jobstore.Instant,
	room *int, rows []R, due func(*R) jobstore.Instant,
) ([]R, error) {
	if *from > to || *room == 0 {
		return rows, nil
	}
	front, err := table.Take(ctx, jobstore.Range{Queue: queue, From: *from, To: to, Limit: *room}, jobstore.Skip)
	if *room -= len(front); *room > 0 {
		*from = jobstore.Never
	} else {
		*from = due(&front[0])
	}
	if rows == nil {
		return front, err
	}
	return append(rows, front...), err
}

func (b *batch) claim(ctx context.Context, runRows []jobstore.Run, triggerRows []jobstore.Trigger) error {
	runs := Map(runRows, model.ReadRun)
	if err := b.lockJobs(ctx, runs, triggerRows); err != nil {
		return err
	}
	if err := b.lockDefaultLanes(ctx, runs); err != nil {
		return err
	}
	if err := b.countSeats(ctx, runs, triggerRows); err != nil {
		return err
	}
	triggers, err := b.readyTriggers(ctx, triggerRows)
	if err != nil {
		return err
	}
	b.tasks = make([]Task, 0, len(runs)+len(triggers))
	b.newRuns = make([]jobstore.Run, 0, len(triggers))
	for i := range runs {
		if err := b.admitRun(ctx, &runs[i]); err != nil {
			return err
		}
	}
	if len(triggers) > 0 && triggers[0].Timeline.Schedule.IsOneOff() {
		b.spentTriggers, b.report.Finished = slices.Grow(b.spentTriggers, len(triggers)), slices.Grow(b.report.Finished, len(triggers))
	} else {
		b.movedTriggers = slices.Grow(b.movedTriggers, len(triggers))
	}
	for _, t := range triggers {
		if err := b.admitTrigger(ctx, t); err != nil {
			return err
		}
	}
	if err := b.Flush(ctx); err != nil {
		return err
	}
	if err := b.cancelReplaced(ctx); err != nil {
		return err
	}
	return b.lendArgs(ctx)
}

// readyTriggers examines the triggers, queues those that cannot fire now and returns the others.
func (b *batch) readyTriggers(ctx context.Context, rows []jobstore.Trigger) ([]*model.Trigger, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	triggers, err := b.DecodeTriggers(ctx, rows)
	if err != nil {
		return nil, err
	}
	pauses, err := b.GroupPauses(ctx)
	if err != nil {
		return nil, err
	}
	ready := make([]*model.Trigger, 0, len(triggers))
	for i := range triggers {
		t := &triggers[i]
		polled := t.Queue
		if b.examine(t, pauses) && t.Queue == polled && t.Due <= b.horizon {
			if b.Accepts(t.Kind, t.Job) {
				ready = append(ready, t)
				continue
			}
			t.Shelve("the nodes that handle its kind do not declare its job", b.Now)
		}
		if t.State.Held { // it was woken for a seat that it now leaves to the next in line
			b.Settle(b.options(t.Kind, t.Job).Lane(t.Job, t.Key))
			t.State.Held = t.Due <= b.Now
		}
		b.SaveTrigger(t)
	}
	return ready, nil
}

// options returns the options under which a kind's work on a job runs.
func (b *batch) options(kind, job string) *model.JobSpec {
	if stored := b.Job(job); stored != nil {
		return stored.Options
	}
	return b.Options(kind)
}

// lendArgs gives parts the arguments of their firing, which are stored only once.
func (b *batch) lendArgs(ctx context.Context) error {
	var ids []int64
	for i := range b.tasks {
		if whole := b.tasks[i].State.PartOf; whole != 0 {
			ids = append(ids, whole)
		}
	}
	wholes, err := b.Runs().Get(ctx, slices.Compact(ids), jobstore.NoLock)
	for _, whole := range wholes {
		for i := range b.tasks {
			if b.tasks[i].State.PartOf == whole.ID {
				b.tasks[i].Args = whole.Args
			}
		}
	}
	return err
}
