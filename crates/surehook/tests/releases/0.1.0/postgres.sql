SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
CREATE SCHEMA surehook_server;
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
    updated_at bigint NOT NULL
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
CREATE TABLE surehook_server.blocked_keys (
    endpoint_id uuid NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    message_id uuid NOT NULL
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
CREATE TABLE surehook_server.emails (
    subject_id uuid NOT NULL,
    kind text NOT NULL,
    recipient text NOT NULL,
    notice text NOT NULL,
    notices bigint NOT NULL,
    noticed_at bigint NOT NULL,
    due_at bigint,
    quiet_until bigint DEFAULT 0 NOT NULL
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
    updated_at bigint NOT NULL
);
CREATE TABLE surehook_server.event_ids (
    app_id uuid NOT NULL,
    event_id text NOT NULL COLLATE pg_catalog."C",
    message_id uuid NOT NULL
);
CREATE TABLE surehook_server.event_types (
    name text NOT NULL COLLATE pg_catalog."C",
    settings text NOT NULL,
    archived boolean NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL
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
CREATE TABLE surehook_server.key_counters (
    app_id uuid NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    by_publisher boolean NOT NULL,
    highest bigint NOT NULL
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
    counted_to uuid DEFAULT '00000000-0000-0000-0000-000000000000'::uuid NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE surehook_server.latest_numbers (
    endpoint_id uuid NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL
);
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
    payload bytea
);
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
    resends bigint NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', vacuum_truncate=off);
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
    told boolean DEFAULT false NOT NULL
);
CREATE TABLE surehook_server.sources (
    app_id uuid NOT NULL,
    settings text NOT NULL,
    secrets bytea NOT NULL,
    refused bigint NOT NULL,
    duplicates bigint NOT NULL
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
    updated_at bigint NOT NULL
);
CREATE TABLE surehook_server.tokens (
    id uuid NOT NULL,
    hash bytea NOT NULL,
    name text NOT NULL,
    scope text NOT NULL,
    listed boolean NOT NULL,
    app_id uuid,
    session_id text,
    expires_at bigint
);
CREATE TABLE surehook_server.withheld (
    app_id uuid NOT NULL,
    message_id uuid NOT NULL,
    key text COLLATE pg_catalog."C",
    sequence bigint
);
INSERT INTO surehook_server.activity VALUES ('00000000-0000-0000-0000-000000000000', 60, 3471336000000000, '{"succeeded":3,"failed":2,"exhausted":1,"latencies":{"21":1,"22":1,"23":1,"25":1,"26":1}}');
INSERT INTO surehook_server.activity VALUES ('00000000-0000-0000-0000-000000000000', 3600, 3471336000000000, '{"succeeded":3,"failed":2,"exhausted":1,"latencies":{"21":1,"22":1,"23":1,"25":1,"26":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-6654-9260-82b5-5fabf30ab4d5', 60, 3471336000000000, '{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"21":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-6654-9260-82b5-5fabf30ab4d5', 3600, 3471336000000000, '{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"21":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-67bb-7042-12cf-0bc517539e9d', 60, 3471336000000000, '{"succeeded":0,"failed":1,"exhausted":1,"latencies":{"25":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-67bb-7042-12cf-0bc517539e9d', 3600, 3471336000000000, '{"succeeded":0,"failed":1,"exhausted":1,"latencies":{"25":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-68a4-c149-83e0-1107ab878453', 60, 3471336000000000, '{"succeeded":0,"failed":1,"exhausted":0,"latencies":{"26":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-68a4-c149-83e0-1107ab878453', 3600, 3471336000000000, '{"succeeded":0,"failed":1,"exhausted":0,"latencies":{"26":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-7250-d138-cd1a-7eaf8655e2d9', 60, 3471336000000000, '{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"22":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-7250-d138-cd1a-7eaf8655e2d9', 3600, 3471336000000000, '{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"22":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-754d-8188-1ba8-3222a1628963', 60, 3471336000000000, '{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"23":1}}');
INSERT INTO surehook_server.activity VALUES ('c5529654-754d-8188-1ba8-3222a1628963', 3600, 3471336000000000, '{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"23":1}}');
INSERT INTO surehook_server.applications VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'customer', 'acme', '{"name":"Äcme","uid":"acme","metadata":{"plan":"gold"},"throttleRate":500,"notifyEmail":null}', 6, 3471336001656976);
INSERT INTO surehook_server.applications VALUES ('00000000-0000-0000-0000-000000000000', 'system', NULL, '{"name":"Notices","uid":null,"metadata":{},"throttleRate":null,"notifyEmail":null}', 1, 3471336001379277);
INSERT INTO surehook_server.applications VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'source', 'hub', '{"name":"Hub","uid":"hub","metadata":{},"throttleRate":null,"notifyEmail":null}', 1, 3471336001715487);
INSERT INTO surehook_server.attempts VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-7b11-2056-ba38-54ab2ad2be83', 'c5529654-8334-3268-8b0e-5b9563455fb2', 'c5529654-802f-7261-3ba9-5cc323a6ba0e', 'c5529654-68a4-c149-83e0-1107ab878453', 'http://***@receiver.test:9471/down', 9, 500, NULL, '', false, 3471337849378891);
INSERT INTO surehook_server.attempts VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-7b11-2056-ba38-54ab2ad2be83', 'c5529654-8a4e-304b-2aed-f1389e037b3f', 'c5529654-88c8-2509-eea6-f465a598cdcf', 'c5529654-6654-9260-82b5-5fabf30ab4d5', 'http://***@receiver.test:9471/up', 3, 200, NULL, '', false, NULL);
INSERT INTO surehook_server.attempts VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-7b11-2056-ba38-54ab2ad2be83', 'c5529654-8c70-9323-d7d8-560e03d656ef', 'c5529654-8883-d4fb-ce34-52ed20c45bf3', 'c5529654-67bb-7042-12cf-0bc517539e9d', 'http://***@receiver.test:9471/broken', 7, 500, NULL, '', false, NULL);
INSERT INTO surehook_server.attempts VALUES ('00000000-0000-0000-0000-000000000000', 'c5529654-8c70-9323-d7d8-560e03d656f0', 'c5529654-9409-2204-e074-3943baebad35', 'c5529654-92db-907c-489b-c770430cfe96', 'c5529654-7250-d138-cd1a-7eaf8655e2d9', 'http://***@receiver.test:9471/notices', 4, 200, NULL, '', false, NULL);
INSERT INTO surehook_server.attempts VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'c5529654-9eee-f3c0-a66c-b68f7f7bb4f1', 'c5529654-a909-2302-c54d-b39d32b06351', 'c5529654-a797-8235-8476-1ef9972f3271', 'c5529654-754d-8188-1ba8-3222a1628963', 'http://***@receiver.test:9471/forward', 5, 200, NULL, '', false, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-7b11-2056-ba38-54ab2ad2be83', 'c5529654-6654-9260-82b5-5fabf30ab4d5', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-7b11-2056-ba38-54ab2ad2be83', 'c5529654-68a4-c149-83e0-1107ab878453', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-7b11-2056-ba38-54ab2ad2be83', 'c5529654-6bcf-f1da-52e1-497d941c63cf', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-7b11-2056-ba38-54ab2ad2be83', 'c5529654-67bb-7042-12cf-0bc517539e9d', true, false, 1, 'attempts-exhausted', 3471336001816329);
INSERT INTO surehook_server.deliveries VALUES ('00000000-0000-0000-0000-000000000000', 'c5529654-8c70-9323-d7d8-560e03d656f0', 'c5529654-7250-d138-cd1a-7eaf8655e2d9', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-93d9-a399-4c3e-c48f1ecf3cba', 'c5529654-6bcf-f1da-52e1-497d941c63cf', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-9637-c031-d36e-fdc0e053f477', 'c5529654-6654-9260-82b5-5fabf30ab4d5', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-9637-c031-d36e-fdc0e053f477', 'c5529654-67bb-7042-12cf-0bc517539e9d', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-9637-c031-d36e-fdc0e053f477', 'c5529654-68a4-c149-83e0-1107ab878453', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.deliveries VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'c5529654-9eee-f3c0-a66c-b68f7f7bb4f1', 'c5529654-754d-8188-1ba8-3222a1628963', false, false, NULL, NULL, NULL);
INSERT INTO surehook_server.endpoints VALUES ('c5529654-6654-9260-82b5-5fabf30ab4d5', 'c5529654-6589-03bc-e0c5-501837258aa5', 'up', 1, '{"url":"http://***@receiver.test:9471/up","uid":"up","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":["eu"],"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"cloudevents","notifyEmail":null}', '\x9adff2f956c4a6b543598c455e6bf92032e94e683dd44aeca98ffd0dfcd5eab9dc1bda52e5406232d86bcf37f127ff6b27c53c81c3c8e0db80c27882b5b9bf8f485fdd4ce38e05ee2a8c1901afb23c2434d296c4778bbc96b153261df119655b292066a5ab5f518321efad11503c6c6d133ad945fe0fe91ae85ac803099bc1540fc2e01c98fef08e9ed900f790d344b199369c8aa2bb4a5ba18b0b3001cc084b7608b36e69c3f909e03dc84445e66e2d0a22471b396cfefef403', NULL, NULL, false, 3471336001660233);
INSERT INTO surehook_server.endpoints VALUES ('c5529654-67bb-7042-12cf-0bc517539e9d', 'c5529654-6589-03bc-e0c5-501837258aa5', 'broken', 1, '{"url":"http://***@receiver.test:9471/broken","uid":"broken","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":["eu"],"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":1,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"raw","notifyEmail":null}', '\x9adff2f911130fc070eb12ad800f5f9865b32a86c2458bd473de10f2eaeebb66d87f7c072540eb2c7410d306a47c7e9a9697cda0fb5dc8864f6e19e045c844b03ce9c6ad3c303b7f8950ab0b6f50fa04eb37d724f351d0fc1a86a074d353b56c7f6c55ba001cfcfd9d5c7f15d98513124a5a68b755cdb37c06058db32060ef92f1951e0bb439351cf0c158f22f7b386ace5f9850921c544073c59eac0118fd9592c23bc24cdfb6687a91fe7ba8d358fc37a8ee1c352c1edcee', NULL, NULL, false, 3471336001665975);
INSERT INTO surehook_server.endpoints VALUES ('c5529654-68a4-c149-83e0-1107ab878453', 'c5529654-6589-03bc-e0c5-501837258aa5', 'down', 2, '{"url":"http://***@receiver.test:9471/down","uid":"down","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":["eu"],"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":[1800],"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"raw","notifyEmail":null}', '\x9adff2f947391c8ed15304b628f6e85cbe434f63668f0c3a60c27eb0fc9884fb903d84da8c4efb0f2bacde89eac65739ac0291f746839296e6df3324ec9d0562ef4bd7105ba08bd2c80ad42008385f464fc8a6dba998f6baad9c222e52cd65cd025a7a01a2e0813c49dd294a61b3e6e2f8b1fb8c52e9a6c7e185d31c68c7b9fb8de444daea35b5acf77cd53db2916e47833a8c8c4bfd6c622102692ee709bd7160614361c0b83fa3b30de70b562982331466cf943f101b446d14c7f4c07e29ee92ede7452ae03dac5e3891f587abc096d64ddfe9baa04b45385647abe9dc40cfb07e140e80dbe92fbe45f6c4eeb55521dea6cdee1baf0aa7871d06c244db32ebc19890ba2492f91eaa0bd6f0970e6ebfba8fdc8bb0', NULL, NULL, false, 3471336001673265);
INSERT INTO surehook_server.endpoints VALUES ('c5529654-6bcf-f1da-52e1-497d941c63cf', 'c5529654-6589-03bc-e0c5-501837258aa5', 'paused', 2, '{"url":"http://***@receiver.test:9471/paused","uid":"paused","description":"","metadata":{},"disabled":false,"eventTypes":["order.paid"],"channels":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"fifo","format":"raw","notifyEmail":null}', '\x9adff2f94ed757088e4e97cf532095a424f1976a6c55cc5e6fb07e2aff6ac367435ad5da345d1b183613fe2f9442d450adc0efdcdde5e1b25b382e47172690d5c6edba5eaf68795972f8d987e57601dc7d96070fc4adea4d6b471284b7133054018ced641ab90e66e248c91fe487debca3233cb43bc4142823e109d53426fe3ff6e1e3680341a074a7faf631a6ce2a77450a3423c658936def364cbbfebf374c9490b1093476f8a785da0245d8cc3b45248cf18fe31d7b437b7d', 3471336001693691, NULL, false, 3471336001693691);
INSERT INTO surehook_server.endpoints VALUES ('c5529654-7250-d138-cd1a-7eaf8655e2d9', '00000000-0000-0000-0000-000000000000', 'notices', 1, '{"url":"http://***@receiver.test:9471/notices","uid":"notices","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"raw","notifyEmail":null}', '\x9adff2f9d81dc94a68584681edae7e989520370bceed9ff2b0109fe1a478e37bed901247986274427fdde2db9e3ddd473b47322b6492089f1579308dc318a48e24c574d5d338b16005422a855842b4f23d09563d7ef228c14dbd0597dcf56cb1ef55649f4f88104bbf27891c22570f7125531e9ddddbda2a6d55872dff1ec44ea1d15afdfec69f16da3ae1577ff8d8e338c05ee01f73d3e85fe99791cada36c6a8341947a9b7a9fbf9b629ed46bac5f57132112ce5b5c0e446f6', NULL, NULL, false, 3471336001709325);
INSERT INTO surehook_server.endpoints VALUES ('c5529654-754d-8188-1ba8-3222a1628963', 'c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'forward', 1, '{"url":"http://***@receiver.test:9471/forward","uid":"forward","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"fifo","format":"raw","notifyEmail":null}', '\x9adff2f9cb10258c212927dd0c12c46c76710f0541373fe126a64d43753d843a3d6522ec39e82d54276ace494c48934a25f96666999eb946463dfd5cbb674653ce568335db168575d39d672963bfc4fba1db3e4a04ce8ce09fdf0e027868a4d9c36b9ed760c3346ba42a3063ae806bac4f5f90689d43860644030996bd4d7266b96e05067572d3ed7e49127b691742f1d41523f17198bffdcd6c378d23079801013da7aef9214f8c1fcc2f6ec472830315648f8a89ec25cc65dc', NULL, NULL, false, 3471336001721560);
INSERT INTO surehook_server.event_ids VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'first', 'c5529654-7b11-2056-ba38-54ab2ad2be83');
INSERT INTO surehook_server.event_ids VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'sha256-a0fcd0a75bfbb144e74af1af8ba4fb30c78c0d4faec039804825dc7ebc4426a8', 'c5529654-9eee-f3c0-a66c-b68f7f7bb4f1');
INSERT INTO surehook_server.event_ids VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'sha256-38b05b6556e02d4330e43376a528eca68fe74351e54b6fee7f7c95cebb35ea0e', 'c5529654-a803-13d8-2266-ef44cceaabda');
INSERT INTO surehook_server.event_types VALUES ('order.paid', '{"description":"Paid","archived":false,"deprecated":false,"schemas":{"1":{"type":"object"}},"enforceSchema":true,"groupName":null,"featureFlags":null}', false, 3471336001629565, 3471336001629565);
INSERT INTO surehook_server.idempotency_keys VALUES ('01fa3e06-7a07-f57f-17a3-85cd42016af7', 3471336001745170, '\x5b7b226163636570746564223a7b226964223a226d73675f3036354141423538595248343142424d45324d4e434e4435464d33222c2273657175656e6365223a317d7d5d');
INSERT INTO surehook_server.idempotency_keys VALUES ('bf74911a-ceb5-db2d-3e32-972f070aeed2', 3471336001768532, '\x9adff2f9a9f2a18d659edb8003e0c8d83e6780012c110ada84545550a880341be433f83865d876d329dd58fc372ba4e12eb16a5a69d706e02c950e82cc10bf5f776ff4b58f6751833339d9ae0e2890488e6fc2bba2f5d60557548508972173b605d2adeddc777cd61655b27e358d8c092ce0a4608321d7faef72b9b110a04916c7923259ca100781c585ec0c98271da5b4da5458eab173fe6a115d6b11a13b4a03884f16c36e6144d1d8c413f7233d3f3c88d8043286a9bc6d6fac29be16c13e8b59376b9600e7fcaca3d4b082a582076303c75a82df501001b7452c6bde8c7592a7ceb59a9becdc5fdbda5e812dcb4ad0384fe4781be34b17e7c18daad8cff3a9fa4e49f370b6');
INSERT INTO surehook_server.incidents VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'c5529654-a465-e171-e90f-a1dc849e517f', NULL, 'c5529654-9eee-f3c0-a66c-b68f7f7bb4f1', 'unknown', NULL, NULL, '\x7b226e756d626572223a312c227265706f7369746f7279223a2261227d');
INSERT INTO surehook_server.incidents VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'c5529654-ac24-d377-c982-b919795f8540', '{"reason":"bad_signature","detail":"no signature matches the secret"}', NULL, NULL, NULL, NULL, NULL);
INSERT INTO surehook_server.key_counters VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'order-1', false, 2);
INSERT INTO surehook_server.key_counters VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'a', true, 0);
INSERT INTO surehook_server.key_numbers VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'a', 1, 'c5529654-9eee-f3c0-a66c-b68f7f7bb4f1');
INSERT INTO surehook_server.key_numbers VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'a', 3, 'c5529654-a803-13d8-2266-ef44cceaabda');
INSERT INTO surehook_server.lanes VALUES ('c5529654-6654-9260-82b5-5fabf30ab4d5', 'c5529654-6589-03bc-e0c5-501837258aa5', NULL, 2, 3471336002075118, '{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"2080-01-01T12:00:01.800102Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"2080-01-01T12:00:01.805243Z","version":1,"stopped":false}', false, '00000000-0000-0000-0000-000000000000');
INSERT INTO surehook_server.lanes VALUES ('c5529654-67bb-7042-12cf-0bc517539e9d', 'c5529654-6589-03bc-e0c5-501837258aa5', NULL, 2, 3471336002075118, '{"breaker":{"in_a_row":1,"window":[],"open":null},"pacer":{"next_at":"2080-01-01T12:00:01.800211Z","slowed":null},"episode":{"failing_since":"2080-01-01T12:00:01.807684Z","cause":"HTTP 500","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"1970-01-01T00:00:00Z","version":1,"stopped":false}', true, '00000000-0000-0000-0000-000000000000');
INSERT INTO surehook_server.lanes VALUES ('c5529654-68a4-c149-83e0-1107ab878453', 'c5529654-6589-03bc-e0c5-501837258aa5', NULL, 2, 3471336002075118, '{"breaker":{"in_a_row":1,"window":[],"open":null},"pacer":{"next_at":"2080-01-01T12:00:01.765978Z","slowed":null},"episode":{"failing_since":"2080-01-01T12:00:01.775928Z","cause":"HTTP 500","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"1970-01-01T00:00:00Z","version":2,"stopped":false}', true, '00000000-0000-0000-0000-000000000000');
INSERT INTO surehook_server.lanes VALUES ('c5529654-6bcf-f1da-52e1-497d941c63cf', 'c5529654-6589-03bc-e0c5-501837258aa5', NULL, 2, 3471336002075118, '{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"1970-01-01T00:00:00Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"unknown","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[["2080-01-01T12:00:01.693691Z","9999-12-05T08:53:20Z"]],"last_success_at":"1970-01-01T00:00:00Z","version":2,"stopped":true}', false, '00000000-0000-0000-0000-000000000000');
INSERT INTO surehook_server.lanes VALUES ('c5529654-7250-d138-cd1a-7eaf8655e2d9', '00000000-0000-0000-0000-000000000000', NULL, 2, 3471336002075118, '{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"1970-01-01T00:00:00Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"2080-01-01T12:00:01.846926Z","version":1,"stopped":false}', false, '00000000-0000-0000-0000-000000000000');
INSERT INTO surehook_server.lanes VALUES ('c5529654-754d-8188-1ba8-3222a1628963', 'c5529654-73d1-f9c0-bfeb-a06f94f55e7b', NULL, 2, 3471336002075118, '{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"1970-01-01T00:00:00Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"2080-01-01T12:00:01.932912Z","version":1,"stopped":false}', false, '00000000-0000-0000-0000-000000000000');
INSERT INTO surehook_server.messages VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-7b11-2056-ba38-54ab2ad2be83', 'order.paid', 'first', ',eu,', ',vip,', 'order-1', 1, NULL, NULL, NULL, NULL, NULL, '\x7b2279223a312c202278223a31383031343339383530393438313938352c2266223a332e302c2273223a225c753030453920c3a9227d');
INSERT INTO surehook_server.messages VALUES ('00000000-0000-0000-0000-000000000000', 'c5529654-8c70-9323-d7d8-560e03d656f0', 'message.attempt.exhausted', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x7b2274797065223a226d6573736167652e617474656d70742e657868617573746564222c2264617461223a7b226170704964223a226170705f303635414142353853433930455945314841473330564a42324e35222c22617070556964223a2261636d65222c22656e64706f696e744964223a2265705f303635414142353853585645313131354b5242524d424e37374d58222c22656e64706f696e74556964223a2262726f6b656e222c2275726c223a22687474703a2f2f2a2a2a4072656365697665722e746573743a393437312f62726f6b656e222c226d73674964223a226d73675f3036354141423538595248343142424d45324d4e434e4435464d33222c226d73674576656e744964223a226669727374222c22726561736f6e223a22617474656d7074732d657868617573746564222c226c617374417474656d7074223a7b226964223a2261746d70745f3036354141423539323433544b58575744324a584d474338505a4b222c22726573706f6e7365537461747573436f6465223a3530302c2274696d657374616d70223a22323038302d30312d30315431323a30303a30312e3830303235335a227d7d7d');
INSERT INTO surehook_server.messages VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-93d9-a399-4c3e-c48f1ecf3cba', 'order.paid', NULL, NULL, NULL, 'order-1', 2, NULL, NULL, NULL, NULL, NULL, '\x7b226e223a327d');
INSERT INTO surehook_server.messages VALUES ('c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-9637-c031-d36e-fdc0e053f477', 'test.event', NULL, ',eu,', NULL, NULL, NULL, 3471337800000000, NULL, NULL, 'text/csv', NULL, '\x612c620d0a');
INSERT INTO surehook_server.messages VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'c5529654-9eee-f3c0-a66c-b68f7f7bb4f1', 'unknown', 'sha256-a0fcd0a75bfbb144e74af1af8ba4fb30c78c0d4faec039804825dc7ebc4426a8', NULL, NULL, 'a', 1, NULL, NULL, NULL, NULL, NULL, '\x7b226e756d626572223a312c227265706f7369746f7279223a2261227d');
INSERT INTO surehook_server.messages VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'c5529654-a803-13d8-2266-ef44cceaabda', 'unknown', 'sha256-38b05b6556e02d4330e43376a528eca68fe74351e54b6fee7f7c95cebb35ea0e', NULL, NULL, 'a', 3, NULL, NULL, NULL, NULL, NULL, '\x7b226e756d626572223a332c227265706f7369746f7279223a2261227d');
INSERT INTO surehook_server.pending VALUES ('c5529654-6bcf-f1da-52e1-497d941c63cf', 'c5529654-7b11-2056-ba38-54ab2ad2be83', 3471336001745170, 3471336001745170, NULL, 54, 'order-1', 1, 0, NULL, NULL, 0);
INSERT INTO surehook_server.pending VALUES ('c5529654-68a4-c149-83e0-1107ab878453', 'c5529654-7b11-2056-ba38-54ab2ad2be83', 3471337849378891, 3471336001745170, NULL, 54, 'order-1', 1, 1, 3471336001775928, NULL, 0);
INSERT INTO surehook_server.pending VALUES ('c5529654-6bcf-f1da-52e1-497d941c63cf', 'c5529654-93d9-a399-4c3e-c48f1ecf3cba', 3471336001846682, 3471336001846682, NULL, 7, 'order-1', 2, 0, NULL, NULL, 0);
INSERT INTO surehook_server.pending VALUES ('c5529654-6654-9260-82b5-5fabf30ab4d5', 'c5529654-9637-c031-d36e-fdc0e053f477', 3471337800000000, 3471337800000000, NULL, 5, NULL, NULL, 0, NULL, NULL, 0);
INSERT INTO surehook_server.pending VALUES ('c5529654-67bb-7042-12cf-0bc517539e9d', 'c5529654-9637-c031-d36e-fdc0e053f477', 3471337800000000, 3471337800000000, NULL, 5, NULL, NULL, 0, NULL, NULL, 0);
INSERT INTO surehook_server.pending VALUES ('c5529654-68a4-c149-83e0-1107ab878453', 'c5529654-9637-c031-d36e-fdc0e053f477', 3471337800000000, 3471337800000000, NULL, 5, NULL, NULL, 0, NULL, NULL, 0);
INSERT INTO surehook_server.settings VALUES ('schema_version', '1');
INSERT INTO surehook_server.settings VALUES ('master_key_id', '9adff2f9');
INSERT INTO surehook_server.settings VALUES ('database_id', '2ed79050d3ddd8b9adf8e7a981f0cb13');
INSERT INTO surehook_server.source_keys VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'a', 1, 3471336001929265, 3471336301929265, false);
INSERT INTO surehook_server.sources VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', '{"name":"Hub","uid":"hub","metadata":{},"type":"github","verify":null,"queue":null,"toleranceSeconds":300,"eventId":null,"eventType":null,"dedupe":"signed","ordering":{"mode":"strict","key":"/repository","sequence":"/number","first":1,"gapNoticeSeconds":300},"forwardHeaders":[],"notifyEmail":null}', '\x9adff2f966d1bb613d8c6a89b0b46e918cbc3dae9d50a811611f9a959886eff748f938fa867448d09da9704331305f21b3885d8ddc4425e167f93eb17b317f7115fa34aefc9aaebd18e8b7b88e33b736107db71923639184f8e431278f01ddc66d55dbd93d045410cf85d928c52d937cd3bea90c5f8c23cdcb', 1, 1);
INSERT INTO surehook_server.tallies VALUES ('c5529654-68a4-c149-83e0-1107ab878453', 3471336000000000, 0, 0, 0, 0, 0, 1);
INSERT INTO surehook_server.tallies VALUES ('c5529654-6654-9260-82b5-5fabf30ab4d5', 3471336000000000, 0, 1, 0, 0, 1, 0);
INSERT INTO surehook_server.tallies VALUES ('c5529654-67bb-7042-12cf-0bc517539e9d', 3471336000000000, 0, 0, 1, 0, 0, 1);
INSERT INTO surehook_server.tallies VALUES ('c5529654-7250-d138-cd1a-7eaf8655e2d9', 3471336000000000, 0, 1, 0, 0, 1, 0);
INSERT INTO surehook_server.tallies VALUES ('c5529654-754d-8188-1ba8-3222a1628963', 3471336000000000, 0, 1, 0, 0, 1, 0);
INSERT INTO surehook_server.tasks VALUES ('c5529654-9727-8022-845d-bacdf174c194', 'c5529654-6589-03bc-e0c5-501837258aa5', 'c5529654-6654-9260-82b5-5fabf30ab4d5', 'endpoint.recover', '{"recover":{"since":"2080-01-01T12:00:00Z","until":null,"event_types":null,"channel":null,"tag":null,"key":null}}', '00000000-0000-0000-0000-000000000000', 0, 0, true, NULL, 3471336001867028);
INSERT INTO surehook_server.tokens VALUES ('c5529654-80c5-4312-fb17-9c5660c029ef', '\x9346083fca4849727959c191f591497eff26f697f5ad878815f3b7eefa57b902', 'Deploys', '"admin"', true, NULL, NULL, NULL);
INSERT INTO surehook_server.tokens VALUES ('c5529654-9cba-623a-338e-31ae3b520596', '\x2c9c9dde82c685a13153f68f20f6d8fb8c2138cd15bbbec2bfe7535d542ca33f', 'Äcme', '{"portal":{"app_id":"app_065AAB58SC90EYE1HAG30VJB2N5","capabilities":["ViewBase"],"feature_flags":[],"session_id":null}}', false, 'c5529654-6589-03bc-e0c5-501837258aa5', NULL, 3471940801883046);
INSERT INTO surehook_server.withheld VALUES ('c5529654-73d1-f9c0-bfeb-a06f94f55e7b', 'c5529654-a803-13d8-2266-ef44cceaabda', 'a', 3);
ALTER TABLE ONLY surehook_server.activity
    ADD CONSTRAINT activity_pkey PRIMARY KEY (endpoint_id, step_seconds, at);
