package sqlstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

type history struct{ tx *tx }

func (h history) Append(ctx context.Context, records []jobstore.Ended) error {
	return historyLayout.insert(ctx, h.tx, records, dialect.Fail)
}

func (h history) Firing(ctx context.Context, slot jobstore.Instant, id int64) ([]jobstore.Ended, error) {
	attempts, err := historyLayout.list(ctx, h.tx, dialect.Query{
		SQL:    `SELECT {columns} FROM quartz_history WHERE slot = @slot AND id = @id`,
		Params: dialect.Params{"slot": slot, "id": id},
	})
	slices.SortFunc(attempts, byEnd)
	return attempts, err
}

func byEnd(a, b jobstore.Ended) int {
	return cmp.Or(cmp.Compare(a.Ended, b.Ended), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Token, b.Token))
}

func (h history) List(ctx context.Context, filter jobstore.HistoryFilter) ([]jobstore.Ended, error) {
	query := dialect.Query{SQL: `
		SELECT {columns} FROM [@common quartz_history {index}] [@rare ` + underPrefix("history").table() + `]
		WHERE true
			[AND shelf = @shelf]
			[@oldest AND ended >= @at AND (ended, id, token) > (@at, @id, @token)]
			[@newest AND ended <= @at AND (ended, id, token) < (@at, @id, @token)]
			[AND kind = @kind]
			[AND job_key = @job AND job_key <> '']
			[AND trigger_key = @trigger]
			[AND (job_key >= @prefix AND job_key < @past_prefix OR trigger_key >= @prefix AND trigger_key < @past_prefix)]
			[AND node = @node]
			[AND outcome {in @outcomes}]
			[AND ended >= @from] [AND ended <= @to]
			[AND slot >= @slot_from] [AND slot <= @slot_to]
		ORDER BY [@oldest ended, id, token] [@newest ended DESC, id DESC, token DESC] [LIMIT @limit]`,
		Index: subjectIndex(filter.Subject, "shelf"),
		Params: withSubject(dialect.Params{
			"oldest": filter.OldestFirst, "newest": !filter.OldestFirst,
			"node": given(filter.Node), "outcomes": givenList(dialect.Texts(filter.Outcomes)),
			"from": given(filter.From), "to": given(filter.To), "slot_from": given(filter.SlotFrom), "slot_to": given(filter.SlotTo),
		}, filter.Subject, filter.After, filter.Limit),
	}
	if err := underPrefix("history").weigh(ctx, h.tx, isOnlyPrefix(filter.Subject), query.Params); err != nil {
		return nil, err
	}
	shelves := ordered(filter.Shelves)
	if len(shelves) == 0 {
		if query.Index != "shelf" || query.Params["rare"] == true {
			return historyLayout.list(ctx, h.tx, query)
		}
		shelves = []jobstore.Shelf{jobstore.Routine, jobstore.Trouble}
	}

	// No index orders the shelves together, so each gives a page and the pages are merged.
	var merged []jobstore.Ended
	for _, shelf := range shelves {
		query.Params["shelf"] = shelf
		page, err := historyLayout.list(ctx, h.tx, query)
		if err != nil {
			return nil, err
		}
		merged = append(merged, page...)
	}
	slices.SortFunc(merged, byEnd)
	if !filter.OldestFirst {
		slices.Reverse(merged)
	}
	if filter.Limit > 0 {
		merged = merged[:min(len(merged), filter.Limit)]
	}
	return merged, nil
}

func (h history) Nth(ctx context.Context, shelf jobstore.Shelf, n int) (ended jobstore.Instant, err error) {
	if n < 1 {
		return 0, nil
	}
	err = h.tx.query(ctx, dialect.Query{SQL: `
		SELECT ended FROM quartz_history {index history_shelf} WHERE shelf = @shelf ORDER BY ended DESC LIMIT 1 OFFSET @skip`,
		Params: dialect.Params{"shelf": shelf, "skip": n - 1},
	}, func(row dialect.Row) { ended = jobstore.Instant(row.Int()) })
	return ended, err
}

func (h history) Prune(ctx context.Context, shelf jobstore.Shelf, after, through jobstore.Instant, limit int) (jobstore.Instant, error) {
	reached := through
	err := h.tx.query(ctx, dialect.Query{SQL: `
		SELECT ended FROM quartz_history {index history_shelf}
		WHERE shelf = @shelf AND ended > @after AND ended <= @through
		ORDER BY ended LIMIT 1 OFFSET @skip`,
		Params: dialect.Params{"shelf": shelf, "after": after, "through": through, "skip": max(0, limit-1)},
	}, func(row dialect.Row) { reached = jobstore.Instant(row.Int()) })
	if err != nil {
		return after, err
	}
	err = h.tx.run(ctx, func(session dialect.Session) error {
		return session.DeleteSelected(ctx, dialect.Query{SQL: `
			SELECT {identity} FROM quartz_history AS aged {index history_shelf}
			WHERE shelf = @shelf AND ended > @after AND ended <= @reached AND (
				(SELECT 1 FROM quartz_triggers WHERE trigger_key = aged.trigger_key) IS NULL
				OR (ended, id, token) < (
					SELECT ended, id, token FROM quartz_history {index history_trigger} WHERE trigger_key = aged.trigger_key
					ORDER BY trigger_key DESC, ended DESC, id DESC, token DESC LIMIT 1))
			AND (job_key = '' OR outcome <> 'succeeded'
				OR (SELECT 1 FROM quartz_jobs WHERE job_key = aged.job_key AND manifest <> '') IS NULL
				OR (SELECT 1 FROM quartz_history {index history_job}
					WHERE job_key = aged.job_key AND job_key <> '' AND ended > aged.ended AND outcome = 'succeeded'
					ORDER BY job_key, ended LIMIT 1) IS NOT NULL)`,
			Table: &historyLayout.table, Params: dialect.Params{"shelf": shelf, "after": after, "reached": reached},
		})
	})
	if err != nil {
		return after, err
	}
	return reached, nil
}

type misfires struct{ table[int64, jobstore.Misfire] }

func (m misfires) List(ctx context.Context, filter jobstore.MisfireFilter) ([]jobstore.Misfire, error) {
	query := dialect.Query{SQL: `
		SELECT {columns} FROM [@common quartz_misfires {index}] [@rare ` + underPrefix("misfires").table() + `]
		WHERE true
			[AND recorded <= @at AND (recorded, id) < (@at, @id)]
			[AND kind = @kind]
			[AND job_key = @job AND job_key <> '']
			[AND trigger_key = @trigger]
			[AND (job_key >= @prefix AND job_key < @past_prefix OR trigger_key >= @prefix AND trigger_key < @past_prefix)]
			[AND reason = @reason]
			[AND recorded >= @from] [AND recorded <= @to]
			[AND first_slot <= @covering AND last_slot >= @covering]
		ORDER BY recorded DESC, id DESC [LIMIT @limit]`,
		Index: subjectIndex(filter.Subject, "recorded"),
		Params: withSubject(dialect.Params{
			"reason": given(filter.Reason), "from": given(filter.From), "to": given(filter.To), "covering": given(filter.Covering),
		}, filter.Subject, filter.After, filter.Limit),
	}
	if err := underPrefix("misfires").weigh(ctx, m.tx, isOnlyPrefix(filter.Subject), query.Params); err != nil {
		return nil, err
	}
	return m.list(ctx, m.tx, query)
}
