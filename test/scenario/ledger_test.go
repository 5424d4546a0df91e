package scenario

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
)

type (
	run  = scheduler.Run[string]
	body func(context.Context, *run) error
)

// call is one call of a handler, as the handler itself saw it.
type call struct {
	scheduler.RunInfo
	ctx          context.Context
	began, ended time.Time
	cause        error // why its context had ended when it returned
}

// ledger records calls outside the store.
type ledger struct {
	mu      sync.Mutex
	entries []call
}

func (l *ledger) handler(kind scheduler.Kind[string], body body) scheduler.Handler {
	return kind.Handle(func(ctx context.Context, r *run) error {
		l.mu.Lock()
		i := len(l.entries)
		l.entries = append(l.entries, call{RunInfo: r.RunInfo, ctx: ctx, began: time.Now()})
		l.mu.Unlock()
		defer func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.entries[i].ended, l.entries[i].cause = time.Now(), context.Cause(ctx)
		}()
		if body == nil {
			return nil
		}
		return body(ctx, r)
	})
}

// calls returns, in the order in which they began, the calls for the triggers whose keys have a prefix.
func (l *ledger) calls(prefix string) []call {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.entries), func(c call) bool { return !strings.HasPrefix(c.Trigger, prefix) })
}

func (c *cluster) awaitCalls(prefix string, n int) []call {
	c.t.Helper()
	rig.Until(c.t, "enough handlers have been called for "+prefix+"*", func() bool { return len(c.calls(prefix)) >= n })
	return c.calls(prefix)
}

// awaitMoreCalls waits until a trigger has fired again, beyond any firing that was already on its way.
func (c *cluster) awaitMoreCalls(key string) {
	c.t.Helper()
	c.awaitCalls(key, len(c.calls(key))+2)
}

// slotsOf returns the slots of calls, in UTC.
func slotsOf(calls []call) (slots []time.Time) {
	for _, call := range calls {
		slots = append(slots, call.ScheduledAt.UTC())
	}
	return slots
}

func assertInTurn(t *testing.T, calls []call) {
	t.Helper()
	for i := 1; i < len(calls); i++ {
		before, after := calls[i-1], calls[i]
		assert.False(t, before.ended.IsZero() || after.began.Before(before.ended), "%s overlaps %s", after.FireID, before.FireID)
		assert.Greater(t, after.Token, before.Token)
	}
}

// grid is the slots of a trigger with a fixed rate.
type grid struct {
	key   string
	first time.Time
	every time.Duration
}

// gridOf must be called before the trigger fires.
func (c *cluster) gridOf(key string) grid {
	c.t.Helper()
	stored, err := c.Triggers().Get(c.t.Context(), key)
	require.NoError(c.t, err)
	every, _ := stored.Schedule.Rate()
	return grid{key, stored.Status.Next.UTC(), every}
}

func (g grid) slot(i int) time.Time { return g.first.Add(time.Duration(i) * g.every) }

// audit checks, once the nodes have stopped, that each slot that a trigger has passed is exactly one firing
// or one missed slot, and that no handler was called without a record of that attempt.
func (c *cluster) audit(g grid) {
	c.t.Helper()
	const missed = "missed"
	fates, attempts := map[time.Time][]string{}, map[int64]map[string]bool{}
	for _, record := range c.ListRuns(scheduler.RunFilter{Trigger: g.key}) {
		if attempts[record.Token] == nil {
			attempts[record.Token] = map[string]bool{}
		}
		attempts[record.Token][record.FireID] = record.State == scheduler.RunSucceeded
		if slot := record.ScheduledAt.UTC(); record.State.IsFinal() || record.State.IsOpen() {
			fates[slot] = append(fates[slot], string(record.State))
		}
	}
	for _, record := range c.misfires(scheduler.MisfireFilter{Trigger: g.key}) {
		assert.EqualValues(c.t, record.Last.Sub(record.First)/g.every+1, record.Count)
		for slot := record.First.UTC(); !slot.After(record.Last); slot = slot.Add(g.every) {
			fates[slot] = append(fates[slot], missed)
		}
	}
	passed := int(c.status(g.key).Next.Sub(g.first) / g.every)
	require.Positive(c.t, passed)
	for i := range passed {
		assert.Len(c.t, fates[g.slot(i)], 1, "slot %d of %s", i, g.key)
	}
	assert.Len(c.t, fates, passed, "%s has records of other slots", g.key)
	for _, call := range c.calls(g.key) {
		if call.Trigger == g.key {
			assert.Contains(c.t, attempts[call.Token], call.FireID, "a call of %s has no record of its own", g.key)
			delete(attempts[call.Token], call.FireID)
		}
	}
	for _, uncalled := range attempts {
		for fireID, succeeded := range uncalled {
			assert.False(c.t, succeeded, "%s succeeded without a call", fireID)
		}
	}
}

// gate holds up whoever waits at it, whatever their context says, until it is opened or the test ends.
type gate struct {
	reached, opened chan struct{}
	reach, open     func()
	t               *testing.T
}

func newGate(t *testing.T) *gate {
	g := &gate{reached: make(chan struct{}), opened: make(chan struct{}), t: t}
	g.reach, g.open = sync.OnceFunc(func() { close(g.reached) }), sync.OnceFunc(func() { close(g.opened) })
	return g
}

func (g *gate) wait() {
	g.reach()
	select {
	case <-g.opened:
	case <-g.t.Context().Done():
	}
}

// body is a handler that waits at the gate, and then succeeds.
func (g *gate) body(context.Context, *run) error {
	g.wait()
	return nil
}

func (g *gate) awaitArrival() {
	g.t.Helper()
	rig.Receive(g.t, g.reached)
}

// logbook keeps what a node logs.
type logbook struct {
	mu    sync.Mutex
	lines []string
}

func (l *logbook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, string(line))
	return len(line), nil
}

func (l *logbook) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func (l *logbook) containing(text string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.lines), func(line string) bool { return !strings.Contains(line, text) })
}
