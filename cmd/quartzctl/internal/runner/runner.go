// Package runner carries out the commands and HTTP requests of a manifest's jobs.
package runner

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/manifest"
	"github.com/quartzite/quartzite/scheduler"
)

// Options are what a runner needs to know of its node.
type Options struct {
	// Logger hears what commands print.
	Logger *slog.Logger
	// Lease is the node's, and bounds how long a command gets to stop.
	Lease time.Duration
	// SinceCheckIn returns how long the node has been out of contact.
	SinceCheckIn func() time.Duration
}

// Runner holds the actions of one manifest.
type Runner struct {
	kind    string
	actions map[string]action
	groups  *processGroups
}

type action interface {
	run(context.Context, *scheduler.RunInfo) error
}

// New prepares a file's jobs with the process's environment. Close the runner once its node has stopped.
func New(file *manifest.File, options Options) (*Runner, error) {
	r := &Runner{kind: file.Kind(), actions: make(map[string]action, len(file.Jobs)), groups: &processGroups{}}
	inherited, clients := inheritedEnvironment(), newClients()
	for i := range file.Jobs {
		job := &file.Jobs[i]
		if job.HTTP == nil {
			r.actions[job.Name] = &command{Options: &options, job: job, dir: file.Resolve(job.Dir), inherited: inherited, groups: r.groups}
			continue
		}
		request, err := job.HTTP.Request(os.LookupEnv)
		if err != nil {
			return nil, err
		}
		r.actions[job.Name] = &call{Request: request, client: clients.forJob(job)}
	}
	return r, nil
}

// Handler returns the handler of the file's kind. It goes by the job's key alone, so nothing that is
// stored can change what runs.
func (r *Runner) Handler() scheduler.Handler {
	return scheduler.NewKind[json.RawMessage](r.kind).Handle(func(ctx context.Context, run *scheduler.Run[json.RawMessage]) error {
		action, known := r.actions[run.Job]
		if !known {
			return scheduler.Permanent(errors.New("the node's file has no such job"))
		}
		return action.run(ctx, &run.RunInfo)
	}).With(scheduler.HandlerOptions{DeclaredOnly: true})
}

// Close kills any command that is still running.
func (r *Runner) Close() { r.groups.close() }

// fact is something that a job is told of its run: as QUARTZ_FIRE_ID, say, or as X-Quartz-Fire-Id.
type fact struct{ name, value string }

// facts leaves empty the value of a fact that does not apply.
func facts(run *scheduler.RunInfo) []fact {
	var previous, shard, shards string
	if !run.Previous.IsZero() {
		previous = run.Previous.Format(time.RFC3339Nano)
	}
	if run.Shards > 0 {
		shard, shards = strconv.Itoa(run.Shard), strconv.Itoa(run.Shards)
	}
	return []fact{
		{"JOB", run.Job}, {"TRIGGER", run.Trigger}, {"FIRE_ID", run.FireID}, {"NODE", run.Node},
		{"SCHEDULED_AT", run.ScheduledAt.Format(time.RFC3339Nano)}, {"PREVIOUS_AT", previous},
		{"ATTEMPT", strconv.Itoa(run.Attempt)}, {"FENCING_TOKEN", strconv.FormatInt(run.Token, 10)},
		{"SHARD", shard}, {"SHARDS", shards},
	}
}
