// The search box, and the controls of sorting, filters and the ranking.

import { byId, html, on, replace } from "./dom.js";
import { addFilter, change, endGesture, removeFilter, state } from "./state.js";

const SLIDERS = ["k1", "b"];

/** Return the settings that the sliders have before they are moved. No model in the URL means the index's own. */
const startingSettings = (overview) => overview.models[state.get("model") ?? ""] ?? overview.default.settings;

/** Return the spec of the model that the controls show. */
export function modelSpec(overview) {
  const [name, settings = ""] = (state.get("model") ?? overview.default.spec).split(":");
  const values = Object.fromEntries(settings.split(",").flatMap((pair) => (pair ? [pair.split("=")] : [])));
  for (const key of SLIDERS) if (state.has(key) && key in startingSettings(overview)) values[key] = state.get(key);
  const pairs = Object.entries(values).map((pair) => pair.join("="));
  return pairs.length ? `${name}:${pairs}` : name;
}

/** @type {(id: string, options: string[][]) => void} */
function showChoice(id, options) {
  const select = byId(id);
  if (select.dataset.options !== JSON.stringify(options)) {
    select.dataset.options = JSON.stringify(options);
    select.replaceChildren(...options.map(([value, label]) => html("option", { value }, label)));
  }
  select.value = state.get(id) ?? "";
}

/** @type {(button: string, isOpen: boolean) => void} */
function showPanel(button, isOpen) {
  byId(button).ariaExpanded = String(isOpen);
  if (button === "show-ranking") byId("ranking").hidden = !isOpen;
  else byId("facets").classList.toggle("open", isOpen);
}

export function showControls(overview) {
  const query = state.get("q") ?? "";
  if (byId("q").value !== query) byId("q").value = query;
  document.title = query ? `${query} – eliteness` : "eliteness";

  const models = Object.keys(overview.models).map((name) => [name, name]);
  showChoice("model", [["", `the index's own (${overview.default.spec})`], ...models]);
  showChoice("compare", [["", "nothing"], ...models]);
  const orders = overview.sorts.flatMap((key) => [
    [`-${key}`, `${key}, highest first`],
    [key, `${key}, lowest first`],
  ]);
  showChoice("sort", [["", "relevance"], ...orders]);
  byId("sorting").hidden = !orders.length || state.has("compare");
  for (const name of SLIDERS) {
    const start = startingSettings(overview)[name];
    byId(name).disabled = start === undefined;
    byId(name).value = state.get(name) ?? start ?? 0;
    byId(`${name}-value`).textContent = start === undefined ? "–" : (state.get(name) ?? start);
  }

  const chip = (filter) => {
    const click = () => {
      removeFilter(filter);
      byId("q").focus();
    };
    const attributes = { type: "button", class: "chip", "aria-label": `Remove ${filter}`, "data-key": filter, click };
    return html("li", {}, html("button", attributes, html("bdi", {}, filter), " ✕"));
  };
  replace("filters", state.getAll("where").map(chip));
}

on("q", "input", () => change({ q: byId("q").value, page: "" }, "typing"));
on("q", "keydown", (event) => {
  if (event.key !== "ArrowDown") return;
  event.preventDefault();
  (byId("completions").querySelector("button") ?? byId("results").querySelector("a"))?.focus();
});
on("search", "submit", (event) => {
  event.preventDefault();
  endGesture();
  change({ q: byId("q").value });
});
for (const name of SLIDERS) on(name, "input", () => change({ [name]: byId(name).value }, name));
on("model", "change", () => change({ model: byId("model").value, k1: "", b: "", page: "" }));
for (const id of ["compare", "sort"]) on(id, "change", () => change({ [id]: byId(id).value, page: "" }));
for (const id of ["show-ranking", "show-filters"])
  on(id, "click", () => showPanel(id, byId(id).ariaExpanded !== "true"));
on("add-filter", "submit", (event) => {
  event.preventDefault();
  if (byId("filter").value.trim()) addFilter(byId("filter").value.trim());
  byId("filter").value = "";
});
addEventListener("keydown", (event) => {
  const isTyping = /** @type {Element} */ (event.target).matches("input:not([type=range])");
  if (event.key !== "/" || isTyping || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  byId("q").select();
  byId("q").focus();
});
showPanel(
  "show-ranking",
  ["model", "compare", ...SLIDERS].some((name) => state.has(name)),
);
