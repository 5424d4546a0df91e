package cron

import (
	"strings"

	robfig "github.com/robfig/cron/v3"

	"github.com/quartzite/quartzite/trigger/internal/words"
)

// Dialect names a way to read an expression.
type Dialect string

// The dialects. Detect tells them apart by the number of fields.
const (
	Detect Dialect = ""
	Quartz Dialect = "quartz"
	Unix   Dialect = "unix"
	Spring Dialect = "spring"
)

// Parse compiles an expression. Under Detect it may start with the name of its dialect.
func Parse(text string, dialect Dialect) (*Expr, *words.Mistake) {
	fields := strings.Fields(strings.ToUpper(text))
	if len(fields) > 0 && dialect == Detect {
		if named := Dialect(strings.ToLower(fields[0])); named == Quartz || named == Unix || named == Spring {
			dialect, fields = named, fields[1:]
		}
	}
	if len(fields) == 1 && fields[0][0] == '@' {
		return parseDescriptor(strings.ToLower(fields[0]))
	}
	text = strings.Join(fields, " ")
	if mistake := checkFieldCount(text, len(fields), dialect); mistake != nil {
		return nil, mistake
	}
	switch {
	case len(fields) == 5:
		return compile(text, append([]string{"0"}, fields...), Unix)
	case dialect == Spring || dialect == Quartz && ambiguous(fields):
		return compile(string(dialect)+" "+text, fields, dialect)
	case ambiguous(fields):
		return nil, bothReadings(fields)
	}
	return compile(text, fields, Quartz)
}

func checkFieldCount(text string, n int, dialect Dialect) *words.Mistake {
	least, most, want := 5, 7, "5 (Unix cron), or 6 or 7 (Quartz cron)"
	switch dialect {
	case Unix:
		most, want = 5, "5: minute, hour, day of month, month and day of week"
	case Spring:
		least, most, want = 6, 6, "6: second, minute, hour, day of month, month and day of week"
	case Quartz:
		least, want = 6, "6 or 7: second, minute, hour, day of month, month, day of week and an optional year"
	case Detect:
	}
	if n < least || n > most {
		return words.Mistakef("expression", text, "has %s; want %s", words.Count(int64(n), "field"), want)
	}
	return nil
}

// ambiguous reports six fields with a numeric weekday and no "?", which Quartz would not have accepted.
func ambiguous(fields []string) bool {
	if len(fields) != 6 || fields[3] == "?" || fields[5] == "*" {
		return false
	}
	for item := range strings.SplitSeq(fields[5], ",") {
		days, _, _ := strings.Cut(item, "#")
		days, _, stepped := strings.Cut(days, "/")
		if strings.ContainsAny(days, "0123456789") || stepped && (days == "*" || days == "") {
			return true
		}
	}
	return false
}

func bothReadings(fields []string) *words.Mistake {
	asSpring, mistake := compile("", fields, Spring)
	if mistake != nil {
		return mistake
	}
	inQuartz := "not valid"
	var d days
	if d.parseWeekdays(fields[5], Quartz) == nil {
		inQuartz = d.describeWeekdays()
	}
	return words.Mistakef("day of week", fields[5],
		`is %s in Quartz cron but %s in Spring cron; name the days, or put "quartz" or "spring" before the expression`,
		inQuartz, asSpring.days.describeWeekdays())
}

func parseDescriptor(name string) (*Expr, *words.Mistake) {
	schedule, _ := robfig.ParseStandard(name) // an error leaves schedule nil
	spec, ok := schedule.(*robfig.SpecSchedule)
	if !ok {
		return nil, words.Mistakef("expression", name, "want @yearly, @annually, @monthly, @weekly, @daily, @midnight or @hourly")
	}
	return &Expr{
		text:   name,
		unix:   true,
		clock:  clock{hours: spec.Hour & allHours, minutes: spec.Minute & allSixty, seconds: spec.Second & allSixty},
		days:   days{dates: spec.Dom & allDates, weekdays: spec.Dow & allWeekdays},
		months: spec.Month & allMonths,
	}, nil
}

