package operate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

// meter shows how many bytes have been written to it.
type meter struct {
	*cli.Progress
	verb  string
	bytes uint64
}

func (m *meter) Write(p []byte) (int, error) {
	m.bytes += uint64(len(p))
	m.Describe("%s %s", m.verb, humanize.Bytes(m.bytes))
	return len(p), nil
}

func (a app) meter(verb string) *meter { return &meter{Progress: a.Progress(verb), verb: verb} }

func contents(dump scheduler.DumpContents) string {
	return fmt.Sprintf("%s, %s, %s, %s, %s and %s", count(dump.Jobs, "job"), count(dump.Triggers, "trigger"), count(dump.Calendars, "calendar"),
		count(dump.OpenRuns, "open run"), count(dump.EndedRuns, "ended run"), count(dump.Misfires, "misfire"))
}

func (a app) export() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write the whole cluster to a dump",
		Long: `Write the whole cluster, but for its nodes and locks, to a new file or to standard output. "import dump" reads it into
any of the databases. It holds jobs' arguments and logs, so keep it as safe as the database.

A dump is not one snapshot, so stop the nodes and whatever else writes first.`,
		Example: examples("quartzctl export cluster.jsonl", "quartzctl export | gzip > cluster.jsonl.gz"),
		Args:    cobra.MaximumNArgs(1),
		RunE: a.run(func(ctx context.Context, client *scheduler.Client, args []string) (err error) {
			export, out := client.Export, a.Stdout
			if force {
				export = client.ForceExport
			}
			var file *os.File
			if len(args) > 0 && args[0] != "-" {
				if file, err = os.OpenFile(args[0], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
					return err
				}
				out = file
			} else if a.Terminal {
				return cli.Usagef("name a FILE, or redirect the output")
			}
			meter := a.meter("Exporting")
			dump, err := export(ctx, io.MultiWriter(out, meter))
			if meter.Done(); errors.Is(err, scheduler.ErrConflict) {
				err = fmt.Errorf("%w\nStop the nodes first, or add --force for a dump from which firings may repeat", err)
			}
			if file == nil {
				if err == nil {
					a.Notef("Exported %s.", contents(dump))
				}
				return err
			}
			if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
				return errors.Join(err, os.Remove(file.Name()))
			}
			return a.Report(dump, "Exported %s.", contents(dump))
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "export although nodes are running")
	return cmd
}

func (a app) imports(importers []*cobra.Command) *cobra.Command {
	dump := &cobra.Command{
		Use:   "dump FILE",
		Short: "Read a dump into an empty database",
		Long: `Read what "export" wrote into a database that is migrated, empty and without nodes. FILE may be - for standard input.
It is one transaction: a dump that is cut short or damaged stores nothing.`,
		Example: examples("quartzctl migrate up --db postgres://app@localhost/app", "quartzctl import dump cluster.jsonl --db postgres://app@localhost/app"),
		Args:    one,
		RunE:    func(cmd *cobra.Command, args []string) error { return a.importDump(cmd.Context(), args[0]) },
	}
	cmd := &cobra.Command{
		Use:     "import [FILE]",
		Short:   "Read a dump, or another system's schedules",
		Long:    `Read a dump, or another system's schedules. "import FILE" is short for "import dump FILE".`,
		Example: examples("quartzctl import cluster.jsonl"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			_, err := os.Stat(args[0])
			if args[0] != "-" && err != nil && len(cmd.SuggestionsFor(args[0])) > 0 || len(args) > 1 {
				return cli.UnknownCommand(cmd, args[0])
			}
			return dump.RunE(cmd, args)
		},
	}
	cmd.AddCommand(append(importers, dump)...)
	return cmd
}

func (a app) importDump(ctx context.Context, path string) error {
	file, err := a.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	client, err := a.Client(ctx)
	if err != nil {
		return err
	}
	meter := a.meter("Importing")
	dump, err := client.Import(ctx, io.TeeReader(file, meter))
	if meter.Done(); err != nil {
		return err
	}
	return a.Report(dump, "Imported %s.", contents(dump))
}
