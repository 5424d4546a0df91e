package trigger

import (
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/quartzite/quartzite/trigger/internal/cron"
	"github.com/quartzite/quartzite/trigger/internal/wall"
)

// String returns the schedule's stored text, which [Parse] reads back and every later release will:
//
//	0 30 2 L * ?
//	spring 0 0 9 * * 1-5
//	at 2027-03-01T09:00:00Z
//	every 1h30m
//	delay 30s
//	every 2 months
//	every 15m from 09:00 to 17:00 on MON,TUE
//	DTSTART:20270301T090000 RRULE:FREQ=WEEKLY;BYDAY=MO
//
// After it come " in ZONE", unless the zone is UTC, and " repeat N" if there is a limit. The zero Schedule gives "",
// and one that is not valid gives its error, which Parse refuses.
func (s Schedule) String() string {
	text := make([]byte, 0, 96)
	switch s.kind {
	case kindNone:
		if s.err != nil {
			return "invalid: " + s.err.Error()
		}
	case kindAt:
		text = timeOf(s.value).AppendFormat(append(text, "at "...), time.RFC3339Nano)
	case kindEvery:
		text = appendDuration(append(text, "every "...), s.duration())
	case kindDelay:
		text = appendDuration(append(text, "delay "...), s.duration())
	case kindCalendar:
		text = append(text, "every "+s.unit.count(s.value)...)
	case kindDaily:
		text = append(appendDuration(append(text, "every "...), s.duration()), s.window.String()...)
	case kindCron:
		text = append(text, s.cron.String()...)
	case kindRule:
		text = append(text, s.rule.String()...)
	}
	if s.zone != nil {
		text = append(append(text, " in "...), s.zone.String()...)
	}
	if s.fires > 0 && s.kind != kindRule {
		text = strconv.AppendInt(append(text, " repeat "...), s.fires-1, 10)
	}
	return string(text)
}

// appendDuration writes 1h and 5m for what the standard library writes as 1h0m0s and 5m0s.
func appendDuration(text []byte, d time.Duration) []byte {
	text = append(text, d.String()...)
	switch {
	case d%time.Hour == 0:
		return text[:len(text)-len("0m0s")]
	case d%time.Minute == 0:
		return text[:len(text)-len("0s")]
	}
	return text
}

// Parse reads a schedule's stored text (see [Schedule.String]) and what people type: whatever [Cron] and [RRule]
// accept, "every day", or days as "MON-FRI". Spacing does not matter, nor does letter case outside zone names and
// durations. The error is a *[ParseError], which the returned Schedule's Err gives too.
func Parse(text string) (Schedule, error) {
	s := parse(text)
	return s, s.err
}

func parse(text string) Schedule {
	if len(text) > MaxText {
		return tooLong(text)
	}
	zone, text := cutZonePrefix(strings.TrimPrefix(text, "\uFEFF"))
	text, repeat := cutOption(text, "repeat")
	if zone == "" {
		text, zone = cutOption(text, "in")
	}
	if repeat == "" { // the options may come in either order
		text, repeat = cutOption(text, "repeat")
	}
	s := parseBody(text).inWritten(zone)
	if repeat == "" || s.err != nil {
		return s
	}
	n, err := strconv.Atoi(repeat)
	if err != nil {
		return invalid("repeat", repeat, "want a whole number")
	}
	return s.Repeat(n)
}

func parseBody(text string) Schedule {
	switch word, rest := cutWord(text); {
	case strings.EqualFold(word, "at"):
		t, err := time.Parse(time.RFC3339, strings.ToUpper(rest))
		if err != nil {
			return invalid("time", rest, "want RFC 3339, such as 2027-03-01T09:00:00Z")
		}
		return At(t)
	case strings.EqualFold(word, "every"):
		return parseEvery(rest)
	case strings.EqualFold(word, "delay"):
		return parseDuration(rest, FixedDelay)
	case strings.ContainsAny(word, "=:") && unicode.IsLetter(rune(word[0])) && !strings.Contains(strings.ToUpper(word), "TZ="):
		return RRule(text)
	}
	return Cron(text)
}

func parseDuration(text string, build func(time.Duration) Schedule) Schedule {
	d, err := time.ParseDuration(text)
	if err != nil {
		return invalid("duration", text, "want a duration such as 90s or 1h30m")
	}
	return build(d)
}

func parseEvery(text string) Schedule {
	if unit, ok := parseUnit(text); ok {
		return CalendarInterval(1, unit)
	}
	first, rest := cutWord(text)
	if rest == "" {
		d, err := time.ParseDuration(first)
		if err != nil {
			return invalid("duration", first, `want a duration such as 90s or 1h30m, or an interval such as "1 day" or "2 weeks"`)
		}
		return Every(d)
	}
	if unit, ok := parseUnit(rest); ok {
		n, err := strconv.Atoi(first)
		if err != nil {
			return invalid("interval", first, "want a whole number")
		}
		return CalendarInterval(n, unit)
	}
	return parseDuration(first, func(interval time.Duration) Schedule { return parseWindow(interval, rest) })
}

// parseWindow reads "from 09:00 to 17:00" and an optional "on MON-FRI".
func parseWindow(interval time.Duration, text string) Schedule {
	w := strings.Fields(strings.ToLower(text))
	if len(w) < 4 || w[0] != "from" || w[2] != "to" || len(w) > 4 && w[4] != "on" {
		return invalid("daily interval", text, `want a window such as "from 09:00 to 17:00 on MON-FRI"`)
	}
	if len(w) == 4 {
		return dailyInterval(interval, w[1], w[3], wall.EveryDay)
	}
	days, mistake := cron.ParseWeekdays(strings.Join(w[5:], ""))
	if mistake != nil {
		return failed(mistake)
	}
	return dailyInterval(interval, w[1], w[3], wall.Weekdays(days))
}

// cutZonePrefix removes a leading CRON_TZ=zone or TZ=zone.
func cutZonePrefix(text string) (zone, rest string) {
	word, rest := cutWord(text)
	name, zone, _ := strings.Cut(word, "=")
	if zone != "" && (strings.EqualFold(name, "CRON_TZ") || strings.EqualFold(name, "TZ")) {
		return zone, rest
	}
	return "", text
}

// cutOption removes a final keyword and its value.
func cutOption(text, keyword string) (rest, value string) {
	rest, value = cutLastWord(text)
	if rest, word := cutLastWord(rest); strings.EqualFold(word, keyword) {
		return rest, value
	}
	return text, ""
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

func cutLastWord(text string) (rest, word string) {
	text = strings.TrimSpace(text)
	i := strings.LastIndexAny(text, " \t\r\n") + 1
	return text[:i], text[i:]
}
