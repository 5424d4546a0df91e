package quartz

import (
	"regexp"
	"strings"
	"time"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

// horizon is how many years ahead changes of the clocks are examined: the days of the week repeat after it.
const horizon = 28

var stepAfterName = regexp.MustCompile(`(?i)[A-Z]{3}/`)

// corrections finds where a trigger's slots will not be Quartz's, because Quartz is wrong there.
type corrections struct {
	now     time.Time
	changes map[string][]clockChange // by zone
	crons   map[string]time.Time     // by schedule: the first change of the clocks that it meets
}

// clockChange is a gap or an overlap. Its ends are wall times, written as if in UTC.
type clockChange struct{ at, from, to time.Time }

func (c *corrections) find(t *quartzTrigger, adopted *scheduler.AdoptedTrigger) (found []string) {
	timeline := trigger.Timeline{Schedule: adopted.Trigger.Schedule, Start: adopted.Trigger.Start, End: adopted.Trigger.End}
	zone := timeline.Schedule.Location()
	add := func(applies bool, text string) {
		if applies {
			found = append(found, text)
		}
	}
	var met time.Time
	switch t.kind {
	case simpleType:
		return nil
	case cronType:
		add(stepAfterName.MatchString(t.cron), "Quartz ignores a step after the name of a day or month; here it counts")
		fields := strings.Fields(strings.ToUpper(t.cron))
		add(len(fields) > 3 && strings.HasSuffix(fields[3], "W"),
			"with W, Quartz skips some slots and fires in some months that lack the day; here it is always the nearest weekday of the same month")
		met = c.cronMeets(timeline.Schedule)
	case intervalType:
		_, month, day := t.start.In(zone).Date()
		add(t.unit == "MONTH" && day > 28 || t.unit == "YEAR" && month == time.February && day == 29,
			"after a short month Quartz stays on the earlier day; here it returns to the day of its start")
		if unitLengths[t.unit] == 0 {
			met = c.meets(zone, trigger.Timeline{Schedule: timeline.Schedule.In("UTC"), Start: wallTime(t.start, zone)})
		}
		add(t.skipsGaps && !met.IsZero(), "Quartz skips a day that lacks its time; here it fires later by the length of the gap")
	case dailyType:
		add(!t.end.IsZero(), "Quartz may fire once after its end, or drop the last slot before it; here the end is exact")
		// Quartz steps from day to day by elapsed time, so any change can move a window near it.
		if changes := c.changesOf(zone); len(changes) > 0 {
			met = changes[0].at
		}
	}
	if !met.IsZero() && (t.end.IsZero() || met.Before(t.end.Add(24*time.Hour))) {
		found = append(found, "its slots may differ from Quartz's when the clocks change, first on "+met.In(zone).Format(time.DateOnly)+
			": Quartz can skip, add or shift one then")
	}
	if next := adopted.Cursor.Next; len(found) == 0 || t.kind == dailyType {
		add(next.After(c.now) && !isSlot(timeline, next),
			"Quartz's next fire time, "+next.In(zone).Format(time.RFC3339)+", is kept but is not on its schedule in "+zone.String()+"; check the zone")
	}
	return found
}

func isSlot(timeline trigger.Timeline, at time.Time) bool {
	// A repeat count is counted in firings, which only Quartz knows.
	timeline.Schedule = timeline.Schedule.Repeat(-1)
	for range timeline.Slots(at, at) {
		return true
	}
	return false
}

func wallTime(t time.Time, zone *time.Location) time.Time {
	_, offset := t.In(zone).Zone()
	return t.Add(time.Duration(offset) * time.Second).UTC()
}

func (c *corrections) changesOf(zone *time.Location) []clockChange {
	changes, known := c.changes[zone.String()]
	if known {
		return changes
	}
	for at, last := c.now, c.now.AddDate(horizon, 0, 0); at.Before(last); {
		_, end := at.In(zone).ZoneBounds()
		if end.IsZero() {
			break
		}
		before, after := wallTime(end.Add(-time.Second), zone).Add(time.Second), wallTime(end, zone)
		switch before.Compare(after) {
		case -1:
			changes = append(changes, clockChange{end, before, after})
		case 1:
			changes = append(changes, clockChange{end, after, before})
		}
		at = at.Add(max(end.Sub(at), time.Hour)) // a bound can fail to move on at the end of a year
	}
	if c.changes == nil {
		c.changes = map[string][]clockChange{}
	}
	c.changes[zone.String()] = changes
	return changes
}

// meets returns the first change of a zone's clocks that skips or repeats one of a timeline's wall times.
func (c *corrections) meets(zone *time.Location, wallTimes trigger.Timeline) time.Time {
	for _, change := range c.changesOf(zone) {
		for range wallTimes.Slots(change.from, change.to.Add(-time.Microsecond)) {
			return change.at
		}
	}
	return time.Time{}
}

func (c *corrections) cronMeets(schedule trigger.Schedule) time.Time {
	text := schedule.String()
	met, known := c.crons[text]
	if !known {
		if met = c.meets(schedule.Location(), trigger.Timeline{Schedule: schedule.In("UTC")}); c.crons == nil {
			c.crons = map[string]time.Time{}
		}
		c.crons[text] = met
	}
	return met
}
