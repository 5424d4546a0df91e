package mysqlstore

import (
	"context"
	"strings"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/stdsql"
)

// A statement has at most 65,535 placeholders and, on MariaDB by default, 16 MiB after escaping.
const (
	maxBatchRows  = 2000
	maxBatchBytes = 2 << 20
)

// MySQL cannot lock a JSON_TABLE and must be told what to lock; MariaDB has no way to say it.
// Only MySQL runs what is in /*!80000 */, and only MariaDB what is in /*M! */.
var joinLocks = map[jobstore.Lock]string{
	jobstore.Wait:  "FOR UPDATE /*!80000 OF stored_row */",
	jobstore.Skip:  "FOR UPDATE /*!80000 OF stored_row */ SKIP LOCKED",
	jobstore.Share: "/*!80000 FOR SHARE OF stored_row */ /*M! LOCK IN SHARE MODE */",
}

func (s *session) Get(ctx context.Context, table *dialect.Table, keys dialect.Vector, lock jobstore.Lock, each func(dialect.Row)) error {
	for part := range (dialect.Batch{keys}).Split(maxBatchRows, maxBatchBytes) {
		w := s.writer().SQL("SELECT ", dialect.Each(table.Columns, "stored_row.%", ", "), " FROM ")
		writeJoin(w, table, part, 1).SQL(" ", joinLocks[lock])
		if err := stdsql.Query(ctx, s.conn, w.Statement(), each); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Insert(ctx context.Context, table *dialect.Table, rows dialect.Batch, taken dialect.OnConflict) error {
	var onDuplicate string
	switch {
	case taken == dialect.Overwrite:
		onDuplicate = " ON DUPLICATE KEY UPDATE " + dialect.Each(table.Columns[1:], "% = VALUES(%)", ", ")
	case taken == dialect.Keep || table.Keyless: // only here does the history have a key that could refuse a row
		onDuplicate = " ON DUPLICATE KEY UPDATE " + dialect.Each(table.Columns[:1], "% = %", "")
	}
	_, err := s.execParts(ctx, rows, func(w *dialect.Writer, part dialect.Batch) {
		w.SQL("INSERT INTO ", table.Name, " (", strings.Join(table.Columns, ", "), ") ")
		if s.backend.isMariaDB.Load() && isManyAndSmall(part) {
			writeSelect(w, part).SQL(onDuplicate)
		} else {
			writeValues(w, part).SQL(onDuplicate)
		}
	})
	return err
}

func (s *session) Update(ctx context.Context, table *dialect.Table, rows dialect.Batch) error {
	_, err := s.execParts(ctx, rows, func(w *dialect.Writer, part dialect.Batch) {
		writeEquations(writeJoin(w.SQL("UPDATE "), table, part, 1).SQL(" SET "), part, 1, len(part), ", ")
	})
	return err
}

func (s *session) Delete(ctx context.Context, table *dialect.Table, keys dialect.Vector) error {
	_, err := s.DeleteMatching(ctx, table, dialect.Batch{keys})
	return err
}

func (s *session) DeleteMatching(ctx context.Context, table *dialect.Table, rows dialect.Batch) (int64, error) {
	return s.execParts(ctx, rows, func(w *dialect.Writer, part dialect.Batch) {
		writeJoin(w.SQL("DELETE stored_row FROM "), table, part, len(part))
	})
}

// DeleteSelected takes two statements, since a DELETE may not read its own table and locks what it reads.
func (s *session) DeleteSelected(ctx context.Context, query dialect.Query) error {
	rows := dialect.Batch{{Name: "slot"}, {Name: "id"}, {Name: "token"}}
	err := s.Query(ctx, query, func(row dialect.Row) {
		for i := range rows {
			rows[i].Ints = append(rows[i].Ints, row.Int())
		}
	})
	if err == nil && rows.Len() > 0 {
		_, err = s.DeleteMatching(ctx, query.Table, rows)
	}
	return err
}

// execParts runs one statement for each part of a batch, and counts the rows that they changed.
func (s *session) execParts(ctx context.Context, rows dialect.Batch, write func(*dialect.Writer, dialect.Batch)) (total int64, err error) {
	for part := range rows.Split(maxBatchRows, maxBatchBytes) {
		w := s.writer()
		write(w, part)
		changed, err := stdsql.Exec(ctx, s.conn, w.Statement())
		if err != nil {
			return 0, err
		}
		total += changed
	}
	return total, nil
}
