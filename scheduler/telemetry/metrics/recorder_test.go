package metrics_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/telemetry/metrics"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

func TestRunsAreCountedAndTimed(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		recorder := metrics.NewRecorder()
		require.NoError(t, r.Jobs().Create(t.Context(),
			work.Job("good", "", scheduler.JobOptions{}), work.Job("bad", "boom", scheduler.JobOptions{}),
			work.Job("sharded", "", scheduler.JobOptions{Shards: 3})))
		r.StartOn(recorder.Store(r.Store()), scheduler.Config{Handlers: handlers, Listeners: []scheduler.Listener{recorder.Listen}})

		var lateness, duration time.Duration
		for _, key := range []string{"good", "bad"} {
			run := fire(t, r.Client, key, scheduler.FireOptions{})
			lateness, duration = lateness+run.StartedAt.Sub(run.DueAt), duration+run.EndedAt.Sub(run.StartedAt)
		}
		await(t, recorder, `quartz_run_duration_seconds_count{kind="work"}`, 2)
		samples := scrape(t, recorder)
		assert.Equal(t, 1.0, samples[`quartz_runs_total{kind="work", outcome="succeeded"}`])
		assert.Equal(t, 1.0, samples[`quartz_runs_total{kind="work", outcome="failed"}`])
		assert.InDelta(t, lateness.Seconds(), samples[`quartz_run_lateness_seconds_sum{kind="work"}`], 1e-6)
		assert.InDelta(t, duration.Seconds(), samples[`quartz_run_duration_seconds_sum{kind="work"}`], 1e-6)
		for _, access := range []string{"read", "write", "check-in"} {
			assert.Positive(t, samples[`quartz_store_duration_seconds_sum{access="`+access+`"}`], access)
		}

		fire(t, r.Client, "sharded", scheduler.FireOptions{})
		await(t, recorder, `quartz_runs_total{kind="work", outcome="succeeded"}`, 1+3+1)
		assert.Equal(t, 2.0+3, scrape(t, recorder)[`quartz_run_duration_seconds_count{kind="work"}`], "only the shards are timed")
	})
}

func TestStoreTimesWorkInACallersTransaction(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		recorder := metrics.NewRecorder()
		client, err := scheduler.NewClient(recorder.Store(r.Store()), scheduler.ClientConfig{})
		require.NoError(t, err)
		tx, err := r.DB.SQL(t).BeginTx(t.Context(), nil)
		require.NoError(t, err)
		defer tx.Rollback()
		require.NoError(t, client.WithTx(r.Tx(tx)).Jobs().Create(t.Context(), work.Job("undone", "", scheduler.JobOptions{})))
		require.NoError(t, tx.Rollback())

		assert.Positive(t, scrape(t, recorder)[`quartz_store_duration_seconds_count{access="write"}`])
		_, err = client.Jobs().Get(t.Context(), "undone")
		assert.ErrorIs(t, err, scheduler.ErrNotFound)
	})
}

func TestLocksAreTimed(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		const held = 20 * time.Millisecond
		recorder := metrics.NewRecorder()
		client, err := scheduler.NewClient(r.Store(), scheduler.ClientConfig{Listeners: []scheduler.Listener{recorder.Listen}})
		require.NoError(t, err)
		require.NoError(t, client.Locks().Do(t.Context(), "ledger", scheduler.LockOptions{}, func(context.Context, int64) error {
			time.Sleep(held)
			return nil
		}))
		await(t, recorder, "quartz_lock_hold_seconds_count", 1)
		samples := scrape(t, recorder)
		assert.GreaterOrEqual(t, samples["quartz_lock_hold_seconds_sum"], held.Seconds())
		assert.Positive(t, samples["quartz_lock_wait_seconds_sum"])
	})
}

// Two processes in turn extend the record of a trigger that neither can run. The second never heard the
// first's totals.
func TestAnExtendedMisfireCountsEachSlotOnce(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		stuck := scheduler.NewKind[string]("unhandled").Trigger("stuck", "", trigger.Every(100*time.Millisecond))
		stuck.Misfire, stuck.MisfireThreshold = misfire.Skip, 100*time.Millisecond
		require.NoError(t, r.Triggers().Create(t.Context(), stuck))

		var counted float64
		for range 2 {
			const series = `quartz_missed_slots_total{kind="unhandled", reason="late"}`
			recorder := metrics.NewRecorder()
			node := r.Start(scheduler.Config{
				Handlers: handlers, Listeners: []scheduler.Listener{recorder.Listen},
				Timing: scheduler.Timing{Lease: 2 * time.Second}, // which paces the scans
			})
			rig.Until(t, "the node has recorded slots", func() bool { return scrape(t, recorder)[series] > 0 })
			require.NoError(t, node.Stop())

			records, err := scheduler.Collect(r.Misfires().List(t.Context(), scheduler.MisfireFilter{}))
			require.NoError(t, err)
			require.Len(t, records, 1)
			counted += await(t, recorder, series, float64(records[0].Count)-counted)[series]
		}
	})
}

func TestLabelsStayBounded(t *testing.T) {
	t.Parallel()
	const total = 500_000
	recorder, now := metrics.NewRecorder(), time.Now()
	hear := func(from, to int) {
		for i := from; i < to; i++ {
			name := "tenant/" + strconv.Itoa(i)
			recorder.Listen(scheduler.RunEnded{Run: scheduler.RunRecord{
				FireID: name, Kind: name, Job: name, Trigger: name, Node: name, State: scheduler.RunSucceeded, DueAt: now, StartedAt: now, EndedAt: now,
			}})
			recorder.Listen(scheduler.Misfired{Added: 1, Misfire: scheduler.Misfire{ID: name, Kind: name, Job: name, Trigger: name, Reason: scheduler.MisfireLate}})
			recorder.Listen(scheduler.LockReleased{Names: []string{name}})
		}
	}
	hear(0, 101)
	early := len(scrape(t, recorder))
	hear(101, total)

	samples := scrape(t, recorder)
	assert.Equal(t, early, len(samples)) //nolint:testifylint // Len would print every series
	assert.Equal(t, 101, countSeries(samples, "quartz_runs_total"))
	assert.Equal(t, total-100.0, samples[`quartz_runs_total{kind="(other)", outcome="succeeded"}`])
	assert.Equal(t, total-100.0, samples[`quartz_missed_slots_total{kind="(other)", reason="late"}`])
	assert.Equal(t, float64(total), samples["quartz_lock_hold_seconds_count"])
}

func BenchmarkListen(b *testing.B) {
	recorder, now := metrics.NewRecorder(), time.Now()
	var event scheduler.Event = scheduler.RunEnded{Run: scheduler.RunRecord{Kind: "work", Node: "a", State: scheduler.RunSucceeded, DueAt: now, StartedAt: now, EndedAt: now}}
	for b.Loop() {
		recorder.Listen(event)
	}
}
