package jobstore

import (
	"context"
	"time"
)

// Store is an open database. It is safe for concurrent use.
type Store interface {
	// Do calls fn with access to the tables. Under [Write] it commits if fn returns nil, and rolls
	// back otherwise; it may call fn again after a deadlock. It returns when ctx ends, even from a
	// commit, and an error from a commit leaves the outcome unknown.
	Do(ctx context.Context, access Access, fn func(context.Context, Tx) error) error

	// Join returns a view whose work happens inside a caller's transaction. There a [Write] is a
	// savepoint, so a failure stores nothing and leaves the transaction usable, and [Tx.Notify] does
	// nothing. If tx belongs to another kind of database, the view's Do says so.
	Join(tx CallerTx) Store

	// Disconnect ends the connections that are in a [Write] for the node, freeing their locks.
	Disconnect(ctx context.Context, node string) error

	// Listen calls wake for each hint until ctx ends. wake must not block.
	Listen(ctx context.Context, wake func(Hint))

	Schema

	// Close releases what the store opened. It leaves a pool that it was given open.
	Close() error
}

// Schema manages the tables themselves.
type Schema interface {
	// Migrate creates or upgrades the schema, under a lock, after checking that the server is
	// supported and writable.
	Migrate(ctx context.Context) error

	// Verify checks, changing nothing, that the server is supported and that the schema is one that
	// this program can use.
	Verify(ctx context.Context) error

	// Migrations lists this program's migrations and whether each is applied. It changes nothing.
	Migrations(ctx context.Context) ([]Migration, error)
}

// Migration is one step of the schema.
type Migration struct {
	Version int64
	Name    string
	Applied time.Time // zero while pending
}

// CallerTx is an application's own open transaction, as wrapped by the Tx function of pgstore,
// mysqlstore or sqlitestore.
type CallerTx interface {
	// Database names the kind of database that the transaction belongs to.
	Database() string
}

// Access says how [Store.Do] reaches the database.
type Access struct {
	Mode Mode
	// Node, if set, marks the connection during a [Write] so that [Store.Disconnect] can find it.
	Node string
}

// Mode is a kind of access.
type Mode int

const (
	// Read runs each statement on its own, and takes no locks.
	Read Mode = iota
	// Write is one durable READ COMMITTED transaction. A wait for a row lock is bounded by a few
	// seconds and then fails with [ErrContended].
	Write
	// Reserved runs each statement on its own on a connection kept for check-ins, which never
	// queues behind other work, not even when the application has exhausted its pool.
	Reserved
)

// Tx is access to the tables for the length of one [Store.Do].
type Tx interface {
	// Clock reads the database's clock. In a [Write] it is the reading taken as the transaction began.
	Clock(ctx context.Context) (Clock, error)

	// Token returns a number greater than any that an earlier committed transaction got.
	Token(ctx context.Context) (int64, error)

	// RaiseTokens makes every later token greater than floor, for a cluster that has moved here.
	RaiseTokens(ctx context.Context, floor int64) error

	// Notify gives a hint, once a [Write] has committed, to the listeners of this store and, where the
	// database can, to other processes. Hints may be merged, to limit their rate, or lost.
	Notify(hint Hint)

	Queues() Queues
	Jobs() Jobs
	Triggers() Triggers
	Runs() Runs
	History() History
	Misfires() Misfires
	Nodes() Nodes
	Entries(table EntryTable) Entries
}
