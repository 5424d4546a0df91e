package pgstore

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/stdsql"
)

type request struct {
	dialect.Statement
	each       func(dialect.Row) // may be nil
	changed    *int64            // if set, gets the number of rows changed
	succeeded  *bool             // if set, learns from a pipeline whether it has
	urgent     bool              // its answer must not wait for those of later requests
	planAfresh bool              // its best plan depends on its arguments
	encoded    [][]byte
}

// encode puts the arguments in binary form, once.
func (r *request) encode() {
	for _, arg := range r.Args[len(r.encoded):] {
		r.encoded = append(r.encoded, encodeBinary(arg))
	}
}

func (r *request) size() (bytes int) {
	for _, value := range r.encoded {
		bytes += len(value)
	}
	return bytes
}

// wire is one connection.
type wire interface {
	// run runs requests in order, up to the first that fails.
	run(ctx context.Context, requests []request) error
	discard(ctx context.Context)
}

// pipeline sends requests in one round trip, in binary form. It goes below pgx's query modes, so it
// works the same whichever of them an application has chosen.
type pipeline struct{ conn *pgconn.PgConn }

var allBinary = []int16{pgtype.BinaryFormatCode}

func (p pipeline) run(ctx context.Context, requests []request) (err error) {
	line := p.conn.StartPipeline(ctx)
	defer func() {
		if closing := line.Close(); err == nil {
			err = closing
		}
	}()
	known, _ := p.conn.CustomData()[preparedKey].(*prepared)
	preparing := make([]string, len(requests))
	for i := range requests {
		r := &requests[i]
		r.encode()
		name, isNew := known.name(r)
		if isNew {
			line.SendPrepare(name, r.SQL, nil)
			preparing[i] = name
		}
		if name != "" {
			line.SendQueryPrepared(name, r.encoded, allBinary, allBinary)
		} else {
			line.SendQueryParams(r.SQL, r.encoded, nil, allBinary, allBinary)
		}
		if r.urgent && i < len(requests)-1 {
			line.SendFlushRequest()
		}
	}
	if err := line.Sync(); err != nil {
		return err
	}
	for i, r := range requests {
		if preparing[i] != "" {
			if _, err := line.GetResults(); err != nil {
				return err
			}
			known.names[r.SQL] = preparing[i]
		}
		result, err := line.GetResults()
		if err != nil {
			return err
		}
		if err := r.read(result.(*pgconn.ResultReader)); err != nil {
			return err
		}
	}
	return nil
}

func (r *request) read(result *pgconn.ResultReader) error {
	var row binaryRow
	for r.each != nil && result.NextRow() {
		row.reset(result.Values())
		r.each(&row)
	}
	tag, err := result.Close()
	if r.changed != nil {
		*r.changed = tag.RowsAffected()
	}
	if r.succeeded != nil {
		*r.succeeded = err == nil
	}
	return err
}

func (p pipeline) discard(ctx context.Context) { _ = p.conn.Close(ctx) }

// standard runs requests one by one through database/sql, with arguments that every driver takes.
type standard struct{ conn stdsql.Conn }

func (s standard) run(ctx context.Context, requests []request) (err error) {
	for _, r := range requests {
		for i, arg := range r.Args {
			if values, ok := arg.(dialect.Vector); ok {
				r.Args[i] = arrayLiteral(values)
			}
		}
		if r.changed != nil {
			*r.changed, err = stdsql.Exec(ctx, s.conn, r.Statement)
		} else {
			err = stdsql.Query(ctx, s.conn, r.Statement, r.each)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s standard) discard(context.Context) {
	if conn, ok := s.conn.(*sql.Conn); ok {
		stdsql.Discard(conn)
	}
}
