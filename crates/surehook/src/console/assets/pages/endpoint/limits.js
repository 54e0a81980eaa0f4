// Tells the holder of a portal link the operator's limits, beside the fields that they bind.

import { portalLimits } from "../../api/client.js";
import { count, exactDuration } from "../../ui/format.js";

/** @type {(fields: Field[]) => Field[]} */
export function withLimits(fields) {
  const limits = portalLimits();
  if (!limits) return fields;
  const least = exactDuration(limits.minRetrySeconds);
  /** @type {Record<string, string>} */
  const rules = {
    "retry.baseSeconds": `At least ${least}.`,
    "retry.capSeconds": `At least ${least}.`,
    "retry.schedule": `Each is at least ${least}.`,
    "breaker.pauseSeconds": `At least ${least}.`,
    "breaker.maxPauseSeconds": `At least ${least}.`,
    maxConcurrency: `At most ${count(limits.maxConcurrency)}.`,
    timeoutSeconds: `At most ${exactDuration(limits.maxTimeoutSeconds)}.`,
  };
  return fields.map((field) => ({
    ...field,
    hint: [field.hint, rules[field.name]].filter(Boolean).join(" "),
  }));
}
