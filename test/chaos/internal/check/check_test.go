package check

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
)

// story is hand-made evidence. Its times are milliseconds, and its lease is a second.
type story struct{ Evidence }

func ms(n int) ledger.Time { return ledger.Time(1e15).Add(time.Duration(n) * time.Millisecond) }

// newStory has one job with one trigger, which owes the slots at 0 and 1000.
func newStory(rule Rule) *story {
	owed := Span{ms(0), ms(1000)}
	return &story{Evidence{
		Lease: time.Second, Rules: map[string]Rule{"job": rule},
		Grids: []Grid{{Trigger: "job", Start: ms(0), Every: time.Second, Owed: owed, Possible: owed}},
	}}
}

// try is one attempt on the node named for its token. Without a stop, its process never recorded one.
type try struct {
	fire              string
	slot              int
	token             int64
	start, stop       int
	result, outcome   string
	taken             int // when the store ended it without word from its node
	previous          ledger.Time
	details           Details
	noLedger, noStore bool
}

func nodeOf(token int64) string { return fmt.Sprint("node", token) }

func (s *story) add(tries ...try) {
	for _, t := range tries {
		entry := ledger.Entry{Process: nodeOf(t.token), Node: nodeOf(t.token), Fire: t.fire, Token: t.token, Slot: ms(t.slot), Previous: t.previous}
		if !t.noLedger {
			entry.Type, entry.At = ledger.Start, ms(t.start)
			s.Ledger = append(s.Ledger, entry)
			if entry.Type, entry.At, entry.Result = ledger.Stop, ms(t.stop), t.result; t.stop != 0 {
				s.Ledger = append(s.Ledger, entry)
			}
		}
		record := Record{
			Fire: t.fire, Token: t.token, Outcome: t.outcome, Job: "job", Trigger: "job", Node: nodeOf(t.token),
			Slot: ms(t.slot), Due: ms(t.slot), Started: ms(t.start), Ended: ms(t.stop), Details: t.details,
		}
		if t.taken != 0 {
			record.Started, record.Ended = 0, ms(t.taken)
		}
		if !t.noStore {
			s.History = append(s.History, record)
		}
	}
}

func (s *story) awake(token int64, from, to int) {
	for at := ms(from); at <= ms(to); at = at.Add(PulseInterval(s.Lease)) {
		s.Ledger = append(s.Ledger, ledger.Entry{Type: ledger.Pulse, Process: nodeOf(token), At: at})
	}
}

func (s *story) write(t try, at int, result string) {
	s.Ledger = append(s.Ledger, ledger.Entry{Type: ledger.Write, Fire: t.fire, Token: t.token, At: ms(at), Result: result})
}

func (s *story) hold(token int64, from, to int) {
	entry := ledger.Entry{Type: ledger.Start, At: ms(from), Process: nodeOf(token), Fire: fmt.Sprint("holding", token), Lock: "lock", Token: token}
	s.Ledger = append(s.Ledger, entry)
	entry.Type, entry.At = ledger.Stop, ms(to)
	s.Ledger = append(s.Ledger, entry)
}

func (s *story) miss(first, last int, count int64) {
	s.Misfires = append(s.Misfires, Misfire{Trigger: "job", First: ms(first), Last: ms(last), Count: count})
}

func (s *story) broken() []string {
	promises := map[string]bool{}
	for _, v := range Check(&s.Evidence).Violations {
		promises[v.Promise] = true
	}
	return slices.Sorted(maps.Keys(promises))
}

func (t try) with(change func(*try)) try {
	change(&t)
	return t
}

var (
	first  = try{fire: "a", slot: 0, token: 10, start: 5, stop: 100, result: ledger.Done, outcome: succeeded}
	second = try{fire: "b", slot: 1000, token: 20, start: 3000, stop: 3100, result: ledger.Done, outcome: succeeded, previous: ms(0)}
	// former is the first firing on a node from which it is taken, and rerun is its next attempt.
	former = first.with(func(t *try) { t.stop, t.outcome, t.taken = 2500, recovered, 1900 })
	rerun  = first.with(func(t *try) { t.token, t.start, t.stop = 11, 2000, 2100 })
)

func shard(whole try, n int) try {
	return whole.with(func(t *try) {
		t.fire, t.token, t.details = fmt.Sprint(whole.fire, n), whole.token+1, Details{Parent: whole.fire, Shard: n, Shards: 2}
	})
}

func unrun(t try) try { return t.with(func(t *try) { t.noLedger = true }) }

