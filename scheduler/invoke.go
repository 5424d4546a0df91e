package scheduler

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/quartzite/quartzite/scheduler/internal/model"
	"github.com/quartzite/quartzite/scheduler/internal/node"
	"github.com/quartzite/quartzite/trigger"
)

// Middleware runs around every handler of a node. It calls next, with a context derived from ctx, and
// returns what is to count as the handler's error; or it returns [Veto] without calling next. A panic in
// the handler comes back from next as an error.
type Middleware func(ctx context.Context, run *RunInfo, next func(context.Context) error) error

// invocation is one call of a handler, without the type of its arguments.
type invocation interface {
	info() *RunInfo
	call(context.Context) error
}

// typedInvocation holds all that a run needs in one allocation.
type typedInvocation[T any] struct {
	handle func(context.Context, *Run[T]) error
	run    Run[T]
	link   runLink
}

func (i *typedInvocation[T]) info() *RunInfo {
	i.run.link = &i.link
	return &i.run.RunInfo
}

func (i *typedInvocation[T]) call(ctx context.Context) (err error) {
	defer catchPanic(&err)
	if err := model.DecodeStrictly(i.link.task.Args, &i.run.Args); err != nil {
		return &verdict{fmt.Errorf("this program cannot decode the arguments: %w", err), model.Result{Outcome: model.Failed, Permanent: true, Undecodable: true}}
	}
	return i.handle(ctx, &i.run)
}

// catchPanic turns a panic into a failure with its stack. It must be deferred.
func catchPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = &verdict{fmt.Errorf("panic: %v", cause), model.Result{Outcome: model.Failed, Stack: string(debug.Stack())}}
	}
}

func (n *Node) invoke(ctx context.Context, handler *Handler, task *node.Task) model.Result {
	inv := handler.prepare()
	run := inv.info()
	run.link.node, run.link.task = n, task
	n.describe(run, task)
	if n.events.wanted() {
		started := RunStarted{*run}
		started.Run.link = nil
		n.events.publish(started)
	}
	var result model.Result
	// An error's own methods may panic too, as those of a nil pointer do.
	if err := func() (err error) {
		defer catchPanic(&err)
		result = resultOf(callThrough(ctx, n.middleware, inv, run))
		return nil
	}(); err != nil {
		result = resultOf(err)
	}
	result.Log = run.link.log.text()
	return result
}

func callThrough(ctx context.Context, middleware []Middleware, inv invocation, run *RunInfo) error {
	if len(middleware) == 0 {
		return inv.call(ctx)
	}
	return middleware[0](ctx, run, func(ctx context.Context) error { return callThrough(ctx, middleware[1:], inv, run) })
}

func (n *Node) describe(run *RunInfo, task *node.Task) {
	zone, _ := trigger.LoadZone(task.Zone) // UTC, if this host lacks it
	notes := &task.State
	run.FireID, run.Kind, run.Job, run.Trigger = model.FireIDOf(task.Run.Run).String(), task.Kind, task.Job, task.Trigger
	run.Origin, run.Parent, run.Shard, run.Shards = readOrigin(notes.Origin), notes.Parent, notes.Shard, notes.Shards
	run.ScheduledAt, run.Previous, run.StartedAt = timeIn(task.Slot, zone), timeIn(task.Previous, zone), timeIn(task.StartedAt(), zone)
	run.Attempt, run.Token, run.Node, run.Metadata = int(task.Attempt), task.Token, n.inner.ID, notes.Metadata
	if notes.Missed != nil {
		run.Missed, run.FirstMissed = notes.Missed.Count, timeIn(notes.Missed.First, zone)
	}
}
