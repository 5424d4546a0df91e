package engine

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/clock"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Release wakes as many of the rows parked in each lane as it has free seats. Waking too many is
// harmless, since each is admitted under the lane's lock or parked again.
func (e *Engine) Release(ctx context.Context, lanes []jobstore.Queue) error {
	const tries = 5 // after which the sweep takes over
	return e.release(ctx, lanes, tries)
}

func (e *Engine) release(ctx context.Context, lanes []jobstore.Queue, tries int) error {
	if len(lanes) == 0 {
		return nil
	}
	var runs []int64
	var triggers []string
	err := e.Read(ctx, func(ctx context.Context, d *Desk) error {
		// Nearly always nothing is parked anywhere, or in few lanes, and one statement says so.
		lowest, highest, err := d.Queues().Bounds(ctx, model.Lanes.First, model.Lanes.Last)
		lanes = slices.DeleteFunc(lanes, func(lane jobstore.Queue) bool { return lane < lowest || lane > highest })
		if err != nil || len(lanes) == 0 {
			return err
		}
		slices.Sort(lanes)
		lanes = slices.Compact(lanes)
		if runs, err = d.Runs().Firsts(ctx, lanes); err != nil {
			return err
		}
		triggers, err = d.Triggers().Firsts(ctx, lanes)
		return err
	})
	if err != nil || len(runs)+len(triggers) == 0 {
		return err
	}
	contested, err := Apply(ctx, e, func(ctx context.Context, d *Desk) (bool, error) { return d.release(ctx, runs, triggers) })
	if !contested || tries == 1 {
		return err
	}
	// Whoever holds the row may have counted the seats before ours was free.
	if !clock.Sleep(ctx, time.Millisecond+lockRetry/time.Duration(tries*tries)) {
		return ctx.Err()
	}
	return e.release(ctx, lanes, tries-1)
}

// release wakes the rows that were first in their lanes, and those behind them where there is room.
// It reports whether another transaction got to one of them first.
func (d *Desk) release(ctx context.Context, firstRuns []int64, firstTriggers []string) (contested bool, err error) {
	runs, err := d.Runs().Get(ctx, firstRuns, jobstore.Skip)
	if err != nil {
		return false, err
	}
	triggers, err := d.Triggers().Get(ctx, firstTriggers, jobstore.Skip)
	if err != nil {
		return false, err
	}
	runs = slices.DeleteFunc(runs, func(r jobstore.Run) bool { return !model.Lanes.Has(r.Queue) })
	triggers = slices.DeleteFunc(triggers, func(t jobstore.Trigger) bool { return !model.Lanes.Has(t.Queue) })
	contested = len(runs)+len(triggers) < len(firstRuns)+len(firstTriggers)
	jobOf := map[jobstore.Queue]string{}
	for _, t := range triggers {
		jobOf[t.Queue] = t.Job
	}
	for _, run := range runs {
		jobOf[run.Queue] = run.Job
	}
	free, err := d.freeSeats(ctx, jobOf)
	if err != nil {
		return false, err
	}
	// Runs go before triggers: they are firings that have begun, and a trigger would only wait for them.
	if runs, err = nextInLine(ctx, d.Runs(), runs, func(r *jobstore.Run) jobstore.Queue { return r.Queue }, free); err != nil {
		return false, err
	}
	if triggers, err = nextInLine(ctx, d.Triggers(), triggers, func(t *jobstore.Trigger) jobstore.Queue { return t.Queue }, free); err != nil {
		return false, err
	}
	for _, run := range Map(runs, model.ReadRun) {
		d.offerAgain(&run)
	}
	woken, err := d.DecodeTriggers(ctx, triggers)
	for i := range woken {
		d.Reopen(&woken[i])
	}
	return contested, err
}

// offerAgain queues a locked, ownerless run for any node that can take it. Its job is loaded.
func (d *Desk) offerAgain(run *model.Run) {
	run.Offer(d.Job(run.Job).Route(run.Kind))
	d.Expect(run.Due)
	d.movedRuns = append(d.movedRuns, run.Row())
}

// freeSeats counts the free seats of lanes, each given with the job of a row that is parked in it.
func (d *Desk) freeSeats(ctx context.Context, jobOf map[jobstore.Queue]string) (map[jobstore.Queue]int, error) {
	var lanes []jobstore.Queue
	var jobs []string
	for lane, job := range jobOf {
		lanes, jobs = append(lanes, lane), append(jobs, job)
	}
	if err := d.LoadJobs(ctx, jobs); err != nil {
		return nil, err
	}
	free := make(map[jobstore.Queue]int, len(lanes))
	for lane, key := range jobOf {
		free[lane] = 1
		if job := d.Job(key); job != nil && lane == model.JobLane(key) {
			if free[lane] = job.Options.Seats(); free[lane] == 0 {
				free[lane] = math.MaxInt
			}
		}
	}
	seats, err := d.Runs().Seated(ctx, lanes)
	for _, seat := range seats {
		free[seat.Seat]--
	}
	return free, err
}

// nextInLine returns the rows that take the free seats, given the first of each lane.
func nextInLine[K comparable, R any](
	ctx context.Context, table jobstore.Queued[K, R], firsts []R, queue func(*R) jobstore.Queue, free map[jobstore.Queue]int,
) ([]R, error) {
	var next []R
	for i := range firsts {
		lane, rows := queue(&firsts[i]), firsts[i:i+1]
		if free[lane] < 1 {
			continue
		}
		if free[lane] > 1 {
			var err error
			if rows, err = table.Take(ctx, jobstore.Skip, everything(lane, min(free[lane], PageSize))); err != nil {
				return nil, err
			}
		}
		free[lane] -= len(rows)
		next = append(next, rows...)
	}
	return next, nil
}

// everything is the range of a whole queue.
func everything(queue jobstore.Queue, limit int) jobstore.Range {
	return jobstore.Range{Queue: queue, From: math.MinInt64, To: jobstore.Never, Limit: limit}
}
