// The list of hits, with its facets, hints and pages.

import { byId, counted, direction, html, marked, number, on, replace } from "./dom.js";
import { addFilter, change, removeFilter, state } from "./state.js";
import { wordButton } from "./word.js";

let shownPage = 1;
let isPaging = false;

export function showResults(found) {
  const { total, files, page, pages, offset, columns } = found;
  const isListing = !state.get("q")?.trim();
  const count = isListing ? counted(total, "document") : counted(total, "match", "matches");
  byId("status").textContent = total ? count + (files > 1 ? ` in ${counted(files, "file")}` : "") : "No matches";
  replace("results", columns.length > 1 ? comparison(columns, offset) : list(columns[0].groups));
  replace("facet-lists", found.facets.map(facet));
  replace(
    "completions",
    found.completions.map((text) => html("li", {}, queryButton(text, "chip"))),
  );
  replace(
    "words",
    found.words.map(({ word, is_added }) => wordButton(word, is_added, "chip")),
  );
  replace(
    "hint",
    found.correction && ["Did you mean ", queryButton(found.correction, "link"), "? "],
    found.note && html("span", { class: "quiet" }, found.note),
  );

  shownPage = page;
  byId("pages").hidden = pages < 2;
  byId("page").textContent = `Page ${number(page)} of ${number(pages)}`;
  byId("previous").ariaDisabled = String(page === 1); // A disabled button would lose the keyboard's focus.
  byId("next").ariaDisabled = String(page === pages);
  if (isPaging) {
    scrollTo(0, 0);
    byId("results").querySelector("a")?.focus({ preventScroll: true });
  }
  isPaging = false;
}

export function clearResults() {
  for (const id of ["results", "facet-lists", "completions", "words", "hint", "status"]) byId(id).replaceChildren();
  byId("pages").hidden = true;
}

function queryButton(text, kind) {
  const click = () => {
    change({ q: text, page: "" });
    byId("q").focus();
  };
  return html("button", { type: "button", class: kind, dir: direction(text), "data-key": text, click }, text);
}

/** Return a link that opens a hit. `side` is the column of a comparison that it is in. */
function hitLink(hit, text, side = 0) {
  const changes = { open: hit.id, side: side ? "other" : "" };
  const target = new URLSearchParams(state);
  for (const [name, value] of Object.entries(changes)) if (value) target.set(name, value);
  const click = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    change(changes);
  };
  const attributes = { href: `?${target}`, "data-key": `${side} ${hit.id}`, "data-id": hit.id, click };
  return html("a", attributes, html("bdi", { dir: direction(text) }, text));
}

/** Return some facts about a hit, with a dot between each two. */
export function facts(...texts) {
  const shown = [...new Set(texts.filter(Boolean))];
  return (
    shown.length > 0 &&
    html(
      "p",
      { class: "facts quiet" },
      shown.map((text) => html("bdi", {}, text)),
    )
  );
}

const snippet = (hit) => hit.snippet.length > 0 && marked("p", hit.is_code ? "snippet code" : "snippet", hit.snippet);
const unlessTitle = (hit, text) => text !== hit.title && text;

function list(groups) {
  const item = ({ hits: [best, ...others], more, filter }) => {
    const inner = (hit) =>
      html("li", {}, hitLink(hit, [hit.section, hit.place].filter(Boolean).join(" · ") || hit.id), snippet(hit));
    const showAll = () => {
      addFilter(filter);
      isPaging = true;
    };
    const origin = [best.file ?? best.id, best.section].map((text) => unlessTitle(best, text));
    return html(
      "li",
      {},
      html("h2", {}, hitLink(best, best.title)),
      facts(...origin, best.place, best.sorted_by),
      snippet(best),
      others.length > 0 && html("ul", { class: "others" }, others.map(inner)),
      more > 0 &&
        html("button", { type: "button", class: "link", click: showAll }, `${number(more)} more in this file`),
    );
  };
  return html("ol", { class: "hits" }, groups.map(item));
}

/** Return a table with a row for each rank, so that the two rankings stay side by side at any width. */
function comparison(columns, offset) {
  const cell = (hit, rank, side) =>
    html(
      "td",
      {},
      hit && [
        html("p", {}, hitLink(hit, hit.title, side), " ", movement(rank, hit.other_rank)),
        facts(hit.place, `score ${hit.score.toFixed(3)}`),
        snippet(hit),
      ],
    );
  const rows = Array.from({ length: Math.max(...columns.map(({ groups }) => groups.length)) }, (_, place) => {
    const rank = offset + place + 1;
    const cells = columns.map(({ groups }, side) => cell(groups[place]?.hits[0], rank, side));
    return html("tr", {}, html("th", { scope: "row" }, rank), cells);
  });
  const headings = ["#", ...columns.map(({ model }) => model)].map((text) => html("th", { scope: "col" }, text));
  const caption = "An arrow says how many ranks higher or lower a hit is than in the other column.";
  return html(
    "table",
    { class: "comparison" },
    html("caption", { class: "quiet" }, caption),
    html("thead", {}, html("tr", {}, headings)),
    html("tbody", {}, rows),
  );
}

function movement(rank, otherRank) {
  const rise = otherRank - rank;
  let [kind, text] = rise > 0 ? ["up", `▲${rise}`] : rise < 0 ? ["down", `▼${-rise}`] : ["quiet", "="];
  if (!otherRank) [kind, text] = ["up", "new"];
  const title = otherRank ? `Rank ${otherRank} under the other model` : "Not near the top under the other model";
  return html("span", { class: `moved ${kind}`, title, role: "img", "aria-label": title }, text);
}

function facet({ field, values, more }) {
  const item = ({ label, count, filter }) => {
    const isChosen = state.getAll("where").includes(filter);
    const click = () => (isChosen ? removeFilter(filter) : addFilter(filter));
    const attributes = { type: "button", "aria-pressed": String(isChosen), "data-key": filter, click };
    const content = [html("bdi", {}, label || "(empty)"), " ", html("span", { class: "number quiet" }, number(count))];
    return html("li", {}, html("button", attributes, content));
  };
  const rest = more > 0 && html("p", { class: "quiet" }, `and ${number(more)} more`);
  return html("div", { class: "facet" }, html("h2", {}, field), html("ul", {}, values.map(item)), rest);
}

for (const [id, step] of Object.entries({ previous: -1, next: 1 })) {
  on(id, "click", () => {
    if (byId(id).ariaDisabled === "true") return;
    isPaging = true;
    change({ page: shownPage + step });
  });
}
