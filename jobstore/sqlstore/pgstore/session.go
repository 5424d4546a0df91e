package pgstore

import (
	"context"
	"fmt"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

const now = `(date_part('epoch', clock_timestamp()) * 1000000)::bigint`

var syntax = &dialect.Syntax{
	Placeholder: placeholder,
	In:          func(w *dialect.Writer, values dialect.Vector) { w.SQL("= ANY(").Bind(values).SQL(")") },
	Rows: func(w *dialect.Writer, values dialect.Vector) {
		w.SQL("(SELECT unnest(").Bind(values).SQL(") AS value)")
	},
	Now: func(w *dialect.Writer) { w.SQL(now) },
	Locks: map[jobstore.Lock]string{
		jobstore.Wait: "FOR UPDATE", jobstore.Skip: "FOR UPDATE SKIP LOCKED", jobstore.Share: "FOR SHARE",
	},
	Words: map[string]string{
		"instr": "strpos", "identity": "ctid", "tstamp_seconds": "date_part('epoch', tstamp)::bigint",
		// SKIP LOCKED asks the lock manager about each row. This passes over most of the same ones far more cheaply.
		"unheld": "AND xmax <> ALL(ARRAY(SELECT pg_snapshot_xip(pg_current_snapshot())::xid))",
	},
}

// steering leaves the planner only plans whose cost follows the batch. The statistics of tables that
// fill and empty within seconds would mislead it.
const steering = `set_config('jit', 'off', true), set_config('enable_seqscan', 'off', true),
	set_config('enable_bitmapscan', 'off', true), set_config('enable_nestloop', 'off', true),
	set_config('enable_mergejoin', 'off', true)`

var timeouts = fmt.Sprintf(`set_config('lock_timeout', '%d', true), set_config('idle_in_transaction_session_timeout', '%d', true)`,
	dialect.LockTimeout.Milliseconds(), dialect.IdleTimeout.Milliseconds())

// session saves round trips: within a transaction, a statement without a result waits for the next
// that has one, or for the commit.
type session struct {
	*backend
	wire    wire
	pending []request
	writing bool // in a transaction
	sent    bool // something has gone to the server
	steered bool // statements run under steering
	began   jobstore.Clock
	places  places

	afterCommit *request
}

func (s *session) begin(node string) {
	s.steered = true
	if _, ok := s.wire.(pipeline); ok {
		s.places = places{}
	}
	s.pending = append(s.pending, request{Statement: dialect.Statement{SQL: "BEGIN ISOLATION LEVEL READ COMMITTED"}})
	if isSteered(s.wire) {
		s.open(node, ", "+timeouts)
	} else {
		s.open(node, ", "+timeouts+", "+steering)
	}
}

// join changes no setting of a caller's transaction but the node's mark.
func (s *session) join(node string) { s.open(node, "") }

func (s *session) open(node, settings string) {
	s.writing = true
	w := s.writer().SQL("SELECT ", now, settings)
	if node != "" {
		w.SQL(", set_config('application_name', ").Bind(s.Mark(node)).SQL(", true)")
	}
	s.pending = append(s.pending, request{Statement: w.Statement(), each: readClock(&s.began), urgent: true})
}

func readClock(clock *jobstore.Clock) func(dialect.Row) {
	return func(row dialect.Row) { *clock = jobstore.Clock{Now: jobstore.Instant(row.Int()), Received: time.Now()} }
}

func (s *session) commit(ctx context.Context) error {
	commit := request{Statement: dialect.Statement{SQL: "COMMIT"}}
	if s.afterCommit == nil {
		return s.run(ctx, commit)
	}
	committed := false
	commit.succeeded, commit.urgent = &committed, true
	s.pending = append(s.pending, commit)
	if err := s.run(ctx, *s.afterCommit); !committed {
		return err
	}
	return nil // polling makes up for a lost hint
}

// rollback falls back on closing the connection, which ends the transaction just as well.
func (s *session) rollback(ctx context.Context) error {
	if s.sent && s.wire.run(ctx, []request{{Statement: dialect.Statement{SQL: "ROLLBACK"}}}) != nil {
		s.wire.discard(ctx)
	}
	return nil
}

func (s *session) writer() *dialect.Writer { return syntax.Writer(s.Prefix) }

// run sends a request at once, after those that are pending.
func (s *session) run(ctx context.Context, r request) error {
	if s.steered && !s.writing && !isSteered(s.wire) {
		// The statements of one round trip share an implicit transaction, and so its local settings.
		s.pending = append(s.pending, request{Statement: dialect.Statement{SQL: "SELECT " + steering}})
	}
	s.pending = append(s.pending, r)
	return s.flush(ctx)
}

// send may put a statement off. A large one goes at once, which bounds the memory held.
func (s *session) send(ctx context.Context, w *dialect.Writer) error {
	r := request{Statement: w.Statement()}
	if !s.writing {
		return s.run(ctx, r)
	}
	r.encode()
	s.pending = append(s.pending, r)
	size := 0
	for _, waiting := range s.pending {
		size += waiting.size()
	}
	if size >= maxBatchBytes/2 {
		return s.flush(ctx)
	}
	return nil
}

func (s *session) flush(ctx context.Context) error {
	if len(s.pending) == 0 {
		return nil
	}
	requests := s.pending
	s.pending, s.sent = nil, true
	return s.wire.run(ctx, requests)
}

func (s *session) Clock(ctx context.Context) (clock jobstore.Clock, err error) {
	if !s.writing {
		err = s.wire.run(ctx, []request{{Statement: dialect.Statement{SQL: "SELECT " + now}, each: readClock(&clock)}})
		return clock, err
	}
	if s.began.Now == 0 {
		err = s.flush(ctx)
	}
	return s.began, err
}

func (s *session) Token(ctx context.Context) (token int64, err error) {
	err = s.Query(ctx, dialect.Query{SQL: `SELECT nextval('quartz_tokens')`}, func(row dialect.Row) { token = row.Int() })
	return token, err
}

func (s *session) RaiseTokens(ctx context.Context, floor int64) error {
	return s.Query(ctx, dialect.Query{SQL: `SELECT setval('quartz_tokens', greatest(nextval('quartz_tokens'), @floor))`, Params: dialect.Params{"floor": floor}}, nil)
}

func (s *session) Query(ctx context.Context, query dialect.Query, each func(dialect.Row)) error {
	query, each = s.places.watch(query, each)
	r := request{Statement: syntax.Render(s.Prefix, query), each: each, planAfresh: query.Filters()}
	if query.MayWait && s.writing {
		s.pending = append(s.pending, r)
		return nil
	}
	return s.run(ctx, r)
}
