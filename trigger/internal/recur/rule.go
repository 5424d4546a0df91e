// Package recur turns an iCalendar recurrence rule (RFC 5545) into a set of wall times.
//
// rrule-go reads the rule and picks each year's days. Its iterator is never left to run across periods: it always
// starts at DTSTART, so its cost grows with the rule's age, and on some rules it never returns.
package recur

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/teambition/rrule-go"

	"github.com/quartzite/quartzite/trigger/internal/wall"
	"github.com/quartzite/quartzite/trigger/internal/words"
)

// Rule is a parsed rule. It is immutable.
type Rule struct {
	option       rrule.ROption // without DTSTART and UNTIL
	start, until stamp
}

// stamp is an iCalendar DATE-TIME: an instant if utc, else a wall time.
type stamp struct {
	set, utc bool
	seconds  int64
}

func parseStamp(field, text string, timeOfDate int64) (stamp, *words.Mistake) {
	for _, layout := range []string{rrule.DateTimeFormat, rrule.LocalDateTimeFormat, rrule.DateFormat} {
		if t, err := time.Parse(layout, text); err == nil {
			s := stamp{set: true, utc: layout == rrule.DateTimeFormat, seconds: t.Unix()}
			if layout == rrule.DateFormat {
				s.seconds += timeOfDate
			}
			return s, nil
		}
	}
	return stamp{}, words.Mistakef(field, text, "want a time such as 20270301T090000, with a final Z for UTC")
}

func (s stamp) format(layout, utcSuffix string) string {
	text := time.Unix(s.seconds, 0).UTC().Format(layout)
	if s.utc {
		text += utcSuffix
	}
	return text
}

// Parse reads a rule and an optional DTSTART line, separated by white space. It also returns DTSTART's TZID, if any.
func Parse(text string) (rule *Rule, zone string, mistake *words.Mistake) {
	rule = &Rule{}
	var body []string
	for line := range strings.FieldsSeq(text) {
		switch upper := strings.ToUpper(line); {
		case strings.HasPrefix(upper, "DTSTART:"), strings.HasPrefix(upper, "DTSTART;"):
			if zone, mistake = rule.parseStart(line); mistake != nil {
				return nil, "", mistake
			}
		case strings.HasPrefix(upper, "EXDATE"), strings.HasPrefix(upper, "RDATE"), strings.HasPrefix(upper, "EXRULE"):
			return nil, "", words.Mistakef("RRULE", line, "only DTSTART and one RRULE are read; leave days out with a calendar")
		default:
			body = append(body, upper)
		}
	}
	if mistake = rule.parseParts(strings.TrimPrefix(strings.Join(body, ""), "RRULE:")); mistake != nil {
		return nil, "", mistake
	}
	return rule, zone, nil
}

func (r *Rule) parseStart(line string) (zone string, mistake *words.Mistake) {
	if r.start.set {
		return "", words.Mistakef("DTSTART", line, "is given twice")
	}
	parameters, value, _ := strings.Cut(line, ":")
	for parameter := range strings.SplitSeq(parameters, ";") {
		if name, id, _ := strings.Cut(parameter, "="); strings.EqualFold(name, "TZID") {
			zone = strings.Trim(id, `"`)
		}
	}
	r.start, mistake = parseStamp("DTSTART", strings.ToUpper(value), 0)
	return zone, mistake
}

func (r *Rule) parseParts(body string) *words.Mistake {
	var kept, seen []string
	for _, part := range strings.FieldsFunc(body, func(c rune) bool { return c == ';' }) {
		name, value, _ := strings.Cut(part, "=")
		if slices.Contains(seen, name) || name == "DTSTART" && r.start.set {
			return words.Mistakef(name, value, "is given twice")
		}
		seen = append(seen, name)
		var mistake *words.Mistake
		switch name {
		case "DTSTART":
			r.start, mistake = parseStamp(name, value, 0)
		case "UNTIL":
			r.until, mistake = parseStamp(name, value, wall.Day-1)
		default:
			kept, mistake = append(kept, part), checkPart(part)
		}
		if mistake != nil {
			return mistake
		}
	}
	option, err := rrule.StrToROption(strings.Join(kept, ";"))
	if err != nil {
		return words.Mistakef("RRULE", body, "want a rule with a frequency, such as FREQ=WEEKLY;BYDAY=MO")
	}
	r.option = *option
	if r.option.Interval == 1 {
		r.option.Interval = 0 // one stored text for both spellings
	}
	return r.checkCombination()
}

// checkPart has the library read one part alone, so that an error can name it.
func checkPart(part string) *words.Mistake {
	name, value, _ := strings.Cut(part, "=")
	option, err := rrule.StrToROption("FREQ=DAILY;" + part)
	if err == nil {
		option.Dtstart = time.Unix(0, 0).UTC() // or the library reads the clock
		_, err = rrule.NewRRule(*option)
	}
	switch {
	case err != nil || name == "BYEASTER" || name == "WKST" && option.Wkst.N() != 0:
		return words.Mistakef("RRULE", part, "is not a part that RFC 5545 allows, or its value is out of range")
	case name == "INTERVAL" || name == "COUNT":
		if n := option.Interval + option.Count; n < 1 || n > math.MaxInt32 {
			return words.Mistakef(name, value, "want 1 to %d", math.MaxInt32)
		}
	}
	return nil
}

func (r *Rule) checkCombination() *words.Mistake {
	o := &r.option
	if o.Byweekno != nil && o.Freq != rrule.YEARLY {
		return words.Mistakef("FREQ", o.Freq.String(), "BYWEEKNO needs FREQ=YEARLY")
	}
	for _, day := range o.Byweekday {
		switch n := max(day.N(), -day.N()); {
		case n > 0 && o.Freq > rrule.MONTHLY:
			return words.Mistakef("BYDAY", day.String(), "a numbered day needs FREQ=MONTHLY or FREQ=YEARLY")
		case n > 5 && r.countsWithinMonth():
			return words.Mistakef("BYDAY", day.String(), "a month has at most 5 of each weekday")
		}
	}
	return nil
}

// countsWithinMonth reports whether BYDAY=2MO means the second Monday of the month, not of the year.
func (r *Rule) countsWithinMonth() bool {
	return r.option.Freq == rrule.MONTHLY || r.option.Bymonth != nil
}

// String returns the rule on one line that Parse reads back.
func (r *Rule) String() string {
	text := "RRULE:" + r.option.RRuleString()
	if r.until.set {
		text += ";UNTIL=" + r.until.format(rrule.LocalDateTimeFormat, "Z")
	}
	if r.start.set {
		text = "DTSTART:" + r.start.format(rrule.LocalDateTimeFormat, "Z") + " " + text
	}
	return text
}

// Count returns COUNT, or 0.
func (r *Rule) Count() int64 { return int64(r.option.Count) }

// HasStart reports whether the rule has its own DTSTART.
func (r *Rule) HasStart() bool { return r.start.set }

// Until returns the last instant that UNTIL allows.
func (r *Rule) Until(zone *wall.Zone) int64 {
	switch {
	case !r.until.set:
		return wall.Max
	case r.until.utc:
		return r.until.seconds
	}
	_, last := zone.Instants(r.until.seconds)
	return last
}
