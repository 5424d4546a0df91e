package scheduler_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

var adoptedKind = scheduler.NewKind[int]("adopted")

// otherScheduler offers one job with hourly triggers, whose grid began ten and a half hours ago.
type otherScheduler struct {
	scheduler.Adoption
	t     *testing.T
	r     *rig.Rig
	start time.Time
}

func newOtherScheduler(t *testing.T, r *rig.Rig, keys ...string) *otherScheduler {
	o := &otherScheduler{t: t, r: r, start: time.Now().Add(-630 * time.Minute).Truncate(time.Second).UTC()}
	o.Source, o.Jobs = "the other", []scheduler.Job{adoptedKind.Job("job", 1, scheduler.JobOptions{})}
	for _, key := range keys {
		o.Triggers = append(o.Triggers, scheduler.AdoptedTrigger{Trigger: scheduler.Trigger{Key: key, Job: "job", Schedule: trigger.Every(time.Hour), Start: o.start}})
	}
	o.standAt(11)
	return o
}

func (o *otherScheduler) slot(n int) time.Time { return o.start.Add(time.Duration(n) * time.Hour) }

func (o *otherScheduler) standAt(n int) {
	for i := range o.Triggers {
		o.Triggers[i].Cursor.Next, o.Triggers[i].Last = o.slot(n), o.slot(n-1)
	}
}

// adopt checks the outcomes of some keys.
func (o *otherScheduler) adopt(want map[string]scheduler.AdoptOutcome) {
	o.t.Helper()
	outcomes, err := o.r.Adopt(o.t.Context(), o.Adoption)
	require.NoError(o.t, err)
	got := map[string]scheduler.AdoptOutcome{}
	for _, outcome := range outcomes {
		got[outcome.Key] = outcome.Outcome
	}
	for key, outcome := range want {
		assert.Equal(o.t, outcome, got[key], "%s, among %v", key, outcomes)
	}
}

func (o *otherScheduler) stored(key string) scheduler.Trigger {
	o.t.Helper()
	stored, err := o.r.Triggers().Get(o.t.Context(), key)
	require.NoError(o.t, err)
	return stored
}

func (o *otherScheduler) assertGone(key string) {
	o.t.Helper()
	_, err := o.r.Triggers().Get(o.t.Context(), key)
	assert.ErrorIs(o.t, err, scheduler.ErrNotFound, key)
}

func TestAdoptReplacesOnlyWhatItStillHolds(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx, o := t.Context(), newOtherScheduler(t, r, "held", "resumed", "paused-again", "deleted", "wanted-paused", "finished")
		o.adopt(map[string]scheduler.AdoptOutcome{"job": scheduler.AdoptStored, "held": scheduler.AdoptStored})
		assert.Contains(t, o.stored("held").Status.Pause.Reason, "the other")
		for _, key := range []string{"resumed", "paused-again"} {
			require.NoError(t, r.Triggers().Resume(ctx, key, scheduler.ResumeOptions{}))
		}
		for _, key := range []string{"paused-again", "wanted-paused"} {
			_, err := r.Triggers().Pause(ctx, key, "not yet")
			require.NoError(t, err)
		}
		_, err := r.Triggers().Delete(ctx, "deleted")
		require.NoError(t, err)
		resumed, pausedAgain := o.stored("resumed"), o.stored("paused-again")

		o.Triggers, o.Resume = o.Triggers[:5], true
		o.Jobs[0] = adoptedKind.Job("job", 2, scheduler.JobOptions{})
		o.standAt(12)
		o.adopt(map[string]scheduler.AdoptOutcome{
			"held": scheduler.AdoptResumed, "resumed": scheduler.AdoptLeft, "paused-again": scheduler.AdoptLeft, "deleted": scheduler.AdoptLeft,
			"wanted-paused": scheduler.AdoptStored, "finished": scheduler.AdoptDropped, "job": scheduler.AdoptRefused,
		})
		assert.Equal(t, scheduler.TriggerStatus{State: scheduler.TriggerActive, Next: o.slot(12), Last: o.slot(11)}, o.stored("held").Status)
		assert.Equal(t, resumed, o.stored("resumed"))
		assert.Equal(t, pausedAgain, o.stored("paused-again"))
		assert.Equal(t, "not yet", o.stored("wanted-paused").Status.Pause.Reason)
		assert.Equal(t, o.slot(12), o.stored("wanted-paused").Status.Next)
		o.assertGone("deleted")
		o.assertGone("finished")

		o.Recreate = true
		o.adopt(map[string]scheduler.AdoptOutcome{"deleted": scheduler.AdoptResumed, "held": scheduler.AdoptLeft})
		o.Jobs, o.Triggers = nil, nil
		o.adopt(map[string]scheduler.AdoptOutcome{"wanted-paused": scheduler.AdoptDropped, "job": "", "held": ""})
		assert.Equal(t, scheduler.TriggerActive, o.stored("held").Status.State)
	})
}

