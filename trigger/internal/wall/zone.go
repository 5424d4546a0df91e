package wall

import (
	"errors"
	"math"
	"path"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zones must load on hosts without zone files
)

// tableEnd is the start of 2100. Periods from 1970 until then are looked up once, when a zone loads.
const tableEnd = 4102444800

// maxShift is more than any offset from UTC, and more than any change of offset.
const maxShift = 2 * Day

// Zone is a time zone. The nil Zone is UTC.
type Zone struct {
	location *time.Location
	periods  []Period
}

// Period is a stretch of instants, from Start up to but not including End, with one offset from UTC.
type Period struct {
	Start, End int64
	Offset     int64
	// Before is the offset before Start: less than Offset after a gap, more after the first pass of an overlap.
	Before int64
}

var zones sync.Map // name to *Zone

// LoadZone returns the zone with an IANA name.
func LoadZone(name string) (*Zone, error) {
	if strings.EqualFold(name, "UTC") {
		return nil, nil
	}
	if cached, ok := zones.Load(name); ok {
		return cached.(*Zone), nil
	}
	if name == "Local" {
		return nil, errors.New("it differs from host to host; name a zone such as Europe/Berlin")
	}
	// Files such as "localtime" and paths such as "Europe//Berlin" load on some hosts only.
	portable := name != "" && name[0] >= 'A' && name[0] <= 'Z' && path.Clean(name) == name
	name = strings.Clone(name)
	location, err := time.LoadLocation(name)
	if err != nil || !portable {
		return nil, errors.New("unknown zone; want an IANA name, in its own letter case, such as Europe/Berlin")
	}
	zone := &Zone{location: location}
	for at := int64(0); at < tableEnd; {
		period := zone.lookUp(at)
		if n := len(zone.periods); n > 0 && zone.periods[n-1].Offset == period.Offset {
			zone.periods[n-1].End = period.End
		} else {
			zone.periods = append(zone.periods, period)
		}
		at = period.End
	}
	zones.Store(name, zone)
	return zone, nil
}

// Location returns the zone as the standard library knows it.
func (z *Zone) Location() *time.Location {
	if z == nil {
		return time.UTC
	}
	return z.location
}

// String returns the zone's name.
func (z *Zone) String() string { return z.Location().String() }

const endless = math.MaxInt64 / (4 * Micro)

// At returns the period that holds an instant.
func (z *Zone) At(instant int64) Period {
	if z == nil {
		return Period{Start: -endless, End: endless}
	}
	if instant < 0 || instant >= tableEnd {
		return z.lookUp(instant)
	}
	lo, hi := 0, len(z.periods)-1
	for lo < hi {
		if mid := (lo + hi) / 2; z.periods[mid].End <= instant {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return z.periods[lo]
}

func (z *Zone) lookUp(instant int64) Period {
	t := time.Unix(instant, 0).In(z.location)
	_, offset := t.Zone()
	period := Period{Start: -endless, End: endless, Offset: int64(offset), Before: int64(offset)}
	start, end := t.ZoneBounds()
	if !start.IsZero() {
		_, before := start.Add(-time.Second).Zone()
		period.Start, period.Before = start.Unix(), int64(before)
	}
	if !end.IsZero() {
		// On the last day of a leap year, ZoneBounds can give an end that is not after t.
		period.End = end.Unix()
		if period.End <= instant {
			period.End = (Div(instant, Day) + 1) * Day
		}
	}
	return period
}

// Wall returns the wall time at an instant.
func (z *Zone) Wall(instant int64) int64 { return instant + z.At(instant).Offset }

// Instants returns the first and last instant with a wall time; they differ only in an overlap.
// A wall time in a gap moves forward by the length of the gap.
func (z *Zone) Instants(wall int64) (first, last int64) {
	period := z.At(wall - maxShift)
	for wall-period.Offset >= period.End {
		period = z.At(period.End)
	}
	if first = wall - period.Offset; first < period.Start {
		return wall - period.Before, wall - period.Before
	}
	if period.End-first < maxShift {
		if second := wall - z.At(period.End).Offset; second >= period.End {
			return first, second
		}
	}
	return first, first
}
