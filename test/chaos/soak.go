//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/quartzite/quartzite/test/chaos/internal/check"
	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
	"github.com/quartzite/quartzite/test/chaos/internal/load"
	"github.com/quartzite/quartzite/test/dbtest"
)

const (
	retentionsPerSoak   = 30
	samplesPerRetention = 6
)

// soakedTables leaves out the tallies, which keep a row per node and minute for a day.
var soakedTables = []string{"jobs", "triggers", "runs", "history", "misfires", "nodes", "joins", "locks", "manifests", "mutexes", "pauses", "states"}

// The changes in each measure that are noise whatever its size.
const (
	goroutineNoise  = 10
	heapNoise       = 512 << 10
	connectionNoise = 3
	rowNoise        = 50
	tableNoise      = 1 << 20
)

// soakReport is the last line of a soak.
type soakReport struct {
	DB         dbtest.Engine `json:"db"`
	Seconds    int           `json:"seconds"`
	Measures   int           `json:"measures"`
	Violations int           `json:"violations"`
}

// measures are series of samples, by name.
type measures map[string]*check.Series

func (m measures) add(name string, noise, value int64) {
	if m[name] == nil {
		m[name] = &check.Series{Noise: noise}
	}
	m[name].Samples = append(m[name].Samples, value)
}

// runSoak runs the load without faults, under a short retention, and judges whether anything grows.
func (s *stage) runSoak(ctx context.Context, out io.Writer) (soakReport, error) {
	report, taken := soakReport{DB: s.engine, Seconds: int(s.duration.Seconds())}, measures{}
	group, working := errgroup.WithContext(ctx)
	group.Go(func() error { return s.editor.Run(working) })
	group.Go(func() error {
		for load.Sleep(working, s.duration/retentionsPerSoak/samplesPerRetention) == nil && ledger.Now() < s.editor.End {
			if err := s.sample(working, taken); err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return report, err
	}
	entries, err := ledger.Read(s.folder)
	if err != nil {
		return report, err
	}
	for _, entry := range entries {
		if entry.Type == ledger.Crash {
			report.Violations++
			fmt.Fprintf(out, "%s crashed: %s\n", entry.Process, entry.Detail)
		} else if entry.At < s.editor.End {
			taken.add(entry.Process+" goroutines", goroutineNoise, entry.Goroutines)
			taken.add(entry.Process+" heap bytes", heapNoise, entry.HeapBytes)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(taken)) {
		verdict := "flat"
		if report.Measures++; taken[name].Grows() {
			verdict = "GROWS"
			report.Violations++
		}
		fmt.Fprintf(out, "%-24s %-5s %d\n", name, verdict, taken[name].Medians())
	}
	return report, nil
}

func (s *stage) sample(ctx context.Context, taken measures) error {
	for _, p := range s.cluster.places {
		if p.link != nil {
			taken.add(p.spec.Name+" connections", connectionNoise, int64(p.link.Connections()))
		}
	}
	for _, table := range soakedTables {
		rows, err := s.count(ctx, "SELECT count(*) FROM quartz_"+table)
		if err != nil {
			return err
		}
		size, err := s.count(ctx, fmt.Sprintf(sizeQuery(s.engine), "quartz_"+table))
		if err != nil {
			return err
		}
		taken.add(table+" rows", rowNoise, rows)
		taken.add(table+" bytes", tableNoise, size)
	}
	return nil
}

// sizeQuery measures a table with its indexes.
func sizeQuery(engine dbtest.Engine) string {
	switch engine {
	case dbtest.Postgres:
		return "SELECT pg_total_relation_size('%s')"
	case dbtest.SQLite:
		return "SELECT sum(pgsize) FROM dbstat JOIN sqlite_schema USING (name) WHERE tbl_name = '%s'"
	default:
		return "SELECT data_length + index_length FROM information_schema.tables WHERE table_schema = database() AND table_name = '%s'"
	}
}
