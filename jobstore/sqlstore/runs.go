package sqlstore

import (
	"context"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

type runs struct{ queued[int64, jobstore.Run] }

// Insert may travel with the commit, so that it can be Do that reports a taken id.
func (r runs) Insert(ctx context.Context, records []jobstore.Run) error {
	return r.insert(ctx, r.tx, records, dialect.Fail)
}

func (r runs) Seated(ctx context.Context, lanes []jobstore.Queue) ([]jobstore.Seat, error) {
	if len(lanes) == 0 {
		return nil, nil
	}
	return collect(ctx, r.tx, dialect.Query{SQL: `
		SELECT id, token, seat, due, cancel_reason FROM quartz_runs {index runs_seat}
		WHERE seat {in @lanes} AND seat <> 0`,
		Params: dialect.Params{"lanes": dialect.Ints(lanes)},
	}, scanSeat)
}

func (r runs) Owned(ctx context.Context, queue jobstore.Queue) ([]jobstore.Seat, error) {
	return collect(ctx, r.tx, dialect.Query{SQL: `
		SELECT id, token, seat, due, cancel_reason FROM quartz_runs {index runs_queue} WHERE queue = @queue`,
		Params: dialect.Params{"queue": queue},
	}, scanSeat)
}

func scanSeat(row dialect.Row) jobstore.Seat {
	return jobstore.Seat{
		Claim: jobstore.Claim{ID: row.Int(), Token: row.Int()},
		Seat:  jobstore.Queue(row.Int()), Due: jobstore.Instant(row.Int()), Cancel: row.Text(),
	}
}

func (r runs) Remove(ctx context.Context, claims []jobstore.Claim) (int, error) {
	if len(claims) == 0 {
		return 0, nil
	}
	var removed int64
	err := r.tx.run(ctx, func(session dialect.Session) (err error) {
		removed, err = session.DeleteMatching(ctx, &runLayout.table, batchOf(claimColumns, claims))
		return err
	})
	return int(removed), err
}

func (r runs) List(ctx context.Context, filter jobstore.RunFilter) ([]jobstore.Run, error) {
	return r.list(ctx, r.tx, dialect.Query{SQL: `
		SELECT {columns} FROM quartz_runs
		WHERE true
			[AND (slot, id) > (@at, @id)]
			[AND kind = @kind]
			[AND job_key = @job]
			[AND trigger_key = @trigger]
			[AND (job_key >= @prefix AND job_key < @past_prefix OR trigger_key >= @prefix AND trigger_key < @past_prefix)]
			[AND node = @node]
			[AND trigger_key {in @triggers}]
			[AND job_key {in @jobs}]
		ORDER BY slot, id [LIMIT @limit]`,
		Params: withSubject(dialect.Params{
			"node": given(filter.Node), "triggers": givenList(dialect.Texts(filter.Triggers)), "jobs": givenList(dialect.Texts(filter.Jobs)),
		}, filter.Subject, filter.After, filter.Limit),
	})
}
