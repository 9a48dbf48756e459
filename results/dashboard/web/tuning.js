// A search: its winner, its progress, what mattered, and what speed costs in registers.
import { chart, chartCard, colour, lookOf } from "./chart.js";
import { view } from "./data.js";
import { bar, copyable, dotted, h, link, note, section, tile } from "./dom.js";
import {
  buildText,
  figure,
  figureCell,
  figureOf,
  figureText,
  isEstimate,
  kernelDetail,
  runName,
  titleOf,
  words,
} from "./format.js";
import { resultHref } from "./links.js";
import { compilerFlags } from "./reproduce.js";
import { rooflineCard } from "./roofline.js";
import { resultsTable, runHeading } from "./runs.js";
import { table } from "./table.js";

/**
 * @param {Search} search
 * @param {Brief} trial
 * @param {number} x
 * @param {number} y
 */
const dot = (search, trial, x, y) => ({
  x,
  y,
  href: resultHref({ run: search.run.run, position: trial.position }),
  tip: [
    words(figureText(trial, "time_us"), `${figureText(trial, "registers")} registers`),
    ...(words(kernelDetail(trial), buildText(trial)).match(/\S.{0,59}(?= |$)|\S+/g) ?? []),
  ],
});

/** @param {string} metric @param {Brief[]} trials */
const axisTitle = (metric, trials) => `${titleOf(metric)}${isEstimate(trials[0], metric) ? " (estimate)" : ""}`;

/**
 * A few slow trials must not flatten the rest.
 * @param {string} metric
 * @param {Brief[]} trials
 * @param {number[]} values
 */
const scaleOf = (metric, trials, values) => ({
  type: metric === "time_us" && Math.max(...values) > 8 * Math.min(...values) ? "logarithmic" : "linear",
  grace: "5%",
  title: { display: true, text: axisTitle(metric, trials) },
  ticks: { maxTicksLimit: 7, callback: (/** @type {number} */ value) => figure(metric, value) },
});

/**
 * @param {Untyped[]} all
 * @param {Untyped[]} best
 * @param {boolean} estimated
 */
const cloudAndLine = (all, best, estimated) => [
  {
    data: best,
    stepped: true,
    borderColor: lookOf(1).colour,
    backgroundColor: lookOf(1).colour,
    borderWidth: 2,
    borderDash: estimated ? [6, 4] : [],
    pointStyle: "rect",
    pointRadius: 4,
  },
  {
    data: all,
    showLine: false,
    borderColor: lookOf(0).colour,
    backgroundColor: estimated ? colour("card") : `${lookOf(0).colour}88`,
    pointRadius: 3,
  },
];

/** @param {Search} search @param {Brief[]} trials those that could win */
function progressChart(search, trials) {
  const [metric] = search.objectives;
  const numbers = new Map(search.results.map((trial, index) => [trial, index + 1]));
  // Occupancy is maximised, so its cost is its inverse.
  const dots = trials.map((trial) =>
    dot(search, trial, numbers.get(trial) ?? 0, metric === "occupancy" ? (trial.occupancy ?? 0) : (trial.cost ?? 0)),
  );
  let least = Number.POSITIVE_INFINITY;
  const records = dots.filter((_, index) => {
    const before = least;
    least = Math.min(least, trials[index].cost ?? least);
    return least < before;
  });
  const [line, cloud] = cloudAndLine(
    dots,
    [...records, { ...records[records.length - 1], x: search.results.length }],
    isEstimate(trials[0], metric),
  );
  const x = { title: { display: true, text: "Trial" }, min: 0, ticks: { precision: 0 } };
  const datasets = [{ ...line, pointRadius: [...records.map(() => 4), 0] }, cloud];
  return chartCard(
    "Best so far",
    "● a correct trial · ■ a new best",
    chart("Best so far", {
      datasets,
      x,
      y: scaleOf(
        metric,
        trials,
        dots.map(({ y }) => y),
      ),
      tall: true,
    }),
  );
}

