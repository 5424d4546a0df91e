package recur

import (
	"slices"
	"time"

	"github.com/teambition/rrule-go"

	"github.com/quartzite/quartzite/trigger/internal/wall"
)

// searchDays bounds a search at 400 years, after which the Gregorian calendar repeats.
const searchDays = 146097

// Pattern is a rule with its start filled in. It implements wall.Pattern, leaving COUNT and UNTIL to the caller.
// It remembers what it has worked out, so it is not safe for concurrent use.
type Pattern struct {
	freq      rrule.Frequency
	interval  int64
	start     int64 // a wall time
	weekStart int64 // a day on which a week starts
	positions []int
	days      dayFilter

	// A unit is one period of a rule that is daily or finer, and one day of any other.
	unit                    int64
	hours, minutes, seconds uint64
	inUnit                  []int32           // the times within a unit
	byPhase                 map[int64][]int32 // a day's times, by the first of its units that INTERVAL picks

	period struct { // the week, month or year last looked at
		first, end int64
		picked     bool
		times      map[int64][]int32 // by day, under BYSETPOS
	}
}

// Bind returns the rule's wall times in a zone. The instant anchor stands in for a missing DTSTART.
func (r *Rule) Bind(zone *wall.Zone, anchor int64) *Pattern {
	start := r.start.seconds
	switch {
	case !r.start.set:
		start = zone.Wall(anchor)
	case r.start.utc:
		start = zone.Wall(start)
	}
	o := r.withDefaults(time.Unix(start, 0).UTC())
	const firstMonday = 4
	p := &Pattern{
		freq: o.Freq, interval: int64(max(o.Interval, 1)), start: start, weekStart: firstMonday + int64(o.Wkst.Day()),
		positions: o.Bysetpos, days: dayFilter{option: o}, unit: unitOf(o.Freq),
		hours: setOf(o.Byhour, 24), minutes: setOf(o.Byminute, 60), seconds: setOf(o.Bysecond, 60),
		byPhase: map[int64][]int32{},
	}
	p.inUnit = p.timesInUnit()
	return p
}

func unitOf(freq rrule.Frequency) int64 {
	return [...]int64{rrule.DAILY: wall.Day, rrule.HOURLY: 3600, rrule.MINUTELY: 60, rrule.SECONDLY: 1}[max(freq, rrule.DAILY)]
}

// setOf returns values as a bit set, or all of 0 to size-1 if there are none.
func setOf(values []int, size int) uint64 {
	if len(values) == 0 {
		return 1<<size - 1
	}
	var set uint64
	for _, v := range values {
		set |= 1 << v
	}
	return set
}

// withDefaults takes what the rule leaves open from its start, as RFC 5545 says. Without a DTSTART, BYHOUR=9 means
// 09:00:00 and not whichever minute the trigger happened to be stored in.
func (r *Rule) withDefaults(start time.Time) rrule.ROption {
	o := r.option
	hour, minute, second := start.Clock()
	if !r.start.set && o.Byhour != nil {
		minute, second = 0, 0
	} else if !r.start.set && o.Byminute != nil {
		second = 0
	}
	fill := func(part *[]int, applies bool, value int) {
		if applies && *part == nil {
			*part = []int{value}
		}
	}
	fill(&o.Byhour, o.Freq < rrule.HOURLY, hour)
	fill(&o.Byminute, o.Freq < rrule.MINUTELY, minute)
	fill(&o.Bysecond, o.Freq < rrule.SECONDLY, second)
	if !picksDays(&o) {
		fill(&o.Bymonth, o.Freq == rrule.YEARLY, int(start.Month()))
		fill(&o.Bymonthday, o.Freq <= rrule.MONTHLY, start.Day())
		if o.Freq == rrule.WEEKLY {
			o.Byweekday = []rrule.Weekday{week[start.Weekday()]}
		}
	}
	return o
}

func (p *Pattern) timesInUnit() []int32 {
	times := []int32{0}
	for _, level := range [...]struct {
		set  uint64
		size int32
	}{{p.hours, 3600}, {p.minutes, 60}, {p.seconds, 1}} {
		if int64(level.size) >= p.unit {
			continue
		}
		var finer []int32
		for _, t := range times {
			for n := range int32(60) {
				if level.set>>n&1 != 0 {
					finer = append(finer, t+n*level.size)
				}
			}
		}
		times = finer
	}
	if p.positions == nil || p.freq < rrule.DAILY {
		return times
	}
	var picked []int32
	for _, i := range p.indexes(len(times)) {
		picked = append(picked, times[i])
	}
	return picked
}

