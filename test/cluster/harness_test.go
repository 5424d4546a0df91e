//go:build unix

package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore/sqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
)

// patience bounds every wait. It is long, since no test asserts a speed.
const patience = 90 * time.Second

// longLease is for nodes that are never killed, so that a busy machine cannot cut one off.
const longLease = "--lease=1m"

var binDir string

func TestMain(m *testing.M) {
	if holder := os.Getenv(holderVariable); holder != "" {
		exit(holdLock(holder))
	}
	if name := os.Getenv(nodeVariable); name != "" {
		exit(serveLongJobs(name))
	}
	var err error
	if binDir, err = os.MkdirTemp("", "quartzctl"); err != nil {
		exit(err)
	}
	code := dbtest.Main(m)
	_ = os.RemoveAll(binDir)
	os.Exit(code)
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// untilInputEnds lets a process be told to stop, and keeps it from outliving the tests.
func untilInputEnds() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	return ctx
}

var buildQuartzctl = sync.OnceValues(func() (string, error) {
	const source = "../../cmd/quartzctl"
	// Listing the sources makes go test's cache depend on them.
	_ = filepath.WalkDir(source, func(string, fs.DirEntry, error) error { return nil })
	binary := filepath.Join(binDir, "quartzctl")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, source).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return binary, nil
})

// cluster is an empty database, and a folder in which its nodes run.
type cluster struct {
	*testing.T
	ctx    context.Context
	db     dbtest.DB
	dir    string
	binary string
	store  *sqlstore.Store
	client *scheduler.Client
	nodes  []*node
}

// eachEngine runs a test on all engines at once. They mostly wait, so they do not count against -parallel.
func eachEngine(t *testing.T, test func(c *cluster)) {
	t.Parallel()
	engines, err := dbtest.Selected()
	require.NoError(t, err)
	var running sync.WaitGroup
	for _, engine := range engines {
		running.Go(func() { t.Run(string(engine), func(t *testing.T) { test(newCluster(t, engine)) }) })
	}
	running.Wait()
}

func newCluster(t *testing.T, engine dbtest.Engine) *cluster {
	c := &cluster{T: t, ctx: t.Context(), db: dbtest.New(t, engine), dir: t.TempDir()}
	var err error
	c.binary, err = buildQuartzctl()
	require.NoError(t, err)
	c.store, err = urlstore.Open(c.ctx, c.db.URL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.store.Close() })
	c.client, err = scheduler.NewClient(c.store, scheduler.ClientConfig{})
	require.NoError(t, err)
	return c
}

// write saves a manifest with the given jobs, in which RECORD stands for the shell command that adds to the ledger.
func (c *cluster) write(name, jobs string) {
	text := "name: test\njobs:\n" + strings.ReplaceAll(jobs, "RECORD", record)
	require.NoError(c, os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o600))
}

func (c *cluster) quartzctl(args ...string) *exec.Cmd {
	cmd := exec.Command(c.binary, args...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), "QUARTZ_DB="+c.db.URL)
	return cmd
}

// list runs one of quartzctl's listings.
func list[T any](c *cluster, noun string) []T {
	cmd := c.quartzctl(noun, "list", "--output", "json")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	require.NoError(c, err, stderr.String())
	return decodeLines[T](c, output)
}

func decodeLines[T any](c *cluster, text []byte) (items []T) {
	for line := range bytes.Lines(text) {
		if bytes.HasSuffix(line, []byte("\n")) { // the last may be half written
			var item T
			require.NoError(c, json.Unmarshal(line, &item), "%s", line)
			items = append(items, item)
		}
	}
	return items
}

