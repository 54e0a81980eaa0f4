-- Origins, and the binding to one server database. No table is rewritten.

-- The user's transactions lock these tables in any order, so this could deadlock with one of them.
-- Each try waits for less than PostgreSQL's deadlock timeout, so that theirs is never the victim.
DECLARE
    usual text := current_setting('lock_timeout');
BEGIN
    FOR try IN 1 .. 60 LOOP
        BEGIN
            PERFORM set_config('lock_timeout', '150ms', true);
            LOCK TABLE surehook.inbox_objects, surehook.inbox, surehook.outbox_ids,
                surehook.outbox_keys, surehook.outbox, surehook.outbox_requests;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            -- Give up in the end, rather than wait. Every publisher would queue behind that wait.
            IF try = 60 THEN
                RAISE lock_not_available USING MESSAGE = format(
                    'the mailbox was not upgraded, since transactions keep using it (process ids %s): '
                    'let them end, or pause the workers, and try again',
                    (SELECT string_agg(DISTINCT l.pid::text, ', ') FROM pg_catalog.pg_locks l
                     JOIN pg_catalog.pg_class c ON c.oid = l.relation
                     JOIN pg_catalog.pg_database d ON d.oid = l.database
                     WHERE c.relnamespace = 'surehook'::regnamespace AND d.datname = current_database()
                       AND l.pid <> pg_backend_pid() AND l.granted));
            END IF;
            PERFORM pg_sleep(0.1);
        END;
    END LOOP;
    PERFORM set_config('lock_timeout', usual, true);
END;

-- One row.
CREATE TABLE surehook.identity (
    single      boolean PRIMARY KEY DEFAULT true CHECK (single),
    -- It names this mailbox in the origin of each of its events.
    id          text NOT NULL DEFAULT left(md5(gen_random_uuid()::text), 16),
    -- When a mailbox of version 1, which kept no origins, was upgraded.
    upgraded_at timestamptz,
    -- Outbox rows below this one may have been sent without the id.
    first_row   bigint NOT NULL DEFAULT 0,
    pruned_at   timestamptz
);

IF installed = 0 THEN
    INSERT INTO surehook.identity DEFAULT VALUES;
ELSE
    INSERT INTO surehook.identity (upgraded_at, first_row)
    VALUES (clock_timestamp(), nextval(pg_get_serial_sequence('surehook.outbox', 'id')));
END IF;

-- One row, or none while no server has used this mailbox. See binding.sql.
CREATE TABLE surehook.binding (
    single   boolean PRIMARY KEY DEFAULT true CHECK (single),
    -- The id of the server's database, which its copies share, and a hash of where it is.
    server   text NOT NULL,
    location text,
    mark     bigint NOT NULL DEFAULT 0,
    seen_at  timestamptz
) WITH (fillfactor = 10);

-- The rows that the server stored in one batch, and the id that it gave each.
CREATE TABLE surehook.outbox_receipts (
    mark        bigint PRIMARY KEY,
    created_at  timestamptz NOT NULL,
    row_ids     bigint[] NOT NULL,
    message_ids text[] NOT NULL
);

-- The keys under which operators' commands have run. See _first_use in operate.sql.
CREATE TABLE surehook.command_keys (
    key     text COLLATE "C" PRIMARY KEY,
    used_at timestamptz NOT NULL
);
CREATE INDEX command_keys_by_age ON surehook.command_keys (used_at);

-- Whoever may use the outbox may use the new tables in the same way.
DECLARE
    held record;
BEGIN
    FOR held IN
        SELECT a.privilege_type, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS role
        FROM pg_catalog.pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = 'surehook.outbox'::regclass
    LOOP
        EXECUTE format(
            'GRANT %s ON surehook.identity, surehook.binding, surehook.outbox_receipts, '
                || 'surehook.command_keys TO %s',
            held.privilege_type, held.role);
    END LOOP;
END;

-- Set when the row is sent again to a server that has lost it, so that it keeps its message id.
ALTER TABLE surehook.outbox ADD COLUMN message_id text;

-- Version 1 let a row with a later deliver_at hold up its key. Make such rows due, so that the relay
-- defers them and frees their keys.
UPDATE surehook.outbox SET due_at = created_at
WHERE finished_at IS NULL AND key IS NOT NULL AND due_at = deliver_at;

-- What the id was first published with. Null in the records of version 1.
ALTER TABLE surehook.outbox_ids ADD COLUMN event_type text, ADD COLUMN key text;

