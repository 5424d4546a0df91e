package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// The keys are those that a collation or a LIKE pattern would confuse.
var (
	keys      = []string{"a", "A", "á", "a b", "a/1", "a/2", "a%", "a_", `a\`, "a'", "ab", "b/😀", "b/ß", "b/ss", strings.Repeat("k", 200)}
	badKeys   = []string{"", "a\x00", "\xff", strings.Repeat("k", 201)}
	prefixes  = []string{"", "a", "A", "a/", "a%", "a_", `a\`, "b/", "b/s", "z"}
	calendars = []string{"days", "Days", "days%"}
	kinds     = []string{"work", "Work"}
	// Every slot lies after this, so no result depends on when a call is made.
	farFuture = time.Date(2150, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// caller makes random calls. It draws the same numbers on every database as long as the results agree.
type caller struct {
	*rand.Rand
	fireIDs []string
}

func pick[T any](c *caller, from ...T) T { return from[c.IntN(len(from))] }

// sometimes returns one of the values a third of the time, and otherwise zero.
func sometimes[T any](c *caller, from ...T) (value T) {
	if c.IntN(3) == 0 {
		return pick(c, from...)
	}
	return value
}

func several[T any](c *caller, one func() T) (items []T) {
	for range pick(c, 1, 1, 2, 3) {
		items = append(items, one())
	}
	return items
}

func (c *caller) key() string {
	if c.IntN(40) == 0 {
		return pick(c, badKeys...)
	}
	return pick(c, keys...)
}

func (c *caller) args() json.RawMessage {
	return json.RawMessage(pick(c, "", `{"b": 1.0, "a": 1e2}`, `"\u0000"`, `"😀"`, `[9007199254740993]`))
}

func (c *caller) trigger() scheduler.Trigger {
	return scheduler.Trigger{
		Key: c.key(), Job: sometimes(c, keys...), Kind: kinds[0], Args: c.args(), Calendar: sometimes(c, calendars...),
		Start: farFuture.AddDate(0, 0, c.IntN(3)), Priority: pick[int32](c, 0, -5, 1<<31-1), Version: pick[int64](c, 1, 1, 2, 3),
		Misfire: pick(c, misfire.FireOnce, misfire.Skip, misfire.FireLast(3)), Description: sometimes(c, "naïve ", "it's 100%"),
		Schedule: pick(c, trigger.Cron("0 9 * * *").In("Asia/Kathmandu"), trigger.Cron("0 0 2 ? * SAT"), trigger.Every(36*time.Hour).Repeat(2),
			trigger.At(farFuture.AddDate(0, 1, 0).Add(time.Microsecond)), trigger.FixedDelay(time.Minute), trigger.CalendarInterval(1, trigger.Month)),
	}
}

func (c *caller) job() scheduler.Job {
	job := scheduler.Job{Key: c.key(), Kind: pick(c, kinds[0], kinds[0], kinds[1]), Args: c.args(), Version: pick[int64](c, 1, 1, 2, 3), Options: scheduler.JobOptions{
		Overlap: sometimes(c, scheduler.OverlapSkip, scheduler.OverlapAllow), Timeout: sometimes(c, time.Minute),
		Labels: sometimes(c, []string{"eu"}), After: sometimes(c, nil, []string{c.key()}),
	}}
	if c.IntN(3) == 0 {
		t := c.trigger()
		t.Job, t.Kind = "", ""
		job.Triggers = append(job.Triggers, t)
	}
	return job
}

func (c *caller) fireID() string {
	if len(c.fireIDs) == 0 || c.IntN(10) == 0 {
		return pick(c, "nonsense", strings.Repeat("1", 32))
	}
	return pick(c, c.fireIDs[max(0, len(c.fireIDs)-5):]...)
}

func (c *caller) remember(fireID string, err error) (string, error) {
	if err == nil {
		c.fireIDs = append(c.fireIDs, fireID)
	}
	return fireID, err
}

// said gives a call's results as text.
func said[T any](value T, err error) (string, error) {
	text, marshalErr := json.Marshal(value)
	if marshalErr != nil {
		return marshalErr.Error(), err
	}
	return string(text), err
}

// counted is said for a call that returns open runs, whose order is by the time of making them.
func counted(n int, runs []scheduler.RunRecord, err error) (string, error) {
	return fmt.Sprint(n, " ", len(runs)), err
}

type clientCall struct {
	name string
	// often is how much likelier it is than the rarest.
	often int
	make  func() (string, error)
}

func (c *caller) calls(ctx context.Context, client *scheduler.Client) []clientCall {
	jobs, triggers, groups, runs := client.Jobs(), client.Triggers(), client.Groups(), client.Runs()
	resume := func() scheduler.ResumeOptions { return scheduler.ResumeOptions{SkipMissed: c.IntN(2) == 0} }
	return []clientCall{
		{"Jobs.Create", 3, func() (string, error) { return "", jobs.Create(ctx, several(c, c.job)...) }},
		{"Jobs.Put", 5, func() (string, error) { return "", jobs.Put(ctx, several(c, c.job)...) }},
		{"Jobs.Update", 4, func() (string, error) { return "", jobs.Update(ctx, c.job()) }},
		{"Jobs.Get", 2, func() (string, error) { return said(jobs.Get(ctx, c.key())) }},
		{"Jobs.Delete", 2, func() (string, error) { return said(jobs.Delete(ctx, several(c, c.key)...)) }},
		{"Jobs.DeletePrefix", 1, func() (string, error) { return counted(jobs.DeletePrefix(ctx, pick(c, prefixes[2:]...))) }},
		{"Jobs.Pause", 2, func() (string, error) { return said(jobs.Pause(ctx, c.key(), "because")) }},
		{"Jobs.Resume", 3, func() (string, error) { return "", jobs.Resume(ctx, c.key(), resume()) }},
		{"Jobs.Fire", 2, func() (string, error) {
			return c.remember(jobs.Fire(ctx, c.key(), scheduler.FireOptions{Args: c.args()}))
		}},
		{"Jobs.List", 3, func() (string, error) {
			return said(scheduler.Collect(jobs.List(ctx, scheduler.JobFilter{
				Prefix: sometimes(c, prefixes...), Kind: sometimes(c, kinds...), After: sometimes(c, keys...), Limit: c.IntN(5),
			})))
		}},
		{"Triggers.Create", 4, func() (string, error) { return "", triggers.Create(ctx, several(c, c.trigger)...) }},
		{"Triggers.Put", 6, func() (string, error) { return "", triggers.Put(ctx, several(c, c.trigger)...) }},
		{"Triggers.Update", 4, func() (string, error) { return "", triggers.Update(ctx, c.trigger()) }},
		{"Triggers.Get", 2, func() (string, error) { return said(triggers.Get(ctx, c.key())) }},
		{"Triggers.Delete", 2, func() (string, error) { return said(triggers.Delete(ctx, several(c, c.key)...)) }},
		{"Triggers.DeletePrefix", 1, func() (string, error) { return counted(triggers.DeletePrefix(ctx, pick(c, prefixes[2:]...))) }},
		{"Triggers.Pause", 2, func() (string, error) { return said(triggers.Pause(ctx, c.key(), "")) }},
		{"Triggers.Resume", 3, func() (string, error) { return "", triggers.Resume(ctx, c.key(), resume()) }},
		{"Triggers.Fire", 2, func() (string, error) { return c.remember(triggers.Fire(ctx, c.key(), scheduler.FireOptions{})) }},
		{"Triggers.Preview", 2, func() (string, error) { return said(triggers.Preview(ctx, c.key(), 3)) }},
		{"Triggers.Upcoming", 2, func() (string, error) {
			// Triggers that are due together may come in any order.
			upcoming, err := triggers.Upcoming(ctx, farFuture.AddDate(0, 0, c.IntN(40)), 100)
			slices.SortFunc(upcoming, func(a, b scheduler.Trigger) int { return strings.Compare(a.Key, b.Key) })
			return said(upcoming, err)
		}},
		{"Triggers.List", 4, func() (string, error) {
			return said(scheduler.Collect(triggers.List(ctx, scheduler.TriggerFilter{
				Prefix: sometimes(c, prefixes...), Job: sometimes(c, "", c.key()), Calendar: sometimes(c, "", calendars[0]),
				State: sometimes(c, scheduler.TriggerActive, scheduler.TriggerPaused), After: sometimes(c, keys...), Limit: c.IntN(5),
			})))
		}},
		{"Groups.Pause", 1, func() (string, error) { return said(groups.Pause(ctx, pick(c, prefixes...), "é")) }},
		{"Groups.Resume", 4, func() (string, error) { return "", groups.Resume(ctx, pick(c, prefixes...), resume()) }},
		{"Groups.Paused", 1, func() (string, error) { return said(groups.Paused(ctx)) }},
		{"Calendars.Put", 3, func() (string, error) {
			return "", client.Calendars().Put(ctx, pick(c, calendars...),
				pick(c, calendar.Weekly(time.Saturday), calendar.Monthly(2, 3).In("America/Lima"), calendar.Holiday("2150-01-02")))
		}},
		{"Calendars.Delete", 1, func() (string, error) { return "", client.Calendars().Delete(ctx, pick(c, calendars...)) }},
		{"Calendars.List", 1, func() (string, error) {
			return said(scheduler.Collect(client.Calendars().List(ctx, sometimes(c, calendars...))))
		}},
		{"Runs.Cancel", 2, func() (string, error) { return "", runs.Cancel(ctx, c.fireID()) }},
		{"Runs.Abandon", 1, func() (string, error) { return "", runs.Abandon(ctx, c.fireID()) }},
		{"Runs.Retry", 2, func() (string, error) { return "", runs.Retry(ctx, c.fireID()) }},
		{"Runs.Attempts", 2, func() (string, error) { return said(runs.Attempts(ctx, c.fireID())) }},
		{"Runs.List", 3, func() (string, error) {
			return said(scheduler.Collect(runs.List(ctx, scheduler.RunFilter{
				Job: sometimes(c, keys...), Prefix: sometimes(c, prefixes...), OldestFirst: c.IntN(3) == 0, Limit: 1 + c.IntN(8),
				States: sometimes(c, []scheduler.RunState{scheduler.RunCancelled}, []scheduler.RunState{scheduler.RunAbandoned, scheduler.RunWaiting}),
			})))
		}},
	}
}

// next picks a call.
func (c *caller) next(ctx context.Context, client *scheduler.Client) clientCall {
	var weighted []clientCall
	for _, call := range c.calls(ctx, client) {
		weighted = append(weighted, slices.Repeat([]clientCall{call}, call.often)...)
	}
	return pick(c, weighted...)
}
