package upgrade

import (
	"database/sql"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/schema"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
)

var write = flag.String("write", "", "write the fixtures of the present schema to this `folder`")

func TestWriteFixtures(t *testing.T) {
	if *write == "" {
		t.Skip("no -write")
	}
	require.NoError(t, os.MkdirAll(*write, 0o755))
	for _, engine := range []dbtest.Engine{dbtest.Postgres, dbtest.MySQL, dbtest.SQLite} {
		t.Run(string(engine), func(t *testing.T) {
			r, dialect := rig.New(t, dbtest.New(t, engine)), dialects[engine]
			fill(t, r)
			script, err := schema.SQL(dialect, schema.DefaultPrefix)
			require.NoError(t, err)
			script = regexp.MustCompile(`(?m)^--.*\n`).ReplaceAllString(script, "")
			pool := r.DB.SQL(t)
			for _, table := range regexp.MustCompile(`CREATE TABLE (?:IF NOT EXISTS )?quartz_(\w+)`).FindAllStringSubmatch(script, -1) {
				if name := table[1]; name != "migrations" && name != "compatibility" && name != "tokens" {
					script += inserts(t, pool, dialect, "quartz_"+name)
				}
			}
			path := filepath.Join(*write, string(dialect))
			require.NoError(t, os.WriteFile(path+".sql", []byte(script), 0o644))
			require.NoError(t, os.WriteFile(path+".json", look(t, r), 0o644))
		})
	}
}

func inserts(t *testing.T, pool *sql.DB, dialect schema.Database, table string) string {
	t.Helper()
	rows, err := pool.QueryContext(t.Context(), "SELECT * FROM "+table)
	require.NoError(t, err)
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	require.NoError(t, err)
	var script strings.Builder
	for rows.Next() {
		values, targets := make([]string, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		require.NoError(t, rows.Scan(targets...))
		for i, column := range columns {
			values[i] = literal(dialect, column.DatabaseTypeName(), values[i])
		}
		fmt.Fprintf(&script, "INSERT INTO %s VALUES (%s);\n", table, strings.Join(values, ", "))
	}
	require.NoError(t, rows.Err())
	return script.String()
}

func literal(dialect schema.Database, columnType, value string) string {
	_, notNumber := strconv.ParseInt(value, 10, 64)
	switch {
	case strings.Contains(columnType, "INT") && notNumber == nil:
		return value
	case columnType == "BYTEA":
		return fmt.Sprintf(`'\x%x'`, value)
	case strings.Contains(columnType, "BLOB"):
		return fmt.Sprintf(`X'%x'`, value)
	case dialect == schema.MySQL:
		value = strings.ReplaceAll(value, `\`, `\\`)
	}
	return "'" + strings.ReplaceAll(value, "'", "''") + "'"
}
