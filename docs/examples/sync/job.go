package main

import (
	"context"
	"time"

	"github.com/quartzite/quartzite/docs/examples/internal/appdb"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

type settings struct{ PageSize int }

var (
	syncOrders = scheduler.NewKind[settings]("orders.sync")

	// The next firing comes a second after this one ends, however long that takes.
	continually = syncOrders.Job("orders/sync", settings{PageSize: 50}, scheduler.JobOptions{Backoff: 100 * time.Millisecond},
		scheduler.Trigger{Schedule: trigger.FixedDelay(time.Second)})
)

const createOrders = `CREATE TABLE IF NOT EXISTS example_orders (id BIGINT, cents BIGINT)`

type order struct{ ID, Cents int }

// cursor is what the job keeps between runs.
type cursor struct{ LastID int }

// syncer copies the orders that are new since its last run.
type syncer struct {
	db    *appdb.DB
	fetch func(afterID, limit int) ([]order, error)
}

func (s syncer) handle(ctx context.Context, run *scheduler.Run[settings]) error {
	state := scheduler.StateOf[cursor](run)
	for {
		at, err := state.Load(ctx)
		if err != nil {
			return err
		}
		page, err := s.fetch(at.LastID, run.Args.PageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		if err := s.store(ctx, state, page); err != nil {
			return err
		}
	}
}

// store commits a page and the cursor together, so no failure can skip or repeat an order. If the run has
// passed to another node, Save refuses and the page is rolled back.
func (s syncer) store(ctx context.Context, state scheduler.State[cursor], page []order) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	for _, o := range page {
		if _, err := tx.ExecContext(ctx, s.db.Bind(`INSERT INTO example_orders VALUES (?, ?)`), o.ID, o.Cents); err != nil {
			return err
		}
	}
	if err := state.WithTx(s.db.Wrap(tx)).Save(ctx, cursor{LastID: page[len(page)-1].ID}); err != nil {
		return err
	}
	return tx.Commit()
}
