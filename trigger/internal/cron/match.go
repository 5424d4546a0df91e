// Package cron compiles the Quartz, Unix and Spring dialects to one matcher of wall times.
package cron

import (
	"math/bits"
	"time"

	"github.com/quartzite/quartzite/trigger/internal/wall"
)

// Expr is a compiled expression. It implements wall.Pattern.
type Expr struct {
	text   string
	clock  clock
	days   days
	months uint64
	years  []stride // nil for every year
	unix   bool     // the text has no seconds
}

// stride is every step-th number from first to last.
type stride struct{ first, last, step int }

// String returns the expression in capitals and singly spaced, after its dialect's name where Parse needs that.
func (e *Expr) String() string { return e.text }

// WholeMinutes returns a Unix expression widened to every second of its minutes, and any other as it is.
func (e *Expr) WholeMinutes() *Expr {
	wide := *e
	if e.unix {
		wide.clock.seconds = allSixty
	}
	return &wide
}

// EveryHour reports whether the hour field matches all 24 hours.
func (e *Expr) EveryHour() bool { return e.clock.hours == allHours }

// nextYear returns the first matching year at or after year, or one past wall.MaxYear.
func (e *Expr) nextYear(year int) int {
	if e.years == nil {
		return year
	}
	best := wall.MaxYear + 1
	for _, s := range e.years {
		if y := s.first + (max(year-s.first, 0)+s.step-1)/s.step*s.step; y <= s.last {
			best = min(best, y)
		}
	}
	return best
}

// nextDays returns the matching days, from day to lastDay, of the first month that has any.
// Bit n of the set stands for day base+n. The set is empty if no day matches.
func (e *Expr) nextDays(day, lastDay int64) (base int64, set uint64) {
	year, month, date := wall.Date(day)
	for base = day - int64(date); base < lastDay && year <= wall.MaxYear; date = 1 {
		if next := e.nextYear(year); next != year {
			year, month, base = next, time.January, wall.DayOf(next, time.January, 0)
			continue
		}
		length := wall.DaysIn(year, month)
		if has(e.months, int(month)) {
			set = e.days.in(length, int(wall.Weekday(base+1))) >> date << date
			if set &= 1<<(min(lastDay-base, 31)+1) - 1; set != 0 {
				return base, set
			}
		}
		base += int64(length)
		if month++; month > time.December {
			year, month = year+1, time.January
		}
	}
	return 0, 0
}

// everyDay spares the commonest expressions from working out the date.
func (e *Expr) everyDay() bool {
	return e.days.dates == allDates && e.days.weekdays == allWeekdays && e.months == allMonths && e.years == nil
}

func (e *Expr) matchesDay(day int64) bool {
	if e.everyDay() {
		return true
	}
	_, set := e.nextDays(day, day)
	return set != 0
}

// Next returns the first matching wall time from lo to hi inclusive, or wall.None.
func (e *Expr) Next(lo, hi int64) int64 {
	day := wall.Div(lo, wall.Day)
	second := e.clock.next(int(lo - day*wall.Day))
	if second < 0 {
		day++
	}
	found := day
	if !e.everyDay() {
		base, set := e.nextDays(day, wall.Div(hi, wall.Day))
		if set == 0 {
			return wall.None
		}
		found = base + int64(bits.TrailingZeros64(set))
	}
	if second < 0 || found != day {
		second = e.clock.next(0)
	}
	if match := found*wall.Day + int64(second); match <= hi {
		return match
	}
	return wall.None
}

// Count returns the number of matching wall times from lo to hi inclusive.
func (e *Expr) Count(lo, hi int64) int64 {
	firstDay, lastDay := wall.Div(lo, wall.Day), wall.Div(hi, wall.Day)
	perDay := e.clock.before(wall.Day)
	var count int64
	for day := firstDay; day <= lastDay; {
		base, set := e.nextDays(day, lastDay)
		if set == 0 {
			break
		}
		count += perDay * int64(bits.OnesCount64(set))
		if base+int64(bits.TrailingZeros64(set)) == firstDay {
			count -= e.clock.before(int(lo - firstDay*wall.Day))
		}
		if day = base + int64(bits.Len64(set)); day-1 == lastDay {
			count -= perDay - e.clock.before(int(hi-lastDay*wall.Day)+1)
		}
	}
	return count
}

// Matches reports whether a second of a day matches, and a later second, at most wall.Day, until which that holds.
func (e *Expr) Matches(day int64, second int) (matches bool, until int) {
	switch next := e.clock.next(second); {
	case next < 0 || !e.matchesDay(day):
		return false, wall.Day
	case next > second:
		return false, next
	}
	return true, e.clock.runEnd(second)
}
