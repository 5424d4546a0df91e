package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
)

func TestLongJobsSpreadEvenly(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		g := newGate()
		config := handling(g.handle)
		// A node waits two polls for its peers to take their shares, and a loaded machine needs them long.
		// It still looks for work at each check-in.
		config.Workers, config.Timing = 1000, scheduler.Timing{Poll: rig.Patience, Lease: 20 * time.Second}
		schedule := func(prefix string, n int) map[string]int {
			var triggers []scheduler.Trigger
			for i := range n {
				triggers = append(triggers, work.Trigger(fmt.Sprint(prefix, i), "", now()))
			}
			require.NoError(t, r.Triggers().Create(t.Context(), triggers...))
			taken := map[string]int{}
			for range n {
				taken[rig.Receive(t, g.started).Node]++
			}
			return taken
		}
		for range 3 {
			r.Start(config)
		}
		for _, count := range schedule("first/", 300) {
			assert.LessOrEqual(t, count, 150)
		}
		joiner := r.Start(config)
		assert.GreaterOrEqual(t, schedule("second/", 100)[joiner.ID()], 75, "the busy nodes take less")
	})
}

func TestShardsEndTogetherAndRetryAlone(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx, g := t.Context(), newGate()
		r.Start(handling(g.handle))
		r.Start(handling(g.handle))
		require.NoError(t, r.Jobs().Create(ctx,
			work.Job("job", "args", options{Shards: 4, MaxAttempts: 2, Backoff: time.Millisecond}),
			work.Job("follower", "", options{After: []string{"job"}})))
		id := fire(t, r, "job")
		shards, ids := make([]*heldRun, 4), map[string]bool{id: true}
		for range shards {
			run := rig.Receive(t, g.started)
			assert.Equal(t, []any{4, id, "args"}, []any{run.Shards, run.Parent, run.Args})
			shards[run.Shard], ids[run.FireID] = run, true
		}
		assert.Len(t, ids, 5)
		for key := range 100 {
			owners := 0
			for _, shard := range shards {
				if shard.Owns(fmt.Sprint(key)) {
					owners++
				}
			}
			assert.Equal(t, 1, owners)
		}
		second := fire(t, r, "job")
		for _, shard := range shards[:3] {
			shard.result <- nil
		}
		shards[3].result <- errors.New("first")
		again := rig.Receive(t, g.started)
		assert.Equal(t, shards[3].FireID, again.FireID, "the next firing still waits")
		require.NoError(t, r.Runs().Cancel(ctx, second))
		again.result <- errors.New("second")
		assert.Equal(t, scheduler.RunFailed, wait(t, r, id).State)
		assert.ErrorIs(t, r.Runs().Retry(ctx, again.FireID), scheduler.ErrConflict)

		require.NoError(t, r.Runs().Retry(ctx, id))
		again = rig.Receive(t, g.started)
		assert.Equal(t, shards[3].FireID, again.FireID)
		again.result <- nil
		assert.Equal(t, "follower", rig.Receive(t, g.started).Job)

		third := fire(t, r, "job")
		running := rig.Receive(t, g.started)
		require.NoError(t, r.Runs().Cancel(ctx, third))
		assert.ErrorIs(t, running.cause(t), scheduler.ErrCancelled)
		assert.Equal(t, scheduler.RunCancelled, wait(t, r, third).State)
	})
}

func TestBroadcastRunsOncePerNode(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		g, nodes := newGate(), map[string]*rig.Node{}
		for range 3 {
			config := handling(g.handle)
			config.Timing.Lease = 30 * time.Second
			node := r.Start(config)
			nodes[node.ID()] = node
		}
		r.Start(scheduler.Config{})
		require.NoError(t, r.Jobs().Create(t.Context(), work.Job("job", "", options{Broadcast: true}, on(now()))))
		var run *heldRun
		for i := range 3 {
			run = rig.Receive(t, g.started)
			require.Contains(t, nodes, run.Node)
			if i < 2 {
				delete(nodes, run.Node)
				run.result <- nil
			}
		}
		require.NoError(t, nodes[run.Node].Stop())
		assert.Equal(t, scheduler.RunLost, wait(t, r, run.FireID).State)
		assert.Equal(t, scheduler.RunFailed, wait(t, r, run.Parent).State)
		assert.Empty(t, g.started)
	})
}

func TestLabelsRouteAndUnroutableWorkWaits(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx := t.Context()
		config, runs := reporting()
		config.Labels = []string{"gpu"}
		r.Start(config)
		require.NoError(t, r.Jobs().Create(ctx, work.Job("job", "", options{Labels: []string{"gpu", "eu"}}, on(now()))))
		explained, err := r.Triggers().Explain(ctx, "job", time.Time{})
		require.NoError(t, err)
		assert.Equal(t, scheduler.CauseNoNode, explained.Cause)
		assert.Contains(t, explained.Text, "eu, gpu")
		config.Labels = []string{"eu", "gpu", "more"}
		assert.Equal(t, r.Start(config).ID(), rig.Receive(t, runs).Node)

		require.NoError(t, r.Jobs().Put(ctx, work.Job("job", "", options{Labels: []string{"nowhere"}}, on(now()))))
		id := fire(t, r, "job")
		require.NoError(t, r.Jobs().Put(ctx, work.Job("job", "", options{Labels: []string{"gpu"}})))
		assert.Equal(t, scheduler.RunSucceeded, wait(t, r, id).State, "waiting work follows a change of labels")
		r.AwaitRuns(3, scheduler.RunSucceeded)
	})
}

