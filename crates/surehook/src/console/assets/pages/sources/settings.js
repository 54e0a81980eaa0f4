import { patch, post, remove } from "../../api/client.js";
import { dangerButton, editor } from "../../ui/actions.js";
import { choice, names, seconds, text, whole } from "../../ui/fields.js";
import { card } from "../../ui/layout.js";
import { deletionCard, half, ifUnchanged, METADATA, NAME, NOTIFY_EMAIL, UID } from "../settings.js";
import { providerName, UNSIGNED } from "./providers.js";

const POINTER = "A JSON pointer, such as /data/id.";
const DEDUPE = { signed: "What is signed", header: "The provider's delivery id" };
const MODES = {
  "": "In any order",
  fifo: "In order",
  strict: "In order, with no gaps",
  latest: "Only the latest",
};

/** @type {Field[]} */
const GENERAL = [
  { ...NAME, half: true },
  { ...UID, half: true },
  NOTIFY_EMAIL,
  half("toleranceSeconds", "Timestamps may be off by", seconds),
  METADATA,
  { section: "Events", ...half("eventId", "Event id at", text, `Optional. ${POINTER}`) },
  half("eventType", "Event type at", text, `Optional. ${POINTER}`),
  half("dedupe", "Know a repeat by", choice(DEDUPE)),
  half("forwardHeaders", "Also forward these headers", names, "Separated by commas."),
];

/** @type {Field} */
const QUEUE = {
  name: "queue",
  label: "Read a RabbitMQ queue",
  hint: "Optional: broker://NAME/queue",
};

/** @type {(...modes: string[]) => (field: Field) => Field} */
const under =
  (...modes) =>
  (field) => ({ ...field, when: (it) => modes.includes(it.ordering?.mode) });

/** @type {Field[]} */
const ORDER = [
  {
    section: "Order",
    name: "ordering.mode",
    label: "Events with the same key",
    kind: choice(MODES),
  },
  ...[
    half("ordering.key", "Key at", text, POINTER),
    half("ordering.sequence", "Number or time at", text, POINTER),
  ].map(under("fifo", "strict", "latest")),
  ...[
    half("ordering.first", "First number", whole),
    half("ordering.gapNoticeSeconds", "Send a notice of a gap after", seconds),
  ].map(under("strict")),
];

/** @type {(...names: string[]) => Field["kind"]} */
const oneOf = (...all) => choice(Object.fromEntries(all.map((name) => [name, name])));

/** @type {Field[]} */
const HMAC = [
  {
    section: "Signature",
    name: "verify.signedString",
    label: "What is signed",
    placeholder: "{timestamp}.{body}",
  },
  half("verify.algorithm", "Hash", oneOf("sha256", "sha512", "sha1")),
  half("verify.encoding", "Encoding", oneOf("hex", "base64")),
  { ...half("verify.signatureHeader", "Signature header", text), placeholder: "x-signature" },
  half("verify.prefix", "Signature prefix", text, "Optional, such as sha256=."),
  { ...half("verify.timestampHeader", "Timestamp header", text), placeholder: "x-timestamp" },
  half("verify.idHeader", "Event id header", text, "Optional. {id} stands for it."),
  half("verify.typeHeader", "Event type header", text, "Optional."),
];

/** @type {import("./index.js").Tab} */
export async function settingsTab({ api, source }) {
  const provider = source.verify?.provider;
  const queue = providerName(source) === UNSIGNED ? [QUEUE] : [];
  const fields = [...GENERAL, ...queue, ...ORDER, ...(provider === "hmac" ? HMAC : [])];
  /** No mode means no ordering at all. @param {Values} changes */
  const save = (changes) =>
    patch(api, changes.ordering?.mode === null ? { ...changes, ordering: null } : changes);
  const about = "The present URL stops working, so the provider needs the new one.";
  const actions = dangerButton("Replace URL", {
    title: `Replace the URL of ${source.name}?`,
    about,
    action: "Replace URL",
    submit: () =>
      post(`${api}/token/rotate`, undefined, ifUnchanged(source)).then(
        () => "The new URL is under Overview.",
      ),
  });
  const loss = "Its URL stops working. Its endpoints and all its events go, pending ones too.";
  return [
    card({ title: "Settings" }, editor({ fields, values: source }, save)),
    card({ title: "URL", about, actions }),
    deletionCard({
      noun: "source",
      name: source.name,
      loss,
      erase: () => remove(api, ifUnchanged(source)),
      list: "#/sources",
    }),
  ];
}
