-- Erasing a finished row's payload, and its errors, which may quote that.

CREATE OR REPLACE FUNCTION surehook._expect_erasable(box text, id bigint, state text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF state IN ('pending', 'retrying', 'blocked', 'parked') THEN
        PERFORM surehook._refuse(
            format('%s row %s', box, id), format('is still %s: skip it first, or let it finish', state));
    END IF;
    PERFORM surehook._expect(box, id, state, true);
END $$;

CREATE OR REPLACE FUNCTION surehook._erase_outbox(id bigint) RETURNS void
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    PERFORM surehook._lock_outbox();
    PERFORM surehook._expect_erasable('outbox', id, (SELECT o.state FROM surehook.outbox o WHERE o.id = id));
    UPDATE surehook.outbox o
    SET payload = '', error = NULL, erased_at = coalesce(o.erased_at, clock_timestamp())
    WHERE o.id = id;
END $$;

CREATE OR REPLACE FUNCTION surehook._erase_inbox(id bigint) RETURNS void
LANGUAGE plpgsql AS $$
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
