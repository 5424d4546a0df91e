package trigger_test

import (
	"testing"
	"time"

	robfig "github.com/robfig/cron/v3"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

var everySecond = map[string]trigger.Schedule{
	"every": trigger.Every(time.Second),
	"cron":  trigger.Cron("* * * * * ?").In("Europe/Berlin"),
	"daily": trigger.DailyInterval(time.Second, "00:00", "23:59:59").In("Europe/Berlin"),
	"rrule": trigger.RRule("FREQ=SECONDLY").In("Europe/Berlin"),
}

// BenchmarkCronNext asks both libraries for the next time after the same instants, spread over a year.
func BenchmarkCronNext(b *testing.B) {
	parser := robfig.NewParser(robfig.SecondOptional | robfig.Minute | robfig.Hour | robfig.Dom | robfig.Month | robfig.Dow)
	for _, zone := range []string{"UTC", "Europe/Berlin"} {
		for _, expr := range []string{"* * * * * *", "*/5 * * * *", "30 2 * * *", "0 9 * * MON-FRI", "0 0 1 1 *"} {
			text := "CRON_TZ=" + zone + " " + expr
			theirs, err := parser.Parse(text)
			require.NoError(b, err)
			ours := trigger.Cron(text)
			require.NoError(b, ours.Err())
			d := newDice(1)
			var instants [1024]time.Time
			for i := range instants {
				instants[i] = now.Add(d.ticks(365 * day)).In(ours.Location())
			}
			measure := func(next func(time.Time) time.Time) func(*testing.B) {
				return func(b *testing.B) {
					b.ReportAllocs()
					for i := 0; b.Loop(); i++ {
						next(instants[i%len(instants)])
					}
				}
			}
			b.Run(text+"/quartzite", measure(ours.Next))
			b.Run(text+"/robfig", measure(theirs.Next))
		}
	}
}

// BenchmarkMissedYear keeps the last of a year of one-second slots, as the default misfire policy does.
func BenchmarkMissedYear(b *testing.B) {
	officeHours := calendar.DailyOutside("09:00", "17:00").Base(calendar.Weekly(time.Saturday, time.Sunday)).In("Europe/Berlin")
	for name, schedule := range everySecond {
		for excluding, exclusion := range map[string]trigger.Exclusion{
			"no-calendar": nil, "office-hours": officeHours, "half-of-each-minute": calendar.Cron("30-59 * * * * ?"),
		} {
			b.Run(name+"/"+excluding, func(b *testing.B) {
				timeline := trigger.Timeline{Schedule: schedule, Calendar: exclusion}
				cursor := first(b, timeline, now)
				for b.Loop() {
					timeline.KeepLast(cursor, now.Add(365*day), 1)
				}
			})
		}
	}
}

// BenchmarkFiring is the work of one firing: read the stored text and advance.
func BenchmarkFiring(b *testing.B) {
	for _, text := range []string{
		"at 2027-03-03T12:00:00Z", "every 5s", "0 30 2 L * ? in Europe/Berlin",
		"DTSTART:19900101T090000 RRULE:FREQ=MONTHLY;BYDAY=-1FR", "RRULE:FREQ=SECONDLY",
	} {
		b.Run(text, func(b *testing.B) {
			schedule, _ := trigger.Parse(text)
			cursor := first(b, trigger.Timeline{Schedule: schedule}, now)
			b.ReportAllocs()
			for b.Loop() {
				schedule, _ = trigger.Parse(text)
				trigger.Timeline{Schedule: schedule}.Advance(cursor)
			}
		})
	}
}
