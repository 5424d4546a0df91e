// Package engine holds the transactions that move a firing from due to history. Each locks rows,
// asks package model what to do with them, and stores the answer with one statement per table.
//
// Three rules keep firings from overlapping:
//
//   - Whoever admits a run to a lane holds the lane's lock and counts its seats afterwards, in a
//     later statement. The lock is the job's row. For a kind's default job it is the trigger's row
//     and, for an ownerless run, whose trigger may be gone, the kind's mutex too.
//   - An ownerless run that can be claimed sits in its trigger's lane, so the trigger sees it.
//   - Whoever frees a seat, and whoever parks a row behind one, looks at the lane again after
//     committing. One of the two sees the other's work; a sweep covers a crash in between.
package engine

import (
	"context"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// PageSize is how many rows bulk work takes at a time.
const PageSize = 1000

// Engine runs transactions on a store. It is safe for concurrent use.
type Engine struct {
	Store  jobstore.Store
	Reader *model.Reader
	// Node marks the transactions as a node's, so that recovery can end them if it freezes.
	Node string
	// Publish, if set, hears what each committed transaction did.
	Publish func(*Report)

	joined bool
}

// New returns an engine that belongs to no node.
func New(store jobstore.Store) *Engine { return &Engine{Store: store, Reader: model.NewReader()} }

// Join returns an engine that works inside a caller's transaction. It cannot know whether that
// commits, so it publishes nothing.
func (e *Engine) Join(tx jobstore.CallerTx) *Engine {
	return &Engine{Store: e.Store.Join(tx), Reader: e.Reader, Node: e.Node, joined: true}
}

// Report is what a transaction did.
type Report struct {
	Ended    []jobstore.Ended
	Misfires []Misfire
	Finished []string // triggers that have no slot left
	Changes  []Change

	lanes []jobstore.Queue // where a seat may have become free
}

// Misfire is a record, and how many of its slots are new.
type Misfire struct {
	jobstore.Misfire
	Added int64
}

// Change is an edit of a definition.
type Change struct{ Subject, Action, Key string }

// Read runs statements that take no locks.
func (e *Engine) Read(ctx context.Context, fn func(context.Context, *Desk) error) error {
	return e.Store.Do(ctx, jobstore.Access{Mode: jobstore.Read}, func(ctx context.Context, tx jobstore.Tx) error {
		return fn(ctx, &Desk{Tx: tx, reader: e.Reader})
	})
}

// Write runs one transaction, and then wakes whatever it has unblocked. It may call fn more than once.
func (e *Engine) Write(ctx context.Context, fn func(context.Context, *Desk) error) error {
	return e.writeUntimed(ctx, func(ctx context.Context, d *Desk) error {
		if err := d.readClock(ctx); err != nil {
			return err
		}
		return fn(ctx, d)
	})
}

// writeUntimed leaves it to fn to read the clock, which costs no round trip after another statement.
func (e *Engine) writeUntimed(ctx context.Context, fn func(context.Context, *Desk) error) error {
	var desk *Desk
	err := e.Store.Do(ctx, jobstore.Access{Mode: jobstore.Write, Node: e.Node}, func(ctx context.Context, tx jobstore.Tx) error {
		desk = &Desk{Tx: tx, reader: e.Reader}
		if err := fn(ctx, desk); err != nil {
			return err
		}
		return desk.Flush(ctx)
	})
	if err != nil || e.joined {
		return err
	}
	if e.Publish != nil {
		e.Publish(&desk.report)
	}
	_ = e.Release(ctx, desk.report.lanes) // the work is stored, and the sweep makes up for a failure here
	return nil
}

// Query is Read for a function with a result.
func Query[T any](ctx context.Context, e *Engine, fn func(context.Context, *Desk) (T, error)) (result T, err error) {
	err = e.Read(ctx, func(ctx context.Context, d *Desk) error {
		result, err = fn(ctx, d)
		return err
	})
	return result, err
}

// Apply is Write for a function with a result.
func Apply[T any](ctx context.Context, e *Engine, fn func(context.Context, *Desk) (T, error)) (T, error) {
	var result, zero T
	if err := e.Write(ctx, func(ctx context.Context, d *Desk) (err error) {
		result, err = fn(ctx, d)
		return err
	}); err != nil {
		return zero, err
	}
	return result, nil
}
