package node

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// acquirer is the loop that finds work and claims it.
type acquirer struct {
	*Node
	claims engine.Acquirer
	// stopped is closed once a draining node has made its last claim.
	stopped chan struct{}
	mailbox mailbox

	queues      []*queue
	routeSets   *[][]string
	clock       jobstore.Clock
	peeked      time.Time
	claimed     bool // since the peek, so that the queues' fronts are no longer known
	backlog     bool // the last acquisition left work behind
	turn        int64
	counted     int // backlogs counted for the present plan
	misses      int // acquisitions in a row that found what was due locked
	reconciled  time.Time
	claimFailed time.Time // zero once a later claim has succeeded
	// most is the size of a batch. It shrinks when one fails, which may be for its size or for one bad row.
	most      int
	uncertain bool // a claim may have been stored without the node hearing of it
}

// maxClaims is the most that one transaction takes.
const maxClaims = 2000

// Queues with a backlog share a transaction: at least narrowest of them, and more while each gets leastShare
// rows. Rows that were stored at about the same time are then taken together, and so share index pages.
const narrowest, leastShare = 4, 16

// queue is one that the node polls.
type queue struct {
	jobstore.Front
	kind     string // empty for the inbox
	labels   []string
	audience string
	served   int64 // the turn in which it was last taken from
	// The node has left the front, which was due at declinedDue, to its peers since declinedAt.
	declinedDue jobstore.Instant
	declinedAt  time.Time
}

func (q *queue) due() jobstore.Instant { return min(q.Trigger, q.Run) }

func newAcquirer(n *Node) *acquirer {
	plain := &model.JobSpec{}
	return &acquirer{Node: n, stopped: make(chan struct{}), reconciled: time.Now(), most: maxClaims, claims: engine.Acquirer{
		Engine: n.quick, Spec: &n.spec, Window: n.Window,
		Options: func(kind string) *model.JobSpec { return cmp.Or(n.Kinds[kind].Defaults, plain) },
		Accepts: func(kind, job string) bool {
			handler, handled := n.Kinds[kind]
			return handled && (!handler.Private || n.Manifest != nil && n.Manifest.Declares(job))
		},
	}}
}

func (a *acquirer) loop(ctx context.Context) {
	stop := sync.OnceFunc(func() { close(a.stopped) })
	a.repeat(ctx, loopAcquire, a.wakeAcquire, 0, func(ctx context.Context) (time.Duration, error) {
		draining := a.draining.Load()
		// Reconciling here, between acquisitions, means that no claim is on its way meanwhile.
		reconciled := a.reconciled
		err := a.reconcileIfDue(ctx)
		if draining {
			stop()
		}
		if err != nil || draining {
			return min(a.Poll, a.CheckIn), err
		}
		wait, err := a.step(ctx)
		if errors.Is(err, errIdle) && a.reconciled != reconciled {
			err = nil // the database works, though the node is too busy to need it
		}
		if err == nil && time.Since(a.claimFailed) < a.Lease {
			err = errIdle // reading works, which says nothing of whether claiming does
		}
		a.backlog = a.backlog && (err == nil || errors.Is(err, errIdle))
		a.work.setBacklog(a.backlog)
		return min(wait, a.CheckIn), err
	})
}

func (a *acquirer) step(ctx context.Context) (time.Duration, error) {
	// When workers come free one by one, a moment's wait makes one transaction of many.
	const gather = 2 * time.Millisecond
	want := 1
	if a.backlog {
		want = min(a.Workers, a.most)
	}
	free := a.work.awaitWorkers(ctx, want, gather)
	if free == 0 {
		a.work.awaitWorkers(ctx, 1, min(a.Poll, a.CheckIn))
		return 0, errIdle
	}
	epoch, ok := a.work.mayAcquire()
	if current := a.roster.Load(); !ok || current == nil || current.standby != 0 || len(a.Kinds) == 0 {
		a.backlog = false
		return a.Poll, errIdle
	}
	if !a.followHint(ctx) && (!a.backlog || time.Since(a.peeked) > a.Window) {
		if err := a.peek(ctx); err != nil {
			return 0, err
		}
	}
	request, queues, wait, err := a.plan(ctx, min(free, a.most))
	// A drain or a standby may have begun while the node was looking.
	if a.backlog = false; err != nil || len(queues) == 0 || a.draining.Load() || a.roster.Load().standby != 0 {
		return wait, err
	}
	request.Uptime = a.uptime.Sample()
	haul, err := a.claims.Acquire(ctx, request)
	if err != nil {
		a.turn++
		a.claimFailed = time.Now()
		a.uncertain, a.most, queues[0].served = true, max(1, request.Workers/8), a.turn
		return 0, err
	}
	if haul.Rows > 0 {
		a.most, a.claimFailed = min(2*a.most, maxClaims), time.Time{}
	}
	a.work.take(haul, epoch)
	runtime.Gosched() // a handler that is due starts here, sooner than another thread could wake for it
	return a.learn(haul, queues), nil
}

