// Package conformance checks schedules, calendars and misfire instructions against fire times that were compared with
// Quartz's. testdata/README.md gives the rules. Set QUARTZ_CONFORMANCE_DIR to read cases from another folder.
package conformance
