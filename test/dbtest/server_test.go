package dbtest_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/test/dbtest"
)

func listening(t *testing.T, addr string) bool {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func TestCommitsSurviveKillAndRestart(t *testing.T) {
	for _, engine := range []dbtest.Engine{dbtest.Postgres, dbtest.MariaDB, dbtest.MySQL} {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			server := dbtest.NewServer(t, engine, dbtest.Options{})
			url, err := server.NewDatabase(t.Context())
			require.NoError(t, err)
			db := dbtest.DB{Engine: engine, URL: url}
			before := db.SQL(t)
			execute(t, before, "CREATE TABLE things (id int)", "INSERT INTO things VALUES (1)")

			require.NoError(t, server.Kill())
			_, err = before.ExecContext(t.Context(), "INSERT INTO things VALUES (2)")
			require.Error(t, err)

			require.NoError(t, server.Restart(t.Context()))
			assert.Equal(t, 1, selectOne[int](t, db.SQL(t), "SELECT count(*) FROM things"))

			require.NoError(t, server.Stop())
			assert.False(t, listening(t, server.Addr()))
		})
	}
}

func TestServerEndsWithAKilledOwner(t *testing.T) {
	const ownerVariable = "DBTEST_OWNER"
	if os.Getenv(ownerVariable) != "" {
		server := dbtest.NewServer(t, dbtest.Postgres, dbtest.Options{})
		fmt.Println("serving", server.Addr(), selectOne[string](t, dbtest.DB{URL: server.URL()}.SQL(t), "SHOW data_directory"))
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	t.Parallel()
	owner := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append(os.Environ(), ownerVariable+"=1")
	_, err := owner.StdinPipe()
	require.NoError(t, err)
	output, err := owner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, owner.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	if strings.HasPrefix(line, "PASS") {
		require.NoError(t, owner.Wait())
		t.Skip("PostgreSQL is not selected or not installed")
	}
	fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
	require.Equal(t, "serving", fields[0], line)
	addr, folder := fields[1], fields[2]
	require.True(t, listening(t, addr))
	require.DirExists(t, folder)

	require.NoError(t, owner.Process.Kill())
	require.Error(t, owner.Wait())
	assert.Eventually(t, func() bool {
		_, err := os.Stat(folder)
		return os.IsNotExist(err) && !listening(t, addr)
	}, time.Minute, 50*time.Millisecond)
}
