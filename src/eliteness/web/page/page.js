// The URL is the state. Controls write to it, and `show` draws the page from it.

import { wordCharts } from "./charts.js";
import { html, number } from "./dom.js";

const PAGE = 10;
// How deep the other ranking is read, to say where a hit has moved from.
const COMPARED = 200;
const SLIDERS = ["k1", "b"];
const byId = (id) => document.getElementById(id);

let state = new URLSearchParams(location.search), info, showing, shownWord, saving;
const opened = new Set();

async function ask(path, parameters = {}, signal = undefined) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const token = sessionStorage.getItem("token"), headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/${path}?${new URLSearchParams(pairs)}`, { headers, signal });
  byId("sign-in").hidden = response.status !== 401;
  const content = await response.json().catch(() => ({ error: `the server answered ${response.status}` }));
  if (!response.ok || content.error) throw new Error(content.error);
  return content;
}

// Typing and sliding replace the last entry of the history. Browsers limit how often, so that waits for a pause.
function change(changes, isStep = true) {
  const save = (how) => history[how](null, "", `?${state}`);
  clearTimeout(saving);
  if (isStep && `?${state}` !== location.search) save("replaceState");
  for (const [name, values] of Object.entries(changes)) {
    state.delete(name);
    for (const value of [values].flat()) if (value) state.append(name, value);
  }
  if (isStep) save("pushState");
  else saving = setTimeout(save, 150, "replaceState");
  if (Object.keys(changes).some((name) => name !== "word")) show();
  else showWord();
}

const modelName = () => state.get("model") ?? info.model.split(":")[0];
const parameters = () => info.models[modelName()] ?? {};
const setting = (name) => state.get(name) ?? parameters()[name];
const pageNumber = () => Math.max(Number.parseInt(state.get("page")) || 1, 1);

function spec(name, changed = []) {
  const values = { ...info.models[name], ...Object.fromEntries(changed.map((key) => [key, setting(key)])) };
  return `${name}:${Object.entries(values).map((pair) => pair.join("="))}`;
}

function showControls() {
  if (byId("q").value !== (state.get("q") ?? "")) byId("q").value = state.get("q") ?? "";
  byId("model").value = modelName();
  byId("compare").value = state.get("compare") ?? "";
  byId("syntax").checked = state.has("syntax");
  for (const name of SLIDERS) {
    byId(name).disabled = !(name in parameters());
    byId(name).value = byId(name).disabled ? 0 : setting(name);
    byId(`${name}-value`).textContent = byId(name).disabled ? "–" : setting(name);
  }
  const filters = state.getAll("where");
  byId("filters").replaceChildren(...filters.map((filter) => {
    const remove = () => {
      change({ where: filters.filter((other) => other !== filter), page: "" });
      byId("filter").focus();
    };
    return html("button", { type: "button", class: "chip", "aria-label": `Remove ${filter}`, click: remove }, `${filter} ✕`);
  }));
  document.title = state.get("q") ? `${state.get("q")} – eliteness` : "eliteness";
}

async function show() {
  showing?.abort();
  const { signal } = (showing = new AbortController());
  try {
    if (!info) await learnIndex(signal);
    showControls();
    showWord();
    await showHits(signal);
    byId("error").textContent = "";
  } catch (error) {
    if (signal.aborted) return;
    for (const id of ["columns", "words", "status"]) byId(id).replaceChildren();
    byId("pages").hidden = true;
    byId("error").textContent = error.message;
  }
}

async function learnIndex(signal) {
  info = await ask("info", {}, signal);
  byId("size").textContent = `${number(info.documents)} documents`;
  for (const id of ["model", "compare"]) byId(id).append(...Object.keys(info.models).map((name) => html("option", {}, name)));
}

async function showHits(signal) {
  const q = state.get("q") ?? "", offset = PAGE * (pageNumber() - 1), other = state.get("compare");
  const asked = { q, where: state.getAll("where"), syntax: state.has("syntax") };
  const changed = SLIDERS.filter((name) => name in parameters());
  const sides = [[[modelName(), ...changed.map((name) => `${name} = ${setting(name)}`)].join(", "), spec(modelName(), changed)]];
  if (other) sides.push([other, spec(other)]);
  const search = (model, more) => ask("search", { ...asked, model, ...more }, signal);
  const [tokens, pages, deep] = await Promise.all([
    ask("analyze", { text: q }, signal),
    Promise.all(sides.map(([, model]) => search(model, { k: PAGE + 1, offset, snippets: info.store, count: true }))),
    Promise.all(other ? sides.map(([, model]) => search(model, { k: COMPARED })) : []),
  ]);
  const words = new Map(tokens.map(({ word, term }) => [term, word])), added = Object.keys(pages[0].added_terms ?? {});
  byId("words").replaceChildren(
    ...[...words.values()].map((word) => wordButton(word, word, "chip")),
    ...added.map((term) => wordButton(term, `+${term}`, "chip quiet")),
  );
  byId("columns").replaceChildren(...sides.map(([title, model], side) => {
    const hits = pages[side].hits.slice(0, PAGE).map((hit, place) => {
      const rank = offset + place + 1;
      return hitItem(hit, rank, other && movement(hit.id, rank, deep[1 - side].hits), side, { ...asked, model }, words);
    });
    return html("section", { "aria-label": title }, other && html("h2", {}, title), html("ol", {}, hits));
  }));
  const { count } = pages[0], hasMore = pages.some((page) => page.hits.length > PAGE);
  byId("status").textContent = !q.trim() ? "Type to search. A hit opens into its score, and a word into its counts."
    : count ? `${number(count)} ${count === 1 ? "match" : "matches"}` : "No matches";
  byId("pages").hidden = !offset && !hasMore;
  byId("page").textContent = `Page ${pageNumber()}`;
  byId("previous").ariaDisabled = !offset; // A disabled button would lose the keyboard's focus.
  byId("next").ariaDisabled = !hasMore;
}

function movement(id, rank, others) {
  const there = others.findIndex((hit) => hit.id === id) + 1;
  if (!there && others.length === COMPARED && rank > COMPARED) return null;
  const [kind, text] = !there ? ["up", "new"] : there > rank ? ["up", `▲${there - rank}`] : there < rank ? ["down", `▼${rank - there}`] : ["quiet", "="];
  const title = there ? `Rank ${there} under the other model` : `Not in the other model's top ${COMPARED}`;
  return html("span", { class: `moved ${kind}`, title, role: "img", "aria-label": title }, text);
}

