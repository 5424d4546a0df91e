package importer_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/quartz"
	"github.com/quartzite/quartzite/test/rig"
)

const textData = `"text": "the job's", "empty": "", "a key: é=": " ü€ 😀 ${x} \\ud83d\\ude00 #!\n\t\u0000"`

func TestQuartzTables(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig.Rig) {
		java := quartz.Start(t, quartz.Config{URL: r.DB.URL})
		java.Do("varied")
		java.Do("random 120")
		want := java.Times()
		args := []string{"quartz", "--from", r.DB.URL, "--zone", quartz.Zone, "--kind", "Jobs$Plain=plain"}

		dry := runImport(t, r, "", append(args, "--dry-run")...)
		require.Empty(t, triggersOf(t, r))
		got := runImport(t, r, "", args...)
		require.Equal(t, cli.ExitFailure, got.status, got.stderr)
		assert.Equal(t, got.reasons, dry.reasons)
		assert.Equal(t, want, java.Times(), "Quartz's tables are unchanged")

		checkRefusals(t, got)
		stored := triggersOf(t, r)
		differing := 0
		for key, times := range want {
			if len(times) == 0 || strings.HasPrefix(key, "refused/") {
				assert.NotContains(t, stored, key)
				continue
			}
			assert.Equal(t, scheduler.TriggerPaused, stored[key].Status.State, key)
			switch slots := nextTen(t, r, key); {
			case strings.HasPrefix(key, "corrected/"), strings.HasPrefix(key, "random/") && !slices.Equal(times, slots):
				assert.NotEqual(t, times, slots, key)
				assert.Contains(t, got.reasons["note"], key, "a difference is pointed out: %s", stored[key].Schedule)
				differing++
			default:
				assert.Equal(t, times, slots, "%s: %s", key, stored[key].Schedule)
			}
		}
		t.Logf("%d of %d triggers differ from Quartz's, each with a note", differing, len(stored))
		assert.Less(t, differing, 10)
		assert.Equal(t, "2044-03-31", stored["corrected/drift"].Status.Next.Format("2006-01-02"), "Quartz's 29 March is not fired as well")
		assert.NotContains(t, got.reasons["note"], "cron/weekdays")
		checkDefinitions(t, r, stored)

		assert.Equal(t, got.reasons, runImport(t, r, "", args...).reasons)
		assert.Equal(t, stored, triggersOf(t, r), "a repeat changes nothing")

		assert.Contains(t, runImport(t, r, "", append(args, "--cut-over")...).stderr, "--quartz-stopped")
		if java.Kill(); r.DB.Engine != dbtest.Postgres {
			return // the rest takes eight seconds, and TestCutOverFiresEverySlotOnce cuts over on every server
		}
		assert.Equal(t, got.reasons["refused"], runImport(t, r, "", append(args, "--cut-over", "--quartz-stopped")...).reasons["refused"])
		for key, trigger := range triggersOf(t, r) {
			assert.Equal(t, key == "paused/alone" || key == "resting/member", trigger.Status.State == scheduler.TriggerPaused, key)
			assert.Equal(t, stored[key].Status.Next, trigger.Status.Next, key)
		}
		require.NoError(t, r.Groups().Resume(t.Context(), "resting/", scheduler.ResumeOptions{}))
		assert.Equal(t, scheduler.TriggerActive, triggersOf(t, r)["resting/member"].Status.State)
	})
}

func checkRefusals(t *testing.T, got report) {
	t.Helper()
	want := map[string]string{
		"refused/custom": `"BLOB"`, "custom": "CustomCalendar", "refused/calendar": `calendar "custom"`,
		"jobs/objects": `"list": it is a java.util.ArrayList`, "refused/job": `job "jobs/objects"`,
		"refused/a/b": "same key", "refused/" + strings.Repeat("ü", 100): "the limit is 200",
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got.reasons["refused"])))
	for key, reason := range want {
		assert.Contains(t, got.reasons["refused"][key], reason)
	}
}

