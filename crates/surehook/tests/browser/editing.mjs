import assert from "node:assert/strict";
import { api, call, eventually, listen, require, scenario, signIn } from "./harness.mjs";

const { Webhook } = require("standardwebhooks");

async function eventTypes(user) {
  await user.follow("Event types");
  await user.see("No event types yet");
  const Schemas = '{"1": {"examples": [{"id": 17}]}}';
  await user.answer("New event type", { Name: "order/paid", Schemas }, "Create event type");
  await user.answer("Edit", { Description: "Money came in.", Deprecated: true }, "Save");
  await user.see("Money came in.");
  assert.equal((await api("/event-type/order%2Fpaid")).deprecated, true);
  await user.answer("Delete event type", {}, "Delete event type");
  await user.see("No event types yet");
}

async function tokens(user) {
  await user.follow("Tokens");
  await user.answer("New token", { Name: "Billing", Expires: "2099-01-01T05:30" }, "Create token");
  const token = await user.take();
  assert.equal((await call("GET", "/app", undefined, token)).status, 200);
  await user.answer("Edit", { Name: "Invoicing" }, "Save");
  await user.see("Invoicing");
  // The browser's zone is five and a half hours ahead.
  assert.equal(Date.parse((await api("/token")).data[0].expiresAt), Date.UTC(2099, 0, 1));
  await user.answer("Revoke", {}, "Revoke token");
  await user.see("No tokens yet");
  assert.equal((await call("GET", "/app", undefined, token)).status, 401);
}

async function endpoint(page, user) {
  const receiver = await listen(200);
  const url = receiver.url.replace("//", "//shop:hunter2@");
  await user.answer("Add endpoint", { URL: url }, "Add endpoint");
  const path = `/app/acme/endpoint/${(await api("/app/acme/endpoint")).data[0].id}`;

  // The application's page has a Settings tab too, so wait for one that only an endpoint has.
  await user.tab("Retries");
  await user.tab("Settings");
  await user.fill({ Timeout: "soon" });
  await user.press("Save");
  await user.see("Must be a length of time");
  await user.fill({ Timeout: "3M" });
  await user.press("Save");
  await user.see("M is ambiguous");
  for (const name of ["a.b", "c.d"]) await api("/event-type", { name });
  await user.fill({ Timeout: "20S", "Requests a second": "1,000", "Event types": "a.b, c.d," });
  await user.save("Settings");
  const { timeoutSeconds, throttleRate, eventTypes } = await api(path);
  assert.deepEqual([timeoutSeconds, throttleRate, eventTypes], [20, 1000, ["a.b", "c.d"]]);

  // The plot follows what is typed, before that is saved.
  await user.tab("Retries");
  await page.getByRole("img", { name: "The wait before each retry, up to 1 h." }).waitFor();
  await user.fill({ "Longest wait": "1 week" });
  await page.getByRole("img", { name: /^The wait before each retry, up to [\d.]+ d\.$/ }).waitFor();
  await user.fill({ "Longest wait": "5min" });
  await page.getByRole("img", { name: "The wait before each retry, up to 5 min." }).waitFor();
  assert.equal((await api(path)).retry.capSeconds, 3600);
  await user.save("Retry policy");
  assert.equal((await api(path)).retry.capSeconds, 300);

  await user.tab("Signing");
  await user.answer("Set a header", { Name: "X-Team", Value: "orders" }, "Set header");
  await user.press("Reveal secret");
  const before = await user.take();
  await user.answer("Rotate secret", {}, "Rotate secret");
  const after = await user.take();
  assert.notEqual(after, before);

  await user.answer("Send test event", { Payload: '{"id": 18014398509481985}' }, "Send");
  const { body, request } = await eventually(() => receiver.requests[0]);
  assert.equal(body, '{"id": 18014398509481985}');
  assert.equal(request.headers["x-team"], "orders");
  // The form showed the URL with its password hidden, which must not replace it.
  assert.equal(request.headers.authorization, `Basic ${btoa("shop:hunter2")}`);
  for (const secret of [before, after]) new Webhook(secret).verify(body, request.headers);

  await user.card("Deliveries").getByRole("link").first().click();
  await user.tab("Settings");
  await user.answer("Delete endpoint", {}, "Delete endpoint");
  await user.see("No endpoints yet");
}

async function applications(page, user) {
  for (let at = 1; at <= 25; at++) await api("/app", { name: `Customer ${at}` });
  await user.follow("Applications");
  await user.answer(
    "New application",
    { Name: "Acme", "Your own id": "acme" },
    "Create application",
  );
  await endpoint(page, user);

  await user.answer("Portal link", { "Read-only": true }, "Make link");
  const token = (await user.take()).split("/portal#key=")[1];
  const whoami = () => call("GET", "/auth/whoami", undefined, token);
  assert.deepEqual((await (await whoami()).json()).capabilities, ["ViewBase"]);
  await user.tab("Settings");
  await user.answer("Expire all links", {}, "Expire all links");
  assert.equal((await whoami()).status, 401);
  await user.fill({ Name: "Acme Ltd" });
  await user.save("Settings");

  await user.follow("Applications");
  await user.see("Acme Ltd");
  await user.follow("Next");
  await user.see(/^Customer 1$/);
  await user.follow("Previous");
  await user.see("Acme Ltd");
  await user.follow("Acme Ltd");
  await user.tab("Settings");
  await user.answer("Delete application", {}, "Delete application");
  assert.equal((await call("GET", "/app/acme")).status, 404);
}

await scenario(async (page, user) => {
  await signIn(page, "/nodes");
  await user.see("Live", user.row("Answered this request"));
  await eventTypes(user);
  await tokens(user);
  await applications(page, user);
});
