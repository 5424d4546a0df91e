// Package proxy is a TCP link that can be made to fail. As on a real network, bytes are never lost from
// the middle of a connection: they arrive late, perhaps after their sender has given up, or it is reset.
package proxy

import (
	"bytes"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Condition is the state of a link. Its zero value is healthy.
type Condition struct {
	// HoldRequests and HoldReplies stop one direction, its end-of-file included, until the condition changes.
	HoldRequests, HoldReplies bool
	// Delay is added to each piece of data, both ways.
	Delay time.Duration
	// DropCommitReplies lets each COMMIT reach the server, and resets the connection in place of the reply.
	DropCommitReplies bool
}

// Link forwards connections from a loopback port to one server.
type Link struct {
	listener net.Listener
	server   string
	dropped  atomic.Int64
	running  sync.WaitGroup

	mu        sync.Mutex
	changed   *sync.Cond
	condition Condition
	open      map[*connection]bool
	closed    bool
}

type connection struct {
	client, server *net.TCPConn
	committing     atomic.Bool
}

// Open starts a healthy link to a server's host:port.
func Open(server string) (*Link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &Link{listener: listener, server: server, open: map[*connection]bool{}}
	l.changed = sync.NewCond(&l.mu)
	l.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			l.running.Go(func() { l.serve(client.(*net.TCPConn)) })
		}
	})
	return l, nil
}

// Addr returns the host:port that clients are to use.
func (l *Link) Addr() string { return l.listener.Addr().String() }

// Set changes the condition of present and future connections.
func (l *Link) Set(condition Condition) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.condition = condition
	l.changed.Broadcast()
}

// Dropped returns how many replies to a COMMIT have been dropped.
func (l *Link) Dropped() int64 { return l.dropped.Load() }

// Connections returns how many connections are open.
func (l *Link) Connections() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.open)
}

// Reset resets every open connection, so that what was held is lost.
func (l *Link) Reset() {
	l.mu.Lock()
	open := slices.Collect(maps.Keys(l.open))
	l.mu.Unlock()
	for _, c := range open {
		c.reset()
	}
}

// Close ends the link and its connections.
func (l *Link) Close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	_ = l.listener.Close()
	l.Reset()
	l.Set(Condition{})
	l.running.Wait()
}

func (c *connection) reset() {
	for _, end := range []*net.TCPConn{c.client, c.server} {
		_ = end.SetLinger(0)
		_ = end.Close()
	}
}

func (l *Link) serve(client *net.TCPConn) {
	defer client.Close()
	server, err := net.Dial("tcp", l.server)
	if err != nil {
		return
	}
	defer server.Close()
	c := &connection{client: client, server: server.(*net.TCPConn)}
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		return
	}
	l.open[c] = true
	l.mu.Unlock()

	var directions sync.WaitGroup
	directions.Go(func() { l.forward(c, c.client, c.server) })
	l.forward(c, c.server, c.client)
	directions.Wait()

	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, c)
}

func (l *Link) forward(c *connection, from, to *net.TCPConn) {
	isRequest, buffer := from == c.client, make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		condition := l.awaitPassage(isRequest)
		time.Sleep(condition.Delay)
		if err != nil {
			_ = to.CloseWrite()
			return
		}
		data := buffer[:n]
		// MySQL's request names the statement. PostgreSQL's may be prepared, but its reply has a tag.
		if isRequest {
			c.committing.Store(bytes.HasSuffix(data, []byte("\x03COMMIT")))
		} else if condition.DropCommitReplies && (c.committing.Load() || bytes.Contains(data, []byte("\x0bCOMMIT\x00"))) {
			l.dropped.Add(1)
			c.reset()
			return
		}
		if _, err := to.Write(data); err != nil {
			_ = from.Close()
			return
		}
	}
}

func (l *Link) awaitPassage(isRequest bool) Condition {
	l.mu.Lock()
	defer l.mu.Unlock()
	for isRequest && l.condition.HoldRequests || !isRequest && l.condition.HoldReplies {
		l.changed.Wait()
	}
	return l.condition
}
