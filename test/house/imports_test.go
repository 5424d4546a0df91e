package house

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module = "github.com/quartzite/quartzite/"
	root   = "../.."
)

// layers is the package table, top first. A package belongs to the longest folder that holds it, and
// imports only from that folder and from lower rows.
var layers = [][]string{
	{"docs"},
	{"test"},
	{"cmd/quartzctl"},
	{"scheduler/dashboard", "scheduler/telemetry", "scheduler/schedulertest"},
	{"scheduler"},
	{"scheduler/internal"},
	{"jobstore/sqlstore/urlstore"},
	{"jobstore/sqlstore/pgstore", "jobstore/sqlstore/mysqlstore", "jobstore/sqlstore/sqlitestore"},
	{"jobstore/sqlstore"},
	{"schema"},
	{"jobstore"},
	{"misfire"},
	{"trigger/calendar"},
	{"trigger"},
}

// within reports whether a package is a folder or lies below it.
func within(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

// place returns a package's folder and row in the table, or no folder.
func place(pkg string) (folder string, row int) {
	for i, layer := range layers {
		for _, candidate := range layer {
			if within(pkg, candidate) && len(candidate) > len(folder) {
				folder, row = candidate, i
			}
		}
	}
	return folder, row
}

func mayImport(from, to string) bool {
	fromFolder, fromRow := place(from)
	toFolder, toRow := place(to)
	return fromFolder != "" && toFolder != "" && (fromFolder == toFolder || fromRow < toRow)
}

// sourceImports returns the imports of each file that is not a test. It reads the files itself, so that
// it sees those of every platform, and so that "go test" does not answer from its cache once one changes.
func sourceImports(t *testing.T) map[string][]string {
	t.Helper()
	imports := map[string][]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(root, name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		imports[name] = nil
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
			imports[name] = append(imports[name], imported)
		}
		return nil
	}))
	require.Contains(t, imports, "scheduler/doc.go")
	return imports
}

func TestImportsPointDownTheTable(t *testing.T) {
	for file, imports := range sourceImports(t) {
		folder, _ := place(path.Dir(file))
		assert.NotEmpty(t, folder, "%s has no place in the package table", file)
		for _, imported := range imports {
			if pkg, ours := strings.CutPrefix(imported, module); ours {
				assert.True(t, mayImport(path.Dir(file), pkg), "%s imports %s, which is not below it", file, pkg)
			}
		}
	}
}

func TestTheTableRefusesImportsUpAndAcross(t *testing.T) {
	assert.True(t, mayImport("scheduler/internal/node", "scheduler/internal/engine"))
	assert.True(t, mayImport("scheduler/telemetry/metrics", "scheduler"))
	assert.False(t, mayImport("scheduler", "scheduler/telemetry/metrics"))
	assert.False(t, mayImport("trigger/internal/cron", "trigger/calendar"))
	assert.False(t, mayImport("jobstore/sqlstore/pgstore", "jobstore/sqlstore/mysqlstore"))
	assert.False(t, mayImport("util", "trigger"))
}
