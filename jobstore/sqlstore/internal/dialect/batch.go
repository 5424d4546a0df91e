package dialect

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// Table describes a table. Its name has the default prefix, which rendering replaces.
type Table struct {
	Name    string
	Columns []string // the key first, if it has one
	Queued  bool     // its rows stand in queues, and are usually changed right after they are locked
	Keyless bool     // it is only appended to
}

// Key returns the name of the key column.
func (t *Table) Key() string { return t.Columns[0] }

// Vector holds values of one column, in exactly one of its slices.
type Vector struct {
	Name  string
	Ints  []int64
	Texts []string
	Blobs [][]byte
}

// Ints returns a vector of numbers.
func Ints[T ~int64](values []T) Vector {
	ints := make([]int64, len(values))
	for i, value := range values {
		ints[i] = int64(value)
	}
	return Vector{Ints: ints}
}

// Texts returns a vector of strings.
func Texts(values []string) Vector { return Vector{Texts: values} }

// Len returns the number of values.
func (v Vector) Len() int { return len(v.Ints) + len(v.Texts) + len(v.Blobs) }

// Arg returns one value as a statement's argument, which is never NULL.
func (v Vector) Arg(i int) any {
	switch {
	case v.Ints != nil:
		return v.Ints[i]
	case v.Texts != nil:
		return v.Texts[i]
	case v.Blobs[i] == nil:
		return []byte{}
	}
	return v.Blobs[i]
}

// Size returns the bytes in one value.
func (v Vector) Size(i int) int {
	switch {
	case v.Ints != nil:
		return 8
	case v.Texts != nil:
		return len(v.Texts[i])
	}
	return len(v.Blobs[i])
}

// Varies reports whether the values differ. Those of most columns do not, and can travel as one.
func (v Vector) Varies() bool {
	return slices.ContainsFunc(v.Ints, func(value int64) bool { return value != v.Ints[0] }) ||
		slices.ContainsFunc(v.Texts, func(value string) bool { return value != v.Texts[0] }) ||
		slices.ContainsFunc(v.Blobs, func(value []byte) bool { return !bytes.Equal(value, v.Blobs[0]) })
}

// Batch holds rows by column.
type Batch []Vector

// Len returns the number of rows.
func (b Batch) Len() int { return b[0].Len() }

// Names returns the names of the columns.
func (b Batch) Names() []string {
	names := make([]string, len(b))
	for i, column := range b {
		names[i] = column.Name
	}
	return names
}

// Slice returns the rows from one index up to another.
func (b Batch) Slice(from, to int) Batch {
	part := slices.Clone(b)
	for i := range part {
		switch column := &part[i]; {
		case column.Ints != nil:
			column.Ints = column.Ints[from:to]
		case column.Texts != nil:
			column.Texts = column.Texts[from:to]
		default:
			column.Blobs = column.Blobs[from:to]
		}
	}
	return part
}

// Split cuts the batch into parts within both limits. A row larger than maxBytes goes alone.
func (b Batch) Split(maxRows, maxBytes int) iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		start, bytes := 0, 0
		for row := range b.Len() {
			size := 0
			for i := range b {
				size += b[i].Size(row)
			}
			if row > start && (row-start == maxRows || bytes+size > maxBytes) {
				if !yield(b.Slice(start, row)) {
					return
				}
				start, bytes = row, 0
			}
			bytes += size
		}
		yield(b.Slice(start, b.Len()))
	}
}

// Each writes a pattern once per column, with the column's name for every %, and joins the results.
func Each(columns []string, pattern, separator string) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = strings.ReplaceAll(pattern, "%", column)
	}
	return strings.Join(parts, separator)
}

// ConflictClause ends an insert on PostgreSQL and SQLite.
func ConflictClause(table *Table, taken OnConflict) string {
	onKey := " ON CONFLICT (" + table.Key() + ") DO UPDATE SET "
	switch taken {
	case Overwrite:
		return onKey + Each(table.Columns[1:], "% = excluded.%", ", ")
	case Keep:
		return onKey + Each(table.Columns[1:2], "% = excluded.%", "") + " WHERE false"
	}
	return ""
}
