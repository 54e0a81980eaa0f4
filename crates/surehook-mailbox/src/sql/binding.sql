-- A mailbox belongs to one server database: the first that uses it.
--
-- Both keep a mark, a number that only rises. The server raises its own after each batch that it
-- stores, and every few seconds, and then confirms it here. So a server whose mark is the lower has
-- lost commits: its database is a restored backup or a copy. The receipts above its mark name the
-- rows that it lacks.

-- Raises unless this server may use the mailbox. `server` is null for a relay of the crate's.
CREATE OR REPLACE FUNCTION surehook._check_server(server text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    bound text := (SELECT b.server FROM surehook.binding b);
BEGIN
    IF bound IS NOT NULL AND server IS NULL THEN
        RAISE 'this mailbox belongs to the Surehook server database %. To send its outbox without '
            'that server, run `surehook mailbox unbind --database URL`', bound USING ERRCODE = 'SH002';
    ELSIF bound <> server THEN
        RAISE 'this mailbox belongs to another server database, %. To move it to this one, run '
            '`surehook mailbox bind % --database URL`', bound, server USING ERRCODE = 'SH002';
    END IF;
END $$;

-- Binds a mailbox that is free, and gives its id and the highest mark that was confirmed.
CREATE OR REPLACE FUNCTION surehook._attach(server text, OUT mailbox text, OUT mark bigint)
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    INSERT INTO surehook.binding (server) SELECT server
    WHERE NOT EXISTS (SELECT FROM surehook.binding) ON CONFLICT ON CONSTRAINT binding_pkey DO NOTHING;
    PERFORM surehook._check_server(server);
    PERFORM surehook._mailbox_id();
    SELECT i.id, coalesce(b.mark, 0) INTO mailbox, mark
    FROM surehook.identity i LEFT JOIN surehook.binding b ON true;
END $$;

-- Moves the mailbox to a server database, or with null frees it.
CREATE OR REPLACE FUNCTION surehook._bind(server text) RETURNS void
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    server := lower(btrim(server, E' \t\r\n') COLLATE "C");
    IF server !~ '^[0-9a-f]{32}$' THEN
        PERFORM surehook._refuse(
            'server', 'must be the id of its database: 32 hexadecimal digits, which its log shows');
    END IF;
    PERFORM surehook._lock_outbox();
    IF server = (SELECT b.server FROM surehook.binding b) THEN
        RETURN;
    END IF;
    DELETE FROM surehook.binding;
    DELETE FROM surehook.outbox_receipts;
    INSERT INTO surehook.binding (server) SELECT server WHERE server IS NOT NULL;
END $$;

-- Notes that the server is alive, has reached a mark, and has stored these rows before it.
CREATE OR REPLACE FUNCTION surehook._confirm(
    server text, mailbox text, mark bigint, row_ids bigint[], message_ids text[]
) RETURNS void
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    UPDATE surehook.binding b SET mark = greatest(b.mark, mark), seen_at = clock_timestamp()
    WHERE b.server = server AND mailbox = (SELECT i.id FROM surehook.identity i);
    IF FOUND AND cardinality(row_ids) > 0 THEN
        INSERT INTO surehook.outbox_receipts VALUES (mark, clock_timestamp(), row_ids, message_ids);
    END IF;
END $$;

-- Goes back from the mark `confirmed` to the server's lower one, `kept`, and makes the rows between
-- them due again. Gives how many there were, and how many of them have been pruned.
--
-- It does nothing, and gives nulls, while the database that is ahead still serves, so that a copy
-- cannot take over from its original. The same while rows are leased, which would overtake these.
CREATE OR REPLACE FUNCTION surehook._rewind(
    server text, confirmed bigint, kept bigint, OUT resent bigint, OUT pruned bigint
)
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
BEGIN
    PERFORM surehook._lock_outbox();
    UPDATE surehook.binding b SET mark = kept
    WHERE b.server = server AND b.mark = confirmed
      AND (b.seen_at > clock_timestamp() - interval '10 seconds') IS NOT TRUE
      AND NOT EXISTS (
          SELECT FROM surehook.outbox o
          WHERE o.finished_at IS NULL AND o.due_at > now() AND o.token IS NOT NULL);
    IF NOT FOUND THEN
        RETURN;
    END IF;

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
        FROM lost WHERE o.id = lost.id
        RETURNING 1
    )
    SELECT count(*), (SELECT count(*) FROM lost) - count(*) INTO resent, pruned FROM due;
END $$;
