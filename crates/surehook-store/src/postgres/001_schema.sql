-- Times are microseconds since 1970. An id's first 52 bits are its time.
-- Documents are JSON in text columns, since jsonb refuses an escaped NUL.

-- What users configure.

CREATE TABLE applications (
    id              uuid PRIMARY KEY,
    -- customer, source or system.
    kind            text NOT NULL,
    uid             text COLLATE "C",
    settings        text NOT NULL,
    -- Rises whenever an endpoint changes, so that cached routes can be checked.
    routing_version bigint NOT NULL,
    updated_at      bigint NOT NULL,
    UNIQUE (kind, uid)
);

CREATE TABLE endpoints (
    id          uuid PRIMARY KEY,
    app_id      uuid NOT NULL,
    uid         text COLLATE "C",
    version     bigint NOT NULL,
    settings    text NOT NULL,
    -- Sealed with the master key.
    credentials bytea NOT NULL,
    paused_at   bigint,
    disabled_at bigint,
    gone        boolean NOT NULL,
    updated_at  bigint NOT NULL
);
CREATE INDEX endpoints_by_app ON endpoints (app_id, id);
CREATE INDEX endpoints_stopped ON endpoints (id) WHERE coalesce(disabled_at, paused_at) IS NOT NULL;
CREATE UNIQUE INDEX endpoints_by_uid ON endpoints (app_id, uid) WHERE uid IS NOT NULL;

CREATE TABLE event_types (
    name       text COLLATE "C" PRIMARY KEY,
    settings   text NOT NULL,
    archived   boolean NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL
);

CREATE TABLE tokens (
    id         uuid PRIMARY KEY,
    hash       bytea NOT NULL UNIQUE,
    name       text NOT NULL,
    scope      text NOT NULL,
    -- These three repeat parts of the scope. Sessions and portal tokens are not listed.
    listed     boolean NOT NULL,
    app_id     uuid,
    session_id text,
    expires_at bigint
);
CREATE INDEX tokens_listed ON tokens (id) WHERE listed;
CREATE INDEX tokens_by_app ON tokens (app_id, session_id) WHERE app_id IS NOT NULL;
CREATE INDEX tokens_by_expiry ON tokens (expires_at) WHERE expires_at IS NOT NULL;

-- History.

CREATE TABLE messages (
    app_id       uuid NOT NULL,
    id           uuid NOT NULL,
    event_type   text NOT NULL,
    event_id     text,
    -- Each name between commas, as in ",a,b,".
    channels     text,
    tags         text,
    key          text COLLATE "C",
    sequence     bigint,
    deliver_at   bigint,
    expires_at   bigint,
    erase_at     bigint,
    content_type text,
    -- What only some events have: headers to pass on, and a problem.
    context      text,
    payload      bytea,
    PRIMARY KEY (app_id, id)
);
CREATE INDEX messages_by_age ON messages (id);
CREATE INDEX messages_by_key ON messages (app_id, key, id) WHERE key IS NOT NULL;
CREATE INDEX messages_to_erase ON messages (erase_at) WHERE erase_at IS NOT NULL;

-- A delivery is pending for as long as it has a row in "pending". Nearly all then end delivered at the
-- first attempt, which writes nothing here. Only any other end fills in the columns after the key.
CREATE TABLE deliveries (
    app_id      uuid NOT NULL,
    message_id  uuid NOT NULL,
    endpoint_id uuid NOT NULL,
    -- These two follow from the ending.
    failed      boolean NOT NULL DEFAULT FALSE,
    canceled    boolean NOT NULL DEFAULT FALSE,
    attempts    bigint,
    ending      text,
    ended_at    bigint,
    PRIMARY KEY (app_id, message_id, endpoint_id)
);
CREATE INDEX deliveries_by_endpoint ON deliveries (endpoint_id, message_id);
CREATE INDEX deliveries_failed ON deliveries (endpoint_id, message_id) WHERE failed;
CREATE INDEX deliveries_canceled ON deliveries (endpoint_id, message_id) WHERE canceled;

CREATE TABLE attempts (
    app_id      uuid NOT NULL,
    message_id  uuid NOT NULL,
    -- Made when the attempt is recorded, so that lists grow only at one end.
    place       uuid NOT NULL,
    id          uuid NOT NULL,
    endpoint_id uuid NOT NULL,
    url         text NOT NULL,
    duration_ms bigint NOT NULL,
    -- 0 with a fault.
    status_code bigint NOT NULL,
    fault       text,
    response    text NOT NULL,
    manual      boolean NOT NULL,
    retry_at    bigint,
    PRIMARY KEY (app_id, message_id, place)
);
CREATE INDEX attempts_by_endpoint ON attempts (endpoint_id, place);

