package metrics_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/telemetry/metrics"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

// work fails with the text of its argument, unless that is empty.
var work = scheduler.NewKind[string]("work")

var handlers = []scheduler.Handler{work.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
	if run.Args != "" {
		return scheduler.Permanent(fmt.Errorf("%s", run.Args))
	}
	return nil
})}

// uncached makes every scrape read the database and wait for it.
var uncached = metrics.ClusterConfig{MaxAge: time.Nanosecond, Wait: rig.Patience}

// scrape returns the samples of collectors by series, as in `name{label="value"}`.
func scrape(t *testing.T, collectors ...prometheus.Collector) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collectors...)
	families, err := registry.Gather()
	require.NoError(t, err)
	vector, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, families...)
	require.NoError(t, err)
	samples := map[string]float64{}
	for _, sample := range vector {
		samples[sample.Metric.String()] = float64(sample.Value)
	}
	return samples
}

// await scrapes until a series has a value, and returns that scrape.
func await(t *testing.T, collector prometheus.Collector, series string, want float64) (samples map[string]float64) {
	t.Helper()
	rig.Until(t, fmt.Sprint(series, " is ", want), func() bool {
		samples = scrape(t, collector)
		got, found := samples[series]
		return found && got == want
	})
	return samples
}

func countSeries(samples map[string]float64, prefix string) (count int) {
	for series := range samples {
		if strings.HasPrefix(series, prefix) {
			count++
		}
	}
	return count
}

// fire runs a job once and returns how that ended.
func fire(t *testing.T, client *scheduler.Client, key string, options scheduler.FireOptions) scheduler.RunRecord {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	id, err := client.Jobs().Fire(ctx, key, options)
	require.NoError(t, err)
	run, err := client.Runs().Wait(ctx, id)
	require.NoError(t, err)
	return run
}
