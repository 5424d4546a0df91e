package pgstore

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"hash/fnv"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/stdsql"
)

const oldestServer = 14_0000

type backend struct {
	dialect.Settings
	source source
	sender string // tells this store's own hints from those of others
}

func newBackend(settings dialect.Settings, connections source) *backend {
	return &backend{Settings: settings, source: connections, sender: rand.Text()}
}

func (b *backend) Do(ctx context.Context, access jobstore.Access, fn func(dialect.Session) error) error {
	return b.source.use(ctx, access.Mode, func(conn wire) error {
		s := &session{backend: b, wire: conn}
		if access.Mode != jobstore.Write {
			_, s.steered = conn.(pipeline)
			return fn(s)
		}
		s.begin(access.Node)
		defer s.places.release()
		return dialect.Steps{Commit: s.commit, Rollback: s.rollback}.Run(ctx, func() error { return fn(s) })
	})
}

// DoIn puts reads in a savepoint too, since any failed statement would spoil the caller's transaction.
func (b *backend) DoIn(ctx context.Context, tx jobstore.CallerTx, access jobstore.Access, fn func(dialect.Session) error) error {
	s := &session{backend: b}
	var exec func(context.Context, ...string) error
	switch caller, _ := tx.(callerTx); {
	case caller.native != nil:
		// The savepoint goes through the transaction, which refuses it once the connection is another's.
		s.wire = pipeline{caller.native.Conn().PgConn()}
		exec = func(ctx context.Context, statements ...string) error {
			_, err := caller.native.Exec(ctx, dialect.Each(statements, "%", "; "))
			return err
		}
	case caller.standard != nil:
		s.wire, exec = standard{caller.standard}, stdsql.Script(caller.standard)
	default:
		return errors.New("the transaction is nil, or not from pgstore.Tx or pgstore.SQLTx")
	}
	return dialect.InSavepoint(ctx, exec, func() error {
		if access.Mode == jobstore.Write {
			s.join(access.Node)
		}
		if err := fn(s); err != nil {
			return err
		}
		return s.flush(ctx)
	})
}

func (b *backend) query(ctx context.Context, query string, params dialect.Params, each func(dialect.Row)) error {
	return b.source.use(ctx, jobstore.Read, func(conn wire) error {
		return conn.run(ctx, []request{{Statement: syntax.Render(b.Prefix, dialect.Query{SQL: query, Params: params}), each: each}})
	})
}

func (b *backend) Disconnect(ctx context.Context, node string) error {
	return b.query(ctx, `
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = @mark AND datname = current_database()`, dialect.Params{"mark": b.Mark(node)}, nil)
}

func (b *backend) Check(ctx context.Context) error {
	var number int64
	var version, encoding string
	err := b.query(ctx, `
		SELECT current_setting('server_version_num')::bigint, current_setting('server_version'), current_setting('server_encoding')`,
		nil, func(row dialect.Row) { number, version, encoding = row.Int(), row.Text(), row.Text() })
	switch {
	case err != nil:
		return err
	case number < oldestServer:
		return fmt.Errorf("%w: PostgreSQL %s is older than %d", jobstore.ErrUnsupportedServer, version, oldestServer/1_0000)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return fmt.Errorf("%w: the database's encoding is %s, not UTF8", jobstore.ErrUnsupportedServer, encoding)
	}
	return nil
}

func (b *backend) CheckWritable(ctx context.Context) error {
	var readOnly bool
	err := b.query(ctx, `SELECT current_setting('transaction_read_only')`, nil, func(row dialect.Row) { readOnly = row.Text() == "on" })
	if err == nil && readOnly {
		return fmt.Errorf("%w: it is a replica, or default_transaction_read_only is on", jobstore.ErrReadOnly)
	}
	return err
}

// Migrate holds its lock in an open transaction, the only kind that PgBouncer keeps on one connection.
func (b *backend) Migrate(ctx context.Context, up func(*sql.DB) error) error {
	return b.source.useDB(func(db *sql.DB) error {
		tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
		if err != nil {
			return err
		}
		defer tx.Rollback()
		name := fnv.New64a()
		name.Write([]byte(b.Prefix + "migrations"))
		err = stdsql.Script(tx)(ctx,
			"SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '10min'",
			fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", name.Sum64()>>1))
		if err != nil {
			return err
		}
		return up(db)
	})
}

var sentinels = map[string]error{
	"23505": jobstore.ErrExists,      // unique_violation
	"25006": jobstore.ErrReadOnly,    // read_only_sql_transaction
	"40001": jobstore.ErrContended,   // serialization_failure
	"40P01": dialect.ErrDeadlock,     // deadlock_detected
	"42703": jobstore.ErrNotMigrated, // undefined_column
	"42P01": jobstore.ErrNotMigrated, // undefined_table
	"53100": jobstore.ErrStorageFull, // disk_full
	"55P03": jobstore.ErrContended,   // lock_not_available
}

// serverError is what the errors of pgx and lib/pq have in common.
type serverError interface {
	error
	SQLState() string
}

func (*backend) Classify(err error) error {
	if failure, ok := errors.AsType[serverError](err); ok {
		return sentinels[failure.SQLState()]
	}
	return nil
}

func (b *backend) Close() error {
	b.source.close()
	return nil
}
