package importer_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/quartz"
	"github.com/quartzite/quartzite/test/rig"
)

// startWorker runs a node for the kind "work", and returns the slots that it has run of a trigger.
func startWorker(r *rig.Rig) func(key string) []time.Time {
	var mutex sync.Mutex
	slots := map[string][]time.Time{}
	r.Start(scheduler.Config{Handlers: []scheduler.Handler{
		scheduler.NewKind[map[string]string]("work").Handle(func(_ context.Context, run *scheduler.Run[map[string]string]) error {
			mutex.Lock()
			defer mutex.Unlock()
			key := run.Trigger
			if run.Job == "jobs/recovered" {
				key = "recovery with n=" + run.Args["n"]
			}
			slots[key] = append(slots[key], run.ScheduledAt.UTC())
			return nil
		}),
	}})
	return func(key string) []time.Time {
		mutex.Lock()
		defer mutex.Unlock()
		return slices.Clone(slots[key])
	}
}

func TestCutOverFiresEverySlotOnce(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig.Rig) {
		java := quartz.Start(t, quartz.Config{URL: r.DB.URL, Clustered: true})
		ran := startWorker(r)
		java.Do("live")
		args := []string{"quartz", "--from", r.DB.URL, "--kind", "Jobs$Plain=work,Jobs$Endless=work"}
		require.Equal(t, cli.ExitOK, runImport(t, r, "", args...).status)
		require.Len(t, triggersOf(t, r), 5)

		java.Do("start")
		java.Do("fire later")
		rig.Until(t, "Quartz has fired", func() bool {
			_, stillThere := java.Times()["live/later"]
			return !stillThere && len(java.Fired("live/tick")) > 2 && len(java.Fired("live/recovered")) == 1 && len(java.Fired("live/lost")) == 1
		})
		cutOver := slices.Concat(args, []string{"--cut-over"})
		refused := runImport(t, r, "", append(cutOver, "--quartz-stopped")...)
		assert.Equal(t, cli.ExitFailure, refused.status)
		assert.Contains(t, refused.stderr, `"node-1" still checks in`)
		assert.Empty(t, ran("live/tick"))

		java.Kill()
		done := runImport(t, r, "", cutOver...)
		require.Equal(t, cli.ExitOK, done.status, done.stderr)
		assert.Subset(t, done.reasons["dropped"], map[string]string{"live/later": "the source no longer offers it\n", "jobs/later": "the source no longer offers it\n"})
		assert.Contains(t, done.reasons["note"]["live/lost"], "not run again")
		rig.Until(t, "the node has caught up", func() bool {
			caughtUp := slices.ContainsFunc(ran("live/tick"), func(slot time.Time) bool { return time.Since(slot) < 2*time.Second })
			return caughtUp && len(ran("recovery with n=1")) > 0
		})

		_, err := r.Triggers().Pause(t.Context(), "live/tick", "")
		require.NoError(t, err)
		paused := triggersOf(t, r)
		if r.DB.Engine == dbtest.Postgres { // a cut-over takes eight seconds, so the others repeat the import
			args = cutOver
		}
		assert.Equal(t, cli.ExitOK, runImport(t, r, "", args...).status)
		assert.Equal(t, paused, triggersOf(t, r), "a repeat touches nothing, and brings back no recovery")
		assert.Equal(t, scheduler.TriggerPaused, paused["live/paused"].Status.State)

		slots := slices.Concat(java.Fired("live/tick"), ran("live/tick"))
		for _, slot := range interrupted(t, r.DB) {
			if !slices.Contains(java.Fired("live/tick"), slot) {
				slots = append(slots, slot)
			}
		}
		slices.SortFunc(slots, time.Time.Compare)
		for i, slot := range slots {
			require.Equal(t, paused["live/tick"].Start.UTC().Add(time.Duration(i)*500*time.Millisecond), slot)
		}
		assert.Equal(t, java.Fired("live/recovered"), ran("recovery with n=1"))
		assert.Empty(t, slices.Concat(ran("live/later"), ran("live/lost"), ran("live/paused")))
	})
}

// interrupted returns the ticks that Quartz had fired when it was killed, whose jobs may not have said so.
func interrupted(t *testing.T, db dbtest.DB) (slots []time.Time) {
	t.Helper()
	rows, err := db.SQL(t).QueryContext(t.Context(), "SELECT sched_time FROM QRTZ_FIRED_TRIGGERS WHERE trigger_name = 'tick' AND state = 'EXECUTING'")
	require.NoError(t, err)
	defer rows.Close()
	for rows.Next() {
		var millis int64
		require.NoError(t, rows.Scan(&millis))
		slots = append(slots, time.UnixMilli(millis).UTC())
	}
	require.NoError(t, rows.Err())
	return slots
}

func TestCutOverSeesAnUnclusteredQuartzFire(t *testing.T) {
	t.Parallel()
	r := rig.New(t, dbtest.New(t, dbtest.Postgres))
	java := quartz.Start(t, quartz.Config{URL: r.DB.URL})
	java.Do("live")
	java.Do("start")
	rig.Until(t, "Quartz has fired", func() bool { return len(java.Fired("live/tick")) > 0 })
	got := runImport(t, r, "", "quartz", "--from", r.DB.URL, "--cut-over", "--quartz-stopped")
	assert.Equal(t, cli.ExitFailure, got.status)
	assert.Contains(t, got.stderr, "still firing")
	assert.Empty(t, triggersOf(t, r))
}
