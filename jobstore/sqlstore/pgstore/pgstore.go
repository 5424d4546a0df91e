// Package pgstore opens a store on PostgreSQL 14 or later, directly or through PgBouncer.
package pgstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/stdsql"
	"github.com/quartzite/quartzite/schema"
)

// setAside counts the connections for check-ins and for listening.
const setAside = 2

// Open connects to a postgres:// URL, or to anything else that pgx takes as a connection string.
// It does not migrate.
func Open(ctx context.Context, url string, options ...sqlstore.Option) (*sqlstore.Store, error) {
	return open(options, func(settings dialect.Settings) (source, error) {
		config, err := ParseURL(url)
		if err != nil {
			return nil, err
		}
		config.MaxConns = int32(min(settings.MaxConns-setAside, math.MaxInt32))
		if config.ConnConfig.ConnectTimeout == 0 {
			config.ConnConfig.ConnectTimeout = dialect.ConnectTimeout
		}
		if config.ConnConfig.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
			config.AfterConnect = prepareIfDirect
		}
		pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
		if err != nil {
			return nil, err
		}
		if err := pool.Ping(ctx); err != nil {
			pool.Close()
			return nil, fmt.Errorf("connect to PostgreSQL: %w", err)
		}
		return newPoolSource(pool, true)
	})
}

// ParseURL reads a URL as Open does. It keeps the URL out of its error: in a malformed one, any part may be the password.
func ParseURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(strings.TrimSpace(url))
	if err != nil || hasStrayAt(url) {
		return nil, errors.New("the PostgreSQL URL is not valid: check its parameters and the files that they name, " +
			"and percent-encode special characters in postgres://user:password@host:port/name")
	}
	return config, nil
}

// hasStrayAt reports whether part of a password could pass for a host or a database, which errors name.
func hasStrayAt(url string) bool {
	_, rest, _ := strings.Cut(url, "://")
	rest, _, _ = strings.Cut(rest, "?")
	authority, path, _ := strings.Cut(rest, "/")
	return strings.Count(authority, "@") > 1 || strings.Contains(path, "@")
}

// FromPool makes a store of an application's pool. Beside it, the store opens a connection for
// check-ins and one for listening, with the pool's configuration. The store's statements do not
// pass through the pool's query tracer.
func FromPool(pool *pgxpool.Pool, options ...sqlstore.Option) (*sqlstore.Store, error) {
	if pool == nil {
		return nil, errors.New("the *pgxpool.Pool is nil")
	}
	return open(options, func(dialect.Settings) (source, error) { return newPoolSource(pool, false) })
}

// FromDB makes a store of an application's pool, which must allow at least 4 connections: a node
// keeps one for check-ins and one for listening. With a driver other than pgx's own, the store is
// slower and hears no hints from other processes.
func FromDB(db *sql.DB, options ...sqlstore.Option) (*sqlstore.Store, error) {
	return open(options, func(dialect.Settings) (source, error) {
		const forMigration = 2
		pool, err := stdsql.NewPool(db, setAside+forMigration)
		return dbSource{pool}, err
	})
}

func open(options []sqlstore.Option, connect func(dialect.Settings) (source, error)) (*sqlstore.Store, error) {
	return sqlstore.New(dialect.Opener{Database: schema.Postgres, Open: func(settings dialect.Settings) (dialect.Backend, error) {
		connections, err := connect(settings)
		if err != nil {
			return nil, err
		}
		return newBackend(settings, connections), nil
	}}, options...)
}

// Tx wraps an application's pgx transaction, for the store to work in.
func Tx(tx pgx.Tx) jobstore.CallerTx { return callerTx{native: tx} }

// SQLTx wraps an application's database/sql transaction, for the store to work in.
func SQLTx(tx *sql.Tx) jobstore.CallerTx { return callerTx{standard: tx} }

type callerTx struct {
	native   pgx.Tx
	standard *sql.Tx
}

func (callerTx) Database() string { return string(schema.Postgres) }
