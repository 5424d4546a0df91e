package quartz

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/importer/javaobj"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// calendarReader reads one serialised calendar with its bases.
type calendarReader struct {
	zone string // the JVM's default
	// keepsMidnight says that Quartz would also have excluded midnight.
	keepsMidnight bool
}

var errDamaged = errors.New("it lacks fields that Quartz's calendar has")

func (r *calendarReader) read(serialised []byte) (chain calendar.Calendar, err error) {
	v, err := javaobj.Parse(serialised)
	for n := 0; v != nil && err == nil; v, n = v.Field("baseCalendar"), n+1 {
		if n == calendar.MaxChain {
			return chain, fmt.Errorf("it has more than %d bases", n-1)
		}
		var layer calendar.Calendar
		layer, err = r.layer(v)
		chain = chain.Base(layer)
		err = cmp.Or(err, chain.Err())
	}
	if chain.IsZero() {
		chain = calendar.Weekly() // excludes nothing, but can be stored
	}
	return chain, err
}

func zoneID(zone *javaobj.Value) string { return cmp.Or(zone.Field("ID"), &javaobj.Value{}).Text }

func (r *calendarReader) layer(v *javaobj.Value) (layer calendar.Calendar, err error) {
	zone, zoneErr := LoadZone(zoneID(cmp.Or(v.Field("cronExpression"), v).Field("timeZone")), r.zone)
	switch strings.TrimPrefix(v.Class, "org.quartz.impl.calendar.") {
	case "BaseCalendar":
		return layer, nil
	case "AnnualCalendar":
		layer, err = annual(v.Field("excludeDays"))
	case "MonthlyCalendar":
		var days []int
		days, err = excludedDays[int](v, 1)
		layer = calendar.Monthly(days...)
	case "WeeklyCalendar":
		var days []time.Weekday
		days, err = excludedDays[time.Weekday](v, -1)
		layer = calendar.Weekly(days...)
	case "HolidayCalendar":
		if zoneErr == nil {
			layer, err = holidays(v.Field("dates"), zone)
		}
	case "DailyCalendar":
		layer, err = r.daily(v)
	case "CronCalendar":
		expression := v.Field("cronExpression", "cronExpression")
		if expression == nil {
			return layer, errDamaged
		}
		layer = calendar.Cron("quartz " + expression.Text)
	default:
		return layer, fmt.Errorf("it is a %.200s, which only that class can read", v.Class)
	}
	if err = cmp.Or(err, zoneErr); err != nil {
		return layer, err
	}
	return layer.In(zone.String()), nil
}

// excludedDays reads an array of booleans, whose first element is the day first.
func excludedDays[Day ~int](v *javaobj.Value, first Day) (days []Day, err error) {
	flags := v.Field("excludeDays")
	if flags == nil || len(flags.Data) > 31 {
		return nil, errDamaged
	}
	for i, excluded := range flags.Data {
		if day := first + Day(i); excluded != 0 && day >= 0 {
			days = append(days, day)
		}
	}
	return days, nil
}

// annual reads a list of java.util.Calendar, each of which gives a day in its own zone.
func annual(list *javaobj.Value) (calendar.Calendar, error) {
	if list == nil {
		return calendar.Calendar{}, errDamaged
	}
	var days []string
	for _, day := range list.Items {
		instant := day.Field("time")
		if instant == nil {
			return calendar.Calendar{}, errDamaged
		}
		zone, err := LoadZone(zoneID(day.Field("zone")), "")
		if err != nil {
			return calendar.Calendar{}, err
		}
		days = append(days, time.UnixMilli(instant.Int).In(zone).Format("01-02"))
	}
	return calendar.Annual(days...), nil
}

// holidays reads a TreeSet of Date, which writes its comparator first.
func holidays(set *javaobj.Value, zone *time.Location) (calendar.Calendar, error) {
	if set == nil || len(set.Items) == 0 {
		return calendar.Calendar{}, errDamaged
	}
	var dates []string
	for _, date := range set.Items[1:] {
		if date == nil || len(date.Data) < 8 {
			return calendar.Calendar{}, errDamaged
		}
		day := time.UnixMilli(int64(binary.BigEndian.Uint64(date.Data))).In(zone)
		if day.Add(-time.Millisecond).Day() == day.Day() {
			return calendar.Calendar{}, fmt.Errorf("its holiday %s is not the start of a day in %s, so the zone is wrong or Quartz never excluded it",
				day.Format(time.RFC3339), zone)
		}
		dates = append(dates, day.Format(time.DateOnly))
	}
	return calendar.Holiday(dates...), nil
}

func (r *calendarReader) daily(v *javaobj.Value) (layer calendar.Calendar, err error) {
	number := func(name string) int64 {
		if field := v.Field(name); field != nil {
			return field.Int
		}
		err = errDamaged
		return 0
	}
	clock := func(end string) string {
		return fmt.Sprintf("%02d:%02d:%02d.%03d", number(end+"HourOfDay"), number(end+"Minute"), number(end+"Second"), number(end+"Millis"))
	}
	from, to := clock("rangeStarting"), clock("rangeEnding")
	if number("invertTimeRange") != 0 {
		return calendar.DailyOutside(from, to), err
	}
	r.keepsMidnight = r.keepsMidnight || from != "00:00:00.000"
	return calendar.Daily(from, to), err
}
