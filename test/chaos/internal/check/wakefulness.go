package check

import (
	"slices"
	"time"

	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
)

// PulseInterval is how often a node is to record that it is awake.
func PulseInterval(lease time.Duration) time.Duration { return margin(lease) / 10 }

// margin is how long before a possible takeover an owner is meant to cancel.
func margin(lease time.Duration) time.Duration { return lease / 5 }

// process is what is known of when a node could act.
type process struct {
	pulses  []ledger.Time
	freezes []Span
	killed  ledger.Time
}

func (c *checker) process(name string) *process {
	if c.processes[name] == nil {
		c.processes[name] = &process{}
	}
	return c.processes[name]
}

func (p *process) note(entry *ledger.Entry) {
	switch {
	case entry.Type == ledger.Pulse:
		p.pulses = append(p.pulses, entry.At)
	case entry.Type == ledger.Fault && entry.Result == ledger.Kill:
		p.killed = entry.At
	case entry.Type == ledger.Fault && entry.Result == ledger.Freeze:
		p.freezes = append(p.freezes, Span{From: entry.At})
	case entry.Type == ledger.Thaw:
		p.freezes[len(p.freezes)-1].To = entry.At
	}
}

func (p *process) frozenWithin(span Span) bool {
	return slices.ContainsFunc(p.freezes, func(freeze Span) bool { return freeze.From <= span.To && freeze.To >= span.From })
}

// longestAwake returns the longest stretch of a span in which the process never stalled, which means
// that it missed no three pulses in a row.
func (p *process) longestAwake(span Span, lease time.Duration) (longest time.Duration) {
	first, _ := slices.BinarySearch(p.pulses, span.From)
	since := span.From
	for i := max(first, 1); i < len(p.pulses) && p.pulses[i-1] < span.To; i++ {
		if p.pulses[i].Sub(p.pulses[i-1]) > 4*PulseInterval(lease) {
			since = p.pulses[i]
		}
		longest = max(longest, min(p.pulses[i], span.To).Sub(max(since, p.pulses[0])))
	}
	return longest
}
