-- Handling an inbox row: `claim` in a transaction of its own, then `complete` first in the
-- handler's transaction, and `fail` after that is rolled back.

CREATE OR REPLACE FUNCTION surehook._json(body bytea) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
    RETURN convert_from(body, 'UTF8')::json;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION surehook._claimed(taken surehook.inbox) RETURNS surehook.claimed
LANGUAGE plpgsql AS $$
DECLARE
    payload json := surehook._json(taken.body);
BEGIN
    RETURN (
        taken.id, taken.token, taken.source, taken.event_id, taken.event_type, payload, taken.body,
        coalesce(taken.content_type,
                 CASE WHEN payload IS NULL THEN 'text/plain' ELSE 'application/json' END),
        taken.key, taken.sequence, taken.attempts,
        -- The idempotency key. It is made only of what the sender gave, so it is the same after a
        -- restore and a redelivery.
        left(encode(sha256(convert_to(
            concat_ws(chr(10), taken.source, taken.event_id, taken.origin), 'UTF8')), 'hex'), 32),
        taken.kind, taken.correlation_id, taken.reply_to, taken.deadline, taken.created_at,
        taken.origin, taken.traceparent
    )::surehook.claimed;
END $$;

-- Claims the first rows from `start` on that can be claimed, until it has `wanted` or 32 MiB of them.
CREATE OR REPLACE FUNCTION surehook._claim_from(
    start surehook.scan_starts, settings surehook.inbox_sources, wanted integer, lease interval
) RETURNS SETOF surehook.claimed
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    source text := settings.source;
    now timestamptz := clock_timestamp();
    -- Index entries that are accounted for: those read before this scan, and its live rows. Whatever
    -- else the scan reads is dead.
    entries bigint := pg_stat_get_xact_tuples_returned('surehook.inbox_due'::regclass);
    -- A loop over a plain query would read ten rows ahead, and the dead entries between them.
    surehook_due_rows CURSOR FOR
        SELECT i.id, i.due_at, i.turn, coalesce(i.scoped_key, i.key) AS key FROM surehook.inbox i
        WHERE i.source = source AND i.due_at BETWEEN start.due_at AND now
        ORDER BY i.due_at, i.id;
    busy text;
    tidied integer := 0;
    head bigint;
    attempts integer;
    abandoned boolean;
    taken surehook.inbox;
    taken_keys text[] := '{}';
    bytes bigint := 0;
BEGIN
    FOR due IN surehook_due_rows LOOP
        entries := entries + 1;
        CONTINUE WHEN due.key = busy;
        -- After a change of ordering, any number of due rows may have to be blocked. The next
        -- claim goes on from here.
        EXIT WHEN tidied = 1000;
        head := due.id;
        IF settings.ordering <> 'none' AND due.key IS NOT NULL THEN
            IF NOT surehook._try_lock_object(source, due.key, due.turn, due.id) THEN
                busy := due.key;
                CONTINUE;
            END IF;
            head := surehook._advance(settings, due.key);
            IF head IS DISTINCT FROM due.id THEN
                PERFORM surehook._block(due.id);
                tidied := tidied + 1;
            END IF;
            -- A very short lease may have ended already.
            CONTINUE WHEN due.key = ANY (taken_keys);
        END IF;

        -- A handler that outlasts its lease still has the row locked, and so keeps it.
        SELECT i.attempts, i.token IS NOT NULL INTO attempts, abandoned FROM surehook.inbox i
        WHERE i.id = head AND (i.due_at <= clock_timestamp()) IS TRUE FOR UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;
        IF abandoned THEN
            PERFORM surehook._note_abandoned(head);
        END IF;

        IF attempts >= settings.max_attempts THEN
            UPDATE surehook.inbox i SET state = 'parked', due_at = NULL, token = NULL WHERE i.id = head;
            CONTINUE;
        END IF;

        UPDATE surehook.inbox i
        SET attempts = attempts + 1, token = gen_random_uuid(), due_at = clock_timestamp() + lease
        WHERE i.id = head RETURNING * INTO taken;
        IF taken_keys = '{}' THEN
            PERFORM surehook._note_scan(
                start, now, pg_stat_get_xact_tuples_returned('surehook.inbox_due'::regclass) - entries,
                due.due_at);
        END IF;
        RETURN NEXT surehook._claimed(taken);
        taken_keys := array_append(taken_keys, due.key);
        bytes := bytes + octet_length(taken.body);
        EXIT WHEN cardinality(taken_keys) = wanted OR bytes >= 33554432;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION surehook.claim_many(
    source text, count integer, lease interval DEFAULT '30 seconds'
) RETURNS SETOF surehook.claimed
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    settings surehook.inbox_sources := surehook._settings(surehook._printable('source', source));
    start surehook.scan_starts;
