package scheduler

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/clock"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Runs is a client's view of open runs and their history.
type Runs struct{ c *Client }

// RunFilter selects runs. Zero fields do not filter. In the history, Job, Trigger, the times, states that
// are all failures and a Prefix with under 1,000 records use an index; with the others a page costs more the
// rarer its matches are.
type RunFilter struct {
	Job     string
	Trigger string
	// Prefix is of the job's key or the trigger's.
	Prefix string
	Kind   string
	Node   string
	States []RunState
	// From and To bound the time at which an attempt ended, inclusively. With To, open runs are left out.
	From, To time.Time
	// OldestFirst lists only the history, in the order in which attempts ended. Results are stored in
	// batches, so one may turn up some seconds behind a later one, or longer after an outage.
	OldestFirst bool
	// After is the Cursor of the record after which the listing starts.
	After string
	// Limit ends the listing after that many. By default there is none.
	Limit int
}

// List yields the open runs, by slot, and then the history, newest first.
func (r Runs) List(ctx context.Context, f RunFilter) iter.Seq2[RunRecord, error] {
	after, check := parseCursor(f.After)
	subject := jobstore.Subject{Kind: f.Kind, Job: f.Job, Trigger: f.Trigger, Prefix: f.Prefix}
	history := jobstore.HistoryFilter{Subject: subject, Node: f.Node, From: jobstore.InstantOf(f.From), To: jobstore.InstantOf(f.To), OldestFirst: f.OldestFirst}
	for _, state := range f.States {
		if !slices.Contains(RunStates(), state) {
			check = invalid("state", "%.40q is not one of %v", state, RunStates())
		} else if !state.IsOpen() {
			history.Outcomes = append(history.Outcomes, string(state))
			history.Shelves = append(history.Shelves, model.ShelfOf(string(state)))
		}
	}
	slices.Sort(history.Shelves)
	history.Shelves = slices.Compact(history.Shelves)
	wantHistory := len(f.States) == 0 || len(history.Outcomes) > 0
	wantOpen := (len(f.States) == 0 || slices.ContainsFunc(f.States, RunState.IsOpen)) && f.To.IsZero() && !f.OldestFirst

	return listing(ctx, r.c, f.Limit, cmp.Or(check, checkFilter(f.Job, f.Trigger, f.Prefix, f.Kind, f.Node)), func() pager[RunRecord] {
		at, history := after, history
		at.open = wantOpen && (at.open || f.After == "")
		return func(ctx context.Context, d *engine.Desk, size int) (page[RunRecord], error) {
			if at.open {
				records, err := openRuns(ctx, d, jobstore.RunFilter{Subject: subject, Node: f.Node, After: at.Position, Limit: size})
				if at = (cursor{}); len(records) == size {
					at = records[size-1].position
				}
				records = slices.DeleteFunc(records, func(run RunRecord) bool { return len(f.States) > 0 && !slices.Contains(f.States, run.State) })
				return page[RunRecord]{records, at.open || wantHistory}, err
			}
			if !wantHistory {
				return page[RunRecord]{}, nil
			}
			history.After, history.Limit = at.Position, size
			rows, err := d.History().List(ctx, history)
			records := engine.Map(rows, readEnded)
			if len(records) > 0 {
				at = records[len(records)-1].position
			}
			return page[RunRecord]{records, len(rows) == size}, err
		}
	})
}

func openRuns(ctx context.Context, d *engine.Desk, filter jobstore.RunFilter) ([]RunRecord, error) {
	rows, err := d.Runs().List(ctx, filter)
	if err != nil {
		return nil, err
	}
	return readOpenRuns(ctx, d, rows)
}

func readOpenRuns(ctx context.Context, d *engine.Desk, rows []jobstore.Run) ([]RunRecord, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	nodes, err := d.AllNodes(ctx)
	return engine.Map(rows, func(row *jobstore.Run) RunRecord { return readOpen(row, nodes) }), err
}

// openAfter returns up to a page of the runs that are still open after a pause or a delete, which gave err.
func (c *Client) openAfter(ctx context.Context, err error, filter jobstore.RunFilter) ([]RunRecord, error) {
	if err != nil && !errors.Is(err, ErrNotFound) {
		return nil, err
	}
	filter.Limit = engine.PageSize
	open, listErr := engine.Query(ctx, c.engine, func(ctx context.Context, d *engine.Desk) ([]RunRecord, error) { return openRuns(ctx, d, filter) })
	return open, cmp.Or(err, listErr)
}

// Attempts returns every attempt at a firing that is still stored, oldest first. The last says where the
// firing stands.
func (r Runs) Attempts(ctx context.Context, fireID string) ([]RunRecord, error) {
	id, err := model.ParseFireID(fireID)
	if err != nil {
		return nil, err
	}
	return engine.Query(ctx, r.c.engine, func(ctx context.Context, d *engine.Desk) ([]RunRecord, error) {
		// A run that ends between the two reads shows in both, and never in neither.
		open, err := d.Runs().Get(ctx, []int64{id.ID}, jobstore.NoLock)
		if err != nil {
			return nil, err
		}
		ended, err := d.History().Firing(ctx, id.Slot, id.ID)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(ended, func(a, b jobstore.Ended) int { return cmp.Compare(a.Token, b.Token) })
		current, err := readOpenRuns(ctx, d, slices.DeleteFunc(open, func(run jobstore.Run) bool {
			return run.Slot != id.Slot || slices.ContainsFunc(ended, func(e jobstore.Ended) bool {
				return e.Token == run.Token || e.Attempt >= run.Attempt && model.IsFinal(e.Outcome)
			})
		}))
		if err == nil && len(ended)+len(current) == 0 {
			return nil, model.NotFound("firing", fireID)
		}
		return append(engine.Map(ended, readEnded), current...), err
	})
}

// Wait polls until a firing has ended, and returns its last attempt. A failure of the firing is not an
// error of Wait's.
func (r Runs) Wait(ctx context.Context, fireID string) (RunRecord, error) {
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, 250*time.Millisecond) {
		attempts, err := r.Attempts(ctx, fireID)
		if err != nil {
			return RunRecord{}, err
		}
		last := attempts[len(attempts)-1]
		if last.State.IsFinal() {
			return last, nil
		}
		if !clock.Sleep(ctx, pause) {
			return last, context.Cause(ctx)
		}
	}
}

// Cancel ends an open firing, with all its shards. One that is waiting ends at once. The handler of one
// that is running has its context ended, with [ErrCancelled], within about a check-in; if it succeeds all
// the same, that counts.
func (r Runs) Cancel(ctx context.Context, fireID string) error { return r.stop(ctx, fireID, false) }

// Abandon ends an open firing without waiting for its handler, and frees its worker and its job. The
// handler's result and fenced writes are refused, but if it is still working it may overlap the next firing.
func (r Runs) Abandon(ctx context.Context, fireID string) error { return r.stop(ctx, fireID, true) }

func (r Runs) stop(ctx context.Context, fireID string, abandon bool) error {
	id, err := model.ParseFireID(fireID)
	if err != nil {
		return err
	}
	return r.c.engine.Stop(ctx, id, abandon)
}

// Retry runs a firing that ended without success again, with the same fire id and arguments and a new
// allowance of attempts. Of a sharded firing it runs the shards that did not succeed. A firing that is open
// or has succeeded gives [ErrConflict].
func (r Runs) Retry(ctx context.Context, fireID string) error {
	id, err := model.ParseFireID(fireID)
	if err != nil {
		return err
	}
	return r.c.engine.Retry(ctx, id)
}