-- Deliveries count in their message's hour, and attempts in their own.
CREATE TABLE tallies (
    endpoint_id        uuid NOT NULL,
    hour               bigint NOT NULL,
    -- Only those up to the lane's counted_to.
    pending            bigint NOT NULL,
    succeeded          bigint NOT NULL,
    failed             bigint NOT NULL,
    canceled           bigint NOT NULL,
    attempts_succeeded bigint NOT NULL,
    attempts_failed    bigint NOT NULL,
    PRIMARY KEY (endpoint_id, hour)
) WITH (fillfactor = 50);
-- With less than the whole key, the planner might search all of an hour for one row.
CREATE INDEX tallies_by_age ON tallies (hour, endpoint_id);
CREATE INDEX tallies_pending ON tallies (endpoint_id, hour) WHERE pending > 0;

-- For charts: attempts by the minute and by the hour. The endpoint 0 stands for all.
CREATE TABLE activity (
    endpoint_id  uuid NOT NULL,
    step_seconds bigint NOT NULL,
    at           bigint NOT NULL,
    counts       text NOT NULL,
    PRIMARY KEY (endpoint_id, step_seconds, at)
) WITH (fillfactor = 70);
CREATE INDEX activity_by_age ON activity (step_seconds, at, endpoint_id);

-- What keeps a repeat from making a second message.

CREATE TABLE idempotency_keys (
    hash       uuid PRIMARY KEY,
    created_at bigint NOT NULL,
    answer     bytea NOT NULL
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);

CREATE TABLE event_ids (
    app_id     uuid NOT NULL,
    event_id   text COLLATE "C" NOT NULL,
    message_id uuid NOT NULL,
    PRIMARY KEY (app_id, event_id)
);
CREATE INDEX event_ids_by_age ON event_ids (message_id);

CREATE TABLE key_counters (
    app_id       uuid NOT NULL,
    key          text COLLATE "C" NOT NULL,
    by_publisher boolean NOT NULL,
    highest      bigint NOT NULL,
    PRIMARY KEY (app_id, key)
);

-- The numbers that publishers gave.
CREATE TABLE key_numbers (
    app_id     uuid NOT NULL,
    key        text COLLATE "C" NOT NULL,
    sequence   bigint NOT NULL,
    message_id uuid NOT NULL,
    PRIMARY KEY (app_id, key, sequence)
);
CREATE INDEX key_numbers_by_age ON key_numbers (message_id);

-- Work in progress.

CREATE TABLE pending (
    endpoint_id      uuid NOT NULL,
    message_id       uuid NOT NULL,
    -- NULL while parked behind its key.
    due_at           bigint,
    started_at       bigint NOT NULL,
    expires_at       bigint,
    payload_bytes    bigint NOT NULL,
    key              text COLLATE "C",
    sequence         bigint,
    attempts         bigint NOT NULL DEFAULT 0,
    first_attempt_at bigint,
    rejected_at      bigint,
    resends          bigint NOT NULL,
    PRIMARY KEY (endpoint_id, message_id)
) WITH (autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = off);
CREATE INDEX pending_by_due ON pending (endpoint_id, due_at) WHERE due_at IS NOT NULL;
-- A delivery that has not been put off started when it fell due, so the index above covers it.
CREATE INDEX pending_by_start ON pending (endpoint_id, started_at) WHERE started_at < due_at;
CREATE INDEX pending_by_expiry ON pending (endpoint_id, expires_at)
    WHERE due_at IS NOT NULL AND expires_at IS NOT NULL;
CREATE INDEX pending_by_key ON pending (endpoint_id, key, sequence) WHERE key IS NOT NULL;

-- Under fifo, the heads that failed for good.
CREATE TABLE blocked_keys (
    endpoint_id uuid NOT NULL,
    key         text COLLATE "C" NOT NULL,
    sequence    bigint NOT NULL,
    message_id  uuid NOT NULL,
    PRIMARY KEY (endpoint_id, key, sequence)
);
CREATE INDEX blocked_keys_by_message ON blocked_keys (endpoint_id, message_id);

-- Under latest, the highest number that was attempted.
CREATE TABLE latest_numbers (
    endpoint_id uuid NOT NULL,
    key         text COLLATE "C" NOT NULL,
    sequence    bigint NOT NULL,
    PRIMARY KEY (endpoint_id, key)
);

