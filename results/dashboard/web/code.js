// A result's source, PTX and machine code side by side. Choosing a line in one marks its lines in the others.
import { view } from "./data.js";
import { button, dotted, fill, h, later, menu, note, section } from "./dom.js";
import { counted } from "./format.js";
import { remember } from "./links.js";
import { listing } from "./listing.js";
import { linesIn, ownSpot, ptxRows, sourceNamed, textOf } from "./stages.js";

/** The page does not wait for the machine code of a longer kernel. */
const QUICK_CODE_BYTES = 64 << 10;

/**
 * @typedef {import("./stages.js").CodeRow} CodeRow
 * @typedef {import("./stages.js").Spot} Spot
 * @typedef {{spot?: Spot, ptxLine?: number}} Choice
 *
 * @typedef {object} Code what the three listings share
 * @property {Result} result
 * @property {Source[]} sources
 * @property {Pressure} pressure
 * @property {CodeRow[]} ptx
 * @property {CodeRow[]} sass
 * @property {Choice} choice
 * @property {(choice: Choice, row?: CodeRow) => Promise<void>} choose
 */

/** @param {CodeRow} row @param {Spot | undefined} spot */
const comesFrom = (row, spot) => !!spot && row.spots.some(({ file, line }) => line === spot.line && file === spot.file);

/** @param {CodeRow} row @param {Choice} choice */
const toneOf = (row, { spot, ptxLine }) =>
  ptxLine && row.ptxLine === ptxLine ? "tr.chosen.exact" : comesFrom(row, spot) ? "tr.chosen" : "tr";

/** @param {Code} code @param {string} file @returns {Record<string, number>} */
const liveIn = ({ pressure, sources }, file) =>
  Object.entries(pressure.files ?? {}).find(([name]) => (name && sourceNamed(sources, name)?.path) === file)?.[1] ?? {};

/** @param {number | undefined} live @param {Pressure} pressure */
function gauge(live, { peak }) {
  const cell = h(live && live === peak ? "td.gauge.peak" : "td.gauge", live || "");
  cell.style.setProperty("--share", `${(100 * (live ?? 0)) / (peak || 1)}%`);
  return cell;
}

/**
 * How many instructions and spills each line of a file has, with those of what it calls.
 * @param {CodeRow[]} sass
 * @param {string} file
 */
function countsIn(sass, file) {
  /** @type {Map<number, {all: number, spills: number}>} */
  const counts = new Map();
  for (const { spots, traffic } of sass) {
    spots.forEach((spot, at) => {
      if (spot.file !== file || spots.findIndex((other) => other.line === spot.line && other.file === file) < at)
        return;
      const count = counts.get(spot.line) ?? { all: 0, spills: 0 };
      count.all++;
      count.spills += Number(traffic === "spill");
      counts.set(spot.line, count);
    });
  }
  return counts;
}

/** @param {Child} title @param {Child} tools @param {HTMLElement} element */
const pane = (title, tools, element) => h("div.pane", h("div.caption", h("h3", title), tools), element);

