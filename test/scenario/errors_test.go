package scenario

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

// explorer fails each step the first time that an access reaches it by a new path. As the node tries
// again, it gets one step further each time, so every step of every kind of transaction fails in turn.
type explorer struct {
	mu     sync.Mutex
	failed map[string]bool
}

func (e *explorer) fault(_ context.Context, s step) error {
	path := fmt.Sprint(s.mode, s.before, s.name)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.failed[path] {
		return nil
	}
	e.failed[path] = true
	return errInjected
}

func (e *explorer) paths() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Keys(e.failed))
}

// hasLostReply reports whether a transaction with a statement has failed at every step up to its reply.
func (e *explorer) hasLostReply(statement string) bool {
	return slices.ContainsFunc(e.paths(), func(path string) bool {
		return strings.Contains(path, statement) && strings.HasSuffix(path, reply)
	})
}

func TestStuckAfterAnError(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		often := 500 * time.Millisecond
		c.put(job("job", scheduler.JobOptions{}, trigger.Every(often)))
		slots, crashed := c.gridOf("job"), newGate(t)
		dead := c.start(scheduler.Config{Timing: mortal}, crashed.body)
		crashed.awaitArrival()
		dead.inject(unreachable)

		store := c.connect()
		if c.DB.Engine != dbtest.SQLite { // each rollback fails too
			line := newProxy(t, c.DB)
			line.rule.Store(&rule{request: regexp.MustCompile(`ROLLBACK`), reset: true})
			store = &faultyStore{Store: open(t, line.url)}
			defer func() { assert.Positive(t, line.struck.Load()) }()
		}
		a := c.startOn(store, scheduler.Config{Timing: scheduler.Timing{Lease: lease, CheckIn: 100 * time.Millisecond}}, nil)
		faults := explorer{failed: map[string]bool{}}
		a.inject(faults.fault)
		c.create(work.Trigger("delay", "", trigger.FixedDelay(often)))
		explored := func() bool {
			return faults.hasLostReply("Runs.Insert") && faults.hasLostReply("Runs.Remove") && faults.hasLostReply("Nodes.Delete")
		}
		for !explored() {
			failed := len(faults.paths())
			rig.Until(t, "acquire, complete or recover gets a step further", func() bool { return len(faults.paths()) > failed || explored() })
		}

		a.heal()
		healed := time.Now()
		c.awaitMoreCalls("job")
		c.awaitMoreCalls("delay")
		if c.fake {
			assert.WithinDuration(t, healed, time.Now(), lease)
		}
		a.stop(t)
		crashed.open()
		c.audit(slots)
		assertInTurn(t, c.calls("delay"))
	})
}

func TestLostCompletion(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		running := newGate(t)
		c.put(job("succeeds", scheduler.JobOptions{}, trigger.At(time.Now())), job("fails", scheduler.JobOptions{}, trigger.At(time.Now())),
			job("delay", scheduler.JobOptions{}, trigger.FixedDelay(time.Hour)), work.Job("follows", "", scheduler.JobOptions{After: []string{"succeeds"}}))
		a := c.start(scheduler.Config{}, func(_ context.Context, r *run) error {
			if running.wait(); r.Job == "fails" {
				return scheduler.Permanent(errors.New("no good"))
			}
			return nil
		})
		c.awaitCalls("", 3)
		a.inject(unreachable)
		running.open()
		rig.Until(t, "the node notices", func() bool { return a.Health().Err != nil && a.Health().Busy == 0 })
		assert.Len(t, c.ListRuns(scheduler.RunFilter{States: []scheduler.RunState{scheduler.RunRunning}}), 3)

		// The database comes back badly: it stores the results, and the node does not hear of that.
		a.inject(func(_ context.Context, s step) error {
			if s.name == reply && s.follows("History.Append") {
				return errInjected
			}
			return nil
		})
		c.AwaitRuns(3, scheduler.RunSucceeded)
		c.AwaitRuns(1, scheduler.RunFailed)
		a.heal()
		a.stop(t)
		assert.Len(t, c.calls(""), 4)
		assert.Len(t, c.ListRuns(scheduler.RunFilter{}), 4)
		assert.Equal(t, scheduler.TriggerActive, c.status("delay").State)
	})
}

