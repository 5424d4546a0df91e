package storetest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/quartzite/quartzite/jobstore"
)

var lockTests = []test{
	{"TakeLocksOnlyWhatItReturns", testTakeLocks},
	{"KeyedCallsLockOnlyTheirRows", testKeyedLocks},
	{"Share", testShare},
	{"WaitSeesTheCommit", testWaitSeesCommit},
	{"WaitEndsWithItsContext", testWaitCancelled},
	{"WaitIsBounded", testWaitBounded},
	{"DeadlockIsRetried", testDeadlock},
	{"Disconnect", testDisconnect},
}

func (s *suite) needRowLocks() {
	if !s.RowLocks {
		s.Skip("the store has one lock for all rows")
	}
}

// hold keeps a transaction open after fn. The function that it returns commits it.
func (s *suite) hold(node string, fn func(jobstore.Tx) error) (commit func() error) {
	s.Helper()
	held, release, done := make(chan error, 1), make(chan struct{}), make(chan error, 1)
	go func() {
		done <- s.try(s.Store, jobstore.Access{Mode: jobstore.Write, Node: node}, func(tx jobstore.Tx) error {
			held <- fn(tx)
			<-release
			return nil
		})
	}()
	commit = sync.OnceValue(func() error {
		close(release)
		return <-done
	})
	select {
	case err := <-held:
		s.Cleanup(func() { _ = commit() })
		s.ok(err)
	case err := <-done:
		s.Fatal(err)
	}
	return commit
}

func (s *suite) locking(lock jobstore.Lock, keys ...string) func(jobstore.Tx) error {
	return func(tx jobstore.Tx) error { return got(tx.Triggers().Get(s.ctx, keys, lock)).err }
}

// free returns those of the keys that no transaction has locked.
func (s *suite) free(keys ...string) (free []string) {
	assert.NoError(s, s.try(s.Store, writing, func(tx jobstore.Tx) error {
		rows, err := tx.Triggers().Get(s.ctx, keys, jobstore.Skip)
		free = keysOf(rows, triggerKey)
		return err
	}))
	return free
}

func testTakeLocks(s *suite) {
	s.needRowLocks()
	s.insert(waiting("a", 1, 10), waiting("b", 1, 20), waiting("c", 1, 30), waiting("d", 1, 40), waiting("e", 2, 10), waiting("f", 3, 10))
	take := func(front jobstore.Range, want ...string) {
		s.hold("", func(tx jobstore.Tx) error {
			rows, err := tx.Triggers().Take(s.ctx, jobstore.Skip, front)
			assert.Equal(s, want, keysOf(rows, triggerKey))
			return err
		})
	}
	take(front(1, 2), "a", "b")
	take(jobstore.Range{Queue: 1, To: 35, Limit: 10}, "c")
	take(front(2, 10), "e")
	assert.ElementsMatch(s, []string{"d", "f"}, s.free("a", "b", "c", "d", "e", "f"))
	s.insert(waiting("between", 1, 15), waiting("behind", 2, 20))
	assert.Len(s, s.stored(), 8)
}

func testKeyedLocks(s *suite) {
	s.needRowLocks()
	s.insert(named("a", "b", "c", "d")...)
	s.write(func(tx jobstore.Tx) {
		s.ok(tx.Runs().Insert(s.ctx, []jobstore.Run{open(1, 1, 1), open(2, 1, 1), open(3, 1, 1)}))
	})
	commit := s.hold("", func(tx jobstore.Tx) error {
		if _, err := tx.Runs().Get(s.ctx, []int64{2}, jobstore.Wait); err != nil {
			return err
		}
		return s.locking(jobstore.Wait, "b", "missing")(tx)
	})
	s.write(func(tx jobstore.Tx) {
		rows := got(tx.Triggers().Get(s.ctx, []string{"a", "c", "d"}, jobstore.Wait)).in(s)
		s.ok(tx.Triggers().Update(s.ctx, rows))
		s.ok(tx.Triggers().Put(s.ctx, named("a", "missing")))
		s.ok(tx.Triggers().Delete(s.ctx, []string{"a", "c", "d"}))
		assert.Equal(s, 2, got(tx.Runs().Remove(s.ctx, []jobstore.Claim{{ID: 1}, {ID: 3}})).in(s))
	})
	s.ok(commit())
	assert.Equal(s, []string{"b", "missing"}, s.stored())
}

