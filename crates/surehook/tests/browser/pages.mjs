// Every page, filled with markup wherever a user, a publisher or a receiver can put text.

import assert from "node:assert/strict";
import {
  api,
  eventually,
  listen,
  open,
  publish,
  require,
  SERVER_URL,
  scenario,
  signIn,
} from "./harness.mjs";

const MARKUP = `<img src=x onerror="document.title='ran'"><marquee>${"wide".repeat(30)}</marquee>`;

/** The addresses of the pages, each with whether it shows the markup. */
async function populate() {
  const receiver = await listen(500, MARKUP);
  const app = await api("/app", { name: MARKUP, metadata: { note: MARKUP } });
  const schemas = { 1: { title: MARKUP, examples: [{ note: MARKUP }] } };
  await api("/event-type", { name: "order.paid", description: MARKUP, schemas });
  await api("/token", { name: MARKUP });
  const endpoint = await api(`/app/${app.id}/endpoint`, {
    url: `${receiver.url}?${encodeURI(MARKUP)}`,
    description: MARKUP,
    headers: { "x-note": MARKUP },
    breaker: { consecutiveFailures: 1, pauseSeconds: 600 },
  });
  const json = await publish(app.id, { key: MARKUP, payload: { [MARKUP]: MARKUP } });
  const headers = { "content-type": "text/html" };
  const html = await publish(app.id, { transformationsParams: { rawPayload: MARKUP, headers } });
  await eventually(async () => (await api("/overview")).attention.length > 0);

  const tabs = [
    "",
    "/deliveries",
    "/retries",
    "/signing",
    "/authentication",
    "/transformation",
    "/settings",
  ];
  const owned = [
    "/endpoints",
    ...tabs.map((tab) => `/endpoints/${endpoint.id}${tab}`),
    "/messages",
    `/messages/${json.id}`,
    `/messages/${html.id}`,
  ];
  const plain = ["/nodes", "/notices", "/mailboxes", "/nowhere"];
  const from = { name: MARKUP, type: "generic-webhook" };
  const source = await api("/ingest/api/v1/source", from);
  await fetch(source.ingestUrl, { method: "POST", body: MARKUP });
  const marked = [
    ...["", ...["", "/withheld", "/settings"].map((tab) => `/${source.id}${tab}`)].map(
      (it) => `/sources${it}`,
    ),
    ...["/", "/messages", "/apps", "/event-types", "/event-types/order.paid", "/tokens", "/audit"],
    ...[...owned, "/settings"].map((path) => `/apps/${app.id}${path}`),
  ];
  return { app, json, html, marked, plain };
}

await scenario(
  async (page, user) => {
    const { app, json, html, marked, plain } = await populate();
    await page.context().addInitScript({ path: require.resolve("axe-core/axe.min.js") });

    async function inspect(hasMarkup) {
      const place = page.url();
      if (hasMarkup) await user.see(MARKUP);
      assert.equal(await page.locator("img, marquee").count(), 0, place);
      assert.doesNotMatch(await page.title(), /^ran$|could not be loaded/, place);
      // The second round looks only at what the width and the colours change.
      for (const [width, colorScheme, runOnly] of [
        [1280, "light", ["wcag2a", "wcag2aa", "wcag21aa", "wcag22aa"]],
        [360, "dark", ["color-contrast", "scrollable-region-focusable"]],
      ]) {
        await page.setViewportSize({ width, height: 800 });
        await page.emulateMedia({ colorScheme });
        const { violations, overflow, brightness } = await page.evaluate(async (runOnly) => {
          const found = await axe.run({ runOnly, preload: false, resultTypes: ["violations"] });
          return {
            violations: found.violations.map((it) => `${it.id}: ${it.nodes[0].html}`),
            overflow: document.documentElement.scrollWidth - innerWidth,
            brightness: getComputedStyle(document.body).backgroundColor.match(/\d+/)[0],
          };
        }, runOnly);
        assert.deepEqual(violations, [], `${place} in ${colorScheme}`);
        assert(overflow <= 0, `${place} is ${overflow} pixels wider than ${width}`);
        assert.equal(brightness < 128, colorScheme === "dark");
      }
    }

    await page.goto(SERVER_URL);
    await user.see("Sign in to Surehook");
    await inspect(false);
    await signIn(page);
    for (const path of [...marked, ...plain]) {
      await open(page, path);
      await inspect(marked.includes(path));
    }

    // The policy would stop a mistake in a page, too.
    const writeMarkup = () => document.body.insertAdjacentHTML("beforeend", "<b>markup</b>");
    await assert.rejects(page.evaluate(writeMarkup), /TrustedHTML/);

    // On a phone, the menu is behind a button.
    await user.press("Menu");
    await user.follow("Tokens");
    await user.press("Revoke");
    await user.see(MARKUP, page.getByRole("dialog"));
    await inspect(true);

    await page.goto((await api(`/auth/app-portal-access/${app.id}`, {})).url);
    await user.see("Where messages go");
    await inspect(true);
    await open(page, `/messages/${json.id}`);
    await user.see(JSON.stringify(MARKUP), user.card("Payload"));
    await open(page, `/messages/${html.id}`);
    await user.see(MARKUP, user.card("Payload"));
    await inspect(true);
  },
  { tolerated: /TrustedHTML/ },
);
