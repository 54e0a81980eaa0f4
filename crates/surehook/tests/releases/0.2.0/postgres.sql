SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
CREATE SCHEMA surehook_server;
CREATE FUNCTION surehook_server.refuse_audit_log_edit() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION 'the audit log cannot be edited';
END $$;
CREATE FUNCTION surehook_server.refuse_first_release() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION 'the database has been upgraded: restart this node with Surehook 0.2.0 or later';
END $$;
CREATE TABLE surehook_server.activity (
    endpoint_id uuid NOT NULL,
    step_seconds bigint NOT NULL,
    at bigint NOT NULL,
    counts text NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE surehook_server.applications (
    id uuid NOT NULL,
    kind text NOT NULL,
    uid text COLLATE pg_catalog."C",
    settings text NOT NULL,
    routing_version bigint NOT NULL,
    updated_at bigint NOT NULL,
    former_id text COLLATE pg_catalog."C"
);
CREATE TABLE surehook_server.attempts (
    app_id uuid NOT NULL,
    message_id uuid NOT NULL,
    place uuid NOT NULL,
    id uuid NOT NULL,
    endpoint_id uuid NOT NULL,
    url text NOT NULL,
    duration_ms bigint NOT NULL,
    status_code bigint NOT NULL,
    fault text,
    response text NOT NULL,
    manual boolean NOT NULL,
    retry_at bigint
);
ALTER TABLE ONLY surehook_server.attempts ALTER COLUMN endpoint_id SET (n_distinct=1000);
ALTER TABLE ONLY surehook_server.attempts ALTER COLUMN response SET STATISTICS 0;
CREATE TABLE surehook_server.audit_log (
    id uuid NOT NULL,
    app_id uuid,
    token_id uuid NOT NULL,
    action text NOT NULL COLLATE pg_catalog."C",
    entry text NOT NULL
);
ALTER TABLE ONLY surehook_server.audit_log ALTER COLUMN app_id SET (n_distinct=1000);
ALTER TABLE ONLY surehook_server.audit_log ALTER COLUMN token_id SET (n_distinct=1000);
ALTER TABLE ONLY surehook_server.audit_log ALTER COLUMN action SET (n_distinct=1000);
CREATE TABLE surehook_server.blocked_keys (
    endpoint_id uuid NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    message_id uuid NOT NULL
);
CREATE TABLE surehook_server.chores (
    app_id uuid NOT NULL,
    id uuid NOT NULL,
    work text NOT NULL,
    reached text NOT NULL,
    updated_at bigint NOT NULL
);
CREATE TABLE surehook_server.deferred_tallies (
    endpoint_id uuid NOT NULL,
    id uuid NOT NULL,
    hour bigint NOT NULL,
    pending bigint NOT NULL,
    succeeded bigint NOT NULL,
    failed bigint NOT NULL,
    canceled bigint NOT NULL,
    attempts_succeeded bigint NOT NULL,
    attempts_failed bigint NOT NULL
)
WITH (vacuum_truncate=off);
CREATE TABLE surehook_server.deleted_web_endpoints (
    id uuid NOT NULL,
    deleted_at bigint NOT NULL
);
CREATE TABLE surehook_server.deliveries (
    app_id uuid NOT NULL,
    message_id uuid NOT NULL,
    endpoint_id uuid NOT NULL,
    failed boolean DEFAULT false NOT NULL,
    canceled boolean DEFAULT false NOT NULL,
    attempts bigint,
    ending text,
    ended_at bigint
);
ALTER TABLE ONLY surehook_server.deliveries ALTER COLUMN endpoint_id SET (n_distinct=1000);
CREATE TABLE surehook_server.dismissed_copies (
    app_id uuid NOT NULL,
    message_id uuid NOT NULL,
    original_id uuid NOT NULL
);
CREATE TABLE surehook_server.emails (
    subject_id uuid NOT NULL,
    kind text NOT NULL,
    recipient text NOT NULL,
    notice text NOT NULL,
    notices bigint NOT NULL,
    noticed_at bigint NOT NULL,
    due_at bigint,
    quiet_until bigint DEFAULT 0 NOT NULL,
    app_id uuid,
    tried_at bigint
);
CREATE TABLE surehook_server.endpoints (
    id uuid NOT NULL,
    app_id uuid NOT NULL,
    uid text COLLATE pg_catalog."C",
    version bigint NOT NULL,
    settings text NOT NULL,
    credentials bytea NOT NULL,
    paused_at bigint,
    disabled_at bigint,
    gone boolean NOT NULL,
    updated_at bigint NOT NULL,
    changed_before_disabled_at bigint,
    retry_at bigint,
    owed_since bigint,
    former_id text COLLATE pg_catalog."C"
);
ALTER TABLE ONLY surehook_server.endpoints ALTER COLUMN app_id SET (n_distinct=1000);
CREATE TABLE surehook_server.event_ids (
    app_id uuid NOT NULL,
    event_id text NOT NULL COLLATE pg_catalog."C",
    message_id uuid NOT NULL,
    origin_known boolean DEFAULT false NOT NULL
);
CREATE TABLE surehook_server.event_types (
    name text NOT NULL COLLATE pg_catalog."C",
    settings text NOT NULL,
    archived boolean NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL
);
CREATE TABLE surehook_server.fan_outs (
    app_id uuid NOT NULL,
    message_id uuid NOT NULL,
    "position" bigint NOT NULL,
    routing_version bigint NOT NULL,
    released boolean NOT NULL,
    next_endpoint uuid NOT NULL
)
WITH (vacuum_truncate=off);
CREATE TABLE surehook_server.former_routes (
    endpoint_id uuid NOT NULL,
    until_version bigint NOT NULL,
    app_id uuid NOT NULL,
    enabled boolean NOT NULL,
    gone boolean NOT NULL,
    settings text NOT NULL
);
CREATE TABLE surehook_server.idempotency_keys (
    hash uuid NOT NULL,
    created_at bigint NOT NULL,
    answer bytea NOT NULL
);
CREATE TABLE surehook_server.incidents (
    app_id uuid NOT NULL,
    id uuid NOT NULL,
    refusal text,
    original_id uuid,
    event_type text,
    content_type text,
    context text,
    payload bytea
);
ALTER TABLE ONLY surehook_server.incidents ALTER COLUMN app_id SET (n_distinct=1000);
ALTER TABLE ONLY surehook_server.incidents ALTER COLUMN context SET STATISTICS 0;
ALTER TABLE ONLY surehook_server.incidents ALTER COLUMN payload SET STATISTICS 0;
CREATE TABLE surehook_server.key_counters (
    app_id uuid NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    by_publisher boolean NOT NULL,
    highest bigint NOT NULL,
    origin_known boolean DEFAULT false NOT NULL,
    continued_by text,
    undecided boolean DEFAULT false NOT NULL
);
CREATE TABLE surehook_server.key_numbers (
    app_id uuid NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    message_id uuid NOT NULL
);
CREATE TABLE surehook_server.lanes (
    endpoint_id uuid NOT NULL,
    app_id uuid NOT NULL,
    node_id uuid,
    epoch bigint NOT NULL,
    due_at bigint,
    state text NOT NULL,
    troubled boolean DEFAULT false NOT NULL,
    counted_to uuid DEFAULT '00000000-0000-0000-0000-000000000000'::uuid NOT NULL,
    failures_dismissed_until bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE surehook_server.latest_numbers (
    endpoint_id uuid NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    renumbered_at bigint DEFAULT 0 NOT NULL
);
CREATE TABLE surehook_server.mailbox_marks (
    mailbox text NOT NULL COLLATE pg_catalog."C",
    mark bigint NOT NULL
)
WITH (fillfactor='10');
CREATE TABLE surehook_server.messages (
    app_id uuid NOT NULL,
    id uuid NOT NULL,
    event_type text NOT NULL,
    event_id text,
    channels text,
    tags text,
    key text COLLATE pg_catalog."C",
    sequence bigint,
    deliver_at bigint,
    expires_at bigint,
    erase_at bigint,
    content_type text,
    context text,
    payload bytea,
    uncompressed_bytes bigint
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY surehook_server.messages ALTER COLUMN app_id SET (n_distinct=1000);
ALTER TABLE ONLY surehook_server.messages ALTER COLUMN context SET STATISTICS 0;
ALTER TABLE ONLY surehook_server.messages ALTER COLUMN payload SET STATISTICS 0;
CREATE TABLE surehook_server.nodes (
    id uuid NOT NULL,
    version text NOT NULL,
    expires_at bigint NOT NULL,
    lanes bigint,
    master_keys text NOT NULL
);
CREATE TABLE surehook_server.nudges (
    node_id uuid NOT NULL,
    place uuid NOT NULL,
    endpoint_id uuid NOT NULL,
    changed boolean NOT NULL
)
WITH (vacuum_truncate=off);
CREATE TABLE surehook_server.pending (
    endpoint_id uuid NOT NULL,
    message_id uuid NOT NULL,
    due_at bigint,
    started_at bigint NOT NULL,
    expires_at bigint,
    payload_bytes bigint NOT NULL,
    key text COLLATE pg_catalog."C",
    sequence bigint,
    attempts bigint DEFAULT 0 NOT NULL,
    first_attempt_at bigint,
    rejected_at bigint,
    resends bigint NOT NULL,
    task_id uuid,
    scheduled_key text COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0.02', vacuum_truncate=off);
CREATE TABLE surehook_server.poll_consumers (
    poller_id uuid NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    sought_at bigint NOT NULL,
    "position" bigint NOT NULL,
    polled_at bigint
)
WITH (fillfactor='50');
CREATE TABLE surehook_server.poll_entries (
    app_id uuid NOT NULL,
    message_id uuid NOT NULL,
    "position" bigint,
    due_at bigint
);
ALTER TABLE ONLY surehook_server.poll_entries ALTER COLUMN app_id SET (n_distinct=1000);
CREATE TABLE surehook_server.poll_logs (
    app_id uuid NOT NULL,
    pruned_through bigint NOT NULL
);
CREATE TABLE surehook_server.pollers (
    id uuid NOT NULL,
    app_id uuid NOT NULL,
    uid text COLLATE pg_catalog."C",
    settings text NOT NULL,
    max_lag bigint NOT NULL,
    start bigint NOT NULL,
    read_through bigint NOT NULL,
    token_id uuid,
    previous_token_id uuid,
    updated_at bigint NOT NULL
);
ALTER TABLE ONLY surehook_server.pollers ALTER COLUMN app_id SET (n_distinct=1000);
CREATE TABLE surehook_server.published_types (
    app_id uuid NOT NULL,
    event_type text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL
);
CREATE TABLE surehook_server.settings (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE surehook_server.source_keys (
    app_id uuid NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    passed bigint,
    gap_since bigint,
    review_at bigint,
    told boolean DEFAULT false NOT NULL,
    renumbered_at bigint,
    superseded_below bigint
);
ALTER TABLE ONLY surehook_server.source_keys ALTER COLUMN app_id SET (n_distinct=1000);
CREATE TABLE surehook_server.sources (
    app_id uuid NOT NULL,
    settings text NOT NULL,
    secrets bytea NOT NULL,
    refused bigint NOT NULL,
    duplicates bigint NOT NULL,
    renumbered_at bigint,
    refusing_since bigint,
    refused_in_a_row bigint DEFAULT 0 NOT NULL,
    unforwarded_from uuid,
    cron_next_at bigint,
    cron_planned_at bigint,
    cron_review_at bigint
);
CREATE TABLE surehook_server.tallies (
    endpoint_id uuid NOT NULL,
    hour bigint NOT NULL,
    pending bigint NOT NULL,
    succeeded bigint NOT NULL,
    failed bigint NOT NULL,
    canceled bigint NOT NULL,
    attempts_succeeded bigint NOT NULL,
    attempts_failed bigint NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE surehook_server.task_counts (
    task_id uuid NOT NULL,
    version bigint DEFAULT 0 NOT NULL,
    pending bigint DEFAULT 0 NOT NULL,
    succeeded bigint DEFAULT 0 NOT NULL,
    failed bigint DEFAULT 0 NOT NULL,
    canceled bigint DEFAULT 0 NOT NULL,
    taken_over bigint DEFAULT 0 NOT NULL,
    scheduled bigint DEFAULT 0 NOT NULL,
    unsendable bigint DEFAULT 0 NOT NULL,
    updated_at bigint NOT NULL
);
CREATE TABLE surehook_server.tasks (
    id uuid NOT NULL,
    app_id uuid NOT NULL,
    endpoint_id uuid,
    kind text NOT NULL,
    work text NOT NULL,
    reached uuid NOT NULL,
    examined bigint NOT NULL,
    affected bigint NOT NULL,
    finished boolean NOT NULL,
    error text,
    updated_at bigint NOT NULL,
    disabled_at bigint,
    lane_released boolean DEFAULT false NOT NULL,
    payload bytea
);
ALTER TABLE ONLY surehook_server.tasks ALTER COLUMN app_id SET (n_distinct=1000);
ALTER TABLE ONLY surehook_server.tasks ALTER COLUMN endpoint_id SET (n_distinct=1000);
ALTER TABLE ONLY surehook_server.tasks ALTER COLUMN payload SET STATISTICS 0;
CREATE TABLE surehook_server.tokens (
    id uuid NOT NULL,
    hash bytea NOT NULL,
    name text NOT NULL,
    scope text NOT NULL,
    listed boolean NOT NULL,
    app_id uuid,
    session_id text,
    expires_at bigint,
    updated_at bigint,
    created_by text,
    last_used_at bigint
);
ALTER TABLE ONLY surehook_server.tokens ALTER COLUMN app_id SET (n_distinct=1000);
CREATE TABLE surehook_server.withheld (
    app_id uuid NOT NULL,
    message_id uuid NOT NULL,
    key text COLLATE pg_catalog."C",
    sequence bigint,
    original_id uuid
);
INSERT INTO surehook_server.activity VALUES ('c5529654-d7ed-12f7-c850-a3747aca323c', 60, 3471336000000000, '{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"31":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-d7ed-12f7-c850-a3747aca323c', 3600, 3471336000000000, '{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"31":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-e04d-73ce-0688-60b5f50ee27e', 60, 3471336000000000, '{"succeeded":0,"failed":1,"exhausted":1,"latencies":{"29":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-e04d-73ce-0688-60b5f50ee27e', 3600, 3471336000000000, '{"succeeded":0,"failed":1,"exhausted":1,"latencies":{"29":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-e5aa-d093-8351-040b3eafe59c', 60, 3471336000000000, '{"succeeded":0,"failed":1,"exhausted":0,"latencies":{"32":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-e5aa-d093-8351-040b3eafe59c', 3600, 3471336000000000, '{"succeeded":0,"failed":1,"exhausted":0,"latencies":{"32":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529655-07b7-6397-71e7-1879340ffc86', 60, 3471336000000000, '{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"31":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529655-07b7-6397-71e7-1879340ffc86', 3600, 3471336000000000, '{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"31":1}}');
INSERT INTO surehook_server.activity VALUES ('00000000-0000-0000-0000-000000000000', 60, 3471336000000000, '{"succeeded":3,"failed":2,"exhausted":1,"latencies":{"28":1,"29":1,"31":2,"32":1}}');
INSERT INTO surehook_server.activity VALUES ('00000000-0000-0000-0000-000000000000', 3600, 3471336000000000, '{"succeeded":3,"failed":2,"exhausted":1,"latencies":{"28":1,"29":1,"31":2,"32":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529655-0f20-62c8-b038-fef734ad5a19', 60, 3471336000000000, '{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"28":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529655-0f20-62c8-b038-fef734ad5a19', 3600, 3471336000000000, '{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"28":1}}');
INSERT INTO surehook_server.applications VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'customer', 'acme', '{"name":"Äcme","uid":"acme","metadata":{"plan":"gold"},"throttleRate":500,"notifyEmail":null}', 3471336002293843, 3471336002107568, NULL);
INSERT INTO surehook_server.applications VALUES ('00000000-0000-0000-0000-000000000000', 'system', NULL, '{"name":"Notices","uid":null,"metadata":{},"throttleRate":null,"notifyEmail":null}', 3471336002321270, 3471336001787236, NULL);
INSERT INTO surehook_server.applications VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'source', 'hub', '{"name":"Hub","uid":"hub","metadata":{},"throttleRate":null,"notifyEmail":null}', 3471336002351622, 3471336002336754, NULL);
INSERT INTO surehook_server.applications VALUES ('c5529655-f0a2-128b-61f7-d7a6ce084950', 'customer', 'beta', '{"name":"Beta","uid":"beta","metadata":{},"throttleRate":null,"notifyEmail":null}', 3471336003497730, 3471336003275297, NULL);
INSERT INTO surehook_server.applications VALUES ('c5529656-3b17-5898-c005-26b8c0472cef', 'source', NULL, '{"name":"Yearly","uid":null,"metadata":{},"throttleRate":null,"notifyEmail":null}', 0, 3471336003580277, NULL);
INSERT INTO surehook_server.attempts VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'c5529655-2703-2057-ae7c-38e10386192d', 'c5529655-4a1f-72a2-f88d-0bdd3988037d', 'c5529655-430d-1758-38ff-f0f56e0cbe5b', 'c5529654-e5aa-d093-8351-040b3eafe59c', 'http://***@receiver.test:9471/down', 27, 500, NULL, '', false, 3471337801211890);
INSERT INTO surehook_server.attempts VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'c5529655-2703-2057-ae7c-38e10386192d', 'c5529655-5f3a-7145-3dd4-ed0b1de7ca0f', 'c5529655-56d2-64b2-4962-4d4aae61b8e1', 'c5529654-d7ed-12f7-c850-a3747aca323c', 'http://***@receiver.test:9471/up', 22, 200, NULL, '', false, NULL);
INSERT INTO surehook_server.attempts VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'c5529655-2703-2057-ae7c-38e10386192d', 'c5529655-691e-7308-c616-797974a20a91', 'c5529655-6232-3792-255a-25b6affba41e', 'c5529654-e04d-73ce-0688-60b5f50ee27e', 'http://***@receiver.test:9471/broken', 15, 500, NULL, '', false, NULL);
INSERT INTO surehook_server.attempts VALUES ('00000000-0000-0000-0000-000000000000', 'c5529655-691e-7308-c616-797974a20a93', 'c5529655-84ce-33c5-7867-5695951444c5', 'c5529655-7f32-d342-9a17-c8d935cfa873', 'c5529655-07b7-6397-71e7-1879340ffc86', 'http://***@receiver.test:9471/notices', 21, 200, NULL, '', false, NULL);
INSERT INTO surehook_server.attempts VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'c5529655-ab77-b2d7-9a36-5cbb98de372b', 'c5529655-d033-d1d8-ca07-0938bf744670', 'c5529655-cca4-24c4-e200-f479df262e88', 'c5529655-0f20-62c8-b038-fef734ad5a19', 'http://***@receiver.test:9471/forward', 12, 200, NULL, '', false, NULL);
INSERT INTO surehook_server.audit_log VALUES ('c5529654-ce59-60a5-f019-872c5568acf5', NULL, '00000000-0000-0000-0000-000000000000', 'event-type.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"event-type.create","appId":null,"target":"order.paid","changes":{"archived":{"before":null,"after":false},"deprecated":{"before":null,"after":false},"description":{"before":null,"after":"Paid"},"enforceSchema":{"before":null,"after":true},"schemas.1":{"before":null,"after":{"type":"object"}}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529654-d38b-014a-9894-f5bfae290c54', 'c5529654-d38b-014a-9894-f5bfae290c53', '00000000-0000-0000-0000-000000000000', 'application.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"application.create","appId":"app_065AAB59MWB0559H57NQYQ2J32K","target":"app_065AAB59MWB0559H57NQYQ2J32K","changes":{"metadata.plan":{"before":null,"after":"gold"},"name":{"before":null,"after":"Äcme"},"throttleRate":{"before":null,"after":500},"uid":{"before":null,"after":"acme"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529654-d7ed-12f7-c850-a3747aca323d', 'c5529654-d38b-014a-9894-f5bfae290c53', '00000000-0000-0000-0000-000000000000', 'endpoint.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"app_065AAB59MWB0559H57NQYQ2J32K","target":"ep_065AAB59NZD2BVWGM53EHXCMCHW","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"channels":{"before":null,"after":["eu"]},"disabled":{"before":null,"after":false},"format":{"before":null,"after":"cloudevents"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"none"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":300},"uid":{"before":null,"after":"up"},"url":{"before":null,"after":"http://***@receiver.test:9471/up"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529654-e04d-73ce-0688-60b5f50ee27f', 'c5529654-d38b-014a-9894-f5bfae290c53', '00000000-0000-0000-0000-000000000000', 'endpoint.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"app_065AAB59MWB0559H57NQYQ2J32K","target":"ep_065AAB59R2DEF70D230PQTGXRKY","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"channels":{"before":null,"after":["eu"]},"disabled":{"before":null,"after":false},"format":{"before":null,"after":"raw"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"none"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.maxAttempts":{"before":null,"after":1},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":300},"uid":{"before":null,"after":"broken"},"url":{"before":null,"after":"http://***@receiver.test:9471/broken"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529654-e5aa-d093-8351-040b3eafe59d', 'c5529654-d38b-014a-9894-f5bfae290c53', '00000000-0000-0000-0000-000000000000', 'endpoint.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"app_065AAB59MWB0559H57NQYQ2J32K","target":"ep_065AAB59SDAT29R6M841CZAZSCW","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"channels":{"before":null,"after":["eu"]},"disabled":{"before":null,"after":false},"format":{"before":null,"after":"raw"},"headers.X-Api-Key":{"before":null,"after":"***"},"headers.X-Team":{"before":null,"after":"***"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"none"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"retry.schedule":{"before":null,"after":[1800]},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":300},"uid":{"before":null,"after":"down"},"url":{"before":null,"after":"http://***@receiver.test:9471/down"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529654-ebf9-1043-8cc1-ecd10cedddf2', 'c5529654-d38b-014a-9894-f5bfae290c53', '00000000-0000-0000-0000-000000000000', 'endpoint.secret.rotate', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.secret.rotate","appId":"app_065AAB59MWB0559H57NQYQ2J32K","target":"ep_065AAB59SDAT29R6M841CZAZSCW","changes":{"secret":{"before":"***","after":"***"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529654-f516-90d1-6098-b66fc343ebff', 'c5529654-d38b-014a-9894-f5bfae290c53', '00000000-0000-0000-0000-000000000000', 'endpoint.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"app_065AAB59MWB0559H57NQYQ2J32K","target":"ep_065AAB59X8PJ38P165PDZ1M7TZY","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"disabled":{"before":null,"after":false},"eventTypes":{"before":null,"after":["order.paid"]},"format":{"before":null,"after":"raw"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"fifo"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":300},"uid":{"before":null,"after":"paused"},"url":{"before":null,"after":"http://***@receiver.test:9471/paused"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529655-0105-3050-c13d-4f5857021801', 'c5529654-d38b-014a-9894-f5bfae290c53', '00000000-0000-0000-0000-000000000000', 'endpoint.pause', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.pause","appId":"app_065AAB59MWB0559H57NQYQ2J32K","target":"ep_065AAB59X8PJ38P165PDZ1M7TZY","changes":{"paused":{"before":false,"after":true}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529655-07b7-6397-71e7-1879340ffc87', '00000000-0000-0000-0000-000000000000', '00000000-0000-0000-0000-000000000000', 'endpoint.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"app_000000000000000000000000000","target":"ep_065AAB5A1XQCEBQ3SRRF4T0ZZ46","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"disabled":{"before":null,"after":false},"format":{"before":null,"after":"raw"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"none"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":300},"uid":{"before":null,"after":"notices"},"url":{"before":null,"after":"http://***@receiver.test:9471/notices"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529655-0b7f-22d1-c198-f335397bda60', 'c5529655-0b7f-2ad1-c198-f335397bda5f', '00000000-0000-0000-0000-000000000000', 'source.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"source.create","appId":"src_065AAB5A2VZ5B8W367K6MWQQPJZ","target":"src_065AAB5A2VZ5B8W367K6MWQQPJZ","changes":{"dedupe":{"before":null,"after":"signed"},"forwardHeaders":{"before":null,"after":[]},"ingestUrl":{"before":null,"after":"***"},"name":{"before":null,"after":"Hub"},"ordering.first":{"before":null,"after":1},"ordering.gapNoticeSeconds":{"before":null,"after":300},"ordering.key":{"before":null,"after":"/repository"},"ordering.mode":{"before":null,"after":"strict"},"ordering.sequence":{"before":null,"after":"/number"},"secret":{"before":null,"after":"***"},"toleranceSeconds":{"before":null,"after":300},"type":{"before":null,"after":"github"},"uid":{"before":null,"after":"hub"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529655-0f20-62c8-b038-fef734ad5a1b', 'c5529655-0b7f-2ad1-c198-f335397bda5f', '00000000-0000-0000-0000-000000000000', 'endpoint.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"src_065AAB5A2VZ5B8W367K6MWQQPJZ","target":"ep_065AAB5A3S0CB4B0E7YYWTATPGS","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"disabled":{"before":null,"after":false},"format":{"before":null,"after":"raw"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"fifo"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":300},"uid":{"before":null,"after":"forward"},"url":{"before":null,"after":"http://***@receiver.test:9471/forward"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529655-43dc-21c7-493e-3603ea7ae607', NULL, '00000000-0000-0000-0000-000000000000', 'token.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"token.create","appId":null,"target":"key_065AAB5AGYW473MJFHP0FN7NSG6","changes":{"name":{"before":null,"after":"Deploys"},"scope":{"before":null,"after":"admin"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529655-8423-c231-5008-ca7167040eeb', 'c5529654-d38b-014a-9894-f5bfae290c53', '00000000-0000-0000-0000-000000000000', 'endpoint.recover', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.recover","appId":"app_065AAB59MWB0559H57NQYQ2J32K","target":"ep_065AAB59NZD2BVWGM53EHXCMCHW","changes":{"since":{"before":null,"after":"2080-01-01T12:00:00Z"},"taskId":{"before":null,"after":"qtask_065AAB5B113R8RN026AE5KG83QA"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529655-a188-32b4-111b-d65c1151d71d', 'c5529654-d38b-014a-9894-f5bfae290c53', '00000000-0000-0000-0000-000000000000', 'portal-token.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"portal-token.create","appId":"app_065AAB59MWB0559H57NQYQ2J32K","target":"key_065AAB5B8C86AT126YPBG8N3NRW","changes":{"capabilities":{"before":null,"after":["ViewBase"]},"expiresAt":{"before":null,"after":"2080-01-08T12:00:02.951299Z"},"name":{"before":null,"after":"Äcme"},"scope":{"before":null,"after":"portal"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529655-a7cb-03ca-6dbd-6e8e832bec31', 'c5529655-0b7f-2ad1-c198-f335397bda5f', '00000000-0000-0000-0000-000000000000', 'source.read', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"source.read","appId":"src_065AAB5A2VZ5B8W367K6MWQQPJZ","target":"src_065AAB5A2VZ5B8W367K6MWQQPJZ","changes":{},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529655-b8f0-e2f3-d988-bb39dbddba2d', 'c5529655-0b7f-2ad1-c198-f335397bda5f', '00000000-0000-0000-0000-000000000000', 'source.read', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"source.read","appId":"src_065AAB5A2VZ5B8W367K6MWQQPJZ","target":"src_065AAB5A2VZ5B8W367K6MWQQPJZ","changes":{},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529655-c9f7-c2bc-30e9-1982a83b5937', 'c5529655-0b7f-2ad1-c198-f335397bda5f', '00000000-0000-0000-0000-000000000000', 'source.read', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"source.read","appId":"src_065AAB5A2VZ5B8W367K6MWQQPJZ","target":"src_065AAB5A2VZ5B8W367K6MWQQPJZ","changes":{},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529655-de4f-01ad-0c61-07758c4c2964', 'c5529655-0b7f-2ad1-c198-f335397bda5f', '00000000-0000-0000-0000-000000000000', 'source.read', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"source.read","appId":"src_065AAB5A2VZ5B8W367K6MWQQPJZ","target":"src_065AAB5A2VZ5B8W367K6MWQQPJZ","changes":{},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529655-f0a2-128b-61f7-d7a6ce084951', 'c5529655-f0a2-128b-61f7-d7a6ce084950', '00000000-0000-0000-0000-000000000000', 'application.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"application.create","appId":"app_065AAB5BW522A5P3XYQMV70GJAG","target":"app_065AAB5BW522A5P3XYQMV70GJAG","changes":{"name":{"before":null,"after":"Beta"},"uid":{"before":null,"after":"beta"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529655-f490-01ba-24fb-fd05cf6e78a4', 'c5529655-f0a2-128b-61f7-d7a6ce084950', '00000000-0000-0000-0000-000000000000', 'endpoint.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"app_065AAB5BW522A5P3XYQMV70GJAG","target":"ep_065AAB5BX4G06X29YZX0Q7PWY52","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"disabled":{"before":null,"after":false},"eventTypes":{"before":null,"after":["order.*"]},"filter.payload":{"before":null,"after":{"n":{"$gt":1}}},"format":{"before":null,"after":"raw"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"none"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":300},"uid":{"before":null,"after":"picky"},"url":{"before":null,"after":"http://***@receiver.test:9471/picky"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529656-0959-a226-70a5-6d5567e004df', 'c5529655-f0a2-128b-61f7-d7a6ce084950', '00000000-0000-0000-0000-000000000000', 'endpoint.transformation.update', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.transformation.update","appId":"app_065AAB5BW522A5P3XYQMV70GJAG","target":"ep_065AAB5BX4G06X29YZX0Q7PWY52","changes":{"transformation.code":{"before":null,"after":"***"},"transformation.enabled":{"before":null,"after":true}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529656-1004-a343-696c-8f1b0c6babd1', 'c5529655-f0a2-128b-61f7-d7a6ce084950', '00000000-0000-0000-0000-000000000000', 'endpoint.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"app_065AAB5BW522A5P3XYQMV70GJAG","target":"ep_065AAB5C404MD1PJV4F3C66QAYF","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"disabled":{"before":null,"after":false},"format":{"before":null,"after":"raw"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"none"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":15},"uid":{"before":null,"after":"guarded"},"url":{"before":null,"after":"http://receiver.test:9471/guarded"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529656-1577-5364-613a-9c4fb2c245b1', 'c5529655-f0a2-128b-61f7-d7a6ce084950', '00000000-0000-0000-0000-000000000000', 'endpoint.oauth.update', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.oauth.update","appId":"app_065AAB5BW522A5P3XYQMV70GJAG","target":"ep_065AAB5C404MD1PJV4F3C66QAYF","changes":{"oauth.authMethod":{"before":null,"after":"clientSecretBasic"},"oauth.clientId":{"before":null,"after":"me"},"oauth.clientSecret":{"before":null,"after":"***"},"oauth.grantType":{"before":null,"after":"clientCredentials"},"oauth.tokenUrl":{"before":null,"after":"http://receiver.test:9471/token"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529656-1b45-10d3-4994-24d5c52450b8', 'c5529655-f0a2-128b-61f7-d7a6ce084950', '00000000-0000-0000-0000-000000000000', 'endpoint.pause', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.pause","appId":"app_065AAB5BW522A5P3XYQMV70GJAG","target":"ep_065AAB5BX4G06X29YZX0Q7PWY52","changes":{"paused":{"before":false,"after":true}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529656-220e-6104-489f-ea4d0d6d66db', 'c5529655-f0a2-128b-61f7-d7a6ce084950', '00000000-0000-0000-0000-000000000000', 'endpoint.pause', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.pause","appId":"app_065AAB5BW522A5P3XYQMV70GJAG","target":"ep_065AAB5C404MD1PJV4F3C66QAYF","changes":{"paused":{"before":false,"after":true}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529656-26f0-2085-1aeb-91c89525f650', 'c5529655-f0a2-128b-61f7-d7a6ce084950', '00000000-0000-0000-0000-000000000000', 'destination.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"destination.create","appId":"app_065AAB5BW522A5P3XYQMV70GJAG","target":"poll_065AAB5C9QG422HNTWHS2AJBXJF","changes":{"batchSize":{"before":null,"after":50},"disabled":{"before":null,"after":false},"maxLagSeconds":{"before":null,"after":3600},"uid":{"before":null,"after":"pull"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529656-3b17-5098-c005-26b8c0472cf0', 'c5529656-3b17-5898-c005-26b8c0472cef', '00000000-0000-0000-0000-000000000000', 'source.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"source.create","appId":"src_065AAB5CERQB2CC0196Q304EB7F","target":"src_065AAB5CERQB2CC0196Q304EB7F","changes":{"cron.payload":{"before":null,"after":"{}"},"cron.schedule":{"before":null,"after":"0 0 1 7 *"},"dedupe":{"before":null,"after":"signed"},"forwardHeaders":{"before":null,"after":[]},"ingestUrl":{"before":null,"after":"***"},"name":{"before":null,"after":"Yearly"},"toleranceSeconds":{"before":null,"after":300},"type":{"before":null,"after":"cron"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529656-3fd6-f1d9-2bea-a328833803e6', NULL, '00000000-0000-0000-0000-000000000000', 'token.create', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"token.create","appId":null,"target":"key_065AAB5CFYPY7CJQTN3521KG0Z5","changes":{"apps":{"before":null,"after":["app_065AAB5BW522A5P3XYQMV70GJAG"]},"name":{"before":null,"after":"Shop"},"scope":{"before":null,"after":"publish"}},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529656-67ef-8344-e12d-9feeca5b65ef', 'c5529654-d38b-014a-9894-f5bfae290c53', '00000000-0000-0000-0000-000000000000', 'endpoint.secret.read', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.secret.read","appId":"app_065AAB59MWB0559H57NQYQ2J32K","target":"ep_065AAB59R2DEF70D230PQTGXRKY","changes":{},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529656-7097-e203-2c2e-838818e6d6ac', 'c5529654-d38b-014a-9894-f5bfae290c53', '00000000-0000-0000-0000-000000000000', 'endpoint.secret.read', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.secret.read","appId":"app_065AAB59MWB0559H57NQYQ2J32K","target":"ep_065AAB59SDAT29R6M841CZAZSCW","changes":{},"address":"127.0.0.1"}');
INSERT INTO surehook_server.audit_log VALUES ('c5529656-7bd1-12d2-54d5-bdaa4da48669', NULL, '00000000-0000-0000-0000-000000000000', 'source.read', '{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"source.read","appId":null,"target":null,"changes":{},"address":"127.0.0.1"}');
INSERT INTO surehook_server.deliveries VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'c5529655-2703-2057-ae7c-38e10386192d', 'c5529654-d7ed-12f7-c850-a3747aca323c', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'c5529655-2703-2057-ae7c-38e10386192d', 'c5529654-e5aa-d093-8351-040b3eafe59c', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'c5529655-2703-2057-ae7c-38e10386192d', 'c5529654-f516-90d1-6098-b66fc343ebfe', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'c5529655-2703-2057-ae7c-38e10386192d', 'c5529654-e04d-73ce-0688-60b5f50ee27e', true, false, 1, 'attempts-exhausted', 3471336002720231);
INSERT INTO surehook_server.deliveries VALUES ('00000000-0000-0000-0000-000000000000', 'c5529655-691e-7308-c616-797974a20a93', 'c5529655-07b7-6397-71e7-1879340ffc86', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'c5529655-75d8-81f4-c9da-a7abd8890f47', 'c5529654-f516-90d1-6098-b66fc343ebfe', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'c5529655-7e2b-32a2-4422-d3f052f6d0f6', 'c5529654-d7ed-12f7-c850-a3747aca323c', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'c5529655-7e2b-32a2-4422-d3f052f6d0f6', 'c5529654-e04d-73ce-0688-60b5f50ee27e', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'c5529655-7e2b-32a2-4422-d3f052f6d0f6', 'c5529654-e5aa-d093-8351-040b3eafe59c', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'c5529655-ab77-b2d7-9a36-5cbb98de372b', 'c5529655-0f20-62c8-b038-fef734ad5a19', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529655-f0a2-128b-61f7-d7a6ce084950', 'c5529656-2f33-43d3-50a6-af88222a22c9', 'c5529656-1004-a343-696c-8f1b0c6babcf', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529655-f0a2-128b-61f7-d7a6ce084950', 'c5529656-38bc-10b7-f4d3-62bc0f4f34c2', 'c5529655-f490-01ba-24fb-fd05cf6e78a2', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529655-f0a2-128b-61f7-d7a6ce084950', 'c5529656-38bc-10b7-f4d3-62bc0f4f34c2', 'c5529656-1004-a343-696c-8f1b0c6babcf', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.endpoints VALUES ('c5529654-d7ed-12f7-c850-a3747aca323c', 'c5529654-d38b-014a-9894-f5bfae290c53', 'up', 1, '{"url":"http://***@receiver.test:9471/up","uid":"up","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":["eu"],"filter":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"cloudevents","notifyEmail":null}', '\x9adff2f93d7fb8a32b3d01cb0c1d208fd4f719db51685ee37f64ba86c2f7820fb0ebd9713d52458e1a20cdbb190226a481c35bdccc7c6d1e143d75f3241139e481324d4cb27dde5132f52ac879815e078af3b32edc0c645e9c085619def3cfa52c02c40b710b87397045e58a9b91de5c7c273e8fe6aa03b78851fde85f0e74191c3367e5117d8e9241b68eb62c2442691c14bee71c3e14626b5209d3df9b1b686a62dc50285646462ad28c43b0d2804addc456981ba956ea9710', NULL, NULL, false, 3471336002125521, NULL, NULL, 3471336002125521, NULL);
INSERT INTO surehook_server.endpoints VALUES ('c5529654-e04d-73ce-0688-60b5f50ee27e', 'c5529654-d38b-014a-9894-f5bfae290c53', 'broken', 1, '{"url":"http://***@receiver.test:9471/broken","uid":"broken","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":["eu"],"filter":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":1,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"raw","notifyEmail":null}', '\x9adff2f993ff21974d6d1eaee007c1bb8ecbd895a1c80c851a1b3e6a701ba60ca501eb057bed6f8e135a70d1b6a7b3d208677d062a5a357faccf41b87214c3fc2c3c6617173f804ff10e7665b7016b293f3a8aab153300a2cfb126dc0323a60e62e22acdc2b699fa895552f404a4eb257eb8eb32e9c5955a8f55c451ee05ce3eaca5d4445b539aac1753c46fc561ddfa26be94ea1a3e916b7b9c6a0bfd9398718bda864efcce88b9d6824b6fcc32d95f22964853040ad3bd47', NULL, NULL, false, 3471336002159831, NULL, NULL, 3471336002159831, NULL);
INSERT INTO surehook_server.endpoints VALUES ('c5529654-e5aa-d093-8351-040b3eafe59c', 'c5529654-d38b-014a-9894-f5bfae290c53', 'down', 3471336002207633, '{"url":"http://***@receiver.test:9471/down","uid":"down","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":["eu"],"filter":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":[1800],"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"raw","notifyEmail":null}', '\x9adff2f96270e1c741a7cf332fa898dbf429e77b05b2d3e44c0069659776a98379afaea6e93ccb45978f8edc721fc92d3c26df7e790a30eff89d0a3367a0596e3b43a4c114792b7786d2ef57bafa31dee7adf61c14e1b1c543664eb834f784f4a951defee6a07a89703cbadfef93221630bff22720dc60857ad62304660b5bb2c32426a33249a8c95df760c3bbe1222aaa801e1c80465587b7c6af3058634e6f548e6755c49769df3e876683f2152c42868a50a35dccee1485fe63b215152e279911b0cfd9220ffac64fa19c5d9c14ccf90c5dc7647520251bcce8ba9a1cc45130fece646734c3ef08b77282b6fe07146d46dcc677ebadb62431341032bc1d3aef3f1096fd0e252871eef6f0733a279f9dc866524d', NULL, NULL, false, 3471336002207633, NULL, NULL, 3471336002181805, NULL);
INSERT INTO surehook_server.endpoints VALUES ('c5529654-f516-90d1-6098-b66fc343ebfe', 'c5529654-d38b-014a-9894-f5bfae290c53', 'paused', 3471336002293843, '{"url":"http://***@receiver.test:9471/paused","uid":"paused","description":"","metadata":{},"disabled":false,"eventTypes":["order.paid"],"channels":null,"filter":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"fifo","format":"raw","notifyEmail":null}', '\x9adff2f9ea2a81fac1c1666ff0027f16478a9d0d5ecd1dcdffa2abaa687b0369e76662cc5d532bf51babb2ffa75ee451c7d6bde18e6987964301d31085d1758040bd2a89dc949ab5ff941acae74f5b5267ed645c33780b98579833618d128acf002b4371129ec6d116050ba707fbdd3690f74dc9bd79a359de5758366110f8dc718d3fcf85325ceaa93f5e39d3ec074943bb787a8778086ee76dddf348a111a19ae1f1fda37979aba148a9227dc847545078fe9e8b1ff1b0e682', 3471336002293843, NULL, false, 3471336002293843, NULL, NULL, 3471336002244969, NULL);
INSERT INTO surehook_server.endpoints VALUES ('c5529655-07b7-6397-71e7-1879340ffc86', '00000000-0000-0000-0000-000000000000', 'notices', 1, '{"url":"http://***@receiver.test:9471/notices","uid":"notices","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":null,"filter":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"raw","notifyEmail":null}', '\x9adff2f95067e477a2094505d544bd24865cd6b89921bcd11aa7c41d522e2479a2822f9cde093dbf2022923878dfd413747a2de985cb758c41b0a8e5d7b30bfa41009f06f3fc378ff5d2d2a66bd3c0f7475483ff4e426f306fcb5688e6dc82d1420f25284fb9e463ab26c73b9acf31cddbfa484d9150d7be496b6da81b24165039bcc5a3bc47eda94bf8b5fa65e23e254e2efb3e203418a966e74a36c2d07563e49c05006e65abefa29d5a51d6b8db6b914164345f69d782af8f', NULL, NULL, false, 3471336002321270, NULL, NULL, 3471336002321270, NULL);
INSERT INTO surehook_server.endpoints VALUES ('c5529655-0f20-62c8-b038-fef734ad5a19', 'c5529655-0b7f-2ad1-c198-f335397bda5f', 'forward', 1, '{"url":"http://***@receiver.test:9471/forward","uid":"forward","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":null,"filter":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"fifo","format":"raw","notifyEmail":null}', '\x9adff2f9832fdbff38be703e91707f19f019bc910b1e091cf82fb4d8d098f6e81c8702079aa09a37c3f7baf8c4f175ae6e014cd827871c23fd68c1d43e0a83e5cbf46c0d83580c078d7586517bfd836820907a14c572ef054299e09fa51a8555f4f1015b1113456e3603f4e046b6756a7b05d5fc0b49e9ff32fe89903947717a0a64d9e1deb1de051adac18a181da1a35f9a060ea66dbc7d866060c205ef59752454629dd693c140559cb460804424ba23f2b9a845d1fdae638b', NULL, NULL, false, 3471336002351622, NULL, NULL, 0, NULL);
INSERT INTO surehook_server.endpoints VALUES ('c5529656-1004-a343-696c-8f1b0c6babcf', 'c5529655-f0a2-128b-61f7-d7a6ce084950', 'guarded', 3471336003477734, '{"url":"http://receiver.test:9471/guarded","uid":"guarded","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":null,"filter":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":15,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"raw","notifyEmail":null}', '\x9adff2f9b0fac44994fec9aab1ecb325c3b7c3a9b913a422808df6f875f637105f8a5fcb916480837e1b5ae26f49e9e187f21548a5a8a79bd202f7cdd447c07e7793742f908088d0d23c33e1f2be453d9a4dad0191a72a50a0726153ee095d16143403cd6585179b8824fe82f1ebf68eff72ded600ec65de1558420bfd7017bb0b73e8bfe0991337410b34eaecf84663d65383d49877e712c098a6e7ce8711e2a5395ff534325546eb4cb01bb4081a929f23144cec766e0227975895152c6d7b022734024387aa86505a1590be308a86bdd43e0a6b1a3c5b04a94663f7085af3b1d554c93b3f4bfe9f14629d8f5392cbc998f76c79fff746e8fee5b8432da710a61ce2701587550589e10fe922051c4d701d2b9182bb504163d9b0c08f4930f9637225b9e6a611a18911558bda938ffabc9dbc0235aedba144f43fbe6ecb08314728bf856e61f9be76ac99a50facfb5210ca8c09309f196a1de762d3e0dabc8a6d94c5a253c356bf2adfa777cd08628a1fd88bff1da093119c325a6d662d4f996834ba4236878f88ec1638a6e5b1bc7ea3019690f28573f9', 3471336003477734, NULL, false, 3471336003477734, NULL, NULL, 3471336003403850, NULL);
INSERT INTO surehook_server.endpoints VALUES ('c5529655-f490-01ba-24fb-fd05cf6e78a2', 'c5529655-f0a2-128b-61f7-d7a6ce084950', 'picky', 3471336003449937, '{"url":"http://***@receiver.test:9471/picky","uid":"picky","description":"","metadata":{},"disabled":false,"eventTypes":["order.*"],"channels":null,"filter":{"payload":{"n":{"$gt":1}}},"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"raw","notifyEmail":null,"recordVersion":2}', '\x9adff2f9ab5fb3926bb40e2517ce6e97f4e85d8743e0e640c7ccfa8591b46153795dbbaa1090f8de62b61ad21b904fb8ad7f1ead67fa5830c9cfadf1f806d2cd550463d9f12382559e4e5492aec9bc2263ef2ea6231540fd8da8fd9d01c5ea5b29dac5e3d30968b2ddf5bcd2eb43aa09838ff5f23158fc54d1e5fd23c31dc71cb46ba39352cbdc11facc4c7f50b17f665d2c99b15039aa06586b271a0cb7bcd4e1833742d97447c4b5fa2560ca13ee52fe83a79b61480c2fdd9ecff0d584f7cfee6f96552e936f50998654c30e3b0e51a00153b8a0c57b40613773992777839cae02cc90312499166ad435ebc931afe7cbd12e053123ef8cf43f70c0971832fcd65ea0c958f0007e8bb3b765f7d9b89db1f9b25bbb7bafef799c6306c7e79b42f4f1384d0a8179276029711e89df2e2ab14f96ab1ad1692d31a90470990b0315817bd6697853679a666c92db42521b932ed9b746422852', 3471336003449937, NULL, false, 3471336003449937, NULL, 3471336003376538, 3471336003291392, NULL);
INSERT INTO surehook_server.event_ids VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'first', 'c5529655-2703-2057-ae7c-38e10386192d', true);
INSERT INTO surehook_server.event_ids VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'sha256-ecda98bef95e4c52c8e8646baf32ce6887bf409bf68710d139e05a08e7fef1f5', 'c5529655-ab77-b2d7-9a36-5cbb98de372b', true);
INSERT INTO surehook_server.event_ids VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'like-e51292c237c5847bb5c13bfa2d5c255863a9d27015fa871bf8cdc4681bea5d25', 'c5529655-ab77-b2d7-9a36-5cbb98de372b', true);
INSERT INTO surehook_server.event_ids VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'sha256-bcea44db084a745fc543ce1cdc1961e65ca70a09fcc0aa77d8d7f0b33e10bb81', 'c5529655-cea7-d35d-820c-844ca7b642b4', true);
INSERT INTO surehook_server.event_ids VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'like-f8ce31a9755682bd943ef399ec7d03ad6f511e9de32547c552cf2369dddcde7c', 'c5529655-cea7-d35d-820c-844ca7b642b4', true);
INSERT INTO surehook_server.event_types VALUES ('order.paid', '{"description":"Paid","archived":false,"deprecated":false,"schemas":{"1":{"type":"object"}},"enforceSchema":true,"groupName":null,"featureFlags":null}', false, 3471336002086294, 3471336002086294);
INSERT INTO surehook_server.idempotency_keys VALUES ('01fa3e06-7a07-f57f-17a3-85cd42016af7', 3471336002449458, '\x5b7b226163636570746564223a7b226964223a226d73675f303635414142354139523334314254575a31525734315243363944222c2273657175656e6365223a317d7d5d');
INSERT INTO surehook_server.idempotency_keys VALUES ('bf74911a-ceb5-db2d-3e32-972f070aeed2', 3471336002567618, '\x9adff2f9a4abf44c0b98708e2c7142c71fb3263bd9e27798dff1d4ee8d75758285f3a55625c5e351cdf53d80349c8b51629dd810063d28dbb66356e938a616645c3ff5a5d0f4a0ce396721d65b7a4691b33fe1dc8724a63bb8fa77095349d2c269f876d46ba9c3b804e26c59ed5a7f2606a0edde24edee8ae0723ac892e909657f517496e1e791f18146b2cb4d1f076c606b6b1381736ab4419de8357d32622f975cb5ebc1ce84e9e1f8efbbb1bca161f325ff3bac04b7d62ddb3265fe4dc33c616347a8d81d33f274a205abc150b8c8c75c0acd7a89f4cb70d5c073c5c2c0c9f72a90c2a9b5b3ecf3a1f9405b621cd5dfca8905e69c6d65cd0435171eb09bf0f48b13eb9365e058ee87f4664aebe44366dfc08ae7e87dcff9bc88bc4929ea22d2c54fc27b4da57b310a86d752d7a2593f7496074811f616ee44e0a93c1adf035279fd435953e2ea589e349e5ebf43add5c5661a9a5680ee43734e3f761cd7b6f2bcb2030f5bb600e39bdf9b56948d851908543d68824943131ee6bfed6d7b8275a5dd1a39e0b43f99ef10d38ac2536aabbbb28429523581185617c98ed0fc62e8d41401e9b26ea8d27485a45b675150359257d115ee24c2313753e0d6723dbe73');
INSERT INTO surehook_server.incidents VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'c5529655-bdae-b125-c126-a98088dace77', NULL, 'c5529655-ab77-b2d7-9a36-5cbb98de372b', 'unknown', NULL, NULL, '\x7b226e756d626572223a312c227265706f7369746f7279223a2261227d');
INSERT INTO surehook_server.incidents VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'c5529655-e082-52a0-620a-3fd599ebefef', '{"reason":"bad_signature","detail":"no signature matches the secret"}', NULL, NULL, NULL, NULL, NULL);
INSERT INTO surehook_server.key_counters VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'order-1', false, 2, true, NULL, false);
INSERT INTO surehook_server.key_counters VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'a', true, 3, true, NULL, false);
INSERT INTO surehook_server.key_numbers VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'a', 1, 'c5529655-ab77-b2d7-9a36-5cbb98de372b');
INSERT INTO surehook_server.key_numbers VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'a', 3, 'c5529655-cea7-d35d-820c-844ca7b642b4');
INSERT INTO surehook_server.lanes VALUES ('c5529654-d7ed-12f7-c850-a3747aca323c', 'c5529654-d38b-014a-9894-f5bfae290c53', NULL, 3471336002563650, 3471336004005395, '{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"2080-01-01T12:00:02.644833Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"2080-01-01T12:00:02.668237Z","version":1,"stopped":false,"retry_at":null}', false, '00000000-0000-0000-0000-000000000000', 0);
INSERT INTO surehook_server.lanes VALUES ('c5529654-e04d-73ce-0688-60b5f50ee27e', 'c5529654-d38b-014a-9894-f5bfae290c53', NULL, 3471336002563650, 3471336004005395, '{"breaker":{"in_a_row":1,"window":[],"open":null},"pacer":{"next_at":"2080-01-01T12:00:02.691379Z","slowed":null},"episode":{"failing_since":"2080-01-01T12:00:02.707115Z","cause":"HTTP 500","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"1970-01-01T00:00:00Z","version":1,"stopped":false,"retry_at":null}', true, '00000000-0000-0000-0000-000000000000', 0);
INSERT INTO surehook_server.lanes VALUES ('c5529654-e5aa-d093-8351-040b3eafe59c', 'c5529654-d38b-014a-9894-f5bfae290c53', NULL, 3471336002242117, 3471336004005395, '{"breaker":{"in_a_row":1,"window":[],"open":null},"pacer":{"next_at":"2080-01-01T12:00:02.563927Z","slowed":null},"episode":{"failing_since":"2080-01-01T12:00:02.592187Z","cause":"HTTP 500","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"1970-01-01T00:00:00Z","version":3471336002207633,"stopped":false,"retry_at":null}', true, '00000000-0000-0000-0000-000000000000', 0);
INSERT INTO surehook_server.lanes VALUES ('c5529654-f516-90d1-6098-b66fc343ebfe', 'c5529654-d38b-014a-9894-f5bfae290c53', NULL, 3471336002317599, 3471336004005395, '{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"1970-01-01T00:00:00Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"unknown","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[["2080-01-01T12:00:02.293843Z","9999-12-05T08:53:20Z"]],"last_success_at":"1970-01-01T00:00:00Z","version":3471336002293843,"stopped":true,"retry_at":null}', false, '00000000-0000-0000-0000-000000000000', 0);
INSERT INTO surehook_server.lanes VALUES ('c5529655-07b7-6397-71e7-1879340ffc86', '00000000-0000-0000-0000-000000000000', NULL, 3471336002759981, 3471336004005395, '{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"1970-01-01T00:00:00Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"2080-01-01T12:00:02.832254Z","version":1,"stopped":false,"retry_at":null}', false, '00000000-0000-0000-0000-000000000000', 0);
INSERT INTO surehook_server.lanes VALUES ('c5529655-0f20-62c8-b038-fef734ad5a19', 'c5529655-0b7f-2ad1-c198-f335397bda5f', NULL, 3471336003027596, 3471336004005395, '{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"1970-01-01T00:00:00Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"2080-01-01T12:00:03.140951Z","version":1,"stopped":false,"retry_at":null}', false, '00000000-0000-0000-0000-000000000000', 0);
INSERT INTO surehook_server.lanes VALUES ('c5529655-f490-01ba-24fb-fd05cf6e78a2', 'c5529655-f0a2-128b-61f7-d7a6ce084950', NULL, 3471336003412243, 3471336004005395, '{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"1970-01-01T00:00:00Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"unknown","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[["2080-01-01T12:00:03.449937Z","9999-12-05T08:53:20Z"]],"last_success_at":"1970-01-01T00:00:00Z","version":3471336003449937,"stopped":true,"retry_at":"2080-01-01T12:00:03.376538Z"}', false, '00000000-0000-0000-0000-000000000000', 0);
INSERT INTO surehook_server.lanes VALUES ('c5529656-1004-a343-696c-8f1b0c6babcf', 'c5529655-f0a2-128b-61f7-d7a6ce084950', NULL, 3471336003445843, 3471336004005395, '{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"1970-01-01T00:00:00Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"unknown","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[["2080-01-01T12:00:03.477734Z","9999-12-05T08:53:20Z"]],"last_success_at":"1970-01-01T00:00:00Z","version":3471336003477734,"stopped":true,"retry_at":null}', false, '00000000-0000-0000-0000-000000000000', 0);
INSERT INTO surehook_server.messages VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'c5529655-2703-2057-ae7c-38e10386192d', 'order.paid', 'first', ',eu,', ',vip,', 'order-1', 1, NULL, NULL, NULL, NULL, NULL, '\x7b2279223a312c202278223a31383031343339383530393438313938352c2266223a332e302c2273223a225c753030453920c3a9227d', NULL);
INSERT INTO surehook_server.messages VALUES ('00000000-0000-0000-0000-000000000000', 'c5529655-691e-7308-c616-797974a20a93', 'message.attempt.exhausted', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x7b2274797065223a226d6573736167652e617474656d70742e657868617573746564222c2264617461223a7b226170704964223a226170705f30363541414235394d5742303535394835374e515951324a33324b222c22617070556964223a2261636d65222c22656e64706f696e744964223a2265705f303635414142353952324445463730443233305051544758524b59222c22656e64706f696e74556964223a2262726f6b656e222c2275726c223a22687474703a2f2f2a2a2a4072656365697665722e746573743a393437312f62726f6b656e222c226d73674964223a226d73675f303635414142354139523334314254575a31525734315243363944222c226d73674576656e744964223a226669727374222c22726561736f6e223a22617474656d7074732d657868617573746564222c226c617374417474656d7074223a7b226964223a2261746d70745f303635414142354152484a36593932415048355054515a51393059222c22726573706f6e7365537461747573436f6465223a3530302c2274696d657374616d70223a22323038302d30312d30315431323a30303a30322e3639313837355a227d7d7d', NULL);
INSERT INTO surehook_server.messages VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'c5529655-75d8-81f4-c9da-a7abd8890f47', 'order.paid', NULL, NULL, NULL, 'order-1', 2, NULL, NULL, NULL, NULL, NULL, '\x7b226e223a327d', NULL);
INSERT INTO surehook_server.messages VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'c5529655-7e2b-32a2-4422-d3f052f6d0f6', 'test.event', NULL, ',eu,', NULL, NULL, NULL, 3471337800000000, NULL, NULL, 'text/csv', NULL, '\x612c620d0a', NULL);
INSERT INTO surehook_server.messages VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'c5529655-ab77-b2d7-9a36-5cbb98de372b', 'unknown', 'sha256-ecda98bef95e4c52c8e8646baf32ce6887bf409bf68710d139e05a08e7fef1f5', NULL, NULL, 'a', 1, NULL, NULL, NULL, NULL, NULL, '\x7b226e756d626572223a312c227265706f7369746f7279223a2261227d', NULL);
INSERT INTO surehook_server.messages VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'c5529655-cea7-d35d-820c-844ca7b642b4', 'unknown', 'sha256-bcea44db084a745fc543ce1cdc1961e65ca70a09fcc0aa77d8d7f0b33e10bb81', NULL, NULL, 'a', 3, NULL, NULL, NULL, NULL, NULL, '\x7b226e756d626572223a332c227265706f7369746f7279223a2261227d', NULL);
INSERT INTO surehook_server.messages VALUES ('c5529655-f0a2-128b-61f7-d7a6ce084950', 'c5529656-2f33-43d3-50a6-af88222a22c9', 'order.sent', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x28b52ffd60f902d50000987b226e223a312c226e6f7465223a22c3a9227d0100c757b925', 1017);
INSERT INTO surehook_server.messages VALUES ('c5529655-f0a2-128b-61f7-d7a6ce084950', 'c5529656-38bc-10b7-f4d3-62bc0f4f34c2', 'order.sent', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x28b52ffd60f902d50000987b226e223a322c226e6f7465223a22c3a9227d0100c757b925', 1017);
INSERT INTO surehook_server.pending VALUES ('c5529654-f516-90d1-6098-b66fc343ebfe', 'c5529655-2703-2057-ae7c-38e10386192d', 3471336002449458, 3471336002449458, NULL, 54, 'order-1', 1, 0, NULL, NULL, 0, NULL, NULL);
INSERT INTO surehook_server.pending VALUES ('c5529654-e5aa-d093-8351-040b3eafe59c', 'c5529655-2703-2057-ae7c-38e10386192d', 3471337801211890, 3471336002449458, NULL, 54, 'order-1', 1, 1, 3471336002592187, NULL, 0, NULL, NULL);
INSERT INTO surehook_server.pending VALUES ('c5529654-f516-90d1-6098-b66fc343ebfe', 'c5529655-75d8-81f4-c9da-a7abd8890f47', 3471336002772360, 3471336002772360, NULL, 7, 'order-1', 2, 0, NULL, NULL, 0, NULL, NULL);
INSERT INTO surehook_server.pending VALUES ('c5529654-d7ed-12f7-c850-a3747aca323c', 'c5529655-7e2b-32a2-4422-d3f052f6d0f6', 3471337800000000, 3471337800000000, NULL, 5, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL);
INSERT INTO surehook_server.pending VALUES ('c5529654-e04d-73ce-0688-60b5f50ee27e', 'c5529655-7e2b-32a2-4422-d3f052f6d0f6', 3471337800000000, 3471337800000000, NULL, 5, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL);
INSERT INTO surehook_server.pending VALUES ('c5529654-e5aa-d093-8351-040b3eafe59c', 'c5529655-7e2b-32a2-4422-d3f052f6d0f6', 3471337800000000, 3471337800000000, NULL, 5, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL);
INSERT INTO surehook_server.pending VALUES ('c5529656-1004-a343-696c-8f1b0c6babcf', 'c5529656-2f33-43d3-50a6-af88222a22c9', 3471336003531572, 3471336003531572, NULL, 1017, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL);
INSERT INTO surehook_server.pending VALUES ('c5529655-f490-01ba-24fb-fd05cf6e78a2', 'c5529656-38bc-10b7-f4d3-62bc0f4f34c2', 3471336003570625, 3471336003570625, NULL, 1017, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL);
INSERT INTO surehook_server.pending VALUES ('c5529656-1004-a343-696c-8f1b0c6babcf', 'c5529656-38bc-10b7-f4d3-62bc0f4f34c2', 3471336003570625, 3471336003570625, NULL, 1017, NULL, NULL, 0, NULL, NULL, 0, NULL, NULL);
INSERT INTO surehook_server.poll_consumers VALUES ('c5529656-26f0-2085-1aeb-91c89525f64f', 'reader', 3471336003544998, 3471336003531572, 3471336003544998);
INSERT INTO surehook_server.poll_entries VALUES ('c5529655-f0a2-128b-61f7-d7a6ce084950', 'c5529656-2f33-43d3-50a6-af88222a22c9', 3471336003531572, NULL);
INSERT INTO surehook_server.poll_entries VALUES ('c5529655-f0a2-128b-61f7-d7a6ce084950', 'c5529656-38bc-10b7-f4d3-62bc0f4f34c2', 3471336003570625, NULL);
INSERT INTO surehook_server.poll_logs VALUES ('c5529655-f0a2-128b-61f7-d7a6ce084950', 0);
INSERT INTO surehook_server.pollers VALUES ('c5529656-26f0-2085-1aeb-91c89525f64f', 'c5529655-f0a2-128b-61f7-d7a6ce084950', 'pull', '{"uid":"pull","disabled":false,"eventTypes":null,"wildcardFlags":{},"channels":null,"filter":null,"metadata":{},"batchSize":50,"maxLagSeconds":3600}', 3600000000, 0, 3471336003531572, NULL, NULL, 3471336003497730);
INSERT INTO surehook_server.published_types VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'order.paid', 'customer');
INSERT INTO surehook_server.published_types VALUES ('c5529654-d38b-014a-9894-f5bfae290c53', 'test.event', 'customer');
INSERT INTO surehook_server.published_types VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'unknown', 'source');
INSERT INTO surehook_server.published_types VALUES ('c5529655-f0a2-128b-61f7-d7a6ce084950', 'order.sent', 'customer');
INSERT INTO surehook_server.settings VALUES ('schema_version', '2');
INSERT INTO surehook_server.settings VALUES ('master_key_id', '9adff2f9');
INSERT INTO surehook_server.settings VALUES ('database_id', '998d7ed89f1888e72c7ed5a166d35505');
INSERT INTO surehook_server.settings VALUES ('postgres_sizes', '[{"at":"2080-01-01T12:00:01.94203Z","bytes":1286144}]');
INSERT INTO surehook_server.source_keys VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'a', 1, 3471336003136125, 3471336303136125, false, NULL, NULL);
INSERT INTO surehook_server.sources VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', '{"name":"Hub","uid":"hub","metadata":{},"type":"github","verify":null,"queue":null,"toleranceSeconds":300,"eventId":null,"eventType":null,"dedupe":"signed","ordering":{"mode":"strict","key":"/repository","sequence":"/number","first":1,"gapNoticeSeconds":300},"forwardHeaders":[],"notifyEmail":null}', '\x9adff2f91efe94e25fd445dbe3b57a478760ada018232dff5b88dbe6591a70a8c3b92a84d730314ac6484225e71da6e8cc1f9ebb90f20b2b91fc90efebe621a540de0bb93d5e71e52ac056fc06ea178b748ddd018015b8f4b9bc1d915b6e631601bb6435e53e4b8f90fc865a6a36228ab6a1fa11714b0edae8', 1, 1, NULL, 3471336003209253, 1, NULL, NULL, NULL, NULL);
INSERT INTO surehook_server.sources VALUES ('c5529656-3b17-5898-c005-26b8c0472cef', '{"name":"Yearly","uid":null,"metadata":{},"type":"cron","verify":null,"cron":{"schedule":"0 0 1 7 *","payload":"{}","contentType":null},"queue":null,"toleranceSeconds":300,"eventId":null,"eventType":null,"dedupe":"signed","ordering":null,"forwardHeaders":[],"notifyEmail":null}', '\x9adff2f972dc43bdfc90b92a77582a6c22498d6eaac63e7a893a4702e81cb3dd6f5271c33df881573dd1a30c092475ee40fb3b1f0e6c846bbbbfa99ca2e23fbbfa2128b3150d99d7249a5384de71e9c339e31b495912a4b0b6b27f165391285e5617f816075f0c8659dd8e690f62f05ed9d15725c437', 0, 0, NULL, NULL, 0, '00000000-0000-0000-0000-000000000000', 3487017600000000, 3471336003580277, 3471336603580277);
INSERT INTO surehook_server.tallies VALUES ('c5529654-d7ed-12f7-c850-a3747aca323c', 3471336000000000, 0, 1, 0, 0, 1, 0);
INSERT INTO surehook_server.tallies VALUES ('c5529654-e04d-73ce-0688-60b5f50ee27e', 3471336000000000, 0, 0, 1, 0, 0, 1);
INSERT INTO surehook_server.tallies VALUES ('c5529654-e5aa-d093-8351-040b3eafe59c', 3471336000000000, 0, 0, 0, 0, 0, 1);
INSERT INTO surehook_server.tallies VALUES ('c5529655-07b7-6397-71e7-1879340ffc86', 3471336000000000, 0, 1, 0, 0, 1, 0);
INSERT INTO surehook_server.tallies VALUES ('c5529655-0f20-62c8-b038-fef734ad5a19', 3471336000000000, 0, 1, 0, 0, 1, 0);
INSERT INTO surehook_server.tasks VALUES ('c5529655-8423-c231-5008-ca7167040eea', 'c5529654-d38b-014a-9894-f5bfae290c53', 'c5529654-d7ed-12f7-c850-a3747aca323c', 'endpoint.recover', '{"recover":{"since":"2080-01-01T12:00:00Z","until":null,"event_types":null,"channel":null,"tag":null,"key":null}}', '00000000-0000-0000-0000-000000000000', 0, 0, true, NULL, 3471336002877723, NULL, false, NULL);
INSERT INTO surehook_server.tokens VALUES ('c5529655-43dc-21c7-493e-3603ea7ae606', '\xdaa74083d75869cf3b04f4d163301a47a6827c5b290821d42b59082e4c36294f', 'Deploys', '"admin"', true, NULL, NULL, NULL, NULL, '{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null}', NULL);
INSERT INTO surehook_server.tokens VALUES ('c5529655-a188-32b4-111b-d65c1151d71c', '\x3c9dcdd47c802cfc796737f4bf60a00164f13f7a9768f6ada7a39f9051cc1ef3', 'Äcme', '{"portal":{"app_id":"app_065AAB59MWB0559H57NQYQ2J32K","capabilities":["ViewBase"],"feature_flags":[],"session_id":null}}', false, 'c5529654-d38b-014a-9894-f5bfae290c53', NULL, 3471940802951299, NULL, NULL, NULL);
INSERT INTO surehook_server.tokens VALUES ('c5529656-3fd6-f1d9-2bea-a328833803e5', '\x24248b627f9a0ee143aae198dffd2822c15137e59a3f95ed79f85b5312422de9', 'Shop', '{"narrow":{"role":"publish","apps":["app_065AAB5BW522A5P3XYQMV70GJAG"]}}', true, NULL, NULL, NULL, NULL, '{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null}', NULL);
INSERT INTO surehook_server.withheld VALUES ('c5529655-0b7f-2ad1-c198-f335397bda5f', 'c5529655-cea7-d35d-820c-844ca7b642b4', 'a', 3, NULL);
ALTER TABLE ONLY surehook_server.activity
    ADD CONSTRAINT activity_pkey PRIMARY KEY (endpoint_id, step_seconds, at);
