// A page of the portal belongs to the link that opened it.

import assert from "node:assert/strict";
import { api, listen, reader, refresh, SERVER_URL, scenario } from "./harness.mjs";

const { PORTAL_ORIGIN } = process.env;
const link = async (app) => (await api(`/auth/app-portal-access/${app}`, {})).url;

async function oneTab(page, user) {
  async function expect(customer, title) {
    await user.see(customer, page.locator(".brand"));
    await page.getByRole("heading", { name: title, level: 1 }).waitFor();
  }
  await page.goto(await link("Acme"));
  await user.follow("Messages");
  await expect("Acme", "Messages");
  await page.goto(await link("Bolt"));
  await expect("Bolt", "Endpoints");

  await page.goBack();
  await expect("Acme", "Messages");
  await page.reload();
  await expect("Acme", "Messages");
  // These two entries have the same address.
  await page.evaluate(() => history.go(-1));
  await expect("Acme", "Endpoints");
  await page.evaluate(() => history.go(2));
  await expect("Bolt", "Endpoints");

  await page.goto(`${SERVER_URL}/portal`);
  await user.see("The portal needs a link");
  await page.goto((await link("Acme")).replace("/portal", "/portal/?theme=dark"));
  await expect("Acme", "Endpoints");
  assert.equal(page.url(), `${SERVER_URL}/portal?theme=dark#/`);
}

async function frames(page) {
  const frameOf = (url) => `<iframe src="${url}" width="600" height="400"></iframe>`;
  const both = frameOf(await link("Acme")) + frameOf(await link("Bolt"));
  const site = await listen(200, both, new URL(PORTAL_ORIGIN).port);
  const inFrame = (at) => reader(page.locator("iframe").nth(at).contentFrame());
  await page.goto(PORTAL_ORIGIN);
  await inFrame(1).see("Bolt");
  await inFrame(0).follow("Messages");
  await inFrame(0).see("No messages yet");
  const first = await (await page.locator("iframe").first().elementHandle()).contentFrame();
  await Promise.all([first.waitForNavigation(), first.evaluate(() => location.reload())]);
  await inFrame(0).see("Acme");

  site.reply = frameOf(`${SERVER_URL}/portal`);
  await page.goto(`${PORTAL_ORIGIN}/next`);
  await inFrame(0).see("The portal needs a link");
}

async function interruptions(page, user) {
  await page.route(/whoami$/, (route) => route.fulfill({ status: 429, body: "Slow down" }));
  await page.goto(await link("Acme"));
  await user.see("The server is getting too many requests.");
  await page.unroute(/whoami$/);

  async function typeUntilExpired(app) {
    await user.press("Add endpoint");
    await user.fill({ Description: "half a thought" });
    await api(`/auth/app/${app}/expire-all`, {});
    await refresh(page);
    await user.see("This link has expired");
  }
  await typeUntilExpired("Acme");
  await page.goto(await link("Acme"));
  assert.equal(await page.getByLabel("Description").inputValue(), "half a thought");
  await user.press("Not now");

  await typeUntilExpired("Acme");
  await page.goto(await link("Bolt"));
  await user.see("Bolt");
  assert.equal(await page.getByLabel("Description").count(), 0);
}

await scenario(async (page, user) => {
  for (const uid of ["Acme", "Bolt"]) await api("/app", { name: uid, uid });
  await oneTab(page, user);
  await frames(page);
  await interruptions(page, user);
});
