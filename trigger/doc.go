// Package trigger says when things fire. It does no I/O, apart from loading a time zone once, and reads no clock.
//
// A [Schedule] is an immutable value: a cron expression, a rate, a single time, a fixed delay, a calendar or daily
// interval, or an iCalendar rule. Its String is its stored form, and [Parse] reads that back. Constructors keep their
// error for [Schedule.Err], so that a schedule can be written inside a literal.
//
// A slot is one scheduled instant. A [Timeline] adds a start, an end and a calendar to a schedule, and moves a
// [Cursor], which is all the state that a trigger needs, from slot to slot.
//
// Instants are truncated to microseconds and lie before the year 10000. The zero time.Time means "none". The zone is
// UTC unless [Schedule.In] names another; it is never the host's.
package trigger
