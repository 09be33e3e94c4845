// Keeps the page in step with its URL and with the server, which may commit, stop, hang or want a token.

import { ask, NeedsToken, Unreachable, useToken } from "./api.js";
import { modelSpec, showControls } from "./controls.js";
import { byId, counted, on } from "./dom.js";
import { showReader } from "./reader.js";
import { clearResults, showResults } from "./results.js";
import { onChange, state } from "./state.js";
import { showWord } from "./word.js";

const POLL_MILLISECONDS = 1500;
const SLOW_MILLISECONDS = 300;
const DIALOGS = ["open", "side", "word"];

/** @type {any} What the server says of the commit that is shown. */
let overview;
/** @type {AbortController | undefined} The search that is under way. */
let searching;
let isOutOfDate = true;

const query = () => ({ q: state.get("q") ?? "", where: state.getAll("where"), model: modelSpec(overview) });

function showDialogs() {
  showReader(state.has("side") && state.has("compare") ? { ...query(), model: state.get("compare") } : query());
  showWord();
}

function showOverview(newest) {
  const wasHidden = byId("application").hidden;
  overview = newest;
  byId("size").textContent = counted(overview.documents, "document");
  byId("application").hidden = false;
  byId("sign-in").hidden = true;
  byId("connection").textContent = "";
  showControls(overview);
  if (wasHidden) byId("q").focus();
}

async function search() {
  searching?.abort();
  const current = new AbortController();
  searching = current;
  isOutOfDate = true;
  const waiting = setTimeout(() => {
    document.body.classList.add("waiting");
    byId("status").textContent = "Searching…";
  }, SLOW_MILLISECONDS);
  try {
    if (overview) showControls(overview);
    else showOverview(await ask("page/overview", undefined, current.signal));
    const page = Math.min(Math.max(Number.parseInt(state.get("page") ?? "", 10) || 1, 1), 1e9);
    const request = { ...query(), page, sort: state.get("sort"), compare: state.get("compare") };
    const found = await ask("page/results", request, current.signal);
    showOverview(found.overview);
    showResults(found);
    showDialogs();
    byId("error").textContent = "";
    isOutOfDate = false;
  } catch (error) {
    if (current.signal.aborted) return;
    clearResults();
    showFailure(error);
  } finally {
    clearTimeout(waiting);
    if (searching === current) {
      searching = undefined;
      document.body.classList.remove("waiting");
    }
  }
}

function showFailure(error) {
  const [isUnreachable, needsToken] = [error instanceof Unreachable, error instanceof NeedsToken];
  isOutOfDate = isUnreachable || needsToken; // Any other request would only be refused again.
  for (const id of ["error", "connection"]) byId(id).textContent = "";
  if (isUnreachable) byId("connection").textContent = `${error.message} Trying again…`;
  else if (!needsToken) byId(overview ? "error" : "connection").textContent = error.message;
  else {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    byId("application").hidden = true;
    byId("sign-in").hidden = false;
    byId("refusal").textContent = error.message;
    byId("token").focus();
    byId("token").select();
  }
}

/** Search again if the index has changed or the server is back. A hidden tab asks nothing. */
async function poll() {
  if (!document.hidden && !searching && byId("sign-in").hidden) {
    try {
      const newest = await ask("page/overview");
      if (!searching && (isOutOfDate || newest.commit !== overview?.commit)) {
        showOverview(newest);
        await search();
      }
    } catch (error) {
      if (!searching) showFailure(error);
    }
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

onChange((changed) => {
  if (!overview || changed.some((name) => !DIALOGS.includes(name))) search();
  else if (changed.every((name) => name === "word")) showWord();
  else showDialogs();
});
on("sign-in", "submit", (event) => {
  event.preventDefault();
  useToken(byId("token").value);
  byId("refusal").textContent = "";
  search();
});
search().then(() => setTimeout(poll, POLL_MILLISECONDS));
