package engine

import (
	"context"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

const (
	// lockRetry is how long a row is put off when another transaction holds the lock that it needs.
	lockRetry = 20 * time.Millisecond
	// strayRetry is how long a run is put off by a node that cannot run it.
	strayRetry = 5 * time.Second
	// pauseRetry is how often a follow-up looks whether its pause is over.
	pauseRetry = 2 * time.Second
)

// laneOf returns the lane in which a run needs a seat, or zero.
func (b *batch) laneOf(run *model.Run) jobstore.Queue {
	if run.State.PartOf != 0 || run.Job != "" && b.Job(run.Job) == nil {
		return 0
	}
	return b.options(run.Kind, run.Job).Lane(run.Job, run.Trigger)
}

// countSeats reads who sits in the lanes that the batch wants to enter, and draws its token.
func (b *batch) countSeats(ctx context.Context, runs []model.Run, triggers []jobstore.Trigger) error {
	lanes := make([]jobstore.Queue, 0, len(runs)+len(triggers))
	for i := range runs {
		lanes = append(lanes, b.laneOf(&runs[i]))
	}
	for i := range triggers {
		t := &triggers[i]
		options := b.options(t.Kind, t.Job)
		if lanes = append(lanes, options.Lane(t.Job, t.Key)); t.Job != "" && options.Seats() == 1 {
			lanes = append(lanes, model.TriggerLane(t.Key))
		}
	}
	slices.Sort(lanes)
	admission, err := b.Runs().Admit(ctx, slices.DeleteFunc(slices.Compact(lanes), func(lane jobstore.Queue) bool { return lane == 0 }))
	b.token, b.havePauses = admission.Token, !admission.AnyPause
	b.seats = map[jobstore.Queue][]jobstore.Seat{}
	for _, seat := range admission.Seats {
		b.seats[seat.Seat] = append(b.seats[seat.Seat], seat)
	}
	return err
}

// isFull reports whether a lane has no seat for another run.
func (b *batch) isFull(lane jobstore.Queue, options *model.JobSpec) bool {
	running := 0
	for _, seat := range b.seats[lane] {
		if seat.Token != 0 {
			running++
		}
	}
	return lane != 0 && running >= options.Seats()
}

// mustPutOff reports whether a row cannot be decided now, for want of its lane's lock or a worker.
func (b *batch) mustPutOff(kind, job string, lane jobstore.Queue) bool {
	room, limited := b.request.Room[kind]
	return limited && b.taken[kind] >= room || lane != 0 && job != "" && !b.lockedJobs[job]
}

// replace notes that the runs in a lane are to be cancelled.
func (b *batch) replace(lane jobstore.Queue, except int64) {
	for _, seat := range b.seats[lane] {
		if seat.Cancel == "" && seat.ID != except {
			b.replaced = append(b.replaced, seat.ID)
		}
	}
}

// admitTrigger fires a trigger's next slot, or makes it wait or skip.
func (b *batch) admitTrigger(ctx context.Context, t *model.Trigger) error {
	defer b.SaveTrigger(t)
	route, options := t.Queue, b.options(t.Kind, t.Job)
	lane := options.Lane(t.Job, t.Key)
	if b.mustPutOff(t.Kind, t.Job, lane) {
		t.Due = b.horizon.Add(lockRetry)
		return nil
	}
	var blocked jobstore.Queue
	if b.isFull(lane, options) {
		blocked = lane
	} else if len(b.seats) > 0 && options.Seats() == 1 && len(b.seats[model.TriggerLane(t.Key)]) > 0 {
		blocked = model.TriggerLane(t.Key) // its previous firing is waiting to run again
	}
	switch {
	case blocked == 0:
		row, notes := t.Fire(b.Job(t.Job))
		place := len(b.newRuns)
		b.newRuns = append(b.newRuns, row)
		b.fired = model.Run{Run: &b.newRuns[place], State: notes}
		t.Place(route)
		if err := b.launch(ctx, &b.fired, options, lane, false); err != nil {
			return err
		}
		b.newRuns[place] = b.fired.Row() // a fan-out may have moved the slice
	case t.Due > b.Now && (options.Overlap == model.OverlapSkip || options.Overlap == model.OverlapReplace):
		t.Due = t.Due.Add(b.Window) // the job may yet end in time: decide at the slot itself
	case options.Overlap == model.OverlapSkip:
		b.Record(t.Drop(max(t.NextSlot, b.Now.Add(-t.Options.Jitter)), model.MissedOverlap, b.Now))
		t.Place(route)
	default:
		if options.Overlap == model.OverlapReplace {
			b.replace(blocked, 0)
		}
		t.Queue, t.State.Held = blocked, true
		b.Settle(blocked)
	}
	return nil
}

// admitRun claims an ownerless run, or passes it on, or makes it wait or skip.
func (b *batch) admitRun(ctx context.Context, run *model.Run) error {
	job, options, lane, seat := b.Job(run.Job), b.options(run.Kind, run.Job), b.laneOf(run), run.Seat
	route, forMe := job.Route(run.Kind), model.Inboxes.Has(run.Queue)
	defaultLaneBusy := lane != 0 && run.Job == "" && (!b.lockedKinds[model.KindMutex(run.Kind)] || b.busyTriggers[run.Trigger])
	paused, err := b.isPausedFollowUp(ctx, run)
	if err != nil {
		return err
	}
	switch {
	case run.Cancel != "":
		b.own(run, options, 0, model.Cancelled)
	case !run.State.Pinned && run.Queue != route && (!forMe || !b.Spec.Suits(run.Kind, job)):
		run.Offer(route)
	case !b.Accepts(run.Kind, run.Job), job != nil && job.Err != nil:
		run.Due = b.Now.Add(strayRetry)
	case paused:
		run.Due = b.Now.Add(pauseRetry)
	case b.mustPutOff(run.Kind, run.Job, lane), defaultLaneBusy:
		run.Due = b.horizon.Add(lockRetry)
	case !b.isFull(lane, options):
		err = b.launch(ctx, run, options, lane, forMe)
	case options.Overlap == model.OverlapSkip && !run.Interrupted():
		b.own(run, options, 0, model.Skipped)
	default:
		if options.Overlap == model.OverlapReplace && run.State.Last == "" {
			b.replace(lane, run.ID)
		}
		run.Park(lane)
		b.Settle(lane)
	}
	if run.Seat != seat {
		b.Settle(seat)
		b.seats[seat] = slices.DeleteFunc(b.seats[seat], func(s jobstore.Seat) bool { return s.ID == run.ID })
	}
	if run.State.Held && run.Seat != lane {
		b.Settle(lane)
	}
	b.movedRuns = append(b.movedRuns, run.Row())
	return err
}

// isPausedFollowUp reports whether a run is a follow-up that has yet to start, and whose job is paused.
func (b *batch) isPausedFollowUp(ctx context.Context, run *model.Run) (bool, error) {
	job := b.Job(run.Job)
	if run.State.Origin != model.OriginFollowUp || run.Attempt > 1 || run.State.Last != "" || run.State.PartOf != 0 || job == nil || job.State.Retired {
		return false, nil
	}
	pauses, err := b.GroupPauses(ctx)
	return pauses.Hold(job, "") != 0, err
}

// launch starts an admitted run: here, on the node that it sticks to, or as several parts.
func (b *batch) launch(ctx context.Context, run *model.Run, options *model.JobSpec, lane jobstore.Queue, forMe bool) error {
	whole := run.State.PartOf == 0
	if whole && (options.Shards > 0 || options.Broadcast) {
		b.sit(run, lane)
		return b.fanOut(ctx, run, options)
	}
	if (options.Sticky || options.StickyKey != "") && !forMe {
		nodes, err := b.suitableNodes(ctx, run)
		if err != nil {
			return err
		}
		if target := model.StickTo(stickyKey(run, options), nodes); target.ID != b.Node {
			run.Forward(target.ID)
			b.Expect(run.Due)
			return nil
		}
	}
	b.own(run, options, lane, "")
	return nil
}

// sit gives a run the batch's token and its seat.
func (b *batch) sit(run *model.Run, lane jobstore.Queue) {
	run.Token, run.Seat = b.token, lane
	// A default job's lane has one trigger, which comes last in the batch, so its seat need not be noted.
	if lane != 0 && (run.Job != "" || run.Queue != 0) {
		b.seats[lane] = append(b.seats[lane], jobstore.Seat{Claim: run.Claim(), Seat: lane})
	}
}

// own makes the node the run's owner.
func (b *batch) own(run *model.Run, options *model.JobSpec, lane jobstore.Queue, outcome string) {
	b.sit(run, lane)
	if b.owned == 0 {
		b.owned = model.Owned(b.Node)
	}
	run.Queue, run.Node, run.Uptime = b.owned, b.Node, b.request.Uptime.Microseconds()
	run.State.AtMostOnce, run.State.Patience = options.AtMostOnce && outcome == "", options.Patience
	if _, limited := b.request.Room[run.Kind]; limited {
		b.taken[run.Kind]++
	}
	b.tasks = append(b.tasks, Task{Run: *run, Options: options, Result: model.Result{Outcome: outcome}})
}

// cancelReplaced asks the runs that newer firings replace to stop.
func (b *batch) cancelReplaced(ctx context.Context) error {
	if len(b.replaced) == 0 {
		return nil
	}
	runs, err := b.lockWithParts(ctx, b.replaced)
	for i := range runs {
		b.askToStop(&runs[i], model.CancelByReplace)
	}
	return err
}
