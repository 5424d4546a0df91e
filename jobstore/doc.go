// Package jobstore is the contract between the scheduler and its storage: flat records, errors and
// narrow interfaces. A store keeps and locks rows; it decides nothing.
//
// Programs only pass a [Store] from pgstore, mysqlstore or sqlitestore to the scheduler. The
// interfaces are not yet stable for stores outside this module. Package storetest holds the suite
// that every store passes.
//
// Every trigger and open run stands in exactly one [Queue], ordered by due time and rank. That one
// index serves polling, waiting for a busy job, pauses and ownership, so rows that wait for one
// thing cost nothing to those that wait for another.
//
// Text in records is valid UTF-8 without NUL, and keys compare byte by byte. No column is NULL: an
// absent value is zero or empty, and a nil slice equals an empty one.
package jobstore
