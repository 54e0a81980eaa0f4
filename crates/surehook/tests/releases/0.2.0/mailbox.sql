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
	received_at timestamp with time zone,
	origin text,
	traceparent text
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
    began timestamptz := clock_timestamp();
    entries bigint := pg_stat_get_xact_tuples_returned('surehook.inbox_by_object'::regclass);
    begins_start boolean;
    passed bigint;
    late record;
    lowest bigint;
    head bigint;
    turn bigint;
    gap boolean;
BEGIN
    IF settings.ordering = 'none' OR key IS NULL THEN
        RETURN NULL;
    END IF;
    object := surehook._object(source, key);
    -- A claimed row keeps its turn for its lease, whatever has arrived since.
    PERFORM FROM surehook.inbox i
    WHERE i.id = object.head_id AND (i.token IS NOT NULL AND i.due_at > clock_timestamp()) IS TRUE;
    IF FOUND THEN
        RETURN object.head_id;
    END IF;
    IF (object.start_expires_at > began) IS NOT TRUE THEN
        SELECT -1, 0, NULL INTO object.start_turn, object.start_id, object.start_expires_at;
    END IF;
    passed := CASE settings.ordering
        WHEN 'strict' THEN greatest(object.last_sequence, settings.first - 1)
        WHEN 'latest' THEN object.last_sequence
    END;
    IF passed >= 0 THEN
        FOR late IN
            SELECT i.id, i.turn FROM surehook.inbox i
            WHERE i.source = source AND coalesce(i.scoped_key, i.key) = key AND i.finished_at IS NULL
              AND i.turn BETWEEN greatest(object.start_turn, 0) AND passed
        LOOP
            IF settings.ordering = 'latest' OR late.turn < settings.first
                OR late.turn <@ ANY (object.skipped_gaps)
            THEN
                UPDATE surehook.inbox i
                SET state = 'skipped', finished_at = clock_timestamp(), due_at = NULL, token = NULL,
                    error = 'its object was already at number ' || passed
                WHERE i.id = late.id;
            ELSE
                -- No operator skipped this number, so the row is a new event that must not be lost.
                -- It is parked at the front of its object, and later numbers wait for it.
                UPDATE surehook.inbox i
                SET state = 'parked', turn = -1, due_at = NULL, token = NULL,
                    error = format('its object was already at number %s, as when its sender is '
                        'restored from a backup: retry the row to handle it, or skip it', passed)
                WHERE i.id = late.id;
                SELECT -1, 0 INTO object.start_turn, object.start_id;
            END IF;
        END LOOP;
    END IF;
    -- Arrivals do not wait for the lock, so an outdated one may have committed since that loop.
    -- It is due, and the next claim deals with it.
    SELECT i.id, i.turn INTO lowest, turn FROM surehook.inbox i
    WHERE i.source = source AND coalesce(i.scoped_key, i.key) = key AND i.finished_at IS NULL
      AND (i.turn, i.id) >= (object.start_turn, object.start_id)
      AND (i.turn BETWEEN 0 AND passed) IS NOT TRUE
    ORDER BY i.turn, i.id LIMIT 1;
    IF object.start_expires_at IS NULL AND lowest IS NOT NULL THEN
        object.start_expires_at := surehook._start_expiry(
            began, pg_stat_get_xact_tuples_returned('surehook.inbox_by_object'::regclass) - entries);
        begins_start := object.start_expires_at IS NOT NULL;
    END IF;
    head := lowest;
    gap := (settings.ordering = 'strict' AND turn >= 0 AND turn - 1 > passed) IS TRUE;
    IF gap THEN
        head := NULL;
    ELSIF settings.ordering = 'latest' AND turn >= 0 THEN
        SELECT i.id INTO head FROM surehook.inbox i
        WHERE i.source = source AND coalesce(i.scoped_key, i.key) = key AND i.finished_at IS NULL
        ORDER BY i.turn DESC, i.id DESC LIMIT 1;
    END IF;
    IF head IS DISTINCT FROM object.head_id OR gap <> (object.gap_since IS NOT NULL) OR begins_start THEN
        PERFORM surehook._block(nullif(object.head_id, head));
        UPDATE surehook.inbox i
        SET state = 'pending', due_at = surehook._due_again('inbox ' || source, i.created_at)
        WHERE i.id = head AND (i.state = 'blocked') IS TRUE;
        UPDATE surehook.inbox_objects o
        SET head_id = head,
            gap_since = CASE WHEN gap THEN coalesce(o.gap_since, clock_timestamp()) END,
            start_turn = coalesce(turn, object.start_turn),
            start_id = coalesce(lowest, object.start_id),
            start_expires_at = object.start_expires_at
        WHERE o.source = source AND o.key = key AND o.version = object.version;
    END IF;
    RETURN head;
END $$;
CREATE FUNCTION surehook._attach(server text) RETURNS TABLE(mailbox text, bound_server text, location text, mark bigint, silent boolean, unused boolean)
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
BEGIN
    INSERT INTO surehook.binding (server) SELECT server
    WHERE NOT EXISTS (SELECT FROM surehook.binding) ON CONFLICT ON CONSTRAINT binding_pkey DO NOTHING;
    PERFORM surehook._mailbox_id();
    RETURN QUERY
        SELECT i.id, b.server, b.location, b.mark, surehook._is_silent(b.seen_at), b.seen_at IS NULL
        FROM surehook.identity i, surehook.binding b;
END $$;
CREATE FUNCTION surehook._backoff(failures integer, cap_seconds integer) RETURNS interval
    LANGUAGE sql
    AS $$
    SELECT make_interval(secs => least(2 ^ least(failures - 1, 30), cap_seconds) * (1 - random() / 2))
$$;
CREATE FUNCTION surehook._begin_attempt(id bigint, token uuid, seconds double precision) RETURNS void
    LANGUAGE plpgsql
    AS $_$
BEGIN
    PERFORM surehook._limit_transaction(seconds);
    PERFORM surehook.complete(id, token);
    EXECUTE $cursor$
        DECLARE surehook_attempt NO SCROLL CURSOR WITH HOLD FOR
        SELECT surehook._refuse('a handler', 'must not commit: its worker does when it returns')
    $cursor$;
END $_$;
CREATE FUNCTION surehook._bind(name text) RETURNS void
    LANGUAGE plpgsql
    AS $_$
#variable_conflict use_variable
BEGIN
    name := lower(btrim(name, E' \t\r\n') COLLATE "C");
    IF name !~ '^[0-9a-f]{32}-[0-9a-f]{8}$' THEN
        PERFORM surehook._refuse(
            'server', 'must be as the refused server gives it, in its log and its console');
    END IF;
    PERFORM surehook._lock_outbox();
    -- Raising the mark puts every copy of that database behind. Only the copy in this location may then
    -- rewind, which sends it the rows that another copy has taken.
    UPDATE surehook.binding b SET location = right(name, 8), mark = b.mark + 1, seen_at = NULL
    WHERE b.server = left(name, 32);
    IF NOT FOUND THEN
        DELETE FROM surehook.binding;
        DELETE FROM surehook.outbox_receipts;
        INSERT INTO surehook.binding (server, location)
        SELECT left(name, 32), right(name, 8) WHERE name IS NOT NULL;
    END IF;
