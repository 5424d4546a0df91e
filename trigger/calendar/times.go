package calendar

import (
	"time"

	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/internal/cron"
	"github.com/quartzite/quartzite/trigger/internal/wall"
)

// Daily excludes the times of day from one to another, both inclusive to the millisecond. Each is "HH:MM", "HH:MM:SS"
// or "HH:MM:SS.mmm". If to is before from, the range crosses midnight.
func Daily(from, to string) Calendar { return dailyRange(from, to, false) }

// DailyOutside excludes every time of day that [Daily] would allow. It is Quartz's inverted time range.
func DailyOutside(from, to string) Calendar { return dailyRange(from, to, true) }

func dailyRange(from, to string, outside bool) Calendar {
	var bounds [2]time.Duration
	for i, text := range []string{from, to} {
		d, err := wall.ParseTimeOfDay(text)
		if err != nil {
			return invalid("time of day", text, "%v", err)
		}
		bounds[i] = d.Truncate(time.Millisecond)
	}
	d := daily{from: bounds[0], to: bounds[1], outside: outside}
	kind := "daily"
	if outside {
		kind = "daily outside"
	}
	return single(d, kind, wall.FormatTimeOfDay(d.from)+"-"+wall.FormatTimeOfDay(d.to))
}

type daily struct {
	from, to time.Duration
	outside  bool
}

func (d daily) excludes(_ int64, at time.Duration) (bool, time.Duration) {
	opens, closes, between := d.from, d.to+time.Millisecond, !d.outside
	if d.to < d.from {
		opens, closes, between = closes, opens, !between
	}
	switch {
	case at < opens:
		return !between, opens
	case at < closes:
		return between, closes
	}
	return !between, wholeDay
}

func (d daily) describe() string {
	text := wall.FormatTimeOfDay(d.from) + " to " + wall.FormatTimeOfDay(d.to) + " every day"
	if d.outside {
		return "all but " + text
	}
	return text
}

// Cron excludes every second whose wall time matches an expression, which is read as by [trigger.Cron]:
// "* * 0-7 ? * *" excludes midnight to 08:00. Unix cron has no seconds, so it excludes whole minutes.
func Cron(expr string) Calendar {
	if len(expr) > trigger.MaxText {
		return invalid("expression", expr, "has %d bytes; the limit is 1 KiB (%d)", len(expr), trigger.MaxText)
	}
	parsed, mistake := cron.Parse(expr, cron.Detect)
	if mistake != nil {
		return failed(mistake)
	}
	return single(matching{parsed.WholeMinutes()}, "cron", parsed.String())
}

type matching struct{ expr *cron.Expr }

func (m matching) excludes(day int64, at time.Duration) (bool, time.Duration) {
	matches, until := m.expr.Matches(day, int(at/time.Second))
	return matches, time.Duration(until) * time.Second
}

func (m matching) describe() string { return "what falls " + m.expr.Describe() }
