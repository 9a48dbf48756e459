// A list of code of any length. Only the rows near the visible ones are in the page.
import { fill, h } from "./dom.js";

/** In pixels, as in style.css. */
const ROW_HEIGHT = 18;
const SPARE_ROWS = 150;

/**
 * @typedef {object} Listing
 * @property {HTMLElement} element
 * @property {(reveal?: number) => void} draw anew; the row `reveal` is brought into view
 */

/**
 * @param {string} label
 * @param {string[]} headings
 * @param {() => number} count
 * @param {(index: number) => HTMLElement} rowAt
 * @param {(index: number) => void} choose by a click, or by an arrow key
 * @returns {Listing}
 */
export function listing(label, headings, count, rowAt, choose) {
  const [body, above, below] = [h("tbody"), h("td"), h("td")];
  const head = h(
    "thead",
    h(
      "tr",
      headings.map((heading) => h("th", heading)),
    ),
  );
  const element = h(
    "div.card.listing.long",
    { tabindex: 0, role: "group", "aria-label": label },
    h("table", head, h("tbody.spacer", h("tr", above)), body, h("tbody.spacer", h("tr", below))),
  );
  let [first, end, cursor, pending] = [0, 0, 0, false];
  const visibleRows = () => Math.floor(element.clientHeight / ROW_HEIGHT) - 2;
  const topRow = () => Math.floor(element.scrollTop / ROW_HEIGHT);

  /** @param {number} top */
  function fillAround(top) {
    first = Math.max(Math.min(top, count()) - SPARE_ROWS, 0);
    end = Math.min(top + visibleRows() + SPARE_ROWS, count());
    above.style.height = `${first * ROW_HEIGHT}px`;
    below.style.height = `${(count() - end) * ROW_HEIGHT}px`;
    fill(
      body,
      Array.from({ length: end - first }, (_, index) => rowAt(first + index)),
    );
  }

  /** @param {number} [reveal] */
  function draw(reveal = -1) {
    // What follows a row must be in view too, unless the reader has just pointed at it.
    const reach = reveal === cursor ? visibleRows() : visibleRows() / 2;
    if (reveal >= 0) [cursor, pending] = [reveal, true];
    const isSeen = cursor >= topRow() && cursor < topRow() + reach;
    const top = pending && !isSeen ? Math.max(cursor - Math.floor(visibleRows() / 4), 0) : topRow();
    fillAround(top);
    if (pending && !isSeen) element.scrollTop = top * ROW_HEIGHT;
    pending &&= !element.clientHeight;
  }

  element.addEventListener("scroll", () => {
    if (first > Math.max(topRow() - 20, 0) || end < Math.min(topRow() + visibleRows() + 20, count())) draw();
  });
  body.addEventListener("click", (event) => {
    const row = /** @type {HTMLElement} */ (event.target).closest("tr");
    if (!row || !getSelection()?.isCollapsed) return;
    cursor = first + row.sectionRowIndex;
    choose(cursor);
  });
  element.addEventListener("keydown", (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step || cursor + step < 0 || cursor + step >= count()) return;
    event.preventDefault();
    cursor += step;
    choose(cursor);
  });
  // It can scroll only once it is in the page.
  new ResizeObserver(() => element.clientHeight && draw()).observe(element);
  return { element, draw };
}
