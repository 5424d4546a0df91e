package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
)

// The promises that a violation can break.
const (
	Slots       = "slots"        // each is accounted for, once
	Repeats     = "repeats"      // each attempt is in the history, and only a recorded reason leads to another
	AtMostOnce  = "at-most-once" // never starts twice
	ExactlyOnce = "exactly-once" // of transactional effects
	Overlap     = "overlap"
	Tokens      = "tokens"
	Fencing     = "fencing"
	Cancel      = "cancel" // an owner that is awake stops before the takeover
	Early       = "early"
	Stuck       = "stuck"
	Crash       = "crash"
)

// Violation is one broken promise.
type Violation struct {
	Promise, Text string
	// History has a line for everything that is known of the firings concerned.
	History []string
}

func (v Violation) String() string {
	return strings.Join(append([]string{"VIOLATION " + v.Promise + ": " + v.Text}, v.History...), "\n    ")
}

// Result is the verdict, with counts that show how much was put to the test.
type Result struct {
	Violations []Violation
	// Firings does not count the parts of a sharded or broadcast firing.
	Firings int
	Seen    map[string]int
}

// firing is all that has one fire id. A holding of a lock is a firing with one attempt and no record.
type firing struct {
	id       string
	attempts []*attempt // by token
	effects  []int64
	// first is any one of its records, and final the one that ended it.
	first, final *Record
	rule         Rule
}

// attempt is both accounts of one token. Either may be missing.
type attempt struct {
	firing             *firing
	token              int64
	record             *Record
	start, stop, write *ledger.Entry
}

type checker struct {
	*Evidence
	Result
	firings   []*firing // by id
	processes map[string]*process
}

// Check judges a run.
func Check(evidence *Evidence) Result {
	c := &checker{Evidence: evidence, Result: Result{Seen: map[string]int{}}, processes: map[string]*process{}}
	c.gather()
	for _, leftover := range c.Leftovers {
		c.violate(Stuck, nil, "%s", leftover)
	}
	for _, f := range c.firings {
		c.checkFiring(f)
	}
	c.checkLanes()
	c.checkSlots()
	c.checkParts()
	c.checkFollowers()
	return c.Result
}

func (c *checker) gather() {
	firings := map[string]*firing{}
	firingOf := func(id string) *firing {
		if firings[id] == nil {
			firings[id] = &firing{id: id}
		}
		return firings[id]
	}
	for i := range c.History {
		record := &c.History[i]
		f := firingOf(record.Fire)
		f.first, f.rule = record, c.Rules[cmp.Or(record.Job, record.Kind)]
		place(c, f, &f.attempt(record.Token).record, record)
	}
	for i := range c.Ledger {
		switch entry := &c.Ledger[i]; entry.Type {
		case ledger.Start, ledger.Stop, ledger.Write:
			f := firingOf(entry.Fire)
			a := f.attempt(entry.Token)
			place(c, f, map[ledger.Type]**ledger.Entry{ledger.Start: &a.start, ledger.Stop: &a.stop, ledger.Write: &a.write}[entry.Type], entry)
		case ledger.Crash:
			c.violate(Crash, nil, "%s ended with %s; see its log", entry.Process, entry.Detail)
		default:
			c.process(entry.Process).note(entry)
		}
	}
	for _, effect := range c.Effects {
		f := firingOf(effect.Fire)
		f.effects = append(f.effects, effect.Token)
	}
	for _, id := range slices.Sorted(maps.Keys(firings)) {
		slices.SortFunc(firings[id].attempts, byToken)
		c.firings = append(c.firings, firings[id])
	}
}

// place fills one of an attempt's fields, which nothing may fill twice.
func place[T any](c *checker, f *firing, field **T, value *T) {
	if *field != nil {
		c.violate(Repeats, []*firing{f}, "one token was used twice: also %+v", *value)
		return
	}
	*field = value
}

func byToken(a, b *attempt) int { return cmp.Compare(a.token, b.token) }

func (f *firing) attempt(token int64) *attempt {
	for _, a := range f.attempts {
		if a.token == token {
			return a
		}
	}
	f.attempts = append(f.attempts, &attempt{firing: f, token: token})
	return f.attempts[len(f.attempts)-1]
}

func (f *firing) isPart() bool { return f.first != nil && f.first.Details.Shards > 0 }

// isWhole reports whether the firing only stands for its parts, and has no handler of its own.
func (f *firing) isWhole() bool { return (f.rule.Shards > 0 || f.rule.Broadcast) && !f.isPart() }

func (f *firing) lock() string {
	if len(f.attempts) == 0 || f.attempts[0].start == nil {
		return ""
	}
	return f.attempts[0].start.Lock
}

func (c *checker) violate(promise string, concerned []*firing, format string, args ...any) {
	v := Violation{Promise: promise, Text: fmt.Sprintf(format, args...)}
	for _, f := range slices.Compact(concerned) {
		v.History = append(v.History, f.history()...)
	}
	c.Violations = append(c.Violations, v)
}

func (f *firing) history() []string {
	lines := []string{f.id}
	if r := f.first; r != nil {
		lines[0] += fmt.Sprintf(" job=%q trigger=%q slot=%s effects=%d", r.Job, r.Trigger, r.Slot, f.effects)
	}
	for _, a := range f.attempts {
		for _, e := range []*ledger.Entry{a.start, a.stop, a.write} {
			if e != nil {
				lines = append(lines, fmt.Sprintf("  token %d ledger: %s %s %s %s %s", a.token, e.At, e.Process, e.Type, e.Result, e.Detail))
			}
		}
		if r := a.record; r != nil {
			lines = append(lines, fmt.Sprintf("  token %d store:  %s on %s, due %s, started %s, ended %s %s",
				a.token, r.Outcome, r.Node, r.Due, r.Started, r.Ended, r.Details.Error))
		}
	}
	return lines
}
