package main

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
)

func TestEveryClientCallIsTimed(t *testing.T) {
	b := newBench(t.Context(), "sqlite:"+filepath.Join(t.TempDir(), "bench.db"), settings{kinds: 1}, false)
	t.Cleanup(func() { assert.NoError(t, b.db.Close()) })
	timed := map[string]bool{"Export": true, "ForceExport": true, "Import": true} // by the dump workload
	for _, c := range b.clientCalls(t.Context(), 100, subjects{}) {
		name := strings.Fields(c.name)[0]
		dot := strings.Index(name, ".") + 1
		for method := range strings.SplitSeq(name[dot:], "+") {
			timed[name[:dot]+method] = true
		}
	}
	for method := range reflect.TypeFor[*scheduler.Client]().Methods() {
		if part := method.Type.Out(0); part.Name() == method.Name && method.Type.NumOut() == 1 {
			for call := range part.Methods() {
				assert.True(t, timed[method.Name+"."+call.Name], "%s.%s is not timed", method.Name, call.Name)
			}
		} else {
			assert.True(t, timed[method.Name], "%s is not timed", method.Name)
		}
	}
}

func TestEveryCommandIsTimed(t *testing.T) {
	accounted := []string{
		"next", "version", "migrate sql", "import crontab", // need no database
		"export", "import dump", "import quartz", "serve", "ui", // see ../README.md
	}
	for _, line := range commandLines {
		accounted = append(accounted, commandName.FindString(line))
	}
	reference, err := os.ReadFile("../../../docs/commands.md")
	require.NoError(t, err)
	var all []string
	for _, heading := range regexp.MustCompile(`(?m)^## ([a-z -]+)`).FindAllSubmatch(reference, -1) {
		all = append(all, string(heading[1]))
	}
	assert.ElementsMatch(t, all, accounted)
}
