// Package importer holds the commands that bring work in from Quartz and cron.
package importer

import (
	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
)

// Commands returns the subcommands of "quartzctl import".
func Commands(env *cli.Env) []*cobra.Command {
	return []*cobra.Command{quartzCommand(env), xmlCommand(env), crontabCommand(env)}
}
