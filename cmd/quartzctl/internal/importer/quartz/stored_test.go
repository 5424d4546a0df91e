package quartz

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/importer/javaobj"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// samples returns, by name, what Quartz stored for some calendars and a data map of test/quartz/Schedules.java.
func samples(tb testing.TB) map[string][]byte {
	files, _ := filepath.Glob("testdata/*.ser")
	require.NotEmpty(tb, files)
	all := map[string][]byte{}
	for _, file := range files {
		stored, err := os.ReadFile(file)
		require.NoError(tb, err)
		all[strings.TrimSuffix(filepath.Base(file), ".ser")] = stored
	}
	return all
}

func TestCalendars(t *testing.T) {
	stored := samples(t)
	for name, want := range map[string]string{
		"annual":  "annual 01-14 in Europe/Berlin",
		"monthly": "monthly 1,13,31 in UTC",
		"chain":   "holiday 2044-01-13,2044-01-18 in Europe/Berlin; weekly SUN,SAT in America/New_York",
		"office":  "daily outside 09:15-13:00 in Asia/Tokyo",
		"cron":    "cron * 15 10,12 ? * * in Europe/Berlin",
	} {
		read, err := (&calendarReader{zone: "America/New_York"}).read(stored[name])
		require.NoError(t, err)
		assert.Equal(t, want, read.String())
	}
}

func TestDamagedStreamsAreRefused(t *testing.T) {
	for name, stored := range samples(t) {
		for size := 0; size < len(stored); size += 7 {
			_, err := javaobj.Parse(stored[:size])
			require.Error(t, err, "%s cut to %d bytes", name, size)
		}
	}
	const start, firstHandle = "\xac\xed\x00\x05", "q\x00\x7e\x00\x00"
	class := func(name, parent string) string { return "r\x00\x02" + name + "12345678\x02\x00\x00x" + parent }
	for stream, reason := range map[string]string{
		"u" + class("[J", "p") + "\x7f\xff\xff\xff":                                   "cut short",
		"u" + class("[L", "p") + "\x7f\xff\xff\xff" + strings.Repeat("p", 600_000):    "more than 500000 values",
		"u" + class("[L", "p") + strings.Repeat("\x00\x00\x00\x01u"+firstHandle, 200): "nested more than 100",
		"s" + class("me", firstHandle):                                                "description of a class",
		"|\xff\xff\xff\xff\xff\xff\xff\xff":                                           "cut short",
		firstHandle:                                                                   "that it lacks",
		strings.Repeat("p", javaobj.MaxSize):                                          "the limit is 4 MiB",
	} {
		assert.ErrorContains(t, readData([]byte(start+stream)).err, reason)
	}
}

func TestProperties(t *testing.T) {
	want := `{"a key":"é ${x}","empty":""}`
	for _, text := range []string{
		"#\n#Mon Jan 11\na\\ key=\\u00E9 ${x}\nempty=\n",
		"#\r\n\r\n  a\\ key : \\u00e9 ${x}\r\nempty=\r\n",
		"empty\na\\ key=\\u00e9 \\\n  ${x}",
	} {
		assert.JSONEq(t, want, string(argsOf(readData([]byte(text)))), "%q", text)
	}
	for _, text := range []string{"a=é", "a=\xe9", "\ufeffa=b", "a=\\u12"} {
		assert.Error(t, readData([]byte(text)).err, "%q", text)
	}
}

// FuzzStored holds that no column's bytes make a reader panic, or give what cannot be stored.
func FuzzStored(f *testing.F) {
	for _, stored := range samples(f) {
		f.Add(stored)
	}
	f.Add([]byte("#\na\\ b=\\uD83D\\uDE00\\\\\n"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if d := readData(bytes.Clone(stored)); d.err == nil && len(d.values) > 0 {
			require.True(t, json.Valid(argsOf(d)))
		}
		if read, err := (&calendarReader{zone: "UTC"}).read(stored); err == nil {
			_, err = calendar.Parse(read.String())
			require.NoError(t, err)
		}
	})
}
