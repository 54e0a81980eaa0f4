import assert from "node:assert/strict";
import { api, eventually, listen, open, publish, scenario } from "./harness.mjs";

/** For each service, the text that shows the payload, and the most that the service takes there. */
const DETAILS = {
  Slack: ({ blocks }) => [blocks[1].text.text, 3000],
  Discord: ({ embeds }) => [embeds[0].description, 4096],
  Teams: ({ attachments }) => [attachments[0].content.body[1].inlines[0].text, 20_000],
};

await scenario(async (page, user) => {
  await api("/app", { name: "Acme", uid: "acme" });
  await publish("acme", { payload: { total: 5 } });
  await publish("acme", { payload: { total: 5000, note: "<marquee>" } });
  const receiver = await listen(200);
  const { id } = await api("/app/acme/endpoint", { url: receiver.url });
  await page.goto((await api("/auth/app-portal-access/acme", {})).url);
  await user.follow(receiver.url);

  await user.tab("Settings");
  await user.fill({ Filter: '{"payload": {"total": {"$gt": 100}}}' });
  await user.press("Preview");
  await user.see("Would vanish: 1", user.card("Preview"));
  await user.see("Unchanged: 1", user.card("Preview"));
  assert.equal((await api(`/app/acme/endpoint/${id}`)).filter ?? null, null);
  await user.fill({ Filter: "" });
  await user.lose("Would vanish: 1");

  await user.tab("Transformation");
  await user.fill({ Script: "\nfunction handler(webhook) { return webhook webhook }" });
  await user.press("Preview");
  await user.see(/SyntaxError.*at line 2/);
  await user.fill({ Script: "function handler(webhook) { throw new Error('<b>no</b>') }" });
  await user.press("Preview");
  await user.see("Would fail: 2");
  await user.see("Error: <b>no</b>, at line 1");

  // What was typed is not replaced unasked.
  await user.answer("A plain script", {}, "Replace");
  await user.fill({ Variables: '{"API_KEY": "hunter2"}', "Run this script": true });
  for (const [service, details] of Object.entries(DETAILS)) {
    await user.press(service);
    await user.press("Preview");
    await user.see("Would change");
    await user.save("Transformation");
    const message = await publish("acme", { payload: { long: "a".repeat(30_000) } });
    const request = await eventually(() => receiver.requests.find((it) => it.id === message.id));
    const [text, most] = details(JSON.parse(request.body));
    assert(text.includes('"long": "aaa') && text.length <= most, service);
  }
  await eventually(async () => /\*\*\*/.test(await page.getByLabel("Variables").inputValue()));

  await user.fill({ Script: "const handler = () => ({ cancel: true })" });
  await user.save("Transformation");
  await user.tab("Overview");
  await user.see("A script changes its requests");
  await open(page, `/messages/${(await publish("acme")).id}`);
  await user.see("Canceled by script");
});
