package sqlstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

// table implements [jobstore.Table].
type table[K cmp.Ordered, R any] struct {
	*layout[R]
	tx      *tx
	vector  func([]K) dialect.Vector
	scanKey func(dialect.Row) K
}

func byText[R any](t *tx, l *layout[R]) table[string, R] {
	return table[string, R]{l, t, dialect.Texts, dialect.Row.Text}
}

func byNumber[R any](t *tx, l *layout[R]) table[int64, R] {
	return table[int64, R]{l, t, dialect.Ints[int64], dialect.Row.Int}
}

// ordered returns distinct values in the order in which everyone takes locks.
func ordered[K cmp.Ordered](values []K) []K {
	values = slices.Clone(values)
	slices.Sort(values)
	return slices.Compact(values)
}

func (t table[K, R]) keys(keys []K) dialect.Vector {
	vector := t.vector(ordered(keys))
	vector.Name = t.table.Key()
	return vector
}

func (t table[K, R]) Get(ctx context.Context, keys []K, lock jobstore.Lock) ([]R, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	var records []R
	err := t.tx.run(ctx, func(session dialect.Session) error {
		return session.Get(ctx, &t.table, t.keys(keys), t.tx.lock(lock), t.appendTo(&records))
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

func (t table[K, R]) Insert(ctx context.Context, records []R) error {
	return t.insert(ctx, t.tx, records, dialect.Fail)
}

func (t table[K, R]) Put(ctx context.Context, records []R) error {
	return t.insert(ctx, t.tx, records, dialect.Overwrite)
}

func (l *layout[R]) insert(ctx context.Context, t *tx, records []R, taken dialect.OnConflict) error {
	if len(records) == 0 {
		return nil
	}
	return t.run(ctx, func(session dialect.Session) error {
		return session.Insert(ctx, &l.table, batchOf(l.columns, records), taken)
	})
}

func (t table[K, R]) Delete(ctx context.Context, keys []K) error {
	if len(keys) == 0 {
		return nil
	}
	return t.tx.run(ctx, func(session dialect.Session) error { return session.Delete(ctx, &t.table, t.keys(keys)) })
}

// queued implements [jobstore.Queued].
type queued[K cmp.Ordered, R any] struct{ table[K, R] }

func (q queued[K, R]) Take(ctx context.Context, lock jobstore.Lock, fronts ...jobstore.Range) ([]R, error) {
	var records []R
	most, add := 0, q.appendTo(&records)
	each := func(row dialect.Row) {
		// Queues that yield more than a few rows tend to fill the batch.
		if len(records) == 8 {
			records = slices.Grow(records, max(0, min(most, 2048)-len(records)))
		}
		add(row)
	}
	for i, front := range fronts {
		// The order must be that of the index: MySQL would lock every row that it had to sort.
		query := dialect.Query{SQL: `
			SELECT {columns} FROM {table} {index}
			WHERE queue = @queue AND due BETWEEN @from AND @to [@skipping {unheld}]
			ORDER BY queue, due, sort_rank LIMIT @limit {lock}`,
			Table: &q.layout.table, Index: "queue", Lock: lock, Params: rangeParams(front), OnePlan: true, MayWait: i < len(fronts)-1,
		}
		query.Params["skipping"] = q.tx.lock(lock) == jobstore.Skip
		most += min(front.Limit, 2048)
		if err := q.tx.query(ctx, query, each); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func (q queued[K, R]) Firsts(ctx context.Context, queues []jobstore.Queue) ([]K, error) {
	if len(queues) == 0 {
		return nil, nil
	}
	return collect(ctx, q.tx, dialect.Query{SQL: `
		SELECT (SELECT {key} FROM {table} {index} WHERE queue = wanted.value ORDER BY queue, due, sort_rank LIMIT 1)
		FROM {rows @queues} AS wanted
		WHERE (SELECT 1 FROM {table} {index} WHERE queue = wanted.value ORDER BY queue, due, sort_rank LIMIT 1) = 1`,
		Table: &q.layout.table, Index: "queue", Params: dialect.Params{"queues": dialect.Ints(ordered(queues))},
	}, q.scanKey)
}

func (q queued[K, R]) Heads(ctx context.Context, from, to jobstore.Queue, limit int) ([]jobstore.Head, error) {
	if limit <= 0 {
		return nil, nil
	}
	return collect(ctx, q.tx, dialect.Query{
		SQL: dialect.Heads, Table: &q.layout.table, Index: "queue", Params: dialect.Params{"from": from, "to": to, "limit": limit},
	}, func(row dialect.Row) jobstore.Head {
		return jobstore.Head{Queue: jobstore.Queue(row.Int()), Due: jobstore.Instant(row.Int())}
	})
}

func (q queued[K, R]) Update(ctx context.Context, records []R) error {
	if len(records) == 0 {
		return nil
	}
	return q.tx.run(ctx, func(session dialect.Session) error {
		return session.Update(ctx, &q.layout.table, batchOf(q.updated, records))
	})
}
