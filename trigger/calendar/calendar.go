// Package calendar excludes days and times from triggers, as Quartz's six calendars do.
//
// A [Calendar] is an immutable value that may rest on a base calendar. It excludes an instant if any calendar in that
// chain does, each going by the wall time in its own zone. Constructors keep their error for [Calendar.Err].
package calendar

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/internal/wall"
	"github.com/quartzite/quartzite/trigger/internal/words"
)

const (
	// maxText leaves room for about 23,000 holidays.
	maxText = 256 << 10
	// MaxChain is the most calendars that one chain may have.
	MaxChain = 32
)

// Calendar is a set of excluded instants. It is immutable, cheap to copy and safe for concurrent use.
// The zero Calendar excludes nothing. Its text, bases included, may have 256 KiB.
type Calendar struct {
	layers []layer // this calendar, then its bases
	err    error
}

var _ trigger.Exclusion = Calendar{}

type layer struct {
	rule  rule
	text  string // without the zone
	zone  *wall.Zone
	zoned bool // In has set the zone
}

// rule judges wall time, one day at a time.
type rule interface {
	// excludes judges a time of day, and gives a later one, at most 24 hours, until which the answer holds.
	excludes(day int64, at time.Duration) (excluded bool, until time.Duration)
	describe() string
}

func single(r rule, kind, arguments string) Calendar {
	return chain([]layer{{rule: r, text: strings.TrimSpace(kind + " " + arguments)}})
}

func chain(layers []layer) Calendar {
	if len(layers) > MaxChain {
		return invalid("base", strconv.Itoa(len(layers))+" calendars", "the limit of a chain is %d", MaxChain)
	}
	c := Calendar{layers: layers}
	if text := c.String(); len(text) > maxText {
		return tooLong(text)
	}
	return c
}

func tooLong(text string) Calendar {
	return invalid("calendar", text, "has %d bytes; the limit is 256 KiB (%d)", len(text), maxText)
}

func invalid(field, text, format string, args ...any) Calendar {
	return failed(words.Mistakef(field, text, format, args...))
}

func failed(mistake *words.Mistake) Calendar { return Calendar{err: (*trigger.ParseError)(mistake)} }

// In returns the calendar in the zone with an IANA name. Bases that have no zone of their own yet take it too.
// The default is UTC, not the trigger's zone. An empty name changes nothing, and "Local" is refused.
func (c Calendar) In(zone string) Calendar {
	if c.err != nil || zone == "" {
		return c
	}
	loaded, err := wall.LoadZone(zone)
	if err != nil {
		return invalid("zone", zone, "%v", err)
	}
	layers := slices.Clone(c.layers)
	for i := range layers {
		if i == 0 || !layers[i].zoned {
			layers[i].zone, layers[i].zoned = loaded, true
		}
	}
	return chain(layers)
}

// Base returns a calendar that excludes what c or base does. It holds a copy of base, not a reference to a stored one.
func (c Calendar) Base(base Calendar) Calendar {
	switch {
	case c.err != nil:
		return c
	case base.err != nil:
		return base
	}
	return chain(slices.Concat(c.layers, base.layers))
}

// Err returns why the calendar is not valid, as a *[trigger.ParseError], or nil.
func (c Calendar) Err() error { return c.err }

// IsZero reports whether c is the zero Calendar.
func (c Calendar) IsZero() bool { return len(c.layers) == 0 && c.err == nil }

// Excludes implements [trigger.Exclusion].
func (c Calendar) Excludes(t time.Time) (excluded bool, until time.Time) {
	if len(c.layers) == 0 {
		return false, time.Time{}
	}
	second := t.Unix()
	at := t.UnixMicro()
	excludedUntil, allowedUntil := at, int64(wall.None)
	for i := range c.layers {
		period := c.layers[i].zone.At(second)
		day := wall.Div(second+period.Offset, wall.Day)
		midnight := (day*wall.Day - period.Offset) * wall.Micro
		out, timeOfDay := c.layers[i].rule.excludes(day, time.Duration(at-midnight)*time.Microsecond)
		if end := min(midnight+timeOfDay.Microseconds(), period.End*wall.Micro); out {
			excludedUntil = max(excludedUntil, end)
		} else {
			allowedUntil = min(allowedUntil, end)
		}
	}
	if excludedUntil > at {
		return true, time.UnixMicro(excludedUntil).UTC()
	}
	return false, time.UnixMicro(allowedUntil).UTC()
}

// Describe returns the calendar in English, such as "excludes Saturday and Sunday, Europe/Berlin".
// The wording may change between releases; store String instead.
func (c Calendar) Describe() string {
	switch {
	case c.err != nil:
		return c.err.Error()
	case c.IsZero():
		return "excludes nothing"
	}
	return "excludes " + strings.Join(words.Map(c.layers, func(l layer) string {
		return fmt.Sprintf("%s, %s", l.rule.describe(), l.zone)
	}), "; and ")
}
