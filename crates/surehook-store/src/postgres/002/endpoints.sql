-- Endpoints.

-- While it is disabled, the time of its last change before that.
ALTER TABLE endpoints ADD COLUMN changed_before_disabled_at bigint;

-- Only in the task that sends an endpoint what it missed: when that had been disabled.
ALTER TABLE tasks ADD COLUMN disabled_at bigint;
CREATE INDEX tasks_catching_up ON tasks (endpoint_id) WHERE disabled_at IS NOT NULL AND NOT finished;

-- Those that had an http or https URL, so that a portal token goes on seeing their history.
CREATE TABLE deleted_web_endpoints (
    id         uuid PRIMARY KEY,
    deleted_at bigint NOT NULL
);
CREATE INDEX deleted_web_endpoints_by_age ON deleted_web_endpoints (deleted_at);

-- Messages that have yet to be given all their deliveries. Each application's are a queue.
CREATE TABLE fan_outs (
    app_id          uuid NOT NULL,
    message_id      uuid NOT NULL,
    place           bigint NOT NULL,
    -- The application's, when the message was accepted or released.
    routing_version bigint NOT NULL,
    -- It had been withheld.
    released        boolean NOT NULL,
    -- Endpoints with lower ids have been served.
    next_endpoint   uuid NOT NULL,
    PRIMARY KEY (app_id, message_id)
) WITH (vacuum_truncate = off);
CREATE INDEX fan_outs_in_order ON fan_outs (app_id, place);

-- An endpoint as it was before a routing version, for as long as a fan-out may need that.
CREATE TABLE former_routes (
    endpoint_id   uuid NOT NULL,
    until_version bigint NOT NULL,
    app_id        uuid NOT NULL,
    enabled       boolean NOT NULL,
    gone          boolean NOT NULL,
    settings      text NOT NULL,
    PRIMARY KEY (endpoint_id, until_version)
);
CREATE INDEX former_routes_by_app ON former_routes (app_id, until_version);

-- What is left of changes that were too large for one transaction.
CREATE TABLE chores (
    app_id     uuid NOT NULL,
    id         uuid NOT NULL,
    work       text NOT NULL,
    -- It goes on with the rows after this key.
    reached    text NOT NULL,
    updated_at bigint NOT NULL,
    PRIMARY KEY (app_id, id)
);
CREATE INDEX chores_in_turn ON chores (app_id, updated_at);
CREATE INDEX chores_by_work ON chores (app_id, work);

CREATE INDEX tasks_in_turn ON tasks (app_id, updated_at) WHERE NOT finished;
