-- The same changes as in ../postgres/002_schema.sql, which explains them.

ALTER TABLE event_ids ADD COLUMN origin_known INTEGER NOT NULL DEFAULT FALSE;

ALTER TABLE key_counters ADD COLUMN origin_known INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE key_counters ADD COLUMN continued_by TEXT;
ALTER TABLE key_counters ADD COLUMN undecided INTEGER NOT NULL DEFAULT FALSE;

CREATE TABLE mailbox_marks (
    mailbox TEXT PRIMARY KEY,
    mark    INTEGER NOT NULL
) STRICT;

UPDATE endpoints
SET settings = replace(settings, '"ordering":"none","format":', '"ordering":"fifo","format":'),
    version = version + 1
WHERE settings LIKE '{"url":"mailbox://%';

CREATE INDEX lanes_by_application ON lanes (app_id, due_at)
    WHERE node_id IS NULL AND due_at IS NOT NULL;

ALTER TABLE sources ADD COLUMN renumbered_at INTEGER;
ALTER TABLE source_keys ADD COLUMN renumbered_at INTEGER;

ALTER TABLE latest_numbers ADD COLUMN renumbered_at INTEGER NOT NULL DEFAULT 0;

ALTER TABLE source_keys ADD COLUMN superseded_below INTEGER;

CREATE INDEX source_keys_in_turn ON source_keys (app_id, review_at) WHERE review_at IS NOT NULL;

ALTER TABLE withheld ADD COLUMN original_id BLOB;
CREATE INDEX withheld_by_original ON withheld (app_id, original_id) WHERE original_id IS NOT NULL;

CREATE INDEX incidents_refused ON incidents (app_id, id) WHERE refusal IS NOT NULL;
CREATE INDEX incidents_of_original ON incidents (app_id, original_id) WHERE original_id IS NOT NULL;

ALTER TABLE emails ADD COLUMN app_id BLOB;
ALTER TABLE emails ADD COLUMN tried_at INTEGER;
CREATE INDEX emails_tried ON emails (app_id, tried_at) WHERE tried_at IS NOT NULL;

ALTER TABLE endpoints ADD COLUMN changed_before_disabled_at INTEGER;
ALTER TABLE endpoints ADD COLUMN retry_at INTEGER;
ALTER TABLE endpoints ADD COLUMN owed_since INTEGER;

ALTER TABLE tasks ADD COLUMN disabled_at INTEGER;
CREATE INDEX tasks_catching_up ON tasks (endpoint_id)
    WHERE (disabled_at IS NOT NULL OR kind = 'endpoint.deliver-all') AND NOT finished;

ALTER TABLE tasks ADD COLUMN lane_released INTEGER NOT NULL DEFAULT FALSE;

ALTER TABLE tasks ADD COLUMN payload BLOB;

ALTER TABLE pending ADD COLUMN task_id BLOB;

CREATE TABLE task_counts (
    task_id    BLOB NOT NULL,
    version    INTEGER NOT NULL DEFAULT 0,
    pending    INTEGER NOT NULL DEFAULT 0,
    succeeded  INTEGER NOT NULL DEFAULT 0,
    failed     INTEGER NOT NULL DEFAULT 0,
    canceled   INTEGER NOT NULL DEFAULT 0,
    taken_over INTEGER NOT NULL DEFAULT 0,
    scheduled  INTEGER NOT NULL DEFAULT 0,
    unsendable INTEGER NOT NULL DEFAULT 0,
    updated_at INTEGER NOT NULL,
    PRIMARY KEY (task_id, version)
) STRICT, WITHOUT ROWID;
CREATE INDEX task_counts_by_age ON task_counts (updated_at);

