package scheduler

import (
	"cmp"
	"context"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/catalog"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

func (c *Client) store(ctx context.Context, jobs []Job, triggers []Trigger, mode catalog.Mode) error {
	metadata, err := c.metadataOf(ctx)
	if err != nil || len(jobs)+len(triggers) == 0 {
		return err
	}
	definitions, err := define(jobs, triggers, model.Encode(&model.TriggerNotes{Metadata: metadata}))
	if err != nil {
		return err
	}
	return catalog.Store(ctx, c.engine, definitions, mode)
}

// define checks jobs and triggers, and returns them as rows. notes go with every trigger.
func define(jobs []Job, triggers []Trigger, notes string) (catalog.Definitions, error) {
	rows := catalog.Definitions{Triggers: make([]jobstore.Trigger, 0, len(triggers))}
	jobKeys, triggerKeys := make(map[string]struct{}, len(jobs)), make(map[string]struct{}, len(triggers))
	addTrigger := func(t *Trigger) error {
		row, err := t.row(notes)
		rows.Triggers = append(rows.Triggers, row)
		if triggerKeys[t.Key] = struct{}{}; err == nil && len(triggerKeys) < len(rows.Triggers) {
			return &DefinitionError{t.Job, t.Key, invalid("trigger key", "%q is given twice; a job's further triggers need keys of their own", t.Key)}
		}
		return err
	}
	for i := range jobs {
		job := &jobs[i]
		row, err := job.row()
		if err != nil {
			return rows, err
		}
		rows.Jobs = append(rows.Jobs, row)
		if jobKeys[job.Key] = struct{}{}; len(jobKeys) < len(rows.Jobs) {
			return rows, &DefinitionError{Job: job.Key, Err: invalid("key", "it is given twice")}
		}
		for _, t := range job.Triggers {
			if t.Key = cmp.Or(t.Key, job.Key); t.Job != "" && t.Job != job.Key || t.Kind != "" && t.Kind != job.Kind {
				return rows, &DefinitionError{job.Key, t.Key, invalid("trigger", "it is listed in job %q but names another job or kind", job.Key)}
			}
			t.Job = job.Key
			if err := addTrigger(&t); err != nil {
				return rows, err
			}
		}
	}
	for i := range triggers {
		if err := addTrigger(&triggers[i]); err != nil {
			return rows, err
		}
	}
	return rows, nil
}
