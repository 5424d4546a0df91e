//go:build unix

package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
)

// Jobs here set their patience to the lease, or a slow start would put off their recovery.

func TestShardsRecoverOneByOne(t *testing.T) {
	eachEngine(t, func(c *cluster) {
		const shards = 6
		open := c.gate()
		c.write("jobs.yaml", "- name: sharded\n  shards: 6\n  patience: 5s\n  command: RECORD; read _ <gate\n")
		c.serve("jobs.yaml", "a b", "--workers=4") // or one would take all, if the other were slow to come
		id := c.fire("sharded")
		parts := c.awaitStarts("sharded", shards)
		require.Len(c, parts.nodes(), 2)
		numbers := map[string]int{}
		for _, part := range parts {
			assert.Equal(c, shards, part.Shards)
			numbers[part.FireID] = part.Shard
		}
		require.Equal(c, []int{0, 1, 2, 3, 4, 5}, slices.Sorted(maps.Values(numbers)), "each has a number and a fire id of its own")

		c.node("a").kill()
		c.serve("jobs.yaml", "c")
		orphans := parts.on(c.node("a"))
		for _, again := range c.awaitStarts("sharded", shards+len(orphans))[shards:] {
			require.Len(c, orphans.firing(again.FireID), 1)
			assert.Equal(c, numbers[again.FireID], again.Shard)
			assert.Equal(c, 2, again.Attempt)
		}
		assert.Equal(c, []scheduler.RunState{scheduler.RunRunning}, c.states(id))
		open()
		assert.Equal(c, scheduler.RunSucceeded, c.wait(id).State)
		assert.Len(c, c.ledger(), shards+len(orphans))
	})
}

func TestBroadcastReachesEachLiveNode(t *testing.T) {
	eachEngine(t, func(c *cluster) {
		open := c.gate()
		c.write("jobs.yaml", "- name: all\n  broadcast: true\n  patience: 5s\n  command: RECORD; read _ <gate\n")
		c.serve("jobs.yaml", "a b c")
		id := c.fire("all")
		parts := c.awaitStarts("all", 3)
		require.Len(c, parts.nodes(), 3)

		c.node("a").kill()
		c.serve("jobs.yaml", "d")
		open()
		assert.Equal(c, scheduler.RunLost, c.wait(parts.on(c.node("a"))[0].FireID).State)
		assert.NotEqual(c, scheduler.RunSucceeded, c.wait(id).State)
		require.Len(c, c.ledger(), 3, "the dead node's part is not replaced")

		assert.Equal(c, scheduler.RunSucceeded, c.wait(c.fire("all")).State)
		require.Len(c, c.ledger(), 6)
		assert.ElementsMatch(c, []string{c.node("b").id, c.node("c").id, c.node("d").id}, c.ledger()[3:].nodes())
	})
}

func TestLabelsChooseTheNode(t *testing.T) {
	eachEngine(t, func(c *cluster) {
		c.write("jobs.yaml", "- name: render\n  every: 300ms\n  labels: [gpu, eu]\n  command: RECORD\n")
		c.serve("jobs.yaml", "partial", "--label=gpu")
		awaitNoNode := func() {
			c.await("the trigger to say that it lacks a node", func() bool {
				why, err := c.client.Triggers().Explain(c.ctx, "render", time.Time{})
				require.NoError(c, err)
				return why.Cause == "no-node"
			})
		}
		awaitNoNode()
		require.Empty(c, c.ledger())

		c.serve("jobs.yaml", "first", "--label=gpu", "--label=eu")
		c.awaitStarts("render", 2)
		c.node("first").kill()
		awaitNoNode()
		c.serve("jobs.yaml", "second", "--label=eu,gpu,ssd")
		c.await("the new node to take over", func() bool { return len(c.ledger().on(c.node("second"))) > 1 })
		assert.Empty(c, c.ledger().on(c.node("partial")))
	})
}

func TestStickyJobsMoveOnlyWhenTheyMust(t *testing.T) {
	eachEngine(t, func(c *cluster) {
		const jobs = 16
		var file strings.Builder
		for i := range jobs {
			fmt.Fprintf(&file, "- {name: job%d, sticky: true, command: [\"true\"]}\n", i)
		}
		c.write("jobs.yaml", file.String())
		homes := func() (names []string) {
			var ids []string
			for i := range jobs {
				ids = append(ids, c.fire(fmt.Sprint("job", i)))
			}
			for _, id := range ids {
				names = append(names, c.node(c.wait(id).Node).name)
			}
			return names
		}
		c.serve("jobs.yaml", "a b c")
		before := homes()
		require.Subset(c, before, []string{"a", "b", "c"})
		require.Equal(c, before, homes())

		c.node("c").kill()
		without := homes()
		c.serve("jobs.yaml", "d")
		joined := homes()
		assert.NotContains(c, without, "c")
		assert.Contains(c, joined, "d")
		for i := range jobs {
			if before[i] != "c" {
				assert.Equal(c, before[i], without[i], "job%d moved although its node lives", i)
			}
			assert.Contains(c, []string{without[i], "d"}, joined[i], "job%d moved between old nodes", i)
		}
	})
}

func TestFollowUpsAndJoins(t *testing.T) {
	eachEngine(t, func(c *cluster) {
		open := c.gate()
		c.write("jobs.yaml", `
- name: quick
  at: &slot 2020-01-01T00:00:00Z
  command: RECORD
- name: slow
  at: *slot
  patience: 5s
  command: RECORD; read _ <gate
- name: broken
  at: *slot
  permanent_exit_codes: [3]
  command: exit 3
- name: joined
  after: [quick, slow]
  command: RECORD
- name: never-joined
  after: [quick, broken]
  command: RECORD
- name: alert
  after: [broken, slow]
  on: failure
  command: RECORD
- name: tidy
  after: joined
  on: end
  command: RECORD
`)
		c.serve("jobs.yaml", "a b")
		slow := c.awaitStarts("slow", 1)[0]
		c.wait(c.awaitStarts("quick", 1)[0].FireID)
		c.wait(c.awaitStarts("alert", 1)[0].FireID)
		c.node(slow.Node).kill()
		c.serve("jobs.yaml", "c")
		c.awaitStarts("slow", 2)
		assert.Empty(c, c.ledger().of("joined"))

		open()
		c.wait(c.awaitStarts("tidy", 1)[0].FireID)
		for _, job := range []string{"joined", "alert", "tidy"} {
			if runs := c.ledger().of(job); assert.Len(c, runs, 1, job) {
				assert.Equal(c, slow.Slot, runs[0].Slot)
			}
		}
		assert.Empty(c, c.ledger().of("never-joined"))
		missed := list[scheduler.Misfire](c, "misfires")
		require.Len(c, missed, 1)
		assert.Equal(c, "never-joined", missed[0].Job)
		assert.Equal(c, scheduler.MisfireJoin, missed[0].Reason)
		assert.Contains(c, missed[0].Detail, "broken")
	})
}
