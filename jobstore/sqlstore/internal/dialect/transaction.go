package dialect

import (
	"context"
	"errors"
	"fmt"
)

// Steps are the ways to end a transaction or savepoint.
type Steps struct {
	Commit, Rollback func(context.Context) error
}

// Run calls fn and commits. If either fails, or fn panics, it rolls back.
func (s Steps) Run(ctx context.Context, fn func() error) (err error) {
	committed := false
	defer func() {
		if committed {
			return
		}
		cleanup, cancel := Cleanup(ctx)
		defer cancel()
		if failure := s.Rollback(cleanup); failure != nil {
			err = errors.Join(err, fmt.Errorf("roll back: %w", failure))
		}
	}()
	if err := fn(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.Commit(ctx); err != nil {
		return err
	}
	committed = true
	return nil
}

// The statements that keep a store's work apart within a caller's transaction.
const (
	Savepoint         = "SAVEPOINT quartzite"
	ReleaseSavepoint  = "RELEASE SAVEPOINT quartzite"
	RollbackSavepoint = "ROLLBACK TO SAVEPOINT quartzite"
)

// InSavepoint undoes what fn did if it fails. exec runs a statement in the caller's transaction.
func InSavepoint(ctx context.Context, exec func(context.Context, ...string) error, fn func() error) error {
	if err := exec(ctx, Savepoint); err != nil {
		return err
	}
	return Steps{
		// Drivers close a connection whose statement is cancelled, and this one is the caller's.
		Commit: func(ctx context.Context) error {
			cleanup, cancel := Cleanup(ctx)
			defer cancel()
			return exec(cleanup, ReleaseSavepoint)
		},
		Rollback: func(ctx context.Context) error { return exec(ctx, RollbackSavepoint, ReleaseSavepoint) },
	}.Run(ctx, fn)
}
