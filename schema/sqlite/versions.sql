-- The applied migrations, in the form that goose keeps.
CREATE TABLE IF NOT EXISTS quartz_migrations (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    version_id INTEGER NOT NULL,
    is_applied INTEGER NOT NULL,
    tstamp     TIMESTAMP NOT NULL DEFAULT (datetime('now'))
);
INSERT INTO quartz_migrations (version_id, is_applied)
SELECT 0, true WHERE NOT EXISTS (SELECT 1 FROM quartz_migrations);
