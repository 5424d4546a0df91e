//go:build race

package simulation

// The race detector makes SQLite, and so a schedule, more than ten times slower.
const defaultSchedules = 200
