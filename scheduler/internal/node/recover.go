package node

import (
	"context"
	"errors"
	"time"
)

// recoverer takes back the runs of nodes that have gone quiet. It goes only by what it has watched
// itself, on its own monotonic clock and while in contact, so an outage or a clock step condemns nobody.
type recoverer struct {
	*Node
	last    *roster
	watched map[string]*watch
}

// watch is how long a peer's row has stood still.
type watch struct {
	uptime int64         // the peer's
	since  time.Duration // ours
	next   time.Duration // the silence at which there is something to do
}

func newRecoverer(n *Node) *recoverer { return &recoverer{Node: n} }

func (r *recoverer) step(ctx context.Context) (time.Duration, error) {
	r.work.awaitContact(ctx)
	current, wait := r.roster.Load(), r.Lease
	if current == nil {
		return wait, nil
	}
	if current != r.last {
		r.observe(current)
	}
	var errs []error
	for i := range current.nodes {
		peer := &current.nodes[i]
		watched := r.watched[peer.ID]
		if watched == nil {
			continue
		}
		now := r.uptime.Sample()
		if now-current.seen > r.Lease/2 {
			break // we are out of contact ourselves
		}
		if quiet := now - watched.since; quiet >= watched.next {
			recovery, err := r.quick.Recover(ctx, peer, quiet)
			if recovery.Condemned {
				r.Logger.Warn("a node has stopped checking in", "dead_node", peer.ID, "quiet_for", quiet.Round(time.Millisecond))
				r.Observer.NodeChanged(peer.ID, Dead)
				r.wakeCheckIn.Raise() // for a roster without it
			}
			if watched.next = recovery.Again; recovery.Again == 0 {
				watched.next = quiet + r.CheckIn
			}
			errs = append(errs, err)
		}
		wait = min(wait, watched.since+watched.next-now)
	}
	return wait, errors.Join(errs...)
}

func (r *recoverer) observe(current *roster) {
	previous := r.watched
	if r.last == nil || current.unbrokenSince != r.last.unbrokenSince {
		previous = nil
	}
	r.last, r.watched = current, make(map[string]*watch, len(current.nodes))
	for _, peer := range current.nodes {
		if known := previous[peer.ID]; known != nil && known.uptime == peer.Uptime {
			r.watched[peer.ID] = known
		} else if peer.ID != r.ID {
			r.watched[peer.ID] = &watch{uptime: peer.Uptime, since: current.seen, next: peer.Is.Lease}
		}
	}
}
