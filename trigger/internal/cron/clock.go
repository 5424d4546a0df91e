package cron

import (
	"math/bits"

	"github.com/quartzite/quartzite/trigger/internal/wall"
)

const (
	allSixty = 1<<60 - 1
	allHours = 1<<24 - 1
)

// clock is the times of day whose hour, minute and second are each in a bit set. None of the sets is empty.
type clock struct{ hours, minutes, seconds uint64 }

func has(set uint64, n int) bool { return set>>n&1 != 0 }

// atLeast returns the least member that is n or more, or a number above 63.
func atLeast(set uint64, n int) int { return n + bits.TrailingZeros64(set>>n) }

// below counts the members that are less than n.
func below(set uint64, n int) int { return bits.OnesCount64(set & (1<<n - 1)) }

func split(second int) (h, m, s int) { return second / 3600, second / 60 % 60, second % 60 }

// next returns the first match at or after a second of the day, or -1.
func (c clock) next(second int) int {
	h, m, s := split(second)
	if has(c.hours, h) {
		if s = atLeast(c.seconds, s); s < 60 && has(c.minutes, m) {
			return h*3600 + m*60 + s
		}
		if m = atLeast(c.minutes, m+1); m < 60 {
			return h*3600 + m*60 + atLeast(c.seconds, 0)
		}
	}
	if h = atLeast(c.hours, h+1); h < 24 {
		return h*3600 + atLeast(c.minutes, 0)*60 + atLeast(c.seconds, 0)
	}
	return -1
}

// before counts the matches before a second of the day, which may be wall.Day.
func (c clock) before(second int) int64 {
	h, m, s := split(second)
	perMinute := bits.OnesCount64(c.seconds)
	count := below(c.hours, h) * bits.OnesCount64(c.minutes) * perMinute
	if has(c.hours, h) {
		count += below(c.minutes, m) * perMinute
		if has(c.minutes, m) {
			count += below(c.seconds, s)
		}
	}
	return int64(count)
}

// runEnd returns a later second of the day before which everything from a matching second matches too.
func (c clock) runEnd(second int) int {
	h, m, s := split(second)
	switch {
	case c.seconds != allSixty:
		return h*3600 + m*60 + atLeast(^c.seconds, s)
	case c.minutes != allSixty:
		return h*3600 + atLeast(^c.minutes, m)*60
	}
	return min(atLeast(^c.hours, h)*3600, wall.Day)
}
