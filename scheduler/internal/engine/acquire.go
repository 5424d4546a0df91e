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

// Visit is what was found in a source: where to start next time, and how much of its limit was left.
type Visit struct{ Source }

// Full reports whether there may be more.
func (v Visit) Full() bool { return v.Limit == 0 }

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

// take goes through the sources in waves, each of as many as the workers that are left could serve in full.
func (b *batch) take(ctx context.Context) (visited []Visit, runs []jobstore.Run, triggers []jobstore.Trigger, err error) {
	sources := b.request.Sources
	for len(visited) < len(sources) && len(runs)+len(triggers) < b.request.Workers {
		first := len(visited)
		for workers := b.request.Workers - len(runs) - len(triggers); workers > 0 && len(visited) < len(sources); {
			source := sources[len(visited)]
			source.Limit = min(source.Limit, workers)
			workers -= source.Limit
			visited = append(visited, Visit{source})
		}
		// Ownerless runs are firings that have already begun, so they go first.
		if runs, err = takeFronts(ctx, b.Runs(), visited[first:], b.horizon, runs, runsFrom, runHead); err != nil {
			return nil, nil, nil, err
		}
		if triggers, err = takeFronts(ctx, b.Triggers(), visited[first:], b.horizon, triggers, triggersFrom, triggerHead); err != nil {
			return nil, nil, nil, err
		}
	}
	return visited, runs, triggers, nil
}

func runsFrom(v *Visit) *jobstore.Instant     { return &v.Runs }
func triggersFrom(v *Visit) *jobstore.Instant { return &v.Triggers }

func runHead(r *jobstore.Run) jobstore.Head         { return jobstore.Head{Queue: r.Queue, Due: r.Due} }
func triggerHead(t *jobstore.Trigger) jobstore.Head { return jobstore.Head{Queue: t.Queue, Due: t.Due} }

// takeFronts appends one table's fronts of a wave to rows. It takes the length of each off its visit's limit,
// and moves the visit's start up to its end.
func takeFronts[K comparable, R any](
	ctx context.Context, table jobstore.Queued[K, R], wave []Visit, to jobstore.Instant, rows []R,
	from func(*Visit) *jobstore.Instant, head func(*R) jobstore.Head,
) ([]R, error) {
	var fronts []jobstore.Range
	var visits []*Visit
	for i := range wave {
		if v := &wave[i]; *from(v) <= to && v.Limit > 0 {
			fronts, visits = append(fronts, jobstore.Range{Queue: v.Queue, From: *from(v), To: to, Limit: v.Limit}), append(visits, v)
		}
	}
	taken, err := table.Take(ctx, jobstore.Skip, fronts...)
	next := 0
	for _, v := range visits {
		for ; next < len(taken) && head(&taken[next]).Queue == v.Queue; next++ {
			v.Limit--
		}
		if *from(v) = jobstore.Never; v.Full() {
			*from(v) = head(&taken[next-1]).Due
		}
	}
	if rows == nil {
		return taken, err
	}
	return append(rows, taken...), err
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
