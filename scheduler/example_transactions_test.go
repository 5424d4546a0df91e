package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

// A trigger exists only if the caller's transaction commits.
func ExampleClient_WithTx() {
	ctx, cluster := newDemo()
	defer cluster.close()
	endTrial := scheduler.NewKind[string]("trial.end")
	orPanic(cluster.db.ExecContext(ctx, `CREATE TABLE accounts (name TEXT PRIMARY KEY CHECK (name <> 'admin'))`))

	signUp := func(name string) error {
		tx, err := cluster.db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback()
		inTwoWeeks := endTrial.Trigger("trial/"+name, name, trigger.At(time.Now().AddDate(0, 0, 14)))
		if err := cluster.WithTx(sqlitestore.Tx(tx)).Triggers().Create(ctx, inTwoWeeks); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO accounts VALUES (?)`, name); err != nil {
			return err
		}
		return tx.Commit()
	}
	fmt.Println(signUp("acme") == nil, signUp("admin") == nil)
	for _, t := range orPanic(scheduler.Collect(cluster.Triggers().List(ctx, scheduler.TriggerFilter{}))) {
		fmt.Println(t.Key)
	}
	// Output:
	// true false
	// trial/acme
}

// The first attempt fails before its commit, and the second after. The interest is booked once.
func ExampleRunInfo_Complete() {
	ctx, cluster := newDemo()
	defer cluster.close()
	orPanic(cluster.db.ExecContext(ctx, `CREATE TABLE bookings (cents INTEGER)`))
	interest := scheduler.NewKind[int]("interest")
	cluster.serve(interest.Handle(func(ctx context.Context, run *scheduler.Run[int]) error {
		tx, err := cluster.db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback()
		if _, err := tx.ExecContext(ctx, `INSERT INTO bookings VALUES (?)`, run.Args); err != nil {
			return err
		}
		if err := run.Complete(ctx, sqlitestore.Tx(tx)); err != nil {
			return err
		}
		if run.Attempt == 1 {
			return errors.New("the connection broke")
		}
		return errors.Join(tx.Commit(), errors.New("the commit's reply was lost"))
	}))
	panicOn(cluster.Jobs().Create(ctx, interest.Job("interest", 250, scheduler.JobOptions{Backoff: time.Millisecond})))

	fmt.Println(cluster.attempts(cluster.fire("interest")))
	var cents int
	panicOn(cluster.db.QueryRowContext(ctx, `SELECT sum(cents) FROM bookings`).Scan(&cents))
	fmt.Println(cents)
	// Output:
	// [retried succeeded]
	// 250
}

// State that is saved mid-run outlasts a failure, so the retry goes on from there.
func ExampleStateOf() {
	ctx, cluster := newDemo()
	defer cluster.close()
	type Cursor struct{ Page int }
	download := scheduler.NewKind[string]("download")
	cluster.serve(download.Handle(func(ctx context.Context, run *scheduler.Run[string]) error {
		state := scheduler.StateOf[Cursor](run)
		cursor, err := state.Load(ctx)
		for err == nil && cursor.Page < 3 {
			if cursor.Page++; cursor.Page == 3 && run.Attempt == 1 {
				return errors.New("429 Too Many Requests")
			}
			fmt.Println("attempt", run.Attempt, "page", cursor.Page)
			err = state.Save(ctx, cursor)
		}
		return err
	}))
	panicOn(cluster.Jobs().Create(ctx, download.Job("download", "", scheduler.JobOptions{Backoff: time.Millisecond})))

	cluster.wait(cluster.fire("download"))
	// Output:
	// attempt 1 page 1
	// attempt 1 page 2
	// attempt 2 page 3
}

// State that is saved in a transaction counts only if that commits.
func ExampleState_WithTx() {
	ctx, cluster := newDemo()
	defer cluster.close()
	invoice := scheduler.NewKind[string]("invoice")
	cluster.serve(invoice.Handle(func(ctx context.Context, run *scheduler.Run[string]) error {
		tx, err := cluster.db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback()
		state := scheduler.StateOf[int](run).WithTx(sqlitestore.Tx(tx))
		last, err := state.Load(ctx)
		if err != nil {
			return err
		}
		if err := state.Save(ctx, last+1); err != nil {
			return err
		}
		if run.Attempt == 1 {
			return errors.New("the connection broke")
		}
		fmt.Println("invoice number", last+1)
		return tx.Commit()
	}))
	panicOn(cluster.Jobs().Create(ctx, invoice.Job("invoice", "", scheduler.JobOptions{Backoff: time.Millisecond})))

	cluster.wait(cluster.fire("invoice"))
	cluster.wait(cluster.fire("invoice"))
	// Output:
	// invoice number 1
	// invoice number 2
}
