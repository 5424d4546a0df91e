package manifest

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/quartzite/quartzite/scheduler"
)

// compile builds f.manifest, and finds every fault for which a node would refuse it on an empty database.
func (f *File) compile(now time.Time) error {
	if missing := slices.DeleteFunc([]string{"name", "jobs"}, f.has); len(missing) > 0 {
		return f.Errorf("", "the manifest has no %s", missing[0])
	}
	f.Name = strings.TrimSpace(f.Name)
	calendars, err := f.compileCalendars()
	if err != nil {
		return err
	}
	f.manifest = scheduler.Manifest{Name: f.Name, Calendars: calendars, Jobs: make([]scheduler.Job, len(f.Jobs))}
	byName := make(map[string]*Job, len(f.Jobs))
	for i := range f.Jobs {
		job := &f.Jobs[i]
		if job.Name = strings.TrimSpace(job.Name); job.Name == "" {
			return job.Errorf("", "the job has no name")
		}
		if first := byName[job.Name]; first != nil {
			return job.Errorf("name", "the job on line %d has the same name", first.line)
		}
		byName[job.Name] = job
		options, optionsErr := job.options()
		triggers, triggersErr := job.triggers(calendars, now)
		if err := cmp.Or(triggersErr, optionsErr, job.checkAction()); err != nil {
			return err
		}
		f.manifest.Jobs[i] = scheduler.Job{Key: job.Name, Kind: f.Kind(), Options: options, Triggers: triggers}
	}
	followed := map[*Job]bool{}
	for i := range f.Jobs {
		if err := f.Jobs[i].checkParents(byName, followed, nil); err != nil {
			return err
		}
	}
	return f.locate(f.manifest.Check(), byName)
}

// locate gives a line to a fault that the library has found.
func (f *File) locate(err error, byName map[string]*Job) error {
	if err == nil {
		return nil
	}
	fault, ok := errors.AsType[*scheduler.DefinitionError](err)
	if !ok || byName[fault.Job] == nil {
		return f.Errorf("name", "%w", err)
	}
	job := byName[fault.Job]
	at := &job.place
	for i := range job.Triggers {
		if job.Triggers[i].key(job) == fault.Trigger {
			at = &job.Triggers[i].place
		}
	}
	// The field that the message names first is the likeliest.
	message, blamed := fault.Err.Error(), ""
	for _, field := range slices.Sorted(maps.Keys(at.lines)) {
		if before, _, named := strings.Cut(message, " "+strings.ReplaceAll(field, "_", " ")); named {
			message, blamed = before, field
		}
	}
	return at.Errorf(blamed, "%w", fault.Err)
}

func (j *Job) options() (scheduler.JobOptions, error) {
	overlap, overlapErr := j.choice("overlap", j.Overlap, "wait", "skip", "replace", "allow")
	on, onErr := j.choice("on", j.On, "success", "failure", "end")
	attempts, attemptsErr := j.attempts()
	for _, names := range [][]string{j.After, j.Labels} {
		for i := range names {
			names[i] = strings.TrimSpace(names[i])
		}
	}
	var limitErr error
	if j.has("limit") && j.Limit < 1 {
		limitErr = j.Errorf("limit", "limit: it must be at least 1; for no limit, write overlap: allow")
	}
	return scheduler.JobOptions{
			Description: j.Description, Overlap: scheduler.Overlap(overlap), Limit: j.Limit,
			Timeout: time.Duration(j.Timeout), MaxAttempts: attempts, Backoff: time.Duration(j.Backoff), MaxBackoff: time.Duration(j.MaxBackoff),
			AtMostOnce: j.AtMostOnce, Patience: time.Duration(j.Patience),
			Shards: j.Shards, Broadcast: j.Broadcast, Labels: j.Labels, Sticky: j.Sticky, StickyKey: j.StickyKey,
			After: j.After, On: scheduler.FollowOn(on), JoinTimeout: time.Duration(j.JoinTimeout),
		}, cmp.Or(overlapErr, onErr, attemptsErr, limitErr, j.refuseZero("backoff", j.Backoff), j.refuseZero("max_backoff", j.MaxBackoff),
			j.refuseZero("join_timeout", j.JoinTimeout))
}

// refuseZero is for the durations of which the library takes 0 to mean its default.
func (p *place) refuseZero(field string, d Duration) error {
	if p.has(field) && d == 0 {
		return p.Errorf(field, "%s: it must be more than 0; leave it out for the default", field)
	}
	return nil
}

func (j *Job) attempts() (int, error) {
	switch {
	case j.Retries != nil && j.Attempts != nil:
		return 0, j.Errorf("attempts", "give retries or attempts, not both")
	case j.Retries != nil && *j.Retries < 0:
		return 0, j.Errorf("retries", "retries: it cannot be negative")
	case j.Retries != nil:
		return *j.Retries + 1, nil
	case j.Attempts != nil && *j.Attempts < 1:
		return 0, j.Errorf("attempts", "attempts: it must be at least 1")
	case j.Attempts != nil:
		return *j.Attempts, nil
	}
	return 0, nil
}

// checkParents refuses a job that follows an unknown one, or itself by way of others. In followed, a job
// is false while it is on the path and true once it has passed.
func (j *Job) checkParents(byName map[string]*Job, followed map[*Job]bool, path []string) error {
	if passed, seen := followed[j]; passed {
		return nil
	} else if seen {
		cycle := append(slices.Clone(path[slices.Index(path, j.Name):]), j.Name)
		return j.Errorf("after", "after: it makes a cycle: %.500q", strings.Join(cycle, " after "))
	}
	followed[j], path = false, append(path, j.Name)
	for _, name := range j.After {
		parent := byName[name]
		if parent == nil {
			return j.Errorf("after", "after: the file has no job %.200q%s", name, suggest(name, maps.Keys(byName)))
		}
		if err := parent.checkParents(byName, followed, path); err != nil {
			return err
		}
	}
	followed[j] = true
	return nil
}
