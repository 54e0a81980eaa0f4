-- Endpoints.

-- While it is disabled, the time of its last change before that.
ALTER TABLE endpoints ADD COLUMN changed_before_disabled_at INTEGER;

-- Only in the task that sends an endpoint what it missed: when that had been disabled.
ALTER TABLE tasks ADD COLUMN disabled_at INTEGER;
CREATE INDEX tasks_catching_up ON tasks (endpoint_id) WHERE disabled_at IS NOT NULL AND NOT finished;

-- Those that had an http or https URL, so that a portal token goes on seeing their history.
CREATE TABLE deleted_web_endpoints (
    id         BLOB PRIMARY KEY,
    deleted_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX deleted_web_endpoints_by_age ON deleted_web_endpoints (deleted_at);

-- Messages that have yet to be given all their deliveries. Each application's are a queue.
CREATE TABLE fan_outs (
    app_id          BLOB NOT NULL,
    message_id      BLOB NOT NULL,
    place           INTEGER NOT NULL,
    -- The application's, when the message was accepted or released.
    routing_version INTEGER NOT NULL,
    -- It had been withheld.
    released        INTEGER NOT NULL,
    -- Endpoints with lower ids have been served.
    next_endpoint   BLOB NOT NULL,
    PRIMARY KEY (app_id, message_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX fan_outs_in_order ON fan_outs (app_id, place);

-- An endpoint as it was before a routing version, for as long as a fan-out may need that.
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

-- What is left of changes that were too large for one transaction.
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
