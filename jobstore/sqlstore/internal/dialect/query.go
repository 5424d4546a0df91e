package dialect

import (
	"strings"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/schema"
)

// Query is a statement in the form that all databases share: SQL with the default table prefix and
// these additions.
//
//	@name         a parameter; one that is true writes nothing, and only keeps its section
//	[ … ]         a section, left out if one of its parameters is nil or false
//	{table}       the name of Table
//	{columns}     its columns
//	{key}         its key column
//	{lock}        the clause for Lock
//	{index name}  a hint to use the index of that name, after the prefix
//	{index}       a hint to use Table's index whose name ends in Index, if that is set
//	{in @name}    the test that a value is in a Vector
//	{rows @name}  a table of a Vector's numbers, in a column called value
//	{now}         the database's clock
//
// Any other {word} is looked up in [Syntax.Words].
type Query struct {
	SQL    string
	Table  *Table
	Lock   jobstore.Lock
	Index  string
	Params Params
	// OnePlan says that, despite its sections, the best plan does not depend on the arguments.
	OnePlan bool
	// MayWait lets a session put the query off, and so its rows, until the next statement that may not.
	MayWait bool
}

// Filters reports whether the query serves a caller's filter, and so is best planned afresh.
func (q Query) Filters() bool { return !q.OnePlan && strings.Contains(q.SQL, "[") }

// Params holds a query's parameters: integers, strings, flags and vectors.
type Params map[string]any

// Statement is SQL as a server takes it.
type Statement struct {
	SQL  string
	Args []any
}

// Syntax is how one database spells the additions of a [Query].
type Syntax struct {
	// Placeholder returns the marker for the nth argument, from 1.
	Placeholder func(n int, value any) string
	In, Rows    func(w *Writer, values Vector)
	Now         func(w *Writer)
	// IndexHint has a % for the name of the index. It is empty where there are no hints.
	IndexHint string
	Locks     map[jobstore.Lock]string
	Words     map[string]string
	// Instead maps a shared statement to the one that this database needs in its place.
	Instead map[string]string
}

// Writer builds a statement.
type Writer struct {
	syntax *Syntax
	prefix string
	text   strings.Builder
	args   []any
}

// Writer starts a statement.
func (s *Syntax) Writer(prefix string) *Writer {
	w := &Writer{syntax: s, prefix: prefix}
	w.text.Grow(512)
	return w
}

// Render returns the statement for a query.
func (s *Syntax) Render(prefix string, query Query) Statement {
	return s.Writer(prefix).Query(query).Statement()
}

// SQL adds text, changing the default prefix in it to the store's.
func (w *Writer) SQL(parts ...string) *Writer {
	for _, part := range parts {
		if w.prefix != schema.DefaultPrefix {
			part = strings.ReplaceAll(part, schema.DefaultPrefix, w.prefix)
		}
		w.text.WriteString(part)
	}
	return w
}

// Literal adds text as it is.
func (w *Writer) Literal(text []byte) *Writer {
	w.text.Write(text)
	return w
}

// Bind adds an argument and its placeholder.
func (w *Writer) Bind(value any) *Writer {
	switch number := value.(type) {
	case int:
		value = int64(number)
	case jobstore.Instant:
		value = int64(number)
	case jobstore.Queue:
		value = int64(number)
	case jobstore.Shelf:
		value = int64(number)
	}
	w.args = append(w.args, value)
	w.text.WriteString(w.syntax.Placeholder(len(w.args), value))
	return w
}

// Statement returns what was written.
func (w *Writer) Statement() Statement { return Statement{SQL: w.text.String(), Args: w.args} }

// Query adds a query.
func (w *Writer) Query(query Query) *Writer {
	rest := query.SQL
	if own, ok := w.syntax.Instead[rest]; ok {
		rest = own
	}
	for {
		at := strings.IndexAny(rest, "@[]{")
		if at < 0 {
			return w.SQL(rest)
		}
		w.SQL(rest[:at])
		sign := rest[at]
		rest = rest[at+1:]
		switch sign {
		case '@':
			var name string
			if name, rest = cutName(rest); query.Params[name] != true {
				w.Bind(query.Params[name])
			}
		case '[':
			if section, after, _ := strings.Cut(rest, "]"); !query.Params.fill(section) {
				rest = after
			}
		case '{':
			var macro string
			macro, rest, _ = strings.Cut(rest, "}")
			w.macro(macro, query)
		}
	}
}

func (w *Writer) macro(macro string, query Query) {
	switch name, argument, _ := strings.Cut(macro, " "); name {
	case "table":
		w.SQL(query.Table.Name)
	case "columns":
		w.SQL(strings.Join(query.Table.Columns, ", "))
	case "key":
		w.SQL(query.Table.Key())
	case "lock":
		w.SQL(w.syntax.Locks[query.Lock])
	case "index":
		if argument != "" {
			w.hint(schema.DefaultPrefix + argument)
		} else if query.Index != "" {
			w.hint(query.Table.Name + "_" + query.Index)
		}
	case "in":
		w.syntax.In(w, query.Params[argument[1:]].(Vector))
	case "rows":
		w.syntax.Rows(w, query.Params[argument[1:]].(Vector))
	case "now":
		w.syntax.Now(w)
	default:
		w.SQL(w.syntax.Words[name])
	}
}

func (w *Writer) hint(index string) { w.SQL(strings.Replace(w.syntax.IndexHint, "%", index, 1)) }

// fill reports whether every parameter of a section is given.
func (p Params) fill(section string) bool {
	for {
		_, rest, found := strings.Cut(section, "@")
		if !found {
			return true
		}
		var name string
		if name, section = cutName(rest); p[name] == nil || p[name] == false {
			return false
		}
	}
}

func cutName(text string) (name, rest string) {
	rest = strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyz_")
	return text[:len(text)-len(rest)], rest
}
