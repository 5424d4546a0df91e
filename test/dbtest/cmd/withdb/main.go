// Command withdb starts each installed database server once and runs a command with the
// QUARTZ_TEST_*_URL variables set, so that all test packages share those servers.
//
// Usage:
//
//	go run ./test/dbtest/cmd/withdb go test ./...
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quartzite/quartzite/test/dbtest"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("withdb: ")
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: withdb COMMAND [ARGUMENT...]")
		os.Exit(2)
	}
	err := run(os.Args[1:])
	if exit, ok := errors.AsType[commandFailed](err); ok {
		os.Exit(max(1, exit.ExitCode()))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// commandFailed tells the command's own exit status from that of a server that did not start.
type commandFailed struct{ *exec.ExitError }

func run(command []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	engines, err := dbtest.Selected()
	if err != nil {
		return err
	}
	servers := make([]*dbtest.Server, len(engines))
	defer stopAll(servers)
	group, starting := errgroup.WithContext(ctx)
	for i, engine := range engines {
		if engine == dbtest.SQLite || os.Getenv(engine.URLVariable()) != "" {
			continue
		}
		group.Go(func() error {
			server, err := dbtest.Start(starting, engine, dbtest.Options{CacheBytes: 256 << 20})
			if errors.Is(err, dbtest.ErrNotInstalled) {
				log.Print(err) // the tests that need it are skipped, or fail in CI
				return nil
			}
			if err != nil {
				return err
			}
			servers[i] = server
			return os.Setenv(engine.URLVariable(), server.URL())
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return commandFailed{exit}
	}
	return err
}

func stopAll(servers []*dbtest.Server) {
	for _, server := range servers {
		if server == nil {
			continue
		}
		if err := server.Stop(); err != nil {
			log.Print(err)
		}
	}
}
