// The live locks. The node searches and sorts all of them, and sends the first rows.

import { byId, dim, el, empty, onClick, show, table } from "./dom.js";
import { flags, link, number, plural, span, waiters } from "./format.js";
import { Poll } from "./poll.js";

const typingMs = 200;
const search = byId("search");
const order = { sort: "held", reverse: false };

const columns = [
  { sort: "name", title: "Name", class: "fill", cell: (l) => el("div", { class: "flagged" }, link(l), flags(l)) },
  { sort: "kind", title: "Kind", class: "wide", cell: (l) => dim(l.kind) },
  { sort: "holders", title: "Holders", class: "number wide", descends: true, cell: (l) => number(l.holders) },
  { sort: "waiters", title: "Waiters", class: "number", descends: true, cell: (l) => (l.waiters ? waiters(l) : dim("0")) },
  { sort: "held", title: "Held", class: "number", descends: true, cell: (l) => span(l["held-ms"]) },
  { sort: "lease", title: "Lease", class: "number", cell: (l) => span(l["ttl-ms"]) },
];

const sortable = (column) => ({
  ...column,
  title: el("button", { type: "button", class: "quiet", "data-sort": column.sort }, column.title),
  sorted: column.sort === order.sort && (Boolean(column.descends) !== order.reverse ? "descending" : "ascending"),
});

function render({ locks, total, partial }) {
  const searching = search.value.trim() !== "";
  show(byId("locks-count"),
    locks.length < total && `first ${locks.length} of `, plural(total, "lock"), searching && " found",
    partial && " before time ran out: search to narrow it");
  show(byId("locks"), locks.length > 0 ? table(columns.map(sortable), locks) : empty(searching ? "No live lock has that in its name." : "No lock is held."));
}

const poll = new Poll(["locks"], () => `locks?${new URLSearchParams({ ...order, search: search.value })}`, render);

function reload() {
  show(byId("locks-count"), "listing…");
  byId("locks").scrollTop = 0;
  poll.refresh();
}

onClick(byId("locks"), "[data-sort]", ({ dataset: { sort } }) => {
  Object.assign(order, { sort, reverse: sort === order.sort && !order.reverse });
  reload();
});

let typing;
search.addEventListener("input", () => {
  poll.stop();
  clearTimeout(typing);
  typing = setTimeout(reload, typingMs);
});
