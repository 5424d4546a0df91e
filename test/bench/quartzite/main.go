// Command quartzite runs one workload of ../README.md through the public API and prints one JSON line.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/pprof"
	"strconv"
	"time"
)

// settings vary a workload. Their defaults are the plain one that the peers run.
type settings struct {
	nodes, kinds, argBytes int
	stored, history        int
	overdue                string
	ownJobs, prune         bool
	handler, delay         time.Duration
	profile                string
}

// figures are the numbers of the JSON line.
type figures map[string]float64

var workloads = map[string]func(*bench, context.Context, int) figures{
	"burst": (*bench).burst, "steady": (*bench).steady, "wake": (*bench).wake,
	"idle": (*bench).idle, "backlog": (*bench).backlog, "shards": (*bench).shards, "limited": (*bench).limited, "locks": (*bench).locks,
	"manifest": (*bench).manifest, "scan": (*bench).scan, "calls": (*bench).calls, "dump": (*bench).dump, "ballast": (*bench).ballast,
}

func main() {
	log.SetFlags(0)
	var s settings
	flags := flag.NewFlagSet("quartzite|quartzite-default URL WORKLOAD N", flag.ExitOnError)
	flags.IntVar(&s.nodes, "nodes", 3, "the number of nodes")
	flags.IntVar(&s.kinds, "kinds", 1, "the number of kinds that the triggers are spread over")
	flags.BoolVar(&s.ownJobs, "own-jobs", false, "give each trigger a job of its own")
	flags.IntVar(&s.argBytes, "args", 0, "`bytes` of incompressible text to add to the arguments")
	flags.DurationVar(&s.handler, "handler", 0, "how long handlers sleep")
	flags.DurationVar(&s.delay, "delay", 0, "round-trip delay to add between the nodes and the database")
	flags.IntVar(&s.stored, "stored", 0, "triggers to store first that are not due")
	flags.IntVar(&s.history, "history", 0, "history rows to store first, which implies -prune")
	flags.BoolVar(&s.prune, "prune", false, "keep history for only 4 s, so that pruning never stops")
	flags.StringVar(&s.overdue, "overdue", "", "store 200,000 overdue triggers first that are `paused, unhandled or limited`")
	flags.StringVar(&s.profile, "cpuprofile", "", "write a CPU profile of the nodes to this `file`")
	if len(os.Args) < 5 || workloads[os.Args[3]] == nil {
		flags.Usage()
		os.Exit(2)
	}
	system, url, workload, n := os.Args[1], os.Args[2], os.Args[3], must(strconv.Atoi(os.Args[4]))
	check(flags.Parse(os.Args[5:]))

	ctx := context.Background()
	b := newBench(ctx, url, s, system == "quartzite-default")
	b.storeBallast(ctx)
	measured := workloads[workload](b, ctx, n)
	pprof.StopCPUProfile()
	fmt.Printf(`{"system":%q,"workload":%q,"n":%d,%s`+"\n", system, workload, n, must(json.Marshal(measured))[1:])
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
