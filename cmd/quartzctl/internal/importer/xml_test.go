package importer_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/quartz"
	"github.com/quartzite/quartzite/test/rig"
)

const sampleXML = "testdata/quartz_jobs.xml"

func TestXMLFiresAsInQuartz(t *testing.T) {
	t.Parallel()
	java := quartz.Start(t, quartz.Config{})
	java.Do("xml " + sampleXML)
	r := rig.New(t, dbtest.New(t, dbtest.SQLite))
	args := []string{"quartz-xml", sampleXML, "--zone", quartz.Zone, "--no-overlap", "Jobs$Stateful"}
	got := runImport(t, r, "", args...)
	require.Equal(t, cli.ExitOK, got.status, got.stdout+got.stderr)
	assert.Contains(t, got.reasons["note"]["Jobs$Plain"], "--no-overlap")
	stored, want := triggersOf(t, r), java.Times()
	require.Len(t, want, 4)
	for key, times := range want {
		assert.Equal(t, times, nextTen(t, r, key), key)
		assert.Equal(t, scheduler.TriggerPaused, stored[key].Status.State)
	}
	weekdays := stored["reports/weekdays"]
	assert.JSONEq(t, `{"team": "sales", "limit": "10"}`, string(weekdays.Args))
	assert.Equal(t, misfire.DoNothing, weekdays.Misfire)
	assert.EqualValues(t, 7, weekdays.Priority)
	job, err := r.Jobs().Get(t.Context(), "jobs/café")
	require.NoError(t, err)
	assert.Equal(t, scheduler.JobOptions{Description: "Grüße & more", MaxAttempts: 1}, job.Options)

	require.Equal(t, cli.ExitOK, runImport(t, r, "", append(args, "--cut-over", "--quartz-stopped")...).status)
	for key, trigger := range triggersOf(t, r) {
		assert.Equal(t, scheduler.TriggerActive, trigger.Status.State, key)
	}
}

func TestXMLAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	file, err := os.ReadFile(sampleXML)
	require.NoError(t, err)
	clean, r := string(file), rig.New(t, dbtest.New(t, dbtest.SQLite))
	args := []string{"quartz-xml", "-", "--zone", "UTC"}
	want, stored := runImport(t, r, clean, args...), triggersOf(t, r)
	require.Len(t, stored, 4)
	latin1, err := charmap.ISO8859_1.NewEncoder().String(strings.Replace(clean, "UTF-8", "ISO-8859-1", 1))
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.Replace(clean, "UTF-8", "UTF-16", 1))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF and a byte-order mark": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "Latin-1": latin1, "UTF-16": utf16,
		"letter case": strings.NewReplacer("cron>", "CRON>", "true", "True", "MONTH", "month").Replace(clean),
		"spacing":     "\n" + strings.NewReplacer("<name>", "<name>\n\t", "9 ? *", "9  ?\t*").Replace(clean),
	} {
		assert.Equal(t, want, runImport(t, r, text, args...), name)
		assert.Equal(t, stored, triggersOf(t, r), name)
	}
	for change, message := range map[[2]string]string{
		{"time-zone>", "timezone>"}:                     "line 31: <timezone> does not belong in <cron>",
		{"<recover>true", "<recover>1"}:                 `"1" is not true or false`,
		{"DO_NOTHING", "FIRE_NOW"}:                      "not an instruction for this type",
		{"2044-01-11T08:15:00Z", "11/01/2044"}:          "is not a time such as",
		{"3600000", "3,600,000"}:                        "not a whole number",
		{"3600000", "0"}:                                "interval",
		{"Europe/Berlin", "Berlin"}:                     "unknown zone",
		{"<priority>7</priority>", "<name>x</name>"}:    "<name> is given twice",
		{"priority>", "calendar-name>"}:                 `calendar "7": not found`,
		{"<name>café", "<name>cafe\u0301"}:              "how accents are encoded",
		{"</schedule>", ""}:                             "XML syntax error",
		{"job-scheduling-data", "quartz"}:               "root element is <quartz>",
		{"é", "\xe9"}:                                   "UTF-8",
		{"<name>plain</name>", "<name>other</name>"}:    `job "DEFAULT/plain" is missing`,
		{"<name>nightly</name>", "<name>hourly</name>"}: "same key",
	} {
		got := run(t, strings.ReplaceAll(clean, change[0], change[1]), append(args, "--db", r.DB.URL, "--dry-run")...)
		assert.Equal(t, cli.ExitFailure, got.status, change)
		assert.Contains(t, got.stdout+got.stderr, message)
	}
}

func TestXMLOwesNothingFromBeforeTheCutOver(t *testing.T) {
	t.Parallel()
	simple := func(name, body string) string {
		return "<trigger><simple><name>" + name + "</name><job-name>j</job-name>" + body + "</simple></trigger>"
	}
	const past, thrice = "<start-time>2020-01-01T00:00:00Z</start-time>", "<repeat-count>2</repeat-count><repeat-interval>10</repeat-interval>"
	file := "<job-scheduling-data><schedule><job><name>j</name><job-class>work</job-class></job>" +
		simple("past", past) + simple("over", past+thrice) + simple("at-start", thrice) + "</schedule></job-scheduling-data>"
	r := rig.New(t, dbtest.New(t, dbtest.SQLite))
	args := []string{"quartz-xml", "-", "--cut-over", "--quartz-stopped"}
	got := runImport(t, r, file, args...)
	assert.Equal(t, cli.ExitOK, got.status, got.stdout)
	assert.Len(t, got.reasons["dropped"], 2)
	ran := startWorker(r)
	rig.Until(t, "it has fired thrice", func() bool { return len(ran("DEFAULT/at-start")) == 3 })
	assert.Contains(t, runImport(t, r, file, args...).reasons["left"], "DEFAULT/at-start")
	assert.Empty(t, triggersOf(t, r))
}

func TestCutOverWithoutTheEarlierKindsIsRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t, dbtest.New(t, dbtest.SQLite))
	importing := func(flags ...string) report {
		return runImport(t, r, "", append([]string{"quartz-xml", sampleXML, "--zone", "UTC"}, flags...)...)
	}
	require.Equal(t, cli.ExitOK, importing("--kind", "Jobs$Plain=plain").status)
	before := triggersOf(t, r)
	got := importing("--cut-over", "--quartz-stopped")
	assert.Equal(t, cli.ExitUsage, got.status)
	assert.Contains(t, got.stderr, "Jobs$Plain=plain")
	assert.Equal(t, before, triggersOf(t, r))
	assert.Equal(t, cli.ExitOK, importing("--cut-over", "--quartz-stopped", "--kind", "Jobs$Plain=Jobs$Plain").status)
}
