package cli

import (
	"bufio"
	"cmp"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

// heldRows is how many rows a table sees before it sets its columns. Later rows can only widen them.
const heldRows = 1000

// Table writes aligned columns to Stdout in constant memory, which table libraries and tabwriter cannot.
type Table struct {
	env     *Env
	out     *bufio.Writer
	headers []string // until the first row
	held    [][]Cell
	widths  []int
}

// Table starts a table. Its headers, if any, appear with its first row.
func (e *Env) Table(headers ...string) *Table {
	return &Table{env: e, out: bufio.NewWriter(e.Stdout), headers: headers}
}

// Row adds a row, in which an empty cell shows as a dash.
func (t *Table) Row(cells ...Cell) error {
	if t.headers != nil {
		headers := Cells(t.headers...)
		for i := range headers {
			headers[i].Style = Heading
		}
		t.headers = nil
		t.hold(headers)
	}
	t.hold(cells)
	if len(t.held) < heldRows {
		return nil
	}
	return t.Flush()
}

func (t *Table) hold(cells []Cell) {
	for i := range cells {
		cells[i].Text = Line(cmp.Or(cells[i].Text, "-"))
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], width(cells[i].Text))
	}
	t.held = append(t.held, cells)
}

// width returns how many columns a safe line takes. Measuring ASCII by its graphemes would double a listing's cost.
func width(line string) int {
	if utf8.RuneCountInString(line) == len(line) {
		return len(line)
	}
	return runewidth.StringWidth(line)
}

// Flush writes the rows so far.
func (t *Table) Flush() error {
	for _, cells := range t.held {
		var line strings.Builder
		for i, cell := range cells {
			line.WriteString(t.env.Paint(cell))
			if i < len(cells)-1 {
				line.WriteString(strings.Repeat(" ", t.widths[i]-width(cell.Text)+2))
			}
		}
		if _, err := t.out.WriteString(line.String() + "\n"); err != nil {
			return err
		}
	}
	t.held = t.held[:0]
	return t.out.Flush()
}

// Columns says how items look in a table.
type Columns[T any] struct {
	Headers []string
	Row     func(T) []Cell
}

// Listing prints items as a table or as JSON Lines.
type Listing[T any] struct {
	*Table
	row func(T) []Cell
}

// NewListing starts a listing.
func NewListing[T any](e *Env, columns Columns[T]) Listing[T] {
	return Listing[T]{e.Table(columns.Headers...), columns.Row}
}

// Add adds an item.
func (l Listing[T]) Add(item T) error {
	if l.env.JSON() {
		return writeJSON(l.out, item)
	}
	return l.Row(l.row(item)...)
}

// List prints items as they come. If there are none it tells a terminal so, using their plural noun.
func List[T any](e *Env, noun string, columns Columns[T], items iter.Seq2[T, error]) error {
	listing, empty := NewListing(e, columns), true
	for item, err := range items {
		if err == nil {
			err = listing.Add(item)
		}
		if err != nil {
			return cmp.Or(listing.Flush(), err)
		}
		empty = false
	}
	if empty && e.Terminal {
		e.Notef("No %s.", noun)
	}
	return listing.Flush()
}

// Items returns a slice as a listing.
func Items[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}
