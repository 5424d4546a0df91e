package simulation

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
)

var errInjected = errors.New("an injected fault")

// call is one use of the store, which a mischief may make, change or leave out.
type call struct {
	ctx  context.Context
	mode jobstore.Mode
	dice *rand.Rand
	// do makes the call, with the Tx that swap returns for the real one.
	do func(swap func(jobstore.Tx) jobstore.Tx) error
}

func (c call) plainly() error { return c.do(func(tx jobstore.Tx) jobstore.Tx { return tx }) }

type mischief func(call) error

// faultyStore is one node's store.
type faultyStore struct {
	jobstore.Store

	mu       sync.Mutex
	dice     *rand.Rand
	mischief mischief
	until    time.Time
}

func (s *faultyStore) wrap(store jobstore.Store) jobstore.Store {
	s.Store = store
	return s
}

func (s *faultyStore) afflict(m mischief, d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mischief, s.until = m, time.Now().Add(d)
}

func (s *faultyStore) Do(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	s.mu.Lock()
	m, until, seed := s.mischief, s.until, s.dice.Uint64()
	s.mu.Unlock()
	if !time.Now().Before(until) {
		return s.Store.Do(ctx, access, fn)
	}
	return m(call{ctx, access.Mode, rand.New(rand.NewPCG(seed, 0)), func(swap func(jobstore.Tx) jobstore.Tx) error {
		return s.Store.Do(ctx, access, func(ctx context.Context, sound jobstore.Tx) error {
			tx := swap(sound)
			err := fn(ctx, tx)
			if failing, ok := tx.(*failingTx); ok && failing.left <= 0 {
				return errors.Join(err, errInjected) // like a real store, it commits nothing after a failure
			}
			return err
		})
	}})
}

// loseReplies stores half of the writes and check-ins, and then says that they failed.
func loseReplies(c call) error {
	if err := c.plainly(); err != nil || c.mode == jobstore.Read || c.dice.IntN(2) == 0 {
		return err
	}
	return errInjected
}

// failCheckIns leaves all else working.
func failCheckIns(c call) error {
	if c.mode == jobstore.Reserved {
		return errInjected
	}
	return c.plainly()
}

// lag holds up a third of the calls, before or after they take effect, for up to more than a lease.
func lag(c call) error {
	wait := func() error {
		if c.dice.IntN(6) == 0 {
			select {
			case <-time.After(time.Duration(c.dice.IntN(6000)) * time.Millisecond):
			case <-c.ctx.Done():
			}
		}
		return c.ctx.Err()
	}
	if err := wait(); err != nil {
		return err
	}
	return errors.Join(c.plainly(), wait())
}

// crashAtWrite crashes the node just before or just after one of its next writes.
func crashAtWrite(crash func()) mischief {
	return func(c call) error {
		if c.mode != jobstore.Write || c.dice.IntN(2) == 0 {
			return c.plainly()
		}
		if c.dice.IntN(2) == 0 {
			_ = c.plainly() // the node never hears
		}
		crash()
		return errInjected
	}
}

// failStatements lets each call make a few statements, and fails the rest.
func failStatements(t *testing.T) mischief {
	db, err := sql.Open("sqlite", ":memory:")
	require.NoError(t, err)
	require.NoError(t, db.Close())
	closed, err := sqlitestore.FromDB(db)
	require.NoError(t, err)
	var broken jobstore.Tx
	require.NoError(t, closed.Do(t.Context(), jobstore.Access{}, func(_ context.Context, tx jobstore.Tx) error {
		broken = tx
		return nil
	}))
	return func(c call) error {
		return c.do(func(tx jobstore.Tx) jobstore.Tx { return &failingTx{Tx: tx, broken: broken, left: 1 + c.dice.IntN(12)} })
	}
}

// failingTx hands out the tables of a closed database once it has been asked for enough.
type failingTx struct {
	jobstore.Tx
	broken jobstore.Tx
	left   int
}

func (f *failingTx) next() jobstore.Tx {
	if f.left--; f.left <= 0 {
		return f.broken
	}
	return f.Tx
}

func (f *failingTx) Token(ctx context.Context) (int64, error) { return f.next().Token(ctx) }
func (f *failingTx) Queues() jobstore.Queues                  { return f.next().Queues() }
func (f *failingTx) Jobs() jobstore.Jobs                      { return f.next().Jobs() }
func (f *failingTx) Triggers() jobstore.Triggers              { return f.next().Triggers() }
func (f *failingTx) Runs() jobstore.Runs                      { return f.next().Runs() }
func (f *failingTx) History() jobstore.History                { return f.next().History() }
func (f *failingTx) Misfires() jobstore.Misfires              { return f.next().Misfires() }
func (f *failingTx) Nodes() jobstore.Nodes                    { return f.next().Nodes() }

func (f *failingTx) Entries(table jobstore.EntryTable) jobstore.Entries {
	return f.next().Entries(table)
}
