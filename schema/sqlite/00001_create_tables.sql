-- +goose Up
-- Times are microseconds since the Unix epoch. An absent value is zero or empty, never NULL.

CREATE TABLE quartz_jobs (
    version  INTEGER NOT NULL,
    deleted  INTEGER NOT NULL,
    job_key  TEXT NOT NULL,
    kind     TEXT NOT NULL,
    manifest TEXT NOT NULL,
    spec     TEXT NOT NULL,
    notes    TEXT NOT NULL,
    args     BLOB NOT NULL,
    PRIMARY KEY (job_key)
);
CREATE INDEX quartz_jobs_kind ON quartz_jobs (kind, job_key);
CREATE INDEX quartz_jobs_manifest ON quartz_jobs (manifest, job_key) WHERE manifest <> '';
CREATE INDEX quartz_jobs_noted ON quartz_jobs (job_key) WHERE notes >= '!';
CREATE INDEX quartz_jobs_deleted ON quartz_jobs (job_key) WHERE deleted <> 0;

CREATE TABLE quartz_triggers (
    queue       INTEGER NOT NULL,
    due         INTEGER NOT NULL,
    sort_rank   INTEGER NOT NULL,
    scan_at     INTEGER NOT NULL,
    next_slot   INTEGER NOT NULL,
    last_slot   INTEGER NOT NULL,
    anchor      INTEGER NOT NULL,
    used        INTEGER NOT NULL,
    incarnation INTEGER NOT NULL,
    version     INTEGER NOT NULL,
    trigger_key TEXT NOT NULL,
    kind        TEXT NOT NULL,
    job_key     TEXT NOT NULL,
    calendar    TEXT NOT NULL,
    manifest    TEXT NOT NULL,
    schedule    TEXT NOT NULL,
    spec        TEXT NOT NULL,
    notes       TEXT NOT NULL,
    args        BLOB NOT NULL,
    PRIMARY KEY (trigger_key)
);
CREATE INDEX quartz_triggers_queue ON quartz_triggers (queue, due, sort_rank);
CREATE INDEX quartz_triggers_job ON quartz_triggers (job_key, trigger_key) WHERE job_key <> '';
CREATE INDEX quartz_triggers_calendar ON quartz_triggers (calendar, trigger_key) WHERE calendar <> '';

CREATE TABLE quartz_runs (
    id            INTEGER NOT NULL,
    token         INTEGER NOT NULL,
    queue         INTEGER NOT NULL,
    due           INTEGER NOT NULL,
    sort_rank     INTEGER NOT NULL,
    seat          INTEGER NOT NULL,
    slot          INTEGER NOT NULL,
    previous_slot INTEGER NOT NULL,
    uptime        INTEGER NOT NULL,
    attempt       INTEGER NOT NULL,
    kind          TEXT NOT NULL,
    job_key       TEXT NOT NULL,
    trigger_key   TEXT NOT NULL,
    zone          TEXT NOT NULL,
    node          TEXT NOT NULL,
    cancel_reason TEXT NOT NULL,
    notes         TEXT NOT NULL,
    args          BLOB NOT NULL,
    PRIMARY KEY (id)
);
CREATE INDEX quartz_runs_queue ON quartz_runs (queue, due, sort_rank);
CREATE INDEX quartz_runs_seat ON quartz_runs (seat) WHERE seat <> 0;

CREATE TABLE quartz_history (
    slot        INTEGER NOT NULL,
    id          INTEGER NOT NULL,
    token       INTEGER NOT NULL,
    shelf       INTEGER NOT NULL,
    attempt     INTEGER NOT NULL,
    due         INTEGER NOT NULL,
    started     INTEGER NOT NULL,
    ended       INTEGER NOT NULL,
    outcome     TEXT NOT NULL,
    kind        TEXT NOT NULL,
    job_key     TEXT NOT NULL,
    trigger_key TEXT NOT NULL,
    node        TEXT NOT NULL,
    details     TEXT NOT NULL,
    args        BLOB NOT NULL
);
CREATE INDEX quartz_history_firing ON quartz_history (slot, id);
CREATE INDEX quartz_history_shelf ON quartz_history (shelf, ended);
CREATE INDEX quartz_history_trigger ON quartz_history (trigger_key, ended);
CREATE INDEX quartz_history_job ON quartz_history (job_key, ended) WHERE job_key <> '';

