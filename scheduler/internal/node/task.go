package node

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Task is a run in the hands of its node. Of the embedded task, only the result changes.
type Task struct {
	*engine.Task
	work  *workload
	kind  *kindLoad
	clock *jobstore.Clock
	epoch int // of the lease under which it was claimed

	// The workload's mutex guards the rest.
	place      int // among the held
	hasWorker  bool
	ended      bool
	inCallerTx bool // the handler has completed the run in its own transaction
	started    time.Time
	stopBy     time.Time // when the handler was, or will be, told to stop
	cancel     context.CancelCauseFunc
	strikes    int // how often storing its result has failed
	notBefore  time.Time
}

// StartedAt returns when the handler started, by the database's clock. Only the handler may ask.
func (t *Task) StartedAt() jobstore.Instant { return t.startedAt() }

func (t *Task) startedAt() jobstore.Instant {
	if t.started.IsZero() {
		return 0
	}
	return t.clock.At(t.started)
}

// Join returns the engine with which the handler writes in its own transaction.
func (t *Task) Join(tx jobstore.CallerTx) *engine.Engine {
	t.work.mu.Lock()
	defer t.work.mu.Unlock()
	if !t.ended {
		t.Doubtful = true
	}
	return t.work.node.slow.Join(tx)
}

// CompleteIn ends the run as a success inside the handler's own transaction.
func (t *Task) CompleteIn(ctx context.Context, tx jobstore.CallerTx, log string) error {
	t.work.mu.Lock()
	t.inCallerTx = true
	t.work.mu.Unlock()
	result := model.Result{Outcome: model.Succeeded, Started: t.startedAt(), Ended: t.clock.At(time.Now()), Log: log}
	return t.Join(tx).CompleteInTx(ctx, t.Claim(), result)
}

func (t *Task) run() {
	ctx, cancel := context.WithCancelCause(t.work.base)
	defer cancel(nil)
	if !t.begin(cancel) {
		return
	}
	if timeout := t.Options.Timeout; timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, timeout, model.ErrTimeout)
		defer stop()
	}
	result := model.Result{Outcome: model.Failed, Error: "the handler called runtime.Goexit"}
	defer func() { t.finish(result, context.Cause(ctx)) }()
	result = t.kind.Run(ctx, t)
}

// begin checks, at the last moment, that the node may still start the run.
func (t *Task) begin(cancel context.CancelCauseFunc) bool {
	w, now := t.work, time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.shut || t.epoch != w.epoch || w.lapsed(w.node.uptime.At(now)) {
		w.report(t, model.Result{})
	}
	if t.ended {
		return false
	}
	if t.started, t.cancel = now, cancel; t.Options.Timeout > 0 {
		t.stopBy = now.Add(t.Options.Timeout)
	}
	return true
}

func (t *Task) finish(result model.Result, cause error) {
	w, now := t.work, time.Now()
	result.Started, result.Ended = t.startedAt(), t.clock.At(now)
	if result.Outcome == model.Failed && cause != nil {
		if !strings.Contains(result.Error, cause.Error()) {
			result.Error = cause.Error() + ": " + result.Error
		}
		if !result.Permanent && (errors.Is(cause, model.ErrShutdown) || errors.Is(cause, model.ErrNoContact)) {
			result.Outcome = model.HandedBack
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if t.inCallerTx && result.Outcome == model.Succeeded {
		// This is stored only if the run is still open, which means that the handler's work was undone.
		result.Outcome, result.Error = model.Failed, "the handler completed the run in a transaction that did not commit"
	}
	w.noteSpeed(t.kind, now.Sub(t.started), w.node.uptime.At(now))
	w.report(t, result)
}

// stop cancels the handler, or hands the run back if it has not started. The mutex is held.
func (t *Task) stop(cause error) {
	switch now := time.Now(); {
	case t.ended:
	case t.cancel == nil:
		t.work.report(t, model.Result{})
	default:
		if t.cancel(cause); t.stopBy.IsZero() || t.stopBy.After(now) {
			t.stopBy = now
		}
	}
}

// isUrgent reports whether something is likely to be waiting for the task's result to be stored.
func (t *Task) isUrgent() bool { return t.State.Held || t.State.FixedDelay }
