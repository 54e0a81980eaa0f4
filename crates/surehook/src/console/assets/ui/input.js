// One field of a form: its control, what the server holds for it, and what is said about it.

import { ApiError } from "../api/client.js";
import { isSame } from "../api/json.js";
import { h, redraw } from "./dom.js";
import { text } from "./fields.js";

let lastId = 0;

/** @typedef {ReturnType<typeof input>} Input */
/** @typedef {ReturnType<Kind<unknown>>["control"]} Control */

/** @type {(values: Values, name: string) => Values[string]} */
const valueAt = (values, name) => name.split(".").reduce((it, step) => it?.[step], values);

/** What a control shows, in words. @param {Control} control */
function wordsOf(control) {
  if (control instanceof HTMLSelectElement) return control.selectedOptions[0]?.text ?? "";
  if ("checked" in control && control.type === "checkbox") return control.checked ? "on" : "off";
  return control.value;
}

/** @param {string} words */
function quoted(words) {
  const line = words.replace(/\s+/g, " ");
  return line ? `“${line.length > 200 ? `${line.slice(0, 200)}…` : line}”` : "empty";
}

/**
 * @param {Field} field
 * @param {Values} values
 */
export function input(field, values) {
  const { name, label, kind = text, placeholder = "", required, half } = field;
  /** The server's value. */
  let held = valueAt(values, name);
  const { control, read, write, below, start, reword } = kind(held);
  let heldWords = wordsOf(control);
  /** Whether the server's value changed while the user had another here. */
  let overtaken = false;

  const id = `field-${++lastId}`;
  const problem = h("p.problem", { id: `${id}-problem`, "aria-live": "polite" });
  const caution = h("p.caution", { id: `${id}-caution`, "aria-live": "polite" });
  const hint = h("p.hint", { id: `${id}-hint` }, field.hint);
  Object.assign(control, { id, name, placeholder, required, disabled: field.fixed });
  control.setAttribute("aria-describedby", `${problem.id} ${caution.id} ${hint.id}`);
  const parts = [h("label", { for: id }, label), control, problem, caution, hint, below];
  const element = h(half ? "div.field.half" : "div.field", parts);

  const isEdited = () => wordsOf(control) !== heldWords || control.validity.badInput;
  control.addEventListener("input", () => {
    overtaken &&= isEdited();
  });

  /** @param {unknown} error */
  const atThisField = (error) => new ApiError(422, /** @type {Error} */ (error).message, name);

  function value() {
    try {
      const typed = read();
      if (typed === null && required) throw new Error("is required");
      return typed;
    } catch (error) {
      throw atThisField(error);
    }
  }

  /** @param {unknown} other */
  function means(other) {
    try {
      return isSame(read(), other);
    } catch {
      return false;
    }
  }

  /** @type {(value: unknown, show: boolean) => void} */
  function hold(value, show) {
    held = value;
    heldWords = wordsOf(kind(value).control);
    if (show) write(value);
  }

  return {
    field,
    control,
    element,
    start,
    reword,
    isEdited,
    value,

    /** Takes in a refresh. What the user has typed stays. @type {(fresh: Field, values: Values) => void} */
    follow(fresh, values) {
      redraw(hint, fresh.hint);
      control.disabled = Boolean(fresh.fixed);
      const theirs = valueAt(values, name);
      if (isSame(theirs, held)) return;
      overtaken = isEdited() && !control.disabled && !means(theirs);
      hold(theirs, !overtaken);
    },

    /**
     * Call this as a save begins, and its result with the saved record. That shows the server's
     * value, and gives a phrase if it is not the one that was sent.
     */
    beginSave() {
      const [sentWords, sent] = [wordsOf(control), isEdited() && !element.hidden ? value() : null];
      return (/** @type {Values} */ record) => {
        overtaken = false;
        hold(valueAt(record, name), wordsOf(control) === sentWords || !isEdited());
        // An emptied field asks for its default, whatever that is.
        return sent === null || isSame(sent, held) ? [] : [`${label} is ${quoted(heldWords)}`];
      };
    },

    /** What the user should know before this is sent. @param {Values} all */
    async doubt(all) {
      if (element.hidden || !isEdited()) return "";
      const clash = overtaken && `Someone else has changed this. It is now ${quoted(heldWords)}.`;
      try {
        return [clash, await field.check?.(value(), all, held)].filter(Boolean).join(" ");
      } catch (error) {
        throw error instanceof ApiError && error.status !== 422 ? error : atThisField(error);
      }
    },

    /** @param {string} message */
    warn(message) {
      caution.textContent = message;
    },

    /** @param {string} message */
    complain(message) {
      problem.textContent = message;
      control.ariaInvalid = message ? "true" : null;
    },
  };
}
