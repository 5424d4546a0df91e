package trigger_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// Each test here is a fault that users of other schedulers have reported.

func slotsBetween(schedule trigger.Schedule, from, to string) []string {
	return inUTC(slices.Collect(trigger.Timeline{Schedule: schedule}.Slots(utc(from), utc(to))))
}

func TestSpringGap(t *testing.T) {
	schedule := trigger.Cron("0 2 * * *").In("America/Los_Angeles")
	assert.Equal(t, []string{"2027-03-14T10:00:00Z"}, slotsBetween(schedule, "2027-03-14T08:00:00Z", "2027-03-15T06:59:59Z"))
}

func TestAutumnOverlap(t *testing.T) {
	schedule := trigger.Cron("0 0 1 * * ?").In("America/Los_Angeles")
	assert.Equal(t, []string{"2027-11-07T08:00:00Z"}, slotsBetween(schedule, "2027-11-07T07:00:00Z", "2027-11-08T07:59:59Z"))
	for _, restart := range []string{"2027-11-07T08:30:00Z", "2027-11-07T09:00:00Z"} {
		assert.Equal(t, utc("2027-11-08T09:00:00Z"), first(t, trigger.Timeline{Schedule: schedule}, utc(restart)).Next)
	}
}

func TestNoSilentHour(t *testing.T) {
	schedule := trigger.Cron("0 * * * * ?").In("Europe/Berlin")
	assert.Len(t, slotsBetween(schedule, "2027-10-30T22:00:00Z", "2027-10-31T22:59:59Z"), 1500)
}

func TestNoFireLoop(t *testing.T) {
	schedule := trigger.CalendarInterval(2, trigger.Week).In("America/Chicago")
	assert.Equal(t, []string{"2027-02-28T08:01:00Z", "2027-03-14T08:01:00Z", "2027-03-28T07:01:00Z"},
		slotsBetween(schedule, "2027-02-28T02:01:00-06:00", "2027-04-01T00:00:00Z"))
}

func TestNoEndlessSearch(t *testing.T) {
	for _, everything := range []calendar.Calendar{
		calendar.Weekly(0, 1, 2, 3, 4, 5, 6),
		calendar.Cron("* * * * * ?").In("Europe/Berlin"),
		calendar.Daily("09:00", "17:00").Base(calendar.DailyOutside("09:00", "17:00")),
	} {
		for _, schedule := range []trigger.Schedule{trigger.Every(time.Millisecond), trigger.Cron("* * * * * ?"), trigger.FixedDelay(time.Hour)} {
			_, err := trigger.Timeline{Schedule: schedule, Calendar: everything}.First(now)
			assert.EqualError(t, err, "the schedule never fires: its calendar excludes every slot")
		}
	}
	_, err := trigger.Timeline{Schedule: trigger.Every(2 * time.Second), Calendar: calendar.Cron("*/2 * * * * ?")}.First(now)
	assert.ErrorIs(t, err, trigger.ErrNeverFires)
}

func TestWeekdayNumbers(t *testing.T) {
	want := []string{"2027-03-01T09:00:00Z", "2027-03-02T09:00:00Z", "2027-03-03T09:00:00Z", "2027-03-04T09:00:00Z", "2027-03-05T09:00:00Z"}
	for _, schedule := range []trigger.Schedule{trigger.Cron("0 9 * * 1-5"), trigger.Cron("0 0 9 ? * 2-6"), trigger.SpringCron("0 0 9 * * 1-5")} {
		assert.Equal(t, want, slotsBetween(schedule, "2027-02-28T00:00:00Z", "2027-03-07T23:00:00Z"))
		assert.Equal(t, "at 09:00 on Monday to Friday, UTC", schedule.Describe())
	}
	for expr, days := range map[string]string{
		"0 9 * * 7": "Sunday", "0 9 * * 5-7": "Friday to Sunday", "0 9 * * FRI-SUN": "Friday to Sunday",
		"0 9 * * 1/2": "Monday, Wednesday, Friday and Sunday", "0 9 * * */3": "Wednesday, Saturday and Sunday",
		"spring 0 0 9 * * */3": "Monday, Thursday and Sunday",
	} {
		assert.Equal(t, "at 09:00 on "+days+", UTC", trigger.Cron(expr).Describe(), expr)
	}
}

func TestBothDayFields(t *testing.T) {
	const from, to = "2027-03-06T00:00:00Z", "2027-03-17T00:00:00Z"
	either := trigger.Cron("0 18 1-7 * TUE")
	assert.Equal(t, []string{"2027-03-06T18:00:00Z", "2027-03-07T18:00:00Z", "2027-03-09T18:00:00Z", "2027-03-16T18:00:00Z"},
		slotsBetween(either, from, to))
	assert.Equal(t, "at 18:00 on days 1 to 7 of the month or on Tuesday, UTC", either.Describe())
	assert.Equal(t, []string{"2027-03-09T18:00:00Z"}, slotsBetween(trigger.Cron("0 18 */2 * TUE"), from, to), "Vixie's star")
	assert.Equal(t, []string{"2027-03-09T18:00:00Z"}, slotsBetween(trigger.SpringCron("0 0 18 8-14 * TUE"), from, to))
}

func TestLastSlot(t *testing.T) {
	timeline := trigger.Timeline{Schedule: trigger.Cron("0 0 20 19 8 ? 2027")}
	cursor := first(t, timeline, now)
	assert.Equal(t, utc("2027-08-19T20:00:00Z"), cursor.Next)
	assert.Zero(t, timeline.Advance(cursor).Next)
	_, err := timeline.First(cursor.Next.Add(time.Second))
	assert.ErrorIs(t, err, trigger.ErrEnded)
}

func TestOldStartTime(t *testing.T) {
	timeline := trigger.Timeline{Schedule: trigger.Cron("0 0 9 ? * MON"), Start: now.AddDate(0, -1, 0)}
	assert.Equal(t, utc("2027-03-08T09:00:00Z"), first(t, timeline, now).Next)
}
