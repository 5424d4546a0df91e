package simulation

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

var callCount = flag.Int("calls", 1200, "how many client calls to compare")

// sentinels are in a fixed order, since they enter the transcript.
var sentinels = []error{
	scheduler.ErrNotFound, scheduler.ErrExists, scheduler.ErrInvalid, scheduler.ErrTooLarge, scheduler.ErrConflict,
	scheduler.ErrInUse, trigger.ErrNeverFires,
}

// accidents matches what may differ between two runs on one database: fire ids, tokens and the present time.
var accidents = regexp.MustCompile(`[0-9a-f]{32}|"token":\d+|20\d\d-\d\d-\d\d[T ][0-9:.]+`)

func TestClientCallsAgree(t *testing.T) {
	var reference []string
	var referenceEngine dbtest.Engine
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		lines := transcript(t, rig.New(t, db))
		if reference == nil {
			reference, referenceEngine = lines, db.Engine
			for _, sentinel := range sentinels {
				assert.Contains(t, strings.Join(lines, "\n"), "is:"+sentinel.Error(), "the sequence is too short to be telling")
			}
		}
		for i := range lines {
			require.Equal(t, reference[i], lines[i], "call %d of -seed %d differs from that on %s", i, *firstSeed, referenceEngine)
		}
	})
}

// transcript makes the seed's calls and returns a line for each. Some are made in a caller's transaction,
// which may then be rolled back.
func transcript(t *testing.T, r *rig.Rig) (lines []string) {
	c, pool := &caller{Rand: rand.New(rand.NewPCG(*firstSeed, 0))}, r.DB.SQL(t)
	call := func(client *scheduler.Client) {
		next := c.next(t.Context(), client)
		result, err := next.make()
		line := fmt.Sprintf("%s: %s %v", next.name, result, err)
		for _, sentinel := range sentinels {
			if errors.Is(err, sentinel) {
				line += " is:" + sentinel.Error()
			}
		}
		require.True(t, err == nil || strings.Contains(line, " is:"), "call %d of -seed %d has an error of no known kind: %s", len(lines), *firstSeed, line)
		lines = append(lines, accidents.ReplaceAllString(line, "…"))
	}
	for len(lines) < *callCount {
		if c.IntN(20) > 0 {
			call(r.Client)
			continue
		}
		tx, err := pool.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		for range 4 {
			call(r.WithTx(r.Tx(tx)))
		}
		require.NoError(t, pick(c, tx.Commit, tx.Rollback)())
	}
	return lines
}
