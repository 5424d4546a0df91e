package scenario

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/trigger"
)

// The nodes have a store each, so they learn of work only by polling, and one after another.
func TestFirstToPollTakesOnlyItsShare(t *testing.T) {
	t.Parallel()
	const nodes, each = 3, 20
	for name, schedule := range map[string]func(*cluster){
		"one-offs": func(c *cluster) { c.create(manyDue("", nodes*each)...) },
		"shards": func(c *cluster) {
			c.put(job("job", scheduler.JobOptions{Shards: nodes * each}, trigger.At(time.Now())))
		},
	} {
		t.Run(name, func(t *testing.T) {
			db := dbtest.New(t, dbtest.SQLite)
			synctest.Test(t, func(t *testing.T) {
				c, running := newCluster(t, db), newGate(t)
				c.fake = true
				for range nodes {
					c.start(scheduler.Config{}, running.body)
					time.Sleep(80 * time.Millisecond)
				}
				schedule(c)
				taken := map[string]int{}
				for _, call := range c.awaitCalls("", nodes*each) {
					taken[call.Node]++
				}
				assert.Equal(t, slices.Repeat([]int{each}, nodes), slices.Collect(maps.Values(taken)))
			})
		})
	}
}
