// What needs attention: grants that were lately lost, then live locks that look stuck.

import { badge, byId, el, empty, onClick, show } from "./dom.js";
import { addressOf, client, link, number, reasons, span, waiters } from "./format.js";

export const recentMs = 15 * 60_000;
const foldedRows = 3;
const unfoldedRows = 50;

const unfolded = new Set();
let stats, live;

export const recentLosses = (s) => s.losses.filter((e) => s["time-ms"] - e["time-ms"] < recentMs);

function lossGroup(cause) {
  const latest = [...Map.groupBy(recentLosses(stats).filter((e) => e.cause === cause), addressOf).values()];
  // An expiring SET NX may be a mere cache entry, so it does not push Redisson's locks out of sight.
  latest.sort(([a], [b]) => (a.kind === "set-nx") - (b.kind === "set-nx"));
  const rows = latest.map(([e, ...earlier]) => [e, [
    `${span(Math.max(0, stats["time-ms"] - e["time-ms"]))} ago`, earlier.length > 0 && `, ${earlier.length + 1} times`,
    " · ", client(e), ` held it ${span(e["held-ms"])}`,
    cause === "expired" && e["renewed-ms"] >= e["held-ms"] && ", never renewed",
  ]]);
  return { id: cause, label: cause === "expired" ? "expired while held" : cause, tone: cause === "expired" ? "bad" : "plain", rows, total: rows.length };
}

function liveGroup(reason) {
  const { locks = [], total = 0 } = live.reasons[reason] ?? {};
  const rows = locks.map((lock) => [lock, [
    lock["held-ms"] >= 0 ? `held ${span(lock["held-ms"])}` : "nobody has taken it",
    reason === "no-lease" && ", will never expire",
    lock.waiters > 0 && ` · ${waiters(lock)} waiting`,
  ]]);
  return { id: reason, label: reasons[reason], tone: "warn", rows, total };
}

function groupRows({ id, label, tone, rows, total }) {
  const open = unfolded.has(id);
  const shown = rows.slice(0, open ? unfoldedRows : foldedRows);
  return [
    shown.map(([lock, story]) => el("li", { class: "row" }, el("span", {}, badge(tone, label)), link(lock, id), el("span", { class: "dim" }, story))),
    total > foldedRows && el("li", { class: "more" },
      el("button", { type: "button", class: "quiet", "data-group": id, "data-key": id, "aria-expanded": String(open) },
        open ? `Show fewer (${shown.length} of ${number(total)} shown)` : `${number(total - shown.length)} more`)),
  ];
}

function render() {
  if (!stats) return;
  const groups = [lossGroup("expired"), ...(live ? Object.keys(reasons).map(liveGroup) : []), lossGroup("broken"), lossGroup("deleted")];
  const any = groups.some((group) => group.total > 0);
  show(byId("attention"),
    el("ul", { class: "attention" }, groups.map(groupRows)),
    !live && empty("Looking through the live locks…"),
    live?.partial && empty("There are too many keys to look through them all here: run lockserver locks --attention."),
    live && !live.partial && !any && empty(`Nothing. No lock was lost in ${span(recentMs)}, held over ${span(stats["long-hold-ms"])}, left without a lease, or free yet queued.`));
}

export function showLosses(reply) {
  stats = reply;
  render();
}

export function showStuck(reply) {
  live = reply;
  render();
}

onClick(byId("attention"), "[data-group]", ({ dataset: { group } }) => {
  if (!unfolded.delete(group)) unfolded.add(group);
  render();
});
