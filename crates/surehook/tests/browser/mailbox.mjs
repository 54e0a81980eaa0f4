// An operator clears a mailbox's parked rows and its gap, and follows an event to its handler. The
// Rust test has put them there.

import assert from "node:assert/strict";
import { api, open, scenario, signIn } from "./harness.mjs";

await scenario(async (page, user) => {
  await signIn(page, "/mailboxes");
  await user.see("Has parked rows");
  await user.follow("shop");
  await user.see("the server has no application late", user.row("mended"));
  await user.see("No worker reads answers", user.card("Overdue requests"));
  assert.equal(await page.locator("marquee").count(), 0);

  await open(page, "/messages?q=mended");
  await user.see("It has not left the outbox", user.card("Mailbox rows with this event id"));

  await open(page, "/apps/shop/messages/shipped");
  await user.see("Delivered to 1 endpoint. Parked, and not handled, in 1 inbox.");
  await user.see("It has left the outbox.", user.card("Mailboxes"));
  await user.see("no van for shipped", user.card("Mailboxes"));
  await user.press("Resend");
  await user.see(/^Queued.*runs no handler/);

  await open(page, "/mailboxes/shop/inbox");
  await user.fill({ State: "Parked", "Error contains": "No Van" });
  await user.press("Search");
  await user.see("121 rows match.");
  await user.press("Skip all");
  await user.see("Skip 121 parked inbox rows?");
  const [first] = (await api("/mailbox/shop/inbox?state=parked")).data;
  await api(`/mailbox/shop/inbox/${first.id}/skip`, {});
  await user.press("Skip rows");
  await user.see(/120 rows are skipped\. 1 was left: inbox row \d+ has moved on/);

  await open(page, `/mailboxes/shop/inbox/${first.id}`);
  await user.see("no van for", user.card("Attempts of its handler"));
  await user.answer("Erase payload", {}, "Erase payload");
  await user.see("The payload is erased", user.card("Payload"));
  await user.lose("no van for");

  await open(page, "/mailboxes/shop");
  await api("/app", { name: "Late", uid: "late" });
  await user.press("Retry", user.row("mended"));
  await user.lose("the server has no application late");
  await user.answer("Skip", {}, "Skip row", user.row("<marquee>"));
  await user.see("No row is parked");
  assert.equal((await api("/app/late/msg/mended")).eventType, "order.paid");

  await user.see("number 1", user.card("Gaps"));
  await user.answer("Skip", {}, "Skip gap", user.card("Gaps"));
  await user.card("Gaps").waitFor({ state: "detached" });
});
