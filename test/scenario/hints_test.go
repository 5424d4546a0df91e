package scenario

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

func TestAHintAfterAFailedPeekClaimsNothingAhead(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		a := c.start(scheduler.Config{Workers: 1, Handlers: []scheduler.Handler{
			work.Handle(func(context.Context, *scheduler.Run[string]) error { return scheduler.Snooze(time.Hour) }),
		}}, nil)
		c.create(due("snoozer"))
		time.Sleep(time.Second)
		failed := make(chan struct{})
		a.inject(func(_ context.Context, s step) error {
			if s.name != "Queues.Peek" {
				return nil
			}
			a.heal()
			close(failed)
			return errInjected
		})
		<-failed
		c.create(due("hinted"))
		time.Sleep(lease)
		assert.Zero(t, a.Health().Busy, "a run that is due in an hour holds the worker")
	})
}

func TestAStreamOfHintsDelaysNoOtherKind(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		var worst, count atomic.Int64
		tick := scheduler.NewKind[string]("tick")
		a := c.start(scheduler.Config{Handlers: []scheduler.Handler{
			work.Handle(func(context.Context, *scheduler.Run[string]) error { return nil }),
			tick.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
				worst.Store(max(worst.Load(), int64(time.Since(run.ScheduledAt))))
				count.Add(1)
				return nil
			}),
		}}, nil)
		for i := range 20 {
			c.create(tick.Trigger(fmt.Sprint("tick/", i), "", trigger.At(time.Now().Add(time.Second+time.Duration(i)*70*time.Millisecond))))
		}
		a.inject(func(_ context.Context, s step) error {
			if s.name == reply && s.claims() {
				time.Sleep(5 * time.Millisecond) // a claim takes longer than the gap between two hints
			}
			return nil
		})
		for i := range 750 {
			time.Sleep(4 * time.Millisecond)
			c.create(due(fmt.Sprint(i)))
		}
		assert.EqualValues(t, 20, count.Load())
		assert.Less(t, time.Duration(worst.Load()), 20*time.Millisecond)
	})
}
