package manifest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/manifest"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
)

func parse(t *testing.T, text string) *manifest.File {
	t.Helper()
	file, err := manifest.Parse("jobs.yaml", []byte(text))
	require.NoError(t, err)
	return file
}

// oneJob returns a manifest in which the given fields, one a line, start on line 5.
func oneJob(fields ...string) string {
	return "name: ops\njobs:\n  - name: j\n    command: [run]\n    " + strings.Join(fields, "\n    ") + "\n"
}

func TestSchedules(t *testing.T) {
	for fields, want := range map[string]string{
		`cron: "0 30 2 L * ?"|zone: Europe/Berlin`:           "0 30 2 L * ? in Europe/Berlin",
		`cron: 0 0 9 * * 1-5|dialect: Spring`:                "spring 0 0 9 * * 1-5",
		`every: 90s|repeat: 0`:                               "every 1m30s repeat 0",
		`every: 2 months`:                                    "every 2 months",
		`every: 15m|from: 09:00|to: 17:00|days: [MON, tue]`:  "every 15m from 09:00 to 17:00 on MON,TUE",
		`at: 2027-03-01T09:00:00Z`:                           "at 2027-03-01T09:00:00Z",
		`at: 2027-03-01 09:00|zone: Asia/Tokyo`:              "at 2027-03-01T00:00:00Z in Asia/Tokyo",
		`delay: 30 s`:                                        "delay 30s",
		`rrule: FREQ=MONTHLY;BYDAY=-1FR`:                     "RRULE:FREQ=MONTHLY;BYDAY=-1FR",
		`schedule: every 2 weeks in Europe/Berlin`:           "every 2 weeks in Europe/Berlin",
		`cron: 0 0 20 19 8 ? 2001|description: has run out.`: "0 0 20 19 8 ? 2001",
	} {
		t.Run(fields, func(t *testing.T) {
			triggers := parse(t, oneJob(strings.Split(fields, "|")...)).Manifest().Jobs[0].Triggers
			require.Len(t, triggers, 1)
			assert.Equal(t, want, triggers[0].Schedule.String())
			assert.Equal(t, "j", triggers[0].Key)
		})
	}
}

const full = `name: ops
x-careful: &careful
  timeout: 1h
  retries: 9
calendars:
  weekends: {weekly: [SAT, SUN]}
  closed:
    annual: 12-25
    daily_outside: 08:00-18:00
    zone: Europe/Berlin
    base: weekends
jobs:
  - name: café/export
    <<: *careful
    description: Exports.
    zone: Europe/Berlin
    priority: 5
    misfire: fire-last 3
    triggers:
      - name: day
        every: 1h
        start: 2090-01-01
        end: 2090-03-31
        calendar: closed
        jitter: 5m
        misfire_threshold: 2m
      - name: night
        cron: "0 2 * * *"
        priority: 0
    retries: 0
    backoff: 1s
    max_backoff: 1m
    patience: 30s
    overlap: skip
    limit: 2
    shards: 4
    labels: [eu]
    sticky: yes
    command: [export, --password, hunter2]
    env: {PIN: 0800, DEBUG: no, EMPTY: }
    stdin: |
      one
      two
  - name: notify
    after: café/export
    on: failure
    at_most_once: true
    broadcast: true
    http:
      url: https://example.com/hunter2
      headers: {Authorization: Bearer hunter2}
`

func TestEverySetting(t *testing.T) {
	file := parse(t, full)
	m := file.Manifest()
	assert.Equal(t, scheduler.JobOptions{
		Description: "Exports.", Timeout: time.Hour, MaxAttempts: 1, Backoff: time.Second, MaxBackoff: time.Minute, Patience: 30 * time.Second,
		Overlap: scheduler.OverlapSkip, Limit: 2, Shards: 4, Labels: []string{"eu"}, Sticky: true,
	}, m.Jobs[0].Options)
	assert.Equal(t, scheduler.JobOptions{After: []string{"café/export"}, On: scheduler.OnFailure, AtMostOnce: true, Broadcast: true}, m.Jobs[1].Options)
	assert.Empty(t, m.Jobs[1].Triggers)

	day, night := m.Jobs[0].Triggers[0], m.Jobs[0].Triggers[1]
	assert.Equal(t, "2090-01-01T00:00:00+01:00", day.Start.Format(time.RFC3339Nano))
	assert.Equal(t, "2090-03-31T23:59:59.999999+02:00", day.End.Format(time.RFC3339Nano))
	assert.Equal(t, scheduler.Trigger{
		Key: "café/export/day", Schedule: day.Schedule, Start: day.Start, End: day.End, Calendar: "closed", Jitter: 5 * time.Minute,
		Priority: 5, Misfire: misfire.FireLast(3), MisfireThreshold: 2 * time.Minute,
	}, day)
	assert.Equal(t, "0 2 * * * in Europe/Berlin", night.Schedule.String())
	assert.Zero(t, night.Priority)
	assert.Equal(t, "daily outside 08:00-18:00 in Europe/Berlin; annual 12-25 in Europe/Berlin; weekly SUN,SAT in UTC", m.Calendars["closed"].String())
	assert.Equal(t, map[string]string{"PIN": "0800", "DEBUG": "no", "EMPTY": ""}, file.Jobs[0].Env)

	stored, err := json.Marshal(m)
	require.NoError(t, err)
	assert.NotContains(t, string(stored), "hunter2")
}

