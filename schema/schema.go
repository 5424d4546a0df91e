// Package schema holds the migrations that create and upgrade the scheduler's tables.
//
// A store applies them itself. [SQL] is for teams that apply every schema change with their own tools.
package schema

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// Database is a family of servers that share one schema.
type Database string

// The databases.
const (
	Postgres Database = "postgres"
	MySQL    Database = "mysql" // MariaDB too
	SQLite   Database = "sqlite"
)

// DefaultPrefix starts the name of every table and index. An empty prefix stands for it.
const DefaultPrefix = "quartz_"

//go:embed postgres mysql sqlite
var files embed.FS

// Migration is one step of the schema.
type Migration struct {
	Version int64
	Name    string
	SQL     string // in goose's format
}

// Plan is all that builds the schema in one database under one prefix.
type Plan struct {
	Prefix string
	// Setup holds the statements that create the table of applied migrations. They can be repeated.
	Setup      []string
	Migrations []Migration // oldest first
}

// Capitals are left out because names enter SQL unquoted, and servers differ in how they fold them.
var validPrefix = regexp.MustCompile(`^[a-z][a-z0-9_]{0,29}$`)

// Load returns the plan for a database. A prefix has up to 30 lower-case letters, digits and
// underscores, and starts with a letter.
func Load(database Database, prefix string) (Plan, error) {
	plan := Plan{Prefix: cmp.Or(prefix, DefaultPrefix)}
	if !validPrefix.MatchString(plan.Prefix) {
		return Plan{}, fmt.Errorf("table prefix %q: use up to 30 of a-z, 0-9 and _, starting with a letter", prefix)
	}
	read := func(name string) (string, error) {
		text, err := files.ReadFile(name)
		return strings.NewReplacer(DefaultPrefix, plan.Prefix, "\r\n", "\n").Replace(string(text)), err
	}
	setup, err := read(string(database) + "/versions.sql")
	if err != nil {
		return Plan{}, fmt.Errorf("unknown database %q: use %s, %s or %s", database, Postgres, MySQL, SQLite)
	}
	plan.Setup = strings.Split(strings.TrimSuffix(setup, ";\n"), ";\n")

	names, err := fs.Glob(files, string(database)+"/[0-9]*.sql")
	if err != nil {
		return Plan{}, err
	}
	for _, file := range names {
		number, name, _ := strings.Cut(strings.TrimSuffix(path.Base(file), ".sql"), "_")
		migration := Migration{Name: name}
		if migration.Version, err = strconv.ParseInt(number, 10, 64); err != nil {
			return Plan{}, err
		}
		if migration.SQL, err = read(file); err != nil {
			return Plan{}, err
		}
		plan.Migrations = append(plan.Migrations, migration)
	}
	return plan, nil
}

// SQL returns the script that builds the schema in an empty database. It records each migration as
// applied, so a store accepts the result. To upgrade, run the script from the heading of the first
// pending migration.
func SQL(database Database, prefix string) (string, error) {
	plan, err := Load(database, prefix)
	if err != nil {
		return "", err
	}
	var script strings.Builder
	if database == SQLite {
		script.WriteString("PRAGMA journal_mode = WAL;\n\n")
	}
	for _, statement := range plan.Setup {
		fmt.Fprintf(&script, "%s;\n", statement)
	}
	for _, migration := range plan.Migrations {
		fmt.Fprintf(&script, "\n-- Migration %d: %s\n", migration.Version, migration.Name)
		script.WriteString(strings.TrimPrefix(migration.SQL, "-- +goose Up\n"))
		fmt.Fprintf(&script, "\nINSERT INTO %smigrations (version_id, is_applied) VALUES (%d, true);\n", plan.Prefix, migration.Version)
	}
	return script.String(), nil
}
