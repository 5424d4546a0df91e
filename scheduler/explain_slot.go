package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// slotAt explains the trigger's last slot at or before an instant.
func (e *explainer) slotAt(ctx context.Context, at jobstore.Instant) (Explanation, error) {
	if at != jobstore.Never && at.Time().Nanosecond() == 0 {
		at = at.Add(time.Second) - 1 // people type whole seconds, and a slot may lie within one
	}
	found, err := e.pastSlot(ctx, at)
	switch {
	case err != nil:
		return found, err
	case e.stored == nil && found.Cause == CauseNoSlot:
		return Explanation{}, model.NotFound("trigger", e.key)
	case e.stored == nil:
		found.Text += " The trigger is no longer stored."
	case found.Cause == "":
		return e.present(ctx)
	}
	return found, nil
}

// pastSlot explains the last slot at or before an instant. It is zero if that slot is yet to be dealt with.
func (e *explainer) pastSlot(ctx context.Context, at jobstore.Instant) (Explanation, error) {
	slot := e.gridSlot(at)
	subject := jobstore.Subject{Trigger: e.key}
	// The records know better than the present schedule, which may have changed since.
	history := jobstore.HistoryFilter{Subject: subject, SlotFrom: slot, SlotTo: at, From: slot, Limit: 1}
	rows, err := e.History().List(ctx, history)
	if err != nil {
		return Explanation{}, err
	}
	var run *RunRecord
	if len(rows) > 0 {
		run, slot = new(readEnded(&rows[0])), rows[0].Slot
	}
	for _, open := range slices.Backward(e.open) {
		if scheduled := jobstore.InstantOf(open.ScheduledAt); slot <= scheduled && scheduled <= at && (open.Shards == 0 || run == nil) {
			if run != nil && run.FireID == open.FireID && run.State == RunRetried {
				open.Note = fmt.Sprintf("attempt %d failed: %s", run.Attempt, firstLine(run.Error))
			}
			run, slot = &open, scheduled
		}
	}
	filter := jobstore.MisfireFilter{Subject: subject, Covering: slot, Limit: 1}
	if e.stored == nil || slot == 0 {
		filter.Covering = 0
	}
	missed, err := e.Misfires().List(ctx, filter)
	if err != nil {
		return Explanation{}, err
	}
	if len(missed) > 0 && missed[0].First <= at && (run == nil || missed[0].First > slot) && !e.excludes(slot) {
		return e.missedSlot(max(slot, missed[0].First), readMisfire(&missed[0])), nil
	}
	if run != nil {
		return e.firedSlot(run), nil
	}
	return e.unrecordedSlot(slot), nil
}

// gridSlot returns the schedule's last slot at or before an instant, excluded or not, or zero.
func (e *explainer) gridSlot(at jobstore.Instant) jobstore.Instant {
	if e.stored == nil || e.stored.Err != nil {
		return 0
	}
	timeline := e.stored.Timeline
	if _, fixedDelay := timeline.Schedule.Delay(); fixedDelay {
		return 0
	}
	timeline.Calendar = nil
	return jobstore.InstantOf(timeline.LastSlot(e.stored.Cursor(), at.Time()))
}

func (e *explainer) excludes(slot jobstore.Instant) bool {
	if e.stored == nil || e.stored.Timeline.Calendar == nil || slot == 0 {
		return false
	}
	excluded, _ := e.stored.Timeline.Calendar.Excludes(slot.Time())
	return excluded
}

func (e *explainer) backfill(first, last time.Time) []string {
	if e.stored == nil {
		return nil
	}
	if _, fixedDelay := e.stored.Timeline.Schedule.Delay(); fixedDelay {
		return about("triggers", "fire", e.key)
	}
	return about("triggers", "backfill", e.key, "--from", first.In(e.zone).Format(time.RFC3339Nano), "--to", last.In(e.zone).Format(time.RFC3339Nano))
}

func (e *explainer) missedSlot(slot jobstore.Instant, m Misfire) Explanation {
	why := map[MisfireReason]string{
		MisfireLate: "no node took it in time", MisfireOverlap: "its job was still busy with an earlier firing", MisfirePaused: "it fell inside a pause",
		MisfireChanged: "the schedule changed while it was due", MisfireDeleted: "the trigger was deleted while it was due",
	}[m.Reason]
	text := fmt.Sprintf("The slot at %s misfired: %s", e.when(slot.Time()), cmp.Or(why, string(m.Reason)))
	if m.Detail != "" {
		text += fmt.Sprintf(", and the policy %s dropped it", m.Detail)
	}
	if m.Count > 1 {
		text += fmt.Sprintf(" (%d slots from %s to %s)", m.Count, e.when(m.First), e.when(m.Last))
	}
	return explanation(CauseMisfired, text+".", e.backfill(m.First, m.Last)...)
}

func (e *explainer) firedSlot(run *RunRecord) Explanation {
	lead := fmt.Sprintf("The slot at %s", e.when(run.ScheduledAt))
	if run.Origin != OriginSchedule {
		lead = fmt.Sprintf("The %s firing for %s", run.Origin, e.when(run.ScheduledAt))
	}
	if run.State.IsOpen() {
		open := e.openRun(*run)
		open.Text = fmt.Sprintf("%s became run %s, which %s.", lead, run.FireID, open.Text)
		return open
	}
	where := ""
	if run.Node != "" {
		where = " on node " + run.Node
	}
	if run.State == RunSucceeded {
		return explanation(Cause(run.State), fmt.Sprintf("%s succeeded%s at %s, as run %s.", lead, where, e.when(run.EndedAt), run.FireID))
	}
	text := fmt.Sprintf("%s ended as %s%s, on attempt %d: %s.", lead, run.State, where, run.Attempt, firstLine(run.Error))
	if run.Shards > 0 {
		return explanation(Cause(run.State), text, "runs", "retry", run.Parent)
	}
	return explanation(Cause(run.State), text, "runs", "retry", run.FireID)
}

func firstLine(reason string) string {
	line, _, _ := strings.Cut(reason, "\n")
	return model.Clean(cmp.Or(line, "no reason was stored"), 300)
}

func (e *explainer) unrecordedSlot(slot jobstore.Instant) Explanation {
	switch when := e.when(slot.Time()); {
	case slot == 0:
		return explanation(CauseNoSlot, "The schedule has no slot at or before that time.")
	case e.excludes(slot):
		return explanation(CauseExcluded, fmt.Sprintf("The slot at %s is excluded by the calendar %s.", when, e.stored.Calendar), about("calendars", "show", e.stored.Calendar)...)
	case e.stored.NextSlot != 0 && slot >= e.stored.NextSlot:
		return Explanation{}
	case e.stored.LastSlot == 0 || slot < e.stored.Anchor:
		return explanation(CauseNoSlot, fmt.Sprintf("The slot at %s came before the trigger had this schedule.", when), e.backfill(slot.Time(), slot.Time())...)
	default:
		return explanation(CauseNoRecord, fmt.Sprintf("Nothing is stored about the slot at %s: it is past the retention, or the trigger's calendar or end has changed since.", when),
			e.backfill(slot.Time(), slot.Time())...)
	}
}