func testShare(s *suite) {
	s.needRowLocks()
	s.insert(named("a", "b")...)
	s.hold("", s.locking(jobstore.Share, "a"))
	s.hold("", s.locking(jobstore.Share, "a"))
	assert.Equal(s, []string{"b"}, s.free("a", "b"))
}

func testWaitSeesCommit(s *suite) {
	s.insert(named("a")...)
	commit := s.hold("", func(tx jobstore.Tx) error {
		return errors.Join(s.locking(jobstore.Wait, "a")(tx),
			tx.Triggers().Put(s.ctx, []jobstore.Trigger{waiting("a", 1, 99)}), tx.Triggers().Insert(s.ctx, named("b")))
	})
	time.AfterFunc(50*time.Millisecond, func() { _ = commit() })
	s.write(func(tx jobstore.Tx) {
		if s.RowLocks {
			s.triggerKeys(tx) // under REPEATABLE READ, this would fix what later reads see
		}
		rows := got(tx.Triggers().Get(s.ctx, []string{"a"}, jobstore.Wait)).in(s)
		assert.Equal(s, []jobstore.Trigger{waiting("a", 1, 99)}, rows)
		assert.Equal(s, []string{"a", "b"}, s.triggerKeys(tx))
		s.ok(tx.Triggers().Delete(s.ctx, []string{"a"}))
	})
	s.ok(commit())
	assert.Equal(s, []string{"b"}, s.stored())
}

func testWaitCancelled(s *suite) {
	s.insert(named("a")...)
	s.hold("", s.locking(jobstore.Wait, "a"))
	ctx, cancel := context.WithTimeout(s.ctx, 50*time.Millisecond)
	defer cancel()
	err := s.Store.Do(ctx, writing, func(ctx context.Context, tx jobstore.Tx) error {
		return got(tx.Triggers().Get(ctx, []string{"a"}, jobstore.Wait)).err
	})
	assert.ErrorIs(s, err, context.DeadlineExceeded)
}

func testWaitBounded(s *suite) {
	s.needRowLocks()
	if s.SkipWaits {
		s.Skip("the test takes seconds")
	}
	s.insert(named("a")...)
	s.hold("", s.locking(jobstore.Wait, "a"))
	err := s.try(s.Store, writing, func(tx jobstore.Tx) error {
		s.ok(tx.Triggers().Insert(s.ctx, named("undone")))
		return s.locking(jobstore.Wait, "a")(tx)
	})
	assert.ErrorIs(s, err, jobstore.ErrContended)
	assert.Equal(s, []string{"a"}, s.stored())
}

func testDeadlock(s *suite) {
	s.needRowLocks()
	if s.SkipWaits {
		s.Skip("the test takes seconds")
	}
	s.insert(named("a", "b")...)
	var group, bothLocked sync.WaitGroup
	bothLocked.Add(2)
	for _, keys := range [][]string{{"a", "b"}, {"b", "a"}} {
		meet := sync.OnceFunc(func() {
			bothLocked.Done()
			bothLocked.Wait()
		})
		group.Go(func() {
			defer meet()
			assert.NoError(s, s.try(s.Store, writing, func(tx jobstore.Tx) error {
				if err := tx.Triggers().Insert(s.ctx, named("after "+keys[0])); err != nil {
					return err
				}
				if err := s.locking(jobstore.Wait, keys[0])(tx); err != nil {
					return err
				}
				meet()
				return s.locking(jobstore.Wait, keys[1])(tx)
			}))
		})
	}
	group.Wait()
	assert.Equal(s, []string{"a", "after a", "after b", "b"}, s.stored())
}

func testDisconnect(s *suite) {
	s.ok(s.Store.Disconnect(s.ctx, "unknown"))
	s.needRowLocks()
	s.insert(named("a", "b", "c")...)
	// Connections that once served the node must not keep its mark.
	for _, commit := range []func() error{s.hold("frozen", s.locking(jobstore.Wait, "a")), s.hold("frozen", s.locking(jobstore.Wait, "b"))} {
		s.ok(commit())
	}
	unmarked := s.hold("", s.locking(jobstore.Wait, "c"))
	alive := s.hold("alive", s.locking(jobstore.Wait, "b"))
	frozen := s.hold("frozen", s.locking(jobstore.Wait, "a"))

	s.ok(s.Store.Disconnect(s.ctx, "frozen"))
	s.eventually(func() bool { return len(s.free("a")) == 1 })
	assert.Error(s, frozen())
	s.ok(alive())
	s.ok(unmarked())
}
