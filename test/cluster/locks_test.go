//go:build unix

package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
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
func holdLock(holder string) int {
	err := func() error {
		store, err := urlstore.Open(context.Background(), os.Getenv("QUARTZ_DB"))
		if err != nil {
			return err
		}
		defer store.Close()
		client, err := scheduler.NewClient(store, scheduler.ClientConfig{})
		if err != nil {
			return err
		}
		ledger, err := os.OpenFile("ledger", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		defer ledger.Close()
		told, tell := context.WithCancel(context.Background())
		go func() {
			defer tell()
			_, _ = io.Copy(io.Discard, os.Stdin)
		}()
		return client.Locks().Do(context.Background(), lockName, scheduler.LockOptions{Holder: holder}, func(ctx context.Context, token int64) error {
			note := func(did string) { fmt.Fprintf(ledger, `{"Holder":%q,"Did":%q,"Token":%d}`+"\n", holder, did, token) }
			note("enter")
			select {
			case <-told.Done():
				note("leave")
			case <-ctx.Done():
				note("lose")
			}
			return nil
		})
	}()
	if err != nil && !errors.Is(err, scheduler.ErrLockLost) {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func TestNamedLocksPassOnInOrder(t *testing.T) {
	eachEngine(t, func(c *cluster) {
		require.NoError(c, c.store.Migrate(c.ctx))
		self, err := os.Executable()
		require.NoError(c, err)
		contend := func(name string) (holder *process, leave io.Closer) {
			cmd := exec.Command(self)
			cmd.Dir, cmd.Env = c.dir, append(os.Environ(), holderVariable+"="+name, "QUARTZ_DB="+c.db.URL)
			leave, err := cmd.StdinPipe()
			require.NoError(c, err)
			holder = c.spawn(name, cmd)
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
