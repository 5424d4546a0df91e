package manifest

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
	"github.com/quartzite/quartzite/trigger/calendar/ics"
)

var exclusionFields = []string{"annual", "monthly", "weekly", "holiday", "daily", "daily_outside", "cron", "ics"}

func (f *File) compileCalendars() (map[string]calendar.Calendar, error) {
	compiled, size := make(map[string]calendar.Calendar, len(f.Calendars)), 0
	var compile func(name string, path []string) error
	compile = func(name string, path []string) error {
		if _, done := compiled[name]; done {
			return nil
		}
		c := f.Calendars[name]
		base := strings.TrimSpace(c.Base)
		if path = append(path, name); base != "" {
			if _, known := f.Calendars[base]; !known {
				return c.Errorf("base", "base: the file has no calendar %.200q%s", base, suggest(base, maps.Keys(f.Calendars)))
			}
			if slices.Contains(path, base) || len(path) > calendar.MaxChain {
				return c.Errorf("base", "base: it makes a cycle, or a chain of more than %d", calendar.MaxChain)
			}
			if err := compile(base, path); err != nil {
				return err
			}
		}
		chain, err := f.compileCalendar(&c, compiled[base])
		if err != nil {
			return err
		}
		// Each calendar holds a copy of its base, so a small file could otherwise stand for a huge manifest.
		if size += len(chain.String()); size > MaxSize {
			return c.Errorf("", "the calendars are too large: the limit is %d MiB in all", MaxSize>>20)
		}
		compiled[name] = chain
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(f.Calendars)) {
		if err := compile(name, nil); err != nil {
			return nil, err
		}
	}
	return compiled, nil
}

func (f *File) compileCalendar(c *Calendar, chain calendar.Calendar) (calendar.Calendar, error) {
	zone, given := cmp.Or(strings.TrimSpace(c.Zone), "UTC"), c.given(exclusionFields...)
	if _, err := trigger.LoadZone(zone); err != nil {
		return chain, c.wrap("zone", err)
	}
	if len(given) == 0 {
		return chain, c.Errorf("", "it excludes nothing: give one of %s", strings.Join(exclusionFields, ", "))
	}
	for _, field := range given {
		links, err := f.exclusions(c, field)
		for _, link := range links {
			if link = link.In(zone); !chain.IsZero() {
				link = link.Base(chain)
			}
			chain, err = link, cmp.Or(err, link.Err())
		}
		if err != nil {
			return chain, c.wrap(field, err)
		}
	}
	return chain, nil
}

func (f *File) exclusions(c *Calendar, field string) ([]calendar.Calendar, error) {
	if field != "ics" {
		values := map[string][]string{
			"annual": c.Annual, "monthly": c.Monthly, "weekly": c.Weekly, "holiday": c.Holiday,
			"daily": {c.Daily}, "daily_outside": {c.DailyOutside}, "cron": {c.Cron},
		}[field]
		link, err := calendar.Parse(strings.ReplaceAll(field, "_", " ") + " " + strings.Join(strings.Fields(strings.Join(values, ",")), " "))
		return []calendar.Calendar{link}, err
	}
	if len(c.ICS) == 0 || len(c.ICS) > calendar.MaxChain {
		return nil, fmt.Errorf("give from 1 to %d files", calendar.MaxChain)
	}
	var links []calendar.Calendar
	for _, path := range c.ICS {
		link, err := ReadHolidays(os.Open, f.Resolve(path))
		if err != nil {
			return nil, err
		}
		links = append(links, link)
	}
	return links, nil
}

// ReadHolidays reads the iCalendar file that open returns for a path.
func ReadHolidays[R io.ReadCloser](open func(path string) (R, error), path string) (calendar.Calendar, error) {
	file, err := open(path)
	if err != nil {
		return calendar.Calendar{}, err
	}
	defer file.Close()
	holidays, err := ics.Read(file)
	if err != nil {
		return holidays, fmt.Errorf("%s: %w", path, err)
	}
	return holidays, nil
}
