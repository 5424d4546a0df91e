package storetest

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"

	"github.com/quartzite/quartzite/jobstore"
)

var listTests = []test{
	{"ListJobs", testListJobs},
	{"ListTriggers", testListTriggers},
	{"ListRuns", testListRuns},
	{"ListMisfires", testListMisfires},
	{"ListEntries", testListEntries},
}

// listing is a filter and the keys that it should give, in order and separated by spaces.
type listing[F any] struct {
	want   string
	filter F
}

func testListings[F, R, K any](s *suite, list func(jobstore.Tx, F) ([]R, error), key func(R) K, listings []listing[F]) {
	s.Helper()
	s.read(func(tx jobstore.Tx) {
		for _, l := range listings {
			keys := fmt.Sprint(keysOf(got(list(tx, l.filter)).in(s), key))
			assert.Equal(s, l.want, strings.Trim(keys, "[]"), "%+v", l.filter)
		}
	})
}

func testListJobs(s *suite) {
	s.write(func(tx jobstore.Tx) {
		s.ok(tx.Jobs().Insert(s.ctx, []jobstore.Job{
			{Key: "b/1", Kind: "x", Manifest: "m"}, {Key: "a/2", Kind: "y", Manifest: "n"}, {Key: "a/1", Kind: "x"},
			{Key: "a/3", Kind: "x", Manifest: "m", Deleted: 5}, {Key: "b/2", Deleted: 4},
		}))
	})
	type filter = jobstore.JobFilter
	testListings(s, func(tx jobstore.Tx, f filter) ([]jobstore.Job, error) { return tx.Jobs().List(s.ctx, f) }, jobKey, []listing[filter]{
		{"a/1 a/2 b/1", filter{}},
		{"a/1 a/2", filter{Page: jobstore.Page{Prefix: "a/"}}},
		{"a/2", filter{Page: jobstore.Page{After: "a/1", Limit: 1}}},
		{"a/1 b/1", filter{Kind: "x"}},
		{"b/1", filter{Manifest: "m"}},
		{"a/2 b/1", filter{Declared: true}},
		{"a/3 b/2", filter{Deleted: true}},
		{"a/3", filter{Deleted: true, Declared: true, Manifest: "m"}},
	})
}

func testListTriggers(s *suite) {
	s.insert(
		jobstore.Trigger{Key: "b/1", Kind: "x", Job: "j/1", Calendar: "c", Progress: jobstore.Progress{Queue: -2, Due: 10, Notes: "is Paused"}},
		jobstore.Trigger{Key: "a/2", Kind: "y", Job: "j/2", Progress: jobstore.Progress{Queue: 3, Due: 20, Notes: "is paused"}},
		jobstore.Trigger{Key: "a/1", Kind: "x", Calendar: "c", Progress: jobstore.Progress{Due: 30}},
		jobstore.Trigger{Key: "b/2", Kind: "y", Job: "k", Progress: jobstore.Progress{Queue: 4, Due: 40}},
	)
	type filter = jobstore.TriggerFilter
	testListings(s, func(tx jobstore.Tx, f filter) ([]jobstore.Trigger, error) { return tx.Triggers().List(s.ctx, f) }, triggerKey, []listing[filter]{
		{"a/1 a/2 b/1 b/2", filter{}},
		{"a/2", filter{Page: jobstore.Page{Prefix: "a/", After: "a/1"}}},
		{"a/1 a/2 b/1", filter{Page: jobstore.Page{Limit: 3}}},
		{"a/1 b/1", filter{Kind: "x"}},
		{"a/1 b/1", filter{Kind: "x", Home: &jobstore.Home{Route: 3, Through: 0}}},
		{"a/2 b/2", filter{Kind: "y", Home: &jobstore.Home{Route: 4, Through: 3, Jobs: []string{"k", "j/2"}}}},
		{"a/2 b/2", filter{Kind: "y", Home: &jobstore.Home{Route: 9, Through: -9, Jobs: []string{"k", "j/2"}}}},
		{"b/2", filter{Jobs: []string{"k"}}},
		{"a/2 b/2", filter{Jobs: []string{"k", "j/2", "none"}}},
		{"a/2 b/1", filter{JobPrefix: "j/"}},
		{"a/1 b/1", filter{Calendar: "c"}},
		{"b/1", filter{Calendar: "c", JobPrefix: "j/"}},
		{"a/1 b/1", filter{QueueFrom: -2}},
		{"a/2 b/2", filter{QueueFrom: 3, QueueTo: 4}},
		{"b/1 b/2", filter{Queues: []jobstore.Queue{4, -2, 5}}},
		{"a/2 b/1", filter{DueBy: 20}},
		{"a/2", filter{NotesContain: "paused"}},
	})
}

