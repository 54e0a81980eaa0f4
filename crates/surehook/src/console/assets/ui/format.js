// Numbers, lengths of time and dates, as people read and type them.

import { h } from "./dom.js";

/** @type {(value: number | bigint) => string} */
export const count = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });

/** Such as 1.2K. @type {(value: number) => string} */
export const compact = (value) =>
  value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @type {(value: number, one: string, many?: string) => string} */
export const plural = (value, one, many = `${one}s`) =>
  `${count(value)} ${value === 1 ? one : many}`;

/** @type {(part: number, whole: number) => string} */
export function percent(part, whole) {
  // Rounding down never shows 100% while something failed.
  return whole === 0 ? "–" : `${Math.floor((1000 * part) / whole) / 10}%`;
}

/** @type {(bytes: number) => string} */
export function size(bytes) {
  if (bytes < 1024) return plural(bytes, "byte");
  return bytes < 2 ** 20 ? `${count(bytes / 1024)} KiB` : `${count(bytes / 2 ** 20)} MiB`;
}

/** The API's messages are phrases. @type {(phrase: string) => string} */
export const sentence = (phrase) =>
  phrase.charAt(0).toUpperCase() + phrase.slice(1) + (/[.?!/]$/.test(phrase) ? "" : ".");

const UNITS = [
  { name: "d", seconds: 86_400, spelt: /^d(ays?)?$/ },
  { name: "h", seconds: 3600, spelt: /^h(rs?|ours?)?$/ },
  { name: "min", seconds: 60, spelt: /^m(ins?|inutes?)?$/ },
  { name: "s", seconds: 1, spelt: /^s(ecs?|econds?)?$/ },
  { name: "ms", seconds: 0.001, spelt: /^(ms|milliseconds?)$/ },
];

/** Roughly, as in "3.5 h". @type {(seconds: number) => string} */
export function duration(seconds) {
  if (seconds === 0) return "0 s";
  const unit = UNITS.find((it) => seconds >= it.seconds) ?? UNITS[UNITS.length - 1];
  const amount = seconds / unit.seconds;
  return `${count(amount < 10 ? amount : Math.round(amount))} ${unit.name}`;
}

/** In a form that `parseDuration` reads back without loss. @type {(seconds: number) => string} */
export function exactDuration(seconds) {
  const unit = UNITS.find((it) => seconds >= 1 && it.seconds >= 1 && seconds % it.seconds === 0);
  return unit ? `${seconds / unit.seconds} ${unit.name}` : `${seconds} s`;
}

/** These are read, and never shown. */
const LONG_UNITS = [
  { seconds: 365 * 86_400, spelt: /^y(rs?|ears?)?$/ },
  { seconds: 30 * 86_400, spelt: /^mo(s|nths?)?$/ },
  { seconds: 7 * 86_400, spelt: /^w(ks?|eeks?)?$/ },
];

/** The seconds in "90", "15 s", "1h30m" or "3 Days". @type {(text: string) => number} */
export function parseDuration(text) {
  if (/^\d*\.?\d+$/.test(text)) return Number(text);
  if (/\d\s*M(?![a-zA-Z])/.test(text)) {
    throw new Error("M is ambiguous: write min for minutes, or mo for months");
  }
  const units = [...UNITS, ...LONG_UNITS];
  let total = 0;
  const rest = text.toLowerCase().replace(/(\d*\.?\d+)\s*([a-z]+)\s*/g, (_, amount, spelling) => {
    total += amount * (units.find((it) => it.spelt.test(spelling))?.seconds ?? Number.NaN);
    return "";
  });
  if (rest || Number.isNaN(total)) throw new Error("must be a length of time, such as 30 s or 2 h");
  return total;
}

/** @type {(time: string) => number} */
export const secondsSince = (time) => (Date.now() - Date.parse(time)) / 1000;

/** @type {(seconds: number) => string} */
export const secondsAgo = (seconds) => new Date(Date.now() - seconds * 1000).toISOString();

/** How long ago something was, as in "5 min". @type {(time: string) => string} */
export const age = (time) => duration(Math.max(1, Math.round(secondsSince(time))));

/** Such as "5 min ago" or "in 12 s". @param {string} time */
export function relative(time) {
  const seconds = Math.round(secondsSince(time));
  const length = duration(Math.abs(seconds));
  return stamp(time, seconds > 0 ? `${length} ago` : seconds < 0 ? `in ${length}` : "just now");
}

/** When something is to happen. If that time has come, it is about to. @param {string} time */
export function due(time) {
  return secondsSince(time) > -1 ? stamp(time, "now") : relative(time);
}

/** In the reader's time zone. @param {string} time */
export function moment(time) {
  const text = new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  return stamp(time, text);
}

/** @type {(time: string, text: string) => HTMLElement} */
const stamp = (time, text) => h("time", { datetime: time, title: time }, text);
