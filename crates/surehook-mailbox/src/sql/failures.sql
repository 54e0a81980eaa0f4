-- What is kept of a handler's failures, and how a server learns of parked inbox rows.

-- Adds a failed attempt to a row's list of them, which keeps the latest 20.
CREATE OR REPLACE FUNCTION surehook._with_failure(
    failures jsonb, attempt integer, failed_at timestamptz, error text
) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    IF jsonb_array_length(failures) >= 20 THEN
        failures := failures - 0;
    END IF;
    RETURN coalesce(failures, '[]')
        || jsonb_build_object('attempt', attempt, 'at', failed_at, 'error', left(error, 2000));
END $$;

-- Notes that a locked row's lease has ended with neither `complete` nor `fail`.
CREATE OR REPLACE FUNCTION surehook._note_abandoned(id bigint) RETURNS void
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    error CONSTANT text := 'its worker died, or let the lease run out';
BEGIN
    UPDATE surehook.inbox i
    SET error = error, failures = surehook._with_failure(i.failures, i.attempts, i.due_at, error)
    WHERE i.id = id;
END $$;

-- What errors with one cause have in common: their first line, with * for each word that has a digit.
CREATE OR REPLACE FUNCTION surehook._cause(error text) RETURNS text
LANGUAGE sql AS $$
    SELECT coalesce(left(regexp_replace(
        substring(left(error, 400) COLLATE "C" FROM '[^[:cntrl:]]+'),
        '[A-Za-z0-9_-]*[0-9][A-Za-z0-9_-]*', '*', 'g'), 200), '*')
$$;

-- The causes that have been reported and still have parked rows. It takes one step through the index
-- for each.
CREATE OR REPLACE FUNCTION surehook._open_causes() RETURNS text[]
LANGUAGE plpgsql AS $$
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

-- Marks up to `batch` parked rows as reported, and gives those of their causes that no other parked
-- row has. Once a source has 20 open causes, all further ones count as the one cause *.
--
-- Commit only after the causes are passed on. Until then, other callers get nothing.
CREATE OR REPLACE FUNCTION surehook._report_parked(batch integer)
RETURNS TABLE (source text, cause text, parked_rows integer, row_id bigint, event_id text, event_type text)
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    alike record;
    open_causes text[];
    scope text;
BEGIN
    IF NOT pg_try_advisory_xact_lock(1835100524, 3) THEN
        RETURN;
    END IF;
    FOR alike IN
        SELECT parked.source, parked.cause, array_agg(parked.id) AS ids, min(parked.id) AS first_id
        FROM (SELECT i.id, i.source, surehook._cause(i.error) AS cause FROM surehook.inbox i
              WHERE i.state = 'parked' AND i.reported_cause IS NULL
              ORDER BY i.reported_cause LIMIT batch FOR UPDATE SKIP LOCKED) parked
        GROUP BY parked.source, parked.cause ORDER BY count(*) DESC, min(parked.id)
    LOOP
        open_causes := coalesce(open_causes, surehook._open_causes());
        source := alike.source;
        cause := alike.cause;
        scope := source || chr(31);
        IF scope || cause <> ALL (open_causes)
            AND (SELECT count(*) FROM unnest(open_causes) one WHERE starts_with(one, scope)) >= 20
        THEN
            cause := '*';
        END IF;
        UPDATE surehook.inbox i SET reported_cause = scope || cause WHERE i.id = ANY (alike.ids);
        CONTINUE WHEN scope || cause = ANY (open_causes);

        open_causes := open_causes || (scope || cause);
        SELECT cardinality(alike.ids), i.id, i.event_id, i.event_type
        INTO parked_rows, row_id, event_id, event_type FROM surehook.inbox i WHERE i.id = alike.first_id;
        RETURN NEXT;
    END LOOP;
END $$;
