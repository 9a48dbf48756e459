// One result: its figures, what differs from the one before it, and all that is known of how it was made.
import { causesHere, causesSection, changesOf } from "./causes.js";
import { chart, chartCard, lookOf } from "./chart.js";
import { codeSection } from "./code.js";
import { view } from "./data.js";
import { ptxSection, sassSection, sourceDiffSection } from "./diff.js";
import { copyable, dotted, facts, folded, h, link, note, section, tile, unbroken } from "./dom.js";
import {
  buildText,
  commitText,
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
import { rateText, rooflineCard, shareText } from "./roofline.js";
import { machineCodeOf } from "./stages.js";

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
    rateTiles(result),
  );
}

/** @param {Result} result */
function rateTiles({ rates, time_from }) {
  /** @param {string} label @param {Figure} rate @param {Figure} peak @param {string} unit */
  const rateTile = (label, rate, peak, unit) =>
    !!rate &&
    tile(
      label,
      h(time_from === "gpu" ? "span" : "span.estimate", rateText(rate, unit, time_from !== "gpu")),
      !!peak && h("span.faint", shareText(rate / peak)),
    );
  return (
    rates && [
      rateTile("Memory", rates.gb_per_s, rates.peak_gb_per_s, " GB/s"),
      rateTile("Arithmetic", rates.tflop_per_s, rates.peak_tflop_per_s, " TFLOP/s"),
    ]
  );
}

/** @param {Result} result @param {Result | null} other */
function roofline(result, other) {
  const sides = [result, ...(other?.rates && comparable(result, other, "time_us") ? [other] : [])];
  return rooflineCard(
    sides.map((item) => ({ item, href: resultHref(item), name: `run ${item.run}`, leads: item === result })),
    sides.length > 1 ? "■ this result · ● the other" : "■ this result",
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
  const { hardware, ...estimated } = /** @type {Row} */ (result.counters) ?? {};
  /** @param {string} title @param {unknown} counters */
  const foldedCounters = (title, counters) => {
    /** @type {[string, Child][]} */
    const pairs = Object.entries(counters ?? {}).map(([name, value]) => [name, value?.toLocaleString()]);
    return pairs.length > 0 && folded(title, h("div.card.padded.columns", facts(pairs)));
  };
  return section(
    "Provenance",
    h(
      "div.card.padded.columns",
      facts([
        ["Commit", commitText(run)],
        ["Branch", run.branch],
        ["Command", run.command && unbroken(run.command)],
        ...known,
      ]),
    ),
    foldedCounters("The time model's counters (estimates)", estimated),
    foldedCounters("The hardware's counters", hardware),
  );
}

/**
 * @param {string[]} parts
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function result([runId, position], query) {
  const against = query.get("against")?.split("-");
  /** @type {[ResultView, ResultView | undefined]} */
  const [own, asked] = await Promise.all([view(["result", runId, position]), against && view(["result", ...against])]);
  const { run, result, sources, previous } = own;
  const otherSide = asked ?? (previous && { result: previous, sources: own.previous_sources });
  const other = otherSide?.result ?? null;
  const machine = machineCodeOf(own);
  const [changes, sourceDiff, ptx, code] = await Promise.all([
    changesOf(result, run),
    sourceDiffSection(own, otherSide),
    ptxSection(result, other),
    codeSection(result, sources, query, machine),
  ]);
  // The server answers one request at a time, so this slow one goes last. It is served while the page is drawn.
  machine().catch(() => {});
  const focus = h("div.focus", causesHere(changes, query), code);
  const charts = [!!result.samples_us?.length && samplesChart(result, other), roofline(result, other)];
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
          commitText(run),
          hasTrend && link(trendHref(result, { run: run.run }), "trend"),
        ]),
      ),
      (result.message || fault) &&
        h(isFailure(result.status) ? "pre.message.bad" : "pre.message", dotted([fault, result.message])),
      result.warning && h("pre.message.doubt", result.warning),
      tiles(result, other),
      causesSection(result, other, changes),
      other && differences(result, other),
      sourceDiff,
      focus,
      h("div.pair", ptx, sassSection(own, otherSide, machine)),
      charts.some(Boolean) && h("section.charts.large", charts),
      !!result.remarks?.length && remarksSection(result.remarks),
      command && section("Reproduce", copyable(command), caveat && note(caveat)),
      provenance(result, run),
    ],
    start: query.has("line") ? focus : null,
    csv: () => [fields],
  };
}
