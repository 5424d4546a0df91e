package catalog

import (
	"context"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

const (
	reasonEdited = "it has changed in the source, but also here; the one here stays"
	reasonInUse  = "it has changed in the source, but a trigger that fires here uses it; the one here stays"
)

// mayReplace judges a job or calendar that the source offers, and reports on one that is not to be written.
func (a *adopter) mayReplace(subject, key string, hash int64, exists, edited bool) bool {
	switch line, known := a.line(subject, key); {
	case !exists && known && !a.offer.Recreate:
		a.report(subject, key, Left, reasonGone)
	case !exists:
		return true
	case !known:
		a.refuse(subject, key, reasonTaken)
	case line.Hash == hash:
		a.report(subject, key, Stored, "")
	case edited:
		a.report(subject, key, Refused, reasonEdited)
	default:
		return true
	}
	return false
}

// lockCalendar also says whether the calendar is other than an adoption left it.
func (a *adopter) lockCalendar(ctx context.Context, name string) (found model.StoredCalendar, exists, edited bool, err error) {
	entries, err := a.Entries(jobstore.Calendars).Get(ctx, []string{name}, jobstore.Wait)
	if len(entries) == 0 {
		return found, false, false, err
	}
	found, _ = model.Decode[model.StoredCalendar](entries[0].Value)
	line, _ := a.line(Calendar, name)
	return found, true, found.Manifest != "" || model.Hash(found.Text) != line.Hash, err
}

func (a *adopter) adoptCalendars(ctx context.Context) error {
	for _, c := range a.offer.Calendars {
		found, exists, edited, err := a.lockCalendar(ctx, c.Name)
		if err != nil {
			return err
		}
		if found.Text == c.Text {
			a.report(Calendar, c.Name, Stored, "")
			continue
		}
		if !a.mayReplace(Calendar, c.Name, model.Hash(c.Text), exists, edited) {
			continue
		}
		inUse, err := a.anyUnheld(ctx, jobstore.TriggerFilter{Calendar: c.Name})
		if err != nil {
			return err
		}
		if inUse {
			a.report(Calendar, c.Name, Refused, reasonInUse)
			continue
		}
		if err := a.writeCalendar(ctx, c.Name, model.StoredCalendar{Text: c.Text}); err != nil {
			return err
		}
		a.enter(Calendar, c.Name, ledgerLine{Hash: model.Hash(c.Text)})
		a.Changed(Calendar, createdOrUpdated(exists), c.Name)
		a.report(Calendar, c.Name, Stored, "")
	}
	return nil
}

func createdOrUpdated(existed bool) string {
	if existed {
		return Updated
	}
	return Created
}

func (a *adopter) dropCalendars(ctx context.Context) error {
	for _, name := range a.entered(Calendar, func(name string, _ ledgerLine) bool {
		return !slices.ContainsFunc(a.offer.Calendars, func(c AdoptedCalendar) bool { return c.Name == name })
	}) {
		_, exists, edited, err := a.lockCalendar(ctx, name)
		if err != nil {
			return err
		}
		users, err := a.Triggers().List(ctx, jobstore.TriggerFilter{Calendar: name, Page: jobstore.Page{Limit: 1}})
		if err != nil {
			return err
		}
		if !exists || edited || len(users) > 0 {
			continue
		}
		if err := a.Entries(jobstore.Calendars).Delete(ctx, []string{name}); err != nil {
			return err
		}
		a.strike(Calendar, name)
		a.report(Calendar, name, Dropped, reasonNotOffered)
	}
	return nil
}

func jobHash(job *jobstore.Job) int64 { return model.Hash(job.Kind, job.Spec, string(job.Args)) }

// jobStatus says whether a loaded job exists, and whether it is other than an adoption left it.
func (a *adopter) jobStatus(key string) (exists, edited bool) {
	job := a.Job(key)
	if job == nil || job.Deleted != 0 {
		return false, false
	}
	line, _ := a.line(Job, key)
	return true, job.Manifest != "" || job.Version != line.Version
}

// usedJobs returns those of the jobs that have a trigger that is not held.
func (a *adopter) usedJobs(ctx context.Context, keys []string) (map[string]bool, error) {
	used := map[string]bool{}
	for page := range slices.Chunk(keys, engine.PageSize) {
		if err := a.eachUnheld(ctx, jobstore.TriggerFilter{Jobs: page}, func(t *jobstore.Trigger) { used[t.Job] = true }); err != nil {
			return nil, err
		}
	}
	return used, nil
}

func (a *adopter) adoptJobs(ctx context.Context) error {
	for page := range slices.Chunk(a.offer.Jobs, 10*engine.PageSize) {
		if err := a.LoadJobs(ctx, engine.Map(page, engine.JobKey)); err != nil {
			return err
		}
		var rows []jobstore.Job
		var replaced []string
		for _, job := range page {
			if exists, edited := a.jobStatus(job.Key); a.mayReplace(Job, job.Key, jobHash(&job), exists, edited) {
				if rows = append(rows, job); exists {
					replaced = append(replaced, job.Key)
				}
			}
		}
		used, err := a.usedJobs(ctx, replaced)
		if err != nil {
			return err
		}
		rows = slices.DeleteFunc(rows, func(job jobstore.Job) bool {
			if used[job.Key] {
				a.report(Job, job.Key, Refused, reasonInUse)
			}
			return used[job.Key]
		})
		if err := a.putJobs(ctx, rows, Put); err != nil {
			return err
		}
		for _, job := range rows {
			a.enter(Job, job.Key, ledgerLine{Hash: jobHash(&job), Version: a.Job(job.Key).Version})
			a.report(Job, job.Key, Stored, "")
		}
		a.advance(len(page))
	}
	return nil
}

// dropJobs deletes the jobs that are no longer offered, unless something here has a use for them.
func (a *adopter) dropJobs(ctx context.Context) error {
	offered := byKey(a.offer.Jobs, engine.JobKey)
	keys := a.entered(Job, func(key string, _ ledgerLine) bool { return offered[key] == nil })
	used, err := a.usedJobs(ctx, keys)
	if err != nil {
		return err
	}
	followed, err := a.Entries(jobstore.Followers).Get(ctx, keys, jobstore.NoLock)
	if err != nil {
		return err
	}
	for _, entry := range followed {
		used[entry.Key] = true
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return used[key] })
	if _, err := a.GetJobs(ctx, keys, jobstore.Wait); err != nil {
		return err
	}
	keys = slices.DeleteFunc(keys, func(key string) bool {
		exists, edited := a.jobStatus(key)
		return !exists || edited
	})
	for _, key := range keys {
		a.written[model.Key(Job, key)] = false
		a.report(Job, key, Dropped, reasonNotOffered)
	}
	return a.deleteJobs(ctx, keys)
}
