package storetest

import (
	"math"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
)

var queueTests = []test{
	{"TriggerQueues", func(s *suite) {
		testQueued(s, jobstore.Tx.Triggers, triggerKey, func(n int, queue jobstore.Queue, due jobstore.Instant, rank int64) jobstore.Trigger {
			trigger := waiting(numbered(n), queue, due)
			trigger.Rank = rank
			return trigger
		})
	}},
	{"RunQueues", func(s *suite) {
		testQueued(s, jobstore.Tx.Runs, runID, func(n int, queue jobstore.Queue, due jobstore.Instant, rank int64) jobstore.Run {
			run := open(int64(n), queue, due)
			run.Rank = rank
			return run
		})
	}},
	{"UpdateTriggers", func(s *suite) {
		testUpdate(s, jobstore.Tx.Triggers, triggerKey, func(to *jobstore.Trigger, from jobstore.Trigger) { to.Progress = from.Progress })
	}},
	{"UpdateRuns", func(s *suite) {
		testUpdate(s, jobstore.Tx.Runs, runID, func(to *jobstore.Run, from jobstore.Run) { to.Standing = from.Standing })
	}},
	{"BothTables", testBothTables},
	{"Late", testLate},
	{"SeatsAndClaims", testSeatsAndClaims},
}

func testQueued[K comparable, R any, T jobstore.Queued[K, R]](
	s *suite, table func(jobstore.Tx) T, key func(R) K, row func(n int, queue jobstore.Queue, due jobstore.Instant, rank int64) R,
) {
	const high = math.MaxInt64
	rows := []R{row(9, 5, 10, 0), row(8, 5, 20, -1), row(7, 5, 20, 3), row(6, 5, 30, -9), row(5, -4, 40, 0), row(0, high, jobstore.Never, 0)}
	s.write(func(tx jobstore.Tx) { s.ok(table(tx).Insert(s.ctx, rows)) })
	for _, access := range []jobstore.Access{{}, writing} {
		s.do(access, func(tx jobstore.Tx) {
			queued := table(tx)
			for _, lock := range []jobstore.Lock{jobstore.NoLock, jobstore.Wait, jobstore.Skip, jobstore.Share} {
				assert.Equal(s, rows[:4], got(queued.Take(s.ctx, lock, front(5, 10))).in(s))
				assert.Equal(s, rows[:2], got(queued.Take(s.ctx, lock, front(5, 2))).in(s))
				assert.Equal(s, rows[1:3], got(queued.Take(s.ctx, lock, jobstore.Range{Queue: 5, From: 20, To: 20, Limit: 10})).in(s))
				assert.Empty(s, got(queued.Take(s.ctx, lock, front(5, 0))).in(s))
				assert.Empty(s, got(queued.Take(s.ctx, lock)).in(s))
				assert.Equal(s, []R{rows[0], rows[4]}, got(queued.Take(s.ctx, lock, front(5, 1), front(6, 10), front(-4, 10))).in(s))
			}

			assert.ElementsMatch(s, []K{key(rows[0]), key(rows[4]), key(rows[5])}, got(queued.Firsts(s.ctx, []jobstore.Queue{5, 6, high, -4})).in(s))
			assert.Empty(s, got(queued.Firsts(s.ctx, nil)).in(s))

			heads := []jobstore.Head{{Queue: -4, Due: 40}, {Queue: 5, Due: 10}, {Queue: high, Due: jobstore.Never}}
			assert.Equal(s, heads, got(queued.Heads(s.ctx, math.MinInt64, high, 10)).in(s))
			assert.Equal(s, heads[:2], got(queued.Heads(s.ctx, math.MinInt64, high, 2)).in(s))
			assert.Equal(s, heads[1:2], got(queued.Heads(s.ctx, 5, 5, 10)).in(s))
			assert.Empty(s, got(queued.Heads(s.ctx, -3, 4, 10)).in(s))
		})
	}
}

