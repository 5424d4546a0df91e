package cron

import (
	"slices"
	"strconv"
	"strings"

	"github.com/quartzite/quartzite/trigger/internal/wall"
	"github.com/quartzite/quartzite/trigger/internal/words"
)

// field is the grammar of values, ranges and steps, with one field's bounds.
type field struct {
	name     string
	min, max int
	star     int // where * starts
	maxStep  int
	cycle    int      // the length after which a range wraps; 0 if it may not
	names    []string // of the values from min
}

var (
	monthNames   = strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")
	weekdayNames = strings.Fields("SUN MON TUE WED THU FRI SAT")

	secondField = field{name: "second", max: 59, maxStep: 59, cycle: 60}
	minuteField = field{name: "minute", max: 59, maxStep: 59, cycle: 60}
	hourField   = field{name: "hour", max: 23, maxStep: 23, cycle: 24}
	dateField   = field{name: "day of month", min: 1, max: 31, star: 1, maxStep: 31, cycle: 31}
	monthField  = field{name: "month", min: 1, max: 12, star: 1, maxStep: 12, cycle: 12, names: monthNames}
	yearField   = field{name: "year", min: 1970, max: wall.MaxYear, star: 1970, maxStep: wall.MaxYear}

	weekdayFields = map[Dialect]field{
		Quartz: {name: "day of week", min: 1, max: 7, star: 1, maxStep: 7, cycle: 7, names: weekdayNames},
		Unix:   {name: "day of week", max: 7, maxStep: 7, cycle: 7, names: weekdayNames},
		Spring: {name: "day of week", max: 7, star: 1, maxStep: 7, cycle: 7, names: weekdayNames},
	}
)

// number reads unsigned decimal digits within bounds.
func number(text string, least, most int) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 16)
	return int(n), err == nil && int(n) >= least && int(n) <= most
}

// value reads a number or a name, which is part of item.
func (f field) value(text, item string) (int, *words.Mistake) {
	if n, ok := number(text, f.min, f.max); ok {
		return n, nil
	}
	if i := slices.Index(f.names, text); i >= 0 {
		return f.min + i, nil
	}
	if f.names != nil {
		return 0, words.Mistakef(f.name, item, "want %d to %d or %s to %s", f.min, f.max, f.names[0], f.names[len(f.names)-1])
	}
	return 0, words.Mistakef(f.name, item, "want %d to %d", f.min, f.max)
}

// single is value as a bit set.
func (f field) single(text, item string) (uint64, *words.Mistake) {
	n, mistake := f.value(text, item)
	return 1 << n, mistake
}

// stride reads one list item. The last value of a range that wraps is beyond max.
func (f field) stride(item string) (stride, *words.Mistake) {
	s := stride{first: f.star, last: f.max, step: 1}
	values, step, stepped := strings.Cut(item, "/")
	if stepped {
		var ok bool
		if s.step, ok = number(step, 1, f.maxStep); !ok {
			return s, words.Mistakef(f.name, item, "want a step from 1 to %d", f.maxStep)
		}
	}
	if values == "*" || values == "" && stepped {
		return s, nil
	}
	first, last, ranged := strings.Cut(values, "-")
	var mistake *words.Mistake
	if s.first, mistake = f.value(first, item); mistake != nil {
		return s, mistake
	}
	switch {
	case ranged:
		if s.last, mistake = f.value(last, item); mistake != nil {
			return s, mistake
		}
	case !stepped:
		s.last = s.first
	}
	if s.last < s.first {
		if f.cycle == 0 {
			return s, words.Mistakef(f.name, item, "the range runs backwards")
		}
		s.last += f.cycle
	}
	return s, nil
}

// add puts the values of one list item into a bit set.
func (f field) add(set *uint64, item string) *words.Mistake {
	s, mistake := f.stride(item)
	if mistake != nil {
		return mistake
	}
	for n := s.first; n <= s.last; n += s.step {
		if n > f.max {
			*set |= 1 << (n - f.cycle)
		} else {
			*set |= 1 << n
		}
	}
	return nil
}
