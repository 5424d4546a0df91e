package scheduler_test

import (
	"context"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

// work is the kind that most tests use. Its argument is a label.
var work = scheduler.NewKind[string]("work")

type (
	workRun = scheduler.Run[string]
	options = scheduler.JobOptions
)

func handling(handle func(context.Context, *workRun) error) scheduler.Config {
	return scheduler.Config{Handlers: []scheduler.Handler{work.Handle(handle)}}
}

func succeed(context.Context, *workRun) error { return nil }

// reporting returns a node's config whose handler succeeds at once, and the runs that it has seen.
func reporting() (scheduler.Config, <-chan *workRun) {
	runs := make(chan *workRun, 10_000)
	return handling(func(_ context.Context, run *workRun) error {
		runs <- run
		return nil
	}), runs
}

// gate is a handler that holds each run until the test lets it go or its context ends.
type gate struct {
	started chan *heldRun
}

type heldRun struct {
	*workRun
	ctx    context.Context
	result chan error
}

func newGate() *gate { return &gate{make(chan *heldRun, 10_000)} }

func (g *gate) handle(ctx context.Context, run *workRun) error {
	held := &heldRun{run, ctx, make(chan error, 1)}
	g.started <- held
	select {
	case err := <-held.result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (h *heldRun) cause(t *testing.T) error {
	t.Helper()
	rig.Receive(t, h.ctx.Done())
	return context.Cause(h.ctx)
}

// peak measures how many handlers run at once.
type peak struct {
	mu        sync.Mutex
	now, most int
}

func (p *peak) during(d time.Duration) {
	p.mu.Lock()
	p.now++
	p.most = max(p.most, p.now)
	p.mu.Unlock()
	time.Sleep(d)
	p.mu.Lock()
	p.now--
	p.mu.Unlock()
}

func (p *peak) value() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.most
}

func now() trigger.Schedule    { return trigger.At(time.Now()) }
func yearly() trigger.Schedule { return trigger.Cron("0 0 0 1 7 ? 2090-2099") }

func on(schedule trigger.Schedule) scheduler.Trigger { return scheduler.Trigger{Schedule: schedule} }

func fire(t *testing.T, r *rig.Rig, job string) string {
	t.Helper()
	id, err := r.Jobs().Fire(t.Context(), job, scheduler.FireOptions{})
	require.NoError(t, err)
	return id
}

func wait(t *testing.T, r *rig.Rig, fireID string) scheduler.RunRecord {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	record, err := r.Runs().Wait(ctx, fireID)
	require.NoError(t, err)
	return record
}

func statesOf(t *testing.T, r *rig.Rig, fireID string) (states []scheduler.RunState) {
	t.Helper()
	attempts, err := r.Runs().Attempts(t.Context(), fireID)
	require.NoError(t, err)
	for _, attempt := range attempts {
		states = append(states, attempt.State)
	}
	return states
}

func getTrigger(t *testing.T, r *rig.Rig, key string) scheduler.Trigger {
	t.Helper()
	stored, err := r.Triggers().Get(t.Context(), key)
	require.NoError(t, err)
	return stored
}

func awaitState(t *testing.T, r *rig.Rig, key string, state scheduler.TriggerState) {
	t.Helper()
	rig.Until(t, key+" is "+string(state), func() bool { return getTrigger(t, r, key).Status.State == state })
}

func misfires(t *testing.T, r *rig.Rig, filter scheduler.MisfireFilter) []scheduler.Misfire {
	t.Helper()
	records, err := scheduler.Collect(r.Misfires().List(t.Context(), filter))
	require.NoError(t, err)
	return records
}

func triggerKeys(t *testing.T, r *rig.Rig, filter scheduler.TriggerFilter) (keys []string) {
	t.Helper()
	for stored, err := range r.Triggers().List(t.Context(), filter) {
		require.NoError(t, err)
		keys = append(keys, stored.Key)
	}
	return keys
}
