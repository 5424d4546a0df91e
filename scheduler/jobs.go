package scheduler

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/catalog"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
)

// Jobs is a client's view of jobs. Its writes store the triggers listed in each job too, and leave the
// job's other triggers alone.
type Jobs struct{ c *Client }

// Create stores new jobs. A key that is taken gives [ErrExists].
func (j Jobs) Create(ctx context.Context, jobs ...Job) error {
	return j.c.store(ctx, jobs, nil, catalog.Create)
}

// Put stores jobs, new or not. Storing one that is the same as before changes nothing.
func (j Jobs) Put(ctx context.Context, jobs ...Job) error {
	return j.c.store(ctx, jobs, nil, catalog.Put)
}

// Update stores jobs that were read and changed. If a Version is no longer the stored one it gives [ErrConflict].
func (j Jobs) Update(ctx context.Context, jobs ...Job) error {
	return j.c.store(ctx, jobs, nil, catalog.Update)
}

// Get returns a job without its triggers, or [ErrNotFound].
func (j Jobs) Get(ctx context.Context, key string) (Job, error) {
	if err := checkKeys("job key", key); err != nil {
		return Job{}, err
	}
	return engine.Query(ctx, j.c.engine, func(ctx context.Context, d *engine.Desk) (Job, error) {
		job, err := d.GetJob(ctx, key, jobstore.NoLock)
		if err != nil {
			return Job{}, err
		}
		pauses, err := d.GroupPauses(ctx)
		return readJob(job, pauses), err
	})
}

// JobFilter selects jobs. Zero fields do not filter.
type JobFilter struct {
	Prefix   string
	Kind     string
	Manifest string
	// Declared selects the jobs of any manifest.
	Declared bool
	// After is the key after which the listing starts.
	After string
	// Limit ends the listing after that many. By default there is none.
	Limit int
}

// List yields jobs in the order of their keys.
func (j Jobs) List(ctx context.Context, f JobFilter) iter.Seq2[Job, error] {
	return listing(ctx, j.c, f.Limit, checkFilter(f.Prefix, f.Kind, f.Manifest, f.After), func() pager[Job] {
		filter := jobstore.JobFilter{Page: jobstore.Page{Prefix: f.Prefix, After: f.After}, Kind: f.Kind, Manifest: f.Manifest, Declared: f.Declared}
		return func(ctx context.Context, d *engine.Desk, size int) (page[Job], error) {
			filter.Limit = size
			rows, err := d.Jobs().List(ctx, filter)
			if err != nil || len(rows) == 0 {
				return page[Job]{}, err
			}
			filter.After = rows[len(rows)-1].Key
			pauses, err := d.GroupPauses(ctx)
			return page[Job]{engine.Map(rows, func(row *jobstore.Job) Job { return readJob(d.UseJob(row), pauses) }), len(rows) == size}, err
		}
	})
}

// Delete deletes jobs with their triggers and state, and returns their open runs, which go on unless they
// are cancelled. A job that a running node declares gives [ErrDeclared].
func (j Jobs) Delete(ctx context.Context, keys ...string) ([]RunRecord, error) {
	if err := checkKeys("job key", keys...); err != nil || len(keys) == 0 {
		return nil, err
	}
	return j.c.openAfter(ctx, catalog.DeleteJobs(ctx, j.c.engine, keys), jobstore.RunFilter{Jobs: keys})
}

// DeletePrefix is Delete for every job whose key has a prefix, and also returns how many there were.
func (j Jobs) DeletePrefix(ctx context.Context, prefix string) (int, []RunRecord, error) {
	return j.c.deletePrefix(ctx, prefix, catalog.DeleteJobsUnder, func(run RunRecord) string { return run.Job })
}

// Pause keeps all of a job's triggers, present and future, from firing. It returns the runs that were
// already open, which go on.
func (j Jobs) Pause(ctx context.Context, key, reason string) ([]RunRecord, error) {
	if err := cmp.Or(checkKeys("job key", key), checkReason(reason)); err != nil {
		return nil, err
	}
	return j.c.openAfter(ctx, catalog.PauseJob(ctx, j.c.engine, key, reason), jobstore.RunFilter{Jobs: []string{key}})
}

// Resume ends a job's pause. If only its group is paused it gives [ErrConflict].
func (j Jobs) Resume(ctx context.Context, key string, options ResumeOptions) error {
	if err := checkKeys("job key", key); err != nil {
		return err
	}
	return catalog.ResumeJob(ctx, j.c.engine, key, options.SkipMissed)
}

func (c *Client) deletePrefix(
	ctx context.Context, prefix string, remove func(context.Context, *engine.Engine, string) (int, error), keyOf func(RunRecord) string,
) (int, []RunRecord, error) {
	if err := checkKeys("prefix", prefix); err != nil { // an empty one is more likely a mistake than a wish to delete everything
		return 0, nil, err
	}
	count, err := remove(ctx, c.engine, prefix)
	open, err := c.openAfter(ctx, err, jobstore.RunFilter{Subject: jobstore.Subject{Prefix: prefix}})
	return count, slices.DeleteFunc(open, func(run RunRecord) bool { return !strings.HasPrefix(keyOf(run), prefix) }), err
}
