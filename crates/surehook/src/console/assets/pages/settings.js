// What the settings of applications, sources and endpoints have in common.

import { isOperator, sendsEmail } from "../api/client.js";
import { dangerButton } from "../ui/actions.js";
import { json } from "../ui/fields.js";
import { card } from "../ui/layout.js";
import { go } from "../ui/router.js";

/** @type {(name: string, label: string, kind: Field["kind"], hint?: string) => Field} */
export const half = (name, label, kind, hint) => ({ name, label, kind, hint, half: true });

/** @type {Field} */
export const NAME = { name: "name", label: "Name", required: true };

/** @type {Field} */
export const UID = {
  name: "uid",
  label: "Your own id",
  hint: "Optional. The API takes it in place of the id.",
};

/** Only what was imported has this field. @type {(of: {formerId?: string | null}) => Field[]} */
export const formerIdField = ({ formerId }) => {
  const hint = "Its id before the import. The API takes it in place of the id.";
  return formerId ? [{ name: "formerId", label: "Former id", hint, half: true }] : [];
};

/** @type {Field} */
export const NOTIFY_EMAIL = {
  name: "notifyEmail",
  label: "Email for notices",
  hint: "Told when delivery fails or recovers.",
  half: true,
  check(address) {
    const cause = isOperator() ? "it was started without --smtp-url" : "it has no mail server";
    return address && !sendsEmail() && `This server sends no email, because ${cause}.`;
  },
};

/** @type {Field} */
export const METADATA = {
  name: "metadata",
  label: "Metadata",
  kind: json(3),
  hint: "A JSON object of strings, for your own use.",
};

/**
 * The query that has the server refuse an action, if its subject is no longer what the page showed.
 * @param {{updatedAt: string}} shown
 */
export const ifUnchanged = ({ updatedAt }) => ({ if_updated_at: updatedAt });

/**
 * @param {object} thing
 * @param {string} thing.noun
 * @param {string} thing.name
 * @param {string} thing.loss What goes with it.
 * @param {() => Promise<unknown>} thing.erase
 * @param {string} thing.list Where to go afterwards.
 */
export function deletionCard({ noun, name, loss, erase, list }) {
  const actions = dangerButton(`Delete ${noun}`, {
    title: `Delete ${name}?`,
    about: `${loss} This cannot be undone.`,
    action: `Delete ${noun}`,
    async submit() {
      await erase();
      go(list);
      return `The ${noun} is deleted.`;
    },
  });
  return card({ title: `Delete this ${noun}`, about: loss, actions });
}
