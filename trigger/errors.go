package trigger

import (
	"errors"
	"fmt"

	"github.com/quartzite/quartzite/trigger/internal/words"
)

var (
	// ErrNeverFires is wrapped, with the reason, by the error for a timeline that has no slot to come.
	ErrNeverFires = errors.New("the schedule never fires")
	// ErrEnded is wrapped beside ErrNeverFires where the timeline had slots and they are all past.
	ErrEnded = errors.New("it has ended")
)

// ParseError says which part of a schedule or calendar is wrong.
type ParseError struct {
	// Field is the part, such as "hour", "day of week", "zone" or "BYDAY".
	Field string
	// Text is the offending text.
	Text string
	// Reason says what is wrong with it or what was expected.
	Reason string
}

// Error quotes at most 80 characters of the text.
func (e *ParseError) Error() string {
	return fmt.Sprintf("%s %.80q: %s", e.Field, e.Text, e.Reason)
}

func failed(mistake *words.Mistake) Schedule {
	return Schedule{err: (*ParseError)(mistake)}
}

func invalid(field, text, format string, args ...any) Schedule {
	return failed(words.Mistakef(field, text, format, args...))
}
