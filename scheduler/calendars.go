package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/catalog"
	"github.com/quartzite/quartzite/scheduler/internal/model"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// Calendars is a client's view of the calendars that triggers name.
type Calendars struct{ c *Client }

// StoredCalendar is a calendar with its name.
type StoredCalendar struct {
	Name     string            `json:"name"`
	Calendar calendar.Calendar `json:"calendar"`
	Updated  time.Time         `json:"updated"`
	// Manifest is the name of the manifest that declares it, if any.
	Manifest string `json:"manifest,omitzero"`
	// Problem says why the stored calendar cannot be read.
	Problem string `json:"problem,omitzero"`
}

// Put stores a calendar, and moves the next slot of every trigger that uses it. If one of them could
// then never fire, it gives trigger.ErrNeverFires and changes nothing.
func (c Calendars) Put(ctx context.Context, name string, cal calendar.Calendar) error {
	text, err := calendarText(name, cal)
	if err != nil {
		return err
	}
	return catalog.PutCalendar(ctx, c.c.engine, name, text)
}

// Get returns a calendar, or [ErrNotFound].
func (c Calendars) Get(ctx context.Context, name string) (StoredCalendar, error) {
	return getEntry(ctx, c.c, jobstore.Calendars, "calendar", name, readCalendar)
}

// List yields the calendars whose names have a prefix, in the order of their names.
func (c Calendars) List(ctx context.Context, prefix string) iter.Seq2[StoredCalendar, error] {
	return listEntries(ctx, c.c, jobstore.Calendars, prefix, readCalendar)
}

// Delete deletes a calendar, or gives [ErrInUse] if a trigger uses it.
func (c Calendars) Delete(ctx context.Context, name string) error {
	if err := checkKeys("calendar name", name); err != nil {
		return err
	}
	return catalog.DeleteCalendar(ctx, c.c.engine, name)
}

func calendarText(name string, c calendar.Calendar) (string, error) {
	if err := c.Err(); err != nil {
		return "", fmt.Errorf("%w calendar %.200q: %w", ErrInvalid, name, err)
	}
	if c.IsZero() {
		return "", invalid("calendar", "%.200q is empty", name)
	}
	return c.String(), model.CheckKey("calendar name", name)
}

func readCalendar(entry *jobstore.Entry, _ jobstore.Instant) (StoredCalendar, bool) {
	stored, decodeErr := model.Decode[model.StoredCalendar](entry.Value)
	read := StoredCalendar{Name: entry.Key, Updated: entry.At.Time(), Manifest: stored.Manifest}
	parsed, err := calendar.Parse(stored.Text)
	if err = cmp.Or(decodeErr, err); err != nil {
		read.Problem = err.Error()
	} else {
		read.Calendar = parsed
	}
	return read, true
}
