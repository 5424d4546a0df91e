package importer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/manifest"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/runner"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
)

func convert(t *testing.T, crontab string, args ...string) result {
	t.Helper()
	return run(t, crontab, append([]string{"crontab", "-", "--zone", "Europe/Berlin", "--home", "/home/app"}, args...)...)
}

func manifestOf(t *testing.T, r result) *manifest.File {
	t.Helper()
	file, err := manifest.Parse("jobs.yaml", []byte(r.stdout))
	require.NoError(t, err, r.stderr)
	return file
}

func TestCrontab(t *testing.T) {
	t.Parallel()
	sample, err := os.ReadFile("testdata/crontab")
	require.NoError(t, err)
	got := convert(t, string(sample))
	require.Equal(t, cli.ExitOK, got.status, got.stderr)
	assert.Regexp(t, `^-:4: note: no mail is sent.*\n-:10: note: .*Debian's cron.*\n$`, got.stderr)
	file := manifestOf(t, got)
	require.Len(t, file.Jobs, 4)
	for i, want := range []struct{ name, description, schedule, command, stdin string }{
		{"backup.sh", "Nightly backup", "30 2 * * * in Europe/Berlin", `cd /srv && /usr/local/bin/backup.sh --to "$(date +%F)" >> backup.log 2>&1`, ""},
		{"poll", "", "*/15 9-17 * * MON-FRI in Europe/Berlin", `TOKEN="a b" ./poll`, ""},
		{"mail", "", "@daily in Asia/Tokyo", "mail -s report ops", "Dear all,\n\n100% done\n"},
		{"poll/2", "", "0 0 1,15 * 7 in Asia/Tokyo", "./poll", ""},
	} {
		job, stored := file.Jobs[i], file.Manifest().Jobs[i]
		assert.Equal(t, "crontab/"+want.name, job.Name)
		assert.Equal(t, manifest.Command{"/bin/bash", "-c", want.command}, job.Command)
		assert.Equal(t, want.stdin, job.Stdin)
		assert.Equal(t, "/home/app", job.Dir)
		assert.Equal(t, map[string]string{"SHELL": "/bin/bash", "GREETING": "  héllo $USER "}, job.Env)
		assert.Equal(t, want.schedule, stored.Triggers[0].Schedule.String())
		assert.Equal(t, misfire.Skip, stored.Triggers[0].Misfire)
		assert.Equal(t, scheduler.JobOptions{Description: want.description, Overlap: scheduler.OverlapAllow, MaxAttempts: 1, AtMostOnce: true}, stored.Options)
	}

	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(sample)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF and a byte-order mark": "\ufeff" + strings.ReplaceAll(string(sample), "\n", "\r\n"), "UTF-16": string(utf16),
		"spacing":     strings.TrimSpace(strings.NewReplacer("\n", " \n\n\t", "30 2", "30\u00a02").Replace(string(sample))),
		"letter case": strings.NewReplacer("@daily", "@DAILY", "Mon-Fri", "MON-FRI").Replace(string(sample)),
	} {
		assert.Equal(t, got.stdout, convert(t, text).stdout, name)
	}
}

func TestCrontabListsWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	for line, reason := range map[string]string{
		"@reboot secret": "@reboot", "61 * * * * secret": "minute", "0 0 30 2 * secret": "never fires", "0 0 * * *": "no command",
		"0 0 0 * * ? secret": "more than five", "secret --now": "not a comment", "* * * * * secret\xe9": "UTF-8", "-": "not a comment",
		"* * * * secret --now": "day of week",
	} {
		got := convert(t, "@hourly true\n"+line)
		assert.Equal(t, cli.ExitFailure, got.status, line)
		assert.Regexp(t, "^-:2: refused: .*"+reason, got.stderr)
		assert.Len(t, manifestOf(t, got).Jobs, 1)
	}
	assert.Contains(t, convert(t, "# nothing\n").stderr, "no line that runs a command")
	assert.Contains(t, convert(t, strings.Repeat("#", 1<<20+1)).stderr, "the limit is 1 MiB")
	assert.Contains(t, convert(t, "A="+strings.Repeat("x", 1<<19)+strings.Repeat("\n@daily x", 1000)).stderr, "the limit is 16 MiB")

	noZone := run(t, "@daily true", "crontab", "-")
	assert.Equal(t, cli.ExitUsage, noZone.status)
	assert.Contains(t, noZone.stderr, "--zone")
	assert.Equal(t, cli.ExitOK, run(t, "CRON_TZ=UTC\n@daily true", "crontab", "-").status)
}

func TestCrontabZones(t *testing.T) {
	t.Parallel()
	got := convert(t, "@daily a\nCRON_TZ=UTC\n@daily b\nCRON_TZ=\n@daily c\nCRON_TZ=UTC 0 3 * * * d --secret\n@daily e\n")
	var zones []string
	for _, job := range manifestOf(t, got).Jobs {
		zones = append(zones, job.Zone)
	}
	assert.Equal(t, []string{"Europe/Berlin", "UTC", "Europe/Berlin"}, zones)
	assert.Equal(t, cli.ExitFailure, got.status)
	assert.Regexp(t, `-:6: refused: CRON_TZ takes .*\n-:7: refused: the CRON_TZ above it`, got.stderr)
	assert.NotContains(t, got.stderr, "secret")
}

func TestSystemCrontab(t *testing.T) {
	t.Parallel()
	const one, two = "17 * * * * root cd / && run-parts /etc/cron.hourly\n", "@weekly www-data php tidy.php\n"
	unsure := convert(t, one)
	assert.Equal(t, cli.ExitUsage, unsure.status)
	assert.Contains(t, unsure.stderr, "--system")

	alone := convert(t, one, "--system")
	assert.Contains(t, alone.stderr, "run quartzctl serve as root\n")
	job := manifestOf(t, alone).Jobs[0]
	assert.Equal(t, manifest.Command{"/bin/sh", "-c", "cd / && run-parts /etc/cron.hourly"}, job.Command)
	assert.Empty(t, job.Labels)

	path := filepath.Join(t.TempDir(), "cron.d", "tidy")
	require.NoError(t, os.Mkdir(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(one+two), 0o600))
	jobs := manifestOf(t, run(t, "", "crontab", path, "--zone", "UTC")).Jobs
	assert.Equal(t, [][]string{{"user:root"}, {"user:www-data"}}, [][]string{jobs[0].Labels, jobs[1].Labels})
}

func TestCrontabRunsAsCronWould(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	file := manifestOf(t, convert(t, "HOME="+home+"\nWHO = '$USER '\n"+`@yearly cat > out; echo "$WHO|5\%" >> ~/out%one%two`))
	commands, err := runner.New(file, runner.Options{})
	require.NoError(t, err)
	t.Cleanup(commands.Close)
	r := rig.New(t, dbtest.New(t, dbtest.SQLite))
	r.Start(scheduler.Config{Manifest: file.Manifest(), Handlers: []scheduler.Handler{commands.Handler()}})
	_, err = r.Triggers().Fire(t.Context(), "crontab/cat", scheduler.FireOptions{})
	require.NoError(t, err)
	r.AwaitRuns(1, scheduler.RunSucceeded)
	out, err := os.ReadFile(filepath.Join(home, "out"))
	require.NoError(t, err)
	assert.Equal(t, "one\ntwo\n$USER |5%\n", string(out))
}
