package dbtest

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"syscall"
)

func postgresRecipe(options Options) (recipe, error) {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	slices.Reverse(debian) // newest first
	servers := findPrograms("postgres", debian...)
	if len(servers) == 0 {
		return recipe{}, notInstalled("PostgreSQL", "postgres")
	}
	postgres, password := servers[0], rand.Text()
	return recipe{
		name:        string(Postgres),
		refusesRoot: true,
		stopSignal:  syscall.SIGQUIT, // SIGKILL would leak shared memory
		url:         url.URL{Scheme: "postgres", User: url.UserPassword("quartz", password), Path: "/postgres", RawQuery: "sslmode=disable"},
		files:       func(int) map[string]string { return map[string]string{"password": password} },
		setUp: func(string) []string {
			// SCRAM would spend milliseconds of hashing on each of a test's many connections.
			return []string{
				filepath.Join(filepath.Dir(postgres), "initdb"), "--pgdata=data", "--username=quartz",
				"--pwfile=password", "--auth=md5", "--encoding=UTF8", "--locale=C", "--no-sync",
			}
		},
		serve: func(_ string, port int) []string {
			command := []string{
				postgres, "-D", "data", "--listen_addresses=" + loopback, "--unix_socket_directories=",
				fmt.Sprint("--port=", port),
				fmt.Sprint("--max_connections=", maxConnections),
				fmt.Sprintf("--shared_buffers=%dkB", options.CacheBytes>>10),
			}
			if !options.Durable {
				command = append(command, "--fsync=off", "--full_page_writes=off", "--wal_level=minimal", "--max_wal_senders=0",
					"--checkpoint_flush_after=0", "--bgwriter_flush_after=0")
			}
			return append(command, options.Args...)
		},
	}, nil
}
