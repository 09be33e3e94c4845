// A word's 2-Poisson fit.

import { ask } from "./api.js";
import { wordCharts } from "./charts.js";
import { byId, counted, html, number, on, replace } from "./dom.js";
import { change, state } from "./state.js";

const ASSUMPTION =
  "The 2-Poisson model assumes that a document is either about a word (elite for it) or not, and that within each " +
  "class the word occurs at random, at one rate. It ignores the documents' lengths.";
let loading = new AbortController();

export function wordButton(word, isAdded, kind) {
  const attributes = { type: "button", class: kind, dir: "auto", "aria-haspopup": "dialog", "data-key": word };
  return html("button", { ...attributes, click: () => change({ word }) }, isAdded ? `+${word}` : word);
}

/** Show the word that the URL names, or close its dialog. */
export async function showWord() {
  const [word, dialog] = [state.get("word"), byId("word")];
  loading.abort();
  loading = new AbortController();
  if (!word) return dialog.close();
  const { signal } = loading;
  const k1 = byId("k1").disabled ? "1.5" : byId("k1").value;
  if (!dialog.open) {
    replace("word-body", html("p", { class: "quiet" }, "Fitting…"));
    dialog.showModal();
  }
  replace("word-title", word);
  try {
    const fit = await ask(`term?${new URLSearchParams({ word, k1 })}`, undefined, signal);
    const counts = `${counted(fit.cf, "occurrence")} in ${number(fit.df)} of ${counted(fit.documents, "document")}. `;
    replace(
      "word-body",
      html("p", {}, counts, fit.caveat ?? fit.note ?? classes(fit)),
      !fit.caveat && [html("p", { class: "quiet" }, ASSUMPTION), wordCharts(fit, k1)],
    );
  } catch (error) {
    if (!signal.aborted) replace("word-body", html("p", { role: "alert" }, /** @type {Error} */ (error).message));
  }
}

const classes = ({ pi, elite_rate, non_elite_rate }) =>
  `About ${number(100 * pi)}% of documents are elite for it, and have it ${number(elite_rate)} times on average; ` +
  `the others have it ${number(Number(non_elite_rate.toFixed(6)))} times.`;

on("word", "close", () => !byId("word").open && state.has("word") && change({ word: "" }));
