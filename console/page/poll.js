// Talks to the node, and says so when what the page shows is out of date.

import { byId, show } from "./dom.js";

const intervalMs = 2000;
const patienceMs = 25_000;
// A view rests this many times as long as its answer took, so many locks mean fewer scans.
const restFactor = 5;

const polls = new Set();
let paused = false;

export async function ask(path, options = {}) {
  const signal = AbortSignal.any([AbortSignal.timeout(patienceMs), options.signal].filter(Boolean));
  // Unlike the document's own URL, location has no user and password, which fetch would refuse.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  const response = await fetch(url, { ...options, signal }).catch(() => {
    throw new Error("this node does not answer");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

// Poll keeps a view fresh. path gives its request, or null while there is nothing to ask.
// The views are greyed while it fails.
export class Poll {
  #timer;
  #request;

  constructor(views, path, render) {
    Object.assign(this, { views: views.map(byId), path, render, failure: null });
    polls.add(this);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#request?.abort();
  }

  async refresh() {
    this.stop();
    const path = this.path();
    if (path === null) return this.#report(null);
    const { signal } = (this.#request = new AbortController());
    const started = performance.now();
    let restMs = intervalMs;
    try {
      this.render(await ask(path, { signal }));
      restMs = Math.max(restMs, restFactor * (performance.now() - started));
      this.#report(null);
    } catch (error) {
      if (signal.aborted) return;
      this.#report(error.message);
    }
    if (!paused && !document.hidden) this.#timer = setTimeout(() => this.refresh(), restMs);
  }

  #report(message) {
    this.failure = message && { message, since: this.failure?.since ?? Date.now() };
    for (const view of this.views) view.classList.toggle("stale", Boolean(message));
    const [first] = [...polls].map((poll) => poll.failure).filter(Boolean).sort((a, b) => a.since - b.since);
    byId("problem").hidden = !first;
    show(byId("problem"), first && `The grey parts are out of date since ${new Date(first.since).toLocaleTimeString("en-GB")}: ${first.message}.`);
    if (message) this.onFailure?.(message);
  }
}

export function refreshAll() {
  for (const poll of polls) poll.refresh();
}

export function togglePause() {
  paused = !paused;
  for (const poll of polls) paused ? poll.stop() : poll.refresh();
  return paused;
}

document.addEventListener("visibilitychange", () => {
  if (!document.hidden && !paused) refreshAll();
});
