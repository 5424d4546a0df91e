package scheduler

import (
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/quartzite/quartzite/scheduler/internal/engine"
)

// events delivers events to listeners without ever waiting for them.
type events struct{ mailboxes []*mailbox }

func newEvents(listeners []Listener, logger *slog.Logger) *events {
	e := &events{}
	for _, listener := range listeners {
		e.mailboxes = append(e.mailboxes, &mailbox{listener: listener, logger: logger})
	}
	return e
}

func (e *events) wanted() bool { return len(e.mailboxes) > 0 }

func (e *events) publish(batch ...Event) {
	for _, m := range e.mailboxes {
		m.post(batch)
	}
}

// Committed turns what a transaction did into events.
func (e *events) Committed(report *engine.Report) {
	if !e.wanted() {
		return
	}
	var batch []Event
	for i := range report.Changes {
		batch = append(batch, Changed{readChange(&report.Changes[i])})
	}
	for i := range report.Misfires {
		batch = append(batch, Misfired{readMisfire(&report.Misfires[i].Misfire), report.Misfires[i].Added})
	}
	for _, key := range report.Finished {
		batch = append(batch, TriggerFinished{key})
	}
	for i := range report.Ended {
		batch = append(batch, RunEnded{readEnded(&report.Ended[i])})
	}
	e.publish(batch...)
}

func (e *events) NodeChanged(node, state string) { e.publish(NodeChanged{node, NodeState(state)}) }

func (e *events) Failed(loop string, err error) { e.publish(LoopFailed{loop, err}) }

// flush gives the listeners a while to hear what has been published.
func (e *events) flush(patience time.Duration) {
	timeout := time.After(patience)
	for _, m := range e.mailboxes {
		m.mu.Lock()
		emptied := m.emptied
		m.mu.Unlock()
		if emptied != nil {
			select {
			case <-emptied:
			case <-timeout:
				return
			}
		}
	}
}

// mailbox is one listener's queue. Its goroutine lasts only while there is mail, so nothing needs closing.
type mailbox struct {
	listener Listener
	logger   *slog.Logger

	mu      sync.Mutex
	queue   []Event
	dropped int
	emptied chan struct{} // nil while no goroutine is delivering
}

func (m *mailbox) post(batch []Event) {
	const capacity = 100_000
	m.mu.Lock()
	defer m.mu.Unlock()
	fit := min(len(batch), capacity-len(m.queue))
	m.queue, m.dropped = append(m.queue, batch[:fit]...), m.dropped+len(batch)-fit
	if m.emptied == nil && len(m.queue) > 0 {
		m.emptied = make(chan struct{})
		go m.deliver()
	}
}

func (m *mailbox) deliver() {
	for batch := m.collect(); len(batch) > 0; batch = m.collect() {
		for _, event := range batch {
			m.tell(event)
		}
	}
}

func (m *mailbox) collect() []Event {
	m.mu.Lock()
	defer m.mu.Unlock()
	batch := m.queue
	if m.dropped > 0 {
		batch = append(batch, EventsDropped{m.dropped})
	}
	if m.queue, m.dropped = nil, 0; len(batch) == 0 {
		close(m.emptied)
		m.emptied = nil
	}
	return batch
}

func (m *mailbox) tell(event Event) {
	defer func() {
		if cause := recover(); cause != nil {
			m.logger.Error("a listener panicked", "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	m.listener(event)
}
