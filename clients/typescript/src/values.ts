/** From what people pass to the text that the SQL functions take. */

/** An id, a key or a label. A number must be a whole one. */
export type Name = string | number | bigint;

const DAY_MS = 86_400_000;

/** Throws for bytes that are not UTF-8, and keeps a byte order mark. */
export const UTF8: { decode(bytes: Uint8Array): string } = new TextDecoder("utf-8", {
  fatal: true,
  ignoreBOM: true,
});

/** Text and bytes are taken as they are, and anything else is written as JSON. */
export function payloadText(payload: unknown): string {
  if (payload instanceof Uint8Array) {
    try {
      return UTF8.decode(payload);
    } catch {
      throw new TypeError("payload must be UTF-8: encode other bytes as base64");
    }
  }
  const text = typeof payload === "string" ? payload : JSON.stringify(payload, asJson);
  if (text === undefined || payload === null) {
    throw new TypeError("payload is missing");
  }
  if (!text.isWellFormed()) {
    throw new TypeError("payload has half of a surrogate pair, which UTF-8 cannot hold");
  }
  return text;
}

/** Refuses what JSON.stringify would silently turn into null or {}. */
function asJson(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (value === null && this[key] instanceof Date) {
    throw new TypeError("payload has an invalid Date");
  }
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new TypeError(`payload has ${value}, which JSON cannot hold`);
  }
  const opaque = [Map, Set, Promise, ArrayBuffer].find((type) => value instanceof type);
  if (opaque) {
    throw new TypeError(`payload has a ${opaque.name}, which JSON cannot hold`);
  }
  return typeof value === "bigint" ? String(value) : value;
}

export function name(argument: string, value: Name): string {
  if (typeof value !== "string" && typeof value !== "bigint" && !Number.isSafeInteger(value)) {
    throw new TypeError(`${argument} must be a string, a safe integer or a bigint`);
  }
  return String(value);
}

export function optionalName(argument: string, value?: Name | null): string | undefined {
  return value == null ? undefined : name(argument, value);
}

/** An array's literal, since drivers differ in what they make of an array. */
export function names(argument: string, values?: Name | readonly Name[]): string | undefined {
  if (values == null) return undefined;
  const quoted = [values].flat().map((value) => {
    return `"${name(`each of ${argument}`, value).replace(/["\\]/g, "\\$&")}"`;
  });
  return `{${quoted.join(",")}}`;
}

export function isLabel(text: string): boolean {
  return /^[^\p{Cc}\p{Cs}]+$/u.test(text.slice(0, 257)) && Buffer.byteLength(text) <= 256;
}

/** Checked at the start, or a receiver would answer every webhook with 400. */
export function sourceName(source: string): string {
  if (typeof source !== "string" || !isLabel(source)) {
    throw new TypeError("source must be 1 to 256 bytes of text, with no control characters");
  }
  return source;
}

export function instant(argument: string, value?: Date): string | undefined {
  if (value == null) return undefined;
  if (!(value instanceof Date) || Number.isNaN(value.getTime())) {
    throw new TypeError(`${argument} must be a valid Date`);
  }
  return value.toISOString();
}

export function duration(argument: string, ms: number, maxDays: number): number {
  if (typeof ms !== "number" || !(ms > 0 && ms <= maxDays * DAY_MS)) {
    throw new RangeError(`${argument} must be more than zero, and at most ${maxDays} days`);
  }
  return ms;
}

/** A misspelt option, such as `event_id`, would otherwise be lost in silence. */
export function refuseUnknown(rest: object): void {
  const [unknown] = Object.keys(rest);
  if (unknown !== undefined) {
    throw new TypeError(`there is no option ${unknown}`);
  }
}
