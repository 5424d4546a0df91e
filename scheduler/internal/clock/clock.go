// Package clock measures a process's own time. Nothing here reads the wall clock, so a skewed or
// stepped one changes nothing.
package clock

import (
	"context"
	"sync/atomic"
	"time"
)

// Uptime is a monotonic clock that, unlike Go's, also counts the time for which the machine was
// suspended. A lease goes on running out meanwhile. It is safe for concurrent use.
type Uptime struct {
	start   time.Time
	before  time.Duration // suspended before the start
	counted atomic.Int64
}

// NewUptime returns a clock that starts now.
func NewUptime() *Uptime { return &Uptime{start: time.Now(), before: suspended()} }

// Sample returns the uptime, after asking the system whether it has been suspended.
func (u *Uptime) Sample() time.Duration {
	// The system's two clocks cannot be read at one instant, so small differences are noise.
	if slept := suspended() - u.before; slept > time.Duration(u.counted.Load())+100*time.Millisecond {
		u.counted.Store(int64(slept))
	}
	return u.At(time.Now())
}

// At returns the uptime at a time just read, with the suspensions that Sample has seen.
func (u *Uptime) At(now time.Time) time.Duration {
	return now.Sub(u.start) + time.Duration(u.counted.Load())
}

// Sleep waits for d, and reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool { return Wait(ctx, d, nil) }

// Wait is Sleep that a signal cuts short.
func Wait(ctx context.Context, d time.Duration, signal Signal) bool {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-ctx.Done():
		case <-signal:
		case <-timer.C:
		}
	}
	return ctx.Err() == nil
}

// Signal wakes one sleeper, now or when it next waits.
type Signal chan struct{}

// NewSignal returns a signal that has not been raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
