// Package metrics exports a scheduler's figures to Prometheus.
//
// There are three collectors. A [Recorder] counts what one process does, so sum its series over the
// processes. [Node] reports a node's state from memory. [Cluster] reads the database, so every process
// reports the same: take the maximum. [Recorder.Handler] serves all three.
//
// No label holds a trigger's key or a lock's name, and those for kinds and declared jobs are limited in number.
package metrics

import (
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/quartzite/quartzite/scheduler"
)

const (
	maxKinds  = 100
	otherKind = "(other)"
)

// Buckets, in seconds.
var (
	waitBuckets  = []float64{.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 30, 60, 300}
	workBuckets  = []float64{.01, .1, .5, 1, 5, 15, 60, 300, 900, 3600, 4 * 3600}
	storeBuckets = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10}
)

// Recorder is the collector of what a process's nodes and clients do. Give them [Recorder.Listen] as a
// listener and a store from [Recorder.Store]. The first 100 kinds that it hears of are labelled by name,
// and the rest together as "(other)". It is safe for concurrent use.
type Recorder struct {
	runs, missed, loopFailures *prometheus.CounterVec
	lateness, duration, store  *prometheus.HistogramVec
	lockWait, lockHold         prometheus.Histogram
	dropped                    prometheus.Counter

	mu    sync.Mutex
	kinds map[string]bool
}

// NewRecorder returns a recorder that is not registered anywhere.
func NewRecorder() *Recorder {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	return &Recorder{
		runs:         counter("quartz_runs_total", "Attempts that have ended.", "kind", "outcome"),
		missed:       counter("quartz_missed_slots_total", "Slots that were recorded as misfires.", "kind", "reason"),
		loopFailures: counter("quartz_loop_failures_total", "Steps of a node's loops that failed.", "loop"),
		lateness:     histogram("quartz_run_lateness_seconds", "Time from when an attempt was due to its start.", waitBuckets, "kind"),
		duration:     histogram("quartz_run_duration_seconds", "Time from an attempt's start to its end.", workBuckets, "kind"),
		store:        histogram("quartz_store_duration_seconds", "Time per use of the database, with the wait for a connection.", storeBuckets, "access"),
		lockWait: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "quartz_lock_wait_seconds", Help: "Time spent waiting for a named lock that was then taken.", Buckets: waitBuckets,
		}),
		lockHold: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "quartz_lock_hold_seconds", Help: "Time for which a named lock was held.", Buckets: workBuckets,
		}),
		dropped: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "quartz_events_dropped_total", Help: "Events that came too fast to be counted in the other metrics.",
		}),
		kinds: map[string]bool{},
	}
}

// Handler returns the handler for /metrics, with a registry of its own that holds the recorder, [Node],
// [Cluster] with its defaults, and the Go runtime's and the process's metrics. Either argument may be nil.
// It checks no authorisation, and shows the names of kinds and the keys of declared jobs.
func (r *Recorder) Handler(node *scheduler.Node, client *scheduler.Client) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(r, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if node != nil {
		registry.MustRegister(Node(node))
	}
	if client != nil {
		registry.MustRegister(Cluster(client, ClusterConfig{}))
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// Listen is the [scheduler.Listener] that counts events. Nodes report runs and misfires, and clients
// report locks and what they cancel or drop, so give it to both.
func (r *Recorder) Listen(event scheduler.Event) {
	switch e := event.(type) {
	case scheduler.RunEnded:
		r.runEnded(&e.Run)
	case scheduler.Misfired:
		r.missed.WithLabelValues(r.kindLabel(e.Misfire.Kind), string(e.Misfire.Reason)).Add(float64(e.Added))
	case scheduler.LockReleased:
		r.lockWait.Observe(e.Waited.Seconds())
		r.lockHold.Observe(e.Held.Seconds())
	case scheduler.LoopFailed:
		r.loopFailures.WithLabelValues(e.Loop).Inc()
	case scheduler.EventsDropped:
		r.dropped.Add(float64(e.Count))
	}
}

func (r *Recorder) runEnded(run *scheduler.RunRecord) {
	kind := r.kindLabel(run.Kind)
	r.runs.WithLabelValues(kind, string(run.State)).Inc()
	// The record that sums up a sharded firing has no node, and its parts have been timed already.
	if run.StartedAt.IsZero() || run.Node == "" {
		return
	}
	r.lateness.WithLabelValues(kind).Observe(max(0, run.StartedAt.Sub(run.DueAt)).Seconds())
	r.duration.WithLabelValues(kind).Observe(max(0, run.EndedAt.Sub(run.StartedAt)).Seconds())
}

// kindLabel bounds the label, since any client can store triggers of any kind.
func (r *Recorder) kindLabel(kind string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.kinds[kind] {
		if len(r.kinds) == maxKinds {
			return otherKind
		}
		r.kinds[kind] = true
	}
	return kind
}

func (r *Recorder) parts() []prometheus.Collector {
	return []prometheus.Collector{r.runs, r.missed, r.loopFailures, r.lateness, r.duration, r.store, r.lockWait, r.lockHold, r.dropped}
}

// Describe implements [prometheus.Collector].
func (r *Recorder) Describe(descs chan<- *prometheus.Desc) {
	for _, part := range r.parts() {
		part.Describe(descs)
	}
}

// Collect implements [prometheus.Collector].
func (r *Recorder) Collect(metrics chan<- prometheus.Metric) {
	for _, part := range r.parts() {
		part.Collect(metrics)
	}
}