CREATE TABLE quartz_misfires (
    id          INTEGER NOT NULL,
    recorded    INTEGER NOT NULL,
    first_slot  INTEGER NOT NULL,
    last_slot   INTEGER NOT NULL,
    slots       INTEGER NOT NULL,
    kind        TEXT NOT NULL,
    job_key     TEXT NOT NULL,
    trigger_key TEXT NOT NULL,
    reason      TEXT NOT NULL,
    detail      TEXT NOT NULL,
    PRIMARY KEY (id)
);
CREATE INDEX quartz_misfires_recorded ON quartz_misfires (recorded, id);
CREATE INDEX quartz_misfires_trigger ON quartz_misfires (trigger_key, recorded, id);
CREATE INDEX quartz_misfires_job ON quartz_misfires (job_key, recorded, id) WHERE job_key <> '';

CREATE TABLE quartz_nodes (
    id         TEXT NOT NULL,
    uptime     INTEGER NOT NULL,
    checked_in INTEGER NOT NULL,
    dead       INTEGER NOT NULL,
    standby    INTEGER NOT NULL,
    status     TEXT NOT NULL,
    spec       TEXT NOT NULL,
    PRIMARY KEY (id)
);

-- The key-value tables.
CREATE TABLE quartz_calendars (
    entry_key TEXT NOT NULL,
    stamp     INTEGER NOT NULL,
    data      BLOB NOT NULL,
    PRIMARY KEY (entry_key)
);

CREATE TABLE quartz_adoptions (
    entry_key TEXT NOT NULL,
    stamp     INTEGER NOT NULL,
    data      BLOB NOT NULL,
    PRIMARY KEY (entry_key)
);

CREATE TABLE quartz_followers (
    entry_key TEXT NOT NULL,
    stamp     INTEGER NOT NULL,
    data      BLOB NOT NULL,
    PRIMARY KEY (entry_key)
);

CREATE TABLE quartz_joins (
    entry_key TEXT NOT NULL,
    stamp     INTEGER NOT NULL,
    data      BLOB NOT NULL,
    PRIMARY KEY (entry_key)
);

CREATE TABLE quartz_locks (
    entry_key TEXT NOT NULL,
    stamp     INTEGER NOT NULL,
    data      BLOB NOT NULL,
    PRIMARY KEY (entry_key)
);

CREATE TABLE quartz_manifests (
    entry_key TEXT NOT NULL,
    stamp     INTEGER NOT NULL,
    data      BLOB NOT NULL,
    PRIMARY KEY (entry_key)
);

CREATE TABLE quartz_mutexes (
    entry_key TEXT NOT NULL,
    stamp     INTEGER NOT NULL,
    data      BLOB NOT NULL,
    PRIMARY KEY (entry_key)
);

CREATE TABLE quartz_pauses (
    entry_key TEXT NOT NULL,
    stamp     INTEGER NOT NULL,
    data      BLOB NOT NULL,
    PRIMARY KEY (entry_key)
);

CREATE TABLE quartz_routes (
    entry_key TEXT NOT NULL,
    stamp     INTEGER NOT NULL,
    data      BLOB NOT NULL,
    PRIMARY KEY (entry_key)
);

CREATE TABLE quartz_states (
    entry_key TEXT NOT NULL,
    stamp     INTEGER NOT NULL,
    data      BLOB NOT NULL,
    PRIMARY KEY (entry_key)
);

CREATE TABLE quartz_tallies (
    entry_key TEXT NOT NULL,
    stamp     INTEGER NOT NULL,
    data      BLOB NOT NULL,
    PRIMARY KEY (entry_key)
);

-- Fencing tokens start at the present time, so that they still grow after a move to a new database.
CREATE TABLE quartz_tokens (latest INTEGER NOT NULL);
INSERT INTO quartz_tokens VALUES (CAST((julianday('now') - 2440587.5) * 86400000000 AS INTEGER));

-- A program may use this schema if its own newest migration is at least oldest_version.
CREATE TABLE quartz_compatibility (oldest_version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO quartz_compatibility VALUES (1);
