-- Origins. In every table but messages, an event id or a key that has an origin is followed by the
-- character 31 and that origin.

-- Version 0.1.0 kept no origins, so an id that it stored may be of any.
ALTER TABLE event_ids ADD COLUMN origin_known boolean NOT NULL DEFAULT FALSE;

-- The same for a key. The origin that goes on with such a key's numbers takes it over.
ALTER TABLE key_counters ADD COLUMN origin_known boolean NOT NULL DEFAULT FALSE;
ALTER TABLE key_counters ADD COLUMN continued_by text;

-- After a restore, an inbox has reported the key's last number, but not who gave it.
ALTER TABLE key_counters ADD COLUMN undecided boolean NOT NULL DEFAULT FALSE;

-- How far each mailbox's rows have been stored.
CREATE TABLE mailbox_marks (
    mailbox text COLLATE "C" PRIMARY KEY,
    mark    bigint NOT NULL
) WITH (fillfactor = 10);

-- An inbox orders only what has arrived, so a key's events must arrive in order.
UPDATE endpoints
SET settings = replace(settings, '"ordering":"none","format":', '"ordering":"fifo","format":'),
    version = version + 1
WHERE settings LIKE '{"url":"mailbox://%';

-- Finds one application's due lanes without walking past another's.
CREATE INDEX lanes_by_application ON lanes (app_id, due_at)
    WHERE node_id IS NULL AND due_at IS NOT NULL;

-- Inbound sources.

-- When the source last changed where it reads keys and numbers, and the latest such change that a
-- key has caught up with.
ALTER TABLE sources ADD COLUMN renumbered_at bigint;
ALTER TABLE source_keys ADD COLUMN renumbered_at bigint;

-- The key's renumbered_at when the number was attempted, or 0. The number counts only while the two agree.
ALTER TABLE latest_numbers ADD COLUMN renumbered_at bigint NOT NULL DEFAULT 0;

-- Under latest, every endpoint of the source cancels the key's events below this number.
ALTER TABLE source_keys ADD COLUMN superseded_below bigint;

-- Sources take turns with their reviews.
CREATE INDEX source_keys_in_turn ON source_keys (app_id, review_at) WHERE review_at IS NOT NULL;

-- The earlier message whose body a withheld request has.
ALTER TABLE withheld ADD COLUMN original_id uuid;
CREATE INDEX withheld_by_original ON withheld (app_id, original_id) WHERE original_id IS NOT NULL;

-- A source may keep any number of duplicates, so its refusals and an original's copies need indexes.
CREATE INDEX incidents_refused ON incidents (app_id, id) WHERE refusal IS NOT NULL;
CREATE INDEX incidents_of_original ON incidents (app_id, original_id) WHERE original_id IS NOT NULL;

-- Sharing mail: whose an email is, and when a node last began or failed to send it.
ALTER TABLE emails ADD COLUMN app_id uuid;
ALTER TABLE emails ADD COLUMN tried_at bigint;
CREATE INDEX emails_tried ON emails (app_id, tried_at) WHERE tried_at IS NOT NULL;

-- Endpoints.

-- While it is disabled, the time of its last change before that.
ALTER TABLE endpoints ADD COLUMN changed_before_disabled_at bigint;

-- The time of the latest retry that someone asked for.
ALTER TABLE endpoints ADD COLUMN retry_at bigint;

-- The time of the earliest message that it is owed. NULL stands for its creation.
ALTER TABLE endpoints ADD COLUMN owed_since bigint;

-- Only in the task that sends an endpoint what it missed: when that had been disabled.
ALTER TABLE tasks ADD COLUMN disabled_at bigint;
CREATE INDEX tasks_catching_up ON tasks (endpoint_id)
    WHERE (disabled_at IS NOT NULL OR kind = 'endpoint.deliver-all') AND NOT finished;

-- Only in a task that delivers everything: its lane may send while it goes on.
ALTER TABLE tasks ADD COLUMN lane_released boolean NOT NULL DEFAULT FALSE;

-- A broadcast's payload, until its task ends.
ALTER TABLE tasks ADD COLUMN payload bytea;
ALTER TABLE tasks ALTER payload SET STATISTICS 0;

-- The task that counts how this delivery ends.
ALTER TABLE pending ADD COLUMN task_id uuid;

