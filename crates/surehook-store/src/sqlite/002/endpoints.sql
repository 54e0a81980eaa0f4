-- Endpoints.

-- While it is disabled, the time of its last change before that.
ALTER TABLE endpoints ADD COLUMN changed_before_disabled_at INTEGER;

-- Only in the task that sends an endpoint what it missed: when that had been disabled.
ALTER TABLE tasks ADD COLUMN disabled_at INTEGER;
CREATE INDEX tasks_catching_up ON tasks (endpoint_id) WHERE disabled_at IS NOT NULL AND NOT finished;

-- Those that had an http or https URL, so that a portal token goes on seeing their history.
CREATE TABLE deleted_web_endpoints (
    id         BLOB PRIMARY KEY,
    deleted_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX deleted_web_endpoints_by_age ON deleted_web_endpoints (deleted_at);
