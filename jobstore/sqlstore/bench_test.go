package sqlstore_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/test/dbtest"
)

const (
	dueQueue   jobstore.Queue = 1
	ownedQueue jobstore.Queue = 2
)

func eachEngine(b *testing.B, run func(*testing.B, dbtest.Engine)) {
	engines, err := dbtest.Selected()
	require.NoError(b, err)
	for _, engine := range engines {
		b.Run(string(engine), func(b *testing.B) { run(b, engine) })
	}
}

func schedule(b *testing.B, store jobstore.Store, count int) {
	for first := 0; first < count; first += 1000 {
		triggers := make([]jobstore.Trigger, min(1000, count-first))
		for i := range triggers {
			slot := jobstore.Instant(first + i + 1)
			triggers[i] = jobstore.Trigger{
				Key: fmt.Sprintf("bench/%08d", slot), Kind: "bench.noop", Schedule: "at 2027-01-01T00:00:00Z", Args: fmt.Appendf(nil, `{"n":%d}`, slot),
				Incarnation: rand.Int64(), Version: 1, Progress: jobstore.Progress{Queue: dueQueue, Due: slot, ScanAt: slot, NextSlot: slot},
			}
		}
		require.NoError(b, write(b.Context(), store, func(ctx context.Context, tx jobstore.Tx) error { return tx.Triggers().Insert(ctx, triggers) }))
	}
}

// acquire makes the calls that a node makes to turn due triggers into open runs.
func acquire(ctx context.Context, tx jobstore.Tx, front jobstore.Range, recurring bool) ([]jobstore.Run, error) {
	triggers, err := tx.Triggers().Take(ctx, jobstore.Skip, front)
	if err != nil {
		return nil, err
	}
	if _, err := tx.Entries(jobstore.Pauses).List(ctx, jobstore.EntryFilter{}); err != nil {
		return nil, err
	}
	keys, lanes := make([]string, len(triggers)), make([]jobstore.Queue, len(triggers))
	for i, trigger := range triggers {
		keys[i], lanes[i] = trigger.Key, jobstore.Queue(trigger.Incarnation)
	}
	if _, err := tx.Runs().Seated(ctx, lanes); err != nil {
		return nil, err
	}
	token, err := tx.Token(ctx)
	if err != nil {
		return nil, err
	}
	runs := make([]jobstore.Run, len(triggers))
	for i := range triggers {
		t := &triggers[i]
		runs[i] = jobstore.Run{
			ID: rand.Int64(), Slot: t.NextSlot, Kind: t.Kind, Trigger: t.Key, Args: t.Args,
			Standing: jobstore.Standing{Queue: ownedQueue, Due: t.Due, Seat: lanes[i], Node: "host-1234-abcdef", Token: token, Attempt: 1},
		}
		t.LastSlot, t.NextSlot, t.Due, t.ScanAt, t.Used = t.NextSlot, t.NextSlot+1e9, t.Due+1e9, t.ScanAt+1e9, t.Used+1
	}
	if recurring {
		err = tx.Triggers().Update(ctx, triggers)
	} else {
		err = tx.Triggers().Delete(ctx, keys)
	}
	if err != nil {
		return nil, err
	}
	return runs, tx.Runs().Insert(ctx, runs)
}

func complete(ctx context.Context, tx jobstore.Tx, runs []jobstore.Run) error {
	claims, ended := make([]jobstore.Claim, len(runs)), make([]jobstore.Ended, len(runs))
	for i, r := range runs {
		claims[i] = jobstore.Claim{ID: r.ID, Token: r.Token}
		ended[i] = jobstore.Ended{
			Slot: r.Slot, ID: r.ID, Token: r.Token, Outcome: "succeeded", Kind: r.Kind, Trigger: r.Trigger, Node: r.Node,
			Attempt: 1, Due: r.Due, Started: r.Due + 1, Ended: r.Due + 2,
		}
	}
	if removed, err := tx.Runs().Remove(ctx, claims); err != nil {
		return err
	} else if removed != len(runs) {
		return fmt.Errorf("removed %d of %d runs", removed, len(runs))
	}
	return tx.History().Append(ctx, ended)
}

func fire(b *testing.B, store jobstore.Store, count, batch int, recurring bool) {
	for done := 0; done < count; {
		var runs []jobstore.Run
		front := jobstore.Range{Queue: dueQueue, From: jobstore.Instant(done), To: jobstore.Instant(count), Limit: batch}
		require.NoError(b, write(b.Context(), store, func(ctx context.Context, tx jobstore.Tx) (err error) {
			runs, err = acquire(ctx, tx, front, recurring)
			return err
		}))
		require.Len(b, runs, min(batch, count-done))
		require.NoError(b, write(b.Context(), store, func(ctx context.Context, tx jobstore.Tx) error { return complete(ctx, tx, runs) }))
		require.NoError(b, store.Do(b.Context(), jobstore.Access{}, func(ctx context.Context, tx jobstore.Tx) error {
			_, _, err := tx.Queues().Bounds(ctx, 1000, 2000)
			return err
		}))
		done += len(runs)
	}
}

// BenchmarkFiring times the store's share of one firing, on one connection. Try -benchtime 100000x.
func BenchmarkFiring(b *testing.B) {
	eachEngine(b, func(b *testing.B, engine dbtest.Engine) {
		for _, recurring := range []bool{false, true} {
			for _, batch := range []int{100, 1000} {
				b.Run(fmt.Sprintf("recurring=%t/batch=%d", recurring, batch), func(b *testing.B) {
					store := migrated(b, open(b, dbtest.New(b, engine)))
					schedule(b, store, b.N)
					b.ReportAllocs()
					b.ResetTimer()
					fire(b, store, b.N, batch, recurring)
					b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "firings/s")
				})
			}
		}
	})
}

// BenchmarkSchedule times the insert of one trigger, in batches of 1,000.
func BenchmarkSchedule(b *testing.B) {
	eachEngine(b, func(b *testing.B, engine dbtest.Engine) {
		store := migrated(b, open(b, dbtest.New(b, engine)))
		b.ResetTimer()
		schedule(b, store, b.N)
	})
}
