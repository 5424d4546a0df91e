package node_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/schedulertest"
	"github.com/quartzite/quartzite/trigger"
)

func TestABurstStartsAtOnceAndLeavesNoGoroutines(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, cluster *schedulertest.Cluster) {
		const burst = 80
		kind := scheduler.NewKind[int]("k")
		cluster.AddNode(scheduler.Config{Handlers: []scheduler.Handler{kind.Handle(func(_ context.Context, run *scheduler.Run[int]) error {
			assert.Less(t, time.Since(run.ScheduledAt), time.Second, "it waited for another handler")
			time.Sleep(2 * time.Second)
			return nil
		})}})
		before := runtime.NumGoroutine()
		var triggers []scheduler.Trigger
		for i := range burst {
			triggers = append(triggers, kind.Trigger(fmt.Sprint(i), i, trigger.At(time.Now())))
		}
		require.NoError(t, cluster.Triggers().Create(t.Context(), triggers...))
		cluster.Advance(time.Minute)
		assert.Len(t, cluster.History(scheduler.RunFilter{}), burst)
		assert.Less(t, runtime.NumGoroutine(), before+burst/4)
	})
}
