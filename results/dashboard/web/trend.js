// One kernel over time or across toolchains.
import { chart, chartCard, colour, lookOf } from "./chart.js";
import { snapshot, view } from "./data.js";
import { dotted, h, link, menu, note, section } from "./dom.js";
import {
  commitColumn,
  commitName,
  comparable,
  dateText,
  figure,
  figureCell,
  figureColumns,
  figureOf,
  figureText,
  grouped,
  isEstimate,
  isFailure,
  kernelDetail,
  METRICS,
  move,
  naturally,
  runName,
  statusCell,
  titleOf,
  words,
} from "./format.js";
import { axisOf, hasMoved, linesOf, metricThatMoved, pointsOf, toolchainChanges, trackName } from "./lines.js";
import { change, resultHref } from "./links.js";
import { occupancyBands, pointMarks, toolchainMarks } from "./marks.js";
import { table } from "./table.js";

/**
 * @typedef {{name: string, look: ReturnType<typeof lookOf>, points: Point[]}} Strand a track, or by toolchain all lanes of one
 * @typedef {{strands: Strand[], axis: ReturnType<typeof axisOf>, marks: [number, string][], focus?: number, stepsOf?: Strand}} Plot
 */

/**
 * @param {Point} point
 * @param {string} metric
 * @param {string} name
 */
const tipOf = (point, metric, name) =>
  [
    `${figureText(point, metric) || point.status}  ${name}`,
    metric === "time_us" &&
      point.time_low !== null &&
      `middle half: ${figure(metric, point.time_low)} to ${figure(metric, point.time_high)}`,
    metric === "registers" && point.occupancy !== null && `occupancy ${figureText(point, "occupancy")}`,
    isFailure(point.status) && `✕ ${point.status}`,
    point.changed?.includes(metric) && "a change point",
    words(runName(point), dateText(point.started_at)),
    words(point.toolchain, point.branch),
    words(commitName(point), point.subject?.slice(0, 72)),
  ].filter(Boolean);

/**
 * @param {Strand} strand
 * @param {string} metric
 * @param {Plot} plot
 */
function datasetsOf(strand, metric, { axis, strands }) {
  const { name, look, points } = strand;
  const sparse = axis.labels.length <= 60;
  // Equal figures would hide each other, so each line stands a few pixels to one side.
  const nudge = sparse
    ? ((strands.indexOf(strand) + 0.5) / strands.length - 0.5) *
      Math.min(0.4, (axis.labels.length * Math.min(strands.length, 6)) / 160)
    : 0;
  return linesOf(points, metric, axis.placeOf).flatMap((line) => {
    const estimated = isEstimate(line.points[0], metric);

    const drawn = {
      data: line.points.map((point) => ({
        x: axis.placeOf(point) + nudge,
        y: figureOf(point, metric),
        href: resultHref(point),
        tip: tipOf(point, metric, words(name, line.name)),
        changed: point.changed?.includes(metric),
      })),
      borderColor: look.colour,
      borderWidth: sparse ? 2 : 1.5,
      borderDash: estimated ? [6, 4] : [],
      backgroundColor: estimated ? colour("card") : look.colour,
      pointStyle: line.points.map((point) => (isFailure(point.status) ? "crossRot" : look.shape)),
      pointRadius: line.points.map((point) =>
        isFailure(point.status) ? 7 : sparse || line.points.length === 1 ? 3.5 : 0,
      ),
      pointHoverRadius: 6,
    };
    const sampled = metric === "time_us" ? line.points.filter((point) => point.time_low !== null) : [];
    const edge = (/** @type {string} */ side) => ({
      data: sampled.map((point) => ({ x: axis.placeOf(point) + nudge, y: figureOf(point, side) })),
      borderWidth: 0,
      pointRadius: 0,
    });
    return sampled.length
      ? [drawn, edge("time_low"), { ...edge("time_high"), fill: "-1", backgroundColor: `${look.colour}33` }]
      : [drawn];
  });
}

/**
 * @param {string} metric
 * @param {Plot} plot
 * @param {boolean} tall
 */
