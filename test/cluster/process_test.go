//go:build unix

package cluster

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
)

// startFamily has node a run a command with grandchildren, none of which heeds SIGTERM. It returns the
// fire id, and a function that waits until all are dead.
func startFamily(c *cluster) (fireID string, awaitDeath func()) {
	// A read of this pipe ends once every process that has it open is dead.
	path := filepath.Join(c.dir, "alive")
	require.NoError(c, syscall.Mkfifo(path, 0o600))
	closed := make(chan error, 1)
	go func() {
		_, err := os.ReadFile(path)
		closed <- err
	}()
	c.write("jobs.yaml", "- name: family\n  command: test -p alive || exit 0; trap '' TERM HUP; exec 3>alive; rm alive;"+
		" (sleep 200; true) & echo up; sleep 200; true\n")
	c.serve("jobs.yaml", "a")
	fireID = c.fire("family")
	c.await("the command to start", func() bool { return len(c.node("a").logged("output")) > 0 })
	require.Empty(c, closed)
	return fireID, func() {
		c.await("the command's grandchildren to die", func() bool { return len(closed) > 0 })
		require.NoError(c, <-closed)
	}
}

func TestCommandsEndWithAKilledNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t, dbtest.SQLite)
	_, awaitDeath := startFamily(c)
	c.node("a").kill()
	awaitDeath()
}

func TestCommandsEndWhenContactIsLost(t *testing.T) {
	t.Parallel()
	c := newCluster(t, dbtest.SQLite)
	id, awaitDeath := startFamily(c)
	writer, err := c.db.SQL(t).Conn(c.ctx)
	require.NoError(t, err)
	defer writer.Close()
	c.await("the write lock, without which the node cannot check in", func() bool {
		_, err := writer.ExecContext(c.ctx, "BEGIN IMMEDIATE")
		return err == nil
	})
	locked := time.Now()
	awaitDeath()
	t.Logf("the command was dead %s after the database was locked", time.Since(locked).Round(time.Millisecond))

	_, err = writer.ExecContext(c.ctx, "ROLLBACK")
	require.NoError(t, err)
	assert.Equal(t, 1, c.wait(id).Attempt)
	assert.Equal(t, []scheduler.RunState{scheduler.RunHandedBack, scheduler.RunSucceeded}, c.states(id))
}
