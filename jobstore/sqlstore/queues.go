package sqlstore

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

type queues struct{ tx *tx }

func (q queues) Peek(ctx context.Context, wanted []jobstore.Queue) (jobstore.Clock, []jobstore.Front, error) {
	if len(wanted) == 0 {
		return jobstore.Clock{}, nil, errors.New("peek needs at least one queue")
	}
	var clock jobstore.Clock
	found := make(map[jobstore.Queue]jobstore.Front, len(wanted))
	err := q.tx.query(ctx, dialect.Query{SQL: `
		SELECT wanted.value,
			coalesce((SELECT due FROM quartz_triggers {index triggers_queue}
				WHERE queue = wanted.value ORDER BY queue, due, sort_rank LIMIT 1), @never),
			coalesce((SELECT due FROM quartz_runs {index runs_queue}
				WHERE queue = wanted.value ORDER BY queue, due, sort_rank LIMIT 1), @never),
			{now}
		FROM {rows @queues} AS wanted`,
		Params: dialect.Params{"queues": dialect.Ints(wanted), "never": jobstore.Never},
	}, func(row dialect.Row) {
		front := jobstore.Front{Queue: jobstore.Queue(row.Int()), Trigger: jobstore.Instant(row.Int()), Run: jobstore.Instant(row.Int())}
		found[front.Queue] = front
		clock.Now = max(clock.Now, jobstore.Instant(row.Int()))
	})
	if err != nil {
		return jobstore.Clock{}, nil, err
	}
	clock.Received = time.Now()
	fronts := make([]jobstore.Front, len(wanted))
	for i, queue := range wanted {
		fronts[i] = found[queue]
	}
	return clock, fronts, nil
}

func (q queues) Bounds(ctx context.Context, from, to jobstore.Queue) (lowest, highest jobstore.Queue, err error) {
	lowest, highest = math.MaxInt64, math.MinInt64
	// The lowest is looked for only if there is a highest. Otherwise InnoDB would walk on past the range,
	// through the deleted entries of recent firings.
	err = q.tx.query(ctx, dialect.Query{SQL: `
		SELECT (SELECT queue FROM quartz_triggers {index triggers_queue} WHERE queue >= @from ORDER BY queue LIMIT 1), queue
		FROM (SELECT queue FROM quartz_triggers {index triggers_queue}
			WHERE queue BETWEEN @from AND @to ORDER BY queue DESC LIMIT 1) AS highest_trigger
		UNION ALL
		SELECT (SELECT queue FROM quartz_runs {index runs_queue} WHERE queue >= @from ORDER BY queue LIMIT 1), queue
		FROM (SELECT queue FROM quartz_runs {index runs_queue}
			WHERE queue BETWEEN @from AND @to ORDER BY queue DESC LIMIT 1) AS highest_run`,
		Params: dialect.Params{"from": from, "to": to},
	}, func(row dialect.Row) {
		lowest, highest = min(lowest, jobstore.Queue(row.Int())), max(highest, jobstore.Queue(row.Int()))
	})
	return lowest, highest, err
}

func (q queues) Census(ctx context.Context, backlog jobstore.Range, wanted []jobstore.Queue) (int, map[jobstore.Queue]int, error) {
	params := rangeParams(backlog)
	params["queues"] = givenList(dialect.Ints(wanted))
	due, runs := 0, map[jobstore.Queue]int{}
	err := q.tx.query(ctx, dialect.Query{SQL: `
		SELECT 1, 0, count(*) FROM (SELECT 1 AS one FROM quartz_triggers {index triggers_queue}
			WHERE queue = @queue AND due BETWEEN @from AND @to LIMIT @limit) AS due_triggers
		UNION ALL SELECT 1, 0, count(*) FROM (SELECT 1 AS one FROM quartz_runs {index runs_queue}
			WHERE queue = @queue AND due BETWEEN @from AND @to LIMIT @limit) AS due_runs
		[UNION ALL SELECT 0, queue, count(*) FROM quartz_runs {index runs_queue} WHERE queue {in @queues} GROUP BY queue]`,
		Params: params, OnePlan: true,
	}, func(row dialect.Row) {
		if isBacklog, queue, count := row.Int() == 1, jobstore.Queue(row.Int()), int(row.Int()); isBacklog {
			due += count
		} else {
			runs[queue] = count
		}
	})
	if err != nil {
		return 0, nil, err
	}
	return due, runs, nil
}
