// The story that the operator and the customer both live through, from an empty list of endpoints.

import assert from "node:assert/strict";
import { eventually, listen, publish } from "./harness.mjs";

export const REPLY = "the orders database is read-only";

/** Ends on the endpoint's page, with one message failed for good and one waiting. */
export async function addAnEndpointThatFails(user, app) {
  const receiver = await listen(500, REPLY);
  await user.see("No endpoints yet");
  await user.press("Add endpoint");
  await user.see("Add an endpoint");
  await user.fill({ URL: "ftp://127.0.0.1/" });
  await user.press("Add endpoint");
  await user.see(/^Must .*http/);
  await user.fill({ URL: receiver.url, Description: "Orders" });
  await user.press("Add endpoint");
  await user.see("Messages are sent as they come");

  await user.tab("Retries");
  await user.fill({ "Or fixed waits": "50 ms, 0.05" });
  await user.save("Retry policy");
  await user.fill({ "Stop after failures in a row": "3", "First probe after": "10 Minutes" });
  await user.save("Circuit breaker");
  await user.tab("Overview");

  // Nothing is pressed from here on: the page keeps itself up to date.
  const lost = await publish(app);
  await user.see("Delivery has stopped, because attempts keep failing");
  const waiting = await publish(app, { eventType: "order.shipped" });
  await user.see("Not received: 1 waiting, 1 failed for good.");
  await user.see(/^1 message$/);
  await user.see("Next probe");
  await user.see(/^in \d.* min$/);
  await user.see(REPLY);
  return { receiver, lost, waiting };
}

export async function readWhyAndRecover(user, { receiver, lost, waiting }) {
  await user.follow("order.paid");
  await user.see(/^Failed$/, user.card("Deliveries"));
  await user.see("3 attempts", user.card("Deliveries"));
  await user.see("HTTP 500", user.card("Attempts"));
  await user.see(REPLY, user.card("Attempts"));

  await user.follow(receiver.url, user.card("Deliveries"));
  await user.see("Next probe");
  await user.press("Retry now");
  await eventually(() => receiver.requests.some(({ id }) => id === waiting.id));
  await user.see(/^(The retry failed too|No request has ended yet)/);

  receiver.status = 200;
  await user.press("Deliver everything");
  await user.see("2 delivered, of 2", user.card("Recovery"));
  await user.see("Messages are sent as they come");
  await user.see("Nothing is waiting, has failed or was missed.");
  assert.deepEqual(receiver.taken().sort(), [lost.id, waiting.id]);
}
