package catalog

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

func (ed *editor) putJobs(ctx context.Context, definitions []jobstore.Job, mode Mode) error {
	if len(definitions) == 0 {
		return nil
	}
	rows := slices.Clone(definitions) // the transaction may be tried again
	existing, err := ed.lockChangedJobs(ctx, rows)
	if err != nil {
		return err
	}
	var inserts, updates []jobstore.Job
	var moved, routes []string
	var links []link
	for i := range rows {
		job, old := ed.UseJob(&rows[i]), existing[rows[i].Key]
		var found stored
		if old != nil {
			found = stored{old.Deleted == 0, old.Manifest, old.State.Retired, old.Version}
		}
		if err := ed.mayWrite(Job, job.Key, found, mode, job.Version); err != nil {
			return err
		}
		job.Manifest, job.Version = ed.manifest, found.version+1
		action, change := Created, link{job: job.Key, now: job.Options.After}
		if found.exists {
			if job.State.Pause = old.State.Pause; ed.sameJob(job, old) {
				ed.UseJob(old.Job)
				continue
			}
			if action, change.before = Updated, old.Options.After; old.Route(old.Kind) != job.Route(job.Kind) {
				moved = append(moved, job.Key)
			}
			ed.Settle(model.JobLane(job.Key))
		}
		if old == nil {
			inserts = append(inserts, job.Row())
		} else {
			updates = append(updates, job.Row())
		}
		if !slices.Equal(change.before, change.now) {
			links = append(links, change)
		}
		if len(job.Options.Labels) > 0 {
			routes = append(routes, model.Key(job.Options.Labels...))
		}
		ed.Changed(Job, action, job.Key)
	}
	slices.Sort(routes)
	if err := ed.Jobs().Insert(ctx, inserts); err != nil {
		return err
	}
	if err := ed.Jobs().Put(ctx, updates); err != nil {
		return err
	}
	if err := ed.addRoutes(ctx, slices.Compact(routes)); err != nil {
		return err
	}
	if err := ed.relink(ctx, links); err != nil {
		return err
	}
	return ed.moveTriggers(ctx, moved)
}

// lockChangedJobs returns the stored jobs for some definitions. It locks only those that differ, so that
// storing the same definitions again holds up no firing.
func (ed *editor) lockChangedJobs(ctx context.Context, rows []jobstore.Job) (map[string]*model.Job, error) {
	seen, err := ed.GetJobs(ctx, engine.Map(rows, engine.JobKey), jobstore.NoLock)
	if err != nil {
		return nil, err
	}
	wanted, existing := byKey(rows, engine.JobKey), map[string]*model.Job{}
	var changed []string
	for _, old := range seen {
		if ed.sameJob(ed.UseJob(wanted[old.Key]), old) {
			existing[old.Key] = old
		} else {
			changed = append(changed, old.Key)
		}
	}
	locked, err := ed.GetJobs(ctx, changed, jobstore.Wait)
	for _, old := range locked {
		existing[old.Key] = old
	}
	return existing, err
}

func (ed *editor) sameJob(job, old *model.Job) bool {
	return job.Kind == old.Kind && job.Spec == old.Spec && ed.manifest == old.Manifest && old.Deleted == 0 && !old.State.Retired &&
		(job.State.Audience == old.State.Audience || ed.dryRun) && bytes.Equal(job.Args, old.Args)
}

// addRoutes tells labelled nodes of sets of labels that they may have to poll for.
func (ed *editor) addRoutes(ctx context.Context, routes []string) error {
	known, err := ed.Entries(jobstore.Routes).Get(ctx, routes, jobstore.NoLock)
	if err != nil {
		return err
	}
	found := byKey(known, engine.EntryKey)
	return ed.Entries(jobstore.Routes).Ensure(ctx, slices.DeleteFunc(routes, func(route string) bool { return found[route] != nil }))
}

// moveTriggers follows a change of the jobs' kinds or routes.
func (ed *editor) moveTriggers(ctx context.Context, jobs []string) error {
	return ed.eachTriggerOf(ctx, jobs, func(triggers []model.Trigger) error {
		for i := range triggers {
			if t := &triggers[i]; ed.Job(t.Job) != nil {
				if t.Kind = ed.Job(t.Job).Kind; model.Routes.Has(t.Queue) {
					ed.place(t)
				}
			}
		}
		return ed.Triggers().Put(ctx, engine.Map(triggers, (*model.Trigger).Row))
	})
}