// testUpdate changes the same rows again and again in one transaction, in every way that might
// confuse a store which remembers where they were.
func testUpdate[K comparable, R any, T jobstore.Queued[K, R]](s *suite, table func(jobstore.Tx) T, key func(R) K, change func(*R, R)) {
	want := []R{filled[R](1, 1), filled[R](2, 2), filled[R](3, 3)}
	keys := keysOf(want, key)
	s.write(func(tx jobstore.Tx) { s.ok(table(tx).Insert(s.ctx, want)) })
	s.write(func(tx jobstore.Tx) {
		seed := 10
		lock := func() { require.Len(s, got(table(tx).Get(s.ctx, keys, jobstore.Wait)).in(s), 3) }
		update := func(indexes ...int) {
			s.Helper()
			var rows []R
			for _, i := range indexes {
				seed++
				rows = append(rows, filled[R](i+1, seed))
				change(&want[i], rows[len(rows)-1])
			}
			s.ok(table(tx).Update(s.ctx, rows))
			assert.ElementsMatch(s, want, got(table(tx).Get(s.ctx, keys, jobstore.NoLock)).in(s))
		}
		lock()
		update()
		update(0, 1)
		update(1, 2)
		update(2)

		lock()
		s.ok(table(tx).Put(s.ctx, want))
		update(0, 1, 2)

		lock()
		s.ok(table(tx).Delete(s.ctx, keys[:1]))
		s.ok(table(tx).Insert(s.ctx, want[:1]))
		update(0)

		lock()
		update(2)
		s.ok(table(tx).Delete(s.ctx, keys[2:]))
	})
	s.read(func(tx jobstore.Tx) {
		assert.ElementsMatch(s, want[:2], got(table(tx).Get(s.ctx, keys, jobstore.NoLock)).in(s))
	})
}

func testBothTables(s *suite) {
	s.insert(waiting("a", 3, 30), waiting("b", 3, 10), waiting("c", 3, 20), waiting("d", 5, 50))
	s.write(func(tx jobstore.Tx) {
		s.ok(tx.Runs().Insert(s.ctx, []jobstore.Run{open(1, 3, 15), open(2, 0, 70), open(3, 0, 60), open(4, 9, 1)}))
	})
	s.read(func(tx jobstore.Tx) {
		before := got(tx.Clock(s.ctx)).in(s)
		clock, fronts, err := tx.Queues().Peek(s.ctx, []jobstore.Queue{5, 3, 4, 0})
		s.ok(err)
		assert.Equal(s, []jobstore.Front{
			{Queue: 5, Trigger: 50, Run: jobstore.Never}, {Queue: 3, Trigger: 10, Run: 15},
			{Queue: 4, Trigger: jobstore.Never, Run: jobstore.Never}, {Queue: 0, Trigger: jobstore.Never, Run: 60},
		}, fronts)
		assert.True(s, before.Now <= clock.Now && clock.Now <= got(tx.Clock(s.ctx)).in(s).Now)
		assert.False(s, clock.Received.Before(before.Received))

		bounds := func(from, to jobstore.Queue) [2]jobstore.Queue {
			lowest, highest, err := tx.Queues().Bounds(s.ctx, from, to)
			s.ok(err)
			return [2]jobstore.Queue{lowest, highest}
		}
		assert.Equal(s, [2]jobstore.Queue{0, 9}, bounds(math.MinInt64, math.MaxInt64))
		assert.Equal(s, [2]jobstore.Queue{3, 5}, bounds(3, 8))
		assert.Equal(s, [2]jobstore.Queue{5, 9}, bounds(4, 9))
		none := bounds(6, 8)
		assert.Greater(s, none[0], none[1])

		due, runs, err := tx.Queues().Census(s.ctx, jobstore.Range{Queue: 3, From: 10, To: 20, Limit: 10}, []jobstore.Queue{0, 5, 9})
		s.ok(err)
		assert.Equal(s, 3, due)
		assert.Equal(s, []int{2, 0, 1, 0}, []int{runs[0], runs[5], runs[9], runs[3]})
		due, runs, err = tx.Queues().Census(s.ctx, front(3, 1), nil)
		s.ok(err)
		assert.Equal(s, 2, due)
		assert.Empty(s, runs)
	})
}

