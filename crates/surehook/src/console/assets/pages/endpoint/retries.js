// The retry policy's editor, which plots what is typed before it is saved, and the breaker's.

import { compute, patch } from "../../api/client.js";
import { editor } from "../../ui/actions.js";
import { rangeChart } from "../../ui/chart.js";
import { h } from "../../ui/dom.js";
import { choice, seconds, secondsList, whole } from "../../ui/fields.js";
import { count, duration } from "../../ui/format.js";
import { card, facts } from "../../ui/layout.js";
import { half } from "../settings.js";
import { withLimits } from "./limits.js";

/** Waits range from moments to days, so the axis takes these steps at equal distances. */
const TICKS = [0, 1, 10, 60, 600, 3600, 21_600, 86_400, 604_800, 36_000_000];

/** @type {Field[]} */
const RETRY = [
  half("retry.baseSeconds", "First wait, at most", seconds, "Doubles with each retry."),
  half("retry.capSeconds", "Longest wait", seconds),
  {
    name: "retry.schedule",
    label: "Or fixed waits",
    kind: secondsList,
    placeholder: "5 s, 5 min, 30 min, 2 h",
    hint: "In place of the two above. The delivery fails after the last.",
  },
  half("retry.deadlineSeconds", "Give up after", seconds),
  half("retry.maxAttempts", "Most attempts", whole, "No limit, if empty."),
  half("retry.rejectionGraceSeconds", "Retry rejections for", seconds, "A 3xx, or most 4xx."),
  half(
    "retry.deadlineWhileHeld",
    "While delivery is stopped",
    choice({ runs: "The deadline runs", stops: "The deadline waits" }),
  ),
];

/** @type {Field[]} */
const BREAKER = [
  { name: "breaker.consecutiveFailures", label: "Stop after failures in a row", kind: whole },
  half("breaker.windowFailures", "Or after this many failures", whole, "Off, if empty."),
  half("breaker.windowSeconds", "Within", seconds),
  half("breaker.pauseSeconds", "First probe after", seconds, "Doubles with each that fails."),
  half("breaker.maxPauseSeconds", "Longest pause", seconds),
];

/** @type {import("./index.js").Tab} */
export async function retriesTab({ endpoint: values, api, may }) {
  const save = may("ManageEndpoint") && ((/** @type {Values} */ it) => patch(api, it));
  const policy = "When a message that failed is tried again. An empty field takes its default.";
  const breaker = "After many failures, one probe at a time takes the place of all other requests.";
  return [
    card(
      { title: "Retry policy", about: policy },
      editor({ fields: withLimits(RETRY), values, preview }, save),
    ),
    card(
      { title: "Circuit breaker", about: breaker },
      editor({ fields: withLimits(BREAKER), values }, save),
    ),
  ];
}

/** @param {Values} values */
async function preview(values) {
  const schedule = await compute("/api/v1/retry/explain", values);
  const { waits, lastAttemptSeconds, firstHourRequests } = schedule;
  if (waits.length === 0) return h("p.hint", "There is one attempt, and no retry.");
  const last = waits.length - 1;
  const plot = {
    summary: `The wait before each retry, up to ${duration(waits[last].mostSeconds)}.`,
    columns: waits.map(
      ({ retry }, at) => `${retry}${at === last && schedule.lastWaitRepeats ? "+" : ""}`,
    ),
    series: /** @type {import("../../ui/chart.js").Series[]} */ ([
      { name: "At least", tone: "quiet", values: waits.map((it) => it.leastSeconds) },
      { name: "At most", tone: "info", values: waits.map((it) => it.mostSeconds) },
    ]),
    format: duration,
  };
  return [
    h("h3", "The wait before each retry"),
    h("p.hint", "Each is a random point of its bar, so that retries do not come in waves."),
    rangeChart(plot, TICKS),
    facts({
      "Last attempt": `after about ${duration(lastAttemptSeconds.expected)}`,
      "First hour": `about ${count(Math.round(firstHourRequests.expected))} requests for a message`,
    }),
  ];
}
