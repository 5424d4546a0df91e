package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/test/dbtest"
)

func TestMain(m *testing.M) {
	if os.Getenv(replicaVariable) != "" {
		main()
		return
	}
	os.Exit(dbtest.Main(m))
}

func TestTheNightIsBookedOnceDespiteTwoCrashes(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		t.Parallel()
		var out strings.Builder
		require.NoError(t, demonstrate(t.Context(), db.URL, &out))
		assert.Regexp(t, `^attempt 1 on replica\S+: recovered\nattempt 2 on replica\S+: succeeded\nadjustments booked: 1\n`, out.String())
		assert.Equal(t, 1, strings.Count(out.String(), "ended with exit status 0"), out.String())

		var cents int
		require.NoError(t, db.SQL(t).QueryRow(`SELECT sum(cents) FROM example_adjustments`).Scan(&cents))
		assert.Equal(t, 1250, cents)
	})
}
