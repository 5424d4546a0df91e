package sqlstore

import (
	"context"
	"sync"
	"time"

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
	listeners map[*func()]struct{}
}

func newHints(backend dialect.Backend) *hints {
	h := &hints{pending: make(chan struct{}, 1), receiving: dialect.NewGate(), listeners: map[*func()]struct{}{}}
	h.open, h.stop = context.WithCancel(context.Background())
	if remote, ok := backend.(dialect.Broadcaster); ok {
		h.remote = remote
		h.sender.Go(h.send)
	}
	return h
}

func (h *hints) notify() {
	h.wakeAll()
	select {
	case h.pending <- struct{}{}:
	default:
	}
}

func (h *hints) wakeAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for wake := range h.listeners {
		(*wake)()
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
			if len(h.pending) > 0 {
				h.broadcast()
			}
			return
		}
	}
}

func (h *hints) broadcast() {
	ctx, cancel := dialect.Cleanup(h.open)
	defer cancel()
	_ = h.remote.Broadcast(ctx) // polling makes up for a lost hint
}

func (h *hints) listen(ctx context.Context, wake func()) {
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
