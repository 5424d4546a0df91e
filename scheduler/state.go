package scheduler

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// State is a value that a job keeps between runs, such as the cursor of an incremental sync, stored as
// JSON of up to 1 MiB. On a kind's default job each trigger has its own, and so has each shard of a job.
// It is deleted with its job or trigger.
type State[S any] struct {
	link   *runLink
	engine *engine.Engine
}

// StateOf returns the state of a run's job, as in StateOf[Cursor](run).
func StateOf[S, T any](run *Run[T]) State[S] {
	if run.live() {
		return State[S]{run.link, run.link.node.inner.Engine()}
	}
	if run.link == nil {
		run.link = &runLink{}
	}
	return State[S]{link: run.link}
}

// WithTx returns the state as seen in the handler's own transaction, on the scheduler's database. A Save
// there counts only if that commits.
func (s State[S]) WithTx(tx jobstore.CallerTx) State[S] {
	if s.engine != nil {
		s.engine = s.link.task.Join(tx)
	}
	return s
}

// Load returns what was last saved, or the zero S. A stored field that S lacks is an error, since saving
// would drop it.
func (s State[S]) Load(ctx context.Context) (value S, err error) {
	stored := s.link.state
	if s.engine != nil {
		if stored, err = s.engine.LoadState(ctx, s.link.task.StateKey()); err != nil {
			return value, err
		}
	}
	if err := model.DecodeStrictly(stored, &value); err != nil {
		return value, fmt.Errorf("the stored state: %w", err)
	}
	return value, nil
}

// Save stores the value at once, whatever becomes of the run. It returns [ErrFenced] if the run has
// ended or passed to another node.
func (s State[S]) Save(ctx context.Context, value S) error {
	text, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("%w state: %w", ErrInvalid, err)
	}
	if err := model.CheckSize("the state's JSON", len(text), model.MaxArgs); err != nil {
		return err
	}
	if s.engine == nil {
		s.link.state = text
		return nil
	}
	return s.engine.SaveState(ctx, s.link.task.Claim(), text)
}
