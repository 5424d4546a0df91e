package operate

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/schema"
)

func (a app) migrate() *cobra.Command {
	cmd := &cobra.Command{Use: "migrate", Short: "Create, upgrade and inspect the tables"}
	cmd.AddCommand(&cobra.Command{
		Use:     "up",
		Short:   "Create or upgrade the tables",
		Long:    "Create or upgrade the tables, as a starting node does. It is safe to repeat, and while nodes are running.",
		Example: examples("quartzctl migrate up --db postgres://app@localhost/app"),
		Args:    none,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.migrations(cmd.Context(), true) },
	}, &cobra.Command{
		Use:     "status",
		Short:   "List the migrations, and whether each is applied",
		Example: examples("quartzctl migrate status"),
		Args:    none,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.migrations(cmd.Context(), false) },
	}, &cobra.Command{
		Use:       "sql [postgres|mysql|sqlite]",
		Short:     "Print the script that builds the tables",
		Long:      "Print the script that builds the tables, for the kind of database that is named or that --db is. It connects to none.",
		Example:   examples("quartzctl migrate sql postgres --prefix billing_"),
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: []string{"postgres", "mysql", "sqlite"},
		RunE:      func(_ *cobra.Command, args []string) error { return a.printSchema(append(args, a.URL())[0]) },
	})
	return cmd
}

type migration struct {
	Version   int64     `json:"version"`
	Name      string    `json:"name"`
	State     string    `json:"state"`
	AppliedAt time.Time `json:"applied_at,omitzero"`
}

func (a app) migrations(ctx context.Context, apply bool) error {
	store, err := a.Store(ctx)
	if err != nil {
		return err
	}
	if apply {
		progress := a.Progress("Migrating")
		err = store.Migrate(ctx)
		progress.Done()
	} else if err = store.Verify(ctx); errors.Is(err, jobstore.ErrNotMigrated) {
		defer a.Notef("Apply what is pending with: %s", a.Command("migrate", "up"))
		err = nil
	}
	if err != nil {
		return err
	}
	known, err := store.Migrations(ctx)
	if err != nil {
		return err
	}
	var migrations []migration
	for _, m := range known {
		state := "applied"
		if m.Applied.IsZero() {
			state = "pending"
		}
		migrations = append(migrations, migration{m.Version, m.Name, state, m.Applied})
	}
	return cli.List(a.Env, "migrations", cli.Columns[migration]{
		Headers: []string{"VERSION", "STATE", "NAME", "APPLIED"},
		Row:     func(m migration) []cli.Cell { return row(number(m.Version), m.State, m.Name, a.Time(m.AppliedAt)) },
	}, cli.Items(migrations))
}

var databases = map[string]schema.Database{
	"postgres": schema.Postgres, "postgresql": schema.Postgres, "mysql": schema.MySQL, "mariadb": schema.MySQL, "sqlite": schema.SQLite,
}

// printSchema takes the name of a kind of database, or a URL that starts with one.
func (a app) printSchema(name string) error {
	name, _, _ = strings.Cut(name, ":")
	database, known := databases[strings.ToLower(name)]
	if !known {
		return cli.Usagef("the database must be postgres, mysql or sqlite")
	}
	script, err := schema.SQL(database, a.Prefix())
	if err != nil {
		return cli.Usagef("%w", err)
	}
	if a.JSON() {
		return a.PrintJSON(map[string]string{"database": string(database), "sql": script})
	}
	_, err = io.WriteString(a.Stdout, script)
	return err
}
