-- Where the scan of a queue starts, while some transaction in the database stays open.
--
-- PostgreSQL then cannot remove the index entries of finished rows. They pile up at the queue's head,
-- and each scan would pass them all. So a scan that passes many notes how far it came, and the next
-- ones start there.
--
-- A start is only a hint, as a row can commit behind it. No row is left there for good:
--
--   * A start stays a second behind the clock, so few rows commit behind it.
--   * It expires, and the next scan is from the head. That is after a second, or after twenty times
--     as long as the last such scan took.
--   * `claim` and `_take` scan from the head before they say that nothing is due.
--
-- A start moves by an INSERT. The versions that an UPDATE leaves would pile up in the same way.

-- The start at the queue's head.
CREATE OR REPLACE FUNCTION surehook._head_start(queue text) RETURNS surehook.scan_starts
LANGUAGE sql AS $$ SELECT (queue, NULL, '-infinity', NULL, NULL)::surehook.scan_starts $$;

CREATE OR REPLACE FUNCTION surehook._scan_start(queue text) RETURNS surehook.scan_starts
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    start surehook.scan_starts;
BEGIN
    SELECT * INTO start FROM surehook.scan_starts s WHERE s.queue = queue ORDER BY s.id DESC LIMIT 1;
    RETURN CASE WHEN start.expires_at > clock_timestamp() THEN start ELSE surehook._head_start(queue) END;
END $$;

-- When a start expires that is noted after a scan from the head, which began at the time `began` and
-- passed `dead` entries. It is null if those cost less than the rest of a claim, so none is needed.
CREATE OR REPLACE FUNCTION surehook._start_expiry(began timestamptz, dead bigint) RETURNS timestamptz
LANGUAGE sql AS $$
    SELECT CASE WHEN dead >= 300
        THEN clock_timestamp() + greatest(interval '1 second', 20 * (clock_timestamp() - began)) END
$$;

-- Notes that a scan, which began at the time `began`, passed `dead` entries on its way from `start`
-- to a row that was due at `reached`.
CREATE OR REPLACE FUNCTION surehook._note_scan(
    start surehook.scan_starts, began timestamptz, dead bigint, reached timestamptz
) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    expires_at timestamptz := surehook._start_expiry(began, dead);
BEGIN
    IF expires_at IS NULL THEN
        RETURN;
    END IF;
    reached := least(reached, date_trunc('second', clock_timestamp()) - interval '1 second');
    IF start.id IS NULL THEN
        start.expires_at := expires_at;
        DELETE FROM surehook.scan_starts d WHERE d.queue = start.queue AND d.id = ANY (ARRAY(
            SELECT s.id FROM surehook.scan_starts s WHERE s.queue = start.queue FOR UPDATE SKIP LOCKED));
    ELSIF reached <= start.due_at THEN
        RETURN;
    END IF;
    INSERT INTO surehook.scan_starts (queue, due_at, expires_at)
    VALUES (start.queue, reached, start.expires_at);
END $$;

-- When a row that was blocked is due. It gets its original position in the queue back, unless scans
-- now start after that position and would miss it.
CREATE OR REPLACE FUNCTION surehook._due_again(queue text, created_at timestamptz) RETURNS timestamptz
LANGUAGE plpgsql AS $$
BEGIN
    RETURN CASE
        WHEN created_at < (surehook._scan_start(queue)).due_at THEN clock_timestamp() ELSE created_at END;
END $$;
