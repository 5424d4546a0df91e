package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quartzite/quartzite/test/dbtest"
)

const cacheBytes = 1 << 30

// A contest is one workload on one database. The drivers of all its rows take turns, so each is measured once.
type contest struct {
	engine   dbtest.Engine
	workload string
}

// A bench runs contests, on one server at a time so that no other works in the background.
type bench struct {
	script  string
	runs    int
	timeout time.Duration
	rows    []row

	engine dbtest.Engine
	server *dbtest.Server
	done   map[contest]results
}

func (b *bench) measure(ctx context.Context, c contest) (results, error) {
	if measured, ok := b.done[c]; ok {
		return measured, nil
	}
	if err := b.serve(ctx, c.engine); err != nil {
		return nil, err
	}
	measured := results{}
	for range b.runs {
		for _, d := range b.drivers(c) {
			run, err := b.runOnce(ctx, c.workload, d)
			if err != nil {
				return nil, fmt.Errorf("%s %s %d: %w", d.system, c.workload, d.n, err)
			}
			measured[d] = append(measured[d], run)
		}
	}
	b.done[c] = measured
	return measured, nil
}

func (b *bench) drivers(c contest) (drivers []driver) {
	for _, r := range b.rows {
		for _, d := range []driver{r.ours, r.peer} {
			if (contest{r.engine, r.workload}) == c && d != noPeer && !slices.Contains(drivers, d) {
				drivers = append(drivers, d)
			}
		}
	}
	return drivers
}

func (b *bench) serve(ctx context.Context, engine dbtest.Engine) (err error) {
	if b.server != nil && b.engine == engine {
		return nil
	}
	b.stop()
	b.engine = engine
	b.server, err = dbtest.Start(ctx, engine, dbtest.Options{Durable: true, CacheBytes: cacheBytes})
	return err
}

func (b *bench) stop() {
	if b.server == nil {
		return
	}
	if err := b.server.Stop(); err != nil {
		log.Print(err)
	}
	b.server = nil
}

func (b *bench) runOnce(ctx context.Context, workload string, d driver) (figures, error) {
	url, err := b.server.NewDatabase(ctx)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	cmd := exec.CommandContext(limited, b.script, append([]string{d.system, url, workload, strconv.Itoa(d.n)}, strings.Fields(d.flags)...)...)
	cmd.Stderr = os.Stderr
	line, err := cmd.Output()
	if err := errors.Join(err, limited.Err(), b.server.DropDatabase(ctx, url)); err != nil {
		return nil, err
	}
	log.Printf("%s %s %s", b.engine, d.flags, line)
	return parseFigures(line)
}

func parseFigures(line []byte) (figures, error) {
	var fields map[string]any
	if err := json.Unmarshal(line, &fields); err != nil {
		return nil, fmt.Errorf("read the JSON line: %w", err)
	}
	run := figures{}
	for name, value := range fields {
		if figure, ok := value.(float64); ok {
			run[name] = figure
		}
	}
	return run, nil
}
