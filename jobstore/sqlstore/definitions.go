package sqlstore

import (
	"context"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

// A test such as manifest <> '' beside manifest = @manifest lets a planner use a partial index.
// For notes, which are JSON or empty, it is >= '!': MySQL's index of their first byte cannot serve <>.

type jobs struct{ table[string, jobstore.Job] }

func (j jobs) List(ctx context.Context, filter jobstore.JobFilter) ([]jobstore.Job, error) {
	query := dialect.Query{SQL: `
		SELECT {columns} FROM quartz_jobs {index}
		WHERE [@deleted deleted <> 0] [@live deleted = 0]
			[AND job_key > @after]
			[AND job_key >= @prefix AND job_key < @past_prefix]
			[AND kind = @kind]
			[AND manifest = @manifest AND manifest <> '']
			[@declared AND manifest <> '']
			[AND {instr}(notes, @note) > 0 AND notes >= '!']
		ORDER BY job_key [LIMIT @limit]`,
		Params: withPage(dialect.Params{
			"deleted": filter.Deleted, "live": !filter.Deleted, "declared": filter.Declared,
			"kind": given(filter.Kind), "manifest": given(filter.Manifest), "note": given(filter.NotesContain),
		}, filter.Page),
	}
	switch {
	case filter.Deleted:
		query.Index = "deleted"
	case filter.Manifest != "" || filter.Declared:
		query.Index = "manifest"
	case filter.NotesContain != "":
		query.Index = "noted"
	case filter.Kind != "":
		query.Index = "kind"
	}
	return j.list(ctx, j.tx, query)
}

type triggers struct {
	queued[string, jobstore.Trigger]
}

func (t triggers) List(ctx context.Context, filter jobstore.TriggerFilter) ([]jobstore.Trigger, error) {
	params := withPage(dialect.Params{
		"kind": given(filter.Kind), "calendar": given(filter.Calendar), "due_by": given(filter.DueBy), "note": given(filter.NotesContain),
		"queues": givenList(dialect.Ints(filter.Queues)),
	}, filter.Page)
	withPrefix(params, "job_prefix", filter.JobPrefix)
	if filter.QueueFrom != 0 || filter.QueueTo != 0 {
		params["queue_from"], params["queue_to"] = filter.QueueFrom, filter.QueueTo
	}
	if len(filter.Jobs) == 1 { // an equality lets the index give the order too
		params["job"] = filter.Jobs[0]
	} else {
		params["jobs"] = givenList(dialect.Texts(filter.Jobs))
	}
	query := dialect.Query{SQL: `
		SELECT {columns} FROM [@common quartz_triggers {index}] [@rare ` + atHome.table() + `]
		WHERE true
			[AND trigger_key > @after]
			[AND trigger_key >= @prefix AND trigger_key < @past_prefix]
			[AND kind = @kind]
			[AND job_key = @job AND job_key <> '']
			[AND job_key {in @jobs} AND job_key <> '']
			[AND job_key >= @job_prefix AND job_key < @past_job_prefix AND job_key <> '']
			[AND calendar = @calendar AND calendar <> '']
			[AND queue BETWEEN @queue_from AND @queue_to]
			[AND queue {in @queues}]
			[AND due <= @due_by]
			[AND {instr}(notes, @note) > 0]
		ORDER BY trigger_key [LIMIT @limit]`,
		Params: params,
	}
	switch {
	case len(filter.Jobs) > 0 || filter.JobPrefix != "":
		query.Index = "job"
	case filter.Calendar != "":
		query.Index = "calendar"
	}
	if filter.Home != nil {
		params["route"], params["through"] = filter.Home.Route, filter.Home.Through
		params["home_jobs"] = dialect.Texts(append([]string{""}, filter.Home.Jobs...)) // a list cannot be empty
	}
	if err := atHome.weigh(ctx, t.tx, filter.Home != nil && filter.Kind != "", params); err != nil {
		return nil, err
	}
	return t.list(ctx, t.tx, query)
}

func (t triggers) Late(ctx context.Context, within jobstore.Range) ([]jobstore.Trigger, error) {
	return t.list(ctx, t.tx, dialect.Query{SQL: `
		SELECT {columns} FROM quartz_triggers {index triggers_queue}
		WHERE queue = @queue AND due BETWEEN @from AND @to AND scan_at <= @to
		ORDER BY queue, due, sort_rank LIMIT @limit`,
		Params: rangeParams(within),
	})
}
