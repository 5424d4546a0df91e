package trigger_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/quartzite/quartzite/trigger"
)

var march = time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)

func printNext(schedule trigger.Schedule, n int) {
	fmt.Println(schedule.Describe())
	for _, slot := range schedule.Preview(march, n) {
		fmt.Println(slot.Format("Mon 2 Jan 15:04 MST"))
	}
}

func ExampleCron() {
	printNext(trigger.Cron("0 30 2 L * ?").In("Europe/Berlin"), 2)
	// Output:
	// at 02:30 on the last day of the month, Europe/Berlin
	// Wed 31 Mar 02:30 CEST
	// Fri 30 Apr 02:30 CEST
}

func ExampleDailyInterval() {
	printNext(trigger.DailyInterval(90*time.Minute, "09:00", "11:00", time.Monday, time.Friday), 3)
	// Output:
	// every 1 hour and 30 minutes from 09:00 to 11:00 on Monday and Friday, UTC
	// Mon 1 Mar 09:00 UTC
	// Mon 1 Mar 10:30 UTC
	// Fri 5 Mar 09:00 UTC
}

func ExampleRRule() {
	printNext(trigger.RRule("FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=17").In("America/New_York"), 2)
	// Output:
	// every month on the last Friday at 17:00, America/New_York
	// Fri 26 Mar 17:00 EDT
	// Fri 30 Apr 17:00 EDT
}

func ExampleCalendarInterval() {
	start := time.Date(2027, time.January, 31, 9, 0, 0, 0, time.UTC)
	monthly := trigger.Timeline{Schedule: trigger.CalendarInterval(1, trigger.Month).Repeat(2), Start: start}
	for slot := range monthly.Slots(start, time.Time{}) {
		fmt.Println(slot.Format(time.DateOnly))
	}
	// Output:
	// 2027-01-31
	// 2027-02-28
	// 2027-03-31
}

func ExampleFixedDelay() {
	timeline := trigger.Timeline{Schedule: trigger.FixedDelay(time.Hour)}
	cursor, _ := timeline.First(march)
	ended := cursor.Next.Add(20 * time.Minute)
	fmt.Println(timeline.AfterRun(cursor, ended).Next.Format(time.TimeOnly))
	// Output: 01:20:00
}

// An application checks what its users type, and refuses what fires too often.
func ExampleParse() {
	for _, typed := range []string{"0 9 * * mon-fri", "*/58 * * * *", "0 25 * * *"} {
		schedule, err := trigger.Parse(typed)
		if mistake, ok := errors.AsType[*trigger.ParseError](err); ok {
			fmt.Printf("check the %s: %s\n", mistake.Field, mistake.Reason)
		} else if gap, ok := schedule.ShortestGap(march); ok && gap < 5*time.Minute {
			fmt.Println("too often:", gap)
		} else {
			fmt.Println(schedule.Describe())
		}
	}
	// Output:
	// at 09:00 on Monday to Friday, UTC
	// too often: 2m0s
	// check the hour: want 0 to 23
}

func ExampleTimeline_First() {
	_, err := trigger.Timeline{Schedule: trigger.Cron("0 0 30 2 *")}.First(march)
	fmt.Println(err)
	// Output: the schedule never fires: there is no such date as "at 00:00 on day 30 of the month in February, UTC"
}
