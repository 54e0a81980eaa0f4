// Drives the API through the stock npm SDK, with a receiver that fails at first.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import { messageInRaw, Svix } from "svix";

const { version } = JSON.parse(readFileSync("svix/package.json", "utf8"));
const is1x = version.startsWith("1.");
const [upsert, setHeaders, eventTypes] = is1x
  ? ["update", "updateHeaders", "filterTypes"]
  : ["upsert", "setHeaders", "eventTypes"];

const svix = new Svix(process.env.TOKEN, { serverUrl: process.env.SERVER_URL });
const { application, backgroundTask, endpoint, eventType, message, messageAttempt } = svix;
const since = new Date(Date.now() - 3_600_000);

const requests = [];
const receiver = createServer(async (request, response) => {
  requests.push({ headers: request.headers, body: await text(request) });
  response.writeHead(requests.length === 1 ? 500 : 204).end();
});
await once(receiver.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${receiver.address().port}/`;

async function eventually(ask) {
  for (const deadline = Date.now() + 40_000; Date.now() < deadline; await sleep(20)) {
    const answer = await ask();
    if (answer) return answer;
  }
  assert.fail(`gave up waiting for ${ask}`);
}

const first = (list) => eventually(async () => (await list()).data[0]);
const finish = (task) =>
  eventually(async () => (await backgroundTask.get(task.id)).status === "finished");

await svix.health.get();

const app = (await application.create({ name: "Shop", uid: "shop" })).id;
assert.equal((await application.getOrCreate({ name: "Other", uid: "shop" })).id, app);
assert.equal((await application.patch(app, { name: "Store" })).uid, "shop");
assert.equal((await application[upsert]("shop", { name: "Shop" })).id, app);
assert.deepEqual(await first(() => application.list()), await application.get(app));
await assert.rejects(application.create({ name: "Shop", uid: "shop" }), { code: 409 });
await assert.rejects(application.create({ name: "" }), { code: 422 });

const type = "order/paid";
await eventType.create({ name: type, description: "" });
await eventType[upsert](type, { description: "", schemas: { 1: { examples: [{ n: 0 }] } } });
assert.equal((await eventType.patch(type, { description: "Paid" })).description, "Paid");
assert.deepEqual(
  await first(() => eventType.list({ withContent: true })),
  await eventType.get(type),
);

const main = (await endpoint.create(app, { url, [eventTypes]: ["other"] })).id;
assert.deepEqual((await endpoint.get(app, main))[eventTypes], ["other"]);
assert.equal((await endpoint.patch(app, main, { [eventTypes]: null }))[eventTypes], null);
assert.equal((await endpoint[upsert](app, main, { url, uid: "main" })).uid, "main");
assert.deepEqual(await first(() => endpoint.list(app)), await endpoint.get(app, "main"));
await endpoint[setHeaders](app, main, { headers: { Authorization: "Bearer abc" } });
await endpoint.patchHeaders(app, main, { headers: { "X-Team": "blue" } });
assert.deepEqual((await endpoint.getHeaders(app, main)).sensitive, ["Authorization"]);
const keys = [(await endpoint.getSecret(app, main)).key];
const rotated = await endpoint.rotateSecret(app, main, {});
keys.push((await endpoint.getSecret(app, main)).key);
assert.notEqual(keys[0], keys[1]);
if (!is1x) assert.equal(rotated.key, keys[1]);

const payload = { customer: "Zoë", lines: [1, 2.5, null] };
const paid = { eventType: type, eventId: "order/1", payload, channels: ["eu"] };
assert.ok((await message.precheck(app, { eventType: type })).active);
const sent = await message.create(app, paid, { idempotencyKey: "k" });
assert.deepEqual(await message.create(app, paid, { idempotencyKey: "k" }), sent);
await assert.rejects(message.create(app, paid), { code: 409 });
await eventually(async () => (await endpoint.getStats(app, main, { since })).success === 1);
assert.equal(requests.length, 2);
for (const { body, headers } of requests) {
  assert.deepEqual([headers["webhook-id"], headers["x-team"]], [sent.id, "blue"]);
  assert.equal(body, JSON.stringify(payload));
  for (const key of keys) new Webhook(key).verify(body, headers);
}
assert.deepEqual((await message.get(app, "order/1", { withContent: true })).payload, payload);
const filter = { after: since, channel: "eu", eventTypes: [type, "other"] };
assert.equal((await first(() => message.list(app, filter))).id, sent.id);

const failed = await first(() => messageAttempt.listByMsg(app, sent.id, { status: 2 }));
assert.equal((await messageAttempt.get(app, sent.id, failed.id)).responseStatusCode, 500);
assert.equal((await first(() => messageAttempt.listByEndpoint(app, main, filter))).msgId, sent.id);
assert.equal((await first(() => messageAttempt.listAttemptedMessages(app, main))).status, 0);
assert.equal((await first(() => messageAttempt.listAttemptedDestinations(app, sent.id))).id, main);
if (!is1x) assert.equal((await endpoint.getAttemptStats(app, main, { since })).fail, 1);
await messageAttempt.expungeContent(app, sent.id, failed.id);

for (const [send, body] of [
  [async () => finish(await endpoint.bulkReplay(app, main, { since })), JSON.stringify(payload)],
  [() => messageAttempt.resend(app, sent.id, main), JSON.stringify(payload)],
  [() => message.create(app, messageInRaw(type, "a,b", "text/csv")), "a,b"],
  [() => endpoint.sendExample(app, main, { eventType: type }), '{"n":0}'],
]) {
  const next = requests.length;
  await send();
  assert.equal((await eventually(() => requests[next])).body, body);
}
await finish(await endpoint.recover(app, main, { since }));
await finish(await endpoint.replayMissing(app, main, { since }));

await message.expungeContent(app, sent.id);
if (!is1x) {
  const bulk = await message.bulkExpungeContent(app, { ids: ["absent"] });
  assert.deepEqual(bulk.results, { absent: "not-found" });
}
await finish(await message.expungeAllContents(app));
await eventually(async () => (await backgroundTask.list()).data.length === 4);

const notices = svix.operationalWebhook.endpoint;
const operator = await notices.create({ url });
assert.deepEqual(await first(() => notices.list()), operator);
assert.match((await notices.getSecret(operator.id)).key, /^whsec_/);
await notices.delete(operator.id);

const { token } = await svix.authentication.appPortalAccess(app, { readOnly: true });
const portal = new Svix(token, { serverUrl: process.env.SERVER_URL });
assert.equal((await portal.endpoint.get(app, main)).id, main);
await portal.authentication.logout();
await assert.rejects(portal.endpoint.list(app), { code: 401 });
await svix.authentication.expireAll(app, {});

await eventType.delete(type);
await endpoint.delete(app, main);
await application.delete(app);
await assert.rejects(application.get(app), { code: 404 });

receiver.close().closeAllConnections();
console.log(`Done with ${version}.`);