function hitItem(hit, rank, moved, side, asked, words) {
  const key = `${side} ${hit.id}`, shares = html("div", { class: "shares" });
  const toggle = async () => {
    opened[details.open ? "add" : "delete"](key);
    if (!details.open || shares.childElementCount) return;
    const rows = await ask("explain", { ...asked, id: hit.id }).then((found) => shareRows(found, words), (error) => [error.message]);
    shares.replaceChildren(...rows);
  };
  const details = html("details", { toggle },
    html("summary", {},
      html("span", { class: "heading" },
        html("span", { class: "quiet" }, `${rank}.`), html("bdi", { class: "id" }, hit.id), moved,
        html("span", { class: "score quiet" }, hit.score.toFixed(3))),
      html("span", { class: "snippet", dir: "auto" }, hit.snippet?.map(([text, matches]) => (matches ? html("mark", {}, text) : text)))),
    shares);
  details.open = opened.has(key);
  return html("li", {}, details);
}

function shareRows({ terms, gains, addend }, words) {
  const others = Object.keys(gains).length ? gains : addend ? { length: addend } : {};
  const parts = [
    ...terms.filter((term) => term.tf || !term.is_added).map(({ term, is_added, tf, df, score }) => {
      const word = words.get(term) ?? term;
      return [df ? wordButton(word, (is_added ? "+" : "") + word, "") : html("span", {}, word), score, `tf ${tf}`, ""];
    }),
    ...Object.entries(others).map(([cause, score]) => [html("span", { class: "quiet" }, cause), score, "", "other"]),
  ];
  const total = parts.reduce((sum, [, score]) => sum + Math.abs(score), 0) || 1;
  return parts.flatMap(([name, score, note, kind]) => {
    const bar = html("div", { class: `bar ${score < 0 ? "negative" : kind}` });
    bar.style.width = `${(100 * Math.abs(score)) / total}%`;
    return [name, bar, html("span", { class: "number quiet" }, note), html("span", { class: "number" }, score.toFixed(3))];
  });
}

function wordButton(word, text, kind) {
  return html("button", { class: kind, dir: "auto", "aria-haspopup": "dialog", click: () => change({ word }) }, text);
}

async function showWord() {
  const word = state.get("word"), dialog = byId("word");
  if (word === shownWord) return;
  shownWord = word;
  if (!word) return dialog.close();
  const k1 = "k1" in parameters() ? setting("k1") : info.models.bm25.k1;
  byId("word-title").textContent = word;
  byId("word-body").replaceChildren(html("p", { class: "quiet" }, "Fitting…"));
  dialog.showModal();
  const parts = await ask("term", { word, k1 }).then((fit) => [wordFacts(fit), wordCharts(fit, k1)], (error) => [html("p", {}, error.message)]);
  if (word === shownWord) byId("word-body").replaceChildren(...parts);
}

function wordFacts({ cf, df, documents, pi, elite_rate, non_elite_rate, note }) {
  const classes = `About ${number(100 * pi)}% of documents are elite for it, and have it ${number(elite_rate)} times ` +
    `on average; the others have it ${number(Number(non_elite_rate.toFixed(6)))} times.`;
  return html("p", {}, `${number(cf)} occurrences in ${number(df)} of ${number(documents)} documents. `, note ?? classes);
}

const on = (id, event, listener) => byId(id).addEventListener(event, listener);
on("q", "input", () => {
  opened.clear();
  change({ q: byId("q").value, page: "" }, false);
});
for (const name of SLIDERS) on(name, "input", () => change({ [name]: byId(name).value }, false));
on("model", "change", () => change({ model: byId("model").value, k1: "", b: "", page: "" }));
on("compare", "change", () => change({ compare: byId("compare").value }));
on("syntax", "change", () => change({ syntax: byId("syntax").checked && "1", page: "" }));
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  on(id, "click", () => {
    if (byId(id).ariaDisabled === "true") return;
    change({ page: pageNumber() + step });
    scrollTo(0, 0);
  });
}
on("add-filter", "submit", (event) => {
  event.preventDefault();
  change({ where: [...new Set([...state.getAll("where"), byId("filter").value.trim()])], page: "" });
  byId("filter").value = "";
});
on("sign-in", "submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim().replace(/[^ -~]/g, "?"));
  show();
});
on("word", "close", () => !byId("word").open && state.has("word") && change({ word: "" }));
addEventListener("popstate", () => {
  clearTimeout(saving);
  state = new URLSearchParams(location.search);
  show();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input:not([type=range], [type=checkbox])")) return;
  event.preventDefault();
  byId("q").focus();
});
byId("q").value = state.get("q") ?? "";
show();
