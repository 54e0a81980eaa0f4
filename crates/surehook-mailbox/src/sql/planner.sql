-- A session keeps a function's plans, and a queue is empty one minute and huge the next. A plan that
-- was made for an empty table would then read all of it, so these functions may only use index scans.
-- For the same reason, a lookup by id writes its other conditions as `(...) IS TRUE`. That matches no
-- partial index, which leaves the planner only the primary key.
DECLARE
    entry regprocedure;
BEGIN
    FOR entry IN
        SELECT unnest(ARRAY[
            'surehook.receive', 'surehook.claim_many', 'surehook.complete', 'surehook.fail',
            'surehook.reply', 'surehook._take', 'surehook._renew', 'surehook._record',
            'surehook._retry_outbox', 'surehook._retry_inbox', 'surehook._skip_outbox',
            'surehook._skip_inbox', 'surehook._skip_gap', 'surehook._lowest_waiting',
            'surehook._reprocess', 'surehook._still_in', 'surehook._erase_outbox',
            'surehook._erase_inbox', 'surehook._report_parked', 'surehook._receive_all'
        ]::regproc[])
    LOOP
        EXECUTE format(
            'ALTER FUNCTION %s SET enable_seqscan = off SET enable_bitmapscan = off
                SET enable_sort = off SET jit = off SET plan_cache_mode = force_generic_plan',
            entry);
    END LOOP;
END;
