PRAGMA journal_mode = WAL;

CREATE TABLE IF NOT EXISTS quartz_migrations (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    version_id INTEGER NOT NULL,
    is_applied INTEGER NOT NULL,
    tstamp     TIMESTAMP NOT NULL DEFAULT (datetime('now'))
);
INSERT INTO quartz_migrations (version_id, is_applied)
SELECT 0, true WHERE NOT EXISTS (SELECT 1 FROM quartz_migrations);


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

CREATE TABLE quartz_tokens (latest INTEGER NOT NULL);
INSERT INTO quartz_tokens VALUES (CAST((julianday('now') - 2440587.5) * 86400000000 AS INTEGER));

CREATE TABLE quartz_compatibility (oldest_version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO quartz_compatibility VALUES (1);

INSERT INTO quartz_migrations (version_id, is_applied) VALUES (1, true);
INSERT INTO quartz_jobs VALUES (1, 0, 'retired', 'work', 'app', '', '{"retired":true}', X'2222');
INSERT INTO quartz_jobs VALUES (1, 0, 'stays', 'work', 'app', '', '', X'2222');
INSERT INTO quartz_jobs VALUES (1, 0, 'stateful', 'work', '', '', '', X'227361766522');
INSERT INTO quartz_jobs VALUES (1, 0, 'failed', 'work', '', '{"max_attempts":2,"backoff":1000000}', '', X'226661696c22');
INSERT INTO quartz_jobs VALUES (1, 0, 'running', 'work', '', '{"patience":1000000000}', '', X'2268616e6722');
INSERT INTO quartz_jobs VALUES (1, 0, 'sharded', 'work', '', '{"shards":2}', '', X'2268616e6722');
INSERT INTO quartz_jobs VALUES (1, 0, 'labelled', 'work', '', '{"overlap":"skip","limit":2,"timeout":3600000000000,"at_most_once":true,"labels":["gpu"],"sticky":true}', '', X'2222');
INSERT INTO quartz_jobs VALUES (1, 0, 'join', 'work', '', '{"after":["running","stateful"],"join_timeout":6307200000000000000}', '', X'2222');
INSERT INTO quartz_jobs VALUES (1, 1798904158024426, 'deleted', 'work', '', '', '', X'');
INSERT INTO quartz_triggers VALUES (2, 9223372036854775807, 0, 9223372036854775807, 0, 1577836800000000, 1798904157965638, 0, 5371758678322018209, 1, 'retired', 'work', 'retired', '', 'app', 'at 2020-01-01T00:00:00Z', '', '{"retired":true}', X'');
INSERT INTO quartz_triggers VALUES (2, 9223372036854775807, 0, 9223372036854775807, 7258210200000000, 0, 7258118400000000, 0, 5371758678322018210, 1, 'retired/nightly', 'work', 'retired', 'declared', 'app', '0 30 2 * * ? in Europe/Berlin', '{"start":7258118400000000}', '{"retired":true}', X'');
INSERT INTO quartz_triggers VALUES (3, 9223372036854775807, 0, 9223372036854775807, 0, 1577836800000000, 1798904157965638, 0, 5371758678322018211, 1, 'stays', 'work', 'stays', '', 'app', 'at 2020-01-01T00:00:00Z', '', '', X'');
INSERT INTO quartz_triggers VALUES (4404015297134919880, 7258210200000000, 0, 7258210260000001, 7258210200000000, 0, 7258118400000000, 0, 5371758678322018212, 1, 'stays/nightly', 'work', 'stays', 'declared', 'app', '0 30 2 * * ? in Europe/Berlin', '{"start":7258118400000000}', '', X'');
INSERT INTO quartz_triggers VALUES (1, 9223372036854775807, -3, 9223372036854775807, 7258150800000000, 0, 7258118400000000, 0, 5756582993224677003, 1, 'schedules/0', 'work', '', 'chain', '', '0 9 * * 1-5', '{"description":"text","start":7258118400000000,"end":7542115200000000,"misfire":"fire-last 2 within 1h0m0s","threshold":3600000000000,"jitter":1000000000}', '{"pause":{"at":1798904158015837,"reason":"on its own"}}', X'2222');
INSERT INTO quartz_triggers VALUES (4404015297134919880, 7258150800723365, -3, 7258154401000001, 7258150800000000, 0, 7258118400000000, 0, 156952636409534543, 1, 'schedules/1', 'work', '', 'chain', '', 'spring 0 0 9 * * 1-5', '{"description":"text","start":7258118400000000,"end":7542115200000000,"misfire":"fire-last 2 within 1h0m0s","threshold":3600000000000,"jitter":1000000000}', '', X'2222');
INSERT INTO quartz_triggers VALUES (4404015297134919880, 7258118400220735, -3, 7258122001000001, 7258118400000000, 0, 7258118400000000, 0, 1774226690446778717, 1, 'schedules/2', 'work', '', 'chain', '', 'every 1h repeat 9', '{"description":"text","start":7258118400000000,"end":7542115200000000,"misfire":"fire-last 2 within 1h0m0s","threshold":3600000000000,"jitter":1000000000}', '', X'2222');
INSERT INTO quartz_triggers VALUES (4404015297134919880, 7258118400596812, -3, 7258122001000001, 7258118400000000, 0, 7258118400000000, 0, 1831977877037779253, 1, 'schedules/3', 'work', '', 'chain', '', 'delay 1m', '{"description":"text","start":7258118400000000,"end":7542115200000000,"misfire":"fire-last 2 within 1h0m0s","threshold":3600000000000,"jitter":1000000000}', '', X'2222');
INSERT INTO quartz_triggers VALUES (4404015297134919880, 7258122000542878, -3, 7258125601000001, 7258122000000000, 0, 7258118400000000, 0, 9171343643938922422, 1, 'schedules/4', 'work', '', 'chain', '', 'at 2200-01-01T01:00:00Z', '{"description":"text","start":7258118400000000,"end":7542115200000000,"misfire":"fire-last 2 within 1h0m0s","threshold":3600000000000,"jitter":1000000000}', '', X'2222');
INSERT INTO quartz_triggers VALUES (4404015297134919880, 7258118400209109, -3, 7258122001000001, 7258118400000000, 0, 7258118400000000, 0, 7726522700934075745, 1, 'schedules/5', 'work', '', 'chain', '', 'every 2 months in America/Chicago', '{"description":"text","start":7258118400000000,"end":7542115200000000,"misfire":"fire-last 2 within 1h0m0s","threshold":3600000000000,"jitter":1000000000}', '', X'2222');
INSERT INTO quartz_triggers VALUES (4404015297134919880, 7258582800987880, -3, 7258586401000001, 7258582800000000, 0, 7258118400000000, 0, 3534114139141196687, 1, 'schedules/6', 'work', '', 'chain', '', 'every 15m from 09:00 to 17:00 on MON', '{"description":"text","start":7258118400000000,"end":7542115200000000,"misfire":"fire-last 2 within 1h0m0s","threshold":3600000000000,"jitter":1000000000}', '', X'2222');
INSERT INTO quartz_triggers VALUES (4404015297134919880, 7260742800377916, -3, 7260746401000001, 7260742800000000, 0, 7258118400000000, 0, 142517227444811279, 1, 'schedules/7', 'work', '', 'chain', '', 'RRULE:FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9', '{"description":"text","start":7258118400000000,"end":7542115200000000,"misfire":"fire-last 2 within 1h0m0s","threshold":3600000000000,"jitter":1000000000}', '', X'2222');
INSERT INTO quartz_triggers VALUES (-2520225961688675660, 1577836800000000, 0, 9223372036854775807, 1577836800000000, 0, 1798904158019748, 0, 9212610964359381634, 1, 'held/1', 'work', '', '', '', 'at 2020-01-01T00:00:00Z', '', '', X'2222');
INSERT INTO quartz_triggers VALUES (4, 9223372036854775807, 0, 9223372036854775807, 1798904158019748, 1798904158019748, 1798904158019748, 0, 9212610964359381635, 1, 'delayed', 'work', '', '', '', 'delay 1h', '', '{"awaiting":-4501709898903017729}', X'2268616e6722');
INSERT INTO quartz_triggers VALUES (-804684713398152482, 1577836800000000, 0, 9223372036854775807, 1577836800000000, 0, 1798904158110113, 0, 8286237675336629316, 1, 'parked', 'work', 'running', '', '', 'at 2020-01-01T00:00:00Z', '', '{"held":true}', X'');
INSERT INTO quartz_runs VALUES (-6481195008655616587, 1798904157947023, 7161862666002971700, 1577836800000000, 0, 0, 1577836800000000, 0, 70628, 1, 'work', 'sharded', 'sharded', '', 'node-itrbt6z5', '', '{"parent":"00059b08c1fa4000fae132e29d748d4c","shards":2,"part_of":-368957745582011060}', X'');
INSERT INTO quartz_runs VALUES (-4501709898903017729, 1798904157947022, 7161862666002971700, 1798904158019748, 0, -1249497237985726703, 1798904158019748, 0, 68679, 1, 'work', '', 'delayed', '', 'node-itrbt6z5', '', '{"fixed_delay":true}', X'2268616e6722');
INSERT INTO quartz_runs VALUES (-368957745582011061, 1798904157947021, 7161862666002971700, 1577836800000000, 0, -804684713398152482, 1577836800000000, 0, 64953, 1, 'work', 'running', 'running', '', 'node-itrbt6z5', '', '{"patience":1000000000}', X'2268616e6722');
INSERT INTO quartz_runs VALUES (-368957745582011060, 1798904157947022, 5, 1577836800000000, 0, -2137072775908713487, 1577836800000000, 0, 0, 1, 'work', 'sharded', 'sharded', '', '', '', '{"fan":{"started":1798904158070340,"parts":2,"open":2}}', X'2268616e6722');
INSERT INTO quartz_runs VALUES (3232558583445522679, 1798904157947023, 7161862666002971700, 1577836800000000, 0, 0, 1577836800000000, 0, 70628, 1, 'work', 'sharded', 'sharded', '', 'node-itrbt6z5', '', '{"parent":"00059b08c1fa4000fae132e29d748d4c","shard":1,"shards":2,"part_of":-368957745582011060}', X'');
INSERT INTO quartz_runs VALUES (5179996785230687755, 0, 3716030218999300873, 1798904158025645, 0, 0, 1798904158025645, 0, 0, 1, 'work', 'labelled', '', '', '', '', '{"origin":"manual"}', X'2222');
INSERT INTO quartz_history VALUES (1577836800000000, -342362701137627231, 1798904157947016, 0, 1, 1577836800000000, 1798904157971553, 1798904157971577, 'succeeded', 'work', 'retired', 'retired', 'node-lm4cxrks', '', X'');
INSERT INTO quartz_history VALUES (1577836800000000, -342362701137627229, 1798904157947017, 0, 1, 1577836800000000, 1798904157975824, 1798904157975844, 'succeeded', 'work', 'stays', 'stays', 'node-lm4cxrks', '', X'');
INSERT INTO quartz_history VALUES (1577836800000000, -368957745582011063, 1798904157947020, 0, 1, 1577836800000000, 1798904158064054, 1798904158066562, 'succeeded', 'work', 'stateful', 'stateful', 'node-itrbt6z5', '', X'');
INSERT INTO quartz_history VALUES (1577836800000000, -368957745582011062, 1798904157947021, 1, 1, 1577836800000000, 1798904158068079, 1798904158068127, 'retried', 'work', 'failed', 'failed', 'node-itrbt6z5', '{"error":"it''s \"broken\"; \\ ü","log":"time=2027-01-02T15:35:58.068Z level=INFO msg=\"about to fail\"\n"}', X'');
INSERT INTO quartz_history VALUES (1577836800000000, -368957745582011062, 1798904157947024, 1, 2, 1798904158078639, 1798904158084165, 1798904158084211, 'failed', 'work', 'failed', 'failed', 'node-itrbt6z5', '{"error":"it''s \"broken\"; \\ ü","log":"time=2027-01-02T15:35:58.084Z level=INFO msg=\"about to fail\"\n"}', X'226661696c22');
INSERT INTO quartz_misfires VALUES (-5327635124548038930, 1798904158059310, 1577836800000000, 1577836800000000, 1, 'work', '', 'skipped', 'late', 'skip');
INSERT INTO quartz_nodes VALUES ('node-itrbt6z5', 4722, 1798904158006377, 0, 0, '', '{"name":"node","started":1798904158003119,"kinds":["work"],"workers":100,"lease":2000000000,"manifest":"app","version":"43a69baeabdcc723"}');
INSERT INTO quartz_calendars VALUES ('declared', 1798904157965638, X'7b2274657874223a22616e6e75616c2030312d3031222c226d616e6966657374223a22617070227d');
INSERT INTO quartz_calendars VALUES ('chain', 1798904158007538, X'7b2274657874223a227765656b6c792053554e20696e20417369612f546f6b796f3b20686f6c6964617920323230302d30312d303220696e20417369612f546f6b796f3b206461696c792032323a30302d32333a303020696e20417369612f546f6b796f227d');
INSERT INTO quartz_followers VALUES ('running', 1798904158020825, X'5b226a6f696e225d');
INSERT INTO quartz_followers VALUES ('stateful', 1798904158020825, X'5b226a6f696e225d');
INSERT INTO quartz_joins VALUES ('join1577836800000000', 8106104158077620, X'7b2261727269766564223a5b22737461746566756c225d7d');
INSERT INTO quartz_locks VALUES ('lock', 1798907758137235, X'5b7b226964223a353633353933363036393337363930353039332c22686f6c646572223a22617070222c226c65617365223a353030303030303030302c2262656174223a312c22626561745f6174223a313739383930343135383133373233352c2273696e6365223a313739383930343135383133373233352c22746f6b656e223a313739383930343135373934373032362c22756e74696c223a313739383930373735383133373233352c22646f6e65223a747275657d5d');
INSERT INTO quartz_manifests VALUES ('appdd1c391d2ec065d6', 1798904157965638, X'1f8b08000000000000ffc4cfc14ac4301006e05709ff71c9b269555ce62208be8127ed1e6233746343ba4c52a494bcbb50568ae2a5a71de6facdfcff8ccfe12381de67f43c81209cbdb08346efa303e16b901e1a56ba04428306d0c8e2bb8ee57f98da33bb31300836abdad4666faabda95e8da165df50f41f7688be3be730fde646dd1955ab9ddaa927e5a37a1965b8f0e19925f8088dd6068ece0a088edb60afff2fdc82303748d94a6e408ff5c3b1aa8ef7e63a05e5b44648d94e697be11fb6a9ee826e50f6b4fa049ad70b041be368835a32a394ef000000ffff988633e612020000');
INSERT INTO quartz_manifests VALUES ('app43a69baeabdcc723', 1798904158003119, X'1f8b08000000000000ff6cce416ac3301085e1ab88b70c0a19bb2d0db329147a83ae5a67a15a83a35ac86124538cd1dd4b4221183accf6fb792bbea7af0cfe5c31ca02462e6ec9b01843f260fc4c3ac2c2e990c1e8d0011645c33088fec7727f163f4701c315d3524b7b6af6d4bc13f1ed3f50ed061d5218ce252e5b4ce6814c6b7666675e4c48e66dd6e9228757d118122c7a172579a76078e9a353f1d7c0457a30d6ee9ad6d2819fdba763d31c1fe9ef2aeaa99eee3e83d77b81e1529a5d34b7cda8f5370000ffffecef695f1f010000');
INSERT INTO quartz_mutexes VALUES ('kindwork', 0, X'');
INSERT INTO quartz_mutexes VALUES ('manifestapp', 0, X'34336136396261656162646363373233');
INSERT INTO quartz_mutexes VALUES ('followers', 0, X'');
INSERT INTO quartz_pauses VALUES ('groupheld/', 1798904158016677, X'617320612067726f7570');
INSERT INTO quartz_routes VALUES ('gpu', 0, X'');
INSERT INTO quartz_states VALUES ('jobstateful', 1798904158064147, X'22637572736f7222');
INSERT INTO quartz_tallies VALUES ('0001798904100000000node-lm4cxrks', 1798904100000000, X'7b22737563636565646564223a322c226c6174656e657373223a5b302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c302c325d7d');
