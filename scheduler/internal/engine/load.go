package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// Job returns a job that has been loaded, or nil if it is a default job or does not exist.
func (d *Desk) Job(key string) *model.Job { return d.jobs[key] }

// LoadJobs reads the jobs that are not yet loaded, without locking them. Empty keys are ignored.
func (d *Desk) LoadJobs(ctx context.Context, keys []string) error {
	var wanted []string
	for _, key := range keys {
		if key == "" {
			continue
		}
		if _, loaded := d.jobs[key]; !loaded {
			d.remember(key, nil)
			wanted = append(wanted, key)
		}
	}
	_, err := d.GetJobs(ctx, wanted, jobstore.NoLock)
	return err
}

// GetJobs reads jobs afresh, deleted ones too.
func (d *Desk) GetJobs(ctx context.Context, keys []string, lock jobstore.Lock) ([]*model.Job, error) {
	rows, err := d.Jobs().Get(ctx, keys, lock)
	return Map(rows, d.UseJob), err
}

// UseJob decodes a job, and takes it as loaded.
func (d *Desk) UseJob(row *jobstore.Job) *model.Job {
	job := d.reader.Job(row)
	d.remember(row.Key, job)
	return job
}

func (d *Desk) remember(key string, job *model.Job) {
	if d.jobs == nil {
		d.jobs = map[string]*model.Job{}
	}
	d.jobs[key] = job
}

// GroupPauses returns every paused group.
func (d *Desk) GroupPauses(ctx context.Context) (model.GroupPauses, error) {
	if d.havePauses {
		return d.pauses, nil
	}
	d.pauses = nil
	err := d.EachEntry(ctx, jobstore.Pauses, jobstore.EntryFilter{}, func(entries []jobstore.Entry) error {
		for _, entry := range entries {
			d.pauses = append(d.pauses, model.ReadGroupPause(entry))
		}
		return nil
	})
	d.havePauses = err == nil
	return d.pauses, err
}

// ForgetPauses makes GroupPauses read them again.
func (d *Desk) ForgetPauses() { d.havePauses = false }

type loadedCalendar struct {
	calendar.Calendar
	err error
}

// LoadCalendars reads the calendars that are not yet loaded. Empty names are ignored.
func (d *Desk) LoadCalendars(ctx context.Context, names []string, lock jobstore.Lock) error {
	var wanted []string
	for _, name := range names {
		if _, loaded := d.calendars[name]; name != "" && !loaded {
			if d.calendars == nil {
				d.calendars = map[string]loadedCalendar{}
			}
			d.calendars[name] = loadedCalendar{err: model.NotFound("calendar", name)}
			wanted = append(wanted, name)
		}
	}
	entries, err := d.Entries(jobstore.Calendars).Get(ctx, wanted, lock)
	for _, entry := range entries {
		var loaded loadedCalendar
		stored, err := model.Decode[model.StoredCalendar](entry.Value)
		if err == nil {
			loaded.Calendar, err = d.reader.Calendar(stored.Text)
		}
		if err != nil {
			loaded.err = fmt.Errorf("calendar %q: %w", entry.Key, err)
		}
		d.calendars[entry.Key] = loaded
	}
	return err
}

// AttachCalendar gives a trigger its calendar, which has been loaded.
func (d *Desk) AttachCalendar(t *model.Trigger) error {
	if t.Calendar == "" {
		return nil
	}
	loaded := d.calendars[t.Calendar]
	t.Timeline.Calendar = loaded.Calendar
	return loaded.err
}

// DecodeTriggers decodes rows, and loads their calendars and jobs.
func (d *Desk) DecodeTriggers(ctx context.Context, rows []jobstore.Trigger) ([]model.Trigger, error) {
	var jobs, calendars []string
	for i := range rows {
		if row := &rows[i]; row.Job != "" || row.Calendar != "" {
			jobs, calendars = append(jobs, row.Job), append(calendars, row.Calendar)
		}
	}
	if err := errors.Join(d.LoadJobs(ctx, jobs), d.LoadCalendars(ctx, calendars, jobstore.NoLock)); err != nil {
		return nil, err
	}
	triggers := Map(rows, d.reader.Trigger)
	for i := range triggers {
		if err := d.AttachCalendar(&triggers[i]); err != nil {
			triggers[i].Err = errors.Join(triggers[i].Err, err)
		}
	}
	return triggers, nil
}

// GetTriggers reads and decodes triggers.
func (d *Desk) GetTriggers(ctx context.Context, keys []string, lock jobstore.Lock) ([]model.Trigger, error) {
	rows, err := d.Triggers().Get(ctx, keys, lock)
	if err != nil {
		return nil, err
	}
	return d.DecodeTriggers(ctx, rows)
}

// GetTrigger is GetTriggers for one that must exist.
func (d *Desk) GetTrigger(ctx context.Context, key string, lock jobstore.Lock) (*model.Trigger, error) {
	triggers, err := d.GetTriggers(ctx, []string{key}, lock)
	if err != nil {
		return nil, err
	}
	if len(triggers) == 0 {
		return nil, model.NotFound("trigger", key)
	}
	return &triggers[0], nil
}

// GetJob reads a job that must exist.
func (d *Desk) GetJob(ctx context.Context, key string, lock jobstore.Lock) (*model.Job, error) {
	jobs, err := d.GetJobs(ctx, []string{key}, lock)
	if err != nil {
		return nil, err
	}
	if len(jobs) == 0 || jobs[0].Deleted != 0 {
		return nil, model.NotFound("job", key)
	}
	return jobs[0], nil
}

// EachTrigger locks the triggers that a filter selects, a page at a time, visits them and flushes.
func (d *Desk) EachTrigger(ctx context.Context, filter jobstore.TriggerFilter, visit func([]model.Trigger) error) error {
	return Pages(&filter.Page, TriggerKey,
		func() ([]jobstore.Trigger, error) { return d.Triggers().List(ctx, filter) },
		func(rows []jobstore.Trigger) error {
			triggers, err := d.GetTriggers(ctx, Map(rows, TriggerKey), jobstore.Wait)
			if err != nil {
				return err
			}
			if err := visit(triggers); err != nil {
				return err
			}
			return d.Flush(ctx)
		})
}

// EachEntry visits the entries that a filter selects, a page at a time.
func (d *Desk) EachEntry(ctx context.Context, table jobstore.EntryTable, filter jobstore.EntryFilter, visit func([]jobstore.Entry) error) error {
	return Pages(&filter.Page, EntryKey, func() ([]jobstore.Entry, error) { return d.Entries(table).List(ctx, filter) }, visit)
}

// LockEntries locks the entries of distinct keys, creating empty ones where there are none.
func (d *Desk) LockEntries(ctx context.Context, table jobstore.EntryTable, keys ...string) ([]jobstore.Entry, error) {
	for {
		if err := d.Entries(table).Ensure(ctx, keys); err != nil {
			return nil, err
		}
		// One that was there may have been deleted while we waited for it.
		if entries, err := d.Entries(table).Get(ctx, keys, jobstore.Wait); err != nil || len(entries) == len(keys) {
			return entries, err
		}
	}
}

// AllNodes reads every check-in row.
func (d *Desk) AllNodes(ctx context.Context) ([]model.Node, error) {
	rows, err := d.Nodes().All(ctx)
	return model.ReadNodes(rows), err
}

// ForgetCalendars makes LoadCalendars read them again.
func (d *Desk) ForgetCalendars() { d.calendars = nil }
