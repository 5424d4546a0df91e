package node

import (
	"context"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// allowance returns how much of a queue, up to limit, the node should take now.
//
// Work that ends promptly needs no balancing, and a node takes twice what it has just got through. For
// the rest it counts the backlog and the runs of every node that polls the queue, and takes its share.
// What it leaves to them it takes after all if they have not within two polls.
func (a *acquirer) allowance(ctx context.Context, q *queue, limit int, room map[string]int, now jobstore.Instant) (int, error) {
	if q.kind == "" {
		return limit, nil
	}
	if free, limited := room[q.kind]; limited {
		if limit = min(limit, free); limit == 0 {
			return 0, nil
		}
	}
	if unasked := a.work.unasked(q.kind); unasked > 0 {
		return min(limit, unasked), nil
	}
	if q.declinedDue == q.due() && time.Since(q.declinedAt) > 2*a.Poll {
		return limit, nil
	}
	// With many kinds due, the first few are enough for one transaction, and the others' turn comes next.
	if a.counted++; a.counted > narrowest {
		return 0, nil
	}
	polls := func(peer *model.Node) bool { return peer.Is.Polls(q.kind, q.labels, q.audience) }
	share, err := a.claims.Share(ctx, jobstore.Range{Queue: q.Queue, From: q.due(), To: now.Add(a.Window), Limit: limit}, polls, now)
	if share == 0 {
		a.turn++
		if q.served = a.turn; q.declinedDue != q.due() {
			q.declinedDue, q.declinedAt = q.due(), time.Now()
		}
	}
	return min(limit, share), err
}

// unasked returns how many runs of a kind the node may take without regard to its peers.
func (w *workload) unasked(kind string) int {
	uptime := w.node.uptime.At(time.Now())
	w.mu.Lock()
	defer w.mu.Unlock()
	allowed := 0
	if load := w.kinds[kind]; uptime < load.quickUntil {
		allowed = 2*w.quick.add(0, uptime) - load.active
	}
	if w.active == 0 {
		return max(allowed, 1)
	}
	return allowed
}

// quickCount counts the handlers that returned promptly in the present period and the one before.
type quickCount struct {
	counts [2]int
	period int64
}

func (c *quickCount) add(n int, uptime time.Duration) (recent int) {
	const length = 100 * time.Millisecond
	switch period := int64(uptime / length); {
	case period == c.period+1:
		c.counts, c.period = [2]int{0, c.counts[0]}, period
	case period > c.period:
		c.counts, c.period = [2]int{}, period
	}
	c.counts[0] += n
	return c.counts[0] + c.counts[1]
}

// noteSpeed learns from how long a handler took. The mutex is held.
func (w *workload) noteSpeed(kind *kindLoad, took, uptime time.Duration) {
	const prompt, remembered = 20 * time.Millisecond, 2 * time.Second
	if kind.quickUntil = 0; took < prompt {
		kind.quickUntil = uptime + remembered
		w.quick.add(1, uptime)
	}
}

// room returns the free workers of the kinds that have a limit of their own.
func (w *workload) room() map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	var room map[string]int
	for name, load := range w.kinds {
		if load.Workers > 0 {
			if room == nil {
				room = map[string]int{}
			}
			room[name] = max(0, load.Workers-load.active)
			load.awaited = room[name] == 0
		}
	}
	return room
}
