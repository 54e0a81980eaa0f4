-- Messages and their deliveries.

-- A delivery whose deliverAt has not come has its key here in place of "key", and so holds up no other.
ALTER TABLE pending ADD COLUMN scheduled_key TEXT;
CREATE INDEX pending_scheduled ON pending (endpoint_id, started_at) WHERE scheduled_key IS NOT NULL;

UPDATE pending SET scheduled_key = key, key = NULL
WHERE key IS NOT NULL AND due_at = started_at AND started_at > unixepoch() * 1000000;

-- What was parked behind such a delivery goes on. Its lane parks it again if it must still wait.
UPDATE pending
SET due_at = unixepoch() * 1000000,
    started_at = CASE attempts WHEN 0 THEN unixepoch() * 1000000 ELSE started_at END
WHERE due_at IS NULL AND (endpoint_id, key, sequence) IN (
    SELECT s.endpoint_id, s.scheduled_key,
           (SELECT p.sequence FROM pending p
            WHERE p.endpoint_id = s.endpoint_id AND p.key = s.scheduled_key
            ORDER BY p.sequence LIMIT 1)
    FROM pending s WHERE s.scheduled_key IS NOT NULL);
UPDATE lanes SET due_at = unixepoch() * 1000000
WHERE node_id IS NULL
  AND endpoint_id IN (SELECT endpoint_id FROM pending WHERE scheduled_key IS NOT NULL);

CREATE TABLE dismissed_copies (
    app_id      BLOB NOT NULL,
    message_id  BLOB NOT NULL,
    original_id BLOB NOT NULL,
    PRIMARY KEY (app_id, message_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX dismissed_copies_by_original ON dismissed_copies (app_id, original_id);

-- A delivery's last failed attempt. A success adds nothing to it.
CREATE INDEX attempts_failed ON attempts (message_id, endpoint_id, id) WHERE status_code / 100 <> 2;

-- For lists and for retention, which would otherwise read these tables whole.
CREATE INDEX tasks_by_app ON tasks (app_id, id);
CREATE INDEX tasks_by_age ON tasks (updated_at) WHERE finished;
CREATE INDEX emails_by_age ON emails (noticed_at);
