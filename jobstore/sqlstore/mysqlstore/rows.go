package mysqlstore

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

// These servers have no arrays, so a batch is text that they must parse, and that is much of its cost.
// A column that is the same throughout is therefore written once, wherever possible.

// travelsWhole reports whether a column is written for each row. The first always is, to give their number.
func travelsWhole(rows dialect.Batch, i int) bool { return i == 0 || rows[i].Varies() }

// varying returns the columns that travel whole, under names that an upsert can tell from the stored ones.
func varying(rows dialect.Batch) (columns dialect.Batch) {
	for i, column := range rows {
		if travelsWhole(rows, i) {
			column.Name = "new_" + column.Name
			columns = append(columns, column)
		}
	}
	return columns
}

// writeJoin looks up each row of a batch by its first few columns. Unlike IN (…), which may scan,
// it touches and locks no other row.
func writeJoin(w *dialect.Writer, table *dialect.Table, rows dialect.Batch, matched int) *dialect.Writer {
	writeJSONTable(w, varying(rows))
	w.SQL(" AS batch STRAIGHT_JOIN ", table.Name, " AS stored_row FORCE INDEX (PRIMARY) ON ")
	return writeEquations(w, rows, 0, matched, " AND ")
}

// writeEquations pairs the stored columns with those of [writeJoin], from one index up to another.
func writeEquations(w *dialect.Writer, rows dialect.Batch, from, to int, separator string) *dialect.Writer {
	for i := from; i < to; i++ {
		if i > from {
			w.SQL(separator)
		}
		w.SQL("stored_row.", rows[i].Name, " = ")
		switch column := rows[i]; {
		case !travelsWhole(rows, i):
			w.Bind(column.Arg(0))
		case column.Ints != nil:
			w.SQL("batch.new_", column.Name)
		default:
			w.SQL("UNHEX(batch.new_", column.Name, ")")
		}
	}
	return w
}

// writeJSONTable writes a batch of numbers and texts as a table. Texts are in hexadecimal, which no
// character set can alter, in columns wide enough that none is cut.
func writeJSONTable(w *dialect.Writer, rows dialect.Batch) {
	opening, closing, path := "[", "]", func(i int) string { return fmt.Sprintf("$[%d]", i) }
	if len(rows) == 1 { // bare values are quicker to read
		opening, closing, path = "", "", func(int) string { return "$" }
	}
	widths := make([]int, len(rows))
	document := make([]byte, 0, 20*len(rows)*rows.Len())
	for row := range rows.Len() {
		document = append(append(document, ','), opening...)
		for i := range rows {
			if i > 0 {
				document = append(document, ',')
			}
			document = appendValue(document, &rows[i], row, `"`, `"`)
			widths[i] = max(widths[i], hex.EncodedLen(rows[i].Size(row)))
		}
		document = append(document, closing...)
	}
	document[0] = '['

	const widestVarchar = 2048
	definitions := make([]string, len(rows))
	for i, column := range rows {
		kind := "BIGINT"
		if widths[i] > widestVarchar {
			kind = "LONGTEXT CHARACTER SET ascii"
		} else if column.Ints == nil {
			kind = fmt.Sprintf("VARCHAR(%d) CHARACTER SET ascii", widths[i]+1)
		}
		definitions[i] = fmt.Sprintf("%s %s PATH '%s'", column.Name, kind, path(i))
	}
	w.SQL("JSON_TABLE('").Literal(document).SQL("]', '$[*]' COLUMNS (", strings.Join(definitions, ", "), "))")
}

// appendValue appends a number as it is, and anything else in hexadecimal between two marks.
func appendValue(out []byte, column *dialect.Vector, row int, opening, closing string) []byte {
	switch {
	case column.Ints != nil:
		return strconv.AppendInt(out, column.Ints[row], 10)
	case column.Texts != nil:
		return append(hex.AppendEncode(append(out, opening...), []byte(column.Texts[row])), closing...)
	}
	return append(hex.AppendEncode(append(out, opening...), column.Blobs[row]), closing...)
}

// writeValues writes numbers and empty values into the statement, and binds the rest.
func writeValues(w *dialect.Writer, rows dialect.Batch) *dialect.Writer {
	text := []byte("VALUES ")
	for row := range rows.Len() {
		if row > 0 {
			text = append(text, ',')
		}
		separator := byte('(')
		for i := range rows {
			text = append(text, separator)
			separator = ','
			if column := &rows[i]; column.Ints != nil || column.Size(row) == 0 {
				text = appendValue(text, column, row, "'", "'")
			} else {
				w.Literal(text).Bind(column.Arg(row))
				text = text[:0]
			}
		}
		text = append(text, ')')
	}
	return w.Literal(text)
}

// isManyAndSmall reports whether [writeSelect] pays for a batch, whose values must fit a temporary table in memory.
func isManyAndSmall(rows dialect.Batch) bool {
	const leastRows, mostBytes = 16, 255
	for row := range rows.Len() {
		for i := range rows {
			if rows[i].Size(row) > mostBytes {
				return false
			}
		}
	}
	return rows.Len() >= leastRows
}

// writeSelect yields the same rows as [writeValues], in a form that only MariaDB reads. The first row names the columns.
func writeSelect(w *dialect.Writer, rows dialect.Batch) *dialect.Writer {
	separator := "SELECT "
	for i, column := range rows {
		if w.SQL(separator); travelsWhole(rows, i) {
			w.SQL("batch.new_", column.Name)
		} else {
			w.Bind(column.Arg(0))
		}
		separator = ", "
	}
	columns := varying(rows)
	text := make([]byte, 0, 24*len(columns)*rows.Len())
	separator = " FROM (SELECT "
	for i := range columns {
		text = append(appendValue(append(text, separator...), &columns[i], 0, "x'", "'"), " AS "+columns[i].Name...)
		separator = ", "
	}
	separator = " UNION ALL VALUES ("
	for row := 1; row < rows.Len(); row++ {
		for i := range columns {
			text = appendValue(append(text, separator...), &columns[i], row, "x'", "'")
			separator = ","
		}
		separator = "),("
	}
	return w.Literal(text).SQL(")) AS batch")
}

// writeIn uses literals, as a list may be longer than the limit on placeholders.
func writeIn(w *dialect.Writer, values dialect.Vector) {
	var list []byte
	for row := range values.Len() {
		list = appendValue(append(list, ','), &values, row, "x'", "'")
	}
	w.SQL("IN (").Literal(list[1:]).SQL(")")
}
