package node_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
)

// slowCheckIns delays check-ins which, like any statement on its way to a server, land even if cancelled.
type slowCheckIns struct{ jobstore.Store }

func (s slowCheckIns) Do(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	if access.Mode != jobstore.Reserved {
		return s.Store.Do(ctx, access, fn)
	}
	reply := make(chan error, 1)
	time.AfterFunc(time.Second, func() { reply <- s.Store.Do(context.WithoutCancel(ctx), access, fn) })
	select {
	case err := <-reply:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestACheckInUnderWayDoesNotBringAStoppedNodeBack(t *testing.T) {
	db := dbtest.New(t, dbtest.SQLite)
	synctest.Test(t, func(t *testing.T) {
		r := rig.New(t, db)
		node := r.StartOn(slowCheckIns{r.Store()}, scheduler.Config{})
		time.Sleep(500 * time.Millisecond)
		require.NoError(t, node.Stop())
		time.Sleep(2 * time.Second)
		nodes, err := r.Nodes().List(t.Context())
		require.NoError(t, err)
		assert.Empty(t, nodes)
	})
}
