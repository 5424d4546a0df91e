package trigger

import (
	"strings"
	"time"

	"github.com/quartzite/quartzite/trigger/internal/wall"
	"github.com/quartzite/quartzite/trigger/internal/words"
)

// Describe returns the schedule in English, such as "at 02:30 on the last day of the month, Europe/Berlin".
// The wording may change between releases; store String instead.
func (s Schedule) Describe() string {
	var text string
	zoned := true
	switch s.kind {
	case kindNone:
		return s.Err().Error()
	case kindAt:
		at := timeOf(s.value).In(s.Location())
		text = "once, at " + strings.TrimSuffix(at.Format("15:04:05.999999"), ":00") + at.Format(" on 2 January 2006")
	case kindEvery:
		text, zoned = describeRate(s.duration()), false
	case kindDelay:
		text, zoned = words.Duration(s.duration())+" after each run ends", false
	case kindCalendar:
		text, zoned = words.Every(s.value, s.unit.String()), s.unit >= Day
	case kindDaily:
		text = describeRate(s.duration()) + s.window.times()
		if s.window.days != wall.EveryDay {
			text += " on " + words.Weekdays(uint64(s.window.days))
		}
	case kindCron:
		text = s.cron.Describe()
	case kindRule:
		text = s.rule.Describe()
	}
	if s.fires > 0 {
		text += ", " + words.Count(s.fires, "time") + " in all"
	}
	if zoned {
		text += ", " + s.zone.String()
	}
	return text
}

func describeRate(d time.Duration) string {
	text := words.Duration(d)
	if strings.Count(text, " ") == 1 {
		text = strings.TrimPrefix(text, "1 ")
	}
	return "every " + text
}
