package quartz

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

const (
	allGroupsPaused = "_$_ALL_GROUPS_PAUSED_$_"
	recoveryGroup   = "RECOVERING_JOBS"
)

var errSameKey = errors.New("another has the same key, once group and name are joined by a slash")

type planner struct {
	Options
	Plan
	from        *Definitions
	jobs        map[key]*job      // those that are carried over
	lookalikes  map[string]string // their keys, by a loose spelling
	corrections corrections
}

// Plan converts the definitions. What it cannot convert it leaves out, with a finding.
func (d *Definitions) Plan(options Options) Plan {
	p := &planner{Options: options, from: d, jobs: map[key]*job{}, corrections: corrections{now: options.Now}}
	p.Adoption = scheduler.Adoption{Source: d.Source, Calendars: map[string]calendar.Calendar{}, Resume: options.CutOver}
	p.Findings = slices.Clone(d.findings)
	p.planCalendars()
	p.planJobs()
	p.planTriggers()
	for _, group := range d.pausedGroups {
		if group != allGroupsPaused {
			p.Adoption.PausedGroups = append(p.Adoption.PausedGroups, p.keyOf(key{group: group}))
		}
	}
	if options.CutOver {
		p.planRecoveries()
	}
	return p.Plan
}

func (p *planner) note(subject scheduler.Subject, key, format string, args ...any) {
	p.Findings = append(p.Findings, scheduler.Adopted{Subject: subject, Key: key, Outcome: Note, Reason: fmt.Sprintf(format, args...)})
}

// refused reports whether there is an error, and notes it.
func (p *planner) refused(subject scheduler.Subject, key string, err error) bool {
	if err != nil {
		p.Findings = append(p.Findings, scheduler.Adopted{Subject: subject, Key: key, Outcome: scheduler.AdoptRefused, Reason: err.Error()})
	}
	return err != nil
}

func (p *planner) planCalendars() {
	for _, name := range slices.Sorted(maps.Keys(p.from.calendars)) {
		reader := calendarReader{zone: p.Zone}
		if read, err := reader.read(p.from.calendars[name]); !p.refused("calendar", p.KeyPrefix+name, err) {
			p.Adoption.Calendars[p.KeyPrefix+name] = read
			if reader.keepsMidnight {
				p.note("calendar", p.KeyPrefix+name, "Quartz's daily calendar also excludes exactly midnight; this one excludes only its range")
			}
		}
	}
}

// finished reports whether Quartz would never fire a stored trigger again.
func (p *planner) finished(t *quartzTrigger) bool {
	return !p.from.stateless && (t.next.IsZero() || t.state == "COMPLETE" || t.state == "DELETED")
}

func (p *planner) planJobs() {
	needed, uses, classes := map[key]bool{}, map[string]int{}, map[string]bool{}
	for i := range p.from.triggers {
		t := &p.from.triggers[i]
		needed[t.job] = needed[t.job] || !p.finished(t)
	}
	for _, f := range p.from.firings {
		needed[f.job] = true
	}
	p.Unmapped = map[string]string{}
	for i := range p.from.jobs {
		uses[p.keyOf(p.from.jobs[i].key)]++
	}
	for i := range p.from.jobs {
		j := &p.from.jobs[i]
		key := p.keyOf(j.key)
		classes[j.class] = true
		if wanted, hasTriggers := needed[j.key]; hasTriggers && !wanted && !j.durable {
			continue // Quartz deletes it with its last trigger
		}
		if uses[key] > 1 && p.refused("job", key, errSameKey) || p.refused("job", key, cmp.Or(j.err, j.data.err)) {
			continue
		}
		options := scheduler.JobOptions{Description: j.description, Overlap: scheduler.OverlapAllow, MaxAttempts: 1, AtMostOnce: !j.wantsRecovery}
		if j.exclusive {
			options.Overlap = scheduler.OverlapWait
		}
		if j.updatesData {
			p.note("job", key, "it persists its data after each run; its arguments do not change here, so keep what does in scheduler.State")
		}
		if p.jobs[j.key] = j; p.Kinds[j.class] == "" {
			p.Unmapped[key] = j.class
		}
		p.Adoption.Jobs = append(p.Adoption.Jobs, scheduler.Job{Key: key, Kind: cmp.Or(p.Kinds[j.class], j.class), Args: argsOf(j.data), Options: options})
	}
	for _, class := range slices.Sorted(maps.Keys(classes)) {
		if p.Kinds[class] == "" && class != "" {
			p.note("class", class, "no --kind names it, so the class name is its jobs' kind")
		}
	}
	for _, class := range slices.Sorted(maps.Keys(p.Kinds)) {
		if !classes[class] {
			p.note("class", class, "--kind names it, but no job has it")
		}
	}
}

// argsOf merges data maps as Quartz does for a firing, later ones winning.
func argsOf(layers ...data) json.RawMessage {
	if len(layers[len(layers)-1].values) == 0 {
		return nil
	}
	merged := map[string]json.RawMessage{}
	for _, layer := range layers {
		maps.Copy(merged, layer.values)
	}
	args, _ := json.Marshal(merged) // the values are JSON already
	return args
}

