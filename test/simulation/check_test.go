package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/quartzite/quartzite/scheduler"
)

// outcome is what the handlers saw of a simulation, and what the store says of it.
type outcome struct {
	jobs     []job
	first    time.Time
	stuck    string
	entries  []entry
	effects  []string // the fire id of each committed transaction
	history  []scheduler.RunRecord
	misfires []scheduler.Misfire

	found []string
}

func (o *outcome) require(holds bool, format string, args ...any) {
	if !holds {
		o.found = append(o.found, fmt.Sprintf(format, args...))
	}
}

func where[T any](items []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !match(item) })
}

// violations returns the promises that were broken.
func (o *outcome) violations() []string {
	o.found = nil
	o.require(o.stuck == "", "stuck: %s", o.stuck)
	for _, j := range o.jobs {
		entries := where(o.entries, func(e entry) bool { return e.Job == j.key })
		history := where(o.history, func(r scheduler.RunRecord) bool { return r.Job == j.key })
		o.checkOverlap(j, entries)
		o.checkAttempts(j, entries, history)
		// A sharded firing has an end of its own, besides those of its shards.
		ends := where(history, func(r scheduler.RunRecord) bool {
			return r.State.IsFinal() && (j.options.Shards == 0 || r.Parent == "")
		})
		o.checkEnds(j, entries, ends)
		switch {
		case j.fixedDelay:
			o.checkDelay(entries, ends)
		case j.options.After != nil:
			o.checkFollowUps(j, entries, ends)
		default:
			for i := range j.triggers {
				o.checkSlots(j, j.triggerKey(i), entries, ends)
			}
		}
	}
	return o.found
}

// checkSlots checks that each slot is one firing or in one record, and that nothing else is.
func (o *outcome) checkSlots(j job, trigger string, entries []entry, ends []scheduler.RunRecord) {
	ends = where(ends, func(r scheduler.RunRecord) bool { return r.Trigger == trigger })
	misfires := where(o.misfires, func(m scheduler.Misfire) bool { return m.Trigger == trigger })
	o.require(j.mayMiss || len(misfires) == 0, "dropped: %s lost slots under FireAll", trigger)
	total := len(ends)
	for _, m := range misfires {
		total += int(m.Count)
	}
	o.require(total == slotCount, "slots: %s accounts for %d", trigger, total)
	for i := range slotCount {
		slot := o.first.Add(time.Duration(i) * interval)
		firings := map[string]bool{}
		for _, r := range where(ends, func(r scheduler.RunRecord) bool { return r.ScheduledAt.Equal(slot) }) {
			firings[r.FireID] = true
		}
		for _, e := range where(entries, func(e entry) bool { return e.Trigger == trigger && e.ScheduledAt.Equal(slot) }) {
			firings[e.firing()] = true
		}
		missed := where(misfires, func(m scheduler.Misfire) bool { return !slot.Before(m.First) && !slot.After(m.Last) })
		o.require(len(firings)+len(missed) == 1, "slots: %s at %s is %d firings and in %d records", trigger, clockTime(slot), len(firings), len(missed))
	}
}

// firing returns the fire id of the whole, for a shard.
func (e *entry) firing() string {
	if e.Shards > 0 {
		return e.Parent
	}
	return e.FireID
}

func (o *outcome) checkOverlap(j job, entries []entry) {
	for i, e := range entries {
		o.require(!e.start.Before(e.ScheduledAt), "early: %s", &e)
		running := map[string]bool{e.firing(): true}
		for _, other := range e.beside {
			o.require(other.FireID != e.FireID, "owners: %s started beside an earlier attempt", &e)
			running[other.firing()] = true
		}
		o.require(len(running) <= max(j.options.Limit, 1), "overlap: %s started beside %v", &e, slices.Collect(maps.Keys(running)))
		for _, earlier := range entries[:i] {
			if earlier.FireID == e.FireID || j.options.Limit <= 1 && earlier.firing() != e.firing() {
				o.require(earlier.Token < e.Token, "tokens: %s follows %s", &e, &earlier)
			}
		}
	}
}

