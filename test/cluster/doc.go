// Package cluster tests quartzctl serve as several real processes on each database, while nodes are
// killed and added. It has no code besides its tests, which need a POSIX shell.
package cluster
