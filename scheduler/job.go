package scheduler

import (
	"cmp"
	"encoding/json"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Job is a kind of work with arguments and options. [Kind.Job] makes one with typed arguments.
type Job struct {
	Key     string          `json:"key"`
	Kind    string          `json:"kind"`
	Args    json.RawMessage `json:"args,omitempty"`
	Options JobOptions      `json:"options,omitzero"`
	// Triggers are stored with the job. One without a key takes the job's. The client does not fill
	// this in when it reads a job, which may have very many: list them instead.
	Triggers []Trigger `json:"triggers,omitempty"`
	// Version grows with each change, and is what Jobs.Update checks.
	Version int64 `json:"version,omitzero"`
	// Status is filled in by the client, and ignored when a job is stored.
	Status JobStatus `json:"status,omitzero"`

	err error
}

// JobStatus is what is known of a stored job besides its definition.
type JobStatus struct {
	// Manifest is the name of the manifest that declares the job, if any.
	Manifest string `json:"manifest,omitzero"`
	// Retired says that the manifest declares it no longer. It keeps its state, and does not fire.
	Retired bool `json:"retired,omitzero"`
	// Pause is set while the job, or a group that it is in, is paused.
	Pause *Pause `json:"pause,omitzero"`
	// Problem says why the stored job cannot be read.
	Problem string `json:"problem,omitzero"`
}

func (j *Job) row() (jobstore.Job, error) {
	args, argsErr := checkArgs(j.Args)
	if err := cmp.Or(j.err, model.CheckKey("key", j.Key), model.CheckKey("kind", j.Kind), argsErr, j.Options.check()); err != nil {
		return jobstore.Job{}, &DefinitionError{Job: j.Key, Err: err}
	}
	return jobstore.Job{Key: j.Key, Kind: j.Kind, Spec: model.Encode(j.Options.spec()), Args: args, Version: j.Version}, nil
}

func readJob(stored *model.Job, pauses model.GroupPauses) Job {
	job := Job{
		Key: stored.Key, Kind: stored.Kind, Args: showArgs(stored.Args), Options: readOptions(stored.Options), Version: stored.Version,
		Status: JobStatus{Manifest: stored.Manifest, Retired: stored.State.Retired, Pause: findPause(nil, stored, pauses)},
	}
	if stored.Err != nil {
		job.Status.Problem = stored.Err.Error()
	}
	return job
}

// showArgs returns stored arguments as JSON, so that a damaged row can still be listed.
func showArgs(args []byte) json.RawMessage {
	if len(args) == 0 {
		return nil
	}
	if !json.Valid(args) {
		args, _ = json.Marshal(string(args))
	}
	return args
}
