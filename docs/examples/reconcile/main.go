// Reconcile shows a nightly job that takes effect once on three replicas, although two of them are killed.
//
// It starts three copies of itself and fires the job. The first to run it is killed just before its commit,
// and the second just after. That takes about six seconds, most of them the lease of the first.
//
//	go run ./docs/examples/reconcile [-db URL]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"strconv"

	"github.com/quartzite/quartzite/docs/examples/internal/appdb"
	"github.com/quartzite/quartzite/scheduler"
)

// A replica gets its name and its database from the environment, where no process listing shows a password.
const replicaVariable, databaseVariable = "RECONCILE_REPLICA", "RECONCILE_DB"

func main() {
	url := flag.String("db", "", appdb.Usage)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if name := os.Getenv(replicaVariable); name != "" {
		err = runReplica(ctx, name, os.Getenv(databaseVariable))
	} else {
		err = demonstrate(ctx, *url, os.Stdout)
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// runReplica is the application. It serves until its standard input ends, as it does with its parent.
func runReplica(ctx context.Context, name, url string) error {
	db, err := appdb.Open(ctx, url)
	if err != nil {
		return err
	}
	defer db.Close()
	node, err := scheduler.NewNode(db.Store, scheduler.Config{
		Name:     name,
		Manifest: scheduler.Manifest{Name: "reconcile", Jobs: []scheduler.Job{nightly}},
		Handlers: []scheduler.Handler{reconcile.Handle(reconciler{db: db, reached: crash}.handle)},
		Logger:   slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		<-node.Ready()
		fmt.Println("ready")
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	return node.Run(ctx)
}

// crash kills this process before the first attempt's commit, and after any other's.
func crash(attempt int, committed bool) {
	if attempt > 1 && !committed {
		return
	}
	self, err := os.FindProcess(os.Getpid())
	if err == nil {
		err = self.Kill()
	}
	if err != nil {
		log.Fatal(err)
	}
	select {}
}

func demonstrate(ctx context.Context, url string, out io.Writer) error {
	db, err := appdb.Open(ctx, url)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, createAdjustments); err != nil {
		return err
	}
	for i := 1; i <= 3; i++ {
		stop, err := startReplica("replica"+strconv.Itoa(i), db.URL, out)
		if err != nil {
			return err
		}
		defer stop()
	}

	fireID, err := db.Client.Triggers().Fire(ctx, nightly.Key, scheduler.FireOptions{}) // rather than wait for 02:30
	if err != nil {
		return err
	}
	if _, err := db.Client.Runs().Wait(ctx, fireID); err != nil {
		return err
	}
	attempts, err := db.Client.Runs().Attempts(ctx, fireID)
	if err != nil {
		return err
	}
	for _, attempt := range attempts {
		fmt.Fprintf(out, "attempt %d on %s: %s\n", attempt.Attempt, attempt.Node, attempt.State)
	}
	var booked int
	if err := db.QueryRowContext(ctx, db.Bind(`SELECT count(*) FROM example_adjustments WHERE fire_id = ?`), fireID).Scan(&booked); err != nil {
		return err
	}
	fmt.Fprintln(out, "adjustments booked:", booked)
	return nil
}

// startReplica starts a copy of this program, waits until it is ready, and returns what stops it.
func startReplica(name, url string, out io.Writer) (stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	replica := exec.Command(self)
	replica.Env = append(os.Environ(), replicaVariable+"="+name, databaseVariable+"="+url)
	replica.Stderr = os.Stderr
	stdin, inErr := replica.StdinPipe()
	stdout, outErr := replica.StdoutPipe()
	if err := errors.Join(inErr, outErr, replica.Start()); err != nil {
		return nil, err
	}
	if _, err := fmt.Fscanln(stdout, new(string)); err != nil {
		return nil, fmt.Errorf("%s did not start: %w", name, errors.Join(err, stdin.Close(), replica.Wait()))
	}
	return func() {
		_ = stdin.Close()
		_ = replica.Wait() // the state says how it ended
		fmt.Fprintf(out, "%s ended with %s\n", name, replica.ProcessState)
	}, nil
}
