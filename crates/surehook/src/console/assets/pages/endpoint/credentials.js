// An endpoint's signing secret and its custom headers.

/** @import { Subject } from "./index.js" */
import { can, get, patch, post } from "../../api/client.js";
import { ask, button, dangerButton, tell } from "../../ui/actions.js";
import { copyable } from "../../ui/code.js";
import { h } from "../../ui/dom.js";
import { choice, password, seconds } from "../../ui/fields.js";
import { badge, card } from "../../ui/layout.js";
import { table } from "../../ui/table.js";

const SCHEMES = { "": "As it is now", hmac: "HMAC-SHA256", ed25519: "Ed25519" };

/** @type {import("./index.js").Tab} */
export async function credentialsTab(subject) {
  const { api, may } = subject;
  const reveal = async () => showSecret((await get(`${api}/secret`)).key);
  const actions = [
    can("ViewEndpointSecret") && button("Reveal secret", reveal, { symbol: "token" }),
    may("ManageEndpointSecret") && button("Rotate secret", () => rotate(subject)),
  ];
  const about = can("ViewEndpointSecret")
    ? "The receiver verifies each request with it, using any Standard Webhooks library."
    : "This link does not let you see it.";
  return [card({ title: "Signing secret", about, actions }), await headersCard(subject)];
}

/** @param {string} key */
function showSecret(key) {
  const title = key.startsWith("whpk_") ? "Public key" : "Signing secret";
  tell(title, "Give it to the receiver.", copyable(title.toLowerCase(), key));
}

/** @param {Subject} subject */
function rotate({ api }) {
  ask({
    title: "Rotate the secret?",
    about: "Requests carry both signatures for a while, so that the receiver has time to switch.",
    fields: [
      { name: "gracePeriodSeconds", label: "Keep the old one for", kind: seconds, half: true },
      { name: "signatureScheme", label: "Scheme", kind: choice(SCHEMES), half: true },
      { name: "key", label: "New secret", kind: password, hint: "One is made, if empty." },
    ],
    values: { gracePeriodSeconds: 86_400 },
    action: "Rotate secret",
    tone: "danger",
    async submit(values) {
      const { key } = await post(`${api}/secret/rotate`, values);
      return key ? showSecret(key) : "The secret is rotated.";
    },
  });
}

/** @param {Subject} subject */
async function headersCard({ api, endpoint, may }) {
  const { headers, sensitive } = await get(`${api}/headers`);
  /** @type {(name: string, value: string | null) => Promise<string>} */
  const set = (name, value) =>
    patch(`${api}/headers`, { headers: { [name]: value } }).then(() => "Saved.");
  const add = () =>
    ask({
      title: "Set a header",
      about: "Values of headers such as Authorization are never shown again.",
      fields: [
        { name: "name", label: "Name", placeholder: "X-Api-Key", required: true },
        { name: "value", label: "Value", required: true },
      ],
      action: "Set header",
      submit: ({ name, value }) => set(name, value),
    });
  /** @param {string} name */
  const removeButton = (name) =>
    dangerButton("Remove", {
      title: `Remove ${name}?`,
      about: "Requests go without it from now on.",
      action: "Remove header",
      submit: () => set(name, null),
    });

  const withheld = endpoint.withheldHeaders ?? [];
  /** @param {string} name */
  const shownValue = (name) => {
    if (withheld.includes(name)) return badge("warn", "Not sent until it is set again");
    return sensitive.includes(name) ? "Hidden" : h("code", headers[name]);
  };
  const names = [...Object.keys(headers), ...sensitive, ...withheld].sort();
  const list = table(names, (name) => name, {
    Name: (name) => h("code", name),
    Value: shownValue,
    ".buttons": (name) => may("ManageEndpoint") && removeButton(name),
  });
  const actions = may("ManageEndpoint") && button("Set a header", add, { symbol: "plus" });
  const about = names.length > 0 ? "Sent with every request." : "None are set.";
  return card({ title: "Custom headers", about, actions }, names.length > 0 && list);
}
