package dashboard

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"html/template"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize"

	"github.com/quartzite/quartzite/scheduler"
)

// formats all return plain text, which the templates escape.
var formats = template.FuncMap{
	"relative": relative,
	"exact":    exact,
	"stamp":    func(t time.Time) string { return t.Format(time.RFC3339Nano) },
	"brief":    brief,
	"comma":    humanize.Comma,
	"join":     strings.Join,
	"sentence": sentence,
	"summary":  summary,
	"indented": indented,
	"tone":     tone,
	"command":  func(args []string) string { return "quartzctl " + shellescape.QuoteCommand(args) },
	"uniqueID": rand.Text,
}

func relative(t time.Time) string {
	text := humanize.Time(t)
	if ahead, ok := strings.CutSuffix(text, " from now"); ok {
		return "in " + ahead
	}
	return text
}

func exact(t time.Time) string { return t.Format("Mon 2 Jan 2006, 15:04:05 MST") }

// brief rounds a duration to what a glance can use.
func brief(d time.Duration) string {
	switch {
	case d >= time.Minute:
		text := d.Round(time.Second).String()
		return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	case d >= 10*time.Millisecond:
		return d.Round(time.Millisecond).String()
	}
	return max(d, 0).Round(100 * time.Microsecond).String()
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// summary is the start of a text's first line.
func summary(text string) string {
	const most = 120
	line, _, _ := strings.Cut(text, "\n")
	if runes := []rune(line); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return line
}

// indented lays out JSON, unless it is long: the indentation of deep nesting grows with the square.
func indented(text json.RawMessage) string {
	var out bytes.Buffer
	if len(text) > 4<<10 || json.Indent(&out, text, "", "  ") != nil || out.Len() > 64<<10 {
		return string(text)
	}
	return out.String()
}

// tone is the colour of a run's, trigger's or node's state, or of an explanation's cause.
func tone(state string) string {
	switch state {
	case "succeeded", "active", "scheduled":
		return "good"
	case "running":
		return "busy"
	case "failed", "lost", "abandoned", "stuck", "broken", "no-node", string(scheduler.NodeDead), string(scheduler.NodeCutOff):
		return "bad"
	case "retried", "recovered", "paused", "standby", "draining", "misfired", "overlap", "workers-full", "behind":
		return "warn"
	}
	return "plain"
}
