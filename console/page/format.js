// How numbers, times and clients' bytes are shown.

import { badge, dim, el } from "./dom.js";

export const number = (n) => n.toLocaleString("en-US", { maximumFractionDigits: n < 10 ? 1 : 0 });
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export function span(ms) {
  if (ms < 0) return "–";
  if (ms < 1000) return `${ms}ms`;
  if (ms < 10_000) return `${Math.floor(ms / 100) / 10}s`;
  const s = Math.floor(ms / 1000);
  const pair = (large, unit, small, smallUnit) => `${Math.floor(large)}${unit}${small >= 1 ? ` ${Math.floor(small)}${smallUnit}` : ""}`;
  if (s < 60) return `${s}s`;
  if (s < 3600) return pair(s / 60, "m", s % 60, "s");
  if (s < 86_400) return pair(s / 3600, "h", (s % 3600) / 60, "m");
  return pair(s / 86_400, "d", (s % 86_400) / 3600, "h");
}

export function clock(unixMs, exact) {
  const date = new Date(unixMs);
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  const parts = { ...day, hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: exact ? 3 : undefined, hourCycle: "h23" };
  return el("time", { datetime: date.toISOString(), title: date.toISOString() }, !exact && "~", date.toLocaleString("en-US", parts));
}

// Only a fair lock has a queue to count.
export const waiters = (lock) => (lock.kind === "fair" ? "" : "~") + number(lock.waiters);
export const client = (grant) => text(grant["client-name"] || grant["client-addr"] || "unknown");

export const reasons = { "held-long": "held long", "no-lease": "no lease", "free-yet-queued": "free yet queued" };
export const flags = (lock) => lock.attention.map((reason) => badge("warn", reasons[reason] ?? reason));

const shownCharacters = 300;
// Controls, invisible characters, unusual spaces, and plain ones at either end.
const unseen = /([\p{C}\p{Default_Ignorable_Code_Point}]|[^\S ]|^ | $)/u;
const notASCII = /([^ -~]|^ | $)/;

function escaped(string, pattern) {
  const parts = string.slice(0, shownCharacters).split(pattern).map((part, i) => {
    if (i % 2 === 0) return part || null;
    const code = part.codePointAt(0).toString(16).padStart(2, "0");
    return el("span", { class: "escape" }, code.length > 2 ? `\\u{${code}}` : `\\x${code}`);
  });
  return el("bdi", {}, parts, string.length > shownCharacters && dim("…"), string === "" && dim("(empty)"));
}

export const text = (string) => escaped(string, unseen);

// A lock's address is the query that names it: its database, and its name's bytes percent-encoded.
export function addressOf(lock) {
  const name = lock["name-hex"]?.replace(/../g, "%$&") ?? encodeURIComponent(lock.name);
  return `database=${lock.database}&name=${name}`;
}

export function nameAt(address) {
  const [, database, name] = address.match(/^database=(\d+)&name=(.*)$/);
  let shown;
  try {
    shown = text(decodeURIComponent(name));
  } catch { // not UTF-8
    shown = escaped(name.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16))), notASCII);
  }
  return [database !== "0" && el("span", { class: "database" }, `db${database}`), shown];
}

export function link(lock, group = "") {
  const address = addressOf(lock);
  return el("a", { class: "name", href: `#${address}`, "data-key": group + address }, nameAt(address));
}
