package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
	"github.com/quartzite/quartzite/trigger"
)

func (a *adopter) waitingReason() string {
	return "imported from " + a.offer.Source + AwaitsCutOver
}
func (a *adopter) pausedReason() string { return "paused in " + a.offer.Source }

func pauseOf(row *jobstore.Trigger) *model.Pause {
	notes, _ := model.Decode[model.TriggerNotes](row.Notes)
	return notes.Pause
}

// lockHeld locks the triggers that are still held, and notes for good which no longer are.
func (a *adopter) lockHeld(ctx context.Context) error {
	keys := a.entered(Trigger, func(_ string, line ledgerLine) bool { return line.Held != 0 })
	rows, err := a.Triggers().Get(ctx, keys, jobstore.Wait)
	for i := range rows {
		line, _ := a.line(Trigger, rows[i].Key)
		if pause := pauseOf(&rows[i]); pause != nil && pause.At == line.Held {
			a.waiting[rows[i].Key] = &rows[i]
		}
	}
	for _, key := range keys {
		if a.waiting[key] == nil {
			a.enter(Trigger, key, ledgerLine{})
		}
	}
	return err
}

// pauseGroups pauses each group at most once, so that a repeat does not undo an operator's resume.
func (a *adopter) pauseGroups(ctx context.Context) error {
	for _, prefix := range a.offer.PausedGroups {
		if _, known := a.line(Group, prefix); known || !a.offer.Resume {
			continue
		}
		tooWide := slices.ContainsFunc(a.offer.Triggers, func(t AdoptedTrigger) bool {
			return !t.Paused && (strings.HasPrefix(t.Key, prefix) || strings.HasPrefix(t.Job, prefix))
		})
		for _, filter := range groupScope(prefix).filters {
			found, err := a.anyUnheld(ctx, filter)
			if err != nil {
				return err
			}
			tooWide = tooWide || found
		}
		if tooWide {
			a.report(Group, prefix, Refused, "pausing it here would hold up triggers that the source has not paused; those that it has stay paused one by one")
			continue
		}
		pause := jobstore.Entry{Key: model.GroupPauseKey(prefix), Value: []byte(a.pausedReason()), At: a.Now}
		if err := a.Entries(jobstore.Pauses).Put(ctx, []jobstore.Entry{pause}); err != nil {
			return err
		}
		a.pausedAs = append(a.pausedAs, prefix)
		a.enter(Group, prefix, ledgerLine{})
		a.Changed(Group, Paused, prefix)
		a.report(Group, prefix, Stored, "")
	}
	return nil
}

func (a *adopter) adoptTriggers(ctx context.Context) error {
	for page := range slices.Chunk(a.offer.Triggers, 10*engine.PageSize) {
		offers, err := a.leaveOthers(ctx, page)
		if err != nil {
			return err
		}
		if err := a.storeTriggers(ctx, offers); err != nil {
			return err
		}
		a.advance(len(page))
	}
	return nil
}

// leaveOthers returns copies of the offered triggers that are new or held, and reports on the others.
func (a *adopter) leaveOthers(ctx context.Context, page []AdoptedTrigger) ([]AdoptedTrigger, error) {
	keys := engine.Map(page, func(t *AdoptedTrigger) string { return t.Key })
	rows, err := a.Triggers().Get(ctx, slices.DeleteFunc(keys, func(key string) bool { return a.waiting[key] != nil }), jobstore.NoLock)
	others := byKey(rows, engine.TriggerKey)
	return slices.DeleteFunc(slices.Clone(page), func(t AdoptedTrigger) bool {
		switch _, known := a.line(Trigger, t.Key); {
		case a.waiting[t.Key] != nil:
			return false
		case others[t.Key] != nil && known:
			a.report(Trigger, t.Key, Left, "it has been resumed")
		case others[t.Key] != nil:
			a.refuse(Trigger, t.Key, reasonTaken)
		case known && !a.offer.Recreate:
			a.report(Trigger, t.Key, Left, reasonGone)
		default:
			return false
		}
		return true
	}), err
}

