package pgstore

import (
	"context"
	"slices"
	"strings"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

const (
	maxBatchRows  = 10_000
	maxBatchBytes = 8 << 20
)

func (s *session) Get(ctx context.Context, table *dialect.Table, keys dialect.Vector, lock jobstore.Lock, each func(dialect.Row)) error {
	return s.Query(ctx, dialect.Query{
		SQL:   `SELECT {columns} FROM {table} WHERE {key} {in @keys} ORDER BY {key} {lock}`,
		Table: table, Lock: lock, Params: dialect.Params{"keys": keys},
	}, each)
}

func (s *session) Insert(ctx context.Context, table *dialect.Table, rows dialect.Batch, taken dialect.OnConflict) error {
	if taken == dialect.Overwrite {
		delete(s.places, table)
	}
	for part := range rows.Split(maxBatchRows, maxBatchBytes) {
		w := s.writer().SQL("INSERT INTO ", table.Name, " (", strings.Join(table.Columns, ", "), ") ")
		selectRows(w, part[0], part).SQL(dialect.ConflictClause(table, taken))
		if err := s.send(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Update(ctx context.Context, table *dialect.Table, rows dialect.Batch) error {
	for part := range rows.Split(maxBatchRows, maxBatchBytes) {
		column, keys := s.places.take(table, part[0])
		w := s.writer().SQL("UPDATE ", table.Name, " AS stored SET ", dialect.Each(part.Names()[1:], "% = batch.%", ", "), " FROM ")
		s.joinRows(w, column, keys, part)
		if err := s.send(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Delete(ctx context.Context, table *dialect.Table, keys dialect.Vector) error {
	column, values := s.places.take(table, keys)
	return s.send(ctx, s.writer().SQL("DELETE FROM ", table.Name, " WHERE ", column, " = ANY(").Bind(values).SQL(")"))
}

func (s *session) DeleteMatching(ctx context.Context, table *dialect.Table, rows dialect.Batch) (deleted int64, err error) {
	delete(s.places, table)
	w := s.writer().SQL("DELETE FROM ", table.Name, " AS stored ")
	if slices.ContainsFunc(rows[1:], dialect.Vector.Varies) {
		s.joinRows(w.SQL("USING "), table.Key(), rows[0], rows)
		w.SQL(dialect.Each(rows.Names()[1:], " AND stored.% = batch.%", ""))
	} else {
		w.SQL("WHERE ", table.Key(), " = ANY(").Bind(rows[0]).SQL(")")
		for _, column := range rows[1:] {
			w.SQL(" AND ", column.Name, " = ").Bind(column.Arg(0))
		}
	}
	err = s.run(ctx, request{Statement: w.Statement(), changed: &deleted})
	return deleted, err
}

func (s *session) DeleteSelected(ctx context.Context, query dialect.Query) error {
	query.SQL = "DELETE FROM {table} WHERE ctid = ANY(ARRAY(" + query.SQL + "))"
	return s.run(ctx, request{Statement: syntax.Render(s.Prefix, query), planAfresh: true})
}

// joinRows pairs each stored row with the batch's row that has its key in the given column.
func (s *session) joinRows(w *dialect.Writer, column string, keys any, rows dialect.Batch) {
	selectRows(w.SQL("("), keys, rows)
	w.SQL(") AS batch (", strings.Join(rows.Names(), ", "), ") WHERE stored.", column, " = batch.", rows[0].Name)
	if s.steered {
		// This keeps the hash join to the batch's rows. Under a nested loop it would be quadratic.
		w.SQL(" AND stored.", column, " = ANY(").Bind(keys).SQL(")")
	}
}

// selectRows writes a query that yields a batch, with keys for its first column. A column that is the
// same throughout, as most are, travels as one value.
func selectRows(w *dialect.Writer, keys any, rows dialect.Batch) *dialect.Writer {
	w.SQL("SELECT unnest(").Bind(keys).SQL(")")
	for _, column := range rows[1:] {
		if column.Varies() {
			w.SQL(", unnest(").Bind(column).SQL(")")
		} else {
			w.SQL(", ").Bind(column.Arg(0))
		}
	}
	return w
}
