package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/test/dbtest"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

func TestEachOrderIsCopiedOnceAcrossFailuresAndRestarts(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		t.Parallel()
		var first, second strings.Builder
		require.NoError(t, demonstrate(t.Context(), db.URL, 120, &first))
		assert.Contains(t, first.String(), "after 100: refused\nafter 100: 20 orders\n")
		assert.Contains(t, first.String(), "120 rows for 120 orders")

		require.NoError(t, demonstrate(t.Context(), db.URL, 130, &second))
		assert.Equal(t, "after 120: 10 orders\nafter 130: 0 orders\n130 rows for 130 orders\n", second.String())
	})
}
