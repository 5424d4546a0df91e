package recur

import (
	"time"

	"github.com/teambition/rrule-go"

	"github.com/quartzite/quartzite/trigger/internal/wall"
)

// week is indexed by time.Weekday.
var week = []rrule.Weekday{rrule.SU, rrule.MO, rrule.TU, rrule.WE, rrule.TH, rrule.FR, rrule.SA}

func picksDays(o *rrule.ROption) bool {
	return o.Byweekno != nil || o.Byyearday != nil || o.Bymonthday != nil || o.Byweekday != nil
}

// dayFilter knows which days pass a rule's BYMONTH, BYWEEKNO, BYYEARDAY, BYMONTHDAY and BYDAY.
type dayFilter struct {
	option     rrule.ROption
	byShape    map[yearShape]*[366]bool
	first, end int64 // the days of the year last looked at
	passes     *[366]bool
}

// yearShape is all that a year's answer depends on. Week numbers depend on the year before.
type yearShape struct {
	firstWeekday           time.Weekday
	february, lastFebruary int
}

func (f *dayFilter) has(day int64) bool {
	if f.option.Bymonth == nil && !picksDays(&f.option) {
		return true
	}
	if day < f.first || day >= f.end {
		year, _, _ := wall.Date(day)
		f.first, f.end = wall.DayOf(year, 1, 1), wall.DayOf(year+1, 1, 1)
		shape := yearShape{wall.Weekday(f.first), wall.DaysIn(year, time.February), wall.DaysIn(year-1, time.February)}
		if f.byShape == nil {
			f.byShape = map[yearShape]*[366]bool{}
		}
		if f.byShape[shape] == nil {
			f.byShape[shape] = f.expand(2000 + int(wall.Mod(int64(year), 400)))
		}
		f.passes = f.byShape[shape]
	}
	return f.passes[day-f.first]
}

// expand runs the day filters as a yearly rule whose interval is so long that the library stops after one year.
func (f *dayFilter) expand(year int) *[366]bool {
	o := f.option
	yearly := rrule.ROption{
		Freq: rrule.YEARLY, Interval: rrule.MAXYEAR, Dtstart: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC), Wkst: o.Wkst,
		Bymonth: o.Bymonth, Byweekno: o.Byweekno, Byyearday: o.Byyearday, Bymonthday: o.Bymonthday,
	}
	if o.Freq == rrule.MONTHLY && o.Bymonth == nil {
		yearly.Bymonth = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12} // makes 2MO count within the month
	}
	// The library wants a day to match both the plain and the numbered weekdays; the RFC wants either.
	var plain, numbered []rrule.Weekday
	for _, day := range o.Byweekday {
		if day.N() == 0 {
			plain = append(plain, day)
		} else {
			numbered = append(numbered, day)
		}
	}
	if o.Byweekday == nil {
		plain = week
	}
	var passes [366]bool
	for _, yearly.Byweekday = range [][]rrule.Weekday{plain, numbered} {
		if yearly.Byweekday == nil {
			continue
		}
		rule, _ := rrule.NewRRule(yearly) // Parse has checked every part
		for _, day := range rule.All() {
			passes[day.YearDay()-1] = true
		}
	}
	return &passes
}
