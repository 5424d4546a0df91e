package trigger_test

import (
	"slices"
	"testing"
	"time"

	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// exclusion returns a random calendar, or none, and its meaning spelled out.
func (d dice) exclusion(zone *time.Location) (trigger.Exclusion, func(time.Time) bool) {
	weekday, lo, hi := time.Weekday(d.IntN(7)), d.ticks(day), d.ticks(day)
	inRange := func(at time.Time) bool {
		wall := wallAt(at, zone)
		since := wall.Sub(wall.Truncate(day)).Truncate(time.Millisecond)
		if hi < lo {
			return since >= lo || since <= hi
		}
		return since >= lo && since <= hi
	}
	switch d.IntN(5) {
	case 0:
		return calendar.Daily(clockText(lo), clockText(hi)).In(zone.String()), inRange
	case 1:
		c := calendar.DailyOutside(clockText(lo), clockText(hi)).In(zone.String()).Base(calendar.Weekly(weekday))
		return c, func(at time.Time) bool { return !inRange(at) || at.Weekday() == weekday }
	case 2:
		return calendar.Cron("* 10-39 0-2,23 * * ?").In(zone.String()), func(at time.Time) bool {
			hour, minute, _ := at.In(zone).Clock()
			return (hour <= 2 || hour == 23) && minute >= 10 && minute <= 39
		}
	}
	return nil, func(time.Time) bool { return false }
}

func clockText(sinceMidnight time.Duration) string {
	return time.Time{}.Add(sinceMidnight).Format(time.TimeOnly)
}

func without(slots []time.Time, excluded func(time.Time) bool) []time.Time {
	return append([]time.Time(nil), slices.DeleteFunc(slots, excluded)...)
}

func TestEveryAgainstAdding(t *testing.T) {
	for seed := range 200 {
		d := newDice(seed)
		zone, from := d.nearChange(t)
		from = from.Add(time.Duration(d.IntN(1e6)) * time.Microsecond)
		interval, repeat := tick+d.ticks(2*time.Hour)+pick(d, 0, time.Microsecond), pick(d, -1, d.IntN(40))
		excluding, excluded := d.exclusion(zone)
		to := from.Add(3 * day)
		var want []time.Time
		for at := from; !at.After(to) && (repeat < 0 || len(want) <= repeat); at = at.Add(interval) {
			want = append(want, at)
		}
		timeline := trigger.Timeline{Schedule: trigger.Every(interval).Repeat(repeat), Start: from, End: to, Calendar: excluding}
		requireSlots(t, d, timeline, without(want, excluded))
	}
}

func TestCalendarIntervalAgainstTheCalendar(t *testing.T) {
	for seed := range 200 {
		d := newDice(seed)
		zone, from := d.nearChange(t)
		n, unit := 1+d.IntN(3), pick(d, trigger.Day, trigger.Week, trigger.Month, trigger.Year)
		from = from.Add(pick(d, 0, -7*day, -364*day)).Add(pick(d, 0, 250*time.Millisecond))
		start := wallAt(from, zone)
		want := []time.Time{from}
		for k := n; len(want) < 60; k += n {
			wall := map[trigger.Unit]time.Time{
				trigger.Day: start.AddDate(0, 0, k), trigger.Week: start.AddDate(0, 0, 7*k),
				trigger.Month: start.AddDate(0, k, 0), trigger.Year: start.AddDate(k, 0, 0),
			}[unit]
			if unit >= trigger.Month && wall.Day() != start.Day() {
				wall = wall.AddDate(0, 0, -wall.Day())
			}
			first, _ := passes(wall, zone)
			want = append(want, first)
		}
		excluding, excluded := d.exclusion(zone)
		schedule := trigger.CalendarInterval(n, unit).In(zone.String())
		timeline := trigger.Timeline{Schedule: schedule, Start: from, End: want[len(want)-1], Calendar: excluding}
		if want = without(want, excluded); len(want) == 0 || want[0].Sub(from) < 90*365*day {
			requireSlots(t, d, timeline, want)
		}
	}
}

func TestDailyIntervalAgainstEachDay(t *testing.T) {
	for seed := range 300 {
		d := newDice(seed)
		zone, from := d.nearChange(t)
		opens := d.ticks(pick(d, 4*time.Hour, day))
		closes := min(opens+d.ticks(pick(d, time.Hour, 2*day)), day-time.Second)
		interval, rest := pick(d, tick+d.ticks(2*time.Hour), time.Hour, day), time.Weekday(d.IntN(7))
		days := slices.DeleteFunc([]time.Weekday{0, 1, 2, 3, 4, 5, 6}, func(w time.Weekday) bool { return w == rest })
		excluding, excluded := d.exclusion(zone)
		to := from.Add(4 * day)
		var want []time.Time
		for date := from.Truncate(day).Add(-2 * day); date.Before(to.Add(2 * day)); date = date.Add(day) {
			if date.Weekday() == rest {
				continue
			}
			at, opensAgain := passes(date.Add(opens), zone)
			closesFirst, end := passes(date.Add(closes), zone)
			if !at.Equal(opensAgain) && !closesFirst.Equal(end) {
				end = closesFirst
			}
			want = slices.DeleteFunc(want, func(yesterday time.Time) bool { return !yesterday.Before(at) })
			for want = append(want, at); interval < day && !at.Add(interval).After(end); want = append(want, at) {
				at = at.Add(interval)
			}
		}
		want = without(want, func(at time.Time) bool { return at.Before(from) || at.After(to) || excluded(at) })
		schedule := trigger.DailyInterval(interval, clockText(opens), clockText(closes), days...).In(zone.String())
		if repeat := d.IntN(60); repeat < 20 {
			schedule, want = schedule.Repeat(repeat), want[:min(len(want), repeat+1)]
		}
		requireSlots(t, d, trigger.Timeline{Schedule: schedule, Start: from, End: to, Calendar: excluding}, want)
	}
}
