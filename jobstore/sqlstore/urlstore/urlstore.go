// Package urlstore opens whichever database a URL names. It links all three drivers, so a program that
// knows its database imports pgstore, mysqlstore or sqlitestore instead.
package urlstore

import (
	"context"
	"errors"
	"strings"

	"github.com/quartzite/quartzite/jobstore/sqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/mysqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/pgstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
)

// ErrScheme means that a URL names no supported database. It does not quote the URL, which may hold a password.
var ErrScheme = errors.New("the database URL must start with postgres:// or mysql://, or be sqlite:PATH")

// Open opens postgres://…, mysql://user:password@host:port/name or sqlite:PATH.
func Open(ctx context.Context, url string, options ...sqlstore.Option) (*sqlstore.Store, error) {
	scheme, rest, found := strings.Cut(url, ":")
	switch scheme = strings.ToLower(scheme); {
	case !found:
	case scheme == "postgres" || scheme == "postgresql":
		return pgstore.Open(ctx, "postgres:"+rest, options...)
	case scheme == "mysql" || scheme == "mariadb":
		return mysqlstore.Open(ctx, "mysql:"+rest, options...)
	case scheme == "sqlite":
		return sqlitestore.Open(ctx, "sqlite:"+rest, options...)
	}
	return nil, ErrScheme
}
