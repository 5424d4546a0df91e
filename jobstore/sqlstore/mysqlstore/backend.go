package mysqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-sql-driver/mysql"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/stdsql"
)

type backend struct {
	dialect.Settings
	pool      *stdsql.Pool
	ownsPool  bool // its connections are set up for the store
	tokens    atomic.Int64
	isMariaDB atomic.Bool // known once the server has been checked
}

// server is what the store needs to know of a server.
type server struct {
	version      string
	autocommit   bool
	logsBinary   bool
	binlogFormat string
}

func (b *backend) Check(ctx context.Context) error {
	var s server
	err := b.pool.DB.QueryRowContext(ctx, `SELECT VERSION(), @@autocommit, @@log_bin, @@binlog_format`).
		Scan(&s.version, &s.autocommit, &s.logsBinary, &s.binlogFormat)
	if err != nil {
		return err
	}
	b.isMariaDB.Store(s.isMariaDB())
	return s.check()
}

func (s server) isMariaDB() bool { return strings.Contains(s.version, "MariaDB") }

func (s server) check() error {
	product, oldest := "MySQL", []int{8, 0}
	if s.isMariaDB() {
		product, oldest = "MariaDB", []int{10, 11}
	}
	var major, minor int
	_, _ = fmt.Sscanf(s.version, "%d.%d", &major, &minor) // an unreadable version counts as too old
	switch {
	case slices.Compare([]int{major, minor}, oldest) < 0:
		return fmt.Errorf("%w: %s %s is older than %d.%d", jobstore.ErrUnsupportedServer, product, s.version, oldest[0], oldest[1])
	case s.logsBinary && s.binlogFormat == "STATEMENT":
		return fmt.Errorf("%w: binlog_format is STATEMENT, and must be ROW or MIXED", jobstore.ErrUnsupportedServer)
	case !s.autocommit:
		return fmt.Errorf("%w: autocommit is off on the pool's connections", jobstore.ErrUnsupportedServer)
	}
	return nil
}

func (b *backend) CheckWritable(ctx context.Context) error {
	var name, value string
	err := b.pool.DB.QueryRowContext(ctx, `
		SHOW VARIABLES WHERE Variable_name IN ('read_only', 'innodb_read_only', 'transaction_read_only', 'tx_read_only')
			AND Value <> 'OFF'`).Scan(&name, &value)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil
	case err != nil:
		return err
	}
	return fmt.Errorf("%w: %s is %s", jobstore.ErrReadOnly, name, value)
}

func (b *backend) Migrate(ctx context.Context, up func(*sql.DB) error) error {
	return b.pool.Use(ctx, jobstore.Read, func(conn *sql.Conn) error {
		defer stdsql.Discard(conn) // which frees the lock
		if _, err := conn.ExecContext(ctx, "SET SESSION wait_timeout = 600"); err != nil {
			return err
		}
		// Lock names are shared by the whole server, and have at most 64 characters.
		var database string
		if err := conn.QueryRowContext(ctx, "SELECT coalesce(DATABASE(), '')").Scan(&database); err != nil {
			return err
		}
		for locked := false; !locked; {
			if err := conn.QueryRowContext(ctx, "SELECT coalesce(GET_LOCK(?, 1), 0)", b.Mark("migrations of "+database)).Scan(&locked); err != nil {
				return err
			}
		}
		return up(b.pool.DB)
	})
}

var sentinels = map[uint16]error{
	1020: jobstore.ErrContended,         // ER_CHECKREAD
	1021: jobstore.ErrStorageFull,       // ER_DISK_FULL
	1036: jobstore.ErrReadOnly,          // ER_OPEN_AS_READONLY
	1054: jobstore.ErrNotMigrated,       // ER_BAD_FIELD_ERROR
	1062: jobstore.ErrExists,            // ER_DUP_ENTRY
	1114: jobstore.ErrStorageFull,       // ER_RECORD_FILE_FULL
	1146: jobstore.ErrNotMigrated,       // ER_NO_SUCH_TABLE
	1205: jobstore.ErrContended,         // ER_LOCK_WAIT_TIMEOUT
	1213: dialect.ErrDeadlock,           // ER_LOCK_DEADLOCK
	1290: jobstore.ErrReadOnly,          // ER_OPTION_PREVENTS_STATEMENT
	1665: jobstore.ErrUnsupportedServer, // ER_BINLOG_STMT_MODE_AND_ROW_ENGINE
	1792: jobstore.ErrReadOnly,          // ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION
	1836: jobstore.ErrReadOnly,          // ER_READ_ONLY_MODE
}

func errorNumber(err error) uint16 {
	if failure, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return failure.Number
	}
	return 0
}

func (*backend) Classify(err error) error { return sentinels[errorNumber(err)] }

func (b *backend) Close() error {
	b.pool.Release()
	if b.ownsPool {
		return b.pool.DB.Close()
	}
	return nil
}
