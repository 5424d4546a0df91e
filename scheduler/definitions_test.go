package scheduler_test

import (
	"encoding/json"
	"fmt"
	"strings"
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

func TestDefinitionsReadBackWhole(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx := t.Context()
		require.NoError(t, r.Calendars().Put(ctx, "weekends", calendar.Weekly(time.Saturday, time.Sunday)))
		want := scheduler.Trigger{
			Key: "a/ü 'b'", Job: "job", Kind: "work", Args: json.RawMessage(`"own"`), Description: "text", Schedule: yearly(),
			Start: time.Date(2091, 1, 1, 0, 0, 0, 0, time.UTC), End: time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC), Calendar: "weekends",
			Jitter: time.Minute, Priority: 7, Misfire: misfire.FireLast(3), MisfireThreshold: time.Hour,
		}
		job := work.Job("job", "x", options{
			Description: "text", Overlap: scheduler.OverlapSkip, Limit: 3, Timeout: time.Hour, MaxAttempts: 2, Backoff: time.Second,
			MaxBackoff: time.Minute, Patience: time.Minute, Shards: 2, Labels: []string{"a", "b"}, StickyKey: "k",
			After: []string{"parent"}, On: scheduler.OnEnd, JoinTimeout: time.Hour,
		}, want)
		require.NoError(t, r.Jobs().Create(ctx, job, work.Job("parent", "", options{})))

		gotJob, err := r.Jobs().Get(ctx, "job")
		require.NoError(t, err)
		job.Triggers, job.Version = nil, 1
		assert.Equal(t, job, gotJob)
		got := getTrigger(t, r, want.Key)
		assert.Equal(t, scheduler.TriggerStatus{State: scheduler.TriggerActive, Next: time.Date(2092, 7, 1, 0, 0, 0, 0, time.UTC)}, got.Status, "2091's is a Sunday")
		want.Version, want.Status = 1, got.Status
		assert.JSONEq(t, toJSON(t, want), toJSON(t, got))

		var jobAgain scheduler.Job
		require.NoError(t, json.Unmarshal([]byte(toJSON(t, gotJob)), &jobAgain))
		assert.Equal(t, gotJob, jobAgain)
		var again scheduler.Trigger
		require.NoError(t, json.Unmarshal([]byte(toJSON(t, got)), &again))
		require.NoError(t, r.Triggers().Update(ctx, again))
		assert.EqualValues(t, 1, getTrigger(t, r, want.Key).Version, "the same definition changes nothing")
	})
}

func toJSON[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func TestBadDefinitionsAreRefusedAndNothingIsStored(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx := t.Context()
		require.NoError(t, r.Triggers().Create(ctx, work.Trigger("taken", "", yearly())))
		with := func(change func(*scheduler.Trigger)) scheduler.Trigger {
			bad := work.Trigger("bad", "", yearly())
			change(&bad)
			return bad
		}
		for name, c := range map[string]struct {
			trigger scheduler.Trigger
			want    error
			says    string
		}{
			"taken key":      {work.Trigger("taken", "", yearly()), scheduler.ErrExists, `"taken"`},
			"same key twice": {work.Trigger("good", "", yearly()), scheduler.ErrInvalid, "twice"},
			"no key":         {work.Trigger("", "", yearly()), scheduler.ErrInvalid, "empty"},
			"long key":       {work.Trigger(strings.Repeat("k", 201), "", yearly()), scheduler.ErrTooLarge, "200"},
			"NUL in the key": {work.Trigger("a\x00", "", yearly()), scheduler.ErrInvalid, "control"},
			"big arguments":  {work.Trigger("bad", strings.Repeat("x", 1<<20), yearly()), scheduler.ErrTooLarge, "1048576"},
			"no JSON":        {with(func(t *scheduler.Trigger) { t.Args = []byte("{") }), scheduler.ErrInvalid, "JSON"},
			"unencodable":    {scheduler.NewKind[chan int]("c").Trigger("bad", nil, yearly()), scheduler.ErrInvalid, "chan"},
			"bad cron":       {work.Trigger("bad", "", trigger.Cron("0 0 25 * * ?")), scheduler.ErrInvalid, "hour"},
			"no schedule":    {work.Trigger("bad", "", trigger.Schedule{}), scheduler.ErrInvalid, "schedule"},
			"30 February":    {work.Trigger("bad", "", trigger.Cron("0 0 0 30 2 ?")), trigger.ErrNeverFires, `"bad"`},
			"run out":        {work.Trigger("bad", "", trigger.Cron("0 0 0 1 1 ? 2001")), trigger.ErrNeverFires, "ended"},
			"no such job":    {with(func(t *scheduler.Trigger) { t.Job = "nope" }), scheduler.ErrNotFound, `"nope"`},
			"no calendar":    {with(func(t *scheduler.Trigger) { t.Calendar = "nope" }), scheduler.ErrNotFound, `"nope"`},
			"wrong policy":   {with(func(t *scheduler.Trigger) { t.Misfire = misfire.FireNow }), scheduler.ErrInvalid, "misfire"},
		} {
			err := r.Triggers().Create(ctx, work.Trigger("good", "", yearly()), c.trigger)
			assert.ErrorIs(t, err, c.want, name)
			assert.ErrorContains(t, err, c.says, name)
		}
		for name, bad := range map[string]options{
			"overlap": {Overlap: "never"}, "limit": {Limit: 2, Overlap: scheduler.OverlapAllow}, "timeout": {Timeout: -1},
			"attempts": {AtMostOnce: true, MaxAttempts: 2}, "broadcast": {Broadcast: true, Shards: 2}, "follow-up": {On: scheduler.OnEnd},
		} {
			err := r.Jobs().Create(ctx, work.Job("bad", "", bad, on(yearly())))
			assert.ErrorIs(t, err, scheduler.ErrInvalid, name)
			assert.ErrorContains(t, err, name)
		}
		assert.Equal(t, []string{"taken"}, triggerKeys(t, r, scheduler.TriggerFilter{}))
	})
}

