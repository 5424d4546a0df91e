package storetest

import (
	"github.com/stretchr/testify/assert"

	"github.com/quartzite/quartzite/jobstore"
)

var historyTests = []test{
	{"Firing", testFiring},
	{"ListHistory", testListHistory},
	{"ListHistoryByPrefix", testListHistoryByPrefix},
	{"Prune", testPrune},
}

func (s *suite) append(attempts ...jobstore.Ended) {
	s.Helper()
	s.write(func(tx jobstore.Tx) { s.ok(tx.History().Append(s.ctx, attempts)) })
}

func testFiring(s *suite) {
	first, second := filled[jobstore.Ended](1, 1), filled[jobstore.Ended](1, 2)
	first.Shelf, first.Ended, first.Token = jobstore.Trouble, 10, 1
	second.Shelf, second.Ended, second.Token, second.ID = jobstore.Routine, 20, 2, first.ID
	s.append()
	s.append(second, first, jobstore.Ended{Slot: first.Slot, ID: 1, Ended: 1}, jobstore.Ended{Slot: 1, ID: first.ID, Ended: 1})
	s.read(func(tx jobstore.Tx) {
		assert.Equal(s, []jobstore.Ended{first, second}, got(tx.History().Firing(s.ctx, first.Slot, first.ID)).in(s))
		assert.Empty(s, got(tx.History().Firing(s.ctx, 1, 1)).in(s))
	})
}

func endedToken(r jobstore.Ended) int64 { return r.Token }

func testListHistory(s *suite) {
	s.append(
		jobstore.Ended{Token: 1, ID: 9, Ended: 10, Slot: 400, Kind: "x", Job: "a/j", Trigger: "t", Node: "n", Outcome: "succeeded"},
		jobstore.Ended{Token: 2, ID: 7, Ended: 20, Slot: 300, Kind: "y", Trigger: "a/t", Outcome: "failed", Shelf: jobstore.Trouble},
		jobstore.Ended{Token: 3, ID: 7, Ended: 20, Slot: 300, Kind: "y", Trigger: "a/t", Outcome: "succeeded"},
		jobstore.Ended{Token: 4, ID: 8, Ended: 20, Slot: 200, Kind: "x", Job: "k", Trigger: "t", Outcome: "lost", Shelf: jobstore.Trouble},
		jobstore.Ended{Token: 5, ID: 1, Ended: 30, Slot: 100, Kind: "x", Job: "k", Trigger: "u", Outcome: "succeeded"},
	)
	type filter = jobstore.HistoryFilter
	trouble := []jobstore.Shelf{jobstore.Trouble}
	testListings(s, func(tx jobstore.Tx, f filter) ([]jobstore.Ended, error) { return tx.History().List(s.ctx, f) }, endedToken, []listing[filter]{
		{"5 4 3 2 1", filter{}},
		{"1 2 3 4 5", filter{OldestFirst: true}},
		{"5 4", filter{Limit: 2}},
		{"2 1", filter{After: jobstore.Position{At: 20, ID: 7, Token: 3}}},
		{"3 4", filter{After: jobstore.Position{At: 20, ID: 7, Token: 2}, OldestFirst: true, Limit: 2}},
		{"4 2", filter{Shelves: trouble}},
		{"5 4 3", filter{Shelves: []jobstore.Shelf{jobstore.Trouble, jobstore.Routine}, Limit: 3}},
		{"3 2", filter{Subject: jobstore.Subject{Kind: "y"}}},
		{"5 4", filter{Subject: jobstore.Subject{Job: "k"}}},
		{"4", filter{Subject: jobstore.Subject{Job: "k"}, Shelves: trouble}},
		{"1 4", filter{Subject: jobstore.Subject{Trigger: "t"}, OldestFirst: true}},
		{"3 2 1", filter{Subject: jobstore.Subject{Prefix: "a/"}}},
		{"1", filter{Node: "n"}},
		{"4 2", filter{Outcomes: []string{"lost", "failed"}}},
		{"4 3 2", filter{From: 20, To: 20}},
		{"4 3 2", filter{SlotFrom: 200, SlotTo: 300}},
	})
	s.read(func(tx jobstore.Tx) {
		for n, want := range []jobstore.Instant{30, 20, 10, 0} {
			assert.Equal(s, want, got(tx.History().Nth(s.ctx, jobstore.Routine, n+1)).in(s))
		}
	})
}

