-- Creates or upgrades Surehook's mailbox, in schema surehook. It is one statement, so it is atomic
-- with or without a transaction around it. Running it again, or twice at once, is harmless.
--
-- Functions whose names begin with an underscore are internal.
DO $install$
DECLARE
    installed integer := 0;
BEGIN
IF getdatabaseencoding() <> 'UTF8' THEN
    RAISE feature_not_supported USING MESSAGE = format(
        'the database''s encoding is %s, and Surehook needs UTF-8', getdatabaseencoding());
END IF;

-- The first key of Surehook's advisory locks is "mail" in ASCII.
PERFORM pg_advisory_xact_lock(1835100524, 1);
-- Opening a catalogue makes this session notice an install that it has just waited for.
PERFORM FROM pg_catalog.pg_namespace LIMIT 1;

-- The version is a function, since a table would be read through a snapshot from before the wait.
IF to_regnamespace('surehook') IS NULL THEN
    CREATE SCHEMA surehook;
ELSIF to_regprocedure('surehook.version()') IS NOT NULL THEN
    installed := surehook.version();
END IF;
IF installed >= {version} THEN
    RETURN;
END IF;

{migrations}
{functions}
CREATE OR REPLACE FUNCTION surehook.version() RETURNS integer
LANGUAGE sql AS 'SELECT {version}';
END
$install$;
