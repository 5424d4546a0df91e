package sqlitestore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/stdsql"
)

type backend struct {
	dialect.Settings
	db              *sql.DB
	ownsDB          bool
	path            string // empty unless the store opened a file
	writer, readers lender
	turns           turns
}

func newBackend(settings dialect.Settings, db *sql.DB) *backend {
	return &backend{
		Settings: settings, db: db, writer: borrowed{db}, readers: borrowed{db},
		turns: turns{line: dialect.NewGate(), writing: dialect.NewGate()},
	}
}

// use reports a missing file as what it is.
func (b *backend) use(ctx context.Context, from lender, fn func(*conn) error) error {
	err := from.use(ctx, fn)
	if b.path != "" && primary(errorCode(err)) == sqlite3.SQLITE_CANTOPEN {
		if _, missing := os.Stat(b.path); errors.Is(missing, fs.ErrNotExist) {
			return fmt.Errorf("%w: %s does not exist", jobstore.ErrNotMigrated, b.path)
		}
		return from.use(ctx, fn) // another process may have created it just now
	}
	return err
}

func (b *backend) useWriter(ctx context.Context, mode jobstore.Mode, fn func(*conn) error) error {
	return b.turns.take(ctx, mode, func() error { return b.use(ctx, b.writer, fn) })
}

func (b *backend) Do(ctx context.Context, access jobstore.Access, fn func(dialect.Session) error) error {
	if access.Mode != jobstore.Write {
		return fn(&session{prefix: b.Prefix, run: func(ctx context.Context, writes bool, step step) error {
			return b.runAlone(ctx, access.Mode, writes, step)
		}})
	}
	return b.write(ctx, func(c *conn) error { return fn(b.within(c, readClock())) })
}

// runAlone runs one statement outside any transaction.
func (b *backend) runAlone(ctx context.Context, mode jobstore.Mode, writes bool, step step) error {
	poll, stepCtx := writePoll, context.WithoutCancel(ctx)
	if mode == jobstore.Reserved {
		poll = checkInPoll
	} else if !writes && b.path != "" {
		stepCtx = ctx // an interrupt can harm nothing on a connection that only reads
	}
	try := func(c *conn) error { return whileBusy(ctx, poll, func() error { return step(stepCtx, c) }) }
	// Check-ins read on the writer too, since slow listings may keep all the readers.
	if writes || mode == jobstore.Reserved {
		return b.useWriter(ctx, mode, try)
	}
	return b.use(ctx, b.readers, try)
}

// within returns a session on a transaction. Its statements are not interrupted, because SQLite would
// roll all of the transaction back.
func (b *backend) within(c *conn, began jobstore.Clock) *session {
	return &session{prefix: b.Prefix, began: began, run: func(ctx context.Context, _ bool, step step) error {
		return step(context.WithoutCancel(ctx), c)
	}}
}

func (b *backend) write(ctx context.Context, fn func(*conn) error) error {
	return b.useWriter(ctx, jobstore.Write, func(c *conn) error {
		exec := func(ctx context.Context, statement string) error {
			return whileBusy(ctx, writePoll, func() error { return stdsql.Script(c)(context.WithoutCancel(ctx), statement) })
		}
		if err := exec(ctx, "BEGIN IMMEDIATE"); err != nil {
			return err
		}
		return dialect.Steps{
			Commit: func(ctx context.Context) error { return exec(ctx, "COMMIT") },
			Rollback: func(ctx context.Context) error {
				// Some failures, such as a full disk, have ended the transaction already.
				if err := exec(ctx, "ROLLBACK"); err != nil && !strings.Contains(err.Error(), "no transaction is active") {
					c.discard()
				}
				return nil
			},
		}.Run(ctx, func() error { return fn(c) })
	})
}