func (ed *editor) eachTriggerOf(ctx context.Context, jobs []string, visit func([]model.Trigger) error) error {
	for page := range slices.Chunk(jobs, engine.PageSize) {
		if err := ed.EachTrigger(ctx, jobstore.TriggerFilter{Jobs: page}, visit); err != nil {
			return err
		}
	}
	return nil
}

// DeleteJobs deletes the jobs with the keys, which must exist, with their triggers and state.
func DeleteJobs(ctx context.Context, e *engine.Engine, keys []string) error {
	return e.Write(ctx, func(ctx context.Context, d *engine.Desk) error {
		if _, err := d.GetJobs(ctx, keys, jobstore.Wait); err != nil {
			return err
		}
		for _, key := range keys {
			if job := d.Job(key); job == nil || job.Deleted != 0 {
				return model.NotFound(Job, key)
			}
		}
		return (&editor{Desk: d}).deleteJobs(ctx, slices.Compact(slices.Sorted(slices.Values(keys))))
	})
}

// DeleteJobsUnder deletes the jobs whose keys have a prefix, and returns how many there were.
func DeleteJobsUnder(ctx context.Context, e *engine.Engine, prefix string) (int, error) {
	return engine.Apply(ctx, e, func(ctx context.Context, d *engine.Desk) (int, error) {
		var keys []string
		err := eachJob(ctx, d, jobstore.JobFilter{Page: jobstore.Page{Prefix: prefix}}, func(page []jobstore.Job) error {
			jobs, err := d.GetJobs(ctx, engine.Map(page, engine.JobKey), jobstore.Wait)
			for _, job := range jobs {
				if job.Deleted == 0 {
					keys = append(keys, job.Key)
				}
			}
			return err
		})
		if err != nil {
			return 0, err
		}
		return len(keys), (&editor{Desk: d}).deleteJobs(ctx, keys)
	})
}

func eachJob(ctx context.Context, d *engine.Desk, filter jobstore.JobFilter, visit func([]jobstore.Job) error) error {
	return engine.Pages(&filter.Page, engine.JobKey, func() ([]jobstore.Job, error) { return d.Jobs().List(ctx, filter) }, visit)
}

// deleteJobs deletes jobs that are loaded and locked.
func (ed *editor) deleteJobs(ctx context.Context, keys []string) error {
	var rows []jobstore.Job
	var links []link
	var states []string
	for _, key := range keys {
		job := ed.Job(key)
		if err := ed.mayDelete(ctx, Job, key, job.Manifest, job.State.Retired); err != nil {
			return err
		}
		if len(job.Options.After) > 0 {
			links = append(links, link{job: key, before: job.Options.After})
		}
		states = append(states, model.StateScope(key, ""))
		for shard := range job.Options.Shards {
			states = append(states, model.ShardScope(key, "", shard))
		}
		job.Deleted, job.Manifest, job.Args, job.State = ed.Now, "", nil, model.JobNotes{}
		rows = append(rows, job.Row())
		ed.Changed(Job, Deleted, key)
	}
	if err := ed.Jobs().Put(ctx, rows); err != nil {
		return err
	}
	if err := ed.relink(ctx, links); err != nil {
		return err
	}
	if err := ed.refuseFollowed(ctx, keys); err != nil {
		return err
	}
	if err := ed.Entries(jobstore.States).Delete(ctx, states); err != nil {
		return err
	}
	return ed.eachTriggerOf(ctx, keys, func(triggers []model.Trigger) error { return ed.deleteTriggers(ctx, triggers) })
}

func (ed *editor) refuseFollowed(ctx context.Context, keys []string) error {
	entries, err := ed.Entries(jobstore.Followers).Get(ctx, keys, jobstore.NoLock)
	for _, entry := range entries {
		followers, _ := model.Decode[[]string](entry.Value)
		if err := ed.LoadJobs(ctx, followers); err != nil {
			return err
		}
		for _, key := range followers {
			if job := ed.Job(key); job != nil && !job.State.Retired {
				return fmt.Errorf("job %q is %w: job %q runs after it", entry.Key, model.ErrInUse, key)
			}
		}
	}
	return err
}
