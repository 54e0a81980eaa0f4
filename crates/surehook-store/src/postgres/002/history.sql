-- Messages and their deliveries.

-- A delivery whose deliverAt has not come has its key here in place of "key", and so holds up no other.
ALTER TABLE pending ADD COLUMN scheduled_key text COLLATE "C";
CREATE INDEX pending_scheduled ON pending (endpoint_id, started_at) WHERE scheduled_key IS NOT NULL;

UPDATE pending SET scheduled_key = key, key = NULL
WHERE key IS NOT NULL AND due_at = started_at AND started_at > (extract(epoch FROM now()) * 1000000)::bigint;

-- What was parked behind such a delivery goes on. Its lane parks it again if it must still wait.
UPDATE pending
SET due_at = (extract(epoch FROM now()) * 1000000)::bigint,
    started_at = CASE attempts WHEN 0 THEN (extract(epoch FROM now()) * 1000000)::bigint ELSE started_at END
WHERE due_at IS NULL AND (endpoint_id, key, sequence) IN (
    SELECT s.endpoint_id, s.scheduled_key,
           (SELECT p.sequence FROM pending p
            WHERE p.endpoint_id = s.endpoint_id AND p.key = s.scheduled_key
            ORDER BY p.sequence LIMIT 1)
    FROM pending s WHERE s.scheduled_key IS NOT NULL);
UPDATE lanes SET due_at = (extract(epoch FROM now()) * 1000000)::bigint
WHERE node_id IS NULL
  AND endpoint_id IN (SELECT endpoint_id FROM pending WHERE scheduled_key IS NOT NULL);

-- ANALYZE keeps samples of each column in pg_statistic, where they would outlive an erasure. Setting a
-- column to the type that it has rewrites nothing, and drops the samples that are there.
ALTER TABLE messages
    ALTER payload TYPE bytea, ALTER payload SET STATISTICS 0,
    ALTER context TYPE text, ALTER context SET STATISTICS 0;
ALTER TABLE incidents
    ALTER payload TYPE bytea, ALTER payload SET STATISTICS 0,
    ALTER context TYPE text, ALTER context SET STATISTICS 0;
ALTER TABLE attempts ALTER response TYPE text, ALTER response SET STATISTICS 0;

-- Requests that were withheld for having an earlier message's body, and then dismissed. They are erased with it.
CREATE TABLE dismissed_copies (
    app_id      uuid NOT NULL,
    message_id  uuid NOT NULL,
    original_id uuid NOT NULL,
    PRIMARY KEY (app_id, message_id)
);
CREATE INDEX dismissed_copies_by_original ON dismissed_copies (app_id, original_id);

-- A delivery's last failed attempt. A success adds nothing to it.
CREATE INDEX attempts_failed ON attempts (message_id, endpoint_id, id) WHERE status_code / 100 <> 2;

-- For lists and for retention, which would otherwise read these tables whole.
CREATE INDEX tasks_by_app ON tasks (app_id, id);
CREATE INDEX tasks_by_age ON tasks (updated_at) WHERE finished;
CREATE INDEX emails_by_age ON emails (noticed_at);

-- If one application has nearly all the rows, the planner would walk them all by id to find another's.
ALTER TABLE endpoints ALTER app_id SET (n_distinct = 1000);
ALTER TABLE incidents ALTER app_id SET (n_distinct = 1000);
ALTER TABLE messages ALTER app_id SET (n_distinct = 1000);
ALTER TABLE tasks ALTER app_id SET (n_distinct = 1000), ALTER endpoint_id SET (n_distinct = 1000);
