package storetest

import (
	"bytes"
	"cmp"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
)

var tableTests = []test{
	{"Jobs", func(s *suite) { testTable(s, jobstore.Tx.Jobs, jobKey) }},
	{"Triggers", func(s *suite) { testTable(s, jobstore.Tx.Triggers, triggerKey) }},
	{"Runs", func(s *suite) { testTable(s, jobstore.Tx.Runs, runID) }},
	{"Misfires", func(s *suite) { testTable(s, jobstore.Tx.Misfires, misfireID) }},
	{"Nodes", func(s *suite) { testTable(s, jobstore.Tx.Nodes, nodeID) }},
	{"Entries", func(s *suite) {
		testTable(s, func(tx jobstore.Tx) jobstore.Entries { return tx.Entries(jobstore.States) }, entryKey)
	}},
	{"EntryTablesAreApart", testEntryTables},
	{"Ensure", testEnsure},
	{"CheckIn", testCheckIn},
	{"OddKeys", testOddKeys},
	{"ManyRows", testManyRows},
	{"RandomBatches", testRandomBatches},
	{"LargeValues", testLargeValues},
}

// filled returns a record in which every field has a value that no other field or seed gives.
// Its first field, the key, follows keySeed alone.
func filled[R any](keySeed, seed int) R {
	var record R
	count := 0
	var fill func(reflect.Value)
	fill = func(field reflect.Value) {
		if field.Kind() == reflect.Struct {
			for _, inner := range field.Fields() {
				fill(inner)
			}
			return
		}
		n := 100*seed + count
		if count++; count == 1 {
			n = 100 * keySeed
		}
		switch field.Kind() {
		case reflect.String:
			field.SetString(`é"\'? quartz_ ` + strconv.Itoa(n))
		case reflect.Slice:
			field.SetBytes([]byte{0, 0xff, '\\', '\'', byte(n), byte(n >> 8)})
		default:
			field.SetInt((math.MaxInt64 - int64(n)) * int64(1-count%2*2))
		}
	}
	fill(reflect.ValueOf(&record).Elem())
	return record
}

func testTable[K comparable, R any, T jobstore.Table[K, R]](s *suite, table func(jobstore.Tx) T, key func(R) K) {
	var blank R
	first, second, third := filled[R](1, 1), filled[R](2, 2), filled[R](3, 3)
	keys := keysOf([]R{third, first, second, first, blank}, key)
	expect := func(want ...R) {
		s.Helper()
		s.read(func(tx jobstore.Tx) {
			assert.ElementsMatch(s, want, got(table(tx).Get(s.ctx, keys, jobstore.NoLock)).in(s))
		})
		for _, lock := range []jobstore.Lock{jobstore.NoLock, jobstore.Wait, jobstore.Skip, jobstore.Share} {
			s.write(func(tx jobstore.Tx) { assert.ElementsMatch(s, want, got(table(tx).Get(s.ctx, keys, lock)).in(s)) })
		}
	}

	s.write(func(tx jobstore.Tx) {
		assert.Empty(s, got(table(tx).Get(s.ctx, nil, jobstore.Wait)).in(s))
		s.ok(cmp.Or(table(tx).Insert(s.ctx, nil), table(tx).Put(s.ctx, nil), table(tx).Delete(s.ctx, nil)))
		s.ok(table(tx).Insert(s.ctx, []R{first, second, blank}))
	})
	expect(first, second, blank)

	err := s.try(s.Store, writing, func(tx jobstore.Tx) error { return table(tx).Insert(s.ctx, []R{third, filled[R](1, 4)}) })
	assert.ErrorIs(s, err, jobstore.ErrExists)
	expect(first, second, blank)

	first = filled[R](1, 5)
	s.write(func(tx jobstore.Tx) { s.ok(table(tx).Put(s.ctx, []R{first, third})) })
	expect(first, second, third, blank)

	s.write(func(tx jobstore.Tx) { s.ok(table(tx).Delete(s.ctx, keysOf([]R{second, blank, filled[R](9, 9)}, key))) })
	expect(first, third)
}

func testEntryTables(s *suite) {
	s.write(func(tx jobstore.Tx) {
		for _, name := range entryTables {
			s.ok(tx.Entries(name).Insert(s.ctx, []jobstore.Entry{{Key: "same", Value: []byte(name)}}))
		}
		for _, name := range entryTables {
			assert.Equal(s, []jobstore.Entry{{Key: "same", Value: []byte(name)}}, got(tx.Entries(name).List(s.ctx, jobstore.EntryFilter{})).in(s))
		}
	})
}

