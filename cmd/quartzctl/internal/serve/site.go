package serve

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/dashboard"
)

const tokenHelp = `The dashboard, its API and /metrics need a token; /healthz does not. The token is
QUARTZ_TOKEN or else a random one, printed once as a link. QUARTZ_READ_TOKEN sets
a second one that can change nothing.`

type webFlags struct {
	address string
	hosts   []string
}

func (f *webFlags) add(flags *pflag.FlagSet, address string) {
	flags.StringVar(&f.address, "listen", address, "serve the dashboard, /metrics and /healthz at `ADDR`; without a host, as in :8080, on loopback only")
	flags.StringSliceVar(&f.hosts, "allow-host", nil, "a host `NAME` by which the dashboard is reached, besides localhost and IP addresses; may be repeated")
}

// site is the web server of serve or ui. A nil site serves nothing.
type site struct {
	listener         net.Listener
	server           *http.Server
	hosts            []string
	token, readToken string
	generated        bool
}

// listen takes the port at once, so that a node that cannot have it stores nothing.
func (f *webFlags) listen() (*site, error) {
	if f.address == "" {
		return nil, nil
	}
	address := f.address
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	if err != nil {
		return nil, cli.Usagef("--listen takes PORT, :PORT or HOST:PORT, not %q", f.address)
	}
	s := &site{token: strings.TrimSpace(os.Getenv("QUARTZ_TOKEN")), readToken: strings.TrimSpace(os.Getenv("QUARTZ_READ_TOKEN"))}
	if s.generated = s.token == ""; s.generated {
		s.token = rand.Text()
	}
	host = cmp.Or(host, "127.0.0.1")
	s.hosts = append([]string{"localhost", "0.0.0.0/0", "::/0", host}, f.hosts...)
	s.listener, err = net.Listen("tcp", net.JoinHostPort(host, port))
	return s, err
}

func (s *site) route(client *scheduler.Client, logger *slog.Logger, metrics, health http.Handler) error {
	pages, err := dashboard.New(client, dashboard.Config{Auth: dashboard.Tokens(s.token, s.readToken), AllowedHosts: s.hosts, Metrics: metrics, Logger: logger})
	if err != nil {
		return fmt.Errorf("QUARTZ_TOKEN, QUARTZ_READ_TOKEN or --allow-host: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", health)
	mux.Handle("/", pages)
	s.server = &http.Server{
		Handler: mux, ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
	}
	return nil
}

// announce writes to Stderr, so that the token stays out of the log.
func (s *site) announce(env *cli.Env) {
	if s == nil {
		return
	}
	address := s.listener.Addr().(*net.TCPAddr)
	link := url.URL{Scheme: "http", Host: address.String(), Path: "/"}
	if address.IP.IsUnspecified() {
		link.Host = fmt.Sprintf("localhost:%d", address.Port)
	}
	if s.generated {
		link.RawQuery = "token=" + s.token
	}
	env.Notef("Dashboard: %s", &link)
	if !address.IP.IsLoopback() {
		env.Notef("Other machines can reach it, and it speaks plain HTTP: put a TLS proxy in front.")
	}
}

// serve answers until ctx ends.
func (s *site) serve(ctx context.Context) error {
	if s == nil {
		return nil
	}
	failed := make(chan error, 1)
	go func() { failed <- s.server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if s.server.Shutdown(finishing) != nil {
		_ = s.server.Close() // requests that are still open are cut off
	}
	return nil
}

func (s *site) close() {
	if s != nil {
		_ = s.listener.Close() // serve may have closed it already
	}
}
