// Posts GitHub's example payloads to a source, under the signatures that Octokit makes.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { sign } from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import { Svix } from "svix";

const secret = "It's a Secret to Everybody";
const { ingest } = new Svix(process.env.TOKEN, { serverUrl: process.env.SERVER_URL });

const received = new Map();
const receiver = createServer(async (request, response) => {
  const { headers } = request;
  received.set(headers["webhook-id"], { headers, body: await text(request) });
  response.end();
}).listen(0, "127.0.0.1");
await once(receiver, "listening");

const source = await ingest.source.create({ name: "GitHub", type: "github", config: { secret } });
const url = `http://127.0.0.1:${receiver.address().port}/`;
const endpoint = await ingest.endpoint.create(source.id, { url });
const verifier = new Webhook((await ingest.endpoint.getSecret(source.id, endpoint.id)).key);

async function post(event, body, type = "application/json") {
  const headers = {
    "Content-Type": type,
    "X-GitHub-Event": event,
    "X-GitHub-Delivery": randomUUID(),
    "X-Hub-Signature-256": await sign(secret, body),
  };
  const response = await fetch(source.ingestUrl, { method: "POST", headers, body });
  assert.equal(response.status, 200);
  return await response.json();
}

const events = JSON.parse(readFileSync("@octokit/webhooks-examples/api.github.com/index.json"));
const sent = new Map();
const bodies = new Set();
const alike = [];
let requests = 0;
for (const { name, examples } of events) {
  for (const body of examples.map((example) => JSON.stringify(example))) {
    const { id, duplicate } = await post(name, body);
    assert.equal(duplicate, false);
    if (bodies.has(body)) alike.push(id);
    else sent.set(id, { name, body });
    bodies.add(body);
    requests += 1;
  }
}
// Some examples have the same body, and only their unsigned delivery ids differ.
const withheld = await fetch(
  `${process.env.SERVER_URL}/ingest/api/v1/source/${source.id}/withheld?limit=250`,
  { headers: { authorization: `Bearer ${process.env.TOKEN}` } },
);
assert.deepEqual(
  (await withheld.json()).data.map(({ id }) => id),
  alike,
);

const form = new URLSearchParams({ payload: '{"zen": "Keep it logically awesome."}' }).toString();
const { id: formId } = await post("ping", form, "application/x-www-form-urlencoded");

while (received.size <= sent.size) await setTimeout(20);
for (const [id, { name, body }] of sent) {
  const request = received.get(id);
  assert.deepEqual([request.headers["x-github-event"], request.body], [name, body]);
  verifier.verify(request.body, request.headers);
}
assert.equal(received.get(formId).headers["content-type"], "application/x-www-form-urlencoded");

console.log(`${requests} requests made ${sent.size} events.`);
receiver.close();
receiver.closeAllConnections();
