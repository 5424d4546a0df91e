package scheduler_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

func TestCompletingInTheHandlersTransaction(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		db := r.DB.SQL(t)
		_, err := db.ExecContext(t.Context(), "CREATE TABLE effects (n INT)")
		require.NoError(t, err)
		r.Start(handling(func(ctx context.Context, run *workRun) error {
			if run.Job == "follower" {
				return nil
			}
			tx, err := db.BeginTx(ctx, nil)
			if err != nil {
				return err
			}
			defer tx.Rollback()
			state := scheduler.StateOf[int](run).WithTx(r.Tx(tx))
			_, err = tx.ExecContext(ctx, "INSERT INTO effects VALUES (1)")
			count, loadErr := state.Load(ctx)
			if err := errors.Join(err, loadErr, state.Save(ctx, count+1), run.Complete(ctx, r.Tx(tx))); err != nil {
				return scheduler.Permanent(err)
			}
			if run.Attempt == 1 {
				return nil // having forgotten to commit
			}
			assert.Zero(t, count, "the first attempt's state was rolled back")
			return errors.Join(tx.Commit(), errors.New("too late to count"))
		}))
		require.NoError(t, r.Jobs().Create(t.Context(),
			work.Job("job", "", options{Backoff: time.Millisecond}, on(trigger.FixedDelay(time.Hour))),
			work.Job("follower", "", options{After: []string{"job"}})))
		follower := r.AwaitRuns(2, scheduler.RunSucceeded)[0]
		assert.Equal(t, []scheduler.RunState{scheduler.RunRetried, scheduler.RunSucceeded}, statesOf(t, r, follower.Parent))
		assert.Contains(t, r.AwaitRuns(1, scheduler.RunRetried)[0].Error, "did not commit")
		assert.Equal(t, scheduler.TriggerActive, getTrigger(t, r, "job").Status.State)
		var effects int
		require.NoError(t, db.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM effects").Scan(&effects))
		assert.Equal(t, 1, effects)
	})
}

func TestFormerOwnersWritesAreRefused(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx, g := t.Context(), newGate()
		r.Start(handling(g.handle))
		require.NoError(t, r.Jobs().Create(ctx, work.Job("job", "", options{})))
		id := fire(t, r, "job")
		former := rig.Receive(t, g.started)
		require.NoError(t, scheduler.StateOf[string](former.workRun).Save(ctx, "kept"))
		require.NoError(t, r.Runs().Abandon(ctx, id))
		require.NoError(t, r.Runs().Retry(ctx, id))
		owner := rig.Receive(t, g.started)

		assert.ErrorIs(t, scheduler.StateOf[string](former.workRun).Save(ctx, "stale"), scheduler.ErrFenced)
		tx, err := r.DB.SQL(t).BeginTx(ctx, nil)
		require.NoError(t, err)
		assert.ErrorIs(t, former.Complete(ctx, r.Tx(tx)), scheduler.ErrFenced)
		require.NoError(t, tx.Rollback())
		state, err := scheduler.StateOf[string](owner.workRun).Load(ctx)
		require.NoError(t, err)
		assert.Equal(t, "kept", state)
	})
}

func TestStateBelongsToItsJobOrTrigger(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx, counts := t.Context(), make(chan int, 1)
		r.Start(handling(func(ctx context.Context, run *workRun) error {
			state := scheduler.StateOf[int](run)
			count, err := state.Load(ctx)
			defer func() { counts <- count }()
			return errors.Join(err, state.Save(ctx, count+1))
		}))
		define := func() {
			require.NoError(t, r.Jobs().Create(ctx, work.Job("job", "", options{}, work.Trigger("j1", "", yearly()), work.Trigger("j2", "", yearly()))))
			require.NoError(t, r.Triggers().Create(ctx, work.Trigger("t1", "", yearly()), work.Trigger("t2", "", yearly())))
		}
		loaded := func(keys ...string) (got []int) {
			for _, key := range keys {
				_, err := r.Triggers().Fire(ctx, key, scheduler.FireOptions{})
				require.NoError(t, err)
				got = append(got, rig.Receive(t, counts))
			}
			return got
		}
		define()
		assert.Equal(t, []int{0, 1, 0, 0, 1}, loaded("j1", "j2", "t1", "t2", "t1"))
		_, jobErr := r.Jobs().Delete(ctx, "job")
		_, triggerErr := r.Triggers().Delete(ctx, "t1", "t2")
		require.NoError(t, errors.Join(jobErr, triggerErr))
		define()
		assert.Equal(t, []int{0, 0}, loaded("j1", "t1"))
	})
}
