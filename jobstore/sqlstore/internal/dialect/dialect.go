// Package dialect is the seam between the SQL store, which holds the statements that all databases
// share, and the packages that hold what differs.
package dialect

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/schema"
)

const (
	// LockTimeout bounds a wait for a row lock.
	LockTimeout = 3 * time.Second
	// IdleTimeout is how long a server lets a silent client keep a transaction open.
	IdleTimeout = 30 * time.Second
	// CleanupTimeout bounds a rollback, which has to outlive its caller's context.
	CleanupTimeout = 2 * time.Second
	// ConnectTimeout bounds a new connection, unless the URL sets another.
	ConnectTimeout = 10 * time.Second
)

// ErrDeadlock is contention that is worth another try at once.
var ErrDeadlock = fmt.Errorf("%w: deadlock", jobstore.ErrContended)

// Settings are a store's options, checked and with their defaults.
type Settings struct {
	Prefix   string
	MaxConns int
}

// Mark returns the short name under which a node's transactions can be found. It is safe in SQL.
func (s Settings) Mark(node string) string {
	sum := sha256.Sum256([]byte(s.Prefix + " " + node))
	return "quartzite-" + hex.EncodeToString(sum[:12])
}

// Opener is what a database's package gives to the store.
type Opener struct {
	Database schema.Database
	Open     func(Settings) (Backend, error)
}

// Backend is an open database.
type Backend interface {
	// Do calls fn once. Under Write it commits if fn returns nil.
	Do(ctx context.Context, access jobstore.Access, fn func(Session) error) error
	// DoIn is Do inside a caller's transaction, which belongs to this kind of database.
	DoIn(ctx context.Context, tx jobstore.CallerTx, access jobstore.Access, fn func(Session) error) error
	Disconnect(ctx context.Context, node string) error
	// Check tests the server's version and settings.
	Check(ctx context.Context) error
	// CheckWritable comes before a migration. On SQLite it creates the file.
	CheckWritable(ctx context.Context) error
	// Migrate calls up so that it does not collide with the migrations of other processes.
	Migrate(ctx context.Context, up func(*sql.DB) error) error
	// Classify returns the sentinel that a driver's error stands for, or nil.
	Classify(err error) error
	Close() error
}

// Broadcaster is a Backend that can carry hints between processes.
type Broadcaster interface {
	Broadcast(ctx context.Context, hint jobstore.Hint) error
	// Receive calls wake for the hints of other stores until ctx ends or the connection fails.
	Receive(ctx context.Context, wake func(jobstore.Hint)) error
}

// Announcer is a Session that can broadcast in the round trip of its commit.
type Announcer interface {
	// AnnounceAfterCommit reports whether it will.
	AnnounceAfterCommit(hint jobstore.Hint) bool
}

// Session is one connection for the length of one Do. No batch is empty. A method that returns only
// an error may put its statement off until the next one that has a result, or the commit.
type Session interface {
	Clock(ctx context.Context) (jobstore.Clock, error)
	Token(ctx context.Context) (int64, error)
	RaiseTokens(ctx context.Context, floor int64) error

	// Query calls each, which may be nil, for every row.
	Query(ctx context.Context, query Query, each func(Row)) error
	// Get reads, and locks in the order given, the rows with the given sorted keys.
	Get(ctx context.Context, table *Table, keys Vector, lock jobstore.Lock, each func(Row)) error
	// Insert stores a batch of all the table's columns.
	Insert(ctx context.Context, table *Table, rows Batch, taken OnConflict) error
	// Update sets the rows that the batch's first column names to its other columns.
	Update(ctx context.Context, table *Table, rows Batch) error
	Delete(ctx context.Context, table *Table, keys Vector) error
	// DeleteMatching deletes the rows that equal a row of the batch, whose first column is the key.
	DeleteMatching(ctx context.Context, table *Table, rows Batch) (int64, error)
	// DeleteSelected deletes the history rows whose {identity} a query selects.
	DeleteSelected(ctx context.Context, query Query) error
}

// OnConflict says what an insert does where a key is taken.
type OnConflict int

// The ways to meet a taken key.
const (
	Fail      OnConflict = iota
	Overwrite            // replace the other columns
	Keep                 // lock the stored row and leave it as it is
)

// Row is one row of a result, valid during the callback that gets it. Each call reads the next column.
type Row interface {
	Int() int64
	Text() string
	Bytes() []byte
}

// Cleanup returns a short-lived context for undoing work whose own context may have ended.
func Cleanup(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), CleanupTimeout)
}

// Gate is a mutex whose wait ends with a context, and lets the time of a synctest bubble pass.
type Gate chan struct{}

// NewGate returns an open gate.
func NewGate() Gate { return make(Gate, 1) }

// Enter waits for the gate, in order of arrival.
func (g Gate) Enter(ctx context.Context) error {
	select {
	case g <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Leave opens the gate.
func (g Gate) Leave() { <-g }

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