func (b *backend) DoIn(ctx context.Context, tx jobstore.CallerTx, access jobstore.Access, fn func(dialect.Session) error) error {
	caller, _ := tx.(callerTx)
	if caller.tx == nil {
		return errors.New("the transaction is nil, or not from sqlitestore.Tx")
	}
	c := newConn(caller.tx)
	defer c.forget()
	s := b.within(c, jobstore.Clock{})
	if access.Mode != jobstore.Write {
		return fn(s)
	}
	// A deferred transaction must take the write lock before the store reads what it means to change.
	err := whileBusy(ctx, writePoll, func() error {
		return s.Query(ctx, dialect.Query{SQL: `UPDATE quartz_tokens SET latest = latest WHERE false`}, nil)
	})
	if err != nil {
		return err
	}
	s.began = readClock()
	exec := func(ctx context.Context, statements ...string) error {
		return stdsql.Script(caller.tx)(context.WithoutCancel(ctx), statements...)
	}
	return dialect.InSavepoint(ctx, exec, func() error { return fn(s) })
}

func (*backend) Disconnect(context.Context, string) error { return nil }

func (b *backend) Check(ctx context.Context) error {
	return b.runAlone(ctx, jobstore.Read, false, func(ctx context.Context, c *conn) error {
		return stdsql.Script(c)(ctx, "SELECT 1 FROM sqlite_schema LIMIT 1")
	})
}

func (b *backend) CheckWritable(ctx context.Context) error {
	if b.path != "" {
		if err := b.createFile(ctx); err != nil {
			return fmt.Errorf("open %s: %w", b.path, err)
		}
	}
	// Taking the write lock is not proof: a read-only connection gets it as a read lock.
	errUndo := errors.New("only a test")
	err := b.write(ctx, func(c *conn) error {
		if err := stdsql.Script(c)(context.WithoutCancel(ctx), "PRAGMA user_version = 0"); err != nil {
			return err
		}
		return errUndo
	})
	if errors.Is(err, errUndo) {
		return nil
	}
	return err
}

// createFile makes sure that the file exists and is in WAL mode, which it then remembers.
func (b *backend) createFile(ctx context.Context) error {
	db, err := sql.Open("sqlite", fileURI(b.path, "rwc"))
	if err != nil {
		return err
	}
	defer db.Close()
	return whileBusy(ctx, writePoll, func() error { return stdsql.Script(db)(ctx, "PRAGMA journal_mode = WAL") })
}

// Migrate has no lock to take. A migration is one transaction, so the loser of a race tries again
// and finds it done.
func (b *backend) Migrate(ctx context.Context, up func(*sql.DB) error) error {
	try := func() error { return whileBusy(ctx, 10*time.Millisecond, func() error { return up(b.db) }) }
	return b.turns.take(ctx, jobstore.Write, func() error {
		if b.writer == b.readers && b.ownsDB { // in memory, a read would collide with the migration
			return b.writer.use(ctx, func(*conn) error { return try() })
		}
		if err := try(); err == nil || ctx.Err() != nil || b.Classify(err) != nil {
			return err
		}
		return try()
	})
}

func errorCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code()
	}
	return sqlite3.SQLITE_OK
}

func primary(extendedCode int) int { return extendedCode & 0xff }

func (*backend) Classify(err error) error {
	code := errorCode(err)
	if code == sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY {
		return jobstore.ErrExists
	}
	switch primary(code) {
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
		return jobstore.ErrContended
	case sqlite3.SQLITE_READONLY:
		return jobstore.ErrReadOnly
	case sqlite3.SQLITE_FULL:
		return jobstore.ErrStorageFull
	case sqlite3.SQLITE_ERROR:
		if text := err.Error(); strings.Contains(text, "no such table") || strings.Contains(text, "no such column") {
			return jobstore.ErrNotMigrated
		}
	}
	return nil
}

func (b *backend) Close() error {
	b.readers.close()
	b.writer.close()
	if b.ownsDB {
		return b.db.Close()
	}
	return nil
}
