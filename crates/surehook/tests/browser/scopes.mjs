// The console offers a read or support token only what it may do, and has the audit log.

import assert from "node:assert/strict";
import { api, eventually, listen, open, publish, refresh, scenario, signIn } from "./harness.mjs";

const HARMLESS = /^(Search|Copy.*|Download.*|)$/;

async function populate() {
  const receiver = await listen(500);
  for (const uid of ["acme", "other"]) await api("/app", { name: `${uid} Ltd`, uid });
  await api("/event-type", { name: "order.paid" });
  const retry = { baseSeconds: 600, capSeconds: 600 };
  await api("/app/acme/endpoint", { uid: "shop", url: receiver.url, retry, ordering: "fifo" });
  await api("/app/acme/destination", { uid: "pulled", type: "pollingEndpoint" });
  await api("/ingest/api/v1/source", { name: "Bank", uid: "bank", type: "generic-webhook" });
  const { id } = await publish("acme", { key: "order-17" });
  await eventually(async () => (await api(`/app/acme/attempt/msg/${id}`)).data.length > 0);
  const tabs = ["", "/retries", "/signing", "/authentication", "/transformation", "/settings"];
  const owned = ["", "/settings", "/polling", "/polling/pulled", `/messages/${id}`];
  return [
    ...["/", "/apps", "/event-types", "/event-types/order.paid", "/sources", "/audit"],
    ...["", "/withheld", "/settings"].map((tab) => `/sources/bank${tab}`),
    ...[...owned, ...tabs.map((tab) => `/endpoints/shop${tab}`)].map((it) => `/apps/acme${it}`),
  ];
}

/** The labels of the buttons that do something, on all of these pages. */
async function offers(page, addresses) {
  const labels = new Set();
  for (const address of addresses) {
    await open(page, address);
    assert.doesNotMatch(await page.locator("main h1").innerText(), /^Not |could not/, address);
    for (const it of await page.locator("main button:enabled").allInnerTexts())
      labels.add(it.trim());
  }
  return [...labels].filter((label) => !HARMLESS.test(label)).sort();
}

await scenario(async (page, user) => {
  const addresses = await populate();
  const menu = () =>
    page.getByRole("navigation", { name: "Main" }).getByRole("link").allInnerTexts();
  async function signInWith(token) {
    await user.press("Sign out");
    await user.see("You have signed out.");
    await signIn(page, "/", token);
  }

  await signIn(page, "/sources/bank");
  await user.see(/\/in\/src_\w+\/[0-9a-f]{32}/);
  const refreshed = page.waitForResponse(/\/refusal/);
  await refresh(page);
  await refreshed;
  await open(page, "/tokens");
  const fields = { Name: "Ann", Access: "Support", "Only these applications": "acme" };
  await user.answer("New token", fields, "Create token");
  const confined = await user.take();
  await user.see("by --admin-token", user.row("in 1 application"));
  assert.equal((await api("/audit?action=source.read")).data.length, 1);

  await signInWith((await api("/token", { name: "Auditor", scope: "read" })).token);
  assert(!(await menu()).includes("Tokens"));
  assert.deepEqual(await offers(page, addresses), []);
  await open(page, "/tokens");
  await user.see("This needs an admin token");

  await signInWith(confined);
  assert.deepEqual(await menu(), ["Messages", "Applications", "Event types"]);
  await user.see("acme Ltd");
  assert.equal(await page.getByText("other Ltd").count(), 0);
  const offered = await offers(
    page,
    addresses.filter((it) => it.startsWith("/apps")),
  );
  const allowed = /^(Deliver everything|Pause|Recover failed|Replay missed|Resend|Retry now|Skip)$/;
  assert.deepEqual(
    offered.filter((label) => !allowed.test(label)),
    [],
  );
  await open(page, "/apps/acme/endpoints/shop");
  await user.press("Pause");
  await user.see("Delivery is paused");

  await signInWith();
  await open(page, "/audit");
  await user.fill({ Action: "endpoint.pause", "Application or source": "acme" });
  await user.press("Search");
  await user.lose("token.create");
  await user.see("paused: false → true", user.row("Ann"));
  await user.see("support, from 127.0.0.1");
});
