-- A mailbox belongs to one server database: the first that uses it.
--
-- Both keep a mark, a number that only rises. The server raises its own after each batch that it
-- stores, and every few seconds, and then confirms it here. So a server whose mark is the lower has
-- lost commits: its database is a restored backup or a copy. The receipts above its mark name the
-- rows that it lacks.

-- Raises unless a relay may take rows. `server` is null for a relay that is not a Surehook server.
CREATE OR REPLACE FUNCTION surehook._check_server(server text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    bound text := (SELECT b.server FROM surehook.binding b);
BEGIN
    IF bound IS NOT NULL AND server IS NULL THEN
        RAISE 'this mailbox belongs to the Surehook server database %. To send its outbox without '
            'that server, run `surehook mailbox unbind --database URL`', bound USING ERRCODE = 'SH002';
    ELSIF bound <> server THEN
        RAISE 'this mailbox belongs to another server database, %', bound USING ERRCODE = 'SH002';
    END IF;
END $$;

-- Whether the database that last confirmed a mark seems to have stopped.
CREATE OR REPLACE FUNCTION surehook._is_silent(seen_at timestamptz) RETURNS boolean
LANGUAGE sql AS $$ SELECT (seen_at > clock_timestamp() - interval '10 seconds') IS NOT TRUE $$;

-- Binds a mailbox that is free, and gives its binding, whoever has it.
CREATE OR REPLACE FUNCTION surehook._attach(server text)
RETURNS TABLE (mailbox text, bound_server text, location text, mark bigint, silent boolean, unused boolean)
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    INSERT INTO surehook.binding (server) SELECT server
    WHERE NOT EXISTS (SELECT FROM surehook.binding) ON CONFLICT ON CONSTRAINT binding_pkey DO NOTHING;
    PERFORM surehook._mailbox_id();
    RETURN QUERY
        SELECT i.id, b.server, b.location, b.mark, surehook._is_silent(b.seen_at), b.seen_at IS NULL
        FROM surehook.identity i, surehook.binding b;
END $$;

-- Notes the new location of a database that has moved and lost nothing. It does nothing if another copy
-- has confirmed a mark since.
CREATE OR REPLACE FUNCTION surehook._follow(server text, location text, mark bigint) RETURNS void
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    UPDATE surehook.binding b SET location = location, seen_at = clock_timestamp()
    WHERE b.server = server AND b.mark = mark AND surehook._is_silent(b.seen_at);
END $$;

-- Moves the mailbox to a server database, which is named by its id and its location. Null frees it.
CREATE OR REPLACE FUNCTION surehook._bind(name text) RETURNS void
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    name := lower(btrim(name, E' \t\r\n') COLLATE "C");
    IF name !~ '^[0-9a-f]{32}-[0-9a-f]{8}$' THEN
        PERFORM surehook._refuse(
            'server', 'must be as the refused server gives it, in its log and its console');
    END IF;
    PERFORM surehook._lock_outbox();
    -- Raising the mark puts every copy of that database behind. Only the copy in this location may then
    -- rewind, which sends it the rows that another copy has taken.
    UPDATE surehook.binding b SET location = right(name, 8), mark = b.mark + 1, seen_at = NULL
    WHERE b.server = left(name, 32);
    IF NOT FOUND THEN
        DELETE FROM surehook.binding;
        DELETE FROM surehook.outbox_receipts;
        INSERT INTO surehook.binding (server, location)
        SELECT left(name, 32), right(name, 8) WHERE name IS NOT NULL;
    END IF;
END $$;

-- Notes that the server is alive, has reached a mark, and has stored these rows before it.
CREATE OR REPLACE FUNCTION surehook._confirm(
    server text, location text, mailbox text, mark bigint, row_ids bigint[], message_ids text[]
) RETURNS void
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    UPDATE surehook.binding b SET mark = greatest(b.mark, mark), seen_at = clock_timestamp()
    WHERE (b.server, b.location) = (server, location) AND mailbox = (SELECT i.id FROM surehook.identity i);
    IF NOT FOUND THEN
        RAISE 'this mailbox has just been moved, or made a new origin' USING ERRCODE = 'SH002';
    ELSIF cardinality(row_ids) > 0 THEN
        INSERT INTO surehook.outbox_receipts VALUES (mark, clock_timestamp(), row_ids, message_ids);
    END IF;
END $$;

-- Goes back from the mark `confirmed` to the server's lower one, `kept`, and makes the rows between
-- them due again. Gives how many there were, and how many of them have been pruned or erased.
--
-- It does nothing, and gives nulls, while the database that is ahead is still confirming marks. It
-- also does nothing while any row is leased, because that row would be sent ahead of the lost ones.
CREATE OR REPLACE FUNCTION surehook._rewind(
    server text, location text, confirmed bigint, kept bigint, OUT resent bigint, OUT pruned bigint
)
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    PERFORM surehook._lock_outbox();
    UPDATE surehook.binding b SET mark = kept, seen_at = clock_timestamp()
    WHERE (b.server, b.location, b.mark) = (server, location, confirmed) AND surehook._is_silent(b.seen_at)
      AND NOT EXISTS (
          SELECT FROM surehook.outbox o
          WHERE o.finished_at IS NULL AND o.due_at > now() AND o.token IS NOT NULL);
    IF NOT FOUND THEN
        RETURN;
    END IF;

    PERFORM surehook._forget_key_starts();
    WITH receipts AS (
        DELETE FROM surehook.outbox_receipts r WHERE r.mark > kept RETURNING r.*
    ), lost AS (
        SELECT DISTINCT ON (one.id) one.id, one.message_id
        FROM receipts r, unnest(r.row_ids, r.message_ids) one (id, message_id)
        ORDER BY one.id, r.mark
    ), due AS (
        UPDATE surehook.outbox o
        SET state = 'pending', due_at = o.created_at, finished_at = NULL, token = NULL,
            attempts = 0, error = NULL, message_id = lost.message_id
        FROM lost WHERE o.id = lost.id AND o.erased_at IS NULL
        RETURNING 1
    )
    SELECT count(*), (SELECT count(*) FROM lost) - count(*) INTO resent, pruned FROM due;
END $$;
