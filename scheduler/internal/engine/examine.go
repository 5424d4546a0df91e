package engine

import (
	"fmt"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// examine brings a locked trigger that has come due up to date, for the acquirer and the scanner alike.
// It sets aside one that is unreadable or paused, applies the misfire policy to one that is late, and
// places it. It reports whether the trigger now stands in its route with a slot to fire.
func (d *Desk) examine(t *model.Trigger, pauses model.GroupPauses) bool {
	job := d.Job(t.Job)
	route := job.Route(t.Kind)
	if problem := ProblemWith(t, job); problem != nil {
		t.Shelve(problem.Error(), d.Now)
		return false
	}
	t.State.Problem = ""
	hold := pauses.Hold(job, t.Key)
	if hold == 0 && t.IsLate(d.Now) {
		d.Record(t.ResolveLate(d.Now))
	}
	t.Place(route)
	if t.Due == jobstore.Never {
		return false
	}
	if hold != 0 {
		t.Hold(hold)
	}
	return hold == 0
}

// ProblemWith returns why a trigger cannot be used as it is, or nil.
func ProblemWith(t *model.Trigger, job *model.Job) error {
	switch {
	case t.Err != nil:
		return t.Err
	case t.Job == "":
		return nil
	case job == nil || job.Deleted != 0:
		return model.NotFound("job", t.Job)
	case job.Err != nil:
		return fmt.Errorf("job %q: %w", t.Job, job.Err)
	case job.Kind != t.Kind:
		return fmt.Errorf("job %q is of kind %q, not %q", t.Job, job.Kind, t.Kind)
	}
	return nil
}
