package conformance

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/trigger"
)

// A case lists this many fire times, or fewer if the schedule ends.
const (
	cronFires    = 8
	triggerFires = 12
)

func first(t *testing.T, timeline trigger.Timeline) trigger.Cursor {
	t.Helper()
	cursor, err := timeline.First(timeline.Start)
	if cursor.Next.IsZero() {
		require.ErrorIs(t, err, trigger.ErrNeverFires)
	} else {
		require.NoError(t, err)
	}
	return cursor
}

func fires(timeline trigger.Timeline, cursor trigger.Cursor, most int) []time.Time {
	times := []time.Time{}
	for ; !cursor.Next.IsZero() && len(times) < most; cursor = timeline.Advance(cursor) {
		times = append(times, cursor.Next)
	}
	return times
}

func TestCron(t *testing.T) {
	type cronCase struct {
		Expr, Zone string
		After      time.Time
		Next       []time.Time
	}
	for _, file := range []string{"cron.jsonl", "cron-dst.jsonl"} {
		t.Run(file, func(t *testing.T) {
			eachCase(t, file, func(t *testing.T, c cronCase) {
				schedule := stored(t, trigger.Cron(c.Expr).In(c.Zone))
				timeline := trigger.Timeline{Schedule: schedule, Start: c.After.Add(time.Microsecond)}
				assert.Equal(t, c.Next, fires(timeline, first(t, timeline), cronFires), schedule)

				got := []time.Time{}
				for at := schedule.Next(c.After); !at.IsZero() && len(got) < cronFires; at = schedule.Next(at) {
					got = append(got, at.UTC())
				}
				assert.Equal(t, c.Next, got, schedule)
			})
		})
	}
}

func TestInvalidCron(t *testing.T) {
	eachCase(t, "cron-invalid.jsonl", func(t *testing.T, c struct{ Expr, Why string }) {
		_, err := trigger.Parse(c.Expr)
		for _, err := range []error{err, trigger.Cron(c.Expr).Err(), trigger.QuartzCron(c.Expr).Err()} {
			var parseErr *trigger.ParseError
			assert.ErrorAs(t, err, &parseErr, "%q: %s", c.Expr, c.Why)
		}
	})
}

func TestTriggers(t *testing.T) {
	type fireCase struct {
		triggerCase
		Next []time.Time
	}
	for _, file := range []string{"simple.jsonl", "calendar-interval.jsonl", "daily-interval.jsonl"} {
		t.Run(file, func(t *testing.T) {
			eachCase(t, file, func(t *testing.T, c fireCase) {
				timeline := c.timeline(t)
				assert.Equal(t, c.Next, fires(timeline, first(t, timeline), triggerFires), timeline.Schedule)
			})
		})
	}
}

func TestCalendars(t *testing.T) {
	type excludedCase struct {
		Trigger  triggerCase
		Calendar calendarCase
		Next     []time.Time
	}
	eachCase(t, "calendars.jsonl", func(t *testing.T, c excludedCase) {
		timeline := c.Trigger.timeline(t)
		timeline.Calendar = c.Calendar.build(t)
		assert.Equal(t, c.Next, fires(timeline, first(t, timeline), triggerFires), "%v except %v", timeline.Schedule, timeline.Calendar)
	})
}

func TestMisfires(t *testing.T) {
	type misfireCase struct {
		Trigger     triggerCase
		TimesFired  int
		Missed, Now time.Time
		Instruction string
		Next        []time.Time
		Remaining   *int64
	}
	eachCase(t, "misfire.jsonl", func(t *testing.T, c misfireCase) {
		timeline := c.Trigger.timeline(t)
		policy, err := misfire.Parse(c.Instruction)
		require.NoError(t, err)
		require.NoError(t, policy.Check(timeline.Schedule))
		cursor := first(t, timeline)
		for range c.TimesFired {
			cursor = timeline.Advance(cursor)
		}
		require.Equal(t, c.Missed, cursor.Next)

		cursor = policy.Resolve(timeline, cursor, c.Now).Cursor
		assert.Equal(t, misfire.Decision{Cursor: cursor}, policy.Resolve(timeline, cursor, c.Now), "resolving twice")
		got := fires(timeline, cursor, triggerFires)
		if len(got) > 0 && got[0].Before(c.Now) && !policy.CatchesUpAll() {
			got[0] = c.Now // the case lists when the run starts, not the slot that it stands for
		}
		assert.Equal(t, c.Next, got, "%v under %v", timeline.Schedule, policy)

		if c.Remaining != nil {
			const forever = 7000
			_, left := timeline.SkipThrough(cursor, c.Now.AddDate(forever, 0, 0))
			if left.Last.Year() > forever {
				left.Count = -1
			}
			assert.Equal(t, *c.Remaining, left.Count)
		}
	})
}
