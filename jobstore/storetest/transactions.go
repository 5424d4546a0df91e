package storetest

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
)

var transactionTests = []test{
	{"Schema", testSchema},
	{"Clock", testClock},
	{"Token", testToken},
	{"Rollback", testRollback},
	{"RivalsFireEachTriggerOnce", testRivals},
	{"Hints", testHints},
	{"EnsureThenWaitExcludes", testEnsureThenWait},
}

func testSchema(s *suite) {
	s.ok(s.Store.Migrate(s.ctx))
	s.ok(s.Store.Verify(s.ctx))
	migrations := got(s.Store.Migrations(s.ctx)).in(s)
	require.NotEmpty(s, migrations)
	for _, migration := range migrations {
		assert.NotEmpty(s, migration.Name)
		assert.WithinDuration(s, time.Now(), migration.Applied, 20*time.Minute)
	}
}

func testClock(s *suite) {
	for _, mode := range []jobstore.Mode{jobstore.Read, jobstore.Write, jobstore.Reserved} {
		before := time.Now()
		s.do(jobstore.Access{Mode: mode}, func(tx jobstore.Tx) {
			clock := got(tx.Clock(s.ctx)).in(s)
			assert.WithinRange(s, clock.Received, before, time.Now())
			// This allows for a remote server and a slow test, but not for a time zone.
			assert.WithinDuration(s, before, clock.Now.Time(), 5*time.Minute)
			time.Sleep(time.Millisecond)
			if again := got(tx.Clock(s.ctx)).in(s); mode == jobstore.Write {
				assert.Equal(s, clock, again)
			} else {
				assert.Greater(s, again.Now, clock.Now)
			}
		})
	}
}

func testToken(s *suite) {
	last := time.Now().Add(-20 * time.Minute).UnixMicro()
	for range 40 {
		s.write(func(tx jobstore.Tx) {
			token := got(tx.Token(s.ctx)).in(s)
			require.Greater(s, token, last)
			last = token
		})
	}
	floor := last + 1_000_000
	s.write(func(tx jobstore.Tx) { s.ok(tx.RaiseTokens(s.ctx, floor)) })
	s.write(func(tx jobstore.Tx) { s.ok(tx.RaiseTokens(s.ctx, 1)) })
	s.write(func(tx jobstore.Tx) { assert.Greater(s, got(tx.Token(s.ctx)).in(s), floor) })
}

func testRollback(s *suite) {
	s.insert(named("taken")...)
	writeThen := func(ctx context.Context, then func(jobstore.Tx) error) error {
		return s.Store.Do(ctx, writing, func(ctx context.Context, tx jobstore.Tx) error {
			s.ok(tx.Triggers().Insert(ctx, named("inserted")))
			s.ok(tx.Triggers().Put(ctx, named("put")))
			return then(tx)
		})
	}
	assert.ErrorIs(s, writeThen(s.ctx, func(jobstore.Tx) error { return errAbort }), errAbort)
	assert.Panics(s, func() { _ = writeThen(s.ctx, func(jobstore.Tx) error { panic(errAbort) }) })
	assert.ErrorIs(s, writeThen(s.ctx, func(tx jobstore.Tx) error {
		_ = tx.Triggers().Insert(s.ctx, named("taken"))
		assert.ErrorIs(s, got(tx.Triggers().List(s.ctx, jobstore.TriggerFilter{})).err, jobstore.ErrExists)
		return nil
	}), jobstore.ErrExists)

	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	assert.ErrorIs(s, writeThen(ctx, func(jobstore.Tx) error {
		cancel()
		return nil
	}), context.Canceled)

	s.insert(named("next")...)
	assert.Equal(s, []string{"next", "taken"}, s.stored())
}

func testRivals(s *suite) {
	const count = 600
	triggers := make([]jobstore.Trigger, count)
	for i := range triggers {
		triggers[i] = waiting(numbered(i), 1, jobstore.Instant(i+1))
	}
	s.insert(triggers...)
	var rivals sync.WaitGroup
	for range 4 {
		rivals.Go(func() {
			for fired := -1; fired != 0; {
				var err error
				fired, err = s.fire(20)
				assert.NoError(s, err)
			}
		})
	}
	rivals.Wait()
	assert.Empty(s, s.stored())
	s.read(func(tx jobstore.Tx) {
		assert.Empty(s, got(tx.Runs().List(s.ctx, jobstore.RunFilter{})).in(s))
		history := got(tx.History().List(s.ctx, jobstore.HistoryFilter{OldestFirst: true})).in(s)
		assert.Equal(s, keysOf(triggers, triggerKey), keysOf(history, func(r jobstore.Ended) string { return r.Trigger }))
	})
}

