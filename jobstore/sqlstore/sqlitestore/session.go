package sqlitestore

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/stdsql"
)

var syntax = &dialect.Syntax{
	Placeholder: func(int, any) string { return "?" },
	In: func(w *dialect.Writer, values dialect.Vector) {
		w.SQL("IN (SELECT value FROM json_each(").Bind(jsonArray(values)).SQL("))")
	},
	// Without the cast, SQLite sorts a whole queue to find its first row.
	Rows: func(w *dialect.Writer, values dialect.Vector) {
		w.SQL("(SELECT CAST(value AS INTEGER) AS value FROM json_each(").Bind(jsonArray(values)).SQL("))")
	},
	Now:       func(w *dialect.Writer) { w.Bind(readClock().Now) },
	IndexHint: "INDEXED BY %",
	Words:     map[string]string{"instr": "instr", "identity": "rowid", "tstamp_seconds": "unixepoch(tstamp)"},
}

func jsonArray(values dialect.Vector) string {
	var list any = values.Texts
	if values.Ints != nil {
		list = values.Ints
	}
	text, _ := json.Marshal(list) // numbers and strings cannot fail
	return string(text)
}

func readClock() jobstore.Clock {
	now := time.Now()
	return jobstore.Clock{Now: jobstore.InstantOf(now), Received: now.Add(-time.Duration(now.Nanosecond()) % time.Microsecond)}
}

// step runs one statement.
type step func(context.Context, *conn) error

type session struct {
	prefix string
	began  jobstore.Clock // zero outside a Write
	run    func(ctx context.Context, writes bool, step step) error
}

func (s *session) Clock(context.Context) (jobstore.Clock, error) {
	if s.began.Now != 0 {
		return s.began, nil
	}
	return readClock(), nil
}

func (s *session) Token(ctx context.Context) (token int64, err error) {
	statement := syntax.Render(s.prefix, dialect.Query{SQL: `UPDATE quartz_tokens SET latest = latest + 1 RETURNING latest`})
	err = s.run(ctx, true, func(ctx context.Context, c *conn) error {
		return stdsql.Query(ctx, c, statement, func(row dialect.Row) { token = row.Int() })
	})
	return token, err
}

func (s *session) RaiseTokens(ctx context.Context, floor int64) error {
	return s.Query(ctx, dialect.Query{SQL: `UPDATE quartz_tokens SET latest = max(latest, @floor)`, Params: dialect.Params{"floor": floor}}, nil)
}

// Query renders the statement once it has a connection, so that {now} is not stale after a wait.
func (s *session) Query(ctx context.Context, query dialect.Query, each func(dialect.Row)) error {
	return s.run(ctx, each == nil, func(ctx context.Context, c *conn) error {
		return stdsql.Query(ctx, c, syntax.Render(s.prefix, query), each)
	})
}

func (s *session) Get(ctx context.Context, table *dialect.Table, keys dialect.Vector, _ jobstore.Lock, each func(dialect.Row)) error {
	return s.Query(ctx, dialect.Query{
		SQL: `SELECT {columns} FROM {table} WHERE {key} {in @keys}`, Table: table, Params: dialect.Params{"keys": keys},
	}, each)
}

func (s *session) Insert(ctx context.Context, table *dialect.Table, rows dialect.Batch, taken dialect.OnConflict) error {
	// OR FAIL spares a journal for each statement. A failure rolls back the whole Write anyway.
	_, err := s.execValues(ctx, "INSERT OR FAIL INTO "+table.Name+" ("+strings.Join(table.Columns, ", ")+") ",
		rows, dialect.ConflictClause(table, taken))
	return err
}

func (s *session) Update(ctx context.Context, table *dialect.Table, rows dialect.Batch) error {
	pairs := equations(rows, "")
	_, err := s.execValues(ctx, "UPDATE OR FAIL "+table.Name+" SET "+strings.Join(pairs[1:], ", ")+" FROM (", rows, ") AS batch WHERE "+pairs[0])
	return err
}

func (s *session) Delete(ctx context.Context, table *dialect.Table, keys dialect.Vector) error {
	return s.Query(ctx, dialect.Query{
		SQL: `DELETE FROM {table} WHERE {key} {in @keys}`, Table: table, Params: dialect.Params{"keys": keys},
	}, nil)
}

func (s *session) DeleteMatching(ctx context.Context, table *dialect.Table, rows dialect.Batch) (int64, error) {
	return s.execValues(ctx, "DELETE FROM "+table.Name+" WHERE rowid IN (SELECT stored.rowid FROM (", rows,
		") AS batch CROSS JOIN "+table.Name+" AS stored ON "+strings.Join(equations(rows, "stored."), " AND ")+")")
}

func (s *session) DeleteSelected(ctx context.Context, query dialect.Query) error {
	query.SQL = "DELETE FROM {table} WHERE rowid IN (" + query.SQL + ")"
	return s.Query(ctx, query, nil)
}

// equations pairs each column with its place in a VALUES list.
func equations(rows dialect.Batch, qualifier string) []string {
	pairs := make([]string, len(rows))
	for i, column := range rows {
		pairs[i] = qualifier + column.Name + " = batch.column" + strconv.Itoa(i+1)
	}
	return pairs
}

// valuesSizes are the only lengths that VALUES lists have, so that few statements need preparing.
var valuesSizes = []int{32, 4, 1}

// execValues runs a statement around a VALUES list for all rows, and counts the rows that it changed.
func (s *session) execValues(ctx context.Context, before string, rows dialect.Batch, after string) (total int64, err error) {
	tuple := ",(?" + strings.Repeat(",?", len(rows)-1) + ")"
	next := 0
	for _, size := range valuesSizes {
		if rows.Len()-next < size {
			continue
		}
		statement := syntax.Writer(s.prefix).SQL(before, "VALUES ", strings.Repeat(tuple, size)[1:], after).Statement()
		for rows.Len()-next >= size {
			statement.Args = statement.Args[:0]
			for end := next + size; next < end; next++ {
				for i := range rows {
					statement.Args = append(statement.Args, rows[i].Arg(next))
				}
			}
			err := s.run(ctx, true, func(ctx context.Context, c *conn) error {
				changed, err := stdsql.Exec(ctx, c, statement)
				total += changed
				return err
			})
			if err != nil {
				return 0, err
			}
		}
	}
	return total, nil
}
