package scheduler

import (
	"slices"
	"strings"
)

// Explanation says why a trigger is or is not firing, or what became of one of its slots.
type Explanation struct {
	// Cause is for programs.
	Cause Cause `json:"cause"`
	// Text is a sentence or two for people. Its wording may change.
	Text string `json:"text"`
	// Fix holds the arguments of the quartzctl command that helps, if there is one.
	Fix []string `json:"fix,omitempty"`
}

// Cause is an [Explanation] in one word. For a slot that became a run it may also be that run's [RunState],
// as in Cause(RunFailed). Later releases may add more.
type Cause string

// The causes, other than the states of a run.
const (
	CauseScheduled   Cause = "scheduled"    // nothing is in the way of the next slot
	CausePaused      Cause = "paused"       // the trigger, its job or a group is paused
	CauseExcluded    Cause = "excluded"     // the calendar excludes the slot
	CauseMisfired    Cause = "misfired"     // the slot was recorded as missed
	CauseOverlap     Cause = "overlap"      // an earlier firing is still open
	CauseNoNode      Cause = "no-node"      // no running node can take it
	CauseWorkersFull Cause = "workers-full" // the nodes that could take it have no free worker
	CauseBehind      Cause = "behind"       // the nodes are working through a backlog
	CauseBroken      Cause = "broken"       // it cannot be used as it is stored
	CauseEnded       Cause = "ended"        // the schedule has no slot left
	CauseRetired     Cause = "retired"      // no running version of its manifest declares it
	CauseNoSlot      Cause = "no-slot"      // the trigger had no slot by that time
	CauseNoRecord    Cause = "no-record"    // nothing is stored about the slot any more
)

func explanation(cause Cause, text string, fix ...string) Explanation {
	return Explanation{cause, text, fix}
}

// about returns the arguments of a command that names a key, which may itself look like a flag.
func about(noun, verb, key string, flags ...string) []string {
	if strings.HasPrefix(key, "-") {
		return slices.Concat([]string{noun, verb}, flags, []string{"--", key})
	}
	return append([]string{noun, verb, key}, flags...)
}
