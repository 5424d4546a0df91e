package main

import (
	"context"
	"time"

	"github.com/quartzite/quartzite/docs/examples/internal/appdb"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

type account struct{ Name string }

var (
	reconcile = scheduler.NewKind[account]("ledger.reconcile")

	// Every night counts, so those that an outage covers are made up for.
	nightly = reconcile.Job("ledger/nightly", account{Name: "acme"}, scheduler.JobOptions{Timeout: time.Hour},
		scheduler.Trigger{Schedule: trigger.Cron("30 2 * * *").In("Europe/Berlin"), Misfire: misfire.FireAll})
)

const createAdjustments = `CREATE TABLE IF NOT EXISTS example_adjustments (
	fire_id VARCHAR(32), account VARCHAR(100), night VARCHAR(10), cents BIGINT)`

// reconciler books the difference between the bank's statement and the ledger. Nothing in its own SQL
// keeps it from booking a night twice: RunInfo.Complete does that.
type reconciler struct {
	db *appdb.DB
	// reached is told how far an attempt has got, so that the demonstration can crash it there.
	reached func(attempt int, committed bool)
}

func (r reconciler) handle(ctx context.Context, run *scheduler.Run[account]) error {
	const difference = 1250 // a real job would ask the bank here, before it opens the transaction

	tx, err := r.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if _, err := tx.ExecContext(ctx, r.db.Bind(`INSERT INTO example_adjustments VALUES (?, ?, ?, ?)`),
		run.FireID, run.Args.Name, run.ScheduledAt.Format(time.DateOnly), difference); err != nil {
		return err
	}
	if err := run.Complete(ctx, r.db.Wrap(tx)); err != nil {
		return err
	}
	r.reached(run.Attempt, false)
	if err := tx.Commit(); err != nil {
		return err
	}
	r.reached(run.Attempt, true)
	return nil
}
