// Package sqlstore keeps the scheduler's tables in a SQL database. It imports no driver: open a
// [Store] with pgstore, mysqlstore or sqlitestore.
package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/schema"
)

const (
	defaultMaxConns = 10
	leastMaxConns   = 3
	deadlockTries   = 4
)

var errClosed = errors.New("the store is closed")

// Option changes how a store is opened.
type Option func(*dialect.Settings)

// WithPrefix sets what the names of the tables start with, so that several clusters can share a
// database. It has up to 30 of a-z, 0-9 and _, and starts with a letter. The default is "quartz_".
func WithPrefix(prefix string) Option {
	return func(settings *dialect.Settings) { settings.Prefix = prefix }
}

// WithMaxConns limits the connections that the store opens, including those for check-ins and for
// listening. The default is 10 and the least is 3. It has no effect on a pool that the store is given.
func WithMaxConns(n int) Option {
	return func(settings *dialect.Settings) { settings.MaxConns = n }
}

// Store is a [jobstore.Store] on a SQL database. It is safe for concurrent use.
type Store struct {
	database  schema.Database
	plan      schema.Plan
	backend   dialect.Backend
	hints     *hints
	migrating dialect.Gate
	verified  atomic.Bool // the schema has passed a check
	closed    atomic.Bool
	close     func() error
}

var _ jobstore.Store = (*Store)(nil)

// New is for pgstore, mysqlstore and sqlitestore. Programs call the Open function of one of those.
func New(opener dialect.Opener, options ...Option) (*Store, error) {
	settings := dialect.Settings{MaxConns: defaultMaxConns}
	for _, option := range options {
		option(&settings)
	}
	if settings.MaxConns < leastMaxConns {
		return nil, fmt.Errorf("a limit of %d connections is too low: the store needs %d", settings.MaxConns, leastMaxConns)
	}
	plan, err := schema.Load(opener.Database, settings.Prefix)
	if err != nil {
		return nil, err
	}
	settings.Prefix = plan.Prefix
	backend, err := opener.Open(settings)
	if err != nil {
		return nil, err
	}
	s := &Store{database: opener.Database, plan: plan, backend: backend, hints: newHints(backend), migrating: dialect.NewGate()}
	s.close = sync.OnceValue(func() error {
		s.closed.Store(true)
		s.hints.close()
		return backend.Close()
	})
	return s, nil
}

// Database names the kind of database that the store is on.
func (s *Store) Database() schema.Database { return s.database }

// Do implements [jobstore.Store]. A [jobstore.Write] in which a statement has failed never commits,
// even if fn returns nil.
func (s *Store) Do(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	for try := 1; ; try++ {
		if err := s.usable(ctx); err != nil {
			return err
		}
		err := s.explain(ctx, s.doOnce(ctx, access, fn))
		if access.Mode != jobstore.Write || try == deadlockTries || !errors.Is(err, dialect.ErrDeadlock) {
			return err
		}
		if dialect.Sleep(ctx, rand.N(time.Duration(try)*5*time.Millisecond)) != nil {
			return err
		}
	}
}

func (s *Store) doOnce(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	var hint *jobstore.Hint
	announced := false
	err := s.backend.Do(ctx, access, func(session dialect.Session) (err error) {
		hint, err = s.work(ctx, session, access, fn)
		// A node's loops must not wait for the lock that notifiers share.
		if announcer, can := session.(dialect.Announcer); can && hint != nil && access.Node == "" && s.hints.takeTurn() {
			announced = announcer.AnnounceAfterCommit(*hint)
		}
		return err
	})
	if err == nil && hint != nil {
		if s.hints.wakeAll(*hint); !announced {
			s.hints.post(*hint)
		}
	}
	return err
}

// work calls fn, and returns the hint that it has given, if any.
func (s *Store) work(ctx context.Context, session dialect.Session, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) (*jobstore.Hint, error) {
	t := &tx{store: s, session: session, write: access.Mode == jobstore.Write}
	if err := fn(ctx, t); err != nil {
		return nil, err
	}
	return t.hint, t.failure
}

func (s *Store) usable(ctx context.Context) error {
	if s.closed.Load() {
		return errClosed
	}
	return ctx.Err()
}

// explain adds to a driver's error the sentinel that it stands for.
func (s *Store) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	sentinel := s.backend.Classify(err)
	if sentinel == nil {
		sentinel = ctx.Err()
	}
	if sentinel == nil || errors.Is(err, sentinel) {
		return err
	}
	return fmt.Errorf("%w: %w", sentinel, err)
}

// Disconnect implements [jobstore.Store]. It reaches the connections of the store's own database
// user, and does nothing on SQLite.
func (s *Store) Disconnect(ctx context.Context, node string) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	return s.explain(ctx, s.backend.Disconnect(ctx, node))
}

// Listen implements [jobstore.Store]. It blocks until ctx ends or the store is closed. Only PostgreSQL
// carries hints between processes.
func (s *Store) Listen(ctx context.Context, wake func(jobstore.Hint)) { s.hints.listen(ctx, wake) }

// Close implements [jobstore.Store]. Calling it again does nothing.
func (s *Store) Close() error { return s.close() }

// Join implements [jobstore.Store]. The view is not safe for concurrent use, and closing it does nothing.
func (s *Store) Join(tx jobstore.CallerTx) jobstore.Store { return joined{Store: s, caller: tx} }

type joined struct {
	*Store
	caller jobstore.CallerTx
}

func (j joined) Do(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	if err := j.usable(ctx); err != nil {
		return err
	}
	if j.caller == nil {
		return errors.New("the transaction is nil")
	}
	if other := j.caller.Database(); other != string(j.database) {
		return fmt.Errorf("the transaction belongs to %s, but the store is on %s", other, j.database)
	}
	return j.explain(ctx, j.backend.DoIn(ctx, j.caller, access, func(session dialect.Session) error {
		if _, err := j.work(ctx, session, access, fn); err != nil || j.verified.Load() {
			return err
		}
		// The caller's pool may have no second connection. The check comes last, so that it fixes no
		// snapshot before the work has its locks; if it fails, the savepoint undoes the work.
		return j.verifySchema(ctx, func(ctx context.Context, query string, each func(dialect.Row)) error {
			return j.explain(ctx, session.Query(ctx, dialect.Query{SQL: query}, each))
		})
	}))
}

func (joined) Close() error { return nil }
