// The cluster's health and members.

import { badge, byId, el, show, table } from "./dom.js";
import { number, plural, text } from "./format.js";

function health(members, leader) {
  const ready = members.filter((m) => m.ready).length;
  const count = `${ready} of ${plural(members.length, "node")} ready`;
  if (!leader) return [badge("bad", "No leader"), ` ${count}; this node can grant nothing`];
  return [ready < members.length ? badge("warn", "Degraded") : badge("good", "Healthy"), ` ${count}, `, text(leader.id), " leads"];
}

function state(member) {
  const [tone, word] = member.ready ? ["good", "ready"] : member.reachable ? ["warn", "unready"] : ["bad", "unreachable"];
  return [el("span", { class: tone, "aria-hidden": true }, "● "), word];
}

export function showCluster({ node, user, admin, members }) {
  const leader = members.find((m) => m.role === "leader" && m.ready);
  const mixed = new Set(members.map((m) => m.version).filter(Boolean)).size > 1;
  document.title = `${leader ? "" : "No leader · "}${node} · lockserver`;
  show(byId("health"), health(members, leader));
  show(byId("whoami"), text(user), admin ? "" : " (read-only)", " on ", text(node));
  show(byId("term"), leader && [`term ${leader.term}`, !mixed && leader.version && ` · ${leader.version}`]);
  show(byId("cluster"), table([
    { title: "Node", class: "fill", cell: (m) => [el("b", {}, text(m.id)), m.addr && el("span", { class: "dim" }, " ", text(m.addr))] },
    { title: "Role", cell: (m) => (m.voter ? m.role || "–" : "non-voter") },
    { title: "State", cell: state },
    mixed && { title: "Version", cell: (m) => m.version },
    { title: el("span", { title: "Entries behind the most advanced node" }, "Lag"), class: "number", cell: (m) => (m.reachable ? number(m.lag) : "–") },
  ].filter(Boolean), members));
}