func testEnsure(s *suite) {
	kept, longest := jobstore.Entry{Key: "b", Value: []byte("kept"), At: 7}, strings.Repeat("z", 512)
	s.write(func(tx jobstore.Tx) {
		locks := tx.Entries(jobstore.Locks)
		s.ok(locks.Put(s.ctx, []jobstore.Entry{kept}))
		s.ok(locks.Ensure(s.ctx, nil))
		s.ok(locks.Ensure(s.ctx, []string{longest, "b", "a"}))
		assert.ElementsMatch(s, []jobstore.Entry{{Key: "a"}, kept, {Key: longest}},
			got(locks.Get(s.ctx, []string{"a", "b", longest}, jobstore.Wait)).in(s))
	})
}

func testCheckIn(s *suite) {
	checkIn := func(node jobstore.Node) (stored jobstore.Node, before, after jobstore.Instant) {
		s.do(jobstore.Access{Mode: jobstore.Reserved}, func(tx jobstore.Tx) {
			before = got(tx.Clock(s.ctx)).in(s).Now
			s.ok(tx.Nodes().CheckIn(s.ctx, node))
			after = got(tx.Clock(s.ctx)).in(s).Now
			stored = got(tx.Nodes().All(s.ctx)).in(s)[0]
		})
		return stored, before, after
	}
	node, before, after := checkIn(jobstore.Node{ID: "a", Spec: "spec", Status: "new", Uptime: 10, Standby: 5, Dead: 6, CheckedIn: 7})
	assert.Equal(s, jobstore.Node{ID: "a", Spec: "spec", Status: "new", Uptime: 10, Standby: 5, CheckedIn: node.CheckedIn}, node)
	assert.True(s, before <= node.CheckedIn && node.CheckedIn <= after)

	node.Dead, node.CheckedIn = 99, 1
	s.write(func(tx jobstore.Tx) { s.ok(tx.Nodes().Put(s.ctx, []jobstore.Node{{ID: "c"}, node, {ID: "b"}})) })
	for _, delayed := range []int64{9, 10} {
		unchanged, _, _ := checkIn(jobstore.Node{ID: "a", Status: "stale", Uptime: delayed})
		assert.Equal(s, node, unchanged)
	}

	node, before, after = checkIn(jobstore.Node{ID: "a", Spec: "other", Status: "later", Uptime: 11})
	assert.Equal(s, jobstore.Node{ID: "a", Spec: "spec", Status: "later", Uptime: 11, Standby: 5, CheckedIn: node.CheckedIn}, node)
	assert.True(s, before <= node.CheckedIn && node.CheckedIn <= after)
	s.read(func(tx jobstore.Tx) {
		assert.Equal(s, []string{"a", "b", "c"}, keysOf(got(tx.Nodes().All(s.ctx)).in(s), nodeID))
	})
}

func testOddKeys(s *suite) {
	keys := []string{
		"a", "A", "á", "a ", " a", "a%", "a%b", "a_", "ab", `a\`, `a\b`, "a'", `a"`, "a?", "a,b", "{a}", "[a]", "@a", "$1", "NULL", "1", "01", "1.0",
		"a\n", "a\t", "<a>&\u2028", "'; DROP TABLE quartz_triggers; --", "😀", "😀😀", "😁", "a\x7f", "a\u0080", "\ud7ff", "\ud7ffa", "\ue000",
		"a\U0010ffff", "a\U0010ffffa", "\U0010ffff", "\U0010ffffa", strings.Repeat("é", 100),
	}
	s.insert(keysOf(keys, func(key string) jobstore.Trigger { return jobstore.Trigger{Key: key, Job: key} })...)
	slices.Sort(keys)
	require.Equal(s, keys, s.stored())

	s.write(func(tx jobstore.Tx) {
		list := func(filter jobstore.TriggerFilter) []string {
			return keysOf(got(tx.Triggers().List(s.ctx, filter)).in(s), triggerKey)
		}
		assert.Equal(s, keys, list(jobstore.TriggerFilter{Jobs: keys}))
		for i, key := range keys {
			under := slices.DeleteFunc(slices.Clone(keys), func(other string) bool { return !strings.HasPrefix(other, key) })
			assert.Equal(s, under, list(jobstore.TriggerFilter{Page: jobstore.Page{Prefix: key}}))
			assert.Equal(s, under, list(jobstore.TriggerFilter{JobPrefix: key}))
			assert.Len(s, list(jobstore.TriggerFilter{Page: jobstore.Page{After: key}}), len(keys)-i-1)
		}
		for i, key := range keys {
			rows := got(tx.Triggers().Get(s.ctx, []string{key}, jobstore.Wait)).in(s)
			require.Equal(s, []string{key}, keysOf(rows, triggerKey))
			rows[0].Notes = "<" + key + ">"
			s.ok(tx.Triggers().Update(s.ctx, rows))
			assert.Equal(s, []string{key}, list(jobstore.TriggerFilter{NotesContain: rows[0].Notes}))
			s.ok(tx.Triggers().Delete(s.ctx, []string{key}))
			assert.Len(s, list(jobstore.TriggerFilter{}), len(keys)-i-1)
		}
	})
}

