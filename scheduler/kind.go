package scheduler

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/quartzite/quartzite/trigger"
)

// Kind is a handler's name and the type of its arguments, which are stored as JSON of up to 1 MiB.
// Programs that only schedule work share the kind, and need not import its handler.
type Kind[T any] struct{ name string }

// NewKind returns the kind with a name. The name is stored, so choose one that outlasts a refactoring.
func NewKind[T any](name string) Kind[T] { return Kind[T]{name} }

// Name returns the kind's name.
func (k Kind[T]) Name() string { return k.name }

// Job returns a job of the kind. A job needs no trigger: it can be fired by hand or follow another.
func (k Kind[T]) Job(key string, args T, options JobOptions, triggers ...Trigger) Job {
	job := Job{Key: key, Kind: k.name, Options: options, Triggers: triggers}
	job.Args, job.err = k.Encode(args)
	return job
}

// Trigger returns a trigger with arguments of its own. It fires the kind's default job, unless it is
// listed in a job or its Job is set.
func (k Kind[T]) Trigger(key string, args T, schedule trigger.Schedule) Trigger {
	t := Trigger{Key: key, Kind: k.name, Schedule: schedule}
	t.Args, t.err = k.Encode(args)
	return t
}

// Encode returns arguments as they are stored, for [FireOptions] or to edit a [Trigger].
func (k Kind[T]) Encode(args T) (json.RawMessage, error) {
	text, err := json.Marshal(args)
	if err != nil {
		return nil, fmt.Errorf("%w arguments: %w", ErrInvalid, err)
	}
	return text, nil
}

// Decode reads stored arguments, such as a [Trigger]'s. None give the zero T. A field that T lacks is an
// error, so that a binary older than the arguments never acts on a part of them.
func (k Kind[T]) Decode(args json.RawMessage) (T, error) {
	var value T
	err := decodeStrictly(args, &value)
	return value, err
}

func decodeStrictly[T any](text []byte, into *T) error {
	if len(text) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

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
