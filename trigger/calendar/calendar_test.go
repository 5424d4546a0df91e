package calendar_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// storedTexts are in users' databases: add to them, but change none.
var storedTexts = map[string]calendar.Calendar{
	"annual 02-29,12-25":                          calendar.Annual("12-25", "02-29", "12-25"),
	"monthly 1,31 in UTC":                         calendar.Monthly(31, 1).In("UTC"),
	"weekly SUN,SAT in America/Santiago":          calendar.Weekly(time.Saturday, time.Sunday).In("America/Santiago"),
	"weekly":                                      calendar.Weekly(),
	"holiday 2027-03-26,2027-03-29":               calendar.Holiday("2027-03-29", "2027-03-26"),
	"daily 22:00-02:29:59.999 in Europe/Berlin":   calendar.Daily("22:00:00", "02:29:59.999").In("Europe/Berlin"),
	"daily outside 09:00-17:00":                   calendar.DailyOutside("9:00", "17:00"),
	"cron * 15-40 0-2 ? * * in America/Havana":    calendar.Cron("*  15-40 0-2 ? * *").In("America/Havana"),
	"monthly 1 in Asia/Tokyo; weekly MON":         calendar.Monthly(1).In("Asia/Tokyo").Base(calendar.Weekly(time.Monday)),
	"weekly in Asia/Tokyo; monthly in Asia/Tokyo": calendar.Weekly().Base(calendar.Monthly()).In("Asia/Tokyo"),
	"weekly in Asia/Tokyo; monthly in UTC":        calendar.Weekly().Base(calendar.Monthly().In("UTC")).In("Asia/Tokyo"),
}

func TestStoredText(t *testing.T) {
	for text, c := range storedTexts {
		marshalled, err := c.MarshalText()
		require.NoError(t, err)
		assert.Equal(t, text, string(marshalled))
		var parsed calendar.Calendar
		require.NoError(t, parsed.UnmarshalText(marshalled))
		assert.Equal(t, c, parsed)
	}
}

func TestParseWhatPeopleType(t *testing.T) {
	c, err := calendar.Parse("\uFEFFWeekly sat-sun IN Europe/Berlin\r\n\r\n  holiday 2027-01-02 , 2027-01-01;Daily Outside 9:00 - 17:00\r\n")
	require.NoError(t, err)
	assert.Equal(t, "weekly SUN,SAT in Europe/Berlin; holiday 2027-01-01,2027-01-02; daily outside 09:00-17:00", c.String())
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		" ":                                  "is empty",
		"yearly 01-01":                       `calendar "yearly"`,
		"annual 02-30":                       `date "02-30"`,
		"holiday 01/02/2027":                 "such as 2027-12-25",
		"monthly 0":                          "want 1 to 31",
		"weekly 1":                           "want SUN to SAT",
		"daily 09:00":                        "time of day",
		"weekly; cron * * 24 * * ?":          `hour "24"`,
		"weekly SUN in Local":                `zone "Local"`,
		strings.Repeat("weekly SUN;", 33):    "the limit of a chain is 32",
		strings.Repeat("weekly SUN;", 30000): "the limit is 256 KiB",
	} {
		c, err := calendar.Parse(text)
		var parseErr *trigger.ParseError
		assert.ErrorAs(t, err, &parseErr)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, err, calendar.Weekly().Base(c).In("UTC").Err(), "the first error is kept")
	}
	assert.ErrorContains(t, calendar.Weekly(7).Err(), "time.Saturday")
}

func TestExcludes(t *testing.T) {
	for _, c := range []struct {
		calendar, at string
		excluded     bool
	}{
		{"annual 02-29", "2028-02-29T12:00:00Z", true},
		{"annual 02-29", "2027-03-01T12:00:00Z", false},
		{"holiday 2027-03-01 in Asia/Tokyo", "2027-02-28T15:00:00Z", true},
		{"holiday 2027-03-01 in Asia/Tokyo", "2027-03-01T15:00:00Z", false},
		{"daily 09:00-17:00", "2027-03-01T17:00:00.000999Z", true},
		{"daily 09:00-17:00", "2027-03-01T17:00:00.001Z", false},
		{"daily 09:00-17:00", "2027-03-01T00:00:00Z", false},
		{"daily 22:00-06:00", "2027-03-01T00:00:00Z", true},
		{"cron 0 0 9 * * ?", "2027-03-01T09:00:00.999Z", true},
		{"cron 0 0 9 * * ?", "2027-03-01T09:00:01Z", false},
		{"cron 0 9 * * *", "2027-03-01T09:00:59Z", true},
	} {
		parsed, err := calendar.Parse(c.calendar)
		require.NoError(t, err)
		at, err := time.Parse(time.RFC3339, c.at)
		require.NoError(t, err)
		excluded, _ := parsed.Excludes(at)
		assert.Equal(t, c.excluded, excluded, "%s at %s", c.calendar, c.at)
	}
}

// FuzzParse also checks the promise that timelines jump on: the answer holds until the time given.
func FuzzParse(f *testing.F) {
	for text := range storedTexts {
		f.Add(text, uint32(1806195600)) // Europe's clocks go forward
	}
	f.Fuzz(func(t *testing.T, text string, second uint32) {
		c, err := calendar.Parse(text)
		if err != nil {
			var parseErr *trigger.ParseError
			require.ErrorAs(t, err, &parseErr)
			return
		}
		again, err := calendar.Parse(c.String())
		require.NoError(t, err)
		require.Equal(t, c, again)
		require.NotEmpty(t, c.Describe())
		for at, i := time.Unix(int64(second), 0).Add(-24*time.Hour), 0; i < 8; i++ {
			excluded, until := c.Excludes(at)
			require.True(t, until.After(at))
			for _, within := range []time.Time{at.Add(until.Sub(at) / 2), until.Add(-time.Microsecond)} {
				still, _ := c.Excludes(within)
				require.Equal(t, excluded, still, "at %v and %v", at, within)
			}
			at = until
		}
	})
}

func Example() {
	closed := calendar.Weekly(time.Saturday, time.Sunday).Base(calendar.Annual("12-24", "12-25")).In("Europe/Berlin")
	fmt.Println(closed.Describe())

	timeline := trigger.Timeline{Schedule: trigger.Cron("0 9 * * *").In("Europe/Berlin"), Calendar: closed}
	from := time.Date(2027, time.December, 23, 0, 0, 0, 0, time.UTC)
	for slot := range timeline.Slots(from, from.AddDate(0, 0, 5)) {
		fmt.Println(slot.Format("Mon 2 Jan"))
	}
	// Output:
	// excludes Saturday and Sunday, Europe/Berlin; and 24 December and 25 December every year, Europe/Berlin
	// Thu 23 Dec
	// Mon 27 Dec
}