// indexes returns what BYSETPOS picks from a set of a size, in order.
func (p *Pattern) indexes(size int) []int {
	var indexes []int
	for _, position := range p.positions {
		if position < 0 {
			position += size + 1
		}
		if position >= 1 && position <= size {
			indexes = append(indexes, position-1)
		}
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

// times returns the matching seconds of a day, in order.
func (p *Pattern) times(day int64) []int32 {
	if p.freq < rrule.DAILY {
		return p.timesInPeriod(day)
	}
	phase := wall.Mod(wall.Div(p.start, p.unit)-day*(wall.Day/p.unit), p.interval)
	if phase*p.unit >= wall.Day || !p.days.has(day) {
		return nil
	}
	times, known := p.byPhase[phase]
	if known {
		return times
	}
	times = make([]int32, 0, (wall.Day/(p.interval*p.unit)+1)*int64(len(p.inUnit)))
	for at := phase * p.unit; at < wall.Day; at += p.interval * p.unit {
		if p.unit <= 3600 && p.hours>>(at/3600)&1 == 0 || p.unit <= 60 && p.minutes>>(at/60%60)&1 == 0 ||
			p.unit == 1 && p.seconds>>(at%60)&1 == 0 {
			continue
		}
		for _, t := range p.inUnit {
			times = append(times, int32(at)+t)
		}
	}
	p.byPhase[phase] = times
	return times
}

// periodOf returns the number of the week, month or year that holds a day, its first day and the day after its last.
func (p *Pattern) periodOf(day int64) (number, first, end int64) {
	if p.freq == rrule.WEEKLY {
		number = wall.Div(day-p.weekStart, 7)
		return number, p.weekStart + 7*number, p.weekStart + 7*number + 7
	}
	year, month, _ := wall.Date(day)
	if p.freq == rrule.MONTHLY {
		return int64(year)*12 + int64(month), wall.DayOf(year, month, 1), wall.DayOf(year, month+1, 1)
	}
	return int64(year), wall.DayOf(year, 1, 1), wall.DayOf(year+1, 1, 1)
}

func (p *Pattern) timesInPeriod(day int64) []int32 {
	if day < p.period.first || day >= p.period.end {
		p.enterPeriod(day)
	}
	switch {
	case !p.period.picked || !p.days.has(day):
		return nil
	case p.positions != nil:
		return p.period.times[day]
	}
	return p.inUnit
}

func (p *Pattern) enterPeriod(day int64) {
	origin, _, _ := p.periodOf(wall.Div(p.start, wall.Day))
	number, first, end := p.periodOf(day)
	p.period.first, p.period.end, p.period.picked = first, end, wall.Mod(number-origin, p.interval) == 0
	if p.positions == nil || !p.period.picked {
		return
	}
	var days []int64
	for d := first; d < end; d++ {
		if p.days.has(d) {
			days = append(days, d)
		}
	}
	p.period.times = map[int64][]int32{}
	for _, i := range p.indexes(len(days) * len(p.inUnit)) {
		d := days[i/len(p.inUnit)]
		p.period.times[d] = append(p.period.times[d], p.inUnit[i%len(p.inUnit)])
	}
}

// within returns the matching seconds of a day whose wall times are from lo to hi.
func (p *Pattern) within(day, lo, hi int64) []int32 {
	times := p.times(day)
	from, _ := slices.BinarySearch(times, int32(max(lo-day*wall.Day, 0)))
	to, _ := slices.BinarySearch(times, int32(min(hi-day*wall.Day+1, wall.Day)))
	return times[from:max(from, to)]
}

// Next returns the first match from lo to hi inclusive and within 400 years of lo, or wall.None.
func (p *Pattern) Next(lo, hi int64) int64 {
	lo = max(lo, p.start)
	first := wall.Div(lo, wall.Day)
	for day := first; day <= min(wall.Div(hi, wall.Day), first+searchDays); day++ {
		if times := p.within(day, lo, hi); len(times) > 0 {
			return day*wall.Day + int64(times[0])
		}
	}
	return wall.None
}

// Count returns the number of matches from lo to hi inclusive.
func (p *Pattern) Count(lo, hi int64) int64 {
	lo = max(lo, p.start)
	var count int64
	for day := wall.Div(lo, wall.Day); day <= wall.Div(hi, wall.Day); day++ {
		count += int64(len(p.within(day, lo, hi)))
	}
	return count
}

// EveryHour reports whether the rule matches in all 24 hours.
func (p *Pattern) EveryHour() bool {
	return p.hours == 1<<24-1 && (p.unit == wall.Day || p.unit*p.interval <= 3600)
}
