/** Standard Webhooks signatures. */

import { createHmac, timingSafeEqual } from "node:crypto";

const TOLERANCE_SECONDS = 300;

/** Gives a request's header by its name in lower case. */
export type HeaderLookup = (name: string) => string | undefined;

export class BadSignature extends Error {}

export function readSecret(text: string): Buffer {
  const encoded = /^(?:whsec_)?([A-Za-z0-9+/]*)=*$/.exec(text.trim())?.[1];
  if (encoded === undefined) {
    throw new TypeError("the secret must be whsec_, then base64");
  }
  const key = Buffer.from(encoded, "base64");
  if (key.length < 16 || key.length > 128) {
    throw new RangeError(`the secret must hold 16 to 128 bytes, not ${key.length}`);
  }
  return key;
}

/** Gives the id that the signature covers. */
export function verify(keys: Buffer[], header: HeaderLookup, body: Buffer, nowMs: number): string {
  const needed = (name: string): string => {
    const value = header(`webhook-${name}`) || header(`svix-${name}`);
    if (!value || /[^\t -~]/.test(value)) {
      throw new BadSignature(`the header webhook-${name} is missing, or is not ASCII`);
    }
    return value;
  };
  const id = needed("id");
  const timestamp = needed("timestamp");
  if (!/^\d{1,18}$/.test(timestamp)) {
    throw new BadSignature("the timestamp is not a number of seconds");
  }
  const offSeconds = Math.abs(Number(timestamp) - Math.floor(nowMs / 1000));
  if (offSeconds > TOLERANCE_SECONDS) {
    throw new BadSignature(`the timestamp is ${offSeconds} seconds away from this clock`);
  }

  const tags = needed("signature")
    .split(" ")
    .filter((entry) => entry.startsWith("v1,"))
    .map((entry) => Buffer.from(entry.slice(3), "base64"));
  for (const key of keys) {
    const expected = createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest();
    if (tags.some((tag) => tag.length === expected.length && timingSafeEqual(tag, expected))) {
      return id;
    }
  }
  throw new BadSignature("no signature matches the secret");
}
