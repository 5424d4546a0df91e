package scenario

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/quartzite/quartzite/jobstore"
)

// The steps that are not statements.
const (
	begin      = "begin"
	commit     = "commit" // a fault here rolls back
	reply      = "reply"  // a fault here comes after the work is stored
	disconnect = "disconnect"
)

var (
	errInjected = errors.New("injected fault")
	// errRerun makes the store roll back and call the transaction's function again, as after a deadlock.
	errRerun = errors.New("injected deadlock")
)

// step is a point just before the store does something.
type step struct {
	name   string // one of the above, or a statement such as "Runs.Insert"
	mode   jobstore.Mode
	before []string // the earlier steps of the same access
	rows   int      // the size of a statement's batch
	tx     jobstore.Tx
}

func (s step) follows(name string) bool { return slices.Contains(s.before, name) }

// claims reports whether the step's transaction has taken work.
func (s step) claims() bool {
	return s.follows("Runs.Admit") && (s.follows("Triggers.Take") || s.follows("Runs.Take"))
}

// A fault sees each step, and may block it or fail it.
type fault func(context.Context, step) error

// unreachable is the fault of a database that is down, or of a process that is dead.
func unreachable(context.Context, step) error { return errInjected }

// faultyStore passes each step through its fault, if it has one.
type faultyStore struct {
	jobstore.Store
	fault atomic.Pointer[fault]
}

func (s *faultyStore) inject(f fault) { s.fault.Store(&f) }
func (s *faultyStore) heal()          { s.fault.Store(nil) }

func (s *faultyStore) pass(ctx context.Context, at step) error {
	if f := s.fault.Load(); f != nil {
		return (*f)(ctx, at)
	}
	return nil
}

func (s *faultyStore) Disconnect(ctx context.Context, node string) error {
	if err := s.pass(ctx, step{name: disconnect}); err != nil {
		return err
	}
	return s.Store.Disconnect(ctx, node)
}

func (s *faultyStore) Do(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	t := &faultyTx{store: s, mode: access.Mode}
	if err := t.step(ctx, begin, 1); err != nil {
		return err
	}
	err := errRerun
	for errors.Is(err, errRerun) {
		err = s.Store.Do(ctx, access, func(ctx context.Context, tx jobstore.Tx) error {
			t.Tx, t.steps = tx, []string{begin}
			if err := fn(ctx, t); err != nil || access.Mode != jobstore.Write {
				return err
			}
			return t.step(ctx, commit, 1)
		})
	}
	if err != nil {
		return err
	}
	return t.step(ctx, reply, 1)
}

// faultyTx makes a step of each statement that a node's firing depends on.
type faultyTx struct {
	jobstore.Tx
	store *faultyStore
	mode  jobstore.Mode
	steps []string
}

func (t *faultyTx) step(ctx context.Context, name string, rows int) error {
	if rows == 0 {
		return nil // an empty batch costs no statement
	}
	at := step{name: name, mode: t.mode, before: t.steps, rows: rows, tx: t.Tx}
	t.steps = append(t.steps, name)
	return t.store.pass(ctx, at)
}

func query[T any](ctx context.Context, t *faultyTx, name string, rows int, run func() (T, error)) (result T, err error) {
	if err := t.step(ctx, name, rows); err != nil {
		return result, err
	}
	return run()
}

func change[T any](ctx context.Context, t *faultyTx, name string, rows []T, run func(context.Context, []T) error) error {
	if err := t.step(ctx, name, len(rows)); err != nil {
		return err
	}
	return run(ctx, rows)
}

func (t *faultyTx) Token(ctx context.Context) (int64, error) {
	return query(ctx, t, "Token", 1, func() (int64, error) { return t.Tx.Token(ctx) })
}

// Each wrapper embeds the real table one level deeper than the methods that replace some of the table's.
type (
	realJobs     struct{ jobstore.Jobs }
	realTriggers struct{ jobstore.Triggers }
	realRuns     struct{ jobstore.Runs }
	realMisfires struct{ jobstore.Misfires }
	realNodes    struct{ jobstore.Nodes }
	realEntries  struct{ jobstore.Entries }
)

func (t *faultyTx) Jobs() jobstore.Jobs {
	return struct {
		table[string, jobstore.Job]
		realJobs
	}{table[string, jobstore.Job]{t, "Jobs", t.Tx.Jobs()}, realJobs{t.Tx.Jobs()}}
}

func (t *faultyTx) Misfires() jobstore.Misfires {
	return struct {
		table[int64, jobstore.Misfire]
		realMisfires
	}{table[int64, jobstore.Misfire]{t, "Misfires", t.Tx.Misfires()}, realMisfires{t.Tx.Misfires()}}
}

func (t *faultyTx) Nodes() jobstore.Nodes {
	return struct {
		table[string, jobstore.Node]
		realNodes
	}{table[string, jobstore.Node]{t, "Nodes", t.Tx.Nodes()}, realNodes{t.Tx.Nodes()}}
}

