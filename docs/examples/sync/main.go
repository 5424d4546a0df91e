// Sync shows an incremental sync whose cursor is the job's state.
//
// It copies the orders of a made-up shop, which refuses every third request, and stops once it has caught up.
// Run it again on the same database with more -orders, and it goes on from where it was.
//
//	go run ./docs/examples/sync [-db URL] [-orders N]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"sync"

	"github.com/quartzite/quartzite/docs/examples/internal/appdb"
	"github.com/quartzite/quartzite/scheduler"
)

func main() {
	url := flag.String("db", "", appdb.Usage)
	orders := flag.Int("orders", 230, "how many orders the shop has")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := demonstrate(ctx, *url, *orders, os.Stdout)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func demonstrate(ctx context.Context, url string, orders int, out io.Writer) error {
	db, err := appdb.Open(ctx, url)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, createOrders); err != nil {
		return err
	}

	serving, stop := context.WithCancel(ctx)
	defer stop()
	source := &shop{orders: orders, out: out, caughtUp: stop}
	node, err := scheduler.NewNode(db.Store, scheduler.Config{
		Manifest: scheduler.Manifest{Name: "sync", Jobs: []scheduler.Job{continually}},
		Handlers: []scheduler.Handler{syncOrders.Handle(syncer{db: db, fetch: source.fetch}.handle)},
	})
	if err != nil {
		return err
	}
	if err := node.Run(serving); err != nil {
		return err
	}

	var rows, distinct int
	if err := db.QueryRowContext(ctx, `SELECT count(*), count(DISTINCT id) FROM example_orders`).Scan(&rows, &distinct); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d rows for %d orders\n", rows, distinct)
	return nil
}

// shop stands in for another company's API.
type shop struct {
	mu               sync.Mutex
	orders, requests int
	out              io.Writer
	caughtUp         func()
}

func (s *shop) fetch(afterID, limit int) (page []order, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.requests++; s.requests%3 == 0 {
		fmt.Fprintf(s.out, "after %d: refused\n", afterID)
		return nil, errors.New("429 Too Many Requests")
	}
	for id := afterID + 1; id <= min(afterID+limit, s.orders); id++ {
		page = append(page, order{ID: id, Cents: 100 * id})
	}
	fmt.Fprintf(s.out, "after %d: %d orders\n", afterID, len(page))
	if len(page) == 0 {
		s.caughtUp()
	}
	return page, nil
}
