package trigger_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	robfig "github.com/robfig/cron/v3"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/trigger"
)

// field returns a random cron field and its values, which it finds by counting round.
func (d dice) field(least, most int, wrap bool) (string, []int) {
	if d.IntN(4) == 0 {
		return "*", countRound(least, most, 1, least, most)
	}
	var items []string
	var values []int
	for range 1 + d.IntN(3) {
		a, b, step := least+d.IntN(most-least+1), least+d.IntN(most-least+1), 1+d.IntN(5)
		if !wrap && a > b {
			a, b = b, a
		}
		switch d.IntN(3) {
		case 0:
			items, b = append(items, strconv.Itoa(a)), a
		case 1:
			items, step = append(items, fmt.Sprintf("%d-%d", a, b)), 1
		default:
			items = append(items, fmt.Sprintf("%d-%d/%d", a, b, step))
		}
		values = append(values, countRound(a, b, step, least, most)...)
	}
	slices.Sort(values)
	return strings.Join(items, ","), slices.Compact(values)
}

func countRound(a, b, step, least, most int) []int {
	var values []int
	for i := 0; ; i++ {
		if i%step == 0 {
			values = append(values, a)
		}
		if a == b {
			return values
		}
		if a++; a > most {
			a = least
		}
	}
}

func TestCronAgainstTheClocks(t *testing.T) {
	for seed := range 250 {
		d := newDice(seed)
		zone, from := d.nearChange(t)
		minuteText, minutes := d.field(0, 59, true)
		hourText, hours := d.field(0, 23, true)
		dayText, days := d.field(1, 7, true)
		seconds := pick(d, "0", "30", "0,30")
		to := from.Add(3 * day)
		want := watchClocks(zone, from, to, len(hours) == 24, func(wall time.Time) bool {
			return slices.Contains(hours, wall.Hour()) && slices.Contains(minutes, wall.Minute()) &&
				slices.Contains(days, int(wall.Weekday())+1) && (seconds == "0,30" || seconds == strconv.Itoa(wall.Second()))
		})
		schedule := trigger.Cron(fmt.Sprintf("%s %s %s ? * %s", seconds, minuteText, hourText, dayText)).In(zone.String())
		requireSlots(t, d, trigger.Timeline{Schedule: schedule, Start: from, End: to}, want)
	}
}

// specialDay returns random day and month fields, and their meaning spelled out.
func (d dice) specialDay() (string, func(time.Time) bool) {
	length := func(date time.Time) int { return date.AddDate(0, 1, 1-date.Day()).AddDate(0, 0, -1).Day() }
	nearest := func(date time.Time, target int) bool {
		for _, shift := range []int{0, -1, 1, -2, 2} {
			c := date.AddDate(0, 0, target+shift-date.Day())
			if c.Month() == date.Month() && c.Weekday() != time.Saturday && c.Weekday() != time.Sunday {
				return target >= 1 && target <= length(date) && c.Equal(date)
			}
		}
		return false
	}
	n, weekday, nth := d.IntN(31), time.Weekday(d.IntN(7)), 1+d.IntN(5)
	switch d.IntN(5) {
	case 0:
		return fmt.Sprintf("L-%d,3 * ?", n), func(t time.Time) bool { return t.Day() == length(t)-n || t.Day() == 3 }
	case 1:
		return fmt.Sprintf("%dW * ?", n+1), func(t time.Time) bool { return nearest(t, n+1) }
	case 2:
		return fmt.Sprintf("L-%dW * ?", n), func(t time.Time) bool { return nearest(t, length(t)-n) }
	case 3:
		return fmt.Sprintf("? * %dL", weekday+1), func(t time.Time) bool { return t.Weekday() == weekday && t.Day()+7 > length(t) }
	}
	return fmt.Sprintf("? * %d#%d", weekday+1, nth), func(t time.Time) bool { return t.Weekday() == weekday && (t.Day()+6)/7 == nth }
}

func TestCronDaysAgainstEachDate(t *testing.T) {
	for seed := range 150 {
		d := newDice(seed)
		text, matches := d.specialDay()
		from := time.Date(pick(d, 2026, 2098, 2398), 1, 1+d.IntN(365), 0, 0, 0, 0, time.UTC)
		to := from.AddDate(4, 0, 0)
		var want []time.Time
		for date := from; !date.After(to); date = date.Add(day) {
			if matches(date) {
				want = append(want, date)
			}
		}
		requireSlots(t, d, trigger.Timeline{Schedule: trigger.Cron("0 0 0 " + text), Start: from, End: to}, want)
	}
}

func TestUnixCronAgainstRobfig(t *testing.T) {
	exprs := []string{"@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"}
	d := newDice(1)
	for range 500 {
		var fields []string
		for _, bounds := range [][2]int{{0, 59}, {0, 23}, {1, 28}, {1, 12}, {0, 6}} {
			text, _ := d.field(bounds[0], bounds[1], false)
			fields = append(fields, text)
		}
		exprs = append(exprs, strings.Join(fields, " "))
	}
	for _, expr := range exprs {
		theirs, err := robfig.ParseStandard("TZ=UTC " + expr)
		require.NoError(t, err)
		ours := trigger.Cron(expr)
		for range 10 {
			at := utc("2027-01-01T00:00:00Z").Add(d.ticks(1000 * day))
			require.Equal(t, theirs.Next(at), ours.Next(at), "%s after %v", expr, at)
		}
	}
}
