package importer_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/importer"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

type result struct {
	status         int
	stdout, stderr string
}

func run(t testing.TB, stdin string, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	env, root := cli.NewEnv(strings.NewReader(stdin), &stdout, &stderr), &cobra.Command{Use: "import"}
	root.AddCommand(importer.Commands(env)...)
	status := env.Execute(t.Context(), root, args)
	return result{status, stdout.String(), stderr.String()}
}

// report is an import's output: the reasons given for each key, by outcome.
type report struct {
	result
	reasons map[scheduler.AdoptOutcome]map[string]string
}

func runImport(t *testing.T, into *rig.Rig, stdin string, args ...string) report {
	t.Helper()
	r := report{run(t, stdin, append(args, "--db", into.DB.URL, "--output", "json")...), map[scheduler.AdoptOutcome]map[string]string{}}
	for line := range strings.Lines(r.stdout) {
		var finding scheduler.Adopted
		require.NoError(t, json.Unmarshal([]byte(line), &finding))
		if r.reasons[finding.Outcome] == nil {
			r.reasons[finding.Outcome] = map[string]string{}
		}
		r.reasons[finding.Outcome][finding.Key] += finding.Reason + "\n"
	}
	return r
}

func triggersOf(t *testing.T, r *rig.Rig) map[string]scheduler.Trigger {
	t.Helper()
	all := map[string]scheduler.Trigger{}
	for trigger, err := range r.Triggers().List(t.Context(), scheduler.TriggerFilter{}) {
		require.NoError(t, err)
		all[trigger.Key] = trigger
	}
	return all
}

func nextTen(t *testing.T, r *rig.Rig, key string) []time.Time {
	t.Helper()
	slots, err := r.Triggers().Preview(t.Context(), key, 10)
	require.NoError(t, err)
	for i := range slots {
		slots[i] = slots[i].UTC()
	}
	return slots
}

// eachServer runs a test on each database that Quartz's tables can be in, with the cluster's tables beside them.
func eachServer(t *testing.T, test func(*testing.T, *rig.Rig)) {
	t.Helper()
	t.Parallel()
	for _, engine := range []dbtest.Engine{dbtest.Postgres, dbtest.MariaDB, dbtest.MySQL} {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			test(t, rig.New(t, dbtest.New(t, engine)))
		})
	}
}
