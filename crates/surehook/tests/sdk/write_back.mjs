// Reads every resource through the stock npm SDK, and writes it back with each call that can.

import { readFileSync } from "node:fs";
import { Svix } from "svix";

const { version } = JSON.parse(readFileSync("svix/package.json", "utf8"));
const upsert = version.startsWith("1.") ? "update" : "upsert";

const svix = new Svix(process.env.TOKEN, { serverUrl: process.env.SERVER_URL });
const { application, endpoint, eventType, ingest } = svix;

for (const app of (await application.list()).data) {
  await application[upsert](app.id, app);
  await application.patch(app.id, app);
  for (const read of (await endpoint.list(app.id)).data) {
    await endpoint[upsert](app.id, read.id, read);
    await endpoint.patch(app.id, read.id, read);
  }
}

for (const read of (await eventType.list({ withContent: true })).data) {
  await eventType[upsert](read.name, read);
  await eventType.patch(read.name, read);
}

for (const source of (await ingest.source.list()).data) {
  await ingest.source[upsert](source.id, source);
  for (const read of (await ingest.endpoint.list(source.id)).data) {
    await ingest.endpoint[upsert](source.id, read.id, read);
  }
}

const notices = svix.operationalWebhook.endpoint;
for (const read of (await notices.list()).data) await notices[upsert](read.id, read);

console.log(`Done with ${version}.`);
