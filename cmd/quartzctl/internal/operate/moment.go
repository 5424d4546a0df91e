package operate

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/trigger"
)

const timeHelp = `A TIME is RFC 3339, "2027-03-01 09:00", "2027-03-01", "now", "2h ago" or "in 3d".`

var errTime = errors.New(`use RFC 3339, "2027-03-01 09:00", "2027-03-01", "now", "2h ago" or "in 3d"`)

// moment is a time as it was typed, which may still need a zone. The zero moment is the zero time.
type moment struct {
	time time.Time // if it counts from now
	text string    // if it has a date
	// clock is a time of day alone, and stands for the last time that the clocks showed it.
	clock string
	end   bool // a bare date includes its whole day
}

func (m moment) in(zone *time.Location) (time.Time, error) {
	if m.clock != "" {
		now := time.Now().In(zone)
		day := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
		if m.clock > now.Format(time.TimeOnly) {
			day = day.AddDate(0, 0, -1)
		}
		m.text = day.Format(time.DateOnly) + " " + m.clock
	}
	if m.text == "" {
		return m.time, nil
	}
	parse := trigger.ParseTime
	if m.end {
		parse = trigger.ParseEnd
	}
	t, err := parse(m.text, zone)
	if err != nil {
		return t, cli.Usagef("%w", err)
	}
	return t, nil
}

func (m moment) inUTC() time.Time {
	t, _ := m.in(time.UTC) // it has been parsed, and UTC skips and repeats nothing
	return t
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
	if _, err := trigger.ParseTime(text, time.UTC); err == nil {
		return moment{text: text}, nil
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		// Only looking back: "--start 09:00 --end 17:00" would pass for a daily window.
		if t, err := time.Parse(layout, text); err == nil && d == back {
			return moment{clock: t.Format(time.TimeOnly)}, nil
		}
	}
	if text == "now" {
		return moment{time: time.Now()}, nil
	} else if rest, ok := strings.CutSuffix(text, " ago"); ok {
		text, d = rest, back
	} else if rest, ok := strings.CutPrefix(text, "in "); ok {
		text, d = rest, ahead
	}
	span, err := trigger.ParseDuration(text)
	if err != nil || strings.ContainsAny(text, "+-") {
		return moment{}, errTime
	}
	return moment{time: time.Now().Add(span * time.Duration(d))}, nil
}

func timeFlag(cmd *cobra.Command, target *moment, bare direction, name, usage string) {
	cmd.Flags().Var(cli.Value(target, bare.parse), name, usage)
}

// endFlag is timeFlag for an inclusive end.
func endFlag(cmd *cobra.Command, target *moment, bare direction, name, usage string) {
	cmd.Flags().Var(cli.Value(target, func(text string) (moment, error) {
		m, err := bare.parse(text)
		m.end = true
		return m, err
	}), name, usage+"; a date includes its whole day")
}
