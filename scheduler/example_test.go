package scheduler_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

// A program declares a monthly job and runs a node, and a client adds a one-off.
func Example() {
	type Report struct{ Team string }
	sendReport := scheduler.NewKind[Report]("report.send")

	monthly := sendReport.Job("reports/monthly", Report{Team: "ops"}, scheduler.JobOptions{Timeout: time.Hour},
		scheduler.Trigger{Schedule: trigger.Cron("0 30 2 L * ?").In("Europe/Berlin"), Misfire: misfire.FireLast(3)})

	ctx, stop := context.WithCancel(context.Background())
	store, err := sqlitestore.OpenMemory(ctx) // or pgstore.Open(ctx, url), or mysqlstore.Open(ctx, url)
	if err != nil {
		log.Fatal(err)
	}
	node, err := scheduler.NewNode(store, scheduler.Config{
		Manifest: scheduler.Manifest{Name: "billing", Jobs: []scheduler.Job{monthly}},
		Handlers: []scheduler.Handler{
			sendReport.Handle(func(_ context.Context, run *scheduler.Run[Report]) error {
				fmt.Println("sending the report of", run.Args.Team)
				stop() // one firing is enough for an example
				return nil
			}),
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	stopped := make(chan error)
	go func() { stopped <- node.Run(ctx) }() // drains when ctx ends
	<-node.Ready()

	// Any process can have a client. It needs no handlers.
	client, err := scheduler.NewClient(store, scheduler.ClientConfig{})
	if err != nil {
		log.Fatal(err)
	}
	stored, err := client.Triggers().Get(ctx, "reports/monthly")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(stored.Key, "fires", stored.Schedule.Describe())

	oneOff := sendReport.Trigger("trial/42", Report{Team: "sales"}, trigger.At(time.Now()))
	if err := client.Triggers().Create(context.Background(), oneOff); err != nil {
		log.Fatal(err)
	}
	fmt.Println("stopped:", <-stopped, store.Close())
	// Output:
	// reports/monthly fires at 02:30 on the last day of the month, Europe/Berlin
	// sending the report of sales
	// stopped: <nil> <nil>
}
