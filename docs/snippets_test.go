package docs_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/packages"
)

// A block of Go is a whole file, or declarations, or statements that could stand in a function that returns
// an error. The last two need no imports, may leave variables unused, and may use these variables and
// whatever earlier blocks of the page declare.
const given = `package snippet
var (
	ctx    context.Context
	client *scheduler.Client
	store  *sqlstore.Store
	node   *scheduler.Node
	db     *sql.DB
	tx     %s
	err    error
)`

// importable is what snippets may use. Of two packages with one name, the later wins.
var importable = []string{
	"std", "crypto/rand", "html/template", "encoding/json",
	"github.com/jackc/pgx/v5", "github.com/jackc/pgx/v5/pgxpool", "github.com/jackc/pgx/v5/stdlib", "github.com/go-sql-driver/mysql",
	"github.com/prometheus/client_golang/prometheus", "go.opentelemetry.io/otel", "golang.org/x/sync/errgroup",
	"github.com/stretchr/testify/assert", "github.com/stretchr/testify/require",
	"../trigger/...", "../misfire/...", "../jobstore/...", "../schema/...", "../scheduler/...",
}

func TestGoCompiles(t *testing.T) {
	t.Parallel()
	dependOnSource(t)
	lib := loadLibrary(t)
	eachPage(t, func(t *testing.T, p page) { assert.NoError(t, lib.check(p)) })

	t.Run("faults are found", func(t *testing.T) {
		assert.NoError(t, lib.check(sample("go",
			"type Report struct{}", `kind := scheduler.NewKind[Report]("report")`, "kind := kind.Name()\nreturn errors.New(kind)",
			"client.WithTx(pgstore.Tx(tx))", "client.WithTx(mysqlstore.Tx(tx))")))
		for code, fault := range map[string]string{
			"\nclient.Missing()":                   "sample.md:3",
			"type T struct{ scheduler.Missing }":   "undefined: scheduler.Missing",
			"client.Jobs().Get(ctx, …)":            "illegal character",
			"return 1":                             "does not implement error",
			"package main\nvar _ = time.Now()":     "undefined: time",
			"package main\nfunc main() { x := 1 }": "declared and not used",
		} {
			assert.ErrorContains(t, lib.check(sample("go", code)), fault)
		}
	})
}

// library holds compiled packages by path, and the path of each name.
type library struct {
	packages map[string]*types.Package
	paths    map[string]string
}

func loadLibrary(t *testing.T) library {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Mode: packages.NeedName | packages.NeedTypes}, importable...)
	require.NoError(t, err)
	require.Zero(t, packages.PrintErrors(loaded))
	lib := library{map[string]*types.Package{}, map[string]string{}}
	for _, pkg := range loaded {
		if !strings.Contains(pkg.PkgPath, "internal") && !strings.HasPrefix(pkg.PkgPath, "vendor/") {
			lib.packages[pkg.PkgPath] = pkg.Types
			if rank(pkg.PkgPath) >= rank(lib.paths[pkg.Name]) {
				lib.paths[pkg.Name] = pkg.PkgPath
			}
		}
	}
	return lib
}

// rank prefers this module's packages, and then those that importable names.
func rank(path string) int {
	if strings.Contains(path, "/quartzite/") {
		return len(importable)
	}
	return slices.Index(importable, path)
}

func (l library) Import(path string) (*types.Package, error) {
	if pkg := l.packages[path]; pkg != nil {
		return pkg, nil
	}
	return nil, errors.New("it is not listed as importable")
}

var packageClause = regexp.MustCompile(`(?m)^package \w+`)

func (l library) check(p page) error {
	var errs []error
	var sources []string
	statements, depth := "", 0
	for _, b := range p.blocks("go") {
		code := fmt.Sprintf("\n//line %s:%d\n%s", b.path, b.line, b.text)
		if packageClause.MatchString(b.text) {
			errs = append(errs, l.compile([]string{code}, false)...)
		} else if syntaxError("package snippet"+code) == nil {
			sources = append(sources, "package snippet"+code)
		} else if err := syntaxError("package snippet; func _() {" + code + "}"); err != nil {
			errs = append(errs, err)
		} else {
			// Each block is nested in the one before, so that it can both use and redeclare its names.
			statements, depth = statements+"{"+code, depth+1
		}
	}
	sources = append(sources, "package snippet; func _() error {"+statements+strings.Repeat("}", depth)+"; return nil }")

	// tx is of whichever type a line needs, so a fault counts only if its line has one with both.
	withSQL := l.compile(append(sources, fmt.Sprintf(given, "*sql.Tx")), true)
	withPgx := l.compile(append(sources, fmt.Sprintf(given, "pgx.Tx")), true)
	line := func(err error) string { return strings.SplitN(err.Error(), " ", 2)[0] }
	for _, fault := range withSQL {
		if slices.ContainsFunc(withPgx, func(other error) bool { return line(other) == line(fault) }) {
			errs = append(errs, fault)
		}
	}
	return errors.Join(errs...)
}

func syntaxError(source string) error {
	_, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	return err
}

// compile type-checks the files of one package.
func (l library) compile(sources []string, fragments bool) (errs []error) {
	positions := token.NewFileSet()
	var files []*ast.File
	for _, source := range sources {
		file, err := parser.ParseFile(positions, "", source, parser.SkipObjectResolution)
		if err != nil {
			return []error{err}
		}
		if files = append(files, file); fragments {
			l.addImports(positions, file)
		}
	}
	unused := regexp.MustCompile(`(declared|imported.*) and not used`)
	config := types.Config{Importer: l, Error: func(err error) {
		if !fragments || !unused.MatchString(err.Error()) {
			errs = append(errs, err)
		}
	}}
	_, _ = config.Check("snippet", positions, files, nil) // config.Error has heard every error
	return errs
}

// addImports imports each package whose name stands before a dot. A local variable of that name hides it.
func (l library) addImports(positions *token.FileSet, file *ast.File) {
	var paths []string
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if path := l.paths[types.ExprString(selector.X)]; path != "" {
				paths = append(paths, path)
			}
		}
	}
	for _, path := range paths {
		astutil.AddImport(positions, file, path)
	}
}
