package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/quartzite/quartzite/scheduler"
)

var (
	nodeHealthy = prometheus.NewDesc("quartz_node_healthy", "1 if the node can fire, as /healthz says.", nil, nil)
	workers     = prometheus.NewDesc("quartz_workers", "The most runs that the node has at once.", nil, nil)
	workersBusy = prometheus.NewDesc("quartz_workers_busy", "Workers that are taken.", nil, nil)
	checkInAge  = prometheus.NewDesc("quartz_check_in_age_seconds", "Time since the node's last acknowledged check-in.", nil, nil)
)

// Node returns the collector of a node's health and load. It never touches the database.
func Node(node *scheduler.Node) prometheus.Collector {
	return prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		health := node.Health()
		metrics <- gauge(nodeHealthy, oneIf(health.Err == nil))
		metrics <- gauge(workers, float64(health.Workers))
		metrics <- gauge(workersBusy, float64(health.Busy))
		metrics <- gauge(checkInAge, health.SinceCheckIn.Seconds())
	})
}

func gauge(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
