package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// JobOptions say how a job's firings run. The zero value is right for most jobs.
type JobOptions struct {
	// Description is for people, and has up to 1 KiB.
	Description string `json:"description,omitzero"`

	// Overlap says what a firing does when the job is already running, whatever started either.
	// The default is OverlapWait. Firings that started under OverlapAllow do not count once it is changed.
	Overlap Overlap `json:"overlap,omitzero"`
	// Limit is how many firings may run at once in the whole cluster before the others wait or are
	// skipped. The default is 1.
	Limit int `json:"limit,omitzero"`

	// Timeout ends the handler's context with ErrTimeout. By default there is none.
	Timeout time.Duration `json:"-"`
	// MaxAttempts is how often a failing firing is tried. The default is 4, and 1 means no retry. A retry
	// is given up if it would start after the trigger's next slot, except under misfire.FireAll.
	MaxAttempts int `json:"max_attempts,omitzero"`
	// Backoff is the wait before the first retry, 10 s by default. It doubles each time, up to MaxBackoff,
	// an hour by default, and gains up to a tenth at random.
	Backoff    time.Duration `json:"-"`
	MaxBackoff time.Duration `json:"-"`
	// AtMostOnce keeps a firing from ever starting twice: it is not retried, and if its node dies or is
	// stopped it is recorded as lost.
	AtMostOnce bool `json:"at_most_once,omitzero"`
	// Patience is how long a run's node may be out of contact before the run moves to another. By default
	// that is the run's age, up to two minutes, or two minutes with AtMostOnce. It is never below the lease.
	Patience time.Duration `json:"-"`

	// Shards makes each firing that many runs, up to 10,000, spread over the nodes. See RunInfo.Owns.
	Shards int `json:"shards,omitzero"`
	// Broadcast makes each firing one run on every live node that could take the job.
	Broadcast bool `json:"broadcast,omitzero"`
	// Labels are what a node must have, all of them, to take the job.
	Labels []string `json:"labels,omitempty"`
	// Sticky sends each trigger's firings, or each shard, to the same node for as long as that node lives.
	Sticky bool `json:"sticky,omitzero"`
	// StickyKey is Sticky with this key in place of the trigger's, so that several can share a node.
	StickyKey string `json:"sticky_key,omitzero"`

	// After holds the keys of the jobs that this one follows, with the same ScheduledAt.
	After []string `json:"after,omitempty"`
	// On says which end of theirs starts it. The default is OnSuccess.
	On FollowOn `json:"on,omitzero"`
	// JoinTimeout is how long a job that follows the success of several waits for the rest once the first
	// has ended. The default is 24 hours.
	JoinTimeout time.Duration `json:"-"`
}

// Overlap is what a firing does when its job is busy.
type Overlap string

// The ways to deal with overlap.
const (
	// OverlapWait starts it when there is room. If that takes long, the misfire policy applies.
	OverlapWait Overlap = "wait"
	// OverlapSkip drops it, and records that. A firing that was interrupted or snoozed waits instead.
	OverlapSkip Overlap = model.OverlapSkip
	// OverlapReplace cancels the running firing with ErrReplaced, and starts when that has returned.
	OverlapReplace Overlap = model.OverlapReplace
	// OverlapAllow starts it regardless.
	OverlapAllow Overlap = model.OverlapAllow
)

// FollowOn is the end of other jobs that a job follows.
type FollowOn string

// The ends that a job can follow.
const (
	// OnSuccess runs it once all of the jobs have succeeded for the same slot.
	OnSuccess FollowOn = "success"
	// OnFailure runs it whenever a firing of any of them has failed for good, or was lost or abandoned.
	OnFailure FollowOn = model.OnFailure
	// OnEnd runs it whenever a firing of any of them has ended in any way.
	OnEnd FollowOn = model.OnEnd
)

func (o *JobOptions) check() error {
	const mostLabels, mostParents = 16, 100
	errs := []error{
		model.CheckSize("the description", len(o.Description), model.MaxText),
		notNegative("limit", o.Limit), notNegative("timeout", o.Timeout), notNegative("max attempts", o.MaxAttempts),
		notNegative("backoff", o.Backoff), notNegative("max backoff", o.MaxBackoff), notNegative("patience", o.Patience),
		notNegative("shards", o.Shards), notNegative("join timeout", o.JoinTimeout),
		model.CheckPrefix("sticky key", o.StickyKey), model.CheckPrefix("the labels", strings.Join(o.Labels, ",")),
		checkKeys("label", o.Labels...), checkKeys("job to follow", o.After...),
	}
	switch {
	case !slices.Contains([]Overlap{"", OverlapWait, OverlapSkip, OverlapReplace, OverlapAllow}, o.Overlap):
		return invalid("overlap", "%.40q is not wait, skip, replace or allow", o.Overlap)
	case !slices.Contains([]FollowOn{"", OnSuccess, OnFailure, OnEnd}, o.On):
		return invalid("on", "%.40q is not success, failure or end", o.On)
	case o.Limit > 0 && o.Overlap == OverlapAllow, o.Limit > 1 && o.Overlap == OverlapReplace:
		return invalid("limit", "it goes with the overlap wait or skip, not %s", o.Overlap)
	case o.AtMostOnce && o.MaxAttempts > 1:
		return invalid("max attempts", "an at-most-once job has only one")
	case o.Broadcast && (o.Shards > 0 || o.Sticky || o.StickyKey != ""):
		return invalid("broadcast", "it cannot also be sharded or sticky")
	case len(o.After) == 0 && (o.On != "" || o.JoinTimeout != 0):
		return invalid("follow-up", "it names no job to run after")
	case o.Shards > model.MaxShards:
		return fmt.Errorf("the number of shards is %w: the limit is %d", ErrTooLarge, model.MaxShards)
	case len(o.Labels) > mostLabels || len(o.After) > mostParents:
		return fmt.Errorf("the options are %w: the limits are %d labels and %d jobs to follow", ErrTooLarge, mostLabels, mostParents)
	}
	return cmp.Or(errs...)
}

// spec returns the options in their stored form, which is the same for all that mean the same.
func (o *JobOptions) spec() *model.JobSpec {
	spec := &model.JobSpec{
		Description: model.Clean(o.Description, model.MaxText), Limit: o.Limit, Timeout: o.Timeout, MaxAttempts: o.MaxAttempts,
		Backoff: o.Backoff, MaxBackoff: o.MaxBackoff, AtMostOnce: o.AtMostOnce, Patience: o.Patience,
		Shards: o.Shards, Broadcast: o.Broadcast, Labels: sortedSet(o.Labels), Sticky: o.Sticky, StickyKey: o.StickyKey,
		After: sortedSet(o.After), JoinTimeout: o.JoinTimeout,
	}
	if o.Overlap != OverlapWait {
		spec.Overlap = string(o.Overlap)
	}
	if o.On != OnSuccess {
		spec.On = string(o.On)
	}
	return spec
}

func readOptions(s *model.JobSpec) JobOptions {
	return JobOptions{
		Description: s.Description, Overlap: Overlap(s.Overlap), Limit: s.Limit, Timeout: s.Timeout, MaxAttempts: s.MaxAttempts,
		Backoff: s.Backoff, MaxBackoff: s.MaxBackoff, AtMostOnce: s.AtMostOnce, Patience: s.Patience,
		Shards: s.Shards, Broadcast: s.Broadcast, Labels: slices.Clone(s.Labels), Sticky: s.Sticky, StickyKey: s.StickyKey,
		After: slices.Clone(s.After), On: FollowOn(s.On), JoinTimeout: s.JoinTimeout,
	}
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
