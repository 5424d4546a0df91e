package ics

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	ical "github.com/arran4/golang-ical"

	"github.com/quartzite/quartzite/trigger"
)

const dateLayout = "20060102"

var (
	expandFrom = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	expandTo   = time.Date(2099, time.December, 31, 0, 0, 0, 0, time.UTC)
	wholeDays  = regexp.MustCompile(`^\+?P(\d{1,5})([DW])$`)
)

type event struct{ *ical.VEvent }

func (e event) values(name string) []string {
	var values []string
	for _, property := range e.Properties {
		if strings.EqualFold(property.IANAToken, name) {
			values = append(values, strings.TrimSpace(property.Value))
		}
	}
	return values
}

func (e event) value(name string) string { return strings.Join(e.values(name), ",") }

// dates reads a property's days. Some programs write a whole day as starting at local midnight.
func (e event) dates(name string) ([]time.Time, error) {
	var days []time.Time
	for _, text := range strings.FieldsFunc(e.value(name), func(r rune) bool { return r == ',' }) {
		day, err := time.Parse(dateLayout, strings.TrimSuffix(strings.ToUpper(text), "T000000"))
		if err != nil {
			return nil, fmt.Errorf("%s %.80q is not a whole day such as 20271225", name, text)
		}
		days = append(days, day)
	}
	return days, nil
}

// occurrences returns the first day of each occurrence, and how many days one lasts.
func (e event) occurrences() (starts []time.Time, length int, err error) {
	if starts, err = e.dates("DTSTART"); err != nil {
		return nil, 0, err
	}
	if len(starts) != 1 {
		return nil, 0, errors.New("want one DTSTART")
	}
	if length, err = e.length(starts[0]); err != nil {
		return nil, 0, err
	}
	for _, rule := range e.values("RRULE") {
		if starts, err = appendRecurrences(starts, rule); err != nil {
			return nil, 0, err
		}
	}
	added, addedErr := e.dates("RDATE")
	removed, removedErr := e.dates("EXDATE")
	slices.SortFunc(removed, time.Time.Compare)
	return slices.DeleteFunc(append(starts, added...), func(day time.Time) bool {
		_, found := slices.BinarySearchFunc(removed, day, time.Time.Compare)
		return found
	}), length, errors.Join(addedErr, removedErr)
}

func (e event) length(start time.Time) (int, error) {
	ends, err := e.dates("DTEND")
	switch duration := strings.ToUpper(e.value("DURATION")); {
	case err != nil:
		return 0, err
	case len(ends) > 0 && ends[0].Before(start):
		return 0, errors.New("DTEND is before DTSTART")
	case len(ends) > 0: // DTEND is exclusive, but many files give a single day's own date
		return max(int(ends[0].Sub(start)/(24*time.Hour)), 1), nil
	case duration != "":
		match := wholeDays.FindStringSubmatch(duration)
		if match == nil {
			return 0, fmt.Errorf("DURATION %.80q is not whole days such as P2D", duration)
		}
		days, _ := strconv.Atoi(match[1]) // at most five digits
		if match[2] == "W" {
			days *= 7
		}
		return max(days, 1), nil
	}
	return 1, nil
}

// appendRecurrences adds the days on which a rule repeats starts[0].
func appendRecurrences(starts []time.Time, rule string) ([]time.Time, error) {
	schedule := trigger.RRule("DTSTART:" + starts[0].Format(dateLayout) + " RRULE:" + rule)
	if err := schedule.Err(); err != nil {
		return nil, err
	}
	for slot := range (trigger.Timeline{Schedule: schedule}).Slots(expandFrom, expandTo) {
		if slot.Unix()%(24*3600) != 0 {
			return nil, fmt.Errorf("RRULE %.80q recurs within a day", rule)
		}
		if starts = append(starts, slot); len(starts) > maxDays {
			break // the caller refuses this many
		}
	}
	return starts, nil
}
