package operate

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

func TestTailFindsLateResultsOnce(t *testing.T) {
	r := rig.New(t, dbtest.New(t, dbtest.SQLite))
	store, start, id := r.Store(), time.Now().Truncate(time.Second), int64(0)
	add := func(job string, ended time.Duration) {
		id++
		row := jobstore.Ended{Slot: 1, ID: id, Token: id, Job: job, Outcome: "succeeded", Ended: jobstore.InstantOf(start.Add(ended))}
		require.NoError(t, store.Do(t.Context(), jobstore.Access{Mode: jobstore.Write}, func(ctx context.Context, tx jobstore.Tx) error {
			return tx.History().Append(ctx, []jobstore.Ended{row})
		}))
	}
	history := tail{runs: r.Runs(), filter: scheduler.RunFilter{OldestFirst: true, From: start.Add(-time.Hour)}, seen: map[string]time.Time{}}
	look := func(now time.Duration) []string {
		jobs, err := scheduler.Collect(keysOf(history.look(t.Context(), start.Add(now)), func(run scheduler.RunRecord) string { return run.Job }))
		require.NoError(t, err)
		return jobs
	}

	add("too old", -2*time.Hour)
	add("old", -30*time.Minute)
	add("recent", 0)
	assert.Equal(t, []string{"old", "recent"}, look(0))
	assert.Empty(t, look(time.Second))

	add("overtaken", -50*time.Second)
	add("same instant", 0)
	assert.Equal(t, []string{"overtaken", "same instant"}, look(2*time.Second))

	assert.Empty(t, look(8*time.Minute))
	add("held up by an outage", 5*time.Second)
	assert.Equal(t, []string{"held up by an outage"}, look(9*time.Minute))

	assert.Empty(t, look(time.Hour))
	assert.Empty(t, look(time.Hour))
	assert.Empty(t, history.seen, "it forgets what it will not meet again")
}