func TestAdoptGivesOverdueSlotsToThePolicy(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		o := newOtherScheduler(t, r, "skip", "all", "once", "stale")
		o.Triggers[0].Trigger.Misfire, o.Triggers[1].Trigger.Misfire = misfire.Skip, misfire.FireAll
		o.Triggers[2].Trigger.Schedule = trigger.At(o.slot(9))
		o.standAt(2)
		o.adopt(nil)
		o.standAt(9)
		o.Triggers, o.Resume = o.Triggers[:3], true
		o.adopt(nil)
		r.Start(scheduler.Config{Handlers: []scheduler.Handler{adoptedKind.Handle(func(context.Context, *scheduler.Run[int]) error { return nil })}})
		slots := map[string][]time.Time{}
		for _, run := range r.AwaitRuns(3, scheduler.RunSucceeded) {
			slots[run.Trigger] = append(slots[run.Trigger], run.ScheduledAt.UTC())
		}
		assert.ElementsMatch(t, []time.Time{o.slot(9), o.slot(10)}, slots["all"])
		assert.Equal(t, []time.Time{o.slot(9)}, slots["once"])
		misfires, err := scheduler.Collect(r.Misfires().List(t.Context(), scheduler.MisfireFilter{}))
		require.NoError(t, err)
		require.Len(t, misfires, 1, "what the source fired is no misfire")
		assert.Equal(t, "skip", misfires[0].Trigger)
		assert.EqualValues(t, 2, misfires[0].Count)

		o.adopt(map[string]scheduler.AdoptOutcome{"once": scheduler.AdoptLeft})
		o.assertGone("once")
	})
}

func TestAdoptKeepsDefinitionsInStep(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx, o := t.Context(), newOtherScheduler(t, r, "t")
		o.Calendars, o.Triggers[0].Trigger.Calendar = map[string]calendar.Calendar{"days": calendar.Holiday("2001-01-01")}, "days"
		o.DryRun = true
		o.adopt(map[string]scheduler.AdoptOutcome{"t": scheduler.AdoptStored})
		o.assertGone("t")
		o.DryRun = false
		o.adopt(nil)

		o.Jobs[0], o.Calendars["days"] = adoptedKind.Job("job", 2, scheduler.JobOptions{}), calendar.Holiday("2002-02-02")
		o.adopt(map[string]scheduler.AdoptOutcome{"job": scheduler.AdoptStored, "days": scheduler.AdoptStored})
		job, err := r.Jobs().Get(ctx, "job")
		require.NoError(t, err)
		assert.Equal(t, "2", string(job.Args))
		days, err := r.Calendars().Get(ctx, "days")
		require.NoError(t, err)
		assert.Equal(t, "holiday 2002-02-02", days.Calendar.String())

		job.Options.Timeout = time.Minute
		require.NoError(t, r.Jobs().Update(ctx, job))
		o.adopt(map[string]scheduler.AdoptOutcome{"job": scheduler.AdoptStored})
		o.Jobs[0] = adoptedKind.Job("job", 3, scheduler.JobOptions{})
		o.adopt(map[string]scheduler.AdoptOutcome{"job": scheduler.AdoptRefused, "t": scheduler.AdoptStored})

		o.Jobs, o.Triggers, o.Calendars = nil, nil, nil
		o.adopt(map[string]scheduler.AdoptOutcome{"t": scheduler.AdoptDropped, "days": scheduler.AdoptDropped, "job": ""})
		job, err = r.Jobs().Get(ctx, "job")
		require.NoError(t, err)
		assert.Equal(t, time.Minute, job.Options.Timeout, "an edit made here stays")
	})
}

func TestAdoptRefusesOneByOne(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		o := newOtherScheduler(t, r, "fine", "taken", "on-taken-job", "no-calendar", "no-schedule", "fired", "g/paused", "g/running")
		require.NoError(t, r.Jobs().Create(t.Context(), adoptedKind.Job("ours", 0, scheduler.JobOptions{}, scheduler.Trigger{Key: "taken", Schedule: trigger.Cron("@yearly")})))
		ours := o.stored("taken")
		o.Jobs = append(o.Jobs, adoptedKind.Job("ours", 5, scheduler.JobOptions{}))
		o.Triggers[2].Trigger.Job, o.Triggers[3].Trigger.Calendar, o.Triggers[4].Trigger.Schedule = "ours", "none", trigger.Schedule{}
		o.Triggers[5].Last, o.Triggers[6].Paused, o.PausedGroups, o.Resume = o.slot(11), true, []string{"g/"}, true
		want := map[string]scheduler.AdoptOutcome{"fine": scheduler.AdoptResumed, "g/paused": scheduler.AdoptStored, "g/running": scheduler.AdoptResumed}
		for _, key := range []string{"ours", "taken", "on-taken-job", "no-calendar", "no-schedule", "fired", "g/"} {
			want[key] = scheduler.AdoptRefused
		}
		o.adopt(want)
		assert.Equal(t, ours, o.stored("taken"))
		assert.Equal(t, scheduler.TriggerPaused, o.stored("g/paused").Status.State)
	})
}

func TestAdoptCarriesOnUnderAManifest(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		o := newOtherScheduler(t, r, "same", "changed")
		o.adopt(nil)
		same, changed := o.Triggers[0].Trigger, o.Triggers[1].Trigger
		same.Priority, changed.Schedule = 3, trigger.Cron("@yearly")
		r.Start(scheduler.Config{
			Handlers: []scheduler.Handler{adoptedKind.Handle(func(context.Context, *scheduler.Run[int]) error { return nil })},
			Manifest: scheduler.Manifest{Name: "app", Jobs: []scheduler.Job{adoptedKind.Job("job", 1, scheduler.JobOptions{}, same, changed)}},
		})
		o.standAt(13)
		o.Resume = true
		o.adopt(map[string]scheduler.AdoptOutcome{"same": scheduler.AdoptResumed, "changed": scheduler.AdoptRefused})
		assert.Equal(t, scheduler.TriggerStatus{State: scheduler.TriggerActive, Next: o.slot(13), Last: o.slot(12), Manifest: "app"}, o.stored("same").Status)
		assert.EqualValues(t, 3, o.stored("same").Priority)
		assert.Equal(t, scheduler.TriggerPaused, o.stored("changed").Status.State)
	})
}
