package model

import (
	"errors"
	"strings"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// Reader decodes stored rows. It is safe for concurrent use.
type Reader struct {
	schedules    memo[trigger.Schedule]
	calendars    memo[calendar.Calendar]
	triggerSpecs memo[*TriggerSpec]
	jobSpecs     memo[*JobSpec]
	noTrigger    TriggerSpec
	noJob        JobSpec
}

// NewReader returns a Reader with empty caches.
func NewReader() *Reader {
	return &Reader{
		schedules:    newMemo(4096, trigger.Parse),
		calendars:    newMemo(64, calendar.Parse),
		triggerSpecs: newMemo(1024, decodeShared[TriggerSpec]),
		jobSpecs:     newMemo(1024, decodeShared[JobSpec]),
	}
}

func decodeShared[T any](text string) (*T, error) {
	value, err := Decode[T](text)
	return &value, err
}

// Trigger decodes a row, all but its calendar. What cannot be read is left zero and named in Err.
func (r *Reader) Trigger(row *jobstore.Trigger) Trigger {
	t := Trigger{Trigger: row, Options: &r.noTrigger}
	var scheduleErr, specErr, notesErr error
	if strings.HasPrefix(row.Schedule, "at ") { // each is different, and quick to parse
		t.Timeline.Schedule, scheduleErr = trigger.Parse(row.Schedule)
	} else {
		t.Timeline.Schedule, scheduleErr = r.schedules.get(row.Schedule)
	}
	if row.Spec != "" {
		t.Options, specErr = r.triggerSpecs.get(row.Spec)
	}
	t.Timeline.Start, t.Timeline.End = t.Options.Start.Time(), t.Options.End.Time()
	t.State, notesErr = Decode[TriggerNotes](row.Notes)
	t.Err = errors.Join(scheduleErr, specErr, notesErr)
	return t
}

// Job decodes a row. What cannot be read is left zero and named in Err.
func (r *Reader) Job(row *jobstore.Job) *Job {
	j := &Job{Job: row, Options: &r.noJob}
	var specErr, notesErr error
	if row.Spec != "" {
		j.Options, specErr = r.jobSpecs.get(row.Spec)
	}
	j.State, notesErr = Decode[JobNotes](row.Notes)
	j.Err = errors.Join(specErr, notesErr)
	return j
}

// Calendar parses a calendar's stored text.
func (r *Reader) Calendar(text string) (calendar.Calendar, error) { return r.calendars.get(text) }

// StoredCalendar is the value of an entry in the table of calendars.
type StoredCalendar struct {
	Text     string `json:"text"`
	Manifest string `json:"manifest,omitzero"`
}
