BEGIN TRANSACTION;
CREATE TABLE activity (
    endpoint_id  BLOB NOT NULL,
    step_seconds INTEGER NOT NULL,
    at           INTEGER NOT NULL,
    counts       TEXT NOT NULL,
    PRIMARY KEY (endpoint_id, step_seconds, at)
) STRICT, WITHOUT ROWID;
INSERT INTO "activity" VALUES(X'00000000000000000000000000000000',60,3471336000000000,'{"succeeded":3,"failed":2,"exhausted":1,"latencies":{"28":1,"29":1,"31":1,"32":1,"33":1}}');
INSERT INTO "activity" VALUES(X'00000000000000000000000000000000',3600,3471336000000000,'{"succeeded":3,"failed":2,"exhausted":1,"latencies":{"28":1,"29":1,"31":1,"32":1,"33":1}}');
INSERT INTO "activity" VALUES(X'C55296536CA1A3902E3F6992EFAEE157',60,3471336000000000,'{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"33":1}}');
INSERT INTO "activity" VALUES(X'C55296536CA1A3902E3F6992EFAEE157',3600,3471336000000000,'{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"33":1}}');
INSERT INTO "activity" VALUES(X'C5529653705BB028D30FA022F501FC2F',60,3471336000000000,'{"succeeded":0,"failed":1,"exhausted":1,"latencies":{"29":1}}');
INSERT INTO "activity" VALUES(X'C5529653705BB028D30FA022F501FC2F',3600,3471336000000000,'{"succeeded":0,"failed":1,"exhausted":1,"latencies":{"29":1}}');
INSERT INTO "activity" VALUES(X'C552965376AD501B252DBC1EEC89313A',60,3471336000000000,'{"succeeded":0,"failed":1,"exhausted":0,"latencies":{"32":1}}');
INSERT INTO "activity" VALUES(X'C552965376AD501B252DBC1EEC89313A',3600,3471336000000000,'{"succeeded":0,"failed":1,"exhausted":0,"latencies":{"32":1}}');
INSERT INTO "activity" VALUES(X'C55296538889F0DED928658D0CA048F3',60,3471336000000000,'{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"31":1}}');
INSERT INTO "activity" VALUES(X'C55296538889F0DED928658D0CA048F3',3600,3471336000000000,'{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"31":1}}');
INSERT INTO "activity" VALUES(X'C5529653931353DA306F59EE372F73FB',60,3471336000000000,'{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"28":1}}');
INSERT INTO "activity" VALUES(X'C5529653931353DA306F59EE372F73FB',3600,3471336000000000,'{"succeeded":1,"failed":0,"exhausted":0,"latencies":{"28":1}}');
CREATE TABLE applications (
    id              BLOB PRIMARY KEY,
    kind            TEXT NOT NULL,
    uid             TEXT,
    settings        TEXT NOT NULL,
    routing_version INTEGER NOT NULL,
    updated_at      INTEGER NOT NULL, former_id TEXT,
    UNIQUE (kind, uid)
) STRICT;
INSERT INTO "applications" VALUES(X'00000000000000000000000000000000','system',NULL,'{"name":"Notices","uid":null,"metadata":{},"throttleRate":null,"notifyEmail":null}',3471336000751775,3471336000410624,NULL);
INSERT INTO "applications" VALUES(X'C552965368EF734ABDC9518BC449F7C4','customer','acme','{"name":"Äcme","uid":"acme","metadata":{"plan":"gold"},"throttleRate":500,"notifyEmail":null}',3471336000731527,3471336000622327,NULL);
INSERT INTO "applications" VALUES(X'C55296538D2B7A3FA82C878CEC592733','source','hub','{"name":"Hub","uid":"hub","metadata":{},"throttleRate":null,"notifyEmail":null}',3471336000794933,3471336000770743,NULL);
INSERT INTO "applications" VALUES(X'C55296541045F008AAF76CE5557746BC','customer','beta','{"name":"Beta","uid":"beta","metadata":{},"throttleRate":null,"notifyEmail":null}',3471336001683833,3471336001307743,NULL);
INSERT INTO "applications" VALUES(X'C552965489232B4B79FFE7E1E4B48243','source',NULL,'{"name":"Yearly","uid":null,"metadata":{},"throttleRate":null,"notifyEmail":null}',0,3471336001802802,NULL);
CREATE TABLE attempts (
    app_id      BLOB NOT NULL,
    message_id  BLOB NOT NULL,
    place       BLOB NOT NULL,
    id          BLOB NOT NULL,
    endpoint_id BLOB NOT NULL,
    url         TEXT NOT NULL,
    duration_ms INTEGER NOT NULL,
    status_code INTEGER NOT NULL,
    fault       TEXT,
    response    TEXT NOT NULL,
    manual      INTEGER NOT NULL,
    retry_at    INTEGER,
    PRIMARY KEY (message_id, place)
) STRICT;
INSERT INTO "attempts" VALUES(X'C552965368EF734ABDC9518BC449F7C4',X'C55296539946A08FC7351DE02ED85962',X'C5529653A6D9F1379E5BFFADD36BED98',X'C55296539FBE65A8E8F16D581CDC35A3',X'C552965376AD501B252DBC1EEC89313A','http://***@receiver.test:9471/down',24,500,NULL,'',0,3471337838111645);
INSERT INTO "attempts" VALUES(X'C552965368EF734ABDC9518BC449F7C4',X'C55296539946A08FC7351DE02ED85962',X'C5529653A6D9F1379E5BFFADD36BED99',X'C5529653A21FF5647AACA37E0B3B3D20',X'C5529653705BB028D30FA022F501FC2F','http://***@receiver.test:9471/broken',15,500,NULL,'',0,NULL);
INSERT INTO "attempts" VALUES(X'C552965368EF734ABDC9518BC449F7C4',X'C55296539946A08FC7351DE02ED85962',X'C5529653B2CC21F99E46580F53D889E3',X'C5529653A24DC690ADC4694A3F7FC835',X'C55296536CA1A3902E3F6992EFAEE157','http://***@receiver.test:9471/up',32,200,NULL,'',0,NULL);
INSERT INTO "attempts" VALUES(X'00000000000000000000000000000000',X'C5529653A6D9F1379E5BFFADD36BED9A',X'C5529653C41B21524D3EC7F897EC53E5',X'C5529653BF18A7892AC306F6AD1ABF44',X'C55296538889F0DED928658D0CA048F3','http://***@receiver.test:9471/notices',19,200,NULL,'',0,NULL);
INSERT INTO "attempts" VALUES(X'C55296538D2B7A3FA82C878CEC592733',X'C5529653E4C4C256ADB47206A7365E95',X'C5529653F15B731126C74C62020C67F2',X'C5529653EDE1562CB84833525CEC67DC',X'C5529653931353DA306F59EE372F73FB','http://***@receiver.test:9471/forward',12,200,NULL,'',0,NULL);
CREATE TABLE audit_log (
    id       BLOB PRIMARY KEY,
    app_id   BLOB,
    token_id BLOB NOT NULL,
    action   TEXT NOT NULL,
    entry    TEXT NOT NULL
) STRICT;
INSERT INTO "audit_log" VALUES(X'C552965362E2C1E11466BA671AA7E101',NULL,X'00000000000000000000000000000000','event-type.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"event-type.create","appId":null,"target":"order.paid","changes":{"archived":{"before":null,"after":false},"deprecated":{"before":null,"after":false},"description":{"before":null,"after":"Paid"},"enforceSchema":{"before":null,"after":true},"schemas.1":{"before":null,"after":{"type":"object"}}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C552965368EF734ABDC9518BC449F7C5',X'C552965368EF734ABDC9518BC449F7C4',X'00000000000000000000000000000000','application.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"application.create","appId":"app_065AAB56T7FED5BVJAHHF24KXY4","target":"app_065AAB56T7FED5BVJAHHF24KXY4","changes":{"metadata.plan":{"before":null,"after":"gold"},"name":{"before":null,"after":"Äcme"},"throttleRate":{"before":null,"after":500},"uid":{"before":null,"after":"acme"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C55296536CA1A3902E3F6992EFAEE158',X'C552965368EF734ABDC9518BC449F7C4',X'00000000000000000000000000000000','endpoint.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"app_065AAB56T7FED5BVJAHHF24KXY4","target":"ep_065AAB56V51ME82WFV9JBQTXRAQ","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"channels":{"before":null,"after":["eu"]},"disabled":{"before":null,"after":false},"format":{"before":null,"after":"cloudevents"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"none"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":300},"uid":{"before":null,"after":"up"},"url":{"before":null,"after":"http://***@receiver.test:9471/up"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C5529653705BB028D30FA022F501FC30',X'C552965368EF734ABDC9518BC449F7C4',X'00000000000000000000000000000000','endpoint.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"app_065AAB56T7FED5BVJAHHF24KXY4","target":"ep_065AAB56W2VP0MD63X04BTG3Z1F","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"channels":{"before":null,"after":["eu"]},"disabled":{"before":null,"after":false},"format":{"before":null,"after":"raw"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"none"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.maxAttempts":{"before":null,"after":1},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":300},"uid":{"before":null,"after":"broken"},"url":{"before":null,"after":"http://***@receiver.test:9471/broken"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C552965376AD501B252DBC1EEC89313B',X'C552965368EF734ABDC9518BC449F7C4',X'00000000000000000000000000000000','endpoint.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"app_065AAB56T7FED5BVJAHHF24KXY4","target":"ep_065AAB56XNDA0DJABDW3VP8JC9T","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"channels":{"before":null,"after":["eu"]},"disabled":{"before":null,"after":false},"format":{"before":null,"after":"raw"},"headers.X-Api-Key":{"before":null,"after":"***"},"headers.X-Team":{"before":null,"after":"***"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"none"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"retry.schedule":{"before":null,"after":[1800]},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":300},"uid":{"before":null,"after":"down"},"url":{"before":null,"after":"http://***@receiver.test:9471/down"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C55296537A34232024C19B0386B2D46D',X'C552965368EF734ABDC9518BC449F7C4',X'00000000000000000000000000000000','endpoint.secret.rotate','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.secret.rotate","appId":"app_065AAB56T7FED5BVJAHHF24KXY4","target":"ep_065AAB56XNDA0DJABDW3VP8JC9T","changes":{"secret":{"before":"***","after":"***"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C55296537E82025FC91AC0EF966C9D6F',X'C552965368EF734ABDC9518BC449F7C4',X'00000000000000000000000000000000','endpoint.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"app_065AAB56T7FED5BVJAHHF24KXY4","target":"ep_065AAB56ZM209FWJ6P0XYB6S7BE","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"disabled":{"before":null,"after":false},"eventTypes":{"before":null,"after":["order.paid"]},"format":{"before":null,"after":"raw"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"fifo"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":300},"uid":{"before":null,"after":"paused"},"url":{"before":null,"after":"http://***@receiver.test:9471/paused"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C55296538398724DFBEA5BCF5E84E543',X'C552965368EF734ABDC9518BC449F7C4',X'00000000000000000000000000000000','endpoint.pause','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.pause","appId":"app_065AAB56T7FED5BVJAHHF24KXY4","target":"ep_065AAB56ZM209FWJ6P0XYB6S7BE","changes":{"paused":{"before":false,"after":true}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C55296538889F0DED928658D0CA048F4',X'00000000000000000000000000000000',X'00000000000000000000000000000000','endpoint.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"app_000000000000000000000000000","target":"ep_065AAB57249Y3FDJA35HM6A0J7K","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"disabled":{"before":null,"after":false},"format":{"before":null,"after":"raw"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"none"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":300},"uid":{"before":null,"after":"notices"},"url":{"before":null,"after":"http://***@receiver.test:9471/notices"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C55296538D2B723FA82C878CEC592734',X'C55296538D2B7A3FA82C878CEC592733',X'00000000000000000000000000000000','source.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"source.create","appId":"src_065AAB5739BF8ZTGB47HKP5J9SK","target":"src_065AAB5739BF8ZTGB47HKP5J9SK","changes":{"dedupe":{"before":null,"after":"signed"},"forwardHeaders":{"before":null,"after":[]},"ingestUrl":{"before":null,"after":"***"},"name":{"before":null,"after":"Hub"},"ordering.first":{"before":null,"after":1},"ordering.gapNoticeSeconds":{"before":null,"after":300},"ordering.key":{"before":null,"after":"/repository"},"ordering.mode":{"before":null,"after":"strict"},"ordering.sequence":{"before":null,"after":"/number"},"secret":{"before":null,"after":"***"},"toleranceSeconds":{"before":null,"after":300},"type":{"before":null,"after":"github"},"uid":{"before":null,"after":"hub"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C5529653931353DA306F59EE372F73FD',X'C55296538D2B7A3FA82C878CEC592733',X'00000000000000000000000000000000','endpoint.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"src_065AAB5739BF8ZTGB47HKP5J9SK","target":"ep_065AAB574RKAFD30VTSXRVJYWZV","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"disabled":{"before":null,"after":false},"format":{"before":null,"after":"raw"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"fifo"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":300},"uid":{"before":null,"after":"forward"},"url":{"before":null,"after":"http://***@receiver.test:9471/forward"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C5529653A0A82071DF0D26EBFFCBC282',NULL,X'00000000000000000000000000000000','token.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"token.create","appId":null,"target":"key_065AAB5785841RXY396XFZWQGM1","changes":{"name":{"before":null,"after":"Deploys"},"scope":{"before":null,"after":"admin"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C5529653CE9EE0B7A6C2DAEFABDD04AB',X'C552965368EF734ABDC9518BC449F7C4',X'00000000000000000000000000000000','endpoint.recover','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.recover","appId":"app_065AAB56T7FED5BVJAHHF24KXY4","target":"ep_065AAB56V51ME82WFV9JBQTXRAQ","changes":{"since":{"before":null,"after":"2080-01-01T12:00:00Z"},"taskId":{"before":null,"after":"qtask_065AAB57KMYW2VTDGPTXYNXT15A"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C5529653DD3573AAA9C6530641986DCA',X'C552965368EF734ABDC9518BC449F7C4',X'00000000000000000000000000000000','portal-token.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"portal-token.create","appId":"app_065AAB56T7FED5BVJAHHF24KXY4","target":"key_065AAB57Q9NEENAKHJK0S0SGVE9","changes":{"capabilities":{"before":null,"after":["ViewBase"]},"expiresAt":{"before":null,"after":"2080-01-08T12:00:01.098583Z"},"name":{"before":null,"after":"Äcme"},"scope":{"before":null,"after":"portal"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C5529653E1ED22760DE69A66D545423C',X'C55296538D2B7A3FA82C878CEC592733',X'00000000000000000000000000000000','source.read','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"source.read","appId":"src_065AAB5739BF8ZTGB47HKP5J9SK","target":"src_065AAB5739BF8ZTGB47HKP5J9SK","changes":{},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C5529653EBA4B13422143BA4389CC8DC',X'C55296538D2B7A3FA82C878CEC592733',X'00000000000000000000000000000000','source.read','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"source.read","appId":"src_065AAB5739BF8ZTGB47HKP5J9SK","target":"src_065AAB5739BF8ZTGB47HKP5J9SK","changes":{},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C5529653F93A033BBA5228ECC6F7E585',X'C55296538D2B7A3FA82C878CEC592733',X'00000000000000000000000000000000','source.read','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"source.read","appId":"src_065AAB5739BF8ZTGB47HKP5J9SK","target":"src_065AAB5739BF8ZTGB47HKP5J9SK","changes":{},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C55296540177D2AEFD67CAD24545E45C',X'C55296538D2B7A3FA82C878CEC592733',X'00000000000000000000000000000000','source.read','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"source.read","appId":"src_065AAB5739BF8ZTGB47HKP5J9SK","target":"src_065AAB5739BF8ZTGB47HKP5J9SK","changes":{},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C55296541045F008AAF76CE5557746BD',X'C55296541045F008AAF76CE5557746BC',X'00000000000000000000000000000000','application.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"application.create","appId":"app_065AAB58425Y04ANXVCWNAQEHNW","target":"app_065AAB58425Y04ANXVCWNAQEHNW","changes":{"name":{"before":null,"after":"Beta"},"uid":{"before":null,"after":"beta"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C552965413BEE1945BCCE257A6FA75F0',X'C55296541045F008AAF76CE5557746BC',X'00000000000000000000000000000000','endpoint.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"app_065AAB58425Y04ANXVCWNAQEHNW","target":"ep_065AAB584XYW6A5QK72AYKFMXFE","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"disabled":{"before":null,"after":false},"eventTypes":{"before":null,"after":["order.*"]},"filter.payload":{"before":null,"after":{"n":{"$gt":1}}},"format":{"before":null,"after":"raw"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"none"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":300},"uid":{"before":null,"after":"picky"},"url":{"before":null,"after":"http://***@receiver.test:9471/picky"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C55296542E6B800D7955B34D219F9C4A',X'C55296541045F008AAF76CE5557746BC',X'00000000000000000000000000000000','endpoint.transformation.update','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.transformation.update","appId":"app_065AAB58425Y04ANXVCWNAQEHNW","target":"ep_065AAB584XYW6A5QK72AYKFMXFE","changes":{"transformation.code":{"before":null,"after":"***"},"transformation.enabled":{"before":null,"after":true}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C552965442129049CE433E7D03A9E023',X'C55296541045F008AAF76CE5557746BC',X'00000000000000000000000000000000','endpoint.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.create","appId":"app_065AAB58425Y04ANXVCWNAQEHNW","target":"ep_065AAB58GGJJ14WWGSYFM1TKR11","changes":{"breaker.consecutiveFailures":{"before":null,"after":20},"breaker.maxPauseSeconds":{"before":null,"after":600},"breaker.pauseSeconds":{"before":null,"after":10},"disabled":{"before":null,"after":false},"format":{"before":null,"after":"raw"},"maxConcurrency":{"before":null,"after":32},"ordering":{"before":null,"after":"none"},"paused":{"before":null,"after":false},"retry.baseSeconds":{"before":null,"after":2},"retry.capSeconds":{"before":null,"after":3600},"retry.deadlineSeconds":{"before":null,"after":259200},"retry.deadlineWhileHeld":{"before":null,"after":"runs"},"retry.rejectionGraceSeconds":{"before":null,"after":86400},"secret":{"before":null,"after":"***"},"timeoutSeconds":{"before":null,"after":15},"uid":{"before":null,"after":"guarded"},"url":{"before":null,"after":"http://receiver.test:9471/guarded"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C5529654507833FA53C41745D375B14C',X'C55296541045F008AAF76CE5557746BC',X'00000000000000000000000000000000','endpoint.oauth.update','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.oauth.update","appId":"app_065AAB58425Y04ANXVCWNAQEHNW","target":"ep_065AAB58GGJJ14WWGSYFM1TKR11","changes":{"oauth.authMethod":{"before":null,"after":"clientSecretBasic"},"oauth.clientId":{"before":null,"after":"me"},"oauth.clientSecret":{"before":null,"after":"***"},"oauth.grantType":{"before":null,"after":"clientCredentials"},"oauth.tokenUrl":{"before":null,"after":"http://receiver.test:9471/token"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C552965459CF22819709F2ACF7741036',X'C55296541045F008AAF76CE5557746BC',X'00000000000000000000000000000000','endpoint.pause','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.pause","appId":"app_065AAB58425Y04ANXVCWNAQEHNW","target":"ep_065AAB584XYW6A5QK72AYKFMXFE","changes":{"paused":{"before":false,"after":true}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C552965465C411B01BBAE7D617C02EB6',X'C55296541045F008AAF76CE5557746BC',X'00000000000000000000000000000000','endpoint.pause','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.pause","appId":"app_065AAB58425Y04ANXVCWNAQEHNW","target":"ep_065AAB58GGJJ14WWGSYFM1TKR11","changes":{"paused":{"before":false,"after":true}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C55296546C17915913BF2607CBCC8921',X'C55296541045F008AAF76CE5557746BC',X'00000000000000000000000000000000','destination.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"destination.create","appId":"app_065AAB58425Y04ANXVCWNAQEHNW","target":"poll_065AAB58V0QJ5CH7FS60Z5WS290","changes":{"batchSize":{"before":null,"after":50},"disabled":{"before":null,"after":false},"maxLagSeconds":{"before":null,"after":3600},"uid":{"before":null,"after":"pull"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C55296548923234B79FFE7E1E4B48244',X'C552965489232B4B79FFE7E1E4B48243',X'00000000000000000000000000000000','source.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"source.create","appId":"src_065AAB592935D5QKZZ7W7JB90J3","target":"src_065AAB592935D5QKZZ7W7JB90J3","changes":{"cron.payload":{"before":null,"after":"{}"},"cron.schedule":{"before":null,"after":"0 0 1 7 *"},"dedupe":{"before":null,"after":"signed"},"forwardHeaders":{"before":null,"after":[]},"ingestUrl":{"before":null,"after":"***"},"name":{"before":null,"after":"Yearly"},"toleranceSeconds":{"before":null,"after":300},"type":{"before":null,"after":"cron"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C55296548C2AF1EFEBD691115B4F0850',NULL,X'00000000000000000000000000000000','token.create','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"token.create","appId":null,"target":"key_065AAB5931AY7QYQNMH25DMY22F","changes":{"apps":{"before":null,"after":["app_065AAB58425Y04ANXVCWNAQEHNW"]},"name":{"before":null,"after":"Shop"},"scope":{"before":null,"after":"publish"}},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C5529654AF6AE037EA5B4EA2672F662F',X'C552965368EF734ABDC9518BC449F7C4',X'00000000000000000000000000000000','endpoint.secret.read','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.secret.read","appId":"app_065AAB56T7FED5BVJAHHF24KXY4","target":"ep_065AAB56W2VP0MD63X04BTG3Z1F","changes":{},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C5529654B5FFA03F3BF0FA5BD2411E61',X'C552965368EF734ABDC9518BC449F7C4',X'00000000000000000000000000000000','endpoint.secret.read','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"endpoint.secret.read","appId":"app_065AAB56T7FED5BVJAHHF24KXY4","target":"ep_065AAB56XNDA0DJABDW3VP8JC9T","changes":{},"address":"127.0.0.1"}');
INSERT INTO "audit_log" VALUES(X'C5529654C656D260AF3FDF0F7C11F1BC',NULL,X'00000000000000000000000000000000','source.read','{"actor":{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null},"action":"source.read","appId":null,"target":null,"changes":{},"address":"127.0.0.1"}');
CREATE TABLE blocked_keys (
    endpoint_id BLOB NOT NULL,
    key         TEXT NOT NULL,
    sequence    INTEGER NOT NULL,
    message_id  BLOB NOT NULL,
    PRIMARY KEY (endpoint_id, key, sequence)
) STRICT, WITHOUT ROWID;
CREATE TABLE chores (
    app_id     BLOB NOT NULL,
    id         BLOB NOT NULL,
    work       TEXT NOT NULL,
    -- It goes on with the rows after this key.
    reached    TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    PRIMARY KEY (app_id, id)
) STRICT, WITHOUT ROWID;
CREATE TABLE deferred_tallies (
    endpoint_id        BLOB NOT NULL,
    id                 BLOB NOT NULL,
    hour               INTEGER NOT NULL,
    pending            INTEGER NOT NULL,
    succeeded          INTEGER NOT NULL,
    failed             INTEGER NOT NULL,
    canceled           INTEGER NOT NULL,
    attempts_succeeded INTEGER NOT NULL,
    attempts_failed    INTEGER NOT NULL,
    PRIMARY KEY (endpoint_id, id)
) STRICT, WITHOUT ROWID;
CREATE TABLE deleted_web_endpoints (
    id         BLOB PRIMARY KEY,
    deleted_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE deliveries (
    app_id      BLOB NOT NULL,
    message_id  BLOB NOT NULL,
    endpoint_id BLOB NOT NULL,
    failed      INTEGER NOT NULL DEFAULT FALSE,
    canceled    INTEGER NOT NULL DEFAULT FALSE,
    attempts    INTEGER,
    ending      TEXT,
    ended_at    INTEGER,
    PRIMARY KEY (message_id, endpoint_id)
) STRICT, WITHOUT ROWID;
INSERT INTO "deliveries" VALUES(X'C552965368EF734ABDC9518BC449F7C4',X'C55296539946A08FC7351DE02ED85962',X'C55296536CA1A3902E3F6992EFAEE157',0,0,NULL,NULL,NULL);
INSERT INTO "deliveries" VALUES(X'C552965368EF734ABDC9518BC449F7C4',X'C55296539946A08FC7351DE02ED85962',X'C5529653705BB028D30FA022F501FC2F',1,0,1,'attempts-exhausted',3471336000875935);
INSERT INTO "deliveries" VALUES(X'C552965368EF734ABDC9518BC449F7C4',X'C55296539946A08FC7351DE02ED85962',X'C552965376AD501B252DBC1EEC89313A',0,0,NULL,NULL,NULL);
INSERT INTO "deliveries" VALUES(X'C552965368EF734ABDC9518BC449F7C4',X'C55296539946A08FC7351DE02ED85962',X'C55296537E82025FC91AC0EF966C9D6E',0,0,NULL,NULL,NULL);
INSERT INTO "deliveries" VALUES(X'00000000000000000000000000000000',X'C5529653A6D9F1379E5BFFADD36BED9A',X'C55296538889F0DED928658D0CA048F3',0,0,NULL,NULL,NULL);
INSERT INTO "deliveries" VALUES(X'C552965368EF734ABDC9518BC449F7C4',X'C5529653C50851C85D89C4A0A0532F4B',X'C55296537E82025FC91AC0EF966C9D6E',0,0,NULL,NULL,NULL);
INSERT INTO "deliveries" VALUES(X'C552965368EF734ABDC9518BC449F7C4',X'C5529653CB79824BB68A5374A0111173',X'C55296536CA1A3902E3F6992EFAEE157',0,0,NULL,NULL,NULL);
INSERT INTO "deliveries" VALUES(X'C552965368EF734ABDC9518BC449F7C4',X'C5529653CB79824BB68A5374A0111173',X'C5529653705BB028D30FA022F501FC2F',0,0,NULL,NULL,NULL);
INSERT INTO "deliveries" VALUES(X'C552965368EF734ABDC9518BC449F7C4',X'C5529653CB79824BB68A5374A0111173',X'C552965376AD501B252DBC1EEC89313A',0,0,NULL,NULL,NULL);
INSERT INTO "deliveries" VALUES(X'C55296538D2B7A3FA82C878CEC592733',X'C5529653E4C4C256ADB47206A7365E95',X'C5529653931353DA306F59EE372F73FB',0,0,NULL,NULL,NULL);
INSERT INTO "deliveries" VALUES(X'C55296541045F008AAF76CE5557746BC',X'C55296547270B0A16CD79AE74EF96A2B',X'C552965442129049CE433E7D03A9E021',0,0,NULL,NULL,NULL);
INSERT INTO "deliveries" VALUES(X'C55296541045F008AAF76CE5557746BC',X'C552965481CE832F5AF228F0F6AB8F96',X'C552965413BEE1945BCCE257A6FA75EE',0,0,NULL,NULL,NULL);
INSERT INTO "deliveries" VALUES(X'C55296541045F008AAF76CE5557746BC',X'C552965481CE832F5AF228F0F6AB8F96',X'C552965442129049CE433E7D03A9E021',0,0,NULL,NULL,NULL);
CREATE TABLE dismissed_copies (
    app_id      BLOB NOT NULL,
    message_id  BLOB NOT NULL,
    original_id BLOB NOT NULL,
    PRIMARY KEY (app_id, message_id)
) STRICT, WITHOUT ROWID;
CREATE TABLE emails (
    subject_id  BLOB NOT NULL,
    kind        TEXT NOT NULL,
    recipient   TEXT NOT NULL,
    notice      TEXT NOT NULL,
    notices     INTEGER NOT NULL,
    noticed_at  INTEGER NOT NULL,
    due_at      INTEGER,
    quiet_until INTEGER NOT NULL DEFAULT 0, app_id BLOB, tried_at INTEGER,
    PRIMARY KEY (subject_id, kind)
) STRICT;
CREATE TABLE endpoints (
    id          BLOB PRIMARY KEY,
    app_id      BLOB NOT NULL,
    uid         TEXT,
    version     INTEGER NOT NULL,
    settings    TEXT NOT NULL,
    credentials BLOB NOT NULL,
    paused_at   INTEGER,
    disabled_at INTEGER,
    gone        INTEGER NOT NULL,
    updated_at  INTEGER NOT NULL
, changed_before_disabled_at INTEGER, retry_at INTEGER, owed_since INTEGER, former_id TEXT) STRICT;
INSERT INTO "endpoints" VALUES(X'C55296536CA1A3902E3F6992EFAEE157',X'C552965368EF734ABDC9518BC449F7C4','up',1,'{"url":"http://***@receiver.test:9471/up","uid":"up","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":["eu"],"filter":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"cloudevents","notifyEmail":null}',X'9ADFF2F9AB7295BA53143D5EDF8410A6FC0B4E6AB9DC9CE72502A0358506D52A69C85B926C2DBCB4F7732943FFAA4562460600629D1ABF2EF2B7FAA93790C44130C589B7DC569B72D7B78F8F6D5288048A04E6B22A113F8D42ACD3D81A4941B8B5A8C973655170C7EDDCA1B70DAA94245B0C38760C3541ECE374DC8D8396C5623DD5B6702CD7A935111D20C48E99D25D9A4574977751585C39332201D680BE46AE33BC1BBB2B93611B4220C478388E091EBD4CB91E346A8350F8',NULL,NULL,0,3471336000637466,NULL,NULL,3471336000637466,NULL);
INSERT INTO "endpoints" VALUES(X'C5529653705BB028D30FA022F501FC2F',X'C552965368EF734ABDC9518BC449F7C4','broken',1,'{"url":"http://***@receiver.test:9471/broken","uid":"broken","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":["eu"],"filter":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":1,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"raw","notifyEmail":null}',X'9ADFF2F9503425F407A858C95527737181B1D112A2F99D0D87C575BE61DE7502DA04995AD1914C8629B8C08D544923CAC2636ECF203C9D5DCD94AA2307CF2B0AE55CBEA31CC7AD500535DF12B2B1313BFAB2E3A5990EE0A50EACFF9ACFDCAC8EF951D84B690B4DCCE5446B86D38BCB804FC23A599DC983333B972C1F01F11F7381FD81487DF70CEECA470603E67FF60D7ADE37C8A289882ED8DA20D2A48ED363D3F7D8C17F37E9B7863A70A303249DF238B054D8180A2F422B',NULL,NULL,0,3471336000652731,NULL,NULL,3471336000652731,NULL);
INSERT INTO "endpoints" VALUES(X'C552965376AD501B252DBC1EEC89313A',X'C552965368EF734ABDC9518BC449F7C4','down',3471336000693058,'{"url":"http://***@receiver.test:9471/down","uid":"down","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":["eu"],"filter":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":[1800],"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"raw","notifyEmail":null}',X'9ADFF2F93C9B784BD6FE4EF52932664F1150D2953BBA32AE0E8656793DDDDF0C92634E14E4444F51970CAECB09AA63BA62EDAEEF6A9D21D8B8D9247A89DBF828B114553267A42314E503A03628CDC82207D7CC47B56FF82941C7D4C366850480BB4ED5463C8833CC481441235FFE880E017C5CCE3D88A4D4E0C0DB40DA805840E4812556599B1B8C5125F74C10EA8CDA25397D7FF8217E64CD981BDED4BC077AF5341AD02960FE50B04510ADC6F016CC70B59320CEF6811D3C64ADD1C9B2E1D4ABB58EB1755D465873D23B62073FD4156E880468C876B916DAC43B332D39840FAB4F242E5C9C4B8B4077309233C1728594F5CFA6F7BFD984D7A8BB4E8624D1C4CBD4A325129276BF8B48E5BFE41F303FF2BA3227F5',NULL,NULL,0,3471336000693058,NULL,NULL,3471336000678613,NULL);
INSERT INTO "endpoints" VALUES(X'C55296537E82025FC91AC0EF966C9D6E',X'C552965368EF734ABDC9518BC449F7C4','paused',3471336000731527,'{"url":"http://***@receiver.test:9471/paused","uid":"paused","description":"","metadata":{},"disabled":false,"eventTypes":["order.paid"],"channels":null,"filter":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"fifo","format":"raw","notifyEmail":null}',X'9ADFF2F9127ED28DFC57CD57BF0CCEBACBDB124A991413F7B270A03042108357E796522252FC68633AEA36B6B9E6969FBAD31EDE5D07F565F3C1B5379D663A5318713BB74A2973CBF541684A7E853D19DC3AB09AC99E6AC62D16BBC8333C0A848BDB15D83CF184EB16F1363FF0926442EFA7E5DE33A11146AE928DA5CFD8BDE990A00DB129F93F3F521F34FD6DF3A2E792D5597D14D20B3398743D596863F94EB827D371295B9811A6428D9B5C0181B6DF9F147265CE256C0463',3471336000731527,NULL,0,3471336000731527,NULL,NULL,3471336000710688,NULL);
INSERT INTO "endpoints" VALUES(X'C55296538889F0DED928658D0CA048F3',X'00000000000000000000000000000000','notices',1,'{"url":"http://***@receiver.test:9471/notices","uid":"notices","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":null,"filter":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"raw","notifyEmail":null}',X'9ADFF2F97460568868BBBAE8C25DD2EA9AA6974F2F0342D877290B1B978B6C6B2CDAB7EE187C3B06E8B806032DABBA6D00447F65DE9225C9C66D72096DB6C6BD0EF28D58268AD077E78F610F2279E3671B8A29675E062E294B9401DA8133224707DE8949DEB8D1140BE51A2EFA785103D451521F68D4DEE4CF35EB151ADB688F71F0755328B128BE0051E29EAB9A17B9A9C1428F4C1B792C72C09BBC8A414A529ABC826CC010478C84AF5E81B04A315F94A6D94E97DE7C6D5328',NULL,NULL,0,3471336000751775,NULL,NULL,3471336000751775,NULL);
INSERT INTO "endpoints" VALUES(X'C5529653931353DA306F59EE372F73FB',X'C55296538D2B7A3FA82C878CEC592733','forward',1,'{"url":"http://***@receiver.test:9471/forward","uid":"forward","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":null,"filter":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"fifo","format":"raw","notifyEmail":null}',X'9ADFF2F96A09900CDA241557BB5C025CC2C93EEA2B0C5DCD35CFF1D41959CCB84B73FF497DBBF4474C34C4B71D8A9BBED074381B0182EB14A3F334C6D146129E3B44DE930F9CA99E8B5A6906589EC80DB4F40F40859220E6B3D568838DC36FAE56825AF769352BF41C3BA8AF67F70E9DFCBB08C05679904EA2C7E7F29CD58E9ED03390FC81C16654BC6E43452DDF4B99C586C19DF1C56487CDBC3EFF11B53E5E6B95689788C4E8C7E99F9BE0F020AA0600E18187E4EADACEAE29',NULL,NULL,0,3471336000794933,NULL,NULL,0,NULL);
INSERT INTO "endpoints" VALUES(X'C552965413BEE1945BCCE257A6FA75EE',X'C55296541045F008AAF76CE5557746BC','picky',3471336001608946,'{"url":"http://***@receiver.test:9471/picky","uid":"picky","description":"","metadata":{},"disabled":false,"eventTypes":["order.*"],"channels":null,"filter":{"payload":{"n":{"$gt":1}}},"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":300,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"raw","notifyEmail":null,"recordVersion":2}',X'9ADFF2F9DEB036F9366E392E7F8E3E6B3C4DE67CAEADBBD6D5990640679B36D16E0370332F30C5E49CC32F97B3DA8DD1C76F1FB950B99CEC8FE211951E12E663EFD2FF39E2A63A58632DCFE716AAFE0F0E0C71617683CE223A32B5193BBEE2C3373C9621C099CD62943F721C5F0C00D114C075E9FC85522BFD0A1CAEEE8F3D5AF9DDD27B6A6FDFE93A8926781B1BB790622A0A650D56F591BBF4B5E293782105373C5C7DDE876BA91A7C9B4B7DCF9DFE8C17F946D2C4F048CF92816082299094E4F87EF8E3E6885DE0BF4CEABA32D45E627D32EC8966B78CEC5CF56D49904957FE9087A49C65C00E2B27B5049175CFC74C6F6666106558E0A0BA222204A842D8EDFE9F459326991AC4EAC7EA819244E4B476567B7A1630B8F135B778B17F643235450BCE269509BFC4BCC6DA11BC40D06CA87571258743508B35F122876BE6727200CDCBBE98F7F3CCC0C2D2FD651905DB85980DA16085',3471336001608946,NULL,0,3471336001608946,NULL,3471336001431224,3471336001321966,NULL);
INSERT INTO "endpoints" VALUES(X'C552965442129049CE433E7D03A9E021',X'C55296541045F008AAF76CE5557746BC','guarded',3471336001657921,'{"url":"http://receiver.test:9471/guarded","uid":"guarded","description":"","metadata":{},"disabled":false,"eventTypes":null,"channels":null,"filter":null,"throttleRate":null,"maxConcurrency":32,"timeoutSeconds":15,"retry":{"baseSeconds":2,"capSeconds":3600,"schedule":null,"deadlineSeconds":259200,"maxAttempts":null,"rejectionGraceSeconds":86400,"deadlineWhileHeld":"runs"},"breaker":{"consecutiveFailures":20,"windowFailures":null,"windowSeconds":null,"pauseSeconds":10,"maxPauseSeconds":600},"ordering":"none","format":"raw","notifyEmail":null}',X'9ADFF2F9334005E0148B2ED7D2F6B9D12875DA18EB8A3B39F35A0E37D8F5693E448283EEE0FB175942B4CE6EE31769774910A3D018A4FD463DE6CC6AF552BAADA29AC15D5A5FDE0B76480AB1DDF4E3BABD3717C6141521DD5C0BE1B3D52FB8F17F9128C7111AF6A9941918AD9353C0694F773EB48C476719E2E63F13A747D061AB931D75C47D5D8ABC7F38AF509E874005FAADB442FE2841AEFE7C7718C1E62EA517A5417BD8061F807455F3FF814AF5D18D50446593F1030548B6433436DD30C259B1D9450E4CA261F229F9AD8FBE239AB7A139AD0562FF0FEC587B8D3A246AD38DE33750417F2C2D7A48CB935312583D56A044967DAE6802294B1A9AD3E422DBBF9B2F55AA9974F4304CAA17976B3406A147BA36B29669757B332FBB5A45803B02270DB9E291BAF03E028190FE15B09D9301C620013939A87F1FAAC8D6C0CBE9834736A974184DF732184E9A18382F9899A48DB118F0AA93A888AFABEE5B1272CAF4FA41A940D00AFFAD74BA88B15F8EDEA420212CD1C0F63F8356907FDD5C9AFA20905567151F9615503CD74CE6BA936C885A556EE0D3',3471336001657921,NULL,0,3471336001657921,NULL,NULL,3471336001511721,NULL);
CREATE TABLE event_ids (
    app_id     BLOB NOT NULL,
    event_id   TEXT NOT NULL,
    message_id BLOB NOT NULL, origin_known INTEGER NOT NULL DEFAULT FALSE,
    PRIMARY KEY (app_id, event_id)
) STRICT, WITHOUT ROWID;
INSERT INTO "event_ids" VALUES(X'C552965368EF734ABDC9518BC449F7C4','first',X'C55296539946A08FC7351DE02ED85962',1);
INSERT INTO "event_ids" VALUES(X'C55296538D2B7A3FA82C878CEC592733','like-e51292c237c5847bb5c13bfa2d5c255863a9d27015fa871bf8cdc4681bea5d25',X'C5529653E4C4C256ADB47206A7365E95',1);
INSERT INTO "event_ids" VALUES(X'C55296538D2B7A3FA82C878CEC592733','like-f8ce31a9755682bd943ef399ec7d03ad6f511e9de32547c552cf2369dddcde7c',X'C5529653FC7A22CB9CE09701096B372A',1);
INSERT INTO "event_ids" VALUES(X'C55296538D2B7A3FA82C878CEC592733','sha256-bcea44db084a745fc543ce1cdc1961e65ca70a09fcc0aa77d8d7f0b33e10bb81',X'C5529653FC7A22CB9CE09701096B372A',1);
INSERT INTO "event_ids" VALUES(X'C55296538D2B7A3FA82C878CEC592733','sha256-ecda98bef95e4c52c8e8646baf32ce6887bf409bf68710d139e05a08e7fef1f5',X'C5529653E4C4C256ADB47206A7365E95',1);
CREATE TABLE event_types (
    name       TEXT PRIMARY KEY,
    settings   TEXT NOT NULL,
    archived   INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;
INSERT INTO "event_types" VALUES('order.paid','{"description":"Paid","archived":false,"deprecated":false,"schemas":{"1":{"type":"object"}},"enforceSchema":true,"groupName":null,"featureFlags":null}',0,3471336000597548,3471336000597548);
CREATE TABLE fan_outs (
    app_id          BLOB NOT NULL,
    message_id      BLOB NOT NULL,
    position        INTEGER NOT NULL,
    -- The application's, when the message was accepted or released.
    routing_version INTEGER NOT NULL,
    -- It had been withheld.
    released        INTEGER NOT NULL,
    -- Endpoints with lower ids have been served.
    next_endpoint   BLOB NOT NULL,
    PRIMARY KEY (app_id, message_id)
) STRICT, WITHOUT ROWID;
CREATE TABLE former_routes (
    endpoint_id   BLOB NOT NULL,
    until_version INTEGER NOT NULL,
    app_id        BLOB NOT NULL,
    enabled       INTEGER NOT NULL,
    gone          INTEGER NOT NULL,
    settings      TEXT NOT NULL,
    PRIMARY KEY (endpoint_id, until_version)
) STRICT, WITHOUT ROWID;
CREATE TABLE idempotency_keys (
    hash       BLOB PRIMARY KEY,
    created_at INTEGER NOT NULL,
    answer     BLOB NOT NULL
) STRICT;
INSERT INTO "idempotency_keys" VALUES(X'01FA3E067A07F57F17A385CD42016AF7',3471336000820330,X'5B7B226163636570746564223A7B226964223A226D73675F30363541414235373641364D323757454438585730514447504232222C2273657175656E6365223A317D7D5D');
INSERT INTO "idempotency_keys" VALUES(X'BF74911ACEB5DB2D3E32972F070AEED2',3471336000850562,X'9ADFF2F90A93AFF261291271E613F28666BFB3DAF157F12BBDC6A8C62BC31ACA4C4BDC8C61B6D914CCF54B32830E6AE82E3D56DD9BAC1F02B82F41DFF94A54099E786F9CFFAD8F19ECC94D980576DCE4780CFEA0CBEB5F7B3D39045775092F43A7FE0F07BE1B7C70B726F301936841A536B65197B0BA984CC0A2303040371D2F076694E3841CA3DA15E5B3E2B4EBE9D70A8C7163CBE86310556FBA7A488479719397E5D504E0E226EE7E7B7CE25CF96B0E6B9451C7D3EB6FFD5F93E04959D59B9DB50A215A5B0FCB18BBD721F879A48BCA12DEF2C0792B4F0CC0CBAAB7B75B0CA98DF6C125E762031C8B43E1E7135DA398D428D849C5631119F7C13959CD76A6993F19C3731E3A2AF9520E94C9A5D81B610796750B4AE9B4468934EF9FC13C834E2FC0767E1E131E010ABAB389C00087D1B093BDB273E1035BCEC436A5ECACEB903FBE8279ADC907EFAE502CE71CDF712688E69FEE15D2827B222165EAFADE5B18021BF7F1D222160016D4EFE1ACA0A1CC051A548296C9DF4D2B11C25E1805C6E91F5B55227E58EF6C724FF7A49CE0C37524DC4389D06312206E0A3732AA514192DAC2F58CD7032746D396C714F6A8D2C0F14143BD6309431D686956AF27B479A5');
CREATE TABLE incidents (
    app_id       BLOB NOT NULL,
    id           BLOB NOT NULL,
    refusal      TEXT,
    original_id  BLOB,
    event_type   TEXT,
    content_type TEXT,
    context      TEXT,
    payload      BLOB,
    PRIMARY KEY (app_id, id)
) STRICT;
INSERT INTO "incidents" VALUES(X'C55296538D2B7A3FA82C878CEC592733',X'C5529653F32AE3C94DD532E9CBDAD0BF',NULL,X'C5529653E4C4C256ADB47206A7365E95','unknown',NULL,NULL,X'7B226E756D626572223A312C227265706F7369746F7279223A2261227D');
INSERT INTO "incidents" VALUES(X'C55296538D2B7A3FA82C878CEC592733',X'C552965406353075BC8B1B99D5AAF111','{"reason":"bad_signature","detail":"no signature matches the secret"}',NULL,NULL,NULL,NULL,NULL);
CREATE TABLE key_counters (
    app_id       BLOB NOT NULL,
    key          TEXT NOT NULL,
    by_publisher INTEGER NOT NULL,
    highest      INTEGER NOT NULL, origin_known INTEGER NOT NULL DEFAULT FALSE, continued_by TEXT, undecided INTEGER NOT NULL DEFAULT FALSE,
    PRIMARY KEY (app_id, key)
) STRICT, WITHOUT ROWID;
INSERT INTO "key_counters" VALUES(X'C552965368EF734ABDC9518BC449F7C4','order-1',0,2,1,NULL,0);
INSERT INTO "key_counters" VALUES(X'C55296538D2B7A3FA82C878CEC592733','a',1,3,1,NULL,0);
CREATE TABLE key_numbers (
    app_id     BLOB NOT NULL,
    key        TEXT NOT NULL,
    sequence   INTEGER NOT NULL,
    message_id BLOB NOT NULL,
    PRIMARY KEY (app_id, key, sequence)
) STRICT, WITHOUT ROWID;
INSERT INTO "key_numbers" VALUES(X'C55296538D2B7A3FA82C878CEC592733','a',1,X'C5529653E4C4C256ADB47206A7365E95');
INSERT INTO "key_numbers" VALUES(X'C55296538D2B7A3FA82C878CEC592733','a',3,X'C5529653FC7A22CB9CE09701096B372A');
CREATE TABLE lanes (
    endpoint_id BLOB PRIMARY KEY,
    app_id      BLOB NOT NULL,
    node_id     BLOB,
    epoch       INTEGER NOT NULL,
    due_at      INTEGER,
    state       TEXT NOT NULL,
    troubled    INTEGER NOT NULL DEFAULT FALSE,
    counted_to  BLOB NOT NULL DEFAULT x'00000000000000000000000000000000'
, failures_dismissed_until INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO "lanes" VALUES(X'C55296536CA1A3902E3F6992EFAEE157',X'C552965368EF734ABDC9518BC449F7C4',NULL,3471336000841133,3471336002213777,'{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"2080-01-01T12:00:00.856117Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"2080-01-01T12:00:00.889878Z","version":1,"stopped":false,"retry_at":null}',0,X'00000000000000000000000000000000',0);
INSERT INTO "lanes" VALUES(X'C5529653705BB028D30FA022F501FC2F',X'C552965368EF734ABDC9518BC449F7C4',NULL,3471336000841133,3471336002213777,'{"breaker":{"in_a_row":1,"window":[],"open":null},"pacer":{"next_at":"2080-01-01T12:00:00.856359Z","slowed":null},"episode":{"failing_since":"2080-01-01T12:00:00.872607Z","cause":"HTTP 500","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"1970-01-01T00:00:00Z","version":1,"stopped":false,"retry_at":null}',1,X'00000000000000000000000000000000',0);
INSERT INTO "lanes" VALUES(X'C552965376AD501B252DBC1EEC89313A',X'C552965368EF734ABDC9518BC449F7C4',NULL,3471336000706835,3471336002213777,'{"breaker":{"in_a_row":1,"window":[],"open":null},"pacer":{"next_at":"2080-01-01T12:00:00.840529Z","slowed":null},"episode":{"failing_since":"2080-01-01T12:00:00.872146Z","cause":"HTTP 500","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"1970-01-01T00:00:00Z","version":3471336000693058,"stopped":false,"retry_at":null}',1,X'00000000000000000000000000000000',0);
INSERT INTO "lanes" VALUES(X'C55296537E82025FC91AC0EF966C9D6E',X'C552965368EF734ABDC9518BC449F7C4',NULL,3471336000745470,3471336002213777,'{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"1970-01-01T00:00:00Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"unknown","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[["2080-01-01T12:00:00.731527Z","9999-12-05T08:53:20Z"]],"last_success_at":"1970-01-01T00:00:00Z","version":3471336000731527,"stopped":true,"retry_at":null}',0,X'00000000000000000000000000000000',0);
INSERT INTO "lanes" VALUES(X'C55296538889F0DED928658D0CA048F3',X'00000000000000000000000000000000',NULL,3471336000956260,3471336002213777,'{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"1970-01-01T00:00:00Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"2080-01-01T12:00:00.99529Z","version":1,"stopped":false,"retry_at":null}',0,X'00000000000000000000000000000000',0);
INSERT INTO "lanes" VALUES(X'C5529653931353DA306F59EE372F73FB',X'C55296538D2B7A3FA82C878CEC592733',NULL,3471336001150754,3471336002213777,'{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"1970-01-01T00:00:00Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"prompt","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[],"last_success_at":"2080-01-01T12:00:01.179388Z","version":1,"stopped":false,"retry_at":null}',0,X'00000000000000000000000000000000',0);
INSERT INTO "lanes" VALUES(X'C552965413BEE1945BCCE257A6FA75EE',X'C55296541045F008AAF76CE5557746BC',NULL,3471336001460034,3471336002213777,'{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"1970-01-01T00:00:00Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"unknown","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[["2080-01-01T12:00:01.608946Z","9999-12-05T08:53:20Z"]],"last_success_at":"1970-01-01T00:00:00Z","version":3471336001608946,"stopped":true,"retry_at":"2080-01-01T12:00:01.431224Z"}',0,X'00000000000000000000000000000000',0);
INSERT INTO "lanes" VALUES(X'C552965442129049CE433E7D03A9E021',X'C55296541045F008AAF76CE5557746BC',NULL,3471336001604580,3471336002213777,'{"breaker":{"in_a_row":0,"window":[],"open":null},"pacer":{"next_at":"1970-01-01T00:00:00Z","slowed":null},"episode":{"failing_since":null,"cause":"","told_failing":false,"last_rejection_at":null,"recovered_at":null},"speed":"unknown","late_since":null,"asked_to_wait":["1970-01-01T00:00:00Z","1970-01-01T00:00:00Z"],"holds":[["2080-01-01T12:00:01.657921Z","9999-12-05T08:53:20Z"]],"last_success_at":"1970-01-01T00:00:00Z","version":3471336001657921,"stopped":true,"retry_at":null}',0,X'00000000000000000000000000000000',0);
CREATE TABLE latest_numbers (
    endpoint_id BLOB NOT NULL,
    key         TEXT NOT NULL,
    sequence    INTEGER NOT NULL, renumbered_at INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (endpoint_id, key)
) STRICT, WITHOUT ROWID;
CREATE TABLE mailbox_marks (
    mailbox TEXT PRIMARY KEY,
    mark    INTEGER NOT NULL
) STRICT;
CREATE TABLE messages (
    app_id       BLOB NOT NULL,
    id           BLOB NOT NULL,
    event_type   TEXT NOT NULL,
    event_id     TEXT,
    channels     TEXT,
    tags         TEXT,
    key          TEXT,
    sequence     INTEGER,
    deliver_at   INTEGER,
    expires_at   INTEGER,
    erase_at     INTEGER,
    content_type TEXT,
    context      TEXT,
    payload      BLOB, uncompressed_bytes INTEGER,
    PRIMARY KEY (app_id, id)
) STRICT;
INSERT INTO "messages" VALUES(X'C552965368EF734ABDC9518BC449F7C4',X'C55296539946A08FC7351DE02ED85962','order.paid','first',',eu,',',vip,','order-1',1,NULL,NULL,NULL,NULL,NULL,X'7B2279223A312C202278223A31383031343339383530393438313938352C2266223A332E302C2273223A225C753030453920C3A9227D',NULL);
INSERT INTO "messages" VALUES(X'00000000000000000000000000000000',X'C5529653A6D9F1379E5BFFADD36BED9A','message.attempt.exhausted',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,X'7B2274797065223A226D6573736167652E617474656D70742E657868617573746564222C2264617461223A7B226170704964223A226170705F303635414142353654374645443542564A4148484632344B585934222C22617070556964223A2261636D65222C22656E64706F696E744964223A2265705F303635414142353657325650304D443633583034425447335A3146222C22656E64706F696E74556964223A2262726F6B656E222C2275726C223A22687474703A2F2F2A2A2A4072656365697665722E746573743A393437312F62726F6B656E222C226D73674964223A226D73675F30363541414235373641364D323757454438585730514447504232222C226D73674576656E744964223A226669727374222C22726561736F6E223A22617474656D7074732D657868617573746564222C226C617374417474656D7074223A7B226964223A2261746D70745F303635414142353738475A594E4A374E4235334652354B50463930222C22726573706F6E7365537461747573436F6465223A3530302C2274696D657374616D70223A22323038302D30312D30315431323A30303A30302E3835363537355A227D7D7D',NULL);
INSERT INTO "messages" VALUES(X'C552965368EF734ABDC9518BC449F7C4',X'C5529653C50851C85D89C4A0A0532F4B','order.paid',NULL,NULL,NULL,'order-1',2,NULL,NULL,NULL,NULL,NULL,X'7B226E223A327D',NULL);
INSERT INTO "messages" VALUES(X'C552965368EF734ABDC9518BC449F7C4',X'C5529653CB79824BB68A5374A0111173','test.event',NULL,',eu,',NULL,NULL,NULL,3471337800000000,NULL,NULL,'text/csv',NULL,X'612C620D0A',NULL);
INSERT INTO "messages" VALUES(X'C55296538D2B7A3FA82C878CEC592733',X'C5529653E4C4C256ADB47206A7365E95','unknown','sha256-ecda98bef95e4c52c8e8646baf32ce6887bf409bf68710d139e05a08e7fef1f5',NULL,NULL,'a',1,NULL,NULL,NULL,NULL,NULL,X'7B226E756D626572223A312C227265706F7369746F7279223A2261227D',NULL);
INSERT INTO "messages" VALUES(X'C55296538D2B7A3FA82C878CEC592733',X'C5529653FC7A22CB9CE09701096B372A','unknown','sha256-bcea44db084a745fc543ce1cdc1961e65ca70a09fcc0aa77d8d7f0b33e10bb81',NULL,NULL,'a',3,NULL,NULL,NULL,NULL,NULL,X'7B226E756D626572223A332C227265706F7369746F7279223A2261227D',NULL);
INSERT INTO "messages" VALUES(X'C55296541045F008AAF76CE5557746BC',X'C55296547270B0A16CD79AE74EF96A2B','order.sent',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,X'28B52FFD60F902D50000987B226E223A312C226E6F7465223A22C3A9227D0100C757B925',1017);
INSERT INTO "messages" VALUES(X'C55296541045F008AAF76CE5557746BC',X'C552965481CE832F5AF228F0F6AB8F96','order.sent',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,X'28B52FFD60F902D50000987B226E223A322C226E6F7465223A22C3A9227D0100C757B925',1017);
CREATE TABLE nodes (
    id          BLOB PRIMARY KEY,
    version     TEXT NOT NULL,
    expires_at  INTEGER NOT NULL,
    lanes       INTEGER,
    master_keys TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE nudges (
    node_id     BLOB NOT NULL,
    place       BLOB NOT NULL,
    endpoint_id BLOB NOT NULL,
    changed     INTEGER NOT NULL,
    PRIMARY KEY (node_id, place)
) STRICT, WITHOUT ROWID;
CREATE TABLE pending (
    endpoint_id      BLOB NOT NULL,
    message_id       BLOB NOT NULL,
    due_at           INTEGER,
    started_at       INTEGER NOT NULL,
    expires_at       INTEGER,
    payload_bytes    INTEGER NOT NULL,
    key              TEXT,
    sequence         INTEGER,
    attempts         INTEGER NOT NULL DEFAULT 0,
    first_attempt_at INTEGER,
    rejected_at      INTEGER,
    resends          INTEGER NOT NULL, task_id BLOB, scheduled_key TEXT,
    PRIMARY KEY (endpoint_id, message_id)
) STRICT, WITHOUT ROWID;
INSERT INTO "pending" VALUES(X'C55296536CA1A3902E3F6992EFAEE157',X'C5529653CB79824BB68A5374A0111173',3471337800000000,3471337800000000,NULL,5,NULL,NULL,0,NULL,NULL,0,NULL,NULL);
INSERT INTO "pending" VALUES(X'C5529653705BB028D30FA022F501FC2F',X'C5529653CB79824BB68A5374A0111173',3471337800000000,3471337800000000,NULL,5,NULL,NULL,0,NULL,NULL,0,NULL,NULL);
INSERT INTO "pending" VALUES(X'C552965376AD501B252DBC1EEC89313A',X'C55296539946A08FC7351DE02ED85962',3471337838111645,3471336000820330,NULL,54,'order-1',1,1,3471336000872146,NULL,0,NULL,NULL);
INSERT INTO "pending" VALUES(X'C552965376AD501B252DBC1EEC89313A',X'C5529653CB79824BB68A5374A0111173',3471337800000000,3471337800000000,NULL,5,NULL,NULL,0,NULL,NULL,0,NULL,NULL);
INSERT INTO "pending" VALUES(X'C55296537E82025FC91AC0EF966C9D6E',X'C55296539946A08FC7351DE02ED85962',3471336000820330,3471336000820330,NULL,54,'order-1',1,0,NULL,NULL,0,NULL,NULL);
INSERT INTO "pending" VALUES(X'C55296537E82025FC91AC0EF966C9D6E',X'C5529653C50851C85D89C4A0A0532F4B',3471336000999557,3471336000999557,NULL,7,'order-1',2,0,NULL,NULL,0,NULL,NULL);
INSERT INTO "pending" VALUES(X'C552965413BEE1945BCCE257A6FA75EE',X'C552965481CE832F5AF228F0F6AB8F96',3471336001772776,3471336001772776,NULL,1017,NULL,NULL,0,NULL,NULL,0,NULL,NULL);
INSERT INTO "pending" VALUES(X'C552965442129049CE433E7D03A9E021',X'C55296547270B0A16CD79AE74EF96A2B',3471336001709835,3471336001709835,NULL,1017,NULL,NULL,0,NULL,NULL,0,NULL,NULL);
INSERT INTO "pending" VALUES(X'C552965442129049CE433E7D03A9E021',X'C552965481CE832F5AF228F0F6AB8F96',3471336001772776,3471336001772776,NULL,1017,NULL,NULL,0,NULL,NULL,0,NULL,NULL);
CREATE TABLE poll_consumers (
    poller_id BLOB NOT NULL,
    name      TEXT NOT NULL,
    sought_at INTEGER NOT NULL,
    position  INTEGER NOT NULL,
    polled_at INTEGER,
    PRIMARY KEY (poller_id, name)
) STRICT, WITHOUT ROWID;
INSERT INTO "poll_consumers" VALUES(X'C55296546C17915913BF2607CBCC8920','reader',3471336001729705,3471336001709835,3471336001729705);
CREATE TABLE poll_entries (
    app_id     BLOB NOT NULL,
    message_id BLOB NOT NULL,
    position   INTEGER,
    due_at     INTEGER,
    PRIMARY KEY (app_id, message_id)
) STRICT, WITHOUT ROWID;
INSERT INTO "poll_entries" VALUES(X'C55296541045F008AAF76CE5557746BC',X'C55296547270B0A16CD79AE74EF96A2B',3471336001709835,NULL);
INSERT INTO "poll_entries" VALUES(X'C55296541045F008AAF76CE5557746BC',X'C552965481CE832F5AF228F0F6AB8F96',3471336001772776,NULL);
CREATE TABLE poll_logs (
    app_id         BLOB PRIMARY KEY,
    pruned_through INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO "poll_logs" VALUES(X'C55296541045F008AAF76CE5557746BC',0);
CREATE TABLE pollers (
    id                BLOB PRIMARY KEY,
    app_id            BLOB NOT NULL,
    uid               TEXT,
    settings          TEXT NOT NULL,
    max_lag           INTEGER NOT NULL,
    start             INTEGER NOT NULL,
    read_through      INTEGER NOT NULL,
    token_id          BLOB,
    previous_token_id BLOB,
    updated_at        INTEGER NOT NULL
) STRICT;
INSERT INTO "pollers" VALUES(X'C55296546C17915913BF2607CBCC8920',X'C55296541045F008AAF76CE5557746BC','pull','{"uid":"pull","disabled":false,"eventTypes":null,"wildcardFlags":{},"channels":null,"filter":null,"metadata":{},"batchSize":50,"maxLagSeconds":3600}',3600000000,0,3471336001709835,NULL,NULL,3471336001683833);
CREATE TABLE published_types (
    app_id     BLOB NOT NULL,
    event_type TEXT NOT NULL,
    kind       TEXT NOT NULL,
    PRIMARY KEY (app_id, event_type)
) STRICT, WITHOUT ROWID;
INSERT INTO "published_types" VALUES(X'C552965368EF734ABDC9518BC449F7C4','order.paid','customer');
INSERT INTO "published_types" VALUES(X'C55296541045F008AAF76CE5557746BC','order.sent','customer');
INSERT INTO "published_types" VALUES(X'C552965368EF734ABDC9518BC449F7C4','test.event','customer');
INSERT INTO "published_types" VALUES(X'C55296538D2B7A3FA82C878CEC592733','unknown','source');
CREATE TABLE settings (name text PRIMARY KEY, value text NOT NULL);
INSERT INTO "settings" VALUES('schema_version','2');
INSERT INTO "settings" VALUES('master_key_id','9adff2f9');
INSERT INTO "settings" VALUES('database_id','80ce43a62f4896023d28ae37e3ce27b0');
INSERT INTO "settings" VALUES('last_write','["2080-01-01T12:00:01.431224Z","2080-01-01T12:00:01.431224Z"]');
INSERT INTO "settings" VALUES('sqlite_sizes','[{"at":"2080-01-01T12:00:00.493883Z","bytes":309248}]');
INSERT INTO "settings" VALUES('last_node','node_065AAB56MZZJCAS434BEXPVKK8V');
CREATE TABLE source_keys (
    app_id    BLOB NOT NULL,
    key       TEXT NOT NULL,
    passed    INTEGER,
    gap_since INTEGER,
    review_at INTEGER,
    told      INTEGER NOT NULL DEFAULT FALSE, renumbered_at INTEGER, superseded_below INTEGER,
    PRIMARY KEY (app_id, key)
) STRICT, WITHOUT ROWID;
INSERT INTO "source_keys" VALUES(X'C55296538D2B7A3FA82C878CEC592733','a',1,3471336001226658,3471336301226658,0,NULL,NULL);
CREATE TABLE sources (
    app_id     BLOB PRIMARY KEY,
    settings   TEXT NOT NULL,
    secrets    BLOB NOT NULL,
    refused    INTEGER NOT NULL,
    duplicates INTEGER NOT NULL
, renumbered_at INTEGER, refusing_since INTEGER, refused_in_a_row INTEGER NOT NULL DEFAULT 0, unforwarded_from BLOB, cron_next_at INTEGER, cron_planned_at INTEGER, cron_review_at INTEGER) STRICT;
INSERT INTO "sources" VALUES(X'C55296538D2B7A3FA82C878CEC592733','{"name":"Hub","uid":"hub","metadata":{},"type":"github","verify":null,"queue":null,"toleranceSeconds":300,"eventId":null,"eventType":null,"dedupe":"signed","ordering":{"mode":"strict","key":"/repository","sequence":"/number","first":1,"gapNoticeSeconds":300},"forwardHeaders":[],"notifyEmail":null}',X'9ADFF2F92A9C495A5BA939328B3E7F976F3DE549AB5456061458062B119BA8C6273498E5F34674E6C70A9D9135B923427CFCA3EA4871D585066BF0353271604E9F1D2390E8FC058CC26A640A0AB7D2374F841C8D19956BBC0F5A9F1B614A121F975B2B3C824BA559B711C1BBFA82723660BF17012160E30311',1,1,NULL,3471336001266515,1,NULL,NULL,NULL,NULL);
INSERT INTO "sources" VALUES(X'C552965489232B4B79FFE7E1E4B48243','{"name":"Yearly","uid":null,"metadata":{},"type":"cron","verify":null,"cron":{"schedule":"0 0 1 7 *","payload":"{}","contentType":null},"queue":null,"toleranceSeconds":300,"eventId":null,"eventType":null,"dedupe":"signed","ordering":null,"forwardHeaders":[],"notifyEmail":null}',X'9ADFF2F9F03FE6DE5BEF21DF951667DB07AFA1F893D0B50D292E9310E524AF360B9360E238F5D32CC0FC7A6F1239813C5C602567F43F6B1B53D63ECB8067177CD79DAD4CE1ECE7CDAF14978419303202089D8AFD413191A68E8C6AA1D31110FDB5BC91448505B005EDA01F3A360C7F19E6E8FA9DA097',0,0,NULL,NULL,0,X'00000000000000000000000000000000',3487017600000000,3471336001802802,3471336601802802);
CREATE TABLE tallies (
    endpoint_id        BLOB NOT NULL,
    hour               INTEGER NOT NULL,
    pending            INTEGER NOT NULL,
    succeeded          INTEGER NOT NULL,
    failed             INTEGER NOT NULL,
    canceled           INTEGER NOT NULL,
    attempts_succeeded INTEGER NOT NULL,
    attempts_failed    INTEGER NOT NULL,
    PRIMARY KEY (endpoint_id, hour)
) STRICT, WITHOUT ROWID;
INSERT INTO "tallies" VALUES(X'C55296536CA1A3902E3F6992EFAEE157',3471336000000000,0,1,0,0,1,0);
INSERT INTO "tallies" VALUES(X'C5529653705BB028D30FA022F501FC2F',3471336000000000,0,0,1,0,0,1);
INSERT INTO "tallies" VALUES(X'C552965376AD501B252DBC1EEC89313A',3471336000000000,0,0,0,0,0,1);
INSERT INTO "tallies" VALUES(X'C55296538889F0DED928658D0CA048F3',3471336000000000,0,1,0,0,1,0);
INSERT INTO "tallies" VALUES(X'C5529653931353DA306F59EE372F73FB',3471336000000000,0,1,0,0,1,0);
CREATE TABLE task_counts (
    task_id    BLOB NOT NULL,
    version    INTEGER NOT NULL DEFAULT 0,
    pending    INTEGER NOT NULL DEFAULT 0,
    succeeded  INTEGER NOT NULL DEFAULT 0,
    failed     INTEGER NOT NULL DEFAULT 0,
    canceled   INTEGER NOT NULL DEFAULT 0,
    taken_over INTEGER NOT NULL DEFAULT 0,
    scheduled  INTEGER NOT NULL DEFAULT 0,
    unsendable INTEGER NOT NULL DEFAULT 0,
    updated_at INTEGER NOT NULL,
    PRIMARY KEY (task_id, version)
) STRICT, WITHOUT ROWID;
CREATE TABLE tasks (
    id          BLOB PRIMARY KEY,
    app_id      BLOB NOT NULL,
    endpoint_id BLOB,
    kind        TEXT NOT NULL,
    work        TEXT NOT NULL,
    reached     BLOB NOT NULL,
    examined    INTEGER NOT NULL,
    affected    INTEGER NOT NULL,
    finished    INTEGER NOT NULL,
    error       TEXT,
    updated_at  INTEGER NOT NULL
, disabled_at INTEGER, lane_released INTEGER NOT NULL DEFAULT FALSE, payload BLOB) STRICT;
INSERT INTO "tasks" VALUES(X'C5529653CE9EE0B7A6C2DAEFABDD04AA',X'C552965368EF734ABDC9518BC449F7C4',X'C55296536CA1A3902E3F6992EFAEE157','endpoint.recover','{"recover":{"since":"2080-01-01T12:00:00Z","until":null,"event_types":null,"channel":null,"tag":null,"key":null}}',X'00000000000000000000000000000000',0,0,1,NULL,3471336001053975,NULL,0,NULL);
CREATE TABLE tokens (
    id         BLOB PRIMARY KEY,
    hash       BLOB NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    scope      TEXT NOT NULL,
    listed     INTEGER NOT NULL,
    app_id     BLOB,
    session_id TEXT,
    expires_at INTEGER
, updated_at INTEGER, created_by TEXT, last_used_at INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO "tokens" VALUES(X'C5529653A0A82071DF0D26EBFFCBC281',X'1B1DF62E3CA11EDB82462112BAC5F829C6383B05A9E4EA918BC056882C7ABB7E','Deploys','"admin"',1,NULL,NULL,NULL,NULL,'{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null}',NULL);
INSERT INTO "tokens" VALUES(X'C5529653DD3573AAA9C6530641986DC9',X'00609129423B348A11DD619BA3702BD4F7044FAD157D3939EC573B6FD3FB6658','Äcme','{"portal":{"app_id":"app_065AAB56T7FED5BVJAHHF24KXY4","capabilities":["ViewBase"],"feature_flags":[],"session_id":null}}',0,X'C552965368EF734ABDC9518BC449F7C4',NULL,3471940801098583,NULL,NULL,NULL);
INSERT INTO "tokens" VALUES(X'C55296548C2AF1EFEBD691115B4F084F',X'9A6D475255A47B807DC3A4E1BF8D7BFA8B800ED8B1E80EF4DFE65FCCBE533E27','Shop','{"narrow":{"role":"publish","apps":["app_065AAB58425Y04ANXVCWNAQEHNW"]}}',1,NULL,NULL,NULL,NULL,'{"tokenId":"key_000000000000000000000000000","name":"--admin-token","scope":"admin","sessionId":null}',NULL);
CREATE TABLE withheld (
    app_id     BLOB NOT NULL,
    message_id BLOB NOT NULL,
    key        TEXT,
    sequence   INTEGER, original_id BLOB,
    PRIMARY KEY (app_id, message_id)
) STRICT, WITHOUT ROWID;
INSERT INTO "withheld" VALUES(X'C55296538D2B7A3FA82C878CEC592733',X'C5529653FC7A22CB9CE09701096B372A','a',3,NULL);
CREATE INDEX endpoints_by_app ON endpoints (app_id, id);
CREATE INDEX endpoints_stopped ON endpoints (id) WHERE coalesce(disabled_at, paused_at) IS NOT NULL;
CREATE UNIQUE INDEX endpoints_by_uid ON endpoints (app_id, uid) WHERE uid IS NOT NULL;
CREATE INDEX tokens_listed ON tokens (id) WHERE listed;
CREATE INDEX tokens_by_expiry ON tokens (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX messages_by_age ON messages (id);
CREATE INDEX messages_by_key ON messages (app_id, key, id) WHERE key IS NOT NULL;
CREATE INDEX messages_to_erase ON messages (erase_at) WHERE erase_at IS NOT NULL;
CREATE INDEX deliveries_by_endpoint ON deliveries (endpoint_id, message_id);
CREATE INDEX deliveries_failed ON deliveries (endpoint_id, message_id) WHERE failed;
CREATE INDEX deliveries_canceled ON deliveries (endpoint_id, message_id) WHERE canceled;
CREATE INDEX attempts_by_endpoint ON attempts (endpoint_id, place);
CREATE INDEX tallies_by_age ON tallies (hour, endpoint_id);
CREATE INDEX tallies_pending ON tallies (endpoint_id, hour) WHERE pending > 0;
CREATE INDEX activity_by_age ON activity (step_seconds, at, endpoint_id);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);
CREATE INDEX event_ids_by_age ON event_ids (message_id);
CREATE INDEX key_numbers_by_age ON key_numbers (message_id);
CREATE INDEX pending_by_due ON pending (endpoint_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX pending_by_start ON pending (endpoint_id, started_at) WHERE started_at < due_at;
CREATE INDEX pending_by_expiry ON pending (endpoint_id, expires_at)
    WHERE due_at IS NOT NULL AND expires_at IS NOT NULL;
CREATE INDEX pending_by_key ON pending (endpoint_id, key, sequence) WHERE key IS NOT NULL;
CREATE INDEX blocked_keys_by_message ON blocked_keys (endpoint_id, message_id);
CREATE INDEX lanes_by_due ON lanes (due_at) WHERE node_id IS NULL AND due_at IS NOT NULL;
CREATE INDEX lanes_troubled ON lanes (endpoint_id) WHERE troubled;
CREATE INDEX lanes_by_node ON lanes (node_id) WHERE node_id IS NOT NULL;
CREATE INDEX incidents_by_age ON incidents (id);
CREATE INDEX source_keys_with_gaps ON source_keys (app_id, key) WHERE gap_since IS NOT NULL;
CREATE INDEX source_keys_to_review ON source_keys (review_at) WHERE review_at IS NOT NULL;
CREATE INDEX withheld_by_key ON withheld (app_id, key, sequence) WHERE key IS NOT NULL;
CREATE INDEX tasks_by_endpoint ON tasks (endpoint_id, id);
CREATE INDEX tasks_running ON tasks (updated_at) WHERE NOT finished;
CREATE INDEX emails_by_due ON emails (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX lanes_by_application ON lanes (app_id, due_at)
    WHERE node_id IS NULL AND due_at IS NOT NULL;
CREATE INDEX source_keys_in_turn ON source_keys (app_id, review_at) WHERE review_at IS NOT NULL;
CREATE INDEX withheld_by_original ON withheld (app_id, original_id) WHERE original_id IS NOT NULL;
CREATE INDEX incidents_refused ON incidents (app_id, id) WHERE refusal IS NOT NULL;
CREATE INDEX incidents_of_original ON incidents (app_id, original_id) WHERE original_id IS NOT NULL;
CREATE INDEX emails_tried ON emails (app_id, tried_at) WHERE tried_at IS NOT NULL;
CREATE INDEX tasks_catching_up ON tasks (endpoint_id)
    WHERE (disabled_at IS NOT NULL OR kind = 'endpoint.deliver-all') AND NOT finished;
CREATE INDEX task_counts_by_age ON task_counts (updated_at);
CREATE INDEX deleted_web_endpoints_by_age ON deleted_web_endpoints (deleted_at);
CREATE INDEX fan_outs_in_order ON fan_outs (app_id, position);
CREATE INDEX former_routes_by_app ON former_routes (app_id, until_version);
CREATE INDEX chores_in_turn ON chores (app_id, updated_at);
CREATE INDEX chores_by_work ON chores (app_id, work);
CREATE INDEX tasks_in_turn ON tasks (app_id, updated_at) WHERE NOT finished;
CREATE INDEX pending_scheduled ON pending (endpoint_id, started_at) WHERE scheduled_key IS NOT NULL;
CREATE INDEX dismissed_copies_by_original ON dismissed_copies (app_id, original_id);
CREATE INDEX published_types_by_name ON published_types (event_type, kind, app_id);
CREATE INDEX attempts_failed ON attempts (message_id, endpoint_id, id) WHERE status_code / 100 <> 2;
CREATE INDEX tasks_by_app ON tasks (app_id, id);
CREATE INDEX tasks_by_age ON tasks (updated_at) WHERE finished;
CREATE INDEX emails_by_age ON emails (noticed_at);
CREATE INDEX deliveries_failed_by_age ON deliveries (message_id) WHERE failed;
CREATE INDEX deliveries_canceled_by_age ON deliveries (message_id) WHERE canceled;
CREATE INDEX attempts_by_age ON attempts (place);
CREATE INDEX messages_by_key_anywhere ON messages ((key || ''), id) WHERE key IS NOT NULL;
CREATE INDEX messages_by_event_id ON messages (event_id, id) WHERE event_id IS NOT NULL;
CREATE INDEX deliveries_failed_by_end ON deliveries (endpoint_id, ended_at)
    WHERE failed AND ended_at IS NOT NULL;
CREATE INDEX sources_refusing ON sources (app_id) WHERE refusing_since IS NOT NULL;
CREATE INDEX sources_unforwarded ON sources (app_id) WHERE unforwarded_from IS NOT NULL;
CREATE INDEX sources_by_cron_review ON sources (cron_review_at) WHERE cron_review_at IS NOT NULL;
CREATE INDEX source_keys_by_gap ON source_keys (app_id, gap_since) WHERE gap_since IS NOT NULL;
CREATE INDEX withheld_undecided ON withheld (app_id, message_id, key) WHERE key IS NULL;
CREATE INDEX tokens_by_age ON tokens (app_id, id) WHERE app_id IS NOT NULL AND NOT listed;
CREATE INDEX tokens_by_app ON tokens (app_id, expires_at) WHERE app_id IS NOT NULL;
CREATE INDEX tokens_by_session ON tokens (app_id, session_id, expires_at) WHERE session_id IS NOT NULL;
CREATE UNIQUE INDEX applications_by_former_id ON applications (former_id) WHERE former_id IS NOT NULL;
CREATE UNIQUE INDEX endpoints_by_former_id ON endpoints (app_id, former_id) WHERE former_id IS NOT NULL;
CREATE INDEX audit_log_by_app ON audit_log (app_id, id) WHERE app_id IS NOT NULL;
CREATE INDEX audit_log_by_token ON audit_log (token_id, id);
CREATE INDEX audit_log_by_action ON audit_log (action, id);
CREATE TRIGGER audit_log_is_never_edited BEFORE UPDATE ON audit_log
BEGIN
    SELECT RAISE(ABORT, 'the audit log cannot be edited');
END;
CREATE INDEX poll_entries_in_order ON poll_entries (app_id, position) WHERE position IS NOT NULL;
CREATE INDEX poll_entries_by_due ON poll_entries (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX poll_entries_scheduled ON poll_entries (app_id, due_at, message_id)
    WHERE due_at IS NOT NULL;
CREATE INDEX pollers_by_app ON pollers (app_id, id);
CREATE INDEX pollers_by_progress ON pollers (app_id, read_through);
CREATE UNIQUE INDEX pollers_by_uid ON pollers (app_id, uid) WHERE uid IS NOT NULL;
COMMIT;
