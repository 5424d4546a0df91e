package scheduler

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// TriggerFilter selects triggers. Zero fields do not filter. The others use indexes, except that a Kind
// with 1,000 triggers or 500 jobs is found by reading in the order of the keys.
type TriggerFilter struct {
	Prefix   string
	Job      string
	Calendar string
	Kind     string
	// State finds a broken trigger once it has come due and a node has tried it.
	State TriggerState
	// After is the key after which the listing starts.
	After string
	// Limit ends the listing after that many. By default there is none.
	Limit int
}

// List yields triggers in the order of their keys.
func (t Triggers) List(ctx context.Context, f TriggerFilter) iter.Seq2[Trigger, error] {
	return listing(ctx, t.c, f.Limit, checkFilter(f.Prefix, f.Job, f.Calendar, f.Kind, f.After), func() pager[Trigger] {
		var sources []jobstore.TriggerFilter
		after := f.After
		return func(ctx context.Context, d *engine.Desk, size int) (p page[Trigger], err error) {
			if sources == nil {
				if sources, err = f.sources(ctx, d); err != nil {
					return p, err
				}
			}
			var rows []jobstore.Trigger
			for _, source := range sources {
				source.After, source.Limit = after, size
				found, err := d.Triggers().List(ctx, source)
				if err != nil {
					return p, err
				}
				rows = append(rows, found...)
			}
			slices.SortFunc(rows, func(a, b jobstore.Trigger) int { return cmp.Compare(a.Key, b.Key) })
			rows = slices.CompactFunc(rows, func(a, b jobstore.Trigger) bool { return a.Key == b.Key })
			if p.more = len(rows) >= size; p.more {
				rows, after = rows[:size], rows[size-1].Key
			}
			p.items, err = readTriggers(ctx, d, rows)
			p.items = slices.DeleteFunc(p.items, func(t Trigger) bool {
				return f.State != "" && t.Status.State != f.State || f.Job != "" && t.Job != f.Job
			})
			return p, err
		}
	})
}

// sources returns indexed filters that between them find every trigger that f selects, and few others.
func (f *TriggerFilter) sources(ctx context.Context, d *engine.Desk) ([]jobstore.TriggerFilter, error) {
	all := jobstore.TriggerFilter{Page: jobstore.Page{Prefix: f.Prefix}, Kind: f.Kind, Calendar: f.Calendar}
	if f.Job != "" {
		all.Jobs = []string{f.Job}
	}
	within := func(first, last jobstore.Queue) []jobstore.TriggerFilter {
		source := all
		source.QueueFrom, source.QueueTo = first, last
		return []jobstore.TriggerFilter{source}
	}
	ofJobsNoted := func(note string, sources []jobstore.TriggerFilter) ([]jobstore.TriggerFilter, error) {
		jobs, err := d.Jobs().List(ctx, jobstore.JobFilter{NotesContain: note})
		for keys := range slices.Chunk(engine.Map(jobs, engine.JobKey), engine.PageSize) {
			source := all
			source.Jobs = keys
			sources = append(sources, source)
		}
		return sources, err
	}
	switch f.State {
	case "", TriggerActive:
		var err error
		if f.Kind != "" && f.Job == "" && f.Calendar == "" {
			all.Home, err = homeOf(ctx, d, f.Kind)
		}
		return within(0, 0), err
	case TriggerWaiting:
		return append(within(model.Lanes.First, model.Lanes.Last), within(model.Awaiting, model.Awaiting)...), nil
	case TriggerEnded:
		return within(model.Finished, model.Finished), nil
	case TriggerBroken:
		return within(model.Shelved, model.Shelved), nil
	case TriggerRetired:
		return ofJobsNoted(model.RetiredNote, within(model.Retired, model.Retired))
	case TriggerPaused:
		groups, err := d.GroupPauses(ctx)
		if err != nil {
			return nil, err
		}
		sources := within(model.Paused, model.Paused)
		for _, group := range groups {
			byKey, byJob := all, all
			if byKey.Prefix, byJob.JobPrefix = group.Prefix, group.Prefix; strings.HasPrefix(f.Prefix, group.Prefix) {
				return within(0, 0), nil
			}
			if sources = append(sources, byJob); strings.HasPrefix(group.Prefix, f.Prefix) {
				sources = append(sources, byKey)
			}
		}
		return ofJobsNoted(model.PausedNote, sources)
	}
	return nil, invalid("state", "%.40q is not active, waiting, paused, ended, retired or broken", f.State)
}

// homeOf says where a kind's triggers are, unless it has many jobs. Those of its default job stand in its
// route, or wait in a queue that no node polls.
func homeOf(ctx context.Context, d *engine.Desk, kind string) (*jobstore.Home, error) {
	const manyJobs = 500
	jobs, err := d.Jobs().List(ctx, jobstore.JobFilter{Kind: kind, Page: jobstore.Page{Limit: manyJobs}})
	if err != nil || len(jobs) == manyJobs {
		return nil, err
	}
	return &jobstore.Home{Route: model.Route(kind, nil, ""), Through: model.Routes.First - 1, Jobs: engine.Map(jobs, engine.JobKey)}, nil
}

func readTriggers(ctx context.Context, d *engine.Desk, rows []jobstore.Trigger) ([]Trigger, error) {
	stored, err := d.DecodeTriggers(ctx, rows)
	if err != nil {
		return nil, err
	}
	pauses, err := d.GroupPauses(ctx)
	return engine.Map(stored, func(t *model.Trigger) Trigger { return readTrigger(t, d.Job(t.Job), pauses) }), err
}
