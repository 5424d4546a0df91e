package scenario

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/test/dbtest"
)

func TestFullDiskOnPostgres(t *testing.T) {
	t.Parallel()
	const size = 32 << 20
	disk, err := os.MkdirTemp("", "small-disk-") //nolint:usetesting // the server's user cannot enter a test's own folder
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.Remove(disk)) })
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=32m,mode=0700"); err != nil {
		t.Skipf("cannot mount a small file system here: %v", err)
	}
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(disk, syscall.MNT_DETACH)) })

	_, db := ownServer(t, dbtest.Postgres)
	admin := db.SQL(t)
	var data syscall.Stat_t
	require.NoError(t, syscall.Stat(selectOne[string](t, admin, "SHOW data_directory"), &data))
	require.NoError(t, os.Chown(disk, int(data.Uid), int(data.Gid)))
	require.NoError(t, errorOf(admin.ExecContext(t.Context(), "CREATE TABLESPACE small LOCATION '"+disk+"'")))
	db = db.WithParameter("default_tablespace", "small")

	c, ballast := newCluster(t, db), filepath.Join(disk, "ballast")
	outgrow(t, c, c.connect(),
		func() { require.ErrorIs(t, os.WriteFile(ballast, make([]byte, size), 0o600), syscall.ENOSPC) },
		func() { require.NoError(t, os.Remove(ballast)) })
}
