package node

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/clock"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// The loops without which nothing fires.
const (
	loopAcquire  = "acquire"
	loopComplete = "complete"
	loopCheckIn  = "check-in"
)

// errIdle is a step's way to say that it did not use the database, and so learned nothing of it.
var errIdle = errors.New("nothing to do")

// repeat runs a loop's step, which says when it next has work, until ctx ends. A signal cuts a wait
// short, but not the pause after a failure.
func (n *Node) repeat(ctx context.Context, loop string, signal clock.Signal, wait time.Duration, step func(context.Context) (time.Duration, error)) {
	retry := &backoff.ExponentialBackOff{InitialInterval: n.CheckIn / 20, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: n.CheckIn}
	for clock.Wait(ctx, wait, signal) {
		var err error
		if wait, err = step(ctx); ctx.Err() != nil {
			return
		}
		if errors.Is(err, errIdle) {
			continue
		}
		if n.trouble.note(loop, err) == nil {
			retry.Reset()
		} else {
			clock.Sleep(ctx, retry.NextBackOff())
		}
	}
}

// troubles knows which loops are failing, and keeps an outage to a few lines of log.
type troubles struct {
	node    *Node
	mu      sync.Mutex
	failing map[string]*failure
	logged  time.Time
}

type failure struct {
	err    error
	since  time.Time
	logged time.Time
}

// note records how a loop's step went, and returns err.
func (t *troubles) note(loop string, err error) error {
	const quietFor, sameOutage = time.Minute, 10 * time.Second
	t.mu.Lock()
	defer t.mu.Unlock()
	current := t.failing[loop]
	if err == nil {
		if delete(t.failing, loop); current != nil && !current.logged.IsZero() {
			t.node.Logger.Info("working again", "loop", loop, "after", time.Since(current.since).Round(time.Millisecond))
		}
		return nil
	}
	if current == nil {
		current = &failure{since: time.Now()}
		t.failing[loop] = current
	}
	current.err = err
	t.node.Observer.Failed(loop, err)
	explained := loop != loopCheckIn && t.failing[loopCheckIn] != nil || time.Since(t.logged) < sameOutage
	if time.Since(current.logged) > quietFor && !explained {
		current.logged, t.logged = time.Now(), time.Now()
		t.node.Logger.Error("database work failed and is being retried", "loop", loop, "error", err)
	}
	return err
}

// Health returns why the node cannot fire, or nil. A hung step counts too, since each has a timeout.
func (n *Node) Health() error {
	select {
	case <-n.ready:
	default:
		return errors.New("the node has not started")
	}
	t := &n.trouble
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, loop := range []string{loopCheckIn, loopAcquire, loopComplete} {
		if f := t.failing[loop]; f != nil && time.Since(f.since) >= n.CheckIn {
			return fmt.Errorf("%s has been failing for %s: %w", loop, time.Since(f.since).Round(time.Second), f.err)
		}
	}
	if n.work.isClosed() {
		return errors.New("the node has stopped")
	}
	if silence := n.SinceCheckIn(); silence >= n.Lease {
		return fmt.Errorf("no check-in for %s", silence.Round(time.Second))
	}
	return nil
}

// logReport logs what needs attention. A flood of it is summed up, since the store has each case.
// quartzctl serve, which logs every run itself, leaves out the lines that have the attribute topic=runs.
func (n *Node) logReport(report *engine.Report) {
	const most = 5
	troubled := 0
	for i := range report.Ended {
		record := &report.Ended[i]
		if record.Shelf != jobstore.Trouble {
			continue
		}
		if troubled++; troubled <= most {
			details, _ := model.Decode[model.Details](record.Details)
			n.Logger.Warn("run "+record.Outcome, "topic", "runs", "kind", record.Kind, "job", record.Job, "trigger", record.Trigger,
				"fire_id", model.FireID{Slot: record.Slot, ID: record.ID}.String(), "attempt", record.Attempt, "error", details.Error)
		}
	}
	if troubled > most {
		n.Logger.Warn("more runs did not succeed", "topic", "runs", "count", troubled-most)
	}
	if len(report.Misfires) > 0 {
		n.misfireLog.Do(func() {
			first := report.Misfires[0]
			n.Logger.Warn("slots missed; see the list of misfires for all", "triggers", len(report.Misfires), "trigger", first.Trigger,
				"job", first.Job, "reason", first.Reason, "slots", first.Count)
		})
	}
}