func (a *adopter) storeTriggers(ctx context.Context, offers []AdoptedTrigger) error {
	rows := engine.Map(offers, func(offer *AdoptedTrigger) jobstore.Trigger {
		row := offer.Trigger
		if old := a.waiting[row.Key]; old != nil && old.Manifest != "" {
			// A manifest has taken the definition over, so the source says only where it stands.
			row, row.Progress = *old, offer.Progress
		}
		return row
	})
	if err := a.LoadCalendars(ctx, engine.Map(rows, func(t *jobstore.Trigger) string { return t.Calendar }), jobstore.Share); err != nil {
		return err
	}
	triggers, err := a.DecodeTriggers(ctx, rows)
	if err != nil {
		return err
	}
	pauses, err := a.GroupPauses(ctx)
	if err != nil {
		return err
	}
	var inserts, updates []jobstore.Trigger
	var spent []string
	incarnation := model.NewSource()
	for i := range triggers {
		t, old := &triggers[i], a.waiting[triggers[i].Key]
		if err := a.prepare(t, &offers[i]); errors.Is(err, trigger.ErrEnded) {
			a.unusable[model.Key(Trigger, t.Key)] = true
			a.report(Trigger, t.Key, Dropped, "it has no slot to come")
			continue
		} else if err != nil {
			a.refuse(Trigger, t.Key, err.Error())
			continue
		}
		t.Incarnation, t.Version = incarnation+int64(i), 0
		if old != nil {
			notes, _ := model.Decode[model.TriggerNotes](old.Notes)
			t.Incarnation, t.Version, t.State = old.Incarnation, old.Version, model.TriggerNotes{Pause: notes.Pause, Retired: notes.Retired}
		}
		if old == nil || !sameTrigger(t, &model.Trigger{Trigger: old}) {
			t.Version++
			a.Changed(Trigger, createdOrUpdated(old != nil), t.Key)
		}
		a.holdOrResume(t, offers[i].Paused, pauses)
		switch row := t.Row(); {
		case t.Spent():
			spent = append(spent, t.Key)
		case old == nil:
			inserts = append(inserts, row)
		case row.Version != old.Version || row.Progress != old.Progress:
			updates = append(updates, row)
		}
		delete(a.waiting, t.Key)
	}
	if err := a.Triggers().Delete(ctx, spent); err != nil {
		return err
	}
	if err := a.Triggers().Insert(ctx, inserts); err != nil {
		return err
	}
	return a.Triggers().Put(ctx, updates)
}

// prepare checks a trigger against what is stored, and sees that it has a slot.
func (a *adopter) prepare(t *model.Trigger, offer *AdoptedTrigger) error {
	switch {
	case a.unusable[model.Key(Job, t.Job)] && t.Job != "":
		return fmt.Errorf("its job %q was refused", t.Job)
	case a.unusable[model.Key(Calendar, t.Calendar)] && t.Calendar != "":
		return fmt.Errorf("its calendar %q was refused", t.Calendar)
	case t.Schedule != offer.Schedule:
		return fmt.Errorf("it is now %w, %q, with another schedule: resume it there, skipping missed slots", model.ErrDeclared, t.Manifest)
	}
	if err := a.bindJob(t); err != nil || t.NextSlot != 0 {
		return err
	}
	return a.begin(t)
}

// holdOrResume places a trigger. One that an operator has given a reason of their own stays paused.
func (a *adopter) holdOrResume(t *model.Trigger, pausedInSource bool, pauses model.GroupPauses) {
	inPausedGroup := slices.ContainsFunc(a.pausedAs, func(prefix string) bool { return strings.HasPrefix(t.Key, prefix) })
	switch pause := t.State.Pause; {
	case pause != nil && pause.Reason != a.waitingReason() && pause.Reason != a.pausedReason():
	case !a.offer.Resume && !pausedInSource:
		t.State.Pause = pausedSince(pause, a.Now, a.waitingReason())
	case pausedInSource && !inPausedGroup:
		t.State.Pause = pausedSince(pause, a.Now, a.pausedReason())
	default:
		if t.State.Pause = nil; t.NextSlot < a.Now {
			a.Resume(t, false, pauses)
		} else {
			a.place(t) // an interval that starts at this instant has missed nothing
		}
		a.enter(Trigger, t.Key, ledgerLine{})
		if pauses.Hold(a.Job(t.Job), t.Key) != 0 {
			a.report(Trigger, t.Key, Stored, "its job or group is paused")
			return
		}
		a.Changed(Trigger, Resumed, t.Key)
		a.report(Trigger, t.Key, Resumed, "")
		return
	}
	a.place(t)
	a.enter(Trigger, t.Key, ledgerLine{Held: t.State.Pause.At})
	a.report(Trigger, t.Key, Stored, "")
}

// dropTriggers deletes what is held and was not stored again, since a resume would fire its stale slot.
// That slot was the source's to fire, so it is no misfire.
func (a *adopter) dropTriggers(ctx context.Context) error {
	maps.DeleteFunc(a.waiting, func(_ string, t *jobstore.Trigger) bool { return t.Manifest != "" })
	keys := slices.Sorted(maps.Keys(a.waiting))
	for _, key := range keys {
		if a.strike(Trigger, key); !a.unusable[model.Key(Trigger, key)] {
			a.report(Trigger, key, Dropped, reasonNotOffered)
		}
	}
	return a.Triggers().Delete(ctx, keys)
}

// AwaitsCutOver ends the reason for an adopted trigger's pause.
const AwaitsCutOver = "; waits for the cut-over"
