// The first page: the last night's verdict, its regressions, and every kernel.
import { comparisonSections } from "./changes.js";
import { snapshot, view } from "./data.js";
import { advice, copyable, h, link, note, section, svg } from "./dom.js";
import {
  counted,
  dateText,
  figureColumns,
  isFailure,
  kernelCell,
  kernelText,
  move,
  runLink,
  statusCell,
} from "./format.js";
import { hereWith, trendHref } from "./links.js";
import { table } from "./table.js";
import { banner, verdictOf } from "./verdict.js";

/** @param {Kernel} kernel @returns {Figure[]} the oldest first */
const recentOf = (kernel) => (kernel.recent.match(/.{4}/g) ?? []).map((text) => (text.trim() ? Number(text) : null));

/**
 * A move of one register stays small: the height is for eight at least.
 * @param {Figure[]} values
 * @param {boolean} estimated
 */
function sparkline(values, estimated) {
  const known = values.flatMap((value) => value ?? []);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const x = (/** @type {number} */ index) => (values.length > 1 ? 4 + (112 * index) / (values.length - 1) : 116);
  const y = (/** @type {number} */ value) => 12 - (18 * (value - (low + high) / 2)) / Math.max(high - low, 8);
  const path = values.map((value, at) =>
    value === null ? "" : `${values[at - 1] == null ? "M" : "L"}${x(at)} ${y(value)}h0`,
  );
  const last = values.at(-1);
  const label = `Registers in the last ${counted(values.length, "result")}: ${low} to ${high}`;
  const kind = `spark${low === high ? " flat" : ""}${estimated ? " dashed" : ""}`;
  return svg(
    "svg",
    { class: kind, width: 120, height: 24, role: "img", "aria-label": label },
    svg("path", { d: path.join("") }),
    ...(last == null ? [] : [svg("circle", { cx: x(values.length - 1), cy: y(last), r: 2.5 })]),
  );
}

/** @param {Kernel[]} tracks @param {number} older how many are not listed */
function kernelsTable(tracks, older) {
  const rows = tracks.map((kernel) => {
    const values = recentOf(kernel);
    const [first, last] = [values.find((value) => value !== null) ?? null, kernel.registers];
    return { ...kernel, values, first, drift: first === null || last === null ? null : last - first };
  });
  const hasBranches = new Set(tracks.map((kernel) => kernel.branch)).size > 1;
  const newest = tracks.reduce((at, kernel) => (kernel.at > at ? kernel.at : at), "");
  /** @type {Column<typeof rows[0]>[]} */
  const columns = [
    { name: "Kernel", value: kernelText, cell: (row) => kernelCell(row, trendHref(row)) },
    { name: "Arch", value: (row) => row.arch },
    { name: "Toolchain", value: (row) => row.lane },
    { name: "Branch", value: (row) => (hasBranches ? row.branch : null) },
    {
      name: "Status",
      value: (row) => (isFailure(row.status) ? `failed ${row.status}` : row.status === "skipped" ? row.status : null),
      cell: (row) => (isFailure(row.status) || row.status === "skipped") && statusCell(row),
    },
    {
      name: "Recent registers",
      value: (row) => (row.first === null ? null : new Set(row.values).size),
      cell: (row) =>
        row.first !== null &&
        h("a", { href: trendHref(row), tabindex: -1 }, sparkline(row.values, row.resources_from === "estimate")),
    },
    {
      name: "Moved",
      numeric: true,
      value: (row) => row.drift,
      cell: (row) => move("registers", row.first, row.registers),
    },
    ...figureColumns(),
    {
      name: "Last seen",
      value: (row) => (Date.parse(newest) - Date.parse(row.at) > 864e5 ? row.at : null),
      cell: (row) => h("span.faint", dateText(row.at).slice(0, 10)),
    },
  ];
  // What moved most comes first, and the rest stay in the order of their names.
  rows.sort((a, b) => Math.abs(b.drift ?? 0) - Math.abs(a.drift ?? 0));
  const tools =
    older > 0 &&
    !snapshot &&
    link(hereWith({ days: "36500" }), `Add ${older.toLocaleString("en")} not seen for 30 days`);
  return table(rows, columns, { search: "Search kernels", tools });
}

/** @param {Run[]} runs all of them searches, or still running @returns {View} */
function welcome(runs) {
  const step = (/** @type {string} */ what, /** @type {string} */ command) => [h("p", what), copyable(command)];
  const body = h(
    "div.narrow",
    h("h1", runs.length ? "No trends yet" : "No results yet"),
    runs.length > 0 &&
      h("p", "Trends come from runs that have ended; searches are in none. See ", runLink(runs[0]), "."),
    step("Write a starter suite, and run it:", "kfarm init my-kernel && kfarm run my-kernel/suite.yaml"),
    step("Or start from a build log with the output of ptxas -v:", "kfarm import build.log"),
    note("Give each the same --db or --farm as this dashboard. The next run is compared with the first."),
  );
  return { title: "Overview", body, refresh: 5 };
}

/**
 * @param {string[]} _parts
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function overview(_parts, query) {
  const asked = query.get("run");
  /** @type {[Compared, {tracks: Kernel[], total: number}]} */
  const [compared, { tracks, total }] = await Promise.all([
    view(asked ? ["verdict", asked] : ["verdict"]),
    view(["kernels"], { days: query.get("days") }),
  ]);
  const { run, comparison } = compared;
  if (!run) return welcome((await view(["runs"])).runs);
  const backends = new Set(tracks.filter((kernel) => kernel.run === run.run).map((kernel) => kernel.backend));
  return {
    title: verdictOf(compared, run)[1],
    body: [
      banner(compared, run, backends.size > 1),
      compared.base && !comparison && advice("These runs are too large to compare here; use `kfarm compare`."),
      comparison && comparisonSections(comparison, run.run, false),
      section("Kernels", kernelsTable(tracks, query.has("days") ? 0 : total - tracks.length)),
    ],
    csv: () => tracks.map((kernel) => ({ ...kernel, recent: recentOf(kernel) })),
  };
}