// compile reads six or seven fields.
func compile(text string, fields []string, dialect Dialect) (*Expr, *words.Mistake) {
	e := &Expr{text: text, unix: dialect == Unix}
	for _, plain := range [...]struct {
		field field
		text  string
		set   *uint64
	}{
		{secondField, fields[0], &e.clock.seconds}, {minuteField, fields[1], &e.clock.minutes},
		{hourField, fields[2], &e.clock.hours}, {monthField, fields[4], &e.months},
	} {
		if dialect != Quartz {
			plain.field.maxStep = plain.field.cycle // crontabs often say */60
		}
		for item := range strings.SplitSeq(plain.text, ",") {
			if mistake := plain.field.add(plain.set, item); mistake != nil {
				return nil, mistake
			}
		}
	}
	if mistake := e.days.parse(fields[3], fields[5], dialect); mistake != nil {
		return nil, mistake
	}
	if len(fields) == 7 && fields[6] != "*" {
		for item := range strings.SplitSeq(fields[6], ",") {
			years, mistake := yearField.stride(item)
			if mistake != nil {
				return nil, mistake
			}
			e.years = append(e.years, years)
		}
	}
	return e, nil
}

func unrestricted(text string) bool { return text == "*" || text == "?" }

func (d *days) parse(dates, weekdays string, dialect Dialect) *words.Mistake {
	if mistake := d.parseDates(dates); mistake != nil {
		return mistake
	}
	if mistake := d.parseWeekdays(weekdays, dialect); mistake != nil {
		return mistake
	}
	if unrestricted(dates) || unrestricted(weekdays) {
		return nil
	}
	if dialect == Quartz {
		return words.Mistakef("day of week", weekdays, "Quartz cron restricts only one day field; put ? here or in place of %q", dates)
	}
	// Vixie cron goes by the first character, so */2 counts as a star.
	d.either = dialect == Unix && dates[0] != '*' && weekdays[0] != '*'
	return nil
}

func (d *days) parseDates(text string) *words.Mistake {
	if unrestricted(text) {
		d.dates = allDates
		return nil
	}
	for item := range strings.SplitSeq(text, ",") {
		if mistake := d.addDate(item); mistake != nil {
			return mistake
		}
	}
	return nil
}

func (d *days) addDate(item string) *words.Mistake {
	day, nearest := strings.CutSuffix(item, "W")
	fromEnd := &d.fromEnd
	if nearest {
		fromEnd = &d.nearestFromEnd
	}
	switch {
	case day == "L":
		*fromEnd |= 1
	case strings.HasPrefix(day, "L-"):
		n, ok := number(day[2:], 0, 30)
		if !ok {
			return words.Mistakef(dateField.name, item, "want 0 to 30 days after L-")
		}
		*fromEnd |= 1 << n
	case nearest:
		n, ok := number(day, 1, 31)
		if !ok {
			return words.Mistakef(dateField.name, item, "want one day from 1 to 31, or L, before W")
		}
		d.nearest |= 1 << n
	default:
		return dateField.add(&d.dates, item)
	}
	return nil
}

// ParseWeekdays reads a list of day names and ranges of them, such as "MON-WED,SAT".
func ParseWeekdays(text string) (uint64, *words.Mistake) {
	var set uint64
	for item := range strings.SplitSeq(strings.ToUpper(text), ",") {
		if strings.ContainsAny(item, "0123456789") || weekdayFields[Unix].add(&set, item) != nil {
			return 0, words.Mistakef("day of week", item, "want SUN to SAT")
		}
	}
	return foldSunday(set), nil
}

// foldSunday moves bit 7 to bit 0.
func foldSunday(set uint64) uint64 { return (set | set>>7) & allWeekdays }

func (d *days) parseWeekdays(text string, dialect Dialect) *words.Mistake {
	if unrestricted(text) {
		d.weekdays = allWeekdays
		return nil
	}
	f := weekdayFields[dialect]
	for item := range strings.SplitSeq(text, ",") {
		var set uint64
		var mistake *words.Mistake
		target := &d.weekdays
		switch day, nth, hasNth := strings.Cut(item, "#"); {
		case item == "L" && dialect == Quartz:
			set = 1 << f.max
		case hasNth:
			n, ok := number(nth, 1, 5)
			if !ok {
				return words.Mistakef(f.name, item, "want 1 to 5 after #")
			}
			target = &d.nth[n-1]
			set, mistake = f.single(day, item)
		case strings.HasSuffix(item, "L"):
			target = &d.last
			set, mistake = f.single(item[:len(item)-1], item)
		default:
			mistake = f.add(&set, item)
		}
		if mistake != nil {
			return mistake
		}
		*target |= foldSunday(set >> f.min)
	}
	return nil
}
