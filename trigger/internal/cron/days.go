package cron

import "math/bits"

const (
	allDates    = 1<<32 - 2
	allWeekdays = 1<<7 - 1
	allMonths   = 1<<13 - 2
)

// days is the two day fields. Each member is a bit set; bit 0 of a set of weekdays is Sunday.
type days struct {
	dates          uint64 // n
	fromEnd        uint64 // L-n
	nearest        uint64 // nW
	nearestFromEnd uint64 // L-nW

	weekdays uint64    // d
	last     uint64    // dL
	nth      [5]uint64 // d#n

	either bool // a day need match only one of the fields
}

// in returns the matching dates of a month with a length and a first weekday. Bit 1 is the first of the month.
func (d *days) in(length, firstWeekday int) uint64 {
	byDate, byWeekday := d.byDate(length, firstWeekday), d.byWeekday(length, firstWeekday)
	month := uint64(1)<<(length+1) - 2
	if d.either {
		return (byDate | byWeekday) & month
	}
	return byDate & byWeekday & month
}

func (d *days) byDate(length, firstWeekday int) uint64 {
	dates := d.dates | bits.Reverse64(d.fromEnd)>>(63-length)
	nearest := (d.nearest | bits.Reverse64(d.nearestFromEnd)>>(63-length)) & (1<<(length+1) - 2)
	for ; nearest != 0; nearest &= nearest - 1 {
		date := bits.TrailingZeros64(nearest)
		switch weekday := (firstWeekday + date - 1) % 7; {
		case weekday == 6 && date == 1:
			date += 2
		case weekday == 6:
			date--
		case weekday == 0 && date == length:
			date -= 2
		case weekday == 0:
			date++
		}
		dates |= 1 << date
	}
	return dates
}

func (d *days) byWeekday(length, firstWeekday int) uint64 {
	if d.weekdays == allWeekdays {
		return allDates
	}
	firstWeek := func(weekdays uint64) uint64 { return ((weekdays | weekdays<<7) >> firstWeekday & allWeekdays) << 1 }
	const everyWeek = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28
	dates := firstWeek(d.weekdays)*everyWeek | (firstWeek(d.last)*everyWeek)&(allWeekdays<<(length-6))
	for week, weekdays := range d.nth {
		dates |= firstWeek(weekdays) << (7 * week)
	}
	return dates
}
