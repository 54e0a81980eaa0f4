// A slip gets a word before it is saved, and an error is in the form's own words.

import assert from "node:assert/strict";
import { api, listen, open, publish, refresh, scenario, signIn } from "./harness.mjs";

await scenario(async (page, user) => {
  /** Fills a form and submits it, and expects it to answer with some words. */
  async function expect(words, fields, action, within) {
    await user.fill(fields);
    await user.press(action, within);
    await user.see(words, page.locator("form"));
  }

  const receiver = await listen(200);
  for (const uid of ["acme", "other"]) await api("/app", { name: uid, uid });
  await publish("other");
  await signIn(page, "/apps/acme");

  await user.press("Add endpoint");
  const typo = { URL: receiver.url, "Event types": "order.paid, order.payed" };
  await expect("Nothing has published order.payed so far", typo, "Add endpoint");
  assert.deepEqual((await api("/app/acme/endpoint")).data, []);
  await user.press("Add endpoint anyway");
  await user.tab("Retries");
  const [{ id }] = (await api("/app/acme/endpoint")).data;
  const path = `/app/acme/endpoint/${id}`;

  const [policy, breaker] = [user.card("Retry policy"), user.card("Circuit breaker")];
  await expect("put a comma between two waits", { "Or fixed waits": "5 s 5 min" }, "Save", policy);
  await user.fill({ "Or fixed waits": "", "Longest wait": "1.1 h" });
  await user.save("Retry policy");
  assert.equal(await page.getByLabel("Longest wait").inputValue(), "66 min");
  await expect("Must be from 10 ms to 1 d.", { "Longest pause": "2 d" }, "Save", breaker);
  await expect("Must not exceed “Longest pause”.", { "Longest pause": "1 s" }, "Save", breaker);

  await user.tab("Settings");
  await expect(/^Must be a whole number/, { "Requests at once": "99999999999" }, "Save");
  await expect("Is not valid JSON.", { "Requests at once": "", Metadata: "{team: 1}" }, "Save");
  await expect("“team” must be text.", { Metadata: '{"team": 1}' }, "Save");
  const email = { Metadata: "", "Email for notices": "ann@example.com" };
  await expect("This server sends no email", email, "Save");

  // What cannot be undone is refused once its subject has changed.
  await user.press("Delete endpoint");
  await api(path, { url: `${receiver.url}moved` }, "PATCH");
  await refresh(page);
  await expect("Nothing was done, because the endpoint has changed", {}, "Delete endpoint");
  await user.press("Not now");
  await user.see(`${receiver.url}moved`);

  await user.tab("Signing");
  await user.answer("Rotate secret", {}, "Rotate secret");
  await user.take();
  await user.see("An earlier secret also signs, until");

  // A schema needs no version, and outlasts its type's archiving.
  await open(page, "/event-types");
  const schema = { type: "object", required: ["total"] };
  const plain = { Name: "invoice.sent", Schemas: JSON.stringify(schema) };
  await user.answer("New event type", plain, "Create event type");
  await user.see("Schema, version 1");
  await api("/event-type/invoice.sent", undefined, "DELETE");
  await open(page, "/event-types");
  await user.press("New event type");
  await expect("An archived event type has this name.", { Name: plain.Name }, "Create event type");
  await user.press("Create event type anyway");
  await user.see("Schema, version 1");
  await api("/event-type/invoice.sent", { schemas: { "1.10": schema, 2: schema } }, "PATCH");
  await refresh(page);
  await user.see("Schema, version 2", page.locator(".card").first());

  await open(page, `/apps/acme/endpoints/${id}`);
  await user.press("Send test event");
  const payload = { "Event type": "invoice.sent", Payload: "{}" };
  await expect("Breaks the event type's schema", payload, "Send");

  await open(page, "/notices");
  await user.press("Add endpoint");
  const notice = { URL: receiver.url, "Event types": "endpoint.failed" };
  await expect("No notice is called endpoint.failed.", notice, "Add endpoint");

  await open(page, "/sources");
  await user.press("New source");
  const key = { Name: "Payments", Provider: "stripe", Secret: "sk_live_example" };
  await expect("This looks like an API key", key, "Create source");
  await user.fill({ Provider: "generic-webhook" });
  await user.press("Create source");
  await user.see("Unverified", page.locator(".heading"));

  const token = await api("/token", { name: "Billing" });
  await open(page, "/tokens");
  await user.press("Edit");
  await expect("Is in the past.", { Expires: "2020-01-01T00:00" }, "Save");
  await user.press("Not now");

  await user.press("Revoke");
  await api(`/token/${token.id}`, { name: "Production" }, "PATCH");
  await expect("Nothing was done, because the token has changed", {}, "Revoke token");
  assert.equal((await api("/token")).data.length, 1);

  await open(page, "/apps/acme/settings");
  await user.press("Expire all links");
  await user.see("It has no link that still works.");
  await page.locator("[aria-busy]").waitFor({ state: "detached" });
  await api("/auth/app-portal-access/acme", {});
  await user.press("Expire all links");
  await user.see("Expire 1 portal link of acme?");
  await api("/auth/app-portal-access/acme", {});
  await expect("because the set of portal links has changed", {}, "Expire all links");
  assert.equal((await api("/auth/app/acme/portal-tokens")).count, 2);
});