CREATE TABLE deferred_tallies (
    endpoint_id        BLOB NOT NULL,
    id                 BLOB NOT NULL,
    hour               INTEGER NOT NULL,
    pending            INTEGER NOT NULL,
    succeeded          INTEGER NOT NULL,
    failed             INTEGER NOT NULL,
    canceled           INTEGER NOT NULL,
    attempts_succeeded INTEGER NOT NULL,
    attempts_failed    INTEGER NOT NULL,
    PRIMARY KEY (endpoint_id, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE deleted_web_endpoints (
    id         BLOB PRIMARY KEY,
    deleted_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX deleted_web_endpoints_by_age ON deleted_web_endpoints (deleted_at);

CREATE TABLE fan_outs (
    app_id          BLOB NOT NULL,
    message_id      BLOB NOT NULL,
    position        INTEGER NOT NULL,
    -- The application's, when the message was accepted or released.
    routing_version INTEGER NOT NULL,
    -- It had been withheld.
    released        INTEGER NOT NULL,
    -- Endpoints with lower ids have been served.
    next_endpoint   BLOB NOT NULL,
    PRIMARY KEY (app_id, message_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX fan_outs_in_order ON fan_outs (app_id, position);

CREATE TABLE former_routes (
    endpoint_id   BLOB NOT NULL,
    until_version INTEGER NOT NULL,
    app_id        BLOB NOT NULL,
    enabled       INTEGER NOT NULL,
    gone          INTEGER NOT NULL,
    settings      TEXT NOT NULL,
    PRIMARY KEY (endpoint_id, until_version)
) STRICT, WITHOUT ROWID;
CREATE INDEX former_routes_by_app ON former_routes (app_id, until_version);

CREATE TABLE chores (
    app_id     BLOB NOT NULL,
    id         BLOB NOT NULL,
    work       TEXT NOT NULL,
    -- It goes on with the rows after this key.
    reached    TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    PRIMARY KEY (app_id, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX chores_in_turn ON chores (app_id, updated_at);
CREATE INDEX chores_by_work ON chores (app_id, work);

CREATE INDEX tasks_in_turn ON tasks (app_id, updated_at) WHERE NOT finished;

ALTER TABLE pending ADD COLUMN scheduled_key TEXT;
CREATE INDEX pending_scheduled ON pending (endpoint_id, started_at) WHERE scheduled_key IS NOT NULL;

UPDATE pending SET scheduled_key = key, key = NULL
WHERE key IS NOT NULL AND due_at = started_at AND started_at > unixepoch() * 1000000;

UPDATE pending
SET due_at = unixepoch() * 1000000,
    started_at = CASE attempts WHEN 0 THEN unixepoch() * 1000000 ELSE started_at END
WHERE due_at IS NULL AND (endpoint_id, key, sequence) IN (
    SELECT s.endpoint_id, s.scheduled_key,
           (SELECT p.sequence FROM pending p
            WHERE p.endpoint_id = s.endpoint_id AND p.key = s.scheduled_key
            ORDER BY p.sequence LIMIT 1)
    FROM pending s WHERE s.scheduled_key IS NOT NULL);
UPDATE lanes SET due_at = unixepoch() * 1000000
WHERE node_id IS NULL
  AND endpoint_id IN (SELECT endpoint_id FROM pending WHERE scheduled_key IS NOT NULL);

ALTER TABLE messages ADD COLUMN uncompressed_bytes INTEGER;

CREATE TABLE dismissed_copies (
    app_id      BLOB NOT NULL,
    message_id  BLOB NOT NULL,
    original_id BLOB NOT NULL,
    PRIMARY KEY (app_id, message_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX dismissed_copies_by_original ON dismissed_copies (app_id, original_id);

CREATE TABLE published_types (
    app_id     BLOB NOT NULL,
    event_type TEXT NOT NULL,
    kind       TEXT NOT NULL,
    PRIMARY KEY (app_id, event_type)
) STRICT, WITHOUT ROWID;
CREATE INDEX published_types_by_name ON published_types (event_type, kind, app_id);
INSERT INTO published_types
SELECT DISTINCT m.app_id, m.event_type, a.kind
FROM (SELECT app_id, event_type FROM messages ORDER BY id DESC LIMIT 100000) m
JOIN applications a ON a.id = m.app_id;

CREATE INDEX attempts_failed ON attempts (message_id, endpoint_id, id) WHERE status_code / 100 <> 2;

CREATE INDEX tasks_by_app ON tasks (app_id, id);
CREATE INDEX tasks_by_age ON tasks (updated_at) WHERE finished;
CREATE INDEX emails_by_age ON emails (noticed_at);

CREATE INDEX deliveries_failed_by_age ON deliveries (message_id) WHERE failed;
CREATE INDEX deliveries_canceled_by_age ON deliveries (message_id) WHERE canceled;
CREATE INDEX attempts_by_age ON attempts (place);

CREATE INDEX messages_by_key_anywhere ON messages ((key || ''), id) WHERE key IS NOT NULL;
CREATE INDEX messages_by_event_id ON messages (event_id, id) WHERE event_id IS NOT NULL;

ALTER TABLE lanes ADD COLUMN failures_dismissed_until INTEGER NOT NULL DEFAULT 0;
CREATE INDEX deliveries_failed_by_end ON deliveries (endpoint_id, ended_at)
    WHERE failed AND ended_at IS NOT NULL;

ALTER TABLE sources ADD COLUMN refusing_since INTEGER;
ALTER TABLE sources ADD COLUMN refused_in_a_row INTEGER NOT NULL DEFAULT 0;
CREATE INDEX sources_refusing ON sources (app_id) WHERE refusing_since IS NOT NULL;

ALTER TABLE sources ADD COLUMN unforwarded_from BLOB;
UPDATE sources SET unforwarded_from = zeroblob(16)
WHERE NOT EXISTS (SELECT 1 FROM endpoints e WHERE e.app_id = sources.app_id);
CREATE INDEX sources_unforwarded ON sources (app_id) WHERE unforwarded_from IS NOT NULL;

ALTER TABLE sources ADD COLUMN cron_next_at INTEGER;
ALTER TABLE sources ADD COLUMN cron_planned_at INTEGER;
ALTER TABLE sources ADD COLUMN cron_review_at INTEGER;
CREATE INDEX sources_by_cron_review ON sources (cron_review_at) WHERE cron_review_at IS NOT NULL;

CREATE INDEX source_keys_by_gap ON source_keys (app_id, gap_since) WHERE gap_since IS NOT NULL;
CREATE INDEX withheld_undecided ON withheld (app_id, message_id, key) WHERE key IS NULL;

ALTER TABLE tokens ADD COLUMN updated_at INTEGER;
ALTER TABLE tokens ADD COLUMN created_by TEXT;
ALTER TABLE tokens ADD COLUMN last_used_at INTEGER;
CREATE INDEX tokens_by_age ON tokens (app_id, id) WHERE app_id IS NOT NULL AND NOT listed;

DROP INDEX tokens_by_app;
CREATE INDEX tokens_by_app ON tokens (app_id, expires_at) WHERE app_id IS NOT NULL;
CREATE INDEX tokens_by_session ON tokens (app_id, session_id, expires_at) WHERE session_id IS NOT NULL;

ALTER TABLE applications ADD COLUMN former_id TEXT;
CREATE UNIQUE INDEX applications_by_former_id ON applications (former_id) WHERE former_id IS NOT NULL;
ALTER TABLE endpoints ADD COLUMN former_id TEXT;
CREATE UNIQUE INDEX endpoints_by_former_id ON endpoints (app_id, former_id) WHERE former_id IS NOT NULL;

CREATE TABLE audit_log (
    id       BLOB PRIMARY KEY,
    app_id   BLOB,
    token_id BLOB NOT NULL,
    action   TEXT NOT NULL,
    entry    TEXT NOT NULL
) STRICT;
CREATE INDEX audit_log_by_app ON audit_log (app_id, id) WHERE app_id IS NOT NULL;
CREATE INDEX audit_log_by_token ON audit_log (token_id, id);
CREATE INDEX audit_log_by_action ON audit_log (action, id);
CREATE TRIGGER audit_log_is_never_edited BEFORE UPDATE ON audit_log
BEGIN
    SELECT RAISE(ABORT, 'the audit log cannot be edited');
END;

CREATE TABLE poll_logs (
    app_id         BLOB PRIMARY KEY,
    pruned_through INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE poll_entries (
    app_id     BLOB NOT NULL,
    message_id BLOB NOT NULL,
    position   INTEGER,
    due_at     INTEGER,
    PRIMARY KEY (app_id, message_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX poll_entries_in_order ON poll_entries (app_id, position) WHERE position IS NOT NULL;
CREATE INDEX poll_entries_by_due ON poll_entries (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX poll_entries_scheduled ON poll_entries (app_id, due_at, message_id)
    WHERE due_at IS NOT NULL;

CREATE TABLE pollers (
    id                BLOB PRIMARY KEY,
    app_id            BLOB NOT NULL,
    uid               TEXT,
    settings          TEXT NOT NULL,
    max_lag           INTEGER NOT NULL,
    start             INTEGER NOT NULL,
    read_through      INTEGER NOT NULL,
    token_id          BLOB,
    previous_token_id BLOB,
    updated_at        INTEGER NOT NULL
) STRICT;
CREATE INDEX pollers_by_app ON pollers (app_id, id);
CREATE INDEX pollers_by_progress ON pollers (app_id, read_through);
CREATE UNIQUE INDEX pollers_by_uid ON pollers (app_id, uid) WHERE uid IS NOT NULL;

CREATE TABLE poll_consumers (
    poller_id BLOB NOT NULL,
    name      TEXT NOT NULL,
    sought_at INTEGER NOT NULL,
    position  INTEGER NOT NULL,
    polled_at INTEGER,
    PRIMARY KEY (poller_id, name)
) STRICT, WITHOUT ROWID;
