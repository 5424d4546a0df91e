package sqlstore

import (
	"context"
	"sync"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

const (
	broadcastGap = 10 * time.Millisecond
	relistenGap  = time.Second
)

// hints carries wake-ups to this store's listeners at once and, through a backend that can, to other
// processes at a bounded rate.
type hints struct {
	remote    dialect.Broadcaster // nil if the database cannot
	pending   chan struct{}
	receiving dialect.Gate // held by the one listener whose connection serves all
	open      context.Context
	stop      context.CancelFunc
	sender    sync.WaitGroup

	mu        sync.Mutex
	unsent    *jobstore.Hint
	latest    time.Time // when a turn was last asked for
	listeners map[*func(jobstore.Hint)]struct{}
}

func newHints(backend dialect.Backend) *hints {
	h := &hints{pending: make(chan struct{}, 1), receiving: dialect.NewGate(), listeners: map[*func(jobstore.Hint)]struct{}{}}
	h.open, h.stop = context.WithCancel(context.Background())
	if remote, ok := backend.(dialect.Broadcaster); ok {
		h.remote = remote
		h.sender.Go(h.send)
	}
	return h
}

// takeTurn reports whether a hint may go out with its commit, as the first after a gap may.
func (h *hints) takeTurn() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	previous := h.latest
	h.latest = time.Now()
	return h.latest.Sub(previous) > broadcastGap
}

// post has a hint broadcast soon.
func (h *hints) post(hint jobstore.Hint) {
	h.mu.Lock()
	h.unsent = h.unsent.Merge(hint)
	h.mu.Unlock()
	select {
	case h.pending <- struct{}{}:
	default:
	}
}

func (h *hints) wakeAll(hint jobstore.Hint) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for wake := range h.listeners {
		(*wake)(hint)
	}
}

// send still broadcasts a pending hint on closing, for programs that schedule something and exit.
func (h *hints) send() {
	for {
		select {
		case <-h.pending:
			h.broadcast()
			_ = dialect.Sleep(h.open, broadcastGap)
		case <-h.open.Done():
			h.broadcast()
			return
		}
	}
}

func (h *hints) broadcast() {
	h.mu.Lock()
	hint := h.unsent
	h.unsent = nil
	h.mu.Unlock()
	if hint == nil {
		return
	}
	ctx, cancel := dialect.Cleanup(h.open)
	defer cancel()
	_ = h.remote.Broadcast(ctx, *hint) // polling makes up for a lost hint
}

func (h *hints) listen(ctx context.Context, wake func(jobstore.Hint)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.open, cancel)()

	h.mu.Lock()
	h.listeners[&wake] = struct{}{}
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.listeners, &wake)
	}()

	if h.remote == nil {
		<-ctx.Done()
		return
	}
	if h.receiving.Enter(ctx) != nil {
		return
	}
	defer h.receiving.Leave()
	for ctx.Err() == nil {
		_ = h.remote.Receive(ctx, h.wakeAll) // the scheduler's own statements report an outage
		_ = dialect.Sleep(ctx, relistenGap)
	}
}

func (h *hints) close() {
	h.stop()
	h.sender.Wait()
	_ = h.receiving.Enter(context.Background()) // for good: the listening connection is closed by now
}