ALTER TABLE ONLY surehook_server.applications
    ADD CONSTRAINT applications_kind_uid_key UNIQUE (kind, uid);
ALTER TABLE ONLY surehook_server.applications
    ADD CONSTRAINT applications_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook_server.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (app_id, message_id, place);
ALTER TABLE ONLY surehook_server.blocked_keys
    ADD CONSTRAINT blocked_keys_pkey PRIMARY KEY (endpoint_id, key, sequence);
ALTER TABLE ONLY surehook_server.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (app_id, message_id, endpoint_id);
ALTER TABLE ONLY surehook_server.emails
    ADD CONSTRAINT emails_pkey PRIMARY KEY (subject_id, kind);
ALTER TABLE ONLY surehook_server.endpoints
    ADD CONSTRAINT endpoints_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook_server.event_ids
    ADD CONSTRAINT event_ids_pkey PRIMARY KEY (app_id, event_id);
ALTER TABLE ONLY surehook_server.event_types
    ADD CONSTRAINT event_types_pkey PRIMARY KEY (name);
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
ALTER TABLE ONLY surehook_server.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (app_id, id);
ALTER TABLE ONLY surehook_server.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook_server.nudges
    ADD CONSTRAINT nudges_pkey PRIMARY KEY (node_id, place);
