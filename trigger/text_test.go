package trigger_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/trigger"
)

func utc(text string) time.Time {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return at
}

func inUTC(times []time.Time) []string {
	var texts []string
	for _, at := range times {
		texts = append(texts, at.UTC().Format(time.RFC3339Nano))
	}
	return texts
}

// storedTexts are in users' databases: add to them, but change none.
var storedTexts = map[string]trigger.Schedule{
	"0 30 2 L * ? in Europe/Berlin":     trigger.Cron("0  30\t2 l * ?").In("Europe/Berlin"),
	"0 9 * * 1-5 repeat 3":              trigger.UnixCron("0 9 * * 1-5").Repeat(3),
	"0 0 9 ? * 2-6 2027":                trigger.QuartzCron("0 0 9 ? * 2-6 2027"),
	"quartz 0 0 9 * * 2-6":              trigger.QuartzCron("0 0 9 * * 2-6"),
	"spring 0 0 9 * * 1-5":              trigger.SpringCron("0 0 9 * * 1-5"),
	"@daily":                            trigger.Cron("@DAILY").In("UTC"),
	"at 2027-03-01T08:00:00.000001Z":    trigger.At(utc("2027-03-01T09:00:00.000001999+01:00")),
	"every 1h30m":                       trigger.Every(90 * time.Minute),
	"every 48h in Asia/Tokyo repeat 0":  trigger.Every(2 * day).Repeat(0).In("Asia/Tokyo"),
	"every 1.5s":                        trigger.Every(1500 * time.Millisecond).Repeat(-1),
	"delay 30s":                         trigger.FixedDelay(30 * time.Second),
	"every 1 day":                       trigger.CalendarInterval(1, trigger.Day),
	"every 2 months":                    trigger.CalendarInterval(2, trigger.Month),
	"every 24h from 09:00 to 09:00":     trigger.DailyInterval(day, "9:00", "09:00:00"),
	"RRULE:FREQ=DAILY;COUNT=3;BYHOUR=9": trigger.RRule("byhour=9;freq=daily;count=3;interval=1"),

	"every 15m from 09:00 to 17:00:30 on MON,FRI": trigger.DailyInterval(15*time.Minute, "09:00", "17:00:30", time.Friday, time.Monday),
	"DTSTART:20270301T090000 RRULE:FREQ=WEEKLY;UNTIL=20280101T000000Z in Europe/Berlin": trigger.RRule(
		"DTSTART;TZID=Europe/Berlin:20270301T090000\nRRULE:FREQ=WEEKLY;UNTIL=20280101T000000Z"),
}

func TestStoredText(t *testing.T) {
	for text, schedule := range storedTexts {
		assert.Equal(t, text, schedule.String())
		parsed, err := trigger.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, schedule, parsed)
		assert.True(t, schedule.Equal(parsed))
		assert.False(t, schedule.Equal(parsed.In("Asia/Kolkata")))
	}
}

func TestParseWhatPeopleType(t *testing.T) {
	for typed, want := range map[string]string{
		"\uFEFF  0 9 * * mon-fri \r\n":                    "0 9 * * MON-FRI",
		"CRON_TZ=Asia/Tokyo\t0 9 * * *":                   "0 9 * * * in Asia/Tokyo",
		"TZ=utc @Hourly":                                  "@hourly",
		"@every 5m0s":                                     "every 5m",
		"unix */60 * * * *":                               "*/60 * * * *",
		"Every Day REPEAT 2 IN Europe/Berlin":             "every 1 day in Europe/Berlin repeat 2",
		"every 5 minutes":                                 "every 5 minutes",
		"AT 2027-03-01t09:00:00+01:00":                    "at 2027-03-01T08:00:00Z",
		"every 1h From 9:00 To 17:00 On fri-sun, tue":     "every 1h from 09:00 to 17:00 on SUN,TUE,FRI,SAT",
		"rrule:freq=weekly; byday=mo, we;":                "RRULE:FREQ=WEEKLY;BYDAY=MO,WE",
		"FREQ=DAILY;DTSTART=20270101T090000Z":             "DTSTART:20270101T090000Z RRULE:FREQ=DAILY",
		"RRULE:FREQ=DAILY\r\nDTSTART;VALUE=DATE:20270101": "DTSTART:20270101T000000 RRULE:FREQ=DAILY",
	} {
		schedule, err := trigger.Parse(typed)
		assert.NoError(t, err, typed)
		assert.Equal(t, want, schedule.String())
	}
}

