package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

var (
	scheduleFields = []string{"cron", "every", "at", "delay", "rrule", "schedule"}
	// detailFields belong to one schedule, and sharedFields pass from a job to all of its triggers.
	detailFields = []string{"dialect", "from", "to", "days", "repeat"}
	sharedFields = []string{"zone", "start", "end", "calendar", "jitter", "priority", "misfire", "misfire_threshold"}
)

func (j *Job) triggers(calendars map[string]calendar.Calendar, now time.Time) ([]scheduler.Trigger, error) {
	var written []Trigger
	if len(j.given(scheduleFields...)) > 0 {
		written = append(written, Trigger{Timing: j.Timing, place: j.place})
	} else {
		stray := j.given(detailFields...)
		if len(j.Triggers) == 0 {
			stray = append(stray, j.given(sharedFields...)...)
		}
		if len(stray) > 0 {
			return nil, j.Errorf(stray[0], "%s needs a schedule: one of %s", stray[0], strings.Join(scheduleFields, ", "))
		}
	}
	for _, t := range j.Triggers {
		written = append(written, t.inheriting(j))
	}
	compiled, lines := make([]scheduler.Trigger, len(written)), map[string]int{}
	for i := range written {
		t, key := &written[i], written[i].key(j)
		if lines[key] > 0 {
			return nil, t.Errorf("name", "the trigger on line %d has the same key; give each a name of its own", lines[key])
		}
		var err error
		if compiled[i], err = t.compile(calendars, now); err != nil {
			return nil, err
		}
		compiled[i].Key, lines[key] = key, t.line
	}
	return compiled, nil
}

func (t *Trigger) key(job *Job) string {
	if name := strings.TrimSpace(t.Name); name != "" {
		return job.Name + "/" + name
	}
	return job.Name
}

// inheriting returns the trigger with those of the job's sharedFields that it lacks.
func (t Trigger) inheriting(job *Job) Trigger {
	t.lines = maps.Clone(t.lines)
	for field, take := range map[string]func(){
		"zone": func() { t.Zone = job.Zone }, "calendar": func() { t.Calendar = job.Calendar },
		"start": func() { t.Start = job.Start }, "end": func() { t.End = job.End },
		"jitter": func() { t.Jitter = job.Jitter }, "priority": func() { t.Priority = job.Priority },
		"misfire": func() { t.Misfire = job.Misfire }, "misfire_threshold": func() { t.MisfireThreshold = job.MisfireThreshold },
	} {
		if !t.has(field) {
			take()
			t.lines[field] = job.lines[field]
		}
	}
	return t
}

func (t *Trigger) compile(calendars map[string]calendar.Calendar, now time.Time) (scheduler.Trigger, error) {
	schedule, field, err := t.schedule()
	if err != nil {
		return scheduler.Trigger{}, err
	}
	start, startErr := trigger.ParseTime(t.Start, schedule.Location())
	end, endErr := trigger.ParseEnd(t.End, schedule.Location())
	policy, policyErr := misfire.Parse(t.Misfire)
	compiled := scheduler.Trigger{
		Description: t.Description, Schedule: schedule, Start: start, End: end, Calendar: strings.TrimSpace(t.Calendar),
		Jitter: time.Duration(t.Jitter), Priority: t.Priority, Misfire: policy, MisfireThreshold: time.Duration(t.MisfireThreshold),
	}
	if err := cmp.Or(t.wrap("start", startErr), t.wrap("end", endErr), t.wrap("misfire", cmp.Or(policyErr, policy.Check(schedule))),
		t.refuseZero("misfire_threshold", t.MisfireThreshold)); err != nil {
		return compiled, err
	}
	timeline := trigger.Timeline{Schedule: schedule, Start: start, End: end}
	if name := compiled.Calendar; name != "" {
		excluded, known := calendars[name]
		if !known {
			return compiled, t.Errorf("calendar", "calendar: the file has no calendar %.200q%s", name, suggest(name, maps.Keys(calendars)))
		}
		timeline.Calendar = excluded
	}
	// A schedule that has run out stays valid, or a restart would fail.
	if _, err := timeline.First(now); !errors.Is(err, trigger.ErrEnded) {
		return compiled, t.wrap(field, err)
	}
	return compiled, nil
}

// schedule also returns the field that gives the schedule.
func (t *Trigger) schedule() (s trigger.Schedule, field string, err error) {
	given := t.given(scheduleFields...)
	switch {
	case len(given) == 0:
		return s, "", t.Errorf("", "the trigger needs a schedule: one of %s", strings.Join(scheduleFields, ", "))
	case len(given) > 1:
		return s, "", t.Errorf(given[1], "give %s or %s, not both; list several schedules under triggers", given[0], given[1])
	}
	field = given[0]
	if t.has("dialect") && field != "cron" {
		return s, field, t.Errorf("dialect", "dialect goes with cron, not with %s", field)
	}
	if stray := t.given("from", "to", "days"); len(stray) > 0 && field != "every" {
		return s, field, t.Errorf(stray[0], "%s goes with every, not with %s", stray[0], field)
	}
	zone := strings.TrimSpace(t.Zone)
	location, zoneErr := trigger.LoadZone(zone)
	dialect, err := t.choice("dialect", t.Dialect, "unix", "quartz", "spring")
	if err = cmp.Or(err, t.wrap("zone", zoneErr)); err != nil {
		return s, field, err
	}
	if s, err = t.parseSchedule(field, dialect, location); cmp.Or(err, s.Err()) != nil {
		return s, field, t.wrap(field, cmp.Or(err, s.Err()))
	}
	if s = s.AssumeIn(zone); s.Err() != nil {
		return s, field, t.wrap("zone", s.Err())
	}
	if t.Repeat != nil {
		s = s.Repeat(*t.Repeat)
		err = t.wrap("repeat", s.Err())
	}
	return s, field, err
}

var cronDialects = map[string]func(string) trigger.Schedule{
	"": trigger.Cron, "unix": trigger.UnixCron, "quartz": trigger.QuartzCron, "spring": trigger.SpringCron,
}

func (t *Trigger) parseSchedule(field, dialect string, zone *time.Location) (trigger.Schedule, error) {
	switch field {
	case "cron":
		return cronDialects[dialect](t.Cron), nil
	case "every":
		every := t.Every
		if d := new(Duration); d.UnmarshalText([]byte(every)) == nil {
			every = time.Duration(*d).String()
		}
		if len(t.given("from", "to", "days")) == 0 {
			return trigger.Parse("every " + every)
		}
		text := fmt.Sprintf("every %s from %s to %s", every, cmp.Or(t.From, "00:00"), cmp.Or(t.To, "23:59:59"))
		if t.has("days") {
			text += " on " + strings.Join(t.Days, ",")
		}
		return trigger.Parse(text)
	case "at":
		at, err := trigger.ParseTime(t.At, zone)
		return trigger.At(at), err
	case "delay":
		return trigger.FixedDelay(time.Duration(t.Delay)), nil
	case "rrule":
		return trigger.RRule(t.RRule), nil
	}
	return trigger.Parse(t.Schedule)
}
