// Package storetest is the suite that every [jobstore.Store] passes.
package storetest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
)

// Subject is a store under test.
type Subject struct {
	// Store is migrated. The suite empties it before each test.
	Store jobstore.Store
	// RowLocks says that writes run side by side, and that Disconnect ends them. Without it, one
	// write at a time holds the whole database.
	RowLocks bool
	// Begin starts an application's transaction on the same database, and returns it with the
	// function that commits or rolls it back. If it is nil, Join is not tested.
	Begin func(t *testing.T) (tx jobstore.CallerTx, end func(commit bool) error)
	// SkipWaits leaves out the tests that take seconds, because they sit out a lock's timeout.
	SkipWaits bool
}

type suite struct {
	Subject
	*testing.T
	ctx context.Context
}

// Run runs the suite, one test after another.
func Run(t *testing.T, subject Subject) {
	for _, group := range [][]test{tableTests, queueTests, listTests, historyTests, transactionTests, lockTests, joinTests} {
		for _, test := range group {
			t.Run(test.name, func(t *testing.T) {
				s := &suite{Subject: subject, T: t, ctx: t.Context()}
				s.empty()
				test.run(s)
			})
		}
	}
}

type test struct {
	name string
	run  func(*suite)
}

var (
	writing  = jobstore.Access{Mode: jobstore.Write}
	errAbort = errors.New("the test gives up")

	entryTables = []jobstore.EntryTable{
		jobstore.Adoptions, jobstore.Calendars, jobstore.Followers, jobstore.Joins, jobstore.Locks, jobstore.Manifests,
		jobstore.Mutexes, jobstore.Pauses, jobstore.Routes, jobstore.States, jobstore.Tallies,
	}
)

func (s *suite) try(store jobstore.Store, access jobstore.Access, fn func(jobstore.Tx) error) error {
	return store.Do(s.ctx, access, func(_ context.Context, tx jobstore.Tx) error { return fn(tx) })
}

func (s *suite) do(access jobstore.Access, fn func(jobstore.Tx)) {
	s.Helper()
	s.ok(s.try(s.Store, access, func(tx jobstore.Tx) error {
		fn(tx)
		return nil
	}))
}

func (s *suite) write(fn func(jobstore.Tx)) {
	s.Helper()
	s.do(writing, fn)
}

func (s *suite) read(fn func(jobstore.Tx)) {
	s.Helper()
	s.do(jobstore.Access{}, fn)
}

func (s *suite) ok(err error) {
	s.Helper()
	require.NoError(s, err)
}

// result is what a call returned.
type result[T any] struct {
	value T
	err   error
}

func got[T any](value T, err error) result[T] { return result[T]{value, err} }

// in returns the value, or fails the test.
func (r result[T]) in(s *suite) T {
	s.Helper()
	s.ok(r.err)
	return r.value
}

func keysOf[R, K any](rows []R, key func(R) K) []K {
	var keys []K
	for _, row := range rows {
		keys = append(keys, key(row))
	}
	return keys
}

func jobKey(r jobstore.Job) string         { return r.Key }
func triggerKey(r jobstore.Trigger) string { return r.Key }
func entryKey(r jobstore.Entry) string     { return r.Key }
func nodeID(r jobstore.Node) string        { return r.ID }
func runID(r jobstore.Run) int64           { return r.ID }
func endedID(r jobstore.Ended) int64       { return r.ID }
func misfireID(r jobstore.Misfire) int64   { return r.ID }

func (s *suite) empty() {
	s.write(func(tx jobstore.Tx) {
		for _, deleted := range []bool{false, true} {
			s.ok(tx.Jobs().Delete(s.ctx, keysOf(got(tx.Jobs().List(s.ctx, jobstore.JobFilter{Deleted: deleted})).in(s), jobKey)))
		}
		s.ok(tx.Triggers().Delete(s.ctx, s.triggerKeys(tx)))
		s.ok(tx.Runs().Delete(s.ctx, keysOf(got(tx.Runs().List(s.ctx, jobstore.RunFilter{})).in(s), runID)))
		s.ok(tx.Misfires().Delete(s.ctx, keysOf(got(tx.Misfires().List(s.ctx, jobstore.MisfireFilter{})).in(s), misfireID)))
		s.ok(tx.Nodes().Delete(s.ctx, keysOf(got(tx.Nodes().All(s.ctx)).in(s), nodeID)))
		for _, shelf := range []jobstore.Shelf{jobstore.Routine, jobstore.Trouble} {
			got(tx.History().Prune(s.ctx, shelf, math.MinInt64, jobstore.Never, math.MaxInt32)).in(s)
		}
		for _, name := range entryTables {
			entries := tx.Entries(name)
			s.ok(entries.Delete(s.ctx, keysOf(got(entries.List(s.ctx, jobstore.EntryFilter{KeysOnly: true})).in(s), entryKey)))
		}
	})
}

func (s *suite) triggerKeys(tx jobstore.Tx) []string {
	s.Helper()
	return keysOf(got(tx.Triggers().List(s.ctx, jobstore.TriggerFilter{})).in(s), triggerKey)
}

// stored returns the keys of the committed triggers.
func (s *suite) stored() (keys []string) {
	s.Helper()
	s.read(func(tx jobstore.Tx) { keys = s.triggerKeys(tx) })
	return keys
}

func (s *suite) insert(triggers ...jobstore.Trigger) {
	s.Helper()
	s.write(func(tx jobstore.Tx) { s.ok(tx.Triggers().Insert(s.ctx, triggers)) })
}

func waiting(key string, queue jobstore.Queue, due jobstore.Instant) jobstore.Trigger {
	return jobstore.Trigger{Key: key, Progress: jobstore.Progress{Queue: queue, Due: due}}
}

func named(keys ...string) []jobstore.Trigger {
	return keysOf(keys, func(key string) jobstore.Trigger { return waiting(key, 1, 1) })
}

func open(id int64, queue jobstore.Queue, due jobstore.Instant) jobstore.Run {
	return jobstore.Run{ID: id, Standing: jobstore.Standing{Queue: queue, Due: due}}
}

func front(queue jobstore.Queue, limit int) jobstore.Range {
	return jobstore.Range{Queue: queue, To: jobstore.Never, Limit: limit}
}

func numbered(i int) string { return fmt.Sprintf("key/%06d", i) }
