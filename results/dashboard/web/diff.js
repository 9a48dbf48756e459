// What differs between two results' PTX, and between their sources.
import { textOf } from "./code.js";
import { download } from "./csv.js";
import { button, h, note, section } from "./dom.js";
import { counted } from "./format.js";

const CONTEXT_LINES = 3;
const MOST_ROWS = 3000;
const PATIENCE_MS = 1500;

/** @typedef {{text: string, key: string, number: number}} Line compared by its key */

/** @param {string} text @returns {Line[]} */
const sourceLines = (text) => text.split(/\r?\n/).map((line, index) => ({ text: line, key: line, number: index + 1 }));

/**
 * One new value renumbers every later register, so numbers do not count; nor do comments and debug lines.
 * @param {string} ptx
 */
function ptxLines(ptx) {
  const code = ptx.replace(/^\s*\.section\s+\.debug[^}]*\}/gm, (section) => section.replace(/[^\n]/g, ""));
  return sourceLines(code).flatMap((line) => {
    const key = line.text
      .replace(/\/\/.*/, "")
      .replace(/(%[a-z]+|\$?L_+(?:BB|tmp)?)\d[\d_]*/g, "$1")
      .replace(/\s+/g, " ")
      .trim();
    return key && !/^\.(loc|file) /.test(key) ? [{ ...line, key }] : [];
  });
}

/**
 * @param {Line[]} old
 * @param {Line[]} now
 * @returns {{sign: string, line: Line}[] | null} null if it takes too long
 */
function align(old, now) {
  const deadline = performance.now() + PATIENCE_MS;
  let calls = 0;
  const comparator = (/** @type {string} */ a, /** @type {string} */ b) => {
    if (++calls % 4096 === 0 && performance.now() > deadline) throw new RangeError();
    return a === b;
  };
  const keys = (/** @type {Line[]} */ lines) => lines.map((line) => line.key);
  let [from, to] = [0, 0];
  try {
    return Diff.diffArrays(keys(old), keys(now), { comparator }).flatMap(({ count, added, removed }) => {
      const lines = removed ? old.slice(from, from + count) : now.slice(to, to + count);
      from += added ? 0 : count;
      to += removed ? 0 : count;
      return lines.map((line) => ({ sign: added ? "+" : removed ? "−" : "", line }));
    });
  } catch (error) {
    if (error instanceof RangeError) return null;
    throw error;
  }
}

/**
 * @param {Line[]} old
 * @param {Line[]} now
 * @param {string} whenSame
 */
function diffView(old, now, whenSame) {
  if (typeof Diff === "undefined")
    return note(
      "No comparison: this kfarm was built without jsdiff. Its manual's page on installing says how to add it.",
    );
  const rows = align(old, now);
  if (!rows) return note("They differ too much to be aligned here.");
  const count = (/** @type {string} */ sign) => rows.filter((row) => row.sign === sign).length;
  if (count("") === rows.length) return h("p", whenSame);
  const near = rows.map((_, at) =>
    rows.slice(Math.max(at - CONTEXT_LINES, 0), at + CONTEXT_LINES + 1).some((row) => row.sign),
  );
  const kept = rows.flatMap((row, at) => (near[at] ? [row] : near[at - 1] ? [null] : []));
  const lines = kept.slice(0, MOST_ROWS).map((row) => {
    if (!row) return h("tr.gap", h("td", { colspan: 3 }, "⋯"));
    const tone = { "+": "tr.added", "−": "tr.removed" }[row.sign] ?? "tr";
    return h(tone, h("td.number.faint", row.line.number), h("td", row.sign), h("td.text", row.line.text));
  });
  return [
    note(
      `${counted(count("+"), "line")} added, ${count("−")} removed${kept.length > MOST_ROWS ? `; the first ${MOST_ROWS} rows are shown` : ""}.`,
    ),
    h("div.card.listing", { tabindex: 0 }, h("table", h("tbody", lines))),
  ];
}

/**
 * The instructions whose number changed most.
 * @param {Line[]} old
 * @param {Line[]} now
 */
function instructionMix(old, now) {
  /** @type {Map<string, number[]>} */
  const counts = new Map();
  [old, now].forEach((lines, side) => {
    for (const { key } of lines) {
      const opcode = key.match(/^(?:@\S+ )?([a-z][\w.:]*)[ ;]/)?.[1];
      if (opcode && !counts.has(opcode)) counts.set(opcode, [0, 0]);
      if (opcode) (counts.get(opcode) ?? [])[side]++;
    }
  });
  const moved = [...counts]
    .filter(([, [a, b]]) => a !== b)
    .sort(([, [a, b]], [, [c, d]]) => Math.abs(d - c) - Math.abs(b - a));
  return (
    moved.length > 0 &&
    h(
      "p.chips",
      moved.slice(0, 12).map(([opcode, [a, b]]) => h("span.chip", h("code", opcode), ` ${a} → ${b}`)),
    )
  );
}

/** @param {Result} result @param {Result | null} other */
export async function ptxSection(result, other) {
  const [now, old] = await Promise.all([result, other].map((item) => (item?.ptx_hash ? textOf(item.ptx_hash) : null)));
  if (now === null) return result.ptx_hash && section("PTX", note("It is no longer stored, or is over 4 MiB."));
  const save = (/** @type {Result} */ item, /** @type {string} */ text) =>
    button(`Download ${item === result ? "this" : "the other"} PTX`, () =>
      download(`${item.case}-${item.run}-${item.position}.ptx`, text),
    );
  if (!other || old === null)
    return section("PTX", note("There is no earlier PTX to compare it with."), h("div.tools", save(result, now)));
  const [before, after] = [ptxLines(old), ptxLines(now)];
  const same =
    old === now
      ? "The PTX is the same."
      : "The PTX differs only in the numbers of registers and labels, in comments or in line numbers.";
  return section(
    other.run === result.run ? `PTX against ${other.backend}` : `PTX against run ${other.run}`,
    instructionMix(before, after),
    diffView(before, after, same),
    h(
      "div.tools",
      save(result, now),
      save(other, old),
      h("span.faint", "The numbers of registers and labels are not compared."),
    ),
  );
}

/** @param {Result} result @param {Result | null} other */
export async function sourceDiffSection(result, other) {
  const hashes = [other?.source_hash, result.source_hash].filter((hash) => typeof hash === "string").map(String);
  if (!other || hashes.length < 2 || hashes[0] === hashes[1]) return null;
  const [old, now] = await Promise.all(hashes.map(textOf));
  if (old === null || now === null) return null;
  return section(
    `Source against run ${other.run}`,
    diffView(sourceLines(old), sourceLines(now), "Only the line ends differ."),
  );
}
