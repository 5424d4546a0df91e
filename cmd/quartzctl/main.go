// Quartzctl runs, inspects and controls a Quartzite cluster. See "quartzctl help".
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	env := cli.NewEnv(os.Stdin, os.Stdout, os.Stderr)
	os.Exit(env.Execute(ctx, newRoot(env), os.Args[1:]))
}
