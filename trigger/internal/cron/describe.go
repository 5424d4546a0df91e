package cron

import (
	"fmt"
	"math/bits"
	"strconv"
	"time"

	"github.com/quartzite/quartzite/trigger/internal/wall"
	"github.com/quartzite/quartzite/trigger/internal/words"
)

// Describe returns the expression in English.
func (e *Expr) Describe() string {
	times, listed := DescribeTimes(e.clock.hours, e.clock.minutes, e.clock.seconds)
	days := e.days.describe()
	if days == "" && listed {
		days = "every day"
	}
	var months, years string
	if e.months != allMonths {
		months = "in " + words.Months(e.months)
	}
	if e.years != nil {
		years = "in " + words.List(words.Map(e.years, describeYears))
	}
	return words.Phrase(times, days, months, years)
}

func describeYears(s stride) string {
	switch {
	case s.first+s.step > s.last:
		return strconv.Itoa(s.first)
	case s.last == wall.MaxYear:
		return fmt.Sprintf("%s from %d", everyNthYear(s.step), s.first)
	case s.step == 1:
		return fmt.Sprintf("%d to %d", s.first, s.last)
	}
	return fmt.Sprintf("%s from %d to %d", everyNthYear(s.step), s.first, s.last)
}

func everyNthYear(n int) string {
	if n == 1 {
		return "every year"
	}
	return "every " + words.Ordinal(n) + " year"
}

// DescribeTimes puts the product of three bit sets into English, and reports whether it listed each time of day.
func DescribeTimes(hours, minutes, seconds uint64) (text string, listed bool) {
	c := clock{hours: hours, minutes: minutes, seconds: seconds}
	if c.before(wall.Day) <= 6 {
		var times []string
		for second := c.next(0); second >= 0; second = c.next(second + 1) {
			times = append(times, wall.FormatTimeOfDay(time.Duration(second)*time.Second))
		}
		return "at " + words.List(times), true
	}
	// Each level repeats evenly ("every 5 minutes") or picks values ("at minute 7"). That decides how the next reads.
	picked := false
	for _, level := range [...]struct {
		set  uint64
		size int
		noun string
	}{{seconds, 60, "second"}, {minutes, 60, "minute"}, {hours, 24, "hour"}} {
		switch step := evenStep(level.set, level.size); {
		case text == "" && level.set == 1:
		case text == "" && step > 0:
			text = words.Every(int64(step), level.noun)
		case text == "" && level.size == 24:
			text = "at the start of " + words.Numbered(level.noun, level.set)
		case text == "":
			text, picked = "at "+words.Numbered(level.noun, level.set), true
		case step == 1 && picked:
			text, picked = text+" of every "+level.noun, false
		case step == 1:
		case picked:
			text += " of " + words.Numbered(level.noun, level.set)
		default:
			text, picked = text+" during "+words.Numbered(level.noun, level.set), true
		}
	}
	return text, false
}

// evenStep returns n if the set is the multiples of n, and n divides the cycle. Otherwise it returns 0.
func evenStep(set uint64, cycle int) int {
	count := bits.OnesCount64(set)
	if count < 2 || cycle%count != 0 {
		return 0
	}
	step := cycle / count
	for n := 0; n < cycle; n += step {
		if !has(set, n) {
			return 0
		}
	}
	return step
}

func (d *days) describe() string {
	anyDate, anyWeekday := d.dates == allDates, d.weekdays == allWeekdays
	switch {
	case anyDate && anyWeekday, d.either && (anyDate || anyWeekday):
		return ""
	case anyDate:
		return "on " + d.describeWeekdays()
	case anyWeekday:
		return "on " + d.describeDates()
	case d.either:
		return "on " + d.describeDates() + " or on " + d.describeWeekdays()
	}
	return "on " + d.describeDates() + " if that is " + d.describeWeekdays()
}

func (d *days) describeDates() string {
	fromEnd := func(n int) string { return "the " + words.Ordinal(-n-1) + " day" }
	var items []string
	if d.dates != 0 {
		items = append(items, words.Numbered("day", d.dates))
	}
	items = append(items, words.Map(words.Members(d.fromEnd), fromEnd)...)
	for _, n := range words.Members(d.nearest) {
		items = append(items, "the weekday nearest day "+strconv.Itoa(n))
	}
	for _, n := range words.Members(d.nearestFromEnd) {
		if n == 0 {
			items = append(items, "the last weekday")
		} else {
			items = append(items, "the weekday nearest "+fromEnd(n))
		}
	}
	return words.List(items) + " of the month"
}

func (d *days) describeWeekdays() string {
	var counted []string
	add := func(n int, set uint64) {
		for _, day := range words.Members(set) {
			counted = append(counted, fmt.Sprintf("the %s %s", words.Ordinal(n), time.Weekday(day)))
		}
	}
	for week, set := range d.nth {
		add(week+1, set)
	}
	add(-1, d.last)
	var items []string
	if d.weekdays != 0 {
		items = append(items, words.Weekdays(d.weekdays))
	}
	if counted != nil {
		items = append(items, words.List(counted)+" of the month")
	}
	return words.List(items)
}
