// One result: its figures, what differs from the one before it, and all that is known of how it was made.
import { chart, chartCard, lookOf } from "./chart.js";
import { sourceSection } from "./code.js";
import { view } from "./data.js";
import { ptxSection, sourceDiffSection } from "./diff.js";
import { copyable, dotted, facts, folded, h, link, note, section, tile, unbroken } from "./dom.js";
import {
  buildText,
  comparable,
  dateText,
  figure,
  figureCell,
  figureOf,
  figureText,
  isFailure,
  kernelDetail,
  METRICS,
  move,
  OTHER_RESOURCES,
  runLink,
  settingsText,
  statusCell,
  titleOf,
  words,
} from "./format.js";
import { resultHref, trendHref } from "./links.js";
import { reproduction } from "./reproduce.js";

/** What can explain a change, with its field. */
const CAUSES = Object.entries({
  Status: "status",
  Backend: "backend",
  Passes: "passes",
  Source: "source_hash",
  Headers: "headers_hash",
  Toolchain: "toolchain",
  Version: "toolchain_version",
  "Toolchain hash": "toolchain_hash",
  "Front end": "front_end",
  kfarm: "kfarm_version",
  PTX: "ptx_hash",
  "Machine code": "code_hash",
  Device: "device",
  Driver: "driver",
  Sizes: "sizes",
  Grid: "grid",
  Block: "block",
  "Output digest": "digest",
});

const OTHER_FACTS = Object.entries({
  Entry: "entry",
  Symbol: "symbol",
  File: "source",
  "Checked against": "checked_against",
  "Resources from": "resources_from",
  "Time from": "time_from",
  Timing: "timing",
  Agent: "agent",
  Host: "host",
  "Device UUID": "device_uuid",
  Variant: "variant",
  Series: "series",
});

/** @param {Result} result @param {string} field */
function fact(result, field) {
  const value = result[field];
  if (Array.isArray(value)) return value.join(" × ");
  if (typeof value === "object") return settingsText(/** @type {Settings} */ (value));
  return field.endsWith("_hash") ? String(value ?? "").slice(0, 12) : String(value ?? "");
}

/** @param {Result} result @param {Result | null} other */
function tiles(result, other) {
  const shown = [...METRICS, ...OTHER_RESOURCES, "compile_ms"].filter((metric) => figureOf(result, metric) !== null);
  const detail = (/** @type {string} */ metric) => {
    const old = other && comparable(result, other, metric) ? figureOf(other, metric) : null;
    if (old === null) return "";
    return old === figureOf(result, metric)
      ? h("span.faint", "unchanged")
      : [
          move(metric, old, figureOf(result, metric)),
          " ",
          h("span.faint.whole", "from ", other && figureText(other, metric)),
        ];
  };
  return h(
    "div.tiles",
    shown.map((metric) => tile(titleOf(metric), figureCell(result, metric), detail(metric))),
  );
}

/** @param {Result} result @param {Result} other */
function differences(result, other) {
  const differs = (/** @type {string} */ field) => fact(result, field) !== fact(other, field);
  const telling = ["Source", "Toolchain", "PTX", "Machine code", "Device", "Driver"];
  const same = CAUSES.filter(
    ([name, field]) =>
      telling.includes(name) &&
      fact(result, field) &&
      !differs(field) &&
      !(name === "Toolchain" && differs("toolchain_hash")),
  );
  const changed = CAUSES.filter(([, field]) => differs(field));
  return section(
    [
      "Against ",
      link(
        resultHref(other),
        `its ${other.run === result.run ? `${other.backend} twin` : `result in run ${other.run}`}`,
      ),
    ],
    h(
      "div.card.padded",
      facts([
        ...changed.map(
          ([name, field]) =>
            /** @type {[string, Child]} */ ([
              name,
              [fact(other, field) || "none", " → ", h("strong", fact(result, field) || "none")],
            ]),
        ),
        ["The same", same.map(([name]) => (name === "PTX" ? name : name.toLowerCase())).join(", ")],
      ]),
    ),
  );
}

