package sqlstore

import (
	"context"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

type runs struct{ queued[int64, jobstore.Run] }

func (r runs) Seated(ctx context.Context, lanes []jobstore.Queue) ([]jobstore.Seat, error) {
	if len(lanes) == 0 {
		return nil, nil
	}
	return collect(ctx, r.tx, seated(ordered(lanes)), scanSeat)
}

func seated(lanes []jobstore.Queue) dialect.Query {
	return dialect.Query{SQL: dialect.Seated, Params: dialect.Params{"lanes": dialect.Ints(lanes)}}
}

func (r runs) Admit(ctx context.Context, lanes []jobstore.Queue) (a jobstore.Admission, err error) {
	if len(lanes) > 0 {
		seats := seated(lanes)
		seats.MayWait = true
		if err := r.tx.query(ctx, seats, func(row dialect.Row) { a.Seats = append(a.Seats, scanSeat(row)) }); err != nil {
			return a, err
		}
	}
	pauses := dialect.Query{SQL: `SELECT 1 FROM quartz_pauses ORDER BY entry_key LIMIT 1`, MayWait: true}
	if err := r.tx.query(ctx, pauses, func(dialect.Row) { a.AnyPause = true }); err != nil {
		return a, err
	}
	a.Token, err = r.tx.Token(ctx)
	return a, err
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
