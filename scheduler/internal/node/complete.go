package node

import (
	"context"
	"time"

	"github.com/quartzite/quartzite/scheduler/internal/engine"
)

const (
	// maxResults is the most that one transaction stores.
	maxResults = 2 * maxClaims
	// linger is how long a result waits for others to share its transaction.
	linger = 10 * time.Millisecond
	// deferral is how long a result waits when a row that it needs is locked.
	deferral = 25 * time.Millisecond
)

// completeLoop stores results in batches, each until it is stored.
func (n *Node) completeLoop(ctx context.Context) {
	var waitingSince time.Time
	n.repeat(ctx, loopComplete, n.work.resultsDue, 0, func(ctx context.Context) (time.Duration, error) {
		tasks, endings, wait := n.work.nextResults(&waitingSince)
		if len(tasks) == 0 {
			return wait, errIdle
		}
		receipt, err := n.quick.Complete(ctx, endings)
		n.work.settle(tasks, receipt, err)
		if len(receipt.Rejected) > 0 {
			n.Logger.Warn("results were rejected, because their runs had been taken from this node", "count", len(receipt.Rejected))
		}
		return 0, err
	})
}

// nextResults takes the next batch off the results, or says how long to wait for one.
//
// Results that have failed to be stored go in ever smaller batches of their own, so that one which the
// database refuses ends up alone.
func (w *workload) nextResults(waitingSince *time.Time) (tasks []*Task, endings []*engine.Task, wait time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now, wait := time.Now(), time.Hour
	ready, strikes, urgent := 0, 0, false
	for _, t := range w.results {
		if t.notBefore.After(now) {
			wait = min(wait, t.notBefore.Sub(now))
			continue
		}
		if ready++; ready == 1 {
			strikes = t.strikes
		}
		urgent = urgent || t.isUrgent()
	}
	if ready == 0 {
		return nil, nil, wait
	}
	if waitingSince.IsZero() {
		*waitingSince = now
	}
	patience := linger
	if urgent {
		patience = time.Millisecond
	}
	moreToCome := w.active > 0 || w.backlog && !urgent
	if left := patience - now.Sub(*waitingSince); left > 0 && moreToCome && ready < maxClaims {
		return nil, nil, left
	}
	*waitingSince = time.Time{}
	size := min(ready, max(1, maxResults>>min(3*strikes, 30)))
	tasks, endings = make([]*Task, 0, size), make([]*engine.Task, 0, size)
	rest := w.results[:0]
	for _, t := range w.results {
		if len(tasks) == size || t.strikes != strikes || t.notBefore.After(now) {
			rest = append(rest, t)
			continue
		}
		tasks = append(tasks, t)
		endings = append(endings, t.Task)
	}
	clear(w.results[len(rest):])
	w.results = rest
	return tasks, endings, 0
}

// settle lets go of the tasks whose results are stored or rejected, and queues the others again.
func (w *workload) settle(tasks []*Task, receipt engine.Receipt, err error) {
	now := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range tasks {
		switch {
		case err != nil:
			t.strikes++
			t.Doubtful = true
			t.notBefore = now.Add(min(time.Duration(t.strikes-1)*deferral, w.node.CheckIn))
		case len(receipt.Deferred) > 0 && receipt.Deferred[t.Claim()]:
			t.notBefore = now.Add(deferral)
		default:
			w.letGo(t)
			continue
		}
		w.results = append(w.results, t)
	}
	w.signalProgress()
}

// setBacklog tells the completer whether more work is on its way.
func (w *workload) setBacklog(backlog bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.backlog = backlog
}
