package trigger

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/quartzite/quartzite/trigger/internal/cron"
	"github.com/quartzite/quartzite/trigger/internal/recur"
	"github.com/quartzite/quartzite/trigger/internal/wall"
)

// MaxText is the most bytes that a schedule's text may have, as given and as stored.
const MaxText = 1024

type kind uint8

const (
	kindNone kind = iota
	kindAt
	kindEvery
	kindDelay
	kindCalendar
	kindDaily
	kindCron
	kindRule
)

// Schedule is a rule for when to fire. It is immutable, cheap to copy and safe for concurrent use.
// Compare schedules with Equal. The zero Schedule is no schedule.
type Schedule struct {
	kind   kind
	unit   Unit
	inUTC  bool  // its text named UTC, which a nil zone does not tell from naming none
	value  int64 // an instant or an interval in microseconds, or a number of units
	fires  int64 // the most firings; 0 for no limit
	zone   *wall.Zone
	cron   *cron.Expr
	rule   *recur.Rule
	window *window
	err    error
}

// Cron fires on a cron expression. Five fields, or a descriptor such as "@daily", are Unix cron. Six or seven are
// Quartz cron, in which * may stand for ?. Six fields with a numeric weekday and no ? are refused, because Quartz and
// Spring number the days differently: use [QuartzCron] or [SpringCron], or name the days.
//
// The expression may start with CRON_TZ=zone. "@every 5m" is [Every].
func Cron(expr string) Schedule { return cronIn(expr, cron.Detect) }

// QuartzCron reads six or seven fields, from the second to an optional year. Sunday is 1.
func QuartzCron(expr string) Schedule { return cronIn(expr, cron.Quartz) }

// UnixCron reads five fields, from the minute to the day of the week. Sunday is 0 or 7. If neither day field starts
// with *, a day need match only one of them.
func UnixCron(expr string) Schedule { return cronIn(expr, cron.Unix) }

// SpringCron reads six fields, from the second to the day of the week. Sunday is 0 or 7. A day must match both day
// fields.
func SpringCron(expr string) Schedule { return cronIn(expr, cron.Spring) }

func cronIn(text string, dialect cron.Dialect) Schedule {
	if len(text) > MaxText {
		return tooLong(text)
	}
	zone, text := cutZonePrefix(text)
	if word, rest := cutWord(text); strings.EqualFold(word, "@every") {
		return parseDuration(rest, Every).inWritten(zone)
	}
	expr, mistake := cron.Parse(text, dialect)
	if mistake != nil {
		return failed(mistake)
	}
	return Schedule{kind: kindCron, cron: expr}.withinLimit().inWritten(zone)
}

// At fires once. A time in the past fires at once, subject to the misfire policy.
func At(t time.Time) Schedule {
	if !t.After(time.Time{}.Add(time.Microsecond-1)) || t.Unix() > wall.Max {
		return invalid("time", t.Format(time.RFC3339), "want a time that is set, and before the year 10000")
	}
	return Schedule{kind: kindAt, value: t.UnixMicro()}
}

// Every fires at a fixed rate in elapsed time, first at the trigger's start or, without one, when it is stored.
// The interval is at least a millisecond. This is Quartz's simple trigger.
func Every(interval time.Duration) Schedule { return elapsed(kindEvery, "interval", interval) }

// FixedDelay fires a set time, at least a millisecond, after the previous firing ends. It fires first at the trigger's
// start or, if that is missing or past, when it is stored. A calendar postpones its slots rather than skipping them.
func FixedDelay(delay time.Duration) Schedule { return elapsed(kindDelay, "delay", delay) }

func elapsed(k kind, field string, d time.Duration) Schedule {
	if d < time.Millisecond {
		return invalid(field, d.String(), "want at least 1ms")
	}
	return Schedule{kind: k, value: d.Microseconds()}
}

// RRule fires on an iCalendar recurrence rule (RFC 5545), such as "FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=17". A DTSTART line
// may come with it, and its TZID sets the zone. Otherwise the trigger's start stands in for DTSTART, except that BYHOUR
// and BYMINUTE then set the smaller units to zero. Daylight saving follows cron's rule. EXDATE and RDATE are refused.
func RRule(text string) Schedule {
	if len(text) > MaxText {
		return tooLong(text)
	}
	rule, zone, mistake := recur.Parse(text)
	if mistake != nil {
		return failed(mistake)
	}
	return Schedule{kind: kindRule, rule: rule, fires: rule.Count()}.withinLimit().inWritten(zone)
}

