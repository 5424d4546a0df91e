package jobstore

import "errors"

var (
	// ErrExists means that an insert met a key that is already stored.
	ErrExists = errors.New("already exists")

	// ErrContended means that a transaction lost a deadlock or waited too long for a lock, and was
	// rolled back. Trying again may succeed.
	ErrContended = errors.New("the database is contended")

	// ErrNotMigrated means that the schema is missing, or older than this program needs.
	ErrNotMigrated = errors.New("the database is not migrated")

	// ErrSchemaTooNew means that a later release has changed the schema in a way this one cannot use.
	ErrSchemaTooNew = errors.New("the database schema is too new for this program")

	// ErrUnsupportedServer means that the server's version or settings cannot keep the promises.
	ErrUnsupportedServer = errors.New("unsupported database server")

	// ErrReadOnly means that the database takes no writes, as a replica does not.
	ErrReadOnly = errors.New("the database is read-only")

	// ErrStorageFull means that the database has run out of disk space.
	ErrStorageFull = errors.New("the database's disk is full")
)
