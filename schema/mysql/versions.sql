-- The applied migrations, in the form that goose keeps.
CREATE TABLE IF NOT EXISTS quartz_migrations (
    id         BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
    version_id BIGINT NOT NULL,
    is_applied BOOLEAN NOT NULL,
    tstamp     TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
) ENGINE = InnoDB;
INSERT INTO quartz_migrations (version_id, is_applied)
SELECT 0, true FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM quartz_migrations);