/** @param {Code} code @param {Source[]} files */
function sourcePane(code, files) {
  const { result, pressure, sass } = code;
  let shown = { file: "", lines: [""], live: liveIn(code, ""), counts: countsIn([], "") };
  const tools = h("span");
  const rowAt = (/** @type {number} */ index) => {
    const [line, { spot }] = [index + 1, code.choice];
    const { all = 0, spills = 0 } = shown.counts.get(line) ?? {};
    const isFaulty = shown.file === result.source && line === result.fault?.line;
    return h(
      `tr${spot?.file === shown.file && spot.line === line ? ".chosen.exact" : ""}${isFaulty ? ".removed" : ""}`,
      h("td.number.faint", line),
      pressure.files && gauge(shown.live[line], pressure),
      sass.length > 0 &&
        h("td.number", spills > 0 && h("span.spill", { title: counted(spills, "spill") }, "▼"), all || ""),
      h("td.text", shown.lines[index]),
    );
  };
  const headings = ["line", pressure.files && "~regs", sass.length > 0 && "SASS", " "].flatMap((name) => name || []);
  const list = listing(
    "Source",
    headings,
    () => shown.lines.length,
    rowAt,
    (index) => code.choose({ spot: { file: shown.file, line: index + 1 } }),
  );

  /** @param {Source} source */
  async function open({ path, hash }) {
    const lines = linesIn((await textOf(hash)) ?? "It is not stored, or is over 4 MiB.");
    const names = files.map(({ path }) => /** @type {[string, string]} */ ([path, path]));
    shown = { file: path, lines, live: liveIn(code, path), counts: countsIn(sass, path) };
    fill(
      tools,
      files.length > 1
        ? menu("File", names, path, (file) => code.choose({ spot: { file, line: 1 } }))
        : h("span.faint", path),
    );
  }

  async function show() {
    const { spot } = code.choice;
    const source =
      files.find(({ path }) => path === (spot?.file ?? shown.file)) ??
      files.find(({ path }) => path === shown.file) ??
      files[0];
    if (source.path !== shown.file) await open(source);
    list.draw(spot?.file === shown.file ? Math.min(spot.line, shown.lines.length) - 1 : -1);
  }
  return { element: pane("Source", tools, list.element), show };
}

/**
 * @param {Code} code
 * @param {string} title
 * @param {CodeRow[]} rows
 * @param {{headings: string[], cells: (row: CodeRow) => Child, tools: Child}} look
 */
function codePane(code, title, rows, { headings, cells, tools }) {
  const rowAt = (/** @type {number} */ index) =>
    h(toneOf(rows[index], code.choice), cells(rows[index]), h("td.text", rows[index].text));
  const list = listing(
    title,
    [...headings, " "],
    () => rows.length,
    rowAt,
    (index) => chooseRow(code, rows[index]),
  );

  /** @param {CodeRow} [row] the one that was chosen */
  function show(row) {
    const { spot, ptxLine } = code.choice;
    const places = [
      row ? rows.indexOf(row) : -1,
      rows.findIndex((each) => ptxLine && each.ptxLine === ptxLine),
      rows.findIndex((each) => comesFrom(each, spot)),
    ];
    list.draw(places.find((place) => place >= 0));
  }
  return { element: pane(title, tools, list.element), show };
}

/** @param {Code} code @param {CodeRow} row */
const chooseRow = (code, row) => code.choose({ spot: ownSpot(row, code.sources), ptxLine: row.ptxLine }, row);

/** @param {Code} code */
function ptxPane(code) {
  const live = code.pressure.files?.[""];
  return codePane(code, "PTX", code.ptx, {
    headings: live ? ["line", "~regs"] : ["line"],
    cells: (row) => [h("td.number.faint", row.ptxLine), live && gauge(live[row.ptxLine], code.pressure)],
    tools: null,
  });
}

/** @param {Code} code */
function sassPane(code) {
  const spills = code.sass.filter((row) => row.traffic === "spill");
  const instructions = code.sass.filter((row) => row.offset !== undefined).length;
  const hasTraffic = code.sass.some((row) => row.traffic);
  let next = 0;
  return codePane(code, "SASS", code.sass, {
    headings: hasTraffic ? ["offset", " "] : ["offset"],
    cells: ({ offset, traffic }) => [
      h("td.number.faint", offset?.toString(16).padStart(4, "0")),
      hasTraffic && h(traffic === "spill" ? "td.traffic.spill" : "td.traffic.doubt", traffic),
    ],
    tools: [
      h("span.faint", counted(instructions, "instruction")),
      spills.length > 0 &&
        button(`Next of ${counted(spills.length, "spill")}`, () => chooseRow(code, spills[next++ % spills.length])),
    ],
  });
}

/**
 * The line that the URL names, else a fault's, else where the most registers are live.
 * @param {Code} code
 * @param {URLSearchParams} query
 * @returns {Choice}
 */
