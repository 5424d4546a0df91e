//go:build unix

package cluster

import (
	"context"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/scheduler"
)

// holderVariable makes the test binary a process that holds a lock, under the variable's value as its name.
const holderVariable = "QUARTZ_TEST_LOCK_HOLDER"

const lockName = "migration"

type lockEvent struct {
	Holder, Did string
	Token       int64
}

// holdLock takes the lock and keeps it until its standard input closes.
func holdLock(holder string) error {
	store, err := urlstore.Open(context.Background(), os.Getenv("QUARTZ_DB"))
	if err != nil {
		return err
	}
	defer store.Close()
	client, err := scheduler.NewClient(store, scheduler.ClientConfig{})
	if err != nil {
		return err
	}
	told := untilInputEnds()
	return client.Locks().Do(context.Background(), lockName, scheduler.LockOptions{Holder: holder}, func(ctx context.Context, token int64) error {
		note := func(did string) error { return addToLedger(lockEvent{holder, did, token}) }
		if err := note("enter"); err != nil {
			return err
		}
		select {
		case <-told.Done():
			return note("leave")
		case <-ctx.Done():
			return note("lose")
		}
	})
}

func TestNamedLocksPassOnInOrder(t *testing.T) {
	eachEngine(t, func(c *cluster) {
		require.NoError(c, c.store.Migrate(c.ctx))
		contend := func(name string) (holder *process, leave io.Closer) {
			holder, leave = c.spawnSelf(holderVariable, name)
			c.await(name+" to hold the lock or wait for it", func() bool {
				lock, _ := c.client.Locks().Get(c.ctx, lockName)
				return lock.Holder == name || slices.Contains(lock.Waiters, name)
			})
			return holder, leave
		}
		awaitEvents := func(count int) {
			c.await("the lock to pass on", func() bool { return len(readLedger[lockEvent](c)) >= count })
		}

		killed, _ := contend("killed")
		awaitEvents(1)
		_, leaveSecond := contend("second")
		quitter, _ := contend("quitter")
		contend("evicted")
		locks := list[scheduler.LockInfo](c, "locks")
		require.Len(c, locks, 1)
		assert.Equal(c, "killed", locks[0].Holder)
		assert.Equal(c, []string{"second", "quitter", "evicted"}, locks[0].Waiters)
		took, err := c.client.Locks().TryDo(c.ctx, lockName, scheduler.LockOptions{}, func(context.Context, int64) error { return nil })
		require.NoError(c, err)
		assert.False(c, took)

		killed.kill()
		quitter.kill()
		last, leaveLast := contend("last")
		awaitEvents(2)
		require.NoError(c, leaveSecond.Close())
		awaitEvents(4)
		output, err := c.quartzctl("locks", "release", lockName).CombinedOutput()
		require.NoError(c, err, "%s", output)
		awaitEvents(6)
		require.NoError(c, leaveLast.Close())
		last.awaitSuccess()

		var story []string
		var token int64
		for _, event := range readLedger[lockEvent](c) {
			if story = append(story, event.Holder+" "+event.Did); event.Did == "enter" {
				assert.Greater(c, event.Token, token)
				token = event.Token
			}
		}
		assert.Equal(c, []string{"killed enter", "second enter", "second leave", "evicted enter", "evicted lose", "last enter", "last leave"}, story)
		assert.Empty(c, list[scheduler.LockInfo](c, "locks"))
	})
}