func testListRuns(s *suite) {
	s.write(func(tx jobstore.Tx) {
		s.ok(tx.Runs().Insert(s.ctx, []jobstore.Run{
			{ID: 3, Slot: 10, Kind: "x", Job: "a/j", Trigger: "t", Standing: jobstore.Standing{Node: "n"}},
			{ID: 1, Slot: 20, Kind: "y", Trigger: "a/t"},
			{ID: 2, Slot: 20, Kind: "x", Job: "k", Trigger: "u"},
		}))
	})
	type filter = jobstore.RunFilter
	testListings(s, func(tx jobstore.Tx, f filter) ([]jobstore.Run, error) { return tx.Runs().List(s.ctx, f) }, runID, []listing[filter]{
		{"3 1 2", filter{}},
		{"1", filter{After: jobstore.Position{At: 10, ID: 3}, Limit: 1}},
		{"2", filter{After: jobstore.Position{At: 20, ID: 1}}},
		{"3 2", filter{Subject: jobstore.Subject{Kind: "x"}}},
		{"2", filter{Subject: jobstore.Subject{Job: "k"}}},
		{"3", filter{Subject: jobstore.Subject{Trigger: "t"}}},
		{"3 1", filter{Subject: jobstore.Subject{Prefix: "a/"}}},
		{"3", filter{Node: "n"}},
		{"1 2", filter{Triggers: []string{"u", "a/t"}}},
		{"3", filter{Jobs: []string{"a/j", "none"}}},
	})
}

func testListMisfires(s *suite) {
	s.write(func(tx jobstore.Tx) {
		s.ok(tx.Misfires().Insert(s.ctx, []jobstore.Misfire{
			{ID: 3, Recorded: 10, Kind: "x", Job: "a/j", Trigger: "t", Reason: "late", First: 1, Last: 5},
			{ID: 1, Recorded: 20, Kind: "y", Trigger: "a/t", Reason: "paused", First: 5, Last: 7},
			{ID: 2, Recorded: 20, Kind: "x", Job: "k", Trigger: "t", Reason: "late", First: 6, Last: 9},
		}))
	})
	type filter = jobstore.MisfireFilter
	testListings(s, func(tx jobstore.Tx, f filter) ([]jobstore.Misfire, error) { return tx.Misfires().List(s.ctx, f) }, misfireID, []listing[filter]{
		{"2 1 3", filter{}},
		{"1", filter{After: jobstore.Position{At: 20, ID: 2}, Limit: 1}},
		{"3", filter{After: jobstore.Position{At: 20, ID: 1}}},
		{"2 3", filter{Subject: jobstore.Subject{Kind: "x"}}},
		{"2", filter{Subject: jobstore.Subject{Job: "k"}}},
		{"2 3", filter{Subject: jobstore.Subject{Trigger: "t"}}},
		{"1 3", filter{Subject: jobstore.Subject{Prefix: "a/"}}},
		{"1", filter{Reason: "paused"}},
		{"2 1", filter{From: 20}},
		{"3", filter{To: 10}},
		{"1 3", filter{Covering: 5}},
	})
}

func testListEntries(s *suite) {
	s.write(func(tx jobstore.Tx) {
		entries := tx.Entries(jobstore.Tallies)
		s.ok(entries.Insert(s.ctx, []jobstore.Entry{{Key: "b", At: 1, Value: []byte("v")}, {Key: "a/2", At: 2}, {Key: "a/1", At: 3}}))
		assert.Equal(s, []jobstore.Entry{{Key: "b", At: 1}}, got(entries.List(s.ctx, jobstore.EntryFilter{Before: 2, KeysOnly: true})).in(s))
	})
	type filter = jobstore.EntryFilter
	list := func(tx jobstore.Tx, f filter) ([]jobstore.Entry, error) {
		return tx.Entries(jobstore.Tallies).List(s.ctx, f)
	}
	testListings(s, list, entryKey, []listing[filter]{
		{"a/1 a/2 b", filter{}},
		{"a/1 a/2", filter{Page: jobstore.Page{Prefix: "a/"}}},
		{"a/2", filter{Page: jobstore.Page{After: "a/1", Limit: 1}}},
		{"a/2 b", filter{Before: 3}},
	})
}
