package sqlitestore_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
)

var writing = jobstore.Access{Mode: jobstore.Write}

func open(t *testing.T, path string) *sqlstore.Store {
	t.Helper()
	store, err := sqlitestore.Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	require.NoError(t, store.Migrate(t.Context()))
	return store
}

func checkIn(ctx context.Context, store jobstore.Store) (at time.Time, err error) {
	err = store.Do(ctx, jobstore.Access{Mode: jobstore.Reserved}, func(ctx context.Context, tx jobstore.Tx) error {
		if err := tx.Nodes().CheckIn(ctx, jobstore.Node{ID: "node", Uptime: time.Now().UnixMicro()}); err != nil {
			return err
		}
		nodes, err := tx.Nodes().All(ctx)
		if err == nil {
			at = nodes[0].CheckedIn.Time()
		}
		return err
	})
	return at, err
}

func writeFor(ctx context.Context, store jobstore.Store, d time.Duration) error {
	return store.Do(ctx, writing, func(context.Context, jobstore.Tx) error {
		time.Sleep(d)
		return nil
	})
}

func TestTimeComesFromGo(t *testing.T) {
	for _, path := range []string{":memory:", "sqlite:" + filepath.Join(t.TempDir(), "odd name #%.db")} {
		synctest.Test(t, func(t *testing.T) {
			store := open(t, path)
			time.Sleep(time.Hour)
			at, err := checkIn(t.Context(), store)
			require.NoError(t, err)
			assert.Equal(t, time.Now().UTC(), at)
		})
	}
}

func TestMemoryStoresAreApart(t *testing.T) {
	open(t, ":memory:")
	other, err := sqlitestore.OpenMemory(t.Context())
	require.NoError(t, err)
	defer other.Close()
	assert.ErrorIs(t, other.Verify(t.Context()), jobstore.ErrNotMigrated)
}

func TestBusyWritersStarveNoCheckIns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "quartz.db")
	synctest.Test(t, func(t *testing.T) {
		busy, other := open(t, path), open(t, path)
		ctx, stop := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		for range 20 {
			writers.Go(func() {
				for ctx.Err() == nil {
					_ = writeFor(ctx, busy, 20*time.Millisecond)
				}
			})
		}
		for _, store := range []jobstore.Store{busy, other, busy, other} {
			time.Sleep(time.Second)
			began := time.Now()
			_, err := checkIn(ctx, store)
			assert.NoError(t, err)
			assert.Less(t, time.Since(began), 200*time.Millisecond)
		}
		stop()
		writers.Wait()
	})
}

func TestWaitForAnotherProcessIsBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "quartz.db")
	synctest.Test(t, func(t *testing.T) {
		frozen, other := open(t, path), open(t, path)
		var writer sync.WaitGroup
		writer.Go(func() { assert.NoError(t, writeFor(t.Context(), frozen, time.Minute)) })
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.ErrorIs(t, writeFor(ctx, other, 0), context.DeadlineExceeded)
		assert.ErrorIs(t, writeFor(t.Context(), other, 0), jobstore.ErrContended)
		assert.ErrorIs(t, writeFor(t.Context(), frozen, 0), jobstore.ErrContended)
		assert.NoError(t, other.Verify(t.Context()))
		writer.Wait()
		assert.NoError(t, writeFor(t.Context(), other, 0))
	})
}

func TestFullDisk(t *testing.T) {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "quartz.db")+"?_pragma=max_page_count(200)")
	require.NoError(t, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	store, err := sqlitestore.FromDB(db)
	require.NoError(t, err)
	require.NoError(t, store.Migrate(t.Context()))
	put := func(size int) error {
		return store.Do(t.Context(), writing, func(ctx context.Context, tx jobstore.Tx) error {
			return tx.Jobs().Put(ctx, []jobstore.Job{{Key: "job", Args: make([]byte, size)}})
		})
	}
	assert.ErrorIs(t, put(1<<20), jobstore.ErrStorageFull)
	assert.NoError(t, put(1))
}

func TestBadPaths(t *testing.T) {
	folder := t.TempDir()
	notes := filepath.Join(folder, "notes.txt")
	require.NoError(t, os.WriteFile(notes, []byte("These are somebody's notes."), 0o600))
	for path, want := range map[string]string{
		"sqlite:": "path is empty", filepath.Join(folder, "q.db?mode=ro"): "no ?parameters", notes: "not a database", folder: folder,
	} {
		_, err := sqlitestore.Open(t.Context(), path)
		assert.ErrorContains(t, err, want)
	}
	nowhere := filepath.Join(folder, "missing", "quartz.db")
	store, err := sqlitestore.Open(t.Context(), nowhere)
	require.NoError(t, err)
	defer store.Close()
	assert.ErrorContains(t, store.Migrate(t.Context()), nowhere)
}

func BenchmarkOpenMemory(b *testing.B) {
	for b.Loop() {
		store, err := sqlitestore.OpenMemory(b.Context())
		require.NoError(b, err)
		require.NoError(b, store.Migrate(b.Context()))
		require.NoError(b, store.Close())
	}
}
