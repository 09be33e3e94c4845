// A word's three charts.

import { html, number, svg } from "./dom.js";

const WIDTH = 320, HEIGHT = 220, LEFT = 52, RIGHT = 10, TOP = 10, BOTTOM = 34;
const MOST_TICKS = 7;

// `xs` are placed evenly. `ticks` are the values to mark on the other axis, from its bottom to its top.
function chart(title, xs, ticks, scale, lines, bars) {
  const [low, high] = [scale(ticks[0]), scale(ticks.at(-1))];
  const step = (WIDTH - LEFT - RIGHT) / xs.length, bottom = HEIGHT - BOTTOM;
  const x = (place) => LEFT + step * (place + 0.5);
  const y = (value) => bottom - ((bottom - TOP) * (Math.max(scale(value), low) - low)) / (high - low);
  // A line ends where it leaves the chart.
  const isShown = (values, place) => [place - 1, place, place + 1].some((near) => values[near] >= ticks[0]);
  const points = (values) => values.flatMap((value, place) => (isShown(values, place) ? [x(place), y(value)] : []));
  const labelled = Math.ceil(xs.length / MOST_TICKS);
  const picture = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title },
    ticks.map((tick) => [
      svg("line", { class: "grid", x1: LEFT, x2: WIDTH - RIGHT, y1: y(tick), y2: y(tick) }),
      svg("text", { x: LEFT - 5, y: y(tick) + 4, "text-anchor": "end" }, number(tick)),
    ]),
    xs.map((tf, place) => place % labelled === 0 && svg("text", { x: x(place), y: bottom + 14, "text-anchor": "middle" }, tf)),
    svg("text", { x: (LEFT + WIDTH) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, "count in a document"),
    bars?.map((value, place) => svg("rect", { x: x(place) - 0.4 * step, y: y(value), width: 0.8 * step, height: bottom - y(value) })),
    lines.map(([, kind, values]) => svg("polyline", { class: kind, points: points(values).join(" ") })),
  );
  const legend = lines.map(([name, kind]) => name && html("span", { class: kind }, kind === "first" ? "━ " : "╍ ", name));
  return html("figure", {}, html("figcaption", {}, title), picture,
    html("div", { class: "legend" }, bars && html("span", { class: "quiet" }, "▮ observed"), legend));
}

function evenTicks(most) {
  const unit = 10 ** Math.floor(Math.log10(most / 5));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit * 5 >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, place) => place * step);
}

export function wordCharts({ table, curves, pi }, k1) {
  // High counts share cells, so each shows its mean. The last has no end, and is empty.
  const counts = table.counts.slice(0, -1);
  const each = (cells) => counts.map((count, place) => cells[place] / (table.counts[place + 1] - count));
  const observed = each(table.observed), powers = [];
  for (let power = -1; power - 1 < Math.log10(Math.max(...observed)); power++) powers.push(10 ** power);
  const fits = [["one Poisson", "second", each(table.one_poisson)]];
  if (pi) fits.unshift(["two Poissons", "first", each(table.mixture)]);
  const weights = [["2-Poisson", "first", curves.two_poisson], [`BM25, k1 = ${k1}`, "second", curves.bm25]];
  const asItIs = (value) => value;
  return html("div", { class: "charts" },
    chart("Documents by count", counts, powers, Math.log10, fits, observed),
    chart("Chance of being about it", curves.tf, evenTicks(1), asItIs, [["", "first", curves.posterior]]),
    chart("Weight, at average length", curves.tf, evenTicks(Math.max(...curves.two_poisson, ...curves.bm25, 0.01)), asItIs, weights),
  );
}
