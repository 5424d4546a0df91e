// Command table runs Quartzite beside its peers and prints Markdown tables of the results. Each
// run's own figures go to standard error. It exits 1 if a run failed; a missed target is only marked.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

type options struct {
	only          *regexp.Regexp // nil for all rows
	results, plot string
	runs          int
	timeout       time.Duration
}

func main() {
	log.SetFlags(log.Ltime)
	var o options
	flag.Func("only", "measure, afresh, only the rows whose titles match this `regexp`", func(text string) (err error) {
		o.only, err = regexp.Compile(text)
		return err
	})
	flag.StringVar(&o.results, "results", "", "keep results in this JSON `file`, and go on from those in it")
	flag.StringVar(&o.plot, "plot", "", "write the plot of lateness against load to this SVG `file`")
	flag.IntVar(&o.runs, "runs", 3, "runs of each side of a ratio")
	flag.DurationVar(&o.timeout, "timeout", 6*time.Minute, "the longest that one run may take")
	list := flag.Bool("list", false, "print the titles of the rows, and measure nothing")
	flag.Parse()
	if o.runs < 1 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if *list {
		for _, r := range o.chosen() {
			fmt.Println(r.title())
		}
	} else if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func (o options) chosen() (rows []row) {
	for _, s := range sections {
		for _, r := range s.rows {
			if o.only == nil || o.only.MatchString(r.title()) {
				rows = append(rows, r)
			}
		}
	}
	return rows
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return fmt.Errorf("find the checkout: %w", err)
	}
	folder := filepath.Join(strings.TrimSpace(string(root)), "test", "bench")
	kept, err := loadResults(o.results)
	if err != nil {
		return err
	}
	chosen := o.chosen()
	if len(chosen) == 0 && len(kept.rows) == 0 {
		return fmt.Errorf("no row matches %q", o.only)
	}
	for _, r := range chosen {
		if o.only != nil || kept.rows[r.title()] == nil {
			kept.rows[r.title()] = runs{}
		}
	}

	m := &machine{script: filepath.Join(folder, "run"), timeout: o.timeout}
	err = measure(ctx, chosen, o.runs, kept, m.run)
	m.stop()
	fmt.Print(report(sections, kept))
	if o.plot != "" && ctx.Err() == nil {
		err = errors.Join(err, writePlot(ctx, filepath.Join(folder, "plot"), o.plot, curves(latenessRows(), kept)))
	}
	return err
}
