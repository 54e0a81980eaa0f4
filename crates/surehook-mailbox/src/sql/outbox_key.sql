-- Whose turn it is among the outbox rows of one key. Call these with the outbox's lock.
--
-- While some transaction in the database stays open, PostgreSQL keeps the index entries of a key's
-- sent rows. So a search for the head that passes many notes the lowest unfinished number in
-- `scan_starts`, and the next ones start there. A key's rows commit in the order of their numbers,
-- so none arrives below a start. Whatever makes finished rows due, or renumbers, forgets the starts.

-- Whether `_take` has put a row aside until its deliver_at. Such a row holds up no other.
CREATE OR REPLACE FUNCTION surehook._is_deferred(due_at timestamptz, deliver_at timestamptz)
RETURNS boolean
LANGUAGE sql AS 'SELECT (due_at = deliver_at AND deliver_at > clock_timestamp()) IS TRUE';

-- A key's lowest row that is neither sent nor deferred.
CREATE OR REPLACE FUNCTION surehook._outbox_head(app text, key text) RETURNS bigint
LANGUAGE plpgsql AS $$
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

CREATE OR REPLACE FUNCTION surehook._forget_key_starts() RETURNS void
LANGUAGE sql AS 'DELETE FROM surehook.scan_starts WHERE sequence IS NOT NULL';

CREATE OR REPLACE FUNCTION surehook._unblock(app text, key text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    head bigint := surehook._outbox_head(app, key);
BEGIN
    UPDATE surehook.outbox o SET state = 'pending', due_at = surehook._due_again('outbox', o.created_at)
    WHERE o.id = head AND (o.state = 'blocked') IS TRUE;
END $$;
