package ics_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/quartzite/quartzite/trigger/calendar"
	"github.com/quartzite/quartzite/trigger/calendar/ics"
)

// file makes an event of each argument, whose lines are separated by spaces.
func file(events ...string) string {
	text := "BEGIN:VCALENDAR\nVERSION:2.0\n"
	for _, event := range events {
		text += "BEGIN:VEVENT\nSUMMARY:Fête\n" + strings.ReplaceAll(event, " ", "\n") + "\nEND:VEVENT\n"
	}
	return text + "END:VCALENDAR\n"
}

func read(t *testing.T, text string) string {
	t.Helper()
	holidays, err := ics.Read(strings.NewReader(text))
	require.NoError(t, err)
	return strings.TrimPrefix(holidays.String(), "holiday ")
}

var events = map[string]string{
	"DTSTART;VALUE=DATE:20271225":                                            "2027-12-25",
	"DTSTART:20271225 DTEND:20271225":                                        "2027-12-25",
	"DTSTART:20271231 DTEND:20280102":                                        "2027-12-31,2028-01-01",
	"DTSTART:20271231 DURATION:P2D":                                          "2027-12-31,2028-01-01",
	"DTSTART;TZID=Tokyo:20271225T000000 DTEND:20271226T000000":               "2027-12-25",
	"DTSTART:20271225 RDATE:20280101,20280102":                               "2027-12-25,2028-01-01,2028-01-02",
	"DTSTART:20271225 RRULE:FREQ=YEARLY;COUNT=3 EXDATE:20281225":             "2027-12-25,2029-12-25",
	"DTSTART:20981224 DTEND:20981226 RRULE:FREQ=YEARLY":                      "2098-12-24,2098-12-25,2099-12-24,2099-12-25",
	"DTSTART:20271125 RRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH;UNTIL=20281231": "2027-11-25,2028-11-23",
}

func TestEvents(t *testing.T) {
	for event, want := range events {
		assert.Equal(t, want, read(t, file(event)), event)
	}
}

func TestMovedAndCancelledOccurrences(t *testing.T) {
	assert.Equal(t, "2027-05-01,2028-05-02", read(t, file(
		"UID:a RECURRENCE-ID:20280501 DTSTART:20280502",
		"UID:a DTSTART:20270501 RRULE:FREQ=YEARLY;COUNT=3",
		"UID:a RECURRENCE-ID:20290501 DTSTART:20290501 STATUS:CANCELLED",
	)))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := file("DTSTART;VALUE=DATE:20271224 DTEND;VALUE=DATE:20271226")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"byte-order mark": "\uFEFF" + clean,
		"UTF-16":          utf16,
		"Latin-1":         strings.ReplaceAll(clean, "ê", "\xea"),
		"lower case":      strings.ToLower(clean),
		"blank lines":     "\n" + strings.ReplaceAll(clean, "\n", "\n\n"),
		"trailing spaces": strings.ReplaceAll(clean, "\n", " \r\n"),
		"folded":          strings.ReplaceAll(clean, "2027", "20\r\n 27"),
		"no final EOL":    strings.TrimSpace(clean),
	} {
		assert.Equal(t, "2027-12-24,2027-12-25", read(t, text), name)
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"": "it is empty",
		strings.TrimSuffix(file("DTSTART:20270101"), "END:VCALENDAR\n"): "END:VCALENDAR",
		file("DTSTART:20270101", "DTSTART:20270101T090000Z"):            `event 2 "Fête": DTSTART "20270101T090000Z" is not a whole day`,
		file("UID:a"):                                "want one DTSTART",
		file("DTSTART:20270102 DTEND:20270101"):      "DTEND is before DTSTART",
		file("DTSTART:20270101 DURATION:PT1H"):       "not whole days",
		file("DTSTART:20270101 RRULE:FREQ=SECONDLY"): "recurs within a day",
		file("DTSTART:20270101 RRULE:FREQ=OFTEN"):    "FREQ=OFTEN",
		file("DTSTART:20270101 DTEND:99990101"):      "the limit is 100000 days",
		file("DTSTART:20000101 RRULE:FREQ=DAILY"):    "the limit is 256 KiB",
		file("X-PAD:" + strings.Repeat("x", 4<<20)):  "the limit is 4 MiB",
	} {
		_, err := ics.Read(strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzRead(f *testing.F) {
	for event := range events {
		f.Add(file(event))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if holidays, err := ics.Read(strings.NewReader(text)); err == nil {
			again, err := calendar.Parse(holidays.String())
			require.NoError(t, err)
			require.Equal(t, holidays, again)
		}
	})
}

func ExampleRead() {
	holidays, err := ics.Read(strings.NewReader(`BEGIN:VCALENDAR
BEGIN:VEVENT
SUMMARY:Christmas
DTSTART;VALUE=DATE:20271225
DTEND;VALUE=DATE:20271227
END:VEVENT
END:VCALENDAR`))
	fmt.Println(holidays.In("Europe/Berlin"), err)
	// Output: holiday 2027-12-25,2027-12-26 in Europe/Berlin <nil>
}