END $_$;
CREATE FUNCTION surehook._block(id bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
BEGIN
    UPDATE surehook.inbox i SET state = 'blocked', due_at = NULL, token = NULL
    WHERE i.id = id AND (i.due_at IS NOT NULL) IS TRUE;
END $$;
CREATE FUNCTION surehook._cause(error text, event_id text, key text, event_type text, body bytea) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    line text COLLATE "C" := substring(error COLLATE "C" FROM '[^[:cntrl:]]+');
    payload text COLLATE "C" := replace(encode(substring(body FOR 4096), 'escape'), '" :', '":');
    word text;
BEGIN
    line := regexp_replace(line, '[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+', '*', 'g');
    line := left(regexp_replace(line, '([A-Za-z0-9_-]*[0-9]|\m[a-z]+_[a-z]*[A-Z])[A-Za-z0-9_-]*', '*', 'g'), 400);
    FOR word IN
        SELECT one FROM regexp_split_to_table(line, '[^A-Za-z_-]+') one
        WHERE one IN (event_id, key)
            OR (length(one) > 2 AND one <> event_type AND strpos(payload, '"' || one || '"') > 0
                AND strpos(payload, '"' || one || '":') = 0)
    LOOP
        line := regexp_replace(line, '(?<![A-Za-z_-])' || word || '(?![A-Za-z_-])', '*', 'g');
    END LOOP;
    RETURN coalesce(left(line, 200), '*');
END $$;
CREATE FUNCTION surehook._check_server(server text) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    bound text := (SELECT b.server FROM surehook.binding b);
BEGIN
    IF bound IS NOT NULL AND server IS NULL THEN
        RAISE 'this mailbox belongs to the Surehook server database %. To send its outbox without '
            'that server, run `surehook mailbox unbind --database URL`', bound USING ERRCODE = 'SH002';
    ELSIF bound <> server THEN
        RAISE 'this mailbox belongs to another server database, %', bound USING ERRCODE = 'SH002';
    END IF;
END $$;
CREATE TABLE surehook.scan_starts (
    queue text NOT NULL COLLATE pg_catalog."C",
    id bigint NOT NULL,
    due_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    sequence bigint
);
CREATE FUNCTION surehook._choose_from(start surehook.scan_starts, max_rows integer, max_bytes bigint, early boolean, OUT ids bigint[], OUT more boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION surehook._claim_for_worker(source text, seconds double precision) RETURNS SETOF surehook.claimed
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM surehook._limit_transaction(greatest(seconds, 1));
    PERFORM set_config('synchronous_commit', 'off', true);
    RETURN QUERY SELECT * FROM surehook.claim_many(
        source, 1, least(make_interval(secs => seconds + 2), interval '7 days'));
END $$;
CREATE FUNCTION surehook._claim_from(start surehook.scan_starts, settings surehook.inbox_sources, wanted integer, lease interval) RETURNS SETOF surehook.claimed
    LANGUAGE plpgsql
    AS $$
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
    body bytea NOT NULL,
    origin text COLLATE pg_catalog."C",
    scoped_key text COLLATE pg_catalog."C",
    traceparent text,
    failures jsonb,
    reported_cause text COLLATE pg_catalog."C",
    erased_at timestamp with time zone
)
WITH (autovacuum_vacuum_scale_factor='0.02', vacuum_index_cleanup='on');
ALTER TABLE ONLY surehook.inbox ALTER COLUMN error SET STATISTICS 0;
ALTER TABLE ONLY surehook.inbox ALTER COLUMN body SET STATISTICS 0;
ALTER TABLE ONLY surehook.inbox ALTER COLUMN failures SET STATISTICS 0;
ALTER TABLE ONLY surehook.inbox ALTER COLUMN reported_cause SET STATISTICS 0;
CREATE FUNCTION surehook._claimed(taken surehook.inbox) RETURNS surehook.claimed
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION surehook._confirm(server text, location text, mailbox text, mark bigint, row_ids bigint[], message_ids text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
BEGIN
    UPDATE surehook.binding b SET mark = greatest(b.mark, mark), seen_at = clock_timestamp()
    WHERE (b.server, b.location) = (server, location) AND mailbox = (SELECT i.id FROM surehook.identity i);
    IF NOT FOUND THEN
        RAISE 'this mailbox has just been moved, or made a new origin' USING ERRCODE = 'SH002';
    ELSIF cardinality(row_ids) > 0 THEN
        INSERT INTO surehook.outbox_receipts VALUES (mark, clock_timestamp(), row_ids, message_ids);
    END IF;
END $$;
CREATE FUNCTION surehook._continues(new surehook.inbox, origin text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    plain surehook.inbox_objects := surehook._object(new.source, new.key);
    continued_by text;
BEGIN
    IF plain.key IS NULL OR plain.continued_by IS NOT NULL THEN
        RETURN (plain.continued_by = origin) IS TRUE;
    ELSIF new.sequence <= 1 AND (new.sequence <= plain.last_sequence OR EXISTS (
        SELECT FROM surehook.inbox i
        WHERE i.source = new.source AND coalesce(i.scoped_key, i.key) = new.key
          AND i.finished_at IS NULL AND i.turn = new.sequence
    )) OR (surehook._object(new.source, surehook._scoped(new.key, origin))).key IS NOT NULL THEN
        RETURN false;
    END IF;
    PERFORM surehook._lock_object(new.source, new.key);
    UPDATE surehook.inbox_objects o SET continued_by = coalesce(o.continued_by, origin)
    WHERE o.source = new.source AND o.key = new.key
    RETURNING o.continued_by INTO continued_by;
    RETURN continued_by = origin;
END $$;
CREATE FUNCTION surehook._due_again(queue text, created_at timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN CASE
        WHEN created_at < (surehook._scan_start(queue)).due_at THEN clock_timestamp() ELSE created_at END;
END $$;
CREATE FUNCTION surehook._end_attempt() RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    guard refcursor := 'surehook_attempt';
BEGIN
    CLOSE guard;
EXCEPTION WHEN invalid_cursor_name THEN
    PERFORM surehook._refuse('a handler', 'must not end its transaction: return, or raise an error');
END $$;
CREATE FUNCTION surehook._enqueue(app text, event_type text, payload text, event_id text, key text DEFAULT NULL::text, channels text[] DEFAULT NULL::text[], deliver_at timestamp with time zone DEFAULT NULL::timestamp with time zone, correlation_id text DEFAULT NULL::text, reply_to text DEFAULT NULL::text, deadline timestamp with time zone DEFAULT NULL::timestamp with time zone, tags text[] DEFAULT NULL::text[], traceparent text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION surehook._erase_inbox(id bigint) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
DECLARE
    state text;
BEGIN
    SELECT i.state INTO state FROM surehook.inbox i WHERE i.id = id FOR UPDATE;
    PERFORM surehook._expect_erasable('inbox', id, state);
    UPDATE surehook.inbox i
    SET body = '', error = NULL, reported_cause = NULL,
        failures = (SELECT jsonb_agg(failure - 'error') FROM jsonb_array_elements(i.failures) failure),
        erased_at = coalesce(i.erased_at, clock_timestamp())
    WHERE i.id = id;
END $$;
CREATE FUNCTION surehook._erase_outbox(id bigint) RETURNS void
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
    PERFORM surehook._expect_erasable('outbox', id, (SELECT o.state FROM surehook.outbox o WHERE o.id = id));
    UPDATE surehook.outbox o
    SET payload = '', error = NULL, erased_at = coalesce(o.erased_at, clock_timestamp())
    WHERE o.id = id;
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
CREATE FUNCTION surehook._expect_erasable(box text, id bigint, state text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF state IN ('pending', 'retrying', 'blocked', 'parked') THEN
        PERFORM surehook._refuse(
            format('%s row %s', box, id), format('is still %s: skip it first, or let it finish', state));
    END IF;
    PERFORM surehook._expect(box, id, state, true);
END $$;
CREATE FUNCTION surehook._file(settings surehook.inbox_sources, new surehook.inbox) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    object text := coalesce(new.scoped_key, new.key);
    head bigint;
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
        new.state := CASE WHEN surehook._try_lock_object(new.source, object, new.turn, new.id)
            THEN 'blocked' ELSE 'pending' END;
    END IF;
    new.due_at := CASE new.state WHEN 'pending' THEN new.created_at END;
    INSERT INTO surehook.inbox SELECT new.*;
    IF new.state = 'blocked' THEN
        -- Choose the head again, unless the present one is due: `claim` is then about to do so.
        head := (surehook._object(new.source, object)).head_id;
        IF (SELECT i.due_at <= new.created_at FROM surehook.inbox i WHERE i.id = head) IS NOT TRUE THEN
            PERFORM surehook._advance(settings, object);
        END IF;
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
    ON CONFLICT ON CONSTRAINT inbox_ids_pkey DO NOTHING RETURNING seen.id INTO id;
    RETURN id;
END $$;
CREATE FUNCTION surehook._first_use(key text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    expired timestamptz := clock_timestamp() - interval '24 hours';
BEGIN
    INSERT INTO surehook.command_keys AS k VALUES (surehook._printable('key', key), clock_timestamp())
    ON CONFLICT ON CONSTRAINT command_keys_pkey
    DO UPDATE SET used_at = excluded.used_at WHERE k.used_at < expired;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    DELETE FROM surehook.command_keys k WHERE k.key = ANY (ARRAY(
        SELECT stale.key FROM surehook.command_keys stale WHERE stale.used_at < expired
        LIMIT 100 FOR UPDATE SKIP LOCKED));
    RETURN true;
END $$;
CREATE FUNCTION surehook._follow(server text, location text, mark bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
BEGIN
    UPDATE surehook.binding b SET location = location, seen_at = clock_timestamp()
    WHERE b.server = server AND b.mark = mark AND surehook._is_silent(b.seen_at);
END $$;
CREATE FUNCTION surehook._forget_key_starts() RETURNS void
    LANGUAGE sql
    AS $$DELETE FROM surehook.scan_starts WHERE sequence IS NOT NULL$$;
CREATE FUNCTION surehook._head_start(queue text) RETURNS surehook.scan_starts
    LANGUAGE sql
    AS $$ SELECT (queue, NULL, '-infinity', NULL, NULL)::surehook.scan_starts $$;
CREATE FUNCTION surehook._instant(argument text, value timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF value IS NULL OR value NOT BETWEEN '1970-01-01Z' AND '9999-01-01Z' THEN
        PERFORM surehook._refuse(argument, 'must be a time from 1970 to 9998');
    END IF;
    RETURN value;
END $$;
CREATE FUNCTION surehook._is_case_of(cause text, known text) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT regexp_replace(cause COLLATE "C", '[A-Za-z0-9_-]+', '*', 'g')
            = regexp_replace(known COLLATE "C", '[A-Za-z0-9_-]+', '*', 'g')
        AND NOT EXISTS (
            SELECT FROM unnest(regexp_split_to_array(cause COLLATE "C", '[^A-Za-z0-9_*-]+'),
                               regexp_split_to_array(known COLLATE "C", '[^A-Za-z0-9_*-]+')) words (new, old)
            WHERE old NOT IN (new, '*'))
$$;
CREATE FUNCTION surehook._is_deferred(due_at timestamp with time zone, deliver_at timestamp with time zone) RETURNS boolean
    LANGUAGE sql
    AS $$SELECT (due_at = deliver_at AND deliver_at > clock_timestamp()) IS TRUE$$;
CREATE FUNCTION surehook._is_silent(seen_at timestamp with time zone) RETURNS boolean
    LANGUAGE sql
    AS $$ SELECT (seen_at > clock_timestamp() - interval '10 seconds') IS NOT TRUE $$;
CREATE FUNCTION surehook._json(body bytea) RETURNS json
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN convert_from(body, 'UTF8')::json;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END $$;
CREATE FUNCTION surehook._limit_transaction(seconds double precision) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    millis text := ceil(seconds * 1000)::bigint;
BEGIN
    PERFORM set_config('statement_timeout', millis, true),
        set_config('idle_in_transaction_session_timeout', millis, true),
        CASE current_setting('synchronous_commit')
            WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END;
END $$;
CREATE FUNCTION surehook._lock_object(source text, key text, turn bigint DEFAULT '-1'::integer, id bigint DEFAULT 0) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
BEGIN
    -- The update matches nothing, but it locks the row that is there.
    INSERT INTO surehook.inbox_locks AS l VALUES (source, key)
    ON CONFLICT ON CONSTRAINT inbox_locks_pkey DO UPDATE SET key = l.key WHERE false;
    PERFORM surehook._raise_version(source, key, turn, id);
END $$;
CREATE FUNCTION surehook._lock_outbox() RETURNS void
    LANGUAGE sql
    AS $$SELECT pg_advisory_xact_lock(1835100524, 2)$$;
CREATE FUNCTION surehook._lock_row(id bigint, token uuid DEFAULT NULL::uuid) RETURNS TABLE(source text, key text, sequence bigint, state text, attempts integer)
    LANGUAGE plpgsql
    AS $$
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
        WHERE i.source = source AND coalesce(i.scoped_key, i.key) = key AND i.finished_at IS NULL
        ORDER BY i.turn LIMIT 1);
END $$;
CREATE FUNCTION surehook._mailbox_id() RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO surehook.identity (single) SELECT true
    WHERE NOT EXISTS (SELECT FROM surehook.identity) ON CONFLICT ON CONSTRAINT identity_pkey DO NOTHING;
    RETURN (SELECT id FROM surehook.identity);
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
    -- Rows with no number are handled in the order of their ids. Give the reply a new id, so that it
    -- comes after the timeout.
    IF request.state = 'timed_out' THEN
        UPDATE surehook.inbox_ids seen SET id = DEFAULT
        WHERE seen.source = new.source AND seen.event_id = surehook._scoped(new.event_id, new.origin)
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
CREATE FUNCTION surehook._new_origin() RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    under_way bigint;
BEGIN
    PERFORM surehook._lock_outbox();
    LOCK TABLE surehook.outbox_keys, surehook.outbox IN EXCLUSIVE MODE;
    SELECT count(*) INTO under_way FROM surehook.outbox o
    WHERE o.finished_at IS NULL AND o.due_at IS NOT NULL
      AND NOT surehook._is_deferred(o.due_at, o.deliver_at);
    IF under_way > 0 THEN
        PERFORM surehook._refuse('the outbox', format(
            'has %s rows on their way, which their receivers may have already: '
            'let a relay send them, and try again', under_way));
    END IF;
    UPDATE surehook.outbox o
    SET sequence = CASE WHEN o.key IS NOT NULL THEN renumbered.sequence END,
        state = 'pending', due_at = o.created_at, attempts = 0, error = NULL, message_id = NULL
    FROM (
        SELECT id, row_number() OVER (PARTITION BY app, key ORDER BY sequence) AS sequence
        FROM surehook.outbox WHERE finished_at IS NULL
    ) renumbered
    WHERE o.id = renumbered.id;
    PERFORM surehook._forget_key_starts();
    DELETE FROM surehook.outbox_keys;
    INSERT INTO surehook.outbox_keys (app, key, last_sequence)
    SELECT app, key, count(*) FROM surehook.outbox
    WHERE finished_at IS NULL AND key IS NOT NULL GROUP BY app, key;
    UPDATE surehook.identity SET id = DEFAULT, first_row = 0 WHERE single;
    UPDATE surehook.binding SET mark = 0 WHERE single;
    DELETE FROM surehook.outbox_receipts;
    RETURN surehook._mailbox_id();
END $$;
CREATE FUNCTION surehook._note_abandoned(id bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    error CONSTANT text := 'its worker died, or let the lease run out';
BEGIN
    UPDATE surehook.inbox i
    SET error = error, failures = surehook._with_failure(i.failures, i.attempts, i.due_at, error)
    WHERE i.id = id;
END $$;
CREATE FUNCTION surehook._note_scan(start surehook.scan_starts, began timestamp with time zone, dead bigint, reached timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    expires_at timestamptz := surehook._start_expiry(began, dead);
BEGIN
    IF expires_at IS NULL THEN
        RETURN;
    END IF;
    reached := least(reached, date_trunc('second', clock_timestamp()) - interval '1 second');
    IF start.id IS NULL THEN
        start.expires_at := expires_at;
        DELETE FROM surehook.scan_starts d WHERE d.queue = start.queue AND d.id = ANY (ARRAY(
            SELECT s.id FROM surehook.scan_starts s WHERE s.queue = start.queue FOR UPDATE SKIP LOCKED));
    ELSIF reached <= start.due_at THEN
        RETURN;
    END IF;
    INSERT INTO surehook.scan_starts (queue, due_at, expires_at)
    VALUES (start.queue, reached, start.expires_at);
END $$;
CREATE TABLE surehook.inbox_objects (
    source text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    last_sequence bigint,
    head_id bigint,
    gap_since timestamp with time zone,
    continued_by text,
    skipped_gaps int8range[],
    version bigint DEFAULT 0 NOT NULL,
    start_turn bigint,
    start_id bigint,
    start_expires_at timestamp with time zone
)
WITH (fillfactor='80');
CREATE FUNCTION surehook._object(source text, key text) RETURNS surehook.inbox_objects
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    object surehook.inbox_objects;
BEGIN
    SELECT * INTO object FROM surehook.inbox_objects o WHERE o.source = source AND o.key = key
    ORDER BY o.version DESC LIMIT 1;
    RETURN object;
END $$;
CREATE FUNCTION surehook._open_causes() RETURNS text[]
    LANGUAGE plpgsql
    AS $$
DECLARE
    causes text[] := '{}';
    latest text := '';
BEGIN
    LOOP
        SELECT i.reported_cause INTO latest FROM surehook.inbox i
        WHERE i.state = 'parked' AND i.reported_cause > latest ORDER BY i.reported_cause LIMIT 1;
        EXIT WHEN NOT FOUND;
        causes := causes || latest;
    END LOOP;
    RETURN causes;
END $$;
CREATE FUNCTION surehook._outbox_head(app text, key text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    queue text := 'outbox ' || app || ' ' || key;
    start surehook.scan_starts := surehook._scan_start(queue);
    by_key CONSTANT regclass := 'surehook.outbox_by_key'::regclass;
    entries bigint := pg_stat_get_xact_tuples_returned(by_key);
    lowest record;
BEGIN
    SELECT o.id, o.sequence, surehook._is_deferred(o.due_at, o.deliver_at) AS deferred INTO lowest
    FROM surehook.outbox o
    WHERE o.app = app AND o.key = key AND o.finished_at IS NULL
      AND o.sequence >= coalesce(start.sequence, 0)
    ORDER BY o.sequence LIMIT 1;
    IF FOUND AND pg_stat_get_xact_tuples_returned(by_key) - entries >= 300
        AND lowest.sequence IS DISTINCT FROM start.sequence
    THEN
        DELETE FROM surehook.scan_starts s WHERE s.queue = queue AND s.id >= coalesce(start.id, 0);
        INSERT INTO surehook.scan_starts (queue, due_at, expires_at, sequence)
        VALUES (queue, '-infinity', coalesce(start.expires_at, clock_timestamp() + '1 minute'),
                lowest.sequence);
    END IF;
    IF lowest.deferred THEN
        RETURN (
            SELECT o.id FROM surehook.outbox o
            WHERE o.app = app AND o.key = key AND o.finished_at IS NULL AND o.sequence > lowest.sequence
              AND NOT surehook._is_deferred(o.due_at, o.deliver_at)
            ORDER BY o.sequence LIMIT 1);
    END IF;
    RETURN lowest.id;
END $$;
CREATE FUNCTION surehook._pass(settings surehook.inbox_sources, key text, sequence bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    version bigint := (surehook._object(settings.source, key)).version;
BEGIN
    UPDATE surehook.inbox_objects o SET last_sequence = greatest(o.last_sequence, sequence)
    WHERE o.source = settings.source AND o.key = key AND o.version = version;
    PERFORM surehook._advance(settings, key);
END $$;
CREATE FUNCTION surehook._plain(argument text, value text, signs text, max_bytes integer DEFAULT 256) RETURNS text
    LANGUAGE sql
    AS $$
    SELECT CASE
        WHEN octet_length(value) BETWEEN 1 AND max_bytes
            AND value COLLATE "C"
                !~ ('[^A-Za-z0-9' || replace(replace(signs, E'\\', E'\\\\'), ']', E'\\]') || ']')
            THEN value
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
    ), receipts AS (
        DELETE FROM surehook.outbox_receipts WHERE mark = ANY (ARRAY(
            SELECT mark FROM surehook.outbox_receipts WHERE created_at < now() - older_than
            ORDER BY mark LIMIT batch FOR UPDATE SKIP LOCKED))
    ), scan_starts AS (
        DELETE FROM surehook.scan_starts WHERE (queue, id) IN (
            SELECT queue, id FROM surehook.scan_starts WHERE expires_at < now()
            LIMIT batch FOR UPDATE SKIP LOCKED)
    ), inbox AS (
        DELETE FROM surehook.inbox WHERE id = ANY (ARRAY(
            SELECT id FROM surehook.inbox WHERE finished_at < now() - older_than
            LIMIT batch FOR UPDATE SKIP LOCKED))
        RETURNING 1
    ), requests AS (
        -- A request that timed out is needed to recognise a late reply, so it is kept as long as the ids.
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
CREATE FUNCTION surehook._raise_version(source text, key text, turn bigint, id bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    version bigint;
    writer xid;
    lowers boolean;
BEGIN
    SELECT o.version, o.xmin, (turn, id) < (o.start_turn, o.start_id) INTO version, writer, lowers
    FROM surehook.inbox_objects o WHERE o.source = source AND o.key = key
    ORDER BY o.version DESC LIMIT 1;
    IF NOT FOUND THEN
        INSERT INTO surehook.inbox_objects VALUES (source, key)
        ON CONFLICT ON CONSTRAINT inbox_objects_pkey DO NOTHING;
    -- Once in a transaction is enough, so a bulk load writes the record once.
    ELSIF lowers OR writer <> pg_current_xact_id()::xid THEN
        UPDATE surehook.inbox_objects o
        SET version = version + 1,
            start_turn = CASE WHEN lowers THEN turn ELSE o.start_turn END,
            start_id = CASE WHEN lowers THEN id ELSE o.start_id END
        WHERE o.source = source AND o.key = key AND o.version = version;
    END IF;
END $$;
CREATE FUNCTION surehook._receive_all(source text, event_ids text[], event_types text[], bodies bytea[], keys text[], sequences bigint[], content_types text[], correlation_ids text[], reply_tos text[], deadlines timestamp with time zone[], origins text[], sequence_origins text[], traceparents text[]) RETURNS SETOF boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
DECLARE
    now timestamptz := clock_timestamp();
    is_upgraded boolean := (SELECT i.upgraded_at IS NOT NULL FROM surehook.identity i WHERE i.single);
    is_usual boolean;
    fresh text[];
BEGIN
    SELECT count(DISTINCT e.id) = count(*) AND bool_and(
               num_nonnulls(e.key, e.sequence, e.correlation_id, e.reply_to, e.deadline) = 0
               AND NOT (is_upgraded AND EXISTS (
                   SELECT FROM surehook.inbox_ids s WHERE s.source = source AND s.event_id = e.id OFFSET 0)))
    INTO is_usual
    FROM unnest(event_ids, keys, sequences, correlation_ids, reply_tos, deadlines)
        AS e (id, key, sequence, correlation_id, reply_to, deadline);
    IF is_usual IS NOT TRUE THEN
        RETURN QUERY
        SELECT surehook.receive(source, e.id, e.type, e.body, e.key, e.sequence, e.content_type,
            e.correlation_id, e.reply_to, e.deadline, e.origin, e.sequence_origin, e.traceparent)
        FROM unnest(event_ids, event_types, bodies, keys, sequences, content_types, correlation_ids,
                    reply_tos, deadlines, origins, sequence_origins, traceparents)
            AS e (id, type, body, key, sequence, content_type, correlation_id,
                  reply_to, deadline, origin, sequence_origin, traceparent);
        RETURN;
    END IF;
    PERFORM surehook._settings(surehook._printable('source', source));
    WITH event AS MATERIALIZED (
        SELECT surehook._printable('event_id', e.id) AS id,
               surehook._printable('event_type', e.type) AS type,
               e.body,
               CASE WHEN e.content_type IS NOT NULL THEN surehook._printable('content_type', e.content_type)
               END AS content_type,
               CASE WHEN e.origin IS NOT NULL THEN surehook._printable('origin', e.origin) END AS origin,
               CASE WHEN e.traceparent IS NOT NULL THEN surehook._traceparent(e.traceparent) END AS traceparent,
               surehook._scoped(e.id, e.origin) AS scoped_id
        FROM unnest(event_ids, event_types, bodies, content_types, origins, traceparents)
            AS e (id, type, body, content_type, origin, traceparent)
    ), seen AS (
        INSERT INTO surehook.inbox_ids AS s (created_at, source, event_id)
        SELECT now(), source, e.scoped_id FROM event e
        ON CONFLICT ON CONSTRAINT inbox_ids_pkey DO NOTHING RETURNING s.id, s.event_id
    ), filed AS (
        INSERT INTO surehook.inbox AS i (
            id, created_at, due_at, turn, state, kind, source,
            event_id, event_type, body, content_type, origin, traceparent)
        SELECT s.id, now, now, -1, 'pending', 'event', source,
               e.id, e.type, e.body, e.content_type, e.origin, e.traceparent
        FROM seen s JOIN event e ON e.scoped_id = s.event_id
        RETURNING i.event_id
    )
    SELECT coalesce(array_agg(f.event_id), '{}') INTO fresh FROM filed f;
    RETURN QUERY SELECT e.id = ANY (fresh) FROM unnest(event_ids) e (id);
END $$;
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
CREATE FUNCTION surehook._report_parked(batch integer) RETURNS TABLE(source text, cause text, parked_rows integer, row_id bigint, event_id text, event_type text)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
DECLARE
    alike record;
    open_causes text[];
    scope text;
    known text[];
BEGIN
    IF NOT pg_try_advisory_xact_lock(1835100524, 3) THEN
        RETURN;
    END IF;
    FOR alike IN
        SELECT parked.source, parked.cause, array_agg(parked.id) AS ids, min(parked.id) AS first_id
        FROM (SELECT i.id, i.source, surehook._cause(i.error, i.event_id, i.key, i.event_type, i.body) AS cause
              FROM surehook.inbox i
              WHERE i.state = 'parked' AND i.reported_cause IS NULL
              ORDER BY i.reported_cause LIMIT batch FOR UPDATE SKIP LOCKED) parked
        GROUP BY parked.source, parked.cause ORDER BY count(*) DESC, min(parked.id)
    LOOP
        open_causes := coalesce(open_causes, surehook._open_causes());
        source := alike.source;
        scope := source || chr(31);
        known := ARRAY(
            SELECT substr(one, length(scope) + 1) FROM unnest(open_causes) one WHERE starts_with(one, scope));
        cause := CASE
            WHEN alike.cause = ANY (known) THEN alike.cause
            WHEN cardinality(known) >= 20 THEN '*'
            ELSE coalesce(
                (SELECT one FROM unnest(known) one WHERE surehook._is_case_of(alike.cause, one) LIMIT 1),
                alike.cause)
        END;
        UPDATE surehook.inbox i SET reported_cause = scope || cause WHERE i.id = ANY (alike.ids);
        CONTINUE WHEN scope || cause = ANY (open_causes);
        open_causes := open_causes || (scope || cause);
        SELECT cardinality(alike.ids), i.id, i.event_id, i.event_type
        INTO parked_rows, row_id, event_id, event_type FROM surehook.inbox i WHERE i.id = alike.first_id;
        RETURN NEXT;
    END LOOP;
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
    IF (SELECT i.erased_at FROM surehook.inbox i WHERE i.id = id) IS NOT NULL THEN
        PERFORM surehook._refuse(format('inbox row %s', id), 'has been erased');
    ELSIF (surehook._settings(held.source)).ordering = 'latest'
        AND held.sequence < (surehook._object(held.source, held.key)).last_sequence
    THEN
        PERFORM surehook._refuse(format('inbox row %s', id), 'would overwrite a newer snapshot');
    END IF;
    UPDATE surehook.inbox i
    SET state = 'pending', due_at = clock_timestamp(), finished_at = NULL, attempts = 0,
        error = NULL, reported_cause = NULL, reprocessed = true, turn = -1
    WHERE i.id = id;
    IF held.key IS NOT NULL THEN
        PERFORM surehook._raise_version(held.source, held.key, -1, id);
    END IF;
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
    UPDATE surehook.inbox i
    SET state = 'pending', due_at = clock_timestamp(), attempts = 0, reported_cause = NULL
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
CREATE FUNCTION surehook._rewind(server text, location text, confirmed bigint, kept bigint, OUT resent bigint, OUT pruned bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
BEGIN
    PERFORM surehook._lock_outbox();
    UPDATE surehook.binding b SET mark = kept, seen_at = clock_timestamp()
    WHERE (b.server, b.location, b.mark) = (server, location, confirmed) AND surehook._is_silent(b.seen_at)
      AND NOT EXISTS (
          SELECT FROM surehook.outbox o
          WHERE o.finished_at IS NULL AND o.due_at > now() AND o.token IS NOT NULL);
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM surehook._forget_key_starts();
    WITH receipts AS (
        DELETE FROM surehook.outbox_receipts r WHERE r.mark > kept RETURNING r.*
    ), lost AS (
        SELECT DISTINCT ON (one.id) one.id, one.message_id
        FROM receipts r, unnest(r.row_ids, r.message_ids) one (id, message_id)
        ORDER BY one.id, r.mark
    ), due AS (
        UPDATE surehook.outbox o
        SET state = 'pending', due_at = o.created_at, finished_at = NULL, token = NULL,
            attempts = 0, error = NULL, message_id = lost.message_id
        FROM lost WHERE o.id = lost.id AND o.erased_at IS NULL
        RETURNING 1
    )
    SELECT count(*), (SELECT count(*) FROM lost) - count(*) INTO resent, pruned FROM due;
END $$;
CREATE FUNCTION surehook._scan_start(queue text) RETURNS surehook.scan_starts
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    start surehook.scan_starts;
BEGIN
    SELECT * INTO start FROM surehook.scan_starts s WHERE s.queue = queue ORDER BY s.id DESC LIMIT 1;
    RETURN CASE WHEN start.expires_at > clock_timestamp() THEN start ELSE surehook._head_start(queue) END;
END $$;
CREATE FUNCTION surehook._scoped(name text, origin text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$SELECT name || coalesce(chr(31) || origin, '')$$;
CREATE FUNCTION surehook._seen_without_origin(new surehook.inbox, upgraded_at timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    seen surehook.inbox_ids;
    equal boolean;
BEGIN
    SELECT * INTO seen FROM surehook.inbox_ids s WHERE s.source = new.source AND s.event_id = new.event_id;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    -- A reply that has no key is filed under its request's.
    SELECT i.event_type = new.event_type AND i.body = new.body
           AND (new.key IS NULL OR i.key IS NOT DISTINCT FROM new.key)
    INTO equal FROM surehook.inbox i WHERE i.id = seen.id AND i.erased_at IS NULL;
    RETURN coalesce(equal, seen.created_at <= upgraded_at);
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
CREATE FUNCTION surehook._skip_gap(source text, key text, origin text DEFAULT NULL::text, lowest bigint DEFAULT NULL::bigint, highest bigint DEFAULT NULL::bigint) RETURNS void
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
    subject text := format('key %s of source %s', surehook._printable('key', key), source);
    objects text[];
    awaited bigint;
    next bigint;
BEGIN
    objects := ARRAY(
        SELECT o.key FROM surehook.inbox_objects o
        WHERE o.source = source AND o.key >= key AND o.key < key || ' ' AND (o.gap_since IS NOT NULL) IS TRUE
          AND (origin IS NULL OR split_part(o.key, chr(31), 2) = origin));
    IF cardinality(objects) > 1 THEN
        PERFORM surehook._refuse(subject, 'has gaps from several origins: name one');
    ELSIF cardinality(objects) = 1 THEN
        PERFORM surehook._lock_object(source, objects[1]);
        -- The missing row may have just arrived.
        PERFORM surehook._advance(settings, objects[1]);
    END IF;
    SELECT greatest(o.last_sequence + 1, settings.first), surehook._lowest_waiting(source, o.key)
    INTO awaited, next FROM surehook.inbox_objects o
    WHERE o.source = source AND o.key = objects[1] AND (o.gap_since IS NOT NULL) IS TRUE;
    IF NOT FOUND AND lowest IS NULL AND highest IS NULL THEN
        RAISE no_data_found USING MESSAGE = subject || ' has no gap';
    ELSIF NOT FOUND THEN
        PERFORM surehook._refuse(subject, 'has no gap now, so nothing was skipped');
    ELSIF lowest <> awaited OR highest <> next - 1 THEN
        PERFORM surehook._refuse(subject, format(
            'now lacks the numbers from %s to %s, so nothing was skipped', awaited, next - 1));
    END IF;
    UPDATE surehook.inbox_objects o SET skipped_gaps = o.skipped_gaps || int8range(awaited, next)
    WHERE o.source = source AND o.key = objects[1];
    PERFORM surehook._pass(settings, objects[1], next - 1);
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
    -- If it were skipped out of turn, its number would later look like a gap.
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
CREATE FUNCTION surehook._start_expiry(began timestamp with time zone, dead bigint) RETURNS timestamp with time zone
    LANGUAGE sql
    AS $$
    SELECT CASE WHEN dead >= 300
        THEN clock_timestamp() + greatest(interval '1 second', 20 * (clock_timestamp() - began)) END
$$;
CREATE FUNCTION surehook._still_in(box text, id bigint, state text) RETURNS bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
DECLARE
    present text;
    leased boolean;
BEGIN
    IF state IS NULL THEN
        RETURN id;
    ELSIF box = 'outbox' THEN
        PERFORM surehook._lock_outbox();
        SELECT o.state, o.token IS NOT NULL AND o.due_at > clock_timestamp() INTO present, leased
        FROM surehook.outbox o WHERE o.id = id;
    ELSE
        PERFORM surehook._lock_row(id);
        SELECT i.state, i.token IS NOT NULL AND i.due_at > clock_timestamp() INTO present, leased
        FROM surehook.inbox i WHERE i.id = id;
    END IF;
    IF present <> state OR leased THEN
        PERFORM surehook._refuse(format('%s row %s', box, id),
            'has moved on, and is now ' || CASE WHEN leased THEN 'being tried' ELSE present END);
    END IF;
    RETURN id;
END $$;
CREATE FUNCTION surehook._tags(tags text[]) RETURNS text[]
    LANGUAGE plpgsql
    AS $$
DECLARE
    checked text[] := '{}';
    tag text;
BEGIN
    IF cardinality(tags) > 5 THEN
        PERFORM surehook._refuse('tags', 'may have at most 5 names');
    END IF;
    FOREACH tag IN ARRAY tags LOOP
        tag := surehook._plain('each of tags', tag, E'_.:+/\\#-', 128);
        CONTINUE WHEN tag = ANY (checked);
        checked := checked || tag;
    END LOOP;
    RETURN checked;
END $$;
CREATE FUNCTION surehook._take(max_rows integer, max_bytes bigint, lease interval, early boolean, relay_version integer DEFAULT 1, server text DEFAULT NULL::text, OUT token uuid, OUT ids bigint[], OUT more boolean) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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
    reply_to text NOT NULL COLLATE pg_catalog."C",
    traceparent text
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
    new.traceparent := request.traceparent;
    new.body := convert_to(json_build_object(
        'requestId', request.id, 'app', request.app, 'eventType', request.event_type)::text, 'UTF8');
    PERFORM surehook._file(surehook._settings(request.reply_to), new);
END $$;
CREATE FUNCTION surehook._time_out_overdue(source text) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    now timestamptz := clock_timestamp();
    start surehook.scan_starts := surehook._scan_start('requests ' || source);
    waiting CONSTANT regclass := 'surehook.outbox_requests_waiting'::regclass;
    entries bigint := pg_stat_get_xact_tuples_returned(waiting);
    reached timestamptz := now;
    request surehook.outbox_requests;
BEGIN
    FOR request IN
        SELECT * FROM surehook.outbox_requests r
        WHERE r.reply_to = source AND r.finished_at IS NULL AND r.deadline BETWEEN start.due_at AND now
        ORDER BY r.deadline LIMIT 2 FOR UPDATE SKIP LOCKED
    LOOP
        reached := request.deadline;
        PERFORM surehook._time_out(request);
    END LOOP;
    PERFORM surehook._note_scan(start, now, pg_stat_get_xact_tuples_returned(waiting) - entries, reached);
END $$;
CREATE FUNCTION surehook._traceparent(value text) RETURNS text
    LANGUAGE sql
    AS $_$
    SELECT CASE
        WHEN octet_length(value) <= 128
            AND value COLLATE "C" ~* '^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(-[!-~]*)?$'
            THEN value
        ELSE surehook._refuse('traceparent',
            'must be a W3C trace context of at most 128 bytes: 2, 32, 16 and 2 hex digits, joined by hyphens')
    END
$_$;
CREATE FUNCTION surehook._try_lock_object(source text, key text, turn bigint, id bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
BEGIN
    PERFORM FROM surehook.inbox_locks l WHERE l.source = source AND l.key = key FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        INSERT INTO surehook.inbox_locks SELECT source, key
        WHERE NOT EXISTS (SELECT FROM surehook.inbox_locks l WHERE l.source = source AND l.key = key)
        ON CONFLICT ON CONSTRAINT inbox_locks_pkey DO NOTHING;
    END IF;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM surehook._raise_version(source, key, turn, id);
    RETURN true;
END $$;
CREATE FUNCTION surehook._unblock(app text, key text) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    head bigint := surehook._outbox_head(app, key);
BEGIN
    UPDATE surehook.outbox o SET state = 'pending', due_at = surehook._due_again('outbox', o.created_at)
    WHERE o.id = head AND (o.state = 'blocked') IS TRUE;
END $$;
CREATE FUNCTION surehook._with_failure(failures jsonb, attempt integer, failed_at timestamp with time zone, error text) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF jsonb_array_length(failures) >= 20 THEN
        failures := failures - 0;
    END IF;
    RETURN coalesce(failures, '[]')
        || jsonb_build_object('attempt', attempt, 'at', failed_at, 'error', left(error, 2000));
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
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM surehook.claim_many(source, 1, lease);
END $$;
CREATE FUNCTION surehook.claim_many(source text, count integer, lease interval DEFAULT '00:00:30'::interval) RETURNS SETOF surehook.claimed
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
    -- Services repeat their settings at every start. Such a call changes nothing, so it returns
    -- before it would wait for running handlers.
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
        failures = surehook._with_failure(i.failures, i.attempts, clock_timestamp(), error),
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
CREATE FUNCTION surehook.publish(app text, event_type text, payload anycompatible, event_id text DEFAULT NULL::text, key text DEFAULT NULL::text, channels text[] DEFAULT NULL::text[], deliver_at timestamp with time zone DEFAULT NULL::timestamp with time zone, tags text[] DEFAULT NULL::text[], traceparent text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION surehook.receive(source text, event_id text, event_type text, payload anycompatible, key text DEFAULT NULL::text, sequence bigint DEFAULT NULL::bigint, content_type text DEFAULT NULL::text, correlation_id text DEFAULT NULL::text, reply_to text DEFAULT NULL::text, deadline timestamp with time zone DEFAULT NULL::timestamp with time zone, origin text DEFAULT NULL::text, sequence_origin text DEFAULT NULL::text, traceparent text DEFAULT NULL::text) RETURNS boolean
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
    upgraded timestamptz;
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
    new.origin := CASE WHEN origin IS NOT NULL THEN surehook._printable('origin', origin) END;
    sequence_origin := CASE
        WHEN sequence_origin IS NULL THEN origin
        ELSE surehook._printable('sequence_origin', sequence_origin) END;
    IF traceparent IS NOT NULL THEN
        new.traceparent := surehook._traceparent(traceparent);
    END IF;
    new.kind := CASE WHEN reply_to IS NULL THEN 'event' ELSE 'request' END;
    IF sequence < 0 THEN
        PERFORM surehook._refuse('sequence', 'must not be negative');
    ELSIF sequence IS NOT NULL AND key IS NULL THEN
        PERFORM surehook._refuse('sequence', 'needs a key');
    ELSIF sequence IS NULL AND key IS NOT NULL AND settings.ordering IN ('strict', 'latest') THEN
        PERFORM surehook._refuse('sequence', format(
            'is needed with a key, since source %s has ordering %s', source, settings.ordering));
    END IF;
    IF sequence_origin IS NOT NULL THEN
        upgraded := (SELECT i.upgraded_at FROM surehook.identity i WHERE i.single);
    END IF;
    IF upgraded IS NOT NULL AND origin IS NOT NULL AND surehook._seen_without_origin(new, upgraded) THEN
        RETURN false;
    END IF;
    new.id := surehook._first_sight(source, surehook._scoped(event_id, origin));
    IF new.id IS NULL THEN
        RETURN false;
    END IF;
    -- Rows with no number are in the order of their arrival, whatever their origin.
    IF sequence IS NOT NULL AND sequence_origin IS NOT NULL
        AND NOT (upgraded IS NOT NULL AND surehook._continues(new, sequence_origin))
    THEN
        new.scoped_key := surehook._scoped(key, sequence_origin);
    END IF;
    IF correlation_id IS NOT NULL AND reply_to IS NULL THEN
        new := surehook._match_reply(new);
    END IF;
    PERFORM surehook._file(settings, new);
    RETURN true;
END $$;
CREATE FUNCTION surehook.reply(id bigint, event_type text, payload anycompatible, tags text[] DEFAULT NULL::text[], traceparent text DEFAULT NULL::text) RETURNS text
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
    SELECT i.source, i.state, i.reply_to, i.replied, i.reprocessed, i.traceparent,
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
        correlation_id => asked.request_id,
        tags => tags, traceparent => coalesce(traceparent, asked.traceparent));
END $$;
CREATE FUNCTION surehook.request(app text, event_type text, payload anycompatible, reply_to text, deadline timestamp with time zone, key text DEFAULT NULL::text, tags text[] DEFAULT NULL::text[], traceparent text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
DECLARE
    id text := gen_random_uuid();
BEGIN
    PERFORM surehook._enqueue(
        app, event_type, surehook._text(payload), id, key, correlation_id => id,
        reply_to => surehook._plain('reply_to', reply_to, '_.-'),
        deadline => surehook._instant('deadline', deadline), tags => tags, traceparent => traceparent);
    INSERT INTO surehook.outbox_requests (
        id, created_at, deadline, state, app, event_type, key, reply_to, traceparent
    ) VALUES (id, clock_timestamp(), deadline, 'waiting', app, event_type, key, reply_to, traceparent);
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
    AS $$SELECT 2$$;
CREATE TABLE surehook.binding (
    single boolean DEFAULT true NOT NULL,
    server text NOT NULL,
    location text,
    mark bigint DEFAULT 0 NOT NULL,
    seen_at timestamp with time zone,
    CONSTRAINT binding_single_check CHECK (single)
)
WITH (fillfactor='10');
CREATE TABLE surehook.command_keys (
    key text NOT NULL COLLATE pg_catalog."C",
    used_at timestamp with time zone NOT NULL
);
CREATE TABLE surehook.identity (
    single boolean DEFAULT true NOT NULL,
    id text DEFAULT "left"(md5((gen_random_uuid())::text), 16) NOT NULL,
    upgraded_at timestamp with time zone,
    first_row bigint DEFAULT 0 NOT NULL,
    pruned_at timestamp with time zone,
    CONSTRAINT identity_single_check CHECK (single)
);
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
CREATE TABLE surehook.inbox_locks (
    source text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C"
);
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
    payload text NOT NULL,
    message_id text,
    tags text[],
    traceparent text,
    erased_at timestamp with time zone
)
WITH (autovacuum_vacuum_scale_factor='0.02', vacuum_index_cleanup='on');
ALTER TABLE ONLY surehook.outbox ALTER COLUMN error SET STATISTICS 0;
ALTER TABLE ONLY surehook.outbox ALTER COLUMN payload SET STATISTICS 0;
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
    created_at timestamp with time zone NOT NULL,
    event_type text,
    key text
);
CREATE TABLE surehook.outbox_keys (
    app text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    last_sequence bigint NOT NULL,
    predates_origins boolean DEFAULT false NOT NULL
)
WITH (fillfactor='80');
CREATE TABLE surehook.outbox_receipts (
    mark bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    row_ids bigint[] NOT NULL,
    message_ids text[] NOT NULL
);
CREATE TABLE surehook.reply_routes (
    source text NOT NULL COLLATE pg_catalog."C",
    reply_to text NOT NULL COLLATE pg_catalog."C",
    app text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE surehook.scan_starts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME surehook.scan_starts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO surehook.identity VALUES (true, '224e4b8270ac3287', NULL, 0, NULL);
INSERT INTO surehook.inbox VALUES (2, '2080-01-01 12:00:02.298219+00', NULL, NULL, NULL, 3, 3, NULL, 0, false, false, 'blocked', 'event', 'bank', 'account', 'three', 'moved', NULL, NULL, NULL, NULL, '\x7b22c3a9223a20332e307d', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO surehook.inbox VALUES (1, '2080-01-01 12:00:02.27851+00', NULL, '2080-01-01 12:00:02.333006+00', NULL, 1, 1, NULL, 1, false, false, 'handled', 'event', 'bank', 'account', 'one', 'moved', NULL, NULL, NULL, NULL, '\x7b7d', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO surehook.inbox VALUES (3, '2080-01-01 12:00:02.350076+00', NULL, NULL, NULL, NULL, -1, NULL, 1, false, false, 'parked', 'event', 'mail', NULL, 'parked', 'sent', NULL, NULL, NULL, 'for good', '\x7b7d', NULL, NULL, NULL, '[{"at": "2080-01-01T12:00:02.37843+00:00", "error": "for good", "attempt": 1}]', NULL, NULL);
INSERT INTO surehook.inbox VALUES (4, '2080-01-01 12:00:02.396406+00', '2080-01-01 12:10:02.436932+00', NULL, NULL, NULL, -1, NULL, 1, false, false, 'retrying', 'event', 'mail', NULL, 'failed', 'sent', NULL, NULL, NULL, 'for now', '\x706c61696e2074657874', NULL, NULL, NULL, '[{"at": "2080-01-01T12:00:02.436935+00:00", "error": "for now", "attempt": 1}]', NULL, NULL);
INSERT INTO surehook.inbox VALUES (5, '2080-01-01 12:00:02.471454+00', '2080-01-01 12:20:02.503815+00', NULL, NULL, NULL, -1, 'df41bdc4-66b8-4c5d-82ab-7a49ed916a06', 1, false, false, 'pending', 'event', 'mail', NULL, 'abandoned', 'sent', NULL, NULL, NULL, NULL, '\x7b7d', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO surehook.inbox_ids OVERRIDING SYSTEM VALUE VALUES (1, '2080-01-01 12:00:02.268644+00', 'bank', 'one');
INSERT INTO surehook.inbox_ids OVERRIDING SYSTEM VALUE VALUES (2, '2080-01-01 12:00:02.293353+00', 'bank', 'three');
INSERT INTO surehook.inbox_ids OVERRIDING SYSTEM VALUE VALUES (3, '2080-01-01 12:00:02.343446+00', 'mail', 'parked');
INSERT INTO surehook.inbox_ids OVERRIDING SYSTEM VALUE VALUES (4, '2080-01-01 12:00:02.389162+00', 'mail', 'failed');
INSERT INTO surehook.inbox_ids OVERRIDING SYSTEM VALUE VALUES (5, '2080-01-01 12:00:02.464304+00', 'mail', 'abandoned');
INSERT INTO surehook.inbox_locks VALUES ('bank', 'account');
INSERT INTO surehook.inbox_objects VALUES ('bank', 'account', 1, NULL, '2080-01-01 12:00:02.333981+00', NULL, NULL, 2, 3, 2, NULL);
INSERT INTO surehook.inbox_sources VALUES ('bank', 'strict', 1, 10);
INSERT INTO surehook.outbox OVERRIDING SYSTEM VALUE VALUES (1, '2080-01-01 12:00:02.199625+00', '2080-01-01 12:00:02.199625+00', NULL, NULL, NULL, 1, NULL, 0, 'pending', 'acme', 'order-1', 'first', 'order.paid', '{eu}', NULL, NULL, NULL, '{"n": 1.0}', NULL, NULL, NULL, NULL);
INSERT INTO surehook.outbox OVERRIDING SYSTEM VALUE VALUES (2, '2080-01-01 12:00:02.225335+00', '2080-01-01 12:00:02.225335+00', NULL, NULL, NULL, 2, NULL, 0, 'pending', 'acme', 'order-1', 'second', 'order.paid', NULL, NULL, NULL, NULL, '{"n": 2}', NULL, NULL, NULL, NULL);
INSERT INTO surehook.outbox OVERRIDING SYSTEM VALUE VALUES (3, '2080-01-01 12:00:02.241172+00', '2080-01-01 12:00:02.241172+00', NULL, NULL, '2080-01-01 12:30:02.237858+00', NULL, NULL, 0, 'pending', 'bank', NULL, 'af9539f1-481a-4a15-906b-6763a8d54bdf', 'quote', NULL, 'af9539f1-481a-4a15-906b-6763a8d54bdf', 'answers', NULL, '{}', NULL, NULL, NULL, NULL);
INSERT INTO surehook.outbox_ids VALUES ('acme', 'first', '2080-01-01 12:00:02.190411+00', 'order.paid', 'order-1');
INSERT INTO surehook.outbox_ids VALUES ('acme', 'second', '2080-01-01 12:00:02.221408+00', 'order.paid', 'order-1');
INSERT INTO surehook.outbox_keys VALUES ('acme', 'order-1', 2, false);
INSERT INTO surehook.outbox_requests VALUES ('af9539f1-481a-4a15-906b-6763a8d54bdf', '2080-01-01 12:00:02.241824+00', '2080-01-01 12:30:02.237858+00', NULL, 'waiting', 'bank', 'quote', NULL, 'answers', NULL);
SELECT pg_catalog.setval('surehook.inbox_ids_id_seq', 5, true);
SELECT pg_catalog.setval('surehook.outbox_id_seq', 3, true);
SELECT pg_catalog.setval('surehook.scan_starts_id_seq', 1, false);
ALTER TABLE ONLY surehook.binding
    ADD CONSTRAINT binding_pkey PRIMARY KEY (single);
ALTER TABLE ONLY surehook.command_keys
    ADD CONSTRAINT command_keys_pkey PRIMARY KEY (key);
ALTER TABLE ONLY surehook.identity
    ADD CONSTRAINT identity_pkey PRIMARY KEY (single);
ALTER TABLE ONLY surehook.inbox_ids
    ADD CONSTRAINT inbox_ids_pkey PRIMARY KEY (source, event_id);
ALTER TABLE ONLY surehook.inbox_locks
    ADD CONSTRAINT inbox_locks_pkey PRIMARY KEY (source, key);
ALTER TABLE ONLY surehook.inbox_objects
    ADD CONSTRAINT inbox_objects_pkey PRIMARY KEY (source, key, version);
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
ALTER TABLE ONLY surehook.outbox_receipts
    ADD CONSTRAINT outbox_receipts_pkey PRIMARY KEY (mark);
ALTER TABLE ONLY surehook.outbox_requests
    ADD CONSTRAINT outbox_requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook.reply_routes
    ADD CONSTRAINT reply_routes_pkey PRIMARY KEY (source, reply_to);
ALTER TABLE ONLY surehook.scan_starts
    ADD CONSTRAINT scan_starts_pkey PRIMARY KEY (queue, id);
CREATE INDEX command_keys_by_age ON surehook.command_keys USING btree (used_at);
CREATE INDEX inbox_by_object ON surehook.inbox USING btree (source, COALESCE(scoped_key, key), turn, id) WHERE ((finished_at IS NULL) AND (COALESCE(scoped_key, key) IS NOT NULL));
CREATE INDEX inbox_by_state ON surehook.inbox USING btree (source, state, id) WHERE (state = ANY (ARRAY['pending'::text, 'retrying'::text, 'blocked'::text, 'parked'::text]));
CREATE INDEX inbox_due ON surehook.inbox USING btree (source, due_at, id) WHERE (due_at IS NOT NULL);
CREATE INDEX inbox_objects_gaps ON surehook.inbox_objects USING btree (source, gap_since) WHERE (gap_since IS NOT NULL);
CREATE INDEX inbox_parked ON surehook.inbox USING btree (reported_cause) WHERE (state = 'parked'::text);
CREATE INDEX outbox_by_key ON surehook.outbox USING btree (app, key, sequence) WHERE ((finished_at IS NULL) AND (key IS NOT NULL));
CREATE INDEX outbox_held ON surehook.outbox USING btree (state, id) WHERE (state = ANY (ARRAY['retrying'::text, 'blocked'::text, 'parked'::text, 'skipped'::text]));
CREATE INDEX outbox_requests_timed_out ON surehook.outbox_requests USING btree (deadline) WHERE (state = 'timed_out'::text);
CREATE INDEX outbox_requests_waiting ON surehook.outbox_requests USING btree (reply_to, deadline) WHERE (finished_at IS NULL);
CREATE INDEX outbox_unfinished ON surehook.outbox USING btree (due_at) WHERE (finished_at IS NULL);
