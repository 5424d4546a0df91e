package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/locks"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Locks is a client's view of named locks, which exclude each other across processes and need no node.
type Locks struct{ c *Client }

// LockOptions adjust how a lock is held.
type LockOptions struct {
	// Also names up to 100 more locks, to be taken together with the first. That never deadlocks.
	Also []string
	// MinHold keeps the locks from passing on for this long after they are taken, even if the function
	// returns sooner or its process dies.
	MinHold time.Duration
	// Lease is how long after its holder falls silent a lock may pass on. The default is 5 s.
	Lease time.Duration
	// Holder is shown in listings. The default is the host's name and the process id.
	Holder string
}

// Do waits for a lock, in order of arrival, and calls fn while it holds and renews it. token is a fencing
// token, greater than that of every earlier holder. If renewal fails, fn's context ends with [ErrLockLost]
// before the lock can pass on.
//
// A call whose context comes from fn's re-enters the locks held there, and waits only for other names.
// Like any nested locking, that can deadlock: prefer LockOptions.Also.
func (l Locks) Do(ctx context.Context, name string, options LockOptions, fn func(ctx context.Context, token int64) error) error {
	_, err := l.do(ctx, name, options, true, fn)
	return err
}

// TryDo is Do that does not wait for a live holder or waiter, and reports whether it called fn. If the
// holder looks dead, it watches it for one lease to be sure, and then takes over.
func (l Locks) TryDo(ctx context.Context, name string, options LockOptions, fn func(ctx context.Context, token int64) error) (bool, error) {
	return l.do(ctx, name, options, false, fn)
}

// heldLocks is the context key of the locks held on a store, by name.
type heldLocks struct{ store jobstore.Store }

type heldLock struct {
	token int64
	scope context.Context // ends when the lock is no longer held
}

func (l Locks) do(ctx context.Context, name string, options LockOptions, wait bool, fn func(context.Context, int64) error) (bool, error) {
	names := sortedSet(append([]string{name}, options.Also...))
	if err := options.check(names); err != nil {
		return false, err
	}
	key := heldLocks{l.c.given}
	held, _ := ctx.Value(key).(map[string]heldLock)
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return held[name].scope != nil && held[name].scope.Err() == nil })
	if len(missing) == 0 {
		return true, fn(ctx, held[name].token)
	}
	if options.Holder == "" {
		host, _ := os.Hostname()
		options.Holder = fmt.Sprintf("%s:%d", host, os.Getpid())
	}
	claim := &locks.Claim{Engine: l.c.own, Names: missing, Holder: options.Holder, Lease: cmp.Or(options.Lease, 5*time.Second), MinHold: options.MinHold}
	defer func() {
		if err := claim.Release(ctx); err != nil {
			l.c.logger.Warn("could not release a lock; it passes on after its lease", "lock", name, "error", err)
		}
	}()
	asked := time.Now()
	if taken, err := claim.Acquire(ctx, wait); !taken {
		return false, err
	}
	called := false
	err := claim.Hold(ctx, func(ctx context.Context) error {
		defer func(got time.Time) { l.c.events.publish(LockReleased{missing, got.Sub(asked), time.Since(got)}) }(time.Now())
		inner := map[string]heldLock{}
		maps.Copy(inner, held)
		for _, name := range missing {
			inner[name] = heldLock{claim.Token, ctx}
		}
		called = true
		return fn(context.WithValue(ctx, key, inner), inner[name].token)
	})
	return called, err
}

func (o *LockOptions) check(names []string) error {
	const most = 100
	if len(o.Also) > most {
		return fmt.Errorf("the list of locks is %w: the limit is %d more names", ErrTooLarge, most)
	}
	if o.Lease != 0 && o.Lease < 100*time.Millisecond {
		return invalid("lease", "%s is less than 100ms", o.Lease)
	}
	return cmp.Or(checkKeys("lock name", names...), model.CheckPrefix("holder", o.Holder), notNegative("minimum hold", o.MinHold))
}

// LockInfo is a lock that is held or waited for.
type LockInfo struct {
	Name string `json:"name"`
	// Holder and Token are empty for the moment in which the lock passes on.
	Holder    string    `json:"holder,omitzero"`
	Token     int64     `json:"token,omitzero"`
	Since     time.Time `json:"since,omitzero"`
	RenewedAt time.Time `json:"renewed_at,omitzero"`
	// HeldUntil is the end of a minimum hold that has not passed.
	HeldUntil time.Time `json:"held_until,omitzero"`
	// Waiters are in the order in which they will be served.
	Waiters []string `json:"waiters,omitempty"`
}

func readLock(entry *jobstore.Entry, now jobstore.Instant) (LockInfo, bool) {
	queue, info := locks.ReadQueue(entry, now), LockInfo{Name: entry.Key}
	for _, r := range queue.Requests {
		if r.Token == 0 {
			info.Waiters = append(info.Waiters, r.Holder)
			continue
		}
		if info.Holder, info.Token, info.Since, info.RenewedAt = r.Holder, r.Token, r.Since.Time(), r.BeatAt.Time(); r.Until > now {
			info.HeldUntil = r.Until.Time()
		}
	}
	return info, len(queue.Requests) > 0
}

// Get returns a lock, or [ErrNotFound] if it is free.
func (l Locks) Get(ctx context.Context, name string) (LockInfo, error) {
	return getEntry(ctx, l.c, jobstore.Locks, "lock", name, readLock)
}

// List yields the locks in use whose names have a prefix, in the order of their names.
func (l Locks) List(ctx context.Context, prefix string) iter.Seq2[LockInfo, error] {
	return listEntries(ctx, l.c, jobstore.Locks, prefix, readLock)
}

// Release takes a lock from its holder, and ends any minimum hold. The holder's context ends at its next
// renewal, and the lock passes on once it has let go, or a lease later.
func (l Locks) Release(ctx context.Context, name string) error {
	if err := checkKeys("lock name", name); err != nil {
		return err
	}
	return locks.Revoke(ctx, l.c.own, name)
}
