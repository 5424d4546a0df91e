package engine

import (
	"context"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
)

// Map returns f of each item.
func Map[T, U any](items []T, f func(*T) U) []U {
	mapped := make([]U, len(items))
	for i := range items {
		mapped[i] = f(&items[i])
	}
	return mapped
}

// TriggerKey is for Map.
func TriggerKey(t *jobstore.Trigger) string { return t.Key }

// JobKey is for Map.
func JobKey(j *jobstore.Job) string { return j.Key }

// EntryKey is for Map.
func EntryKey(e *jobstore.Entry) string { return e.Key }

// Pages calls visit with each page of a listing in key order, until a page is short.
func Pages[R any](page *jobstore.Page, key func(*R) string, list func() ([]R, error), visit func([]R) error) error {
	page.Limit = PageSize
	for {
		rows, err := list()
		if err != nil || len(rows) == 0 {
			return err
		}
		page.After = key(&rows[len(rows)-1])
		if err := visit(rows); err != nil || len(rows) < page.Limit {
			return err
		}
	}
}

// lockOrSkip locks rows, and tells those that someone else holds from those that do not exist.
func lockOrSkip[K comparable, R any](
	ctx context.Context, table jobstore.Table[K, R], keys []K, lock jobstore.Lock, key func(*R) K,
) (locked []R, busy map[K]bool, err error) {
	if locked, err = table.Get(ctx, keys, lock); err != nil || lock != jobstore.Skip {
		return locked, nil, err
	}
	got := make(map[K]bool, len(locked))
	for i := range locked {
		got[key(&locked[i])] = true
	}
	others, err := table.Get(ctx, slices.DeleteFunc(slices.Clone(keys), func(k K) bool { return got[k] }), jobstore.NoLock)
	busy = make(map[K]bool, len(others))
	for i := range others {
		busy[key(&others[i])] = true
	}
	return locked, busy, err
}
