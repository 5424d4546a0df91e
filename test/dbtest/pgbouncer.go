package dbtest

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// PgBouncer is a throwaway PgBouncer in transaction pooling mode, in front of one database.
type PgBouncer struct {
	// URL reaches the database through PgBouncer. It keeps the parameters of the original URL
	// and adds none for pooling, so pgx's prepared statements may fail through it.
	URL string

	daemon *daemon
}

// Pooled returns a PostgreSQL database as seen through a new [PgBouncer], which stops when the
// test ends. Outside CI, it skips the test if PgBouncer is not installed.
func Pooled(tb testing.TB, db DB) DB {
	tb.Helper()
	bouncer, err := StartPgBouncer(tb.Context(), db.URL)
	check(tb, err)
	tb.Cleanup(func() { check(tb, bouncer.Stop()) })
	return DB{Engine: db.Engine, URL: bouncer.URL}
}

// StartPgBouncer starts PgBouncer on loopback. Like a [Server], it ends with this process.
func StartPgBouncer(ctx context.Context, postgresURL string) (*PgBouncer, error) {
	programs := findPrograms("pgbouncer")
	if len(programs) == 0 {
		return nil, notInstalled("PgBouncer", "pgbouncer")
	}
	address, err := parseURL(postgresURL)
	if err != nil {
		return nil, err
	}
	target, err := pgconn.ParseConfig(postgresURL)
	if err != nil {
		return nil, err
	}
	authentication := "md5"
	if target.Password == "" {
		authentication = "trust"
	}
	quote := func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
	started, err := startDaemon(ctx, recipe{
		name:        "pgbouncer",
		refusesRoot: true,
		stopSignal:  syscall.SIGKILL,
		url:         url.URL{Scheme: "postgres", User: url.UserPassword(target.User, target.Password), Path: "/" + target.Database, RawQuery: "sslmode=disable"},
		files: func(port int) map[string]string {
			return map[string]string{
				"users":         quote(target.User) + " " + quote(target.Password) + "\n",
				"pgbouncer.ini": fmt.Sprintf(pgbouncerConfig, target.Host, target.Port, loopback, port, authentication, maxConnections),
			}
		},
		serve: func(string, int) []string { return []string{programs[0], "pgbouncer.ini"} },
	})
	if err != nil {
		return nil, err
	}
	query := address.Query()
	query.Set("sslmode", "disable")
	query.Del("host")
	query.Del("port")
	pooled := started.address()
	pooled.RawQuery = query.Encode()
	return &PgBouncer{URL: pooled.String(), daemon: started}, nil
}

// Stop ends PgBouncer. Calling it again does nothing.
func (p *PgBouncer) Stop() error { return p.daemon.stop() }

// Round robin moves a client between server connections as often as it can, which exposes
// any reliance on session state.
const pgbouncerConfig = `[databases]
* = host=%s port=%d

[pgbouncer]
listen_addr = %s
listen_port = %d
unix_socket_dir =
auth_type = %s
auth_file = users
max_client_conn = %d
pool_mode = transaction
server_round_robin = 1
log_connections = 0
log_disconnections = 0
`
