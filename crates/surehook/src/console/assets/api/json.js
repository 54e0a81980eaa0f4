// JSON that keeps its numbers. `JSON.parse` alone turns 18014398509481985 into …984.

/** JSON as someone typed it, which is sent as it is. */
export class Verbatim {
  /** @param {string} text */
  constructor(text) {
    JSON.parse(text);
    this.text = text;
  }
}

/** Integers too large for a number become bigints. @param {string} text */
export function parse(text) {
  return JSON.parse(text, (_, value, /** @type {{source?: string}} */ { source = "" } = {}) =>
    !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value,
  );
}

/** @type {(value: unknown) => string} */
export function stringify(value) {
  if (value instanceof Verbatim) return value.text;
  if (typeof value === "bigint") return String(value);
  if (Array.isArray(value)) return `[${value.map(stringify)}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value ?? null);
  const fields = Object.entries(value).filter(([, it]) => it !== undefined);
  return `{${fields.map(([name, it]) => `${JSON.stringify(name)}:${stringify(it)}`)}}`;
}

/** Whether two values are the same JSON, in any order of members. @type {(a: unknown, b: unknown) => boolean} */
export const isSame = (a, b) => stringify(sorted(a)) === stringify(sorted(b));

/** @type {(value: unknown) => unknown} */
function sorted(value) {
  if (value instanceof Verbatim) return sorted(parse(value.text));
  if (Array.isArray(value)) return value.map(sorted);
  if (typeof value !== "object" || value === null) return value;
  const members = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(members.map(([name, it]) => [name, sorted(it)]));
}

/** @param {string} text */
export function isJson(text) {
  try {
    return Boolean(new Verbatim(text));
  } catch {
    return false;
  }
}

const TOKEN = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:"]+/g;
/** Deeper levels get no more indentation, which would grow with the square of the depth. */
const DEEPEST = 20;

/**
 * Lays valid JSON out on lines. Only white space changes, so numbers, escapes, the order of keys
 * and repeated keys all stay as they were written.
 * @type {(text: string) => string[]}
 */
export function indented(text) {
  let depth = 0;
  const newLine = (step = 0) => {
    depth += step;
    return `\n${"  ".repeat(Math.min(depth, DEEPEST))}`;
  };
  return (text.match(TOKEN) ?? []).map((token) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    if (token === ",") return token + newLine();
    return token === ":" ? ": " : token;
  });
}
