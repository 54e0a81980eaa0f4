// Makes a change happen once, however often it is tried: each try carries the same idempotency key.
// The keys outlast a reload in the tab's storage, where a request is known only by its digest.

import { ApiError } from "./error.js";

/**
 * @typedef {object} Change
 * @property {string} key
 * @property {Method} method
 * @property {string} path
 * @property {string} address That of the page that it was made on.
 * @property {number} triedAt
 * @property {boolean} uncertain A try has had no answer.
 * @property {boolean} [unannounced] It is from before a reload, and no warning has named it yet.
 */

const STORED_AS = "unfinished-changes";

/** After a reload, a request is taken for a repeat only this soon after its last try. */
const REPEAT_WITHIN_MS = 15 * 60_000;

const SIMILAR =
  "before the page was reloaded, a request like this one got no answer, and may have gone " +
  "through. Check that first. To send this one as well, try again";

/** The changes that have not been seen to succeed, by the digests of their requests. */
const unfinished = load();

/** @returns {Map<string, Change>} */
function load() {
  try {
    /** @type {[string, Change][]} */
    const stored = JSON.parse(sessionStorage.getItem(STORED_AS) ?? "[]");
    const recent = stored.filter(([, { triedAt }]) => Date.now() - triedAt < REPEAT_WITHIN_MS);
    return new Map(
      recent.map(([name, it]) => [name, { ...it, uncertain: true, unannounced: true }]),
    );
  } catch {
    // A frame may be denied storage.
    return new Map();
  }
}

function save() {
  try {
    if (unfinished.size === 0) sessionStorage.removeItem(STORED_AS);
    else sessionStorage.setItem(STORED_AS, JSON.stringify([...unfinished]));
  } catch {
    // The keys then last only as long as the page.
  }
}

/** @param {(change: Change) => boolean} isOver */
function forget(isOver) {
  for (const [name, change] of unfinished) {
    if (isOver(change)) unfinished.delete(name);
  }
  save();
}

/** On another page, a request is a new change even if it equals an earlier one. */
export const forgetOtherPagesChanges = () => forget(({ address }) => address !== location.hash);

/**
 * @template Reply
 * @param {{method: Method, path: string, search: string, body?: string}} request
 * @param {(key: string) => Promise<Reply>} send
 * @returns {Promise<Reply | undefined>}
 */
export async function changeOnce(request, send) {
  const { method, path } = request;
  const name = digest(JSON.stringify(request));
  if (method === "post" && !unfinished.has(name)) warnOfSimilar(path);
  const fresh = { key: randomKey(), method, path, address: location.hash, uncertain: false };
  const change = { ...(unfinished.get(name) ?? fresh), triedAt: Date.now(), unannounced: false };
  unfinished.set(name, change);
  save();

  const reply = await send(change.key).catch((/** @type {ApiError} */ error) => {
    // An earlier try has deleted it.
    if (method === "delete" && change.uncertain && error.code === "not_found") return undefined;
    if (change.uncertain && error.code === "changed") {
      error.message = "it has changed meanwhile, perhaps by your earlier try";
    }
    if (error.status !== 0 && error.status < 500) {
      forget((it) => it === change && !it.uncertain);
      throw error;
    }
    change.uncertain = true;
    const doubt = `${error.message}. This may have been done all the same`;
    const advice = "Try again: it will not be done twice";
    throw Object.assign(new ApiError(error.status, `${doubt}. ${advice}`), { uncertain: true });
  });

  // After a "resume", a "pause" is no repeat of the one that got no answer.
  forget((it) => `${path}/`.startsWith(it.path.slice(0, it.path.lastIndexOf("/") + 1)));
  return reply;
}

/** A form that is typed again after a reload may differ a little, and so get another key. @param {string} path */
function warnOfSimilar(path) {
  const similar = [...unfinished.values()].filter(
    (it) => it.unannounced && it.method === "post" && it.path === path,
  );
  for (const change of similar) change.unannounced = false;
  if (similar.length > 0) throw new ApiError(409, SIMILAR);
}

// A page that is served without TLS has neither `crypto.randomUUID` nor `crypto.subtle`.

const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** FNV-1a, of 64 bits. @param {string} text */
function digest(text) {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(text)) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  return hash.toString(16);
}
