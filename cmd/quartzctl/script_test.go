package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
)

type withDatabases struct{ *testing.M }

func (m withDatabases) Run() int { return dbtest.Main(m.M) }

func TestMain(m *testing.M) { testscript.Main(withDatabases{m}, map[string]func(){"quartzctl": main}) }

func TestOffline(t *testing.T) { runScripts(t, "testdata/offline", func(*testscript.Env) {}) }

// TestDatabase gives each script the empty databases QUARTZ_DB, on the engine, and OTHER_DB, on SQLite.
func TestDatabase(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, first dbtest.DB) {
		runScripts(t, "testdata/database", func(env *testscript.Env) {
			env.Setenv("QUARTZ_DB", dbtest.New(env.T().(testing.TB), first.Engine).URL)
			env.Setenv("OTHER_DB", "sqlite:"+env.WorkDir+"/other.db")
		})
	})
}

func runScripts(t *testing.T, dir string, setup func(*testscript.Env)) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			setup(env)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "until": until, "capture": capture, "fix": fix, "node": startNode, "stopnode": stop, "lock": holdLock,
		},
	})
}

func quartzctl(ts *testscript.TestScript, args ...string) int {
	err := ts.Exec("quartzctl", args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

// exits STATUS ARGS... runs quartzctl, and checks its exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if status := quartzctl(ts, args[1:]...); strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d", status)
	}
}

// until PATTERN ARGS... runs quartzctl until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if quartzctl(ts, args[1:]...); pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("the output never matched")
}

// capture NAME PATTERN sets a variable to the pattern's group in the last output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match")
	}
	ts.Setenv(args[0], match[1])
}

// fix CAUSE ARGS... waits until "triggers explain" finds a cause, and runs the command that it names.
func fix(ts *testscript.TestScript, _ bool, args []string) {
	until(ts, false, slices.Concat([]string{`"cause":"` + args[0] + `"`, "triggers", "explain", "--output=json"}, args[1:]))
	var explanation scheduler.Explanation
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &explanation))
	if len(explanation.Fix) == 0 {
		ts.Fatalf("it names no command")
	}
	exits(ts, false, append([]string{"0"}, explanation.Fix...))
}

// stoppers holds the function that stops each script's node, by its working folder.
var stoppers sync.Map

// node NAME WORKERS starts a node with a handler for each way that a run can go.
func startNode(ts *testscript.TestScript, _ bool, args []string) {
	workers, err := strconv.Atoi(args[1])
	ts.Check(err)
	ctx, cancel := context.WithCancel(context.Background())
	type run = scheduler.Run[map[string]string]
	kind := scheduler.NewKind[map[string]string]
	store, err := urlstore.Open(ctx, ts.Getenv("QUARTZ_DB"))
	ts.Check(err)
	node, err := scheduler.NewNode(store, scheduler.Config{
		Name: args[0], Workers: workers, Drain: time.Millisecond, Logger: slog.New(slog.DiscardHandler),
		Timing: scheduler.Timing{Poll: 50 * time.Millisecond, CheckIn: 200 * time.Millisecond},
		Handlers: []scheduler.Handler{
			kind("echo").Handle(func(_ context.Context, r *run) error {
				_, err := fmt.Fprintln(r.Output(), "said:", r.Args["say"])
				return err
			}),
			kind("fail").Handle(func(_ context.Context, r *run) error {
				fmt.Fprintf(r.Output(), "attempt %d \x1b]0;title\a\u009b2J\r\n", r.Attempt)
				return errors.New("no \x1b[31mluck\nsecond line")
			}),
			kind("panic").Handle(func(context.Context, *run) error { panic("out of cheese") }),
			kind("block").Handle(func(ctx context.Context, _ *run) error {
				<-ctx.Done()
				return ctx.Err()
			}),
		},
	})
	ts.Check(err)
	var running sync.WaitGroup
	running.Go(func() { _ = node.Run(ctx) }) // a node that cannot start is never ready
	stop := sync.OnceFunc(func() { cancel(); running.Wait(); store.Close() })
	ts.Defer(stop)
	stoppers.Store(ts.Getenv("WORK"), stop)
	select {
	case <-node.Ready():
		ts.Setenv("NODE", node.ID())
	case <-time.After(rig.Patience):
		ts.Fatalf("the node did not start")
	}
}

// stopnode stops the last node that was started.
func stop(ts *testscript.TestScript, _ bool, _ []string) {
	stop, _ := stoppers.Load(ts.Getenv("WORK"))
	stop.(func())()
}

// lock NAME takes a lock, which its minimum hold keeps for an hour.
func holdLock(ts *testscript.TestScript, _ bool, args []string) {
	ctx := context.Background()
	store, err := urlstore.Open(ctx, ts.Getenv("QUARTZ_DB"))
	ts.Check(err)
	defer store.Close()
	client, err := scheduler.NewClient(store, scheduler.ClientConfig{})
	ts.Check(err)
	ts.Check(client.Locks().Do(ctx, args[0], scheduler.LockOptions{MinHold: time.Hour}, func(context.Context, int64) error { return nil }))
}
