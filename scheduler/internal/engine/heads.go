package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

type headLister func(ctx context.Context, d *Desk, from, to jobstore.Queue) ([]jobstore.Head, error)

// headPage stays under the databases' limits on recursion.
const headPage = 500

func triggerHeads(ctx context.Context, d *Desk, from, to jobstore.Queue) ([]jobstore.Head, error) {
	return d.Triggers().Heads(ctx, from, to, headPage)
}

func runHeads(ctx context.Context, d *Desk, from, to jobstore.Queue) ([]jobstore.Head, error) {
	return d.Runs().Heads(ctx, from, to, headPage)
}

func headQueue(h *jobstore.Head) jobstore.Queue { return h.Queue }

// eachHead visits the queues in use within a band, a page at a time.
func eachHead(ctx context.Context, e *Engine, list headLister, band model.Band, visit func([]jobstore.Head) error) error {
	return pageHeads(func(from, to jobstore.Queue) ([]jobstore.Head, error) {
		return Query(ctx, e, func(ctx context.Context, d *Desk) ([]jobstore.Head, error) { return list(ctx, d, from, to) })
	}, band, visit)
}

func pageHeads(list func(from, to jobstore.Queue) ([]jobstore.Head, error), band model.Band, visit func([]jobstore.Head) error) error {
	for {
		heads, err := list(band.First, band.Last)
		if err != nil || len(heads) == 0 {
			return err
		}
		last, more := heads[len(heads)-1].Queue, len(heads) == headPage
		if err := visit(heads); err != nil || !more || last == band.Last {
			return err
		}
		band.First = last + 1
	}
}

// Overdue returns the trigger or ownerless run that has been waiting for a node for longest, as the row
// of a trigger or of a run. Both are nil if nothing was due before now.
func (e *Engine) Overdue(ctx context.Context, now jobstore.Instant) (*jobstore.Trigger, *jobstore.Run, error) {
	trigger, err := oldest(ctx, e, triggerHeads, func(d *Desk) jobstore.Queued[string, jobstore.Trigger] { return d.Triggers() }, now)
	if err != nil {
		return nil, nil, err
	}
	if trigger != nil {
		now = trigger.Due
	}
	run, err := oldest(ctx, e, runHeads, func(d *Desk) jobstore.Queued[int64, jobstore.Run] { return d.Runs() }, now)
	if run != nil {
		return nil, run, err
	}
	return trigger, nil, err
}

func oldest[K comparable, R any](ctx context.Context, e *Engine, list headLister, table func(*Desk) jobstore.Queued[K, R], before jobstore.Instant) (*R, error) {
	first := jobstore.Head{Due: before}
	err := eachHead(ctx, e, list, model.Band{First: model.Routes.First, Last: model.Inboxes.Last}, func(heads []jobstore.Head) error {
		for _, head := range heads {
			if head.Due < first.Due {
				first = head
			}
		}
		return nil
	})
	if err != nil || first.Queue == 0 {
		return nil, err
	}
	rows, err := Query(ctx, e, func(ctx context.Context, d *Desk) ([]R, error) {
		return table(d).Take(ctx, jobstore.NoLock, jobstore.Range{Queue: first.Queue, From: first.Due, To: before, Limit: 1})
	})
	if len(rows) == 0 {
		return nil, err
	}
	return &rows[0], nil
}

// Upcoming returns up to limit of the triggers that are due first, by an instant.
func (e *Engine) Upcoming(ctx context.Context, by jobstore.Instant, limit int) ([]jobstore.Trigger, error) {
	var first []jobstore.Trigger
	if limit < 1 {
		return nil, nil
	}
	err := eachHead(ctx, e, triggerHeads, model.Routes, func(heads []jobstore.Head) error {
		return e.Read(ctx, func(ctx context.Context, d *Desk) error {
			for _, head := range heads {
				if head.Due > by {
					continue
				}
				rows, err := d.Triggers().Take(ctx, jobstore.NoLock, jobstore.Range{Queue: head.Queue, From: head.Due, To: by, Limit: limit})
				if err != nil {
					return err
				}
				first = append(first, rows...)
				slices.SortStableFunc(first, func(a, b jobstore.Trigger) int { return cmp.Compare(a.Due, b.Due) })
				if len(first) >= limit {
					first, by = first[:limit], first[limit-1].Due
				}
			}
			return nil
		})
	})
	return first, err
}