func (p *planner) planTriggers() {
	uses := map[string]int{}
	for i := range p.from.triggers {
		uses[p.keyOf(p.from.triggers[i].key)]++
	}
	for i := range p.from.triggers {
		t := &p.from.triggers[i]
		key := p.keyOf(t.key)
		if p.finished(t) || uses[key] > 1 && p.refused("trigger", key, errSameKey) {
			continue
		}
		adopted, err := p.adopt(t)
		if p.refused("trigger", key, err) {
			continue
		}
		if p.from.stateless && adopted.Trigger.Schedule.IsOneOff() && t.start.Before(p.Now) {
			p.Findings = append(p.Findings, scheduler.Adopted{
				Subject: "trigger", Key: key, Outcome: scheduler.AdoptDropped, Reason: "its one time is past, so it was Quartz's to fire",
			})
			continue
		}
		if t.state == "ERROR" {
			p.note("trigger", key, "it is in Quartz's ERROR state, so it stays paused")
		}
		for _, difference := range p.corrections.find(t, &adopted) {
			p.note("trigger", key, "%s", difference)
		}
		p.Adoption.Triggers = append(p.Adoption.Triggers, adopted)
	}
}

func (p *planner) adopt(t *quartzTrigger) (scheduler.AdoptedTrigger, error) {
	adopted := scheduler.AdoptedTrigger{Last: t.last}
	if err := cmp.Or(t.err, t.data.err); err != nil {
		return adopted, err
	}
	switch t.state {
	case "WAITING", "ACQUIRED", "EXECUTING", "BLOCKED", "MISFIRED":
	case "PAUSED", "PAUSED_BLOCKED", "ERROR":
		adopted.Paused = true
	default:
		return adopted, fmt.Errorf("it is in the unknown state %q", t.state)
	}
	j := p.jobs[t.job]
	if j == nil {
		return adopted, p.missingJob(p.keyOf(t.job))
	}
	timeline, err := t.timeline(p.Zone)
	policy, policyErr := t.policy()
	adopted.Trigger = scheduler.Trigger{
		Key: p.keyOf(t.key), Job: p.keyOf(t.job), Args: argsOf(j.data, t.data), Description: t.description, Priority: int32(t.priority),
		Schedule: timeline.Schedule, Start: timeline.Start, End: timeline.End, Misfire: policy, MisfireThreshold: p.MisfireThreshold,
	}
	if p.from.stateless && t.start.Equal(p.Now) {
		adopted.Trigger.Start = time.Time{} // it starts when it is stored, a moment from now
	}
	if t.calendar != "" {
		adopted.Trigger.Calendar = p.KeyPrefix + t.calendar
		if _, carried := p.Adoption.Calendars[adopted.Trigger.Calendar]; !carried && !p.from.stateless {
			err = cmp.Or(err, fmt.Errorf("its calendar %q is missing or was refused", adopted.Trigger.Calendar))
		}
	}
	if err == nil && !p.from.stateless {
		adopted.Cursor = t.cursor(timeline)
	}
	return adopted, cmp.Or(err, policyErr)
}

func (p *planner) missingJob(key string) error {
	loosely := func(key string) string { return strings.ToLower(norm.NFC.String(key)) }
	if p.lookalikes == nil {
		p.lookalikes = map[string]string{}
		for _, j := range p.Adoption.Jobs {
			p.lookalikes[loosely(j.Key)] = j.Key
		}
	}
	if other, exists := p.lookalikes[loosely(key)]; exists {
		return fmt.Errorf("its job %+q is missing; %+q differs only in letter case or in how accents are encoded", key, other)
	}
	return fmt.Errorf("its job %q is missing or was refused", key)
}

// planRecoveries does what Quartz would on its next start for the jobs that it left running.
func (p *planner) planRecoveries() {
	triggers := map[key]*quartzTrigger{}
	for i := range p.from.triggers {
		triggers[p.from.triggers[i].key] = &p.from.triggers[i]
	}
	for _, f := range p.from.firings {
		slot, j := f.slot.Format(time.RFC3339Nano), p.jobs[f.job]
		if !f.wantsRecovery {
			p.note("trigger", p.keyOf(f.trigger), "Quartz stopped while running its slot %s; the job does not request recovery, so that is not run again", slot)
			continue
		}
		original := cmp.Or(triggers[f.trigger], &quartzTrigger{})
		recovery := p.keyOf(key{recoveryGroup, "recover_" + f.id})
		if j == nil || original.data.err != nil {
			p.refused("trigger", recovery, fmt.Errorf("it would recover the slot %s of %q, whose job or data was refused", slot, p.keyOf(f.trigger)))
			continue
		}
		p.note("trigger", p.keyOf(f.trigger), "Quartz stopped while running its slot %s; the job requests recovery, so %q runs it again", slot, recovery)
		p.Adoption.Triggers = append(p.Adoption.Triggers, scheduler.AdoptedTrigger{Trigger: scheduler.Trigger{
			Key: recovery, Job: p.keyOf(f.job), Args: argsOf(j.data, original.data), Priority: int32(original.priority),
			Schedule: trigger.At(f.slot), Misfire: misfire.IgnoreMisfirePolicy,
		}})
	}
}
