package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
)

func nothing(context.Context, int64) error { return nil }

// hold takes a lock in the background. It returns the holder's context, and a function that lets go.
func hold(t *testing.T, locks scheduler.Locks, name string, options scheduler.LockOptions) (context.Context, func()) {
	t.Helper()
	held, release, done := make(chan context.Context), make(chan struct{}), make(chan error, 1)
	go func() {
		done <- locks.Do(t.Context(), name, options, func(ctx context.Context, _ int64) error {
			held <- ctx
			<-release
			return nil
		})
	}()
	letGo := sync.OnceFunc(func() {
		close(release)
		assert.NoError(t, <-done)
	})
	t.Cleanup(letGo)
	return rig.Receive(t, held), letGo
}

func TestLocksExcludeWithoutDeadlockAndTokensGrow(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		names := []string{"a", "b", "c"}
		var inside [3]peak
		var last [3]atomic.Int64
		var workers sync.WaitGroup
		for worker := range 6 {
			first, second := worker%3, (worker+1+worker/3)%3
			workers.Go(func() {
				for range 5 {
					assert.NoError(t, r.Locks().Do(t.Context(), names[first], scheduler.LockOptions{Also: names[second : second+1], Lease: time.Minute}, func(_ context.Context, token int64) error {
						for _, i := range []int{first, second} {
							assert.Greater(t, token, last[i].Swap(token))
							inside[i].during(time.Millisecond)
						}
						return nil
					}))
				}
			})
		}
		workers.Wait()
		for i := range inside {
			assert.Equal(t, 1, inside[i].value())
		}
		left, err := scheduler.Collect(r.Locks().List(t.Context(), ""))
		require.NoError(t, err)
		assert.Empty(t, left)
	})
}

func TestLockWaitersAreServedInOrder(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		_, letGo := hold(t, r.Locks(), "l", scheduler.LockOptions{Holder: "first"})
		served := make(chan int, 4)
		var waiters sync.WaitGroup
		for i := range cap(served) {
			waiters.Go(func() {
				assert.NoError(t, r.Locks().Do(t.Context(), "l", scheduler.LockOptions{Holder: fmt.Sprint(i)}, func(context.Context, int64) error {
					served <- i
					return nil
				}))
			})
			rig.Until(t, "the waiter has joined", func() bool {
				info, err := r.Locks().Get(t.Context(), "l")
				require.NoError(t, err)
				return info.Holder == "first" && len(info.Waiters) == i+1
			})
		}
		impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		assert.ErrorIs(t, r.Locks().Do(impatient, "l", scheduler.LockOptions{}, nothing), context.DeadlineExceeded)
		letGo()
		waiters.Wait()
		for i := range cap(served) {
			assert.Equal(t, i, <-served)
		}
	})
}

func TestLockReentryMinimumHoldAndRelease(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx, locks := t.Context(), r.Locks()
		try := func(ctx context.Context) bool {
			called, err := locks.TryDo(ctx, "l", scheduler.LockOptions{}, nothing)
			require.NoError(t, err)
			return called
		}
		inside, letGo := hold(t, locks, "l", scheduler.LockOptions{MinHold: time.Hour})
		assert.True(t, try(inside))
		assert.False(t, try(ctx))
		letGo()
		assert.False(t, try(ctx), "the minimum hold goes on")
		require.NoError(t, locks.Release(ctx, "l"))
		assert.True(t, try(ctx))
		assert.ErrorIs(t, locks.Release(ctx, "l"), scheduler.ErrNotFound)

		inside, letGo = hold(t, locks, "l", scheduler.LockOptions{})
		require.NoError(t, locks.Release(ctx, "l"))
		rig.Receive(t, inside.Done())
		assert.ErrorIs(t, context.Cause(inside), scheduler.ErrLockLost)
		letGo()
		assert.Panics(t, func() {
			_ = locks.Do(ctx, "l", scheduler.LockOptions{}, func(context.Context, int64) error { panic("boom") })
		})
		assert.True(t, try(ctx))
	})
}

// severable is a store that a test can cut off.
type severable struct {
	jobstore.Store
	cut atomic.Bool
}

func (s *severable) Do(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	if s.cut.Load() {
		return errors.New("cut off")
	}
	return s.Store.Do(ctx, access, fn)
}

func TestCutOffHolderIsCancelledBeforeTheLockPasses(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		store := &severable{Store: r.Store()}
		client, err := scheduler.NewClient(store, scheduler.ClientConfig{})
		require.NoError(t, err)
		inside, _ := hold(t, client.Locks(), "l", scheduler.LockOptions{Lease: 2 * time.Second})
		store.cut.Store(true)
		rig.Until(t, "the lock has passed on", func() bool {
			called, err := r.Locks().TryDo(t.Context(), "l", scheduler.LockOptions{}, func(context.Context, int64) error {
				assert.ErrorIs(t, context.Cause(inside), scheduler.ErrLockLost)
				return nil
			})
			require.NoError(t, err)
			return called
		})
	})
}
