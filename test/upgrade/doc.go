// Package upgrade checks that what a release has stored opens, whole, in this one.
//
// Each folder of testdata holds a filled database of one schema version, as a SQL script per dialect, and
// what the client showed of it. Never change them. After adding a migration, add a folder with
//
//	go test ./test/upgrade -run TestWriteFixtures -write testdata/vN
package upgrade
