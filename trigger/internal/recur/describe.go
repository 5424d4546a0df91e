package recur

import (
	"time"

	"github.com/teambition/rrule-go"

	"github.com/quartzite/quartzite/trigger/internal/cron"
	"github.com/quartzite/quartzite/trigger/internal/words"
)

// Describe returns the rule in English.
func (r *Rule) Describe() string {
	o := r.option
	if r.start.set && !r.start.utc {
		o = r.withDefaults(time.Unix(r.start.seconds, 0).UTC())
	}
	period := [...]string{"year", "month", "week", "day", "hour", "minute", "second"}[o.Freq]
	parts := []string{words.Every(int64(max(o.Interval, 1)), period)}
	ordinals := func(before string, values []int, after string) {
		if values != nil {
			parts = append(parts, before, words.List(words.Map(values, words.Ordinal)), after)
		}
	}
	if o.Bymonth != nil {
		parts = append(parts, "in", words.Months(setOf(o.Bymonth, 0)))
	}
	ordinals("in the", o.Byweekno, "week")
	ordinals("on the", o.Byyearday, "day of the year")
	ordinals("on the", o.Bymonthday, "day of the month")
	if o.Byweekday != nil {
		lead := "on"
		if o.Byyearday != nil || o.Bymonthday != nil {
			lead = "if that is"
		}
		parts = append(parts, lead, describeWeekdays(o.Byweekday))
	}
	parts = append(parts, r.describeTimes(&o))
	ordinals("but only the", o.Bysetpos, "of these in each "+period)
	const layout = "2 January 2006 15:04:05"
	if r.start.set {
		parts = append(parts, "from", r.start.format(layout, " UTC"))
	}
	if r.until.set {
		parts = append(parts, "until", r.until.format(layout, " UTC"))
	}
	return words.Phrase(parts...)
}

func describeWeekdays(days []rrule.Weekday) string {
	var plain uint64
	var items []string
	for _, day := range days {
		weekday := time.Weekday((day.Day() + 1) % 7)
		if day.N() == 0 {
			plain |= 1 << weekday
		} else {
			items = append(items, "the "+words.Ordinal(day.N())+" "+weekday.String())
		}
	}
	if plain != 0 {
		items = append(items, words.Weekdays(plain))
	}
	return words.List(items)
}

func (r *Rule) describeTimes(o *rrule.ROption) string {
	known := !r.start.set || o.Byminute != nil && o.Bysecond != nil
	if o.Freq <= rrule.DAILY && o.Byhour != nil && known {
		text, _ := cron.DescribeTimes(setOf(o.Byhour, 1), setOf(o.Byminute, 1), setOf(o.Bysecond, 1))
		return text
	}
	var parts []string
	if o.Byhour != nil {
		parts = append(parts, "in", words.Numbered("hour", setOf(o.Byhour, 0)))
	}
	if o.Byminute != nil {
		parts = append(parts, "at", words.Numbered("minute", setOf(o.Byminute, 0)))
	}
	if o.Bysecond != nil {
		parts = append(parts, "at", words.Numbered("second", setOf(o.Bysecond, 0)))
	}
	return words.Phrase(parts...)
}