-- These are apart from "tasks", since a step locks its task and then its lane, and recording changes
-- them with the lane already locked.
CREATE TABLE task_counts (
    task_id    uuid NOT NULL,
    -- Each change raises it, so that finding the row never passes its dead versions.
    version    bigint NOT NULL DEFAULT 0,
    pending    bigint NOT NULL DEFAULT 0,
    succeeded  bigint NOT NULL DEFAULT 0,
    failed     bigint NOT NULL DEFAULT 0,
    canceled   bigint NOT NULL DEFAULT 0,
    taken_over bigint NOT NULL DEFAULT 0,
    scheduled  bigint NOT NULL DEFAULT 0,
    unsendable bigint NOT NULL DEFAULT 0,
    updated_at bigint NOT NULL,
    PRIMARY KEY (task_id, version)
);
CREATE INDEX task_counts_by_age ON task_counts (updated_at);

-- Changes that have yet to be added to "tallies".
CREATE TABLE deferred_tallies (
    endpoint_id        uuid NOT NULL,
    id                 uuid NOT NULL,
    hour               bigint NOT NULL,
    pending            bigint NOT NULL,
    succeeded          bigint NOT NULL,
    failed             bigint NOT NULL,
    canceled           bigint NOT NULL,
    attempts_succeeded bigint NOT NULL,
    attempts_failed    bigint NOT NULL,
    PRIMARY KEY (endpoint_id, id)
) WITH (vacuum_truncate = off);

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
    position        bigint NOT NULL,
    -- The application's, when the message was accepted or released.
    routing_version bigint NOT NULL,
    -- It had been withheld.
    released        boolean NOT NULL,
    -- Endpoints with lower ids have been served.
    next_endpoint   uuid NOT NULL,
    PRIMARY KEY (app_id, message_id)
) WITH (vacuum_truncate = off);
CREATE INDEX fan_outs_in_order ON fan_outs (app_id, position);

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

-- Messages and their deliveries.

-- A delivery whose deliverAt has not come has its key here in place of "key", and so holds up no other.
ALTER TABLE pending ADD COLUMN scheduled_key text COLLATE "C";
CREATE INDEX pending_scheduled ON pending (endpoint_id, started_at) WHERE scheduled_key IS NOT NULL;

UPDATE pending SET scheduled_key = key, key = NULL
WHERE key IS NOT NULL AND due_at = started_at AND started_at > (extract(epoch FROM now()) * 1000000)::bigint;

-- What was blocked behind such a delivery goes on. Its lane blocks it again if it must still wait.
UPDATE pending
SET due_at = (extract(epoch FROM now()) * 1000000)::bigint,
    started_at = CASE attempts WHEN 0 THEN (extract(epoch FROM now()) * 1000000)::bigint ELSE started_at END
WHERE due_at IS NULL AND (endpoint_id, key, sequence) IN (
    SELECT s.endpoint_id, s.scheduled_key,
           (SELECT p.sequence FROM pending p
            WHERE p.endpoint_id = s.endpoint_id AND p.key = s.scheduled_key
            ORDER BY p.sequence LIMIT 1)
    FROM pending s WHERE s.scheduled_key IS NOT NULL);
UPDATE lanes SET due_at = (extract(epoch FROM now()) * 1000000)::bigint
WHERE node_id IS NULL
  AND endpoint_id IN (SELECT endpoint_id FROM pending WHERE scheduled_key IS NOT NULL);

-- Only if the payload is compressed. A row that fits in a page is stored whole, since PostgreSQL's own
-- compression would find nothing more.
ALTER TABLE messages ADD COLUMN uncompressed_bytes bigint, SET (toast_tuple_target = 8160);

-- ANALYZE keeps samples of each column in pg_statistic, where they would outlive an erasure. Setting a
-- column to the type that it has rewrites nothing, and drops the samples that are there.
ALTER TABLE messages
    ALTER payload TYPE bytea, ALTER payload SET STATISTICS 0,
    ALTER context TYPE text, ALTER context SET STATISTICS 0;
ALTER TABLE incidents
    ALTER payload TYPE bytea, ALTER payload SET STATISTICS 0,
    ALTER context TYPE text, ALTER context SET STATISTICS 0;
ALTER TABLE attempts ALTER response TYPE text, ALTER response SET STATISTICS 0;

-- Requests that were withheld for having an earlier message's body, and then dismissed. They are erased with it.
CREATE TABLE dismissed_copies (
    app_id      uuid NOT NULL,
    message_id  uuid NOT NULL,
    original_id uuid NOT NULL,
    PRIMARY KEY (app_id, message_id)
);
CREATE INDEX dismissed_copies_by_original ON dismissed_copies (app_id, original_id);

-- The event types that each owner has ever published. It starts from the latest messages.
CREATE TABLE published_types (
    app_id     uuid NOT NULL,
    event_type text COLLATE "C" NOT NULL,
    -- The owner's.
    kind       text NOT NULL,
    PRIMARY KEY (app_id, event_type)
);
CREATE INDEX published_types_by_name ON published_types (event_type, kind, app_id);
INSERT INTO published_types
SELECT DISTINCT m.app_id, m.event_type, a.kind
FROM (SELECT app_id, event_type FROM messages ORDER BY id DESC LIMIT 100000) m
JOIN applications a ON a.id = m.app_id;

