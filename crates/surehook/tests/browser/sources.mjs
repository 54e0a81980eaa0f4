// An operator connects a provider, sees why its request was refused, skips a gap, lets a
// duplicate and a withheld request through, and ends an earlier secret. Then come a public key,
// a list of addresses and a schedule.

import assert from "node:assert/strict";
import { createHmac, generateKeyPairSync } from "node:crypto";
import { api, eventually, listen, open, scenario, signIn } from "./harness.mjs";

await scenario(async (page, user) => {
  const receiver = await listen(200);
  await signIn(page, "/sources");
  const fields = { Name: "Repository", Provider: "github", Secret: "a-secret" };
  await user.answer("New source", fields, "Create source");
  await user.see("Waiting for the first event");
  const [source] = (await api("/ingest/api/v1/source")).data;
  await user.see(source.ingestUrl);
  await user.answer("Add endpoint", { URL: receiver.url }, "Add endpoint");
  await api(`/ingest/api/v1/source/${source.id}`, { ordering: { mode: "strict" } }, "PATCH");

  const send = (secret, sequence, query = "") => {
    const body = JSON.stringify({ partitionkey: "repo-1", sequence });
    const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
    const headers = { "x-hub-signature-256": signature, "x-github-event": "push" };
    return fetch(source.ingestUrl + query, { method: "POST", headers, body });
  };
  await page.goto(page.url().replace(/#.*/, `#/sources/${source.id}`));
  assert.equal((await send("another", 1)).status, 401);
  await user.see("1 request was refused", user.card("Needs attention"));
  await user.see("Wrong signature", user.card("Refused requests"));

  assert.equal((await send("a-secret", 2)).status, 200);
  await user.follow("See the gaps");
  await user.see("number 1", user.card("Gaps"));
  assert.deepEqual(receiver.taken(), []);
  await user.answer("Skip", {}, "Skip gap", user.card("Gaps"));
  await eventually(() => receiver.taken().length === 1);
  await user.see("No event is withheld");

  assert.equal((await send("a-secret", 2)).status, 200);
  await user.see("x-github-event: push", user.card("Duplicates"));
  await user.press("Let through");
  await eventually(() => receiver.taken().length === 2);

  assert.equal((await send("a-secret", 2, "?shop=7&token=hidden")).status, 200);
  await user.see("webhook-source-query: shop=7&token=***", user.card("Withheld events"));
  await user.press("Release");
  await eventually(() => receiver.taken().length === 3);

  await page.goto(page.url().replace(/#.*/, `#/sources/${source.id}`));
  await user.answer("Set secret", { Secret: "the-next" }, "Save secret");
  await user.see("An earlier secret also verifies");
  await user.answer("End earlier secrets", {}, "End them");
  await user.see("Only the present secret verifies.");
  assert.equal((await send("a-secret", 3)).status, 401);

  await user.follow("Messages", page.getByRole("navigation", { name: "Main" }));
  await user.follow("push");
  await user.see("Delivered to 1 endpoint.");

  // A provider with a public key, which it gives only once it has the URL.
  await open(page, "/sources");
  await user.answer("New source", { Name: "Mail", Provider: "sendgrid" }, "Create source");
  await user.see("Unverified", page.locator(".heading"));
  const { publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const key = publicKey.export({ type: "spki", format: "der" }).toString("base64");
  await user.answer("Set public key", { "Public key": key }, "Save public key");
  await user.see(key, user.card("Set-up"));

  // A sender that proves nothing is known by its address, until that list is emptied on purpose.
  const plain = await api("/ingest/api/v1/source", { name: "Plain", provider: "generic-webhook" });
  const post = async () => (await fetch(plain.ingestUrl, { method: "POST", body: "{}" })).status;
  await open(page, `/sources/${plain.id}/settings`);
  await user.fill({ "Take requests only from": "203.0.113.0/24" });
  await user.save("Settings");
  assert.equal(await post(), 403);
  await user.fill({ "Take requests only from": "" });
  await user.press("Save", user.card("Settings"));
  await user.press("Save anyway", user.card("Settings"));
  await user.see("Unverified", page.locator(".heading"));
  assert.equal(await post(), 200);

  // A schedule has no URL and no secret, and a slip in its payload gets a warning.
  await open(page, "/sources");
  const leapDays = { Name: "Leap", Provider: "cron", Schedule: "0 0 29 2 *" };
  await user.answer("New source", leapDays, "Create source");
  await user.see("0 0 29 2 *", user.card("Set-up"));
  await user.answer("Add endpoint", { URL: receiver.url }, "Add endpoint");
  const { id } = (await api("/ingest/api/v1/source")).data.find(({ type }) => type === "cron");
  await open(page, `/sources/${id}/settings`);
  await user.fill({ Schedule: "* * * * * *", Payload: "wake up" });
  await user.press("Save", user.card("Settings"));
  await user.see("The payload is not valid JSON");
  await user.fill({ "Content type": "text/plain" });
  await user.save("Settings");
  await eventually(() => receiver.requests.some(({ body }) => body === "wake up"));
});
