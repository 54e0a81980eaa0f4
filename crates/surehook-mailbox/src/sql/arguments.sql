-- Checks of arguments. Each gives its value back, or raises an error that names the argument.
-- Those in plain SQL are inlined into their callers, so a good value costs no call.

CREATE OR REPLACE FUNCTION surehook._refuse(argument text, problem text) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    RAISE invalid_parameter_value USING MESSAGE = argument || ' ' || problem;
END $$;

CREATE OR REPLACE FUNCTION surehook._printable(argument text, value text) RETURNS text
LANGUAGE sql AS $$
    SELECT CASE
        WHEN octet_length(value) BETWEEN 1 AND 256 AND value COLLATE "C" !~ '[[:cntrl:]]' THEN value
        ELSE surehook._refuse(argument, 'must be 1 to 256 bytes long, with no control characters')
    END
$$;

-- `signs` goes into a bracket expression, so a hyphen must be last.
CREATE OR REPLACE FUNCTION surehook._plain(
    argument text, value text, signs text, max_bytes integer DEFAULT 256
) RETURNS text
LANGUAGE sql AS $$
    SELECT CASE
        WHEN octet_length(value) BETWEEN 1 AND max_bytes
            AND value COLLATE "C"
                !~ ('[^A-Za-z0-9' || replace(replace(signs, E'\\', E'\\\\'), ']', E'\\]') || ']')
            THEN value
        ELSE surehook._refuse(
            argument, 'must be 1 to ' || max_bytes::text || ' letters, digits and the signs ' || signs)
    END
$$;

CREATE OR REPLACE FUNCTION surehook._instant(argument text, value timestamptz) RETURNS timestamptz
LANGUAGE plpgsql AS $$
BEGIN
    IF value IS NULL OR value NOT BETWEEN '1970-01-01Z' AND '9999-01-01Z' THEN
        PERFORM surehook._refuse(argument, 'must be a time from 1970 to 9998');
    END IF;
    RETURN value;
END $$;

-- Each tag once, in the order given.
CREATE OR REPLACE FUNCTION surehook._tags(tags text[]) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    checked text[] := '{}';
    tag text;
BEGIN
    IF cardinality(tags) > 5 THEN
        PERFORM surehook._refuse('tags', 'may have at most 5 names');
    END IF;
    FOREACH tag IN ARRAY tags LOOP
        tag := surehook._plain('each of tags', tag, E'_.:+/\\#-', 128);
        CONTINUE WHEN tag = ANY (checked);
        checked := checked || tag;
    END LOOP;
    RETURN checked;
END $$;

-- A W3C trace context: a version, a trace, a span and flags. Later versions may add to these.
CREATE OR REPLACE FUNCTION surehook._traceparent(value text) RETURNS text
LANGUAGE sql AS $$
    SELECT CASE
        WHEN octet_length(value) <= 128
            AND value COLLATE "C" ~* '^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(-[!-~]*)?$'
            THEN value
        ELSE surehook._refuse('traceparent',
            'must be a W3C trace context of at most 128 bytes: 2, 32, 16 and 2 hex digits, joined by hyphens')
    END
$$;

-- A payload is declared anycompatible, which takes text, json, jsonb and untyped literals alike.
CREATE OR REPLACE FUNCTION surehook._text(payload anyelement) RETURNS text
LANGUAGE sql AS $$
    SELECT CASE
        WHEN payload IS NULL THEN surehook._refuse('payload', 'must not be null')
        WHEN pg_typeof(payload) = ANY ('{text,varchar,json,jsonb}'::regtype[]) THEN payload::text
        ELSE surehook._refuse('payload', 'must be text, json or jsonb')
    END
$$;
