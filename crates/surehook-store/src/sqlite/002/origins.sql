ALTER TABLE event_ids ADD COLUMN origin_known INTEGER NOT NULL DEFAULT FALSE;

ALTER TABLE key_counters ADD COLUMN origin_known INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE key_counters ADD COLUMN continued_by TEXT;
ALTER TABLE key_counters ADD COLUMN undecided INTEGER NOT NULL DEFAULT FALSE;

CREATE TABLE mailbox_marks (
    mailbox TEXT PRIMARY KEY,
    mark    INTEGER NOT NULL
) STRICT;

UPDATE endpoints
SET settings = replace(settings, '"ordering":"none","format":', '"ordering":"fifo","format":'),
    version = version + 1
WHERE settings LIKE '{"url":"mailbox://%';

-- Finds one application's due lanes without walking past another's.
CREATE INDEX lanes_by_application ON lanes (app_id, due_at)
    WHERE node_id IS NULL AND due_at IS NOT NULL;