func testLate(s *suite) {
	rows := []jobstore.Trigger{waiting("c", 1, 10), waiting("b", 1, 20), waiting("a", 1, 30), waiting("later", 1, 51), waiting("other", 2, 10)}
	rows[0].ScanAt, rows[1].ScanAt = 50, 51
	s.insert(rows...)
	s.read(func(tx jobstore.Tx) {
		late := func(from jobstore.Instant, limit int) []string {
			return keysOf(got(tx.Triggers().Late(s.ctx, jobstore.Range{Queue: 1, From: from, To: 50, Limit: limit})).in(s), triggerKey)
		}
		assert.Equal(s, []string{"c", "a"}, late(10, 10))
		assert.Equal(s, []string{"c"}, late(0, 1))
		assert.Equal(s, []string{"a"}, late(11, 1))
	})
}

func testSeatsAndClaims(s *suite) {
	seats := []jobstore.Seat{
		{Claim: jobstore.Claim{ID: 1, Token: 10}, Seat: 7, Due: 100, Cancel: "stop"},
		{Claim: jobstore.Claim{ID: 2, Token: 10}, Seat: -8, Due: 200},
		{Claim: jobstore.Claim{ID: 3, Token: 11}, Due: 300},
		{Claim: jobstore.Claim{ID: 4, Token: 12}, Seat: 7, Due: 400},
		{Claim: jobstore.Claim{ID: 5, Token: 13}, Seat: 9, Due: 500},
	}
	s.write(func(tx jobstore.Tx) {
		runs := tx.Runs()
		s.ok(runs.Insert(s.ctx, keysOf(seats, func(seat jobstore.Seat) jobstore.Run {
			return jobstore.Run{ID: seat.ID, Standing: jobstore.Standing{
				Queue: jobstore.Queue(seat.ID / 4), Token: seat.Token, Seat: seat.Seat, Due: seat.Due, Cancel: seat.Cancel,
			}}
		})))
		assert.ElementsMatch(s, []jobstore.Seat{seats[0], seats[1], seats[3]}, got(runs.Seated(s.ctx, []jobstore.Queue{7, -8, 6})).in(s))
		assert.Empty(s, got(runs.Seated(s.ctx, nil)).in(s))
		admission := got(runs.Admit(s.ctx, []jobstore.Queue{-8, 6})).in(s)
		assert.Equal(s, jobstore.Admission{Seats: seats[1:2], Token: admission.Token}, admission)
		s.ok(tx.Entries(jobstore.Pauses).Ensure(s.ctx, []string{"p"}))
		later := got(runs.Admit(s.ctx, nil)).in(s)
		assert.Equal(s, jobstore.Admission{AnyPause: true, Token: later.Token}, later)
		assert.Greater(s, later.Token, admission.Token)
		assert.ElementsMatch(s, seats[:3], got(runs.Owned(s.ctx, 0)).in(s))

		assert.Zero(s, got(runs.Remove(s.ctx, nil)).in(s))
		assert.Equal(s, 2, got(runs.Remove(s.ctx, []jobstore.Claim{{ID: 1, Token: 10}, {ID: 2, Token: 10}, {ID: 3, Token: 10}})).in(s))
		assert.Equal(s, 1, got(runs.Remove(s.ctx, []jobstore.Claim{{ID: 3, Token: 12}, {ID: 4, Token: 11}, {ID: 5, Token: 13}, {ID: 6}})).in(s))
		assert.Equal(s, []int64{3, 4}, keysOf(got(runs.List(s.ctx, jobstore.RunFilter{})).in(s), runID))
	})
}
