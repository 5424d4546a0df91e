//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/chaos/internal/check"
	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
	"github.com/quartzite/quartzite/test/chaos/internal/load"
	"github.com/quartzite/quartzite/test/dbtest"
)

const (
	// nodeVariable holds a nodeSpec, and makes this program a node.
	nodeVariable = "QUARTZ_CHAOS_NODE"
	// exitCutOff is the status of a node that could not start, or stopped with results not stored.
	exitCutOff = 3
)

// nodeSpec is what the driver tells a node. Steps of its clock follow on standard input.
type nodeSpec struct {
	load.Load
	Name, Process string
	Folder, URL   string
	Engine        dbtest.Engine
	Version       int
	Skew          time.Duration
	// Soak makes it record its use of resources instead of its work, and keep history for Retention.
	Soak      bool
	Retention time.Duration
}

// becomeNodeIfAsked does not return in a process that the driver has started.
func becomeNodeIfAsked() {
	text := os.Getenv(nodeVariable)
	if text == "" {
		return
	}
	var spec nodeSpec
	must(json.Unmarshal([]byte(text), &spec))
	if err := runNode(spec); err != nil {
		slog.Error("the node gave up", "error", err)
		os.Exit(exitCutOff)
	}
	os.Exit(0)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func runNode(spec nodeSpec) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	book, err := ledger.Create(spec.Folder, spec.Process)
	must(err)
	skewClock(spec.Skew)
	go followDriver()
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{ReplaceAttr: trueTime})))

	store, err := urlstore.Open(ctx, spec.URL)
	if err != nil {
		return err
	}
	db, err := dbtest.Open(spec.URL)
	must(err)
	worker := &load.Worker{Load: spec.Load, DB: load.Database{DB: db, Engine: spec.Engine}}
	if spec.Soak {
		go every(spec.Retention/samplesPerRetention, func() { book.Add(usage()) })
	} else {
		worker.Ledger = book
		go every(check.PulseInterval(spec.Lease), func() { book.Add(ledger.Entry{Type: ledger.Pulse}) })
	}
	node, err := scheduler.NewNode(store, scheduler.Config{
		Name: spec.Name, Manifest: spec.Manifest(spec.Version), Handlers: worker.Handlers(spec.Version),
		Timing: scheduler.Timing{Lease: spec.Lease, Window: load.Window}, Drain: spec.Lease / 2,
		Retention: scheduler.Retention{Successes: spec.Retention, Failures: spec.Retention},
	})
	must(err)
	client, err := scheduler.NewClient(store, scheduler.ClientConfig{})
	must(err)
	go func() {
		<-node.Ready()
		fmt.Println(node.ID())
		worker.ContendForLocks(ctx, client, spec.Process)
	}()
	return node.Run(ctx)
}

// followDriver steps the clock as told, and ends the process when the driver has gone.
func followDriver() {
	for {
		var skew time.Duration
		if _, err := fmt.Scan(&skew); err != nil {
			os.Exit(exitCutOff)
		}
		skewClock(skew)
	}
}

// trueTime lets the logs of skewed nodes be read side by side.
func trueTime(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey {
		return slog.Any(slog.TimeKey, ledger.Now().String())
	}
	return attr
}

func every(interval time.Duration, do func()) {
	for range time.Tick(interval) {
		do()
	}
}

func usage() ledger.Entry {
	runtime.GC()
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	return ledger.Entry{Type: ledger.Usage, Goroutines: int64(runtime.NumGoroutine()), HeapBytes: int64(heap[0].Value.Uint64())}
}