func TestUpdateChecksTheVersionAndKeepsTheSlot(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx := t.Context()
		hourly := work.Trigger("a", "old", trigger.Every(time.Hour))
		require.NoError(t, r.Triggers().Create(ctx, hourly))
		read := getTrigger(t, r, "a")
		edited := read
		edited.Args, edited.Priority = []byte(`"new"`), 3
		require.NoError(t, r.Triggers().Update(ctx, edited))
		assert.Equal(t, read.Status.Next, getTrigger(t, r, "a").Status.Next, "the overdue slot stays")
		assert.Empty(t, misfires(t, r, scheduler.MisfireFilter{}))
		assert.ErrorIs(t, r.Triggers().Update(ctx, read), scheduler.ErrConflict)
		assert.ErrorIs(t, r.Triggers().Update(ctx, work.Trigger("b", "", yearly())), scheduler.ErrNotFound)

		require.NoError(t, r.Triggers().Put(ctx, work.Trigger("a", "", yearly())))
		assert.Equal(t, 2090, getTrigger(t, r, "a").Status.Next.Year())
		dropped := misfires(t, r, scheduler.MisfireFilter{Trigger: "a", Reason: scheduler.MisfireChanged})
		require.Len(t, dropped, 1)
		assert.Equal(t, read.Status.Next, dropped[0].First)
		byID, err := r.Misfires().Get(ctx, dropped[0].ID)
		require.NoError(t, err)
		assert.Equal(t, dropped[0], byID)

		require.NoError(t, r.Jobs().Create(ctx, work.Job("job", "", options{})))
		job, err := r.Jobs().Get(ctx, "job")
		require.NoError(t, err)
		job.Options.Timeout = time.Minute
		require.NoError(t, r.Jobs().Update(ctx, job))
		assert.ErrorIs(t, r.Jobs().Update(ctx, job), scheduler.ErrConflict)
	})
}

func TestListingsPageAndDeletesTakePrefixes(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx := t.Context()
		var triggers []scheduler.Trigger
		var keys []string
		for i := range 1200 {
			keys = append(keys, fmt.Sprintf("tenant/%04d", i))
			triggers = append(triggers, work.Trigger(keys[i], "", yearly()))
		}
		require.NoError(t, r.Triggers().Create(ctx, triggers...))
		require.NoError(t, r.Jobs().Create(ctx, work.Job("jobs/a", "", options{}, on(yearly()), work.Trigger("other", "", yearly()))))

		assert.Equal(t, keys, triggerKeys(t, r, scheduler.TriggerFilter{Prefix: "tenant/"}))
		assert.Equal(t, keys[11:14], triggerKeys(t, r, scheduler.TriggerFilter{After: keys[10], Limit: 3}))
		assert.Equal(t, []string{"jobs/a", "other"}, triggerKeys(t, r, scheduler.TriggerFilter{Job: "jobs/a"}))
		assert.Empty(t, triggerKeys(t, r, scheduler.TriggerFilter{Kind: "other"}))

		_, err := r.Triggers().Delete(ctx, keys[0], "nope")
		assert.ErrorIs(t, err, scheduler.ErrNotFound)
		_, _, err = r.Triggers().DeletePrefix(ctx, "")
		assert.ErrorIs(t, err, scheduler.ErrInvalid)
		count, _, err := r.Triggers().DeletePrefix(ctx, "tenant/")
		require.NoError(t, err)
		assert.Equal(t, 1200, count)
		count, _, err = r.Jobs().DeletePrefix(ctx, "jobs/")
		require.NoError(t, err)
		assert.Equal(t, 1, count)
		assert.Empty(t, triggerKeys(t, r, scheduler.TriggerFilter{}))
		_, err = r.Jobs().Get(ctx, "jobs/a")
		assert.ErrorIs(t, err, scheduler.ErrNotFound)
		assert.NoError(t, r.Jobs().Create(ctx, work.Job("jobs/a", "", options{})), "the key is free again")
	})
}

