package scheduler

import (
	"errors"
	"fmt"
	"time"

	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// verdict is an error that tells the node what to make of a run.
type verdict struct {
	err    error
	result model.Result
}

func (v *verdict) Error() string { return v.err.Error() }
func (v *verdict) Unwrap() error { return v.err }

// Permanent marks a handler's error as one that a retry would not cure. It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &verdict{err, model.Result{Outcome: model.Failed, Permanent: true}}
}

// Snooze returns the error with which a handler has its firing run again after a delay, with no attempt
// spent. Unless the job allows overlap, its trigger's next slot waits meanwhile.
func Snooze(delay time.Duration) error {
	return &verdict{fmt.Errorf("snoozed for %s", delay), model.Result{Outcome: model.Snoozed, Delay: max(delay, 0)}}
}

// EndTrigger returns the error with which a handler succeeds and has its trigger fire no more.
func EndTrigger() error {
	return &verdict{errors.New("the handler ended its trigger"), model.Result{Outcome: model.Succeeded, EndTrigger: true}}
}

// Veto returns the error with which a [Middleware] or a handler ends a firing without doing its work.
// That is neither a success nor a failure.
func Veto(reason string) error {
	return &verdict{errors.New(reason), model.Result{Outcome: model.Vetoed}}
}

// OutcomeOf returns what a handler's error stands for: [RunSucceeded], [RunFailed], [RunSnoozed] or
// [RunVetoed]. It is for middleware and tests. The stored outcome also depends on retries and cancellation.
func OutcomeOf(err error) RunState { return RunState(resultOf(err).Outcome) }

func resultOf(err error) model.Result {
	if err == nil {
		return model.Result{Outcome: model.Succeeded}
	}
	result := model.Result{Outcome: model.Failed}
	if v, ok := errors.AsType[*verdict](err); ok {
		result = v.result
	}
	result.Error = err.Error()
	return result
}
