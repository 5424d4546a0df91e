package importer

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/importer/quartz"
	"github.com/quartzite/quartzite/scheduler"
)

const fromVariable = "QUARTZ_IMPORT_FROM"

// adoption holds the flags that both of Quartz's importers take.
type adoption struct {
	env                       *cli.Env
	options                   quartz.Options
	source                    string
	dryRun, stopped, recreate bool
}

func (a *adoption) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringToStringVar(&a.options.Kinds, "kind", nil, "map a job class to a kind, as `CLASS=KIND`; may be repeated. By default the class is the kind")
	flags.Lookup("kind").DefValue = ""
	flags.StringVar(&a.options.Zone, "zone", "", "the default `ZONE` of Quartz's JVM, for what has none of its own")
	flags.StringVar(&a.options.KeyPrefix, "key-prefix", "", "`TEXT` to put before every key and calendar name")
	cli.Duration(flags, &a.options.MisfireThreshold, "misfire-threshold", time.Minute, "the `DURATION` of Quartz's org.quartz.jobStore.misfireThreshold")
	flags.StringVar(&a.source, "source", "", "the `NAME` by which a repeat knows what this import brought (default: made from where it reads)")
	flags.BoolVar(&a.dryRun, "dry-run", false, "report what would happen, and change nothing")
	flags.BoolVar(&a.options.CutOver, "cut-over", false, "import again and resume the triggers, once Quartz has stopped")
	flags.BoolVar(&a.stopped, "quartz-stopped", false, "vouch that Quartz has stopped, where no check-ins can show it")
	flags.BoolVar(&a.recreate, "recreate", false, "also import what has ended or been deleted here since an earlier import")
}

func (a *adoption) checkFlags() error {
	for class, kind := range a.options.Kinds {
		if class == "" || kind == "" || strings.TrimSpace(class)+strings.TrimSpace(kind) != class+kind {
			return cli.Usagef("--kind %q: want CLASS=KIND, without spaces around either", class+"="+kind)
		}
	}
	if _, err := quartz.LoadZone(a.options.Zone, "UTC"); err != nil {
		return cli.Usagef("--zone: %w", err)
	}
	if a.options.MisfireThreshold <= 0 {
		return cli.Usagef("--misfire-threshold must be more than 0")
	}
	if a.stopped && !a.options.CutOver {
		return cli.Usagef("--quartz-stopped goes with --cut-over")
	}
	return nil
}

// run stores what read returns, and reports on it.
func (a *adoption) run(ctx context.Context, read func(*cli.Progress) (*quartz.Definitions, error)) error {
	if err := a.checkFlags(); err != nil {
		return err
	}
	client, err := a.env.Client(ctx)
	if err != nil {
		return err
	}
	progress := a.env.Progress("Reading")
	defer progress.Done()
	a.options.Now = time.Now()
	definitions, err := read(progress)
	if err != nil {
		return err
	}
	if a.options.KeyPrefix != "" {
		definitions.Source += " as " + a.options.KeyPrefix
	}
	plan := definitions.Plan(a.options)
	plan.Adoption.Source, plan.Adoption.DryRun, plan.Adoption.Recreate = cmp.Or(a.source, definitions.Source), a.dryRun, a.recreate
	if err := refuseLostKinds(ctx, client, &plan, a.options.KeyPrefix); err != nil {
		return err
	}
	plan.Adoption.Progress = func(done, total int) { progress.Describe("Storing jobs and triggers: %d of %d", done, total) }
	outcomes, err := client.Adopt(ctx, plan.Adoption)
	if progress.Done(); err != nil {
		return err
	}
	return report(a.env, &plan, outcomes)
}

// refuseLostKinds fails if a --kind of an earlier import is missing: the job would get a kind that no node handles.
func refuseLostKinds(ctx context.Context, client *scheduler.Client, plan *quartz.Plan, prefix string) error {
	earlier := map[string]string{}
	for job, err := range client.Jobs().List(ctx, scheduler.JobFilter{Prefix: prefix}) {
		if err != nil {
			return err
		}
		if class, unmapped := plan.Unmapped[job.Key]; unmapped && job.Kind != class {
			earlier[job.Key] = job.Kind
		}
	}
	if len(earlier) == 0 {
		return nil
	}
	trial := plan.Adoption // it shows which of those jobs the import would touch
	trial.DryRun = true
	outcomes, err := client.Adopt(ctx, trial)
	for _, o := range outcomes {
		if kind, changes := earlier[o.Key]; changes && o.Subject == "job" && o.Outcome == scheduler.AdoptStored {
			class := plan.Unmapped[o.Key]
			return cli.Usagef("job %q has the kind %q, and no --kind names its class: add --kind '%s=%s' to keep it, or --kind '%[3]s=%[3]s' to change it",
				o.Key, kind, class, kind)
		}
	}
	return err
}

