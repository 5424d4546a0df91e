//go:build unix

package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// The ledger is a file to which each command adds a line as it starts, so it shows what really ran,
// whatever the database says.
const record = `printf '{"Job":"%s","FireID":"%s","Slot":"%s","Attempt":%s,"Node":"%s","Shard":%s,"Shards":%s}\n' ` +
	`$QUARTZ_JOB $QUARTZ_FIRE_ID $QUARTZ_SCHEDULED_AT $QUARTZ_ATTEMPT $QUARTZ_NODE ${QUARTZ_SHARD:-0} ${QUARTZ_SHARDS:-0} >>ledger`

type start struct {
	Job, FireID, Node      string
	Slot                   time.Time
	Attempt, Shard, Shards int
}

type starts []start

// addToLedger is for the processes that are copies of the test binary.
func addToLedger[T any](entry T) error {
	ledger, err := os.OpenFile("ledger", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(ledger).Encode(entry), ledger.Close())
}

func readLedger[T any](c *cluster) []T {
	text, err := os.ReadFile(filepath.Join(c.dir, "ledger"))
	if !os.IsNotExist(err) {
		require.NoError(c, err)
	}
	return decodeLines[T](c, text)
}

func (c *cluster) ledger() starts { return readLedger[start](c) }

func (s starts) where(keep func(start) bool) starts {
	return slices.DeleteFunc(slices.Clone(s), func(s start) bool { return !keep(s) })
}

func (s starts) of(job string) starts { return s.where(func(s start) bool { return s.Job == job }) }

func (s starts) on(n *node) starts { return s.where(func(s start) bool { return s.Node == n.id }) }

func (s starts) firing(id string) starts {
	return s.where(func(s start) bool { return s.FireID == id })
}

func (s starts) nodes() (ids []string) {
	for _, start := range s {
		ids = append(ids, start.Node)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// awaitStarts waits until a job has started at least so often.
func (c *cluster) awaitStarts(job string, count int) starts {
	c.Helper()
	c.await(job+" to start", func() bool { return len(c.ledger().of(job)) >= count })
	return c.ledger().of(job)
}

// gate holds up the commands that run "read _ <gate", until the returned function is called.
func (c *cluster) gate() (open func()) {
	path := filepath.Join(c.dir, "gate")
	require.NoError(c, syscall.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	require.NoError(c, err)
	c.Cleanup(func() { _ = pipe.Close() })
	return func() {
		_, err := pipe.Write(bytes.Repeat([]byte("\n"), 500))
		require.NoError(c, err)
	}
}
