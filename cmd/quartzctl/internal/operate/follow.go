package operate

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

const (
	// overtaking is how far a result may be stored behind one that ended later, and still be found.
	overtaking = time.Minute
	// outage is how long all results may be held up together, and still be found.
	outage = 10 * time.Minute
)

// tail finds new runs in the history. Results are not stored in the order in which they ended, so each
// look goes back over the latest ones, and leaves out those that it has seen.
type tail struct {
	runs   scheduler.Runs
	filter scheduler.RunFilter
	seen   map[string]time.Time // end times by cursor
	newest time.Time
}

// look yields the runs that no earlier look has, given the database's time.
func (t *tail) look(ctx context.Context, now time.Time) iter.Seq2[scheduler.RunRecord, error] {
	return func(yield func(scheduler.RunRecord, error) bool) {
		horizon := now.Add(-outage)
		for run, err := range t.runs.List(ctx, t.filter) {
			_, known := t.seen[run.Cursor()]
			if !known && !yield(run, err) || err != nil {
				return
			}
			if !run.EndedAt.Before(horizon) {
				t.seen[run.Cursor()], t.newest = run.EndedAt, latest(t.newest, run.EndedAt)
			}
		}
		t.filter.From = latest(t.filter.From, horizon, t.newest.Add(-overtaking))
		maps.DeleteFunc(t.seen, func(_ string, ended time.Time) bool { return ended.Before(t.filter.From) })
	}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// follow prints runs as they end, until limit are printed or the user has seen enough.
func (a app) follow(ctx context.Context, client *scheduler.Client, filter scheduler.RunFilter, limit uint) error {
	if slices.ContainsFunc(filter.States, scheduler.RunState.IsOpen) {
		return cli.Usagef("--follow prints runs as they end, so --state cannot name an open state")
	}
	status, err := client.Status(ctx)
	if err != nil {
		return err
	}
	began, skipBefore := time.Now(), time.Time{}
	if filter.OldestFirst = true; filter.From.IsZero() {
		// What ended just before now is news only if the first look does not find it.
		filter.From, skipBefore = status.Now.Add(-overtaking), status.Now
	}
	history := tail{runs: client.Runs(), filter: filter, seen: map[string]time.Time{}}
	listing, printed := cli.NewListing(a.Env, a.runColumns()), uint(0)
	for {
		lookBegan := time.Now()
		for run, err := range history.look(ctx, status.Now.Add(time.Since(began)).Truncate(time.Microsecond)) {
			if ctx.Err() != nil || err == nil && run.EndedAt.Before(skipBefore) {
				continue
			}
			if err == nil {
				err = listing.Add(run)
			}
			if printed++; err != nil || printed == limit {
				return cmp.Or(listing.Flush(), err)
			}
		}
		if err := listing.Flush(); err != nil {
			return err
		}
		skipBefore = time.Time{}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(max(250*time.Millisecond, time.Since(lookBegan))): // on a busy cluster, rest half the time
		}
	}
}
