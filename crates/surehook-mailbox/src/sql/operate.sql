-- What an operator does to rows.

-- Takes an idempotency key, and says whether it was free. The key commits with the command that it
-- guards, so a crash or a refusal leaves neither. A repeat that races the command waits here.
CREATE OR REPLACE FUNCTION surehook._first_use(key text) RETURNS boolean
LANGUAGE plpgsql AS $$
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

-- Raises unless the row exists, and is finished or not as the command needs.
CREATE OR REPLACE FUNCTION surehook._expect(box text, id bigint, state text, finished boolean)
RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF state IS NULL THEN
        RAISE no_data_found USING MESSAGE = format('there is no %s row %s', box, id);
    ELSIF (state IN ('sent', 'handled', 'skipped')) <> finished THEN
        PERFORM surehook._refuse(
            format('%s row %s', box, id),
            CASE WHEN finished THEN 'is still ' ELSE 'is already ' END || state);
    END IF;
END $$;

-- Gives `id` back. With a `state`, it first locks the row, and raises if that has left the state or is
-- being tried.
CREATE OR REPLACE FUNCTION surehook._still_in(box text, id bigint, state text) RETURNS bigint
LANGUAGE plpgsql AS $$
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

-- Makes a parked or retrying row due now, with its attempts back. A row that is being tried, or
-- that waits for its turn, is left as it is.
CREATE OR REPLACE FUNCTION surehook._retry_outbox(id bigint) RETURNS void
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    PERFORM surehook._lock_outbox();
    PERFORM surehook._expect('outbox', id, (SELECT o.state FROM surehook.outbox o WHERE o.id = id), false);
    UPDATE surehook.outbox o SET state = 'pending', due_at = clock_timestamp(), attempts = 0
    WHERE o.id = id AND (o.state IN ('parked', 'retrying') AND o.token IS NULL) IS TRUE;
END $$;

CREATE OR REPLACE FUNCTION surehook._retry_inbox(id bigint) RETURNS void
LANGUAGE plpgsql AS $$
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

CREATE OR REPLACE FUNCTION surehook._skip_outbox(id bigint) RETURNS void
LANGUAGE plpgsql AS $$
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

CREATE OR REPLACE FUNCTION surehook._skip_inbox(id bigint) RETURNS void
LANGUAGE plpgsql AS $$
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

-- The lowest number that an object has waiting.
CREATE OR REPLACE FUNCTION surehook._lowest_waiting(source text, key text) RETURNS bigint
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    RETURN (
        SELECT i.turn FROM surehook.inbox i
        WHERE i.source = source AND coalesce(i.scoped_key, i.key) = key AND i.finished_at IS NULL
        ORDER BY i.turn LIMIT 1);
END $$;

-- `origin` chooses among the gaps of one key, and '' names the gap that has none. With `lowest` or
-- `highest`, it gives up the gap only if it still begins or ends there.
CREATE OR REPLACE FUNCTION surehook._skip_gap(
    source text, key text, origin text DEFAULT NULL, lowest bigint DEFAULT NULL, highest bigint DEFAULT NULL
) RETURNS void
LANGUAGE plpgsql AS $$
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

CREATE OR REPLACE FUNCTION surehook._reprocess(id bigint) RETURNS void
LANGUAGE plpgsql AS $$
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
