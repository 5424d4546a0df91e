// Command table runs Quartzite beside its peers and prints a Markdown table of medians, row by
// row. Each run's own figures go to standard error. It exits 1 if a row could not be measured;
// a missed target is only marked.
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
	"slices"
	"strings"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(0)
	only := regexp.MustCompile("")
	b := &bench{done: map[contest]results{}}
	flag.TextVar(only, "only", only, "run the rows whose database and name, as in \"postgres burst\", match this `regexp`")
	flag.IntVar(&b.runs, "runs", 3, "runs of each system in a row")
	flag.DurationVar(&b.timeout, "timeout", 15*time.Minute, "the longest that one run may take")
	flag.Parse()
	if b.runs < 1 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	chosen := slices.DeleteFunc(rows, func(r row) bool { return !only.MatchString(r.title()) })
	if len(chosen) == 0 {
		log.Fatalf("no row matches %q", only)
	}
	if err := printTable(b, chosen); err != nil {
		log.Fatal(err)
	}
}

func (r row) title() string { return string(r.engine) + " " + r.name }

func printTable(b *bench, chosen []row) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return fmt.Errorf("find the checkout: %w", err)
	}
	b.script = filepath.Join(strings.TrimSpace(string(root)), "test", "bench", "run")
	b.rows = chosen
	defer b.stop()

	fmt.Println(header)
	var failures error
	for _, r := range chosen {
		var line string
		measured, err := b.measure(ctx, contest{r.engine, r.workload})
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err == nil {
			line, err = r.report(measured)
		}
		if err != nil {
			line = r.line("", "", "", "**not measured**")
			failures = errors.Join(failures, fmt.Errorf("%s: %w", r.title(), err))
		}
		fmt.Println(line)
	}
	return failures
}
