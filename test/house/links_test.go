package house

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// libraries are those that a program should link only if it asks for them.
var libraries = map[string]string{
	"pgx":           "github.com/jackc/pgx",
	"mysql":         "github.com/go-sql-driver/mysql",
	"sqlite":        "modernc.org/sqlite",
	"goose":         "github.com/pressly/goose",
	"cobra":         "github.com/spf13/cobra",
	"prometheus":    "github.com/prometheus",
	"opentelemetry": "go.opentelemetry.io",
	"testify":       "github.com/stretchr/testify",
}

// linked returns the libraries in a program that imports some of this module's packages.
func linked(t *testing.T, packages []string) (names []string) {
	t.Helper()
	list := exec.CommandContext(t.Context(), "go", "list", "-deps")
	for _, pkg := range packages {
		list.Args = append(list.Args, module+pkg)
	}
	list.Stderr = t.Output()
	output, err := list.Output()
	require.NoError(t, err)
	for name, folder := range libraries {
		if slices.ContainsFunc(strings.Fields(string(output)), func(pkg string) bool { return within(pkg, folder) }) {
			names = append(names, name)
		}
	}
	return names
}

func TestProgramsLinkOnlyWhatTheyImport(t *testing.T) {
	sourceImports(t) // ties the cached result to the files that "go list" reads
	for imports, want := range map[string][]string{
		"scheduler":                               nil,
		"scheduler jobstore/sqlstore/pgstore":     {"pgx", "goose"},
		"scheduler jobstore/sqlstore/mysqlstore":  {"mysql", "goose"},
		"scheduler jobstore/sqlstore/sqlitestore": {"sqlite", "goose"},
		"scheduler/dashboard":                     nil,
		"scheduler/telemetry":                     nil,
		"scheduler/telemetry/metrics":             {"prometheus"},
		"scheduler/telemetry/tracing":             {"opentelemetry"},
	} {
		assert.ElementsMatch(t, want, linked(t, strings.Fields(imports)), "a program that imports %s", imports)
	}
}
