-- The same tables and columns as in ../postgres/001_schema.sql, which explains them.
-- Deliveries and attempts lead with the message here, so that a commit dirties few pages.

CREATE TABLE applications (
    id              BLOB PRIMARY KEY,
    kind            TEXT NOT NULL,
    uid             TEXT,
    settings        TEXT NOT NULL,
    routing_version INTEGER NOT NULL,
    updated_at      INTEGER NOT NULL,
    UNIQUE (kind, uid)
) STRICT;

CREATE TABLE endpoints (
    id          BLOB PRIMARY KEY,
    app_id      BLOB NOT NULL,
    uid         TEXT,
    version     INTEGER NOT NULL,
    settings    TEXT NOT NULL,
    credentials BLOB NOT NULL,
    paused_at   INTEGER,
    disabled_at INTEGER,
    gone        INTEGER NOT NULL,
    updated_at  INTEGER NOT NULL
) STRICT;
CREATE INDEX endpoints_by_app ON endpoints (app_id, id);
CREATE INDEX endpoints_stopped ON endpoints (id) WHERE coalesce(disabled_at, paused_at) IS NOT NULL;
CREATE UNIQUE INDEX endpoints_by_uid ON endpoints (app_id, uid) WHERE uid IS NOT NULL;

CREATE TABLE event_types (
    name       TEXT PRIMARY KEY,
    settings   TEXT NOT NULL,
    archived   INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;

CREATE TABLE tokens (
    id         BLOB PRIMARY KEY,
    hash       BLOB NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    scope      TEXT NOT NULL,
    listed     INTEGER NOT NULL,
    app_id     BLOB,
    session_id TEXT,
    expires_at INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX tokens_listed ON tokens (id) WHERE listed;
CREATE INDEX tokens_by_app ON tokens (app_id, session_id) WHERE app_id IS NOT NULL;
CREATE INDEX tokens_by_expiry ON tokens (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE messages (
    app_id       BLOB NOT NULL,
    id           BLOB NOT NULL,
    event_type   TEXT NOT NULL,
    event_id     TEXT,
    channels     TEXT,
    tags         TEXT,
    key          TEXT,
    sequence     INTEGER,
    deliver_at   INTEGER,
    expires_at   INTEGER,
    erase_at     INTEGER,
    content_type TEXT,
    context      TEXT,
    payload      BLOB,
    PRIMARY KEY (app_id, id)
) STRICT;
CREATE INDEX messages_by_age ON messages (id);
CREATE INDEX messages_by_key ON messages (app_id, key, id) WHERE key IS NOT NULL;
CREATE INDEX messages_to_erase ON messages (erase_at) WHERE erase_at IS NOT NULL;

CREATE TABLE deliveries (
    app_id      BLOB NOT NULL,
    message_id  BLOB NOT NULL,
    endpoint_id BLOB NOT NULL,
    failed      INTEGER NOT NULL DEFAULT FALSE,
    canceled    INTEGER NOT NULL DEFAULT FALSE,
    attempts    INTEGER,
    ending      TEXT,
    ended_at    INTEGER,
    PRIMARY KEY (message_id, endpoint_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX deliveries_by_endpoint ON deliveries (endpoint_id, message_id);
CREATE INDEX deliveries_failed ON deliveries (endpoint_id, message_id) WHERE failed;
CREATE INDEX deliveries_canceled ON deliveries (endpoint_id, message_id) WHERE canceled;

CREATE TABLE attempts (
    app_id      BLOB NOT NULL,
    message_id  BLOB NOT NULL,
    place       BLOB NOT NULL,
    id          BLOB NOT NULL,
    endpoint_id BLOB NOT NULL,
    url         TEXT NOT NULL,
    duration_ms INTEGER NOT NULL,
    status_code INTEGER NOT NULL,
    fault       TEXT,
    response    TEXT NOT NULL,
    manual      INTEGER NOT NULL,
    retry_at    INTEGER,
    PRIMARY KEY (message_id, place)
) STRICT;
CREATE INDEX attempts_by_endpoint ON attempts (endpoint_id, place);

CREATE TABLE tallies (
    endpoint_id        BLOB NOT NULL,
    hour               INTEGER NOT NULL,
    pending            INTEGER NOT NULL,
    succeeded          INTEGER NOT NULL,
    failed             INTEGER NOT NULL,
    canceled           INTEGER NOT NULL,
    attempts_succeeded INTEGER NOT NULL,
    attempts_failed    INTEGER NOT NULL,
    PRIMARY KEY (endpoint_id, hour)
) STRICT, WITHOUT ROWID;
CREATE INDEX tallies_by_age ON tallies (hour, endpoint_id);
CREATE INDEX tallies_pending ON tallies (endpoint_id, hour) WHERE pending > 0;

CREATE TABLE activity (
    endpoint_id  BLOB NOT NULL,
    step_seconds INTEGER NOT NULL,
    at           INTEGER NOT NULL,
    counts       TEXT NOT NULL,
    PRIMARY KEY (endpoint_id, step_seconds, at)
) STRICT, WITHOUT ROWID;
CREATE INDEX activity_by_age ON activity (step_seconds, at, endpoint_id);

CREATE TABLE idempotency_keys (
    hash       BLOB PRIMARY KEY,
    created_at INTEGER NOT NULL,
    answer     BLOB NOT NULL
) STRICT;
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);

CREATE TABLE event_ids (
    app_id     BLOB NOT NULL,
    event_id   TEXT NOT NULL,
    message_id BLOB NOT NULL,
    PRIMARY KEY (app_id, event_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX event_ids_by_age ON event_ids (message_id);

CREATE TABLE key_counters (
    app_id       BLOB NOT NULL,
    key          TEXT NOT NULL,
    by_publisher INTEGER NOT NULL,
    highest      INTEGER NOT NULL,
    PRIMARY KEY (app_id, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE key_numbers (
    app_id     BLOB NOT NULL,
    key        TEXT NOT NULL,
    sequence   INTEGER NOT NULL,
    message_id BLOB NOT NULL,
    PRIMARY KEY (app_id, key, sequence)
) STRICT, WITHOUT ROWID;
CREATE INDEX key_numbers_by_age ON key_numbers (message_id);

CREATE TABLE pending (
    endpoint_id      BLOB NOT NULL,
    message_id       BLOB NOT NULL,
    due_at           INTEGER,
    started_at       INTEGER NOT NULL,
    expires_at       INTEGER,
    payload_bytes    INTEGER NOT NULL,
    key              TEXT,
    sequence         INTEGER,
    attempts         INTEGER NOT NULL DEFAULT 0,
    first_attempt_at INTEGER,
    rejected_at      INTEGER,
    resends          INTEGER NOT NULL,
    PRIMARY KEY (endpoint_id, message_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX pending_by_due ON pending (endpoint_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX pending_by_start ON pending (endpoint_id, started_at) WHERE started_at < due_at;
CREATE INDEX pending_by_expiry ON pending (endpoint_id, expires_at)
    WHERE due_at IS NOT NULL AND expires_at IS NOT NULL;
CREATE INDEX pending_by_key ON pending (endpoint_id, key, sequence) WHERE key IS NOT NULL;

CREATE TABLE blocked_keys (
    endpoint_id BLOB NOT NULL,
    key         TEXT NOT NULL,
    sequence    INTEGER NOT NULL,
    message_id  BLOB NOT NULL,
    PRIMARY KEY (endpoint_id, key, sequence)
) STRICT, WITHOUT ROWID;
CREATE INDEX blocked_keys_by_message ON blocked_keys (endpoint_id, message_id);

CREATE TABLE latest_numbers (
    endpoint_id BLOB NOT NULL,
    key         TEXT NOT NULL,
    sequence    INTEGER NOT NULL,
    PRIMARY KEY (endpoint_id, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE lanes (
    endpoint_id BLOB PRIMARY KEY,
    app_id      BLOB NOT NULL,
    node_id     BLOB,
    epoch       INTEGER NOT NULL,
    due_at      INTEGER,
    state       TEXT NOT NULL,
    troubled    INTEGER NOT NULL DEFAULT FALSE,
    counted_to  BLOB NOT NULL DEFAULT x'00000000000000000000000000000000'
) STRICT;
CREATE INDEX lanes_by_due ON lanes (due_at) WHERE node_id IS NULL AND due_at IS NOT NULL;
CREATE INDEX lanes_troubled ON lanes (endpoint_id) WHERE troubled;
CREATE INDEX lanes_by_node ON lanes (node_id) WHERE node_id IS NOT NULL;

CREATE TABLE nodes (
    id          BLOB PRIMARY KEY,
    version     TEXT NOT NULL,
    expires_at  INTEGER NOT NULL,
    lanes       INTEGER,
    master_keys TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE nudges (
    node_id     BLOB NOT NULL,
    place       BLOB NOT NULL,
    endpoint_id BLOB NOT NULL,
    changed     INTEGER NOT NULL,
    PRIMARY KEY (node_id, place)
) STRICT, WITHOUT ROWID;

CREATE TABLE sources (
    app_id     BLOB PRIMARY KEY,
    settings   TEXT NOT NULL,
    secrets    BLOB NOT NULL,
    refused    INTEGER NOT NULL,
    duplicates INTEGER NOT NULL
) STRICT;

CREATE TABLE incidents (
    app_id       BLOB NOT NULL,
    id           BLOB NOT NULL,
    refusal      TEXT,
    original_id  BLOB,
    event_type   TEXT,
    content_type TEXT,
    context      TEXT,
    payload      BLOB,
    PRIMARY KEY (app_id, id)
) STRICT;
CREATE INDEX incidents_by_age ON incidents (id);

CREATE TABLE source_keys (
    app_id    BLOB NOT NULL,
    key       TEXT NOT NULL,
    passed    INTEGER,
    gap_since INTEGER,
    review_at INTEGER,
    told      INTEGER NOT NULL DEFAULT FALSE,
    PRIMARY KEY (app_id, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX source_keys_with_gaps ON source_keys (app_id, key) WHERE gap_since IS NOT NULL;
CREATE INDEX source_keys_to_review ON source_keys (review_at) WHERE review_at IS NOT NULL;

CREATE TABLE withheld (
    app_id     BLOB NOT NULL,
    message_id BLOB NOT NULL,
    key        TEXT,
    sequence   INTEGER,
    PRIMARY KEY (app_id, message_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX withheld_by_key ON withheld (app_id, key, sequence) WHERE key IS NOT NULL;

CREATE TABLE tasks (
    id          BLOB PRIMARY KEY,
    app_id      BLOB NOT NULL,
    endpoint_id BLOB,
    kind        TEXT NOT NULL,
    work        TEXT NOT NULL,
    reached     BLOB NOT NULL,
    examined    INTEGER NOT NULL,
    affected    INTEGER NOT NULL,
    finished    INTEGER NOT NULL,
    error       TEXT,
    updated_at  INTEGER NOT NULL
) STRICT;
CREATE INDEX tasks_by_endpoint ON tasks (endpoint_id, id);
CREATE INDEX tasks_running ON tasks (updated_at) WHERE NOT finished;

CREATE TABLE emails (
    subject_id  BLOB NOT NULL,
    kind        TEXT NOT NULL,
    recipient   TEXT NOT NULL,
    notice      TEXT NOT NULL,
    notices     INTEGER NOT NULL,
    noticed_at  INTEGER NOT NULL,
    due_at      INTEGER,
    quiet_until INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (subject_id, kind)
) STRICT;
CREATE INDEX emails_by_due ON emails (due_at) WHERE due_at IS NOT NULL;