func TestParseErrors(t *testing.T) {
	for _, c := range []struct{ input, field, text, reason string }{
		{"", "expression", "", "has 0 fields"},
		{"0 0 1,25 * * ?", "hour", "25", "0 to 23"},
		{"*/90 * * * *", "minute", "*/90", "step from 1 to 60"},
		{"0 0 9 1 * MON", "day of week", "MON", "only one day field"},
		{"0 0 9 * * 1-5", "day of week", "1-5", "Sunday to Thursday in Quartz cron but Monday to Friday in Spring cron"},
		{"0 0 9 * * 0", "day of week", "0", "not valid in Quartz cron but Sunday in Spring cron"},
		{"@reboot", "expression", "@reboot", "@hourly"},
		{"TZ=UTC", "expression", "", "has 0 fields"},
		{"@daily in Local", "zone", "Local", "host"},
		{"@daily in localtime", "zone", "localtime", "unknown zone"},
		{"CRON_TZ=Europe//Berlin @daily", "zone", "Europe//Berlin", "unknown zone"},
		{"@every -5s", "interval", "-5s", "at least 1ms"},
		{"delay soon", "duration", "soon", "such as 90s"},
		{"every 1d", "duration", "1d", `"1 day"`},
		{"every 0 days", "interval", "0", "want 1 to"},
		{"every 5s repeat -2", "repeat", "-2", "no limit"},
		{"every 1h from 22:00 to 06:00", "time of day", "06:00", "midnight"},
		{"every 1h from 09:00 to 24:00", "time of day", "24:00", "23:59:59"},
		{"every 1h from 09:00 to 10:00 on 1", "day of week", "1", "SUN to SAT"},
		{"at 2027-03-01 09:00", "time", "2027-03-01 09:00", "RFC 3339"},
		{"at 0001-01-01T00:00:00Z", "time", "0001-01-01T00:00:00Z", "is set"},
		{"at 2027-03-01T09:00:00Z repeat 1", "repeat", "1", "one-off"},
		{"FREQ=DAILY repeat 1", "repeat", "1", "COUNT"},
		{"FREQ=DAILY;BYHOUR=24", "RRULE", "BYHOUR=24", "out of range"},
		{"FREQ=DAILY;COUNT=0", "COUNT", "0", "want 1 to"},
		{"FREQ=DAILY;FREQ=WEEKLY", "FREQ", "WEEKLY", "twice"},
		{"FREQ=MONTHLY;BYDAY=53MO", "BYDAY", "+53MO", "at most 5"},
		{"FREQ=DAILY EXDATE:20270101", "RRULE", "EXDATE:20270101", "calendar"},
		{"BYDAY=MO", "RRULE", "BYDAY=MO", "frequency"},
	} {
		schedule, err := trigger.Parse(c.input)
		var parseErr *trigger.ParseError
		require.ErrorAs(t, err, &parseErr, c.input)
		assert.Equal(t, [2]string{c.field, c.text}, [2]string{parseErr.Field, parseErr.Text}, c.input)
		assert.Contains(t, parseErr.Reason, c.reason)
		assert.Equal(t, err, schedule.In("Asia/Tokyo").Repeat(1).Err(), "the first error is kept")
	}
}

func TestAssumeInNeverMovesANamedZone(t *testing.T) {
	for text, own := range map[string]string{
		"CRON_TZ=UTC 0 9 * * *": "UTC", "0 9 * * * in utc": "UTC", "DTSTART;TZID=UTC:20270301T090000 RRULE:FREQ=DAILY": "UTC",
		"CRON_TZ=Asia/Tokyo 0 9 * * *": "Asia/Tokyo",
	} {
		s, err := trigger.Parse(text)
		require.NoError(t, err)
		assert.ErrorContains(t, s.AssumeIn("Europe/Berlin").Err(), "the schedule names another, "+own, text)
		assert.True(t, s.Equal(s.AssumeIn(own)), text)
		assert.True(t, s.Equal(s.AssumeIn("")), text)
	}
	assert.Equal(t, "0 9 * * * in Europe/Berlin", trigger.Cron("0 9 * * *").AssumeIn("Europe/Berlin").String())
}

func TestTextLimit(t *testing.T) {
	longest := strings.Repeat("0,", (trigger.MaxText-10)/2) + "00 * * * *"
	require.Len(t, longest, trigger.MaxText)
	assert.NoError(t, trigger.Cron(longest).Err())
	_, parseErr := trigger.Parse("0" + longest)
	for _, err := range []error{
		parseErr, trigger.Cron("0" + longest).Err(), trigger.RRule("0" + longest).Err(),
		trigger.Cron(longest).In("Asia/Tokyo").Err(), trigger.Cron(longest).Repeat(1).Err(),
	} {
		assert.ErrorContains(t, err, "the limit is 1 KiB")
	}
}

