// Package simulation holds two seeded tests.
//
// TestCrashSchedules runs clusters on fake time, each under the load and the faults that its seed gives, and
// checks the promises against a ledger that the handlers keep. A seed fixes the plan, but not the order in
// which goroutines run nor the nodes' own dice, so a failure may take many tries to come back:
//
//	go test ./test/simulation -run TestCrashSchedules -seed 1234 -schedules 1 -count 100
//
// TestClientCallsAgree makes one random sequence of client calls on every database, and compares the results.
package simulation