function firstChoice(code, query) {
  const { result, pressure } = code;
  const asked = query.get("file");
  const file = asked ? (sourceNamed(code.sources, asked)?.path ?? asked) : (result.source ?? "");
  const live = pressure.files?.[""] ?? liveIn(code, file);
  const line =
    Math.floor(Number(query.get("line"))) ||
    result.fault?.line ||
    Number(Object.keys(live).find((at) => live[at] === pressure.peak));
  if (!(line > 0)) return {};
  return file.endsWith(".ptx") ? { ptxLine: line } : { spot: { file, line } };
}

/**
 * The main source first, then the headers that code came from, and the file that the URL names.
 * @param {Code} code
 */
function filesOf({ result, sources, ptx, sass, choice }) {
  const used = new Set([result.source, choice.spot?.file]);
  for (const spots of new Set(ptx.concat(sass).map((row) => row.spots))) for (const spot of spots) used.add(spot.file);
  return sources
    .filter(({ path }) => used.has(path) && !path.endsWith(".cubin") && !(ptx.length && path.endsWith(".ptx")))
    .sort((a, b) => Number(b.path === result.source) - Number(a.path === result.source));
}

/** @param {Code} code @param {string | undefined} problem with the machine code */
const legend = ({ pressure, ptx, sass }, problem) => [
  note(
    dotted([
      ptx.length > 0 && "Click a line to see it in the other listings",
      pressure.files && `~regs: the registers live there, an estimate from the PTX that peaks at ${pressure.peak}`,
      sass.some((row) => row.spots.length) && "SASS: the machine instructions that came from the line",
      sass.some((row) => row.traffic === "spill") && [h("span.spill", "▼"), "with spills"],
    ]),
  ),
  pressure.problem && note(`No register pressure: ${pressure.problem}`),
  problem && note(`No machine code: ${problem}`),
  sass.length > 0 &&
    !sass.some((row) => row.ptxLine || row.spots.length) &&
    note("The machine code has no lines, since its input had none. The flags -Xptxas -lineinfo give it the PTX's."),
];

/**
 * Fills the box with the listings that there are.
 * @param {HTMLElement} box
 * @param {Code} code
 * @param {string | undefined} problem with the machine code
 * @param {Child} [awaited] stands in for the machine code
 */
async function showPanes(box, code, problem, awaited) {
  const files = filesOf(code);
  const panes = [
    files.length > 0 && sourcePane(code, files),
    code.ptx.length > 0 && ptxPane(code),
    code.sass.length > 0 && sassPane(code),
  ].flatMap((each) => each || []);
  code.choose = async (choice, row) => {
    const { file, line } = (files.length && choice.spot) || { file: "", line: files.length ? 0 : choice.ptxLine };
    code.choice = choice;
    remember({ file, line: String(line || "") });
    await Promise.all(panes.map((each) => each.show(row)));
  };
  await Promise.all(panes.map((each) => each.show()));
  const elements = [panes.map((each) => each.element), awaited];
  fill(box, (panes.length > 0 || !!awaited) && section("Code", legend(code, problem), h("div.panes", elements)));
}

/**
 * @param {Result} result
 * @param {Source[]} sources
 * @param {URLSearchParams} query
 * @param {import("./stages.js").MachineCodeGetter} machine
 */
export async function codeSection(result, sources, query, machine) {
  const isLong = (result.code_bytes ?? 0) > QUICK_CODE_BYTES;
  const [ptx, pressure, { rows: sass, problem }] = await Promise.all([
    result.ptx_hash ? textOf(result.ptx_hash).then((text) => ptxRows(text ?? "", result.symbol, sources)) : [],
    result.ptx_hash
      ? view(["pressure", result.run, result.position]).catch((error) => ({ problem: error.message }))
      : {},
    isLong ? { rows: [], problem: undefined } : machine(),
  ]);
  /** @type {Code} */
  const code = { result, sources, pressure, ptx, sass, choice: {}, choose: async () => {} };
  const box = h("div");
  const addMachineCode = async () => {
    const { rows, problem } = await machine();
    code.sass = rows;
    await showPanes(box, code, problem);
    return null;
  };
  code.choice = firstChoice(code, query);
  await showPanes(box, code, problem, isLong && pane("SASS", null, later("Reading the machine code…", addMachineCode)));
  return box;
}
