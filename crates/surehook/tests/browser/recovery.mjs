// One button delivers all that an endpoint has not received, and each page says what happened:
// with two tabs, lost answers and double clicks.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import {
  anotherTab,
  api,
  eventually,
  listen,
  loseNextAnswer,
  open,
  publish,
  scenario,
  signIn,
} from "./harness.mjs";

const AN_HOUR = { schedule: [3600, 3600, 3600] };

const idsOf = (messages) => messages.map(({ id }) => id).sort();

/** A new application with one endpoint, whose receiver fails until its status is changed. */
async function failing(uid, settings) {
  const receiver = await listen(500, "out of order");
  await api("/app", { name: uid, uid });
  const { id } = await api(`/app/${uid}/endpoint`, { url: receiver.url, ...settings });
  const path = `/app/${uid}/endpoint/${id}`;
  return {
    receiver,
    path,
    page: `/apps/${uid}/endpoints/${id}`,
    change: (fields) => api(path, fields, "PATCH"),
    tasks: async () => (await api(`/task?endpoint_id=${id}`)).data,
    async attempt(attempts = 1) {
      const message = await publish(uid);
      const made = async () => (await api(`/app/${uid}/attempt/msg/${message.id}`)).data.length;
      await eventually(async () => (await made()) >= attempts);
      return message;
    },
  };
}

async function oneButtonThroughALostAnswerAndTwoTabs(page, user) {
  const shop = await failing("shop", { retry: { schedule: [0] } });
  const failed = await shop.attempt(2);
  await shop.change({ retry: AN_HOUR });
  const owed = [failed, await shop.attempt()];
  await shop.change({ disabled: true });
  owed.push(await publish("shop"), await publish("shop"));
  await shop.change({ disabled: false });
  shop.receiver.status = 200;

  await open(page, shop.page);
  const [tab, other] = await anotherTab(page, `/apps/shop/messages/${failed.id}`);
  await other.see("2 attempts", other.card("Deliveries"));
  await page.bringToFront();
  await user.see("Not received: 1 waiting, 1 failed for good, 2 missed.");
  await loseNextAnswer(page, "POST", /deliver-all$/);
  await user.press("Deliver everything");
  await page.locator(".toast.bad, .toast.warn").first().waitFor();
  await user.press("Deliver everything");
  await user.see("The recovery has started.");
  await user.see("4 delivered, of 4", user.card("Recovery"));
  await user.see("All delivered", user.card("Recovery"));
  await user.see("Nothing is waiting, has failed or was missed.");
  assert.equal((await shop.tasks()).length, 1);

  await tab.bringToFront();
  await other.see("3 attempts, 1 since it was last started");
  await open(tab, shop.page);
  await other.see("4 delivered, of 4", other.card("Recovery"));
  await other.doubleClick("Deliver everything");
  await other.see("There was nothing to send");
  assert.equal((await shop.tasks()).length, 2);
  assert.deepEqual(shop.receiver.taken().sort(), idsOf(owed));
  await tab.close();

  // A resend goes once, whether it is pressed twice or its answer is lost.
  const copies = () => shop.receiver.taken().filter((id) => id === failed.id).length;
  await open(page, `/apps/shop/messages/${failed.id}`);
  await user.doubleClick("Resend");
  await user.see("4 attempts");
  await loseNextAnswer(page, "POST", /resend$/);
  await user.press("Resend");
  await user.see("5 attempts");
  await user.see(/^Delivered$/, user.card("Deliveries"));
  const repeated = page.waitForResponse(/resend$/);
  await user.press("Resend");
  await repeated;
  await eventually(async () => (await api(`${shop.path}/health`)).backlog === 0);
  assert.equal(copies(), 3);
}

