package docs_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func TestCommandsAndManifestsAreValid(t *testing.T) {
	t.Parallel()
	dependOnSource(t)
	ctl := buildDryRun(t)
	eachPage(t, func(t *testing.T, p page) { assert.NoError(t, ctl.check(p)) })

	t.Run("examples", func(t *testing.T) {
		for _, path := range glob(t, "examples/*.yaml") {
			assert.NoError(t, ctl.check(sample("yaml", string(read(t, path)))), path)
		}
	})
	t.Run("alerts", func(t *testing.T) {
		rules := regexp.MustCompile(`\{\{.*?\}\}`).ReplaceAllString(string(read(t, "alerts.yaml")), "failed")
		checks := regexp.MustCompile(`quartzctl [^"\n]*`).FindAllString(rules, -1)
		require.NotEmpty(t, checks)
		assert.NoError(t, ctl.check(sample("sh", checks...)))
	})
	t.Run("faults are found", func(t *testing.T) {
		for _, p := range []page{
			sample("sh", "quartzctl triggers lits"),
			sample("sh", "A=b ./quartzctl status \\\n --missing | cat"),
			sample("sh", `echo "$(quartzctl triggers explain)"`),
			sample("console", "$ quartzctl missing\nits output"),
			sample("yaml", "name: ops\njobs:\n  - {name: a, cron: never, command: [ls]}"),
			sample("yaml", "jobs:\n  - {name: a, evry: 1s, command: [ls]}"),
		} {
			assert.Error(t, ctl.check(p), "%s", p.source)
		}
	})
}

// dryRun is the path of a quartzctl that runs nothing. See testdata/dryrun.go.
type dryRun string

func buildDryRun(t *testing.T) dryRun {
	t.Helper()
	dir := t.TempDir()
	binary, overlayFile := filepath.Join(dir, "quartzctl.exe"), filepath.Join(dir, "overlay.json")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {"../cmd/quartzctl/zz_dryrun.go": "testdata/dryrun.go"}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlayFile, overlay, 0o644))
	output, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", overlayFile, "-ldflags=-s -w", "-o", binary, "../cmd/quartzctl").CombinedOutput()
	require.NoError(t, err, "%s", output)
	// Only the added file knows this command, so no line of the manual reaches a binary that would run it.
	require.NoError(t, dryRun(binary).checkManifest("name: ops\njobs: [{name: a, every: 1s, command: [ls]}]"))
	return dryRun(binary)
}

func (d dryRun) run(input string, args ...string) error {
	command := exec.Command(string(d), args...)
	// Under the race detector a program otherwise sleeps for a second as it exits.
	command.Env, command.Stdin = append(os.Environ(), "GORACE=atexit_sleep_ms=0"), strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("quartzctl %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return nil
}

func (d dryRun) check(p page) error {
	var errs []error
	for _, b := range p.blocks("yaml", "sh", "console") {
		var err error
		switch b.language {
		case "yaml":
			err = d.checkManifest(b.text)
		case "sh":
			err = d.checkScript(b.text)
		case "console":
			err = d.checkScript(typed(b.text))
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", b, err))
		}
	}
	return errors.Join(errs...)
}

// checkManifest passes over YAML that has no jobs. The files that a manifest names are looked for in examples.
func (d dryRun) checkManifest(text string) error {
	if !regexp.MustCompile(`(?m)^jobs:`).MatchString(text) {
		return nil
	}
	return d.run(text, "check-manifest", "examples/snippet.yaml")
}

// typed returns the commands of a terminal session, without their output.
func typed(session string) string {
	var script strings.Builder
	for _, match := range regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*\n)`).FindAllStringSubmatch(session, -1) {
		script.WriteString(match[1])
	}
	return script.String()
}

func (d dryRun) checkScript(script string) error {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return err
	}
	// Variables and substitutions stand for a word, and nothing in them is run.
	const word = "1"
	config := &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if name == "IFS" {
				return " "
			}
			return word
		}),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
			_, err := io.WriteString(w, word)
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return word, nil },
	}
	var errs []error
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && path.Base(call.Args[0].Lit()) == "quartzctl" {
			args, err := expand.Fields(config, call.Args[1:]...)
			errs = append(errs, err, d.run("", args...))
		}
	}
	return errors.Join(errs...)
}
