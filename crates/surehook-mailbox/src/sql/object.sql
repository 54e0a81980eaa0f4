-- An inbox object's record, and its lock.
--
-- Each event changes its object's record several times. While some transaction in the database stays
-- open, PostgreSQL keeps every earlier state of that row, and the index entries of the object's
-- finished rows. Three things keep a busy object from passing them all at each event:
--
--   * The lock is a row of its own, in `inbox_locks`, which never changes.
--   * The record's version is part of its primary key, so the highest entry is the live one.
--   * A search for the head that passes many entries notes where it ended, and the next ones start
--     there. Whoever takes the lock for a row lowers the start to that row. A row that arrives
--     without the lock is due, so `claim` does that for it. Like those of scan.sql, a start expires.

CREATE OR REPLACE FUNCTION surehook._object(source text, key text) RETURNS surehook.inbox_objects
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    object surehook.inbox_objects;
BEGIN
    SELECT * INTO object FROM surehook.inbox_objects o WHERE o.source = source AND o.key = key
    ORDER BY o.version DESC LIMIT 1;
    RETURN object;
END $$;

-- Writes the record of an object that has just been locked for the row `id`, whose turn is `turn`.
-- At REPEATABLE READ, the write fails a transaction whose snapshot is older than the last holder's
-- commit. It would otherwise choose a head without seeing every row.
CREATE OR REPLACE FUNCTION surehook._raise_version(source text, key text, turn bigint, id bigint)
RETURNS void
LANGUAGE plpgsql AS $$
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

-- Locks an object for one of its rows, or by default for all of them.
CREATE OR REPLACE FUNCTION surehook._lock_object(
    source text, key text, turn bigint DEFAULT -1, id bigint DEFAULT 0
) RETURNS void
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    -- The update matches nothing, but it locks the row that is there.
    INSERT INTO surehook.inbox_locks AS l VALUES (source, key)
    ON CONFLICT ON CONSTRAINT inbox_locks_pkey DO UPDATE SET key = l.key WHERE false;
    PERFORM surehook._raise_version(source, key, turn, id);
END $$;

-- The same, but returns false where it would have to wait for a handler.
CREATE OR REPLACE FUNCTION surehook._try_lock_object(source text, key text, turn bigint, id bigint)
RETURNS boolean
LANGUAGE plpgsql AS $$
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
