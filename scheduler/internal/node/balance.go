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
	polls := func(peer *model.Node) bool { return peer.Is.Polls(q.kind, q.labels, q.audience) }
	share, err := a.claims.Share(ctx, jobstore.Range{Queue: q.Queue, From: q.due(), To: now.Add(a.Window), Limit: limit}, polls, now)
	if share == 0 && q.declinedDue != q.due() {
		q.declinedDue, q.declinedAt = q.due(), time.Now()
	}
	return min(limit, share), err
}

// unasked returns how many runs of a kind the node may take without regard to its peers.
func (w *workload) unasked(kind string) int {
	uptime := w.node.uptime.At(time.Now())
	w.mu.Lock()
	defer w.mu.Unlock()
	load := w.kinds[kind]
	load.turn(uptime)
	allowed := 2*(load.quick[0]+load.quick[1]) - load.active
	if w.active == 0 {
		return max(allowed, 1)
	}
	return allowed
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
