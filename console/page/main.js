// Wires the views to the node and to the keyboard.

import { recentLosses, recentMs, showLosses, showStuck } from "./attention.js";
import { showCluster } from "./cluster.js";
import { byId, el, empty, fact, show } from "./dom.js";
import { link, number, span } from "./format.js";
import "./list.js";
import { allowBreaking, followAddress } from "./lock.js";
import { plots, rate } from "./plots.js";
import { Poll, refreshAll, togglePause } from "./poll.js";

const contendedRows = 8;
const freshMs = 10_000;
let stats, lastStep;

function showFigures() {
  if (!stats) return;
  const lost = recentLosses(stats).length;
  show(byId("figures"),
    fact("Held", number(stats.held)),
    fact("Waiters", `~${number(stats.waiters)}`),
    fact("Grants a second", lastStep?.["to-ms"] < freshMs ? number(rate(lastStep)) : "–"),
    fact(`Lost in ${span(recentMs)}`, el("span", { class: lost > 0 && "bad" }, number(lost), lost === stats["losses-limit"] && "+")));
}

function showContended(locks) {
  show(byId("contended"), locks.length === 0 ? empty("No attempt was refused lately.") :
    el("ul", { class: "contended" }, locks.slice(0, contendedRows).map((lock) =>
      el("li", { class: "row" }, link(lock),
        el("progress", { max: locks[0].refusals, value: lock.refusals, "aria-hidden": true }),
        el("span", { class: "number" }, `~${number(lock.refusals)}`)))));
}

new Poll(["health", "cluster", "plots"], () => "cluster", (reply) => {
  lastStep = reply.activity.steps.at(-1);
  showCluster(reply);
  allowBreaking(reply.admin);
  show(byId("plots"), plots(reply.activity));
  showFigures();
});

new Poll(["figures", "contended"], () => "stats", (reply) => {
  stats = reply;
  showFigures();
  showLosses(reply);
  showContended(reply.contended);
});

new Poll(["attention"], () => "attention", showStuck);

function pause() {
  const paused = togglePause();
  byId("pause").classList.toggle("paused", paused);
  show(byId("pause"), paused ? `Paused at ${new Date().toLocaleTimeString("en-GB")}: resume` : "Pause");
}

function move(by) {
  const links = [...document.querySelectorAll("main a.name")];
  links[Math.max(0, links.indexOf(document.activeElement) + by)]?.focus();
}

function enterSearch() {
  byId("search").focus();
  byId("search").select();
}

const enterList = () => document.querySelector("#locks a.name")?.focus();
const pageKeys = { "/": enterSearch, j: () => move(1), k: () => move(-1), p: pause };
const rowKeys = { ...pageKeys, ArrowDown: pageKeys.j, ArrowUp: pageKeys.k };
const searchKeys = { ArrowDown: enterList, Enter: enterList };

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
  const act = (event.target.matches("input") ? searchKeys : event.target.matches("a.name") ? rowKeys : pageKeys)[event.key];
  if (act) {
    event.preventDefault();
    act();
  }
});
byId("pause").addEventListener("click", pause);

followAddress();
refreshAll();
