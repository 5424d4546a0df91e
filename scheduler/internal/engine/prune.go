package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Retention says how long records are kept.
type Retention struct {
	Routine    time.Duration
	MaxRoutine int
	Trouble    time.Duration // misfires too
}

// Pruner deletes what is past its retention, in bounded batches. It is not safe for concurrent use.
type Pruner struct {
	*Engine
	Retention Retention
	// Rest is called after each batch with the time that it took, so that pruning can yield to firing.
	Rest func(ctx context.Context, worked time.Duration)

	// The last outcome of a live trigger is kept. These spare each pass a walk over all such rows, and
	// are reset now and then to find those that have been superseded.
	reached  map[jobstore.Shelf]jobstore.Instant
	lastFull jobstore.Instant
}

// Prune works until it has caught up with now.
func (p *Pruner) Prune(ctx context.Context, now jobstore.Instant) error {
	var errs []error
	if now.Sub(p.lastFull) > min(time.Hour, p.Retention.Routine) || now < p.lastFull {
		p.reached, p.lastFull = map[jobstore.Shelf]jobstore.Instant{}, now
		errs = append(errs, p.pruneStates(ctx, now.Add(-p.Retention.Trouble)))
	}
	overflow, err := Query(ctx, p.Engine, func(ctx context.Context, d *Desk) (jobstore.Instant, error) {
		return d.History().Nth(ctx, jobstore.Routine, p.Retention.MaxRoutine+1)
	})
	const day = 24 * time.Hour
	return errors.Join(append(errs, err,
		p.pruneHistory(ctx, jobstore.Routine, max(overflow, now.Add(-p.Retention.Routine))),
		p.pruneHistory(ctx, jobstore.Trouble, now.Add(-p.Retention.Trouble)),
		p.pruneMisfires(ctx, now.Add(-p.Retention.Trouble)),
		p.pruneJobs(ctx),
		p.pruneEntries(ctx, jobstore.Joins, now, (*Desk).expireJoins),
		p.pruneEntries(ctx, jobstore.Tallies, now.Add(-day), deleteOlder(jobstore.Tallies, now.Add(-day))),
		p.pruneEntries(ctx, jobstore.Locks, now.Add(-day), deleteOlder(jobstore.Locks, now.Add(-day))),
	)...)
}

func (p *Pruner) batch(ctx context.Context, fn func(context.Context, *Desk) error) error {
	start := time.Now()
	err := p.Write(ctx, fn)
	p.Rest(ctx, time.Since(start))
	return err
}

func (p *Pruner) pruneHistory(ctx context.Context, shelf jobstore.Shelf, through jobstore.Instant) error {
	for p.reached[shelf] < through {
		var reached jobstore.Instant
		if err := p.batch(ctx, func(ctx context.Context, d *Desk) (err error) {
			reached, err = d.History().Prune(ctx, shelf, p.reached[shelf], through, 2*PageSize)
			return err
		}); err != nil {
			return err
		}
		p.reached[shelf] = reached
	}
	return nil
}

func (p *Pruner) pruneMisfires(ctx context.Context, through jobstore.Instant) error {
	for {
		old, err := Query(ctx, p.Engine, func(ctx context.Context, d *Desk) ([]jobstore.Misfire, error) {
			return d.Misfires().List(ctx, jobstore.MisfireFilter{To: through, Limit: PageSize})
		})
		if err != nil || len(old) == 0 {
			return err
		}
		if err := p.batch(ctx, func(ctx context.Context, d *Desk) error {
			return d.Misfires().Delete(ctx, Map(old, func(m *jobstore.Misfire) int64 { return m.ID }))
		}); err != nil {
			return err
		}
	}
}

// pruneJobs removes the rows of deleted jobs that have no open run.
func (p *Pruner) pruneJobs(ctx context.Context) error {
	filter := jobstore.JobFilter{Deleted: true}
	list := func(ctx context.Context, d *Desk) ([]jobstore.Job, error) { return d.Jobs().List(ctx, filter) }
	return Pages(&filter.Page, JobKey, func() ([]jobstore.Job, error) { return Query(ctx, p.Engine, list) }, func(page []jobstore.Job) error {
		return p.batch(ctx, func(ctx context.Context, d *Desk) error {
			jobs, err := d.Jobs().Get(ctx, Map(page, JobKey), jobstore.Skip)
			keys := Map(slices.DeleteFunc(jobs, func(j jobstore.Job) bool { return j.Deleted == 0 }), JobKey)
			if err != nil || len(keys) == 0 {
				return err
			}
			open, err := d.Runs().List(ctx, jobstore.RunFilter{Jobs: keys})
			if err != nil {
				return err
			}
			inUse := map[string]bool{}
			for _, run := range open {
				inUse[run.Job] = true
			}
			return d.Jobs().Delete(ctx, slices.DeleteFunc(keys, func(key string) bool { return inUse[key] }))
		})
	})
}

type entryPruner func(d *Desk, ctx context.Context, keys []string) error

func (p *Pruner) pruneEntries(ctx context.Context, table jobstore.EntryTable, before jobstore.Instant, prune entryPruner) error {
	filter := jobstore.EntryFilter{Before: before, KeysOnly: true}
	list := func(ctx context.Context, d *Desk) ([]jobstore.Entry, error) {
		return d.Entries(table).List(ctx, filter)
	}
	return Pages(&filter.Page, EntryKey, func() ([]jobstore.Entry, error) { return Query(ctx, p.Engine, list) }, func(page []jobstore.Entry) error {
		return p.batch(ctx, func(ctx context.Context, d *Desk) error { return prune(d, ctx, Map(page, EntryKey)) })
	})
}

// deleteOlder deletes the entries that are still old once they are locked.
func deleteOlder(table jobstore.EntryTable, before jobstore.Instant) entryPruner {
	return func(d *Desk, ctx context.Context, keys []string) error {
		entries, err := d.Entries(table).Get(ctx, keys, jobstore.Skip)
		if err != nil {
			return err
		}
		return d.Entries(table).Delete(ctx, Map(slices.DeleteFunc(entries, func(e jobstore.Entry) bool { return e.At >= before }), EntryKey))
	}
}

// pruneStates deletes old state whose trigger has ended, or whose job was deleted while it ran.
func (p *Pruner) pruneStates(ctx context.Context, before jobstore.Instant) error {
	scope := func(key string) string { return key[:strings.LastIndex(key, model.Key("", ""))+1] }
	return p.pruneEntries(ctx, jobstore.States, before, func(d *Desk, ctx context.Context, keys []string) error {
		owners := Map(keys, func(key *string) string { return append(model.SplitKey(*key), "")[1] })
		triggers, err := d.Triggers().Get(ctx, owners, jobstore.NoLock)
		if err != nil {
			return err
		}
		jobs, err := d.Jobs().Get(ctx, owners, jobstore.NoLock)
		if err != nil {
			return err
		}
		live := map[string]bool{}
		for _, t := range triggers {
			live[model.StateScope("", t.Key)] = true
		}
		for _, job := range jobs {
			live[model.StateScope(job.Key, "")] = true
		}
		return deleteOlder(jobstore.States, before)(d, ctx, slices.DeleteFunc(keys, func(key string) bool { return live[scope(key)] }))
	})
}