-- A delivery's last failed attempt. A success adds nothing to it.
CREATE INDEX attempts_failed ON attempts (message_id, endpoint_id, id) WHERE status_code / 100 <> 2;

-- For lists and for retention, which would otherwise read these tables whole.
CREATE INDEX tasks_by_app ON tasks (app_id, id);
CREATE INDEX tasks_by_age ON tasks (updated_at) WHERE finished;
CREATE INDEX emails_by_age ON emails (noticed_at);

-- For searches and the feed among very many endpoints.
CREATE INDEX deliveries_failed_by_age ON deliveries (message_id) WHERE failed;
CREATE INDEX deliveries_canceled_by_age ON deliveries (message_id) WHERE canceled;
CREATE INDEX attempts_by_age ON attempts (place);

-- For a search of all applications. The expression keeps the searches of one from taking this index.
CREATE INDEX messages_by_key_anywhere ON messages ((key || ''), id) WHERE key IS NOT NULL;
CREATE INDEX messages_by_event_id ON messages (event_id, id) WHERE event_id IS NOT NULL;

-- The list of what needs attention.

-- Deliveries that had failed by then are not on it.
ALTER TABLE lanes ADD COLUMN failures_dismissed_until bigint NOT NULL DEFAULT 0;
-- Every failed delivery has ended. The second condition keeps other queries from this index.
CREATE INDEX deliveries_failed_by_end ON deliveries (endpoint_id, ended_at)
    WHERE failed AND ended_at IS NOT NULL;

-- The source's latest run of refused requests. A later message ends it too, and leaves these as they are.
ALTER TABLE sources ADD COLUMN refusing_since bigint;
ALTER TABLE sources ADD COLUMN refused_in_a_row bigint NOT NULL DEFAULT 0;
CREATE INDEX sources_refusing ON sources (app_id) WHERE refusing_since IS NOT NULL;

-- Only while the source has no endpoint: its messages from this id on have gone to none.
ALTER TABLE sources ADD COLUMN unforwarded_from uuid;
UPDATE sources SET unforwarded_from = '00000000-0000-0000-0000-000000000000'
WHERE NOT EXISTS (SELECT 1 FROM endpoints e WHERE e.app_id = sources.app_id);
CREATE INDEX sources_unforwarded ON sources (app_id) WHERE unforwarded_from IS NOT NULL;

-- Only for a cron source: its first time with no event, when that was planned, and when a node next reviews the plan.
ALTER TABLE sources ADD COLUMN cron_next_at bigint;
ALTER TABLE sources ADD COLUMN cron_planned_at bigint;
ALTER TABLE sources ADD COLUMN cron_review_at bigint;
CREATE INDEX sources_by_cron_review ON sources (cron_review_at) WHERE cron_review_at IS NOT NULL;

CREATE INDEX source_keys_by_gap ON source_keys (app_id, gap_since) WHERE gap_since IS NOT NULL;
-- Without the key among its columns, SQLite would walk the primary key instead.
CREATE INDEX withheld_undecided ON withheld (app_id, message_id, key) WHERE key IS NULL;

-- NULL until the token is first changed.
ALTER TABLE tokens ADD COLUMN updated_at bigint;

-- Only a listed token has these. The first is an actor, as in the audit log.
ALTER TABLE tokens ADD COLUMN created_by text, ADD COLUMN last_used_at bigint;

-- For finding an application's latest portal token.
CREATE INDEX tokens_by_age ON tokens (app_id, id) WHERE app_id IS NOT NULL AND NOT listed;

-- For ending an application's portal tokens in steps.
DROP INDEX tokens_by_app;
CREATE INDEX tokens_by_app ON tokens (app_id, expires_at) WHERE app_id IS NOT NULL;
CREATE INDEX tokens_by_session ON tokens (app_id, session_id, expires_at) WHERE session_id IS NOT NULL;

-- If one application has nearly all the rows, the planner would walk them all by id to find another's.
ALTER TABLE attempts ALTER endpoint_id SET (n_distinct = 1000);
ALTER TABLE deliveries ALTER endpoint_id SET (n_distinct = 1000);
ALTER TABLE endpoints ALTER app_id SET (n_distinct = 1000);
ALTER TABLE incidents ALTER app_id SET (n_distinct = 1000);
ALTER TABLE messages ALTER app_id SET (n_distinct = 1000);
ALTER TABLE source_keys ALTER app_id SET (n_distinct = 1000);
ALTER TABLE tokens ALTER app_id SET (n_distinct = 1000);
ALTER TABLE tasks ALTER app_id SET (n_distinct = 1000), ALTER endpoint_id SET (n_distinct = 1000);

