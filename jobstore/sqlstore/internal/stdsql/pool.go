package stdsql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

// trustFor is how long a reserved connection may lie idle before it is tested again.
const trustFor = 5 * time.Second

// Pool lends the connections of a *sql.DB. It keeps the one for check-ins from its first use on.
type Pool struct {
	DB *sql.DB

	gate     dialect.Gate // guards the rest
	reserved *sql.Conn
	worked   time.Time // when reserved last worked; zero after a failure
}

// NewPool refuses a pool whose limit is below need, since the store would wait for itself.
func NewPool(db *sql.DB, need int) (*Pool, error) {
	if db == nil {
		return nil, errors.New("the *sql.DB is nil")
	}
	if limit := db.Stats().MaxOpenConnections; limit > 0 && limit < need {
		return nil, fmt.Errorf("the pool allows %d open connections, and the store needs at least %d", limit, need)
	}
	return &Pool{DB: db, gate: dialect.NewGate()}, nil
}

// Use lends fn a connection.
func (p *Pool) Use(ctx context.Context, mode jobstore.Mode, fn func(*sql.Conn) error) error {
	if mode == jobstore.Reserved {
		return p.useReserved(ctx, fn)
	}
	conn, err := p.DB.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return fn(conn)
}

func (p *Pool) useReserved(ctx context.Context, fn func(*sql.Conn) error) (err error) {
	if err := p.gate.Enter(ctx); err != nil {
		return err
	}
	defer p.gate.Leave()
	if err := ctx.Err(); err != nil {
		return err
	}
	if p.reserved != nil && time.Since(p.worked) > trustFor && p.reserved.PingContext(ctx) != nil {
		Discard(p.reserved)
		p.reserved = nil
	}
	if p.reserved == nil {
		if p.reserved, err = p.DB.Conn(ctx); err != nil {
			return err
		}
	}
	p.worked = time.Time{}
	if err = fn(p.reserved); err == nil {
		p.worked = time.Now()
	}
	return err
}

// Release ends the reserved connection, which the server may have dropped while it lay idle.
func (p *Pool) Release() {
	_ = p.gate.Enter(context.Background())
	defer p.gate.Leave()
	if p.reserved != nil {
		Discard(p.reserved)
		p.reserved = nil
	}
}
