// Everything on the page is made here. Strings become text nodes, so no document or query is ever read as markup.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/gu;

/** @param {any[]} children Lists are flattened, and what is false or missing is left out. */
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/**
 * @template {Element} T
 * @param {T} node
 * @param {Attributes} attributes A function listens for the event of that name.
 * @param {any[]} children
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined && value !== null && value !== false) node.setAttribute(name, String(value));
  }
  node.append(...present(children));
  return node;
}

/** @type {(tag: string, attributes: Attributes, ...children: any[]) => HTMLElement} */
export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: any[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(id: string) => any} */
export const byId = (id) => document.getElementById(id);

/** @type {(id: string, event: string, listener: (event: any) => unknown) => void} */
export const on = (id, event, listener) => byId(id).addEventListener(event, listener);

/**
 * Give an element new children. If the keyboard's focus was in it, it goes to the new child with the same data-key.
 * @type {(id: string, ...children: any[]) => void}
 */
export function replace(id, ...children) {
  const parent = byId(id);
  const key = parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  parent.replaceChildren(...present(children));
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** @param {number} value */
export const number = (value) =>
  value.toLocaleString("en", { maximumSignificantDigits: Number.isInteger(value) ? 21 : 3 });

/** @type {(count: number, noun: string, plural?: string) => string} */
export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;

/**
 * Return the direction of most of a text's letters. The browser's own guess goes by the first letter alone.
 * @param {string} text
 */
export function direction(text) {
  const start = text.slice(0, 2000);
  return 2 * (start.match(RIGHT_TO_LEFT)?.length ?? 0) > (start.match(/\p{L}/gu)?.length ?? 0) ? "rtl" : "ltr";
}

/** @type {(tag: string, kind: string, parts: [string, boolean][]) => HTMLElement} */
export const marked = (tag, kind, parts) =>
  html(
    tag,
    { class: kind, dir: direction(parts.map(([text]) => text).join("")) },
    parts.map(([text, isMatch]) => (isMatch ? html("mark", {}, text) : text)),
  );
