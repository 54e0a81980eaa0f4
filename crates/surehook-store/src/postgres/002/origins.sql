-- Origins. In every table but messages, an event id or a key that has an origin is followed by the
-- character 31 and that origin.

-- Version 0.1.0 kept no origins, so an id that it stored may be of any.
ALTER TABLE event_ids ADD COLUMN origin_known boolean NOT NULL DEFAULT FALSE;

-- The same for a key. The origin that goes on with such a key's numbers takes it over.
ALTER TABLE key_counters ADD COLUMN origin_known boolean NOT NULL DEFAULT FALSE;
ALTER TABLE key_counters ADD COLUMN continued_by text;

-- After a restore, an inbox has told of the key's last number, but not who gave it.
ALTER TABLE key_counters ADD COLUMN undecided boolean NOT NULL DEFAULT FALSE;

-- How far each mailbox's rows have been stored.
CREATE TABLE mailbox_marks (
    mailbox text COLLATE "C" PRIMARY KEY,
    mark    bigint NOT NULL
) WITH (fillfactor = 10);

-- An inbox orders only what has arrived, so a key's events must arrive in order.
UPDATE endpoints
SET settings = replace(settings, '"ordering":"none","format":', '"ordering":"fifo","format":'),
    version = version + 1
WHERE settings LIKE '{"url":"mailbox://%';

-- Finds one application's due lanes without walking past another's.
CREATE INDEX lanes_by_application ON lanes (app_id, due_at)
    WHERE node_id IS NULL AND due_at IS NOT NULL;
