package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/quartzite/quartzite/jobstore"
)

// Store returns a store that times each use of the given one, whether or not it succeeds.
func (r *Recorder) Store(store jobstore.Store) jobstore.Store {
	return timedStore{store, map[jobstore.Mode]prometheus.Observer{
		jobstore.Read:     r.store.WithLabelValues("read"),
		jobstore.Write:    r.store.WithLabelValues("write"),
		jobstore.Reserved: r.store.WithLabelValues("check-in"),
	}}
}

type timedStore struct {
	jobstore.Store
	timers map[jobstore.Mode]prometheus.Observer
}

func (s timedStore) Do(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	start := time.Now()
	err := s.Store.Do(ctx, access, fn)
	s.timers[access.Mode].Observe(time.Since(start).Seconds())
	return err
}

func (s timedStore) Join(tx jobstore.CallerTx) jobstore.Store {
	return timedStore{s.Store.Join(tx), s.timers}
}
