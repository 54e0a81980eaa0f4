// Makes one gesture one press. By the second click of a double click, another row's button or a
// dialog's may be under the pointer, so that click reaches nothing at all.

/** Whether the first click of the present series was on a button. */
let pressedButton = false;

/** @param {Event} event */
const isOnButton = ({ target }) => target instanceof Element && !!target.closest("button.button");

/** @param {MouseEvent} event */
function dropRepeatedClick(event) {
  if (event.detail <= 1) {
    pressedButton = isOnButton(event);
  } else if (pressedButton) {
    event.preventDefault();
    event.stopPropagation();
  }
}

/** A held Enter would open a dialog, and then submit it. @param {KeyboardEvent} event */
function dropRepeatedEnter(event) {
  const isTyping = event.target instanceof HTMLTextAreaElement;
  if (event.repeat && event.key === "Enter" && !isTyping) event.preventDefault();
}

addEventListener("click", dropRepeatedClick, { capture: true });
addEventListener("keydown", dropRepeatedEnter, { capture: true });
