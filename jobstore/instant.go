package jobstore

import (
	"math"
	"time"
)

// Instant is a time in microseconds since the Unix epoch. Zero means none.
type Instant int64

// Never is later than every real instant.
const Never Instant = math.MaxInt64

// InstantOf truncates t to microseconds. The zero time gives zero, so the epoch itself becomes the
// microsecond after it.
func InstantOf(t time.Time) Instant {
	if t.IsZero() {
		return 0
	}
	if micros := t.UnixMicro(); micros != 0 {
		return Instant(micros)
	}
	return 1
}

// Time returns the instant in UTC, or the zero time for zero and [Never].
func (i Instant) Time() time.Time {
	if i == 0 || i == Never {
		return time.Time{}
	}
	return time.UnixMicro(int64(i)).UTC()
}

// Add returns the instant d later.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d.Microseconds()) }

// Sub returns the time from earlier to i, saturating as [time.Time.Sub] does.
func (i Instant) Sub(earlier Instant) time.Duration {
	const limit = math.MaxInt64 / Instant(time.Microsecond)
	return time.Duration(max(-limit, min(limit, i-earlier))) * time.Microsecond
}

// Clock is one reading of the database's clock.
type Clock struct {
	Now Instant
	// Received is the local, monotonic time just after the reading arrived. The database's clock had
	// reached Now by then, so waits counted from it never end early.
	Received time.Time
}

// Local returns the local time by which the database's clock has reached i.
func (c Clock) Local(i Instant) time.Time { return c.Received.Add(i.Sub(c.Now)) }

// At returns what the database's clock showed, at least, at a local time.
func (c Clock) At(local time.Time) Instant { return c.Now.Add(local.Sub(c.Received)) }
