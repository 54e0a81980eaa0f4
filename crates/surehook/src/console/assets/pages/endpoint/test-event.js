/** @import { Subject } from "./index.js" */
import { isOperator, post } from "../../api/client.js";
import { ask } from "../../ui/actions.js";
import { json, toggle } from "../../ui/fields.js";
import { nameFrom } from "../../ui/picker.js";
import { go } from "../../ui/router.js";
import { catalogue, newestFirst } from "../catalogue.js";

/** The one event type that needs no entry in the catalogue. */
const PING = "surehook.ping";

/** @type {Field[]} */
const OWN_PAYLOAD = [
  {
    name: "payload",
    label: "Payload",
    kind: json(5),
    hint: "Optional. By default, the event type's example.",
  },
  {
    name: "checkSchema",
    label: "Refuse a payload that breaks the event type's schema",
    kind: toggle,
  },
];

/** The event types that have an example to send. @param {Owner} owner */
async function withExamples({ kind }) {
  if (kind !== "application") return { names: [PING], done: true };
  const { types, done } = await catalogue({ with_content: true });
  const usable = types.filter(({ schemas }) => newestFirst(schemas)[0]?.[1].examples?.length);
  return { names: [PING, ...usable.map(({ name }) => name)], done };
}

/** @param {Subject} subject */
export function sendTestEvent({ owner, api }) {
  const kind = nameFrom(() => withExamples(owner));
  ask({
    title: "Send a test event",
    about: "It goes to this endpoint alone, signed like any other, with webhook-test: true.",
    fields: [
      { name: "eventType", label: "Event type", kind, required: true },
      ...(isOperator() ? OWN_PAYLOAD : []),
    ],
    values: { eventType: PING, checkSchema: true },
    action: "Send",
    async submit(values) {
      go(`${owner.href}/messages/${(await post(`${api}/send-example`, values)).id}`);
    },
  });
}
