// Package scenario holds one test for each kind of fault that schedulers are known for.
//
// Faults come from outside the product: a wrapper around the store, a TCP proxy on loopback, or plain SQL.
// SQLite runs on fake time, where tests also check how long things take. The servers run on real time,
// where tests check only what happens, so that a slow machine cannot fail them.
package scenario
