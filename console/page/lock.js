// One lock, in a drawer that the URL's fragment opens: its holders, waiters and timeline, and breaking it.

import { badge, byId, dim, el, empty, fact, onClick, show, table } from "./dom.js";
import { client, clock, flags, nameAt, number, span, text, waiters } from "./format.js";
import { ask, Poll, refreshAll } from "./poll.js";

const drawer = byId("lock");
const question = byId("confirm");
const tones = { granted: "good", released: "plain", expired: "bad", broken: "warn", deleted: "warn" };

let admin = false;
let followed; // the address that the drawer last followed
let shown; // the reply on show
let asked; // the grant that the open question is about; refreshes do not change it

const address = () => location.hash.match(/^#(database=\d+&name=[^&]*)$/)?.[1] ?? null;
const notify = (...message) => show(byId("lock-notice"), message);
const mono = (...content) => el("span", { class: "mono" }, content);
const part = (title, ...content) => [el("h3", {}, title), content];

function facts(lock) {
  return [
    el("p", { class: "tags" }, badge("plain", lock.kind), flags(lock)),
    el("dl", { class: "figures" },
      fact("Held", span(lock["held-ms"])),
      fact("Lease left", lock["ttl-ms"] < 0 ? "none" : span(lock["ttl-ms"])),
      fact("Since renewal", span(lock["renewed-ms"])),
      fact("Waiters", waiters(lock)),
      "permits" in lock && fact("Free permits", number(lock.permits)),
      "count" in lock && fact("Left to count", number(lock.count))),
  ];
}

function holders(lock) {
  const list = lock["holder-list"];
  if (list.length === 0) return part("Holders", empty(`The holders of a ${lock.kind} are not known.`));
  return part(list.length < lock.holders ? `Holders: ${number(list.length)} of ${number(lock.holders)}` : "Holders",
    table([
      { title: "Client", class: "fill wrap", cell: (h) => [el("b", {}, client(h)), " ", h["client-name"] && dim(text(h["client-addr"])), el("br", {}), mono(text(h.id))] },
      { title: "Count", class: "number wide", cell: (h) => number(h.count) },
      { title: "Token", class: "number", cell: (h) => h.token },
      { title: "Held", class: "number wide", cell: (h) => span(h["held-ms"]) },
      { title: "", cell: (h) => el("button", { type: "button", class: "danger", "data-token": h.token, "data-key": h.token, disabled: !admin }, "Break…") },
    ], list),
    !admin && empty("Breaking a lock needs the admin right."));
}

function queue(lock) {
  if (lock.queue.length > 0) return part("Waiters, next first", el("ol", {}, lock.queue.map((id) => el("li", {}, mono(text(id))))));
  return lock.waiters > 0 && part("Waiters", empty(`${waiters(lock)} subscribed to its channel. Only a fair lock names its waiters.`));
}

function story(e) {
  if (!e.cause) return e["waited-ms"] > 0 ? `waited ~${span(e["waited-ms"])}` : "";
  const renewal = e["renewed-ms"] >= e["held-ms"] ? "never renewed" : `renewed ${span(e["renewed-ms"])} before`;
  return [`held ${span(e["held-ms"])}`, e.cause !== "released" && e["renewed-ms"] >= 0 && `, ${renewal}`];
}

// On a busy cluster a stuck lock's grant has long left the history, so its holder's age stands in.
function forgottenGrants({ details, events, "time-ms": now }) {
  return (details?.["holder-list"] ?? [])
    .filter((h) => !events.some((e) => e.token === h.token))
    .map((h) => ({ ...h, event: "granted", holder: h.id, "time-ms": now - h["held-ms"], inferred: true }));
}

function timeline(reply) {
  const events = [...reply.events, ...forgottenGrants(reply)].sort((a, b) => b["time-ms"] - a["time-ms"]);
  return part("Timeline, newest first", events.length === 0 ? empty("The recent history has nothing of this lock.") : table([
    { title: "Time", cell: (e) => clock(e["time-ms"], !e.inferred) },
    { title: "Event", cell: (e) => badge(tones[e.cause ?? e.event], e.cause ?? e.event) },
    { title: "Client", class: "fill wrap", cell: (e) => [el("span", { title: `${e.holder} at ${e["client-addr"]}` }, client(e)), " ", dim(story(e))] },
    { title: "Token", class: "number wide", cell: (e) => e.token },
  ], events), empty("On a busy cluster, grants and releases soon leave the history. Other ends stay much longer."));
}

function render(reply) {
  shown = reply;
  const lock = reply.details;
  show(byId("lock-body"), lock ? [facts(lock), holders(lock), queue(lock)] : empty("Nobody holds this lock now."), timeline(reply));
}

const poll = new Poll(["lock-body"], () => address() && `lock?${address()}`, render);
poll.onFailure = (message) => shown || show(byId("lock-body"), empty(`Cannot show it: ${message}.`));

export function allowBreaking(allowed) {
  admin = allowed;
  if (shown) render(shown);
}

export function followAddress() {
  followed = address();
  shown = null;
  question.close();
  if (address()) {
    show(byId("lock-name"), nameAt(address()));
    show(byId("lock-body"), empty("Loading…"));
    notify();
    if (!drawer.open) drawer.showModal();
  } else {
    drawer.close();
  }
  poll.refresh();
}

addEventListener("hashchange", followAddress);
byId("lock-close").addEventListener("click", () => drawer.close());
drawer.addEventListener("close", () => {
  // This event comes a moment late, when a link may already have led to another lock.
  if (drawer.open || !address() || address() !== followed) return;
  history.pushState(null, "", location.pathname);
  followAddress();
});

onClick(drawer, "[data-token]", ({ dataset: { token } }) => {
  const holder = shown.details["holder-list"].find((h) => String(h.token) === token);
  asked = `${address()}&token=${token}`;
  show(byId("confirm-grant"),
    fact("Lock", mono(nameAt(address()))), fact("Client", client(holder)), fact("Holder", mono(text(holder.id))),
    fact("Token", token), fact("Held", span(holder["held-ms"])));
  question.showModal();
});

byId("confirm-no").addEventListener("click", () => question.close());
byId("confirm-yes").addEventListener("click", async () => {
  question.close();
  byId("lock-close").focus();
  notify("Breaking…");
  try {
    const broken = await ask(`break?${asked}`, { method: "POST", headers: { "Lockserver-Console": "1" } });
    notify(broken ? "Broken. Its holder is not told, and may still be working." : "Nothing was broken: that grant had already ended.");
  } catch (error) {
    notify(`The break was not confirmed: ${error.message}. The timeline shows whether it happened.`);
  }
  refreshAll();
});
