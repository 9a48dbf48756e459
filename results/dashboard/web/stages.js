// A result's code at each stage of its build, as rows that know their source lines.
import { NeedsToken, view } from "./data.js";

/**
 * A line of a file. The file is a stored source's path where it is one.
 * @typedef {{file: string, line: number}} Spot
 *
 * A line of PTX or machine code. Its `spots` are its source line, then each call that it was inlined into.
 * @typedef {{text: string, spots: Spot[], ptxLine: number, offset?: number, traffic?: string | null, shape?: string}} CodeRow
 */

/** @param {string} hash @returns {Promise<string | null>} null if it is too large, or no longer stored */
export const textOf = (hash) =>
  view(["text", hash]).then(
    (answer) => answer.text,
    (error) => (error instanceof NeedsToken ? Promise.reject(error) : null),
  );

/** @param {string} text */
export const linesIn = (text) => text.replace(/\r?\n$/, "").split(/\r?\n/);

/** @param {string} path */
const partsOf = (path) => path.split("/").filter((part) => part && part !== "." && part !== "..");

/**
 * A compiler spells a path from a folder of its own, so the ends decide. The longest match wins.
 * @param {Source[]} sources
 * @param {string} name
 */
export function sourceNamed(sources, name) {
  const spelled = `/${partsOf(name).join("/")}`;
  const own = (/** @type {Source} */ source) => `/${partsOf(source.path).join("/")}`;
  const longest = sources
    .filter((source) => spelled.endsWith(own(source)))
    .sort((a, b) => own(b).length - own(a).length);
  return longest[0] ?? sources.find((source) => own(source).endsWith(spelled));
}

/** @param {Source[]} sources @param {string} name */
const fileOf = (sources, name) => (name && sourceNamed(sources, name)?.path) || name;

/** @param {string} ptx @returns {string} with as many lines */
export const withoutDebugSections = (ptx) =>
  ptx.replace(/^[ \t]*\.section\s+\.debug[^}]*\}/gm, (section) => section.replace(/[^\n]/g, ""));

const LOC = /^\s*\.loc\s+(\d+)\s+(\d+)\s+(\d+)(?:.*inlined_at\s+(\d+)\s+(\d+)\s+(\d+))?/;

/**
 * The kernel and the functions beside it, without other kernels, blank lines, comments and what only names lines.
 * @param {string} ptx
 * @param {unknown} symbol
 * @param {Source[]} sources
 * @returns {CodeRow[]}
 */
export function ptxRows(ptx, symbol, sources) {
  const named = [...ptx.matchAll(/^[ \t]*\.file\s+(\d+)\s+"([^"]*)"/gm)];
  const files = new Map(named.map(([, number, name]) => [number, fileOf(sources, name)]));
  /** @type {Map<string, Spot[]>} */
  const known = new Map();
  let [spots, isWanted] = [/** @type {Spot[]} */ ([]), true];
  return linesIn(withoutDebugSections(ptx)).flatMap((line, index) => {
    const loc = LOC.exec(line);
    const start = /^[^/]*\.(?:entry\s+([\w$]+)|func\b)/.exec(line);
    if (start) [spots, isWanted] = [[], !start[1] || !symbol || start[1] === symbol];
    if (loc) {
      const outer = loc[4]
        ? (known.get(loc.slice(4).join()) ?? [{ file: files.get(loc[4]) ?? "", line: +loc[5] }])
        : [];
      spots = [{ file: files.get(loc[1]) ?? "", line: +loc[2] }, ...outer];
      known.set(loc.slice(1, 4).join(), spots);
    }
    if (loc || !isWanted || /^\s*(\/\/|\.file\s|$)/.test(line)) return [];
    const isInstruction = !/^\s*(\.|[\w$]+:\s*$|[{}]\s*(\/\/|$))/.test(line);
    return {
      text: line.replace(/^\s+/, "  ").replace(/\s*\t\s*/g, " "),
      spots: isInstruction ? spots : [],
      ptxLine: index + 1,
    };
  });
}

/**
 * @param {Result} result
 * @param {Source[]} sources
 * @returns {Promise<{rows: CodeRow[], problem?: string}>} a label is a row without an offset
 */
async function readMachineCode(result, sources) {
  if (!result.cubin_hash) return { rows: [] };
  /** @type {MachineCode} */
  const code = await view(["sass", result.run, result.position]).catch((error) =>
    error instanceof NeedsToken ? Promise.reject(error) : { problem: error.message },
  );
  if (code.problem) return { rows: [], problem: code.problem };
  const files = code.files.map((name) => fileOf(sources, name));
  const places = code.places.map((chain) => chain.map(([file, line]) => ({ file: files[file], line })));
  /** @type {CodeRow[]} */
  const rows = [];
  for (const [offset, text, place, ptxLine, traffic, label, shape] of code.instructions) {
    if (label) rows.push({ text: `${label}:`, spots: [], ptxLine: 0 });
    rows.push({ text, spots: places[place], ptxLine, offset, traffic, shape: code.shapes[shape] });
  }
  return { rows };
}

/** @typedef {() => ReturnType<typeof readMachineCode>} MachineCodeGetter */

/**
 * It is read when it is first asked for, and only once.
 * @param {{result: Result, sources: Source[]}} side
 * @returns {MachineCodeGetter}
 */
export function machineCodeOf({ result, sources }) {
  /** @type {ReturnType<MachineCodeGetter> | undefined} */
  let read;
  return () => {
    read ??= readMachineCode(result, sources);
    return read;
  };
}

/** @param {CodeRow} row @param {Source[]} sources @returns {Spot | undefined} its innermost line that the user wrote */
export const ownSpot = (row, sources) =>
  row.spots.find((spot) => sources.some((source) => source.path === spot.file)) ?? row.spots.at(-1);
