package calendar

import (
	"strconv"
	"strings"

	"github.com/quartzite/quartzite/trigger/internal/cron"
	"github.com/quartzite/quartzite/trigger/internal/wall"
	"github.com/quartzite/quartzite/trigger/internal/words"
)

// String returns the calendar's stored text, which [Parse] reads back and every later release will:
//
//	annual 01-01,12-25
//	monthly 1,15
//	weekly SUN,SAT
//	holiday 2027-03-26,2027-03-29
//	daily 22:00-05:59:59.999
//	daily outside 09:00-17:00
//	cron * * 0-7 ? * *
//
// Each may end in " in ZONE", and bases follow after "; ". The zero Calendar gives "", and one that is not valid gives
// its error, which Parse refuses.
func (c Calendar) String() string {
	if c.err != nil {
		return "invalid: " + c.err.Error()
	}
	return strings.Join(words.Map(c.layers, func(l layer) string {
		if l.zoned {
			return l.text + " in " + l.zone.String()
		}
		return l.text
	}), "; ")
}

// Parse reads a calendar's stored text; see [Calendar.String]. A new line may stand for ";". Spacing does not matter,
// nor does letter case outside zone names. The error is a *trigger.ParseError.
func Parse(text string) (Calendar, error) {
	c := parseChain(text)
	return c, c.err
}

func parseChain(text string) Calendar {
	if len(text) > maxText {
		return tooLong(text)
	}
	var layers []layer
	separator := func(r rune) bool { return r == ';' || r == '\n' || r == '\r' }
	for part := range strings.FieldsFuncSeq(strings.TrimPrefix(text, "\uFEFF"), separator) {
		fields := strings.Fields(part)
		if len(fields) == 0 {
			continue
		}
		var zone string
		if n := len(fields); n > 2 && strings.EqualFold(fields[n-2], "in") {
			fields, zone = fields[:n-2], fields[n-1]
		}
		c := parseOne(fields[0], strings.Join(fields[1:], " ")).In(zone)
		if c.err != nil {
			return c
		}
		layers = append(layers, c.layers...)
	}
	if layers == nil {
		return invalid("calendar", text, "is empty")
	}
	return chain(layers)
}

func parseOne(kind, arguments string) Calendar {
	items := strings.FieldsFunc(arguments, func(r rune) bool { return r == ',' || r == ' ' })
	switch strings.ToLower(kind) {
	case "annual":
		return Annual(items...)
	case "holiday":
		return Holiday(items...)
	case "monthly":
		return parseMonthly(items)
	case "weekly":
		if len(items) == 0 {
			return Weekly()
		}
		days, mistake := cron.ParseWeekdays(strings.Join(items, ","))
		if mistake != nil {
			return failed(mistake)
		}
		return weeklyOf(wall.Weekdays(days))
	case "daily":
		times, outside := strings.CutPrefix(strings.ToLower(arguments), "outside ")
		from, to, _ := strings.Cut(times, "-")
		return dailyRange(from, to, outside)
	case "cron":
		return Cron(arguments)
	}
	return invalid("calendar", kind, "want annual, monthly, weekly, holiday, daily or cron")
}

func parseMonthly(items []string) Calendar {
	days := make([]int, len(items))
	for i, item := range items {
		var err error
		if days[i], err = strconv.Atoi(item); err != nil {
			return invalid("day of month", item, "want 1 to 31")
		}
	}
	return Monthly(days...)
}

// MarshalText returns String, or the calendar's error.
func (c Calendar) MarshalText() ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	return []byte(c.String()), nil
}

// UnmarshalText is [Parse], except that empty text is the zero Calendar.
func (c *Calendar) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*c = Calendar{}
		return nil
	}
	parsed, err := Parse(string(text))
	if err != nil {
		return err
	}
	*c = parsed
	return nil
}