/** @param {Search} search @param {Brief[]} trials */
function frontChart(search, trials) {
  const timed = trials.filter((trial) => trial.time_us !== null && trial.registers !== null);
  if (!timed.length) return null;
  const timeOf = (/** @type {Brief} */ trial) => (search.objectives[0] === "time_us" ? trial.cost : trial.time_us) ?? 0;
  const dots = timed
    .map((trial) => dot(search, trial, trial.registers ?? 0, timeOf(trial)))
    .sort((a, b) => a.x - b.x || a.y - b.y);
  /** @type {typeof dots} */
  const front = [];
  for (const candidate of dots) if (candidate.y < (front.at(-1)?.y ?? Number.POSITIVE_INFINITY)) front.push(candidate);
  const x = { title: { display: true, text: axisTitle("registers", timed) }, grace: 1, ticks: { precision: 0 } };
  const spec = {
    datasets: cloudAndLine(dots, front, isEstimate(timed[0], "time_us")),
    x,
    y: scaleOf(
      "time_us",
      timed,
      dots.map(({ y }) => y),
    ),
    tall: true,
  };
  return chartCard(
    "Time against registers",
    "■ the Pareto front: none is faster with as few",
    chart("Time against registers", spec),
  );
}

/** @param {Search} search @param {Brief[]} trials */
const roofline = ({ run, winner }, trials) =>
  rooflineCard(
    trials.map((item) => ({
      item,
      href: resultHref({ run: run.run, position: item.position }),
      name: words(kernelDetail(item), buildText(item)),
      leads: item.position === winner,
    })),
    "■ the winner · ● a correct trial",
  );

/** @param {Search["effects"]} effects */
function effectsSection(effects) {
  const largest = Math.log(effects[0].estimated_ratio) || 1;
  /** @type {Column<Search["effects"][0]>[]} */
  const columns = [
    { name: "Axis", value: (effect) => effect.axis },
    {
      name: "Effect",
      value: (effect) => effect.estimated_ratio,
      cell: ({ estimated_ratio: ratio }) => [
        bar(Math.log(ratio) / largest),
        " ",
        h("span.estimate", `~${ratio.toFixed(2)}×`),
      ],
    },
    { name: "Best value", value: (effect) => effect.best || "(not set)" },
    { name: "Worst value", value: (effect) => effect.worst || "(not set)" },
  ];
  return section(
    "Each axis's effect",
    note("Its worst value against its best: an estimate from an additive fit, which leaves out how axes interact."),
    table(effects, columns, { first: 8 }),
  );
}

/** @param {Search} search @param {Brief} winner */
function winnerSection(search, winner) {
  const { run, speedup } = search;
  const estimated = winner.time_from === "model";
  const how = estimated ? "an estimate" : search.timed_again ? "timed again in rounds" : "one measurement";
  const metrics = [...new Set([...search.objectives, "time_us", "registers", "spill_bytes", "occupancy"])].filter(
    (metric) => figureOf(winner, metric) !== null,
  );
  return section(
    dotted([
      `${run.finished_at ? "Winner" : "Leader"}${winner.rival ? `: the rival ${winner.rival}` : ""}`,
      link(resultHref({ run: run.run, position: winner.position }), "its result"),
    ]),
    h(
      "div.tiles",
      speedup !== null &&
        tile(
          "Speed-up over the baseline",
          h(estimated ? "span.estimate" : "span", `${estimated ? "~" : ""}${speedup.toFixed(2)}×`),
          h("span.faint", how),
        ),
      metrics.map((metric) => tile(titleOf(metric), figureCell(winner, metric))),
    ),
    copyable(compilerFlags(winner, search.vars)),
    winner.backend === "embedded" &&
      note(
        `It was built by the backend ${buildText(winner)}, so nvcc alone will not give the same code. This writes it: `,
        h("code", `kfarm tune --resume ${run.run} --export DIR`),
      ),
  );
}

/** @param {string[]} parts @returns {Promise<View>} */
export async function tuning([id]) {
  /** @type {Search} */
  const search = await view(["search", id]);
  const { run, results, effects } = search;
  const trials = results.filter((trial) => trial.cost !== null);
  const winner = results.find((trial) => trial.position === search.winner);
  const title = words("Tuning", results[0]?.case);
  return {
    title,
    body: [
      h("h1", title, " ", h("span.faint", runName(run))),
      runHeading(run, results),
      winner
        ? winnerSection(search, winner)
        : h("p", run.finished_at ? "No trial was correct." : "No trial is correct yet."),
      trials.length > 0 &&
        h("section.charts", progressChart(search, trials), frontChart(search, trials), roofline(search, trials)),
      effects.length > 0 && effectsSection(effects),
      section(
        "Trials",
        resultsTable(
          run,
          [...results].sort((a, b) => (a.cost ?? Number.MAX_VALUE) - (b.cost ?? Number.MAX_VALUE)),
        ),
      ),
    ],
    csv: () => results.map((trial) => ({ run: run.run, label: run.label, ...trial, winner: trial === winner })),
    refresh: run.finished_at ? undefined : 3,
  };
}
