// Package cli holds what all of quartzctl's commands share: streams, global flags, the database,
// printing and exit statuses.
package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/quartzite/quartzite/jobstore/sqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/schema"
)

const defaultDB = "sqlite:quartz.db"

// Env is the surroundings of one command. Results go to Stdout, and all else to Stderr.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal says that Stdout is one, and Color that it also takes colours.
	Terminal, Color bool
	// Interactive says that Stdin and Stderr are terminals, so that questions can be asked.
	Interactive bool

	db, prefix, output string
	store              *sqlstore.Store
}

// NewEnv returns the surroundings for some streams.
func NewEnv(stdin io.Reader, stdout, stderr io.Writer) *Env {
	terminal := isTerminal(stdout)
	return &Env{
		Stdin: stdin, Stdout: stdout, Stderr: stderr,
		Terminal:    terminal,
		Color:       terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
		Interactive: isTerminal(stdin) && isTerminal(stderr),
	}
}

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (e *Env) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	// QUARTZ_DB is not the flag's default, which help would print, password and all.
	flags.Var(Value(&e.db, notBlank), "db", "the database's `URL`: postgres://…, mysql://… or sqlite:PATH (default $QUARTZ_DB, or "+defaultDB+")")
	flags.StringVar(&e.prefix, "prefix", schema.DefaultPrefix, "the `PREFIX` of the cluster's tables; for a prefix of keys see --group")
	e.output = "text"
	Choice(root, flags, &e.output, "output", "o", "the `FORMAT` of results", "text", "json")
}

// notBlank keeps an unset shell variable from selecting another database.
func notBlank(text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}

// JSON reports whether results are to be JSON Lines.
func (e *Env) JSON() bool { return e.output == "json" }

// URL returns the database's URL. It may hold a password, so never print it.
func (e *Env) URL() string {
	return strings.TrimSpace(cmp.Or(e.db, os.Getenv("QUARTZ_DB"), defaultDB))
}

// Prefix returns the prefix of the cluster's tables.
func (e *Env) Prefix() string { return e.prefix }

// Store opens the database, without creating, migrating or verifying it. Execute closes it.
func (e *Env) Store(ctx context.Context) (*sqlstore.Store, error) {
	if e.store != nil {
		return e.store, nil
	}
	if _, err := schema.Load(schema.SQLite, e.prefix); err != nil {
		return nil, Usagef("--prefix names the cluster's tables, and --group selects keys: %w", err)
	}
	store, err := urlstore.Open(ctx, e.URL(), sqlstore.WithPrefix(e.prefix))
	if errors.Is(err, urlstore.ErrScheme) {
		return nil, Usagef("%w", err)
	}
	e.store = store
	return store, err
}

// Client returns a client for the database, or an error if that is not migrated.
func (e *Env) Client(ctx context.Context) (*scheduler.Client, error) {
	store, err := e.Store(ctx)
	if err != nil {
		return nil, err
	}
	if err := store.Verify(ctx); err != nil {
		return nil, err
	}
	return scheduler.NewClient(store, scheduler.ClientConfig{})
}

// Open opens a file that the user named, where "-" is Stdin.
func (e *Env) Open(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(e.Stdin), nil
	}
	return os.Open(path)
}

func (e *Env) close() error {
	if e.store == nil {
		return nil
	}
	return e.store.Close()
}
