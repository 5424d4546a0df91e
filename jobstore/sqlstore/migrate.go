package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing/fstest"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/stdsql"
	"github.com/quartzite/quartzite/schema"
)

var gooseDialects = map[schema.Database]goose.Dialect{
	schema.Postgres: goose.DialectPostgres,
	schema.MySQL:    goose.DialectMySQL,
	schema.SQLite:   goose.DialectSQLite3,
}

// Migrate implements [jobstore.Schema]. On a database that is up to date it only reads, and needs
// no right to change the schema.
func (s *Store) Migrate(ctx context.Context) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	if err := s.migrating.Enter(ctx); err != nil {
		return err
	}
	defer s.migrating.Leave()
	if err := s.backend.CheckWritable(ctx); err != nil {
		return s.explain(ctx, err)
	}
	if err := s.Verify(ctx); !errors.Is(err, jobstore.ErrNotMigrated) {
		return err
	}
	if err := s.backend.Migrate(ctx, func(db *sql.DB) error { return s.up(ctx, db) }); err != nil {
		return fmt.Errorf("migrate: %w", s.explain(ctx, err))
	}
	return s.Verify(ctx)
}

func (s *Store) up(ctx context.Context, db *sql.DB) error {
	// goose would set up its table too, but could not finish doing so after an interruption.
	if err := stdsql.Script(db)(ctx, s.plan.Setup...); err != nil {
		return err
	}
	files := fstest.MapFS{}
	for _, migration := range s.plan.Migrations {
		files[fmt.Sprintf("%05d_%s.sql", migration.Version, migration.Name)] = &fstest.MapFile{Data: []byte(migration.SQL)}
	}
	provider, err := goose.NewProvider(gooseDialects[s.database], db, files,
		goose.WithDisableGlobalRegistry(true), goose.WithTableName(s.plan.Prefix+"migrations"))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// Verify implements [jobstore.Schema]. It accepts the schema of a later release unless that release
// has ruled this one out.
func (s *Store) Verify(ctx context.Context) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	if err := s.backend.Check(ctx); err != nil {
		return s.explain(ctx, err)
	}
	return s.verifySchema(ctx, s.read)
}

// reader runs one statement that takes no locks.
type reader func(ctx context.Context, query string, each func(dialect.Row)) error

func (s *Store) verifySchema(ctx context.Context, read reader) error {
	migrations, err := s.migrations(ctx, read)
	if err != nil {
		return err
	}
	for _, migration := range migrations {
		if migration.Applied.IsZero() {
			return fmt.Errorf("%w: migration %d (%s) is pending for the table prefix %q",
				jobstore.ErrNotMigrated, migration.Version, migration.Name, s.plan.Prefix)
		}
	}
	var oldest int64
	err = read(ctx, `SELECT coalesce(max(oldest_version), 0) FROM quartz_compatibility`, func(row dialect.Row) { oldest = row.Int() })
	if known := migrations[len(migrations)-1].Version; err == nil && oldest > known {
		return fmt.Errorf("%w: it needs a release that has migration %d, and this one stops at %d", jobstore.ErrSchemaTooNew, oldest, known)
	}
	s.verified.Store(err == nil)
	return err
}

// Migrations implements [jobstore.Schema].
func (s *Store) Migrations(ctx context.Context) ([]jobstore.Migration, error) {
	return s.migrations(ctx, s.read)
}

func (s *Store) migrations(ctx context.Context, read reader) ([]jobstore.Migration, error) {
	applied := map[int64]time.Time{}
	err := read(ctx, `SELECT version_id, {tstamp_seconds} FROM quartz_migrations WHERE is_applied`, func(row dialect.Row) {
		version := row.Int()
		applied[version] = time.Unix(row.Int(), 0).UTC()
	})
	if err != nil && !errors.Is(err, jobstore.ErrNotMigrated) {
		return nil, err
	}
	var migrations []jobstore.Migration
	for _, migration := range s.plan.Migrations {
		migrations = append(migrations, jobstore.Migration{Version: migration.Version, Name: migration.Name, Applied: applied[migration.Version]})
	}
	return migrations, nil
}

func (s *Store) read(ctx context.Context, query string, each func(dialect.Row)) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	return s.explain(ctx, s.backend.Do(ctx, jobstore.Access{}, func(session dialect.Session) error {
		return session.Query(ctx, dialect.Query{SQL: query}, each)
	}))
}
