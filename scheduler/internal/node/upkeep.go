package node

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/quartzite/quartzite/scheduler/internal/catalog"
	"github.com/quartzite/quartzite/scheduler/internal/clock"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// startUpkeep starts the loops that no firing waits for.
func (n *Node) startUpkeep(ctx context.Context, loops *sync.WaitGroup) {
	every := func(loop string, interval time.Duration, signal clock.Signal, work func(context.Context, *roster) error) {
		// Chance keeps the nodes of a cluster from doing the same work at the same time.
		next := func() time.Duration { return interval/2 + rand.N(interval/2+1) }
		loops.Go(func() {
			n.repeat(ctx, loop, signal, next(), func(ctx context.Context) (time.Duration, error) {
				n.work.awaitContact(ctx)
				current := n.roster.Load()
				if _, inContact := n.work.mayAcquire(); !inContact || current == nil {
					return n.CheckIn, errIdle
				}
				err := work(ctx, current)
				return next(), err
			})
		})
	}
	every("sweep", n.Lease, nil, func(ctx context.Context, r *roster) error { return n.quick.Sweep(ctx, r.nodes, r.now()) })
	every("misfire scan", 2*n.Lease, nil, n.scanMisfires)
	every("tally", 2*n.Lease, nil, func(ctx context.Context, _ *roster) error { return n.storeTallies(ctx) })
	pruner := &engine.Pruner{Engine: n.slow, Retention: n.Retention, Rest: rest}
	every("prune", min(max(n.Retention.Routine/4, n.CheckIn), 12*n.Lease), nil, func(ctx context.Context, r *roster) error {
		if !n.leads(r) {
			return nil
		}
		return pruner.Prune(ctx, r.now())
	})
	if n.Manifest != nil {
		every("manifest", n.Lease, n.wakeManifest, n.keepManifest)
	}
}

// rest keeps bulk work to a quarter of one connection's time.
func rest(ctx context.Context, worked time.Duration) { clock.Sleep(ctx, 3*worked) }

// leads reports whether this is the live node with the lowest id. Work that one node should do for the
// cluster is harmless if two do it, so nothing more is needed to choose.
func (n *Node) leads(r *roster) bool {
	first := slices.IndexFunc(r.nodes, func(node model.Node) bool { return node.Available(r.clock.Now) })
	return first < 0 || r.nodes[first].ID == n.ID
}

func (n *Node) scanMisfires(ctx context.Context, r *roster) error {
	if !n.leads(r) {
		return nil
	}
	start := time.Now()
	err := n.slow.ScanMisfires(ctx, r.now())
	rest(ctx, time.Since(start))
	return err
}

// keepManifest stores what the live versions of the manifest declare, if those have changed.
func (n *Node) keepManifest(ctx context.Context, r *roster) error {
	synced, err := engine.Query(ctx, n.quick, func(ctx context.Context, d *engine.Desk) (bool, error) {
		return catalog.IsSynced(ctx, d, n.Manifest.Name, r.nodes)
	})
	if err != nil || synced {
		return err
	}
	return n.slow.Write(ctx, func(ctx context.Context, d *engine.Desk) error {
		nodes, err := d.AllNodes(ctx) // the roster may be older than a peer's sync
		if err != nil {
			return err
		}
		if synced, err := catalog.IsSynced(ctx, d, n.Manifest.Name, nodes); err != nil || synced {
			return err
		}
		return catalog.Sync(ctx, d, n.Manifest)
	})
}
