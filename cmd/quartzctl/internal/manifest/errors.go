package manifest

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Error is a fault in a manifest, and where it is.
type Error struct {
	Path string
	// Line is 0 for a fault of the file as a whole.
	Line int
	// Subject is the job or calendar, if any, as in `job "backup"`.
	Subject string
	Err     error
}

func (e *Error) Error() string {
	where := e.Path
	if e.Line > 0 {
		where += fmt.Sprintf(":%d", e.Line)
	}
	if e.Subject != "" {
		where += ": " + e.Subject
	}
	return where + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// place is where a mapping and its fields stand in the file.
type place struct {
	file    string
	subject string
	line    int
	lines   map[string]int
}

func (p *place) setPlace(to place) { *p = to }

func (p *place) has(field string) bool { return p.lines[field] > 0 }

// given returns those of the fields that the mapping has.
func (p *place) given(fields ...string) []string {
	return slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return !p.has(field) })
}

// Errorf returns an [*Error] at a field's line or, if the field is not given, at the start of its mapping.
func (p *place) Errorf(field, format string, args ...any) error {
	return &Error{Path: p.file, Line: cmp.Or(p.lines[field], p.line), Subject: p.subject, Err: fmt.Errorf(format, args...)}
}

// wrap blames a field for an error, which may be nil.
func (p *place) wrap(field string, err error) error {
	if err == nil {
		return nil
	}
	return p.Errorf(field, "%s: %w", field, err)
}

// choice returns a field's value in lower case, if it is empty or one of the allowed words.
func (p *place) choice(field, value string, allowed ...string) (string, error) {
	word := strings.ToLower(strings.TrimSpace(value))
	if word != "" && !slices.Contains(allowed, word) {
		return "", p.Errorf(field, "%s: %.40q is not one of %s", field, value, strings.Join(allowed, ", "))
	}
	return word, nil
}

// suggest returns a question to append to a message, if one of the known words is close to a mistyped one.
func suggest(word string, known iter.Seq[string]) string {
	const longest = 200
	if len(word) > longest {
		return ""
	}
	best, least := "", max(2, utf8.RuneCountInString(word)/3)+1
	for _, candidate := range slices.Sorted(known) {
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if len(candidate) > 3 && strings.Contains(word, candidate) {
			distance = min(distance, 2) // such as timezone for zone
		}
		if distance < least {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
