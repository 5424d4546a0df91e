package model

import (
	"encoding/json"
	"reflect"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Encode returns the stored JSON of one of this package's types. The zero value is empty text, so
// the rows that have nothing to say cost nothing to write or read.
func Encode[T any](value *T) string {
	if reflect.ValueOf(value).Elem().IsZero() {
		return ""
	}
	text, _ := json.Marshal(new(*value)) // a copy, so that value can stay on the stack; it cannot fail for these types
	return string(text)
}

// Decode undoes Encode. It ignores fields that a later release has added.
func Decode[T any, Text string | []byte](text Text) (T, error) {
	if len(text) == 0 {
		var zero T
		return zero, nil
	}
	var value T
	err := json.Unmarshal([]byte(text), &value)
	return value, err
}

// memo remembers what stored texts parse to, since most rows share a few.
type memo[T any] struct {
	parse func(string) (T, error)
	known *lru.Cache[string, T]
}

func newMemo[T any](size int, parse func(string) (T, error)) memo[T] {
	known, _ := lru.New[string, T](size) // fails only for a size below 1
	return memo[T]{parse, known}
}

func (m memo[T]) get(text string) (T, error) {
	if value, ok := m.known.Get(text); ok {
		return value, nil
	}
	// The text may be a slice of a whole batch of rows, which the cache must not keep alive.
	text = strings.Clone(text)
	value, err := m.parse(text)
	if err == nil {
		m.known.Add(text, value)
	}
	return value, err
}
