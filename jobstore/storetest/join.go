package storetest

import (
	"context"

	"github.com/stretchr/testify/assert"

	"github.com/quartzite/quartzite/jobstore"
)

var joinTests = []test{
	{"JoinFollowsTheCaller", testJoinFollows},
	{"JoinFailureStoresNothing", testJoinFailure},
	{"JoinOtherDatabase", testJoinOther},
	{"JoinDisconnect", testJoinDisconnect},
}

func (s *suite) join() (view jobstore.Store, end func(commit bool) error) {
	if s.Begin == nil {
		s.Skip("an application cannot reach this database")
	}
	tx, end := s.Begin(s.T)
	s.Cleanup(func() { _ = end(false) })
	return s.Store.Join(tx), end
}

func testJoinFollows(s *suite) {
	for _, commit := range []bool{false, true} {
		view, end := s.join()
		s.ok(s.try(view, writing, func(tx jobstore.Tx) error {
			assert.NotZero(s, got(tx.Clock(s.ctx)).in(s).Now)
			assert.NotZero(s, got(tx.Token(s.ctx)).in(s))
			s.ok(tx.Triggers().Insert(s.ctx, named("a", "b", "c")))
			rows := got(tx.Triggers().Take(s.ctx, jobstore.Skip, front(1, 10))).in(s)
			s.ok(tx.Triggers().Update(s.ctx, rows))
			return tx.Triggers().Delete(s.ctx, []string{"b", "c"})
		}))
		s.ok(s.try(view, jobstore.Access{}, func(tx jobstore.Tx) error {
			assert.Equal(s, []string{"a"}, s.triggerKeys(tx))
			return nil
		}))
		assert.Empty(s, s.stored())
		s.ok(end(commit))
		assert.Error(s, s.try(view, writing, func(tx jobstore.Tx) error { return tx.Triggers().Insert(s.ctx, named("too late")) }))
	}
	assert.Equal(s, []string{"a"}, s.stored())
}

func testJoinFailure(s *suite) {
	view, end := s.join()
	insert := func(ctx context.Context, key string, then func(jobstore.Tx) error) error {
		return view.Do(ctx, writing, func(ctx context.Context, tx jobstore.Tx) error {
			s.ok(tx.Triggers().Insert(ctx, named(key)))
			return then(tx)
		})
	}
	s.ok(insert(s.ctx, "before", func(tx jobstore.Tx) error { return tx.Runs().Insert(s.ctx, []jobstore.Run{{ID: 1}}) }))
	assert.ErrorIs(s, insert(s.ctx, "aborted", func(jobstore.Tx) error { return errAbort }), errAbort)
	assert.ErrorIs(s, insert(s.ctx, "same key", func(tx jobstore.Tx) error {
		return tx.Triggers().Insert(s.ctx, named("another", "before"))
	}), jobstore.ErrExists)
	assert.ErrorIs(s, insert(s.ctx, "same id", func(tx jobstore.Tx) error {
		return tx.Runs().Insert(s.ctx, []jobstore.Run{{ID: 1}})
	}), jobstore.ErrExists)
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	assert.ErrorIs(s, insert(ctx, "cancelled", func(jobstore.Tx) error {
		cancel()
		return nil
	}), context.Canceled)
	s.ok(insert(s.ctx, "later", func(jobstore.Tx) error { return nil }))
	s.ok(end(true))
	assert.Equal(s, []string{"before", "later"}, s.stored())
}

type foreignTx struct{}

func (foreignTx) Database() string { return "abacus" }

func testJoinOther(s *suite) {
	assert.ErrorContains(s, s.try(s.Store.Join(foreignTx{}), writing, func(jobstore.Tx) error { return nil }), "abacus")
}

func testJoinDisconnect(s *suite) {
	s.needRowLocks()
	s.insert(named("a", "b")...)
	marked := jobstore.Access{Mode: jobstore.Write, Node: "frozen"}
	view, end := s.join()
	s.ok(s.try(view, marked, s.locking(jobstore.Wait, "b")))
	s.ok(end(true))

	view, endUnmarked := s.join()
	s.ok(s.try(view, writing, s.locking(jobstore.Wait, "b")))
	view, endFrozen := s.join()
	s.ok(s.try(view, marked, s.locking(jobstore.Wait, "a")))

	s.ok(s.Store.Disconnect(s.ctx, "frozen"))
	s.eventually(func() bool { return len(s.free("a")) == 1 })
	assert.Error(s, endFrozen(true))
	s.ok(endUnmarked(true))
}
