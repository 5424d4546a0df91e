//go:build unix

// Chaos runs five node processes on a database of their own, injects faults, and checks that the
// scheduler kept its promises. With --soak it injects none, and checks that nothing grows.
//
// The last line of its output is JSON. It exits with 1 after a violation, and with 2 if it could not run.
// docs/guarantees.md describes the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/quartzite/quartzite/test/dbtest"
)

type settings struct {
	engine   dbtest.Engine
	seed     uint64
	duration time.Duration
	lease    time.Duration
	pace     time.Duration
	faultGap time.Duration
	// patience is how long a healed cluster may make no progress before it counts as stuck.
	patience time.Duration
	bulk     int
	soak     bool
	skew     bool
	// program is what the nodes run, and folder is where they keep their ledgers and logs.
	program, folder string
}

func main() {
	becomeNodeIfAsked()
	var s settings
	flag.StringVar((*string)(&s.engine), "db", "postgres", "postgres, mysql, mariadb or sqlite")
	flag.Uint64Var(&s.seed, "seed", 1, "decides the faults and the edits")
	flag.DurationVar(&s.duration, "duration", time.Minute, "how long the load lasts")
	flag.DurationVar(&s.lease, "lease", 1500*time.Millisecond, "the lease of the nodes and the locks")
	flag.DurationVar(&s.pace, "pace", 500*time.Millisecond, "the interval of the busiest jobs, in whole tenths of a second")
	flag.DurationVar(&s.faultGap, "fault-gap", 700*time.Millisecond, "the mean time between two faults")
	flag.DurationVar(&s.patience, "patience", time.Minute, "how long a healed cluster may stand still before it counts as stuck")
	flag.IntVar(&s.bulk, "bulk", 300, "how many further triggers fire once a second")
	flag.BoolVar(&s.soak, "soak", false, "inject no faults, and check that nothing grows")
	flag.BoolVar(&s.skew, "skew", true, "skew and step the nodes' clocks, for which the program builds itself again")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	violations, err := s.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(2)
	}
	os.Exit(min(violations, 1))
}

func (s settings) run(ctx context.Context) (violations int, err error) {
	const tenth = 100 * time.Millisecond
	if flag.NArg() > 0 || min(s.duration, s.lease, s.pace, s.faultGap, s.patience) <= 0 || s.bulk < 1 || s.pace%tenth != 0 {
		return 0, errors.New("it takes only flags, whose values must be positive, and --pace whole tenths of a second")
	}
	server, err := dbtest.Start(ctx, s.engine, dbtest.Options{})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	if s.folder, err = os.MkdirTemp("", "chaos-"); err != nil {
		return 0, err
	}
	defer func() {
		if violations == 0 && err == nil {
			err = os.RemoveAll(s.folder)
		}
	}()
	fmt.Println("ledgers and logs, kept unless all is well:", s.folder)

	// On SQLite the host's clock is the database's, so a node has none of its own to skew.
	if s.skew = s.skew && !s.soak && s.engine != dbtest.SQLite; s.skew && wallOffset == nil {
		if s.program, err = buildSkewable(ctx, s.folder); err != nil {
			return 0, fmt.Errorf("building a node whose clock can be skewed (--skew=false does without): %w", err)
		}
	} else if s.program, err = os.Executable(); err != nil {
		return 0, err
	}
	stage := &stage{settings: s, server: server}
	defer stage.close()
	if err := stage.open(ctx); err != nil {
		return 0, err
	}
	if s.soak {
		report, err := stage.runSoak(ctx, os.Stdout)
		return report.Violations, printLast(report, err)
	}
	report, err := stage.runFaults(ctx, os.Stdout)
	return report.Violations, printLast(report, err)
}

func printLast[R soakReport | faultReport](report R, err error) error {
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(report)
}