ALTER TABLE ONLY surehook_server.applications
    ADD CONSTRAINT applications_kind_uid_key UNIQUE (kind, uid);
ALTER TABLE ONLY surehook_server.applications
    ADD CONSTRAINT applications_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook_server.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (app_id, message_id, place);
ALTER TABLE ONLY surehook_server.audit_log
    ADD CONSTRAINT audit_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook_server.blocked_keys
    ADD CONSTRAINT blocked_keys_pkey PRIMARY KEY (endpoint_id, key, sequence);
ALTER TABLE ONLY surehook_server.chores
    ADD CONSTRAINT chores_pkey PRIMARY KEY (app_id, id);
ALTER TABLE ONLY surehook_server.deferred_tallies
    ADD CONSTRAINT deferred_tallies_pkey PRIMARY KEY (endpoint_id, id);
ALTER TABLE ONLY surehook_server.deleted_web_endpoints
    ADD CONSTRAINT deleted_web_endpoints_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook_server.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (app_id, message_id, endpoint_id);
ALTER TABLE ONLY surehook_server.dismissed_copies
    ADD CONSTRAINT dismissed_copies_pkey PRIMARY KEY (app_id, message_id);
ALTER TABLE ONLY surehook_server.emails
    ADD CONSTRAINT emails_pkey PRIMARY KEY (subject_id, kind);
