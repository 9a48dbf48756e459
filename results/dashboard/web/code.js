// A result's source, with the register pressure beside each line.
import { NeedsToken, view } from "./data.js";
import { bar, folded, h, note, section } from "./dom.js";

const MOST_LINES = 5000;

/** @param {string} hash @returns {Promise<string | null>} null if it is too large, or no longer stored */
export const textOf = (hash) =>
  view(["text", hash]).then(
    (answer) => answer.text,
    (error) => (error instanceof NeedsToken ? Promise.reject(error) : null),
  );

/**
 * The compiler spells a path from its own folder, so the ends decide.
 * @param {string} a
 * @param {string} b
 */
function samePath(a, b) {
  const [first, second] = [a, b].map((path) => `/${path.replace(/^(\.*\/)+/, "")}`);
  return first.endsWith(second) || second.endsWith(first);
}

/**
 * @param {string} text
 * @param {Record<string, number>} live by line
 * @param {number} peak
 * @param {Figure | undefined} faulty a line
 */
function listing(text, live, peak, faulty) {
  const all = text.replace(/\r?\n$/, "").split(/\r?\n/);
  const hottest = faulty ?? Number(Object.keys(live).find((line) => live[line] === peak) ?? 1);
  const start = Math.max(Math.min(hottest - MOST_LINES / 2, all.length - MOST_LINES), 0);
  const rows = all.slice(start, start + MOST_LINES).map((line, index) => {
    const number = start + index + 1;
    const count = live[number];
    const tone = number === faulty ? "tr.removed" : count && count === peak ? "tr.peak" : "tr";
    return h(
      tone,
      h("td.number", count),
      h("td.gauge", count > 0 && bar(count / peak)),
      h("td.number.faint", number),
      h("td.text", line),
    );
  });
  const box = h("div.card.listing", { tabindex: 0 }, h("table", h("tbody", rows)));
  // It can scroll only once it is in the page.
  const seen = new ResizeObserver(() => {
    if (!box.clientHeight) return;
    box.scrollTop = (rows[hottest - start - 1]?.offsetTop ?? 0) - box.clientHeight / 2;
    seen.disconnect();
  });
  seen.observe(box);
  return [box, all.length > MOST_LINES && note(`Lines ${start + 1} to ${start + MOST_LINES} of ${all.length}.`)];
}

/** @param {Result} result @param {Source[]} sources */
export async function sourceSection(result, sources) {
  /** @type {Pressure} */
  const pressure = result.ptx_hash
    ? await view(["pressure", result.run, result.position]).catch((error) => ({ problem: error.message }))
    : {};
  const files = Object.entries(pressure.files ?? {});
  const isMain = (/** @type {Source} */ source) => source.path === result.source;
  const liveIn = (/** @type {Source} */ { path }) => files.find(([name]) => name && samePath(name, path))?.[1];
  const wanted = sources.filter((source) => isMain(source) || liveIn(source)).sort((a, b) => +isMain(b) - +isMain(a));
  const bare = pressure.files?.[""];
  const shown = [
    ...(bare && result.ptx_hash
      ? [{ path: "The PTX, which has no source lines", hash: result.ptx_hash, live: bare }]
      : []),
    ...wanted.map((source) => ({ ...source, live: liveIn(source) ?? {} })),
  ].slice(0, 12);
  if (!shown.length) return null;
  const listings = await Promise.all(
    shown.map(async ({ path, hash, live }, index) => {
      const text = await textOf(hash);
      const body =
        text === null
          ? note("It is not stored, or is over 4 MiB.")
          : listing(text, live, pressure.peak ?? 0, path === result.source ? result.fault?.line : null);
      return index ? folded(path, body) : [h("h3", path), body];
    }),
  );
  const method = `Registers live at each line, peaking at ~${pressure.peak}: an estimate from the PTX. ptxas schedules anew and keeps some for itself.`;
  return section(
    pressure.files ? "Register pressure" : "Source",
    pressure.files && note(method),
    pressure.problem && note(`No register pressure: ${pressure.problem}`),
    listings,
  );
}
