package schedulertest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"

	"modernc.org/sqlite"
)

// openDatabase returns a new database in memory. The scheduler and the test's handlers share its one
// connection, because the fake clock goes on while they wait for that, but not for a lock inside SQLite.
func openDatabase() (*sql.DB, error) {
	c := &connector{name: "file:/" + rand.Text() + "?vfs=memdb&_txlock=immediate&_pragma=temp_store(memory)"}
	var err error
	if c.anchor, err = c.Driver().Open(c.name); err != nil {
		return nil, err
	}
	db := sql.OpenDB(c)
	db.SetMaxOpenConns(1)
	return db, nil
}

type connector struct {
	name string
	// anchor keeps the database alive when the pool replaces a connection whose statement was interrupted.
	anchor driver.Conn
}

func (*connector) Driver() driver.Driver { return &sqlite.Driver{} }
func (c *connector) Close() error        { return c.anchor.Close() }

func (c *connector) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.Driver().Open(c.name)
	if err != nil {
		return nil, err
	}
	return &cachingConn{sqliteConn: conn.(sqliteConn), idle: map[string]sqliteStmt{}}, nil
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

type sqliteStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// cachingConn keeps statements prepared after they are closed. A store on a shared pool prepares each one
// anew, which would be most of what a cluster costs.
type cachingConn struct {
	sqliteConn
	idle map[string]sqliteStmt
}

func (c *cachingConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if stmt, ok := c.idle[query]; ok {
		delete(c.idle, query)
		return &lentStmt{stmt, c, query}, nil
	}
	stmt, err := c.sqliteConn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return &lentStmt{stmt.(sqliteStmt), c, query}, nil
}

func (c *cachingConn) Close() error {
	var errs []error
	for _, stmt := range c.idle {
		errs = append(errs, stmt.Close())
	}
	return errors.Join(append(errs, c.sqliteConn.Close())...)
}

type lentStmt struct {
	sqliteStmt
	conn  *cachingConn
	query string
}

func (s *lentStmt) Close() error {
	const mostIdle = 512
	if _, twice := s.conn.idle[s.query]; twice || len(s.conn.idle) >= mostIdle {
		return s.sqliteStmt.Close()
	}
	s.conn.idle[s.query] = s.sqliteStmt
	return nil
}
