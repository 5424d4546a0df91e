package trigger

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/quartzite/quartzite/trigger/internal/wall"
	"github.com/quartzite/quartzite/trigger/internal/words"
)

// Unit is the unit of a [CalendarInterval].
type Unit uint8

// Second, Minute and Hour are elapsed time. The others move the date and keep the time of day.
const (
	Second Unit = iota + 1
	Minute
	Hour
	Day
	Week
	Month
	Year
)

var units = [...]struct {
	name    string
	seconds int64 // on average
}{
	Second: {"second", 1}, Minute: {"minute", 60}, Hour: {"hour", 3600},
	Day: {"day", wall.Day}, Week: {"week", 7 * wall.Day}, Month: {"month", 2629746}, Year: {"year", 31556952},
}

// String returns the unit's name, such as "day".
func (u Unit) String() string {
	if u < Second || u > Year {
		return "Unit(" + strconv.Itoa(int(u)) + ")"
	}
	return units[u].name
}

func (u Unit) count(n int64) string { return words.Count(n, u.String()) }

func parseUnit(text string) (Unit, bool) {
	text = strings.TrimRight(text, "sS")
	for u := Second; u <= Year; u++ {
		if strings.EqualFold(text, units[u].name) {
			return u, true
		}
	}
	return 0, false
}

// CalendarInterval fires every n units, always counted from the trigger's start or, without one, from when it is
// stored. A day that a month lacks becomes that month's last. A time that daylight saving skips moves forward by the
// length of the gap, and one that it repeats fires the first time.
func CalendarInterval(n int, unit Unit) Schedule {
	if unit < Second || unit > Year {
		return invalid("unit", unit.String(), "want Second to Year")
	}
	if n < 1 || n > math.MaxInt32 {
		return invalid("interval", strconv.Itoa(n), "want 1 to %d", math.MaxInt32)
	}
	return Schedule{kind: kindCalendar, unit: unit, value: int64(n)}
}

// dateSlot returns slot k of an interval of days, weeks, months or years.
func (g *grid) dateSlot(k int64) int64 {
	if k == 0 {
		return g.anchor
	}
	if k*g.value > 2*wall.Max/units[g.unit].seconds {
		return none
	}
	start := g.zone.Wall(wall.Div(g.anchor, wall.Micro))
	target := start + k*g.value*units[g.unit].seconds
	if g.unit >= Month {
		months := k * g.value
		if g.unit == Year {
			months *= 12
		}
		year, month, date := wall.Date(wall.Div(start, wall.Day))
		month += time.Month(months)
		day := min(wall.DayOf(year, month, date), wall.DayOf(year, month+1, 0))
		target = day*wall.Day + wall.Mod(start, wall.Day)
	}
	first, _ := g.zone.Instants(target)
	return first*wall.Micro + wall.Mod(g.anchor, wall.Micro)
}

// dateIndex returns the number of slots before an instant.
func (g *grid) dateIndex(at int64) int64 {
	k := max((at-g.anchor)/wall.Micro/(g.value*units[g.unit].seconds)-1, 0)
	for g.dateSlot(k) < at {
		k++
	}
	return k
}
