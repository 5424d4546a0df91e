package model

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
)

func newRun(notes RunNotes) *Run {
	return &Run{&jobstore.Run{ID: 7, Slot: 1_000_000, Standing: jobstore.Standing{Attempt: 1}}, notes}
}

// Rows are found by these numbers, so a change would strand what earlier releases have stored.
func TestStoredNumbersNeverChange(t *testing.T) {
	assert.Equal(t, "2581434648538848099 3929730261733349118 -1211445794571638959 -180649359844619867 -3352936867887783948 -4121852543640313556 4716280356904809598 7022123366118503550 [-2781945058772426347 -1580891572275262842] 00000000000000050000000000500024", fmt.Sprint(
		Route("k", nil, ""), Route("k", []string{"a", "b"}, "/m"), JobLane("j"), TriggerLane("t"), JobHold("j"), GroupHold("g/"),
		Inbox("n"), Owned("n"), PartIDs(1, 2), FireID{5, SlotID(1, 5)}))
}

func TestFireIDsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		id := FireID{jobstore.Instant(random.Uint64()), int64(random.Uint64())}
		parsed, err := ParseFireID(id.String())
		require.NoError(t, err)
		assert.Equal(t, id, parsed)
	}
}

func TestPatienceFollowsAge(t *testing.T) {
	const lease = 5 * time.Second
	for _, c := range []struct {
		notes     RunNotes
		age, want time.Duration
	}{
		{RunNotes{}, -time.Second, lease},
		{RunNotes{}, time.Minute, time.Minute},
		{RunNotes{}, time.Hour, MaxPatience},
		{RunNotes{AtMostOnce: true}, 0, MaxPatience},
		{RunNotes{Patience: time.Hour}, 0, time.Hour},
		{RunNotes{Patience: time.Second, AtMostOnce: true}, time.Hour, lease},
	} {
		assert.Equal(t, c.want, newRun(c.notes).Patience(c.age, lease), "%+v", c)
	}
}

// fates judges the same result until the firing ends, and returns the waits between the attempts.
func fates(run *Run, result Result, options JobSpec) (waits []time.Duration, last string) {
	for len(waits) < 100 {
		attempt := result
		if !run.Judge(&attempt, &options, jobstore.Never, 0) {
			return waits, attempt.Outcome
		}
		waits = append(waits, run.Due.Sub(0))
	}
	return waits, ""
}

func TestRetriesAndRecoveriesBackOffAndEnd(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		notes   RunNotes
		result  Result
		options JobSpec
		waits   []time.Duration
		last    string
	}{
		"failures":           {result: Result{Outcome: Failed}, waits: []time.Duration{10 * s, 20 * s, 40 * s}, last: Failed},
		"bounded backoff":    {result: Result{Outcome: Failed}, options: JobSpec{MaxAttempts: 5, Backoff: s, MaxBackoff: 3 * s}, waits: []time.Duration{s, 2 * s, 3 * s, 3 * s}, last: Failed},
		"crashes":            {result: Result{Outcome: Recovered}, waits: []time.Duration{0, 2 * s, 4 * s, 8 * s}, last: Failed},
		"at most once":       {notes: RunNotes{AtMostOnce: true}, result: Result{Outcome: Recovered}, last: Lost},
		"a broadcast's part": {notes: RunNotes{Pinned: true}, result: Result{Outcome: Recovered}, last: Lost},
	} {
		waits, last := fates(newRun(c.notes), c.result, c.options)
		assert.Equal(t, c.last, last, name)
		require.Len(t, waits, len(c.waits), name)
		for i, want := range c.waits {
			assert.InDelta(t, want+want/20, waits[i], float64(want/20), name)
		}
	}
	waits, last := fates(newRun(RunNotes{}), Result{Outcome: Failed, Permanent: true, Undecodable: true}, JobSpec{})
	var total time.Duration
	for _, wait := range waits {
		total += wait
	}
	assert.Equal(t, Failed, last)
	assert.InDelta(t, 15, total.Minutes(), 2)
}

// Nodes that take their shares in any order end up as evenly loaded as handing out one run at a time would leave them.
func TestFairSharesLevelTheNodes(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		loads := make([]Load, 2+random.IntN(6))
		for i := range loads {
			loads[i] = Load{Runs: random.IntN(200), Workers: 1000}
		}
		backlog, ideal := random.IntN(600), append([]Load(nil), loads...)
		for range backlog {
			emptiest := 0
			for i := range ideal {
				if ideal[i].Runs < ideal[emptiest].Runs {
					emptiest = i
				}
			}
			ideal[emptiest].Runs++
		}
		for _, i := range random.Perm(len(loads)) {
			peers := append(append([]Load(nil), loads[:i]...), loads[i+1:]...)
			share := min(backlog, FairShare(backlog, loads[i], peers))
			loads[i].Runs, backlog = loads[i].Runs+share, backlog-share
		}
		assert.Zero(t, backlog)
		for i := range loads {
			assert.InDelta(t, ideal[i].Runs, loads[i].Runs, 1)
		}
	}
}

func TestTallyBoundsLateness(t *testing.T) {
	var tally Tally
	for late := range 100 {
		tally.Count(&jobstore.Ended{Outcome: Succeeded, Due: 1, Started: jobstore.Instant(1).Add(time.Duration(late+1) * time.Millisecond)})
	}
	assert.InDelta(t, 61*time.Millisecond, tally.Quantile(0.5), float64(11*time.Millisecond))
	assert.InDelta(t, 120*time.Millisecond, tally.Quantile(0.99), float64(21*time.Millisecond))
}

func TestOneDecodingLeavesNothingForTheNext(t *testing.T) {
	for range 3 {
		for _, text := range []string{"1", "2 9", "3\n", "4"} {
			var number int
			require.NoError(t, DecodeStrictly([]byte(text), &number))
			assert.Equal(t, int(text[0]-'0'), number)
		}
		var known struct{ A int }
		assert.ErrorContains(t, DecodeStrictly([]byte(`{"B":1}`), &known), `"B"`)
		assert.Error(t, DecodeStrictly([]byte(`{"A":`), &known))
		require.NoError(t, DecodeStrictly([]byte(`{"A":5}`), &known))
		assert.Equal(t, 5, known.A)
	}
}
