// Package wall does arithmetic on wall-clock time and maps it to instants.
//
// An instant is a count of seconds since 1970 in UTC. A wall time is the same count as read from a zone's clocks, so
// its days all have 86,400 seconds. A day is a wall time divided by Day.
package wall

import (
	"errors"
	"math"
	"strings"
	"time"
)

const (
	// Day is the seconds in a day of wall time.
	Day = 86400
	// Micro is the microseconds in a second.
	Micro = 1_000_000
	// MaxYear is the last year in which anything fires.
	MaxYear = 9999
	// Max is the last second of MaxYear.
	Max = 253402300799
	// None is the result of a search that found nothing. It is later than every time.
	None = math.MaxInt64
)

// Div divides by a positive b, rounding down.
func Div(a, b int64) int64 {
	if a < 0 {
		return (a+1)/b - 1
	}
	return a / b
}

// Mod is the remainder of Div, which is never negative.
func Mod(a, b int64) int64 { return a - Div(a, b)*b }

// Date returns the date of a day.
func Date(day int64) (year int, month time.Month, dayOfMonth int) {
	return time.Unix(day*Day, 0).UTC().Date()
}

// DayOf returns the day of a date, which it normalises as time.Date does.
func DayOf(year int, month time.Month, dayOfMonth int) int64 {
	return time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC).Unix() / Day
}

// Weekday returns the day of the week of a day.
func Weekday(day int64) time.Weekday { return time.Weekday(Mod(day+4, 7)) }

// DaysIn returns the length of a month.
func DaysIn(year int, month time.Month) int {
	if month != time.February {
		return 30 + int((month+month>>3)&1)
	}
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return 28
}

// ParseTimeOfDay reads HH:MM, HH:MM:SS or HH:MM:SS.fff as the time since midnight.
func ParseTimeOfDay(text string) (time.Duration, error) {
	layout := time.TimeOnly
	if strings.Count(text, ":") == 1 {
		layout = "15:04"
	}
	t, err := time.Parse(layout, strings.TrimSpace(text))
	if err != nil {
		return 0, errors.New("want HH:MM or HH:MM:SS, from 00:00 to 23:59:59")
	}
	return t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)), nil
}

// FormatTimeOfDay is the inverse of ParseTimeOfDay. It leaves out seconds that are zero.
func FormatTimeOfDay(d time.Duration) string {
	if d%time.Minute == 0 {
		return time.Time{}.Add(d).Format("15:04")
	}
	return time.Time{}.Add(d).Format("15:04:05.999")
}

// Weekdays is a set of days of the week. Bit 0 is Sunday.
type Weekdays uint64

// EveryDay holds all seven days.
const EveryDay Weekdays = 1<<7 - 1

// WeekdaysOf returns the set of the given days.
func WeekdaysOf(days []time.Weekday) (Weekdays, error) {
	var set Weekdays
	for _, day := range days {
		if day < time.Sunday || day > time.Saturday {
			return 0, errors.New("want time.Sunday to time.Saturday")
		}
		set |= 1 << day
	}
	return set, nil
}

// Has reports whether a day falls on one of the set's weekdays.
func (w Weekdays) Has(day int64) bool { return w>>Weekday(day)&1 != 0 }

// String gives "SUN,SAT".
func (w Weekdays) String() string {
	var names []string
	for day := range time.Weekday(7) {
		if w>>day&1 != 0 {
			names = append(names, strings.ToUpper(day.String()[:3]))
		}
	}
	return strings.Join(names, ",")
}
