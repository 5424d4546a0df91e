//go:build unix

package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

// nodeVariable makes the test binary a node for long jobs, under the variable's value as its name.
const nodeVariable = "QUARTZ_TEST_NODE"

var longJob = scheduler.NewKind[string]("long")

// balanceTiming has a long poll, which quartzctl serve cannot be given. A node takes what its peers have left
// for two polls, and on a busy machine they need longer than the default. It still looks for work at each check-in.
var balanceTiming = scheduler.Timing{Poll: patience, CheckIn: 500 * time.Millisecond, Lease: 10 * time.Second}

// serveLongJobs runs jobs that never end by themselves, until its standard input closes.
func serveLongJobs(name string) error {
	ctx, logger := untilInputEnds(), slog.New(slog.NewJSONHandler(os.Stdout, nil))
	store, err := urlstore.Open(ctx, os.Getenv("QUARTZ_DB"))
	if err != nil {
		return err
	}
	defer store.Close()
	node, err := scheduler.NewNode(store, scheduler.Config{
		Name: name, Workers: 1000, Timing: balanceTiming, Drain: time.Millisecond, Logger: logger,
		Handlers: []scheduler.Handler{longJob.Handle(func(ctx context.Context, run *scheduler.Run[string]) error {
			if err := addToLedger(start{FireID: run.FireID, Node: run.Node}); err != nil {
				return err
			}
			<-ctx.Done()
			return ctx.Err()
		})},
	})
	if err != nil {
		return err
	}
	go func() {
		<-node.Ready()
		logger.Info("serving", "node", node.ID())
	}()
	return node.Run(ctx)
}

func TestLongJobsAreBalanced(t *testing.T) {
	eachEngine(t, func(c *cluster) {
		spawn := func(name string) *process {
			p, _ := c.spawnSelf(nodeVariable, name)
			return p
		}
		jobs := make([]scheduler.Job, 300)
		for i := range jobs {
			// Without a patience of its own, a slow start would put off a job's recovery.
			jobs[i] = longJob.Job(fmt.Sprint("job", i), "", scheduler.JobOptions{Patience: balanceTiming.Lease},
				scheduler.Trigger{Schedule: trigger.At(time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC))})
		}
		require.NoError(c, c.store.Migrate(c.ctx))
		_, err := c.client.Groups().Pause(c.ctx, "", "until all nodes are up")
		require.NoError(c, err)
		require.NoError(c, c.client.Jobs().Create(c.ctx, jobs...))
		c.addNodes("a b c", spawn)
		require.NoError(c, c.client.Groups().Resume(c.ctx, "", scheduler.ResumeOptions{}))

		c.await("all jobs to start", func() bool { return len(c.ledger()) >= len(jobs) })
		for _, n := range c.nodes {
			assert.LessOrEqual(c, len(c.ledger().on(n)), len(jobs)/3*3/2, "node %s", n.name)
		}

		orphans := c.ledger().on(c.node("a"))
		c.addNodes("d", spawn)
		c.node("a").kill()
		c.await("the dead node's jobs to start again", func() bool {
			all := c.ledger()
			return !slices.ContainsFunc(orphans, func(s start) bool { return len(all.firing(s.FireID)) < 2 })
		})
		assert.Greater(c, len(c.ledger().on(c.node("d"))), len(orphans)/2, "the idle node takes most")
		for _, n := range c.nodes {
			c.Logf("%s started %d", n.name, len(c.ledger().on(n)))
		}
	})
}
