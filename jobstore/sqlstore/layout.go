package sqlstore

import (
	"context"
	"slices"

	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

// column ties a column to a field of a record, through exactly one of its functions.
type column[R any] struct {
	name   string
	number func(*R) *int64
	text   func(*R) *string
	blob   func(*R) *[]byte
}

func number[R any](name string, field func(*R) *int64) column[R] {
	return column[R]{name: name, number: field}
}

func text[R any](name string, field func(*R) *string) column[R] {
	return column[R]{name: name, text: field}
}

func blob[R any](name string, field func(*R) *[]byte) column[R] {
	return column[R]{name: name, blob: field}
}

// layout maps a record to a table.
type layout[R any] struct {
	table   dialect.Table
	columns []column[R]
	updated []column[R] // the key, and the columns that Update stores
}

// newLayout takes the key as the first of the fixed columns.
func newLayout[R any](table dialect.Table, fixed []column[R], changing ...column[R]) *layout[R] {
	l := &layout[R]{table: table, columns: slices.Concat(fixed, changing), updated: slices.Concat(fixed[:1], changing)}
	for _, c := range l.columns {
		l.table.Columns = append(l.table.Columns, c.name)
	}
	return l
}

// appendTo returns a callback that adds each row to records.
func (l *layout[R]) appendTo(records *[]R) func(dialect.Row) {
	return func(row dialect.Row) {
		*records = append(*records, *new(R))
		record := &(*records)[len(*records)-1]
		for i := range l.columns {
			switch c := &l.columns[i]; {
			case c.number != nil:
				*c.number(record) = row.Int()
			case c.text != nil:
				*c.text(record) = row.Text()
			default:
				*c.blob(record) = row.Bytes()
			}
		}
	}
}

// list runs a query that selects {columns}.
func (l *layout[R]) list(ctx context.Context, t *tx, query dialect.Query) ([]R, error) {
	query.Table = &l.table
	var records []R
	if err := t.query(ctx, query, l.appendTo(&records)); err != nil {
		return nil, err
	}
	return records, nil
}

func batchOf[R any](columns []column[R], records []R) dialect.Batch {
	batch := make(dialect.Batch, len(columns))
	for i, c := range columns {
		batch[i].Name = c.name
		switch {
		case c.number != nil:
			batch[i].Ints = gather(records, c.number)
		case c.text != nil:
			batch[i].Texts = gather(records, c.text)
		default:
			batch[i].Blobs = gather(records, c.blob)
		}
	}
	return batch
}

func gather[R, V any](records []R, field func(*R) *V) []V {
	values := make([]V, len(records))
	for i := range records {
		values[i] = *field(&records[i])
	}
	return values
}
