package operate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// edits are the changes that flags ask for, so that a definition keeps whatever they do not name.
type edits[T any] struct {
	cmd     *cobra.Command
	changes []func(*T)
}

func (e *edits[T]) apply(definition *T) {
	for _, change := range e.changes {
		change(definition)
	}
}

// setter returns what a flag does with its text. Empty text clears the field.
func setter[T, F any](e *edits[T], parse func(string) (F, error), place func(*T) *F) func(string) error {
	return func(text string) (err error) {
		var value F
		if text != "" {
			value, err = parse(text)
		}
		e.changes = append(e.changes, func(definition *T) { *place(definition) = value })
		return err
	}
}

// option adds a flag that sets one field.
func option[T, F any](e *edits[T], name, usage string, parse func(string) (F, error), place func(*T) *F) {
	e.cmd.Flags().Func(name, usage, setter(e, parse, place))
}

// toggle adds a flag that sets a field, or with =false clears it.
func toggle[T any](e *edits[T], name, usage string, place func(*T) *bool) {
	e.cmd.Flags().BoolFunc(name, usage, setter(e, strconv.ParseBool, place))
}

// repeated adds a flag whose uses together replace a list. An empty value clears it.
func repeated[T any](e *edits[T], name, usage string, place func(*T) *[]string) {
	var values []string
	option(e, name, usage+"; repeat it for more", func(text string) ([]string, error) {
		values = append(values, text)
		return values, nil
	}, place)
}

// needsFlags checks the call of an edit command.
func needsFlags(cmd *cobra.Command, args []string) error {
	if err := one(cmd, args); err != nil {
		return err
	}
	given := false
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { given = given || flag.Changed })
	if !given {
		return errors.New("no flag says what to change")
	}
	return nil
}

func plain(text string) (string, error) { return text, nil }

func whole[N int | int32](text string) (N, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0, errors.New("use a whole number within ±2147483647")
	}
	return N(n), nil
}

// parseArgs reads JSON, or @FILE. Empty text is no arguments.
func parseArgs(text string) (json.RawMessage, error) {
	if path, ok := strings.CutPrefix(text, "@"); ok {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if text, err = readText(file); err != nil {
			return nil, err
		}
	} else if text == "" {
		return nil, nil
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(text)); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	return compact.Bytes(), nil
}

// readText reads a small file as an editor may have saved it, with a byte-order mark or in UTF-16.
func readText(file io.Reader) (string, error) {
	const limit = 4 << 20
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), limit+1))
	if len(text) > limit {
		return "", errors.New("the file is larger than the limit of 4 MiB")
	}
	return string(text), err
}
