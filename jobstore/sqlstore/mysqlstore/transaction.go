package mysqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/stdsql"
)

const (
	lockSeconds = int(dialect.LockTimeout / time.Second)
	idleSeconds = int(dialect.IdleTimeout / time.Second)
	setTimeouts = "SET SESSION innodb_lock_wait_timeout = %d, SESSION wait_timeout = %d"
)

// readCommitted sets the isolation level of the store's own connections. It cannot be a parameter of
// the driver, because MySQL and MariaDB name the variable differently.
type readCommitted struct{ driver.Connector }

func (c readCommitted) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.(driver.ExecerContext).ExecContext(ctx, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", nil); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// transaction is a Write. It begins and commits by statements, as the driver's Commit ignores contexts.
type transaction struct {
	session
	own  *sql.Conn
	undo []string // what takes the transaction's traces off the connection
}

func (b *backend) Do(ctx context.Context, access jobstore.Access, fn func(dialect.Session) error) error {
	return b.pool.Use(ctx, access.Mode, func(conn *sql.Conn) error {
		t := &transaction{session: session{backend: b, conn: conn}, own: conn}
		if access.Mode != jobstore.Write {
			return fn(&t.session)
		}
		if err := t.begin(ctx, access.Node); err != nil {
			stdsql.Discard(conn)
			return err
		}
		return dialect.Steps{Commit: t.commit, Rollback: t.rollback}.Run(ctx, func() error { return fn(&t.session) })
	})
}

func (t *transaction) begin(ctx context.Context, node string) error {
	t.trims = true
	opening := "SELECT " + now + ", @@innodb_lock_wait_timeout, @@wait_timeout"
	if node != "" {
		// A named lock is a mark that other connections of the same user can see without privileges.
		mark := "CONCAT('" + t.backend.Mark(node) + "', CONNECTION_ID())"
		opening += ", GET_LOCK(" + mark + ", 0)"
		t.undo = append(t.undo, "DO RELEASE_LOCK("+mark+")")
	}
	if t.backend.ownsPool {
		return stdsql.Query(ctx, t.conn, dialect.Statement{SQL: "START TRANSACTION; " + opening}, readClock(&t.began))
	}
	err := stdsql.Query(ctx, t.conn, dialect.Statement{SQL: opening}, func(row dialect.Row) {
		readClock(&t.began)(row)
		t.undo = append(t.undo, fmt.Sprintf(setTimeouts, row.Int(), row.Int()))
	})
	if err != nil {
		return err
	}
	return stdsql.Script(t.conn)(ctx,
		fmt.Sprintf(setTimeouts, lockSeconds, idleSeconds), "SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "START TRANSACTION")
}

func (t *transaction) commit(ctx context.Context) error { return t.end(ctx, "COMMIT") }

// rollback falls back on closing the connection, which ends the transaction just as well.
func (t *transaction) rollback(ctx context.Context) error {
	if t.end(ctx, "ROLLBACK") != nil {
		stdsql.Discard(t.own)
	}
	return nil
}

func (t *transaction) end(ctx context.Context, verb string) error {
	run := stdsql.Script(t.conn)
	if t.backend.ownsPool {
		return run(ctx, strings.Join(append([]string{verb}, t.undo...), "; "))
	}
	if err := run(ctx, verb); err != nil {
		return err
	}
	if run(ctx, t.undo...) != nil {
		stdsql.Discard(t.own)
	}
	return nil
}

func (b *backend) DoIn(ctx context.Context, tx jobstore.CallerTx, access jobstore.Access, fn func(dialect.Session) error) error {
	caller, _ := tx.(callerTx)
	if caller.tx == nil {
		return errors.New("the transaction is nil, or not from mysqlstore.Tx")
	}
	s := &session{backend: b, conn: caller.tx}
	if access.Mode != jobstore.Write {
		return fn(s)
	}
	return dialect.InSavepoint(ctx, stdsql.Script(caller.tx), func() (err error) {
		if s.began, err = s.Clock(ctx); err != nil {
			return err
		}
		if access.Node != "" {
			// A named lock would outlast the transaction. A row is a mark for as long as it is uncommitted.
			err := s.Query(ctx, dialect.Query{
				SQL:    `INSERT INTO quartz_tokens (mark, connection_id) VALUES (@mark, CONNECTION_ID())`,
				Params: dialect.Params{"mark": b.Mark(access.Node)},
			}, nil)
			if err != nil {
				return err
			}
		}
		return fn(s)
	})
}

func (b *backend) Disconnect(ctx context.Context, node string) error {
	return b.pool.Use(ctx, jobstore.Read, func(conn *sql.Conn) error {
		ids, err := b.markedConnections(ctx, conn, node)
		if err != nil {
			return err
		}
		for _, id := range ids {
			const unknownThread = 1094
			if _, err := conn.ExecContext(ctx, fmt.Sprint("KILL ", id)); err != nil && errorNumber(err) != unknownThread {
				return err
			}
		}
		return nil
	})
}

func (b *backend) markedConnections(ctx context.Context, conn *sql.Conn, node string) (ids []int64, err error) {
	s := &session{backend: b, conn: conn}
	params := dialect.Params{"mark": b.Mark(node)}
	marks := dialect.Query{SQL: `SELECT id, connection_id FROM quartz_tokens WHERE mark = @mark`, Params: params}
	uncommitted := map[int64]int64{}
	if _, err := conn.ExecContext(ctx, "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED"); err != nil {
		return nil, err
	}
	err = s.Query(ctx, marks, func(row dialect.Row) {
		id := row.Int()
		uncommitted[id] = row.Int()
	})
	if err != nil {
		stdsql.Discard(conn) // the level may still wait for its one transaction
		return nil, err
	}
	if err := s.Query(ctx, marks, func(row dialect.Row) { delete(uncommitted, row.Int()) }); err != nil {
		return nil, err
	}
	for _, id := range uncommitted {
		ids = append(ids, id)
	}
	err = s.Query(ctx, dialect.Query{
		SQL:    `SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND IS_USED_LOCK(CONCAT(@mark, id)) = id`,
		Params: params,
	}, func(row dialect.Row) { ids = append(ids, row.Int()) })
	return ids, err
}
