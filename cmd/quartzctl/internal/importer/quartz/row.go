package quartz

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// row gives columns by their names in lower case, whatever their types, which differ between Quartz's schemas.
type row struct {
	columns map[string]int
	values  []sql.RawBytes
	err     error
}

func each(ctx context.Context, tx *sql.Tx, query string, visit func(*row), args ...any) error {
	rows, err := tx.QueryContext(ctx, query, args...)
	if err != nil {
		return fmt.Errorf("read Quartz's database: %w", err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	r := &row{columns: map[string]int{}, values: make([]sql.RawBytes, len(names)), err: err}
	targets := make([]any, len(names))
	for i, name := range names {
		r.columns[strings.ToLower(name)], targets[i] = i, &r.values[i]
	}
	for r.err == nil && rows.Next() {
		if r.err = rows.Scan(targets...); r.err == nil {
			visit(r)
		}
	}
	if err := cmp.Or(r.err, rows.Err()); err != nil {
		return fmt.Errorf("read Quartz's database: %s: %w", query, err)
	}
	return nil
}

// bytes are valid until the next row.
func (r *row) bytes(column string) []byte {
	i, exists := r.columns[column]
	if !exists {
		r.err = fmt.Errorf("there is no column %s, which Quartz has since 2.2", strings.ToUpper(column))
		return nil
	}
	return r.values[i]
}

func (r *row) text(column string) string { return string(r.bytes(column)) }

func (r *row) key(subject string) key {
	return key{r.text(subject + "_group"), r.text(subject + "_name")}
}

// number is 0 for NULL.
func (r *row) number(column string) int64 {
	n, err := strconv.ParseInt(cmp.Or(r.text(column), "0"), 10, 64)
	r.err = cmp.Or(r.err, err)
	return n
}

// instant is zero for what Quartz stores to mean none: NULL, 0 or -1.
func (r *row) instant(column string) time.Time {
	if n := r.number(column); n > 0 {
		return time.UnixMilli(n).UTC()
	}
	return time.Time{}
}

func (r *row) flag(column string) bool {
	switch text := strings.ToLower(r.text(column)); text {
	case "1", "\x01", "t", "true", "y":
		return true
	case "", "0", "\x00", "f", "false", "n":
	default:
		r.err = fmt.Errorf("%s is %.20q, which is neither true nor false", strings.ToUpper(column), text)
	}
	return false
}
