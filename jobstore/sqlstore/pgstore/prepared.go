package pgstore

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	preparedKey = "quartzite.prepared"
	maxPrepared = 200
)

// prepared names the statements that a connection has prepared, which spares the server their parsing
// and planning. Only the store's own direct connections have one: a pooler or an application might
// take the statements away.
type prepared struct {
	names map[string]string // by SQL
	count int
}

// prepareIfDirect sets up a new connection of the store's own, and steers it once and for all.
func prepareIfDirect(ctx context.Context, conn *pgx.Conn) error {
	direct, err := isDirect(ctx, conn.PgConn())
	if !direct {
		return err
	}
	conn.PgConn().CustomData()[preparedKey] = &prepared{names: map[string]string{}}
	return conn.PgConn().Exec(ctx, "SELECT "+strings.ReplaceAll(steering, "true", "false")).Close()
}

// isSteered reports whether a connection is steered for its whole life.
func isSteered(conn wire) bool {
	p, ok := conn.(pipeline)
	return ok && p.conn.CustomData()[preparedKey] != nil
}

// isDirect reports whether a connection keeps one server process. A pooler makes up the process id
// that it gives its clients.
func isDirect(ctx context.Context, conn *pgconn.PgConn) (bool, error) {
	result := conn.ExecParams(ctx, "SELECT pg_backend_pid()", nil, nil, nil, allBinary).Read()
	return result.Err == nil && decodeInt(result.Rows[0][0]) == int64(conn.PID()), result.Err
}

// name returns the name to run a request by, or nothing, and whether it must be prepared first.
func (p *prepared) name(r *request) (name string, isNew bool) {
	if p == nil || r.planAfresh {
		return "", false
	}
	if name, ok := p.names[r.SQL]; ok || p.count == maxPrepared {
		return name, false
	}
	p.count++
	return "quartzite_" + strconv.Itoa(p.count), true
}