ALTER TABLE ONLY surehook_server.endpoints
    ADD CONSTRAINT endpoints_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook_server.event_ids
    ADD CONSTRAINT event_ids_pkey PRIMARY KEY (app_id, event_id);
ALTER TABLE ONLY surehook_server.event_types
    ADD CONSTRAINT event_types_pkey PRIMARY KEY (name);
ALTER TABLE ONLY surehook_server.fan_outs
    ADD CONSTRAINT fan_outs_pkey PRIMARY KEY (app_id, message_id);
ALTER TABLE ONLY surehook_server.former_routes
    ADD CONSTRAINT former_routes_pkey PRIMARY KEY (endpoint_id, until_version);
ALTER TABLE ONLY surehook_server.idempotency_keys
    ADD CONSTRAINT idempotency_keys_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY surehook_server.incidents
    ADD CONSTRAINT incidents_pkey PRIMARY KEY (app_id, id);
ALTER TABLE ONLY surehook_server.key_counters
    ADD CONSTRAINT key_counters_pkey PRIMARY KEY (app_id, key);
ALTER TABLE ONLY surehook_server.key_numbers
    ADD CONSTRAINT key_numbers_pkey PRIMARY KEY (app_id, key, sequence);
ALTER TABLE ONLY surehook_server.lanes
    ADD CONSTRAINT lanes_pkey PRIMARY KEY (endpoint_id);
