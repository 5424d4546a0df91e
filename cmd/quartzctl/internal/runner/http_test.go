package runner

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
)

// serve starts a server, and makes ${name} its URL.
func serve(t *testing.T, name string, handle http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	t.Setenv(name, server.URL)
	return server
}

func TestRequest(t *testing.T) {
	requests := make(chan *http.Request, 1)
	serve(t, "SERVER", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "${KEY} is hunter2", string(body))
		requests <- r
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprint(w, "queued", strings.Repeat(".", 2*readBytes))
	})
	t.Setenv("KEY", "hunter2")
	run := startNode(t, `- {name: café, http: {url: "${SERVER}/go", headers: {authorization: "Bearer ${KEY}", Host: app}, body: "$${KEY} is ${KEY}"}}`).fire("café")

	require.Equal(t, scheduler.RunSucceeded, run.State)
	assert.True(t, strings.HasPrefix(run.Log, "HTTP 202 Accepted\nqueued."))
	assert.Less(t, len(run.Log), keptBytes+100)
	r := <-requests
	assert.Equal(t, "POST app/go", r.Method+" "+r.Host+r.URL.Path)
	for name, want := range map[string]string{
		"Authorization": "Bearer hunter2", "Idempotency-Key": run.FireID, "X-Quartz-Fire-Id": run.FireID,
		"X-Quartz-Job": "café", "X-Quartz-Attempt": "1", "X-Quartz-Node": run.Node,
	} {
		assert.Equal(t, want, r.Header.Get(name), name)
	}
}

func TestAnUnsetVariableStopsTheStart(t *testing.T) {
	_, err := New(load(t, "- name: j\n  http:\n    url: ${NOT_SET_ANYWHERE}/go"), Options{})
	assert.ErrorContains(t, err, `jobs.yaml:5: job "j": url: the environment variable NOT_SET_ANYWHERE is not set`)
}

func TestWhichStatusesAreRetried(t *testing.T) {
	serve(t, "SERVER", func(w http.ResponseWriter, r *http.Request) {
		code, _ := strconv.Atoi(r.URL.Path[1:])
		w.WriteHeader(code)
	})
	attempts := map[int]int{400: 1, 401: 1, 404: 1, 408: 2, 409: 2, 429: 2, 500: 2, 503: 2}
	var jobs strings.Builder
	for code := range attempts {
		fmt.Fprintf(&jobs, "- {name: %d, attempts: 2, backoff: 1ms, http: {url: '${SERVER}/%[1]d'}}\n", code)
	}
	n := startNode(t, jobs.String())
	for code, want := range attempts {
		run := n.fire(strconv.Itoa(code))
		assert.Equal(t, fmt.Sprint("HTTP ", code, " ", http.StatusText(code)), run.Error)
		assert.Equal(t, want, run.Attempt, code)
	}
}

func TestSecretsAreNotStored(t *testing.T) {
	server := serve(t, "SERVER", func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Query().Get("do") {
		case "cut":
			panic(http.ErrAbortHandler)
		case "bad":
			w.Header().Set("Location", "http://%"+r.URL.Path)
			w.WriteHeader(http.StatusFound)
		default:
			user, password, _ := r.BasicAuth()
			http.Error(w, fmt.Sprintln("no route", r.URL, r.URL.Query(), r.Header, user, password), http.StatusNotFound)
		}
	})
	var jobs strings.Builder
	for _, job := range []string{"cut", "bad", "see"} {
		fmt.Fprintf(&jobs, "- {name: %s, retries: 0, http: {url: 'http://me:hunter2a@%s/hook/hunter2b?key=hunter2c&do=%[1]s', headers: {X-Key: hunter2d}}}\n",
			job, server.Listener.Addr())
	}
	n := startNode(t, jobs.String())
	for _, job := range []string{"cut", "bad", "see"} {
		run := n.fire(job)
		assert.Equal(t, scheduler.RunFailed, run.State)
		assert.NotContains(t, run.Error+run.Log+n.log.String(), "hunter2")
	}
}

func TestRedirects(t *testing.T) {
	arrived := make(chan http.Header, 10)
	other := serve(t, "OTHER", func(_ http.ResponseWriter, r *http.Request) { arrived <- r.Header })
	serve(t, "SERVER", func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/here":
			http.Redirect(w, r, "/end", http.StatusTemporaryRedirect)
		case "/away":
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		case "/moved":
			http.Redirect(w, r, "/end", http.StatusMovedPermanently)
		default:
			arrived <- r.Header
		}
	})
	n := startNode(t, `
- {name: here, http: {url: "${SERVER}/here", body: hunter2, headers: &keys {Authorization: hunter2, X-Key: hunter2}}}
- {name: away, http: {url: "${SERVER}/away?key=hunter2", headers: *keys}}
- {name: away-with-body, http: {url: "${SERVER}/away", body: hunter2}}
- {name: moved, http: {url: "${SERVER}/moved", method: post}}`)

	require.Equal(t, scheduler.RunSucceeded, n.fire("here").State)
	assert.Equal(t, "hunter2", (<-arrived).Get("X-Key"))
	require.Equal(t, scheduler.RunSucceeded, n.fire("away").State)
	assert.NotContains(t, fmt.Sprint(<-arrived), "hunter2")
	assert.Contains(t, n.fire("away-with-body").Error, "would send the body to another server")
	assert.Contains(t, n.fire("moved").Error, "would turn the POST into a GET")
	assert.Empty(t, arrived)
}

func TestAnAtMostOnceRequestIsNotSentAgain(t *testing.T) {
	var requests atomic.Int32
	serve(t, "SERVER", func(http.ResponseWriter, *http.Request) {
		if requests.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	})
	n := startNode(t, `- {name: pay, at_most_once: true, http: {url: "${SERVER}", body: once}}`)
	assert.Equal(t, scheduler.RunSucceeded, n.fire("pay").State)
	assert.Equal(t, scheduler.RunFailed, n.fire("pay").State)
	assert.EqualValues(t, 2, requests.Load())
}
