package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/telemetry/metrics"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

func lastSuccess(key string) string {
	return fmt.Sprintf("quartz_job_last_success_timestamp_seconds{key=%q}", key)
}

func seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

func declare(handlers []scheduler.Handler, jobs ...scheduler.Job) scheduler.Config {
	return scheduler.Config{Handlers: handlers, Manifest: scheduler.Manifest{Name: "app", Jobs: jobs}}
}

func TestLastSuccessIsTheClustersAndOutlivesItsNode(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		require.NoError(t, r.Jobs().Create(t.Context(), work.Job("undeclared", "", scheduler.JobOptions{})))
		node := r.Start(declare(handlers, work.Job("report", "", scheduler.JobOptions{}), work.Job("idle", "", scheduler.JobOptions{})))
		watching := metrics.Cluster(r.Client, uncached)
		fire(t, r.Client, "undeclared", scheduler.FireOptions{})
		var good scheduler.RunRecord
		for range 2 {
			good = fire(t, r.Client, "report", scheduler.FireOptions{})
			assert.Equal(t, seconds(good.EndedAt), scrape(t, watching)[lastSuccess("report")])
		}
		require.Equal(t, scheduler.RunFailed, fire(t, r.Client, "report", scheduler.FireOptions{Args: []byte(`"boom"`)}).State)
		require.NoError(t, node.Stop())

		for _, samples := range []map[string]float64{scrape(t, watching), scrape(t, metrics.Cluster(r.Client, uncached))} {
			assert.Subset(t, samples, map[string]float64{lastSuccess("report"): seconds(good.EndedAt), lastSuccess("idle"): 0, "quartz_jobs_omitted": 0})
			assert.NotContains(t, samples, lastSuccess("undeclared"))
		}

		r.Start(declare(handlers, work.Job("report", "", scheduler.JobOptions{})))
		rig.Until(t, "the retired job has gone", func() bool { return countSeries(scrape(t, watching), "quartz_job_last_success") == 1 })
	})
}

func TestLastSuccessOutlivesRetention(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		require.NoError(t, r.Jobs().Create(t.Context(), work.Job("undeclared", "", scheduler.JobOptions{})))
		config := declare(handlers, work.Job("plain", "", scheduler.JobOptions{}), work.Job("sharded", "", scheduler.JobOptions{Shards: 8}))
		node, want := r.Start(config), map[string]float64{}
		for _, key := range []string{"plain", "sharded"} {
			want[lastSuccess(key)] = seconds(fire(t, r.Client, key, scheduler.FireOptions{}).EndedAt)
			fire(t, r.Client, key, scheduler.FireOptions{Args: []byte(`"boom"`)})
		}
		fire(t, r.Client, "undeclared", scheduler.FireOptions{})
		require.NoError(t, node.Stop())

		config.Retention.Successes = time.Millisecond
		r.Start(config)
		rig.Until(t, "the history is pruned", func() bool { return len(r.ListRuns(scheduler.RunFilter{Job: "undeclared"})) == 0 })
		assert.Subset(t, scrape(t, metrics.Cluster(r.Client, uncached)), want)
	})
}

func TestAShardsSuccessIsNotItsJobs(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		firstShardOnly := work.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
			if run.Args != "" && run.Shard > 0 {
				return scheduler.Permanent(errors.New(run.Args))
			}
			return nil
		})
		r.Start(declare([]scheduler.Handler{firstShardOnly}, work.Job("sharded", "", scheduler.JobOptions{Shards: 2})))
		good := fire(t, r.Client, "sharded", scheduler.FireOptions{})
		require.Equal(t, scheduler.RunFailed, fire(t, r.Client, "sharded", scheduler.FireOptions{Args: []byte(`"boom"`)}).State)
		assert.Equal(t, seconds(good.EndedAt), scrape(t, metrics.Cluster(r.Client, uncached))[lastSuccess("sharded")])
	})
}