async function aRetrySaysHowItWent(page, user) {
  const breaker = { consecutiveFailures: 1, pauseSeconds: 600 };
  const bank = await failing("bank", { retry: AN_HOUR, breaker });
  const waiting = await bank.attempt();
  await open(page, bank.page);
  await user.see("Next probe");
  await user.press("Retry now");
  await eventually(() => bank.receiver.requests.length === 2);
  await user.see(/^(The retry failed too|No request has ended yet)/);

  // While the receiver fails, the count says so.
  await user.press("Deliver everything");
  await user.see("0 delivered, of 1", user.card("Recovery"));
  await user.see("1 still waiting", user.card("Recovery"));
  await eventually(async () => (await api(`${bank.path}/attempt-stats`)).fail === 3);

  bank.receiver.status = 200;
  await user.press("Retry now");
  await user.see("1 delivered, of 1", user.card("Recovery"));
  assert.deepEqual(bank.receiver.taken(), [waiting.id]);
}

async function aMessagesPageLeadsThereAndAPauseIsNeverEndedUnasked(page, user) {
  const club = await failing("club", { disabled: true, retry: AN_HOUR });
  club.receiver.status = 200;
  const missed = [await publish("club"), await publish("club")];
  await open(page, `/apps/club/messages/${missed[0].id}`);
  await user.press("Deliver everything", user.card("Endpoints that never got it"));
  await user.see("It is disabled, and this ends that. Not received: 2 missed.");
  await user.press("Enable and deliver");
  await user.see("2 delivered, of 2", user.card("Recovery"));
  assert.deepEqual(club.receiver.taken().sort(), idsOf(missed));

  // Another tab pauses it just as the button is pressed.
  const pauseFirst = (route) => api(`${club.path}/pause`, {}).then(() => route.continue());
  await page.route(/deliver-all$/, pauseFirst, { times: 1 });
  await user.press("Deliver everything");
  await user.see("The endpoint is paused, so nothing would be sent.");

  // A cancel covers what its dialog named, and nothing that came later.
  await publish("club");
  await user.press("Cancel backlog");
  await user.see("Cancel 1 waiting delivery?");
  const later = await publish("club");
  await user.press("Cancel backlog");
  await user.see("1 delivery was canceled.");
  await page.locator("dialog[open]").waitFor({ state: "detached" });
  await user.answer("Deliver everything", {}, "Resume and deliver");
  await user.see("1 delivered, of 1", user.card("Recovery"));
  assert.deepEqual(club.receiver.taken().slice(2), [later.id]);
}

async function noDefaultPeriodLeavesAMessageOut(page, user) {
  const firm = await failing("firm", { retry: { maxAttempts: 1 } });
  const failed = await firm.attempt();
  firm.receiver.status = 200;
  await open(page, firm.page);
  for (const [opener, action, route] of [
    ["Recover failed", "Recover", /recover$/],
    ["Replay missed", "Replay", /replay-missing$/],
  ]) {
    const asked = page.waitForRequest(route);
    await user.answer(opener, {}, action);
    assert.equal(Date.parse((await asked).postDataJSON().since), 0);
    await user.see("Finished", user.row(opener));
  }
  await user.see("1 queued", user.row("Recover failed"));
  await eventually(() => firm.receiver.taken().includes(failed.id));
}

async function noBadgeIsGreenBesideAFailure(page, user) {
  const mill = await failing("mill", { retry: { maxAttempts: 1 } });
  await mill.attempt();
  mill.receiver.status = 200;
  await mill.attempt();
  await open(page, "/apps/mill");
  await user.see("Has failures");
  await user.follow(mill.receiver.url);
  await user.see("Some deliveries have failed for good");
  await user.answer("Dismiss", {}, "Dismiss failures");
  await user.see(/^Healthy$/);
}

