package scheduler

import (
	"cmp"
	"context"

	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Handle returns the kind's handler, for [Config].
//
// Returning nil is a success. An error or a panic is a failure, which is retried unless it is
// [Permanent]; see also [Snooze] and [EndTrigger]. The function should return soon after its context
// ends, and context.Cause says why it did. It may be called again for the same firing, so it should
// be idempotent by [RunInfo.FireID], or use [RunInfo.Complete].
//
// If the arguments do not decode, the firing is handed back for some 15 minutes, in case a newer binary
// is being deployed, and then fails.
func (k Kind[T]) Handle(handle func(ctx context.Context, run *Run[T]) error) Handler {
	h := Handler{kind: k.name}
	if handle != nil {
		h.prepare = func() invocation { return &typedInvocation[T]{handle: handle} }
	}
	return h
}

// Handler is the code for one kind. Make one with [Kind.Handle].
type Handler struct {
	kind    string
	options HandlerOptions
	prepare func() invocation
}

// HandlerOptions are one node's settings for a kind.
type HandlerOptions struct {
	// Workers is the most runs of the kind that the node has at once. By default only Config.Workers limits them.
	Workers int
	// DefaultJob holds the options of the kind's default job, on which each trigger overlaps only with
	// itself. Limit, Labels and After need a job with a key. Give every node the same.
	DefaultJob JobOptions
	// DeclaredOnly makes the node take only those jobs of the kind that its own manifest declares, for
	// handlers that need more than the stored arguments to run one.
	DeclaredOnly bool
}

// With returns the handler with options.
func (h Handler) With(options HandlerOptions) Handler {
	h.options = options
	return h
}

func (h *Handler) check() error {
	defaults := &h.options.DefaultJob
	switch {
	case h.prepare == nil:
		return invalid("handler", "it has no function")
	case defaults.Limit > 1 || len(defaults.Labels) > 0 || len(defaults.After) > 0:
		return invalid("default job", "a limit, labels and jobs to follow need a job with a key")
	}
	return cmp.Or(model.CheckKey("kind", h.kind), notNegative("workers", h.options.Workers), defaults.check())
}
