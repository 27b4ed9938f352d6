// The three plots. Horizontal positions are percentages, so they fit any width unscaled.

import { el, svg } from "./dom.js";
import { number, plural, span } from "./format.js";

const percent = (fraction) => `${(100 * fraction).toFixed(2)}%`;
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const rate = (step) => (1000 * step.grants) / Math.max(1, step["from-ms"] - step["to-ms"]);

function plot(title, summary, height, marks, ticks) {
  return el("figure", {},
    el("figcaption", {}, el("h2", {}, title), el("p", { class: "dim" }, summary)),
    svg("svg", { class: "plot", height: height + 17, role: "img", "aria-label": title },
      svg("line", { class: "axis", x2: "100%", y1: height + 0.5, y2: height + 0.5 }),
      marks,
      ticks.map(([at, label]) =>
        svg("text", { x: percent(at), y: height + 14, "text-anchor": { 0: "start", 1: "end" }[at] ?? "middle" }, label))));
}

function roundUp(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return power * [1, 1.5, 2, 3, 4, 5, 6, 8, 10].find((m) => m * power >= n);
}

function grants({ steps }) {
  const height = 76, margin = 14;
  const windowMs = 60_000 * Math.min(10, Math.ceil((steps[0]?.["from-ms"] ?? 1) / 60_000));
  const top = roundUp(Math.max(1, ...steps.map(rate)));
  const x = (ageMs) => Math.max(0, 1 - ageMs / windowMs);
  const y = (step) => (height - ((height - margin) * rate(step)) / top).toFixed(1);
  const line = steps.map((s) => `${x(s["from-ms"])},${y(s)} ${x(s["to-ms"])},${y(s)}`).join(" ");
  const marks = [
    svg("line", { class: "grid", x2: "100%", y1: margin + 0.5, y2: margin + 0.5 }),
    svg("text", { y: margin - 4 }, `${number(top)}/s`),
    steps.length > 0 && svg("svg", { viewBox: `0 0 1 ${height}`, height, preserveAspectRatio: "none" },
      svg("polygon", { class: "area", points: `${x(steps[0]["from-ms"])},${height} ${line} ${x(steps.at(-1)["to-ms"])},${height}` }),
      svg("polyline", { class: "line", points: line })),
    steps.filter((s) => s.losses > 0).map((s) =>
      svg("circle", { class: "loss", cx: percent(x((s["from-ms"] + s["to-ms"]) / 2)), cy: height, r: 3 }, svg("title", {}, `${number(s.losses)} lost`))),
  ];
  const legend = [el("span", { class: "bad" }, "● "), "expired, broken or deleted"];
  return plot("Grants a second", legend, height, marks, [[0, `${span(windowMs)} ago`], [0.5, span(windowMs / 2)], [1, "now"]]);
}

function histogram(title, counts, bounds, mark) {
  const height = 40, total = sum(counts), most = Math.max(1, ...counts);
  const limit = (i) => (i < bounds.length ? `≤ ${mark}${span(bounds[i])}` : `> ${mark}${span(bounds.at(-1))}`);
  const quantile = (q) => limit(counts.findIndex((_, i) => sum(counts.slice(0, i + 1)) >= q * total));
  const bars = counts.map((count, i) => {
    const size = count && Math.max(2, (height * count) / most); // a rare slow one must still show
    return svg("rect", { class: "bar", x: percent((i + 0.06) / counts.length), width: percent(0.88 / counts.length), y: height - size, height: size },
      svg("title", {}, `${limit(i)}: ${plural(count, "grant")}`));
  });
  const ticks = [1, 10, 100, 1000, 10_000, 60_000, 3_600_000].map((ms) => [(bounds.indexOf(ms) + 1) / counts.length, span(ms)]);
  return plot(title, total ? `p50 ${quantile(0.5)} · p99 ${quantile(0.99)}` : "none lately", height, bars, ticks);
}

export const plots = (activity) => [
  grants(activity),
  histogram("Hold time", activity["hold-counts"], activity["buckets-ms"], ""),
  histogram("Wait time, estimated", activity["wait-counts"], activity["buckets-ms"], "~"),
];
