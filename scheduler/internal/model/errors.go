package model

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Package scheduler exports and documents these.
var (
	ErrNotFound  = errors.New("not found")
	ErrInvalid   = errors.New("invalid")
	ErrTooLarge  = errors.New("too large")
	ErrConflict  = errors.New("conflict")
	ErrDeclared  = errors.New("declared in a manifest")
	ErrInUse     = errors.New("in use")
	ErrFenced    = errors.New("this node no longer owns the run")
	ErrTimeout   = errors.New("the job's timeout has passed")
	ErrCancelled = errors.New("the run was cancelled")
	ErrReplaced  = errors.New("a newer firing replaces this one")
	ErrShutdown  = errors.New("the node is shutting down")
	ErrNoContact = errors.New("the node has lost contact with the database")
	ErrLockLost  = errors.New("the lock is no longer held")
)

// Limits on what is stored.
const (
	MaxKey      = 200
	MaxArgs     = 1 << 20
	MaxManifest = 16 << 20
	MaxText     = 1 << 10 // descriptions and reasons
	MaxError    = 8 << 10 // an error's text, and a stack
	MaxLog      = 16 << 10
	MaxShards   = 10_000
	MaxBackfill = 100_000
)

// CheckSize refuses a value of more than limit bytes.
func CheckSize(what string, size, limit int) error {
	if size > limit {
		return fmt.Errorf("%s is %w: %d bytes, and the limit is %d", what, ErrTooLarge, size, limit)
	}
	return nil
}

// CheckKey refuses a key that is empty or that CheckPrefix refuses.
func CheckKey(what, key string) error {
	if key == "" {
		return fmt.Errorf("%w %s: it is empty", ErrInvalid, what)
	}
	return CheckPrefix(what, key)
}

// CheckPrefix refuses text that no key can start with.
func CheckPrefix(what, key string) error {
	if err := CheckSize(what, len(key), MaxKey); err != nil {
		return err
	}
	if !utf8.ValidString(key) || strings.ContainsFunc(key, unicode.IsControl) {
		return fmt.Errorf("%w %s %q: it must be UTF-8 without control characters", ErrInvalid, what, key)
	}
	return nil
}

// Clean makes any text storable, and cuts it to about limit bytes.
func Clean(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// NotFound is the error for a key that is not stored.
func NotFound(what, key string) error { return fmt.Errorf("%s %q: %w", what, key, ErrNotFound) }