function metricChart(metric, plot, tall) {
  const { labels } = plot.axis;
  const points = plot.strands.flatMap((strand) => strand.points).filter((point) => figureOf(point, metric) !== null);
  const steps = metric === "registers" ? plot.stepsOf?.points.at(-1)?.track.steps : null;
  const remarks = [
    steps &&
      `bands: the occupancy that so many allow on ${plot.stepsOf?.name}, with ${steps.threads} threads a block${steps.assumed ? " (assumed)" : ""}`,
    metric === "spill_bytes" && "stores and loads",
    metric === "time_us" &&
      points.some((point) => point.time_low !== null) &&
      "the median, and the middle half of the samples",
    points.some((point) => isEstimate(point, metric)) && "dashed: an estimate",
  ];
  const x = {
    min: -0.3,
    max: labels.length - 0.7,
    afterBuildTicks: (/** @type {Untyped} */ scale) => {
      scale.ticks = labels
        .map((_, value) => ({ value }))
        .filter(({ value }) => (labels.length - 1 - value) % Math.ceil(labels.length / 12) === 0);
    },
    grid: { display: false },
    ticks: {
      maxRotation: 0,
      autoSkipPadding: 16,
      callback: (/** @type {number} */ at) => labels[at],
    },
  };
  const y = {
    beginAtZero: metric !== "registers" && metric !== "time_us",
    grace: metric === "registers" ? 4 : metric === "occupancy" ? 0 : "8%",
    grid: { display: !steps },
    ticks: {
      maxTicksLimit: tall ? 8 : 5,
      precision: metric === "occupancy" || metric === "time_us" ? undefined : 0,
      callback: (/** @type {number} */ value) => figure(metric, value),
    },
  };
  const spec = {
    datasets: plot.strands.flatMap((strand) => datasetsOf(strand, metric, plot)),
    x,
    y,
    tall,
    padding: { top: 22, right: steps ? 84 : 12 },
    plugins: [...(steps ? [occupancyBands(steps.limits)] : []), toolchainMarks(plot.marks), pointMarks(plot.focus)],
  };
  return chartCard(titleOf(metric), dotted(remarks), chart(titleOf(metric), spec));
}

/** @param {Plot} plot @param {string | undefined} asked the metric that comes first */
function charts(plot, asked) {
  const points = plot.strands.flatMap((strand) => strand.points);
  const shown = METRICS.filter((metric) => points.some((point) => figureOf(point, metric)));
  const zero = METRICS.filter(
    (metric) => !shown.includes(metric) && points.some((point) => figureOf(point, metric) === 0),
  );
  const large = shown.filter((metric) => metric === "registers" || metric === asked);
  return [
    h(
      "div.charts.large",
      large.sort((a, b) => Number(b === asked) - Number(a === asked)).map((metric) => metricChart(metric, plot, true)),
    ),
    h(
      "div.charts",
      shown.filter((metric) => !large.includes(metric)).map((metric) => metricChart(metric, plot, false)),
    ),
    note(
      dotted([
        "Click a point for its result",
        plot.marks.length > 0 && "a dotted rule or a tick: another toolchain",
        points.some((point) => point.changed?.length) && "○ a change point",
        points.some((point) => isFailure(point.status) && point.registers !== null) && "✕ a failure",
        zero.length > 0 && `always zero: ${zero.map(titleOf).join(", ").toLowerCase()}`,
      ]),
    ),
  ];
}

/** @param {Strand[]} strands @param {string[]} hidden */
function legend(strands, hidden) {
  return strands.map(({ name, look }, index) => {
    const glyph = h("span", look.glyph);
    const others = hidden.filter((other) => other !== name);
    const onclick = () => change({ hide: (hidden.includes(name) ? others : [...others, name]).join("|") });
    glyph.style.color = look.colour;
    return h(
      "button.key",
      { type: "button", id: `key-${index}`, "aria-pressed": String(!hidden.includes(name)), onclick },
      glyph,
      " ",
      name,
    );
  });
}

/**
 * Each strand's first and last result, and those in which something moved; the newest first.
 * @param {Strand[]} strands
 */
