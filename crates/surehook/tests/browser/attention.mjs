// Someone on call works through the list of what needs attention, until it is green. Each list has
// more rows than a page holds. The Rust test has filled the mailbox.
//
// With SCREENSHOTS set to a folder, it saves each page there: wide and narrow, light and dark.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { api, eventually, listen, open, publish, require, scenario, signIn } from "./harness.mjs";

const LONG = `hooks/${"a-very-long-path/".repeat(14)}?token=${"x".repeat(120)}`;
const ALL_CLEAR = "Nothing needs attention";

async function inspect(page, name) {
  for (const width of [1280, 375]) {
    for (const colorScheme of ["light", "dark"]) {
      await page.setViewportSize({ width, height: 900 });
      await page.emulateMedia({ colorScheme });
      const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
      assert(overflow <= 0, `${name} is ${overflow} pixels wider than ${width}`);
      const folder = process.env.SCREENSHOTS;
      const path = `${folder}/${name}-${width}-${colorScheme}.png`;
      if (folder) await page.screenshot({ path, fullPage: true });
    }
  }
  await page.setViewportSize({ width: 1280, height: 900 });
  const violations = await page.evaluate(async () => {
    const runOnly = ["wcag2a", "wcag2aa", "wcag21aa", "wcag22aa"];
    const found = await axe.run({ runOnly, preload: false, resultTypes: ["violations"] });
    return found.violations.map((it) => `${it.id}: ${it.nodes[0].html}`);
  });
  assert.deepEqual(violations, [], name);
}

/** Follows Next to the end of a list, and gives the key of each row on the way. */
async function readAll(card, rows = "tbody tr") {
  const keysOnPage = () => card.locator(rows).evaluateAll((all) => all.map((it) => it.dataset.key));
  const next = card.locator("a[href]", { hasText: /^Next$/ });
  const keys = [];
  for (;;) {
    const isNew = (found) => found.length > 0 && !keys.includes(found[0]) && found;
    keys.push(...(await eventually(async () => isNew(await keysOnPage()))));
    if ((await next.count()) === 0) return new Set(keys);
    await next.click();
  }
}

async function causeTrouble() {
  const [down, flaky] = [await listen(500), await listen(500)];
  await api("/app", { name: "Acme", uid: "acme" });
  const breaker = { consecutiveFailures: 1, pauseSeconds: 600 };
  for (let n = 0; n < 30; n++) {
    await api("/app/acme/endpoint", { url: `${down.url}${n}/${LONG}`, breaker });
  }
  await publish("acme");

  await api("/app", { name: "Globex", uid: "globex" });
  await api("/app/globex/endpoint", { url: flaky.url, retry: { maxAttempts: 1 } });
  await publish("globex");
  await api("/app", { name: "Initech", uid: "initech" });
  await api("/app/initech/endpoint", { url: flaky.url, disabled: true });

  const ordering = { mode: "strict" };
  const settings = { name: "Repository", type: "github", config: { secret: "a-secret" }, ordering };
  const source = await api("/ingest/api/v1/source", settings);
  const send = async (secret, partitionkey, sequence) => {
    const body = JSON.stringify({ partitionkey, sequence });
    const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
    const headers = { "x-hub-signature-256": signature, "x-github-event": "push" };
    return (await fetch(source.ingestUrl, { method: "POST", headers, body })).status;
  };
  for (let n = 10; n < 81; n++) assert.equal(await send("a-secret", `repo-${n}`, 4), 200);
  assert.equal(await send("another", "repo-10", 1), 401);
  return { source, send };
}

