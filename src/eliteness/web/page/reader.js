// An opened hit: its passage among the others of its file, its fields, and the parts of its score.

import { ask } from "./api.js";
import { byId, counted, direction, html, marked, number, on, replace } from "./dom.js";
import { facts } from "./results.js";
import { change, state } from "./state.js";
import { wordButton } from "./word.js";

let shown = { id: "", before: 1, after: 1, isScoreOpen: false };
let loading = new AbortController();

/** Show the hit that the URL names, or close the reader. `query` is the search that found it. */
export async function showReader(query) {
  const [id, dialog] = [state.get("open"), byId("reader")];
  loading.abort();
  loading = new AbortController();
  if (!id) {
    shown.id = "";
    return dialog.close();
  }
  const { signal } = loading;
  const isNew = id !== shown.id;
  if (isNew) {
    shown = { id, before: 1, after: 1, isScoreOpen: shown.isScoreOpen };
    replace("reader-title", "Opening…");
    replace("reader-body");
  }
  if (!dialog.open) dialog.showModal();
  try {
    const hit = await ask("page/reader", { ...query, id, before: shown.before, after: shown.after }, signal);
    const offset = () => dialog.querySelector(".current")?.getBoundingClientRect().top ?? 0;
    const oldOffset = offset();
    draw(hit, query);
    if (isNew)
      (dialog.querySelector(".current mark") ?? dialog.querySelector(".current"))?.scrollIntoView({ block: "center" });
    else dialog.scrollTop += offset() - oldOffset; // What is being read stays where it is.
  } catch (error) {
    if (signal.aborted) return;
    replace("reader-title", id);
    replace("reader-body", html("p", { role: "alert" }, /** @type {Error} */ (error).message));
  }
}

function draw(hit, query) {
  const moreButton = (side, count, label) => {
    const click = () => {
      // Past the limit, the reader moves on to the passage at its edge.
      if (shown[side] === hit.max_neighbours) return change({ open: hit.passages.at(side === "before" ? 0 : -1).id });
      shown[side] = Math.min(shown[side] + count, hit.max_neighbours);
      showReader(query);
    };
    const text = `Show ${counted(count, `${label} passage`)}`;
    return count > 0 && html("button", { type: "button", class: "more", "data-key": side, click }, text);
  };
  const origin = hit.file ?? hit.id;
  byId("reader-title").dir = direction(hit.title);
  replace("reader-title", hit.title);
  replace(
    "reader-body",
    facts(origin !== hit.title && origin),
    hit.score.parts.length > 0 && score(hit.score),
    moreButton("before", hit.earlier, "earlier"),
    hit.passages.map((each) => passage(each, each.id === hit.id)),
    moreButton("after", hit.later, "later"),
    !hit.passages.length && html("p", { class: "quiet" }, "This index does not keep its documents."),
  );
}

function passage({ place, section, texts, values, is_code }, isCurrent) {
  const kind = is_code ? "text code" : place?.startsWith("page") ? "text printed" : "text";
  const row = ({ key, parts }) => [html("dt", { class: "quiet" }, html("bdi", {}, key)), marked("dd", "", parts)];
  return html(
    "article",
    { class: isCurrent ? "current" : "", "aria-current": isCurrent && "location" },
    facts(section, place),
    texts.map(({ parts }) => marked("p", kind, parts)),
    (isCurrent || !texts.length) && values.length > 0 && html("dl", {}, values.map(row)),
  );
}

function score({ total, model, parts }) {
  const size = parts.reduce((sum, part) => sum + Math.abs(part.score), 0) || 1;
  const row = ({ label, is_word, is_added, score, tf }) => {
    const bar = html("div", { class: `bar ${score < 0 ? "negative" : tf === undefined ? "other" : ""}` });
    bar.style.width = `${(100 * Math.abs(score)) / size}%`;
    const name = is_word ? wordButton(label, is_added, "link") : html("bdi", {}, label);
    const count = tf === undefined ? "" : tf ? `${number(tf)}×` : "absent";
    const cells = [html("td", { class: "number quiet" }, count), html("td", { class: "number" }, score.toFixed(3))];
    return html("tr", {}, html("th", { scope: "row" }, name), html("td", {}, bar), cells);
  };
  const sum = [html("th", { scope: "row", colspan: 3 }, "Total"), html("td", { class: "number" }, total.toFixed(3))];
  const toggle = (event) => {
    shown.isScoreOpen = event.target.open;
  };
  const method = `Under ${model}, the score is a sum. A word adds more if it is rare in the index and frequent here.`;
  return html(
    "details",
    { open: shown.isScoreOpen, toggle },
    html("summary", { "data-key": "score" }, `Why it scores ${total.toFixed(3)}`),
    html("p", { class: "quiet" }, method, parts.some((part) => part.is_added) && " Words with + come from feedback."),
    html("table", { class: "shares" }, html("tbody", {}, parts.map(row)), html("tfoot", {}, html("tr", {}, sum))),
  );
}

on("reader", "close", () => {
  if (byId("reader").open || !state.has("open")) return;
  const key = `${state.has("side") ? 1 : 0} ${state.get("open")}`;
  change({ open: "", side: "" });
  byId("results")
    .querySelector(`[data-key="${CSS.escape(key)}"]`)
    ?.focus();
});
