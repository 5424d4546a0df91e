package operate

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/mattn/go-runewidth"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

// field is one line about one thing. It is left out if its value is empty.
type field struct {
	name  string
	value cli.Cell
}

func text(name, value string) field { return field{name, cli.Cell{Text: value}} }

// given is a field that is left out if its value is zero, which stands for a default.
func given[T comparable](name string, value T) field {
	var zero T
	if value == zero {
		return field{}
	}
	return text(name, fmt.Sprint(value))
}

func list(name string, values []string) field { return text(name, strings.Join(values, ", ")) }

func problem(value string) field { return field{"Problem", cli.Cell{Text: value, Style: cli.Bad}} }

// show prints one thing, as JSON or by its fields.
func (a app) show(thing any, fields ...field) error {
	if a.JSON() {
		return a.PrintJSON(thing)
	}
	table := a.Table()
	for _, f := range fields {
		if f.value.Text == "" {
			continue
		}
		if err := table.Row(cli.Cell{Text: f.name + ":", Style: cli.Heading}, f.value); err != nil {
			return err
		}
	}
	return table.Flush()
}

// heading starts a part of the output.
func (a app) heading(title string) {
	fmt.Fprintf(a.Stdout, "\n%s\n", a.Paint(cli.Cell{Text: title, Style: cli.Heading}))
}

// block prints text of several lines, indented so that it cannot pass for quartzctl's own.
func (a app) block(title, body string) {
	if body == "" {
		return
	}
	fmt.Fprintln(a.Stdout, a.Paint(cli.Cell{Text: title + ":", Style: cli.Heading}))
	for line := range strings.Lines(cli.Lines(body)) {
		a.Printf("    %s", strings.TrimSuffix(line, "\n"))
	}
}

var stateStyles = map[string]cli.Style{
	"active": cli.Good, "running": cli.Good, "succeeded": cli.Good,
	"paused": cli.Warning, "waiting": cli.Warning, "retried": cli.Warning, "recovered": cli.Warning,
	"standby": cli.Warning, "draining": cli.Warning,
	"broken": cli.Bad, "failed": cli.Bad, "stuck": cli.Bad, "lost": cli.Bad, "abandoned": cli.Bad,
	string(scheduler.NodeCutOff): cli.Bad, string(scheduler.NodeDead): cli.Bad,
}

func state[S ~string](s S) cli.Cell { return cli.Cell{Text: string(s), Style: stateStyles[string(s)]} }

// row returns the cells of a table whose second column is a state.
func row[S ~string](key string, s S, rest ...string) []cli.Cell {
	return append([]cli.Cell{{Text: key}, state(s)}, cli.Cells(rest...)...)
}

// brief returns the start of a text's first line, for a table.
func brief(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return runewidth.Truncate(cli.Line(strings.TrimSpace(line)), 60, "…")
}

func count[N int | int64](n N, singular string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), singular, "")
}

func number[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

// took returns the time from one instant to another, to the millisecond, if both are known.
func took(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return ""
	}
	return to.Sub(from).Round(time.Millisecond).String()
}

func (a app) pauseField(p *scheduler.Pause) field {
	if p == nil {
		return field{}
	}
	value := fmt.Sprintf("%s %q, since %s", p.Subject, p.Key, a.FullTime(p.At))
	if p.Reason != "" {
		value += ": " + p.Reason
	}
	return text("Paused", value)
}
