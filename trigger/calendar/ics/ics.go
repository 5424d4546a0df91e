// Package ics reads holidays from iCalendar (.ics) files. It is apart from package calendar so that only programs that
// read such files link the parser.
package ics

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	ical "github.com/arran4/golang-ical"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/quartzite/quartzite/trigger/calendar"
)

const (
	maxSize = 4 << 20
	// maxDays bounds the work on a file: the days of all its events, counted before duplicates are dropped.
	maxDays = 100_000
	// maxRules does too: a rule can take a millisecond or two to expand.
	maxRules = 1000
)

// Read returns a [calendar.Holiday] of the days that a file's events cover. It is in UTC until In gives it a zone.
//
// Events may last several days and may recur; RRULE, RDATE, EXDATE and RECURRENCE-ID are followed. An RRULE is expanded
// for the years 2000 to 2099. Cancelled events are left out. An event that covers only part of a day is an error.
// The file is UTF-8, or UTF-16 with a byte-order mark, and has up to 4 MiB.
func Read(r io.Reader) (calendar.Calendar, error) {
	file, err := parse(r)
	if err != nil {
		return calendar.Calendar{}, fmt.Errorf("iCalendar file: %w", err)
	}
	events := file.Events()
	h := holidays{days: map[string]bool{}, replaced: map[occurrence]bool{}}
	for _, step := range []func(event) error{h.noteReplacement, h.add} {
		for i, e := range events {
			if err := step(event{e}); err != nil {
				return calendar.Calendar{}, fmt.Errorf("iCalendar event %d %.80q: %w", i+1, event{e}.value("SUMMARY"), err)
			}
		}
	}
	result := calendar.Holiday(slices.Collect(maps.Keys(h.days))...)
	return result, result.Err()
}

// boundary matches BEGIN and END lines, which the RFC allows in any letter case and the library does not.
var boundary = regexp.MustCompile(`(?im)^(BEGIN|END):[A-Z]+[ \t]*$`)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func parse(r io.Reader) (*ical.Calendar, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxSize {
		return nil, errors.New("the limit is 4 MiB")
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data); err != nil {
		return nil, err
	}
	text := boundary.ReplaceAllStringFunc(lineEnds.Replace(strings.TrimSpace(string(data))), func(line string) string {
		return strings.ToUpper(strings.TrimSpace(line))
	})
	if text == "" {
		return nil, errors.New("it is empty")
	}
	// The library reads a file that was cut short as if it were whole.
	if !strings.HasSuffix(text, "\nEND:VCALENDAR") {
		return nil, errors.New("its last line is not END:VCALENDAR")
	}
	return ical.ParseCalendar(strings.NewReader(text))
}

// occurrence identifies one instance of a recurring event.
type occurrence struct {
	uid string
	day time.Time
}

type holidays struct {
	days           map[string]bool
	replaced       map[occurrence]bool
	counted, rules int
}

func (h *holidays) noteReplacement(e event) error {
	days, err := e.dates("RECURRENCE-ID")
	for _, day := range days {
		h.replaced[occurrence{e.value("UID"), day}] = true
	}
	return err
}

func (h *holidays) add(e event) error {
	if strings.EqualFold(e.value("STATUS"), "CANCELLED") {
		return nil
	}
	if h.rules += len(e.values("RRULE")); h.rules > maxRules {
		return fmt.Errorf("the limit is %d recurrence rules", maxRules)
	}
	starts, length, err := e.occurrences()
	if err != nil {
		return err
	}
	if h.counted += len(starts) * length; h.counted > maxDays {
		return fmt.Errorf("the limit is %d days in all", maxDays)
	}
	uid, replaces := e.value("UID"), e.value("RECURRENCE-ID") != ""
	for _, start := range starts {
		if h.replaced[occurrence{uid, start}] && !replaces {
			continue
		}
		for day := range length {
			h.days[start.AddDate(0, 0, day).Format(time.DateOnly)] = true
		}
	}
	return nil
}
