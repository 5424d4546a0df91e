package upgrade

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/schema"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

var dialects = map[dbtest.Engine]schema.Database{
	dbtest.Postgres: schema.Postgres, dbtest.MariaDB: schema.MySQL, dbtest.MySQL: schema.MySQL, dbtest.SQLite: schema.SQLite,
}

// view is all that a client shows of the stored work.
type view struct {
	Jobs      []scheduler.Job
	Triggers  []scheduler.Trigger
	Calendars []scheduler.StoredCalendar
	Groups    []scheduler.Pause
	Runs      []scheduler.RunRecord
	Misfires  []scheduler.Misfire
}

func look(t *testing.T, r *rig.Rig) []byte {
	t.Helper()
	ctx, v := t.Context(), view{Runs: r.ListRuns(scheduler.RunFilter{})}
	var errs [6]error
	v.Jobs, errs[0] = scheduler.Collect(r.Jobs().List(ctx, scheduler.JobFilter{}))
	v.Triggers, errs[1] = scheduler.Collect(r.Triggers().List(ctx, scheduler.TriggerFilter{}))
	v.Calendars, errs[2] = scheduler.Collect(r.Calendars().List(ctx, ""))
	v.Groups, errs[3] = r.Groups().Paused(ctx)
	v.Misfires, errs[4] = scheduler.Collect(r.Misfires().List(ctx, scheduler.MisfireFilter{}))
	var text []byte
	text, errs[5] = json.MarshalIndent(v, "", " ")
	require.Equal(t, [6]error{}, errs)
	return text
}

// contains checks that got has all of want. A later release may show more fields, but not other values.
func contains(t *testing.T, path string, want, got json.RawMessage) {
	t.Helper()
	var wantFields, gotFields map[string]json.RawMessage
	var wantItems, gotItems []json.RawMessage
	switch {
	case json.Unmarshal(want, &wantFields) == nil && json.Unmarshal(got, &gotFields) == nil:
		for name, field := range wantFields {
			contains(t, path+"."+name, field, gotFields[name])
		}
	case json.Unmarshal(want, &wantItems) == nil && json.Unmarshal(got, &gotItems) == nil:
		require.Len(t, gotItems, len(wantItems), path)
		for i := range wantItems {
			contains(t, path, wantItems[i], gotItems[i])
		}
	default:
		assert.Equal(t, string(want), string(got), path)
	}
}

func TestEveryReleasedSchemaOpensWhole(t *testing.T) {
	folders, err := filepath.Glob("testdata/v*")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
			t.Parallel()
			read := func(suffix string) []byte {
				text, err := os.ReadFile(filepath.Join(folder, string(dialects[db.Engine])+suffix))
				require.NoError(t, err)
				return text
			}
			pool := db.SQL(t)
			for statement := range strings.SplitSeq(strings.TrimSuffix(string(read(".sql")), ";\n"), ";\n") {
				_, err := pool.ExecContext(t.Context(), statement)
				require.NoError(t, err, statement)
			}
			r := rig.New(t, db)
			contains(t, "", read(".json"), look(t, r))
			carriesOn(t, r)
		})
	}
}

// carriesOn checks that the work which fill left open goes on from where it stood.
func carriesOn(t *testing.T, r *rig.Rig) {
	t.Helper()
	ctx, open := t.Context(), r.ListRuns(scheduler.RunFilter{States: []scheduler.RunState{scheduler.RunWaiting, scheduler.RunRunning}})
	require.NotEmpty(t, open)
	changes, err := r.Diff(ctx, manifest("stays"))
	require.NoError(t, err)
	assert.Empty(t, changes, "a restart with the same manifest changes nothing")

	states := make(chan string, 1)
	config := scheduler.Config{Manifest: manifest("stays"), Handlers: []scheduler.Handler{work.Handle(func(ctx context.Context, run *scheduler.Run[string]) error {
		state, err := scheduler.StateOf[string](run).Load(ctx)
		if run.Job == "stateful" {
			states <- state
		}
		return err
	})}}
	config.Labels, config.Retention = []string{"gpu"}, scheduler.Retention{Successes: forever, Failures: forever}
	r.Start(config)
	for _, run := range open {
		rig.Until(t, "run "+run.FireID+" of "+run.Job+" has succeeded", func() bool {
			attempts, err := r.Runs().Attempts(ctx, run.FireID)
			require.NoError(t, err)
			return attempts[len(attempts)-1].State == scheduler.RunSucceeded
		})
	}
	require.NoError(t, r.Groups().Resume(ctx, "held/", scheduler.ResumeOptions{}))
	for _, filter := range []scheduler.RunFilter{{Job: "join"}, {Trigger: "held/1"}, {Trigger: "parked"}} {
		filter.States = []scheduler.RunState{scheduler.RunSucceeded}
		rig.Until(t, filter.Job+filter.Trigger+" has run", func() bool { return len(r.ListRuns(filter)) == 1 })
	}
	_, err = r.Jobs().Fire(ctx, "stateful", scheduler.FireOptions{})
	require.NoError(t, err)
	assert.Equal(t, "cursor", rig.Receive(t, states))
}
