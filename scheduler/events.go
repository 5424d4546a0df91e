package scheduler

import "time"

// Listener hears the events of one node or client, in order, on a goroutine of its own. Nothing waits for
// it, and a panic in it is logged. If it falls 100,000 events behind it misses some, and hears
// [EventsDropped]. Events are not stored, and do not cross processes. To stop a run, use a [Middleware].
type Listener func(Event)

// Event is a [RunStarted], [RunEnded], [Misfired], [TriggerFinished], [Changed], [NodeChanged], [LoopFailed],
// [LockReleased] or [EventsDropped]. Later releases may add more.
type Event interface{ event() }

type (
	// RunStarted comes just before a run's middleware and handler are called.
	RunStarted struct{ Run RunInfo }
	// RunEnded comes once an attempt's outcome is stored, from whoever stored it.
	RunEnded struct{ Run RunRecord }
	// Misfired comes when slots are recorded as missed, and again, with the same ID and the new total,
	// when that record is extended.
	Misfired struct {
		Misfire Misfire
		// Added is how many of its slots are new.
		Added int64
	}
	// TriggerFinished comes when a trigger has no slot left. Its last firing may still be to run.
	TriggerFinished struct{ Key string }
	// Changed comes for each edit by the client or the manifest, but not for one made through Client.WithTx.
	Changed struct{ Change Change }
	// NodeChanged comes when this node changes state, or finds another dead.
	NodeChanged struct {
		Node  string
		State NodeState
	}
	// LoopFailed comes when one of a node's loops, such as "acquire", fails. The node tries again.
	LoopFailed struct {
		Loop string
		Err  error
	}
	// LockReleased comes when a function under Locks.Do or Locks.TryDo has returned.
	LockReleased struct {
		Names        []string
		Waited, Held time.Duration
	}
	// EventsDropped says how many events a slow listener has missed.
	EventsDropped struct{ Count int }
)

func (RunStarted) event()      {}
func (RunEnded) event()        {}
func (Misfired) event()        {}
func (TriggerFinished) event() {}
func (Changed) event()         {}
func (NodeChanged) event()     {}
func (LoopFailed) event()      {}
func (LockReleased) event()    {}
func (EventsDropped) event()   {}
