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
