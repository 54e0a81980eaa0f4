// Fields whose names are typed, or picked from a list that may be long.

import { h, redraw } from "./dom.js";
import { names, splitNames, text } from "./fields.js";
import { count, sentence } from "./format.js";

const MOST_SHOWN = 12;

/** @typedef {() => Promise<{names: string[], done: boolean}>} Offer `done` is false if there are more. */

/** @type {(offer: Offer) => Kind<string[]>} */
export const namesFrom = (offer) =>
  withPicker(names, offer, (chosen, name) =>
    chosen.includes(name) ? chosen.filter((it) => it !== name) : [...chosen, name],
  );

/** @type {(offer: Offer) => Kind<string>} */
export const nameFrom = (offer) => withPicker(text, offer, (_, name) => [name]);

/**
 * @template Value
 * @param {Kind<Value>} kind
 * @param {Offer} offer
 * @param {(chosen: string[], name: string) => string[]} pick What is chosen once a name is pressed.
 * @returns {Kind<Value>}
 */
function withPicker(kind, offer, pick) {
  return (value) => {
    const field = kind(value);
    const { control } = field;
    const label = "Search the list";
    const search = h("input", { type: "search", "aria-label": label, placeholder: label });
    const chips = h("div.picker");
    const note = h("p.hint", { "aria-live": "polite" });
    let known = { names: /** @type {string[]} */ ([]), done: true };

    /** @param {string} name */
    function chip(name) {
      const chosen = splitNames(control.value);
      const onclick = () => {
        control.value = pick(chosen, name).join(", ");
        control.dispatchEvent(new Event("input", { bubbles: true }));
      };
      const pressed = String(chosen.includes(name));
      const attributes = { type: "button", "data-key": name, "aria-pressed": pressed, onclick };
      return h("button.chip", attributes, name);
    }

    function draw() {
      const wanted = search.value.trim().toLowerCase();
      const found = known.names.filter((name) => name.toLowerCase().includes(wanted));
      search.hidden = known.names.length <= MOST_SHOWN;
      redraw(chips, found.slice(0, MOST_SHOWN).map(chip));
      redraw(note, [
        found.length > MOST_SHOWN &&
          `These are the first ${MOST_SHOWN} of ${count(found.length)}. Search for the others.`,
        wanted && found.length === 0 && "None matches.",
        !known.done && ` The list stops at ${count(known.names.length)}. Type any other above.`,
      ]);
    }

    async function start() {
      try {
        known = await offer();
        draw();
      } catch (error) {
        redraw(note, `There is no list to pick from. ${sentence(Object(error).message)}`);
      }
    }

    search.hidden = true;
    search.onkeydown = (event) => {
      if (event.key === "Enter") event.preventDefault();
    };
    search.oninput = draw;
    control.addEventListener("input", draw);
    return {
      ...field,
      start,
      below: [search, chips, note],
      write(value) {
        field.write(value);
        draw();
      },
    };
  };
}
