-- Inbound sources.

-- When the source last changed where it reads keys and numbers, and the latest such change that a
-- key has caught up with.
ALTER TABLE sources ADD COLUMN renumbered_at bigint;
ALTER TABLE source_keys ADD COLUMN renumbered_at bigint;

-- The earlier message whose body a withheld request has.
ALTER TABLE withheld ADD COLUMN original_id uuid;
CREATE INDEX withheld_by_original ON withheld (app_id, original_id) WHERE original_id IS NOT NULL;

-- A source may keep any number of duplicates, so its refusals and an original's copies need indexes.
CREATE INDEX incidents_refused ON incidents (app_id, id) WHERE refusal IS NOT NULL;
CREATE INDEX incidents_of_original ON incidents (app_id, original_id) WHERE original_id IS NOT NULL;

-- Sharing mail: whose an email is, and when a node last began or failed to send it.
ALTER TABLE emails ADD COLUMN app_id uuid;
ALTER TABLE emails ADD COLUMN tried_at bigint;
CREATE INDEX emails_tried ON emails (app_id, tried_at) WHERE tried_at IS NOT NULL;