await scenario(async (page, user) => {
  await page.context().addInitScript({ path: require.resolve("axe-core/axe.min.js") });
  const group = (name) => page.getByRole("group", { name, exact: true });

  // With no endpoint at all, the mailbox's trouble still shows.
  await signIn(page);
  await user.see("60 rows are parked", group("Rows are parked"));

  const { source, send } = await causeTrouble();
  await user.see("These are 3 of 30", group("Delivery has stopped"));
  await user.see("1 delivery has failed for good", group("Deliveries have failed for good"));
  await user.see("1 request was refused", group("Requests are refused"));
  await user.see("71 keys have a gap", group("Keys wait for missing events"));
  await user.see("1 row waits", group("A mailbox is behind"));
  assert.equal(await page.getByText(ALL_CLEAR).count(), 0);
  await inspect(page, "overview");

  await user.follow("See all 30");
  await user.see("30 in all");
  await inspect(page, "group");
  assert.equal((await readAll(user.card("30 in all"), "li")).size, 30);
  await user.follow("Recover");
  await user.see("Delivery has stopped, because attempts keep failing");
  await api("/app/acme", undefined, "DELETE");

  // An accepted duplicate shows that the source works again.
  await open(page, "/");
  await user.follow("See the requests", group("Requests are refused"));
  await user.see("Wrong signature", user.card("Refused requests"));
  await inspect(page, "source");
  assert.equal(await send("a-secret", "repo-10", 4), 200);
  await user.lose("Requests are refused");

  // A skip names its whole range, and is refused once that has changed.
  await user.follow("See the gaps");
  await user.press("Skip", user.card("Gaps").getByRole("row").filter({ hasText: "repo-10" }));
  await user.see("Stop waiting for numbers 1 to 3?");
  assert.equal(await send("a-secret", "repo-10", 1), 200);
  await user.press("Skip gap");
  await user.see("gap is now from 2 to 3, so nothing was skipped");
  await user.press("Not now");
  await user.see("numbers 2 to 3", user.card("Gaps"));
  assert.equal((await readAll(user.card("Gaps"))).size, 71);
  await api(`/ingest/api/v1/source/${source.id}`, undefined, "DELETE");

  const unsigned = await api("/ingest/api/v1/source", { name: "Open", type: "generic-webhook" });
  await fetch(unsigned.ingestUrl, { method: "POST", body: "{}" });
  await open(page, `/sources/${unsigned.id}`);
  await user.see("Requests are not verified");
  await user.see("1 event is only stored", group("Events go to no endpoint"));
  await user.follow("Add an endpoint");
  await user.answer("Add endpoint", { URL: (await listen(200)).url }, "Add endpoint");
  await user.see("1 delivered, of 1", user.card("Recovery"));

  await open(page, "/mailboxes");
  await user.see("Has parked rows");
  await open(page, "/");
  await user.follow("See the rows", group("Rows are parked"));
  const parked = user.card("Parked in the outbox");
  await user.see("60 in all", parked);
  await inspect(page, "mailbox");
  assert.equal((await readAll(parked)).size, 60);
  assert.equal((await readAll(user.card("Gaps"))).size, 30);

  await user.follow("invoice.voided");
  await user.see(/^Row \d+ of the inbox$/);
  await user.see("18014398509481985", user.card("Payload"));
  await user.see("Written");
  await user.see("violates check constraint");
  await inspect(page, "row");
  await user.answer("Skip", {}, "Skip row");
  await user.see(/^Skipped$/);

  await api("/app", { name: "Late", uid: "late" });
  await open(page, "/mailboxes/shop");
  await user.press("Retry all", parked);
  await user.see("Retry 60 parked outbox rows?");
  await user.press("Retry rows");
  await user.see("60 rows are due now.");
  await user.see("No row is parked");
  await user.see(/^Behind$/);

  // What is left in the mailbox is ended as a script would.
  for (const { source, key } of (await api("/mailbox/shop/gap")).data) {
    await api("/mailbox/shop/gap/skip", { source, key });
  }
  for (const { id } of (await api("/mailbox/shop/inbox?state=pending")).data) {
    await api(`/mailbox/shop/inbox/${id}/skip`, {});
  }
  await user.see("Up to date");

  await open(page, "/");
  await user.see("1 delivery has failed for good");
  assert.equal(await page.getByText(ALL_CLEAR).count(), 0);
  await user.answer("Dismiss", {}, "Dismiss failures");
  await user.see(ALL_CLEAR);
  await user.see("delivering to 2 endpoints. 1 other is disabled");
  assert.deepEqual((await api("/attention")).data, []);

  await publish("initech");
  await user.see("1 message was missed", group("Disabled while messages come"));
  assert.equal(await page.getByText(ALL_CLEAR).count(), 0);
});
