package sqlitestore

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

// SQLite has one write lock and no queue for it: those who want it poll. So that a busy process cannot
// starve another's check-ins, it stands back after each stretch of writing for longer than they sleep.
const (
	checkInPoll = 500 * time.Microsecond
	writePoll   = 2 * time.Millisecond
	stretch     = 100 * time.Millisecond
	standBack   = 3 * time.Millisecond

	busyLimit = 5 * time.Second  // for the lock that another process holds
	turnLimit = 10 * time.Second // for the writes of this store that came first
)

var errNoTurn = fmt.Errorf("%w: other writes kept the database for %s", jobstore.ErrContended, turnLimit)

// turns lines up one store's writes. A check-in waits only for the write in progress.
type turns struct {
	line, writing dialect.Gate
	// These belong to whoever holds writing.
	stretchBegan, lastEnded time.Time
}

func (t *turns) take(ctx context.Context, mode jobstore.Mode, fn func() error) error {
	waiting, cancel := context.WithTimeoutCause(ctx, turnLimit, errNoTurn)
	defer cancel()
	if mode != jobstore.Reserved {
		if err := t.line.Enter(waiting); err != nil {
			return err
		}
		defer t.line.Leave()
	}
	if err := t.writing.Enter(waiting); err != nil {
		return err
	}
	defer t.writing.Leave()

	if idle := time.Since(t.lastEnded); idle >= standBack {
		t.stretchBegan = time.Now()
	} else if mode != jobstore.Reserved && time.Since(t.stretchBegan) > stretch {
		time.Sleep(standBack - idle)
		t.stretchBegan = time.Now()
	}
	defer func() { t.lastEnded = time.Now() }()
	return fn()
}

// whileBusy repeats a step for as long as another connection's lock refuses it, within busyLimit.
func whileBusy(ctx context.Context, poll time.Duration, step func() error) error {
	began := time.Now()
	for {
		err := step()
		// A transaction whose snapshot is stale can never get the lock.
		code := errorCode(err)
		if primary(code) != sqlite3.SQLITE_BUSY || code == sqlite3.SQLITE_BUSY_SNAPSHOT || time.Since(began) > busyLimit {
			return err
		}
		if err := dialect.Sleep(ctx, poll/2+rand.N(poll/2)); err != nil {
			return err
		}
	}
}
