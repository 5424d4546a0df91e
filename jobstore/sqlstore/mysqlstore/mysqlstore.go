// Package mysqlstore opens a store on MySQL 8.0 or MariaDB 10.11, or later.
package mysqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/stdsql"
	"github.com/quartzite/quartzite/schema"
)

// leastConns is one for check-ins and two for a migration.
const leastConns = 3

// Open connects to mysql://user:password@host:port/name. The URL's parameters are those of
// go-sql-driver/mysql, such as tls=true. It does not migrate.
func Open(ctx context.Context, url string, options ...sqlstore.Option) (*sqlstore.Store, error) {
	return open(options, func(settings dialect.Settings) (dialect.Backend, error) {
		config, err := ParseURL(url)
		if err != nil {
			return nil, err
		}
		connector, err := mysql.NewConnector(config)
		if err != nil {
			return nil, err
		}
		db := sql.OpenDB(readCommitted{connector})
		db.SetMaxOpenConns(settings.MaxConns)
		db.SetMaxIdleConns(settings.MaxConns)
		db.SetConnMaxIdleTime(dialect.IdleTimeout / 3) // the pool looks this often, and the server must not be first
		first, cancel := context.WithTimeout(ctx, config.Timeout)
		defer cancel()
		if err := db.PingContext(first); err != nil {
			return nil, errors.Join(fmt.Errorf("connect to MySQL at %s: %w", config.Addr, err), db.Close())
		}
		pool, err := stdsql.NewPool(db, leastConns)
		return &backend{Settings: settings, pool: pool, ownsPool: true}, err
	})
}

// FromDB makes a store of an application's go-sql-driver/mysql pool, which must allow at least 3
// connections: a node keeps one for check-ins. Each transaction puts back the session settings that it
// changes, which makes it slower than with [Open].
func FromDB(db *sql.DB, options ...sqlstore.Option) (*sqlstore.Store, error) {
	return open(options, func(settings dialect.Settings) (dialect.Backend, error) {
		pool, err := stdsql.NewPool(db, leastConns)
		return &backend{Settings: settings, pool: pool}, err
	})
}

func open(options []sqlstore.Option, connect func(dialect.Settings) (dialect.Backend, error)) (*sqlstore.Store, error) {
	return sqlstore.New(dialect.Opener{Database: schema.MySQL, Open: connect}, options...)
}

// Tx wraps an application's transaction, for the store to work in. If it loses a deadlock, the server
// rolls all of it back.
func Tx(tx *sql.Tx) jobstore.CallerTx { return callerTx{tx} }

type callerTx struct{ tx *sql.Tx }

func (callerTx) Database() string { return string(schema.MySQL) }

// ParseURL reads a URL as Open does. It keeps the URL, any part of which may be a misplaced password, out of its errors.
func ParseURL(text string) (*mysql.Config, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Scheme != "mysql" && address.Scheme != "mariadb" || address.Opaque != "" ||
		address.Fragment != "" || strings.Contains(address.Path, "@") {
		return nil, errors.New("the MySQL URL is not valid: use mysql://user:password@host:port/name, with special characters percent-encoded")
	}
	name := strings.TrimPrefix(address.Path, "/")
	if name == "" {
		return nil, errors.New("the MySQL URL names no database: use mysql://user:password@host:port/name")
	}
	// The driver would send these to the server as SET statements.
	for name := range address.Query() {
		if strings.EqualFold(name, "password") || strings.EqualFold(name, "user") {
			return nil, fmt.Errorf("the MySQL URL has %s as a parameter: use mysql://user:password@host:port/name", name)
		}
	}
	host := net.JoinHostPort(cmp.Or(address.Hostname(), "localhost"), cmp.Or(address.Port(), "3306"))
	config, err := mysql.ParseDSN("tcp(" + host + ")/?" + strings.ReplaceAll(address.RawQuery, "/", "%2F"))
	if err != nil {
		return nil, fmt.Errorf("the MySQL URL's parameters: %w", err)
	}
	config.User, config.DBName = address.User.Username(), name
	config.Passwd, _ = address.User.Password()
	config.Logger = &mysql.NopLogger{}
	config.Timeout = cmp.Or(config.Timeout, dialect.ConnectTimeout)
	// These save round trips. Interpolation is safe only in a character set that escaping understands.
	config.InterpolateParams, config.MultiStatements = true, true
	if err := config.Apply(mysql.Charset("utf8mb4", "")); err != nil {
		return nil, err
	}
	session := map[string]string{
		"autocommit":               "1",
		"sql_mode":                 "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'",
		"innodb_lock_wait_timeout": strconv.Itoa(lockSeconds),
		"wait_timeout":             strconv.Itoa(idleSeconds),
	}
	maps.Copy(session, config.Params)
	config.Params = session
	return config, nil
}