func TestMarshalReadsBack(t *testing.T) {
	file := parse(t, strings.Replace(full, "priority: 0", "priority: 1", 1))
	text, err := file.Marshal()
	require.NoError(t, err)
	again := parse(t, string(text))
	assert.Equal(t, file.Jobs[0].Env, again.Jobs[0].Env)
	assert.Equal(t, file.Jobs[0].Stdin, again.Jobs[0].Stdin)
	assert.Equal(t, file.Manifest().Jobs[0].Options, again.Manifest().Jobs[0].Options)
	assert.Equal(t, file.Manifest().Jobs[0].Triggers, again.Manifest().Jobs[0].Triggers)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(full)
	require.NoError(t, err)
	want := parse(t, full)
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(full, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + full,
		"UTF-16":          utf16,
		"document marks":  "\n---\n" + full + "\n\n---\n",
		"other spelling":  strings.NewReplacer("max_backoff", "Max-Backoff", "jobs:", "JOBS :  ", "skip", "SKIP", "1h", "1H", "yes", "TRUE").Replace(full),
	} {
		t.Run(name, func(t *testing.T) {
			got := parse(t, text)
			assert.Equal(t, want.Manifest(), got.Manifest())
			assert.Equal(t, "one\ntwo\n", got.Jobs[0].Stdin)
		})
	}
}

func TestHolidaysAreFoundBesideTheManifest(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "days.ics"),
		[]byte("BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nUID:1\r\nDTSTART;VALUE=DATE:20270326\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"), 0o600))
	path := filepath.Join(dir, "jobs.yaml")
	require.NoError(t, os.WriteFile(path, []byte("name: ops\njobs: []\ncalendars:\n  off: {ics: days.ics, monthly: [1, 15], cron: '* * 0-7 ? * *'}\n"), 0o600))
	file, err := manifest.Load(path)
	require.NoError(t, err)
	assert.Equal(t, "holiday 2027-03-26 in UTC; cron * * 0-7 ? * * in UTC; monthly 1,15 in UTC", file.Manifest().Calendars["off"].String())
}

