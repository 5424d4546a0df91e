package metrics

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/quartzite/quartzite/scheduler"
)

var (
	clusterHealthy = prometheus.NewDesc("quartz_cluster_healthy", "1 if quartzctl status finds no problem.", nil, nil)
	clusterNodes   = prometheus.NewDesc("quartz_cluster_nodes", "Nodes in the database.", []string{"state"}, nil)
	stuckRuns      = prometheus.NewDesc("quartz_cluster_stuck_runs", "Handlers that were told to stop and have not returned.", nil, nil)
	oldestOverdue  = prometheus.NewDesc("quartz_oldest_overdue_seconds", "The longest that any due trigger or run has waited for a node.", nil, nil)
	readOK         = prometheus.NewDesc("quartz_cluster_read_ok", "1 if the last read of the database succeeded.", []string{"read"}, nil)
	readAge        = prometheus.NewDesc("quartz_cluster_read_age_seconds", "Time since a read of the database last succeeded.", []string{"read"}, nil)
)

// ClusterConfig sets up [Cluster]. Its zero value is right for production.
type ClusterConfig struct {
	// MaxAge is how long a reading serves before a scrape asks the database again. The default is 10 s.
	MaxAge time.Duration
	// Wait is how long a scrape waits for a new reading before it gives the previous one. The default is 1 s.
	// The read goes on for up to 30 s, and serves a later scrape.
	Wait time.Duration
	// MaxJobs is how many declared jobs, by key, have their last success reported. Each costs one series,
	// and one query a reading. The default is 1,000.
	MaxJobs int
	// Logger hears why a read failed. It is slog's default logger by default.
	Logger *slog.Logger
}

// Cluster returns the collector of what the database says of the whole cluster. It reads only when it is
// scraped. While the database fails or hangs it repeats its last reading, and quartz_cluster_read_age_seconds
// grows. It needs no node, so a process of its own can watch a cluster in which none is left.
func Cluster(client *scheduler.Client, config ClusterConfig) prometheus.Collector {
	maxAge, logger := cmp.Or(config.MaxAge, 10*time.Second), cmp.Or(config.Logger, slog.Default())
	jobs := &declaredJobs{client: client, limit: cmp.Or(config.MaxJobs, 1000)}
	status := func(ctx context.Context) ([]prometheus.Metric, error) { return readStatus(ctx, client) }
	return &cluster{
		wait:     cmp.Or(config.Wait, time.Second),
		readings: []*reading{newReading("status", status, maxAge, logger), newReading("jobs", jobs.read, maxAge, logger)},
	}
}

type cluster struct {
	wait     time.Duration
	readings []*reading
}

func (c *cluster) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{clusterHealthy, clusterNodes, stuckRuns, oldestOverdue, lastSuccess, jobsOmitted, readOK, readAge} {
		descs <- desc
	}
}

func (c *cluster) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), c.wait)
	defer cancel()
	var pending []<-chan struct{}
	for _, r := range c.readings {
		pending = append(pending, r.refresh())
	}
	for i, r := range c.readings {
		select {
		case <-pending[i]:
		case <-ctx.Done():
		}
		for _, metric := range r.latest() {
			metrics <- metric
		}
	}
}

func readStatus(ctx context.Context, client *scheduler.Client) ([]prometheus.Metric, error) {
	status, err := client.Status(ctx)
	if err != nil {
		return nil, err
	}
	var overdue time.Duration
	if status.Overdue != nil {
		overdue = status.Now.Sub(status.Overdue.Since)
	}
	stuck, nodes := 0, map[scheduler.NodeState]int{
		scheduler.NodeRunning: 0, scheduler.NodeStandby: 0, scheduler.NodeDraining: 0, scheduler.NodeCutOff: 0, scheduler.NodeDead: 0,
	}
	for _, node := range status.Nodes {
		nodes[node.State]++
		stuck += node.Stuck
	}
	metrics := []prometheus.Metric{gauge(clusterHealthy, oneIf(status.Healthy)), gauge(oldestOverdue, overdue.Seconds()), gauge(stuckRuns, float64(stuck))}
	for state, count := range nodes {
		metrics = append(metrics, gauge(clusterNodes, float64(count), string(state)))
	}
	return metrics, nil
}
