package quartz

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/quartzite/quartzite/jobstore/sqlstore/mysqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/pgstore"
)

// landmark is the table by which a set of Quartz 2 tables is recognised.
const landmark = "simprop_triggers"

// Database is one scheduler in a set of Quartz's tables. It only ever runs read-only transactions.
type Database struct {
	db     *sql.DB
	quote  string
	tables []table // the set, named without their prefix, in lower case
	// scheduler is its SCHED_NAME, and source tells it from any other.
	scheduler, source string
}

type table struct{ schema, name, short string }

// Open connects to a postgres:// or mysql:// URL. The table prefix, which may start with a schema and a dot, and the
// scheduler's name can be left empty if there is only one.
func Open(ctx context.Context, url, tablePrefix, schedulerName string) (*Database, error) {
	d := &Database{}
	database, err := d.connect(strings.TrimSpace(url))
	if err != nil {
		return nil, err
	}
	prefix, err := d.findTables(ctx, database, tablePrefix)
	if err == nil {
		err = d.findScheduler(ctx, schedulerName)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.source = fmt.Sprintf("Quartz scheduler %s (%s)", d.scheduler, strings.ToLower(prefix))
	return d, nil
}

// Close closes the connections.
func (d *Database) Close() error { return d.db.Close() }

func (d *Database) isMySQL() bool { return d.quote == "`" }

func (d *Database) connect(url string) (database string, err error) {
	scheme, rest, _ := strings.Cut(url, ":")
	switch strings.ToLower(scheme) {
	case "postgres", "postgresql":
		config, err := pgstore.ParseURL("postgres:" + rest)
		if err != nil {
			return "", err
		}
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec // works behind a pooler too
		config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
		d.db, d.quote = stdlib.OpenDB(*config.ConnConfig), `"`
		return config.ConnConfig.Database, nil
	case "mysql", "mariadb":
		config, err := mysqlstore.ParseURL("mysql:" + rest)
		if err != nil {
			return "", err
		}
		connector, err := mysql.NewConnector(config)
		if err != nil {
			return "", err
		}
		d.db, d.quote = sql.OpenDB(connector), "`"
		return config.DBName, nil
	}
	return "", errors.New("the URL of Quartz's database must be postgres://user:password@host:port/name or mysql://…, without jdbc: before it")
}

// read runs a function in one snapshot.
func (d *Database) read(ctx context.Context, fn func(*sql.Tx) error) error {
	tx, err := d.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return fmt.Errorf("connect to Quartz's database: %w", err)
	}
	defer tx.Rollback()
	return fn(tx)
}

// findTables returns the prefix of the set that it chose, with its database and schema.
func (d *Database) findTables(ctx context.Context, database, wanted string) (string, error) {
	var all []table
	if err := d.read(ctx, func(tx *sql.Tx) error {
		return each(ctx, tx, "SELECT table_schema, table_name FROM information_schema.tables", func(r *row) {
			all = append(all, table{schema: r.text("table_schema"), name: r.text("table_name")})
		})
	}); err != nil {
		return "", err
	}
	wantedSchema, wantedPrefix, qualified := strings.Cut(wanted, ".")
	if !qualified {
		if wantedSchema, wantedPrefix = "", wanted; d.isMySQL() {
			wantedSchema = database
		}
	}
	var found []string
	var chosen []table
	for _, t := range all {
		if !strings.HasSuffix(strings.ToLower(t.name), landmark) || wantedSchema != "" && !strings.EqualFold(t.schema, wantedSchema) {
			continue
		}
		t.name = t.name[:len(t.name)-len(landmark)]
		if found = append(found, t.schema+"."+t.name); wanted == "" || strings.EqualFold(t.name, wantedPrefix) {
			chosen = append(chosen, t)
		}
	}
	if exact := slices.DeleteFunc(slices.Clone(chosen), func(t table) bool { return t.name != wantedPrefix }); len(exact) > 0 && wanted != "" {
		chosen = exact // MySQL can hold the same prefix in both letter cases
	}
	slices.Sort(found)
	switch {
	case len(found) == 0:
		return "", errors.New("the database has no tables of Quartz 2 that this user may read")
	case len(chosen) != 1:
		return "", fmt.Errorf("choose one set of Quartz's tables with --table-prefix: the database has %s", strings.Join(found, ", "))
	}
	set := chosen[0]
	for _, t := range all {
		if short, ok := strings.CutPrefix(t.name, set.name); ok && t.schema == set.schema {
			d.tables = append(d.tables, table{t.schema, t.name, strings.ToLower(short)})
		}
	}
	if d.isMySQL() {
		return set.schema + "." + set.name, nil
	}
	return database + "." + set.schema + "." + set.name, nil
}

// selectFrom returns a query for some columns of one of the tables.
func (d *Database) selectFrom(columns, short string) (string, error) {
	i := slices.IndexFunc(d.tables, func(t table) bool { return t.short == short })
	if i < 0 {
		return "", fmt.Errorf("the table %s of Quartz is missing, or this user may not read it", strings.ToUpper(short))
	}
	quoted := func(name string) string {
		return d.quote + strings.ReplaceAll(name, d.quote, d.quote+d.quote) + d.quote
	}
	return "SELECT " + columns + " FROM " + quoted(d.tables[i].schema) + "." + quoted(d.tables[i].name), nil
}

func (d *Database) findScheduler(ctx context.Context, wanted string) error {
	var names []string
	if err := d.read(ctx, func(tx *sql.Tx) error {
		for _, short := range []string{"job_details", "calendars", "scheduler_state", "locks"} {
			query, err := d.selectFrom("DISTINCT sched_name", short)
			if err == nil {
				err = each(ctx, tx, query, func(r *row) { names = append(names, r.text("sched_name")) })
			}
			if err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return err
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	switch d.scheduler = wanted; {
	case wanted != "" && (len(names) == 0 || slices.Contains(names, wanted)):
	case wanted == "" && len(names) == 1:
		d.scheduler = names[0]
	case len(names) == 0:
		return errors.New("the tables of Quartz are empty; to drop what was imported from them, name its scheduler with --scheduler")
	default:
		return fmt.Errorf("choose one of Quartz's schedulers with --scheduler: the tables have %q", names)
	}
	return nil
}

// eachOwn visits the scheduler's rows of a table.
func (d *Database) eachOwn(ctx context.Context, tx *sql.Tx, short string, visit func(*row)) error {
	query, err := d.selectFrom("*", short)
	if err != nil {
		return err
	}
	placeholder := "$1"
	if d.isMySQL() {
		placeholder = "?"
	}
	return each(ctx, tx, query+" WHERE sched_name = "+placeholder, visit, d.scheduler)
}