func TestStickyKeysMoveOnlyFromANodeThatLeaves(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		config, runs := reporting()
		config.Handlers[0] = config.Handlers[0].With(scheduler.HandlerOptions{DefaultJob: options{Sticky: true}})
		config.Timing.Lease = 30 * time.Second
		var nodes []*rig.Node
		for _, config.Name = range []string{"a", "b", "c"} {
			nodes = append(nodes, r.Start(config))
		}
		place := func() map[string]string {
			placed := map[string]string{}
			for i := range 30 {
				require.NoError(t, r.Triggers().Create(t.Context(), work.Trigger(fmt.Sprint("tenant/", i), "", now())))
			}
			for range 30 {
				run := rig.Receive(t, runs)
				placed[run.Trigger] = run.Node
			}
			return placed
		}
		first := place()
		assert.Equal(t, first, place())
		require.NoError(t, nodes[0].Stop())
		moved := 0
		for key, node := range place() {
			if node != first[key] {
				moved++
				assert.Equal(t, nodes[0].ID(), first[key])
			}
		}
		assert.Positive(t, moved)
	})
}

func TestFollowUpsAndJoins(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx, slot := t.Context(), now()
		r.Start(handling(func(_ context.Context, run *workRun) error {
			if run.Job == "b" && run.Attempt == 1 {
				return scheduler.Permanent(errors.New("no"))
			}
			return nil
		}))
		jittered := on(slot)
		jittered.Jitter = 50 * time.Millisecond
		require.NoError(t, r.Jobs().Create(ctx,
			work.Job("a", "", options{}, jittered), work.Job("b", "", options{}, on(slot)),
			work.Job("join", "", options{After: []string{"a", "b"}}),
			work.Job("alarm", "", options{After: []string{"a", "b"}, On: scheduler.OnFailure}),
			work.Job("tidy", "", options{After: []string{"b"}, On: scheduler.OnEnd})))
		jobsOf := func(runs []scheduler.RunRecord) (jobs []string) {
			for _, run := range runs {
				assert.Equal(t, runs[0].ScheduledAt, run.ScheduledAt)
				jobs = append(jobs, run.Job)
			}
			return jobs
		}
		assert.ElementsMatch(t, []string{"a", "alarm", "tidy"}, jobsOf(r.AwaitRuns(3, scheduler.RunSucceeded)))
		record := misfires(t, r, scheduler.MisfireFilter{Job: "join", Reason: scheduler.MisfireJoin})
		require.Len(t, record, 1)
		assert.Contains(t, record[0].Detail, "missing parent b")

		require.NoError(t, r.Runs().Retry(ctx, r.AwaitRuns(1, scheduler.RunFailed)[0].FireID))
		assert.ElementsMatch(t, []string{"a", "alarm", "tidy", "b", "tidy", "join"}, jobsOf(r.AwaitRuns(6, scheduler.RunSucceeded)))
		assert.Empty(t, misfires(t, r, scheduler.MisfireFilter{}))

		assert.ErrorContains(t, r.Jobs().Put(ctx, work.Job("a", "", options{After: []string{"join"}})), "a after join after a")
		assert.ErrorIs(t, r.Jobs().Put(ctx, work.Job("self", "", options{After: []string{"self"}})), scheduler.ErrInvalid)
		assert.ErrorIs(t, r.Jobs().Put(ctx, work.Job("orphan", "", options{After: []string{"nope"}})), scheduler.ErrNotFound)
		_, err := r.Jobs().Delete(ctx, "a")
		assert.ErrorIs(t, err, scheduler.ErrInUse)
		_, err = r.Jobs().Delete(ctx, "a", "join", "alarm")
		assert.NoError(t, err)
	})
}

func TestJoinWhoseParentNeverComesIsRecorded(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		config := handling(succeed)
		config.Retention.Successes = 2 * time.Second // makes the pruner, which also expires joins, come by often
		r.Start(config)
		require.NoError(t, r.Jobs().Create(t.Context(), work.Job("a", "", options{}, on(now())), work.Job("b", "", options{}),
			work.Job("join", "", options{After: []string{"a", "b"}, JoinTimeout: time.Millisecond})))
		rig.Until(t, "the join is recorded", func() bool { return len(misfires(t, r, scheduler.MisfireFilter{})) > 0 })
		assert.Contains(t, misfires(t, r, scheduler.MisfireFilter{})[0].Detail, "missing parent b")
	})
}
