// What differs between two results: their sources and headers, their PTX, and their machine code.
import { download } from "./csv.js";
import { button, folded, h, later, note, section } from "./dom.js";
import { counted } from "./format.js";
import { machineCodeOf, ownSpot, sourceNamed, textOf, withoutDebugSections } from "./stages.js";

const CONTEXT_LINES = 3;
const MOST_ROWS = 3000;
const PATIENCE_MS = 1500;
const QUICK_BYTES = 100_000;
const [MOST_FILES, MOST_READ_HEADERS] = [12, 300];

/** @typedef {{text: string, key: string, number?: number, isSpill?: boolean}} Line compared by its key */
/** @typedef {{result: Result, sources: Source[]}} Side */

/** @param {string} text @returns {Line[]} */
const sourceLines = (text) => text.split(/\r?\n/).map((line, index) => ({ text: line, key: line, number: index + 1 }));

/**
 * One new value renumbers every later register, so numbers do not count; nor do comments and debug lines.
 * @param {string} ptx
 */
function ptxLines(ptx) {
  return sourceLines(withoutDebugSections(ptx)).flatMap((line) => {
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
    const { number, text, isSpill } = row.line;
    return h(
      tone,
      h("td.number.faint", number),
      h("td", row.sign),
      h("td.text", text, isSpill && h("span.spill", "  spill")),
    );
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
      const opcode = key.match(/^(?:@\S+ )?([a-zA-Z][\w.:]*)(?:[ ;]|$)/)?.[1];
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

/** @param {Line[]} old @param {Line[]} now @param {string} whenSame */
const codeDiff = (old, now, whenSame) => [instructionMix(old, now), diffView(old, now, whenSame)];

/** @param {Result} result @param {Result} other */
const against = (result, other) => `against ${other.run === result.run ? other.backend : `run ${other.run}`}`;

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
  const same =
    old === now
      ? "The PTX is the same."
      : "The PTX differs only in the numbers of registers and labels, in comments or in line numbers.";
  const compare = () => (old === now ? h("p", same) : codeDiff(ptxLines(old), ptxLines(now), same));
  return section(
    `PTX ${against(result, other)}`,
    now.length > QUICK_BYTES ? later("Comparing…", async () => compare()) : compare(),
    h(
      "div.tools",
      save(result, now),
      save(other, old),
      h("span.faint", "The numbers of registers and labels are not compared."),
    ),
  );
}

/** @param {import("./stages.js").CodeRow[]} rows @param {Source[]} sources @returns {Line[]} */
const sassLines = (rows, sources) =>
  rows.flatMap((row) =>
    row.shape
      ? { text: row.text, key: row.shape, number: ownSpot(row, sources)?.line, isSpill: row.traffic === "spill" }
      : [],
  );

/**
 * @param {Side} side
 * @param {Side | null} other
 * @param {import("./stages.js").MachineCodeGetter} machine the first's
 */
export function sassSection({ result, sources }, other, machine) {
  if (!result.cubin_hash || !other?.result.cubin_hash) return null;
  const title = `SASS ${against(result, other.result)}`;
  if (other.result.code_hash === result.code_hash) return section(title, h("p", "The machine code is the same."));
  const compare = async () => {
    const { rows, problem } = await machine();
    const old = problem ? { rows: [], problem } : await machineCodeOf(other)();
    if (old.problem) return note(`The machine code differs, and cannot be shown: ${old.problem}`);
    const same = "The instructions differ only in the numbers of registers and labels, or in their timing.";
    return [
      codeDiff(sassLines(old.rows, other.sources), sassLines(rows, sources), same),
      note("Each instruction has its source line. The numbers of registers, labels and spill slots are not compared."),
    ];
  };
  return section(title, later("Comparing…", compare));
}

/**
 * The stored files that the result's source includes, however indirectly. A run stores those of all its cases together.
 * @param {Side} side
 */
async function includedBy({ result, sources }) {
  const reached = new Set(sources.filter((source) => source.path === result.source));
  for (let wave = [...reached]; wave.length && reached.size < MOST_READ_HEADERS; ) {
    const texts = await Promise.all(wave.map((source) => textOf(source.hash)));
    const named = wave.flatMap(({ path }, at) =>
      [...(texts[at] ?? "").matchAll(/^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)/gm)].flatMap(
        ([, name]) =>
          sources.find((source) => source.path === path.replace(/[^/]*$/, name)) ?? sourceNamed(sources, name) ?? [],
      ),
    );
    wave = [...new Set(named)].filter((source) => !reached.has(source));
    for (const source of wave) reached.add(source);
  }
  return reached;
}

/** @param {Source} source */
const isSuite = ({ path }) => /^[^/]*\.(ya?ml|json)$/.test(path);

/**
 * A header that no #include names plainly was forced in or computed, so then every changed one is shown.
 * @param {Side} side
 * @param {Source[]} changed
 */
async function changedHeaders(side, changed) {
  const others = changed.filter((source) => source.path !== side.result.source && !isSuite(source));
  const reached = others.length ? await includedBy(side) : new Set();
  const named = others.filter((source) => reached.has(source));
  return named.length ? named : others.filter(({ path }) => !/\.(cu|ptx|cubin)$/.test(path));
}

/** @param {Side} side @param {Side | null} other */
export async function sourceDiffSection(side, other) {
  const { result, sources } = side;
  if (!other) return null;
  const earlier = new Map(other.sources.map(({ path, hash }) => [path, hash]));
  if (typeof other.result.source_hash === "string") earlier.set(result.source ?? "", other.result.source_hash);
  const changed = other.sources.length ? sources.filter(({ path, hash }) => hash !== earlier.get(path)) : [];
  const headers = result.headers_hash === other.result.headers_hash ? [] : await changedHeaders(side, changed);
  const files = [...changed.filter(({ path }) => path === result.source && !path.endsWith(".cubin")), ...headers];
  const diffOf = async (/** @type {Source} */ { path, hash }) => {
    const [old, now] = await Promise.all([earlier.get(path), hash].map((each) => (each ? textOf(each) : "")));
    if (old === null || now === null) return note("One of the two is no longer stored, or is over 4 MiB.");
    return diffView(old ? sourceLines(old) : [], sourceLines(now), "Only the line ends differ.");
  };
  const parts = await Promise.all([
    ...files.slice(0, MOST_FILES).map(async (file) => [h("h3", file.path), await diffOf(file)]),
    files.length > MOST_FILES && note(`${counted(files.length - MOST_FILES, "more header")} changed.`),
    ...changed.filter(isSuite).map(async (file) => folded(`The suite, ${file.path}, changed`, await diffOf(file))),
  ]);
  return parts.some(Boolean) && section(`Source ${against(result, other.result)}`, parts);
}