func loseClaimReplies(lost *atomic.Int64) fault {
	return func(_ context.Context, s step) error {
		if s.name == reply && s.claims() {
			lost.Add(1)
			return errInjected
		}
		return nil
	}
}

func TestLostReply(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		var lost atomic.Int64
		a := c.start(scheduler.Config{}, nil)
		a.inject(loseClaimReplies(&lost))
		c.put(job("usual", scheduler.JobOptions{}, trigger.Every(time.Hour)), job("delay", scheduler.JobOptions{}, trigger.FixedDelay(time.Hour)),
			job("at-most-once", scheduler.JobOptions{AtMostOnce: true}, trigger.At(time.Now())))
		rig.Until(t, "several replies are lost", func() bool { return lost.Load() > 5 })
		a.heal()
		c.AwaitRuns(3, scheduler.RunSucceeded)
		a.stop(t)
		assert.Len(t, c.ListRuns(scheduler.RunFilter{}), 3)
		assert.Len(t, c.calls(""), 3)
		for _, call := range c.calls("") {
			assert.Equal(t, 1, call.Attempt)
		}
	})
}

func TestLostReplyBacksOff(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		var lost atomic.Int64
		c.start(scheduler.Config{}, nil).inject(loseClaimReplies(&lost))
		c.create(due("slot"))
		time.Sleep(20 * time.Second)
		assert.Less(t, lost.Load(), int64(50), "the pause grows to a check-in")
	})
}

func TestHangingDatabase(t *testing.T) {
	onServers(t, func(t *testing.T, c *cluster) {
		line := newProxy(t, c.DB)
		store := open(t, line.url)
		c.put(job("job", scheduler.JobOptions{Overlap: scheduler.OverlapAllow}, trigger.Every(500*time.Millisecond)))
		slots := c.gridOf("job")
		a := c.startOn(&faultyStore{Store: store}, scheduler.Config{Timing: scheduler.Timing{Lease: 3 * time.Second}}, nil)
		for _, request := range []string{`BEGIN|START TRANSACTION`, `SKIP LOCKED`, `COMMIT\b`} {
			struck := line.struck.Load()
			line.rule.Store(&rule{request: regexp.MustCompile(request)})
			rig.Until(t, request+" has timed out", func() bool {
				return line.struck.Load() > struck && errors.Is(a.Health().Err, context.DeadlineExceeded)
			})
			line.rule.Store(&rule{})
			c.awaitMoreCalls("job")
			rig.Until(t, "the node is healthy", func() bool { return a.Health().Err == nil })
		}
		_ = a.Stop()      // a result may still be behind a hung connection, and then stays an open run
		_ = store.Close() // which may complain of connections that were cut
		rig.Until(t, "no connection is left", func() bool { return line.connections.Load() == 0 })
		c.audit(slots)
	})
}

// What has begun to hang goes on hanging after the fault, as on a connection that a firewall has forgotten.
func TestHangingDatabaseLosesAWakeUp(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		running := newGate(t)
		c.put(job("job", scheduler.JobOptions{}, trigger.Every(time.Second)))
		a := c.start(scheduler.Config{}, running.body)
		time.Sleep(2 * time.Second)
		require.Equal(t, scheduler.TriggerWaiting, c.status("job").State)
		a.inject(func(ctx context.Context, s step) error {
			if s.name == reply && s.follows("Triggers.Firsts") {
				return pause(ctx, day)
			}
			return nil
		})
		running.open()
		time.Sleep(lease)
		require.Len(t, c.calls(""), 1)

		a.heal()
		time.Sleep(3 * lease) // a timeout, the pause after it, and the wait for the next sweep
		assert.Greater(t, len(c.calls("")), 1)
	})
}