func testManyRows(s *suite) {
	const count = 10_037
	triggers, runs, claims := make([]jobstore.Trigger, count), make([]jobstore.Run, count), make([]jobstore.Claim, count)
	for i := range count {
		triggers[i] = jobstore.Trigger{Key: numbered(i), Kind: "k", Job: numbered(i), Calendar: "c", Manifest: "m", Schedule: "s", Spec: "p", Args: []byte{1}}
		runs[i] = open(int64(i), 1, 1)
		runs[i].Token, runs[i].Seat = int64(i), jobstore.Queue(i+1)
		claims[i] = jobstore.Claim{ID: int64(i), Token: int64(i)}
	}
	keys := keysOf(triggers, triggerKey)
	s.insert(triggers...)
	s.write(func(tx jobstore.Tx) {
		require.Len(s, got(tx.Triggers().Get(s.ctx, keys, jobstore.Wait)).in(s), count)
		for i := range triggers {
			triggers[i].Due = jobstore.Instant(i)
		}
		s.ok(tx.Triggers().Update(s.ctx, triggers))
		assert.True(s, reflect.DeepEqual(triggers, got(tx.Triggers().List(s.ctx, jobstore.TriggerFilter{Jobs: keys})).in(s)))
		s.ok(tx.Triggers().Delete(s.ctx, keys[1:]))

		s.ok(tx.Runs().Insert(s.ctx, runs))
		assert.Len(s, got(tx.Runs().Seated(s.ctx, keysOf(runs, func(r jobstore.Run) jobstore.Queue { return r.Seat }))).in(s), count)
		assert.Equal(s, count, got(tx.Runs().Remove(s.ctx, claims)).in(s))
	})
	assert.Equal(s, keys[:1], s.stored())
}

// testLargeValues sends more than a MariaDB packet holds, in bytes that all need escaping.
func testLargeValues(s *suite) {
	triggers := make([]jobstore.Trigger, 17)
	for i := range triggers {
		triggers[i] = jobstore.Trigger{Key: numbered(i), Args: bytes.Repeat([]byte{0, '\''}, 1<<19)}
		triggers[i].Args[0] = byte(i)
	}
	s.insert(triggers...)
	manifest := []jobstore.Entry{{Key: "large", Value: bytes.Repeat([]byte{0, 1, 2, 3}, 1<<20)}}
	s.write(func(tx jobstore.Tx) {
		require.Len(s, got(tx.Triggers().Get(s.ctx, []string{numbered(0), numbered(1)}, jobstore.Wait)).in(s), 2)
		triggers[0].Notes, triggers[1].Notes = strings.Repeat(`"é`, 80<<10), "short"
		s.ok(tx.Triggers().Update(s.ctx, triggers[:2]))
		s.ok(tx.Entries(jobstore.Manifests).Put(s.ctx, manifest))
	})
	s.read(func(tx jobstore.Tx) {
		assert.True(s, reflect.DeepEqual(triggers, got(tx.Triggers().List(s.ctx, jobstore.TriggerFilter{})).in(s)))
		assert.True(s, reflect.DeepEqual(manifest, got(tx.Entries(jobstore.Manifests).Get(s.ctx, []string{"large"}, jobstore.NoLock)).in(s)))
	})
}
