package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// closing is the state of one call of end.
type closing struct {
	*Desk
	wholes     map[int64]*model.Run // the firings that parts belong to
	triggers   map[string]*model.Trigger
	busy       map[string]bool // triggers that had to be locked and were not
	busyWholes map[int64]bool
	moved      map[string]bool
	concluded  []conclusion
}

// end is the one way in which an attempt ends, whoever ends it. It writes the history, and either puts
// the run back or concludes the firing: its lane, its fixed delay, its whole and its follow-ups.
// Under Skip it returns the runs that it left alone because a row that they need is locked.
func (d *Desk) end(ctx context.Context, endings []*Task, lock jobstore.Lock) (deferred []jobstore.Claim, err error) {
	c := closing{Desk: d, moved: map[string]bool{}}
	if err := c.load(ctx, endings, lock); err != nil {
		return nil, err
	}
	d.history = slices.Grow(d.history, len(endings))
	d.endedRuns = slices.Grow(d.endedRuns, len(endings))
	for i := range endings {
		ending := endings[i]
		if c.busyWholes[ending.State.PartOf] || c.changesTrigger(ending) && c.busy[ending.Trigger] {
			deferred = append(deferred, ending.Claim())
		} else if err := c.close(ctx, ending); err != nil {
			return nil, err
		}
	}
	for _, whole := range c.wholes {
		if whole.State.Fan.Open > 0 {
			d.movedRuns = append(d.movedRuns, whole.Row())
		} else if err := c.close(ctx, &Task{Run: *whole, Result: whole.State.Fan.Result(d.Now)}); err != nil {
			return nil, err
		}
	}
	for key := range c.moved {
		d.Reopen(c.triggers[key])
	}
	return deferred, d.followUp(ctx, c.concluded)
}

func (c *closing) changesTrigger(e *Task) bool {
	whole := c.wholes[e.State.PartOf]
	return e.Trigger != "" && (e.Result.EndTrigger || e.State.FixedDelay || whole != nil && whole.State.FixedDelay)
}

func (c *closing) load(ctx context.Context, endings []*Task, lock jobstore.Lock) error {
	var wholeIDs []int64
	var jobs, toLock, toRead []string
	for i := range endings {
		if e := endings[i]; e.State.PartOf != 0 {
			wholeIDs = append(wholeIDs, e.State.PartOf)
		}
	}
	wholes, busyWholes, err := lockOrSkip(ctx, c.Runs(), slices.Compact(wholeIDs), lock, runID)
	if err != nil {
		return err
	}
	c.wholes, c.busyWholes = map[int64]*model.Run{}, busyWholes
	for _, whole := range Map(wholes, model.ReadRun) {
		if whole.State.Fan != nil {
			c.wholes[whole.ID] = &whole
		}
	}
	for i := range endings {
		e := endings[i]
		if e.Result.Outcome != model.Succeeded {
			jobs = append(jobs, e.Job)
		}
		if c.changesTrigger(e) {
			toLock = append(toLock, e.Trigger)
		} else if e.Result.Outcome == model.Failed && e.Trigger != "" {
			toRead = append(toRead, e.Trigger)
		}
	}
	if err := c.LoadJobs(ctx, jobs); err != nil {
		return err
	}
	rows, err := c.Triggers().Get(ctx, toRead, jobstore.NoLock)
	if err != nil {
		return err
	}
	locked, busy, err := lockOrSkip(ctx, c.Triggers(), toLock, lock, TriggerKey)
	if err != nil {
		return err
	}
	triggers, err := c.DecodeTriggers(ctx, append(rows, locked...))
	c.busy, c.triggers = busy, make(map[string]*model.Trigger, len(triggers))
	for i := range triggers {
		c.triggers[triggers[i].Key] = &triggers[i]
	}
	return err
}

func (c *closing) close(ctx context.Context, e *Task) (err error) {
	run, result, claim := &e.Run, &e.Result, e.Claim()
	record := run.History()
	c.Settle(run.Seat)
	again := false
	if result.Outcome != model.Succeeded {
		again = run.Judge(result, cmp.Or(e.Options, &model.JobSpec{}), run.GiveWay(c.triggers[run.Trigger]), c.Now)
	}
	if result.Outcome != "" {
		if record.Token == 0 { // it has no owner, and each record of a firing needs a token of its own
			if record.Token, err = c.fencingToken(ctx); err != nil {
				return err
			}
		}
		result.Ended = cmp.Or(result.Ended, c.Now)
		run.Seal(&record, result)
		c.history = append(c.history, record)
	}
	if again {
		run.Offer(c.Job(run.Job).Route(run.Kind))
		c.Expect(run.Due)
		c.movedRuns = append(c.movedRuns, run.Row())
		return nil
	}
	c.endedRuns = append(c.endedRuns, claim)
	if c.changesTrigger(e) {
		c.moveTrigger(run, result)
	}
	if whole := c.wholes[run.State.PartOf]; whole != nil {
		whole.State.Fan.Count(run.State.Shard, result.Outcome)
	} else if run.Job != "" {
		c.concluded = append(c.concluded, conclusion{*run, result.Outcome})
	}
	return nil
}

// moveTrigger gives a fixed delay its next slot, or ends the trigger if the handler asked for that.
func (c *closing) moveTrigger(run *model.Run, result *model.Result) {
	t := c.triggers[run.Trigger]
	if t == nil {
		return
	}
	if t.State.Awaiting == run.ID {
		t.State.Awaiting, c.moved[t.Key] = 0, true
		if t.Err != nil {
			t.NextSlot = max(c.Now, t.LastSlot+1) // the delay is not known; examine will show why
		} else {
			t.MoveTo(t.Timeline.AfterRun(t.Cursor(), c.Now.Time()))
		}
	}
	if result.EndTrigger && run.BelongsTo(t) {
		c.Record(t.Drop(c.Now, model.MissedDeleted, c.Now))
		t.NextSlot, t.State.Awaiting, c.moved[t.Key] = 0, 0, true
	}
}
