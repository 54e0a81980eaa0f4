-- Whose turn it is among the inbox rows of one object. Here `key` is the object's name: its rows'
-- scoped key, or else their key.
--
-- Only an object's head is due. The others are blocked and in no index that `claim` reads, so they
-- cost it nothing. Locks are taken in this order: the source's settings, the object, its rows.

-- Reads a source's settings, and keeps them from changing until this transaction ends.
CREATE OR REPLACE FUNCTION surehook._settings(source text) RETURNS surehook.inbox_sources
LANGUAGE plpgsql AS $$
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

CREATE OR REPLACE FUNCTION surehook.configure(
    source text, ordering text DEFAULT NULL, first bigint DEFAULT NULL,
    max_attempts integer DEFAULT NULL
) RETURNS void
LANGUAGE plpgsql AS $$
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

CREATE OR REPLACE FUNCTION surehook._block(id bigint) RETURNS void
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    UPDATE surehook.inbox i SET state = 'blocked', due_at = NULL, token = NULL
    WHERE i.id = id AND (i.due_at IS NOT NULL) IS TRUE;
END $$;

-- Chooses a locked object's head, makes it due, and returns its id. Rows whose number the object has
-- passed are skipped or parked.
CREATE OR REPLACE FUNCTION surehook._advance(settings surehook.inbox_sources, key text)
RETURNS bigint
LANGUAGE plpgsql AS $$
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

-- Raises a locked object's last number to `sequence`, if that is higher, and chooses its next head.
CREATE OR REPLACE FUNCTION surehook._pass(settings surehook.inbox_sources, key text, sequence bigint)
RETURNS void
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    version bigint := (surehook._object(settings.source, key)).version;
BEGIN
    UPDATE surehook.inbox_objects o SET last_sequence = greatest(o.last_sequence, sequence)
    WHERE o.source = settings.source AND o.key = key AND o.version = version;
    PERFORM surehook._advance(settings, key);
END $$;
