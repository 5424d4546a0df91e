//go:build unix

package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
)

func TestThreeNodesRunEachSlotOnce(t *testing.T) {
	eachEngine(t, func(c *cluster) {
		const jobs, seconds = 20, 6
		var file strings.Builder
		for i := range jobs {
			fmt.Fprintf(&file, "- name: job%d\n  cron: '* * * * * ?'\n  command: RECORD\n", i)
		}
		c.write("jobs.yaml", file.String())
		c.serve("jobs.yaml", "a b c", longLease) // they race to create the tables
		for i := range jobs {
			c.awaitStarts(fmt.Sprint("job", i), 1)
		}
		c.awaitStarts("job0", len(c.ledger().of("job0"))+seconds)
		c.await("every node to have run something", func() bool { return len(c.ledger().nodes()) == 3 })
		for _, n := range c.nodes {
			n.stop()
		}

		ledger, fireIDs := c.ledger(), map[string]bool{}
		for i := range jobs {
			runs := ledger.of(fmt.Sprint("job", i))
			for k, run := range runs {
				require.Equal(c, runs[0].Slot.Add(time.Duration(k)*time.Second), run.Slot, "a duplicate or a gap in %s", run.Job)
				assert.Equal(c, 1, run.Attempt)
				fireIDs[run.FireID] = true
			}
		}
		assert.Len(c, fireIDs, len(ledger))
		for _, n := range c.nodes {
			assert.Len(c, n.logged("started"), len(ledger.on(n)))
			assert.Len(c, n.logged("succeeded"), len(ledger.on(n)))
			for _, line := range n.logged("started") {
				assert.False(c, line.Time.Before(line.ScheduledAt), "%s started at %s for %s", line.Job, line.Time, line.ScheduledAt)
			}
		}
		assert.Empty(c, list[scheduler.Misfire](c, "misfires"))
	})
}

func TestAKilledNodesFiringRunsElsewhere(t *testing.T) {
	eachEngine(t, func(c *cluster) {
		open := c.gate()
		c.write("jobs.yaml", "- name: long\n  command: RECORD; read _ <gate\n")
		c.serve("jobs.yaml", "a b c")
		id := c.fire("long")
		first := c.awaitStarts("long", 1)[0]
		killed := time.Now()
		c.node(first.Node).kill()

		second := c.awaitStarts("long", 2)[1]
		c.Logf("failover on %s took %s", c.db.Engine, c.node(second.Node).logged("started")[0].Time.Sub(killed).Round(time.Millisecond))
		assert.Equal(c, id, first.FireID)
		assert.Equal(c, start{Job: "long", FireID: id, Slot: first.Slot, Attempt: 2, Node: second.Node}, second)
		assert.NotEqual(c, first.Node, second.Node)
		open()
		c.wait(id)
		assert.Equal(c, []scheduler.RunState{scheduler.RunRecovered, scheduler.RunSucceeded}, c.states(id))
	})
}

func TestMisfirePoliciesAfterAnOutage(t *testing.T) {
	const all = -1
	kept := map[string]int{"skip": 0, "fire-once": 1, "fire-last-3": 3, "fire-all": all}
	eachEngine(t, func(c *cluster) {
		var file strings.Builder
		for policy := range kept {
			fmt.Fprintf(&file, "- name: %s\n  misfire: %s\n  misfire_threshold: 3s\n  cron: '* * * * * ?'\n  command: RECORD\n",
				policy, strings.Replace(policy, "-3", " 3", 1))
		}
		c.write("jobs.yaml", file.String())
		c.serve("jobs.yaml", "a b", longLease)
		for job := range kept {
			c.awaitStarts(job, 1)
		}
		c.node("a").stop()
		c.node("b").stop()
		inOutage := time.Now().Truncate(time.Second).Add(2 * time.Second)
		time.Sleep(time.Until(inOutage.Add(4 * time.Second)))
		c.serve("jobs.yaml", "c d", longLease)
		back := time.Now()
		for job := range kept {
			c.await(job+" to be back on time", func() bool {
				return len(c.ledger().of(job).where(func(s start) bool { return s.Slot.After(back) })) > 0
			})
		}
		c.node("c").stop()
		c.node("d").stop()

		misfires := list[scheduler.Misfire](c, "misfires")
		for job, keeps := range kept {
			runs := c.ledger().of(job)
			missed := slices.DeleteFunc(slices.Clone(misfires), func(m scheduler.Misfire) bool { return m.Job != job })
			accountForEverySecond(c, runs, missed)
			outage := slices.IndexFunc(missed, func(m scheduler.Misfire) bool { return !m.First.After(inOutage) && !m.Last.Before(inOutage) })
			if keeps == all {
				assert.Empty(c, missed)
			} else if assert.GreaterOrEqual(c, outage, 0, "%s has no record of the outage: %+v", job, missed) {
				m := missed[outage]
				assert.Equal(c, keeps, int(m.RecordedAt.Sub(m.Last)/time.Second), "the overdue slots that %s kept: %+v", job, m)
			}
		}
	})
}

// accountForEverySecond checks that each slot from the first run to the last either ran or is recorded, once.
func accountForEverySecond(c *cluster, runs starts, missed []scheduler.Misfire) {
	seen := map[int64]int{}
	for _, run := range runs {
		seen[run.Slot.Unix()]++
	}
	for _, m := range missed {
		assert.Equal(c, m.Last.Unix()-m.First.Unix()+1, m.Count)
		for slot := m.First.Unix(); slot <= m.Last.Unix(); slot++ {
			seen[slot]++
		}
	}
	for slot := runs[0].Slot; !slot.After(runs[len(runs)-1].Slot); slot = slot.Add(time.Second) {
		assert.Equal(c, 1, seen[slot.Unix()], "%s at %s", runs[0].Job, slot)
	}
}
