package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Desk is one transaction's workspace: what it has read, and what it has yet to write.
type Desk struct {
	jobstore.Tx
	// Now is when the transaction began, by the database's clock. It is zero in a read.
	Now jobstore.Instant

	clock  jobstore.Clock
	reader *model.Reader
	report Report

	jobs       map[string]*model.Job // nil for one that does not exist
	calendars  map[string]loadedCalendar
	pauses     model.GroupPauses
	havePauses bool
	token      int64

	movedTriggers []jobstore.Trigger
	spentTriggers []string
	newRuns       []jobstore.Run
	movedRuns     []jobstore.Run
	endedRuns     []jobstore.Claim
	history       []jobstore.Ended
	misfires      map[int64]Misfire
}

// soon is how far ahead work must be for nodes to find it in time by polling alone.
const soon = time.Second

// errStale means that a run was no longer its claimant's to end.
var errStale = errors.New("a run has changed hands")

func (d *Desk) readClock(ctx context.Context) (err error) {
	d.clock, err = d.Clock(ctx)
	d.Now = d.clock.Now
	return err
}

// SaveTrigger queues the progress of a locked trigger, or its removal if it is spent.
func (d *Desk) SaveTrigger(t *model.Trigger) {
	if t.NextSlot == 0 {
		d.report.Finished = append(d.report.Finished, t.Key)
	}
	if t.Spent() {
		d.spentTriggers = append(d.spentTriggers, t.Key)
	} else {
		d.movedTriggers = append(d.movedTriggers, t.Row())
	}
}

// Reopen places a trigger that something other than its own firing has moved, and queues it.
func (d *Desk) Reopen(t *model.Trigger) {
	t.Place(d.Job(t.Job).Route(t.Kind))
	d.Expect(t.Due)
	d.SaveTrigger(t)
}

// Expect has nodes woken if something is due soon.
func (d *Desk) Expect(due jobstore.Instant) {
	if due <= d.Now.Add(soon) {
		d.Notify(jobstore.Hint{})
	}
}

// ExpectTrigger is Expect for a newly defined trigger, and tells the nodes where it is. All but one of them
// then hold back for a moment, which a node that has itself freed a trigger should not.
func (d *Desk) ExpectTrigger(t *model.Trigger) {
	if t.Due <= d.Now.Add(soon) {
		d.Notify(jobstore.Hint{Queue: t.Queue, Due: t.Due})
	}
}

// Record queues a misfire record, if there is one. It takes what Trigger.Resolve and Trigger.Drop return.
func (d *Desk) Record(record jobstore.Misfire, added int64) {
	if added == 0 {
		return
	}
	if d.misfires == nil {
		d.misfires = map[int64]Misfire{}
	}
	d.misfires[record.ID] = Misfire{record, d.misfires[record.ID].Added + added}
}

// Changed reports an edit of a definition.
func (d *Desk) Changed(subject, action, key string) {
	d.report.Changes = append(d.report.Changes, Change{subject, action, key})
}

// Changes returns the edits so far.
func (d *Desk) Changes() []Change { return d.report.Changes }

// Settle has a lane's waiters looked at after the commit. Zero is no lane.
func (d *Desk) Settle(lane jobstore.Queue) {
	if lanes := d.report.lanes; lane != 0 && (len(lanes) == 0 || lanes[len(lanes)-1] != lane) {
		d.report.lanes = append(d.report.lanes, lane)
	}
}

// Flush writes what is queued.
func (d *Desk) Flush(ctx context.Context) error {
	removed, err := d.Runs().Remove(ctx, d.endedRuns)
	if err != nil {
		return err
	}
	if removed != len(d.endedRuns) {
		return errStale
	}
	misfires := slices.Collect(maps.Values(d.misfires))
	for _, write := range []func() error{
		func() error { return d.Triggers().Delete(ctx, d.spentTriggers) },
		func() error { return d.Triggers().Update(ctx, d.movedTriggers) },
		func() error { return d.Runs().Update(ctx, d.movedRuns) },
		func() error { return d.Runs().Insert(ctx, d.newRuns) },
		func() error { return d.History().Append(ctx, d.history) },
		func() error {
			return d.Misfires().Put(ctx, Map(misfires, func(m *Misfire) jobstore.Misfire { return m.Misfire }))
		},
	} {
		if err := write(); err != nil {
			return err
		}
	}
	d.report.Ended = append(d.history, d.report.Ended...)
	d.report.Misfires = append(d.report.Misfires, misfires...)
	d.spentTriggers, d.movedTriggers, d.movedRuns, d.newRuns, d.endedRuns, d.history, d.misfires = nil, nil, nil, nil, nil, nil, nil
	return nil
}

// fencingToken returns the transaction's token.
func (d *Desk) fencingToken(ctx context.Context) (token int64, err error) {
	if d.token == 0 {
		d.token, err = d.Token(ctx)
	}
	return d.token, err
}
