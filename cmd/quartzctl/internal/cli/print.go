package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/fatih/color"
)

// Printf writes a line of results, made safe for a terminal.
func (e *Env) Printf(format string, args ...any) {
	fmt.Fprintln(e.Stdout, Lines(fmt.Sprintf(format, args...)))
}

// Notef writes a line to Stderr, made safe for a terminal.
func (e *Env) Notef(format string, args ...any) {
	fmt.Fprintln(e.Stderr, Lines(fmt.Sprintf(format, args...)))
}

// PrintJSON writes a result as one line of JSON.
func (e *Env) PrintJSON(result any) error { return writeJSON(e.Stdout, result) }

// Report writes a result as JSON if that was asked for, and otherwise as Printf does.
func (e *Env) Report(result any, format string, args ...any) error {
	if e.JSON() {
		return e.PrintJSON(result)
	}
	e.Printf(format, args...)
	return nil
}

func writeJSON(w io.Writer, result any) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return err
	}
	// JSON lets strings hold some of the characters that terminals act on.
	_, err := io.WriteString(w, replaceUnsafe(line.String(), "\n", func(character string) string {
		r, _ := utf8.DecodeRuneInString(character)
		return fmt.Sprintf(`\u%04x`, r)
	}))
	return err
}

// Time returns a time for a table: relative on a terminal, and otherwise RFC 3339. The zero time is empty.
func (e *Env) Time(t time.Time) string {
	if !e.Terminal || t.IsZero() {
		return Timestamp(t)
	}
	return relative(t)
}

// FullTime returns a time in RFC 3339, to which it adds the relative time on a terminal.
func (e *Env) FullTime(t time.Time) string {
	if !e.Terminal || t.IsZero() {
		return Timestamp(t)
	}
	return Timestamp(t) + " (" + relative(t) + ")"
}

// Timestamp returns a time in RFC 3339, with all its digits so that it can be passed back. The zero time is empty.
func Timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

func relative(t time.Time) string {
	text := humanize.Time(t)
	if ahead, ok := strings.CutSuffix(text, " from now"); ok {
		return "in " + ahead
	}
	return text
}

// Style is how text looks on a terminal that takes colours.
type Style = color.Attribute

// The styles.
const (
	Plain   Style = color.Reset
	Heading Style = color.Bold
	Good    Style = color.FgGreen
	Warning Style = color.FgYellow
	Bad     Style = color.FgRed
)

// Cell is one line of text with a style.
type Cell struct {
	Text  string
	Style Style
}

// Cells returns plain cells.
func Cells(texts ...string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	return cells
}

// Paint returns a cell's text, safe for a terminal and in its style if Stdout takes colours.
func (e *Env) Paint(cell Cell) string {
	if !e.Color || cell.Style == Plain {
		return Line(cell.Text)
	}
	style := color.New(cell.Style)
	style.EnableColor()
	return style.Sprint(Line(cell.Text))
}
