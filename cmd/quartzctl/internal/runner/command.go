package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/manifest"
	"github.com/quartzite/quartzite/scheduler"
)

// linger is how long what a command leaves behind, such as a tee, gets to finish its output.
const linger = 500 * time.Millisecond

// command runs a program in a process group of its own, of which nothing outlives the run.
type command struct {
	*Options
	job       *manifest.Job
	dir       string
	inherited []string
	groups    *processGroups
}

func (c *command) run(ctx context.Context, run *scheduler.RunInfo) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// Linux signals a child when the thread that started it ends, so that thread must stay.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.Command(c.job.Command[0], c.job.Command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.dir, c.environment(run), input, input, linger
	if c.job.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.job.Stdin)
	}
	group, err := c.groups.start(cmd)
	_ = input.Close() // the command has its own copy
	if err != nil {
		return c.startError(run, err)
	}

	exited, silent := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(exited)
		err = cmd.Wait()
	}()
	go func() {
		defer close(silent)
		copyOutput(output, run.Output(), c.Logger, run)
	}()
	interrupted := c.await(ctx, group, exited, silent)
	group.kill()
	<-exited
	_ = output.SetReadDeadline(time.Now().Add(linger)) // a process that left the group may hold the pipe for good
	<-silent

	switch code := cmd.ProcessState.ExitCode(); {
	case interrupted:
		// Even after exit status 0: a program that obeys SIGTERM has not done its work.
		return context.Cause(ctx)
	case code == 0:
		return nil
	case slices.Contains(c.job.PermanentExitCodes, code):
		return scheduler.Permanent(err)
	}
	return err
}

// await returns when it is time to kill what is left of the group, and reports whether the command was told to stop.
func (c *command) await(ctx context.Context, group *processGroup, exited, silent <-chan struct{}) (interrupted bool) {
	select {
	case <-exited:
		select {
		case <-silent:
		case <-ctx.Done():
		case <-time.After(linger):
		}
		return false
	case <-ctx.Done():
	}
	group.terminate()
	told, tick := time.Now(), time.NewTicker(c.Lease/100)
	defer tick.Stop()
	for (exited != nil || silent != nil) && time.Since(told) < c.grace(context.Cause(ctx)) {
		select {
		case <-exited:
			exited = nil
		case <-silent:
			silent = nil
		case <-tick.C:
		}
	}
	return true
}

// grace is the time from SIGTERM to SIGKILL. A node cancels a fifth of its lease before another may take
// over, so a command gets half of that once contact is lost, even if it was first stopped for another
// cause. Otherwise it gets a little less than a draining node waits for it.
func (c *command) grace(cause error) time.Duration {
	lease := min(c.Lease, 5*time.Second)
	if errors.Is(cause, scheduler.ErrNoContact) || errors.Is(cause, scheduler.ErrFenced) || c.SinceCheckIn() >= c.Lease*4/5 {
		return lease / 10
	}
	return lease * 3 / 5
}

// startError logs the names of the program and folder, and keeps them out of what is stored.
func (c *command) startError(run *scheduler.RunInfo, err error) error {
	what := "start the command"
	if _, dirErr := os.Stat(c.dir); c.dir != "" && dirErr != nil {
		what, err = "enter the command's dir", dirErr
	}
	c.Logger.Error("cannot "+what, "job", run.Job, "fire_id", run.FireID, "error", err.Error())
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		err = lookup.Err
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return fmt.Errorf("cannot %s: %w", what, err)
}
