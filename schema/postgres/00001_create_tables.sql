-- +goose Up
-- Times are microseconds since the Unix epoch. An absent value is zero or empty, never NULL.

CREATE TABLE quartz_jobs (
    version  bigint NOT NULL,
    deleted  bigint NOT NULL,
    job_key  text COLLATE "C" NOT NULL,
    kind     text COLLATE "C" NOT NULL,
    manifest text COLLATE "C" NOT NULL,
    spec     text NOT NULL,
    notes    text COLLATE "C" NOT NULL,
    args     bytea NOT NULL,
    PRIMARY KEY (job_key)
);
CREATE INDEX quartz_jobs_kind ON quartz_jobs (kind, job_key);
CREATE INDEX quartz_jobs_manifest ON quartz_jobs (manifest, job_key) WHERE manifest <> '';
CREATE INDEX quartz_jobs_noted ON quartz_jobs (job_key) WHERE notes >= '!';
CREATE INDEX quartz_jobs_deleted ON quartz_jobs (job_key) WHERE deleted <> 0;

-- Every firing leaves a dead row here, so vacuum must not wait for a share of a large table.
CREATE TABLE quartz_triggers (
    queue       bigint NOT NULL,
    due         bigint NOT NULL,
    sort_rank   bigint NOT NULL,
    scan_at     bigint NOT NULL,
    next_slot   bigint NOT NULL,
    last_slot   bigint NOT NULL,
    anchor      bigint NOT NULL,
    used        bigint NOT NULL,
    incarnation bigint NOT NULL,
    version     bigint NOT NULL,
    trigger_key text COLLATE "C" NOT NULL,
    kind        text COLLATE "C" NOT NULL,
    job_key     text COLLATE "C" NOT NULL,
    calendar    text COLLATE "C" NOT NULL,
    manifest    text COLLATE "C" NOT NULL,
    schedule    text NOT NULL,
    spec        text NOT NULL,
    notes       text NOT NULL,
    args        bytea NOT NULL,
    PRIMARY KEY (trigger_key)
) WITH (
    autovacuum_vacuum_scale_factor = 0.01,
    autovacuum_vacuum_threshold = 2000,
    autovacuum_vacuum_cost_delay = 0,
    vacuum_index_cleanup = on,
    vacuum_truncate = false
);
CREATE INDEX quartz_triggers_queue ON quartz_triggers (queue, due, sort_rank);
CREATE INDEX quartz_triggers_job ON quartz_triggers (job_key, trigger_key) WHERE job_key <> '';
CREATE INDEX quartz_triggers_calendar ON quartz_triggers (calendar, trigger_key) WHERE calendar <> '';

-- Every firing leaves a dead row here, so vacuum must not wait for a share of a large table.
CREATE TABLE quartz_runs (
    id            bigint NOT NULL,
    token         bigint NOT NULL,
    queue         bigint NOT NULL,
    due           bigint NOT NULL,
    sort_rank     bigint NOT NULL,
    seat          bigint NOT NULL,
    slot          bigint NOT NULL,
    previous_slot bigint NOT NULL,
    uptime        bigint NOT NULL,
    attempt       bigint NOT NULL,
    kind          text COLLATE "C" NOT NULL,
    job_key       text COLLATE "C" NOT NULL,
    trigger_key   text COLLATE "C" NOT NULL,
    zone          text COLLATE "C" NOT NULL,
    node          text COLLATE "C" NOT NULL,
    cancel_reason text NOT NULL,
    notes         text NOT NULL,
    args          bytea NOT NULL,
    PRIMARY KEY (id)
) WITH (
    autovacuum_vacuum_scale_factor = 0.01,
    autovacuum_vacuum_threshold = 2000,
    autovacuum_vacuum_cost_delay = 0,
    vacuum_index_cleanup = on,
    vacuum_truncate = false
);
-- A run is too brief for compressing its arguments to pay.
ALTER TABLE quartz_runs ALTER args SET STORAGE EXTERNAL;
CREATE INDEX quartz_runs_queue ON quartz_runs (queue, due, sort_rank);
CREATE INDEX quartz_runs_seat ON quartz_runs (seat) WHERE seat <> 0;

