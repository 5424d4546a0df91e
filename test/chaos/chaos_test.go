//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/test/dbtest"
)

func TestMain(m *testing.M) {
	becomeNodeIfAsked()
	os.Exit(dbtest.Main(m))
}

// TestShortRun uses this test program for the nodes, so they run under the race detector if it does. It
// does not skew their clocks, which would take a second build of everything.
func TestShortRun(t *testing.T) {
	program, err := os.Executable()
	require.NoError(t, err)
	// Unlike parallel tests, of which only one per core runs at once, these mostly wait.
	var runs sync.WaitGroup
	for _, engine := range []dbtest.Engine{dbtest.Postgres, dbtest.MySQL, dbtest.MariaDB, dbtest.SQLite} {
		runs.Go(func() { t.Run(string(engine), func(t *testing.T) { shortRun(t, engine, program) }) })
	}
	runs.Wait()
}

func shortRun(t *testing.T, engine dbtest.Engine, program string) {
	const seed = 25 // it draws a kill, a long freeze, a long partition, dropped replies, a deploy and the database's death
	s := &stage{server: dbtest.NewServer(t, engine, dbtest.Options{}), settings: settings{
		engine: engine, seed: seed, duration: 12 * time.Second, lease: 2 * time.Second, pace: time.Second, faultGap: 500 * time.Millisecond,
		patience: 90 * time.Second, bulk: 20, program: program, folder: t.TempDir(),
	}}
	defer s.close()
	defer func() {
		if t.Failed() {
			showLogs(t, s.folder)
		}
	}()
	require.NoError(t, s.open(t.Context()))
	report, err := s.runFaults(t.Context(), t.Output())
	require.NoError(t, err)
	t.Logf("%+v", report)
	assert.Zero(t, report.Violations)
	assert.Positive(t, report.Firings)
	assert.Positive(t, report.Faults)
}

func showLogs(t *testing.T, folder string) {
	const tail = 60
	paths, _ := filepath.Glob(filepath.Join(folder, "*.log"))
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		lines := strings.Split(string(text), "\n")
		t.Logf("%s:\n%s", filepath.Base(path), strings.Join(lines[max(0, len(lines)-tail):], "\n"))
	}
}
