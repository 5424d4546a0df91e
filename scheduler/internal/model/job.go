package model

import (
	"cmp"
	"time"

	"github.com/quartzite/quartzite/jobstore"
)

// What a firing does when its job is busy. The default, empty, is to wait.
const (
	OverlapSkip    = "skip"
	OverlapReplace = "replace"
	OverlapAllow   = "allow"
)

// Which end of its parents a follow-up job waits for. The default, empty, is success.
const (
	OnFailure = "failure"
	OnEnd     = "end"
)

// JobSpec is a job's stored options. Zero fields stand for the defaults.
type JobSpec struct {
	Description string        `json:"description,omitzero"`
	Overlap     string        `json:"overlap,omitzero"`
	Limit       int           `json:"limit,omitzero"`
	Timeout     time.Duration `json:"timeout,omitzero"`
	MaxAttempts int           `json:"max_attempts,omitzero"`
	Backoff     time.Duration `json:"backoff,omitzero"`
	MaxBackoff  time.Duration `json:"max_backoff,omitzero"`
	AtMostOnce  bool          `json:"at_most_once,omitzero"`
	Patience    time.Duration `json:"patience,omitzero"`
	Shards      int           `json:"shards,omitzero"`
	Broadcast   bool          `json:"broadcast,omitzero"`
	Labels      []string      `json:"labels,omitempty"`
	Sticky      bool          `json:"sticky,omitzero"`
	StickyKey   string        `json:"sticky_key,omitzero"`
	After       []string      `json:"after,omitempty"`
	On          string        `json:"on,omitzero"`
	JoinTimeout time.Duration `json:"join_timeout,omitzero"`
}

// Seats returns how many firings may run at once, or zero for any number.
func (s *JobSpec) Seats() int {
	if s.Overlap == OverlapAllow {
		return 0
	}
	return max(s.Limit, 1)
}

// Lane returns the lane in which a firing of the job counts, or zero if it needs no seat.
func (s *JobSpec) Lane(job, trigger string) jobstore.Queue {
	switch {
	case s.Seats() == 0:
		return 0
	case job != "":
		return JobLane(job)
	}
	return TriggerLane(trigger)
}

// IsJoin reports whether the job waits for several parents to succeed for one slot.
func (s *JobSpec) IsJoin() bool { return s.On == "" && len(s.After) > 1 }

// JoinWait returns how long a join waits for the rest after its first parent.
func (s *JobSpec) JoinWait() time.Duration { return cmp.Or(s.JoinTimeout, 24*time.Hour) }

// Follows reports whether a parent's final outcome starts the job, or counts towards its join.
func (s *JobSpec) Follows(outcome string) bool {
	switch s.On {
	case OnEnd:
		return true
	case OnFailure:
		return ShelfOf(outcome) == jobstore.Trouble
	}
	return outcome == Succeeded
}

// Pause says when and why something was paused.
type Pause struct {
	At     jobstore.Instant `json:"at"`
	Reason string           `json:"reason,omitzero"`
}

// JobNotes is a job's stored state.
type JobNotes struct {
	Pause   *Pause `json:"pause,omitzero"`
	Retired bool   `json:"retired,omitzero"`
	// Audience is set if only nodes that declare the job may run it: see NodeSpec.Audiences.
	Audience string `json:"audience,omitzero"`
}

// What the stored notes of a paused or a retired job contain.
const (
	PausedNote  = `"pause":`
	RetiredNote = `"retired":`
)

// Job is a decoded job. Options may be shared, and must not be changed.
type Job struct {
	*jobstore.Job
	Options *JobSpec
	State   JobNotes
	Err     error
}

// Route returns the queue for a kind's work on the job. A nil job is the kind's default one.
func (j *Job) Route(kind string) jobstore.Queue {
	if j == nil || j.Kind != kind {
		return Route(kind, nil, "")
	}
	return Route(kind, j.Options.Labels, j.State.Audience)
}

// Row returns the job as it is to be stored.
func (j *Job) Row() jobstore.Job {
	j.Notes = Encode(&j.State)
	return *j.Job
}

// Join is the stored state of one slot's join.
type Join struct {
	Arrived  []string `json:"arrived,omitempty"`
	Recorded bool     `json:"recorded,omitzero"`
}
