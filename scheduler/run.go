package scheduler

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
	"github.com/quartzite/quartzite/scheduler/internal/node"
)

// Run is one attempt at a firing, as its handler sees it. A test may write one as a literal: it then
// keeps its state in memory, logs to slog's default logger, and completes without a store.
type Run[T any] struct {
	RunInfo
	Args T
}

// RunInfo is a run without its arguments.
type RunInfo struct {
	// FireID is the same for every attempt at a firing, and no two firings share one. Use it as an idempotency key.
	FireID string
	Kind   string
	// Job is empty for the kind's default job, and Trigger for a firing that no trigger started.
	Job, Trigger string
	Origin       Origin
	// Parent is the fire id of the firing that this one follows, or is a shard of.
	Parent string

	// ScheduledAt is the slot, without jitter, however late the run is. Previous is the trigger's last slot
	// before it that fired, or zero. Both are in the trigger's zone.
	ScheduledAt, Previous time.Time
	// StartedAt is when this attempt started, by the database's clock.
	StartedAt time.Time
	// Missed is how many slots were dropped since Previous, and FirstMissed the first of them.
	Missed      int64
	FirstMissed time.Time

	// Attempt counts from 1, and grows with each retry and each recovery from a dead node.
	Attempt int
	// Token is a fencing token. It is greater than that of every earlier run that this one excludes, so
	// another system can refuse a former owner's writes.
	Token int64
	// Node is the id of the node that runs it.
	Node string
	// Shard counts from 0 up to Shards, which is 0 if the job is neither sharded nor broadcast.
	Shard, Shards int
	// Metadata is what ClientConfig.Metadata gave when the work was scheduled. Do not change it.
	Metadata map[string]string

	link *runLink
}

// runLink ties a run to its node, which is nil for a literal.
type runLink struct {
	node  *Node
	task  *node.Task
	log   runLog
	state []byte // of a literal
}

// Origin is what started a firing.
type Origin string

// The origins of a firing.
const (
	OriginSchedule Origin = "schedule"
	OriginManual   Origin = model.OriginManual
	OriginBackfill Origin = model.OriginBackfill
	OriginFollowUp Origin = model.OriginFollowUp
)

func readOrigin(stored string) Origin { return cmp.Or(Origin(stored), OriginSchedule) }

func (r *RunInfo) live() bool { return r.link != nil && r.link.node != nil }

// Owns reports whether a key, such as a customer's id, belongs to this run's shard. Each key belongs to
// exactly one shard of a firing, the same one for as long as the number of shards stays.
func (r *RunInfo) Owns(key string) bool {
	return r.Shards < 2 || uint64(model.Hash(key))%uint64(r.Shards) == uint64(r.Shard)
}

// Complete ends the run as a success inside the handler's own transaction, on the scheduler's database.
// If that commits, the handler's work and the end of the firing are stored together, and so the work is
// done exactly once. If the run has passed to another node it returns [ErrFenced]: roll back then.
//
// Call it last, just before the commit. Once that has succeeded, what the handler returns does not count.
func (r *RunInfo) Complete(ctx context.Context, tx jobstore.CallerTx) error {
	if !r.live() {
		return nil
	}
	return r.link.task.CompleteIn(ctx, tx, r.link.log.text())
}

// Logger returns a logger that writes both to the node's log and, from level Info, to [RunInfo.Output].
func (r *RunInfo) Logger() *slog.Logger {
	if !r.live() {
		return slog.Default()
	}
	shared := r.link.node.inner.Logger.With("kind", r.Kind, "job", r.Job, "trigger", r.Trigger, "fire_id", r.FireID)
	return slog.New(slog.NewMultiHandler(shared.Handler(), slog.NewTextHandler(r.Output(), nil)))
}

// Output returns the run's own log, whose last 16 KiB are stored with its outcome. It is safe for concurrent use.
func (r *RunInfo) Output() io.Writer {
	if !r.live() {
		return io.Discard
	}
	return &r.link.log
}