// fire takes triggers through open runs to the history, as a node does.
func (s *suite) fire(limit int) (removed int, err error) {
	var runs []jobstore.Run
	err = s.try(s.Store, writing, func(tx jobstore.Tx) error {
		triggers, err := tx.Triggers().Take(s.ctx, jobstore.Skip, front(1, limit))
		runs = keysOf(triggers, func(t jobstore.Trigger) jobstore.Run {
			return jobstore.Run{ID: rand.Int64(), Slot: t.Due, Trigger: t.Key}
		})
		return cmp.Or(err, tx.Triggers().Delete(s.ctx, keysOf(triggers, triggerKey)), tx.Runs().Insert(s.ctx, runs))
	})
	if err != nil {
		return 0, err
	}
	err = s.try(s.Store, writing, func(tx jobstore.Tx) (err error) {
		removed, err = tx.Runs().Remove(s.ctx, keysOf(runs, func(r jobstore.Run) jobstore.Claim { return jobstore.Claim{ID: r.ID} }))
		return cmp.Or(err, tx.History().Append(s.ctx, keysOf(runs, func(r jobstore.Run) jobstore.Ended {
			return jobstore.Ended{ID: r.ID, Slot: r.Slot, Ended: r.Slot, Trigger: r.Trigger}
		})))
	})
	return removed, err
}

func testHints(s *suite) {
	ctx, cancel := context.WithCancel(s.ctx)
	var listeners sync.WaitGroup
	defer listeners.Wait()
	defer cancel()
	hint := jobstore.Hint{Queue: 7, Due: 8}
	woken := []chan struct{}{make(chan struct{}, 1), make(chan struct{}, 1)}
	for _, signal := range woken {
		listeners.Go(func() {
			s.Store.Listen(ctx, func(heard jobstore.Hint) {
				assert.Equal(s, hint, heard)
				select {
				case signal <- struct{}{}:
				default:
				}
			})
		})
	}
	s.eventually(func() bool {
		assert.ErrorIs(s, s.try(s.Store, writing, func(tx jobstore.Tx) error {
			tx.Notify(jobstore.Hint{Queue: 9})
			return errAbort
		}), errAbort)
		assert.NoError(s, s.try(s.Store, writing, func(tx jobstore.Tx) error {
			tx.Notify(jobstore.Hint{Queue: hint.Queue, Due: hint.Due + 1})
			tx.Notify(hint)
			return nil
		}))
		return len(woken[0]) == 1 && len(woken[1]) == 1
	})
}

func (s *suite) eventually(condition func() bool) {
	s.Helper()
	// Shorter than the time after which a server gives up on an idle transaction.
	require.Eventually(s, condition, 20*time.Second, 5*time.Millisecond)
}

func testEnsureThenWait(s *suite) {
	const writers, rounds = 4, 10
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for round := range rounds {
				keys := []string{numbered(round), "all"}
				if writer%2 == 0 {
					keys = []string{"all", numbered(round)}
				}
				tries := 0
				assert.NoError(s, s.try(s.Store, writing, func(tx jobstore.Tx) error {
					tries++
					return increment(s.ctx, tx.Entries(jobstore.Mutexes), keys)
				}))
				assert.Equal(s, 1, tries, "a deadlock")
			}
		})
	}
	group.Wait()
	s.read(func(tx jobstore.Tx) {
		assert.ElementsMatch(s, []jobstore.Entry{{Key: "all", At: writers * rounds}, {Key: numbered(0), At: writers}},
			got(tx.Entries(jobstore.Mutexes).Get(s.ctx, []string{"all", numbered(0)}, jobstore.NoLock)).in(s))
	})
}

func increment(ctx context.Context, table jobstore.Entries, keys []string) error {
	if err := table.Ensure(ctx, keys); err != nil {
		return err
	}
	entries, err := table.Get(ctx, keys, jobstore.Wait)
	if err != nil {
		return err
	}
	for i := range entries {
		entries[i].At++
	}
	return table.Put(ctx, entries)
}