func quartzCommand(env *cli.Env) *cobra.Command {
	a := &adoption{env: env}
	var from, tablePrefix, schedulerName string
	cmd := &cobra.Command{
		Use:   "quartz --from URL",
		Short: "Import jobs, triggers and calendars from Java Quartz's tables",
		Long: `Import jobs, triggers and calendars from Java Quartz's tables, which are only read.

Triggers arrive paused, so the import can be repeated while Quartz runs. Once Quartz has
stopped, run it again with the same flags and --cut-over: that brings the triggers up to date,
drops those that Quartz has finished, and resumes all that it had not paused. A repeat never
touches a trigger that has been resumed.

What cannot be carried over is listed with the reason, and the exit status is then 1.`,
		Example: `  quartzctl import quartz --from postgres://app@localhost/app --kind com.acme.ReportJob=report.send --dry-run
  quartzctl import quartz --from postgres://app@localhost/app --kind com.acme.ReportJob=report.send --cut-over`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			if from = cmp.Or(from, os.Getenv(fromVariable)); from == "" {
				return cli.Usagef("name Quartz's database with --from or %s", fromVariable)
			}
			return a.run(ctx, func(progress *cli.Progress) (*quartz.Definitions, error) {
				database, err := quartz.Open(ctx, from, tablePrefix, schedulerName)
				if err != nil {
					return nil, err
				}
				defer database.Close()
				reading := func(rows int) { progress.Describe("Reading Quartz's tables: %d rows", rows) }
				if !a.options.CutOver {
					return database.Read(ctx, reading)
				}
				return database.ReadStopped(ctx, quartz.Watch{Vouched: a.stopped, Reading: reading, Waiting: func(left time.Duration) {
					progress.Describe("Watching that Quartz has stopped: %s to go", left.Round(time.Second))
				}})
			})
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "the `URL` of Quartz's database, postgres://… or mysql://… (or "+fromVariable+")")
	cmd.Flags().StringVar(&tablePrefix, "table-prefix", "", "Quartz's table `PREFIX`, such as QRTZ_ or jobs.QRTZ_, if the database has several")
	cmd.Flags().StringVar(&schedulerName, "scheduler", "", "the `NAME` of Quartz's scheduler, if the tables have several")
	a.addFlags(cmd)
	return cmd
}

func xmlCommand(env *cli.Env) *cobra.Command {
	a := &adoption{env: env}
	var exclusive []string
	cmd := &cobra.Command{
		Use:   "quartz-xml FILE",
		Short: "Import jobs and triggers from a quartz_jobs.xml",
		Long: `Import jobs and triggers from a quartz_jobs.xml.

Triggers arrive paused. Once Quartz has stopped, run it again with the same flags and
--cut-over --quartz-stopped: each trigger then resumes at its first slot from that moment.
A repeat never touches a trigger that has been resumed.

What cannot be carried over is listed with the reason, and the exit status is then 1.`,
		Example: `  quartzctl import quartz-xml quartz_jobs.xml --zone Europe/Berlin --kind com.acme.ReportJob=report.send`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.options.CutOver && !a.stopped {
				return cli.Usagef("a file cannot show that Quartz has stopped: stop it, then add --quartz-stopped")
			}
			return a.run(cmd.Context(), func(*cli.Progress) (*quartz.Definitions, error) {
				file, err := env.Open(args[0])
				if err != nil {
					return nil, err
				}
				defer file.Close()
				definitions, err := quartz.ReadXML(file, exclusive, a.options)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", args[0], err)
				}
				definitions.Source = "Quartz file " + filepath.Base(args[0])
				return definitions, nil
			})
		},
	}
	cmd.Flags().StringSliceVar(&exclusive, "no-overlap", nil, "a job `CLASS` that has @DisallowConcurrentExecution; may be repeated")
	a.addFlags(cmd)
	return cmd
}
