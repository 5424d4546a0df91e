package sqlstore_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/schema"
	"github.com/quartzite/quartzite/test/dbtest"
)

// crowd fills the large tables with 200,000 rows each, nearly all of them in queues 1 and 9.
func crowd(b *testing.B, store jobstore.Store) {
	const rows, batch = 200_000, 5000
	for first := 0; first < rows; first += batch {
		var (
			jobs     []jobstore.Job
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
			jobs = append(jobs, jobstore.Job{Key: key})
			triggers = append(triggers, jobstore.Trigger{Key: key, Job: job, Calendar: job, Progress: jobstore.Progress{Queue: queue, Due: at}})
			runs = append(runs, jobstore.Run{ID: id, Standing: jobstore.Standing{Queue: queue, Due: at, Seat: jobstore.Queue(n % 2 * n)}})
			history = append(history, jobstore.Ended{Slot: at, ID: id, Job: job, Trigger: fmt.Sprintf("t/%06d", n%10), Ended: at, Shelf: jobstore.Shelf(n % 50 / 49)})
			misfires = append(misfires, jobstore.Misfire{ID: id, Job: job, Trigger: key, Recorded: at})
		}
		require.NoError(b, write(b.Context(), store, func(ctx context.Context, tx jobstore.Tx) error {
			for _, err := range []error{
				tx.Jobs().Insert(ctx, jobs), tx.Triggers().Insert(ctx, triggers),
				tx.Runs().Insert(ctx, runs), tx.History().Append(ctx, history), tx.Misfires().Insert(ctx, misfires),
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
		return failure(tx.Triggers().Take(ctx, jobstore.Skip, jobstore.Range{Queue: 5, To: jobstore.Never, Limit: 20}))
	}},
	{"TakeFromLongQueue", jobstore.Write, func(ctx context.Context, tx jobstore.Tx) error {
		return failure(tx.Runs().Take(ctx, jobstore.Skip, jobstore.Range{Queue: 9, From: 100_000, To: jobstore.Never, Limit: 20}))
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
	{"NotedJobs", jobstore.Read, func(ctx context.Context, tx jobstore.Tx) error {
		return failure(tx.Jobs().List(ctx, jobstore.JobFilter{NotesContain: "pause"}))
	}},
	{"Triggers", jobstore.Read, listTriggers(jobstore.TriggerFilter{Page: jobstore.Page{Prefix: "t/", After: "t/100000"}})},
	{"TriggersOfJob", jobstore.Read, listTriggers(jobstore.TriggerFilter{Jobs: []string{"j/1"}, Page: jobstore.Page{After: "t/100000"}})},
	{"TriggersOfJobs", jobstore.Read, listTriggers(jobstore.TriggerFilter{Jobs: []string{"rare", "none"}})},
	{"TriggersOfJobPrefix", jobstore.Read, listTriggers(jobstore.TriggerFilter{JobPrefix: "ra"})},
	{"TriggersOfCalendar", jobstore.Read, listTriggers(jobstore.TriggerFilter{Calendar: "j/1", Page: jobstore.Page{After: "t/100000"}})},
	{"TriggersOfKind", jobstore.Read, listTriggers(jobstore.TriggerFilter{Kind: "absent", Home: &jobstore.Home{Route: 7}})},
	{"TriggersOfQueues", jobstore.Read, listTriggers(jobstore.TriggerFilter{QueueFrom: 4, QueueTo: 5})},
	{"History", jobstore.Read, listHistory(jobstore.HistoryFilter{})},
	{"HistoryLaterPage", jobstore.Read, listHistory(jobstore.HistoryFilter{After: halfWay})},
	{"HistoryOldestFirst", jobstore.Read, listHistory(jobstore.HistoryFilter{After: halfWay, OldestFirst: true})},
	{"HistoryOfJob", jobstore.Read, listHistory(jobstore.HistoryFilter{Subject: jobstore.Subject{Job: "j/1"}, After: halfWay})},
	{"HistoryOfTrigger", jobstore.Read, listHistory(jobstore.HistoryFilter{Subject: jobstore.Subject{Trigger: "t/000001"}})},
	{"HistoryOfRarePrefix", jobstore.Read, listHistory(jobstore.HistoryFilter{Subject: jobstore.Subject{Prefix: "ra"}})},
	{"HistoryOfCommonPrefix", jobstore.Read, listHistory(jobstore.HistoryFilter{Subject: jobstore.Subject{Prefix: "j/"}})},
	{"MisfiresOfRarePrefix", jobstore.Read, listMisfires(jobstore.MisfireFilter{Subject: jobstore.Subject{Prefix: "ra"}})},
	{"Firing", jobstore.Read, func(ctx context.Context, tx jobstore.Tx) error { return failure(tx.History().Firing(ctx, 8, 7)) }},
	{"Misfires", jobstore.Read, listMisfires(jobstore.MisfireFilter{After: halfWay})},
	{"MisfiresOfJob", jobstore.Read, listMisfires(jobstore.MisfireFilter{Subject: jobstore.Subject{Job: "j/1"}, After: halfWay})},
}

func analyze(b *testing.B, db dbtest.DB) {
	statement := "ANALYZE"
	if families[db.Engine].database == schema.MySQL {
		statement = "ANALYZE TABLE quartz_jobs, quartz_triggers, quartz_runs, quartz_history, quartz_misfires"
	}
	execute(b, db.SQL(b), statement)
}

// BenchmarkAmongManyRows times calls whose cost must not grow with the tables: first with the
// statistics and cached plans of empty tables, then with true ones. Try -benchtime 50x.
func BenchmarkAmongManyRows(b *testing.B) {
	eachEngine(b, func(b *testing.B, engine dbtest.Engine) {
		db := dbtest.New(b, engine)
		store := migrated(b, open(b, db))
		analyze(b, db)
		for _, c := range slices.Repeat(crowdedCalls, 8) {
			require.NoError(b, store.Do(b.Context(), jobstore.Access{Mode: c.mode}, c.call))
		}
		crowd(b, store)
		b.Run("stale", func(b *testing.B) { timeCalls(b, store) })
		analyze(b, db)
		b.Run("fresh", func(b *testing.B) { timeCalls(b, store) })
	})
}

func timeCalls(b *testing.B, store jobstore.Store) {
	for _, c := range crowdedCalls {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, store.Do(b.Context(), jobstore.Access{Mode: c.mode}, c.call))
			}
		})
	}
	b.Run("Prune100", func(b *testing.B) {
		var reached jobstore.Instant
		for b.Loop() {
			require.NoError(b, write(b.Context(), store, func(ctx context.Context, tx jobstore.Tx) (err error) {
				reached, err = tx.History().Prune(ctx, jobstore.Routine, reached, jobstore.Never, 100)
				return err
			}))
		}
	})
}
