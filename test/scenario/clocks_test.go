package scenario

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/trigger"
)

// serverClock moves the database's clock, as its stores report it, away from the nodes' own.
type serverClock struct {
	mu    sync.Mutex
	steps map[jobstore.Instant]time.Duration // by when each was made
}

func (s *serverClock) step(by time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.steps == nil {
		s.steps = map[jobstore.Instant]time.Duration{}
	}
	s.steps[jobstore.InstantOf(time.Now())] += by
}

// show returns what the clock showed at a true time.
func (s *serverClock) show(at jobstore.Instant) jobstore.Instant {
	s.mu.Lock()
	defer s.mu.Unlock()
	shown := at
	for made, by := range s.steps {
		if made <= at {
			shown = shown.Add(by)
		}
	}
	return shown
}

func (s *serverClock) wrap(store jobstore.Store) *faultyStore {
	return &faultyStore{Store: shiftedStore{store, s}}
}

type shiftedStore struct {
	jobstore.Store
	clock *serverClock
}

func (s shiftedStore) Do(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	return s.Store.Do(ctx, access, func(ctx context.Context, tx jobstore.Tx) error { return fn(ctx, shiftedTx{tx, s.clock}) })
}

type shiftedTx struct {
	jobstore.Tx
	clock *serverClock
}

func (t shiftedTx) Queues() jobstore.Queues { return shiftedQueues{t.Tx.Queues(), t.clock} }
func (t shiftedTx) Nodes() jobstore.Nodes   { return shiftedNodes{t.Tx.Nodes(), t.clock} }

func (t shiftedTx) Clock(ctx context.Context) (jobstore.Clock, error) {
	reading, err := t.Tx.Clock(ctx)
	reading.Now = t.clock.show(reading.Now)
	return reading, err
}

type shiftedQueues struct {
	jobstore.Queues
	clock *serverClock
}

func (q shiftedQueues) Peek(ctx context.Context, at []jobstore.Queue) (jobstore.Clock, []jobstore.Front, error) {
	reading, fronts, err := q.Queues.Peek(ctx, at)
	reading.Now = q.clock.show(reading.Now)
	return reading, fronts, err
}

type shiftedNodes struct {
	jobstore.Nodes
	clock *serverClock
}

func (n shiftedNodes) All(ctx context.Context) ([]jobstore.Node, error) {
	rows, err := n.Nodes.All(ctx)
	for i := range rows {
		rows[i].CheckedIn = n.clock.show(rows[i].CheckedIn)
	}
	return rows, err
}

func TestSkewedOrSteppedClock(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		skew, step time.Duration
		firings    int
	}{
		"nodes ahead":  {skew: -3 * time.Minute, firings: 6},
		"nodes behind": {skew: 3 * time.Minute, firings: 6},
		"step back":    {step: -time.Hour, firings: 2},
		"step forward": {step: 8 * time.Hour, firings: 7},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, c *cluster) {
				var clock serverClock
				var accesses atomic.Int64
				clock.step(test.skew)
				c.Client = newClient(t, clock.wrap(c.memory))
				c.create(work.Trigger("tick", "", trigger.Every(5*time.Second)))
				slots := c.gridOf("tick")
				require.NoError(t, c.Triggers().Create(t.Context(), work.Trigger("long", "", trigger.At(slots.first))))
				var nodes []member
				for range 2 {
					node := c.startOn(clock.wrap(c.memory), scheduler.Config{}, func(ctx context.Context, r *run) error {
						assert.GreaterOrEqual(t, clock.show(jobstore.InstantOf(time.Now())), jobstore.InstantOf(r.ScheduledAt), "it is early")
						if r.Trigger == "long" {
							return pause(ctx, 25*time.Second)
						}
						return nil
					})
					node.inject(func(_ context.Context, s step) error {
						if s.name == begin {
							accesses.Add(1)
						}
						return nil
					})
					nodes = append(nodes, node)
				}
				time.Sleep(7300 * time.Millisecond)
				clock.step(test.step)
				time.Sleep(20 * time.Second)
				for _, node := range nodes {
					assert.NoError(t, node.Health().Err)
					node.stop(t)
				}

				assert.Equal(t, []scheduler.RunState{scheduler.RunSucceeded}, c.outcomes(c.calls("long")[0].FireID))
				assert.Len(t, c.calls("tick"), test.firings)
				assert.Less(t, accesses.Load(), int64(2*27*12), "two nodes need a dozen a second at most")
				c.audit(slots)
			})
		})
	}
}

