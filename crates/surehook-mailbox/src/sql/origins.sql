-- An event is its origin and its id, and a key's numbers belong to their origin.
--
-- The inbox keeps them apart by scoped names: the id or the key, a control character, and the origin.
-- An event with no origin keeps its plain name, as does everything that version 1 stored.

CREATE OR REPLACE FUNCTION surehook._scoped(name text, origin text) RETURNS text
LANGUAGE sql IMMUTABLE AS 'SELECT name || coalesce(chr(31) || origin, '''')';

-- A dump of the schema alone, or a TRUNCATE between tests, leaves a mailbox with no id.
--
-- Here and elsewhere, naming the constraint makes the call fail while a dump is being loaded, since
-- constraints come last. It would otherwise add a row that the dump has too.
CREATE OR REPLACE FUNCTION surehook._mailbox_id() RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO surehook.identity (single) SELECT true
    WHERE NOT EXISTS (SELECT FROM surehook.identity) ON CONFLICT ON CONSTRAINT identity_pkey DO NOTHING;
    RETURN (SELECT id FROM surehook.identity);
END $$;

-- Whether an event repeats one that was stored with no origin, as version 1 stored them all. It does
-- if it has the same id, and equals the stored row. If that row has been pruned or erased, the same
-- id is enough, provided that the record is from before the upgrade.
CREATE OR REPLACE FUNCTION surehook._seen_without_origin(new surehook.inbox, upgraded_at timestamptz)
RETURNS boolean
LANGUAGE plpgsql AS $$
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

-- Whether an event continues the numbers that its key received with no origin, before an upgrade.
-- The first origin to send a further number takes them over. An origin that starts again from 1 is
-- another sender, and gets an object of its own.
CREATE OR REPLACE FUNCTION surehook._continues(new surehook.inbox, origin text) RETURNS boolean
LANGUAGE plpgsql AS $$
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

-- Makes this mailbox another origin, whose ids and numbers clash with none that it has sent. Parked,
-- blocked and deferred rows move to the new origin, and are numbered again. Gives the new id.
CREATE OR REPLACE FUNCTION surehook._new_origin() RETURNS text
LANGUAGE plpgsql AS $$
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
