// Neither a double click nor a second try after a lost answer does anything twice.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import {
  api,
  eventually,
  listen,
  loseNextAnswer,
  open,
  publish,
  refresh,
  scenario,
  signIn,
  TOKEN,
} from "./harness.mjs";

const SOURCES = "/ingest/api/v1/source";
const UNCERTAIN = "This may have been done all the same.";

async function doubleClicks(page, user, receiver) {
  let posts = 0;
  page.on("request", (it) => {
    posts += it.method() === "POST";
  });
  const idle = () => page.locator("[aria-busy]").waitFor({ state: "detached" });

  // The same body under other queries is withheld, so this makes two rows.
  const source = await api(SOURCES, { name: "Git", type: "github", config: { secret: "s" } });
  await api(`${SOURCES}/${source.id}/endpoint`, { url: receiver.url });
  const signature = `sha256=${createHmac("sha256", "s").update("{}").digest("hex")}`;
  const headers = { "x-hub-signature-256": signature, "x-github-event": "push" };
  for (const query of ["", "?a", "?b"]) {
    await fetch(source.ingestUrl + query, { method: "POST", headers, body: "{}" });
  }
  await open(page, `/sources/${source.id}/withheld`);
  const release = page.getByRole("button", { name: "Release", exact: true });
  await release.nth(1).waitFor();
  await user.doubleClick("Release", page, () => release.nth(1).waitFor({ state: "detached" }));
  await idle();
  assert.equal(posts, 1);
  assert.equal((await api(`${SOURCES}/${source.id}/withheld`)).data.length, 1);

  await api("/app/acme/endpoint", { url: receiver.url });
  const { id } = await publish("acme");
  await eventually(() => receiver.taken().includes(id));
  await open(page, `/apps/acme/messages/${id}`);
  await user.doubleClick("Resend", page, idle);
  await idle();
  assert.equal(posts, 2);
}

async function lostAnswers(page, user, { url }) {
  const endpoints = async () => (await api("/app/acme/endpoint")).data;
  await open(page, "/apps/acme");
  await loseNextAnswer(page, "POST", /endpoint$/);
  await user.press("Add endpoint");
  await user.fill({ URL: url });
  await user.press("Add endpoint");
  await user.see(UNCERTAIN);
  await user.fill({ Description: "Another" });
  await user.press("Add endpoint");
  await user.see("With these changes, this is a second request.");
  await user.fill({ Description: "" });
  await user.press("Add endpoint");
  await user.tab("Retries");
  assert.equal((await endpoints()).length, 2);

  // Once it has been resumed, a pause is a new action.
  const path = `/app/acme/endpoint/${(await endpoints())[0].id}`;
  await user.tab("Overview");
  await user.see("No attempts yet");
  await loseNextAnswer(page, "POST", /pause$/);
  await user.press("Pause");
  await user.press("Resume");
  await user.press("Pause");
  await eventually(async () => (await api(`${path}/health`)).state === "paused");

  // The first try has changed the endpoint, so the second must not claim that nothing was done.
  await user.tab("Signing");
  await user.answer("Set a header", { Name: "X-Team", Value: "orders" }, "Set header");
  await loseNextAnswer(page, "PATCH", /headers/);
  await user.press("Remove");
  await user.press("Remove header");
  await user.see(UNCERTAIN);
  await user.press("Remove header");
  await user.see("perhaps by your earlier try");
  await user.press("Not now");

  await user.tab("Settings");
  await loseNextAnswer(page, "DELETE", /endpoint\/ep_/);
  await user.press("Delete endpoint");
  await user.press("Delete endpoint");
  await user.see(UNCERTAIN);
  await user.press("Delete endpoint");
  await user.see("The endpoint is deleted.");

  // The console makes this one's secret, and must show the one that the server has.
  await open(page, "/sources");
  await loseNextAnswer(page, "POST", /source$/);
  await user.press("New source");
  await user.fill({ Name: "Again", Provider: "github" });
  await user.press("Create source");
  await user.see(UNCERTAIN);
  await user.press("Create source");
  const signature = createHmac("sha256", await user.take()).update("{}");
  const made = (await api(SOURCES)).data.filter(({ name }) => name === "Again");
  assert.equal(made.length, 1);
  const headers = { "x-hub-signature-256": `sha256=${signature.digest("hex")}` };
  assert.equal(
    (await fetch(made[0].ingestUrl, { method: "POST", headers, body: "{}" })).status,
    200,
  );
}

async function lostAnswersAndThenAReloadOrANewSignIn(page, user, { url }) {
  await api("/app", { name: "Bolt", uid: "bolt" });
  const count = async () => (await api("/app/bolt/endpoint")).data.length;
  async function add(URL) {
    await user.press("Add endpoint");
    await user.see("Add an endpoint");
    await user.fill({ URL });
    await user.press("Add endpoint");
  }
  async function addInVain(URL) {
    await open(page, "/apps/bolt");
    await loseNextAnswer(page, "POST", /endpoint$/);
    await add(URL);
    await user.see(UNCERTAIN);
  }

  await addInVain(`${url}?token=hunter2`);
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify(sessionStorage)), /hunter2/);
  await page.reload();
  await add(`${url}?token=hunter2`);
  await user.see("No attempts yet");
  assert.equal(await count(), 1);

  await addInVain(`${url}typed`);
  await page.reload();
  await add(`${url}typed-differently`);
  await user.see("a request like this one got no answer");
  assert.equal(await count(), 2);
  await user.press("Add endpoint");
  await user.see("No attempts yet");
  assert.equal(await count(), 3);

  await addInVain(url);
  await page.context().clearCookies();
  await refresh(page);
  await user.see("Your session has ended.");
  await user.fill({ Token: TOKEN });
  await user.press("Sign in");
  await user.see(UNCERTAIN);
  await user.press("Add endpoint");
  await user.see("No attempts yet");
  assert.equal(await count(), 4);
}

await scenario(
  async (page, user) => {
    const receiver = await listen(200);
    await api("/app", { name: "Acme", uid: "acme" });
    await signIn(page);
    await doubleClicks(page, user, receiver);
    await lostAnswers(page, user, receiver);
    await lostAnswersAndThenAReloadOrANewSignIn(page, user, receiver);
  },
  { tolerated: /ERR_FAILED/ },
);
