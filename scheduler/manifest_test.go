package scheduler_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

func declaring(name string, jobs ...scheduler.Job) scheduler.Config {
	config := handling(succeed)
	config.Manifest = scheduler.Manifest{Name: name, Jobs: jobs}
	return config
}

func TestRollingDeployAndRollback(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx := t.Context()
		job := func(key, args string) scheduler.Job { return work.Job(key, args, options{}, on(yearly())) }
		v1, v2 := declaring("app", job("both", "v1"), job("old", "")), declaring("app", job("both", "v2"), job("new", ""))
		r.Start(declaring("other", job("others", "")))
		expect := func(args string, retired ...string) {
			t.Helper()
			rig.Until(t, "the manifest is stored", func() bool {
				both, err := r.Jobs().Get(ctx, "both")
				require.NoError(t, err)
				return string(both.Args) == args && assert.ObjectsAreEqual(retired, triggerKeys(t, r, scheduler.TriggerFilter{State: scheduler.TriggerRetired}))
			})
		}
		old := r.Start(v1)
		_, err := r.Triggers().Pause(ctx, "old", "stays")
		require.NoError(t, err)
		changes, err := r.Diff(ctx, v2.Manifest)
		require.NoError(t, err)
		assert.ElementsMatch(t, []scheduler.Change{
			{"job", "updated", "both"}, {"job", "created", "new"}, {"trigger", "created", "new"}, {"job", "retired", "old"}, {"trigger", "retired", "old"},
		}, changes)
		expect(`"v1"`)

		fresh := r.Start(v2)
		expect(`"v2"`)
		require.NoError(t, old.Stop())
		expect(`"v2"`, "old")
		r.Start(v1)
		expect(`"v2"`)
		require.NoError(t, fresh.Stop())
		expect(`"v1"`, "new")
		assert.Equal(t, "stays", getTrigger(t, r, "old").Status.Pause.Reason)
		assert.Equal(t, scheduler.TriggerActive, getTrigger(t, r, "others").Status.State)
	})
}

func TestRestartChangesNothing(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		withCalendar := on(yearly())
		withCalendar.Calendar = "c"
		config := declaring("app",
			work.Job("once", "", options{}, on(trigger.At(time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)))),
			work.Job("ran-out", "", options{}, on(trigger.Cron("0 0 0 1 1 ? 2001"))),
			work.Job("hourly", "", options{}, on(trigger.Every(time.Hour))),
			work.Job("calendar", "", options{}, withCalendar))
		config.Manifest.Calendars = map[string]calendar.Calendar{"c": calendar.Annual("01-01")}
		node := r.Start(config)
		r.AwaitRuns(2, scheduler.RunSucceeded)
		require.NoError(t, node.Stop())
		before, err := scheduler.Collect(r.Triggers().List(t.Context(), scheduler.TriggerFilter{}))
		require.NoError(t, err)
		changes, err := r.Diff(t.Context(), config.Manifest)
		require.NoError(t, err)
		assert.Empty(t, changes)

		r.Start(config)
		after, err := scheduler.Collect(r.Triggers().List(t.Context(), scheduler.TriggerFilter{}))
		require.NoError(t, err)
		assert.JSONEq(t, toJSON(t, before), toJSON(t, after))
		assert.Equal(t, []string{"once", "ran-out"}, triggerKeys(t, r, scheduler.TriggerFilter{State: scheduler.TriggerEnded}))
	})
}

func TestDeclaredJobsBelongToTheirManifest(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx, job := t.Context(), work.Job("job", "", options{}, on(yearly()))
		node := r.Start(declaring("app", job))
		assert.ErrorIs(t, r.Jobs().Put(ctx, work.Job("job", "edited", options{})), scheduler.ErrDeclared)
		assert.ErrorIs(t, r.Triggers().Put(ctx, work.Trigger("job", "", now())), scheduler.ErrDeclared)
		_, err := r.Jobs().Delete(ctx, "job")
		assert.ErrorIs(t, err, scheduler.ErrDeclared)

		rival, err := scheduler.NewNode(r.Store(), declaring("rival", work.Job("first", "", options{}), job))
		require.NoError(t, err)
		assert.ErrorIs(t, rival.Run(ctx), scheduler.ErrDeclared)
		_, err = r.Jobs().Get(ctx, "first")
		assert.ErrorIs(t, err, scheduler.ErrNotFound)
		nodes, err := r.Nodes().List(ctx)
		require.NoError(t, err)
		assert.Len(t, nodes, 1)

		require.NoError(t, node.Stop())
		_, err = r.Jobs().Delete(ctx, "job")
		assert.NoError(t, err, "no node runs the manifest any more")
	})
}

func TestDeclaredOnlyNodesTakeOnlyTheirOwnJobs(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		start := func(keys ...string) *rig.Node {
			config := declaring("app")
			config.Handlers[0] = config.Handlers[0].With(scheduler.HandlerOptions{DeclaredOnly: true})
			for _, key := range keys {
				config.Manifest.Jobs = append(config.Manifest.Jobs, work.Job(key, "", options{}))
			}
			return r.Start(config)
		}
		nodes := map[string]*rig.Node{"a": start("a", "both"), "b": start("b", "both")}
		for range 5 {
			for key, node := range nodes {
				assert.Equal(t, node.ID(), wait(t, r, fire(t, r, key)).Node)
			}
		}
		require.NoError(t, r.Triggers().Create(t.Context(), work.Trigger("undeclared", "", now())))
		assert.Contains(t, expectCause(t, r, "undeclared", time.Time{}, "no-node").Text, "manifest")
	})
}
