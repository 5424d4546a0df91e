package operate

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

// controller is what the client can do to jobs and to triggers alike.
type controller interface {
	Pause(ctx context.Context, key, reason string) ([]scheduler.RunRecord, error)
	Resume(ctx context.Context, key string, options scheduler.ResumeOptions) error
	Delete(ctx context.Context, keys ...string) ([]scheduler.RunRecord, error)
	DeletePrefix(ctx context.Context, prefix string) (int, []scheduler.RunRecord, error)
	Fire(ctx context.Context, key string, options scheduler.FireOptions) (string, error)
}

// subject is jobs or triggers, for the commands that they share.
type subject struct {
	app
	name    string
	keys    keyLister
	control func(*scheduler.Client) controller
	// pauseOf returns what keeps one from firing, if anything does.
	pauseOf func(ctx context.Context, client *scheduler.Client, key string) (*scheduler.Pause, error)
}

func (s subject) commands() []*cobra.Command {
	commands := []*cobra.Command{s.pause(), s.resume(), s.fire(), s.delete()}
	for _, cmd := range commands {
		cmd.Example = strings.ReplaceAll(cmd.Example, "NOUN", s.name+"s")
		cmd.ValidArgsFunction = s.complete(s.keys)
	}
	return commands
}

func (s subject) pause() *cobra.Command {
	var which selection
	var reason string
	cmd := &cobra.Command{
		Use:   "pause [KEY...]",
		Short: "Keep " + s.name + "s from firing",
		Long: "Keep " + s.name + `s from firing. Runs that are already open go on, and are listed.

--group and --all pause both the jobs and the triggers with the prefix, along with any that are added later.`,
		Example: examples(`quartzctl NOUN pause reports/daily --reason "warehouse is down"`, "quartzctl NOUN pause --group reports/"),
		RunE: s.run(func(ctx context.Context, client *scheduler.Client, keys []string) error {
			name, pause := s.name, s.control(client).Pause
			if len(keys) == 0 {
				name, pause, keys = "group", client.Groups().Pause, []string{which.group}
			}
			return each(keys, func(key string) (err error) {
				result := changed(name, "paused", key)
				if result.Open, err = pause(ctx, key, reason); err != nil {
					return err
				}
				return s.report(result)
			})
		}),
	}
	which.addPauseFlags(cmd)
	cmd.Flags().StringVar(&reason, "reason", "", "`TEXT` that tells others why")
	return cmd
}

func (s subject) resume() *cobra.Command {
	var which selection
	var options scheduler.ResumeOptions
	cmd := &cobra.Command{
		Use:   "resume [KEY...]",
		Short: "End a pause",
		Long: `End a pause. Each trigger's misfire policy decides what becomes of the slots inside it.

A pause is resumed as it was made: --all ends the pause of everything, and leaves those of single keys and groups.`,
		Example: examples("quartzctl NOUN resume reports/daily", "quartzctl NOUN resume --group reports/ --skip-missed"),
		RunE: s.run(func(ctx context.Context, client *scheduler.Client, keys []string) error {
			if len(keys) == 0 {
				progress := s.Progress("Resuming")
				err := client.Groups().Resume(ctx, which.group, options)
				if progress.Done(); err != nil {
					return err
				}
				return s.done("group", "resumed", which.group)
			}
			return each(keys, func(key string) error {
				if err := s.control(client).Resume(ctx, key, options); err != nil {
					return err
				}
				// It may be gone by now, if it was a one-off.
				if pause, err := s.pauseOf(ctx, client, key); err == nil && pause != nil {
					defer s.Notef("It still does not fire, because the %s %q is paused.", pause.Subject, pause.Key)
				}
				return s.done(s.name, "resumed", key)
			})
		}),
	}
	which.addPauseFlags(cmd)
	cmd.Flags().BoolVar(&options.SkipMissed, "skip-missed", false, "drop the slots inside the pause, and record them as misfires")
	return cmd
}

func (s subject) delete() *cobra.Command {
	var which selection
	var yes bool
	cmd := &cobra.Command{
		Use:     "delete [KEY...]",
		Aliases: []string{"rm"},
		Short:   "Delete " + s.name + "s",
		Long: "Delete " + s.name + `s, all of those named or none. A job's triggers and state go with it.
Runs that are already open go on, and are listed. --group asks first.`,
		Example: examples("quartzctl NOUN delete reports/daily", "quartzctl NOUN delete --group tenants/42/ --yes"),
		RunE: s.run(func(ctx context.Context, client *scheduler.Client, keys []string) error {
			if len(keys) == 0 {
				return s.deleteGroup(ctx, client, which.group, yes)
			}
			open, err := s.control(client).Delete(ctx, keys...)
			if err != nil && len(open) > 0 {
				return fmt.Errorf("%w; its firing is open, and stops with: %s", err, s.Command("runs", "cancel", open[0].FireID))
			} else if err != nil {
				return err
			}
			return each(keys, func(key string) error {
				result := changed(s.name, "deleted", key)
				for _, run := range open {
					if s.name == "job" && run.Job == key || s.name == "trigger" && run.Trigger == key {
						result.Open = append(result.Open, run)
					}
				}
				return s.report(result)
			})
		}),
	}
	which.addFlags(cmd, s.name+"s")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func (s subject) deleteGroup(ctx context.Context, client *scheduler.Client, prefix string, yes bool) error {
	const mostCounted = 10_000
	keys, err := scheduler.Collect(first(mostCounted, s.keys(ctx, client, prefix)))
	if err != nil {
		return err
	}
	result := changed(s.name, "deleted", prefix)
	result.Count = new(0)
	if len(keys) == 0 {
		return s.report(result)
	}
	amount := count(len(keys), s.name)
	if len(keys) == mostCounted {
		amount += " or more"
	}
	if err := s.Confirm(ctx, yes, "Delete %s, starting with %s?", amount, keys[0]); err != nil {
		return err
	}
	progress := s.Progress("Deleting " + amount)
	*result.Count, result.Open, err = s.control(client).DeletePrefix(ctx, prefix)
	if progress.Done(); err != nil {
		return err
	}
	return s.report(result)
}

func (s subject) fire() *cobra.Command {
	var options scheduler.FireOptions
	var wait waiting
	cmd := &cobra.Command{
		Use:     "fire KEY",
		Aliases: []string{"run"},
		Short:   "Fire a " + s.name + " now",
		Long:    "Fire a " + s.name + " now, even if it is paused, and print the fire id. Schedules stay as they are.",
		Example: examples("quartzctl NOUN fire reports/daily --wait", `quartzctl NOUN fire reports/daily --args '{"team":"ops"}'`),
		Args:    one,
		RunE: s.run(func(ctx context.Context, client *scheduler.Client, args []string) error {
			id, err := s.control(client).Fire(ctx, args[0], options)
			if err != nil {
				return err
			}
			return s.started(ctx, client, wait, id)
		}),
	}
	cmd.Flags().Var(cli.Value(&options.Args, parseArgs), "args", "`JSON`, or @FILE, in place of the stored arguments")
	wait.addFlags(cmd)
	return cmd
}

// each acts on keys in turn, until one fails.
func each(keys []string, act func(key string) error) error {
	for _, key := range keys {
		if err := act(key); err != nil {
			return err
		}
	}
	return nil
}
