-- Writing to the outbox, in the caller's transaction.

CREATE OR REPLACE FUNCTION surehook._enqueue(
    app text, event_type text, payload text, event_id text,
    key text DEFAULT NULL, channels text[] DEFAULT NULL, deliver_at timestamptz DEFAULT NULL,
    correlation_id text DEFAULT NULL, reply_to text DEFAULT NULL, deadline timestamptz DEFAULT NULL,
    tags text[] DEFAULT NULL, traceparent text DEFAULT NULL
) RETURNS text
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    sequence bigint;
    now timestamptz;
BEGIN
    app := surehook._plain('app', app, '_.-');
    event_type := surehook._plain('event_type', event_type, '_.:/[]-');
    IF octet_length(payload) > 26214400 THEN
        PERFORM surehook._refuse('payload', 'may be at most 25 MiB');
    END IF;
    IF tags IS NOT NULL THEN
        tags := surehook._tags(tags);
    END IF;
    IF traceparent IS NOT NULL THEN
        traceparent := surehook._traceparent(traceparent);
    END IF;

    IF key IS NOT NULL THEN
        key := surehook._printable('key', key);
        -- The counter stays locked until the commit, so numbers follow commit order, and a
        -- rollback leaves no gap.
        INSERT INTO surehook.outbox_keys AS k VALUES (app, key, 1)
        ON CONFLICT ON CONSTRAINT outbox_keys_pkey DO UPDATE SET last_sequence = k.last_sequence + 1
        RETURNING k.last_sequence INTO sequence;
    END IF;

    now := clock_timestamp();
    INSERT INTO surehook.outbox (
        created_at, due_at, state, attempts, app, event_type, payload, event_id, key, sequence,
        channels, deliver_at, correlation_id, reply_to, deadline, tags, traceparent
    ) VALUES (
        now, now, 'pending', 0, app, event_type, payload, event_id, key, sequence,
        channels, deliver_at, correlation_id, reply_to, deadline, tags, traceparent
    );
    RETURN event_id;
END $$;

CREATE OR REPLACE FUNCTION surehook.publish(
    app text, event_type text, payload anycompatible,
    event_id text DEFAULT NULL, key text DEFAULT NULL,
    channels text[] DEFAULT NULL, deliver_at timestamptz DEFAULT NULL,
    tags text[] DEFAULT NULL, traceparent text DEFAULT NULL
) RETURNS text
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    known surehook.outbox_ids;
BEGIN
    IF channels IS NOT NULL THEN
        IF cardinality(channels) > 10 THEN
            PERFORM surehook._refuse('channels', 'may have at most 10 names');
        END IF;
        channels := ARRAY(
            SELECT surehook._plain('each of channels', c, '_.:+-', 128) FROM unnest(channels) c);
    END IF;
    IF deliver_at IS NOT NULL THEN
        deliver_at := surehook._instant('deliver_at', deliver_at);
    END IF;

    IF event_id IS NOT NULL THEN
        -- A repeat must stop here. It would take a new number, and receivers would drop it as a
        -- duplicate, which leaves them with a gap.
        INSERT INTO surehook.outbox_ids VALUES (
            surehook._plain('app', app, '_.-'), surehook._printable('event_id', event_id), now(),
            event_type, key)
        ON CONFLICT ON CONSTRAINT outbox_ids_pkey DO NOTHING;
        IF NOT FOUND THEN
            SELECT * INTO known FROM surehook.outbox_ids i WHERE i.app = app AND i.event_id = event_id;
            IF known.event_type IS NOT NULL
                AND (known.event_type, known.key) IS DISTINCT FROM (event_type, key)
            THEN
                PERFORM surehook._refuse('event_id', format(
                    '%s belongs to another event, of type %s and with %s: give each event its own id',
                    event_id, known.event_type, coalesce('key ' || known.key, 'no key')));
            END IF;
            RETURN event_id;
        END IF;
    END IF;

    RETURN surehook._enqueue(
        app, event_type, surehook._text(payload), coalesce(event_id, gen_random_uuid()::text),
        key, channels, deliver_at, tags => tags, traceparent => traceparent);
END $$;

-- A short cut for text with no options. PostgreSQL reads a function's defaults anew for each
-- unprepared call, and sets up each check for each transaction, which is a third of a call's work.
CREATE OR REPLACE FUNCTION surehook.publish(app text, event_type text, payload text) RETURNS text
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    event_id text := gen_random_uuid()::text;
    now timestamptz := clock_timestamp();
BEGIN
    -- One check passes what is plainly good. The rest gets the full checks, and their errors.
    IF app <> '' AND event_type <> '' AND octet_length(app || event_type) <= 256
        AND app || event_type COLLATE "C" !~ '[^A-Za-z0-9_.-]' AND octet_length(payload) <= 26214400
    THEN
        INSERT INTO surehook.outbox (created_at, due_at, state, attempts, app, event_type, payload, event_id)
        VALUES (now, now, 'pending', 0, app, event_type, payload, event_id);
        RETURN event_id;
    END IF;
    RETURN surehook._enqueue(app, event_type, surehook._text(payload), event_id);
END $$;

-- These are row locks, since an advisory lock protects nothing at REPEATABLE READ: its holder goes
-- on reading from before the wait. With a row, that transaction fails and is tried again.
CREATE OR REPLACE FUNCTION surehook.lock(keys text[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF keys IS NULL THEN
        PERFORM surehook._refuse('keys', 'must not be null');
    END IF;
    INSERT INTO surehook.key_locks
    SELECT DISTINCT surehook._printable('each of keys', k) COLLATE "C", now()
    FROM unnest(keys) k
    ORDER BY 1
    ON CONFLICT (key) DO UPDATE SET locked_at = excluded.locked_at;
END $$;
