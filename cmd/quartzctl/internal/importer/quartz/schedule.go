package quartz

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/trigger"
)

var (
	units = map[string]trigger.Unit{
		"SECOND": trigger.Second, "MINUTE": trigger.Minute, "HOUR": trigger.Hour,
		"DAY": trigger.Day, "WEEK": trigger.Week, "MONTH": trigger.Month, "YEAR": trigger.Year,
	}
	unitLengths = map[string]time.Duration{"SECOND": time.Second, "MINUTE": time.Minute, "HOUR": time.Hour}

	// The misfire instructions, in the order of Quartz's numbers, which start at -1.
	simplePolicies = []misfire.Policy{
		misfire.IgnoreMisfirePolicy, misfire.SmartPolicy, misfire.FireNow,
		misfire.RescheduleNowWithExistingRepeatCount, misfire.RescheduleNowWithRemainingRepeatCount,
		misfire.RescheduleNextWithRemainingCount, misfire.RescheduleNextWithExistingCount,
	}
	otherPolicies = []misfire.Policy{misfire.IgnoreMisfirePolicy, misfire.SmartPolicy, misfire.FireOnceNow, misfire.DoNothing}
)

func (t *quartzTrigger) policies() []misfire.Policy {
	if t.kind == simpleType {
		return simplePolicies
	}
	return otherPolicies
}

func (t *quartzTrigger) policy() (misfire.Policy, error) {
	if policies := t.policies(); t.misfire >= -1 && t.misfire < int64(len(policies)-1) {
		return policies[t.misfire+1], nil
	}
	return misfire.Policy{}, fmt.Errorf("it has the unknown misfire instruction %d", t.misfire)
}

// timeline leaves out the calendar.
func (t *quartzTrigger) timeline(defaultZone string) (trigger.Timeline, error) {
	timeline := trigger.Timeline{Start: t.start, End: t.end}
	if exclusive := t.kind == simpleType || t.kind == intervalType; exclusive && !t.end.IsZero() {
		timeline.End = t.end.Add(-time.Millisecond)
	}
	var err error
	switch t.kind {
	case simpleType:
		if t.repeats == 0 {
			return trigger.Timeline{Schedule: trigger.At(cmp.Or(t.next, t.start))}, nil
		}
		interval, err := times(t.interval, time.Millisecond)
		timeline.Schedule = trigger.Every(interval).Repeat(int(t.repeats))
		return timeline, cmp.Or(err, timeline.Schedule.Err())
	case cronType:
		timeline.Schedule = trigger.QuartzCron(t.cron)
	case intervalType:
		if units[t.unit] == 0 {
			return timeline, fmt.Errorf("it has the unknown unit %q", t.unit)
		}
		if timeline.Schedule = trigger.CalendarInterval(int(t.interval), units[t.unit]); unitLengths[t.unit] != 0 && t.zone == "" {
			return timeline, timeline.Schedule.Err() // elapsed time needs no zone
		}
	case dailyType:
		timeline.Schedule, err = t.daily()
	default:
		return timeline, fmt.Errorf("it has the type %q, which only its own Java class can read", t.kind)
	}
	zone, zoneErr := zoneName(t.zone, defaultZone)
	timeline.Schedule = timeline.Schedule.In(zone)
	return timeline, cmp.Or(err, zoneErr, timeline.Schedule.Err())
}

func times(n int64, unit time.Duration) (time.Duration, error) {
	if n < 0 || n > math.MaxInt64/int64(unit) {
		return 0, fmt.Errorf("its interval of %d times %s is not from 0 to 292 years", n, unit)
	}
	return time.Duration(n) * unit, nil
}

func (t *quartzTrigger) daily() (trigger.Schedule, error) {
	if unitLengths[t.unit] == 0 {
		return trigger.Schedule{}, fmt.Errorf("it has the unknown unit %q", t.unit)
	}
	interval, err := times(t.interval, unitLengths[t.unit])
	dayNumbers, daysErr := numbers(t.days)
	window, windowErr := numbers(t.window)
	whole := []int{0, 0, 0, 23, 59, 59}
	copy(whole, window[:len(window)/3*3])
	var days []time.Weekday
	for _, day := range dayNumbers {
		days = append(days, time.Weekday(day-1))
	}
	clock := func(n []int) string { return fmt.Sprintf("%02d:%02d:%02d", n[0], n[1], n[2]) }
	return trigger.DailyInterval(interval, clock(whole), clock(whole[3:]), days...).Repeat(int(t.repeats)), cmp.Or(err, daysErr, windowErr)
}

func numbers(list string) (parsed []int, err error) {
	if list = strings.TrimRight(list, ","); list == "" {
		return nil, nil
	}
	for item := range strings.SplitSeq(list, ",") {
		n, err := strconv.Atoi(item)
		if err != nil {
			return nil, fmt.Errorf("%q is not a list of numbers", list)
		}
		parsed = append(parsed, n)
	}
	return parsed, nil
}

func (t *quartzTrigger) cursor(timeline trigger.Timeline) trigger.Cursor {
	c := trigger.Cursor{Next: t.next, Anchor: t.start}
	switch {
	case t.kind == simpleType && t.repeats > 0:
		// Quartz ends at whichever runs out first: its count of firings, or the places on the grid.
		c.Used = max(t.fired, (t.next.UnixMilli()-t.start.UnixMilli())/t.interval)
	case t.kind == dailyType && t.repeats >= 0:
		c.Used = t.fired
	case t.kind == intervalType && unitLengths[t.unit] == 0:
		c.Next = t.undrifted(timeline)
	}
	return c
}

// undrifted returns the slot that a calendar interval's next fire time stands for. Quartz drifts by whole days
// after a short month and by the clocks' change after a gap; to fire both its time and ours would be twice.
func (t *quartzTrigger) undrifted(timeline trigger.Timeline) time.Time {
	reach := time.Hour
	if units[t.unit] >= trigger.Month {
		reach += 3 * 24 * time.Hour
	}
	for slot := range timeline.Slots(t.next.Add(-reach), t.next.Add(reach)) {
		if slot.Sub(t.next)%(30*time.Minute) == 0 && slot.After(t.last) {
			return slot
		}
	}
	return t.next
}