// learn notes where the queues now stand, and returns how long to wait before looking again.
func (a *acquirer) learn(haul engine.Haul, queues []*queue) time.Duration {
	a.clock, a.claimed = haul.Clock, true
	for i, visit := range haul.Visited {
		a.turn++
		queues[i].Run, queues[i].Trigger, queues[i].served = visit.Runs, visit.Triggers, a.turn
		a.backlog = a.backlog || visit.Full()
	}
	if haul.Rows > 0 {
		a.misses = 0
		return 0
	}
	a.misses++
	return min(time.Millisecond<<min(a.misses, 10), a.Window/2)
}

// peek reads, without locks, when each queue next has something due.
func (a *acquirer) peek(ctx context.Context) error {
	if routes := a.routes.Load(); a.queues == nil || routes != a.routeSets {
		a.queues, a.routeSets = a.listQueues(routes), routes
	}
	ids := engine.Map(a.queues, func(q **queue) jobstore.Queue { return (*q).Queue })
	return a.quick.Read(ctx, func(ctx context.Context, d *engine.Desk) error {
		clock, fronts, err := d.Queues().Peek(ctx, ids)
		if err != nil {
			return err
		}
		for i, front := range fronts {
			a.queues[i].Front = front
		}
		a.clock, a.peeked, a.claimed = clock, time.Now(), false
		return nil
	})
}

func (a *acquirer) listQueues(routes *[][]string) []*queue {
	labelSets := [][]string{nil}
	if routes != nil {
		labelSets = append(labelSets, *routes...)
	}
	queues := []*queue{{Front: jobstore.Front{Queue: model.Inbox(a.ID)}}}
	for _, kind := range a.spec.Kinds {
		for _, audience := range a.spec.Audiences(kind) {
			for _, labels := range labelSets {
				queues = append(queues, &queue{Front: jobstore.Front{Queue: model.Route(kind, labels, audience)}, kind: kind, labels: labels, audience: audience})
			}
		}
	}
	return queues
}

// plan shares free workers out among the queues that have something due, or says how long to wait.
func (a *acquirer) plan(ctx context.Context, free int) (request engine.Request, queues []*queue, wait time.Duration, err error) {
	// Waking about half a window ahead gathers the other half into one transaction, and a little chance
	// keeps the nodes from all trying for it at once.
	lead := a.Window*2/5 + rand.N(a.Window/5+1)
	now, wait := a.clock.At(time.Now()), a.Poll
	var due []*queue
	for _, q := range a.queues {
		if until := q.due().Sub(now); until <= a.Window*3/5 {
			due = append(due, q)
		} else {
			wait = min(wait, until-lead)
		}
	}
	// The queue that has waited longest goes first, so a backlog of one kind leaves room for the others.
	slices.SortFunc(due, func(a, b *queue) int { return cmp.Compare(a.served, b.served) })
	a.counted = 0
	share := max(1, free/max(1, min(len(due), max(narrowest, free/leastShare))))
	request = engine.Request{Now: now, Workers: free, Room: a.work.room()}
	for _, q := range due {
		limit, err := a.allowance(ctx, q, share, request.Room, now)
		if err != nil {
			return request, nil, 0, err
		}
		if limit == 0 {
			wait = min(wait, a.Window/2)
			continue
		}
		queues = append(queues, q)
		request.Sources = append(request.Sources, engine.Source{Queue: q.Queue, Runs: q.Run, Triggers: q.Trigger, Limit: limit})
	}
	return request, queues, wait, nil
}
