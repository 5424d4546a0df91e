package model

import (
	"fmt"
	"math"
	"time"

	"github.com/quartzite/quartzite/jobstore"
)

// Tally counts the attempts that ended in one minute, so that plots need not read the history.
type Tally struct {
	Succeeded int64 `json:"succeeded,omitzero"`
	Failed    int64 `json:"failed,omitzero"`
	Other     int64 `json:"other,omitzero"`
	// Lateness[i] counts the starts that were at most latenessBound(i) late.
	Lateness [80]int64 `json:"lateness"`
}

// TallyKey is the entry key of a node's tally. Keys sort by minute.
func TallyKey(minute jobstore.Instant, node string) string {
	return Key(fmt.Sprintf("%019d", minute), node)
}

// Minute returns the start of the minute that holds an instant.
func Minute(at jobstore.Instant) jobstore.Instant {
	return at - at%jobstore.Instant(time.Minute.Microseconds())
}

const finestLateness = 250 * time.Microsecond

func latenessBound(bucket int) time.Duration {
	return time.Duration(float64(finestLateness) * math.Exp2(float64(bucket)/2))
}

// Count adds one attempt.
func (t *Tally) Count(record *jobstore.Ended) {
	switch {
	case record.Outcome == Succeeded:
		t.Succeeded++
	case record.Shelf == jobstore.Trouble:
		t.Failed++
	default:
		t.Other++
	}
	if record.Started != 0 {
		steps := float64(max(record.Started.Sub(record.Due), finestLateness)) / float64(finestLateness)
		t.Lateness[min(int(math.Ceil(2*math.Log2(steps))), len(t.Lateness)-1)]++
	}
}

// Add adds another tally.
func (t *Tally) Add(other *Tally) {
	t.Succeeded += other.Succeeded
	t.Failed += other.Failed
	t.Other += other.Other
	for i, count := range other.Lateness {
		t.Lateness[i] += count
	}
}

// Quantile returns a bound on the lateness of that share of the starts, or zero if there were none.
func (t *Tally) Quantile(share float64) time.Duration {
	var total, seen int64
	for _, count := range t.Lateness {
		total += count
	}
	for i, count := range t.Lateness {
		if seen += count; count > 0 && float64(seen) >= share*float64(total) {
			return latenessBound(i)
		}
	}
	return 0
}
