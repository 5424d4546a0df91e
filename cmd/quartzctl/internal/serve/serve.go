// Package serve has the commands that keep running: serve, which is a node for a manifest's jobs, and ui.
package serve

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/manifest"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/runner"
	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/telemetry"
	"github.com/quartzite/quartzite/scheduler/telemetry/metrics"
)

// Commands returns serve and ui.
func Commands(env *cli.Env) []*cobra.Command {
	return []*cobra.Command{serveCommand(env), uiCommand(env)}
}

type serveFlags struct {
	config scheduler.Config
	web    webFlags
	check  bool
}

func serveCommand(env *cli.Env) *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve FILE",
		Short: "Run a node with a manifest's jobs until interrupted",
		Long: `Run a node with the command and HTTP jobs of a YAML manifest, and log each firing.

The node creates or upgrades the tables, and joins whatever other nodes use the
database. It runs only the jobs in its own file.

On SIGINT or SIGTERM it takes nothing new and lets running jobs finish. After
--drain, or on a second signal, it stops them and hands them to other nodes.

` + tokenHelp,
		Example: `  quartzctl serve jobs.yaml
  quartzctl serve jobs.yaml --check
  quartzctl serve jobs.yaml --db postgres://app@localhost/app --label gpu --listen :8080`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE:              func(cmd *cobra.Command, args []string) error { return f.serve(cmd.Context(), env, args[0]) },
	}
	flags := cmd.Flags()
	flags.IntVar(&f.config.Workers, "workers", 100, "run at most `N` jobs at once")
	flags.StringVar(&f.config.Name, "name", "", "the node's `NAME`, which also places sticky jobs (default the host's name)")
	flags.StringSliceVar(&f.config.Labels, "label", nil, "a `LABEL` that jobs can require; may be repeated")
	cli.Duration(flags, &f.config.Drain, "drain", 20*time.Second, "give running jobs `DURATION` to finish when the node is stopped")
	cli.Duration(flags, &f.config.Timing.Lease, "lease", 5*time.Second, "let others take over the node's newest runs once it is silent for `DURATION`")
	flags.BoolVar(&f.config.VerifyOnly, "verify-only", false, "check that the tables are up to date instead of migrating them")
	flags.BoolVar(&f.check, "check", false, "check the file and exit, without a database")
	f.web.add(flags, "")
	return cmd
}

func (f *serveFlags) serve(ctx context.Context, env *cli.Env, path string) error {
	if f.config.Workers < 1 || f.config.Timing.Lease <= 0 || f.config.Drain < 0 {
		return cli.Usagef("--workers and --lease must be more than 0, and --drain cannot be negative")
	}
	file, err := manifest.Load(path)
	if err != nil {
		return err
	}
	if f.check {
		summary := map[string]any{"manifest": file.Name, "jobs": len(file.Jobs), "calendars": len(file.Calendars)}
		return env.Report(summary, "%s is valid; jobs: %d, calendars: %d", path, len(file.Jobs), len(file.Calendars))
	}

	var node *scheduler.Node
	logger := newLogger(env)
	jobs, err := runner.New(file, runner.Options{
		Logger: logger, Lease: f.config.Timing.Lease, SinceCheckIn: func() time.Duration { return node.Health().SinceCheckIn },
	})
	if err != nil {
		return err
	}
	defer jobs.Close()
	site, err := f.web.listen()
	if err != nil {
		return err
	}
	defer site.close()
	var store jobstore.Store
	if store, err = env.Store(ctx); err != nil {
		return err
	}

	config, recorder := f.config, metrics.NewRecorder()
	config.Manifest, config.Handlers, config.Logger = file.Manifest(), []scheduler.Handler{jobs.Handler()}, nodeLogger(logger)
	config.Middleware, config.Listeners = []scheduler.Middleware{logStarts(logger)}, []scheduler.Listener{logEnds(logger)}
	config.Drain = max(config.Drain, time.Nanosecond) // to the library, 0 is its default
	if site != nil {
		store, config.Listeners = recorder.Store(store), append(config.Listeners, recorder.Listen)
	}
	if node, err = scheduler.NewNode(store, config); err != nil {
		return cli.Usagef("%w", err) // the file has passed, so a flag is at fault
	}
	if site != nil {
		client, err := scheduler.NewClient(store, scheduler.ClientConfig{Logger: logger, Listeners: []scheduler.Listener{recorder.Listen}})
		if err != nil {
			return err
		}
		if err := site.route(client, logger, recorder.Handler(node, client), telemetry.Healthz(node)); err != nil {
			return err
		}
	}
	return run(ctx, node, site, logger, func() {
		logger.Info("serving", "manifest", file.Name, "jobs", len(file.Jobs), "node", node.ID())
		site.announce(env)
	})
}

// echo is how soon the same signal counts as the first once more. Wrappers such as timeout signal both a
// process and its group.
const echo = 100 * time.Millisecond

// run keeps the site up until the node has drained, and stops the node if the site fails.
func run(ctx context.Context, node *scheduler.Node, site *site, logger *slog.Logger, ready func()) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	running, stopped := context.WithCancel(context.WithoutCancel(ctx))
	defer stopped()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer stopped()
		return node.Run(ctx)
	})
	group.Go(func() error { return site.serve(running) })
	var first os.Signal
	var firstAt time.Time
	for started := node.Ready(); ; {
		select {
		case <-started:
			started = nil
			ready()
		case received := <-signals:
			if first == nil {
				first, firstAt = received, time.Now()
				if busy := node.Health().Busy; busy > 0 {
					logger.Info("waiting for running jobs; interrupt again to stop them", "running", busy)
				}
			} else if received != first || time.Since(firstAt) > echo {
				logger.Warn("stopping the running jobs now")
				node.EndDrain()
			}
		case <-running.Done():
			return group.Wait()
		}
	}
}
