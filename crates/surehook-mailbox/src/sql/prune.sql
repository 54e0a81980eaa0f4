-- Deletes up to `batch` finished rows of each kind. Keys' counters and objects' last numbers stay.
-- So do dedup records, unless `ids_older_than` is given.
--
-- It reads whole tables, since an index for it would slow every write.
CREATE OR REPLACE FUNCTION surehook._prune(
    older_than interval, ids_older_than interval, batch integer,
    OUT outbox bigint, OUT inbox bigint, OUT requests bigint, OUT ids bigint, OUT locks bigint
)
LANGUAGE sql AS $$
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
