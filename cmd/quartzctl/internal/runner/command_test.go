//go:build unix

package runner

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
)

func TestCommandEnvironment(t *testing.T) {
	t.Setenv("QUARTZ_DB", "postgres://app:hunter2@db/app")
	t.Setenv("QUARTZ_TOKEN", "hunter2")
	t.Setenv("QUARTZ_SHARD", "7")
	t.Setenv("INHERITED", "yes")
	n := startNode(t, `
- {name: plain, command: [env], env: {LITERAL: $HOME, QUARTZ_JOB: other}}
- {name: trusted, command: [env], pass_env: QUARTZ_DB}
- {name: placed, command: "cat; ls", dir: ., stdin: "fed\n"}`)

	run := n.fire("plain")
	assert.Subset(t, strings.Split(run.Log, "\n"), []string{
		"QUARTZ_JOB=plain", "QUARTZ_FIRE_ID=" + run.FireID, "QUARTZ_ATTEMPT=1", "QUARTZ_NODE=" + run.Node,
		"QUARTZ_SCHEDULED_AT=" + run.ScheduledAt.Format(time.RFC3339Nano), "INHERITED=yes", "LITERAL=$HOME",
	})
	assert.NotContains(t, run.Log, "hunter2")
	assert.NotContains(t, run.Log, "QUARTZ_SHARD")
	assert.Contains(t, n.fire("trusted").Log, "QUARTZ_DB=postgres://app:hunter2@db/app")
	assert.Equal(t, "fed\njobs.yaml\n", n.fire("placed").Log)
}

func TestCommandFailures(t *testing.T) {
	n := startNode(t, `
- {name: passing, command: "echo oops >&2; exit 4", permanent_exit_codes: 3, attempts: 2, backoff: 1ms}
- {name: permanent, command: exit 3, permanent_exit_codes: 3, attempts: 2, backoff: 1ms}
- {name: missing, command: [no-such-hunter2], retries: 0}
- {name: homeless, command: [env], dir: hunter2, retries: 0}
- {name: obedient, command: "trap 'exit 0' TERM; sleep 100 & wait", timeout: 200ms, retries: 0}`)
	for job, want := range map[string]struct {
		attempt int
		err     string
	}{
		"passing":   {2, "exit status 4"},
		"permanent": {1, "exit status 3"},
		"missing":   {1, "cannot start the command: executable file not found in $PATH"},
		"homeless":  {1, "cannot enter the command's dir: no such file or directory"},
		"obedient":  {1, scheduler.ErrTimeout.Error()},
	} {
		run := n.fire(job)
		assert.Equal(t, scheduler.RunFailed, run.State, job)
		assert.Equal(t, want.attempt, run.Attempt, job)
		assert.Equal(t, want.err, run.Error, job)
	}
}

func TestAFloodOfOutputIsBounded(t *testing.T) {
	n := startNode(t, `- {name: loud, command: "yes | head -n 100000; echo the end"}`)
	assert.True(t, strings.HasSuffix(n.fire("loud").Log, "the end\n"))
	assert.Equal(t, mostLines, strings.Count(n.log.String(), "msg=output"))
}

// family returns a command that runs a script with a pipe open, and a function that waits until nothing has it open.
func family(t *testing.T, script string) (c *command, log *syncBuffer, awaitDeath func()) {
	r, file, log := newRunner(t, "- name: j\n  dir: .\n  command: exec 3>alive; "+script)
	path := file.Resolve("alive")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	closed := make(chan error, 1)
	go func() {
		_, err := os.ReadFile(path)
		closed <- err
	}()
	return r.actions["j"].(*command), log, func() {
		select {
		case err := <-closed:
			require.NoError(t, err)
		case <-time.After(time.Minute):
			require.Fail(t, "a process is still alive")
		}
	}
}

// begin runs a command until it has printed "up".
func begin(ctx context.Context, t *testing.T, c *command, log *syncBuffer) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- c.run(ctx, &scheduler.RunInfo{}) }()
	require.Eventually(t, func() bool { return strings.Contains(log.String(), "text=up") }, time.Minute, 5*time.Millisecond)
	return ended
}

func TestCancellingKillsWhatIgnoresSIGTERM(t *testing.T) {
	c, log, awaitDeath := family(t, "trap '' TERM; sleep 100 & echo up; sleep 100")
	ctx, cancel := context.WithCancelCause(t.Context())
	ended := begin(ctx, t, c, log)
	cancel(scheduler.ErrNoContact)
	awaitDeath()
	assert.ErrorIs(t, <-ended, scheduler.ErrNoContact)
}

func TestCancellingSendsSIGTERMFirst(t *testing.T) {
	c, log, awaitDeath := family(t, "(trap 'echo tidied; exit' TERM; echo up; while :; do sleep 0.05; done); true")
	ctx, cancel := context.WithCancelCause(t.Context())
	ended := begin(ctx, t, c, log)
	cancel(scheduler.ErrCancelled)
	awaitDeath()
	assert.ErrorIs(t, <-ended, scheduler.ErrCancelled)
	assert.Contains(t, log.String(), "text=tidied")
}

func TestNothingOutlivesTheRun(t *testing.T) {
	c, _, awaitDeath := family(t, "sleep 100 &")
	require.NoError(t, c.run(t.Context(), &scheduler.RunInfo{}))
	awaitDeath()
}

func TestTheReaperKillsWhatIsLeft(t *testing.T) {
	c, log, awaitDeath := family(t, "sleep 100 & echo up; sleep 100")
	ended := begin(t.Context(), t, c, log)
	c.groups.close()
	awaitDeath()
	assert.EqualError(t, <-ended, "signal: killed")
}

func TestGraceStaysInsideTheMargin(t *testing.T) {
	var silence time.Duration
	c := &command{Options: &Options{Lease: 5 * time.Second, SinceCheckIn: func() time.Duration { return silence }}}
	assert.Equal(t, 500*time.Millisecond, c.grace(scheduler.ErrNoContact))
	assert.Equal(t, 500*time.Millisecond, c.grace(scheduler.ErrFenced))
	assert.Equal(t, 3*time.Second, c.grace(scheduler.ErrTimeout))
	silence = 4 * time.Second
	assert.Equal(t, 500*time.Millisecond, c.grace(scheduler.ErrTimeout))
}

func BenchmarkCommand(b *testing.B) {
	r, _, _ := newRunner(b, `- {name: j, command: ["true"]}`)
	for b.Loop() {
		require.NoError(b, r.actions["j"].run(b.Context(), &scheduler.RunInfo{}))
	}
}
