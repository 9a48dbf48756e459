// Builds elements. Text only ever becomes a text node, so no name or message can turn into markup.

/**
 * @param {string} name a tag, with its classes after dots
 * @param {Record<string, unknown> | Child} [first] attributes and `on...` handlers, or the first child
 * @param {Child[]} children
 * @returns {HTMLElement}
 */
export function h(name, first, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  const hasAttributes = first?.constructor === Object;
  if (classes.length) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(hasAttributes ? /** @type {Row} */ (first) : {})) {
    if (typeof value === "function") element.addEventListener(key.slice(2), /** @type {EventListener} */ (value));
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : String(value));
  }
  append(element, hasAttributes ? children : [/** @type {Child} */ (first), children]);
  return element;
}

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) for (const item of child) append(parent, item);
  else if (child instanceof Node) parent.append(child);
  else if (child || child === 0) parent.append(String(child));
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  append(parent, children);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {Element[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  element.append(...children);
  return element;
}

/** @param {string} href @param {Child[]} children */
export const link = (href, ...children) => h("a", { href }, children);

/** @param {string} label @param {() => void} onclick */
export const button = (label, onclick) => h("button", { type: "button", onclick }, label);

/** @param {Child} title @param {Child[]} children */
export const section = (title, ...children) => h("section", h("h2", title), children);

/** @param {Child[]} children */
export const note = (...children) => h("p.faint", children);

/**
 * A note in the page's own words, with commands between backquotes.
 * @param {string} text
 */
export const advice = (text) => note(text.split("`").map((part, index) => (index % 2 ? h("code", part) : part)));

/** @param {string} summary @param {Child[]} children */
export const folded = (summary, ...children) => h("details", h("summary", summary), children);

/**
 * What takes long to make, and is filled in once the rest of the page is drawn.
 * @param {string} meanwhile
 * @param {() => Promise<Child>} make
 */
export function later(meanwhile, make) {
  const box = h("div", { "aria-busy": "true" }, note(meanwhile));
  const seen = new ResizeObserver(() => {
    if (!box.isConnected) return;
    seen.disconnect();
    setTimeout(async () => {
      fill(box, await make().catch((error) => note(error.message)));
      box.removeAttribute("aria-busy");
    });
  });
  seen.observe(box);
  return box;
}

/**
 * The items that are there, with dots between.
 * @param {Child[]} items
 * @returns {Child}
 */
export const dotted = (items) => items.filter(Boolean).map((item, index) => [index > 0 && " · ", item]);

/** @param {[string, Child][]} pairs those without a value are left out */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    known.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

/**
 * @param {string} label
 * @param {Child} value
 * @param {Child} [detail]
 */
export const tile = (label, value, detail) =>
  h("div.tile", h("span.faint", label), h("strong", value), h("span", detail));

/**
 * A bar of `fraction` of its cell's width.
 * @param {number} fraction
 */
export function bar(fraction) {
  const filled = h("span");
  filled.style.width = `${100 * Math.min(Math.max(fraction, 0), 1)}%`;
  return h("span.bar", filled);
}

/**
 * @param {string} label
 * @param {[string, string][]} choices values with their labels
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function menu(label, choices, chosen, choose) {
  const options = choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  const onchange = (/** @type {Event} */ event) => choose(/** @type {HTMLSelectElement} */ (event.target).value);
  return h(
    "label",
    h("span.faint", label),
    h("select", { onchange, id: `menu-${label.replace(/\W/g, "-")}` }, options),
  );
}

/**
 * A line that may break only at blanks: a flag would otherwise break after its dash.
 * @param {string} text
 */
export const unbroken = (text) =>
  text.split(/( )/).map((word) => (word.length < 40 && word.includes("-") ? h("span.whole", word) : word));

/**
 * Text with a button that copies it.
 * @param {string} text
 */
export function copyable(text) {
  const code = h("code", unbroken(text));
  const copy = button("Copy", async () => {
    getSelection()?.selectAllChildren(code);
    // Pages that come over plain HTTP from another host have no clipboard; the selection is then there to copy.
    const copied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    copy.textContent = copied ? "Copied" : "Press Ctrl+C";
  });
  return h("div.copyable", code, copy);
}
