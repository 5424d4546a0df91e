// Tenants is a REST service in which each tenant types the schedule of its own digest.
//
// It has no authentication, and so listens on loopback.
//
//	go run ./docs/examples/tenants [-db URL] [-port 8080]
//
//	curl -G localhost:8080/preview --data-urlencode 'schedule=0 9 * * MON-FRI in Europe/Berlin'
//	curl -X PUT localhost:8080/tenants/acme -d '{"schedule": "every 1h"}'
//	curl -X PUT localhost:8080/tenants/acme -d '{"schedule": "30 8 * * MON", "version": 1}'
//	curl localhost:8080/tenants/acme
//	curl 'localhost:8080/tenants?after=acme'
//	curl -X DELETE localhost:8080/tenants/acme
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quartzite/quartzite/docs/examples/internal/appdb"
	"github.com/quartzite/quartzite/scheduler"
)

type digest struct{ Tenant string }

// A tenant's schedule is one trigger on this kind's default job, and so one row.
var sendDigest = scheduler.NewKind[digest]("digest.send")

func main() {
	url := flag.String("db", "", appdb.Usage)
	port := flag.Int("port", 8080, "the port to listen on")
	flag.Parse()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", *port))
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening on http://", listener.Addr())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err = serve(ctx, *url, listener, func(_ context.Context, run *scheduler.Run[digest]) error {
		run.Logger().Info("sending a digest", "tenant", run.Args.Tenant, "since", run.Previous, "until", run.ScheduledAt)
		return nil
	})
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, url string, listener net.Listener, send func(context.Context, *scheduler.Run[digest]) error) error {
	defer listener.Close()
	db, err := appdb.Open(ctx, url)
	if err != nil {
		return err
	}
	defer db.Close()
	node, err := scheduler.NewNode(db.Store, scheduler.Config{Handlers: []scheduler.Handler{sendDigest.Handle(send)}})
	if err != nil {
		return err
	}
	server := &http.Server{Handler: api{db.Client.Triggers()}.routes(), ReadTimeout: time.Minute}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return node.Run(ctx) })
	group.Go(func() error {
		<-ctx.Done()
		return server.Shutdown(context.WithoutCancel(ctx))
	})
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	return group.Wait()
}
