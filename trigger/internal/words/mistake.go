package words

import "fmt"

// Mistake says which part of a text is wrong, and why. Package trigger exports it as ParseError.
type Mistake struct {
	Field, Text, Reason string
}

// Mistakef returns a Mistake with a formatted reason.
func Mistakef(field, text, format string, args ...any) *Mistake {
	return &Mistake{Field: field, Text: text, Reason: fmt.Sprintf(format, args...)}
}
