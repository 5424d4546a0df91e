package telemetry_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/telemetry"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
)

// faultyStore puts a fault in place of check-ins, or of all other work, while it is on.
type faultyStore struct {
	jobstore.Store
	checkIns bool
	fault    func(context.Context) error
	on       atomic.Bool
}

func (s *faultyStore) Do(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	if s.on.Load() && s.checkIns == (access.Mode == jobstore.Reserved) {
		return s.fault(ctx)
	}
	return s.Store.Do(ctx, access, fn)
}

func TestHealthz(t *testing.T) {
	fail := func(context.Context) error { return errors.New("password authentication failed for user app") }
	hang := func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
	for name, store := range map[string]*faultyStore{
		"check-ins fail": {checkIns: true, fault: fail}, "check-ins hang": {checkIns: true, fault: hang},
		"loops fail": {fault: fail}, "loops hang": {fault: hang},
	} {
		t.Run(name, func(t *testing.T) {
			db := dbtest.New(t, dbtest.SQLite)
			synctest.Test(t, func(t *testing.T) {
				store.Store = rig.New(t, db).Store()
				idle := scheduler.NewKind[int]("idle").Handle(func(context.Context, *scheduler.Run[int]) error { return nil })
				node, err := scheduler.NewNode(store, scheduler.Config{Handlers: []scheduler.Handler{idle}, Logger: slog.New(slog.DiscardHandler)})
				require.NoError(t, err)
				expect := func(when string, status int, body string) {
					response := httptest.NewRecorder()
					telemetry.Healthz(node).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/healthz", nil))
					assert.Equal(t, status, response.Code, when)
					assert.Equal(t, body, response.Body.String(), when)
				}
				expect("before the start", http.StatusServiceUnavailable, "unhealthy\n")

				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				done := make(chan error, 1)
				go func() { done <- node.Run(ctx) }()
				rig.Receive(t, node.Ready())
				expect("once ready", http.StatusOK, "ok\n")

				store.on.Store(true)
				time.Sleep(time.Minute)
				expect("during the fault", http.StatusServiceUnavailable, "unhealthy\n")

				store.on.Store(false)
				time.Sleep(time.Minute)
				expect("after the fault", http.StatusOK, "ok\n")

				stop()
				require.NoError(t, <-done)
				expect("after the stop", http.StatusServiceUnavailable, "unhealthy\n")
			})
		})
	}
}