// In returns the schedule in the zone with an IANA name, such as "Europe/Berlin". An empty name changes nothing, and
// "Local" is refused. For At, Every and FixedDelay the zone only says how to show the times.
func (s Schedule) In(zone string) Schedule {
	if s.kind == kindNone || zone == "" {
		return s
	}
	var err error
	if s.zone, err = wall.LoadZone(zone); err != nil {
		return invalid("zone", zone, "%v", err)
	}
	s.inUTC = false
	return s.withinLimit()
}

// inWritten is In for a zone that the schedule's own text names.
func (s Schedule) inWritten(zone string) Schedule {
	if s = s.In(zone); zone != "" {
		s.inUTC = s.kind != kindNone && s.zone == nil
	}
	return s
}

// AssumeIn is [Schedule.In] for a zone that is given beside a schedule's text. It refuses a schedule whose text names
// another zone, UTC included.
func (s Schedule) AssumeIn(zone string) Schedule {
	moved := s.In(zone)
	if (s.zone != nil || s.inUTC) && moved.err == nil && moved.zone.String() != s.zone.String() {
		return invalid("zone", zone, "the schedule names another, %s", s.zone)
	}
	return moved
}

// Repeat returns the schedule limited to n firings after the first, as Quartz counts: 0 fires once, and -1, the
// default, has no limit. For Every, slots that are missed or excluded use up a repeat; for the other kinds only
// firings do. At cannot repeat, and an RRule has COUNT instead.
func (s Schedule) Repeat(n int) Schedule {
	switch {
	case s.kind == kindNone, s.kind == kindAt && n == 0, s.kind == kindRule && n == -1:
		return s
	case s.kind == kindAt:
		return invalid("repeat", strconv.Itoa(n), "a one-off cannot repeat")
	case s.kind == kindRule:
		return invalid("repeat", strconv.Itoa(n), "limit an RRULE with COUNT")
	case n < -1 || n > math.MaxInt32:
		return invalid("repeat", strconv.Itoa(n), "want 0 to %d, or -1 for no limit", math.MaxInt32)
	}
	s.fires = int64(n) + 1
	return s.withinLimit()
}

// withinLimit refuses a schedule whose stored text is too long, which only cron and RRULE text can be.
func (s Schedule) withinLimit() Schedule {
	if s.kind == kindCron || s.kind == kindRule {
		if text := s.String(); len(text) > MaxText {
			return tooLong(text)
		}
	}
	return s
}

func tooLong(text string) Schedule {
	return invalid("schedule", text, "has %d bytes; the limit is 1 KiB (%d)", len(text), MaxText)
}

var errNoSchedule = errors.New("no schedule is set")

// Err returns why the schedule is not valid, or nil. For any but the zero Schedule, the error is a *[ParseError].
// A valid schedule may still never fire, as on 30 February; [Timeline.First] finds that out.
func (s Schedule) Err() error {
	if s.IsZero() {
		return errNoSchedule
	}
	return s.err
}

// IsZero reports whether s is the zero Schedule.
func (s Schedule) IsZero() bool { return s.kind == kindNone && s.err == nil }

// IsOneOff reports whether the schedule was made by At.
func (s Schedule) IsOneOff() bool { return s.kind == kindAt }

// Delay returns the delay of a schedule made by FixedDelay.
func (s Schedule) Delay() (time.Duration, bool) { return s.durationOf(kindDelay) }

// Rate returns the interval of a schedule made by Every.
func (s Schedule) Rate() (time.Duration, bool) { return s.durationOf(kindEvery) }

func (s Schedule) durationOf(k kind) (time.Duration, bool) {
	if s.kind != k {
		return 0, false
	}
	return s.duration(), true
}

func (s Schedule) duration() time.Duration { return time.Duration(s.value) * time.Microsecond }

// Repeats returns the most firings after the first, or -1 if there is no such limit.
func (s Schedule) Repeats() int {
	if s.kind == kindAt {
		return 0
	}
	return int(s.fires - 1)
}

// Location returns the schedule's zone. It is never nil.
func (s Schedule) Location() *time.Location { return s.zone.Location() }

// Equal reports whether two schedules have the same stored text.
func (s Schedule) Equal(other Schedule) bool { return s.String() == other.String() }

// MarshalText returns String, or the schedule's error. The zero Schedule is empty text.
func (s Schedule) MarshalText() ([]byte, error) {
	if s.err != nil {
		return nil, s.err
	}
	return []byte(s.String()), nil
}

// UnmarshalText is [Parse], except that empty text is the zero Schedule.
func (s *Schedule) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*s = Schedule{}
		return nil
	}
	parsed, err := Parse(string(text))
	if err != nil {
		return fmt.Errorf("schedule: %w", err)
	}
	*s = parsed
	return nil
}
