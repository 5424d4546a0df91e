package scenario

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

// rideOut runs two nodes through an outage, with runs that end during it and runs that outlast it.
func rideOut(t *testing.T, c *cluster, timing scheduler.Timing, options scheduler.JobOptions, age time.Duration, outage func(nodes []member, midway func())) {
	t.Helper()
	const each = 10
	during, after := newGate(t), newGate(t)
	options.Overlap = scheduler.OverlapAllow
	c.put(work.Job("long", "", options, append(manyDue("long/during/", each), manyDue("long/after/", each)...)...),
		job("tick", options, trigger.Every(time.Second)))
	slots, logs := c.gridOf("tick"), make([]logbook, 2)
	var nodes []member
	for i := range logs {
		nodes = append(nodes, c.start(scheduler.Config{Timing: timing, Workers: each + 5, Drain: rig.Patience, Logger: logs[i].logger()}, func(_ context.Context, r *run) error {
			if strings.HasPrefix(r.Trigger, "long/during/") {
				during.wait()
			} else if r.Job == "long" {
				after.wait()
			}
			return nil
		}))
	}
	c.awaitCalls("long/", 2*each)
	time.Sleep(age)
	before := []int{len(logs[0].containing("")), len(logs[1].containing(""))}

	outage(nodes, during.open)
	rig.Until(t, "the nodes are back", func() bool { return nodes[0].Health().Err == nil && nodes[1].Health().Err == nil })
	c.awaitMoreCalls("tick")
	for i := range logs {
		lines := logs[i].containing("")[before[i]:]
		assert.NotEmpty(t, logs[i].containing("level=ERROR"))
		assert.LessOrEqual(t, len(lines), 10, lines)
	}
	after.open()
	for _, node := range nodes {
		node.stop(t)
	}

	c.Client = newClient(t, c.connect()) // the old one's connections have died too
	require.Len(t, c.calls("long/"), 2*each)
	for _, call := range c.calls("long/") {
		assert.NoError(t, call.cause)
		assert.Equal(t, []scheduler.RunState{scheduler.RunSucceeded}, c.outcomes(call.FireID))
	}
	c.audit(slots)
}

func TestOutageOfThirtySeconds(t *testing.T) {
	t.Parallel()
	for name, down := range map[string]fault{
		"refused": unreachable,
		"silent": func(ctx context.Context, s step) error {
			if s.name == begin {
				return pause(ctx, time.Hour)
			}
			return errInjected
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, c *cluster) {
				rideOut(t, c, scheduler.Timing{}, scheduler.JobOptions{}, time.Minute, func(nodes []member, midway func()) {
					for _, node := range nodes {
						node.inject(down)
						defer node.heal()
					}
					time.Sleep(15 * time.Second)
					midway()
					time.Sleep(15 * time.Second)
				})
			})
		})
	}
}

func TestOutageOfAKilledServer(t *testing.T) {
	t.Parallel()
	for _, engine := range []dbtest.Engine{dbtest.Postgres, dbtest.MariaDB} {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			server, db := ownServer(t, engine)
			// A restart takes as long as it takes, so the job is given the patience that an old run has.
			old := scheduler.JobOptions{Patience: 10 * time.Minute}
			rideOut(t, newCluster(t, db), scheduler.Timing{Lease: lease}, old, 0, func(nodes []member, midway func()) {
				require.NoError(t, server.Kill())
				midway()
				rig.Until(t, "the leases have run out", func() bool { return nodes[0].Health().SinceCheckIn > lease })
				require.NoError(t, server.Restart(t.Context()))
			})
		})
	}
}

func TestBusyNodeIsHealthyAfterAnOutage(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		c.create(due("long"))
		a := c.start(scheduler.Config{Workers: 1}, func(ctx context.Context, _ *run) error { return pause(ctx, time.Hour) })
		time.Sleep(time.Second)
		a.inject(unreachable)
		time.Sleep(2 * time.Second)
		a.heal()
		time.Sleep(lease)
		assert.NoError(t, a.Health().Err)
		assert.Equal(t, 1, a.Health().Busy)
	})
}
