package dashboard_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/dashboard"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/trigger"
)

var benchTriggers = flag.Int("triggers", 1_000_000, "how many triggers BenchmarkPages stores")

// BenchmarkPages renders each page over a million triggers and 2,000 runs. The target is 200 ms.
//
//	go test -run '^$' -bench 'Pages/(sqlite|postgres)' -benchtime 5x ./scheduler/dashboard
func BenchmarkPages(b *testing.B) {
	for _, engine := range []dbtest.Engine{dbtest.SQLite, dbtest.Postgres, dbtest.MariaDB, dbtest.MySQL} {
		b.Run(string(engine), func(b *testing.B) {
			client, fireID := largeCluster(b, dbtest.New(b, engine))
			handler, err := dashboard.New(client, dashboard.Config{Auth: dashboard.NoAuthentication()})
			require.NoError(b, err)
			middle := tenantKey(*benchTriggers / 2)
			for _, page := range [][2]string{
				{"overview", ""}, {"overview-24h", "?span=24h"},
				{"timeline", "timeline"}, {"timeline-prefix", "timeline?span=24h&prefix=tenants/"},
				{"triggers", "triggers"}, {"triggers-deep", "triggers?after=" + middle}, {"triggers-prefix", "triggers?prefix=" + middle[:13]},
				{"triggers-paused", "triggers?state=paused"}, {"triggers-broken", "triggers?state=broken"},
				{"triggers-waiting", "triggers?state=waiting"}, {"triggers-kind", "triggers?kind=rare"},
				{"trigger", "trigger?key=" + middle}, {"editor", "editor?key=" + middle},
				{"jobs", "jobs"}, {"job", "job?key=busy"}, {"runs", "runs"}, {"runs-prefix", "runs?prefix=none/"}, {"run", "run?id=" + fireID},
				{"misfires", "misfires"}, {"calendars", "calendars"}, {"nodes", "nodes"},
			} {
				b.Run(page[0], func(b *testing.B) {
					best := time.Hour
					for b.Loop() {
						start, reply := time.Now(), httptest.NewRecorder()
						handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "http://localhost/"+page[1], nil))
						require.Equal(b, http.StatusOK, reply.Code)
						best = min(best, time.Since(start))
					}
					b.ReportMetric(best.Seconds()*1000, "best-ms")
				})
			}
		})
	}
}

func tenantKey(i int) string { return fmt.Sprintf("tenants/%07d/report", i) }

// largeCluster stores daily triggers, a few of them paused or of a rare kind, and has a node make some history.
func largeCluster(b *testing.B, db dbtest.DB) (client *scheduler.Client, fireID string) {
	ctx := b.Context()
	store, err := urlstore.Open(ctx, db.URL)
	require.NoError(b, err)
	b.Cleanup(func() { _ = store.Close() })
	require.NoError(b, store.Migrate(ctx))
	client, err = scheduler.NewClient(store, scheduler.ClientConfig{})
	require.NoError(b, err)

	tenant, busy := scheduler.NewKind[int]("tenant"), scheduler.NewKind[int]("busy")
	var batch []scheduler.Trigger
	for i := range *benchTriggers {
		batch = append(batch, tenant.Trigger(tenantKey(i), i, trigger.Cron(fmt.Sprintf("%d %d * * *", i%60, i/60%24))))
		if len(batch) == 10_000 || i == *benchTriggers-1 {
			require.NoError(b, client.Triggers().Create(ctx, batch...))
			batch = nil
		}
	}
	require.NoError(b, client.Triggers().Create(ctx, scheduler.NewKind[int]("rare").Trigger("zones/refresh", 0, trigger.Cron("@daily"))))
	_, err = client.Triggers().Pause(ctx, tenantKey(*benchTriggers-1), "")
	require.NoError(b, err)

	job := busy.Job("busy", 0, scheduler.JobOptions{Overlap: scheduler.OverlapAllow})
	for i := range 20 {
		job.Triggers = append(job.Triggers, scheduler.Trigger{Key: fmt.Sprint("busy/", i), Schedule: trigger.Cron("* * * * *")})
	}
	require.NoError(b, client.Jobs().Create(ctx, job))
	for _, t := range job.Triggers {
		ids, err := client.Triggers().Backfill(ctx, t.Key, time.Now().Add(-100*time.Minute), time.Now(), scheduler.FireOptions{})
		require.NoError(b, err)
		fireID = ids[len(ids)-1]
	}
	node, err := scheduler.NewNode(store, scheduler.Config{
		Handlers: []scheduler.Handler{busy.Handle(func(context.Context, *scheduler.Run[int]) error { return nil })},
		Logger:   slog.New(slog.DiscardHandler),
	})
	require.NoError(b, err)
	stopped := make(chan error)
	go func() { stopped <- node.Run(ctx) }()
	b.Cleanup(func() { require.NoError(b, <-stopped) })
	_, err = client.Runs().Wait(ctx, fireID)
	require.NoError(b, err)
	return client, fireID
}
