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
  const units = ["KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), units.length);
  return `${count(bytes / 1024 ** power)} ${units[power - 1]}`;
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

/** Drops the noise of arithmetic: 1.1 h is 3960.0000000000005 s. @param {number} amount */
const rounded = (amount) => Number(amount.toFixed(6));

/** In a form that `parseDuration` reads back, to the microsecond. @type {(seconds: number) => string} */
export function exactDuration(seconds) {
  const exact = rounded(seconds);
  if (exact > 0 && exact < 1) return `${rounded(exact * 1000)} ms`;
  const unit = UNITS.find((it) => exact >= 1 && it.seconds >= 1 && exact % it.seconds === 0);
  return unit ? `${exact / unit.seconds} ${unit.name}` : `${exact} s`;
}

/** These are read, and never shown. */
const LONG_UNITS = [
  { seconds: 365 * 86_400, spelt: /^y(rs?|ears?)?$/ },
  { seconds: 30 * 86_400, spelt: /^mo(s|nths?)?$/ },
  { seconds: 7 * 86_400, spelt: /^w(ks?|eeks?)?$/ },
];

/**
 * The seconds in "90", "15 s", "1h30m" or "3 Days".
 * @param {string} text
 * @param {string} [advice] For a text that looks like several lengths, such as "5 s 5 min".
 */
export function parseDuration(text, advice = "give one, with its largest unit first") {
  if (/^\d*\.?\d+$/.test(text)) return Number(text);
  if (/\d\s*M(?![a-zA-Z])/.test(text)) {
    throw new Error("M is ambiguous: write min for minutes, or mo for months");
  }
  const units = [...UNITS, ...LONG_UNITS];
  let total = 0;
  let smallest = Number.POSITIVE_INFINITY;
  const rest = text.toLowerCase().replace(/(\d*\.?\d+)\s*([a-z]+)\s*/g, (_, amount, spelling) => {
    const unit = units.find((it) => it.spelt.test(spelling))?.seconds ?? Number.NaN;
    if (unit >= smallest) throw new Error(`“${text}” is more than one length of time: ${advice}`);
    smallest = unit;
    total += amount * unit;
    return "";
  });
  if (rest || !Number.isFinite(total)) {
    throw new Error("must be a length of time, such as 30 s or 2 h");
  }
  return rounded(total);
}

/** @type {(time: string) => number} */
export const secondsSince = (time) => (Date.now() - Date.parse(time)) / 1000;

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
