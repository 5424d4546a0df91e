package trigger

import (
	"fmt"
	"iter"
	"time"
)

// Exclusion takes instants out of a timeline. Package calendar implements it.
type Exclusion interface {
	// Excludes reports whether t is excluded, and a later instant before which the answer stays the same, so that a
	// search can jump there. The answer need not change at until. A zero until means that it never changes.
	Excludes(t time.Time) (excluded bool, until time.Time)
	// Err returns why the exclusion is not valid, or nil.
	Err() error
}

// Timeline is the slots of one trigger.
//
// A timeline counts as ended once its calendar excludes every slot for 100 years, or in 3 million separate stretches
// in a row.
type Timeline struct {
	Schedule Schedule
	// Start and End are inclusive and optional. Start is also what intervals are counted from.
	Start, End time.Time
	// Calendar is optional. A slot that it excludes is skipped, not postponed.
	Calendar Exclusion
}

// Cursor is where a trigger stands on its timeline, and all that need be stored about that. Its times are in UTC.
type Cursor struct {
	// Next is the slot to fire next. It is zero once the timeline has ended.
	Next time.Time
	// Anchor is what intervals are counted from: the start, the time of storing, or the time of the latest restart.
	Anchor time.Time
	// Used is how much of the limit on firings was spent before Next. It stays 0 if there is no limit.
	Used int64
}

// Span sums up consecutive slots. The zero Span holds none.
type Span struct {
	First, Last time.Time
	Count       int64
}

// Join returns the span of s and the slots that follow it.
func (s Span) Join(later Span) Span {
	switch {
	case s.Count == 0:
		return later
	case later.Count == 0:
		return s
	}
	return Span{First: s.First, Last: later.Last, Count: s.Count + later.Count}
}

// First returns the cursor of a trigger that is stored at now. It stands at the first slot at or after both now and
// Start. Earlier slots are not owed, but use up a repeat count. Only a one-off keeps a slot that is past.
//
// If there is no slot, the error wraps [ErrNeverFires], and also [ErrEnded] if there were slots before now.
// The cursor is then an ended one.
func (t Timeline) First(now time.Time) (Cursor, error) {
	if err := t.Schedule.Err(); err != nil {
		return Cursor{}, err
	}
	if t.Calendar != nil {
		if err := t.Calendar.Err(); err != nil {
			return Cursor{}, fmt.Errorf("calendar: %w", err)
		}
	}
	from := micros(now)
	k := t.track(t.anchor(from))
	if t.Schedule.IsOneOff() {
		from = earliest
	}
	c := t.enter(&k, from)
	if c.Next.IsZero() {
		return c, t.whyNever(&k, micros(now))
	}
	return c, nil
}

// anchor returns Start, or else an instant.
func (t *Timeline) anchor(otherwise int64) int64 {
	if t.Start.IsZero() {
		return otherwise
	}
	return micros(t.Start)
}

// enter returns the cursor at the first slot from an instant on, as if every slot since the anchor had fired.
func (t *Timeline) enter(k *track, from int64) Cursor {
	c := Cursor{Anchor: timeOf(k.anchor)}
	slot, _ := k.allowed(max(from, t.anchor(earliest)), latest)
	switch {
	case slot == none || k.fires == 0 || k.kind == kindDelay:
	case k.kind == kindRule && k.rule.HasStart():
		c.Used = k.count(k.next(earliest, slot), slot-1)
	case k.countsPositions():
		c.Used = k.count(k.anchor, slot-1)
	default:
		c.Used = k.take(k.anchor, slot-1, k.fires).count
	}
	return k.standAt(c, slot)
}

func (t *Timeline) whyNever(k *track, now int64) error {
	never := func(reason string) error { return fmt.Errorf("%w: %s", ErrNeverFires, reason) }
	start := t.anchor(earliest)
	if k.kind == kindCron || k.kind == kindDaily {
		start = t.anchor(0)
	}
	switch {
	case !t.Start.IsZero() && start > k.end:
		return never("its end is before its start")
	case k.gaveUp:
		return never("its calendar excludes every slot")
	case k.kind != kindAt && t.hadSlots(k, start, now):
		return fmt.Errorf("%w again: %w", ErrNeverFires, ErrEnded)
	case k.calendar != nil && k.next(start, k.end) != none:
		return never("its calendar excludes every slot")
	case k.kind == kindAt || k.next(min(start, 0), latest) != none:
		return never("it has no slot between its start and its end")
	}
	return never(fmt.Sprintf("there is no such date as %q", k.Describe()))
}

func (t *Timeline) hadSlots(k *track, start, now int64) bool {
	countedFromNow := t.Start.IsZero() && k.kind != kindCron && (k.kind != kindRule || !k.rule.HasStart())
	if countedFromNow && k.end < now {
		return true
	}
	if countedFromNow && k.kind == kindRule && k.end < latest && k.next(now, k.end) == none {
		return k.next(now, latest) != none // its last slot was just before its end
	}
	slot, _ := k.allowed(start, now-1)
	return slot != none
}

// Rejoin returns c at the first slot from a time on, after the timeline's Calendar or End has changed. Unlike First,
// it keeps the anchor and what is used of a repeat count. A one-off keeps its slot and a fixed delay its wait, if they
// are still allowed. Those two, and any schedule with a repeat count, stay ended once they have ended.
func (t Timeline) Rejoin(c Cursor, from time.Time) Cursor {
	k := t.track(micros(c.Anchor))
	if c.Next.IsZero() && (k.fires > 0 || k.kind == kindAt || k.kind == kindDelay) {
		return c
	}
	old, lo := micros(c.Next), max(micros(from), t.anchor(earliest))
	if k.kind == kindAt || k.kind == kindDelay {
		lo = old
	}
	slot, _ := k.allowed(lo, latest)
	if slot != none && k.countsPositions() {
		c.Used += k.count(old, slot-1) - k.count(slot, old-1)
	}
	return k.standAt(c, slot)
}

// Advance returns the cursor after c.Next has fired. For a fixed delay it supposes that the run took no time;
// see AfterRun.
func (t Timeline) Advance(c Cursor) Cursor { return t.AfterRun(c, c.Next) }

// AfterRun returns the cursor after c.Next has fired and its run has ended. Only a fixed delay depends on when.
func (t Timeline) AfterRun(c Cursor, ended time.Time) Cursor {
	if c.Next.IsZero() {
		return c
	}
	k := t.track(micros(c.Anchor))
	return k.afterRun(c, micros(ended))
}

func (k *track) afterRun(c Cursor, ended int64) Cursor {
	fired := micros(c.Next)
	if k.kind == kindDelay {
		return k.moveTo(c, max(fired, ended)+k.value, 1)
	}
	return k.moveTo(c, fired+1, 1)
}

// Slots yields the slots from one time to another, both inclusive and in UTC, whether past or not. A zero to sets no
// limit. Without a Start, intervals and repeats are counted from from. A fixed delay's runs are supposed to take no
// time. A timeline that is not valid has no slots.
func (t Timeline) Slots(from, to time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		if t.Calendar != nil && t.Calendar.Err() != nil {
			return
		}
		k := t.track(t.anchor(micros(from)))
		if !to.IsZero() {
			k.end = min(k.end, micros(to))
		}
		for c := t.enter(&k, micros(from)); !c.Next.IsZero() && yield(c.Next); {
			c = k.afterRun(c, earliest)
		}
	}
}
