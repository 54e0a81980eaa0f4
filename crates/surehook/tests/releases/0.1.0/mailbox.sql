SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
CREATE SCHEMA surehook;
CREATE TYPE surehook.claimed AS (
	id bigint,
	token uuid,
	source text,
	event_id text,
	event_type text,
	payload json,
	body bytea,
	content_type text,
	key text,
	sequence bigint,
	attempt integer,
	idempotency_key text,
	kind text,
	correlation_id text,
	reply_to text,
	deadline timestamp with time zone,
	received_at timestamp with time zone
);
CREATE TABLE surehook.inbox_sources (
    source text NOT NULL COLLATE pg_catalog."C",
    ordering text NOT NULL,
    first bigint NOT NULL,
    max_attempts integer NOT NULL
);
CREATE FUNCTION surehook._advance(settings surehook.inbox_sources, key text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    source text := settings.source;
    object surehook.inbox_objects;
    passed bigint;
    head bigint;
    turn bigint;
    gap boolean;
BEGIN
    IF settings.ordering = 'none' OR key IS NULL THEN
        RETURN NULL;
    END IF;
    SELECT * INTO object FROM surehook.inbox_objects o WHERE o.source = source AND o.key = key;
    -- A claimed row keeps its turn for its lease, whatever has arrived since.
    PERFORM FROM surehook.inbox i
    WHERE i.id = object.head_id AND (i.token IS NOT NULL AND i.due_at > clock_timestamp()) IS TRUE;
    IF FOUND THEN
        RETURN object.head_id;
    END IF;
    passed := CASE settings.ordering
        WHEN 'strict' THEN greatest(object.last_sequence, settings.first - 1)
        WHEN 'latest' THEN object.last_sequence
    END;
    IF passed >= 0 THEN
        UPDATE surehook.inbox i
        SET state = 'skipped', finished_at = clock_timestamp(), due_at = NULL, token = NULL,
            error = 'its object was already at number ' || passed
        WHERE i.source = source AND i.key = key AND i.finished_at IS NULL
          AND i.turn BETWEEN 0 AND passed;
    END IF;
    -- Arrivals do not wait for the lock, so an outdated one may have committed since that update.
    -- It is due, and the next claim skips it.
    SELECT i.id, i.turn INTO head, turn FROM surehook.inbox i
    WHERE i.source = source AND i.key = key AND i.finished_at IS NULL
      AND (i.turn BETWEEN 0 AND passed) IS NOT TRUE
    ORDER BY i.turn, i.id LIMIT 1;
    gap := (settings.ordering = 'strict' AND turn >= 0 AND turn - 1 > passed) IS TRUE;
    IF gap THEN
        head := NULL;
    ELSIF settings.ordering = 'latest' AND turn >= 0 THEN
        SELECT i.id INTO head FROM surehook.inbox i
        WHERE i.source = source AND i.key = key AND i.finished_at IS NULL
        ORDER BY i.turn DESC, i.id DESC LIMIT 1;
    END IF;
    IF head IS DISTINCT FROM object.head_id OR gap <> (object.gap_since IS NOT NULL) THEN
        PERFORM surehook._block(nullif(object.head_id, head));
        UPDATE surehook.inbox i SET state = 'pending', due_at = i.created_at
        WHERE i.id = head AND (i.state = 'blocked') IS TRUE;
        UPDATE surehook.inbox_objects o
        SET head_id = head,
            gap_since = CASE WHEN gap THEN coalesce(o.gap_since, clock_timestamp()) END
        WHERE o.source = source AND o.key = key;
    END IF;
    RETURN head;
END $$;
CREATE FUNCTION surehook._backoff(failures integer, cap_seconds integer) RETURNS interval
    LANGUAGE sql
    AS $$
    SELECT make_interval(secs => least(2 ^ least(failures - 1, 30), cap_seconds) * (1 - random() / 2))
$$;
CREATE FUNCTION surehook._block(id bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
BEGIN
    UPDATE surehook.inbox i SET state = 'blocked', due_at = NULL, token = NULL
    WHERE i.id = id AND (i.due_at IS NOT NULL) IS TRUE;
END $$;
CREATE FUNCTION surehook._enqueue(app text, event_type text, payload text, event_id text, key text DEFAULT NULL::text, channels text[] DEFAULT NULL::text[], deliver_at timestamp with time zone DEFAULT NULL::timestamp with time zone, correlation_id text DEFAULT NULL::text, reply_to text DEFAULT NULL::text, deadline timestamp with time zone DEFAULT NULL::timestamp with time zone) RETURNS text
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    sequence bigint;
    now timestamptz;
BEGIN
    app := surehook._plain('app', app, '_.-');
    event_type := surehook._plain('event_type', event_type, '_.:/-');
    IF octet_length(payload) > 26214400 THEN
        PERFORM surehook._refuse('payload', 'may be at most 25 MiB');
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
        channels, deliver_at, correlation_id, reply_to, deadline
    ) VALUES (
        now, now, 'pending', 0, app, event_type, payload, event_id, key, sequence,
        channels, deliver_at, correlation_id, reply_to, deadline
    );
    RETURN event_id;
END $$;
CREATE FUNCTION surehook._expect(box text, id bigint, state text, finished boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF state IS NULL THEN
        RAISE no_data_found USING MESSAGE = format('there is no %s row %s', box, id);
    ELSIF (state IN ('sent', 'handled', 'skipped')) <> finished THEN
        PERFORM surehook._refuse(
            format('%s row %s', box, id),
            CASE WHEN finished THEN 'is still ' ELSE 'is already ' END || state);
    END IF;
END $$;
CREATE TABLE surehook.inbox (
    id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    due_at timestamp with time zone,
    finished_at timestamp with time zone,
    deadline timestamp with time zone,
    sequence bigint,
    turn bigint NOT NULL,
    token uuid,
    attempts integer DEFAULT 0 NOT NULL,
    replied boolean DEFAULT false NOT NULL,
    reprocessed boolean DEFAULT false NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    event_type text NOT NULL COLLATE pg_catalog."C",
    correlation_id text COLLATE pg_catalog."C",
    reply_to text COLLATE pg_catalog."C",
    content_type text,
    error text,
    body bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', vacuum_index_cleanup='on');
CREATE FUNCTION surehook._file(settings surehook.inbox_sources, new surehook.inbox) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    new.source := settings.source;
    new.created_at := clock_timestamp();
    new.turn := coalesce(new.sequence, -1);
    SELECT 0, false, false INTO new.attempts, new.replied, new.reprocessed;
    IF new.state = 'skipped' THEN
        new.finished_at := new.created_at;
    ELSIF settings.ordering = 'none' OR new.key IS NULL THEN
        new.state := 'pending';
    ELSE
        new.state := CASE
            WHEN surehook._try_lock_object(new.source, new.key) THEN 'blocked' ELSE 'pending' END;
    END IF;
    new.due_at := CASE new.state WHEN 'pending' THEN new.created_at END;
    INSERT INTO surehook.inbox SELECT new.*;
    IF new.state = 'blocked' THEN
        -- A head that is due is about to be claimed, and `claim` chooses afresh.
        PERFORM surehook._advance(settings, new.key)
        FROM surehook.inbox_objects o
        WHERE o.source = new.source AND o.key = new.key
          AND (SELECT i.due_at <= new.created_at FROM surehook.inbox i WHERE i.id = o.head_id)
              IS NOT TRUE;
    END IF;
END $$;
CREATE FUNCTION surehook._first_sight(source text, event_id text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    id bigint;
BEGIN
    INSERT INTO surehook.inbox_ids AS seen (created_at, source, event_id)
    VALUES (now(), source, event_id)
    ON CONFLICT DO NOTHING RETURNING seen.id INTO id;
    RETURN id;
END $$;
CREATE FUNCTION surehook._instant(argument text, value timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF value IS NULL OR value NOT BETWEEN '1970-01-01Z' AND '9999-01-01Z' THEN
        PERFORM surehook._refuse(argument, 'must be a time from 1970 to 9998');
    END IF;
    RETURN value;
END $$;
CREATE FUNCTION surehook._json(body bytea) RETURNS json
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN convert_from(body, 'UTF8')::json;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END $$;
CREATE FUNCTION surehook._lock_object(source text, key text) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
BEGIN
    INSERT INTO surehook.inbox_objects AS o VALUES (source, key)
    ON CONFLICT ON CONSTRAINT inbox_objects_pkey DO UPDATE SET head_id = o.head_id;
END $$;
CREATE FUNCTION surehook._lock_outbox() RETURNS void
    LANGUAGE sql
    AS $$SELECT pg_advisory_xact_lock(1835100524, 2)$$;
CREATE FUNCTION surehook._lock_row(id bigint, token uuid DEFAULT NULL::uuid) RETURNS TABLE(source text, key text, sequence bigint, state text, attempts integer)
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
BEGIN
    SELECT i.source, i.key INTO source, key FROM surehook.inbox i
    WHERE i.id = id AND (token IS NULL OR i.token = token);
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM surehook._settings(source);
    IF key IS NOT NULL THEN
        PERFORM surehook._lock_object(source, key);
    END IF;
    RETURN QUERY
        SELECT source, key, i.sequence, i.state, i.attempts FROM surehook.inbox i
        WHERE i.id = id AND (token IS NULL OR i.token = token) FOR UPDATE;
END $$;
CREATE FUNCTION surehook._lowest_waiting(source text, key text) RETURNS bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
BEGIN
    RETURN (
        SELECT i.turn FROM surehook.inbox i
        WHERE i.source = source AND i.key = key AND i.finished_at IS NULL
        ORDER BY i.turn LIMIT 1);
END $$;
CREATE FUNCTION surehook._match_reply(new surehook.inbox) RETURNS surehook.inbox
    LANGUAGE plpgsql
    AS $$
DECLARE
    request surehook.outbox_requests;
BEGIN
    SELECT * INTO request FROM surehook.outbox_requests r WHERE r.id = new.correlation_id FOR UPDATE;
    IF NOT FOUND THEN
        RETURN new;
    END IF;
    -- Whether a reply is late must not depend on whether a worker was looking at the time.
    IF request.state = 'waiting' AND request.deadline <= clock_timestamp() THEN
        PERFORM surehook._time_out(request);
        request.state := 'timed_out';
    END IF;
    -- Rows with no number are in the order of their ids, and the timeout may have a newer one.
    IF request.state = 'timed_out' THEN
        UPDATE surehook.inbox_ids seen SET id = DEFAULT
        WHERE seen.source = new.source AND seen.event_id = new.event_id
        RETURNING seen.id INTO new.id;
    END IF;
    new.kind := CASE request.state WHEN 'waiting' THEN 'reply' ELSE 'late_reply' END;
    new.key := coalesce(new.key, request.key);
    new.deadline := request.deadline;
    IF request.state IN ('replied', 'replied_late') THEN
        new.state := 'skipped';
        new.error := 'its request was already answered';
    ELSE
        UPDATE surehook.outbox_requests r
        SET state = CASE new.kind WHEN 'reply' THEN 'replied' ELSE 'replied_late' END,
            finished_at = clock_timestamp()
        WHERE r.id = request.id;
    END IF;
    RETURN new;
END $$;
CREATE FUNCTION surehook._outbox_head(app text, key text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
BEGIN
    RETURN (
        SELECT o.id FROM surehook.outbox o
        WHERE o.app = app AND o.key = key AND o.finished_at IS NULL
        ORDER BY o.sequence LIMIT 1);
END $$;
CREATE FUNCTION surehook._pass(settings surehook.inbox_sources, key text, sequence bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
BEGIN
    UPDATE surehook.inbox_objects o SET last_sequence = greatest(o.last_sequence, sequence)
    WHERE o.source = settings.source AND o.key = key;
    PERFORM surehook._advance(settings, key);
END $$;
CREATE FUNCTION surehook._plain(argument text, value text, signs text, max_bytes integer DEFAULT 256) RETURNS text
    LANGUAGE sql
    AS $$
    SELECT CASE
        WHEN octet_length(value) BETWEEN 1 AND max_bytes
            AND value COLLATE "C" !~ ('[^A-Za-z0-9' || signs || ']') THEN value
        ELSE surehook._refuse(
            argument, 'must be 1 to ' || max_bytes::text || ' letters, digits and the signs ' || signs)
    END
$$;
CREATE FUNCTION surehook._printable(argument text, value text) RETURNS text
    LANGUAGE sql
    AS $$
    SELECT CASE
        WHEN octet_length(value) BETWEEN 1 AND 256 AND value COLLATE "C" !~ '[[:cntrl:]]' THEN value
        ELSE surehook._refuse(argument, 'must be 1 to 256 bytes long, with no control characters')
    END
$$;
CREATE FUNCTION surehook._prune(older_than interval, ids_older_than interval, batch integer, OUT outbox bigint, OUT inbox bigint, OUT requests bigint, OUT ids bigint, OUT locks bigint) RETURNS record
    LANGUAGE sql
    AS $$
    WITH outbox AS (
        DELETE FROM surehook.outbox WHERE id = ANY (ARRAY(
            SELECT id FROM surehook.outbox WHERE finished_at < now() - older_than
            LIMIT batch FOR UPDATE SKIP LOCKED))
        RETURNING 1
    ), inbox AS (
        DELETE FROM surehook.inbox WHERE id = ANY (ARRAY(
            SELECT id FROM surehook.inbox WHERE finished_at < now() - older_than
            LIMIT batch FOR UPDATE SKIP LOCKED))
        RETURNING 1
    ), requests AS (
        -- One that timed out is what marks its reply as late, so it lasts as long as the ids.
        DELETE FROM surehook.outbox_requests WHERE id = ANY (ARRAY(
            SELECT id FROM surehook.outbox_requests
            WHERE finished_at < now() - CASE state WHEN 'timed_out' THEN ids_older_than ELSE older_than END
            LIMIT batch FOR UPDATE SKIP LOCKED))
        RETURNING 1
    ), outbox_ids AS (
        DELETE FROM surehook.outbox_ids WHERE ids_older_than IS NOT NULL AND (app, event_id) IN (
            SELECT app, event_id FROM surehook.outbox_ids WHERE created_at < now() - ids_older_than
            LIMIT batch)
        RETURNING 1
    ), inbox_ids AS (
        DELETE FROM surehook.inbox_ids WHERE ids_older_than IS NOT NULL AND (source, event_id) IN (
            SELECT source, event_id FROM surehook.inbox_ids seen
            WHERE created_at < now() - ids_older_than
              AND NOT EXISTS (SELECT FROM surehook.inbox i WHERE i.id = seen.id)
            LIMIT batch)
        RETURNING 1
    ), locks AS (
        DELETE FROM surehook.key_locks WHERE key = ANY (ARRAY(
            SELECT key FROM surehook.key_locks
            WHERE locked_at < now() - greatest(older_than, '1 hour')
            LIMIT batch FOR UPDATE SKIP LOCKED))
        RETURNING 1
    )
    SELECT (SELECT count(*) FROM outbox), (SELECT count(*) FROM inbox), (SELECT count(*) FROM requests),
           (SELECT count(*) FROM outbox_ids) + (SELECT count(*) FROM inbox_ids),
           (SELECT count(*) FROM locks)
$$;
CREATE FUNCTION surehook._record(token uuid, ids bigint[], states text[], errors text[]) RETURNS SETOF bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
DECLARE
    now timestamptz;
BEGIN
    PERFORM surehook._lock_outbox();
    now := clock_timestamp();
    FOR n IN 1 .. cardinality(ids) LOOP
        -- A success counts whoever reports it, and ends the lease. A failure counts only under the
        -- lease, so it never overwrites a success.
        UPDATE surehook.outbox o
        SET state = CASE WHEN states[n] = 'pending' AND o.key IS NOT NULL THEN 'blocked' ELSE states[n] END,
            token = NULL,
            attempts = o.attempts + (states[n] <> 'pending')::integer,
            error = nullif(left(errors[n], 2000), ''),
            due_at = CASE
                WHEN states[n] = 'retrying' THEN now + surehook._backoff(o.attempts + 1, 60)
                WHEN states[n] = 'pending' AND o.key IS NULL THEN now
            END,
            finished_at = CASE states[n] WHEN 'sent' THEN now END
        WHERE o.id = ids[n] AND (o.token = token OR (states[n] = 'sent' AND o.state <> 'sent'));
        IF FOUND AND states[n] = 'parked' THEN
            RETURN NEXT ids[n];
        END IF;
    END LOOP;
    PERFORM surehook._unblock(k.app, k.key)
    FROM (SELECT DISTINCT o.app, o.key FROM surehook.outbox o WHERE o.id = ANY (ids)) k
    WHERE k.key IS NOT NULL;
END $$;
CREATE FUNCTION surehook._refuse(argument text, problem text) RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE invalid_parameter_value USING MESSAGE = argument || ' ' || problem;
END $$;
CREATE FUNCTION surehook._renew(token uuid, ids bigint[], lease interval) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
BEGIN
    PERFORM surehook._lock_outbox();
    UPDATE surehook.outbox o SET due_at = clock_timestamp() + lease
    WHERE o.id = ANY (ids) AND o.token = token;
END $$;
CREATE FUNCTION surehook._reprocess(id bigint) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
DECLARE
    held record;
BEGIN
    SELECT * INTO held FROM surehook._lock_row(id);
    PERFORM surehook._expect('inbox', id, held.state, true);
    IF (surehook._settings(held.source)).ordering = 'latest' AND held.sequence < (
        SELECT o.last_sequence FROM surehook.inbox_objects o
        WHERE o.source = held.source AND o.key = held.key
    ) THEN
        PERFORM surehook._refuse(format('inbox row %s', id), 'would overwrite a newer snapshot');
    END IF;
    UPDATE surehook.inbox i
    SET state = 'pending', due_at = clock_timestamp(), finished_at = NULL, attempts = 0,
        error = NULL, reprocessed = true, turn = -1
    WHERE i.id = id;
END $$;
CREATE FUNCTION surehook._retry_inbox(id bigint) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
DECLARE
    held record;
BEGIN
    SELECT * INTO held FROM surehook._lock_row(id);
    PERFORM surehook._expect('inbox', id, held.state, false);
    UPDATE surehook.inbox i SET state = 'pending', due_at = clock_timestamp(), attempts = 0
    WHERE i.id = id AND (i.state IN ('parked', 'retrying') AND i.token IS NULL) IS TRUE;
END $$;
CREATE FUNCTION surehook._retry_outbox(id bigint) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
BEGIN
    PERFORM surehook._lock_outbox();
    PERFORM surehook._expect('outbox', id, (SELECT o.state FROM surehook.outbox o WHERE o.id = id), false);
    UPDATE surehook.outbox o SET state = 'pending', due_at = clock_timestamp(), attempts = 0
    WHERE o.id = id AND (o.state IN ('parked', 'retrying') AND o.token IS NULL) IS TRUE;
END $$;
CREATE FUNCTION surehook._settings(source text) RETURNS surehook.inbox_sources
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    settings surehook.inbox_sources;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(1835100525, hashtext(source COLLATE "C"));
    SELECT * INTO settings FROM surehook.inbox_sources s WHERE s.source = source;
    IF NOT FOUND THEN
        settings := (source, 'none', 1, 10);
    ELSIF current_setting('transaction_isolation') <> 'read committed' THEN
        -- This fails if the snapshot is from before a change.
        PERFORM FROM surehook.inbox_sources s WHERE s.source = source FOR SHARE;
    END IF;
    RETURN settings;
END $$;
CREATE FUNCTION surehook._skip_gap(source text, key text) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
DECLARE
    settings surehook.inbox_sources := surehook._settings(source);
BEGIN
    PERFORM surehook._lock_object(surehook._printable('source', source), surehook._printable('key', key));
    -- The missing row may have just arrived.
    PERFORM surehook._advance(settings, key);
    PERFORM FROM surehook.inbox_objects o
    WHERE o.source = source AND o.key = key AND (o.gap_since IS NOT NULL) IS TRUE;
    IF NOT FOUND THEN
        RAISE no_data_found USING MESSAGE = format('key %s of source %s has no gap', key, source);
    END IF;
    PERFORM surehook._pass(settings, key, surehook._lowest_waiting(source, key) - 1);
END $$;
CREATE FUNCTION surehook._skip_inbox(id bigint) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
DECLARE
    held record;
    settings surehook.inbox_sources;
    counts boolean;
BEGIN
    SELECT * INTO held FROM surehook._lock_row(id);
    PERFORM surehook._expect('inbox', id, held.state, false);
    settings := surehook._settings(held.source);
    counts := settings.ordering = 'strict' AND held.sequence IS NOT NULL;
    -- Its number would later look like one that never came.
    IF counts AND surehook._advance(settings, held.key) IS DISTINCT FROM id THEN
        PERFORM surehook._refuse(
            format('inbox row %s', id), 'is not next for its key: skip the row or gap before it');
    END IF;
    UPDATE surehook.inbox i
    SET state = 'skipped', finished_at = clock_timestamp(), due_at = NULL, token = NULL
    WHERE i.id = id;
    PERFORM surehook._pass(settings, held.key, CASE WHEN counts THEN held.sequence END);
END $$;
CREATE FUNCTION surehook._skip_outbox(id bigint) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
DECLARE
    held record;
BEGIN
    PERFORM surehook._lock_outbox();
    SELECT o.app, o.key, o.state INTO held FROM surehook.outbox o WHERE o.id = id;
    PERFORM surehook._expect('outbox', id, held.state, false);
    UPDATE surehook.outbox o
    SET state = 'skipped', finished_at = clock_timestamp(), due_at = NULL, token = NULL
    WHERE o.id = id;
    PERFORM surehook._unblock(held.app, held.key);
END $$;
CREATE FUNCTION surehook._take(max_rows integer, max_bytes bigint, lease interval, early boolean, OUT token uuid, OUT ids bigint[], OUT more boolean) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
DECLARE
    now timestamptz;
    due record;
    next record;
    bytes bigint := 0;
BEGIN
    PERFORM surehook._lock_outbox();
    now := clock_timestamp();
    token := gen_random_uuid();
    ids := '{}';
    more := false;
    FOR due IN
        SELECT o.id, o.app, o.key, o.sequence, o.deliver_at, octet_length(o.payload) AS bytes
        FROM surehook.outbox o WHERE o.finished_at IS NULL AND o.due_at <= now
        ORDER BY o.due_at LIMIT 20 * max_rows
    LOOP
        EXIT WHEN cardinality(ids) >= max_rows OR bytes >= max_bytes;
        CONTINUE WHEN due.id = ANY (ids);
        IF due.key IS NOT NULL AND due.id <> surehook._outbox_head(due.app, due.key) THEN
            UPDATE surehook.outbox o SET state = 'blocked', due_at = NULL, token = NULL
            WHERE o.id = due.id;
            more := true;
        ELSIF due.deliver_at > now AND NOT early THEN
            UPDATE surehook.outbox o SET due_at = o.deliver_at, token = NULL WHERE o.id = due.id;
            more := true;
        ELSE
            ids := ids || due.id;
            bytes := bytes + due.bytes;
            CONTINUE WHEN due.key IS NULL;
            FOR next IN
                SELECT o.id, o.deliver_at, octet_length(o.payload) AS bytes FROM surehook.outbox o
                WHERE o.app = due.app AND o.key = due.key AND o.finished_at IS NULL
                  AND o.sequence > due.sequence
                ORDER BY o.sequence LIMIT max_rows - cardinality(ids)
            LOOP
                EXIT WHEN bytes >= max_bytes OR (next.deliver_at > now AND NOT early);
                ids := ids || next.id;
                bytes := bytes + next.bytes;
            END LOOP;
        END IF;
    END LOOP;
    UPDATE surehook.outbox o
    SET token = token, due_at = now + lease,
        state = CASE o.state WHEN 'blocked' THEN 'pending' ELSE o.state END
    WHERE o.id = ANY (ids);
END $$;
CREATE FUNCTION surehook._text(payload anyelement) RETURNS text
    LANGUAGE sql
    AS $$
    SELECT CASE
        WHEN payload IS NULL THEN surehook._refuse('payload', 'must not be null')
        WHEN pg_typeof(payload) = ANY ('{text,varchar,json,jsonb}'::regtype[]) THEN payload::text
        ELSE surehook._refuse('payload', 'must be text, json or jsonb')
    END
$$;
CREATE TABLE surehook.outbox_requests (
    id text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL,
    deadline timestamp with time zone NOT NULL,
    finished_at timestamp with time zone,
    state text NOT NULL COLLATE pg_catalog."C",
    app text NOT NULL COLLATE pg_catalog."C",
    event_type text NOT NULL COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    reply_to text NOT NULL COLLATE pg_catalog."C"
);
CREATE FUNCTION surehook._time_out(request surehook.outbox_requests) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    new surehook.inbox;
BEGIN
    UPDATE surehook.outbox_requests r SET state = 'timed_out', finished_at = clock_timestamp()
    WHERE r.id = request.id;
    new.event_id := gen_random_uuid();
    new.id := surehook._first_sight(request.reply_to, new.event_id);
    new.kind := 'timeout';
    new.event_type := 'surehook.request.timeout';
    new.key := request.key;
    new.correlation_id := request.id;
    new.deadline := request.deadline;
    new.body := convert_to(json_build_object(
        'requestId', request.id, 'app', request.app, 'eventType', request.event_type)::text, 'UTF8');
    PERFORM surehook._file(surehook._settings(request.reply_to), new);
END $$;
CREATE FUNCTION surehook._time_out_overdue(source text) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    now timestamptz := clock_timestamp();
    request surehook.outbox_requests;
BEGIN
    FOR request IN
        SELECT * FROM surehook.outbox_requests r
        WHERE r.reply_to = source AND r.finished_at IS NULL AND r.deadline <= now
        ORDER BY r.deadline LIMIT 2 FOR UPDATE SKIP LOCKED
    LOOP
        PERFORM surehook._time_out(request);
    END LOOP;
END $$;
CREATE FUNCTION surehook._try_lock_object(source text, key text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    writer xid;
BEGIN
    SELECT o.xmin INTO writer FROM surehook.inbox_objects o
    WHERE o.source = source AND o.key = key FOR UPDATE SKIP LOCKED;
    IF FOUND THEN
        -- Once is enough. A version for each row of a bulk load would make the load quadratic.
        IF writer <> pg_current_xact_id()::xid THEN
            PERFORM surehook._lock_object(source, key);
        END IF;
        RETURN true;
    END IF;
    INSERT INTO surehook.inbox_objects SELECT source, key
    WHERE NOT EXISTS (SELECT FROM surehook.inbox_objects o WHERE o.source = source AND o.key = key)
    ON CONFLICT DO NOTHING;
    RETURN FOUND;
END $$;
CREATE FUNCTION surehook._unblock(app text, key text) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    head bigint := surehook._outbox_head(app, key);
BEGIN
    UPDATE surehook.outbox o SET state = 'pending', due_at = o.created_at
    WHERE o.id = head AND (o.state = 'blocked') IS TRUE;
END $$;
CREATE FUNCTION surehook.allow_reply(source text, reply_to text, app text) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
BEGIN
    INSERT INTO surehook.reply_routes VALUES (
        surehook._printable('source', source),
        surehook._plain('reply_to', reply_to, '_.-'),
        surehook._plain('app', app, '_.-'))
    ON CONFLICT ON CONSTRAINT reply_routes_pkey DO UPDATE SET app = app;
END $$;
CREATE FUNCTION surehook.claim(source text, lease interval DEFAULT '00:00:30'::interval) RETURNS SETOF surehook.claimed
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
DECLARE
    settings surehook.inbox_sources := surehook._settings(surehook._printable('source', source));
    now timestamptz;
    due record;
    busy text;
    tidied integer := 0;
    head bigint;
    attempts integer;
    taken surehook.inbox;
    payload json;
BEGIN
    IF lease IS NULL OR lease <= '0' OR lease > '7 days' THEN
        PERFORM surehook._refuse('lease', 'must be more than zero, and at most 7 days');
    END IF;
    PERFORM surehook._time_out_overdue(source);
    now := clock_timestamp();
    FOR due IN
        SELECT i.id, i.key FROM surehook.inbox i
        WHERE i.source = source AND i.due_at <= now
        ORDER BY i.due_at, i.id
    LOOP
        CONTINUE WHEN due.key = busy;
        -- After a change of ordering, any number of due rows may have to be blocked. The next
        -- claim goes on from here.
        EXIT WHEN tidied = 1000;
        head := due.id;
        IF settings.ordering <> 'none' AND due.key IS NOT NULL THEN
            IF NOT surehook._try_lock_object(source, due.key) THEN
                busy := due.key;
                CONTINUE;
            END IF;
            head := surehook._advance(settings, due.key);
            IF head IS DISTINCT FROM due.id THEN
                PERFORM surehook._block(due.id);
                tidied := tidied + 1;
            END IF;
        END IF;
        -- A handler that outlasts its lease still has the row locked, and so keeps it.
        SELECT i.attempts INTO attempts FROM surehook.inbox i
        WHERE i.id = head AND (i.due_at <= clock_timestamp()) IS TRUE FOR UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;
        IF attempts >= settings.max_attempts THEN
            UPDATE surehook.inbox i
            SET state = 'parked', due_at = NULL, token = NULL,
                error = CASE WHEN i.token IS NULL THEN i.error
                             ELSE 'its worker died, or let the lease run out' END
            WHERE i.id = head;
            CONTINUE;
        END IF;
        UPDATE surehook.inbox i
        SET attempts = attempts + 1, token = gen_random_uuid(), due_at = clock_timestamp() + lease
        WHERE i.id = head RETURNING * INTO taken;
        payload := surehook._json(taken.body);
        RETURN NEXT (
            taken.id, taken.token, source, taken.event_id, taken.event_type, payload, taken.body,
            coalesce(taken.content_type,
                     CASE WHEN payload IS NULL THEN 'text/plain' ELSE 'application/json' END),
            taken.key, taken.sequence, taken.attempts,
            -- Made of what the sender said, so it also survives a restore and a redelivery.
            left(encode(sha256(convert_to(source || chr(10) || taken.event_id, 'UTF8')), 'hex'), 32),
            taken.kind, taken.correlation_id, taken.reply_to, taken.deadline, taken.created_at
        )::surehook.claimed;
        RETURN;
    END LOOP;
END $$;
CREATE FUNCTION surehook.complete(id bigint, token uuid) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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
CREATE FUNCTION surehook.configure(source text, ordering text DEFAULT NULL::text, first bigint DEFAULT NULL::bigint, max_attempts integer DEFAULT NULL::integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    old surehook.inbox_sources;
BEGIN
    source := surehook._printable('source', source);
    ordering := lower(trim(ordering) COLLATE "C");
    IF ordering NOT IN ('none', 'fifo', 'strict', 'latest') THEN
        PERFORM surehook._refuse('ordering', 'must be none, fifo, strict or latest');
    ELSIF first < 0 THEN
        PERFORM surehook._refuse('first', 'must not be negative');
    ELSIF max_attempts < 1 THEN
        PERFORM surehook._refuse('max_attempts', 'must be at least 1');
    END IF;
    -- Services say the same at every start, and that must not wait for running handlers.
    PERFORM FROM surehook.inbox_sources s
    WHERE (s.source, s.ordering, s.first, s.max_attempts) = (
        source, coalesce(ordering, s.ordering), coalesce(first, s.first),
        coalesce(max_attempts, s.max_attempts));
    IF FOUND THEN
        RETURN;
    END IF;
    PERFORM pg_advisory_xact_lock(1835100525, hashtext(source COLLATE "C"));
    old := surehook._settings(source);
    ordering := coalesce(ordering, old.ordering);
    first := coalesce(first, old.first);
    max_attempts := coalesce(max_attempts, old.max_attempts);
    INSERT INTO surehook.inbox_sources VALUES (source, ordering, first, max_attempts)
    ON CONFLICT ON CONSTRAINT inbox_sources_pkey
    DO UPDATE SET ordering = ordering, first = first, max_attempts = max_attempts;
    IF (ordering, first) <> (old.ordering, old.first) THEN
        -- `claim` blocks again those that must wait under the new rule.
        UPDATE surehook.inbox i SET state = 'pending', due_at = i.created_at
        WHERE i.source = source AND i.state = 'blocked';
        UPDATE surehook.inbox_objects o SET gap_since = NULL
        WHERE o.source = source AND o.gap_since IS NOT NULL;
    END IF;
END $$;
CREATE FUNCTION surehook.fail(id bigint, token uuid, error text, retry_in interval DEFAULT NULL::interval, park boolean DEFAULT false) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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
        due_at = CASE state WHEN 'retrying'
            THEN clock_timestamp() + coalesce(retry_in, surehook._backoff(i.attempts, 3600)) END
    WHERE i.id = id;
    -- A newer snapshot, or a lower number, may have arrived during the attempt.
    PERFORM surehook._advance(settings, held.key);
    RETURN state;
END $$;
CREATE FUNCTION surehook.lock(keys text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION surehook.publish(app text, event_type text, payload text) RETURNS text
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION surehook.publish(app text, event_type text, payload anycompatible, event_id text DEFAULT NULL::text, key text DEFAULT NULL::text, channels text[] DEFAULT NULL::text[], deliver_at timestamp with time zone DEFAULT NULL::timestamp with time zone) RETURNS text
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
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
        -- Receivers would drop a repeat, and the number that it took would be a gap for them.
        INSERT INTO surehook.outbox_ids VALUES (
            surehook._plain('app', app, '_.-'), surehook._printable('event_id', event_id), now())
        ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN
            RETURN event_id;
        END IF;
    END IF;
    RETURN surehook._enqueue(
        app, event_type, surehook._text(payload), coalesce(event_id, gen_random_uuid()::text),
        key, channels, deliver_at);
END $$;
CREATE FUNCTION surehook.receive(source text, event_id text, event_type text, payload anycompatible, key text DEFAULT NULL::text, sequence bigint DEFAULT NULL::bigint, content_type text DEFAULT NULL::text, correlation_id text DEFAULT NULL::text, reply_to text DEFAULT NULL::text, deadline timestamp with time zone DEFAULT NULL::timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    settings surehook.inbox_sources := surehook._settings(surehook._printable('source', source));
    new surehook.inbox;
BEGIN
    new.source := source;
    new.event_id := surehook._printable('event_id', event_id);
    new.event_type := surehook._printable('event_type', event_type);
    IF pg_typeof(payload) = 'bytea'::regtype AND payload IS NOT NULL THEN
        new.body := payload;
    ELSE
        new.body := convert_to(surehook._text(payload), 'UTF8');
    END IF;
    new.key := CASE WHEN key IS NOT NULL THEN surehook._printable('key', key) END;
    new.sequence := sequence;
    new.content_type :=
        CASE WHEN content_type IS NOT NULL THEN surehook._printable('content_type', content_type) END;
    new.correlation_id := CASE
        WHEN correlation_id IS NOT NULL THEN surehook._printable('correlation_id', correlation_id) END;
    new.reply_to := CASE WHEN reply_to IS NOT NULL THEN surehook._printable('reply_to', reply_to) END;
    new.deadline := CASE WHEN deadline IS NOT NULL THEN surehook._instant('deadline', deadline) END;
    new.kind := CASE WHEN reply_to IS NULL THEN 'event' ELSE 'request' END;
    IF sequence < 0 THEN
        PERFORM surehook._refuse('sequence', 'must not be negative');
    ELSIF sequence IS NOT NULL AND key IS NULL THEN
        PERFORM surehook._refuse('sequence', 'needs a key');
    ELSIF sequence IS NULL AND key IS NOT NULL AND settings.ordering IN ('strict', 'latest') THEN
        PERFORM surehook._refuse('sequence', format(
            'is needed with a key, since source %s has ordering %s', source, settings.ordering));
    END IF;
    new.id := surehook._first_sight(source, event_id);
    IF new.id IS NULL THEN
        RETURN false;
    END IF;
    IF correlation_id IS NOT NULL AND reply_to IS NULL THEN
        new := surehook._match_reply(new);
    END IF;
    PERFORM surehook._file(settings, new);
    RETURN true;
END $$;
CREATE FUNCTION surehook.reply(id bigint, event_type text, payload anycompatible) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
DECLARE
    asked record;
    app text;
    subject text := format('inbox row %s', id);
BEGIN
    SELECT i.source, i.state, i.reply_to, i.replied, i.reprocessed,
           coalesce(i.correlation_id, i.event_id) AS request_id
    INTO asked FROM surehook.inbox i WHERE i.id = id FOR UPDATE;
    IF NOT FOUND THEN
        RAISE no_data_found USING MESSAGE = 'there is no ' || subject;
    ELSIF asked.reply_to IS NULL THEN
        PERFORM surehook._refuse(subject, 'is not a request');
    ELSIF asked.state <> 'handled' THEN
        PERFORM surehook._refuse(subject, 'is not being handled: call complete first');
    ELSIF asked.replied AND asked.reprocessed THEN
        RETURN NULL;
    ELSIF asked.replied THEN
        PERFORM surehook._refuse(subject, 'was already answered');
    END IF;
    SELECT r.app INTO app FROM surehook.reply_routes r
    WHERE r.source = asked.source AND r.reply_to = asked.reply_to;
    IF NOT FOUND THEN
        PERFORM surehook._refuse('reply_to', format(
            '%s is not allowed for source %s: see surehook.allow_reply', asked.reply_to, asked.source));
    END IF;
    UPDATE surehook.inbox i SET replied = true WHERE i.id = id;
    RETURN surehook._enqueue(
        app, event_type, surehook._text(payload), gen_random_uuid()::text,
        correlation_id => asked.request_id);
END $$;
CREATE FUNCTION surehook.request(app text, event_type text, payload anycompatible, reply_to text, deadline timestamp with time zone, key text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    id text := gen_random_uuid();
BEGIN
    PERFORM surehook._enqueue(
        app, event_type, surehook._text(payload), id, key, correlation_id => id,
        reply_to => surehook._plain('reply_to', reply_to, '_.-'),
        deadline => surehook._instant('deadline', deadline));
    INSERT INTO surehook.outbox_requests (id, created_at, deadline, state, app, event_type, key, reply_to)
    VALUES (id, clock_timestamp(), deadline, 'waiting', app, event_type, key, reply_to);
    RETURN id;
END $$;
CREATE FUNCTION surehook.revoke_reply(source text, reply_to text) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
BEGIN
    DELETE FROM surehook.reply_routes r WHERE r.source = source AND r.reply_to = reply_to;
END $$;
CREATE FUNCTION surehook.version() RETURNS integer
    LANGUAGE sql
    AS $$SELECT 1$$;
CREATE TABLE surehook.inbox_ids (
    id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE surehook.inbox_ids ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME surehook.inbox_ids_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE surehook.inbox_objects (
    source text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    last_sequence bigint,
    head_id bigint,
    gap_since timestamp with time zone
)
WITH (fillfactor='80');
CREATE TABLE surehook.key_locks (
    key text NOT NULL COLLATE pg_catalog."C",
    locked_at timestamp with time zone NOT NULL
)
WITH (fillfactor='80');
CREATE TABLE surehook.outbox (
    id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    due_at timestamp with time zone,
    finished_at timestamp with time zone,
    deliver_at timestamp with time zone,
    deadline timestamp with time zone,
    sequence bigint,
    token uuid,
    attempts integer NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    app text NOT NULL COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    event_type text NOT NULL COLLATE pg_catalog."C",
    channels text[],
    correlation_id text COLLATE pg_catalog."C",
    reply_to text COLLATE pg_catalog."C",
    error text,
    payload text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', vacuum_index_cleanup='on');
ALTER TABLE surehook.outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME surehook.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE surehook.outbox_ids (
    app text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE surehook.outbox_keys (
    app text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    last_sequence bigint NOT NULL
)
WITH (fillfactor='80');
CREATE TABLE surehook.reply_routes (
    source text NOT NULL COLLATE pg_catalog."C",
    reply_to text NOT NULL COLLATE pg_catalog."C",
    app text NOT NULL COLLATE pg_catalog."C"
);
INSERT INTO surehook.inbox VALUES (2, '2080-01-01 12:00:01.808307+00', NULL, NULL, NULL, 3, 3, NULL, 0, false, false, 'blocked', 'event', 'bank', 'account', 'three', 'moved', NULL, NULL, NULL, NULL, '\x7b22c3a9223a20332e307d');
INSERT INTO surehook.inbox VALUES (1, '2080-01-01 12:00:01.794362+00', NULL, '2080-01-01 12:00:01.824094+00', NULL, 1, 1, NULL, 1, false, false, 'handled', 'event', 'bank', 'account', 'one', 'moved', NULL, NULL, NULL, NULL, '\x7b7d');
INSERT INTO surehook.inbox VALUES (3, '2080-01-01 12:00:01.835237+00', NULL, NULL, NULL, NULL, -1, NULL, 1, false, false, 'parked', 'event', 'mail', NULL, 'parked', 'sent', NULL, NULL, NULL, 'for good', '\x7b7d');
INSERT INTO surehook.inbox VALUES (4, '2080-01-01 12:00:01.85909+00', '2080-01-01 12:10:01.872123+00', NULL, NULL, NULL, -1, NULL, 1, false, false, 'retrying', 'event', 'mail', NULL, 'failed', 'sent', NULL, NULL, NULL, 'for now', '\x706c61696e2074657874');
INSERT INTO surehook.inbox VALUES (5, '2080-01-01 12:00:01.882421+00', '2080-01-01 12:20:01.893312+00', NULL, NULL, NULL, -1, '584e8810-89a3-4d87-99ac-fccaa8322b49', 1, false, false, 'pending', 'event', 'mail', NULL, 'abandoned', 'sent', NULL, NULL, NULL, NULL, '\x7b7d');
INSERT INTO surehook.inbox_ids OVERRIDING SYSTEM VALUE VALUES (1, '2080-01-01 12:00:01.788784+00', 'bank', 'one');
INSERT INTO surehook.inbox_ids OVERRIDING SYSTEM VALUE VALUES (2, '2080-01-01 12:00:01.803183+00', 'bank', 'three');
INSERT INTO surehook.inbox_ids OVERRIDING SYSTEM VALUE VALUES (3, '2080-01-01 12:00:01.830209+00', 'mail', 'parked');
INSERT INTO surehook.inbox_ids OVERRIDING SYSTEM VALUE VALUES (4, '2080-01-01 12:00:01.8538+00', 'mail', 'failed');
INSERT INTO surehook.inbox_ids OVERRIDING SYSTEM VALUE VALUES (5, '2080-01-01 12:00:01.877337+00', 'mail', 'abandoned');
INSERT INTO surehook.inbox_objects VALUES ('bank', 'account', 1, NULL, '2080-01-01 12:00:01.825189+00');
INSERT INTO surehook.inbox_sources VALUES ('bank', 'strict', 1, 10);
INSERT INTO surehook.outbox OVERRIDING SYSTEM VALUE VALUES (1, '2080-01-01 12:00:01.753531+00', '2080-01-01 12:00:01.753531+00', NULL, NULL, NULL, 1, NULL, 0, 'pending', 'acme', 'order-1', 'first', 'order.paid', '{eu}', NULL, NULL, NULL, '{"n": 1.0}');
INSERT INTO surehook.outbox OVERRIDING SYSTEM VALUE VALUES (2, '2080-01-01 12:00:01.763188+00', '2080-01-01 12:00:01.763188+00', NULL, NULL, NULL, 2, NULL, 0, 'pending', 'acme', 'order-1', 'second', 'order.paid', NULL, NULL, NULL, NULL, '{"n": 2}');
INSERT INTO surehook.outbox OVERRIDING SYSTEM VALUE VALUES (3, '2080-01-01 12:00:01.772475+00', '2080-01-01 12:00:01.772475+00', NULL, NULL, '2080-01-01 12:30:01.768477+00', NULL, NULL, 0, 'pending', 'bank', NULL, 'fec418d5-3146-4237-a5af-331a1ad64c6d', 'quote', NULL, 'fec418d5-3146-4237-a5af-331a1ad64c6d', 'answers', NULL, '{}');
INSERT INTO surehook.outbox_ids VALUES ('acme', 'first', '2080-01-01 12:00:01.748696+00');
INSERT INTO surehook.outbox_ids VALUES ('acme', 'second', '2080-01-01 12:00:01.758987+00');
INSERT INTO surehook.outbox_keys VALUES ('acme', 'order-1', 2);
INSERT INTO surehook.outbox_requests VALUES ('fec418d5-3146-4237-a5af-331a1ad64c6d', '2080-01-01 12:00:01.773144+00', '2080-01-01 12:30:01.768477+00', NULL, 'waiting', 'bank', 'quote', NULL, 'answers');
SELECT pg_catalog.setval('surehook.inbox_ids_id_seq', 5, true);
SELECT pg_catalog.setval('surehook.outbox_id_seq', 3, true);
ALTER TABLE ONLY surehook.inbox_ids
    ADD CONSTRAINT inbox_ids_pkey PRIMARY KEY (source, event_id);
ALTER TABLE ONLY surehook.inbox_objects
    ADD CONSTRAINT inbox_objects_pkey PRIMARY KEY (source, key);
ALTER TABLE ONLY surehook.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook.inbox_sources
    ADD CONSTRAINT inbox_sources_pkey PRIMARY KEY (source);
ALTER TABLE ONLY surehook.key_locks
    ADD CONSTRAINT key_locks_pkey PRIMARY KEY (key);
ALTER TABLE ONLY surehook.outbox_ids
    ADD CONSTRAINT outbox_ids_pkey PRIMARY KEY (app, event_id);
ALTER TABLE ONLY surehook.outbox_keys
    ADD CONSTRAINT outbox_keys_pkey PRIMARY KEY (app, key);
ALTER TABLE ONLY surehook.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook.outbox_requests
    ADD CONSTRAINT outbox_requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook.reply_routes
    ADD CONSTRAINT reply_routes_pkey PRIMARY KEY (source, reply_to);
CREATE INDEX inbox_by_object ON surehook.inbox USING btree (source, key, turn, id) WHERE ((finished_at IS NULL) AND (key IS NOT NULL));
CREATE INDEX inbox_by_state ON surehook.inbox USING btree (source, state, id) WHERE (state = ANY (ARRAY['pending'::text, 'retrying'::text, 'blocked'::text, 'parked'::text]));
CREATE INDEX inbox_due ON surehook.inbox USING btree (source, due_at, id) WHERE (due_at IS NOT NULL);
CREATE INDEX inbox_objects_gaps ON surehook.inbox_objects USING btree (source, gap_since) WHERE (gap_since IS NOT NULL);
CREATE INDEX outbox_by_key ON surehook.outbox USING btree (app, key, sequence) WHERE ((finished_at IS NULL) AND (key IS NOT NULL));
CREATE INDEX outbox_requests_timed_out ON surehook.outbox_requests USING btree (id) WHERE (state = 'timed_out'::text);
CREATE INDEX outbox_requests_waiting ON surehook.outbox_requests USING btree (reply_to, deadline) WHERE (finished_at IS NULL);
CREATE INDEX outbox_unfinished ON surehook.outbox USING btree (due_at) WHERE (finished_at IS NULL);
