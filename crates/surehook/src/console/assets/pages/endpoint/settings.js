/** @import { Subject } from "./index.js" */
import { patch, remove } from "../../api/client.js";
import { button, dangerButton, editor } from "../../ui/actions.js";
import { choice, names, namesFrom, seconds, whole } from "../../ui/fields.js";
import { card } from "../../ui/layout.js";
import { catalogue } from "../event-types.js";
import { deletionCard, METADATA, NOTIFY_EMAIL, UID } from "../settings.js";
import { withLimits } from "./limits.js";
import { enable } from "./recovery.js";

const NOTICES = [
  "endpoint.failing",
  "endpoint.rejecting",
  "endpoint.recovered",
  "endpoint.disabled",
  "message.attempt.exhausted",
  "source.gap",
  "source.withheld",
  "mailbox.parked",
];

const ORDERS = { none: "In any order", fifo: "One at a time, in order", latest: "Only the latest" };
const FORMATS = { raw: "The payload as it is", cloudevents: "In a CloudEvents envelope" };

/** @type {Field[]} */
const FURTHER = [
  { name: "channels", label: "Channels", kind: names, hint: "Separated by commas. All, if empty." },
  { section: "Requests", name: "timeoutSeconds", label: "Timeout", kind: seconds, half: true },
  { name: "format", label: "Body", kind: choice(FORMATS), half: true },
  { name: "throttleRate", label: "Requests a second", kind: whole, hint: "Optional.", half: true },
  { name: "maxConcurrency", label: "Requests at once", kind: whole, half: true },
  { name: "ordering", label: "Messages with the same key", kind: choice(ORDERS), half: true },
  { section: "Other", ...NOTIFY_EMAIL },
  { ...UID, half: true },
  METADATA,
];

/** What is asked for a new endpoint. @type {(owner: Owner) => Promise<Field[]>} */
export async function basicFields({ kind }) {
  const described = kind === "application" ? await catalogue() : [];
  const known = kind === "notices" ? NOTICES : described.map(({ name }) => name);
  const hint = "Separated by commas. All, if empty.";
  return [
    { name: "url", label: "URL", placeholder: "https://example.com/webhooks", required: true },
    { name: "description", label: "Description" },
    { name: "eventTypes", label: "Event types", kind: namesFrom(known), hint },
  ];
}

/** @type {import("./index.js").Tab} */
export async function settingsTab(subject, visit) {
  const { owner, endpoint, api, may } = subject;
  const fields = [
    ...(await visit.once("fields", () => basicFields(owner))),
    ...withLimits(FURTHER),
  ];
  // A filter whose types are all hidden from the reader shows as empty, and must not become "all".
  const emptyFilter = endpoint.eventTypes?.length === 0 ? [] : null;
  /** @param {Values} values */
  const send = (values) => patch(api, { ...values, eventTypes: values.eventTypes ?? emptyFilter });
  const save = may("ManageEndpoint") && send;
  const loss = "Its pending deliveries are canceled.";
  const list = `${owner.href}/endpoints`;
  return [
    card({ title: "Settings" }, editor({ fields, values: endpoint }, save)),
    save && switchCard(subject),
    save &&
      deletionCard({ noun: "endpoint", name: endpoint.url, loss, erase: () => remove(api), list }),
  ];
}

/** @param {Subject} subject */
function switchCard(subject) {
  const about = "A disabled endpoint gets no new messages. A paused one collects them for later.";
  if (subject.endpoint.disabled) {
    const actions = button("Enable", () => enable(subject));
    return card({ title: "Enable this endpoint", about, actions });
  }
  const actions = dangerButton("Disable", {
    title: "Disable this endpoint?",
    about,
    action: "Disable endpoint",
    submit: () => patch(subject.api, { disabled: true }).then(() => "Disabled."),
  });
  return card({ title: "Disable this endpoint", about, actions });
}