CREATE TABLE quartz_history (
    slot        bigint NOT NULL,
    id          bigint NOT NULL,
    token       bigint NOT NULL,
    shelf       bigint NOT NULL,
    attempt     bigint NOT NULL,
    due         bigint NOT NULL,
    started     bigint NOT NULL,
    ended       bigint NOT NULL,
    outcome     text COLLATE "C" NOT NULL,
    kind        text COLLATE "C" NOT NULL,
    job_key     text COLLATE "C" NOT NULL,
    trigger_key text COLLATE "C" NOT NULL,
    node        text COLLATE "C" NOT NULL,
    details     text NOT NULL,
    args        bytea NOT NULL
);
CREATE INDEX quartz_history_firing ON quartz_history (slot, id);
CREATE INDEX quartz_history_shelf ON quartz_history (shelf, ended);
CREATE INDEX quartz_history_trigger ON quartz_history (trigger_key, ended);
CREATE INDEX quartz_history_job ON quartz_history (job_key, ended) WHERE job_key <> '';

CREATE TABLE quartz_misfires (
    id          bigint NOT NULL,
    recorded    bigint NOT NULL,
    first_slot  bigint NOT NULL,
    last_slot   bigint NOT NULL,
    slots       bigint NOT NULL,
    kind        text COLLATE "C" NOT NULL,
    job_key     text COLLATE "C" NOT NULL,
    trigger_key text COLLATE "C" NOT NULL,
    reason      text COLLATE "C" NOT NULL,
    detail      text NOT NULL,
    PRIMARY KEY (id)
);
CREATE INDEX quartz_misfires_recorded ON quartz_misfires (recorded, id);
CREATE INDEX quartz_misfires_trigger ON quartz_misfires (trigger_key, recorded, id);
CREATE INDEX quartz_misfires_job ON quartz_misfires (job_key, recorded, id) WHERE job_key <> '';

CREATE TABLE quartz_nodes (
    id         text COLLATE "C" NOT NULL,
    uptime     bigint NOT NULL,
    checked_in bigint NOT NULL,
    dead       bigint NOT NULL,
    standby    bigint NOT NULL,
    status     text NOT NULL,
    spec       text NOT NULL,
    PRIMARY KEY (id)
);

-- The key-value tables.
CREATE TABLE quartz_calendars (
    entry_key text COLLATE "C" NOT NULL,
    stamp     bigint NOT NULL,
    data      bytea NOT NULL,
    PRIMARY KEY (entry_key)
);

CREATE TABLE quartz_adoptions (LIKE quartz_calendars INCLUDING ALL);
CREATE TABLE quartz_followers (LIKE quartz_calendars INCLUDING ALL);
CREATE TABLE quartz_joins (LIKE quartz_calendars INCLUDING ALL);
CREATE TABLE quartz_locks (LIKE quartz_calendars INCLUDING ALL);
CREATE TABLE quartz_manifests (LIKE quartz_calendars INCLUDING ALL);
CREATE TABLE quartz_mutexes (LIKE quartz_calendars INCLUDING ALL);
CREATE TABLE quartz_pauses (LIKE quartz_calendars INCLUDING ALL);
CREATE TABLE quartz_routes (LIKE quartz_calendars INCLUDING ALL);
CREATE TABLE quartz_states (LIKE quartz_calendars INCLUDING ALL);
CREATE TABLE quartz_tallies (LIKE quartz_calendars INCLUDING ALL);

-- Fencing tokens start at the present time, so that they still grow after a move to a new database.
CREATE SEQUENCE quartz_tokens;
SELECT setval('quartz_tokens', (extract(epoch FROM clock_timestamp()) * 1000000)::bigint);

-- A program may use this schema if its own newest migration is at least oldest_version.
CREATE TABLE quartz_compatibility (oldest_version bigint NOT NULL PRIMARY KEY);
INSERT INTO quartz_compatibility VALUES (1);