func TestListingByKindFindsTriggersWhereverTheyWait(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx, rare := t.Context(), scheduler.NewKind[string]("rare")
		triggers := []scheduler.Trigger{rare.Trigger("due", "", yearly()), rare.Trigger("paused", "", yearly())}
		for i := range 1100 {
			triggers = append(triggers, work.Trigger(fmt.Sprint("common/", i), "", yearly()))
		}
		require.NoError(t, r.Triggers().Create(ctx, triggers...))
		require.NoError(t, r.Jobs().Create(ctx,
			rare.Job("labelled", "", options{Labels: []string{"gpu"}}, on(yearly())), rare.Job("plain", "", options{}, on(yearly())),
			work.Job("other", "", options{Labels: []string{"gpu"}}, on(yearly()))))
		_, err := r.Triggers().Pause(ctx, "paused", "")
		require.NoError(t, err)

		assert.Equal(t, []string{"due", "labelled", "paused", "plain"}, triggerKeys(t, r, scheduler.TriggerFilter{Kind: "rare"}))
		assert.Equal(t, []string{"labelled", "paused"}, triggerKeys(t, r, scheduler.TriggerFilter{Kind: "rare", After: "due", Limit: 2}))
		assert.Len(t, triggerKeys(t, r, scheduler.TriggerFilter{Kind: "work"}), 1101)
	})
}

func TestOneOffFiresOnceAndFreesItsKey(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		config, runs := reporting()
		r.Start(config)
		past := work.Trigger("once", "first", trigger.At(time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)).In("Asia/Tokyo"))
		require.NoError(t, r.Triggers().Create(t.Context(), past))
		first := rig.Receive(t, runs)
		assert.Equal(t, "2020-01-01T09:00:00+09:00", first.ScheduledAt.Format(time.RFC3339))
		require.NoError(t, r.Triggers().Create(t.Context(), past))
		assert.NotEqual(t, first.FireID, rig.Receive(t, runs).FireID)
		assert.Len(t, r.AwaitRuns(2, scheduler.RunSucceeded), 2)
	})
}

func TestCalendarsMoveTheirTriggers(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx := t.Context()
		require.NoError(t, r.Calendars().Put(ctx, "c", calendar.Holiday("2090-07-01")))
		user := work.Trigger("user", "", yearly())
		user.Calendar = "c"
		require.NoError(t, r.Triggers().Create(ctx, user))
		nextYear := func() int { return getTrigger(t, r, "user").Status.Next.Year() }
		assert.Equal(t, 2091, nextYear())
		require.NoError(t, r.Calendars().Put(ctx, "c", calendar.Holiday("2091-07-01")))
		assert.Equal(t, 2090, nextYear())
		slots, err := r.Triggers().Preview(ctx, "user", 2)
		require.NoError(t, err)
		assert.Equal(t, 2092, slots[1].Year())

		assert.ErrorIs(t, r.Calendars().Put(ctx, "c", calendar.Annual("07-01")), trigger.ErrNeverFires)
		stored, err := r.Calendars().Get(ctx, "c")
		require.NoError(t, err)
		assert.Equal(t, "holiday 2091-07-01", stored.Calendar.String())
		assert.ErrorIs(t, r.Calendars().Delete(ctx, "c"), scheduler.ErrInUse)
		_, err = r.Triggers().Delete(ctx, "user")
		require.NoError(t, err)
		require.NoError(t, r.Calendars().Delete(ctx, "c"))
		assert.ErrorIs(t, r.Calendars().Delete(ctx, "c"), scheduler.ErrNotFound)
	})
}