CREATE TABLE lanes (
    endpoint_id uuid PRIMARY KEY,
    app_id      uuid NOT NULL,
    node_id     uuid,
    epoch       bigint NOT NULL,
    -- When a lane with no holder next needs one.
    due_at      bigint,
    state       text NOT NULL,
    -- The state shows a failure or a hold.
    troubled    boolean NOT NULL DEFAULT FALSE,
    -- The pending deliveries up to this message are in the tallies.
    counted_to  uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000'
) WITH (fillfactor = 50);
CREATE INDEX lanes_by_due ON lanes (due_at) WHERE node_id IS NULL AND due_at IS NOT NULL;
CREATE INDEX lanes_troubled ON lanes (endpoint_id) WHERE troubled;
CREATE INDEX lanes_by_node ON lanes (node_id) WHERE node_id IS NOT NULL;

CREATE TABLE nodes (
    id          uuid PRIMARY KEY,
    version     text NOT NULL,
    expires_at  bigint NOT NULL,
    -- NULL once it is shutting down.
    lanes       bigint,
    -- The ids of those that it holds.
    master_keys text NOT NULL
);

-- Hints for a lane's holder, from other nodes.
CREATE TABLE nudges (
    node_id     uuid NOT NULL,
    place       uuid NOT NULL,
    endpoint_id uuid NOT NULL,
    changed     boolean NOT NULL,
    PRIMARY KEY (node_id, place)
) WITH (vacuum_truncate = off);

CREATE TABLE tasks (
    id          uuid PRIMARY KEY,
    app_id      uuid NOT NULL,
    endpoint_id uuid,
    kind        text NOT NULL,
    work        text NOT NULL,
    -- It goes on with the messages after this one.
    reached     uuid NOT NULL,
    examined    bigint NOT NULL,
    affected    bigint NOT NULL,
    finished    boolean NOT NULL,
    error       text,
    updated_at  bigint NOT NULL
);
CREATE INDEX tasks_by_endpoint ON tasks (endpoint_id, id);
CREATE INDEX tasks_running ON tasks (updated_at) WHERE NOT finished;

-- One row stands for all the notices of its kind since the last email.
CREATE TABLE emails (
    -- What the notices are about: an endpoint, or a source.
    subject_id  uuid NOT NULL,
    kind        text NOT NULL,
    recipient   text NOT NULL,
    notice      text NOT NULL,
    notices     bigint NOT NULL,
    noticed_at  bigint NOT NULL,
    due_at      bigint,
    quiet_until bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (subject_id, kind)
);
CREATE INDEX emails_by_due ON emails (due_at) WHERE due_at IS NOT NULL;

-- Inbound sources.

CREATE TABLE sources (
    app_id     uuid PRIMARY KEY,
    settings   text NOT NULL,
    -- Sealed with the master key.
    secrets    bytea NOT NULL,
    refused    bigint NOT NULL,
    duplicates bigint NOT NULL
);

-- The latest requests that made no message: a refusal, or else an event that had an earlier one's hash.
CREATE TABLE incidents (
    app_id       uuid NOT NULL,
    id           uuid NOT NULL,
    refusal      text,
    original_id  uuid,
    event_type   text,
    content_type text,
    context      text,
    payload      bytea,
    PRIMARY KEY (app_id, id)
);
CREATE INDEX incidents_by_age ON incidents (id);

-- Under strict and latest.
CREATE TABLE source_keys (
    app_id    uuid NOT NULL,
    key       text COLLATE "C" NOT NULL,
    -- The highest number that has gone through.
    passed    bigint,
    gap_since bigint,
    review_at bigint,
    -- Whether the owner knows of the gap.
    told      boolean NOT NULL DEFAULT FALSE,
    PRIMARY KEY (app_id, key)
);
CREATE INDEX source_keys_with_gaps ON source_keys (app_id, key) WHERE gap_since IS NOT NULL;
CREATE INDEX source_keys_to_review ON source_keys (review_at) WHERE review_at IS NOT NULL;

-- Messages that have no deliveries yet. One with a key waits behind a gap, and any other for a person.
CREATE TABLE withheld (
    app_id     uuid NOT NULL,
    message_id uuid NOT NULL,
    key        text COLLATE "C",
    sequence   bigint,
    PRIMARY KEY (app_id, message_id)
);
CREATE INDEX withheld_by_key ON withheld (app_id, key, sequence) WHERE key IS NOT NULL;
