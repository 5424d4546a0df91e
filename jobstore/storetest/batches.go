package storetest

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"

	"github.com/quartzite/quartzite/jobstore"
)

var (
	oddNumbers = []int64{0, 1, -1, 255, math.MaxInt32 + 1, math.MinInt64, math.MaxInt64, math.MaxInt64 - 1}
	oddTexts   = []string{"", "0", "a", "A ", `é"\'? quartz_`, strings.Repeat("😀", 50)}
	oddBytes   = [][]byte{nil, {0}, {'1'}, {0xff, '\\', '\'', ' ', 0}, []byte(strings.Repeat("\xfe", 255))}
)

// randomTriggers returns a batch in which some fields are the same throughout and the others are not.
func randomTriggers(random *rand.Rand, n int) []jobstore.Trigger {
	triggers := make([]jobstore.Trigger, n)
	for _, field := range reflect.VisibleFields(reflect.TypeFor[jobstore.Trigger]()) {
		choice, varies := random.Int(), random.IntN(2) == 0
		for i := range triggers {
			if varies {
				choice = random.Int()
			}
			switch value := reflect.ValueOf(&triggers[i]).Elem().FieldByIndex(field.Index); value.Kind() {
			case reflect.String:
				value.SetString(oddTexts[choice%len(oddTexts)])
			case reflect.Slice:
				value.SetBytes(oddBytes[choice%len(oddBytes)])
			case reflect.Int64:
				value.SetInt(oddNumbers[choice%len(oddNumbers)])
			default:
			}
		}
	}
	for i := range triggers {
		triggers[i].Key = strconv.Itoa(i)
	}
	return triggers
}

// A store may write a batch in different ways by its size and by which columns vary.
func testRandomBatches(s *suite) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 2, 15, 16, 17, 40, 40, 40, 120} {
		inserted, put, moved := randomTriggers(random, n), randomTriggers(random, n), randomTriggers(random, n)
		keys := keysOf(inserted, triggerKey)
		s.write(func(tx jobstore.Tx) {
			triggers := tx.Triggers()
			s.ok(triggers.Insert(s.ctx, inserted))
			assert.ElementsMatch(s, inserted, got(triggers.Get(s.ctx, keys, jobstore.NoLock)).in(s))
			s.ok(triggers.Put(s.ctx, put))
			assert.ElementsMatch(s, put, got(triggers.Get(s.ctx, keys, jobstore.Wait)).in(s))
			for i := range put {
				put[i].Progress = moved[i].Progress
			}
			s.ok(triggers.Update(s.ctx, put))
			assert.ElementsMatch(s, put, got(triggers.Get(s.ctx, keys, jobstore.NoLock)).in(s))
			s.ok(triggers.Delete(s.ctx, keys))
		})
	}
}
