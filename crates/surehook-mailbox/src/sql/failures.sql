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

-- What the errors of rows with one cause have in common: their first line, with * for each id. An id
-- is an email address, a word with a digit or like cus_XyZ, or a word that is the row's event id, its
-- key or a JSON string near the start of its payload.
CREATE OR REPLACE FUNCTION surehook._cause(error text, event_id text, key text, event_type text, body bytea)
RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    line text COLLATE "C" := substring(error COLLATE "C" FROM '[^[:cntrl:]]+');
    payload text COLLATE "C" := replace(encode(substring(body FOR 4096), 'escape'), '" :', '":');
    word text;
BEGIN
    line := regexp_replace(line, '[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+', '*', 'g');
    line := left(regexp_replace(line, '([A-Za-z0-9_-]*[0-9]|\m[a-z]+_[a-z]*[A-Z])[A-Za-z0-9_-]*', '*', 'g'), 400);
    FOR word IN
        SELECT one FROM regexp_split_to_table(line, '[^A-Za-z_-]+') one
        WHERE one IN (event_id, key)
            OR (length(one) > 2 AND one <> event_type AND strpos(payload, '"' || one || '"') > 0
                AND strpos(payload, '"' || one || '":') = 0)
    LOOP
        line := regexp_replace(line, '(?<![A-Za-z_-])' || word || '(?![A-Za-z_-])', '*', 'g');
    END LOOP;
    RETURN coalesce(left(line, 200), '*');
END $$;

-- Whether a cause is a known one with a word in place of a *. That word is then an id which happens
-- to look like none.
CREATE OR REPLACE FUNCTION surehook._is_case_of(cause text, known text) RETURNS boolean
LANGUAGE sql AS $$
    SELECT regexp_replace(cause COLLATE "C", '[A-Za-z0-9_-]+', '*', 'g')
            = regexp_replace(known COLLATE "C", '[A-Za-z0-9_-]+', '*', 'g')
        AND NOT EXISTS (
            SELECT FROM unnest(regexp_split_to_array(cause COLLATE "C", '[^A-Za-z0-9_*-]+'),
                               regexp_split_to_array(known COLLATE "C", '[^A-Za-z0-9_*-]+')) words (new, old)
            WHERE old NOT IN (new, '*'))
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
    known text[];
BEGIN
    IF NOT pg_try_advisory_xact_lock(1835100524, 3) THEN
        RETURN;
    END IF;
    FOR alike IN
        SELECT parked.source, parked.cause, array_agg(parked.id) AS ids, min(parked.id) AS first_id
        FROM (SELECT i.id, i.source, surehook._cause(i.error, i.event_id, i.key, i.event_type, i.body) AS cause
              FROM surehook.inbox i
              WHERE i.state = 'parked' AND i.reported_cause IS NULL
              ORDER BY i.reported_cause LIMIT batch FOR UPDATE SKIP LOCKED) parked
        GROUP BY parked.source, parked.cause ORDER BY count(*) DESC, min(parked.id)
    LOOP
        open_causes := coalesce(open_causes, surehook._open_causes());
        source := alike.source;
        scope := source || chr(31);
        known := ARRAY(
            SELECT substr(one, length(scope) + 1) FROM unnest(open_causes) one WHERE starts_with(one, scope));
        cause := CASE
            WHEN alike.cause = ANY (known) THEN alike.cause
            WHEN cardinality(known) >= 20 THEN '*'
            ELSE coalesce(
                (SELECT one FROM unnest(known) one WHERE surehook._is_case_of(alike.cause, one) LIMIT 1),
                alike.cause)
        END;
        UPDATE surehook.inbox i SET reported_cause = scope || cause WHERE i.id = ANY (alike.ids);
        CONTINUE WHEN scope || cause = ANY (open_causes);

        open_causes := open_causes || (scope || cause);
        SELECT cardinality(alike.ids), i.id, i.event_id, i.event_type
        INTO parked_rows, row_id, event_id, event_type FROM surehook.inbox i WHERE i.id = alike.first_id;
        RETURN NEXT;
    END LOOP;
END $$;