async function anApplicationsHistoryIsSentOnlyIfAskedFor(page, user) {
  await api("/app", { name: "Farm", uid: "farm" });
  await publish("farm");
  const wanted = await publish("farm");
  const receiver = await listen(200);
  const { id } = await api("/app/farm/endpoint", { url: receiver.url });
  await open(page, `/apps/farm/endpoints/${id}`);
  await user.see("2 messages came before this endpoint was added.");
  await user.press("Deliver everything");
  await user.see("There was nothing to send");

  await open(page, `/apps/farm/messages/${wanted.id}`);
  await user.press("Deliver everything");
  await user.see("This message came before the endpoint was added.");
  await user.press("Deliver");
  await user.see("1 delivered, of 1", user.card("Recovery"));
  assert.deepEqual(receiver.taken(), [wanted.id]);
}

async function aSourcesEarlyEventsAreOffered(page, user) {
  const ordering = { mode: "strict", key: "/key", sequence: "/n" };
  const from = { name: "Shop", type: "generic-webhook", ordering };
  const source = await api("/ingest/api/v1/source", from);
  const path = `/ingest/api/v1/source/${source.id}`;
  const send = (body) => fetch(source.ingestUrl, { method: "POST", body: JSON.stringify(body) });
  // These have no number, so they are withheld.
  for (const id of ["a", "b", "c"]) await send({ id, key: "order-1" });
  const withheld = async () => (await api(`${path}/withheld`)).data.length;

  await open(page, `/sources/${source.id}/withheld`);
  await user.doubleClick("Release");
  await user.see("Released, but not forwarded: no enabled endpoint wants it.");
  await eventually(
    async () => (await user.card("Withheld events").locator("tbody tr").count()) < 3,
  );
  assert.equal(await withheld(), 2);

  const receiver = await listen(200);
  await user.tab("Endpoints");
  const later = { "Also send the events that came while there was no endpoint": false };
  await user.answer("Add endpoint", { URL: receiver.url, ...later }, "Add endpoint");
  await user.see("It has missed some messages");
  await user.see("Not received: 1 missed.", user.card("Recovery"));
  await user.press("Deliver everything");
  await user.see("1 delivered, of 1", user.card("Recovery"));

  await open(page, `/sources/${source.id}/withheld`);
  await user.press("Release");
  await user.see(/^Released\. (Pending for|Delivered to) 1 endpoint\.$/);
  await eventually(() => receiver.taken().length === 2);
}

async function aDuplicateIsLetThroughOnce(page, user) {
  const config = { secret: "a-secret" };
  const source = await api("/ingest/api/v1/source", { name: "Repository", type: "github", config });
  const path = `/ingest/api/v1/source/${source.id}`;
  const body = "{}";
  const signature = `sha256=${createHmac("sha256", config.secret).update(body).digest("hex")}`;
  const headers = { "x-hub-signature-256": signature, "x-github-event": "push" };
  for (let sent = 0; sent < 4; sent += 1) {
    await fetch(source.ingestUrl, { method: "POST", headers, body });
  }

  await open(page, `/sources/${source.id}/withheld`);
  await user.doubleClick("Let through");
  await user.see("Let through, but not forwarded: no enabled endpoint wants it.");
  await eventually(async () => (await user.card("Duplicates").locator("tbody tr").count()) < 3);
  assert.equal((await api(`${path}/duplicate`)).data.length, 2);
  assert.equal((await api(`${path}/msg`)).data.length, 2);
}

await scenario(
  async (page, user) => {
    await signIn(page);
    await oneButtonThroughALostAnswerAndTwoTabs(page, user);
    await aRetrySaysHowItWent(page, user);
    await aMessagesPageLeadsThereAndAPauseIsNeverEndedUnasked(page, user);
    await noDefaultPeriodLeavesAMessageOut(page, user);
    await noBadgeIsGreenBesideAFailure(page, user);
    await anApplicationsHistoryIsSentOnlyIfAskedFor(page, user);
    await aSourcesEarlyEventsAreOffered(page, user);
    await aDuplicateIsLetThroughOnce(page, user);
  },
  { tolerated: /ERR_FAILED/ },
);
