package dashboard

import (
	"cmp"
	"iter"
	"net/http"
	"time"

	"github.com/quartzite/quartzite/scheduler"
)

// bounded returns a count, or its default for zero.
func bounded(name string, n, byDefault int) (int, error) {
	const most = 1000
	if n < 0 || n > most {
		return 0, invalid(name, "%d is not from 1 to %d", n, most)
	}
	return cmp.Or(n, byDefault), nil
}

// listing is one page of a longer list.
type listing[T any] struct {
	Items []T `json:"items"`
	// Next is the "after" of the following page, if there is one.
	Next string `json:"next,omitzero"`
}

// take reads one page: limit items, or 100 for zero.
func take[T any](items iter.Seq2[T, error], limit int, cursor func(T) string) (listing[T], error) {
	page := listing[T]{Items: []T{}}
	limit, err := bounded("limit", limit, 100)
	if err != nil {
		return page, err
	}
	for item, err := range items {
		if err != nil {
			return page, err
		}
		if len(page.Items) == limit {
			page.Next = cursor(page.Items[limit-1])
			break
		}
		page.Items = append(page.Items, item)
	}
	return page, nil
}

// whole is a list that has no pages.
func whole[T any](items []T, err error) (listing[T], error) {
	return listing[T]{Items: append([]T{}, items...)}, err
}

func (h *handler) listTriggers(r *http.Request, f scheduler.TriggerFilter) (listing[scheduler.Trigger], error) {
	limit := lookAhead(&f.Limit)
	return take(h.client.Triggers().List(r.Context(), f), limit, func(t scheduler.Trigger) string { return t.Key })
}

func (h *handler) listJobs(r *http.Request, f scheduler.JobFilter) (listing[scheduler.Job], error) {
	limit := lookAhead(&f.Limit)
	return take(h.client.Jobs().List(r.Context(), f), limit, func(j scheduler.Job) string { return j.Key })
}

func (h *handler) listMisfires(r *http.Request, f scheduler.MisfireFilter) (listing[scheduler.Misfire], error) {
	limit := lookAhead(&f.Limit)
	return take(h.client.Misfires().List(r.Context(), f), limit, scheduler.Misfire.Cursor)
}

// runFilter is scheduler.RunFilter with the names that a query uses.
type runFilter struct {
	Job, Trigger, Prefix, Kind, Node string
	States                           []scheduler.RunState `schema:"state"`
	From, To                         time.Time
	OldestFirst                      bool `schema:"oldest_first"`
	After                            string
	Limit                            int
}

func (h *handler) listRuns(r *http.Request, f runFilter) (listing[scheduler.RunRecord], error) {
	limit := lookAhead(&f.Limit)
	return take(h.client.Runs().List(r.Context(), scheduler.RunFilter(f)), limit, scheduler.RunRecord.Cursor)
}

// lookAhead returns a filter's limit and raises it by the one item that shows whether a page is the last.
func lookAhead(limit *int) int {
	asked := *limit
	if asked > 0 {
		*limit++
	}
	return asked
}

// byName selects calendars or locks.
type byName struct {
	Prefix, After string
	Limit         int
}

// takeNamed is take for a listing in the order of names that has no cursor of its own.
func takeNamed[T any](items iter.Seq2[T, error], f byName, name func(T) string) (listing[T], error) {
	return take(func(yield func(T, error) bool) {
		for item, err := range items {
			if (err != nil || name(item) > f.After) && !yield(item, err) {
				return
			}
		}
	}, f.Limit, name)
}

func (h *handler) listCalendars(r *http.Request, f byName) (listing[scheduler.StoredCalendar], error) {
	return takeNamed(h.client.Calendars().List(r.Context(), f.Prefix), f, func(c scheduler.StoredCalendar) string { return c.Name })
}

func (h *handler) listLocks(r *http.Request, f byName) (listing[scheduler.LockInfo], error) {
	return takeNamed(h.client.Locks().List(r.Context(), f.Prefix), f, func(l scheduler.LockInfo) string { return l.Name })
}
