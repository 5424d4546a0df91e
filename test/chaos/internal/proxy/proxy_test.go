package proxy_test

import (
	"context"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/test/chaos/internal/proxy"
	"github.com/quartzite/quartzite/test/dbtest"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

func TestAWriteCanLandUnknownToItsSender(t *testing.T) {
	for _, engine := range []dbtest.Engine{dbtest.Postgres, dbtest.MariaDB} {
		t.Run(string(engine), func(t *testing.T) {
			db := dbtest.New(t, engine)
			direct := db.SQL(t)
			_, err := direct.Exec("CREATE TABLE marks (n int)")
			require.NoError(t, err)
			marks := func() (n int) {
				assert.NoError(t, direct.QueryRow("SELECT count(*) FROM marks").Scan(&n))
				return n
			}
			address, err := url.Parse(db.URL)
			require.NoError(t, err)
			link, err := proxy.Open(address.Host)
			require.NoError(t, err)
			defer link.Close()
			address.Host = link.Addr()
			linked := dbtest.DB{Engine: engine, URL: address.String()}.SQL(t)

			link.Set(proxy.Condition{DropCommitReplies: true})
			tx, err := linked.Begin()
			require.NoError(t, err)
			_, err = tx.Exec("INSERT INTO marks VALUES (1)")
			require.NoError(t, err)
			require.Error(t, tx.Commit())
			assert.Equal(t, int64(1), link.Dropped())
			assert.Equal(t, 1, marks(), "the commit took effect")

			conn, err := linked.Conn(t.Context())
			require.NoError(t, err)
			defer conn.Close()
			link.Set(proxy.Condition{HoldRequests: true})
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			defer cancel()
			_, err = conn.ExecContext(ctx, "INSERT INTO marks VALUES (2)")
			require.Error(t, err)
			assert.Equal(t, 1, marks(), "the request is held")
		})
	}
}
