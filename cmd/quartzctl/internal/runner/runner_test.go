package runner

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/manifest"
	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/scheduler"
)

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func load(tb testing.TB, jobs string) *manifest.File {
	path := filepath.Join(tb.TempDir(), "jobs.yaml")
	require.NoError(tb, os.WriteFile(path, []byte("name: test\njobs:\n"+jobs), 0o600))
	file, err := manifest.Load(path)
	require.NoError(tb, err)
	return file
}

func newRunner(tb testing.TB, jobs string) (*Runner, *manifest.File, *syncBuffer) {
	file, log := load(tb, jobs), &syncBuffer{}
	r, err := New(file, Options{Logger: slog.New(slog.NewTextHandler(log, nil)), Lease: 5 * time.Second, SinceCheckIn: func() time.Duration { return 0 }})
	require.NoError(tb, err)
	tb.Cleanup(r.Close)
	return r, file, log
}

type testNode struct {
	t      *testing.T
	client *scheduler.Client
	log    *syncBuffer
}

func startNode(t *testing.T, jobs string) *testNode {
	r, file, log := newRunner(t, jobs)
	store, err := urlstore.Open(t.Context(), "sqlite:"+filepath.Join(t.TempDir(), "test.db"))
	require.NoError(t, err)
	node, err := scheduler.NewNode(store, scheduler.Config{
		Manifest: file.Manifest(), Handlers: []scheduler.Handler{r.Handler()}, Logger: slog.New(slog.DiscardHandler),
		Timing: scheduler.Timing{Lease: time.Minute, Poll: 20 * time.Millisecond},
	})
	require.NoError(t, err)
	stopped := make(chan error, 1)
	go func() { stopped <- node.Run(t.Context()) }()
	select {
	case <-node.Ready():
	case err := <-stopped:
		require.NoError(t, err)
	}
	t.Cleanup(func() {
		assert.NoError(t, <-stopped)
		assert.NoError(t, store.Close())
	})
	client, err := scheduler.NewClient(store, scheduler.ClientConfig{})
	require.NoError(t, err)
	return &testNode{t, client, log}
}

// fire runs a job to its end, with arguments that must make no difference.
func (n *testNode) fire(job string) scheduler.RunRecord {
	ctx, cancel := context.WithTimeout(n.t.Context(), time.Minute)
	defer cancel()
	id, err := n.client.Jobs().Fire(ctx, job, scheduler.FireOptions{Args: json.RawMessage(`{"command":["false"],"url":"nowhere"}`)})
	require.NoError(n.t, err)
	run, err := n.client.Runs().Wait(ctx, id)
	require.NoError(n.t, err)
	return run
}
