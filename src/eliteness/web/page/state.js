// The URL is the state. Controls change it, and the views are drawn from it.

// Keys that are typed with no longer pause than this make one entry in the history.
const PAUSE_MILLISECONDS = 1500;
// Browsers limit how often the URL may change.
const SAVE_MILLISECONDS = 150;

export let state = new URLSearchParams(location.search);
/** @type {(changed: string[]) => void} */
let redraw = () => {};
let saving = 0;
let lastGesture = { name: "", time: 0 };

/** @param {typeof redraw} listener It is told which parameters have changed. */
export function onChange(listener) {
  redraw = listener;
}

/** Make the next change a new entry in the history. */
export function endGesture() {
  lastGesture = { name: "", time: 0 };
}

/**
 * @param {Record<string, string | number | string[]>} changes An empty value removes its parameter.
 * @param {string} [gesture] Changes by one gesture, such as typing or sliding, share an entry in the history.
 */
export function change(changes, gesture = "") {
  const save = () => history.replaceState(null, "", `?${state}`);
  const goesOn = gesture && gesture === lastGesture.name && Date.now() - lastGesture.time < PAUSE_MILLISECONDS;
  clearTimeout(saving);
  if (!goesOn) save();
  const before = String(state);
  for (const [name, values] of Object.entries(changes)) {
    state.delete(name);
    for (const value of [values].flat()) if (value) state.append(name, String(value));
  }
  if (goesOn) saving = setTimeout(save, SAVE_MILLISECONDS);
  else if (String(state) !== before) history.pushState(null, "", `?${state}`);
  lastGesture = { name: gesture, time: Date.now() };
  redraw(Object.keys(changes));
}

/** @param {string} filter */
export const addFilter = (filter) => change({ where: [...new Set([...state.getAll("where"), filter])], page: "" });

/** @param {string} filter */
export const removeFilter = (filter) =>
  change({ where: state.getAll("where").filter((other) => other !== filter), page: "" });

addEventListener("popstate", () => {
  clearTimeout(saving);
  endGesture();
  const before = state;
  state = new URLSearchParams(location.search);
  const names = new Set([...before.keys(), ...state.keys()]);
  redraw([...names].filter((name) => String(before.getAll(name)) !== String(state.getAll(name))));
});
