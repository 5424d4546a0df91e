-- +goose Up
-- Times are microseconds since the Unix epoch. An absent value is zero or empty, never NULL.
-- Text is binary, so that it compares byte by byte whatever the collation.
-- MySQL commits each statement on its own, so each can be repeated.

CREATE TABLE IF NOT EXISTS quartz_jobs (
    version  BIGINT NOT NULL,
    deleted  BIGINT NOT NULL,
    job_key  VARBINARY(255) NOT NULL,
    kind     VARBINARY(255) NOT NULL,
    manifest VARBINARY(255) NOT NULL,
    spec     MEDIUMBLOB NOT NULL,
    notes    MEDIUMBLOB NOT NULL,
    args     MEDIUMBLOB NOT NULL,
    PRIMARY KEY (job_key),
    INDEX quartz_jobs_kind (kind, job_key),
    INDEX quartz_jobs_manifest (manifest, job_key),
    INDEX quartz_jobs_noted (notes(1)),
    INDEX quartz_jobs_deleted (deleted)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS quartz_triggers (
    queue       BIGINT NOT NULL,
    due         BIGINT NOT NULL,
    sort_rank   BIGINT NOT NULL,
    scan_at     BIGINT NOT NULL,
    next_slot   BIGINT NOT NULL,
    last_slot   BIGINT NOT NULL,
    anchor      BIGINT NOT NULL,
    used        BIGINT NOT NULL,
    incarnation BIGINT NOT NULL,
    version     BIGINT NOT NULL,
    trigger_key VARBINARY(255) NOT NULL,
    kind        VARBINARY(255) NOT NULL,
    job_key     VARBINARY(255) NOT NULL,
    calendar    VARBINARY(255) NOT NULL,
    manifest    VARBINARY(255) NOT NULL,
    schedule    MEDIUMBLOB NOT NULL,
    spec        MEDIUMBLOB NOT NULL,
    notes       MEDIUMBLOB NOT NULL,
    args        MEDIUMBLOB NOT NULL,
    PRIMARY KEY (trigger_key),
    INDEX quartz_triggers_queue (queue, due, sort_rank),
    INDEX quartz_triggers_job (job_key, trigger_key),
    INDEX quartz_triggers_calendar (calendar, trigger_key)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS quartz_runs (
    id            BIGINT NOT NULL,
    token         BIGINT NOT NULL,
    queue         BIGINT NOT NULL,
    due           BIGINT NOT NULL,
    sort_rank     BIGINT NOT NULL,
    seat          BIGINT NOT NULL,
    slot          BIGINT NOT NULL,
    previous_slot BIGINT NOT NULL,
    uptime        BIGINT NOT NULL,
    attempt       BIGINT NOT NULL,
    kind          VARBINARY(255) NOT NULL,
    job_key       VARBINARY(255) NOT NULL,
    trigger_key   VARBINARY(255) NOT NULL,
    zone          VARBINARY(255) NOT NULL,
    node          VARBINARY(255) NOT NULL,
    cancel_reason MEDIUMBLOB NOT NULL,
    notes         MEDIUMBLOB NOT NULL,
    args          MEDIUMBLOB NOT NULL,
    PRIMARY KEY (id),
    INDEX quartz_runs_queue (queue, due, sort_rank),
    INDEX quartz_runs_seat (seat)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS quartz_history (
    slot        BIGINT NOT NULL,
    id          BIGINT NOT NULL,
    token       BIGINT NOT NULL,
    shelf       BIGINT NOT NULL,
    attempt     BIGINT NOT NULL,
    due         BIGINT NOT NULL,
    started     BIGINT NOT NULL,
    ended       BIGINT NOT NULL,
    outcome     VARBINARY(255) NOT NULL,
    kind        VARBINARY(255) NOT NULL,
    job_key     VARBINARY(255) NOT NULL,
    trigger_key VARBINARY(255) NOT NULL,
    node        VARBINARY(255) NOT NULL,
    details     MEDIUMBLOB NOT NULL,
    args        MEDIUMBLOB NOT NULL,
    PRIMARY KEY (slot, id, token),
    INDEX quartz_history_shelf (shelf, ended, id, token),
    INDEX quartz_history_trigger (trigger_key, ended, id, token),
    INDEX quartz_history_job (job_key, ended, id, token)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS quartz_misfires (
    id          BIGINT NOT NULL,
    recorded    BIGINT NOT NULL,
    first_slot  BIGINT NOT NULL,
    last_slot   BIGINT NOT NULL,
    slots       BIGINT NOT NULL,
    kind        VARBINARY(255) NOT NULL,
    job_key     VARBINARY(255) NOT NULL,
    trigger_key VARBINARY(255) NOT NULL,
    reason      VARBINARY(255) NOT NULL,
    detail      MEDIUMBLOB NOT NULL,
    PRIMARY KEY (id),
    INDEX quartz_misfires_recorded (recorded, id),
    INDEX quartz_misfires_trigger (trigger_key, recorded, id),
    INDEX quartz_misfires_job (job_key, recorded, id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS quartz_nodes (
    id         VARBINARY(255) NOT NULL,
    uptime     BIGINT NOT NULL,
    checked_in BIGINT NOT NULL,
    dead       BIGINT NOT NULL,
    standby    BIGINT NOT NULL,
    status     MEDIUMBLOB NOT NULL,
    spec       MEDIUMBLOB NOT NULL,
    PRIMARY KEY (id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The key-value tables.
CREATE TABLE IF NOT EXISTS quartz_calendars (
    entry_key VARBINARY(512) NOT NULL,
    stamp     BIGINT NOT NULL,
    data      LONGBLOB NOT NULL,
    PRIMARY KEY (entry_key)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS quartz_adoptions LIKE quartz_calendars;
CREATE TABLE IF NOT EXISTS quartz_followers LIKE quartz_calendars;
CREATE TABLE IF NOT EXISTS quartz_joins LIKE quartz_calendars;
CREATE TABLE IF NOT EXISTS quartz_locks LIKE quartz_calendars;
CREATE TABLE IF NOT EXISTS quartz_manifests LIKE quartz_calendars;
CREATE TABLE IF NOT EXISTS quartz_mutexes LIKE quartz_calendars;
CREATE TABLE IF NOT EXISTS quartz_pauses LIKE quartz_calendars;
CREATE TABLE IF NOT EXISTS quartz_routes LIKE quartz_calendars;
CREATE TABLE IF NOT EXISTS quartz_states LIKE quartz_calendars;
CREATE TABLE IF NOT EXISTS quartz_tallies LIKE quartz_calendars;

-- Fencing tokens start at the present time, so that they still grow after a move to a new database.
-- An uncommitted row with a mark shows which connection holds an application's transaction for a node.
CREATE TABLE IF NOT EXISTS quartz_tokens (
    id            BIGINT NOT NULL AUTO_INCREMENT,
    mark          VARBINARY(64) NOT NULL DEFAULT '',
    connection_id BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (id)
) ENGINE = InnoDB;
INSERT IGNORE INTO quartz_tokens (id) VALUES (TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)));

-- A program may use this schema if its own newest migration is at least oldest_version.
CREATE TABLE IF NOT EXISTS quartz_compatibility (oldest_version BIGINT NOT NULL PRIMARY KEY) ENGINE = InnoDB;
INSERT IGNORE INTO quartz_compatibility VALUES (1);
