package model

import (
	"cmp"
	"fmt"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/trigger"
)

// The outcomes of an attempt. After the last four, the firing stays open.
const (
	Succeeded  = "succeeded"
	Failed     = "failed"
	Lost       = "lost"
	Abandoned  = "abandoned"
	Cancelled  = "cancelled"
	Vetoed     = "vetoed"
	Skipped    = "skipped"
	Retried    = "retried"
	Recovered  = "recovered"
	Snoozed    = "snoozed"
	HandedBack = "handed-back"
)

// ShelfOf says how long an outcome is kept.
func ShelfOf(outcome string) jobstore.Shelf {
	switch outcome {
	case Failed, Lost, Abandoned, Retried, Recovered:
		return jobstore.Trouble
	}
	return jobstore.Routine
}

// IsFinal reports whether an outcome ends its firing.
func IsFinal(outcome string) bool {
	return outcome != Retried && outcome != Recovered && outcome != Snoozed && outcome != HandedBack
}

// Result is what happened to an attempt, as its node, a recoverer or an operator saw it.
type Result struct {
	// Outcome is the plain reading, which Judge may overrule. Empty means that the handler never started.
	Outcome   string
	Permanent bool // a failure that is not to be retried
	// Undecodable marks a failure to read the arguments, which another node's binary may manage.
	Undecodable bool
	Delay       time.Duration // of a snooze
	EndTrigger  bool
	Started     jobstore.Instant
	Ended       jobstore.Instant
	Error       string
	Stack       string
	Log         string
}

const (
	defaultAttempts = 4
	maxCrashes      = 5
	// With these, undecodable arguments wait some 15 minutes for a deploy to finish.
	maxDeferrals     = 35
	maxDeferralDelay = 30 * time.Second
)

// Judge decides what becomes of a run. It sets result.Outcome to what the history is to say and
// reports whether the firing stays open, in which case it has set when and as which attempt.
// A retry gives way to the instant giveWay, which may be Never.
func (r *Run) Judge(result *Result, options *JobSpec, giveWay, now jobstore.Instant) (again bool) {
	end := func(outcome, why string) bool {
		result.Outcome, result.Error = outcome, cmp.Or(why, result.Error)
		return false
	}
	repeat := func(outcome string, delay time.Duration) bool {
		result.Outcome, r.State.Last, r.Due = outcome, outcome, now.Add(delay)
		return true
	}
	switch result.Outcome {
	case Succeeded, Abandoned, Cancelled, Vetoed, Skipped, Lost:
		return false
	}
	switch {
	case r.Cancel != "":
		return end(Cancelled, cmp.Or(result.Error, r.Cancel))
	case result.Outcome == "":
		return true
	case result.Outcome == Snoozed:
		return repeat(Snoozed, result.Delay)
	case result.Undecodable && r.State.Deferrals < maxDeferrals:
		r.State.Deferrals++
		return repeat(HandedBack, r.backoff(time.Second, maxDeferralDelay, r.State.Deferrals))
	case result.Outcome == Failed:
		r.State.Failures++
		delay := r.backoff(cmp.Or(options.Backoff, 10*time.Second), cmp.Or(options.MaxBackoff, max(options.Backoff, time.Hour)), r.State.Failures)
		if result.Permanent || r.State.AtMostOnce || r.State.Failures >= cmp.Or(options.MaxAttempts, defaultAttempts) || now.Add(delay) >= giveWay {
			return false
		}
		r.Attempt++
		return repeat(Retried, delay)
	case r.State.AtMostOnce, r.State.Pinned && result.Outcome == Recovered:
		return end(Lost, "")
	case result.Outcome == HandedBack:
		return repeat(HandedBack, 0)
	}
	if r.State.Crashes++; r.State.Crashes >= maxCrashes {
		return end(Failed, fmt.Sprintf("%d nodes died while running it", maxCrashes))
	}
	r.Attempt++
	if r.State.Crashes == 1 {
		return repeat(Recovered, 0)
	}
	return repeat(Recovered, r.backoff(2*time.Second, time.Minute, r.State.Crashes-1))
}

// backoff doubles from first, and adds up to a tenth that depends only on the run and the count.
func (r *Run) backoff(first, limit time.Duration, count int) time.Duration {
	delay := min(first, limit)
	for i := 1; i < count && delay < limit; i++ {
		delay += min(delay, limit-delay)
	}
	return delay + trigger.Jitter(r.ID+int64(count), r.Slot.Time(), delay/10)
}

// GiveWay returns the instant from which a retry of the run would hold up its trigger's next slot, or
// Never if it may.
func (r *Run) GiveWay(t *Trigger) jobstore.Instant {
	if t == nil || !r.BelongsTo(t) || t.Timeline.Schedule.IsOneOff() || t.Due == jobstore.Never || Holds.Has(t.Queue) || t.Options.Misfire.CatchesUpAll() {
		return jobstore.Never
	}
	return t.StartsAt()
}

// History returns the record of the run's present attempt, without its outcome. Take it before Judge,
// and then pass it to Seal.
func (r *Run) History() jobstore.Ended {
	return jobstore.Ended{
		Slot: r.Slot, ID: r.ID, Token: r.Token, Kind: r.Kind, Job: r.Job, Trigger: r.Trigger,
		Node: r.Node, Attempt: r.Attempt, Due: r.Due,
	}
}

// Seal adds the result to the record of an attempt.
func (r *Run) Seal(record *jobstore.Ended, result *Result) {
	record.Outcome, record.Shelf = result.Outcome, ShelfOf(result.Outcome)
	record.Started, record.Ended = result.Started, result.Ended
	if result.Outcome == Succeeded && result.Log == "" && r.State.Lineage == (Lineage{}) {
		return
	}
	details := Details{
		Lineage: r.State.Lineage,
		Error:   Clean(result.Error, MaxError), Stack: Clean(result.Stack, MaxError), Log: Clean(result.Log, 2*MaxLog),
	}
	if result.Outcome != Succeeded && IsFinal(result.Outcome) && r.State.PartOf == 0 {
		record.Args = r.Args
		details.Previous, details.Zone, details.Rank = r.Previous, r.Zone, r.Rank
		if r.State.Fan != nil {
			details.Redo = r.State.Fan.Unfinished
		}
	}
	record.Details = Encode(&details)
}

// Count notes how a part ended.
func (f *Fan) Count(shard int, outcome string) {
	f.Open--
	if outcome != Succeeded {
		f.Unfinished = append(f.Unfinished, shard)
	}
	if ShelfOf(outcome) == jobstore.Trouble {
		f.Failed++
	}
}

// Result returns how the whole firing went, once no part is open.
func (f *Fan) Result(now jobstore.Instant) Result {
	result := Result{Outcome: Succeeded, Permanent: true, Started: f.Started, Ended: now}
	if len(f.Unfinished) > 0 {
		result.Outcome, result.Error = Cancelled, fmt.Sprintf("%d of %d parts did not succeed", len(f.Unfinished), f.Parts)
	}
	if f.Failed > 0 {
		result.Outcome = Failed
	}
	return result
}