func (c *cluster) await(what string, done func() bool) {
	c.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(50 * time.Millisecond) {
		require.True(c, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

// process is killed when its test ends.
type process struct {
	c      *cluster
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

func (c *cluster) spawn(name string, cmd *exec.Cmd) *process {
	p := &process{c: c, cmd: cmd, log: filepath.Join(c.dir, name+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	require.NoError(c, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(c, cmd.Start())
	go func() {
		defer close(p.exited)
		_ = cmd.Wait()
	}()
	c.Cleanup(func() {
		if p.kill(); c.Failed() {
			text := p.output()
			c.Logf("the log of %s ends:\n%s", name, text[max(0, len(text)-2500):])
		}
	})
	return p
}

// spawnSelf starts the test binary in the role that a variable stands for.
func (c *cluster) spawnSelf(variable, name string) (p *process, input io.Closer) {
	self, err := os.Executable()
	require.NoError(c, err)
	cmd := exec.Command(self)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), variable+"="+name, "QUARTZ_DB="+c.db.URL)
	input, err = cmd.StdinPipe()
	require.NoError(c, err)
	return c.spawn(name, cmd), input
}

func (p *process) output() []byte {
	text, err := os.ReadFile(p.log)
	require.NoError(p.c, err)
	return text
}

// kill sends SIGKILL to the process alone, and not to its children.
func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

func (p *process) signal(signal syscall.Signal) { require.NoError(p.c, p.cmd.Process.Signal(signal)) }

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) awaitSuccess() {
	p.c.Helper()
	p.c.await("a process to exit", p.hasExited)
	require.Zero(p.c, p.cmd.ProcessState.ExitCode())
}

type node struct {
	*process
	name, id string
}

func (n *node) stop() {
	n.signal(syscall.SIGTERM)
	n.awaitSuccess()
}

type logLine struct {
	Time        time.Time `json:"time"`
	Message     string    `json:"msg"`
	Node        string    `json:"node"`
	Job         string    `json:"job"`
	FireID      string    `json:"fire_id"`
	ScheduledAt time.Time `json:"scheduled_at"`
}

func (n *node) logged(message string) []logLine {
	return slices.DeleteFunc(decodeLines[logLine](n.c, n.output()), func(l logLine) bool { return l.Message != message })
}

// serve starts quartzctl serve for each of some names.
func (c *cluster) serve(file, names string, flags ...string) {
	c.Helper()
	c.addNodes(names, func(name string) *process {
		return c.spawn(name, c.quartzctl(append([]string{"serve", file, "--name", name, "--output", "json"}, flags...)...))
	})
}

// addNodes starts a node for each of some names, all at once, and waits until they are firing.
func (c *cluster) addNodes(names string, spawn func(name string) *process) {
	c.Helper()
	first := len(c.nodes)
	for name := range strings.FieldsSeq(names) {
		c.nodes = append(c.nodes, &node{process: spawn(name), name: name})
	}
	for _, n := range c.nodes[first:] {
		c.await("node "+n.name+" to start", func() bool { return len(n.logged("serving")) > 0 || n.hasExited() })
		require.False(c, n.hasExited())
		n.id = n.logged("serving")[0].Node
	}
}

// node finds a node by its name or id.
func (c *cluster) node(name string) *node {
	i := slices.IndexFunc(c.nodes, func(n *node) bool { return n.name == name || n.id == name })
	require.GreaterOrEqual(c, i, 0, "there is no node %s", name)
	return c.nodes[i]
}

func (c *cluster) fire(job string) string {
	id, err := c.client.Jobs().Fire(c.ctx, job, scheduler.FireOptions{})
	require.NoError(c, err)
	return id
}

func (c *cluster) wait(fireID string) scheduler.RunRecord {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	run, err := c.client.Runs().Wait(ctx, fireID)
	require.NoError(c, err)
	return run
}

// states returns how each attempt at a firing has gone.
func (c *cluster) states(fireID string) (states []scheduler.RunState) {
	attempts, err := c.client.Runs().Attempts(c.ctx, fireID)
	require.NoError(c, err)
	for _, attempt := range attempts {
		states = append(states, attempt.State)
	}
	return states
}
