-- Taking rows out of the outbox. Relays send side by side, under leases and with no transaction
-- open. They change rows' states one at a time, under a lock that publishers never take or wait for.
--
-- These functions need READ COMMITTED, to see what the lock's last holder did.

CREATE OR REPLACE FUNCTION surehook._lock_outbox() RETURNS void
LANGUAGE sql AS 'SELECT pg_advisory_xact_lock(1835100524, 2)';

-- The wait after a number of failures: it doubles from a second, and up to half is jitter.
CREATE OR REPLACE FUNCTION surehook._backoff(failures integer, cap_seconds integer) RETURNS interval
LANGUAGE sql AS $$
    SELECT make_interval(secs => least(2 ^ least(failures - 1, 30), cap_seconds) * (1 - random() / 2))
$$;

-- Chooses due rows from `start` on, for `_take`.
CREATE OR REPLACE FUNCTION surehook._choose_from(
    start surehook.scan_starts, max_rows integer, max_bytes bigint, early boolean,
    OUT ids bigint[], OUT more boolean
)
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    now timestamptz := clock_timestamp();
    unfinished CONSTANT regclass := 'surehook.outbox_unfinished'::regclass;
    -- The index entries that a scan is expected to read. The last few batches always leave dead ones.
    entries bigint := pg_stat_get_xact_tuples_returned(unfinished) + 4 * max_rows;
    reached timestamptz;
    due record;
    next record;
    bytes bigint := 0;
BEGIN
    ids := '{}';
    more := false;

    FOR due IN
        SELECT o.id, o.due_at, o.app, o.key, o.sequence, o.deliver_at, octet_length(o.payload) AS bytes
        FROM surehook.outbox o WHERE o.finished_at IS NULL AND o.due_at BETWEEN start.due_at AND now
        ORDER BY o.due_at LIMIT 20 * max_rows
    LOOP
        entries := entries + 1;
        reached := coalesce(reached, due.due_at);
        EXIT WHEN cardinality(ids) >= max_rows OR bytes >= max_bytes;
        CONTINUE WHEN due.id = ANY (ids);

        IF due.deliver_at > now AND NOT early THEN
            UPDATE surehook.outbox o SET due_at = o.deliver_at, token = NULL WHERE o.id = due.id;
            PERFORM surehook._unblock(due.app, due.key);
            more := true;
        ELSIF due.key IS NOT NULL AND due.id <> surehook._outbox_head(due.app, due.key) THEN
            UPDATE surehook.outbox o SET state = 'blocked', due_at = NULL, token = NULL
            WHERE o.id = due.id;
            more := true;
        ELSE
            ids := ids || due.id;
            bytes := bytes + due.bytes;
            CONTINUE WHEN due.key IS NULL;
            FOR next IN
                SELECT o.id, o.deliver_at, octet_length(o.payload) AS bytes,
                       -- A head that was deferred may find later rows under way, or parked.
                       o.state = 'parked' OR (o.token IS NOT NULL AND o.due_at > now) AS held
                FROM surehook.outbox o
                WHERE o.app = due.app AND o.key = due.key AND o.finished_at IS NULL
                  AND o.sequence > due.sequence
                ORDER BY o.sequence LIMIT max_rows - cardinality(ids)
            LOOP
                EXIT WHEN bytes >= max_bytes OR next.held OR (next.deliver_at > now AND NOT early);
                ids := ids || next.id;
                bytes := bytes + next.bytes;
            END LOOP;
        END IF;
    END LOOP;

    IF reached IS NOT NULL THEN
        PERFORM surehook._note_scan(
            start, now, pg_stat_get_xact_tuples_returned(unfinished) - entries, reached);
    END IF;
END $$;

-- Leases due rows. A key is taken only from its head, with the rows that follow it, so it is with
-- one relay at a time. `early` also takes rows whose deliver_at is still to come.
-- `more` says that rows were put aside, so that another call may find due ones behind them.
CREATE OR REPLACE FUNCTION surehook._take(
    max_rows integer, max_bytes bigint, lease interval, early boolean,
    relay_version integer DEFAULT 1, server text DEFAULT NULL,
    OUT token uuid, OUT ids bigint[], OUT more boolean
)
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    start surehook.scan_starts;
BEGIN
    -- Such a relay would send the rows without their origin.
    IF relay_version < 2 THEN
        RAISE 'this mailbox has been upgraded, and its rows wait for Surehook 0.2.0 or later: '
            'upgrade this program';
    END IF;
    PERFORM surehook._lock_outbox();
    PERFORM surehook._check_server(server);

    start := surehook._scan_start('outbox');
    SELECT * INTO ids, more FROM surehook._choose_from(start, max_rows, max_bytes, early);
    IF ids = '{}' AND NOT more AND start.id IS NOT NULL THEN
        SELECT * INTO ids, more
        FROM surehook._choose_from(surehook._head_start('outbox'), max_rows, max_bytes, early);
    END IF;

    token := gen_random_uuid();
    UPDATE surehook.outbox o
    SET token = token, due_at = clock_timestamp() + lease,
        state = CASE o.state WHEN 'blocked' THEN 'pending' ELSE o.state END
    WHERE o.id = ANY (ids);
    IF FOUND THEN
        PERFORM surehook._mailbox_id();
    END IF;
END $$;

CREATE OR REPLACE FUNCTION surehook._renew(token uuid, ids bigint[], lease interval) RETURNS void
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    PERFORM surehook._lock_outbox();
    UPDATE surehook.outbox o SET due_at = clock_timestamp() + lease
    WHERE o.id = ANY (ids) AND o.token = token;
END $$;

-- Gives each leased row its next state: sent, retrying, parked, or pending if it was not tried.
-- Returns the ids of those that it parked.
CREATE OR REPLACE FUNCTION surehook._record(token uuid, ids bigint[], states text[], errors text[])
RETURNS SETOF bigint
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    now timestamptz;
BEGIN
    PERFORM surehook._lock_outbox();
    now := clock_timestamp();

    -- A failure is saved only while this relay holds the lease, so it never overwrites a success.
    -- A success is saved even after the lease is lost. The exception is a row that is being sent
    -- again to a restored server: a late success may be that of the send which the server lost.
    RETURN QUERY WITH saved AS (
        UPDATE surehook.outbox o
        SET state = CASE WHEN r.state = 'pending' AND o.key IS NOT NULL THEN 'blocked' ELSE r.state END,
            token = NULL,
            attempts = o.attempts + (r.state <> 'pending')::integer,
            error = nullif(left(r.error, 2000), ''),
            due_at = CASE
                WHEN r.state = 'retrying' THEN now + surehook._backoff(o.attempts + 1, 60)
                WHEN r.state = 'pending' AND o.key IS NULL THEN now
            END,
            finished_at = CASE r.state WHEN 'sent' THEN now END
        FROM unnest(ids, states, errors) r (id, state, error)
        -- This form lets the planner do nothing but look each row up by its id.
        WHERE o.id = ANY (ARRAY[r.id])
          AND (o.token = token OR (r.state = 'sent' AND o.state <> 'sent' AND o.message_id IS NULL)) IS TRUE
        RETURNING o.id, o.state
    )
    SELECT s.id FROM saved s WHERE s.state = 'parked';

    PERFORM surehook._unblock(k.app, k.key)
    FROM (SELECT DISTINCT o.app, o.key FROM surehook.outbox o WHERE o.id = ANY (ids)) k
    WHERE k.key IS NOT NULL;
END $$;
