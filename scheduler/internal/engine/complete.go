package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Task is a run and, once that is known, what happened to it.
type Task struct {
	model.Run
	Result model.Result
	// Options are those that it runs under. In ending it, they matter only for a failure.
	Options *model.JobSpec
	// Doubtful says that the run's row may be locked or gone, as when its handler has used it in a
	// transaction of its own.
	Doubtful bool
}

// isPlain reports whether ending the run needs nothing that its owner does not already know.
func (e *Task) isPlain() bool {
	return e.Result.Outcome == model.Succeeded && !e.Result.EndTrigger && !e.State.FixedDelay && e.State.PartOf == 0 && !e.Doubtful
}

// Receipt says what became of the endings that were not stored.
type Receipt struct {
	// Deferred need a row that is locked, and are to be offered again.
	Deferred map[jobstore.Claim]bool
	// Rejected belong to runs that were taken from the node.
	Rejected []jobstore.Claim
}

// Complete stores an owner's results, each on condition that the run still has its token. It never waits
// for a trigger or a job, and may be repeated after an unknown outcome.
func (e *Engine) Complete(ctx context.Context, endings []*Task) (Receipt, error) {
	complete := func(trusted func(*Task) bool) (Receipt, error) {
		return Apply(ctx, e, func(ctx context.Context, d *Desk) (Receipt, error) { return d.complete(ctx, endings, trusted) })
	}
	receipt, err := complete((*Task).isPlain)
	if errors.Is(err, errStale) {
		return complete(func(*Task) bool { return false })
	}
	return receipt, err
}

// complete ends the trusted runs without reading them first: the delete itself checks their tokens.
func (d *Desk) complete(ctx context.Context, endings []*Task, trusted func(*Task) bool) (Receipt, error) {
	var ids []int64
	for i := range endings {
		if !trusted(endings[i]) {
			ids = append(ids, endings[i].ID)
		}
	}
	rows, busy, err := lockOrSkip(ctx, d.Runs(), ids, jobstore.Skip, runID)
	if err != nil {
		return Receipt{}, err
	}
	stored := make(map[jobstore.Claim]*jobstore.Run, len(rows))
	for i, row := range rows {
		stored[jobstore.Claim{ID: row.ID, Token: row.Token}] = &rows[i]
	}
	receipt := Receipt{Deferred: map[jobstore.Claim]bool{}}
	owned := make([]*Task, 0, len(endings))
	for i := range endings {
		ending := endings[i]
		switch claim := ending.Claim(); {
		case trusted(ending):
			owned = append(owned, ending)
		case stored[claim] != nil:
			owned = append(owned, &Task{Run: model.ReadRun(stored[claim]), Result: ending.Result, Options: ending.Options})
		case busy[claim.ID]:
			receipt.Deferred[claim] = true
		default:
			found, err := d.alreadyEnded(ctx, ending)
			if err != nil {
				return Receipt{}, err
			}
			if !found {
				receipt.Rejected = append(receipt.Rejected, claim)
			}
		}
	}
	deferred, err := d.end(ctx, owned, jobstore.Skip)
	for _, claim := range deferred {
		receipt.Deferred[claim] = true
	}
	return receipt, err
}

func runID(r *jobstore.Run) int64 { return r.ID }

// alreadyEnded reports whether the owner itself has ended the run before: in the handler's transaction,
// or by a commit whose reply was lost. If so, it does what would have followed that commit.
func (d *Desk) alreadyEnded(ctx context.Context, ending *Task) (bool, error) {
	if ending.Result.Outcome == "" {
		return true, nil // giving back a run that never started leaves no record
	}
	attempts, err := d.History().Firing(ctx, ending.Slot, ending.ID)
	i := slices.IndexFunc(attempts, func(a jobstore.Ended) bool {
		return a.Token == ending.Token && (a.Started != 0 || ending.Result.Started == 0 && a.Outcome == ending.Result.Outcome)
	})
	if i < 0 {
		return false, err
	}
	d.report.Ended = append(d.report.Ended, attempts[i])
	if ending.State.FixedDelay || ending.Job != "" {
		d.Expect(d.Now)
	}
	d.Settle(ending.Seat)
	return true, nil
}

// CompleteInTx ends a run as a success in its handler's transaction, or fails with ErrFenced.
func (e *Engine) CompleteInTx(ctx context.Context, claim jobstore.Claim, result model.Result) error {
	return e.Write(ctx, func(ctx context.Context, d *Desk) error {
		run, err := d.fence(ctx, claim)
		if err != nil {
			return err
		}
		_, err = d.end(ctx, []*Task{{Run: run, Result: result}}, jobstore.Wait)
		return err
	})
}

// fence locks a run, and so keeps it from changing hands, if the claim still holds.
func (d *Desk) fence(ctx context.Context, claim jobstore.Claim) (model.Run, error) {
	rows, err := d.Runs().Get(ctx, []int64{claim.ID}, jobstore.Wait)
	if err != nil {
		return model.Run{}, err
	}
	if len(rows) == 0 || rows[0].Token != claim.Token {
		return model.Run{}, fmt.Errorf("token %d: %w", claim.Token, model.ErrFenced)
	}
	return model.ReadRun(&rows[0]), nil
}

// LoadState returns the state stored under a key, or nil.
func (e *Engine) LoadState(ctx context.Context, key string) ([]byte, error) {
	return Query(ctx, e, func(ctx context.Context, d *Desk) ([]byte, error) {
		entries, err := d.Entries(jobstore.States).Get(ctx, []string{key}, jobstore.NoLock)
		if len(entries) == 0 {
			return nil, err
		}
		return entries[0].Value, nil
	})
}

// SaveState stores a run's state, or fails with ErrFenced.
func (e *Engine) SaveState(ctx context.Context, claim jobstore.Claim, state []byte) error {
	return e.Write(ctx, func(ctx context.Context, d *Desk) error {
		run, err := d.fence(ctx, claim)
		if err != nil {
			return err
		}
		return d.Entries(jobstore.States).Put(ctx, []jobstore.Entry{{Key: run.StateKey(), Value: state, At: d.Now}})
	})
}