function movesTable(strands) {
  const rows = strands.flatMap(({ name, points }) =>
    points.flatMap((point, index) => {
      const before = points[index - 1];
      const moved = (/** @type {string} */ metric) => hasMoved(before, point, metric);
      const notable = !before || index === points.length - 1 || point.status !== before.status || METRICS.some(moved);
      return notable ? [{ ...point, name, before }] : [];
    }),
  );
  /** @type {Column<typeof rows[0]>[]} */
  const figures = figureColumns();
  /** @type {Column<typeof rows[0]>[]} */
  const columns = [
    { name: "Result", value: (row) => row.started_at, cell: (row) => link(resultHref(row), dateText(row.started_at)) },
    { name: "Run", value: (row) => runName(row), cell: (row) => h("div.kernel", runName(row)) },
    commitColumn(),
    { name: "Line", value: (row) => row.name },
    { name: "Toolchain", value: (row) => row.toolchain },
    { name: "Status", value: (row) => row.status, cell: (row) => statusCell(row) },
    ...METRICS.map((metric, index) => ({
      ...figures[index],
      cell: (/** @type {typeof rows[0]} */ row) => {
        const { before } = row;
        const moved =
          before && comparable(before, row, metric) && move(metric, figureOf(before, metric), figureOf(row, metric));
        return [figureCell(row, metric), moved && h("div", moved)];
      },
    })),
  ];
  rows.sort((a, b) => Date.parse(b.started_at) - Date.parse(a.started_at) || b.run - a.run);
  return table(rows, columns, { first: 20 });
}

/** @param {Point} point */
function csvRow({ track, ...point }) {
  const { points: _points, steps: _steps, lane: _lane, ...identity } = track;
  return { ...identity, ...point };
}

/**
 * @param {string[]} parts
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function trend([variant], query) {
  const range = query.get("points") ?? "";
  /** @type {Trend} */
  const history = await view(["trend", variant], { points: range });
  const byToolchain = query.get("by") === "toolchain";
  const hidden = query.get("hide")?.split("|") ?? [];
  const all = pointsOf(history);
  const recent = new Set(
    [...new Set(all.map((point) => point.run))].slice(range === "30" || range === "100" ? -range : 0),
  );
  const points = all.filter((point) => recent.has(point.run));
  const names = new Map(history.tracks.map((track) => [track, trackName(track, history.tracks, byToolchain)]));
  const hasBranches = new Set(points.map((point) => point.branch)).size > 1;
  const nameOf = (/** @type {Point} */ point) =>
    words(names.get(point.track), hasBranches && (point.branch ? `on ${point.branch}` : "on no branch"));
  const strands = grouped(points, nameOf)
    .map((group) => ({ name: nameOf(group[0]), points: group }))
    .sort((a, b) => naturally(a.name, b.name))
    .map((strand, index) => ({ ...strand, look: lookOf(index) }));
  const shown = strands.filter((strand) => !hidden.includes(strand.name));
  const stepped = shown.filter((strand) => strand.points.at(-1)?.track.steps);
  const stepsOf =
    stepped.find((strand) => strand.name === query.get("steps")) ??
    stepped.find(({ points: [{ track }] }) => track.variant === variant && track.arch === query.get("arch")) ??
    stepped[0];
  const axis = axisOf(points, byToolchain);
  const focus = points.find((point) => String(point.run) === query.get("run"));
  const marks = byToolchain
    ? []
    : toolchainChanges(
        shown.flatMap((strand) => strand.points),
        axis.placeOf,
      );
  const plot = { strands: shown, axis, marks, stepsOf, focus: focus && !byToolchain ? axis.placeOf(focus) : undefined };
  /** @type {[string, string][]} */
  const ranges = [
    ["30", "30 runs"],
    ["100", "100 runs"],
    ["", history.more || range ? "400 runs" : "all runs"],
  ];
  if (!snapshot && (history.more || range === "10000")) ranges.push(["10000", "10,000 runs"]);
  const [kernel] = history.tracks;
  return {
    title: kernel.case,
    body: [
      h("h1", kernel.case),
      note(dotted([kernel.suite, kernelDetail(kernel)])),
      h(
        "div.tools",
        h("div.keys", legend(strands, hidden)),
        menu(
          "By",
          [
            ["", "date"],
            ["toolchain", "toolchain"],
          ],
          byToolchain ? "toolchain" : "",
          (by) => change({ by, hide: "" }),
        ),
        (axis.labels.length > 30 || range || history.more) &&
          menu("Last", ranges, range, (value) => change({ points: value })),
        stepped.length > 1 &&
          menu(
            "Occupancy of",
            stepped.map(({ name }) => [name, name]),
            stepsOf.name,
            (steps) => change({ steps }),
          ),
      ),
      charts(
        plot,
        METRICS.find((metric) => metric === query.get("metric")) ??
          metricThatMoved(
            shown.map((strand) => strand.points),
            focus?.run,
          ),
      ),
      section("Where it moved", movesTable(shown)),
    ],
    csv: () => points.map(csvRow),
  };
}
