package schema_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/schema"
)

func TestDatabasesHaveTheSameMigrations(t *testing.T) {
	steps := func(database schema.Database) []schema.Migration {
		plan, err := schema.Load(database, "")
		require.NoError(t, err)
		require.NotEmpty(t, plan.Migrations)
		for i := range plan.Migrations {
			assert.Equal(t, int64(i+1), plan.Migrations[i].Version)
			plan.Migrations[i].SQL = ""
		}
		return plan.Migrations
	}
	assert.Equal(t, steps(schema.Postgres), steps(schema.MySQL))
	assert.Equal(t, steps(schema.Postgres), steps(schema.SQLite))
}

func TestBadArguments(t *testing.T) {
	for _, prefix := range []string{"Quartz_", "1_", "a.b", "a b", "a\n", "a;", strings.Repeat("a", 31)} {
		_, err := schema.SQL(schema.Postgres, prefix)
		assert.ErrorContains(t, err, "table prefix", prefix)
	}
	_, err := schema.SQL("oracle", "")
	assert.ErrorContains(t, err, `unknown database "oracle"`)
}