-- True for a key that version 1 used. Receivers know its numbers under the source of that version.
ALTER TABLE surehook.outbox_keys ADD COLUMN predates_origins boolean NOT NULL DEFAULT true;
ALTER TABLE surehook.outbox_keys ALTER COLUMN predates_origins SET DEFAULT false;

-- A row's object is coalesce(scoped_key, key). See origins.sql.
ALTER TABLE surehook.inbox ADD COLUMN origin text COLLATE "C", ADD COLUMN scoped_key text COLLATE "C";
DROP INDEX surehook.inbox_by_object;
CREATE INDEX inbox_by_object ON surehook.inbox (source, coalesce(scoped_key, key), turn, id)
    WHERE finished_at IS NULL AND coalesce(scoped_key, key) IS NOT NULL;

ALTER TABLE surehook.inbox_objects
    -- The origin that continues the numbers which came without one.
    ADD COLUMN continued_by text,
    -- The numbers that an operator has stopped waiting for.
    ADD COLUMN skipped_gaps int8range[],
    -- An object still has one row. See object.sql for these, and for inbox_locks.
    ADD COLUMN version bigint NOT NULL DEFAULT 0,
    ADD COLUMN start_turn bigint,
    ADD COLUMN start_id bigint,
    ADD COLUMN start_expires_at timestamptz,
    DROP CONSTRAINT inbox_objects_pkey,
    ADD PRIMARY KEY (source, key, version);

CREATE TABLE surehook.inbox_locks (
    source text COLLATE "C",
    key    text COLLATE "C",
    PRIMARY KEY (source, key)
);

ALTER TABLE surehook.outbox ADD COLUMN tags text[], ADD COLUMN traceparent text;
ALTER TABLE surehook.outbox_requests ADD COLUMN traceparent text;
ALTER TABLE surehook.inbox ADD COLUMN traceparent text;

ALTER TYPE surehook.claimed ADD ATTRIBUTE origin text, ADD ATTRIBUTE traceparent text;

-- These take other arguments now.
DROP FUNCTION IF EXISTS surehook.receive, surehook._take, surehook._skip_gap,
    surehook._lock_object, surehook._try_lock_object,
    surehook._enqueue, surehook.request, surehook.reply,
    surehook.publish(text, text, anycompatible, text, text, text[], timestamptz);

-- For an operator's lists and counts. A row that is sent at its first attempt never enters outbox_held.
CREATE INDEX outbox_held ON surehook.outbox (state, id)
    WHERE state IN ('retrying', 'blocked', 'parked', 'skipped');
DROP INDEX surehook.outbox_requests_timed_out;
CREATE INDEX outbox_requests_timed_out ON surehook.outbox_requests (deadline) WHERE state = 'timed_out';

-- A parked row's `reported_cause` is its source and its cause, once a server has seen it. See
-- failures.sql.
ALTER TABLE surehook.inbox ADD COLUMN failures jsonb, ADD COLUMN reported_cause text COLLATE "C";
CREATE INDEX inbox_parked ON surehook.inbox (reported_cause) WHERE state = 'parked';

-- The planner's statistics would keep samples of what is erased.
ALTER TABLE surehook.outbox ADD COLUMN erased_at timestamptz,
    ALTER COLUMN payload SET STATISTICS 0, ALTER COLUMN error SET STATISTICS 0;
ALTER TABLE surehook.inbox ADD COLUMN erased_at timestamptz,
    ALTER COLUMN body SET STATISTICS 0, ALTER COLUMN error SET STATISTICS 0,
    ALTER COLUMN failures SET STATISTICS 0, ALTER COLUMN reported_cause SET STATISTICS 0;

-- Where the scans of a queue start. Its latest row counts. See scan.sql.
CREATE TABLE surehook.scan_starts (
    queue      text COLLATE "C",
    id         bigint GENERATED ALWAYS AS IDENTITY,
    due_at     timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    -- Only for the rows of one outbox key. See outbox_key.sql.
    sequence   bigint,
    PRIMARY KEY (queue, id)
);

-- Whoever may change rows of either queue needs these two.
DECLARE
    role text;
BEGIN
    FOR role IN
        SELECT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
        FROM pg_catalog.pg_class c, aclexplode(c.relacl) a
        WHERE c.oid IN ('surehook.outbox'::regclass, 'surehook.inbox'::regclass)
          AND a.privilege_type = 'UPDATE'
    LOOP
        EXECUTE format(
            'GRANT SELECT, INSERT, UPDATE, DELETE ON surehook.scan_starts, surehook.inbox_locks TO %s',
            role);
    END LOOP;
END;
