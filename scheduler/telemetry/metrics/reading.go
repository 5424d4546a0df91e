package metrics

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const readTimeout = 30 * time.Second

// reader asks the database. With an error it may return what it has, or nil to keep the previous metrics.
type reader func(context.Context) ([]prometheus.Metric, error)

// reading caches a reader's metrics. One read runs at a time, however many scrapes come.
type reading struct {
	name   string
	read   reader
	maxAge time.Duration
	logger *slog.Logger

	mu        sync.Mutex
	metrics   []prometheus.Metric
	err       error
	ended     time.Time // of the last read; zero before the first
	succeeded time.Time // before any success, when the collector was made
	busy      bool
	done      chan struct{} // closed when the latest read ends
}

func newReading(name string, read reader, maxAge time.Duration, logger *slog.Logger) *reading {
	return &reading{name: name, read: read, maxAge: maxAge, logger: logger, succeeded: time.Now()}
}

// refresh starts a read if one is due, and returns a channel that is closed once none is under way.
func (r *reading) refresh() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.busy && time.Since(r.ended) >= r.maxAge {
		r.busy, r.done = true, make(chan struct{})
		go r.update()
	}
	return r.done
}

func (r *reading) update() {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	metrics, err := r.read(ctx)

	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && r.err == nil {
		r.logger.Warn("metrics cannot be read from the database", "read", r.name, "error", err)
	}
	if metrics != nil {
		r.metrics = metrics
	}
	if r.err, r.ended = err, time.Now(); err == nil {
		r.succeeded = r.ended
	}
	r.busy = false
	close(r.done)
}

// latest returns the cached metrics, with those that say how good they are.
func (r *reading) latest() []prometheus.Metric {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append([]prometheus.Metric{
		gauge(readOK, oneIf(r.err == nil && !r.ended.IsZero()), r.name),
		gauge(readAge, time.Since(r.succeeded).Seconds(), r.name),
	}, r.metrics...)
}
