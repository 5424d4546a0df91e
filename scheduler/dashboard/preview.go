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
	parsed, _ := trigger.Parse(in.Schedule) // In keeps the error
	t.Schedule, t.Calendar = parsed.In(strings.TrimSpace(in.Zone)), in.Calendar
	if err := t.Schedule.Err(); err != nil {
		return fmt.Errorf("%w schedule: %w", scheduler.ErrInvalid, err)
	}
	zone := t.Schedule.Location()
	if own := parsed.Location().String(); own != "UTC" && own != zone.String() {
		return invalid("zone", "the schedule says %s and the zone says %s", own, zone)
	}
	if t.Start, err = parseTime("start", in.Start, zone); err != nil {
		return err
	}
	t.End, err = parseTime("end", in.End, zone)
	return err
}

// parseTime reads a time as people type it. Without an offset it is in the zone, and empty text is the zero time.
func parseTime(name, text string, zone *time.Location) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Join(strings.Fields(strings.ToUpper(text)), "T"), zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, invalid(name, "%.80q is not a time such as 2027-03-01 09:00", text)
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
