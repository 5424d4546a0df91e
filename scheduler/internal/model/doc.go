// Package model gives the store's flat records their meaning, and holds the scheduler's decisions
// as pure functions: where a row stands, what a late trigger owes, what becomes of a failed run,
// how long a quiet owner is waited for and how much work is a fair share. It does no I/O and reads
// no clock.
//
// The JSON field names, the queue numbers and the hashes here are stored, and must not change.
package model
