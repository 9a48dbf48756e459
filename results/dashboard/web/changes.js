// A comparison of two runs, as the overview and the compare page show it.
import { causeCell } from "./causes.js";
import { csvText, download } from "./csv.js";
import { button, copyable, dotted, folded, h, link, note, section } from "./dom.js";
import {
  counted,
  figure,
  grouped,
  isEstimate,
  kernelCell,
  kernelText,
  move,
  settingsText,
  titleOf,
  words,
} from "./format.js";
import { href, resultHref, trendHref } from "./links.js";
import { table } from "./table.js";

/** The gravest first, each with the word for it. */
const SEVERITY = [
  ["status", "fails"],
  ["checked_against", "unchecked"],
  ["time_us", "slower"],
  ["spill_stores", "spills"],
  ["spill_loads", "spills"],
  ["occupancy", "occupancy"],
  ["stack_bytes", "stack"],
  ["shared_bytes", "shared"],
  ["registers", "registers"],
  ["ptxas_notes", "ptxas"],
  ["variant", "unpaired"],
  ["compile_ms", "compile"],
];

/** @type {Record<string, string>} */
const STAGES = {
  source: "The source or a header changed",
  "front-end": "The front end made other PTX",
  embedded: "kfarm's own backend made other PTX",
  ptxas: "ptxas made other code of the same PTX",
  driver: "The machine code is the same, and the driver is not",
  both: "The front end and ptxas each have a part",
};

/** @param {Change} change */
const rankOf = (change) => (SEVERITY.findIndex(([metric]) => metric === change.metric) + 99) % 99;

/** @param {Change} change */
const sizeOf = (change) => Math.abs(Math.log((Number(change.new) + 1) / (Number(change.old) + 1))) || 0;

/** @param {Change} a @param {Change} b */
const bySeverity = (a, b) => rankOf(a) - rankOf(b) || sizeOf(b) - sizeOf(a);

/** @param {Change} change */
const isOpen = (change) => change.verdict === "regression" && change.accepted == null;

/** @param {Change} change */
const isAccepted = (change) => change.verdict === "regression" && !isOpen(change);

/**
 * A list for each result, of its changes; the gravest come first in both.
 * @param {Change[]} changes
 */
const byResult = (changes) =>
  grouped([...changes].sort(bySeverity), (change) => [
    change.suite,
    change.case,
    change.variant,
    change.arch,
    change.toolchain,
  ]);

/** @param {Judged} judged */
export const countsText = ({ counts }) =>
  Object.entries(counts)
    .flatMap(([name, count]) => (count ? `${count.toLocaleString("en")} ${name.replace("_", " ")}` : []))
    .join(", ");

/** @param {Change[]} changes */
const stagesOf = (changes) => [...new Set(changes.flatMap((change) => change.stage ?? []))];

/**
 * Such as "2 ptxas": how many of the regressed results each stage is blamed for.
 * @param {Comparison} comparison
 */
export const stageCounts = (comparison) =>
  grouped(byResult(comparison.changes.filter(isOpen)).flatMap(stagesOf), (stage) => stage).map(
    (group) => `${group.length} ${group[0]}`,
  );

/** @param {Change} change */
function changeLine(change) {
  const { metric, old, new: now } = change;
  const mark = isEstimate(change, metric) ? "~" : "";
  return h(
    "div.change",
    { title: change.rule },
    h("span.faint", titleOf(metric)),
    h(
      mark ? "span.estimate" : "span",
      `${mark}${figure(metric, old)} → `,
      h("strong", `${mark}${figure(metric, now)}`),
    ),
    typeof old === "number" && typeof now === "number" && move(metric, old, now),
  );
}

/** @param {Change[]} changes of one result @param {number} run */
function notesOf(changes, run) {
  const since = Math.min(...changes.map((change) => change.since ?? run));
  const mended = changes.find((change) => change.repair);
  const accepted = changes.find((change) => change.accepted != null);
  const again = changes.find((change) => change.remeasured_ratio)?.remeasured_ratio;
  // Only a night's changes have a `since`, and only a night heeds an acceptance.
  const ids = changes.filter((change) => change.since && isOpen(change)).map((change) => change.id);
  return [
    again && h("div", `${again.toFixed(3)}× the time when both were measured again`),
    since < run && h("div", "since ", link(href([], { run: since }), `run ${since}`)),
    changes.some((change) => change.carried && change.metric !== "variant") &&
      h("div", "this run does not show that it is mended"),
    mended?.repair &&
      h(
        "div",
        h("code", words(mended.repair.flags, settingsText(mended.repair.passes))),
        ` gives ${titleOf(mended.metric).toLowerCase()} ${figure(mended.metric, mended.repair.value)}`,
      ),
    accepted && h("div", `accepted: ${accepted.accepted}`),
    ids.length > 0 && folded("Accept", copyable(`kfarm accept ${ids.join(" ")} --note WHY`)),
  ].filter(Boolean);
}

/** @param {Change} change */
function severityChip(change) {
  if (change.verdict === "estimate") return h("span.chip.doubt", "estimate");
  if (change.verdict !== "regression") return h("span.chip.good", change.metric === "status" ? "mended" : "better");
  const word = SEVERITY[rankOf(change)]?.[1] ?? change.metric;
  return h(!isOpen(change) ? "span.chip" : rankOf(change) < 6 ? "span.chip.bad" : "span.chip.doubt", word);
}

