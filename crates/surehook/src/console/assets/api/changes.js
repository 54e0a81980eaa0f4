// Makes a change happen once, however often it is tried: each try carries the same idempotency key.

import { ApiError } from "./error.js";

/**
 * The changes that have not been seen to succeed, by their whole requests.
 * @type {Map<string, {key: string, subject: string, uncertain: boolean}>}
 */
const unfinished = new Map();

/** From now on, a request is a new change even if it equals an earlier one. */
export const forgetChanges = () => unfinished.clear();

/**
 * @template Reply
 * @param {{method: Method, path: string, search: string, body?: string}} request
 * @param {(key: string) => Promise<Reply>} send
 * @returns {Promise<Reply | undefined>}
 */
export async function changeOnce(request, send) {
  const { method, path } = request;
  const name = JSON.stringify(request);
  const subject = path.slice(0, path.lastIndexOf("/"));
  const change = unfinished.get(name) ?? { key: randomKey(), subject, uncertain: false };
  unfinished.set(name, change);

  const reply = await send(change.key).catch((/** @type {ApiError} */ error) => {
    // An earlier try has deleted it.
    if (method === "delete" && change.uncertain && error.code === "not_found") return undefined;
    if (change.uncertain && error.code === "changed") {
      error.message = "it has changed meanwhile, perhaps by your earlier try";
    }
    if (error.status !== 0 && error.status < 500) throw error;
    change.uncertain = true;
    const doubt = `${error.message}. This may have been done all the same`;
    const advice = "Try again: it will not be done twice";
    throw Object.assign(new ApiError(error.status, `${doubt}. ${advice}`), { uncertain: true });
  });

  // After a "resume", a "pause" is no repeat of the one that got no answer.
  for (const [other, { subject }] of unfinished) {
    if (`${path}/`.startsWith(`${subject}/`)) unfinished.delete(other);
  }
  return reply;
}

/** `crypto.randomUUID` is absent from a page that is served without TLS. */
const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
