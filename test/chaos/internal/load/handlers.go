package load

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/mysqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/pgstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
	"github.com/quartzite/quartzite/test/dbtest"
)

// CreateEffects makes the table that transactional handlers write to. It has no key, so it takes repeats.
const CreateEffects = "CREATE TABLE chaos_effects (fire_id varchar(32) NOT NULL, token bigint NOT NULL)"

// LockNames are the named locks that the nodes contend for.
var LockNames = []string{"left", "right"}

// Database is an application's own pool.
type Database struct {
	*sql.DB
	Engine dbtest.Engine
}

func (d Database) wrap(tx *sql.Tx) jobstore.CallerTx {
	switch d.Engine {
	case dbtest.Postgres:
		return pgstore.SQLTx(tx)
	case dbtest.SQLite:
		return sqlitestore.Tx(tx)
	default:
		return mysqlstore.Tx(tx)
	}
}

// Worker is the application inside one node process.
type Worker struct {
	Load
	DB     Database
	Ledger *ledger.Writer
}

type run = scheduler.Run[Work]

// Handlers returns those of a version of the application.
func (w *Worker) Handlers(version int) []scheduler.Handler {
	handlers := []scheduler.Handler{
		plain.Handle(w.work),
		fenced.Handle(w.workAndWrite),
		once.Handle(w.work).With(scheduler.HandlerOptions{DefaultJob: w.atMostOnce()}),
		transactional.Handle(w.workAndCommit).With(scheduler.HandlerOptions{DefaultJob: stubborn}),
	}
	if version == 2 {
		handlers = append(handlers, novel.Handle(w.work))
	}
	return handlers
}

// Sleep waits for d, or returns the cause with which ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return context.Cause(ctx)
}

func (w *Worker) work(ctx context.Context, r *run) error {
	w.Ledger.Add(ledger.Entry{
		Type: ledger.Start, Fire: r.FireID, Token: r.Token, Node: r.Node, Slot: ledger.TimeOf(r.ScheduledAt), Previous: ledger.TimeOf(r.Previous),
	})
	err := Sleep(ctx, r.Args.For)
	stop := stopEntry(r.FireID, r.Token, err)
	if err == nil && r.Attempt <= r.Args.Failures {
		stop.Result, err = ledger.Failed, errors.New("a planned failure")
	}
	w.Ledger.Add(stop)
	return err
}

func stopEntry(fire string, token int64, cause error) ledger.Entry {
	stop := ledger.Entry{Type: ledger.Stop, At: ledger.Now(), Fire: fire, Token: token, Result: ledger.Done}
	if cause != nil {
		stop.Result, stop.Detail = ledger.Cancelled, cause.Error()
	}
	return stop
}

// workAndWrite writes even if it was cancelled, as a careless handler would, so that only the store stands
// between a former owner and the job's state. It keeps trying for a while, to outlast a partition.
func (w *Worker) workAndWrite(ctx context.Context, r *run) error {
	workErr := w.work(ctx, r)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*w.Lease)
	defer cancel()
	write := ledger.Entry{Type: ledger.Write, Fire: r.FireID, Token: r.Token, Result: ledger.Unknown}
	for write.Result == ledger.Unknown && ctx.Err() == nil {
		write.At = ledger.Now()
		switch err := scheduler.StateOf[int64](r).Save(ctx, r.Token); {
		case err == nil:
			write.Result = ledger.Accepted
		case errors.Is(err, scheduler.ErrFenced):
			write.Result = ledger.Rejected
		default:
			_ = Sleep(ctx, w.Lease/4)
		}
	}
	w.Ledger.Add(write)
	return workErr
}

// workAndCommit is as careless, and sometimes rolls back after it has completed the run.
func (w *Worker) workAndCommit(ctx context.Context, r *run) error {
	workErr := w.work(ctx, r)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*w.Lease)
	defer cancel()
	tx, err := w.DB.BeginTx(ctx, nil)
	if err != nil {
		return cmp.Or(workErr, err)
	}
	defer tx.Rollback()
	if _, err := tx.ExecContext(ctx, fmt.Sprintf("INSERT INTO chaos_effects VALUES ('%s', %d)", r.FireID, r.Token)); err != nil {
		return err
	}
	write := ledger.Entry{Type: ledger.Write, At: ledger.Now(), Fire: r.FireID, Token: r.Token, Result: ledger.Unknown}
	defer func() { w.Ledger.Add(write) }()
	if err := r.Complete(ctx, w.DB.wrap(tx)); err != nil {
		if errors.Is(err, scheduler.ErrFenced) {
			write.Result = ledger.Rejected
		}
		return err
	}
	write.Result = ledger.Accepted
	if w.DB.Engine != dbtest.SQLite { // where that would stall every other writer
		time.Sleep(w.Pace / 10) // time for a fault to find the row locked
	}
	if rand.N(10) == 0 {
		return errors.New("a planned rollback")
	}
	return tx.Commit()
}

// ContendForLocks takes one named lock or both, again and again, until the load or ctx ends.
func (w *Worker) ContendForLocks(ctx context.Context, client *scheduler.Client, process string) {
	for turn := 0; Sleep(ctx, rand.N(6*w.Pace)) == nil && ledger.Now() < w.End; turn++ {
		names := [][]string{LockNames[:1], LockNames[1:], LockNames}[rand.N(3)]
		options := scheduler.LockOptions{Also: names[1:], Lease: w.Lease, Holder: process}
		// An error is the faults' doing, and the ledger has all that matters.
		_ = client.Locks().Do(ctx, names[0], options, func(ctx context.Context, token int64) error {
			holding := func(name string) string { return fmt.Sprint(name, "/", process, "/", turn) }
			for _, name := range names {
				w.Ledger.Add(ledger.Entry{Type: ledger.Start, Fire: holding(name), Lock: name, Token: token})
			}
			hold := w.Pace / 2
			if rand.N(10) == 0 {
				hold = 3 * w.Lease / 2 // long enough to need renewing
			}
			err := Sleep(ctx, hold)
			for _, name := range names {
				w.Ledger.Add(stopEntry(holding(name), token, err))
			}
			return err
		})
	}
}
