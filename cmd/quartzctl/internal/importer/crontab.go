package importer

import (
	"errors"
	"fmt"
	"os/user"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/importer/crontab"
	"github.com/quartzite/quartzite/trigger"
)

func crontabCommand(env *cli.Env) *cobra.Command {
	var options crontab.Options
	var system bool
	var home string
	cmd := &cobra.Command{
		Use:   "crontab FILE",
		Short: "Print a manifest that runs a crontab's commands as cron does",
		Long: `Print a manifest for "quartzctl serve" that runs a crontab's commands as cron does: in the
user's home folder, with the file's variables, without retries or catching up, and with overlap
allowed. It needs no database. FILE may be - for standard input.

Lines that cannot be carried over are listed on standard error, and the exit status is then 1.`,
		Example: `  crontab -l | quartzctl import crontab - --zone Europe/Berlin > jobs.yaml
  quartzctl import crontab /etc/cron.d/backup --zone UTC --name backup`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := trigger.LoadZone(options.Zone); err != nil {
				return cli.Usagef("--zone: %w", err)
			}
			path, _ := filepath.Abs(args[0]) // without one, the form is told from the lines
			switch given := cmd.Flags().Changed("system"); {
			case given && !system:
				options.Form = crontab.UserForm
			case system, filepath.ToSlash(path) == "/etc/crontab", filepath.Base(filepath.Dir(path)) == "cron.d":
				options.Form = crontab.SystemForm
			}
			if options.Home = homeOf; home != "" {
				options.Home = func(string) (string, error) { return home, nil }
			}
			return printManifest(env, args[0], options)
		},
	}
	cmd.Flags().StringVar(&options.Zone, "zone", "", "the `ZONE` of cron's host, for lines under no CRON_TZ")
	cmd.Flags().StringVar(&options.Name, "name", "crontab", "the manifest's `NAME`, which also starts its jobs' keys")
	cmd.Flags().BoolVar(&system, "system", false, "the file has a user column, as is assumed for /etc/crontab and in cron.d")
	cmd.Flags().StringVar(&home, "home", "", "the `FOLDER` in which commands run, unless the file sets HOME (default: the user's home on this host)")
	return cmd
}

func homeOf(name string) (string, error) {
	account, err := user.Current()
	if name != "" {
		account, err = user.Lookup(name)
	}
	if err != nil {
		return "", err
	}
	return account.HomeDir, nil
}

func printManifest(env *cli.Env, path string, options crontab.Options) error {
	file, err := env.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, findings, err := crontab.Convert(file, options)
	refused := false
	for _, f := range findings {
		outcome := "note"
		if f.Refused {
			outcome, refused = "refused", true
		}
		env.Notef("%s:%d: %s: %s", path, f.Line, outcome, f.Reason)
	}
	if errors.Is(err, crontab.ErrNeedsFlag) {
		return cli.Usagef("%s: %w", path, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if _, err := env.Stdout.Write(text); err != nil || !refused {
		return err
	}
	return cli.ErrReported
}