-- The id that it had before it was imported. This repeats a part of its settings.
ALTER TABLE applications ADD COLUMN former_id text COLLATE "C";
CREATE UNIQUE INDEX applications_by_former_id ON applications (former_id) WHERE former_id IS NOT NULL;
ALTER TABLE endpoints ADD COLUMN former_id text COLLATE "C";
CREATE UNIQUE INDEX endpoints_by_former_id ON endpoints (app_id, former_id) WHERE former_id IS NOT NULL;

CREATE TABLE audit_log (
    id       uuid PRIMARY KEY,
    -- These three repeat parts of the entry.
    app_id   uuid,
    token_id uuid NOT NULL,
    action   text COLLATE "C" NOT NULL,
    entry    text NOT NULL
);
CREATE INDEX audit_log_by_app ON audit_log (app_id, id) WHERE app_id IS NOT NULL;
CREATE INDEX audit_log_by_token ON audit_log (token_id, id);
CREATE INDEX audit_log_by_action ON audit_log (action, id);
ALTER TABLE audit_log ALTER app_id SET (n_distinct = 1000), ALTER token_id SET (n_distinct = 1000),
    ALTER action SET (n_distinct = 1000);

CREATE FUNCTION refuse_audit_log_edit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the audit log cannot be edited';
END $$;
CREATE TRIGGER audit_log_is_never_edited BEFORE UPDATE ON audit_log
    FOR EACH ROW EXECUTE FUNCTION refuse_audit_log_edit();

-- Polling. A position in an application's log is a time.

-- An application has a row here from its first poller on. The row is also the lock on its log.
CREATE TABLE poll_logs (
    app_id         uuid PRIMARY KEY,
    -- The highest position that retention has deleted.
    pruned_through bigint NOT NULL
);

CREATE TABLE poll_entries (
    app_id     uuid NOT NULL,
    message_id uuid NOT NULL,
    -- An entry has one of these two. It has due_at until its message's deliverAt.
    position   bigint,
    due_at     bigint,
    PRIMARY KEY (app_id, message_id)
);
CREATE INDEX poll_entries_in_order ON poll_entries (app_id, position) WHERE position IS NOT NULL;
CREATE INDEX poll_entries_by_due ON poll_entries (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX poll_entries_scheduled ON poll_entries (app_id, due_at, message_id)
    WHERE due_at IS NOT NULL;

CREATE TABLE pollers (
    id                uuid PRIMARY KEY,
    app_id            uuid NOT NULL,
    uid               text COLLATE "C",
    settings          text NOT NULL,
    -- The setting maxLagSeconds, in microseconds.
    max_lag           bigint NOT NULL,
    -- It reads the entries after this position.
    start             bigint NOT NULL,
    -- Retention keeps the entries after this position.
    read_through      bigint NOT NULL,
    token_id          uuid,
    previous_token_id uuid,
    updated_at        bigint NOT NULL
);
CREATE INDEX pollers_by_app ON pollers (app_id, id);
CREATE INDEX pollers_by_progress ON pollers (app_id, read_through);
CREATE UNIQUE INDEX pollers_by_uid ON pollers (app_id, uid) WHERE uid IS NOT NULL;

CREATE TABLE poll_consumers (
    poller_id uuid NOT NULL,
    name      text COLLATE "C" NOT NULL,
    -- An iterator from before this seek acknowledges nothing.
    sought_at bigint NOT NULL,
    position  bigint NOT NULL,
    polled_at bigint,
    PRIMARY KEY (poller_id, name)
) WITH (fillfactor = 50);

ALTER TABLE poll_entries ALTER app_id SET (n_distinct = 1000);
ALTER TABLE pollers ALTER app_id SET (n_distinct = 1000);

-- Nodes of version 0.1.0.

-- One that has been evicted stays out, since payloads may have been compressed since.
CREATE FUNCTION refuse_first_release() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the database has been upgraded: restart this node with Surehook 0.2.0 or later';
END $$;
CREATE TRIGGER first_release_cannot_join BEFORE INSERT ON nodes
    FOR EACH ROW WHEN (NEW.version = '0.1.0') EXECUTE FUNCTION refuse_first_release();

-- They could not renew their leases while this ran.
UPDATE nodes SET expires_at = (extract(epoch FROM clock_timestamp() + '10 seconds') * 1000000)::bigint
WHERE expires_at > (extract(epoch FROM now()) * 1000000)::bigint;