func TestDeclaredJobsAreLimited(t *testing.T) {
	t.Parallel()
	r := rig.New(t, dbtest.New(t, dbtest.SQLite))
	var jobs []scheduler.Job
	for i := range 1001 {
		jobs = append(jobs, work.Job(fmt.Sprintf("job/%04d", i), "", scheduler.JobOptions{}))
	}
	require.NoError(t, r.Start(declare(handlers, jobs...)).Stop())

	samples := await(t, metrics.Cluster(r.Client, uncached), `quartz_cluster_read_ok{read="jobs"}`, 1)
	assert.Equal(t, 1000, countSeries(samples, "quartz_job_last_success"))
	assert.Equal(t, 1.0, samples["quartz_jobs_omitted"])
}

func TestOverdueWorkAndNodes(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		cluster := metrics.Cluster(r.Client, uncached)
		require.NoError(t, r.Triggers().Create(t.Context(), work.Trigger("late", "", trigger.At(time.Now()))))
		rig.Until(t, "the trigger is overdue", func() bool { return scrape(t, cluster)["quartz_oldest_overdue_seconds"] >= 1 })
		assert.Subset(t, scrape(t, cluster), map[string]float64{"quartz_cluster_healthy": 0, `quartz_cluster_nodes{state="running"}`: 0})

		release := make(chan struct{})
		defer close(release)
		node := r.Start(scheduler.Config{Workers: 7, Handlers: []scheduler.Handler{work.Handle(func(context.Context, *scheduler.Run[string]) error {
			<-release
			return nil
		})}})
		samples := await(t, metrics.Node(node.Node), "quartz_workers_busy", 1)
		assert.Subset(t, samples, map[string]float64{"quartz_workers": 7, "quartz_node_healthy": 1})
		assert.Positive(t, samples["quartz_check_in_age_seconds"])
		assert.Subset(t, await(t, cluster, "quartz_cluster_healthy", 1), map[string]float64{"quartz_oldest_overdue_seconds": 0, `quartz_cluster_nodes{state="running"}`: 1})
	})
}

// hangingStore counts its uses, which never return in time while it hangs.
type hangingStore struct {
	jobstore.Store
	hangs atomic.Bool
	uses  atomic.Int64
}

func (s *hangingStore) Do(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	if s.uses.Add(1); s.hangs.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	return s.Store.Do(ctx, access, fn)
}

func TestScrapesAreCachedAndRideOutAHangingDatabase(t *testing.T) {
	t.Parallel()
	db := dbtest.New(t, dbtest.SQLite)
	synctest.Test(t, func(t *testing.T) {
		const ok, age = `quartz_cluster_read_ok{read="status"}`, `quartz_cluster_read_age_seconds{read="status"}`
		r := rig.New(t, db)
		require.NoError(t, r.Start(declare(handlers, work.Job("report", "", scheduler.JobOptions{}))).Stop())
		store := &hangingStore{Store: r.Store()}
		client, err := scheduler.NewClient(store, scheduler.ClientConfig{})
		require.NoError(t, err)
		cluster := metrics.Cluster(client, metrics.ClusterConfig{Logger: slog.New(slog.DiscardHandler)})

		sound := scrape(t, cluster)
		require.Subset(t, sound, map[string]float64{ok: 1, age: 0, lastSuccess("report"): 0})
		uses := store.uses.Load()
		time.Sleep(9 * time.Second)
		assert.Equal(t, 9.0, scrape(t, cluster)[age])
		assert.Equal(t, uses, store.uses.Load(), "a fresh reading costs no query")

		store.hangs.Store(true)
		time.Sleep(time.Second)
		for range 5 {
			start := time.Now()
			assert.Len(t, scrape(t, cluster), len(sound))
			assert.Equal(t, time.Second, time.Since(start))
		}
		assert.Equal(t, uses+2, store.uses.Load(), "scrapes share the two reads that hang")

		time.Sleep(26 * time.Second)
		assert.Subset(t, scrape(t, cluster), map[string]float64{ok: 0, age: 41, lastSuccess("report"): 0, "quartz_cluster_healthy": 0})

		store.hangs.Store(false)
		time.Sleep(time.Minute)
		assert.Equal(t, sound, scrape(t, cluster))
	})
}
