package scheduler

import (
	"encoding/json"
	"fmt"

	"github.com/quartzite/quartzite/scheduler/internal/model"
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
	err := model.DecodeStrictly(args, &value)
	return value, err
}
