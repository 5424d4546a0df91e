package calendar

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quartzite/quartzite/trigger/internal/wall"
	"github.com/quartzite/quartzite/trigger/internal/words"
)

const wholeDay = 24 * time.Hour

// Annual excludes days of every year, each written "MM-DD". "02-29" applies in leap years only.
func Annual(days ...string) Calendar {
	parsed, mistake := parseDates(days, "01-02", "a month and a day such as 12-25")
	if mistake != nil {
		return failed(mistake)
	}
	return single(annual(parsed), "annual", strings.Join(formatDates(parsed, "01-02"), ","))
}

// annual holds days of the year 0, which is what a date without a year parses to, and a leap year.
type annual []int64

func (a annual) excludes(day int64, _ time.Duration) (bool, time.Duration) {
	_, month, date := wall.Date(day)
	_, found := slices.BinarySearch(a, wall.DayOf(0, month, date))
	return found, wholeDay
}

func (a annual) describe() string {
	return describeDates(a, "2 January") + " every year"
}

// Holiday excludes whole days, each written "YYYY-MM-DD". Package ics reads them from an iCalendar file.
func Holiday(dates ...string) Calendar {
	parsed, mistake := parseDates(dates, time.DateOnly, "a date such as 2027-12-25")
	if mistake != nil {
		return failed(mistake)
	}
	return single(holiday(parsed), "holiday", strings.Join(formatDates(parsed, time.DateOnly), ","))
}

type holiday []int64

func (h holiday) excludes(day int64, _ time.Duration) (bool, time.Duration) {
	_, found := slices.BinarySearch(h, day)
	return found, wholeDay
}

func (h holiday) describe() string { return describeDates(h, "2 January 2006") }

// parseDates returns days in order, each once.
func parseDates(dates []string, layout, want string) ([]int64, *words.Mistake) {
	days := make([]int64, len(dates))
	for i, date := range dates {
		t, err := time.Parse(layout, strings.TrimSpace(date))
		if err != nil {
			return nil, words.Mistakef("date", date, "want %s", want)
		}
		days[i] = t.Unix() / wall.Day
	}
	slices.Sort(days)
	return slices.Compact(days), nil
}

func formatDates(days []int64, layout string) []string {
	return words.Map(days, func(day int64) string { return time.Unix(day*wall.Day, 0).UTC().Format(layout) })
}

func describeDates(days []int64, layout string) string {
	const mostListed = 6
	switch {
	case len(days) == 0:
		return "no day"
	case len(days) <= mostListed:
		return words.List(formatDates(days, layout))
	}
	ends := formatDates([]int64{days[0], days[len(days)-1]}, layout)
	return fmt.Sprintf("%d days between %s and %s", len(days), ends[0], ends[1])
}

// Monthly excludes days, from 1 to 31, of every month.
func Monthly(days ...int) Calendar {
	var set uint64
	for _, day := range days {
		if day < 1 || day > 31 {
			return invalid("day of month", strconv.Itoa(day), "want 1 to 31")
		}
		set |= 1 << day
	}
	return single(monthly(set), "monthly", strings.Join(words.Map(words.Members(set), strconv.Itoa), ","))
}

type monthly uint64

func (m monthly) excludes(day int64, _ time.Duration) (bool, time.Duration) {
	_, _, date := wall.Date(day)
	return m>>date&1 != 0, wholeDay
}

func (m monthly) describe() string {
	if m == 0 {
		return "no day"
	}
	return words.Numbered("day", uint64(m)) + " of every month"
}

// Weekly excludes the given days of the week and, unlike Quartz's, no others.
func Weekly(days ...time.Weekday) Calendar {
	set, err := wall.WeekdaysOf(days)
	if err != nil {
		return invalid("day of week", fmt.Sprintf("%d", days), "%v", err)
	}
	return weeklyOf(set)
}

func weeklyOf(days wall.Weekdays) Calendar { return single(weekly(days), "weekly", days.String()) }

type weekly wall.Weekdays

func (w weekly) excludes(day int64, _ time.Duration) (bool, time.Duration) {
	return wall.Weekdays(w).Has(day), wholeDay
}

func (w weekly) describe() string {
	if w == 0 {
		return "no day"
	}
	return words.Weekdays(uint64(w))
}