/** @param {Change[]} changes @param {number} run */
function changesTable(changes, run) {
  const hasToolchains = new Set(changes.map((change) => change.toolchain)).size > 1;
  const metricOf = (/** @type {Change} */ { metric }) => (metric.startsWith("spill") ? "spill_bytes" : metric);
  const stageChip = (/** @type {string} */ stage) => h("span.chip", { title: STAGES[stage] }, stage);
  const unknown = () =>
    h("span.faint", { title: "The stored results do not prove one; kfarm nightly finds out" }, "unknown");
  /** @type {Column<Change[]>[]} */
  const columns = [
    { name: "Severity", value: ([worst]) => rankOf(worst), cell: ([worst]) => severityChip(worst) },
    {
      name: "Kernel",
      value: ([worst]) => kernelText(worst),
      cell: ([worst]) => kernelCell(worst, trendHref(worst, { metric: metricOf(worst), run })),
    },
    { name: "Arch", value: ([worst]) => worst.arch },
    { name: "Toolchain", value: ([worst]) => (hasToolchains ? worst.toolchain : null) },
    { name: "Change", value: ([worst]) => sizeOf(worst), cell: (list) => list.map(changeLine) },
    {
      name: "Stage",
      value: (list) => (list[0].verdict === "estimate" ? null : stagesOf(list).join() || "unknown"),
      cell: (list) => (stagesOf(list).length ? stagesOf(list).map(stageChip) : unknown()),
    },
    {
      name: "Cause",
      value: (list) => words(...list.map((change) => change.cause ?? change.commit)),
      cell: causeCell,
    },
    {
      name: "Notes",
      value: (list) => notesOf(list, run).length || null,
      cell: (list) => h("div.prose", notesOf(list, run)),
    },
    {
      name: "",
      value: ([worst]) => worst.new_result?.position,
      cell: ([worst]) => worst.new_result && link(resultHref(worst.new_result, worst.old_result), "Result →"),
    },
  ];
  return table(byResult(changes), columns, { first: 12 });
}

/** @typedef {Identity & { reason?: string, warning?: string | null }} Listed */

/** @param {string} title @param {Listed[]} items */
function listed(title, items) {
  /** @type {Column<Listed>[]} */
  const columns = [
    { name: "Kernel", value: kernelText, cell: (item) => kernelCell(item) },
    { name: "Arch", value: (item) => item.arch },
    { name: "Toolchain", value: (item) => item.toolchain },
    { name: "In the other run", value: (item) => item.reason },
    { name: "Warning", value: (item) => item.warning },
  ];
  return (
    items.length > 0 && folded(`${counted(items.length, "variant")} ${title}`, table(items, columns, { first: 20 }))
  );
}

/** @param {NonNullable<Comparison["gaps"]>[0]} gap */
const gapNote = ({ id, reason, accepted }) =>
  h(
    "div.prose",
    h("p", `Not compared: ${reason}`, accepted != null && `; accepted: ${accepted}`),
    id && accepted == null && folded("Accept", copyable(`kfarm accept ${id} --note WHY`)),
  );

/** @param {Comparison} comparison */
export const summaryText = ({ summary }) =>
  dotted(
    ["compared", "hurt", "helped", "lost", "gained"].map(
      (name) => summary[name] > 0 && `${summary[name].toLocaleString("en")} ${name}`,
    ),
  );

/**
 * @param {Comparison} comparison
 * @param {number} run
 * @param {boolean} unfold whether improvements show at once
 */
export function comparisonSections(comparison, run, unfold) {
  const open = comparison.changes.filter(isOpen);
  const accepted = comparison.changes.filter(isAccepted);
  const better = comparison.changes.filter((change) => change.verdict === "improvement");
  const asChange = { metric: "time_us", time_from: "model", verdict: "estimate" };
  const listedAbove = new Set(open.map((change) => change.new_result?.position));
  const slower = (comparison.slower_estimates ?? [])
    .filter((item) => !listedAbove.has(item.new_result?.position))
    .map((item) => ({ ...item, ...asChange }));
  const fold = (/** @type {Change[]} */ list, /** @type {string} */ noun) =>
    list.length > 0 && folded(counted(byResult(list).length, noun), changesTable(list, run));
  const leftOut = Object.entries(comparison.not_compared);
  const dethroned = comparison.winners?.filter((winner) => !winner.still_best) ?? [];
  const save = button("CSV", () =>
    download(`kfarm-changes-${run}.csv`, csvText(comparison.changes.map((change) => ({ ...change })))),
  );
  return [
    open.length > 0 && section(["Regressions ", !unfold && save], changesTable(open, run)),
    slower.length > 0 &&
      section(
        "Slower by estimate",
        note("The time model expects these to be slower. That fails no night: only a GPU can tell."),
        changesTable(slower, run),
      ),
    comparison.gaps?.map(gapNote),
    !!comparison.unchecked && note(`Nothing checked the outputs of ${counted(comparison.unchecked, "variant")}.`),
    dethroned.map((winner) =>
      h(
        "p",
        `Tune ${winner.suite}/${winner.case} again: `,
        link(href(["tuning", winner.search]), "its winner"),
        " is no longer the best.",
      ),
    ),
    unfold && better.length > 0 && section("Improvements", changesTable(better, run)),
    h(
      "div.folds",
      !unfold && fold(better, "improvement"),
      fold(accepted, "accepted regression"),
      listed("with other outputs", comparison.outputs_changed ?? []),
      listed("missing", comparison.missing),
      listed("added", comparison.added),
      leftOut.length > 0 &&
        folded(
          "Figures that were not compared",
          leftOut.map(([why, count]) => note(`For ${counted(count, "variant")}, ${why}.`)),
        ),
    ),
  ];
}
