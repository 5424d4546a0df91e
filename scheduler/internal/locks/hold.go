package locks

import (
	"context"
	"errors"
	"time"

	"github.com/quartzite/quartzite/scheduler/internal/clock"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Hold calls fn while renewing the locks. Its context ends with ErrLockLost before they can pass on.
// Renewal lasts until fn returns, even if ctx ends first.
func (c *Claim) Hold(ctx context.Context, fn func(context.Context) error) error {
	held, lose := context.WithCancelCause(ctx)
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	defer func() {
		stop()
		<-stopped
		lose(nil)
	}()
	if c.timeLeft() <= 0 { // the grant was slow to arrive
		close(stopped)
		return model.ErrLockLost
	}
	go func() {
		defer close(stopped)
		c.renew(renewing)
		lose(model.ErrLockLost)
	}()
	err := fn(held)
	if cause := context.Cause(held); err != nil && errors.Is(cause, model.ErrLockLost) && !errors.Is(err, cause) {
		return errors.Join(err, cause)
	}
	return err
}

// timeLeft is how long the locks are safe for, counted from when the last acknowledged beat was sent.
func (c *Claim) timeLeft() time.Duration {
	return c.beaten + c.Lease - c.Lease/beatsPerLease - c.uptime.Sample()
}

// renew beats until ctx ends or the locks are no longer safe.
func (c *Claim) renew(ctx context.Context) {
	pause := c.Lease / beatsPerLease
	for clock.Sleep(ctx, min(pause, c.timeLeft())) && c.timeLeft() > 0 {
		sent := c.uptime.Sample()
		attempt, cancel := context.WithTimeout(ctx, c.timeLeft())
		err := edit(attempt, c.Engine, c.Names, func(_ context.Context, d *engine.Desk, queues []Queue) error {
			for _, q := range queues {
				i := q.find(c.id)
				if i < 0 || q.Requests[i].Revoked || q.Requests[i].Done {
					return model.ErrLockLost
				}
				q.Requests[i].Beat++
				q.Requests[i].BeatAt = d.Now
			}
			return nil
		})
		cancel()
		switch {
		case errors.Is(err, model.ErrLockLost) || c.timeLeft() <= 0:
			return
		case err == nil:
			c.beaten, pause = sent, c.Lease/beatsPerLease
		default:
			pause = c.Lease / beatsPerLease / 4
		}
	}
}

// Release leaves the queues. If it fails, the others give the request up after its lease.
func (c *Claim) Release(ctx context.Context) error {
	if !c.joined {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.Lease)
	defer cancel()
	return edit(ctx, c.Engine, c.Names, func(_ context.Context, d *engine.Desk, queues []Queue) error {
		for i := range queues {
			if j := queues[i].find(c.id); j >= 0 {
				queues[i].finish(j, d.Now)
			}
		}
		return nil
	})
}
