package dbtest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// ErrNotInstalled is wrapped by errors that say that a server's binaries were not found.
var ErrNotInstalled = errors.New("not installed")

// Options tune a server. SQLite, which has none, ignores them.
type Options struct {
	// Durable keeps the server's own settings for flushing to disk. By default it never
	// flushes, so commits survive [Server.Kill] but not a power cut.
	Durable bool
	// CacheBytes is shared_buffers or innodb_buffer_pool_size. The default is 128 MiB.
	CacheBytes int64
	// Args are added to the end of the server's command line.
	Args []string
}

const (
	maxConnections    = 500
	defaultCacheBytes = 128 << 20
	databasePrefix    = "dbtest_"
)

// Server is a throwaway database server on loopback. For SQLite it is only a folder.
// Databases may be created and dropped concurrently; Kill, Restart and Stop take turns.
type Server struct {
	engine Engine
	folder string   // SQLite only
	url    *url.URL // all but SQLite
	admin  *sql.DB  // all but SQLite
	daemon *daemon  // nil unless this process started the server
}

// Start creates a server in a temporary folder and waits until it answers; ctx bounds only that
// wait. The server and its folder go when this process ends, even if it is killed.
// On Windows only SQLite can be started.
func Start(ctx context.Context, engine Engine, options Options) (*Server, error) {
	if options.CacheBytes == 0 {
		options.CacheBytes = defaultCacheBytes
	}
	var (
		plan recipe
		err  error
	)
	switch engine {
	case SQLite:
		folder, err := os.MkdirTemp("", "dbtest-sqlite-")
		if err != nil {
			return nil, err
		}
		return &Server{engine: SQLite, folder: folder}, nil
	case Postgres:
		plan, err = postgresRecipe(options)
	case MariaDB, MySQL:
		plan, err = mysqlRecipe(ctx, engine, options)
	default:
		err = fmt.Errorf("engine %q is not one of %v", engine, engines)
	}
	if err != nil {
		return nil, err
	}
	started, err := startDaemon(ctx, plan)
	if err != nil {
		return nil, err
	}
	server, err := attach(engine, started.address().String())
	if err != nil {
		return nil, errors.Join(err, started.stop())
	}
	server.daemon = started
	return server, nil
}

// attach makes a Server of one that is already running.
func attach(engine Engine, serverURL string) (*Server, error) {
	address, err := parseURL(serverURL)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", engine.URLVariable(), err)
	}
	admin, err := Open(serverURL)
	if err != nil {
		return nil, err
	}
	admin.SetMaxIdleConns(0) // an idle connection would not survive Kill
	admin.SetMaxOpenConns(4)
	return &Server{engine: engine, url: address, admin: admin}, nil
}

// Addr returns the server's host:port, which is empty for SQLite.
func (s *Server) Addr() string {
	if s.engine == SQLite {
		return ""
	}
	return s.url.Host
}

// URL returns the value for [Engine.URLVariable], password included. It is empty for SQLite.
func (s *Server) URL() string {
	if s.engine == SQLite {
		return ""
	}
	return s.url.String()
}

// NewDatabase creates an empty database and returns its URL, in the form of [DB.URL].
func (s *Server) NewDatabase(ctx context.Context) (string, error) {
	name := databasePrefix + strings.ToLower(rand.Text()[:12])
	if s.engine == SQLite {
		return "sqlite:" + filepath.Join(s.folder, name+".db"), nil
	}
	if _, err := s.admin.ExecContext(ctx, "CREATE DATABASE "+name); err != nil {
		return "", fmt.Errorf("create a database on %s: %w", s.engine, err)
	}
	address := *s.url
	address.Path = "/" + name
	return address.String(), nil
}

// DropDatabase ends the connections to a database from [Server.NewDatabase] and removes it.
func (s *Server) DropDatabase(ctx context.Context, databaseURL string) error {
	_, suffix, found := strings.Cut(filepath.Base(strings.SplitN(databaseURL, "?", 2)[0]), databasePrefix)
	if !found {
		return errors.New("drop a database: its URL is not from NewDatabase")
	}
	name := databasePrefix + suffix
	var err error
	switch s.engine {
	case SQLite:
		for _, ending := range []string{"", "-wal", "-shm", "-journal"} {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.folder, name+ending)))
		}
	case Postgres:
		_, err = s.admin.ExecContext(ctx, "DROP DATABASE "+name+" WITH (FORCE)")
	case MariaDB, MySQL:
		err = dropMySQLDatabase(ctx, s.admin, name)
	}
	if err != nil {
		return fmt.Errorf("drop %s on %s: %w", name, s.engine, err)
	}
	return nil
}

var errNoProcess = errors.New("SQLite has no server process")

// Kill ends every process of the server with SIGKILL and keeps its data.
func (s *Server) Kill() error {
	if s.daemon == nil {
		return errNoProcess
	}
	return s.daemon.kill()
}

// Restart kills the server if it is running, starts it on the same port and data, and waits
// until it answers.
func (s *Server) Restart(ctx context.Context) error {
	if s.daemon == nil {
		return errNoProcess
	}
	return s.daemon.restart(ctx)
}

// Stop ends the server and removes its data. Calling it again does nothing.
func (s *Server) Stop() error {
	if s.engine == SQLite {
		return os.RemoveAll(s.folder)
	}
	err := s.admin.Close()
	if s.daemon != nil {
		err = errors.Join(err, s.daemon.stop())
	}
	return err
}
