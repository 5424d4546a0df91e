// Package stdsql runs the store's statements through database/sql.
package stdsql

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strconv"

	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

// Conn is a *sql.Conn or a *sql.Tx.
type Conn interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// Script returns a function that runs statements in turn, up to the first that fails.
func Script(conn Conn) func(context.Context, ...string) error {
	return func(ctx context.Context, statements ...string) error {
		for _, statement := range statements {
			if _, err := conn.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	}
}

// Exec runs a statement and returns the number of rows that it changed.
func Exec(ctx context.Context, conn Conn, statement dialect.Statement) (int64, error) {
	result, err := conn.ExecContext(ctx, statement.SQL, statement.Args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Query runs a statement and calls each, unless it is nil, for every row.
func Query(ctx context.Context, conn Conn, statement dialect.Statement, each func(dialect.Row)) error {
	if each == nil {
		_, err := conn.ExecContext(ctx, statement.SQL, statement.Args...)
		return err
	}
	rows, err := conn.QueryContext(ctx, statement.SQL, statement.Args...)
	if err != nil {
		return err
	}
	return Read(rows, each)
}

// Read calls each for every row, and closes rows.
func Read(rows *sql.Rows, each func(dialect.Row)) error {
	defer rows.Close()
	var current row
	var targets []any
	for rows.Next() {
		if targets == nil {
			names, err := rows.Columns()
			if err != nil {
				return err
			}
			current.cells = make([]cell, len(names))
			for i := range current.cells {
				targets = append(targets, &current.cells[i])
			}
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		current.next = 0
		each(&current)
	}
	return rows.Err()
}

// Discard closes a connection whose state is unknown, so that its pool never hands it out again.
func Discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}

// cell takes a value as the driver gives it, which spares database/sql's reflection.
type cell struct {
	number int64
	text   string
	bytes  []byte
}

func (c *cell) Scan(value any) error {
	*c = cell{bytes: c.bytes[:0]}
	switch value := value.(type) {
	case nil:
	case int64:
		c.number = value
	case uint64:
		c.number = int64(value)
	case string:
		c.text = value
	case []byte:
		c.bytes = append(c.bytes, value...)
	default:
		return fmt.Errorf("unexpected value of type %T", value)
	}
	return nil
}

type row struct {
	cells []cell
	next  int
}

func (r *row) cell() *cell {
	r.next++
	return &r.cells[r.next-1]
}

func (r *row) Int() int64 {
	c := r.cell()
	if len(c.bytes) > 0 { // MySQL gives some integer expressions as decimals
		c.number, _ = strconv.ParseInt(string(c.bytes), 10, 64)
	}
	return c.number
}

func (r *row) Text() string {
	c := r.cell()
	return c.text + string(c.bytes)
}

func (r *row) Bytes() []byte {
	switch c := r.cell(); {
	case len(c.bytes) > 0:
		return bytes.Clone(c.bytes)
	case c.text != "":
		return []byte(c.text)
	}
	return nil
}
