// Package schedulertest tests handlers and schedules without a database server and without waiting.
//
// [NewRun] makes the run with which to call a handler directly. [Test] gives a [Cluster] of real nodes,
// with their default timings, on the fake clock of package testing/synctest and a SQLite database in memory.
// In it a test adds, stops, crashes and cuts off nodes, advances the time, and reads the history.
//
// The rules of testing/synctest hold inside a cluster. In particular the clock stands still while a
// goroutine waits for a socket or a mutex, so give handlers fakes of the services that they call.
package schedulertest
