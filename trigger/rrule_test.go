package trigger_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/teambition/rrule-go"

	"github.com/quartzite/quartzite/trigger"
)

// iterate runs the library's own iterator from DTSTART, which is safe for rules that are known to fire.
func iterate(t *testing.T, text string, to time.Time) []time.Time {
	t.Helper()
	rule, err := rrule.StrToRRule(text)
	require.NoError(t, err)
	return append([]time.Time(nil), rule.Between(time.Time{}, to, true)...)
}

func TestRRuleAgainstIterating(t *testing.T) {
	rules := map[time.Duration][]string{
		30 * 365 * day: {
			"YEARLY", "YEARLY;BYMONTH=2,6", "YEARLY;BYDAY=20MO,-1SU", "YEARLY;BYWEEKNO=1,53,-2;BYDAY=MO,SU",
			"YEARLY;BYYEARDAY=1,100,366,-1", "YEARLY;BYMONTH=11;BYDAY=4TH", "YEARLY;BYDAY=MO,FR;BYHOUR=1,2;BYSETPOS=3,-2",
			"YEARLY;WKST=SU;BYWEEKNO=1",
		},
		6 * 365 * day: {
			"MONTHLY", "MONTHLY;BYMONTHDAY=31,-3", "MONTHLY;BYDAY=5FR,-2MO", "MONTHLY;BYDAY=FR;BYMONTHDAY=13",
			"MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1,2", "WEEKLY", "WEEKLY;BYDAY=TU,SU;WKST=SU", "WEEKLY;BYDAY=TU,SU",
			"WEEKLY;BYDAY=MO,FR;BYSETPOS=-1", "DAILY;BYMONTH=1;BYHOUR=9,17", "DAILY;BYMINUTE=0,5,9;BYSETPOS=2",
		},
		20 * day: {"HOURLY", "HOURLY;BYMINUTE=0,20,40;BYSETPOS=-1;BYDAY=MO,SA", "MINUTELY;BYHOUR=9;BYSECOND=1,2", "SECONDLY;BYHOUR=3;BYMINUTE=7"},
	}
	for span, bodies := range rules {
		for i, body := range bodies {
			for seed := range 5 {
				d := newDice(10*i + seed)
				start := utc("2026-01-01T00:00:00Z").Add(d.ticks(1000 * day))
				text := fmt.Sprintf("DTSTART:%s\nRRULE:FREQ=%s;INTERVAL=%d%s", start.Format(rrule.DateTimeFormat), body,
					pick(d, 1, 2, 3, 7), pick(d, "", ";COUNT=17", ";UNTIL=20300101T000000Z"))
				timeline := trigger.Timeline{Schedule: trigger.RRule(text), Start: start.Add(d.ticks(span / 20)), End: start.Add(span)}
				want := without(iterate(t, text, timeline.End), func(at time.Time) bool { return at.Before(timeline.Start) })
				requireSlots(t, d, timeline, want)
			}
		}
	}
}

func TestRRuleAgainstTheClocks(t *testing.T) {
	everyHour := []string{"HOURLY;BYMINUTE=10,50", "MINUTELY;INTERVAL=7"}
	for seed := range 100 {
		d := newDice(seed)
		zone, from := d.nearChange(t)
		body := pick(d, append(everyHour, "HOURLY;INTERVAL=2", "DAILY;BYHOUR=0,1,2,3,23;BYMINUTE=0,15,45", "MINUTELY;BYHOUR=2")...)
		text := "DTSTART:" + from.Add(-5*day).Format(rrule.LocalDateTimeFormat) + "\nRRULE:FREQ=" + body
		to := from.Add(3 * day)
		walls := map[time.Time]bool{}
		for _, wall := range iterate(t, text, to.Add(day)) {
			walls[wall] = true
		}
		want := watchClocks(zone, from, to, slices.Contains(everyHour, body), func(wall time.Time) bool { return walls[wall] })
		excluding, excluded := d.exclusion(zone)
		timeline := trigger.Timeline{Schedule: trigger.RRule(text).In(zone.String()), Start: from, End: to, Calendar: excluding}
		requireSlots(t, d, timeline, without(want, excluded))
	}
}

func TestRRule(t *testing.T) {
	after := utc("2027-03-01T10:23:17.5Z") // a Monday
	for text, want := range map[string][]string{
		"FREQ=DAILY":                           {"2027-03-01T10:23:18Z", "2027-03-02T10:23:18Z"},
		"FREQ=DAILY;BYHOUR=9":                  {"2027-03-02T09:00:00Z", "2027-03-03T09:00:00Z"},
		"FREQ=HOURLY;BYMINUTE=5;COUNT=1":       {"2027-03-01T11:05:00Z"},
		"FREQ=DAILY;BYHOUR=12;UNTIL=20270301":  {"2027-03-01T12:00:00Z"},
		"FREQ=MONTHLY;BYDAY=WE,1TU;BYHOUR=0":   {"2027-03-02T00:00:00Z", "2027-03-03T00:00:00Z"},
		"DTSTART:00010101 RRULE:FREQ=SECONDLY": {"2027-03-01T10:23:18Z", "2027-03-01T10:23:19Z"},

		"DTSTART;TZID=Europe/Berlin:20200105T090000\r\nRRULE:FREQ=WEEKLY\r\n": {"2027-03-07T08:00:00Z", "2027-03-14T08:00:00Z"},
	} {
		assert.Equal(t, want, inUTC(trigger.RRule(text).Preview(after, 2)), text)
	}
}

// The library's iterator spins for ever, or for seconds, on each of these.
func TestRRuleThatNeverFires(t *testing.T) {
	for _, body := range []string{
		"HOURLY;INTERVAL=2;BYHOUR=1", "SECONDLY;INTERVAL=2;BYSECOND=1", "SECONDLY;BYSETPOS=2", "MINUTELY;BYMONTH=2;BYMONTHDAY=30",
		"WEEKLY;BYDAY=MO;BYSETPOS=2",
	} {
		schedule := trigger.RRule("DTSTART:20270101T000000 RRULE:FREQ=" + body).In("Europe/Berlin")
		_, err := trigger.Timeline{Schedule: schedule}.First(utc("2027-06-01T00:00:00Z"))
		assert.ErrorIs(t, err, trigger.ErrNeverFires, body)
		assert.NotErrorIs(t, err, trigger.ErrEnded, body)
	}
}
