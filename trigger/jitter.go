package trigger

import (
	"math/bits"
	"time"
)

// Jitter returns a delay from 0 up to but not including limit, in whole microseconds. It depends on its arguments
// alone, on every node and in every release. Give each trigger its own seed. A limit below 1µs gives 0.
func Jitter(seed int64, slot time.Time, limit time.Duration) time.Duration {
	if limit < time.Microsecond {
		return 0
	}
	scaled, _ := bits.Mul64(mix(mix(uint64(seed))^uint64(slot.UnixMicro())), uint64(limit.Microseconds()))
	return time.Duration(scaled) * time.Microsecond
}

// mix is one step of SplitMix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
