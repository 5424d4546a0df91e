package scheduler

import (
	"cmp"
	"log/slog"
	"os"
	"time"

	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
	"github.com/quartzite/quartzite/scheduler/internal/node"
)

// Config sets up a node. Its zero fields are right for production.
type Config struct {
	// Handlers are the kinds that the node takes. It leaves all others alone.
	Handlers []Handler
	// Manifest holds the jobs that the program declares.
	Manifest Manifest
	// Middleware runs around every handler, the first outermost.
	Middleware []Middleware
	// Listeners hear what this node does.
	Listeners []Listener
	// Logger is slog's default logger by default. It gets a sample of the runs that did not succeed, in lines
	// with the attribute topic=runs, which a program that logs every [RunEnded] can leave out.
	Logger *slog.Logger

	// Name starts the node's id, and places it for sticky jobs. It has up to 64 bytes, and is the host's
	// name by default. Nodes may share one.
	Name string
	// Labels are what jobs can require of the node.
	Labels []string
	// Workers is the most runs that the node has at once. The default is 100.
	Workers int
	// Drain is how long running handlers get to finish once the node is told to stop. The default is 20 s.
	Drain time.Duration
	// VerifyOnly makes the node check the schema when it starts, instead of migrating it.
	VerifyOnly bool

	Retention Retention
	Timing    Timing
}

// Retention says how long records are kept. The last outcome of each stored trigger always is, and so is
// the last success of each declared job. One node prunes for the cluster, so give all the same.
type Retention struct {
	// Successes is for every outcome but failures. The default is 7 days.
	Successes time.Duration
	// MaxSuccesses bounds their number. The default is 5 million.
	MaxSuccesses int
	// Failures is for failures, lost runs, recoveries and misfires. The default is 30 days.
	Failures time.Duration
}

// Timing holds a node's intervals. Few programs need to change them.
type Timing struct {
	// Window is how far ahead of their instants firings are claimed. The default is 50 ms, and the most 1 s.
	Window time.Duration
	// Poll is the longest sleep between two looks for work. The default is 250 ms.
	Poll time.Duration
	// Lease is how long the node may be silent before others take over its youngest runs. The default is 5 s.
	Lease time.Duration
	// CheckIn is the time between its check-ins. The default is a fifth of the lease, and the most a third.
	CheckIn time.Duration
}

func (c *Config) settle() (node.Config, error) {
	const day, longestName = 24 * time.Hour, 64
	host, _ := os.Hostname()
	t, r := c.Timing, c.Retention
	settled := node.Config{
		Name: cmp.Or(c.Name, host[:min(len(host), longestName)], "node"), Labels: sortedSet(c.Labels), Workers: cmp.Or(c.Workers, 100),
		Window: cmp.Or(t.Window, 50*time.Millisecond), Poll: cmp.Or(t.Poll, 250*time.Millisecond), Lease: cmp.Or(t.Lease, 5*time.Second),
		Drain: cmp.Or(c.Drain, 20*time.Second), VerifyOnly: c.VerifyOnly, Logger: cmp.Or(c.Logger, slog.Default()),
		Retention: engine.Retention{
			Routine: cmp.Or(r.Successes, 7*day), MaxRoutine: cmp.Or(r.MaxSuccesses, 5_000_000), Trouble: cmp.Or(r.Failures, 30*day),
		},
	}
	settled.CheckIn = cmp.Or(t.CheckIn, settled.Lease/5)
	errs := []error{
		model.CheckSize("the node's name", len(settled.Name), longestName), model.CheckKey("node name", settled.Name),
		notNegative("workers", c.Workers), notNegative("drain", c.Drain), notNegative("poll", t.Poll), notNegative("check-in", t.CheckIn),
		notNegative("retention", min(r.Successes, r.Failures)), notNegative("retention", r.MaxSuccesses),
		checkKeys("label", c.Labels...),
	}
	switch {
	case settled.Window < time.Millisecond || settled.Window > time.Second:
		return settled, invalid("window", "%s is not from 1ms to 1s", settled.Window)
	case settled.Lease < 100*time.Millisecond || settled.Lease < 4*settled.Window:
		return settled, invalid("lease", "%s is less than 100ms, or than four windows", settled.Lease)
	case settled.CheckIn > settled.Lease/3:
		return settled, invalid("check-in", "%s is more than a third of the lease, %s", settled.CheckIn, settled.Lease)
	}
	return settled, cmp.Or(errs...)
}
