package pgstore

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/stdsql"
)

// source is where connections come from.
type source interface {
	use(ctx context.Context, mode jobstore.Mode, fn func(wire) error) error
	// useOnce lends a connection that is closed afterwards.
	useOnce(ctx context.Context, fn func(*pgx.Conn) error) error
	// useDB lends a pool of at least two connections.
	useDB(fn func(*sql.DB) error) error
	close()
}

type poolSource struct {
	work, reserved *pgxpool.Pool
	ownsWork       bool
}

func newPoolSource(work *pgxpool.Pool, ownsWork bool) (source, error) {
	s := &poolSource{work: work, ownsWork: ownsWork}
	var err error
	if s.reserved, err = pgxpool.NewWithConfig(context.Background(), s.config(1)); err != nil && ownsWork {
		work.Close()
	}
	return s, err
}

// config describes a side pool. As a pool, it runs the hooks that supply passwords and set up sessions.
func (s *poolSource) config(size int32) *pgxpool.Config {
	config := s.work.Config()
	config.MaxConns, config.MinConns, config.MinIdleConns = size, 0, 0
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec // safe behind PgBouncer
	config.ConnConfig.OnNotification = nil
	return config
}

func (s *poolSource) use(ctx context.Context, mode jobstore.Mode, fn func(wire) error) error {
	pool := s.work
	if mode == jobstore.Reserved {
		pool = s.reserved
	}
	return pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return fn(pipeline{conn.Conn().PgConn()}) })
}

func (s *poolSource) useOnce(ctx context.Context, fn func(*pgx.Conn) error) error {
	pool, err := pgxpool.NewWithConfig(ctx, s.config(1))
	if err != nil {
		return err
	}
	defer pool.Close()
	return pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return fn(conn.Conn()) })
}

func (s *poolSource) useDB(fn func(*sql.DB) error) error {
	pool, err := pgxpool.NewWithConfig(context.Background(), s.config(2))
	if err != nil {
		return err
	}
	defer pool.Close()
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	return fn(db)
}

func (s *poolSource) close() {
	s.reserved.Close()
	if s.ownsWork {
		s.work.Close()
	}
}

type dbSource struct{ pool *stdsql.Pool }

var errOtherDriver = errors.New("the driver is not pgx")

// withPgx calls fn with the pgx connection underneath, or returns errOtherDriver.
func withPgx(conn *sql.Conn, fn func(*pgx.Conn) error) error {
	return conn.Raw(func(driverConn any) error {
		if native, ok := driverConn.(*stdlib.Conn); ok {
			return fn(native.Conn())
		}
		return errOtherDriver
	})
}

func (s dbSource) use(ctx context.Context, mode jobstore.Mode, fn func(wire) error) error {
	return s.pool.Use(ctx, mode, func(conn *sql.Conn) error {
		err := withPgx(conn, func(native *pgx.Conn) error { return fn(pipeline{native.PgConn()}) })
		if errors.Is(err, errOtherDriver) {
			return fn(standard{conn})
		}
		return err
	})
}

func (s dbSource) useOnce(ctx context.Context, fn func(*pgx.Conn) error) error {
	err := s.pool.Use(ctx, jobstore.Read, func(conn *sql.Conn) error {
		err := withPgx(conn, fn)
		if !errors.Is(err, errOtherDriver) {
			stdsql.Discard(conn)
		}
		return err
	})
	if errors.Is(err, errOtherDriver) {
		<-ctx.Done() // another try would find the same driver
	}
	return err
}

func (s dbSource) useDB(fn func(*sql.DB) error) error { return fn(s.pool.DB) }

func (s dbSource) close() { s.pool.Release() }
