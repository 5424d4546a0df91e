package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// PutCalendar stores a calendar's text, and moves the triggers that use it.
func PutCalendar(ctx context.Context, e *engine.Engine, name, text string) error {
	return e.Write(ctx, func(ctx context.Context, d *engine.Desk) error {
		return (&editor{Desk: d}).putCalendar(ctx, name, text)
	})
}

func (ed *editor) putCalendar(ctx context.Context, name, text string) error {
	entries, err := ed.LockEntries(ctx, jobstore.Calendars, name)
	if err != nil {
		return err
	}
	old, _ := model.Decode[model.StoredCalendar](entries[0].Value)
	wanted := model.StoredCalendar{Text: text, Manifest: ed.manifest}
	exists := len(entries[0].Value) > 0
	if old == wanted {
		return nil
	}
	if err := ed.mayWrite(Calendar, name, stored{exists: exists, manifest: old.Manifest}, Put, 0); err != nil {
		return err
	}
	// The triggers are decoded under the old calendar, which says what they drop.
	if err := ed.LoadCalendars(ctx, []string{name}, jobstore.NoLock); err != nil {
		return err
	}
	if err := ed.writeCalendar(ctx, name, wanted); err != nil {
		return err
	}
	defer ed.ForgetCalendars()
	if !exists {
		ed.Changed(Calendar, Created, name)
		return nil
	}
	ed.Changed(Calendar, Updated, name)
	if old.Text == text {
		return nil
	}
	return ed.applyCalendar(ctx, name, text)
}

func (ed *editor) writeCalendar(ctx context.Context, name string, stored model.StoredCalendar) error {
	return ed.Entries(jobstore.Calendars).Put(ctx, []jobstore.Entry{{Key: name, Value: []byte(model.Encode(&stored)), At: ed.Now}})
}

func (ed *editor) applyCalendar(ctx context.Context, name, text string) error {
	parsed, err := calendar.Parse(text)
	if err != nil {
		return err
	}
	return ed.EachTrigger(ctx, jobstore.TriggerFilter{Calendar: name}, func(triggers []model.Trigger) error {
		for i := range triggers {
			t := &triggers[i]
			if t.Calendar != name || t.NextSlot == 0 || t.Timeline.Schedule.Err() != nil {
				continue
			}
			own := ed.manifest != "" && t.Manifest == ed.manifest
			wanted, stays := ed.newest[t.Key]
			if own && stays && (wanted.Schedule != t.Schedule || wanted.Calendar != name) {
				continue // the edit that follows reschedules it
			}
			timeline := t.Timeline
			timeline.Calendar = parsed
			if _, err := timeline.First(ed.Now.Time()); err != nil && (t.State.Retired && !stays || own && (!stays || wanted.Spec != t.Spec)) {
				continue // it is on its way out or about to change, and must not stand in the calendar's way
			}
			// A calendar may rightly exclude a one-off's slot, or the last that a schedule had left.
			err := ed.reschedule(t, timeline, true)
			if err != nil && !errors.Is(err, trigger.ErrEnded) && !timeline.Schedule.IsOneOff() {
				return fmt.Errorf("calendar %q: trigger %q: %w", name, t.Key, err)
			}
			ed.Reopen(t)
		}
		return nil
	})
}

// DeleteCalendar deletes a calendar that no trigger uses.
func DeleteCalendar(ctx context.Context, e *engine.Engine, name string) error {
	return e.Write(ctx, func(ctx context.Context, d *engine.Desk) error {
		entries, err := d.Entries(jobstore.Calendars).Get(ctx, []string{name}, jobstore.Wait)
		if err != nil {
			return err
		}
		if len(entries) == 0 {
			return model.NotFound(Calendar, name)
		}
		users, err := d.Triggers().List(ctx, jobstore.TriggerFilter{Calendar: name, Page: jobstore.Page{Limit: 1}})
		if err != nil {
			return err
		}
		if len(users) > 0 {
			return fmt.Errorf("calendar %q is %w by trigger %q", name, model.ErrInUse, users[0].Key)
		}
		old, _ := model.Decode[model.StoredCalendar](entries[0].Value)
		if err := (&editor{Desk: d}).mayDelete(ctx, Calendar, name, old.Manifest, false); err != nil {
			return err
		}
		d.Changed(Calendar, Deleted, name)
		return d.Entries(jobstore.Calendars).Delete(ctx, []string{name})
	})
}

// releaseCalendars hands the calendars that the manifest no longer declares over to clients.
func (ed *editor) releaseCalendars(ctx context.Context, declared map[string]string) error {
	return ed.EachEntry(ctx, jobstore.Calendars, jobstore.EntryFilter{}, func(entries []jobstore.Entry) error {
		for _, entry := range entries {
			old, _ := model.Decode[model.StoredCalendar](entry.Value)
			if _, kept := declared[entry.Key]; !kept && old.Manifest == ed.manifest {
				ed.Changed(Calendar, Retired, entry.Key)
				if err := ed.writeCalendar(ctx, entry.Key, model.StoredCalendar{Text: old.Text}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
