package misfire_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

var firstSlot = time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)

func minute(n float64) time.Time { return firstSlot.Add(time.Duration(n * float64(time.Minute))) }

func minutes(first, last int) trigger.Span {
	return trigger.Span{First: minute(float64(first)), Last: minute(float64(last)), Count: int64(last - first + 1)}
}

func resolveFromStart(t *testing.T, p misfire.Policy, s trigger.Schedule, now time.Time) misfire.Decision {
	t.Helper()
	timeline := trigger.Timeline{Schedule: s}
	cursor, err := timeline.First(firstSlot)
	require.NoError(t, err)
	return p.Resolve(timeline, cursor, now)
}

func TestResolve(t *testing.T) {
	minutely, delayed, once := trigger.Every(time.Minute), trigger.FixedDelay(time.Minute), trigger.At(firstSlot)
	now := minute(60.5)
	for _, c := range []struct {
		policy   misfire.Policy
		schedule trigger.Schedule
		next     time.Time
		missed   trigger.Span
	}{
		{misfire.Policy{}, minutely, minute(60), minutes(0, 59)},
		{misfire.Skip, minutely, minute(61), minutes(0, 60)},
		{misfire.FireAll, minutely, minute(0), trigger.Span{}},
		{misfire.FireLast(3), minutely, minute(58), minutes(0, 57)},
		{misfire.FireLast(100), minutely, minute(0), trigger.Span{}},
		{misfire.FireAll.Within(630 * time.Second), minutely, minute(50), minutes(0, 49)},
		{misfire.FireLast(3).Within(10 * time.Minute), minutely, minute(58), minutes(0, 57)},
		{misfire.FireOnce.Within(time.Second), minutely, minute(61), minutes(0, 60)},
		{misfire.FireOnce, minutely.Repeat(9), minute(9), minutes(0, 8)},
		{misfire.Skip, minutely.Repeat(9), time.Time{}, minutes(0, 9)},
		{misfire.FireLast(5), trigger.Cron("* * * * *").Repeat(1), minute(59), minutes(0, 58)},
		{misfire.RescheduleNowWithExistingRepeatCount, minutely.Repeat(9), now, trigger.Span{}},
		{misfire.RescheduleNowWithRemainingRepeatCount, minutely.Repeat(9), now, minutes(0, 8)},
		{misfire.RescheduleNowWithExistingRepeatCount, minutely, now, minutes(0, 59)},
		{misfire.FireOnce, once, minute(0), trigger.Span{}},
		{misfire.Skip, once, time.Time{}, minutes(0, 0)},
		{misfire.FireOnce.Within(time.Hour), once, time.Time{}, minutes(0, 0)},
		{misfire.FireOnce, delayed, minute(0), trigger.Span{}},
		{misfire.Skip, delayed, minute(61.5), minutes(0, 0)},
		{misfire.FireAll.Within(time.Hour), delayed, minute(61.5), minutes(0, 0)},
	} {
		decision := resolveFromStart(t, c.policy, c.schedule, now)
		assert.Equal(t, c.next, decision.Cursor.Next, "%v under %v", c.schedule, c.policy)
		assert.Equal(t, c.missed, decision.Missed, "%v under %v", c.schedule, c.policy)
	}
}

func TestLongOutageFiresOnce(t *testing.T) {
	now := firstSlot.AddDate(1, 0, 0)
	decision := resolveFromStart(t, misfire.FireOnce, trigger.Cron("* * * * * ?").In("Europe/Berlin"), now)
	assert.Equal(t, now, decision.Cursor.Next)
	assert.Equal(t, trigger.Span{First: firstSlot, Last: now.Add(-time.Second), Count: 366 * 86400}, decision.Missed)
}

// A trigger fires, stalls and is resolved at random until it ends. Each slot must fire or be missed, once.
func TestEverySlotIsAccountedFor(t *testing.T) {
	every := trigger.Every(time.Minute)
	timelines := []trigger.Timeline{
		{Schedule: trigger.At(minute(1))},
		{Schedule: every.Repeat(40)},
		{Schedule: every, End: minute(70.3)},
		{Schedule: every.Repeat(60), End: minute(70.3)},
		{Schedule: every.Repeat(60), Calendar: calendar.Daily("00:10", "00:29:30")},
		{Schedule: trigger.Cron("*/20 * * * * ?"), End: minute(70), Calendar: calendar.Cron("* 5-9,30 * * * ?")},
		{Schedule: trigger.RRule("FREQ=MINUTELY;COUNT=50"), Calendar: calendar.Daily("00:10", "00:20")},
		{Schedule: trigger.DailyInterval(time.Minute, "00:05", "00:50"), End: minute(70)},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, timeline := range timelines {
		var slots int64
		for range timeline.Slots(firstSlot, time.Time{}) {
			slots++
		}
		for text, policy := range policyTexts {
			for trial := 0; trial < 20 && policy.Check(timeline.Schedule) == nil; trial++ {
				accounted, restarted := runToEnd(t, random, timeline, policy)
				if !restarted || timeline.Calendar == nil { // a new grid meets a calendar differently
					require.Equal(t, slots, accounted, "%v until %v under %s", timeline.Schedule, timeline.End, text)
				}
			}
		}
	}
}

func runToEnd(t *testing.T, random *rand.Rand, timeline trigger.Timeline, policy misfire.Policy) (accounted int64, restarted bool) {
	t.Helper()
	cursor, err := timeline.First(firstSlot)
	require.NoError(t, err)
	var settled time.Time // the latest slot that has fired or been missed
	for now := firstSlot; !cursor.Next.IsZero(); {
		require.True(t, cursor.Next.After(settled), "%v under %v", timeline.Schedule, policy)
		if cursor.Next.After(now) {
			now = cursor.Next
		}
		if random.IntN(3) > 0 {
			settled, cursor = cursor.Next, timeline.Advance(cursor)
			accounted++
			continue
		}
		now = now.Add(time.Duration(random.IntN(40)) * 15 * time.Second)
		decision := policy.Resolve(timeline, cursor, now)
		require.Equal(t, misfire.Decision{Cursor: decision.Cursor}, policy.Resolve(timeline, decision.Cursor, now))
		if decision.Missed.Count > 0 {
			require.Equal(t, cursor.Next, decision.Missed.First)
			settled = decision.Missed.Last
		}
		cursor, accounted = decision.Cursor, accounted+decision.Missed.Count
	}
	return accounted, !cursor.Anchor.Equal(firstSlot)
}

func ExamplePolicy_Resolve() {
	timeline := trigger.Timeline{Schedule: trigger.Cron("@hourly")}
	midnight := time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)
	cursor, _ := timeline.First(midnight)
	back := midnight.Add(9*time.Hour + 30*time.Minute)

	for _, policy := range []misfire.Policy{misfire.FireOnce, misfire.Skip, misfire.FireLast(3), misfire.FireAll.Within(5 * time.Hour)} {
		decision := policy.Resolve(timeline, cursor, back)
		fmt.Printf("%v: drops %d, goes on from %s\n", policy, decision.Missed.Count, decision.Cursor.Next.Format("15:04"))
	}
	// Output:
	// fire-once: drops 9, goes on from 09:00
	// skip: drops 10, goes on from 10:00
	// fire-last 3: drops 7, goes on from 07:00
	// fire-all within 5h0m0s: drops 5, goes on from 05:00
}