func TestConnectionZone(t *testing.T) {
	onServers(t, func(t *testing.T, c *cluster) {
		parameter, london, shanghai := "time_zone", "'+01:00'", "'+08:00'" // named zones need tables that a server may lack
		if c.DB.Engine == dbtest.Postgres {
			parameter, london, shanghai = "timezone", "Europe/London", "Asia/Shanghai"
		}
		stores := []jobstore.Store{open(t, c.DB.WithParameter(parameter, london).URL), open(t, c.DB.WithParameter(parameter, shanghai).URL)}
		for _, store := range stores {
			before := time.Now()
			status, err := newClient(t, store).Status(t.Context())
			require.NoError(t, err)
			assert.WithinRange(t, status.Now, before.Add(-time.Minute), time.Now().Add(time.Minute))
		}

		slot := instant(t, "2027-03-28T01:00:10Z") // London has no 01:00:10 that day
		var clock serverClock
		clock.step(time.Until(slot.Add(-time.Hour)))
		c.Client = newClient(t, clock.wrap(stores[0]))
		c.create(work.Trigger("at", "", trigger.At(slot.Local())), work.Trigger("cron", "", trigger.Cron("10 0 1 28 3 ?")),
			work.Trigger("london", "", trigger.Cron("10 0 2 28 3 ?").In("Europe/London")))
		assert.Equal(t, slot, c.status("at").Next.UTC())
		c.startOn(clock.wrap(stores[1]), scheduler.Config{}, nil)
		clock.step(slot.Sub(clock.show(jobstore.InstantOf(time.Now())).Time()) - time.Second)
		for _, record := range c.AwaitRuns(3, scheduler.RunSucceeded) {
			assert.Equal(t, slot, record.ScheduledAt)
			assert.WithinRange(t, record.StartedAt, slot, slot.Add(30*time.Minute))
		}
		assert.Equal(t, []time.Time{slot, slot, slot}, slotsOf(c.calls("")))
	})
}

func TestAutumnOverlap(t *testing.T) {
	// The second life begins between the two passes through 01:00, or just as the second comes.
	for _, restart := range []string{"08:30:00", "08:59:59", "09:00:00"} {
		t.Run(restart, func(t *testing.T) {
			simulate(t, func(t *testing.T, c *cluster) {
				nightly := trigger.Cron("0 0 1 * * ?").In("America/Los_Angeles")
				live := func(until string, args string) {
					edited := scheduler.Trigger{Schedule: nightly, End: instant(t, "2030-01-01T00:00:00Z").AddDate(len(args), 0, 0)}
					node := c.start(scheduler.Config{Timing: drowsy, Manifest: manifest(
						job("same", scheduler.JobOptions{}, nightly), work.Job("edited", args, scheduler.JobOptions{}, edited))}, nil)
					sleepUntil(instant(t, until))
					node.stop(t)
				}
				sleepUntil(instant(t, "2027-11-07T07:00:00Z"))
				live("2027-11-07T08:10:00Z", "")
				sleepUntil(instant(t, "2027-11-07T"+restart+"Z"))
				live("2027-11-08T10:00:00Z", "new")
				for _, key := range []string{"same", "edited"} {
					assert.Equal(t, []time.Time{instant(t, "2027-11-07T08:00:00Z"), instant(t, "2027-11-08T09:00:00Z")}, slotsOf(c.calls(key)), key)
				}
				assert.Empty(t, c.misfires(scheduler.MisfireFilter{}))
			})
		})
	}
}
