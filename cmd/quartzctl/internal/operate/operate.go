// Package operate holds the commands with which an operator inspects and controls a cluster.
package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

type app struct{ *cli.Env }

// Resources returns a command for each kind of thing that a cluster stores.
func Resources(env *cli.Env) []*cobra.Command {
	a := app{env}
	return []*cobra.Command{a.triggers(), a.jobs(), a.runs(), a.misfires(), a.nodes(), a.calendars(), a.locks()}
}

// Cluster returns the commands for a cluster as a whole. The importers become subcommands of import.
func Cluster(env *cli.Env, importers ...*cobra.Command) []*cobra.Command {
	a := app{env}
	return []*cobra.Command{a.status(), a.migrate(), a.diff(), a.export(), a.imports(importers)}
}

// Offline returns the commands that open no database.
func Offline(env *cli.Env) []*cobra.Command {
	a := app{env}
	return []*cobra.Command{a.next(), a.version()}
}

// action is the work of a command that needs a migrated database.
type action func(ctx context.Context, client *scheduler.Client, args []string) error

// run runs an action whose only input is the command line, so that what the client finds invalid is a wrong call.
func (a app) run(act action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := a.Client(cmd.Context())
		if err != nil {
			return err
		}
		err = act(cmd.Context(), client, args)
		if errors.Is(err, scheduler.ErrInvalid) || errors.Is(err, scheduler.ErrTooLarge) {
			return cli.Usagef("%w", err)
		}
		return err
	}
}

// noun returns the command for a plural noun, which its singular names too.
func noun(plural, short string, verbs ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: plural, Aliases: []string{strings.TrimSuffix(plural, "s")}, Short: short}
	cmd.AddCommand(verbs...)
	return cmd
}

// examples indents command lines as help shows them.
func examples(lines ...string) string { return "  " + strings.Join(lines, "\n  ") }

// one takes the single argument that the command's Use names.
func one(cmd *cobra.Command, args []string) error {
	_, name, _ := strings.Cut(strings.TrimSuffix(cmd.Use, "..."), " ")
	switch {
	case len(args) == 0:
		return fmt.Errorf("%s is missing", name)
	case len(args) > 1:
		return fmt.Errorf("got %d arguments for one %s; if it has spaces, quote it", len(args), name)
	}
	return nil
}

// none takes no arguments. Cobra's own check would call one an unknown command.
func none(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%q takes no arguments, but got %q", cmd.CommandPath(), args[0])
	}
	return nil
}

// change is the result of a command that changes something. It is like a [scheduler.Change], but also
// covers runs, nodes and locks.
type change struct {
	Subject string `json:"subject"`
	Action  string `json:"action"`
	Key     string `json:"key"`
	// Count is set for a whole group.
	Count *int                  `json:"count,omitzero"`
	Open  []scheduler.RunRecord `json:"open_runs,omitempty"`
}

func changed(subject, action, key string) change {
	return change{Subject: subject, Action: action, Key: key}
}

// done reports a change, such as "Paused trigger reports/daily."
func (a app) done(subject, action, key string) error { return a.report(changed(subject, action, key)) }

// sentences holds those that are not the action and then its object.
var sentences = map[string]string{"standby": "Put %s on standby.", "cancelling": "Asked %s to stop."}

func (a app) report(c change) error {
	if a.JSON() {
		return a.PrintJSON(c)
	}
	what := c.Subject + " " + c.Key
	switch {
	case c.Count != nil:
		what = count(*c.Count, c.Subject)
	case c.Subject == "group" && c.Key == "":
		what = "everything"
	}
	a.Printf(cmp.Or(sentences[c.Action], strings.ToUpper(c.Action[:1])+c.Action[1:]+" %s."), what)
	return a.stillOpen(c.Open)
}

// stillOpen tells of the runs that a pause or a delete does not stop.
func (a app) stillOpen(runs []scheduler.RunRecord) error {
	if len(runs) == 0 {
		return nil
	}
	a.Printf("\nThese runs were already open, and go on unless stopped with: %s", a.Command("runs", "cancel", "FIRE_ID"))
	return cli.List(a.Env, "runs", a.runColumns(), cli.Items(runs))
}

// some takes one or more of the argument that the command's Use names.
func some(cmd *cobra.Command, args []string) error { return one(cmd, args[:min(1, len(args))]) }

// keyAction is a method of the client that needs only a key.
type keyAction func(ctx context.Context, key string) error

// verb makes cmd call a method for each of its arguments, and report the change.
func (a app) verb(cmd *cobra.Command, keys keyLister, subject, action string, method func(*scheduler.Client) keyAction) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = some, a.complete(keys)
	cmd.RunE = a.run(func(ctx context.Context, client *scheduler.Client, args []string) error {
		return each(args, func(key string) error {
			if err := method(client)(ctx, key); err != nil {
				return err
			}
			return a.done(subject, action, key)
		})
	})
	return cmd
}