ALTER TABLE ONLY surehook_server.latest_numbers
    ADD CONSTRAINT latest_numbers_pkey PRIMARY KEY (endpoint_id, key);
ALTER TABLE ONLY surehook_server.mailbox_marks
    ADD CONSTRAINT mailbox_marks_pkey PRIMARY KEY (mailbox);
ALTER TABLE ONLY surehook_server.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (app_id, id);
ALTER TABLE ONLY surehook_server.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook_server.nudges
    ADD CONSTRAINT nudges_pkey PRIMARY KEY (node_id, place);
ALTER TABLE ONLY surehook_server.pending
    ADD CONSTRAINT pending_pkey PRIMARY KEY (endpoint_id, message_id);
ALTER TABLE ONLY surehook_server.poll_consumers
    ADD CONSTRAINT poll_consumers_pkey PRIMARY KEY (poller_id, name);
ALTER TABLE ONLY surehook_server.poll_entries
    ADD CONSTRAINT poll_entries_pkey PRIMARY KEY (app_id, message_id);
ALTER TABLE ONLY surehook_server.poll_logs
    ADD CONSTRAINT poll_logs_pkey PRIMARY KEY (app_id);
ALTER TABLE ONLY surehook_server.pollers
    ADD CONSTRAINT pollers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook_server.published_types
    ADD CONSTRAINT published_types_pkey PRIMARY KEY (app_id, event_type);
