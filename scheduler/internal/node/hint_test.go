package node_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

// deaf hears no hints.
type deaf struct{ jobstore.Store }

func (deaf) Listen(context.Context, func(jobstore.Hint)) {}

func TestAHintIsFollowedThoughThePeerThatGoesFirstMissesIt(t *testing.T) {
	db := dbtest.New(t, dbtest.SQLite)
	synctest.Test(t, func(t *testing.T) {
		r, kind, started := rig.New(t, db), scheduler.NewKind[int]("k"), make(chan time.Time, 1)
		config := scheduler.Config{Handlers: []scheduler.Handler{kind.Handle(func(context.Context, *scheduler.Run[int]) error {
			started <- time.Now()
			return nil
		})}, Timing: scheduler.Timing{Poll: time.Second, CheckIn: time.Second}}
		store := r.Store()
		r.StartOn(deaf{store}, config)
		r.StartOn(store, config)
		client, err := scheduler.NewClient(store, scheduler.ClientConfig{})
		require.NoError(t, err)
		for i := range 40 {
			time.Sleep(330 * time.Millisecond)
			now := time.Now()
			require.NoError(t, client.Triggers().Create(t.Context(), kind.Trigger(fmt.Sprint(i), i, trigger.At(now))))
			assert.Less(t, rig.Receive(t, started).Sub(now), 10*time.Millisecond)
		}
	})
}
