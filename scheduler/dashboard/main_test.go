package dashboard_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/dashboard"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

const (
	operatorToken = "operator-token-0123456789"
	viewerToken   = "viewer-token-0123456789"
	mount         = "/ops/quartz"
	markup        = `<b id="stored">"it's" & </textarea></title></b>`
)

var (
	awkwardKeys = []string{"a/b", "a b", "a//b/", "/a", "a/../b", "50%", "%2F", "a?b=c&d", "a#b", "a+b", "-", ".", "..", "/", "größe/日本", "x/pause", markup}

	// work fails with its argument, waits to be stopped if that is "hang", and succeeds if it is empty.
	work   = scheduler.NewKind[string]("work")
	yearly = trigger.Cron("0 0 1 6 *")
)

// site is a dashboard with tokens, mounted under a path on a real server.
type site struct {
	*rig.Rig
	t    *testing.T
	base string // ends in a slash
}

func sqliteRig(t *testing.T) *rig.Rig {
	t.Helper()
	return rig.New(t, dbtest.New(t, dbtest.SQLite))
}

func newSite(t *testing.T, r *rig.Rig) *site {
	t.Helper()
	mux := http.NewServeMux()
	mux.Handle(mount+"/", http.StripPrefix(mount, newHandler(t, r.Client, dashboard.Config{Auth: dashboard.Tokens(operatorToken, viewerToken), Title: "staging"})))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return &site{r, t, server.URL + mount + "/"}
}

func newHandler(t *testing.T, client *scheduler.Client, config dashboard.Config) http.Handler {
	t.Helper()
	config.Logger = cmp.Or(config.Logger, slog.New(slog.NewTextHandler(t.Output(), nil)))
	handler, err := dashboard.New(client, config)
	require.NoError(t, err)
	return handler
}

func (s *site) startNode(jobs ...scheduler.Job) *rig.Node {
	return s.Start(scheduler.Config{
		Manifest: scheduler.Manifest{Name: "app", Jobs: jobs},
		Timing:   scheduler.Timing{Lease: rig.Patience},
		Handlers: []scheduler.Handler{work.Handle(func(ctx context.Context, run *scheduler.Run[string]) error {
			run.Logger().Info("logged " + run.Args)
			switch run.Args {
			case "":
				return nil
			case "hang":
				<-ctx.Done()
			}
			return scheduler.Permanent(errors.New(run.Args))
		})},
	})
}

// populate stores one of everything, with markup wherever users can put text, and returns a failed firing.
func (s *site) populate() (fireID string) {
	t, ctx := s.t, s.t.Context()
	s.startNode(work.Job("declared", "", scheduler.JobOptions{}, scheduler.Trigger{Schedule: yearly}))
	require.NoError(t, s.Calendars().Put(ctx, markup, calendar.Annual("12-25")))
	require.NoError(t, s.Jobs().Create(ctx, work.Job(markup, markup, scheduler.JobOptions{Description: markup, Timeout: time.Hour, After: []string{"declared"}},
		scheduler.Trigger{Schedule: yearly, Description: markup, Calendar: markup, Jitter: time.Second})))
	fireID, err := s.Triggers().Fire(ctx, markup, scheduler.FireOptions{})
	require.NoError(t, err)
	s.AwaitRuns(1, scheduler.RunFailed)
	_, err = s.Groups().Pause(ctx, "<b", markup)
	require.NoError(t, err)
	s.misfire("missed" + markup)
	s.holdLock(markup)
	return fireID
}

// misfire records a missed slot, by changing the schedule of a trigger that is overdue for want of a node.
func (s *site) misfire(key string) {
	idle := scheduler.NewKind[string]("unhandled")
	require.NoError(s.t, s.Triggers().Create(s.t.Context(), idle.Trigger(key, "", trigger.At(time.Now().Add(-10*time.Second)))))
	require.NoError(s.t, s.Triggers().Put(s.t.Context(), idle.Trigger(key, "", yearly)))
}

// holdLock returns a channel that is closed when the holder has let go.
func (s *site) holdLock(name string) <-chan struct{} {
	held, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		_ = s.Locks().Do(s.t.Context(), name, scheduler.LockOptions{Holder: name, Lease: 20 * time.Second}, func(ctx context.Context, _ int64) error {
			close(held)
			<-ctx.Done()
			return nil
		})
	}()
	s.t.Cleanup(func() { <-done })
	rig.Receive(s.t, held)
	return done
}

func (s *site) trigger(key string) scheduler.Trigger {
	s.t.Helper()
	stored, err := s.Triggers().Get(s.t.Context(), key)
	require.NoError(s.t, err)
	return stored
}

type reply struct {
	status int
	header http.Header
	body   string
	url    *url.URL // after redirects
}

func (s *site) send(token, method, address, contentType, body string) reply {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.base+address, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return reply{response.StatusCode, response.Header, string(text), response.Request.URL}
}

func (s *site) open(address string) reply {
	s.t.Helper()
	return s.send(operatorToken, http.MethodGet, address, "", "")
}

func (s *site) post(address string, form url.Values) reply {
	s.t.Helper()
	return s.send(operatorToken, http.MethodPost, address, "application/x-www-form-urlencoded", form.Encode())
}
