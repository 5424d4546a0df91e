package dbtest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const mysqldVariable = "QUARTZ_TEST_MYSQLD"

// mysqlRecipe serves MariaDB too.
func mysqlRecipe(ctx context.Context, engine Engine, options Options) (recipe, error) {
	mysqld, err := findMysqld(ctx, engine)
	if err != nil {
		return recipe{}, err
	}
	base := filepath.Dir(filepath.Dir(mysqld))
	// common holds for set-up and serving alike. --no-defaults must come first.
	common := func(folder string) []string {
		flags := []string{"--no-defaults", "--basedir=" + base, "--datadir=" + filepath.Join(folder, "data"), "--tmpdir=" + folder}
		if os.Geteuid() == 0 {
			flags = append(flags, "--user=root")
		}
		return flags
	}
	noFlush := []string{
		"--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=0",
		"--innodb-use-native-aio=0", "--skip-log-bin",
	}
	installer, installFlags, serveFlags := mysqld, []string{"--initialize-insecure"}, []string{"--mysqlx=OFF"}
	if engine == MariaDB {
		installers := findPrograms("mariadb-install-db", filepath.Join(base, "bin"), filepath.Join(base, "scripts"))
		if len(installers) == 0 {
			return recipe{}, notInstalled("MariaDB", "mariadb-install-db")
		}
		installer, installFlags, serveFlags = installers[0], []string{"--skip-test-db", "--skip-name-resolve"}, nil
		noFlush = append(noFlush, "--debug-no-sync")
	}
	if !options.Durable {
		// Tables that share one file are much quicker to create and drop.
		serveFlags = slices.Concat(serveFlags, noFlush, []string{"--innodb-file-per-table=0"})
	}
	password := rand.Text()
	return recipe{
		name:       string(engine),
		stopSignal: syscall.SIGKILL,
		url:        url.URL{Scheme: "mysql", User: url.UserPassword("quartz", password), Path: "/"},
		files: func(int) map[string]string {
			return map[string]string{"init.sql": fmt.Sprintf(
				"CREATE USER IF NOT EXISTS quartz@'%[1]s' IDENTIFIED BY '%[2]s';\nGRANT ALL ON *.* TO quartz@'%[1]s' WITH GRANT OPTION;\n",
				loopback, password)}
		},
		setUp: func(folder string) []string {
			return slices.Concat([]string{installer}, common(folder), installFlags, noFlush)
		},
		serve: func(folder string, port int) []string {
			return slices.Concat([]string{mysqld}, common(folder), []string{
				// Without name resolution, the passwordless root@localhost cannot log in over TCP.
				"--bind-address=" + loopback, "--skip-name-resolve", "--character-set-server=utf8mb4",
				"--socket=" + filepath.Join(folder, "socket"),
				"--init-file=" + filepath.Join(folder, "init.sql"),
				fmt.Sprint("--port=", port),
				fmt.Sprint("--max-connections=", maxConnections),
				fmt.Sprint("--innodb-buffer-pool-size=", options.CacheBytes),
			}, serveFlags, options.Args)
		},
	}, nil
}

// findMysqld asks each candidate for its version, as MariaDB also installs itself as mysqld.
func findMysqld(ctx context.Context, engine Engine) (string, error) {
	is := func(path string) bool {
		version, err := exec.CommandContext(ctx, path, "--no-defaults", "--version").Output()
		return err == nil && strings.Contains(string(version), "MariaDB") == (engine == MariaDB)
	}
	if named := os.Getenv(mysqldVariable); named != "" && engine == MySQL {
		path, err := resolveProgram(named)
		if err != nil || !is(path) {
			return "", fmt.Errorf("%s: %s does not run as MySQL's mysqld", mysqldVariable, named)
		}
		return path, nil
	}
	candidates, missing := findPrograms("mysqld"), notInstalled("MySQL", "mysqld of MySQL's on PATH or in "+mysqldVariable)
	if engine == MariaDB {
		candidates, missing = append(findPrograms("mariadbd"), candidates...), notInstalled("MariaDB", "mariadbd")
	}
	if i := slices.IndexFunc(candidates, is); i >= 0 {
		return candidates[i], nil
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	return "", missing
}

// dropMySQLDatabase first ends the database's connections: an open transaction would block the drop.
func dropMySQLDatabase(ctx context.Context, admin *sql.DB, name string) error {
	conn, err := admin.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	ids, err := mysqlConnections(ctx, conn, name)
	if err != nil {
		return err
	}
	for _, id := range ids {
		_, _ = conn.ExecContext(ctx, fmt.Sprint("KILL ", id)) // fails if it has just closed
	}
	_, err = conn.ExecContext(ctx, "DROP DATABASE "+name)
	return err
}

func mysqlConnections(ctx context.Context, conn *sql.Conn, database string) ([]int64, error) {
	rows, err := conn.QueryContext(ctx, "SELECT id FROM information_schema.processlist WHERE db = ?", database)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var ids []int64
	for rows.Next() {
		var id int64
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}