func TestJSON(t *testing.T) {
	type form struct{ Set, Unset trigger.Schedule }
	want := form{Set: trigger.Every(time.Minute)}
	data, err := json.Marshal(want)
	require.NoError(t, err)
	assert.JSONEq(t, `{"Set": "every 1m", "Unset": ""}`, string(data))
	var got form
	require.NoError(t, json.Unmarshal(data, &got))
	assert.Equal(t, want, got)

	_, err = json.Marshal(trigger.Every(0))
	assert.ErrorContains(t, err, "at least 1ms")
	assert.ErrorContains(t, json.Unmarshal([]byte(`{"Set": "every 0s"}`), &got), "at least 1ms")
}

func TestDescribe(t *testing.T) {
	for text, want := range map[string]string{
		"0 30 2 L * ? in Europe/Berlin": "at 02:30 on the last day of the month, Europe/Berlin",
		"@daily":                        "at 00:00 every day, UTC",
		"@hourly":                       "every hour, UTC",
		"* * * * * ?":                   "every second, UTC",
		"*/5 9-17 * * MON-FRI":          "every 5 minutes during hours 9 to 17 on Monday to Friday, UTC",
		"*/45 * * * *":                  "at minutes 0 and 45 of every hour, UTC",
		"0 9-17 * * SAT,SUN":            "at the start of hours 9 to 17 on Saturday and Sunday, UTC",
		"*/10 5 8,9 * * ?":              "every 10 seconds during minute 5 of hours 8 and 9, UTC",
		"15 * 3 * * ?":                  "at second 15 of every minute during hour 3, UTC",
		"0 0 9,17 15W JAN-MAR ? 2027/2": "at 09:00 and 17:00 on the weekday nearest day 15 of the month in January to March in every second year from 2027, UTC",
		"0 0 9 LW,L-2 * ?":              "at 09:00 on the third to last day and the last weekday of the month, UTC",
		"0 0 9 ? * 6#3,2L":              "at 09:00 on the third Friday and the last Monday of the month, UTC",
		"spring 0 0 9 13 * 5":           "at 09:00 on day 13 of the month if that is Friday, UTC",
		"every 1h30m repeat 2":          "every 1 hour and 30 minutes, 3 times in all",
		"every 1m":                      "every minute",
		"delay 30s":                     "30 seconds after each run ends",
		"every 2 weeks":                 "every 2 weeks, UTC",

		"at 2027-03-01T09:00:00Z in Asia/Tokyo":         "once, at 18:00 on 1 March 2027, Asia/Tokyo",
		"every 15m from 09:00 to 17:00 on MON-FRI":      "every 15 minutes from 09:00 to 17:00 on Monday to Friday, UTC",
		"FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=17;COUNT=6":     "every month on the last Friday at 17:00, 6 times in all, UTC",
		"DTSTART:20270301T093000 FREQ=WEEKLY":           "every week on Monday at 09:30 from 1 March 2027 09:30:00, UTC",
		"FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1": "every month on Monday to Friday but only the last of these in each month, UTC",
	} {
		schedule, err := trigger.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, schedule.Describe())
	}
}

func FuzzParse(f *testing.F) {
	for text := range storedTexts {
		f.Add(text, int64(1_800_000_000_000_000))
	}
	f.Add("0 0/7 22-4/3 L-3W,15W NOV-FEB ? 2027-2040/3 in Australia/Lord_Howe", int64(0))
	f.Add("CRON_TZ=Pacific/Apia 0 0 */2 * 5L,MON#2", int64(1_325_000_000_000_000))
	f.Add("FREQ=YEARLY;INTERVAL=2;WKST=SU;BYWEEKNO=-1,53;BYYEARDAY=-1;BYMONTH=12;BYDAY=-1SU,MO;BYSETPOS=1", int64(-1))
	f.Fuzz(func(t *testing.T, text string, micros int64) {
		schedule, err := trigger.Parse(text)
		if err != nil {
			var parseErr *trigger.ParseError
			require.ErrorAs(t, err, &parseErr)
			return
		}
		again, err := trigger.Parse(schedule.String())
		require.NoError(t, err)
		require.Equal(t, schedule, again)
		require.NotEmpty(t, schedule.Describe())

		after := time.UnixMicro(micros)
		for _, slot := range schedule.Preview(after, 3) {
			require.True(t, slot.After(after), "%v is not after %v", slot, after)
			after = slot
		}
	})
}
