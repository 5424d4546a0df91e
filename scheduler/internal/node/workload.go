package node

import (
	"context"
	"sync"
	"time"

	"github.com/quartzite/quartzite/scheduler/internal/clock"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// workload is the runs that a node holds, from their claim until their result is stored, and the lease
// under which it holds them. One mutex guards both, so that no handler starts once the lease has lapsed.
type workload struct {
	node *Node
	base context.Context // handlers' contexts derive from it
	done chan struct{}

	mu      sync.Mutex
	held    []*Task
	active  int // tasks that take a worker: waiting for their instant, or running
	kinds   map[string]*kindLoad
	due     []*Task // to be started now
	spare   bool    // a goroutine is on its way to start them
	results []*Task // ended and not yet stored
	backlog bool    // the acquirer has more to bring
	shut    bool    // the drain is over
	quick   quickCount
	lease

	// wantFree is how many free workers the acquirer is waiting for, or zero.
	wantFree                    int
	freed, resultsDue, progress clock.Signal
}

// kindLoad is how busy one kind is.
type kindLoad struct {
	Kind
	active int
	// awaited says that the acquirer has found all of the kind's own workers taken.
	awaited bool
	// quickUntil is the uptime until which the kind counts as quick: a while after a handler has returned promptly.
	quickUntil time.Duration
}

func newWorkload(n *Node) *workload {
	w := &workload{
		node: n, done: make(chan struct{}),
		kinds: map[string]*kindLoad{}, lease: lease{regained: make(chan struct{})},
		freed: clock.NewSignal(), resultsDue: clock.NewSignal(), progress: clock.NewSignal(),
	}
	for name, kind := range n.Kinds {
		w.kinds[name] = &kindLoad{Kind: kind}
	}
	return w
}

func (w *workload) open(base context.Context) { w.base = base }
func (w *workload) close()                    { close(w.done) }

func (w *workload) isClosed() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

// hold adds a task to those held. The mutex is held.
func (w *workload) hold(t *Task) {
	t.place = len(w.held)
	w.held = append(w.held, t)
}

// letGo undoes hold. The mutex is held.
func (w *workload) letGo(t *Task) {
	last := len(w.held) - 1
	w.held[last].place = t.place
	w.held[t.place], w.held[last] = w.held[last], nil
	w.held = w.held[:last]
}

func (w *workload) busy() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.active
}

func (w *workload) holding() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.held)
}

// free returns how many more runs the node can take. Results that pile up count against that, so that a
// node does not run ahead of what it can store.
func (w *workload) free() int {
	unstored := len(w.held) - w.active
	return max(0, w.node.Workers-w.active-max(0, unstored-maxResults))
}

// awaitWorkers waits a while for enough free workers, and returns how many there are.
func (w *workload) awaitWorkers(ctx context.Context, want int, patience time.Duration) int {
	for deadline := time.Now().Add(patience); ; {
		w.mu.Lock()
		free, left := w.free(), time.Until(deadline)
		if w.wantFree = want; free >= want || left <= 0 || ctx.Err() != nil {
			w.wantFree = 0
			w.mu.Unlock()
			return free
		}
		w.mu.Unlock()
		clock.Wait(ctx, left, w.freed)
	}
}

// signalProgress wakes whoever waits for workers or for the drain. The mutex is held.
func (w *workload) signalProgress() {
	if w.wantFree > 0 && w.free() >= w.wantFree {
		w.wantFree = 0
		w.freed.Raise()
	}
	if w.active == 0 {
		w.progress.Raise()
	}
}

func (w *workload) idle() bool  { return w.active == 0 }
func (w *workload) empty() bool { return len(w.held) == 0 }

// await waits for a condition, and reports whether it came in time.
func (w *workload) await(ctx context.Context, patience time.Duration, condition func(*workload) bool) bool {
	for deadline := time.Now().Add(patience); ; {
		w.mu.Lock()
		met := condition(w)
		w.mu.Unlock()
		if left := time.Until(deadline); met || left <= 0 || !clock.Wait(ctx, left, w.progress) {
			return met
		}
	}
}

// releaseWorker gives back a task's worker, if it still has one. The mutex is held.
func (w *workload) releaseWorker(t *Task) {
	if t.hasWorker {
		t.hasWorker = false
		w.active--
		t.kind.active--
		if t.kind.awaited {
			t.kind.awaited = false
			w.node.wakeAcquire.Raise()
		}
		w.signalProgress()
	}
}

// report queues a task's result for storing, unless it has one. The mutex is held.
func (w *workload) report(t *Task, result model.Result) {
	if t.ended {
		return
	}
	t.ended, t.Result = true, result
	w.releaseWorker(t)
	w.results = append(w.results, t)
	if len(w.results) == 1 || len(w.results) == maxClaims || w.active == 0 || t.isUrgent() {
		w.resultsDue.Raise()
	}
}

// status is what the node says of its load at a check-in.
func (w *workload) status() model.NodeStatus {
	const mostStuck = 100
	w.mu.Lock()
	defer w.mu.Unlock()
	status, now := model.NodeStatus{Busy: w.active, Draining: w.node.draining.Load()}, time.Now()
	for _, t := range w.held {
		if t.hasWorker && !t.stopBy.IsZero() && now.Sub(t.stopBy) > w.node.Lease && len(status.Stuck) < mostStuck {
			status.Stuck = append(status.Stuck, t.ID)
		}
	}
	return status
}
