// Lists and pickers with more rows than a page holds.

import assert from "node:assert/strict";
import { api, listen, open, publish, scenario, signIn } from "./harness.mjs";

const numbered = (at) => String(at).padStart(3, "0");

async function many(count, make) {
  for (let at = 0; at < count; at++) await make(at);
}

async function applications(page, user) {
  await api("/app", { name: "Ärzte am Markt", uid: "doctors" });
  await many(60, (at) => api("/app", { name: `Customer ${numbered(at)}` }));
  await open(page, "/apps");
  await user.see("There is more.");
  await user.follow("Next");
  await page.locator("table:focus").waitFor();
  const { y } = await page.locator("tbody tr").first().boundingBox();
  assert(y > 0 && y < 300, `the first row is at ${y}`);

  // A search starts at its own first page, whichever way the reader was going.
  await user.follow("Previous");
  await page.waitForURL(/page=%7E/);
  await user.fill({ "Name or id": "ärzte" });
  await user.press("Search");
  await user.see("Ärzte am Markt");
  assert.match(page.url(), /#\/apps\?q=[^&]*$/);
  assert.equal(await page.locator("tbody tr, .pager").count(), 1);
  await user.fill({ "Name or id": "nobody" });
  await user.press("Search");
  await user.see("No application matches");
}

async function tokens(page, user) {
  await many(26, (at) => api("/token", { name: `Service ${at}` }));
  await open(page, "/tokens");
  await user.follow("Next");
  await user.see("This is the last page.");
  await user.answer("New token", { Name: "Newest" }, "Create token");
  await user.take();
  await user.see("Newest", page.locator("tbody tr").first());
}

async function eventTypes(page, user) {
  await many(30, (at) => api("/event-type", { name: `hidden.${at}`, featureFlags: ["beta"] }));
  await many(268, (at) => api("/event-type", { name: `type.${numbered(at)}` }));
  await page.goto((await api("/auth/app-portal-access/doctors", {})).url);
  await user.follow("Event catalogue");
  await user.see("type.000");

  await user.follow("Endpoints");
  await user.press("Add endpoint");
  await user.see("These are the first 12 of 268.");
  await page.getByLabel("Search the list").fill("267");
  await user.press("type.267");
  await user.fill({ URL: (await listen(200)).url });
  await user.press("Add endpoint");
  await user.see("No attempts yet");
  assert.deepEqual((await api("/app/doctors/endpoint")).data[0].eventTypes, ["type.267"]);
}

async function onAPhone(page, user) {
  const { url } = await listen(200);
  const endpoint = await api("/app/doctors/endpoint", { url: url + "long/".repeat(150) });
  const message = await publish("doctors");
  await open(page, "/endpoints");
  const { width } = await user.row("long/").getByRole("cell").nth(2).boundingBox();
  assert(width > 100, `a long URL leaves its neighbour ${width} pixels`);

  await page.setViewportSize({ width: 360, height: 800 });
  for (const address of [
    "/event-types",
    `/endpoints/${endpoint.id}/settings`,
    `/messages/${message.id}`,
  ]) {
    await open(page, address);
    const targets = page.locator("button, .button, nav a, input, select").filter({ visible: true });
    const small = await targets.evaluateAll((all) =>
      all.filter((it) => Math.min(it.offsetWidth, it.offsetHeight) < 44).map((it) => it.outerHTML),
    );
    assert.deepEqual(small, [], address);
  }
}

await scenario(async (page, user) => {
  await signIn(page);
  await applications(page, user);
  await tokens(page, user);
  await eventTypes(page, user);
  await onAPhone(page, user);
});
