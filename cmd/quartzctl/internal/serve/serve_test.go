//go:build unix

package serve_test

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/serve"
)

// call is a command that runs in the background, with its two streams in files.
type call struct {
	t              *testing.T
	stdout, stderr *os.File
	wait           func() int
	cancel         func()
}

func inFolderWith(t *testing.T, jobs string) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"QUARTZ_DB", "QUARTZ_TOKEN", "QUARTZ_READ_TOKEN"} {
		t.Setenv(name, "")
	}
	require.NoError(t, os.WriteFile("jobs.yaml", []byte("name: test\njobs:\n"+jobs), 0o600))
}

func start(t *testing.T, args ...string) *call {
	create := func() *os.File {
		file, err := os.CreateTemp(t.TempDir(), "")
		require.NoError(t, err)
		t.Cleanup(func() { _ = file.Close() })
		return file
	}
	ctx, cancel := context.WithCancel(t.Context())
	c, status := &call{t: t, stdout: create(), stderr: create(), cancel: cancel}, make(chan int, 1)
	env, root := cli.NewEnv(strings.NewReader(""), c.stdout, c.stderr), &cobra.Command{Use: "quartzctl"}
	root.AddCommand(serve.Commands(env)...)
	go func() { status <- env.Execute(ctx, root, args) }()
	c.wait = sync.OnceValue(func() int { return <-status })
	t.Cleanup(func() { c.wait() })
	return c
}

func (c *call) stop() {
	c.cancel()
	assert.Equal(c.t, cli.ExitOK, c.wait(), c.read(c.stderr))
}

func (c *call) read(stream *os.File) string {
	text, err := os.ReadFile(stream.Name())
	require.NoError(c.t, err)
	return string(text)
}

func (c *call) await(stream *os.File, pattern string) (match string) {
	c.t.Helper()
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		match = regexp.MustCompile(pattern).FindString(c.read(stream))
		assert.NotEmpty(t, match, "no %s in:\n%s%s", pattern, c.read(c.stdout), c.read(c.stderr))
	}, time.Minute, 10*time.Millisecond)
	return match
}

func (c *call) link() *url.URL {
	link, err := url.Parse(strings.TrimSpace(c.await(c.stderr, `http://\S+\n`)))
	require.NoError(c.t, err)
	return link
}

