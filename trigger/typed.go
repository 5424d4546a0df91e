package trigger

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/quartzite/quartzite/trigger/internal/wall"
)

// LoadZone returns the zone with a name that [Schedule.In] accepts, and loads each only once. An empty name is UTC.
// With an error, which is a *[ParseError], it returns UTC too.
func LoadZone(name string) (*time.Location, error) {
	if name == "" {
		return time.UTC, nil
	}
	zone, err := wall.LoadZone(name)
	if err != nil {
		return time.UTC, &ParseError{Field: "zone", Text: name, Reason: err.Error()}
	}
	return zone.Location(), nil
}

// ParseDuration is [time.ParseDuration] for what people type. It ignores spacing and letter case, and also takes whole
// days of 24 hours, such as "7d".
func ParseDuration(written string) (time.Duration, error) {
	text := strings.ToLower(strings.Join(strings.Fields(written), ""))
	if digits, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(digits, 10, 16); err == nil {
			return time.Duration(days) * 24 * time.Hour, nil
		}
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a duration such as 500ms, 90s, 1h30m or 3d", written)
	}
	return d, nil
}

// ParseTime reads RFC 3339, or a time in zone such as "2027-03-01 09:00". It refuses one that daylight saving skips or
// repeats. A bare date is its day's first instant, and empty text is the zero time.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	return parseTime(text, zone, false)
}

// ParseEnd is [ParseTime] for an inclusive end: a bare date is its day's last microsecond.
func ParseEnd(text string, zone *time.Location) (time.Time, error) {
	return parseTime(text, zone, true)
}

func parseTime(written string, zone *time.Location, endOfDay bool) (time.Time, error) {
	text := strings.Replace(strings.ToUpper(strings.Join(strings.Fields(written), " ")), " ", "T", 1)
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05 Z07:00"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil && endOfDay {
		return startOfDay(day.AddDate(0, 0, 1), zone).Add(-time.Microsecond), nil
	} else if err == nil {
		return startOfDay(day, zone), nil
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			if instants := instantsAt(clock, zone); len(instants) == 1 {
				return instants[0], nil
			}
			return time.Time{}, fmt.Errorf("daylight saving skips or repeats %s in %s; add an offset, such as +01:00", text, zone)
		}
	}
	return time.Time{}, fmt.Errorf("%.60q is not a time such as 2027-03-01T09:00:00Z, 2027-03-01 09:00 or 2027-03-01", written)
}

// instantsAt returns, in order, the instants at which a zone's clocks show what clock does in UTC.
func instantsAt(clock time.Time, zone *time.Location) (instants []time.Time) {
	for _, days := range []int{-1, 1} {
		_, offset := clock.AddDate(0, 0, days).In(zone).Zone()
		t := clock.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := t.Zone(); actual == offset && (len(instants) == 0 || !instants[0].Equal(t)) {
			instants = append(instants, t)
		}
	}
	return instants
}

func startOfDay(midnight time.Time, zone *time.Location) time.Time {
	if instants := instantsAt(midnight, zone); len(instants) > 0 {
		return instants[0]
	}
	_, change := midnight.AddDate(0, 0, -1).In(zone).ZoneBounds() // the clocks jump over midnight
	return change
}
