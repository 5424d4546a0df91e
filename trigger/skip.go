package trigger

import "time"

// SkipThrough drops every slot from c.Next to through, inclusive, and returns the cursor after them and what it
// dropped. Its cost grows with the days and the calendar's exclusions in between, not with the slots. A fixed delay has
// one slot to drop, and its next comes a delay after through.
func (t Timeline) SkipThrough(c Cursor, through time.Time) (Cursor, Span) {
	k := t.track(micros(c.Anchor))
	end := micros(through)
	dropped := k.due(c, end, unlimited)
	switch {
	case dropped.Count == 0:
		return c, dropped
	case k.kind == kindDelay:
		return k.moveTo(c, end+k.value, 0), dropped
	}
	return k.moveTo(c, end+1, 0), dropped
}

// KeepLast drops all but the last n of the slots from c.Next to through, and returns the cursor at the first that it
// kept and what it dropped. It keeps no more than a repeat count has left. If n is below 1 it is SkipThrough.
func (t Timeline) KeepLast(c Cursor, through time.Time, n int) (Cursor, Span) {
	if n < 1 {
		return t.SkipThrough(c, through)
	}
	k := t.track(micros(c.Anchor))
	keep := int64(n)
	if k.fires > 0 {
		keep = max(min(keep, k.fires-c.Used), 1)
	}
	end := micros(through)
	dropped := k.due(c, end, k.due(c, end, unlimited).Count-keep)
	if dropped.Count == 0 {
		return c, dropped
	}
	return k.moveTo(c, micros(dropped.Last)+1, 0), dropped
}

// Restart moves the grid of an Every schedule so that the overdue slot c.Next becomes now, as Quartz's RESCHEDULE_NOW
// instructions do. With keepCount, the other overdue slots give back their repeats. It returns the slots for which no
// firing is left. Any other schedule keeps its grid and its last overdue slot. Nothing restarts after End.
func (t Timeline) Restart(c Cursor, now time.Time, keepCount bool) (Cursor, Span) {
	old, at := t.track(micros(c.Anchor)), micros(now)
	// Quartz's end is exclusive, so it maps to an End one millisecond earlier; yet Quartz restarts at exactly its end.
	if at <= old.end+time.Millisecond.Microseconds() {
		at = min(at, old.end)
	}
	overdue := micros(c.Next)
	switch {
	case c.Next.IsZero() || overdue >= at:
		return c, Span{}
	case at > old.end:
		return t.SkipThrough(c, now)
	case old.kind != kindEvery:
		return t.KeepLast(c, now, 1)
	}
	k := t.track(at)
	moved := Cursor{Next: timeOf(at), Anchor: timeOf(at), Used: c.Used}
	lost, owed := old.due(c, at, unlimited).Count-1, 1+old.count(at+1, k.end)
	if k.fires > 0 && keepCount {
		lost, owed = 0, min(old.count(overdue, k.end), k.fires-c.Used)
	} else if k.fires > 0 {
		moved.Used = min(c.Used+old.count(overdue+1, at), k.fires-1)
		owed = min(owed, k.fires-moved.Used)
	}
	if !t.End.IsZero() { // the new grid may fit fewer firings before the end
		lost += max(owed-k.count(at, k.end), 0)
	}
	if excluded, _ := k.judge(at); excluded {
		moved, lost = k.moveTo(moved, at+1, 0), lost+1
	}
	return moved, old.due(c, at, lost)
}