ALTER TABLE ONLY surehook_server.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY surehook_server.source_keys
    ADD CONSTRAINT source_keys_pkey PRIMARY KEY (app_id, key);
ALTER TABLE ONLY surehook_server.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (app_id);
ALTER TABLE ONLY surehook_server.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (endpoint_id, hour);
ALTER TABLE ONLY surehook_server.task_counts
    ADD CONSTRAINT task_counts_pkey PRIMARY KEY (task_id, version);
ALTER TABLE ONLY surehook_server.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook_server.tokens
    ADD CONSTRAINT tokens_hash_key UNIQUE (hash);
ALTER TABLE ONLY surehook_server.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook_server.withheld
    ADD CONSTRAINT withheld_pkey PRIMARY KEY (app_id, message_id);
CREATE INDEX activity_by_age ON surehook_server.activity USING btree (step_seconds, at, endpoint_id);
CREATE UNIQUE INDEX applications_by_former_id ON surehook_server.applications USING btree (former_id) WHERE (former_id IS NOT NULL);
CREATE INDEX attempts_by_age ON surehook_server.attempts USING btree (place);
CREATE INDEX attempts_by_endpoint ON surehook_server.attempts USING btree (endpoint_id, place);
CREATE INDEX attempts_failed ON surehook_server.attempts USING btree (message_id, endpoint_id, id) WHERE ((status_code / 100) <> 2);
CREATE INDEX audit_log_by_action ON surehook_server.audit_log USING btree (action, id);
CREATE INDEX audit_log_by_app ON surehook_server.audit_log USING btree (app_id, id) WHERE (app_id IS NOT NULL);
CREATE INDEX audit_log_by_token ON surehook_server.audit_log USING btree (token_id, id);
CREATE INDEX blocked_keys_by_message ON surehook_server.blocked_keys USING btree (endpoint_id, message_id);
CREATE INDEX chores_by_work ON surehook_server.chores USING btree (app_id, work);
CREATE INDEX chores_in_turn ON surehook_server.chores USING btree (app_id, updated_at);
CREATE INDEX deleted_web_endpoints_by_age ON surehook_server.deleted_web_endpoints USING btree (deleted_at);
CREATE INDEX deliveries_by_endpoint ON surehook_server.deliveries USING btree (endpoint_id, message_id);
CREATE INDEX deliveries_canceled ON surehook_server.deliveries USING btree (endpoint_id, message_id) WHERE canceled;
CREATE INDEX deliveries_canceled_by_age ON surehook_server.deliveries USING btree (message_id) WHERE canceled;
CREATE INDEX deliveries_failed ON surehook_server.deliveries USING btree (endpoint_id, message_id) WHERE failed;
CREATE INDEX deliveries_failed_by_age ON surehook_server.deliveries USING btree (message_id) WHERE failed;
CREATE INDEX deliveries_failed_by_end ON surehook_server.deliveries USING btree (endpoint_id, ended_at) WHERE (failed AND (ended_at IS NOT NULL));
CREATE INDEX dismissed_copies_by_original ON surehook_server.dismissed_copies USING btree (app_id, original_id);
CREATE INDEX emails_by_age ON surehook_server.emails USING btree (noticed_at);
CREATE INDEX emails_by_due ON surehook_server.emails USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX emails_tried ON surehook_server.emails USING btree (app_id, tried_at) WHERE (tried_at IS NOT NULL);
CREATE INDEX endpoints_by_app ON surehook_server.endpoints USING btree (app_id, id);
CREATE UNIQUE INDEX endpoints_by_former_id ON surehook_server.endpoints USING btree (app_id, former_id) WHERE (former_id IS NOT NULL);
CREATE UNIQUE INDEX endpoints_by_uid ON surehook_server.endpoints USING btree (app_id, uid) WHERE (uid IS NOT NULL);
CREATE INDEX endpoints_stopped ON surehook_server.endpoints USING btree (id) WHERE (COALESCE(disabled_at, paused_at) IS NOT NULL);
CREATE INDEX event_ids_by_age ON surehook_server.event_ids USING btree (message_id);
CREATE INDEX fan_outs_in_order ON surehook_server.fan_outs USING btree (app_id, "position");
CREATE INDEX former_routes_by_app ON surehook_server.former_routes USING btree (app_id, until_version);
CREATE INDEX idempotency_keys_by_age ON surehook_server.idempotency_keys USING btree (created_at);
CREATE INDEX incidents_by_age ON surehook_server.incidents USING btree (id);
CREATE INDEX incidents_of_original ON surehook_server.incidents USING btree (app_id, original_id) WHERE (original_id IS NOT NULL);
CREATE INDEX incidents_refused ON surehook_server.incidents USING btree (app_id, id) WHERE (refusal IS NOT NULL);
CREATE INDEX key_numbers_by_age ON surehook_server.key_numbers USING btree (message_id);
CREATE INDEX lanes_by_application ON surehook_server.lanes USING btree (app_id, due_at) WHERE ((node_id IS NULL) AND (due_at IS NOT NULL));
CREATE INDEX lanes_by_due ON surehook_server.lanes USING btree (due_at) WHERE ((node_id IS NULL) AND (due_at IS NOT NULL));
CREATE INDEX lanes_by_node ON surehook_server.lanes USING btree (node_id) WHERE (node_id IS NOT NULL);
CREATE INDEX lanes_troubled ON surehook_server.lanes USING btree (endpoint_id) WHERE troubled;
CREATE INDEX messages_by_age ON surehook_server.messages USING btree (id);
CREATE INDEX messages_by_event_id ON surehook_server.messages USING btree (event_id, id) WHERE (event_id IS NOT NULL);
CREATE INDEX messages_by_key ON surehook_server.messages USING btree (app_id, key, id) WHERE (key IS NOT NULL);
CREATE INDEX messages_by_key_anywhere ON surehook_server.messages USING btree (((key || ''::text)), id) WHERE (key IS NOT NULL);
CREATE INDEX messages_to_erase ON surehook_server.messages USING btree (erase_at) WHERE (erase_at IS NOT NULL);
CREATE INDEX pending_by_due ON surehook_server.pending USING btree (endpoint_id, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX pending_by_expiry ON surehook_server.pending USING btree (endpoint_id, expires_at) WHERE ((due_at IS NOT NULL) AND (expires_at IS NOT NULL));
CREATE INDEX pending_by_key ON surehook_server.pending USING btree (endpoint_id, key, sequence) WHERE (key IS NOT NULL);
CREATE INDEX pending_by_start ON surehook_server.pending USING btree (endpoint_id, started_at) WHERE (started_at < due_at);
CREATE INDEX pending_scheduled ON surehook_server.pending USING btree (endpoint_id, started_at) WHERE (scheduled_key IS NOT NULL);
CREATE INDEX poll_entries_by_due ON surehook_server.poll_entries USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX poll_entries_in_order ON surehook_server.poll_entries USING btree (app_id, "position") WHERE ("position" IS NOT NULL);
CREATE INDEX poll_entries_scheduled ON surehook_server.poll_entries USING btree (app_id, due_at, message_id) WHERE (due_at IS NOT NULL);
CREATE INDEX pollers_by_app ON surehook_server.pollers USING btree (app_id, id);
CREATE INDEX pollers_by_progress ON surehook_server.pollers USING btree (app_id, read_through);
CREATE UNIQUE INDEX pollers_by_uid ON surehook_server.pollers USING btree (app_id, uid) WHERE (uid IS NOT NULL);
CREATE INDEX published_types_by_name ON surehook_server.published_types USING btree (event_type, kind, app_id);
CREATE INDEX source_keys_by_gap ON surehook_server.source_keys USING btree (app_id, gap_since) WHERE (gap_since IS NOT NULL);
CREATE INDEX source_keys_in_turn ON surehook_server.source_keys USING btree (app_id, review_at) WHERE (review_at IS NOT NULL);
CREATE INDEX source_keys_to_review ON surehook_server.source_keys USING btree (review_at) WHERE (review_at IS NOT NULL);
CREATE INDEX source_keys_with_gaps ON surehook_server.source_keys USING btree (app_id, key) WHERE (gap_since IS NOT NULL);
CREATE INDEX sources_by_cron_review ON surehook_server.sources USING btree (cron_review_at) WHERE (cron_review_at IS NOT NULL);
CREATE INDEX sources_refusing ON surehook_server.sources USING btree (app_id) WHERE (refusing_since IS NOT NULL);
CREATE INDEX sources_unforwarded ON surehook_server.sources USING btree (app_id) WHERE (unforwarded_from IS NOT NULL);
CREATE INDEX tallies_by_age ON surehook_server.tallies USING btree (hour, endpoint_id);
CREATE INDEX tallies_pending ON surehook_server.tallies USING btree (endpoint_id, hour) WHERE (pending > 0);
CREATE INDEX task_counts_by_age ON surehook_server.task_counts USING btree (updated_at);
CREATE INDEX tasks_by_age ON surehook_server.tasks USING btree (updated_at) WHERE finished;
CREATE INDEX tasks_by_app ON surehook_server.tasks USING btree (app_id, id);
CREATE INDEX tasks_by_endpoint ON surehook_server.tasks USING btree (endpoint_id, id);
CREATE INDEX tasks_catching_up ON surehook_server.tasks USING btree (endpoint_id) WHERE (((disabled_at IS NOT NULL) OR (kind = 'endpoint.deliver-all'::text)) AND (NOT finished));
CREATE INDEX tasks_in_turn ON surehook_server.tasks USING btree (app_id, updated_at) WHERE (NOT finished);
CREATE INDEX tasks_running ON surehook_server.tasks USING btree (updated_at) WHERE (NOT finished);
CREATE INDEX tokens_by_age ON surehook_server.tokens USING btree (app_id, id) WHERE ((app_id IS NOT NULL) AND (NOT listed));
CREATE INDEX tokens_by_app ON surehook_server.tokens USING btree (app_id, expires_at) WHERE (app_id IS NOT NULL);
CREATE INDEX tokens_by_expiry ON surehook_server.tokens USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX tokens_by_session ON surehook_server.tokens USING btree (app_id, session_id, expires_at) WHERE (session_id IS NOT NULL);
CREATE INDEX tokens_listed ON surehook_server.tokens USING btree (id) WHERE listed;
CREATE INDEX withheld_by_key ON surehook_server.withheld USING btree (app_id, key, sequence) WHERE (key IS NOT NULL);
CREATE INDEX withheld_by_original ON surehook_server.withheld USING btree (app_id, original_id) WHERE (original_id IS NOT NULL);
CREATE INDEX withheld_undecided ON surehook_server.withheld USING btree (app_id, message_id, key) WHERE (key IS NULL);
CREATE TRIGGER audit_log_is_never_edited BEFORE UPDATE ON surehook_server.audit_log FOR EACH ROW EXECUTE FUNCTION surehook_server.refuse_audit_log_edit();
CREATE TRIGGER first_release_cannot_join BEFORE INSERT ON surehook_server.nodes FOR EACH ROW WHEN ((new.version = '0.1.0'::text)) EXECUTE FUNCTION surehook_server.refuse_first_release();
