//go:build unix

package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
	"github.com/quartzite/quartzite/test/chaos/internal/load"
	"github.com/quartzite/quartzite/test/dbtest"
)

// stage is a database with a cluster at work on it.
type stage struct {
	settings
	server  *dbtest.Server
	db      load.Database
	editor  *load.Editor
	cluster *cluster
	book    *ledger.Writer

	cleanUp []func() error
}

// open starts everything but the edits. Call close in every case.
func (s *stage) open(ctx context.Context) (err error) {
	url, err := s.server.NewDatabase(ctx)
	if err != nil {
		return err
	}
	store, err := urlstore.Open(ctx, url)
	if err != nil {
		return err
	}
	s.cleanUp = append(s.cleanUp, store.Close)
	if err := store.Migrate(ctx); err != nil {
		return err
	}
	client, err := scheduler.NewClient(store, scheduler.ClientConfig{})
	if err != nil {
		return err
	}
	s.db.Engine = s.engine
	if s.db.DB, err = dbtest.Open(url); err != nil {
		return err
	}
	s.cleanUp = append(s.cleanUp, s.db.Close)
	if _, err := s.db.ExecContext(ctx, load.CreateEffects); err != nil {
		return err
	}
	if s.book, err = ledger.Create(s.folder, "driver"); err != nil {
		return err
	}
	s.cleanUp = append(s.cleanUp, s.book.Close)

	start := ledger.TimeOf(time.Now().Truncate(time.Millisecond))
	work := load.Load{Start: start, End: start.Add(s.duration), Lease: s.lease, Bulk: s.bulk, Pace: s.pace}
	s.editor = &load.Editor{Load: work, Client: client, DB: s.db, Random: rand.New(rand.NewPCG(s.seed, 1))}
	if err := s.editor.Begin(ctx); err != nil {
		return err
	}
	spec := nodeSpec{Load: work, Folder: s.folder, URL: url, Engine: s.engine, Soak: s.soak}
	if s.soak {
		spec.Retention = s.duration / retentionsPerSoak
	}
	s.cluster, err = startCluster(ctx, s.program, spec, s.book)
	s.editor.Grids = append(s.editor.Grids, work.DeclaredGrids(ledger.Now())...)
	return err
}

func (s *stage) close() {
	if s.cluster != nil {
		s.cluster.stop()
	}
	for _, release := range slices.Backward(s.cleanUp) {
		_ = release()
	}
}

func (s *stage) count(ctx context.Context, query string) (n int64, err error) {
	err = s.db.QueryRowContext(ctx, query).Scan(&n)
	return n, err
}
