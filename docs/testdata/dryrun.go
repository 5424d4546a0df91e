// The manual's tests build quartzctl with this file added. It then checks a command line as ever, but runs
// nothing; and "quartzctl check-manifest PATH" checks its standard input as a manifest at that path.
package main

import (
	"context"
	"io"
	"log"
	"os"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/manifest"
)

func init() {
	if len(os.Args) == 3 && os.Args[1] == "check-manifest" {
		text, err := io.ReadAll(os.Stdin)
		if err == nil {
			_, err = manifest.Parse(os.Args[2], text)
		}
		if err != nil {
			log.Fatal(err)
		}
		os.Exit(0)
	}
	env := cli.NewEnv(os.Stdin, os.Stdout, os.Stderr)
	root := newRoot(env)
	cli.Walk(root, func(cmd *cobra.Command) {
		cmd.PersistentPreRun, cmd.PersistentPreRunE, cmd.PreRun, cmd.PreRunE = nil, nil, nil, nil
		if cmd.Runnable() {
			cmd.RunE = func(*cobra.Command, []string) error { return nil }
		}
	})
	os.Exit(env.Execute(context.Background(), root, os.Args[1:]))
}
