//go:build unix

package cluster

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
)

func TestRollingDeployAndRollback(t *testing.T) {
	eachEngine(t, func(c *cluster) {
		c.write("v1.yaml", "- name: both\n  every: 300ms\n  command: RECORD\n- name: only-v1\n  every: 200ms\n  command: RECORD\n")
		c.write("v2.yaml", "- name: both\n  every: 400ms\n  command: RECORD\n- name: only-v2\n  every: 200ms\n  command: RECORD\n")
		stored := func(key string) scheduler.Trigger {
			trigger, err := c.client.Triggers().Get(c.ctx, key)
			require.NoError(c, err)
			return trigger
		}
		keepFiring := func(jobs ...string) {
			before := c.ledger()
			for _, job := range jobs {
				c.awaitStarts(job, len(before.of(job))+4)
			}
		}
		awaitRetired := func(key string) {
			c.await(key+" to be retired", func() bool { return stored(key).Status.State == scheduler.TriggerRetired })
		}

		c.serve("v1.yaml", "v1a v1b")
		keepFiring("both", "only-v1")
		c.serve("v2.yaml", "v2a")
		c.node("v1a").stop()
		c.serve("v1.yaml", "v1c")
		keepFiring("both", "only-v1", "only-v2")
		assert.Equal(c, "every 400ms", stored("both").Schedule.String(), "an old node that restarts reverts nothing")

		c.node("v1b").stop()
		c.node("v1c").stop()
		awaitRetired("only-v1")
		keepFiring("both", "only-v2")

		c.serve("v1.yaml", "v1d")
		keepFiring("both", "only-v1", "only-v2")
		c.node("v2a").kill()
		awaitRetired("only-v2")
		assert.Equal(c, "every 300ms", stored("both").Schedule.String())
		keepFiring("both", "only-v1")
		c.node("v1d").stop()

		for _, n := range c.nodes {
			for _, line := range n.logged("started") {
				assert.Contains(c, []string{"both", "only-" + n.name[:2]}, line.Job, "node %s took a job that its file lacks", n.name)
			}
			assert.Empty(c, append(n.logged("failed"), n.logged("retried")...))
		}
	})
}

func TestSignalsDrainAndThenHandBack(t *testing.T) {
	eachEngine(t, func(c *cluster) {
		open := c.gate()
		c.write("jobs.yaml", "- name: finishes\n  command: RECORD; read _ <gate\n"+
			"- name: lingers\n  command: RECORD; case $QUARTZ_NODE in first*) sleep 1000;; esac\n")
		c.serve("jobs.yaml", "first", longLease, "--drain=1h")
		finishes, lingers, first := c.fire("finishes"), c.fire("lingers"), c.node("first")
		c.awaitStarts("finishes", 1)
		c.awaitStarts("lingers", 1)

		first.signal(syscall.SIGINT)
		c.await("the drain to begin", func() bool { return strings.Contains(string(first.output()), "interrupt again") })
		open()
		assert.Equal(c, scheduler.RunSucceeded, c.wait(finishes).State)
		assert.False(c, first.hasExited())
		first.stop()

		c.serve("jobs.yaml", "second", longLease)
		assert.Equal(c, 1, c.wait(lingers).Attempt, "a hand-back spends no attempt")
		assert.Equal(c, []scheduler.RunState{scheduler.RunHandedBack, scheduler.RunSucceeded}, c.states(lingers))
	})
}
