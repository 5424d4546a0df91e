package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/schema"
)

// The exit statuses.
const (
	ExitOK      = 0
	ExitFailure = 1
	ExitUsage   = 2
)

// ErrReported makes a command exit with ExitFailure and no message, since its output has said why.
var ErrReported = errors.New("failed")

// onlyHolds annotates a command that does nothing but hold others.
const onlyHolds = "only-holds"

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usagef returns the error for a wrong call. Errors from cobra's Args and from flags are such already.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Prepare gives root the global flags, and makes every command that only holds others refuse a mistyped one.
func (e *Env) Prepare(root *cobra.Command) {
	e.addFlags(root)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetIn(e.Stdin)
	root.SetOut(e.Stdout)
	root.SetErr(e.Stderr)
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	Walk(root, func(cmd *cobra.Command) {
		cmd.SuggestionsMinimumDistance = 2
		switch {
		case !cmd.Runnable():
			cmd.Args = cobra.ArbitraryArgs
			cmd.RunE, cmd.Annotations = helpOrRefuse, map[string]string{onlyHolds: "true"}
			cmd.DisableFlagsInUseLine = true
		case cmd.Name() == "help":
			cmd.Args = knownTopic
		}
	})
}

// Execute runs the command that args name, reports its error and returns the exit status.
func (e *Env) Execute(ctx context.Context, root *cobra.Command, args []string) int {
	e.Prepare(root)
	started := false
	Walk(root, func(cmd *cobra.Command) {
		if run := cmd.RunE; run != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				started = true
				return run(cmd, args)
			}
		}
	})
	root.SetArgs(append([]string{}, args...)) // nil would stand for os.Args
	cmd, err := root.ExecuteContextC(ctx)
	if closed := e.close(); err == nil {
		err = closed
	}
	switch _, usage := errors.AsType[usageError](err); {
	case err == nil:
		return ExitOK
	case usage || !started:
		if unknown := mistyped(cmd); unknown != nil {
			err = unknown // what follows a mistyped command is beside the point
		}
		e.Notef("quartzctl: %s\nSee '%s --help'.", redact(err.Error()), cmd.CommandPath())
		return ExitUsage
	case errors.Is(err, ErrReported):
	case errors.Is(err, context.Canceled) && ctx.Err() != nil:
		e.Notef("quartzctl: interrupted")
	case errors.Is(err, jobstore.ErrNotMigrated):
		e.Notef("quartzctl: %s\nCheck --db or QUARTZ_DB. If that is right, create or upgrade the tables with: %s",
			redact(err.Error()), e.Command("migrate", "up"))
	default:
		e.Notef("quartzctl: %s", redact(err.Error()))
	}
	return ExitFailure
}

// Command returns a quartzctl command for this cluster, quoted for a POSIX shell and without the password.
func (e *Env) Command(args ...string) string {
	words := []string{"quartzctl"}
	if e.db != "" {
		words = append(words, "--db", redact(e.db))
	}
	if e.prefix != "" && e.prefix != schema.DefaultPrefix {
		words = append(words, "--prefix", e.prefix)
	}
	return shellescape.QuoteCommand(append(words, args...))
}

// Walk visits a command and all below it.
func Walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		Walk(child, visit)
	}
}

func helpOrRefuse(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return UnknownCommand(cmd, args[0])
	}
	return cmd.Help()
}

func knownTopic(help *cobra.Command, args []string) error {
	cmd, rest, err := help.Root().Find(args)
	if err == nil && len(rest) > 0 && cmd.HasSubCommands() {
		return UnknownCommand(cmd, rest[0])
	}
	return err
}

func mistyped(cmd *cobra.Command) error {
	if args := cmd.Flags().Args(); cmd.Annotations[onlyHolds] != "" && len(args) > 0 {
		return UnknownCommand(cmd, args[0])
	}
	return nil
}

// UnknownCommand returns the error for a name that is none of cmd's subcommands, with suggestions.
func UnknownCommand(cmd *cobra.Command, name string) error {
	hint := ""
	if near := cmd.SuggestionsFor(name); len(near) > 0 {
		hint = "\nDid you mean " + strings.Join(near, " or ") + "?"
	}
	return Usagef("unknown command %q for %q%s", name, cmd.CommandPath(), hint)
}
