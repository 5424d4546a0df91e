package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

// exchanges are in order: each sees what the earlier ones stored.
var exchanges = []struct {
	method, path, body string
	status             int
	reply              string
}{
	{"GET", "/preview?schedule=" + url.QueryEscape("0 9 * * mon-fri in Europe/Berlin"), "", 200, `Monday to Friday, Europe/Berlin","next":["20`},
	{"GET", "/preview?schedule=" + url.QueryEscape("0 25 * * *"), "", 400, "hour"},
	{"GET", "/preview", "", 400, "schedule"},
	{"PUT", "/tenants/acme", `{"schedule": "0,5 9 * * *"}`, 400, "5m0s apart"},
	{"PUT", "/tenants/acme", `{"schedule": "0 0 30 2 *"}`, 400, "never fires"},
	{"PUT", "/tenants/acme", `{"schedule": `, 400, "body"},
	{"PUT", "/tenants/a%00b", `{"schedule": "@yearly"}`, 400, "key"},
	{"GET", "/tenants/acme", "", 404, "digest/acme"},
	{"PUT", "/tenants/acme", `{"schedule": "0 9 1 1 *"}`, 200, `"version":1`},
	{"PUT", "/tenants/acme", `{"schedule": "0 8 1 1 *"}`, 409, "exists"},
	{"PUT", "/tenants/acme", `{"schedule": "0 10 1 1 *", "version": 1}`, 200, `"version":2`},
	{"PUT", "/tenants/acme", `{"schedule": "0 11 1 1 *", "version": 1}`, 409, "version"},
	{"GET", "/tenants/acme", "", 200, `"schedule":"0 10 1 1 *"`},
	{"PUT", "/tenants/globex", `{"schedule": "every 24h"}`, 200, `"tenant":"globex"`},
	{"GET", "/tenants", "", 200, `[{"tenant":"acme"`},
	{"GET", "/tenants?after=acme", "", 200, `[{"tenant":"globex"`},
	{"DELETE", "/tenants/acme", "", 200, "{}"},
	{"DELETE", "/tenants/acme", "", 404, "digest/acme"},
}

func TestTenantsEditTheirSchedules(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		t.Parallel()
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		sent, served := make(chan string, 10), make(chan error, 1)
		go func() {
			served <- serve(t.Context(), db.URL, listener, func(_ context.Context, run *scheduler.Run[digest]) error {
				sent <- run.Args.Tenant
				return nil
			})
		}()
		t.Cleanup(func() { assert.NoError(t, <-served) })

		for _, e := range exchanges {
			request, err := http.NewRequestWithContext(t.Context(), e.method, "http://"+listener.Addr().String()+e.path, strings.NewReader(e.body))
			require.NoError(t, err)
			response, err := http.DefaultClient.Do(request)
			require.NoError(t, err)
			reply, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			assert.Equal(t, e.status, response.StatusCode, "%+v", e)
			assert.Contains(t, string(reply), e.reply, "%+v", e)
		}
		assert.Equal(t, "globex", rig.Receive(t, sent))
	})
}
