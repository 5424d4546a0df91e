package scenario

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

// refusals returns the errors of a node that migrates, a node that only verifies and a client that writes.
// It checks that each is one line, and that the nodes have logged nothing besides.
func refusals(t *testing.T, store jobstore.Store) map[string]error {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	var log logbook
	errs := map[string]error{"client": newClient(t, store).Triggers().Create(ctx, due("refused"))}
	for who, verifyOnly := range map[string]bool{"node": false, "verifying node": true} {
		node, err := scheduler.NewNode(store, scheduler.Config{VerifyOnly: verifyOnly, Logger: log.logger()})
		require.NoError(t, err)
		errs[who] = node.Run(ctx)
	}
	for who, err := range errs {
		require.Error(t, err, who)
		assert.NotContains(t, err.Error(), "\n", who)
	}
	assert.Empty(t, log.containing(""))
	return errs
}

func assertRefused(t *testing.T, store jobstore.Store, cause error, detail string) {
	t.Helper()
	for who, err := range refusals(t, store) {
		assert.ErrorIs(t, err, cause, who)
		assert.ErrorContains(t, err, detail, who)
	}
}

func sqlitePool(t *testing.T, db dbtest.DB, parameters string) *sql.DB {
	t.Helper()
	pool, err := sql.Open("sqlite", "file:"+strings.TrimPrefix(db.URL, "sqlite:")+"?"+parameters)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, pool.Close()) })
	return pool
}

func TestReadOnlyDatabase(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		var store jobstore.Store
		if c.DB.Engine == dbtest.SQLite {
			store = fromDB(t, dbtest.SQLite, sqlitePool(t, c.DB, "mode=ro"))
		} else {
			setting := map[dbtest.Engine]string{dbtest.Postgres: "default_transaction_read_only", dbtest.MariaDB: "tx_read_only", dbtest.MySQL: "transaction_read_only"}
			store = open(t, c.DB.WithParameter(setting[c.DB.Engine], "1").URL)
		}
		assertRefused(t, store, jobstore.ErrReadOnly, "read-only")
	})
}

func TestReadOnlyDatabaseThatIsAStandby(t *testing.T) {
	t.Parallel()
	server, db := ownServer(t, dbtest.Postgres, "--wal_level=replica")
	newCluster(t, db).create(due("stored"))
	data := selectOne[string](t, db.SQL(t), "SHOW data_directory")
	require.NoError(t, os.WriteFile(filepath.Join(data, "standby.signal"), nil, 0o666))
	require.NoError(t, os.Chmod(filepath.Join(data, "standby.signal"), 0o666)) // the server may run as another user
	require.NoError(t, server.Restart(t.Context()))
	require.True(t, selectOne[bool](t, db.SQL(t), "SELECT pg_is_in_recovery()"))

	store := open(t, db.URL)
	assertRefused(t, store, jobstore.ErrReadOnly, "read-only")
	assert.NoError(t, errorOf(newClient(t, store).Triggers().Get(t.Context(), "stored")), "a client can still read")
}

func TestWrongPassword(t *testing.T) {
	onServers(t, func(t *testing.T, c *cluster) {
		const password = "not-the-password"
		wrong := c.DB.WithUser(c.DB.User(), password)
		errs := refusals(t, fromDB(t, wrong.Engine, wrong.SQL(t))) // an application's pool connects only when it is used
		errs["open"] = errorOf(urlstore.Open(t.Context(), wrong.URL))
		for who, err := range errs {
			require.Error(t, err, who)
			assert.Regexp(t, `password authentication failed|Access denied`, err.Error(), who)
			assert.NotContains(t, err.Error(), password, who)
		}
	})
}

func TestUnsupportedServerVersion(t *testing.T) {
	onServers(t, func(t *testing.T, c *cluster) {
		if c.DB.Engine == dbtest.Postgres {
			c.exec(`CREATE FUNCTION public.current_setting(name text) RETURNS text LANGUAGE sql AS $$
				SELECT CASE name WHEN 'server_version_num' THEN '130004' WHEN 'server_version' THEN '13.4' ELSE pg_catalog.current_setting(name) END $$`)
			assertRefused(t, open(t, c.DB.WithParameter("search_path", "public,pg_catalog").URL), jobstore.ErrUnsupportedServer, "13.4")
			return
		}
		version := selectOne[string](t, c.DB.SQL(t), "SELECT VERSION()")
		older := "5.7" + version[3:]
		line := newProxy(t, c.DB)
		line.rule.Store(&rule{old: version, new: older})
		assertRefused(t, open(t, line.url), jobstore.ErrUnsupportedServer, older)
	})
}

func TestSchemaTooNew(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		c.exec("UPDATE quartz_compatibility SET oldest_version = 999")
		assertRefused(t, c.connect(), jobstore.ErrSchemaTooNew, "999")
	})
}

// outgrow fires on a store until its disk is full, and then makes room.
func outgrow(t *testing.T, c *cluster, store jobstore.Store, fill, makeRoom func()) {
	t.Helper()
	var log logbook
	var noise []byte // which no database can compress
	for len(noise) < 64<<10 {
		noise = append(noise, rand.Text()...)
	}
	c.create(work.Trigger("large", string(noise), trigger.Every(100*time.Millisecond)))
	slots := c.gridOf("large")
	fill()
	client := newClient(t, store)
	err := client.Triggers().Create(t.Context(), work.Trigger("refused", strings.Repeat(string(noise), 8), trigger.Every(time.Hour)))
	require.ErrorIs(t, err, jobstore.ErrStorageFull)
	assert.NotContains(t, err.Error(), "\n")
	assert.ErrorIs(t, errorOf(client.Triggers().Get(t.Context(), "refused")), scheduler.ErrNotFound)

	makeRoom()
	node := c.startOn(&faultyStore{Store: store}, scheduler.Config{Logger: log.logger(), Drain: rig.Patience}, func(_ context.Context, r *run) error {
		_, err := r.Output().Write(noise)
		return err
	})
	fill()
	rig.Until(t, "the node says that the disk is full", func() bool { return errors.Is(node.Health().Err, jobstore.ErrStorageFull) })
	time.Sleep(2 * time.Second)
	assert.NotEmpty(t, log.containing(jobstore.ErrStorageFull.Error()))
	assert.LessOrEqual(t, len(log.containing("level=ERROR")), 3, log.containing(""))

	makeRoom()
	c.awaitMoreCalls("large")
	rig.Until(t, "the node is healthy", func() bool { return node.Health().Err == nil })
	node.stop(t)
	c.audit(slots)
}

func TestFullDiskOnSQLite(t *testing.T) {
	t.Parallel()
	c := newCluster(t, dbtest.New(t, dbtest.SQLite))
	pool := sqlitePool(t, c.DB, "_pragma=busy_timeout(30000)")
	pool.SetMaxOpenConns(1) // the limit belongs to a connection
	limit := func(pages string) func() { return func() { selectOne[int](t, pool, "PRAGMA max_page_count = "+pages) } }
	outgrow(t, c, fromDB(t, dbtest.SQLite, pool), limit("1"), limit("1000000"))
}