ALTER TABLE ONLY surehook_server.pending
    ADD CONSTRAINT pending_pkey PRIMARY KEY (endpoint_id, message_id);
ALTER TABLE ONLY surehook_server.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY surehook_server.source_keys
    ADD CONSTRAINT source_keys_pkey PRIMARY KEY (app_id, key);
ALTER TABLE ONLY surehook_server.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (app_id);
ALTER TABLE ONLY surehook_server.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (endpoint_id, hour);
ALTER TABLE ONLY surehook_server.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook_server.tokens
    ADD CONSTRAINT tokens_hash_key UNIQUE (hash);
ALTER TABLE ONLY surehook_server.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY surehook_server.withheld
    ADD CONSTRAINT withheld_pkey PRIMARY KEY (app_id, message_id);
CREATE INDEX activity_by_age ON surehook_server.activity USING btree (step_seconds, at, endpoint_id);
CREATE INDEX attempts_by_endpoint ON surehook_server.attempts USING btree (endpoint_id, place);
CREATE INDEX blocked_keys_by_message ON surehook_server.blocked_keys USING btree (endpoint_id, message_id);
CREATE INDEX deliveries_by_endpoint ON surehook_server.deliveries USING btree (endpoint_id, message_id);
CREATE INDEX deliveries_canceled ON surehook_server.deliveries USING btree (endpoint_id, message_id) WHERE canceled;
CREATE INDEX deliveries_failed ON surehook_server.deliveries USING btree (endpoint_id, message_id) WHERE failed;
CREATE INDEX emails_by_due ON surehook_server.emails USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX endpoints_by_app ON surehook_server.endpoints USING btree (app_id, id);
CREATE UNIQUE INDEX endpoints_by_uid ON surehook_server.endpoints USING btree (app_id, uid) WHERE (uid IS NOT NULL);
CREATE INDEX endpoints_stopped ON surehook_server.endpoints USING btree (id) WHERE (COALESCE(disabled_at, paused_at) IS NOT NULL);
CREATE INDEX event_ids_by_age ON surehook_server.event_ids USING btree (message_id);
CREATE INDEX idempotency_keys_by_age ON surehook_server.idempotency_keys USING btree (created_at);
CREATE INDEX incidents_by_age ON surehook_server.incidents USING btree (id);
CREATE INDEX key_numbers_by_age ON surehook_server.key_numbers USING btree (message_id);
CREATE INDEX lanes_by_due ON surehook_server.lanes USING btree (due_at) WHERE ((node_id IS NULL) AND (due_at IS NOT NULL));
CREATE INDEX lanes_by_node ON surehook_server.lanes USING btree (node_id) WHERE (node_id IS NOT NULL);
CREATE INDEX lanes_troubled ON surehook_server.lanes USING btree (endpoint_id) WHERE troubled;
CREATE INDEX messages_by_age ON surehook_server.messages USING btree (id);
CREATE INDEX messages_by_key ON surehook_server.messages USING btree (app_id, key, id) WHERE (key IS NOT NULL);
CREATE INDEX messages_to_erase ON surehook_server.messages USING btree (erase_at) WHERE (erase_at IS NOT NULL);
CREATE INDEX pending_by_due ON surehook_server.pending USING btree (endpoint_id, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX pending_by_expiry ON surehook_server.pending USING btree (endpoint_id, expires_at) WHERE ((due_at IS NOT NULL) AND (expires_at IS NOT NULL));
CREATE INDEX pending_by_key ON surehook_server.pending USING btree (endpoint_id, key, sequence) WHERE (key IS NOT NULL);
CREATE INDEX pending_by_start ON surehook_server.pending USING btree (endpoint_id, started_at) WHERE (started_at < due_at);
CREATE INDEX source_keys_to_review ON surehook_server.source_keys USING btree (review_at) WHERE (review_at IS NOT NULL);
CREATE INDEX source_keys_with_gaps ON surehook_server.source_keys USING btree (app_id, key) WHERE (gap_since IS NOT NULL);
CREATE INDEX tallies_by_age ON surehook_server.tallies USING btree (hour, endpoint_id);
CREATE INDEX tallies_pending ON surehook_server.tallies USING btree (endpoint_id, hour) WHERE (pending > 0);
CREATE INDEX tasks_by_endpoint ON surehook_server.tasks USING btree (endpoint_id, id);
CREATE INDEX tasks_running ON surehook_server.tasks USING btree (updated_at) WHERE (NOT finished);
CREATE INDEX tokens_by_app ON surehook_server.tokens USING btree (app_id, session_id) WHERE (app_id IS NOT NULL);
CREATE INDEX tokens_by_expiry ON surehook_server.tokens USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX tokens_listed ON surehook_server.tokens USING btree (id) WHERE listed;
CREATE INDEX withheld_by_key ON surehook_server.withheld USING btree (app_id, key, sequence) WHERE (key IS NOT NULL);
