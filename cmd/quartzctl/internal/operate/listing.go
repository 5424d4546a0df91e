package operate

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

// listing is a list command with the flags that all of them have.
type listing struct {
	*cobra.Command
	group string
	limit uint
}

func newListing(short, example string) *listing {
	l := &listing{Command: &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: short, Example: example, Args: none}}
	l.Flags().StringVarP(&l.group, "group", "g", "", "only those whose keys start with `PREFIX`")
	l.Flags().UintVarP(&l.limit, "limit", "n", 0, "stop after `N` (default all)")
	return l
}

// span is the stretch of time that a listing covers.
type span struct{ since, until moment }

func (s *span) addFlags(cmd *cobra.Command, event string) {
	timeFlag(cmd, &s.since, back, "since", "only those "+event+" at or after `TIME`, such as 2h")
	endFlag(cmd, &s.until, back, "until", "only those "+event+" at or before `TIME`")
}

func (s *span) bounds() (from, to time.Time) { return s.since.inUTC(), s.until.inUTC() }

// where yields the items that are wanted, and any error.
func where[T any](items iter.Seq2[T, error], wanted func(T) bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range items {
			if (err != nil || wanted(item)) && !yield(item, err) {
				return
			}
		}
	}
}

// first yields up to limit items, or all for zero.
func first[T any](limit uint, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var n uint
		for item, err := range items {
			if n++; !yield(item, err) || n == limit {
				return
			}
		}
	}
}

// keysOf yields the key of each item.
func keysOf[T any](items iter.Seq2[T, error], key func(T) string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for item, err := range items {
			if !yield(key(item), err) {
				return
			}
		}
	}
}

// keyLister yields the keys of one kind of thing that start with a prefix.
type keyLister func(ctx context.Context, client *scheduler.Client, prefix string) iter.Seq2[string, error]

// complete has the shell complete keys. It gives up rather than keep the shell waiting.
func (a app) complete(keys keyLister) cobra.CompletionFunc {
	const most, patience = 500, 2 * time.Second
	return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), patience)
		defer cancel()
		client, err := a.Client(ctx)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		var found []cobra.Completion
		for key, err := range first(most, keys(ctx, client, typed)) {
			if err == nil && cli.Line(key) == key {
				found = append(found, key)
			}
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

// showCommand returns the command that prints one thing by its key.
func (a app) showCommand(argument, short, example string, keys keyLister, act action) *cobra.Command {
	return &cobra.Command{
		Use: "show " + argument, Aliases: []string{"get", "describe"}, Short: short, Example: examples(example),
		Args: one, ValidArgsFunction: a.complete(keys), RunE: a.run(act),
	}
}

// selection is the keys, the group or everything that a command is to act on.
type selection struct {
	group string
	all   bool
}

// addFlags adds --group, and sets the command's check of arguments.
func (s *selection) addFlags(cmd *cobra.Command, things string) {
	cmd.Flags().StringVarP(&s.group, "group", "g", "", "all "+things+" whose keys start with `PREFIX`")
	cmd.Args = func(cmd *cobra.Command, keys []string) error {
		ways, choices := 0, "keys or --group PREFIX"
		for _, used := range []bool{len(keys) > 0, s.group != "", s.all} {
			if used {
				ways++
			}
		}
		if cmd.Flags().Lookup("all") != nil {
			choices += " or --all"
		}
		switch {
		case s.group == "" && cmd.Flags().Changed("group"):
			return errors.New("--group is empty") // an unset shell variable must not select everything
		case ways != 1:
			return errors.New("give either " + choices)
		}
		return nil
	}
}

// addPauseFlags adds --all too. A paused group holds both jobs and triggers.
func (s *selection) addPauseFlags(cmd *cobra.Command) {
	s.addFlags(cmd, "jobs and triggers")
	cmd.Flags().BoolVar(&s.all, "all", false, "all jobs and triggers")
}
