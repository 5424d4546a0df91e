package scheduler

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// RunRecord is what is stored of one attempt at a firing, open or ended. Its times are in UTC, by the
// database's clock. A sharded or broadcast firing has a record of its own besides those of its parts.
type RunRecord struct {
	FireID  string   `json:"fire_id"`
	State   RunState `json:"state"`
	Kind    string   `json:"kind"`
	Job     string   `json:"job,omitzero"`
	Trigger string   `json:"trigger,omitzero"`
	Origin  Origin   `json:"origin"`
	Parent  string   `json:"parent,omitzero"`
	Shard   int      `json:"shard,omitzero"`
	Shards  int      `json:"shards,omitzero"`
	Attempt int      `json:"attempt"`
	Token   int64    `json:"token,omitzero"`
	// Node is the id of the node that ran it or, while it waits, that it is meant for.
	Node string `json:"node,omitzero"`

	ScheduledAt time.Time `json:"scheduled_at"`
	// DueAt is when this attempt could first start: the slot plus jitter, or the time of a retry.
	DueAt time.Time `json:"due_at"`
	// StartedAt and EndedAt are known once it has ended. StartedAt stays zero if its node did not report it.
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`

	// Note says what an open run is waiting for, or that it has been asked to stop.
	Note  string `json:"note,omitzero"`
	Error string `json:"error,omitzero"`
	Stack string `json:"stack,omitzero"`
	// Log is the end of what the handler wrote to RunInfo.Output and RunInfo.Logger.
	Log string `json:"log,omitzero"`
	// Args are kept while the firing is open, and if it ends without success.
	Args json.RawMessage `json:"args,omitempty"`

	position cursor
}

// Cursor returns the RunFilter.After with which a listing goes on after this record.
func (r RunRecord) Cursor() string { return r.position.String() }

// RunState is where an attempt stands, or how it ended.
type RunState string

// The states of an open run.
const (
	// RunWaiting has no node yet.
	RunWaiting RunState = "waiting"
	// RunRunning has a node, or parts that are open.
	RunRunning RunState = "running"
	// RunStuck was told to stop more than a lease ago, and its handler has not returned. See Runs.Abandon.
	RunStuck RunState = "stuck"
)

// The outcomes that end a firing.
const (
	RunSucceeded RunState = model.Succeeded
	RunFailed    RunState = model.Failed
	// RunLost was cut short, and may not run again: it is at-most-once, or a broadcast's part.
	RunLost      RunState = model.Lost
	RunAbandoned RunState = model.Abandoned
	// RunCancelled was cancelled, or replaced by a newer firing.
	RunCancelled RunState = model.Cancelled
	RunVetoed    RunState = model.Vetoed
	// RunSkipped found its job busy under OverlapSkip. A slot that does is recorded as a Misfire instead.
	RunSkipped RunState = model.Skipped
)

// The outcomes after which the firing runs again.
const (
	// RunRetried failed, with attempts left.
	RunRetried RunState = model.Retried
	// RunRecovered was taken from a node that had stopped checking in.
	RunRecovered RunState = model.Recovered
	RunSnoozed   RunState = model.Snoozed
	// RunHandedBack was given up by its node, which was stopping, cut off, or unable to decode the arguments.
	RunHandedBack RunState = model.HandedBack
)

// RunStates returns every state.
func RunStates() []RunState {
	return []RunState{
		RunWaiting, RunRunning, RunStuck, RunSucceeded, RunFailed, RunLost, RunAbandoned, RunCancelled, RunVetoed, RunSkipped,
		RunRetried, RunRecovered, RunSnoozed, RunHandedBack,
	}
}

// IsOpen reports whether the attempt has not ended.
func (s RunState) IsOpen() bool { return s == RunWaiting || s == RunRunning || s == RunStuck }

// IsFinal reports whether the state ends its firing.
func (s RunState) IsFinal() bool { return !s.IsOpen() && model.IsFinal(string(s)) }

// IsFailure reports whether the attempt went wrong: failed, retried, lost, abandoned or recovered.
func (s RunState) IsFailure() bool { return model.ShelfOf(string(s)) == jobstore.Trouble }

func (r *RunRecord) setLineage(l model.Lineage) {
	r.Origin, r.Parent, r.Shard, r.Shards = readOrigin(l.Origin), l.Parent, l.Shard, l.Shards
}

func readEnded(row *jobstore.Ended) RunRecord {
	details, _ := model.Decode[model.Details](row.Details)
	record := RunRecord{
		FireID: model.FireID{Slot: row.Slot, ID: row.ID}.String(), State: RunState(row.Outcome),
		Kind: row.Kind, Job: row.Job, Trigger: row.Trigger, Attempt: int(row.Attempt), Token: row.Token, Node: row.Node,
		ScheduledAt: row.Slot.Time(), DueAt: row.Due.Time(), StartedAt: row.Started.Time(), EndedAt: row.Ended.Time(),
		Error: details.Error, Stack: details.Stack, Log: details.Log, Args: showArgs(row.Args),
		position: cursor{Position: jobstore.Position{At: row.Ended, ID: row.ID, Token: row.Token}},
	}
	record.setLineage(details.Lineage)
	return record
}

func readOpen(row *jobstore.Run, nodes []model.Node) RunRecord {
	run := model.ReadRun(row)
	record := RunRecord{
		FireID: model.FireIDOf(row).String(), State: RunWaiting,
		Kind: row.Kind, Job: row.Job, Trigger: row.Trigger, Attempt: int(row.Attempt), Token: row.Token, Node: row.Node,
		ScheduledAt: row.Slot.Time(), DueAt: row.Due.Time(), Args: showArgs(row.Args),
		position: cursor{true, jobstore.Position{At: row.Slot, ID: row.ID}},
	}
	record.setLineage(run.State.Lineage)
	switch {
	case run.State.Fan != nil:
		record.State, record.Note = RunRunning, fmt.Sprintf("%d of %d parts are open", run.State.Fan.Open, run.State.Fan.Parts)
	case row.Token != 0:
		record.State = RunRunning
		if slices.ContainsFunc(nodes, func(n model.Node) bool { return n.ID == row.Node && slices.Contains(n.Now.Stuck, row.ID) }) {
			record.State = RunStuck
		}
	case model.Lanes.Has(row.Queue):
		record.Note = "its job is busy"
	case run.State.Last == model.Retried:
		record.Note = "its last attempt failed"
	case run.State.Last != "":
		record.Note = "its last attempt was " + run.State.Last
	}
	if row.Cancel != "" {
		record.Note = "asked to stop: " + row.Cancel
	}
	return record
}