func TestFaultsNameTheirPlace(t *testing.T) {
	const head = "name: ops\njobs:\n"
	httpJob := func(fields string) string { return head + "- name: j\n  http:\n    " + fields + "\n" }
	for _, c := range []struct{ text, want string }{
		{oneJob("timezone: UTC"), `:5: job "j": unknown field "timezone"; did you mean "zone"?`},
		{head + "- corn: x\n  name: late\n", `:3: job "late": unknown field "corn"; did you mean "cron"?`},
		{oneJob("every: 1s", "Every: 2s"), `:6: job "j": "every" is given twice, first on line 5`},
		{oneJob("cron: 0 61 * * * ?"), `:5: job "j": cron: `},
		{oneJob("cron: 0 0 9 * * 1-5"), `:5: job "j": cron: `},
		{oneJob("cron:"), `:5: job "j": cron has no value`},
		{oneJob("cron: * * * * *"), `:5: not valid YAML`},
		{oneJob("cron: @daily"), `in quotes`},
		{oneJob("every: 1s", "zone: Mars/Olympus"), `:6: job "j": zone: `},
		{oneJob("cron: CRON_TZ=Asia/Tokyo 0 9 * * *", "zone: UTC"), `:6: job "j": zone: zone "UTC": the schedule names another, Asia/Tokyo`},
		{oneJob("zone: UTC"), `:5: job "j": zone needs a schedule`},
		{oneJob("every: 1s", "calendar: off"), `:6: job "j": calendar: the file has no calendar "off"`},
		{oneJob("cron: 0 0 30 2 *"), `:5: job "j": cron: the schedule never fires`},
		{oneJob("cron: 0 9 * * SAT", "calendar: off") + "calendars: {off: {weekly: SAT}}\n", `:5: job "j": cron: the schedule never fires`},
		{oneJob("every: 1s", "start: 2091-01-01", "end: 2090-01-01"), `job "j": every: the schedule never fires`},
		{oneJob("every: 1s", "cron: 0 9 * * *"), `:5: job "j": give cron or every, not both`},
		{oneJob("at: 2027-10-31 02:30", "zone: Europe/Berlin"), `:5: job "j": at: daylight saving skips or repeats`},
		{oneJob("at: 2027-03-28 02:30", "zone: Europe/Berlin"), `:5: job "j": at: daylight saving skips or repeats`},
		{oneJob("at: 01/02/2027"), `:5: job "j": at: "01/02/2027" is not a time`},
		{oneJob("every: 1s", "misfire: sometimes"), `:6: job "j": misfire: `},
		{oneJob("timeout: 60"), `:5: job "j": timeout: "60" is not a duration`},
		{oneJob("shards: 1.5"), `:5: job "j": shards: "1.5" is not a whole number`},
		{oneJob("shards: 10001"), `:5: job "j": the number of shards is too large`},
		{oneJob("sticky: maybe"), `:5: job "j": sticky: "maybe" is not true or false`},
		{oneJob("overlap: allow", "limit: 2"), `:6: job "j": invalid limit`},
		{oneJob("overlap: queue"), `:5: job "j": overlap: "queue" is not one of wait, skip`},
		{oneJob("triggers:", "- every: 1s", "- every: 2s"), `:7: job "j": the trigger on line 6 has the same key`},
		{oneJob("after: jj"), `:5: job "j": after: the file has no job "jj"; did you mean "j"?`},
		{oneJob("after: k") + "  - {name: k, after: j, command: x}\n", `:5: job "j": after: it makes a cycle: "j after k after j"`},
		{oneJob("every: 1s") + "  - {name: j, command: x}\n", `:6: job "j": the job on line 3 has the same name`},
		{head + "- name: j\n", `:3: job "j": it has neither a command nor an http request`},
		{head + "- name: j\n  command: ! test -e done\n", `:4: job "j": command: YAML reads`},
		{head + "- command: x\n", `:3: the job has no name`},
		{httpJob("url: ftp://me:hunter2@host"), `:5: job "j": url: it must be a valid URL`},
		{httpJob("url: http://host\n    headers: {Key: \"hunter2\\nX: y\"}"), `:6: job "j": headers: the value of Key has a line break`},
		{head + "\t- name: j\n", `:3: not valid YAML`},
		{oneJob("description: caf\xe9 noir"), `:5: not valid YAML`},
		{"name: ops\njobs: []\ncalendars:\n  a: {weekly: SAT, base: a}\n", `:4: calendar "a": base: it makes a cycle`},
		{"name: ops\njobs: []\ncalendars:\n  a:\n    holiday: [2027-02-30]\n", `:5: calendar "a": holiday: `},
		{"name: ops\njobs: []\n---\nname: more\n", `:3: a second YAML document`},
		{"name:\u00a0ops\njobs: []\n", `line 1 has a no-break space`},
		{"name: ops\n", `:1: the manifest has no jobs`},
		{"# nothing\n", `jobs.yaml: the file is empty`},
		{"name: ops\njobs:\n- &loop {<<: *loop}\n", `contains itself`},
		{strings.Repeat("#", manifest.MaxSize+1), `the limit is 16 MiB`},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := manifest.Parse("jobs.yaml", []byte(c.text))
			require.ErrorContains(t, err, c.want)
			assert.True(t, strings.HasPrefix(err.Error(), "jobs.yaml:"))
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestAliasesAreBounded(t *testing.T) {
	merges := "name: ops\nx-0: &a0 {timeout: 1s}\n"
	for i := 1; i < 20; i++ {
		merges += fmt.Sprintf("x-%d: &a%[1]d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	copies := "name: ops\nx-text: &text " + strings.Repeat("x", 1<<20) + "\njobs:\n- command: [" + strings.Repeat("*text,", 20) + "]\n"
	for _, text := range []string{merges + "jobs: [*a19]\n", copies} {
		_, err := manifest.Parse("jobs.yaml", []byte(text))
		assert.ErrorContains(t, err, "aliases stand for too much text")
	}
}

func BenchmarkParse10000Jobs(b *testing.B) {
	text := []byte("name: ops\njobs:\n")
	for i := range 10_000 {
		text = fmt.Appendf(text, "  - name: job/%d\n    cron: 0 %d 2 * * ?\n    zone: Europe/Berlin\n    command: [run, '%[1]d']\n", i, i%60)
	}
	for b.Loop() {
		_, err := manifest.Parse("jobs.yaml", text)
		require.NoError(b, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(full))
	f.Add([]byte(oneJob("every: 15m", "from: 09:00", "days: MON-FRI")))
	f.Fuzz(func(t *testing.T, text []byte) {
		if strings.Contains(strings.ToLower(string(text)), "ics") {
			t.Skip("it could name any file")
		}
		if file, err := manifest.Parse("jobs.yaml", text); err == nil {
			m := file.Manifest()
			require.NoError(t, m.Check())
		} else {
			require.ErrorAs(t, err, new(*manifest.Error))
		}
	})
}
