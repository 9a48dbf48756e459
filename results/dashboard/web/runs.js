// The list of runs, and one run's results.
import { snapshot, view } from "./data.js";
import { advice, bar, dotted, h, link, note, unbroken } from "./dom.js";
import {
  buildText,
  commitColumn,
  counted,
  dateText,
  figureColumns,
  isFailure,
  kernelCell,
  kernelDetail,
  kernelText,
  runFacts,
  runName,
  statusCell,
  verdictChip,
  words,
} from "./format.js";
import { hereWith, href, resultHref, runHref } from "./links.js";
import { table } from "./table.js";

/** @param {Run} run */
export const isSearch = (run) => run.kind === "tune" || run.kind === "finals";

/** @param {Run} run */
function stateCell(run) {
  if (!run.finished_at) return [bar(run.done / (run.total || 1)), ` ${run.state}`];
  if (run.state !== "finished" || run.not_run)
    return h("span.chip.doubt", run.state === "finished" ? "incomplete" : run.state);
  return h("span.faint", run.state);
}

/** @type {Column<Run>[]} */
export const RUN_COLUMNS = [
  { name: "Run", value: (run) => runName(run), cell: (run) => h("div.kernel", link(runHref(run), runName(run))) },
  { name: "Kind", value: (run) => run.kind },
  { name: "Started", value: (run) => dateText(run.started_at) },
  { name: "Suites", value: (run) => run.suites?.join(", "), cell: (run) => h("div.kernel", run.suites?.join(", ")) },
  {
    name: "Toolchains",
    value: (run) => run.toolchains?.join(", "),
    cell: (run) => h("div.kernel", run.toolchains?.join(", ")),
  },
  { name: "Branch", value: (run) => run.branch },
  commitColumn(),
  { name: "State", value: (run) => run.state, cell: stateCell },
  {
    name: "Results",
    numeric: true,
    value: (run) => run.done,
    cell: (run) => (run.done < run.total ? `${run.done} of ${run.total}` : run.done),
  },
  {
    name: "Failed",
    numeric: true,
    value: (run) => run.failed || null,
    cell: (run) => run.failed > 0 && h("span.bad", run.failed),
  },
];

/**
 * @param {string[]} _parts
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function runs(_parts, query) {
  /** @type {{runs: Run[], more: boolean}} */
  const { runs, more } = await view(["runs"], { before: query.get("before") });
  /** @type {Column<Run>} */
  const verdict = {
    name: "Verdict",
    value: (run) => (isSearch(run) || !run.finished_at ? null : (run.verdict ?? "see")),
    cell: (run) =>
      !isSearch(run) &&
      run.finished_at &&
      link(href([], { run: run.run }), run.verdict ? verdictChip(run.verdict) : "See →"),
  };
  const older = snapshot
    ? h("span.faint", "This report holds the newest only.")
    : link(hereWith({ before: String(runs.at(-1)?.run) }), "Older runs →");
  return {
    title: "Runs",
    body: [
      h("h1", "Runs"),
      runs.length
        ? table(runs, [...RUN_COLUMNS, verdict], { search: "Search runs", first: 200, tools: more && older })
        : advice("None yet; `kfarm run SUITE` makes one."),
    ],
    csv: () => runs.map((run) => ({ ...run })),
  };
}

/** @param {Run} run @param {Brief[]} results */
export function resultsTable(run, results) {
  const hrefOf = (/** @type {Brief} */ { position }) => resultHref({ run: run.run, position });
  // A search sets every pass, and mostly to its default.
  const variantOf = (/** @type {Brief} */ row) => words(kernelDetail(row), buildText(row).replace(/ [\w-]+=auto/g, ""));
  /** @type {Column<Brief>[]} */
  const columns = [
    isSearch(run)
      ? {
          name: "Variant",
          value: variantOf,
          cell: (row) => h("div.variant", link(hrefOf(row), unbroken(variantOf(row)))),
        }
      : { name: "Kernel", value: kernelText, cell: (row) => kernelCell(row, hrefOf(row)) },
    { name: "Arch", value: (row) => row.arch },
    { name: "Toolchain", value: (row) => (run.toolchains?.length === 1 ? null : row.toolchain) },
    {
      name: "Status",
      value: (row) => words(isFailure(row.status) && "failed", row.status),
      cell: (row) => statusCell(row),
    },
    ...figureColumns(),
  ];
  return table(results, columns, { search: "Search results" });
}

/** @param {Run} run @param {Brief[]} results */
export const runHeading = (run, results) => [
  note(
    dotted([
      runFacts(run),
      counted(run.done, "result"),
      run.failed > 0 && h("span.bad", `${run.failed} failed`),
      run.not_run > 0 && `${run.not_run} not run`,
    ]),
  ),
  results.length < run.done &&
    run.finished_at &&
    advice(`The first ${results.length} are shown; \`kfarm export\` gives them all.`),
];

/** @param {string[]} parts @returns {Promise<View>} */
export async function run([id]) {
  /** @type {{run: Run, results: Brief[]}} */
  const { run, results } = await view(["run", id]);
  const title = `R${runName(run).slice(1)}`;
  const ways = [
    !isSearch(run) && run.finished_at && link(href([], { run: run.run }), "Verdict"),
    !isSearch(run) && link(href(["compare"], { new: run.run }), "Compare with another run"),
    new Set(results.map((result) => result.backend)).size > 1 &&
      link(href(["backends", run.run]), "Vendor against embedded"),
    run.kind === "tune" && link(href(["tuning", run.run]), "The search"),
  ];
  return {
    title,
    body: [h("h1", title), runHeading(run, results), h("p", dotted(ways)), resultsTable(run, results)],
    csv: () => results.map((result) => ({ run: run.run, label: run.label, ...result })),
    refresh: run.finished_at ? undefined : 5,
  };
}
