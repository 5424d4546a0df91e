package dashboard

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

const defaultSlots = 8

// timing is what decides a trigger's slots, as someone typed it.
type timing struct {
	Schedule, Zone, Start, End, Calendar string
}

// apply sets the trigger's schedule, bounds and calendar.
func (in timing) apply(t *scheduler.Trigger) (err error) {
	if strings.TrimSpace(in.Schedule) == "" {
		return invalid("schedule", "it is empty")
	}
	parsed, _ := trigger.Parse(in.Schedule) // AssumeIn keeps the error
	t.Schedule, t.Calendar = parsed.AssumeIn(strings.TrimSpace(in.Zone)), in.Calendar
	if err := t.Schedule.Err(); err != nil {
		return fmt.Errorf("%w schedule: %w", scheduler.ErrInvalid, err)
	}
	zone := t.Schedule.Location()
	if t.Start, err = parseTime(trigger.ParseTime, "start", in.Start, zone); err != nil {
		return err
	}
	t.End, err = parseTime(trigger.ParseEnd, "end", in.End, zone)
	return err
}

// parseTime names the field in the error of read, which is trigger.ParseTime or trigger.ParseEnd.
func parseTime(read func(string, *time.Location) (time.Time, error), name, text string, zone *time.Location) (time.Time, error) {
	t, err := read(text, zone)
	if err != nil {
		return t, invalid(name, "%v", err)
	}
	return t, nil
}

type previewQuery struct {
	Schedule, Zone, Start, End, Calendar string
	// Trigger is the key of the stored trigger that is being edited, if any.
	Trigger string
	After   time.Time
	Count   int
}

type preview struct {
	Schedule    string      `json:"schedule"`
	Description string      `json:"description"`
	Slots       []time.Time `json:"slots"`
}

// preview returns the slots that a trigger would have if it were stored.
func (h *handler) preview(r *http.Request, in previewQuery) (out preview, err error) {
	count, err := bounded("count", in.Count, defaultSlots)
	if err != nil {
		return out, err
	}
	var t scheduler.Trigger
	if err := (timing{in.Schedule, in.Zone, in.Start, in.End, in.Calendar}).apply(&t); err != nil {
		return out, err
	}
	out = preview{t.Schedule.String(), t.Schedule.Describe(), []time.Time{}}
	if in.Trigger != "" {
		stored, err := h.client.Triggers().Get(r.Context(), in.Trigger)
		if err != nil {
			return out, err
		}
		// An edit that leaves these alone keeps the trigger on its grid.
		if stored.Schedule.Equal(t.Schedule) && stored.Start.Equal(t.Start) && stored.End.Equal(t.End) && stored.Calendar == t.Calendar {
			slots, err := h.client.Triggers().Preview(r.Context(), in.Trigger, count)
			out.Slots = append(out.Slots, slots...)
			return out, err
		}
	}
	timeline := trigger.Timeline{Schedule: t.Schedule, Start: t.Start, End: t.End}
	if t.Calendar != "" {
		stored, err := h.client.Calendars().Get(r.Context(), t.Calendar)
		if err != nil {
			return out, err
		}
		if stored.Problem != "" {
			return out, invalid("calendar", "%s", stored.Problem)
		}
		timeline.Calendar = stored.Calendar
	}
	cursor, err := timeline.First(cmp.Or(in.After, time.Now()))
	for ; !cursor.Next.IsZero() && len(out.Slots) < count && r.Context().Err() == nil; cursor = timeline.Advance(cursor) {
		out.Slots = append(out.Slots, cursor.Next.In(t.Schedule.Location()))
	}
	return out, cmp.Or(err, r.Context().Err())
}
