package scheduler

import (
	"cmp"
	"context"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/catalog"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Pause says what is paused, since when and why. A trigger fires only while neither it, nor its job, nor a
// group that either is in is paused, and each of those pauses is resumed on its own.
type Pause struct {
	// Subject is a trigger, a job or a group, and Key its key or prefix.
	Subject Subject   `json:"subject"`
	Key     string    `json:"key"`
	At      time.Time `json:"at"`
	Reason  string    `json:"reason,omitzero"`
}

// ResumeOptions adjust a resume.
type ResumeOptions struct {
	// SkipMissed drops the slots inside the pause. By default each trigger's misfire policy decides,
	// whatever its threshold. Dropped slots are recorded either way.
	SkipMissed bool
}

func readPause(subject Subject, key string, pause model.Pause) *Pause {
	return &Pause{subject, key, pause.At.Time(), pause.Reason}
}

// findPause returns the narrowest pause on a trigger or a job. Either may be nil.
func findPause(t *model.Trigger, job *model.Job, groups model.GroupPauses) *Pause {
	var triggerKey, jobKey string
	if t != nil {
		if triggerKey = t.Key; t.State.Pause != nil {
			return readPause(SubjectTrigger, t.Key, *t.State.Pause)
		}
	}
	if job != nil {
		if jobKey = job.Key; job.State.Pause != nil {
			return readPause(SubjectJob, job.Key, *job.State.Pause)
		}
	}
	if group := groups.Covering(jobKey, triggerKey); group != nil {
		return readPause(SubjectGroup, group.Prefix, group.Pause)
	}
	return nil
}

// Groups is a client's view of groups. A group is every job and trigger whose key has a prefix, such as
// "reports/", and the empty prefix is everything.
type Groups struct{ c *Client }

// Pause keeps a group from firing, along with whatever is added to it until it is resumed. It returns the
// runs that were already open, which go on.
func (g Groups) Pause(ctx context.Context, prefix, reason string) ([]RunRecord, error) {
	if err := cmp.Or(model.CheckPrefix("prefix", prefix), checkReason(reason)); err != nil {
		return nil, err
	}
	return g.c.openAfter(ctx, catalog.PauseGroup(ctx, g.c.engine, prefix, reason), jobstore.RunFilter{Subject: jobstore.Subject{Prefix: prefix}})
}

// Resume ends the pause that has exactly this prefix, or gives [ErrNotFound].
func (g Groups) Resume(ctx context.Context, prefix string, options ResumeOptions) error {
	if err := model.CheckPrefix("prefix", prefix); err != nil {
		return err
	}
	return catalog.ResumeGroup(ctx, g.c.engine, prefix, options.SkipMissed)
}

// Paused returns the paused groups, by prefix.
func (g Groups) Paused(ctx context.Context) ([]Pause, error) {
	return engine.Query(ctx, g.c.engine, func(ctx context.Context, d *engine.Desk) ([]Pause, error) {
		groups, err := d.GroupPauses(ctx)
		return engine.Map(groups, func(g *model.GroupPause) Pause { return *readPause(SubjectGroup, g.Prefix, g.Pause) }), err
	})
}
