package operate

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
)

const timeHelp = `A TIME is RFC 3339, "2027-03-01 09:00", "2027-03-01", "now", "2h ago" or "in 3d".`

var errTime = errors.New(`use RFC 3339, "2027-03-01 09:00", "2027-03-01", "now", "2h ago" or "in 3d"`)

// moment is a time as it was typed, which may still need a zone. The zero moment is the zero time.
type moment struct {
	time time.Time
	wall bool // it had no offset, and is held as if in UTC
	// clock says that it is only a time of day, and stands for the last time that the clocks showed it.
	clock bool
}

func (m moment) in(zone *time.Location) time.Time {
	on := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, m.time.Hour(), m.time.Minute(), m.time.Second(), m.time.Nanosecond(), zone)
	}
	switch {
	case m.clock:
		now := time.Now().In(zone)
		year, month, day := now.Date()
		if on(year, month, day).After(now) {
			day--
		}
		return on(year, month, day)
	case m.wall:
		return on(m.time.Date())
	}
	return m.time
}

// direction is the way in which a bare duration, such as "2h", counts from now.
type direction time.Duration

const (
	back  direction = -1
	ahead direction = 1
)

func (d direction) parse(text string) (moment, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "" {
		return moment{}, nil
	}
	stamp := strings.ToUpper(strings.Replace(text, " ", "T", 1))
	if t, err := time.Parse(time.RFC3339, stamp); err == nil {
		return moment{time: t}, nil
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, stamp); err == nil {
			return moment{time: t, wall: true}, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		// Only looking back: "--start 09:00 --end 17:00" would pass for a daily window.
		if t, err := time.Parse(layout, text); err == nil && d == back {
			return moment{time: t, clock: true}, nil
		}
	}
	if text == "now" {
		return moment{time: time.Now()}, nil
	} else if rest, ok := strings.CutSuffix(text, " ago"); ok {
		text, d = rest, back
	} else if rest, ok := strings.CutPrefix(text, "in "); ok {
		text, d = rest, ahead
	}
	span, err := parseDuration(text)
	if err != nil || strings.ContainsAny(text, "+-") {
		return moment{}, errTime
	}
	return moment{time: time.Now().Add(span * time.Duration(d))}, nil
}

// parseDuration is time.ParseDuration that also takes whole days of 24 hours, such as "7d".
func parseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	if digits, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(digits, 10, 16); err == nil {
			return time.Duration(days) * 24 * time.Hour, nil
		}
	}
	return time.ParseDuration(text)
}

func timeFlag(cmd *cobra.Command, target *moment, bare direction, name, usage string) {
	cmd.Flags().Var(cli.Value(target, bare.parse), name, usage)
}