func TestCheck(t *testing.T) {
	exclusive, transactional, sharded := Rule{Limit: 1}, Rule{Transactional: true}, Rule{Limit: 1, Shards: 2}
	slow := first.with(func(t *try) { t.stop = 3050 })
	for name, c := range map[string]struct {
		rule Rule
		tell func(*story)
		want []string
	}{
		"two firings":               {exclusive, func(s *story) { s.add(first, second) }, nil},
		"a firing and a misfire":    {exclusive, func(s *story) { s.add(first); s.miss(1000, 1000, 1) }, nil},
		"a slot dropped":            {exclusive, func(s *story) { s.add(first) }, []string{Slots}},
		"a slot fired and missed":   {exclusive, func(s *story) { s.add(first); s.miss(0, 1000, 2) }, []string{Slots}},
		"a misfire that miscounts":  {exclusive, func(s *story) { s.miss(0, 1000, 3) }, []string{Slots}},
		"a slot that is not owed":   {exclusive, func(s *story) { s.add(first); s.Grids[0].Owed.To = ms(999) }, nil},
		"a slot that cannot be":     {exclusive, func(s *story) { s.add(first); s.miss(1000, 1000, 1); s.Grids[0].Possible.From = ms(1) }, []string{Slots}},
		"a slot with two fire ids":  {exclusive, func(s *story) { s.add(first, second, rerun.with(func(t *try) { t.fire = "c" })) }, []string{Slots}},
		"the wrong previous slot":   {exclusive, func(s *story) { s.add(first, second.with(func(t *try) { t.previous = 0 })) }, []string{Slots}},
		"an early start":            {exclusive, func(s *story) { s.add(first.with(func(t *try) { t.start = -1 }), second) }, []string{Early}},
		"a fixed delay":             {Rule{Delay: 900 * time.Millisecond}, func(s *story) { s.add(first, second) }, nil},
		"a fixed delay cut short":   {Rule{Delay: 901 * time.Millisecond}, func(s *story) { s.add(first, second) }, []string{Early}},
		"a repeat after a success":  {exclusive, func(s *story) { s.add(first, rerun, second) }, []string{Repeats}},
		"an unrecorded attempt":     {exclusive, func(s *story) { s.add(first.with(func(t *try) { t.noStore = true }), rerun, second) }, []string{Repeats}},
		"a success that never ran":  {exclusive, func(s *story) { s.add(unrun(first), second) }, []string{Repeats}},
		"a success that is retried": {exclusive, func(s *story) { s.add(first.with(func(t *try) { t.outcome = retried }), rerun, second) }, []string{Repeats}},
		"a retry": {exclusive, func(s *story) {
			s.add(first.with(func(t *try) { t.result, t.outcome = ledger.Failed, retried }), rerun, second)
		}, nil},
		"lost, though it may repeat": {exclusive, func(s *story) { s.add(former.with(func(t *try) { t.outcome = lost }), second) }, []string{Repeats}},
		"at most once, and lost":     {Rule{AtMostOnce: true}, func(s *story) { s.add(former.with(func(t *try) { t.outcome = lost }), second) }, nil},
		"at most once, twice":        {Rule{AtMostOnce: true}, func(s *story) { s.add(former, rerun, second) }, []string{AtMostOnce, Repeats}},
		"recovered and forgotten":    {exclusive, func(s *story) { s.add(former, second) }, []string{Stuck}},
		"something left":             {exclusive, func(s *story) { s.add(first, second); s.Leftovers = []string{"a run"} }, []string{Stuck}},
		"a crash":                    {exclusive, func(s *story) { s.miss(0, 1000, 2); s.Ledger = []ledger.Entry{{Type: ledger.Crash}} }, []string{Crash}},

		"one effect each":         {transactional, func(s *story) { s.add(first, second); s.Effects = []Effect{{"a", 10}, {"b", 20}} }, nil},
		"an effect missing":       {transactional, func(s *story) { s.add(first, second); s.Effects = []Effect{{"a", 10}} }, []string{ExactlyOnce}},
		"a former owner's effect": {transactional, func(s *story) { s.add(former, rerun, second); s.Effects = []Effect{{"a", 10}, {"a", 11}, {"b", 20}} }, []string{ExactlyOnce}},

		"an overlap":                  {exclusive, func(s *story) { s.add(slow, second) }, []string{Overlap}},
		"an overlap that is allowed":  {Rule{}, func(s *story) { s.add(slow, second) }, nil},
		"an overlap within the limit": {Rule{Limit: 2}, func(s *story) { s.add(slow, second) }, nil},
		"an overlap past the limit": {Rule{Limit: 2}, func(s *story) {
			s.Grids[0].Possible.To = ms(2000)
			s.add(slow, second, second.with(func(t *try) { t.fire, t.slot, t.previous = "c", 2000, ms(1000) }))
		}, []string{Overlap}},
		"a token that shrinks": {exclusive, func(s *story) { s.add(first, second.with(func(t *try) { t.token = 9 })) }, []string{Tokens}},
		"a token that stays":   {exclusive, func(s *story) { s.add(first, second.with(func(t *try) { t.token = 10 })) }, []string{Tokens}},
		"a frozen owner": {exclusive, func(s *story) {
			s.add(former, rerun, second)
			s.awake(10, 0, 50)
			s.awake(10, 2490, 3000)
			s.write(former, 2501, ledger.Rejected)
		}, nil},
		"a frozen owner that writes":   {exclusive, func(s *story) { s.add(former, rerun, second); s.write(former, 2501, ledger.Accepted) }, []string{Fencing}},
		"a write before the takeover":  {exclusive, func(s *story) { s.add(former, rerun, second); s.write(former, 1999, ledger.Accepted) }, nil},
		"a frozen owner that works on": {exclusive, func(s *story) { s.add(former, rerun, second); s.awake(10, 0, 50); s.awake(10, 2200, 3000) }, []string{Cancel}},
		"a waking owner that works on": {exclusive, func(s *story) { s.add(former, rerun, second); s.awake(10, 0, 3000) }, []string{Cancel}},
		"an owner that cancels in time": {exclusive, func(s *story) {
			s.add(former.with(func(t *try) { t.stop, t.result = 1800, ledger.Cancelled }), rerun, second)
			s.awake(10, 0, 3000)
		}, nil},
		"an owner that works until it is killed": {exclusive, func(s *story) {
			s.add(former.with(func(t *try) { t.stop = 0 }), rerun, second)
			s.awake(10, 0, 2600)
			s.Ledger = append(s.Ledger, ledger.Entry{Type: ledger.Fault, Result: ledger.Kill, Process: nodeOf(10), At: ms(2600)})
		}, []string{Cancel}},

		"holders in turn":      {exclusive, func(s *story) { s.miss(0, 1000, 2); s.hold(1, 500, 600); s.hold(2, 600, 700) }, nil},
		"two holders":          {exclusive, func(s *story) { s.miss(0, 1000, 2); s.hold(1, 500, 600); s.hold(2, 550, 700); s.awake(1, 0, 1000) }, []string{Overlap}},
		"a holder that stalls": {exclusive, func(s *story) { s.miss(0, 1000, 2); s.hold(1, 0, 2500); s.hold(2, 2000, 2100); s.awake(1, 0, 50) }, nil},
		"holders out of order": {exclusive, func(s *story) { s.miss(0, 1000, 2); s.hold(2, 500, 600); s.hold(1, 700, 800); s.awake(1, 0, 1000) }, []string{Tokens}},

		"shards side by side": {sharded, func(s *story) { s.add(unrun(first), shard(first, 0), shard(first, 1)); s.miss(1000, 1000, 1) }, nil},
		"a shard missing":     {sharded, func(s *story) { s.add(unrun(first), shard(first, 0)); s.miss(1000, 1000, 1) }, []string{Slots}},
		"a shard that overlaps the next firing": {sharded, func(s *story) {
			s.add(unrun(first), shard(first, 0), shard(slow, 1), unrun(second), shard(second, 0), shard(second, 1))
		}, []string{Overlap}},
		"a follow-up that was paused": {exclusive, func(s *story) {
			s.add(first)
			s.miss(1000, 1000, 1)
			s.Rules["follower"] = Rule{Follows: "job"}
			s.Misfires = append(s.Misfires, Misfire{Job: "follower", First: ms(0), Last: ms(0), Count: 1})
		}, nil},
		"no follow-up": {exclusive, func(s *story) { s.add(first, second); s.Rules["follower"] = Rule{Follows: "job"} }, []string{Slots}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(c.rule)
			c.tell(s)
			assert.Equal(t, c.want, s.broken())
		})
	}
}

