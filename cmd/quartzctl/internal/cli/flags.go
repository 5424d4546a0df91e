package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/quartzite/quartzite/trigger"
)

// Value returns a flag's value that parse reads into target. Help shows no default for it.
func Value[T any](target *T, parse func(string) (T, error)) pflag.Value {
	return &value[T]{target: target, parse: parse}
}

type value[T any] struct {
	target *T
	parse  func(string) (T, error)
	text   string
}

func (v *value[T]) String() string { return v.text }
func (v *value[T]) Type() string   { return "value" }

func (v *value[T]) Set(text string) (err error) {
	v.text = text
	*v.target, err = v.parse(text)
	return err
}

// Duration adds a flag that, unlike pflag's own, takes days too, as in 3d. Help shows a default that is not zero.
func Duration(flags *pflag.FlagSet, target *time.Duration, name string, byDefault time.Duration, usage string) {
	v := &value[time.Duration]{target: target, parse: trigger.ParseDuration}
	if *target = byDefault; byDefault != 0 {
		v.text = byDefault.String()
	}
	flags.Var(v, name, usage)
}

// OneOf returns a parser that accepts the choices, in any letter case.
func OneOf[S ~string](choices ...S) func(string) (S, error) {
	return func(text string) (S, error) {
		if choice := S(strings.ToLower(strings.TrimSpace(text))); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("use one of %s", strings.Join(Strings(choices), ", "))
	}
}

// Choice adds a flag that takes one of some words, and completes them. Its default is what target holds.
func Choice[S ~string](cmd *cobra.Command, flags *pflag.FlagSet, target *S, name, shorthand, usage string, choices ...S) {
	words := Strings(choices)
	flags.VarP(&value[S]{target, OneOf(choices...), string(*target)}, name, shorthand, usage+": "+strings.Join(words, ", "))
	CompleteFlag(cmd, name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// CompleteFlag has the shell complete a flag's values.
func CompleteFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // the program names a flag that it lacks
	}
}

// Strings converts a list of named strings.
func Strings[S ~string](list []S) []string {
	words := make([]string, len(list))
	for i, word := range list {
		words[i] = string(word)
	}
	return words
}