// checkAttempts checks that the store knows of every call, and gives a reason for every repeat.
func (o *outcome) checkAttempts(j job, entries []entry, history []scheduler.RunRecord) {
	for i, e := range entries {
		records := where(history, func(r scheduler.RunRecord) bool { return r.FireID == e.FireID && r.Token == e.Token })
		o.require(len(records) == 1, "records: %s has %d", &e, len(records))
		if slices.ContainsFunc(entries[i+1:], func(later entry) bool { return later.FireID == e.FireID }) {
			o.require(!j.options.AtMostOnce, "at most once: %s ran again", &e)
			o.require(len(records) > 0 && !records[0].State.IsFinal(), "repeat: %s ran again after its end", &e)
		}
	}
}

// checkEnds checks that a firing ends once, and as a success only if its work was done.
func (o *outcome) checkEnds(j job, entries []entry, ends []scheduler.RunRecord) {
	for _, end := range ends {
		o.require(len(where(ends, func(r scheduler.RunRecord) bool { return r.FireID == end.FireID })) == 1, "ends: %s has several", end.FireID)
		effects, succeeded := len(where(o.effects, func(id string) bool { return id == end.FireID })), end.State == scheduler.RunSucceeded
		o.require(!j.transactional || effects == 1 && succeeded || effects == 0 && !succeeded, "effects: %s %s with %d", end.FireID, end.State, effects)
		if !succeeded {
			// Only a transaction can go on failing: its node may be unable to complete it.
			excused := j.options.AtMostOnce && end.State == scheduler.RunLost || j.transactional && end.Attempt >= 4
			o.require(excused, "survival: %s of %s ended as %s: %s", end.FireID, j.key, end.State, end.Error)
			continue
		}
		for shard := range max(j.options.Shards, 1) {
			done := slices.ContainsFunc(entries, func(e entry) bool { return e.firing() == end.FireID && e.Shard == shard && e.err == nil })
			o.require(done || effects == 1, "work: shard %d of %s never succeeded", shard, end.FireID)
		}
	}
}

func (o *outcome) checkDelay(entries []entry, ends []scheduler.RunRecord) {
	o.require(len(ends) == slotCount, "slots: the fixed delay fired %d times", len(ends))
	for i := 1; i < len(entries); i++ {
		if before, e := entries[i-1], entries[i]; before.FireID != e.FireID {
			// The store's times are whole microseconds.
			o.require(e.start.Sub(before.end) > delay-2*time.Microsecond, "delay: %s follows %s", &e, &before)
		}
	}
}

func (o *outcome) checkFollowUps(j job, entries []entry, ends []scheduler.RunRecord) {
	parents := where(o.history, func(r scheduler.RunRecord) bool {
		return r.Job == j.options.After[0] && r.State == scheduler.RunSucceeded
	})
	o.require(len(ends) == len(parents), "follow-ups: %d for %d successes", len(ends), len(parents))
	for _, parent := range parents {
		followers := where(ends, func(r scheduler.RunRecord) bool {
			return r.Parent == parent.FireID && r.ScheduledAt.Equal(parent.ScheduledAt)
		})
		o.require(len(followers) == 1, "follow-ups: %s has %d", parent.FireID, len(followers))
	}
	for _, e := range entries {
		o.require(!slices.ContainsFunc(o.entries, func(p entry) bool { return p.FireID == e.Parent && p.end.After(e.start) }),
			"follow-ups: %s started before its parent ended", &e)
	}
}

func clockTime(t time.Time) string { return t.UTC().Format("04:05.000") }

func (e *entry) String() string {
	return fmt.Sprintf("[%s %s slot %s shard %d attempt %d token %d on %s from %s to %s: %v]", e.Job, e.FireID,
		clockTime(e.ScheduledAt), e.Shard, e.Attempt, e.Token, e.Node, clockTime(e.start), clockTime(e.end), e.err)
}

func (o *outcome) String() string {
	var text strings.Builder
	for _, e := range o.entries {
		fmt.Fprintln(&text, "ran", &e)
	}
	for _, r := range o.history {
		fmt.Fprintf(&text, "stored %s %s %s slot %s attempt %d token %d on %s %s %s\n", clockTime(r.EndedAt), r.Job, r.FireID,
			clockTime(r.ScheduledAt), r.Attempt, r.Token, r.Node, r.State, r.Error)
	}
	for _, m := range o.misfires {
		fmt.Fprintf(&text, "missed %s: %d from %s to %s, %s\n", m.Trigger, m.Count, clockTime(m.First), clockTime(m.Last), m.Reason)
	}
	return text.String()
}
