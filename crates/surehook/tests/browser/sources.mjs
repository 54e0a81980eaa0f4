// An operator connects a provider, sees why its request was refused, skips a gap, lets a
// duplicate and a withheld request through, and ends an earlier secret.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { api, eventually, listen, scenario, signIn } from "./harness.mjs";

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
  await user.see("No event is held back");

  assert.equal((await send("a-secret", 2)).status, 200);
  await user.see("x-github-event: push", user.card("Duplicates"));
  await user.press("Let through");
  await eventually(() => receiver.taken().length === 2);

  assert.equal((await send("a-secret", 2, "?shop=7&token=hidden")).status, 200);
  await user.see("webhook-source-query: shop=7&token=***", user.card("Held events"));
  await user.press("Forward");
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
});
