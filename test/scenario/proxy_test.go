package scenario

import (
	"bytes"
	"io"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/test/dbtest"
)

// rule is what a proxy does to the traffic that passes through it.
type rule struct {
	// A request that matches is swallowed. Its connection is then closed if reset is set, and otherwise hangs.
	request *regexp.Regexp
	reset   bool
	// old is replaced by new, which is as long, in replies.
	old, new string
}

// postgresGoodbye passes a hung connection: after it, the driver waits 15 s for the server to hang up.
var postgresGoodbye = []byte{'X', 0, 0, 0, 4}

// proxy stands between a store and a test's database server.
type proxy struct {
	url  string
	rule atomic.Pointer[rule]
	// connections counts those that are open, and struck those that the rule has ended or hung.
	connections, struck atomic.Int64
}

func newProxy(t *testing.T, db dbtest.DB) *proxy {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &proxy{}
	p.rule.Store(&rule{})
	proxied := db.WithHost(listener.Addr().String())
	if db.Engine == dbtest.Postgres { // so that each request shows its SQL
		proxied = proxied.WithParameter("default_query_exec_mode", "exec").WithParameter("sslmode", "disable")
	}
	p.url = proxied.URL
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, db.Host())
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
	})
	return p
}

func (p *proxy) serve(client net.Conn, address string) {
	p.connections.Add(1)
	defer p.connections.Add(-1)
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		defer client.Close()
		_, _ = io.Copy(writerFunc(func(reply []byte) (int, error) {
			r := p.rule.Load()
			return client.Write(bytes.ReplaceAll(reply, []byte(r.old), []byte(r.new)))
		}), server)
	}()
	hung := false
	_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
		if r := p.rule.Load(); !hung && r.request != nil && r.request.Match(request) {
			if p.struck.Add(1); r.reset {
				return 0, errInjected
			}
			hung = true
		}
		if hung && !bytes.Equal(request, postgresGoodbye) {
			return len(request), nil
		}
		return server.Write(request)
	}), client)
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(data []byte) (int, error) { return w(data) }
