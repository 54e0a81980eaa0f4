/** Taking a JSON object apart without changing a byte of its members. */

/** The text of each member, with the white space around it. Throws unless it is a JSON object. */
export function members(text: string): Map<string, string> {
  const parsed: unknown = JSON.parse(text);
  if (typeof parsed !== "object" || parsed === null || Array.isArray(parsed)) {
    throw new SyntaxError("not a JSON object");
  }
  const found = new Map<string, string>();
  let depth = 0;
  let start = text.indexOf("{") + 1;
  let name: string | undefined;
  for (let at = start; at < text.length; at++) {
    const sign = text[at];
    if (sign === '"') {
      at = endOfString(text, at);
    } else if (depth === 0 && sign === ":") {
      name = JSON.parse(text.slice(start, at));
      start = at + 1;
    } else if (depth === 0 && (sign === "," || sign === "}")) {
      if (name !== undefined) found.set(name, text.slice(start, at));
      start = at + 1;
    } else if (sign === "{" || sign === "[") {
      depth++;
    } else if (sign === "}" || sign === "]") {
      depth--;
    }
  }
  return found;
}

function endOfString(text: string, openingQuote: number): number {
  let at = openingQuote + 1;
  while (text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
  return at;
}
