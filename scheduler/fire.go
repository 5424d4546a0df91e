package scheduler

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// FireOptions adjust a firing that is started by hand.
type FireOptions struct {
	// Args, if set, are used instead of the stored ones.
	Args json.RawMessage
}

// Fire starts a firing of a job now, even if it is paused, and returns its fire id. The job's rule on
// overlap applies. See [Runs.Wait].
func (j Jobs) Fire(ctx context.Context, key string, options FireOptions) (string, error) {
	return j.c.fire(ctx, key, options, j.c.engine.FireJob)
}

// Fire starts a firing of a trigger now, even if it is paused, and returns its fire id. The schedule stays
// as it is, and the job's rule on overlap applies. See [Runs.Wait].
func (t Triggers) Fire(ctx context.Context, key string, options FireOptions) (string, error) {
	return t.c.fire(ctx, key, options, t.c.engine.FireTrigger)
}

// Backfill starts a firing for each of a trigger's past slots from one time to another, inclusive, whether
// or not they have fired before, and returns their fire ids. They run oldest first, under the job's rule on
// overlap. The limit is 100,000 slots.
func (t Triggers) Backfill(ctx context.Context, key string, from, to time.Time, options FireOptions) ([]string, error) {
	order, err := t.c.order(ctx, key, options)
	if err != nil {
		return nil, err
	}
	if from.IsZero() || to.Before(from) {
		return nil, invalid("range", "it needs a start, and an end that is not before it")
	}
	ids, err := t.c.engine.Backfill(ctx, key, from, to, order)
	return engine.Map(ids, (*model.FireID).String), err
}

func (c *Client) fire(ctx context.Context, key string, options FireOptions, fire func(context.Context, string, engine.Order) (model.FireID, error)) (string, error) {
	order, err := c.order(ctx, key, options)
	if err != nil {
		return "", err
	}
	id, err := fire(ctx, key, order)
	if err != nil {
		return "", err
	}
	return id.String(), nil
}

func (c *Client) order(ctx context.Context, key string, options FireOptions) (engine.Order, error) {
	args, argsErr := checkArgs(options.Args)
	metadata, err := c.metadataOf(ctx)
	return engine.Order{Args: args, Metadata: metadata}, cmp.Or(checkKeys("key", key), argsErr, err)
}
