// Package check compares what the fault suite's processes say happened with what the store says. It
// imports nothing of the product.
//
// Any process may stall at any point, so no rule rests on how soon something happened, except where the
// ledger proves that the process was awake.
package check

import (
	"time"

	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
)

// Evidence is all that is known of a run once it has healed and come to rest.
type Evidence struct {
	Lease time.Duration
	// Rules are by job or, for a kind's default job, by kind.
	Rules  map[string]Rule
	Grids  []Grid
	Ledger []ledger.Entry

	History  []Record
	Misfires []Misfire
	Effects  []Effect
	// Leftovers describes what should have gone from the store and has not.
	Leftovers []string
}

// Rule is what was asked of a job.
type Rule struct {
	// Limit is how many firings may run at once, or zero for any number. A default job's is per trigger.
	Limit         int
	AtMostOnce    bool
	Transactional bool
	Replaceable   bool
	Shards        int
	Broadcast     bool
	// Follows is the job after each of whose successes this one runs.
	Follows string
	// Delay is that of a fixed-delay trigger, whose slots are on no grid.
	Delay time.Duration
}

// Grid is the slots of one definition of a trigger: Start, and then one each Every unless that is zero.
// The grids of a trigger share no slot.
type Grid struct {
	Trigger string
	Start   ledger.Time
	Every   time.Duration
	// Each slot of Owed must be accounted for. Those that are only in Possible may be: they fell while
	// an edit was under way, or its outcome is unknown.
	Owed, Possible Span
}

// Span is a stretch of time that includes both its ends.
type Span struct{ From, To ledger.Time }

// Record is a row of the store's history: one attempt at a firing.
type Record struct {
	Fire                     string
	Token                    int64
	Outcome                  string
	Kind, Job, Trigger, Node string
	Slot, Due                ledger.Time
	Started, Ended           ledger.Time
	Details                  Details
}

// Details is the part of a record that is stored as JSON.
type Details struct {
	Origin, Parent, Error string
	Shard, Shards         int
}

// Misfire is a stored record of slots that did not fire.
type Misfire struct {
	Job, Trigger, Reason string
	First, Last          ledger.Time
	Count                int64
}

// Effect is a row that a handler wrote in the transaction in which it completed its run.
type Effect struct {
	Fire  string
	Token int64
}
