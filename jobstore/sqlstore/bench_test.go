package sqlstore_test

import (
	"context"
	"fmt"
	"math"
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
	triggers, err := tx.Triggers().Take(ctx, front, jobstore.Skip)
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

// crowd fills the large tables with 200,000 rows each, nearly all of them in queues 1 and 9.
func crowd(b *testing.B, store jobstore.Store) {
	const rows, batch = 200_000, 5000
	for first := 0; first < rows; first += batch {
		var (
			triggers []jobstore.Trigger
			runs     []jobstore.Run
			history  []jobstore.Ended
			misfires []jobstore.Misfire
		)
		for n := first; n < first+batch; n++ {
			id, at, queue, key, job := int64(n), jobstore.Instant(n+1), jobstore.Queue(1+n%2*8), fmt.Sprintf("t/%06d", n), fmt.Sprint("j/", n%4)
			if n%1000 == 0 {
				queue, job = 5, "rare"
			}
			triggers = append(triggers, jobstore.Trigger{Key: key, Job: job, Calendar: job, Progress: jobstore.Progress{Queue: queue, Due: at}})
			runs = append(runs, jobstore.Run{ID: id, Standing: jobstore.Standing{Queue: queue, Due: at, Seat: jobstore.Queue(n % 2 * n)}})
			history = append(history, jobstore.Ended{Slot: at, ID: id, Job: job, Trigger: fmt.Sprintf("t/%06d", n%10), Ended: at, Shelf: jobstore.Shelf(n % 50 / 49)})
			misfires = append(misfires, jobstore.Misfire{ID: id, Job: job, Trigger: key, Recorded: at})
		}
		require.NoError(b, write(b.Context(), store, func(ctx context.Context, tx jobstore.Tx) error {
			for _, err := range []error{
				tx.Triggers().Insert(ctx, triggers), tx.Runs().Insert(ctx, runs), tx.History().Append(ctx, history), tx.Misfires().Insert(ctx, misfires),
			} {
				if err != nil {
					return err
				}
			}
			return nil
		}))
	}
}

type call = func(context.Context, jobstore.Tx) error

func failure[T any](_ T, err error) error { return err }

func listTriggers(filter jobstore.TriggerFilter) call {
	filter.Limit = 20
	return func(ctx context.Context, tx jobstore.Tx) error { return failure(tx.Triggers().List(ctx, filter)) }
}

func listHistory(filter jobstore.HistoryFilter) call {
	filter.Limit = 20
	return func(ctx context.Context, tx jobstore.Tx) error { return failure(tx.History().List(ctx, filter)) }
}

func listMisfires(filter jobstore.MisfireFilter) call {
	filter.Limit = 20
	return func(ctx context.Context, tx jobstore.Tx) error { return failure(tx.Misfires().List(ctx, filter)) }
}

var (
	someQueues = []jobstore.Queue{1, 4, 5, 9}
	halfWay    = jobstore.Position{At: 100_000}
)

var crowdedCalls = []struct {
	name string
	mode jobstore.Mode
	call call
}{
	{"Take", jobstore.Write, func(ctx context.Context, tx jobstore.Tx) error {
		return failure(tx.Triggers().Take(ctx, jobstore.Range{Queue: 5, To: jobstore.Never, Limit: 20}, jobstore.Skip))
	}},
	{"TakeFromLongQueue", jobstore.Write, func(ctx context.Context, tx jobstore.Tx) error {
		return failure(tx.Runs().Take(ctx, jobstore.Range{Queue: 9, From: 100_000, To: jobstore.Never, Limit: 20}, jobstore.Skip))
	}},
	{"GetAndUpdate", jobstore.Write, func(ctx context.Context, tx jobstore.Tx) error {
		rows, err := tx.Triggers().Get(ctx, []string{"t/000007", "t/199990"}, jobstore.Wait)
		if err != nil {
			return err
		}
		return tx.Triggers().Update(ctx, rows)
	}},
	{"Remove", jobstore.Write, func(ctx context.Context, tx jobstore.Tx) error {
		return failure(tx.Runs().Remove(ctx, []jobstore.Claim{{ID: 7, Token: 1}, {ID: 199_990, Token: 2}}))
	}},
	{"Firsts", jobstore.Write, func(ctx context.Context, tx jobstore.Tx) error { return failure(tx.Triggers().Firsts(ctx, someQueues)) }},
	{"Seated", jobstore.Write, func(ctx context.Context, tx jobstore.Tx) error { return failure(tx.Runs().Seated(ctx, someQueues)) }},
	{"Owned", jobstore.Reserved, func(ctx context.Context, tx jobstore.Tx) error { return failure(tx.Runs().Owned(ctx, 5)) }},
	{"Heads", jobstore.Read, func(ctx context.Context, tx jobstore.Tx) error {
		return failure(tx.Triggers().Heads(ctx, 0, math.MaxInt64, 100))
	}},
	{"Peek", jobstore.Read, func(ctx context.Context, tx jobstore.Tx) error {
		_, _, err := tx.Queues().Peek(ctx, someQueues)
		return err
	}},
	{"Bounds", jobstore.Read, func(ctx context.Context, tx jobstore.Tx) error {
		_, _, err := tx.Queues().Bounds(ctx, 1, 9)
		return err
	}},
	{"Census", jobstore.Read, func(ctx context.Context, tx jobstore.Tx) error {
		_, _, err := tx.Queues().Census(ctx, jobstore.Range{Queue: 9, To: jobstore.Never, Limit: 100}, []jobstore.Queue{4, 5})
		return err
	}},
	{"Late", jobstore.Read, func(ctx context.Context, tx jobstore.Tx) error {
		return failure(tx.Triggers().Late(ctx, jobstore.Range{Queue: 9, To: jobstore.Never, Limit: 20}))
	}},
	{"Triggers", jobstore.Read, listTriggers(jobstore.TriggerFilter{Page: jobstore.Page{Prefix: "t/", After: "t/100000"}})},
	{"TriggersOfJob", jobstore.Read, listTriggers(jobstore.TriggerFilter{Jobs: []string{"j/1"}, Page: jobstore.Page{After: "t/100000"}})},
	{"TriggersOfJobs", jobstore.Read, listTriggers(jobstore.TriggerFilter{Jobs: []string{"rare", "none"}})},
	{"TriggersOfJobPrefix", jobstore.Read, listTriggers(jobstore.TriggerFilter{JobPrefix: "ra"})},
	{"TriggersOfCalendar", jobstore.Read, listTriggers(jobstore.TriggerFilter{Calendar: "j/1", Page: jobstore.Page{After: "t/100000"}})},
	{"TriggersOfQueues", jobstore.Read, listTriggers(jobstore.TriggerFilter{QueueFrom: 4, QueueTo: 5})},
	{"History", jobstore.Read, listHistory(jobstore.HistoryFilter{})},
	{"HistoryLaterPage", jobstore.Read, listHistory(jobstore.HistoryFilter{After: halfWay})},
	{"HistoryOldestFirst", jobstore.Read, listHistory(jobstore.HistoryFilter{After: halfWay, OldestFirst: true})},
	{"HistoryOfJob", jobstore.Read, listHistory(jobstore.HistoryFilter{Subject: jobstore.Subject{Job: "j/1"}, After: halfWay})},
	{"HistoryOfTrigger", jobstore.Read, listHistory(jobstore.HistoryFilter{Subject: jobstore.Subject{Trigger: "t/000001"}})},
	{"Firing", jobstore.Read, func(ctx context.Context, tx jobstore.Tx) error { return failure(tx.History().Firing(ctx, 8, 7)) }},
	{"Misfires", jobstore.Read, listMisfires(jobstore.MisfireFilter{After: halfWay})},
	{"MisfiresOfJob", jobstore.Read, listMisfires(jobstore.MisfireFilter{Subject: jobstore.Subject{Job: "j/1"}, After: halfWay})},
}

// BenchmarkAmongManyRows times calls whose cost must not grow with the tables. Try -benchtime 50x.
func BenchmarkAmongManyRows(b *testing.B) {
	eachEngine(b, func(b *testing.B, engine dbtest.Engine) {
		store := migrated(b, open(b, dbtest.New(b, engine)))
		crowd(b, store)
		for _, c := range crowdedCalls {
			b.Run(c.name, func(b *testing.B) {
				for b.Loop() {
					require.NoError(b, store.Do(b.Context(), jobstore.Access{Mode: c.mode}, c.call))
				}
			})
		}
		var reached jobstore.Instant
		b.Run("Prune100", func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, write(b.Context(), store, func(ctx context.Context, tx jobstore.Tx) (err error) {
					reached, err = tx.History().Prune(ctx, jobstore.Routine, reached, jobstore.Never, 100)
					return err
				}))
			}
		})
	})
}
