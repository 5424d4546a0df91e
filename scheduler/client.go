package scheduler

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Client defines, controls and inspects a cluster from any process. It needs no handlers, holds nothing
// that needs closing, and is safe for concurrent use. It never migrates the database, but checks the
// schema when it is first used.
//
// A call that writes several things stores all of them or none. A listing is read a page at a time as it
// is iterated, so it is not a snapshot, and it ends after its first error.
type Client struct {
	engine   *engine.Engine
	metadata func(context.Context) map[string]string
	logger   *slog.Logger
	events   *events
	// own is the engine outside any caller's transaction.
	own *engine.Engine
	// given is the store as the caller gave it, by which clients know that they share locks.
	given jobstore.Store
}

// ClientConfig sets up a client. Its zero value is right for production.
type ClientConfig struct {
	// Listeners hear what this client does.
	Listeners []Listener
	// Metadata, if set, is asked for up to 4 KiB of text to store with the triggers and firings that a
	// call makes, such as the caller's trace context. Handlers get it as RunInfo.Metadata.
	Metadata func(context.Context) map[string]string
	// Logger is slog's default logger by default.
	Logger *slog.Logger
}

// NewClient returns a client, without touching the store.
func NewClient(store jobstore.Store, config ClientConfig) (*Client, error) {
	if err := checkStore(store); err != nil {
		return nil, err
	}
	c := &Client{engine: engine.New(&verifiedStore{Store: store}), given: store, metadata: config.Metadata, logger: cmp.Or(config.Logger, slog.Default())}
	c.events = newEvents(config.Listeners, c.logger)
	c.own, c.engine.Publish = c.engine, c.events.Committed
	return c, nil
}

// verifiedStore checks the server and the schema before its first use. In a caller's transaction the
// store checks the schema by itself, since the caller's pool may have no second connection.
type verifiedStore struct {
	jobstore.Store
	verified atomic.Bool
}

func (s *verifiedStore) Do(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	if !s.verified.Load() {
		if err := s.Verify(ctx); err != nil {
			return err
		}
		s.verified.Store(true)
	}
	return s.Store.Do(ctx, access, fn)
}

// WithTx returns a view of the client that works inside the caller's transaction on the scheduler's
// database, as wrapped by the Tx function of pgstore, mysqlstore or sqlitestore. What it stores exists only
// if that commits, and nodes find it within a poll. A call that fails leaves the transaction usable.
//
// The rows that it changes stay locked, and so do not fire, until the transaction ends. Named locks are
// never part of it.
func (c *Client) WithTx(tx jobstore.CallerTx) *Client {
	view := *c
	view.engine = c.own.Join(tx)
	return &view
}

// Jobs returns the client's view of jobs.
func (c *Client) Jobs() Jobs { return Jobs{c} }

// Triggers returns the client's view of triggers.
func (c *Client) Triggers() Triggers { return Triggers{c} }

// Groups returns the client's view of paused groups.
func (c *Client) Groups() Groups { return Groups{c} }

// Calendars returns the client's view of calendars.
func (c *Client) Calendars() Calendars { return Calendars{c} }

// Runs returns the client's view of open runs and their history.
func (c *Client) Runs() Runs { return Runs{c} }

// Misfires returns the client's view of the slots that did not fire.
func (c *Client) Misfires() Misfires { return Misfires{c} }

// Nodes returns the client's view of nodes.
func (c *Client) Nodes() Nodes { return Nodes{c} }

// Locks returns the client's view of named locks.
func (c *Client) Locks() Locks { return Locks{c} }

func (c *Client) metadataOf(ctx context.Context) (map[string]string, error) {
	if c.metadata == nil {
		return nil, nil
	}
	const limit = 4 << 10
	metadata, size := c.metadata(ctx), 0
	for key, value := range metadata {
		size += len(key) + len(value)
	}
	if len(metadata) == 0 {
		return nil, nil
	}
	return metadata, model.CheckSize("the metadata", size, limit)
}