func checkDefinitions(t *testing.T, r *rig.Rig, stored map[string]scheduler.Trigger) {
	t.Helper()
	job := func(key string) scheduler.Job {
		job, err := r.Jobs().Get(t.Context(), key)
		require.NoError(t, err)
		return job
	}
	assert.Equal(t, "plain", job("jobs/plain").Kind)
	assert.Equal(t, scheduler.JobOptions{Overlap: scheduler.OverlapAllow, MaxAttempts: 1, AtMostOnce: true}, job("jobs/plain").Options)
	assert.Equal(t, "Jobs$Stateful", job("jobs/stateful").Kind)
	assert.Equal(t, scheduler.JobOptions{Description: "Keeps count", MaxAttempts: 1}, job("jobs/stateful").Options)
	assert.JSONEq(t, `{`+textData+`, "int": -7, "long": 9223372036854775807, "short": -2, "byte": -1, "float": 0.1, "double": 2.5e-9,
		"bool": true, "char": "é", "decimal": -12.50, "big": 100000000000000000000, "null": null}`, string(job("jobs/data").Args))
	assert.Contains(t, string(job("jobs/data").Args), "9223372036854775807")
	for _, part := range []string{`"text":"the trigger's"`, `"extra":"1"`, `"int":-7`} {
		assert.Contains(t, string(stored["cron/weekdays"].Args), part)
	}
	assert.Equal(t, "Grüße", stored["simple/once"].Description)
	assert.EqualValues(t, 9, stored["simple/once"].Priority)
	assert.EqualValues(t, 5, stored["cron/last"].Priority)
	assert.Equal(t, "2044-05-31", stored["cron/last"].Status.Last.Format("2006-01-02"))
	for key, policy := range map[string]misfire.Policy{
		"simple/once": misfire.SmartPolicy, "simple/forever": misfire.IgnoreMisfirePolicy, "simple/fire-now": misfire.FireNow,
		"simple/counted": misfire.RescheduleNowWithExistingRepeatCount, "simple/remaining": misfire.RescheduleNowWithRemainingRepeatCount,
		"simple/excluded": misfire.RescheduleNextWithExistingCount, "simple/ending": misfire.RescheduleNextWithRemainingCount,
		"cron/weekdays": misfire.DoNothing, "cron/last": misfire.FireOnceNow, "interval/weeks": misfire.DoNothing,
	} {
		assert.Equal(t, policy, stored[key].Misfire, key)
	}
}

func TestChoosingTablesAndScheduler(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig.Rig) {
		quartz.Start(t, quartz.Config{URL: r.DB.URL, Prefix: "app_", Name: "billing", Properties: true}).Do("varied")
		db := r.DB.SQL(t)
		for _, statement := range []string{
			"CREATE TABLE OTHER_SIMPROP_TRIGGERS (n INT)",
			"INSERT INTO app_JOB_DETAILS SELECT 'second', 'only', job_group, description, job_class_name, is_durable, is_nonconcurrent, " +
				"is_update_data, requests_recovery, job_data FROM app_JOB_DETAILS WHERE job_name = 'plain'",
			"UPDATE app_TRIGGERS SET trigger_state = 'ERROR' WHERE trigger_name = 'once'",
		} {
			_, err := db.ExecContext(t.Context(), statement)
			require.NoError(t, err)
		}
		into := rig.New(t, dbtest.New(t, dbtest.SQLite))
		from := func(args ...string) report {
			return runImport(t, into, "", append([]string{"quartz", "--from", r.DB.URL}, args...)...)
		}
		assert.Regexp(t, `(?i)--table-prefix: .*\.other_`, from().stderr)
		assert.Contains(t, from("--table-prefix", "other_").stderr, "JOB_DETAILS of Quartz is missing")
		assert.Contains(t, from("--table-prefix", "APP_").stderr, `--scheduler: the tables have ["billing" "second"]`)

		got := from("--table-prefix", "APP_", "--scheduler", "billing", "--key-prefix", "q/")
		assert.Contains(t, got.reasons["refused"]["q/daily/office"], "--zone", "a zone is not guessed")
		assert.Contains(t, got.reasons["refused"]["q/weekends"], "--zone")
		assert.Contains(t, got.reasons["note"]["q/simple/once"], "ERROR")
		job, err := into.Jobs().Get(t.Context(), "q/jobs/data")
		require.NoError(t, err)
		assert.JSONEq(t, "{"+textData+"}", string(job.Args))
		before := triggersOf(t, into)
		assert.Equal(t, "q/holidays", before["q/calendar/holidays"].Calendar)

		assert.Equal(t, cli.ExitOK, from("--table-prefix", "app_", "--scheduler", "second").status)
		_, err = into.Jobs().Get(t.Context(), "jobs/only")
		assert.NoError(t, err)
		assert.Equal(t, before, triggersOf(t, into), "one scheduler's import leaves another's alone")
	})
}

func TestWrongCalls(t *testing.T) {
	t.Parallel()
	r := rig.New(t, dbtest.New(t, dbtest.SQLite))
	for _, c := range []struct {
		args    string
		status  int
		message string
	}{
		{"quartz", cli.ExitUsage, "--from"},
		{"quartz --from x --zone Mars/Olympus", cli.ExitUsage, "unknown zone"},
		{"quartz --from x --kind a=", cli.ExitUsage, "CLASS=KIND"},
		{"quartz --from x --quartz-stopped", cli.ExitUsage, "--cut-over"},
		{"quartz --from jdbc:postgresql://localhost/app?password=secret", cli.ExitFailure, "without jdbc:"},
		{"quartz --from mysql://app:secret%zz@localhost/app", cli.ExitFailure, "not valid"},
		{"quartz-xml - --cut-over", cli.ExitUsage, "--quartz-stopped"},
	} {
		got := runImport(t, r, "", strings.Fields(c.args)...)
		assert.Equal(t, c.status, got.status, c.args)
		assert.Contains(t, got.stderr, c.message, c.args)
		assert.NotContains(t, got.stderr, "secret")
	}
}
