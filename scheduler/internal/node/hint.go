package node

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/clock"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// mailbox holds what the store has hinted since the acquirer last looked.
type mailbox struct {
	mu   sync.Mutex
	hint *jobstore.Hint
}

func (a *acquirer) hear(hint jobstore.Hint) {
	a.mailbox.mu.Lock()
	a.mailbox.hint = a.mailbox.hint.Merge(hint)
	a.mailbox.mu.Unlock()
	a.wakeAcquire.Raise()
}

// followHint reports whether a hint has told the node where a trigger is due, which saves it a peek.
func (a *acquirer) followHint(ctx context.Context) bool {
	a.mailbox.mu.Lock()
	hint := a.mailbox.hint
	a.mailbox.hint = nil
	a.mailbox.mu.Unlock()
	now := a.clock.At(time.Now())
	if hint == nil || hint.Due > now || a.claimed || time.Since(a.peeked) > a.Poll {
		return false
	}
	i := slices.IndexFunc(a.queues, func(q *queue) bool { return q.Queue == hint.Queue })
	if i < 0 {
		return false
	}
	if !a.goesFirst(a.queues[i], hint.Due, now) {
		const headStart = 2 * time.Millisecond
		clock.Sleep(ctx, headStart)
		return false
	}
	a.queues[i].Trigger = min(a.queues[i].Trigger, hint.Due)
	return true
}

// goesFirst picks one of the nodes that poll a queue, so that they do not all go for the same row at once.
func (a *acquirer) goesFirst(q *queue, due, now jobstore.Instant) bool {
	rank := func(node string) int64 { return model.DeriveID(model.Hash(node), int64(due)) }
	nodes := a.roster.Load().nodes
	for i := range nodes {
		if peer := &nodes[i]; rank(peer.ID) < rank(a.ID) && peer.Available(now) && peer.Is.Polls(q.kind, q.labels, q.audience) {
			return false
		}
	}
	return true
}
