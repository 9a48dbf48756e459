// A roofline: how fast kernels compute, against the most that their traffic with memory allows.
import { chart, chartCard, colour, lookOf } from "./chart.js";
import { dotted } from "./dom.js";
import { words } from "./format.js";

/** @typedef {{item: {rates?: Rates | null, time_from: string | null}, href: string, name: string, leads: boolean}} Entry */

const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {Figure} value @param {string} unit @param {boolean} estimated */
export const rateText = (value, unit, estimated) =>
  value === null ? "" : `${estimated ? "~" : ""}${short.format(value)}${unit}`;

/** @param {number} share */
export const shareText = (share) => `${share < 0.01 ? "under 1" : Math.round(100 * share)}% of the peak`;

/** @param {Entry} entry */
function pointOf({ item: { rates, time_from }, href, name, leads }) {
  if (!rates?.flops || !rates.bytes || !rates.tflop_per_s) return [];
  const estimated = time_from !== "gpu";
  const tip = [
    words(rateText(rates.tflop_per_s, " TFLOP/s", estimated), rateText(rates.gb_per_s, " GB/s", estimated)),
    rates.share_of_peak !== null && shareText(rates.share_of_peak),
    name.slice(0, 80),
  ];
  return {
    x: rates.flops / rates.bytes,
    y: rates.tflop_per_s,
    href,
    tip: tip.filter(Boolean),
    rates,
    estimated,
    leads,
  };
}

/**
 * From one power of ten to another, with a mark at each.
 * @param {string} text
 * @param {number[]} values
 */
function decades(text, values) {
  const [low, high] = [
    Math.floor(Math.log10(Math.min(...values) / 1.2)),
    Math.ceil(Math.log10(Math.max(...values) * 1.2)),
  ];
  return {
    type: "logarithmic",
    min: 10 ** low,
    max: 10 ** high,
    title: { display: true, text },
    afterBuildTicks: (/** @type {Untyped} */ scale) => {
      scale.ticks = Array.from({ length: high - low + 1 }, (_, step) => ({ value: 10 ** (low + step) }));
    },
    ticks: { callback: (/** @type {number} */ value) => short.format(value) },
  };
}

/**
 * The roof is that of the leading entry's device. Null if no entry has both flops and bytes.
 * @param {Entry[]} entries
 * @param {string} key what the two kinds of point are
 */
export function rooflineCard(entries, key) {
  const points = entries.flatMap(pointOf);
  if (!points.length) return null;
  const { rates, estimated } = points.find((point) => point.leads) ?? points[0];
  const [slope, top] = [(rates.peak_gb_per_s ?? 0) / 1000, rates.peak_tflop_per_s ?? 0];
  const ridge = slope && top ? [top / slope] : [];
  const x = decades("Floating-point operations per byte", [...points.map((point) => point.x), ...ridge]);
  const roof = (slope || top ? [x.min, ...ridge, x.max] : []).map((at) => ({
    x: at,
    y: Math.min(slope * at || Number.POSITIVE_INFINITY, top || Number.POSITIVE_INFINITY),
  }));
  const y = decades(
    `TFLOP/s${estimated ? " (estimate)" : ""}`,
    [...points, ...roof.slice(1)].map((point) => point.y),
  );
  const cloud = (/** @type {boolean} */ leads) => ({
    data: points.filter((point) => point.leads === leads),
    showLine: false,
    pointStyle: lookOf(Number(leads)).shape,
    pointRadius: leads ? 6 : 4,
    borderWidth: leads ? 2 : 1,
    borderColor: lookOf(Number(leads)).colour,
    backgroundColor: estimated ? colour("card") : lookOf(Number(leads)).colour,
  });
  const datasets = [
    cloud(true),
    cloud(false),
    { data: roof, borderColor: colour("faint"), borderWidth: 2, pointRadius: 0, clip: 0 },
  ];
  const peaks = [rateText(rates.peak_gb_per_s, " GB/s", false), rateText(rates.peak_tflop_per_s, " TFLOP/s", false)];
  const remark = dotted([
    key,
    roof.length ? `the roof: ${peaks.filter(Boolean).join(" and ")}` : "the device's peaks are unknown",
  ]);
  return chartCard("Roofline", remark, chart("Roofline", { datasets, x, y, tall: true }));
}
