// Puts an error of the API into a form's own words and units.

/** @import { Input } from "./input.js" */
import { ApiError } from "../api/client.js";
import { sentence } from "./format.js";

/**
 * The field that an error is about, if the form shows it, and what to say.
 * @type {(error: Error, inputs: Input[]) => {culprit?: Input, message: string}}
 */
export function describe(error, inputs) {
  if (!(error instanceof ApiError)) return { message: sentence(error.message) };
  if (error.code === "changed") {
    return { message: `${sentence(error.message)} Close this, and look at it again.` };
  }
  const path = error.field;
  const shown = inputs.filter(({ element }) => !element.hidden);
  const message = withLabels(error.message, shown);

  const culprit = shown.find(({ field }) => `${path}.`.startsWith(`${field.name}.`));
  if (!culprit) {
    const isOfGroup = shown.some(({ field }) => field.name.startsWith(`${path}.`));
    if (isOfGroup) return { message: sentence(`this ${message}`) };
    return { message: path ? `${path}: ${sentence(message)}` : sentence(message) };
  }
  const reworded = culprit.reword?.(message) ?? message;
  const part = path.slice(culprit.field.name.length + 1);
  return { culprit, message: sentence(part ? `${nameOf(part, culprit)} ${reworded}` : reworded) };
}

/** An item of a list, or a member of some JSON. @type {(part: string, input: Input) => string} */
function nameOf(part, { control }) {
  const isItem = /^\d+$/.test(part) && control instanceof HTMLInputElement;
  return isItem ? `item ${Number(part) + 1}` : `“${part}”`;
}

/** Replaces names such as `maxPauseSeconds` with their labels. @type {(message: string, inputs: Input[]) => string} */
function withLabels(message, inputs) {
  const withoutFlag = message.replace(/ \(--[a-z-]+\)$/, "");
  return withoutFlag.replace(/\b[a-z]+(?:[A-Z][a-z]+)+\b/g, (name) => {
    const named = inputs.find(({ field }) => field.name.split(".").at(-1) === name);
    return named ? `“${named.field.label}”` : name;
  });
}
