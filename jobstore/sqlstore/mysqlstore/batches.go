package mysqlstore

import (
	"context"
	"encoding/hex"
	"fmt"
	"strconv"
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
		w.SQL("INSERT INTO ", table.Name, " (", strings.Join(table.Columns, ", "), ") VALUES ")
		writeValues(w, part).SQL(onDuplicate)
	})
	return err
}

func (s *session) Update(ctx context.Context, table *dialect.Table, rows dialect.Batch) error {
	_, err := s.execParts(ctx, rows, func(w *dialect.Writer, part dialect.Batch) {
		writeJoin(w.SQL("UPDATE "), table, part, 1).SQL(" SET ", equations(part[1:], ", "))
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

// writeJoin looks up each row of a batch by its first few columns. Unlike IN (…), which may scan,
// it touches and locks no other row.
func writeJoin(w *dialect.Writer, table *dialect.Table, rows dialect.Batch, matched int) *dialect.Writer {
	writeJSONTable(w, rows)
	return w.SQL(" AS batch STRAIGHT_JOIN ", table.Name, " AS stored_row FORCE INDEX (PRIMARY) ON ", equations(rows[:matched], " AND "))
}

func equations(columns dialect.Batch, separator string) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		pattern := "stored_row.%[1]s = batch.%[1]s"
		if column.Texts != nil {
			pattern = "stored_row.%[1]s = UNHEX(batch.%[1]s)"
		}
		parts[i] = fmt.Sprintf(pattern, column.Name)
	}
	return strings.Join(parts, separator)
}

// writeJSONTable writes a batch of numbers and texts as a table. Texts are in hexadecimal, which no
// character set can alter, in columns wide enough that none is cut.
func writeJSONTable(w *dialect.Writer, rows dialect.Batch) {
	widths := make([]int, len(rows))
	document := make([]byte, 0, 20*len(rows)*rows.Len())
	for row := range rows.Len() {
		document = append(document, ',')
		separator := byte('[')
		for i, column := range rows {
			document = append(document, separator)
			separator = ','
			if column.Ints != nil {
				document = strconv.AppendInt(document, column.Ints[row], 10)
				continue
			}
			document = append(hex.AppendEncode(append(document, '"'), []byte(column.Texts[row])), '"')
			widths[i] = max(widths[i], hex.EncodedLen(column.Size(row)))
		}
		document = append(document, ']')
	}
	document[0] = '['

	const widestVarchar = 2048
	definitions := make([]string, len(rows))
	for i, column := range rows {
		kind := "BIGINT"
		if widths[i] > widestVarchar {
			kind = "LONGTEXT CHARACTER SET ascii"
		} else if column.Texts != nil {
			kind = fmt.Sprintf("VARCHAR(%d) CHARACTER SET ascii", widths[i]+1)
		}
		definitions[i] = fmt.Sprintf("%s %s PATH '$[%d]'", column.Name, kind, i)
	}
	w.SQL("JSON_TABLE('").Literal(document).SQL("]', '$[*]' COLUMNS (", strings.Join(definitions, ", "), "))")
}

// writeValues writes numbers and empty values into the statement, and binds the rest.
func writeValues(w *dialect.Writer, rows dialect.Batch) *dialect.Writer {
	var text []byte
	for row := range rows.Len() {
		if row > 0 {
			text = append(text, ',')
		}
		separator := byte('(')
		for i := range rows {
			text = append(text, separator)
			separator = ','
			switch column := &rows[i]; {
			case column.Ints != nil:
				text = strconv.AppendInt(text, column.Ints[row], 10)
			case column.Size(row) == 0:
				text = append(text, "''"...)
			default:
				w.Literal(text).Bind(column.Arg(row))
				text = text[:0]
			}
		}
		text = append(text, ')')
	}
	return w.Literal(text)
}

// writeIn uses literals, as a list may be longer than the limit on placeholders.
func writeIn(w *dialect.Writer, values dialect.Vector) {
	var list []byte
	for _, number := range values.Ints {
		list = strconv.AppendInt(append(list, ','), number, 10)
	}
	for _, text := range values.Texts {
		list = append(hex.AppendEncode(append(list, ",x'"...), []byte(text)), '\'')
	}
	w.SQL("IN (").Literal(list[1:]).SQL(")")
}