BEGIN
    IF count IS NULL OR count NOT BETWEEN 1 AND 1000 THEN
        PERFORM surehook._refuse('count', 'must be from 1 to 1000');
    ELSIF lease IS NULL OR lease <= '0' OR lease > '7 days' THEN
        PERFORM surehook._refuse('lease', 'must be more than zero, and at most 7 days');
    END IF;
    PERFORM surehook._time_out_overdue(source);

    start := surehook._scan_start('inbox ' || source);
    RETURN QUERY SELECT * FROM surehook._claim_from(start, settings, count, lease);
    IF NOT FOUND AND start.id IS NOT NULL THEN
        RETURN QUERY
            SELECT * FROM surehook._claim_from(surehook._head_start(start.queue), settings, count, lease);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION surehook.claim(source text, lease interval DEFAULT '30 seconds')
RETURNS SETOF surehook.claimed
LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT * FROM surehook.claim_many(source, 1, lease);
END $$;

-- Locks a row's object and then the row, and returns it without its body. With a token, it returns
-- nothing unless that claim still stands, and does not wait for the claim that replaced it.
-- The `key` that it returns is the object's name.
CREATE OR REPLACE FUNCTION surehook._lock_row(id bigint, token uuid DEFAULT NULL)
RETURNS TABLE (source text, key text, sequence bigint, state text, attempts integer)
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    plain_key text;
    turn bigint;
BEGIN
    SELECT i.source, coalesce(i.scoped_key, i.key), i.key, i.turn INTO source, key, plain_key, turn
    FROM surehook.inbox i WHERE i.id = id AND (token IS NULL OR i.token = token);
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM surehook._settings(source);
    IF key IS NOT NULL THEN
        -- Each origin has its own order, but one handler at a time works on a key.
        PERFORM FROM surehook.inbox_locks l
        WHERE l.source = source AND l.key >= plain_key AND l.key < plain_key || ' '
        ORDER BY l.key FOR UPDATE;
        PERFORM surehook._lock_object(source, key, turn, id);
    END IF;
    RETURN QUERY
        SELECT source, key, i.sequence, i.state, i.attempts FROM surehook.inbox i
        WHERE i.id = id AND (token IS NULL OR i.token = token) FOR UPDATE;
END $$;

CREATE OR REPLACE FUNCTION surehook.complete(id bigint, token uuid) RETURNS void
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    held record;
    settings surehook.inbox_sources;
    stands boolean;
BEGIN
    IF id IS NULL OR token IS NULL THEN
        PERFORM surehook._refuse('id and token', 'must be those that claim gave, not null');
    END IF;
    SELECT * INTO held FROM surehook._lock_row(id, token);
    stands := FOUND;
    IF stands AND held.key IS NOT NULL THEN
        settings := surehook._settings(held.source);
        stands := settings.ordering = 'none' OR surehook._advance(settings, held.key) = id;
    END IF;
    IF stands IS NOT TRUE THEN
        RAISE 'the claim on inbox row % was overtaken', id
        USING ERRCODE = 'SH001', HINT = 'Roll back. The row is finished, or will be claimed again.';
    END IF;

    UPDATE surehook.inbox i
    SET state = 'handled', finished_at = clock_timestamp(), due_at = NULL, token = NULL, error = NULL
    WHERE i.id = id;
    IF held.key IS NOT NULL THEN
        PERFORM surehook._pass(settings, held.key, held.sequence);
    END IF;
END $$;

-- Returns the row's new state, or null for a claim that was overtaken.
CREATE OR REPLACE FUNCTION surehook.fail(
    id bigint, token uuid, error text, retry_in interval DEFAULT NULL, park boolean DEFAULT false
) RETURNS text
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    held record;
    settings surehook.inbox_sources;
    state text;
BEGIN
    IF id IS NULL OR token IS NULL THEN
        PERFORM surehook._refuse('id and token', 'must be those that claim gave, not null');
    ELSIF retry_in < '0' OR retry_in > '365 days' THEN
        PERFORM surehook._refuse('retry_in', 'must be from zero to 365 days');
    END IF;
    SELECT * INTO held FROM surehook._lock_row(id, token);
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;

    settings := surehook._settings(held.source);
    state := CASE WHEN park OR held.attempts >= settings.max_attempts THEN 'parked' ELSE 'retrying' END;
    UPDATE surehook.inbox i
    SET state = state, token = NULL, error = left(error, 2000),
        failures = surehook._with_failure(i.failures, i.attempts, clock_timestamp(), error),
        due_at = CASE state WHEN 'retrying'
            THEN clock_timestamp() + coalesce(retry_in, surehook._backoff(i.attempts, 3600)) END
    WHERE i.id = id;
    -- A newer snapshot, or a lower number, may have arrived during the attempt.
    PERFORM surehook._advance(settings, held.key);
    RETURN state;
END $$;