func TestAViolationShowsBothAccounts(t *testing.T) {
	s := newStory(Rule{Limit: 1})
	s.add(former, rerun, second)
	s.write(former, 2501, ledger.Accepted)
	result := Check(&s.Evidence)
	assert.Equal(t, 2, result.Firings)
	require.NotEmpty(t, result.Violations)
	for _, want := range []string{"VIOLATION fencing", "write accepted", "recovered on node10", "succeeded on node11"} {
		assert.Contains(t, result.Violations[0].String(), want)
	}
}

func TestGrowth(t *testing.T) {
	for name, c := range map[string]struct {
		value func(i int64) int64
		grows bool
	}{
		"level":       {func(int64) int64 { return 1000 }, false},
		"warming up":  {func(i int64) int64 { return min(i*100, 1000) }, false},
		"sawtooth":    {func(i int64) int64 { return 1000 + i%5*200 }, false},
		"only noise":  {func(i int64) int64 { return i / 10 }, false},
		"a slow leak": {func(i int64) int64 { return 1000 + 5*i }, true},
	} {
		series := Series{Noise: 10}
		for i := range int64(60) {
			series.Samples = append(series.Samples, c.value(i))
		}
		assert.Equal(t, c.grows, series.Grows(), name)
	}
	assert.True(t, (&Series{Samples: []int64{1, 1}}).Grows(), "too short to pass")
}
