-- Writing to the inbox.

-- Gives the id for a new row, or null for a duplicate. A racing duplicate waits here for the first.
-- `event_id` is scoped by its origin.
CREATE OR REPLACE FUNCTION surehook._first_sight(source text, event_id text) RETURNS bigint
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    id bigint;
BEGIN
    INSERT INTO surehook.inbox_ids AS seen (created_at, source, event_id)
    VALUES (now(), source, event_id)
    ON CONFLICT ON CONSTRAINT inbox_ids_pkey DO NOTHING RETURNING seen.id INTO id;
    RETURN id;
END $$;

-- Inserts a row, as due if it is its object's head, and otherwise as blocked. It never waits for a
-- handler: if the object is locked, the row goes in as due, and `claim` blocks it later if need be.
CREATE OR REPLACE FUNCTION surehook._file(settings surehook.inbox_sources, new surehook.inbox)
RETURNS void
LANGUAGE plpgsql AS $$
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

CREATE OR REPLACE FUNCTION surehook.receive(
    source text, event_id text, event_type text, payload anycompatible,
    key text DEFAULT NULL, sequence bigint DEFAULT NULL, content_type text DEFAULT NULL,
    correlation_id text DEFAULT NULL, reply_to text DEFAULT NULL, deadline timestamptz DEFAULT NULL,
    origin text DEFAULT NULL, sequence_origin text DEFAULT NULL, traceparent text DEFAULT NULL
) RETURNS boolean
LANGUAGE plpgsql AS $$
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

-- Receives many events in order, and gives each one's result. The usual batch has only events that
-- no rule of order, of requests or of upgrades applies to, and is written in one statement.
CREATE OR REPLACE FUNCTION surehook._receive_all(
    source text, event_ids text[], event_types text[], bodies bytea[], keys text[], sequences bigint[],
    content_types text[], correlation_ids text[], reply_tos text[], deadlines timestamptz[],
    origins text[], sequence_origins text[], traceparents text[]
) RETURNS SETOF boolean
LANGUAGE plpgsql AS $$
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