/** @param {Result} result @param {Result | null} other */
function samplesChart(result, other) {
  const sides = [result, ...(other?.samples_us?.length && comparable(result, other, "time_us") ? [other] : [])];
  const datasets = sides.map((item, side) => ({
    data: (item.samples_us ?? []).map((y, index) => ({
      x: index + 1,
      y,
      href: resultHref(item),
      tip: [figure("time_us", y), `run ${item.run}`],
    })),
    showLine: false,
    pointStyle: lookOf(side).shape,
    pointRadius: 4,
    backgroundColor: lookOf(side).colour,
  }));
  const remark = dotted([
    "in the order taken",
    ...sides.map((item, side) => `${lookOf(side).glyph} ${side ? "the other" : "this"} result, run ${item.run}`),
    !!result.disturbed && "another process was on the GPU",
    !!result.throttled && "the GPU was throttled",
  ]);
  const y = { grace: "10%", ticks: { callback: (/** @type {number} */ value) => figure("time_us", value) } };
  return chartCard("Samples", remark, chart("Samples", { datasets, x: { ticks: { precision: 0 } }, y }));
}

/** @param {string[]} remarks those on passes that did nothing are folded away */
function remarksSection(remarks) {
  const isIdle = (/** @type {string} */ remark) => /^[\w-]+: nothing to do/.test(remark);
  const list = (/** @type {string[]} */ items) =>
    items.length > 0 &&
    h(
      "ul.card.remarks",
      items.map((remark) => h("li", remark)),
    );
  const idle = remarks.filter(isIdle);
  return section(
    "Remarks",
    list(remarks.filter((remark) => !isIdle(remark))),
    idle.length > 0 && folded(`${idle.length} with nothing to do`, list(idle)),
  );
}

/** @param {Result} result @param {Run} run */
function provenance(result, run) {
  const known = [...OTHER_FACTS, ...CAUSES.slice(1)].map(
    ([name, field]) => /** @type {[string, Child]} */ ([name, fact(result, field)]),
  );
  const counters = Object.entries(/** @type {Row} */ (result.counters) ?? {}).map(
    ([name, value]) => /** @type {[string, Child]} */ ([name, value?.toLocaleString()]),
  );
  return section(
    "Provenance",
    h(
      "div.card.padded.columns",
      facts([["Commit", words(run.branch, run.commit)], ["Command", run.command && unbroken(run.command)], ...known]),
    ),
    counters.length > 0 &&
      folded("The time model's counters (estimates)", h("div.card.padded.columns", facts(counters))),
  );
}

/**
 * @param {string[]} parts
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function result([runId, position], query) {
  const against = query.get("against")?.split("-");
  /** @type {[{run: Run, result: Result, sources: Source[], previous: Result | null}, {result: Result} | undefined]} */
  const [{ run, result, sources, previous }, asked] = await Promise.all([
    view(["result", runId, position]),
    against && view(["result", ...against]),
  ]);
  const other = asked?.result ?? previous;
  const [sourceDiff, ptx, source] = await Promise.all([
    sourceDiffSection(result, other),
    ptxSection(result, other),
    sourceSection(result, sources),
  ]);
  const { command, caveat } = reproduction(result, run, sources);
  const hasTrend = run.finished_at && result.status !== "not-run" && !["tune", "finals", "check"].includes(run.kind);
  const fault = result.fault && words(result.fault.kind, result.fault.line ? `at line ${result.fault.line}` : "");
  const { id: _id, ...fields } = result;
  return {
    title: `${result.case} in run ${run.run}`,
    body: [
      h("h1", result.case, " ", statusCell(result)),
      note(
        dotted([
          result.suite,
          kernelDetail(result),
          buildText(result),
          result.arch,
          result.toolchain,
          runLink(run),
          dateText(run.started_at),
          hasTrend && link(trendHref(result, { run: run.run }), "trend"),
        ]),
      ),
      (result.message || fault) &&
        h(isFailure(result.status) ? "pre.message.bad" : "pre.message", dotted([fault, result.message])),
      result.warning && h("pre.message.doubt", result.warning),
      tiles(result, other),
      other && differences(result, other),
      sourceDiff,
      !!result.samples_us?.length && h("section", samplesChart(result, other)),
      !!result.remarks?.length && remarksSection(result.remarks),
      h("div.pair", ptx && other ? [ptx, source] : source),
      !other && ptx,
      command && section("Reproduce", copyable(command), caveat && note(caveat)),
      provenance(result, run),
    ],
    csv: () => [fields],
  };
}