func request(t *testing.T, method string, site *url.URL, path, host, token string) (int, string) {
	r, err := http.NewRequestWithContext(t.Context(), method, "http://"+site.Host+path, nil)
	require.NoError(t, err)
	if r.Host = host; token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

func TestTheExampleFires(t *testing.T) {
	example, err := filepath.Abs("../../../../docs/examples/manifest.yaml")
	require.NoError(t, err)
	inFolderWith(t, "")
	c := start(t, "serve", example)
	c.await(c.stdout, `started job=demo/tick scheduled_at=`)
	c.await(c.stdout, `output job=demo/tick text="tick for 2`)
	c.await(c.stdout, `succeeded job=demo/report took=`)
	c.stop()
}

func TestTheLogIsSafeAndHasEachFailureOnce(t *testing.T) {
	inFolderWith(t, "- name: j\n  at: 2020-01-01\n  retries: 0\n  command: printf '\\033[2Jgone\\rforged'; exit 7\n")
	c := start(t, "serve", "jobs.yaml")
	c.await(c.stdout, `WRN failed job=j .*error="exit status 7"`)
	c.stop()
	log := c.read(c.stdout)
	assert.Equal(t, 1, strings.Count(log, "exit status 7"), log)
	assert.Contains(t, log, "forged")
	assert.NotRegexp(t, "[\x1b\r]", log)
}

func TestAWrongCallCreatesNothing(t *testing.T) {
	const good = "- {name: j, every: 1h, command: [env]}\n"
	for _, c := range []struct {
		jobs, args, token string
		status            int
		message           string
	}{
		{"- {name: j, cron: 0 0 30 2 *, command: x}\n", "serve jobs.yaml", "", 1, `jobs.yaml:3: job "j": cron: the schedule never fires`},
		{"- {name: j, http: {url: '${NOT_SET_ANYWHERE}'}}\n", "serve jobs.yaml", "", 1, "NOT_SET_ANYWHERE is not set"},
		{good, "serve other.yaml", "", 1, "no such file"},
		{good, "serve", "", 2, "1 arg"},
		{good, "serve jobs.yaml --workers 0", "", 2, "--workers"},
		{good, "serve jobs.yaml --lease 1ms", "", 2, "lease"},
		{good, "serve jobs.yaml --listen a:b:c", "", 2, "--listen"},
		{good, "serve jobs.yaml --listen :0", "short", 1, "QUARTZ_TOKEN"},
		{good, "serve jobs.yaml --verify-only", "", 1, "migrate up"},
		{good, "serve jobs.yaml --check", "", 0, ""},
		{good, "ui --listen :0", "", 1, "migrate up"},
	} {
		t.Run(c.args, func(t *testing.T) {
			inFolderWith(t, c.jobs)
			t.Setenv("QUARTZ_TOKEN", c.token)
			call := start(t, strings.Fields(c.args)...)
			assert.Equal(t, c.status, call.wait())
			assert.Contains(t, call.read(call.stderr), c.message)
			assert.NoFileExists(t, "quartz.db")
		})
	}
}

func TestTheSiteIsGuarded(t *testing.T) {
	inFolderWith(t, "- {name: j, every: 1h, command: [env]}\n")
	const reader = "a-token-that-only-reads"
	t.Setenv("QUARTZ_READ_TOKEN", reader)
	node := start(t, "serve", "jobs.yaml", "--listen", ":0", "--lease", "1m", "--allow-host", "Jobs.Example")
	node.link()
	ui := start(t, "ui", "--listen", "0", "--allow-host", "jobs.example")

	for _, c := range []*call{ui, node} {
		site := c.link()
		token := site.Query().Get("token")
		assert.Equal(t, "127.0.0.1", site.Hostname())
		for _, r := range []struct {
			method, path, host, token string
			want                      int
		}{
			{"GET", "/healthz", "any.example", "", 200},
			{"GET", "/metrics", "", "", 401},
			{"GET", "/metrics", "", token + "x", 401},
			{"GET", "/metrics", "localhost:1", token, 200},
			{"GET", "/metrics", "jobs.example", reader, 200},
			{"GET", "/metrics", "other.example", token, 403},
			{"GET", "/api/v1/jobs", "", "", 401},
			{"GET", "/api/v1/jobs", "", reader, 200},
			{"GET", "/api/v1/jobs", "other.example", token, 403},
			{"POST", "/api/v1/jobs", "", reader, 403},
			{"GET", "/", "", token, 200},
			{"GET", site.RequestURI(), "", "", 303},
		} {
			status, _ := request(t, r.method, site, r.path, r.host, r.token)
			assert.Equal(t, r.want, status, "%+v", r)
		}
		_, metrics := request(t, "GET", site, "/metrics", "", token)
		assert.Contains(t, metrics, "quartz_")
		c.stop()
		assert.NotContains(t, c.read(c.stdout), token)
	}
}

func TestAGivenTokenIsNotPrinted(t *testing.T) {
	inFolderWith(t, "- {name: j, command: [env]}\n")
	const token = "a-token-from-the-environment"
	t.Setenv("QUARTZ_TOKEN", token)
	c := start(t, "serve", "jobs.yaml", "--listen", ":0")
	for given, want := range map[string]int{token: 200, " ": 401} {
		status, _ := request(t, "GET", c.link(), "/metrics", "", given)
		assert.Equal(t, want, status)
	}
	c.stop()
	assert.NotContains(t, c.read(c.stdout)+c.read(c.stderr), token)
}
