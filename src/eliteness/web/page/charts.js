// A word's three charts. Each can also be read as a table.

import { html, number, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [320, 220, 52, 10, 10, 34];
const MOST_TICKS = 7;

/**
 * @typedef {{ name: string, kind: "bars" | "first" | "second", values: number[] }} Series
 * @param {{ title: string, about: string, xs: number[], ticks: number[], scale?: (value: number) => number }} layout
 *   `xs` are placed evenly. `ticks` are the values to mark on the other axis, from its bottom to its top.
 * @param {Series[]} series
 */
function chart({ title, about, xs, ticks, scale = (value) => value }, series) {
  const [low, high] = [scale(ticks[0]), scale(ticks[ticks.length - 1])];
  const [step, bottom] = [(WIDTH - LEFT - RIGHT) / xs.length, HEIGHT - BOTTOM];
  const x = (place) => LEFT + step * (place + 0.5);
  const y = (value) => bottom - ((bottom - TOP) * (Math.max(scale(value), low) - low)) / (high - low);
  // A line ends where it leaves the chart.
  const isShown = (values, place) => [place - 1, place, place + 1].some((near) => values[near] >= ticks[0]);
  const points = (values) => values.flatMap((value, place) => (isShown(values, place) ? [x(place), y(value)] : []));
  const bar = (value, place) =>
    svg("rect", { x: x(place) - 0.4 * step, y: y(value), width: 0.8 * step, height: bottom - y(value) });
  const label = (tf, place) =>
    place % Math.ceil(xs.length / MOST_TICKS) === 0 &&
    svg("text", { x: x(place), y: bottom + 14, "text-anchor": "middle" }, tf);
  const tooltip = (tf, place) => {
    const text = [`count ${tf}`, ...series.map(({ name, values }) => `${name}: ${rounded(values[place])}`)].join("\n");
    const area = { class: "hover", x: x(place) - step / 2, y: TOP, width: step, height: bottom - TOP };
    return svg("rect", area, svg("title", {}, text));
  };
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title },
    ticks.map((tick) => [
      svg("line", { class: "grid", x1: LEFT, x2: WIDTH - RIGHT, y1: y(tick), y2: y(tick) }),
      svg("text", { x: LEFT - 5, y: y(tick) + 4, "text-anchor": "end" }, number(tick)),
    ]),
    xs.map(label),
    svg("text", { x: (LEFT + WIDTH) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, "count in a document"),
    series.map(({ kind, values }) =>
      kind === "bars" ? values.map(bar) : svg("polyline", { class: kind, points: points(values).join(" ") }),
    ),
    xs.map(tooltip),
  );
  const symbols = { bars: "▮ ", first: "━ ", second: "╍ " };
  const legend = series.map(({ name, kind }) => html("span", { class: kind }, symbols[kind], name));
  return html(
    "figure",
    {},
    html("figcaption", {}, title),
    picture,
    html("div", { class: "legend" }, legend),
    html("p", { class: "quiet" }, about),
    html("details", {}, html("summary", {}, "Values"), table(xs, series)),
  );
}

const rounded = (value) => number(Number(value.toFixed(4)));

function table(xs, series) {
  const headings = ["count", ...series.map(({ name }) => name)].map((name) => html("th", { scope: "col" }, name));
  const cells = (place) => series.map(({ values }) => html("td", {}, rounded(values[place])));
  const rows = xs.map((tf, place) => html("tr", {}, html("th", { scope: "row" }, tf), cells(place)));
  return html("table", { class: "number" }, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows));
}

function evenTicks(most) {
  const unit = 10 ** Math.floor(Math.log10(most / 5));
  const step = unit * ([1, 2, 5].find((factor) => factor * unit * 5 >= most) ?? 10);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, place) => place * step);
}

function countsChart({ table, pi }) {
  // High counts share cells, so each shows its mean. The last has no end, and is empty.
  const xs = table.counts.slice(0, -1);
  const each = (cells) => xs.map((count, place) => cells[place] / (table.counts[place + 1] - count));
  const [observed, ticks] = [each(table.observed), [0.1]];
  while (ticks[ticks.length - 1] <= Math.max(...observed)) ticks.push(10 ** (ticks.length - 1));
  /** @type {Series[]} */
  const series = [
    { name: "observed", kind: "bars", values: observed },
    { name: "one Poisson", kind: "second", values: each(table.one_poisson) },
  ];
  if (pi) series.push({ name: "two Poissons", kind: "first", values: each(table.mixture) });
  const about = "How many documents have each count, on a log scale. One Poisson is what pure chance would give.";
  return chart({ title: "Documents by count", about, xs, ticks, scale: Math.log10 }, series);
}

export function wordCharts(fit, k1) {
  const { tf: xs, posterior, two_poisson, bm25 } = fit.curves;
  const chance = {
    title: "Chance of being about it",
    about: "How likely a document with that count is to be elite, if the fit is right.",
    ticks: evenTicks(1),
  };
  const weight = {
    title: "Weight",
    about: "What the word adds to the score of a document of average length. BM25 approximates this shape.",
    ticks: evenTicks(Math.max(...two_poisson, ...bm25, 0.01)),
  };
  return html(
    "div",
    { class: "charts" },
    countsChart(fit),
    chart({ ...chance, xs }, [{ name: "P(elite)", kind: "first", values: posterior }]),
    chart({ ...weight, xs }, [
      { name: "2-Poisson", kind: "first", values: two_poisson },
      { name: `BM25, k1 = ${k1}`, kind: "second", values: bm25 },
    ]),
  );
}
