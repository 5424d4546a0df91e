package scheduler

import (
	"cmp"
	"context"
	"iter"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// page is one page of a listing. Its items may be fewer than the rows that were read for it.
type page[T any] struct {
	items []T
	more  bool
}

// pager reads the next page each time that it is called.
type pager[T any] func(ctx context.Context, d *engine.Desk, size int) (page[T], error)

// listing yields up to limit items, or all for zero, unless check is an error. Each iteration starts afresh.
func listing[T any](ctx context.Context, c *Client, limit int, check error, start func() pager[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var zero T
		if err := cmp.Or(check, notNegative("limit", limit)); err != nil {
			yield(zero, err)
			return
		}
		// Pages start small, since most listings are cut short, and grow for those that are not.
		next, size, count := start(), min(cmp.Or(limit, 100), 100), 0
		for more := true; more; size = min(4*size, engine.PageSize) {
			p, err := engine.Query(ctx, c.engine, func(ctx context.Context, d *engine.Desk) (page[T], error) { return next(ctx, d, size) })
			if err != nil {
				yield(zero, err)
				return
			}
			for _, item := range p.items {
				if count++; !yield(item, nil) || count == limit {
					return
				}
			}
			more = p.more
		}
	}
}

// Collect gathers a listing into a slice, or returns its error and nothing else.
func Collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

// entryReader turns an entry into what the client shows, or reports that there is nothing to show.
type entryReader[T any] func(entry *jobstore.Entry, now jobstore.Instant) (T, bool)

func readEntries[T any](ctx context.Context, d *engine.Desk, entries []jobstore.Entry, read entryReader[T]) (items []T, err error) {
	clock, err := d.Clock(ctx)
	for i := range entries {
		if item, ok := read(&entries[i], clock.Now); ok {
			items = append(items, item)
		}
	}
	return items, err
}

func getEntry[T any](ctx context.Context, c *Client, table jobstore.EntryTable, what, name string, read entryReader[T]) (item T, err error) {
	if err := checkKeys(what+" name", name); err != nil {
		return item, err
	}
	items, err := engine.Query(ctx, c.engine, func(ctx context.Context, d *engine.Desk) ([]T, error) {
		entries, err := d.Entries(table).Get(ctx, []string{name}, jobstore.NoLock)
		if err != nil {
			return nil, err
		}
		return readEntries(ctx, d, entries, read)
	})
	if err != nil || len(items) == 0 {
		return item, cmp.Or(err, model.NotFound(what, name))
	}
	return items[0], nil
}

func listEntries[T any](ctx context.Context, c *Client, table jobstore.EntryTable, prefix string, read entryReader[T]) iter.Seq2[T, error] {
	return listing(ctx, c, 0, checkFilter(prefix), func() pager[T] {
		filter := jobstore.EntryFilter{Page: jobstore.Page{Prefix: prefix}}
		return func(ctx context.Context, d *engine.Desk, size int) (page[T], error) {
			filter.Limit = size
			entries, err := d.Entries(table).List(ctx, filter)
			if err != nil || len(entries) == 0 {
				return page[T]{}, err
			}
			filter.After = entries[len(entries)-1].Key
			items, err := readEntries(ctx, d, entries, read)
			return page[T]{items, len(entries) == size}, err
		}
	})
}
