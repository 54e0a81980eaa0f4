// Figures and charts of attempts over time, for the whole server or for one endpoint.

/** @import { Series } from "../ui/chart.js" */
import { get } from "../api/client.js";
import { barChart, legend, lineChart } from "../ui/chart.js";
import { age, compact, count, duration, percent } from "../ui/format.js";
import { card, figures, switcher } from "../ui/layout.js";
import { withQuery } from "../ui/router.js";

/** @type {{name: string, key: "hour" | "day" | "week", step: string, clock: Intl.DateTimeFormatOptions}[]} */
const PERIODS = [
  { name: "Hour", key: "hour", step: "minute", clock: { timeStyle: "short" } },
  { name: "Day", key: "day", step: "hour", clock: { timeStyle: "short" } },
  { name: "Week", key: "week", step: "hour", clock: { weekday: "short", hour: "numeric" } },
];

/** @param {number} milliseconds */
const latency = (milliseconds) => (milliseconds ? duration(milliseconds / 1000) : "0");

/**
 * @param {"/api/v1" | EndpointPath} base The API's path of what is counted.
 * @param {Visit} visit
 */
export async function loadActivity(base, { query }) {
  const period = PERIODS.find(({ key }) => key === query.period) ?? PERIODS[0];
  const name = period.key;
  const { total, points } = await get(`${base}/activity`, { period: name });
  const clock = new Intl.DateTimeFormat([], period.clock);
  const columns = points.map(({ at }) => clock.format(new Date(at)));
  const links = PERIODS.map((it) => ({
    label: it.name,
    href: withQuery({ period: it.key }),
    current: it === period,
  }));

  /** @type {(name: string, tone: Tone, read: (counts: Api.CountsOut) => number | undefined) => Series} */
  const line = (name, tone, read) => ({ name, tone, values: points.map((it) => read(it) ?? null) });

  /** @type {(title: string, about: string, draw: typeof barChart, format: typeof compact, series: Series[]) => Child} */
  function chart(title, about, draw, format, series) {
    const most = format(Math.max(...series.flatMap(({ values }) => values.map(Number))));
    const summary = `${about} in the last ${name}. The highest value is ${most}.`;
    const plot = draw({ summary, columns, series, format });
    return card({ title, about, actions: legend(series) }, plot);
  }

  const attempts = total.succeeded + total.failed;
  return {
    periods: switcher("Period", links),
    /** @param {Api.Health | Api.OverviewOut} backlog */
    figures: ({ backlog, oldestPendingAt }) =>
      figures(
        { label: "Delivered", value: count(total.succeeded), note: `in the last ${name}` },
        {
          label: "Attempts that succeeded",
          value: percent(total.succeeded, attempts),
          note: `${count(total.failed)} failed, ${count(total.exhausted)} for good`,
        },
        {
          label: "Median latency",
          value: total.latencyMs ? latency(total.latencyMs.p50) : "–",
          note: total.latencyMs ? `95% within ${latency(total.latencyMs.p95)}` : "no attempts",
        },
        {
          label: "Backlog",
          value: count(backlog),
          note: oldestPendingAt ? `the oldest is ${age(oldestPendingAt)} old` : "nothing waits",
        },
      ),
    throughput: chart("Throughput", `Attempts each ${period.step}`, barChart, compact, [
      line("Succeeded", "info", (it) => it.succeeded),
      line("Failed", "bad", (it) => it.failed),
    ]),
    failures: chart("Failures", `Failures each ${period.step}`, lineChart, compact, [
      line("Attempts", "warn", (it) => it.failed),
      line("Given up", "bad", (it) => it.exhausted),
    ]),
    latency: chart("Latency", "Time to a reply", lineChart, latency, [
      line("95%", "quiet", (it) => it.latencyMs?.p95),
      line("Median", "info", (it) => it.latencyMs?.p50),
    ]),
  };
}
