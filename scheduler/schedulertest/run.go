package schedulertest

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/quartzite/quartzite/scheduler"
)

// NewRun returns the first attempt at a new firing that is due now, for calling a handler directly. Set
// its other fields as the test needs, and read the handler's error with [scheduler.OutcomeOf].
//
// The arguments pass through JSON, as stored ones do, so a field that would be lost is lost here too.
// The run keeps its state in memory: pass it to the handler again to go on from what was saved.
func NewRun[T any](tb testing.TB, kind scheduler.Kind[T], args T) *scheduler.Run[T] {
	tb.Helper()
	text, err := kind.Encode(args)
	check(tb, "encode the arguments", err)
	args, err = kind.Decode(text)
	check(tb, "decode the arguments", err)
	now := time.Now().UTC().Truncate(time.Microsecond)
	return &scheduler.Run[T]{Args: args, RunInfo: scheduler.RunInfo{
		FireID: rand.Text(), Kind: kind.Name(), Origin: scheduler.OriginSchedule,
		ScheduledAt: now, StartedAt: now, Attempt: 1, Token: 1, Node: "test",
	}}
}

func check(tb testing.TB, doing string, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatalf("schedulertest: %s: %v", doing, err)
	}
}
