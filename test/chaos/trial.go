//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/chaos/internal/check"
	"github.com/quartzite/quartzite/test/chaos/internal/load"
	"github.com/quartzite/quartzite/test/dbtest"
)

// shownPerPromise bounds the output, since one fault can break a promise thousands of times.
const shownPerPromise = 10

// faultReport is the last line of a run with faults.
type faultReport struct {
	DB         dbtest.Engine  `json:"db"`
	Seed       uint64         `json:"seed"`
	Lease      string         `json:"lease"`
	Firings    int            `json:"firings"`
	Faults     int            `json:"faults"`
	Violations int            `json:"violations"`
	Broken     map[string]int `json:"broken,omitempty"`
	Injected   map[string]int `json:"injected"`
	Edits      int            `json:"edits"`
	Seen       map[string]int `json:"seen"`
}

// runFaults injects faults under the load, lets the cluster heal and come to rest, and checks the evidence.
func (s *stage) runFaults(ctx context.Context, out io.Writer) (faultReport, error) {
	injector := &injector{stage: s}
	group, working := errgroup.WithContext(ctx)
	group.Go(func() error { return s.editor.Run(working) })
	group.Go(func() error {
		if err := injector.run(working); err != nil {
			return err
		}
		return s.cluster.awaitMixed(working) // with both versions live, no job is retired
	})
	if err := group.Wait(); err != nil {
		return faultReport{}, err
	}
	leftovers, err := s.awaitRest(ctx)
	if err != nil {
		return faultReport{}, err
	}
	if err := s.takeLocks(ctx); err != nil {
		leftovers = append(leftovers, fmt.Sprint("the named locks cannot be taken: ", err))
	}
	s.cluster.stop()
	evidence, err := s.readEvidence(ctx)
	if err != nil {
		return faultReport{}, err
	}
	evidence.Leftovers = leftovers
	result := check.Check(evidence)

	report := faultReport{
		DB: s.engine, Seed: s.seed, Lease: s.lease.String(), Firings: result.Firings, Violations: len(result.Violations),
		Broken: map[string]int{}, Injected: injector.counts, Edits: s.editor.Edits, Seen: result.Seen,
	}
	for _, count := range injector.counts {
		report.Faults += count
	}
	for _, violation := range result.Violations {
		if report.Broken[violation.Promise]++; report.Broken[violation.Promise] <= shownPerPromise {
			fmt.Fprintln(out, violation)
		}
	}
	return report, nil
}

// awaitRest waits for as long as the work gets on, and returns what is left if it stops short.
func (s *stage) awaitRest(ctx context.Context) (left []string, err error) {
	for progressed := time.Now(); time.Since(progressed) < s.patience; {
		before := left
		if err := load.Persist(ctx, func() (err error) {
			left, err = s.leftovers(ctx)
			return err
		}); err != nil || len(left) == 0 {
			return nil, err
		}
		if !slices.Equal(left, before) {
			progressed = time.Now()
		}
		if err := load.Sleep(ctx, 250*time.Millisecond); err != nil {
			return nil, err
		}
	}
	return left, nil
}

func (s *stage) takeLocks(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	options := scheduler.LockOptions{Also: load.LockNames[1:], Lease: s.lease}
	return load.Persist(ctx, func() error {
		return s.editor.Client.Locks().Do(ctx, load.LockNames[0], options, func(context.Context, int64) error { return nil })
	})
}
