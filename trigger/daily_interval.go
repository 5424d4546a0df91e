package trigger

import (
	"fmt"
	"time"

	"github.com/quartzite/quartzite/trigger/internal/wall"
)

// window is the part of the week in which a daily interval fires.
type window struct {
	from, to int64 // seconds of the day
	days     wall.Weekdays
}

// DailyInterval fires at the time of day from, and then at each interval of elapsed time up to and including the time
// of day to, on the given days or, if there are none, every day. Times are "HH:MM" or "HH:MM:SS", and the window may
// not cross midnight. The interval is whole seconds, at most 24 hours.
func DailyInterval(interval time.Duration, from, to string, days ...time.Weekday) Schedule {
	set, err := wall.WeekdaysOf(days)
	if err != nil {
		return invalid("day of week", fmt.Sprintf("%d", days), "%v", err)
	}
	if len(days) == 0 {
		set = wall.EveryDay
	}
	return dailyInterval(interval, from, to, set)
}

func dailyInterval(interval time.Duration, from, to string, days wall.Weekdays) Schedule {
	if interval < time.Second || interval > 24*time.Hour || interval%time.Second != 0 {
		return invalid("interval", interval.String(), "want whole seconds from 1s to 24h")
	}
	var bounds [2]int64
	for i, text := range []string{from, to} {
		d, err := wall.ParseTimeOfDay(text)
		if err != nil {
			return invalid("time of day", text, "%v", err)
		}
		if d%time.Second != 0 {
			return invalid("time of day", text, "want whole seconds")
		}
		bounds[i] = int64(d / time.Second)
	}
	if bounds[1] < bounds[0] {
		return invalid("time of day", to, "is before %s; the window may not cross midnight", from)
	}
	return Schedule{kind: kindDaily, value: interval.Microseconds(), window: &window{from: bounds[0], to: bounds[1], days: days}}
}

func (w *window) times() string {
	return " from " + wall.FormatTimeOfDay(time.Duration(w.from)*time.Second) +
		" to " + wall.FormatTimeOfDay(time.Duration(w.to)*time.Second)
}

func (w *window) String() string {
	if w.days == wall.EveryDay {
		return w.times()
	}
	return w.times() + " on " + w.days.String()
}

// windowOn returns a day's slots.
func (g *grid) windowOn(day int64) progression {
	w := g.window
	if !w.days.Has(day) {
		return progression{first: 1, step: 1}
	}
	opens, opensAgain := g.zone.Instants(day*wall.Day + w.from)
	closesFirst, closes := g.zone.Instants(day*wall.Day + w.to)
	if opens != opensAgain && closesFirst < opensAgain {
		closes = closesFirst // both times are in one overlap
	}
	if closes < opens || g.value == wall.Day*wall.Micro {
		closes = opens
	}
	if w.days.Has(day + 1) { // a gap before midnight can push the close into tomorrow's window
		tomorrow, _ := g.zone.Instants((day+1)*wall.Day + w.from)
		closes = min(closes, tomorrow-1)
	}
	return progression{first: opens * wall.Micro, last: closes * wall.Micro, step: g.value}
}

func (g *grid) dayAt(at int64) int64 {
	return wall.Div(g.zone.Wall(wall.Div(at, wall.Micro)), wall.Day)
}

func (g *grid) dailyNext(lo, hi int64) int64 {
	for day, last := g.dayAt(lo)-1, wall.Div(hi, wall.Day*wall.Micro)+2; day <= last; day++ {
		if slot := g.windowOn(day).next(lo, hi); slot != none {
			return slot
		}
	}
	return none
}

func (g *grid) dailyCount(lo, hi int64) int64 {
	var count int64
	for day, last := g.dayAt(lo)-1, g.dayAt(hi)+1; day <= last; day++ {
		count += g.windowOn(day).count(lo, hi)
	}
	return count
}