// A store may find the rows of a rare prefix in another way than those of a common one.
func testListHistoryByPrefix(s *suite) {
	attempts := []jobstore.Ended{
		{Token: 1, Ended: 1, Job: "rare/j", Trigger: "rare/t"},
		{Token: 2, Ended: 2, Job: "rare/j", Trigger: "common/t", Shelf: jobstore.Trouble},
		{Token: 3, Ended: 3, Job: "z", Trigger: "rare/t"},
	}
	for token := int64(4); token <= 1500; token++ {
		attempts = append(attempts, jobstore.Ended{Token: token, Ended: jobstore.Instant(token), Trigger: "common/t"})
	}
	s.append(attempts...)
	type filter = jobstore.HistoryFilter
	rare, common := jobstore.Subject{Prefix: "rare/"}, jobstore.Subject{Prefix: "common/"}
	testListings(s, func(tx jobstore.Tx, f filter) ([]jobstore.Ended, error) { return tx.History().List(s.ctx, f) }, endedToken, []listing[filter]{
		{"3 2 1", filter{Subject: rare}},
		{"2", filter{Subject: rare, After: jobstore.Position{At: 3, Token: 3}, Limit: 1}},
		{"2", filter{Subject: rare, Shelves: []jobstore.Shelf{jobstore.Trouble}}},
		{"1500 1499", filter{Subject: common, Limit: 2}},
		{"2 4", filter{Subject: common, OldestFirst: true, Limit: 2}},
	})
}

func testPrune(s *suite) {
	s.insert(named("rare", "busy", "failing", "tied")...)
	s.append(
		jobstore.Ended{ID: 1, Ended: 10, Trigger: "rare"},
		jobstore.Ended{ID: 2, Ended: 20, Trigger: "busy"},
		jobstore.Ended{ID: 3, Ended: 30, Trigger: "gone"},
		jobstore.Ended{ID: 4, Ended: 40},
		jobstore.Ended{ID: 5, Ended: 50, Trigger: "failing"},
		jobstore.Ended{ID: 6, Ended: 55, Trigger: "failing", Shelf: jobstore.Trouble},
		jobstore.Ended{ID: 7, Ended: 56, Trigger: "gone", Shelf: jobstore.Trouble},
		jobstore.Ended{ID: 8, Ended: 60, Trigger: "tied"},
		jobstore.Ended{ID: 9, Ended: 60, Trigger: "tied"},
		jobstore.Ended{ID: 10, Ended: 70, Trigger: "gone"},
		jobstore.Ended{ID: 11, Ended: 80, Trigger: "busy"},
	)
	prune := func(after jobstore.Instant, limit int) (reached jobstore.Instant, left []int64) {
		s.write(func(tx jobstore.Tx) {
			reached = got(tx.History().Prune(s.ctx, jobstore.Routine, after, 65, limit)).in(s)
		})
		s.read(func(tx jobstore.Tx) {
			left = keysOf(got(tx.History().List(s.ctx, jobstore.HistoryFilter{OldestFirst: true})).in(s), endedID)
		})
		return reached, left
	}
	reached, left := prune(20, 2)
	assert.Equal(s, jobstore.Instant(40), reached)
	assert.Equal(s, []int64{1, 2, 5, 6, 7, 8, 9, 10, 11}, left)

	reached, left = prune(0, 100)
	assert.Equal(s, jobstore.Instant(65), reached)
	assert.Equal(s, []int64{1, 6, 7, 9, 10, 11}, left)
}
