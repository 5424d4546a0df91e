package transfer_test

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

var tick = scheduler.NewKind[string]("tick")

// ledger records the runs of every node that a test starts.
type ledger struct {
	sync.Mutex
	runs []scheduler.RunInfo
}

func (l *ledger) config(jobs ...scheduler.Job) scheduler.Config {
	return scheduler.Config{
		Manifest: scheduler.Manifest{Name: "app", Jobs: jobs}, Drain: rig.Patience,
		Handlers: []scheduler.Handler{tick.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
			l.Lock()
			defer l.Unlock()
			l.runs = append(l.runs, run.RunInfo)
			return nil
		})},
	}
}

func (l *ledger) awaitMore(t *testing.T, n int) {
	count := func() int {
		l.Lock()
		defer l.Unlock()
		return len(l.runs)
	}
	n += count()
	rig.Until(t, "more runs", func() bool { return count() >= n })
}

func (l *ledger) fireIDs() map[time.Time]string {
	ids := map[time.Time]string{}
	for _, run := range l.runs {
		ids[run.ScheduledAt] = run.FireID
	}
	return ids
}

func TestClusterMovesThroughEveryEngine(t *testing.T) {
	const period = 100 * time.Millisecond
	job := tick.Job("ticks", "", scheduler.JobOptions{}, scheduler.Trigger{Schedule: trigger.Every(period), Misfire: misfire.FireAll})
	var moved, stayed ledger
	origin := newSQLite(t)
	node := origin.Start(moved.config(job))
	moved.awaitMore(t, 2)
	_, err := origin.Export(t.Context(), io.Discard)
	require.ErrorIs(t, err, scheduler.ErrConflict)
	require.NoError(t, node.Stop())
	dump := export(t, origin)

	engines, err := dbtest.Selected()
	require.NoError(t, err)
	for _, engine := range engines {
		t.Run(string(engine), func(t *testing.T) {
			r := rig.New(t, dbtest.New(t, engine))
			load(t, r, dump)
			node := r.Start(moved.config(job))
			moved.awaitMore(t, 3)
			require.NoError(t, node.Stop())
			assert.Len(t, r.ListRuns(scheduler.RunFilter{States: []scheduler.RunState{scheduler.RunSucceeded}}), len(moved.runs))
			dump = export(t, r)
		})
	}
	for i, run := range moved.runs[1:] {
		assert.Equal(t, period, run.ScheduledAt.Sub(moved.runs[i].ScheduledAt), "a slot is lost or doubled")
		assert.Greater(t, run.Token, moved.runs[i].Token)
	}

	node = origin.Start(stayed.config(job))
	stayed.awaitMore(t, 3)
	require.NoError(t, node.Stop())
	for _, run := range stayed.runs[:3] {
		assert.Equal(t, run.FireID, moved.fireIDs()[run.ScheduledAt], "had the cluster stayed, it would have the same fire ids")
	}
}

func TestImportRefusesADatabaseWithANode(t *testing.T) {
	dump, r := export(t, newSQLite(t)), newSQLite(t)
	r.Start(scheduler.Config{Handlers: new(ledger).config().Handlers})
	_, err := r.Import(t.Context(), strings.NewReader(dump))
	assert.ErrorIs(t, err, scheduler.ErrConflict)
	assert.ErrorContains(t, err, "is running")
}

func TestForcedDumpLeavesNothingStuck(t *testing.T) {
	source, started := newSQLite(t), make(chan string, 2)
	require.NoError(t, source.Triggers().Create(t.Context(),
		tick.Trigger("running", "", trigger.At(time.Now())), tick.Trigger("delayed", "", trigger.FixedDelay(time.Millisecond))))
	source.Start(scheduler.Config{Handlers: []scheduler.Handler{tick.Handle(func(ctx context.Context, run *scheduler.Run[string]) error {
		started <- run.FireID
		<-ctx.Done()
		return ctx.Err()
	})}})
	rig.Receive(t, started)
	rig.Receive(t, started)
	open := source.ListRuns(scheduler.RunFilter{Trigger: "running"})[0]
	// This is what an export sees if the fixed delay's run ends after the triggers are read.
	write(t, source, func(ctx context.Context, tx jobstore.Tx) error {
		runs, err := tx.Runs().List(ctx, jobstore.RunFilter{Triggers: []string{"delayed"}})
		require.NoError(t, err)
		return tx.Runs().Delete(ctx, []int64{runs[0].ID})
	})
	var dump bytes.Buffer
	_, err := source.ForceExport(t.Context(), &dump)
	require.NoError(t, err)

	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		load(t, r, dump.String())
		r.Start(new(ledger).config())
		rig.Until(t, "both triggers have run", func() bool {
			done := r.ListRuns(scheduler.RunFilter{States: []scheduler.RunState{scheduler.RunSucceeded}})
			return slices.ContainsFunc(done, func(run scheduler.RunRecord) bool { return run.FireID == open.FireID }) &&
				slices.ContainsFunc(done, func(run scheduler.RunRecord) bool { return run.Trigger == "delayed" })
		})
	})
}