func (t *faultyTx) Entries(name jobstore.EntryTable) jobstore.Entries {
	return struct {
		table[string, jobstore.Entry]
		realEntries
	}{table[string, jobstore.Entry]{t, string(name), t.Tx.Entries(name)}, realEntries{t.Tx.Entries(name)}}
}

func (t *faultyTx) Triggers() jobstore.Triggers {
	inner := t.Tx.Triggers()
	return struct {
		table[string, jobstore.Trigger]
		queued[string, jobstore.Trigger]
		realTriggers
	}{table[string, jobstore.Trigger]{t, "Triggers", inner}, queued[string, jobstore.Trigger]{t, "Triggers", inner}, realTriggers{inner}}
}

func (t *faultyTx) Runs() jobstore.Runs {
	inner := t.Tx.Runs()
	return runs{table[int64, jobstore.Run]{t, "Runs", inner}, queued[int64, jobstore.Run]{t, "Runs", inner}, realRuns{inner}, t}
}

func (t *faultyTx) History() jobstore.History { return history{t.Tx.History(), t} }
func (t *faultyTx) Queues() jobstore.Queues   { return queues{t.Tx.Queues(), t} }

type table[K comparable, R any] struct {
	tx    *faultyTx
	name  string
	inner jobstore.Table[K, R]
}

func (t table[K, R]) Get(ctx context.Context, keys []K, lock jobstore.Lock) ([]R, error) {
	return query(ctx, t.tx, t.name+".Get", len(keys), func() ([]R, error) { return t.inner.Get(ctx, keys, lock) })
}

func (t table[K, R]) Insert(ctx context.Context, rows []R) error {
	return change(ctx, t.tx, t.name+".Insert", rows, t.inner.Insert)
}

func (t table[K, R]) Put(ctx context.Context, rows []R) error {
	return change(ctx, t.tx, t.name+".Put", rows, t.inner.Put)
}

func (t table[K, R]) Delete(ctx context.Context, keys []K) error {
	return change(ctx, t.tx, t.name+".Delete", keys, t.inner.Delete)
}

type queued[K comparable, R any] struct {
	tx    *faultyTx
	name  string
	inner jobstore.Queued[K, R]
}

func (q queued[K, R]) Take(ctx context.Context, lock jobstore.Lock, fronts ...jobstore.Range) ([]R, error) {
	return query(ctx, q.tx, q.name+".Take", len(fronts), func() ([]R, error) { return q.inner.Take(ctx, lock, fronts...) })
}

func (q queued[K, R]) Firsts(ctx context.Context, of []jobstore.Queue) ([]K, error) {
	return query(ctx, q.tx, q.name+".Firsts", len(of), func() ([]K, error) { return q.inner.Firsts(ctx, of) })
}

func (q queued[K, R]) Update(ctx context.Context, rows []R) error {
	return change(ctx, q.tx, q.name+".Update", rows, q.inner.Update)
}

type runs struct {
	table[int64, jobstore.Run]
	queued[int64, jobstore.Run]
	realRuns
	tx *faultyTx
}

func (r runs) Admit(ctx context.Context, lanes []jobstore.Queue) (jobstore.Admission, error) {
	return query(ctx, r.tx, "Runs.Admit", 1, func() (jobstore.Admission, error) { return r.Runs.Admit(ctx, lanes) })
}

func (r runs) Seated(ctx context.Context, lanes []jobstore.Queue) ([]jobstore.Seat, error) {
	return query(ctx, r.tx, "Runs.Seated", len(lanes), func() ([]jobstore.Seat, error) { return r.Runs.Seated(ctx, lanes) })
}

func (r runs) Owned(ctx context.Context, queue jobstore.Queue) ([]jobstore.Seat, error) {
	return query(ctx, r.tx, "Runs.Owned", 1, func() ([]jobstore.Seat, error) { return r.Runs.Owned(ctx, queue) })
}

func (r runs) Remove(ctx context.Context, claims []jobstore.Claim) (int, error) {
	return query(ctx, r.tx, "Runs.Remove", len(claims), func() (int, error) { return r.Runs.Remove(ctx, claims) })
}

type history struct {
	jobstore.History
	tx *faultyTx
}

func (h history) Append(ctx context.Context, rows []jobstore.Ended) error {
	return change(ctx, h.tx, "History.Append", rows, h.History.Append)
}

func (h history) Firing(ctx context.Context, slot jobstore.Instant, id int64) ([]jobstore.Ended, error) {
	return query(ctx, h.tx, "History.Firing", 1, func() ([]jobstore.Ended, error) { return h.History.Firing(ctx, slot, id) })
}

type queues struct {
	jobstore.Queues
	tx *faultyTx
}

func (q queues) Peek(ctx context.Context, at []jobstore.Queue) (jobstore.Clock, []jobstore.Front, error) {
	if err := q.tx.step(ctx, "Queues.Peek", 1); err != nil {
		return jobstore.Clock{}, nil, err
	}
	return q.Queues.Peek(ctx, at)
}
