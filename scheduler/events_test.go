package scheduler_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
)

func TestListenersHearEverythingAndHoldUpNothing(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		heard := make(chan string, 100)
		config := declaring("app", work.Job("job", "", options{}, on(now())))
		config.Listeners = []scheduler.Listener{
			func(scheduler.Event) { <-t.Context().Done() },
			func(event scheduler.Event) {
				switch e := event.(type) {
				case scheduler.Changed:
					heard <- string(e.Change.Subject) + " " + string(e.Change.Action)
					panic("boom")
				case scheduler.TriggerFinished:
					heard <- "finished " + e.Key
				case scheduler.RunStarted:
					heard <- "started " + e.Run.Job
				case scheduler.RunEnded:
					heard <- string(e.Run.State)
				}
			},
		}
		r.Start(config)
		for _, want := range []string{"job created", "trigger created", "finished job", "started job", "succeeded"} {
			assert.Equal(t, want, rig.Receive(t, heard))
		}
	})
}

func TestMiddlewareWrapsInOrderAndSeesMetadata(t *testing.T) {
	type key struct{}
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		trace := make(chan string, 10)
		layer := func(name string) scheduler.Middleware {
			return func(ctx context.Context, run *scheduler.RunInfo, next func(context.Context) error) error {
				err := next(context.WithValue(ctx, key{}, name))
				trace <- fmt.Sprint(name, " ", run.Metadata["from"], " ", err)
				return nil
			}
		}
		config := handling(func(ctx context.Context, _ *workRun) error { panic(ctx.Value(key{})) })
		config.Middleware = []scheduler.Middleware{layer("outer"), layer("inner")}
		r.Start(config)
		client, err := scheduler.NewClient(r.Store(), scheduler.ClientConfig{Metadata: func(context.Context) map[string]string {
			return map[string]string{"from": "caller"}
		}})
		require.NoError(t, err)
		require.NoError(t, client.Triggers().Create(t.Context(), work.Trigger("t", "", now())))
		assert.Equal(t, "inner caller panic: inner", rig.Receive(t, trace))
		assert.Equal(t, "outer caller <nil>", rig.Receive(t, trace))
		r.AwaitRuns(1, scheduler.RunSucceeded)
	})
}
