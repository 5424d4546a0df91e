package mysqlstore

import (
	"context"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/stdsql"
)

// now is the one form that is right whatever the connection's time zone.
const now = `TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))`

var syntax = &dialect.Syntax{
	Placeholder: func(int, any) string { return "?" },
	In:          writeIn,
	Rows: func(w *dialect.Writer, values dialect.Vector) {
		values.Name = "value"
		writeJSONTable(w, dialect.Batch{values})
	},
	Now:       func(w *dialect.Writer) { w.SQL(now) },
	IndexHint: "FORCE INDEX (%)",
	Locks: map[jobstore.Lock]string{
		jobstore.Wait: "FOR UPDATE", jobstore.Skip: "FOR UPDATE SKIP LOCKED", jobstore.Share: "LOCK IN SHARE MODE",
	},
	Words: map[string]string{"instr": "instr", "identity": "slot, id, token", "tstamp_seconds": "UNIX_TIMESTAMP(tstamp)"},
	Instead: map[string]string{
		// A subquery cannot hop through an index here. The planner makes this a loose index scan, which
		// reads one entry per queue, when its statistics say that queues are long.
		dialect.Heads: `
			SELECT queue, min(due) FROM {table} {index} WHERE queue BETWEEN @from AND @to
			GROUP BY queue ORDER BY queue LIMIT @limit`,
		// With 1,000 values or more in an IN list, MariaDB would read the whole index.
		dialect.Seated: `
			SELECT id, token, seat, due, cancel_reason
			FROM {rows @lanes} AS lanes STRAIGHT_JOIN quartz_runs {index runs_seat} ON seat = lanes.value`,
		// Each assignment sees those before it, so uptime comes last.
		dialect.CheckIn: `
			INSERT INTO quartz_nodes (id, spec, status, uptime, checked_in, dead, standby)
			VALUES (@id, @spec, @status, @uptime, {now}, 0, @standby)
			ON DUPLICATE KEY UPDATE
				status = IF(uptime < @uptime, @status, status),
				checked_in = IF(uptime < @uptime, {now}, checked_in),
				dead = IF(uptime < @uptime, 0, dead),
				uptime = GREATEST(uptime, @uptime)`,
	},
}

type session struct {
	backend *backend
	conn    stdsql.Conn
	began   jobstore.Clock // zero outside a Write
	trims   bool           // in the store's own transaction, which may clear old tokens away
}

func (s *session) writer() *dialect.Writer { return syntax.Writer(s.backend.Prefix) }

func (s *session) Query(ctx context.Context, query dialect.Query, each func(dialect.Row)) error {
	return stdsql.Query(ctx, s.conn, s.writer().Query(query).Statement(), each)
}

func readClock(clock *jobstore.Clock) func(dialect.Row) {
	return func(row dialect.Row) { *clock = jobstore.Clock{Now: jobstore.Instant(row.Int()), Received: time.Now()} }
}

func (s *session) Clock(ctx context.Context) (clock jobstore.Clock, err error) {
	if s.began.Now != 0 {
		return s.began, nil
	}
	err = s.Query(ctx, dialect.Query{SQL: `SELECT {now}`}, readClock(&clock))
	return clock, err
}

var tokenTable = &dialect.Table{Name: "quartz_tokens", Columns: []string{"id"}}

func (s *session) Token(ctx context.Context) (int64, error) {
	const trimEvery = 32
	result, err := s.conn.ExecContext(ctx, s.writer().SQL("INSERT INTO quartz_tokens () VALUES ()").Statement().SQL)
	if err != nil {
		return 0, err
	}
	token, err := result.LastInsertId()
	if err == nil && s.trims && s.backend.tokens.Add(1)%trimEvery == 1 {
		err = s.trimTokens(ctx, token)
	}
	return token, err
}

func (s *session) RaiseTokens(ctx context.Context, floor int64) error {
	return s.Query(ctx, dialect.Query{SQL: `INSERT IGNORE INTO quartz_tokens (id) VALUES (@floor)`, Params: dialect.Params{"floor": floor}}, nil)
}

func (s *session) trimTokens(ctx context.Context, newest int64) error {
	old := dialect.Vector{Name: "id"}
	err := s.Query(ctx, dialect.Query{
		SQL:    `SELECT id FROM quartz_tokens WHERE id < @newest ORDER BY id LIMIT 200000 FOR UPDATE SKIP LOCKED`,
		Params: dialect.Params{"newest": newest},
	}, func(row dialect.Row) { old.Ints = append(old.Ints, row.Int()) })
	if err != nil || old.Len() == 0 {
		return err
	}
	return s.Delete(ctx, tokenTable, old)
}
