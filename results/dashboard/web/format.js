// Names and figures as the pages write them. A tilde marks an estimate.
import { dotted, h, link } from "./dom.js";
import { FIELDS } from "./fields.js";
import { runHref } from "./links.js";

/** @type {typeof FIELDS} */
const DESCRIBED = { ...FIELDS, spill_bytes: { ...FIELDS.spill_stores, label: "Spills" } };

/** The figures that trends and tables show. */
export const METRICS = ["registers", "spill_bytes", "stack_bytes", "shared_bytes", "occupancy", "time_us"];

/** The resources that only a result's own page shows. The spills are shown as one sum. */
export const OTHER_RESOURCES = Object.keys(FIELDS).filter(
  (name) => FIELDS[name].role === "RESOURCE" && !METRICS.includes(name) && !name.startsWith("spill_"),
);

/** @param {string} metric */
export const titleOf = (metric) => DESCRIBED[metric]?.label ?? metric;

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${whole.format(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} metric @param {Figure | string | undefined} value */
export function figure(metric, value) {
  if (typeof value !== "number") return value ?? "";
  const unit = DESCRIBED[metric]?.unit ?? "";
  if (unit === "share") return `${Math.round(1000 * value) / 10}%`;
  if (unit === "us") return value < 1e4 ? `${precise.format(value)} µs` : `${precise.format(value / 1e3)} ms`;
  if (unit === "ms") return `${(value / 1e3).toFixed(2)} s`;
  return unit && value ? `${whole.format(value)} ${unit}` : precise.format(value);
}

/**
 * @param {Figures} item
 * @param {string} metric
 * @returns {Figure}
 */
export function figureOf(item, metric) {
  if (metric === "spill_bytes" && item.spill_stores != null) return item.spill_stores + (item.spill_loads ?? 0);
  return /** @type {Untyped} */ (item)[metric] ?? null;
}

/** @param {{resources_from: string | null, time_from?: string | null}} item @param {string} metric */
export function isEstimate(item, metric) {
  if (metric === "status" || metric === "compile_ms") return false;
  return metric === "time_us" ? item.time_from === "model" : item.resources_from === "estimate";
}

/** @param {Figures} item @param {string} metric */
export function figureText(item, metric) {
  const value = figureOf(item, metric);
  return value === null ? "" : `${isEstimate(item, metric) ? "~" : ""}${figure(metric, value)}`;
}

/** @param {Figures} item @param {string} metric */
export function figureCell(item, metric) {
  const text = figureText(item, metric);
  if (text && isEstimate(item, metric)) return h("span.estimate", { title: "An estimate" }, text);
  return text === "0" ? h("span.faint", text) : text;
}

/**
 * A column for each metric.
 * @template {Figures} T
 * @returns {Column<T>[]}
 */
export const figureColumns = () =>
  METRICS.map((metric) => ({
    name: metric === "shared_bytes" ? "Shared" : titleOf(metric),
    numeric: true,
    value: (row) => figureOf(row, metric),
    cell: (row) => figureCell(row, metric),
  }));

/**
 * How far a figure moved, with an arrow as well as a colour.
 * @param {string} metric
 * @param {Figure} old
 * @param {Figure} now
 */
export function move(metric, old, now) {
  if (old === null || now === null || old === now) return "";
  const size =
    metric === "time_us" || metric === "compile_ms"
      ? `${(100 * Math.abs(now / old - 1)).toFixed(1)}%`
      : figure(metric, Math.abs(now - old)).replace("%", " points");
  return h(now > old !== (metric === "occupancy") ? "span.move.bad" : "span.move.good", now > old ? "▲ " : "▼ ", size);
}

/**
 * Whether two results' figures are of one kind.
 * @param {Figures & {device?: unknown, sizes?: unknown}} a
 * @param {Figures & {device?: unknown, sizes?: unknown}} b
 * @param {string} metric
 */
export function comparable(a, b, metric) {
  if (metric !== "time_us") return a.resources_from === b.resources_from;
  return a.time_from === b.time_from && a.device === b.device && JSON.stringify(a.sizes) === JSON.stringify(b.sizes);
}

/** @param {Settings} settings */
export const settingsText = (settings) =>
  Object.entries(settings ?? {})
    .map(([name, value]) => `${name}=${value}`)
    .join(" ");

/** @param {(string | null | undefined | false)[]} parts */
export const words = (...parts) => parts.filter(Boolean).join(" ");

/**
 * What tells a kernel from the others of its case.
 * @param {Identity} item
 */
export const kernelDetail = (item) => words(item.rival, settingsText(item.params), item.flags);

/** @param {Identity} item */
export const buildText = (item) => words(item.backend, settingsText(item.passes));

/** @param {Identity} item */
export const kernelText = (item) => words(item.case, item.suite, kernelDetail(item), buildText(item));

/** @param {Identity} item @param {string} [href] */
export function kernelCell(item, href) {
  const detail = dotted([item.suite, kernelDetail(item), buildText(item)]);
  const name = href ? link(href, item.case) : h("span", item.case);
  return h("div.kernel", { title: kernelText(item) }, name, " ", h("span.faint", detail));
}

const HARMLESS = ["pass", "compiled", "unchecked", "skipped", "not-run"];

/** @param {string} status */
export const isFailure = (status) => !HARMLESS.includes(status);

/** @param {Figures} item */
export function statusCell({ status, expected }) {
  if (expected && isFailure(status)) return h("span.chip", `${status}, as expected`);
  if (isFailure(status)) return h("span.chip.bad", `✕ ${status}`);
  return h(status === "not-run" ? "span.chip.doubt" : status === "pass" ? "span.good" : "span.faint", status);
}

/** @param {string} verdict a night's */
export const verdictChip = (verdict) =>
  h(`span.chip.${verdict === "clean" ? "good" : verdict === "regressed" ? "bad" : "doubt"}`, verdict);

/**
 * In the reader's time zone, as 2026-01-31 02:00.
 * @param {string} timestamp
 */
export const dateText = (timestamp) => {
  const date = new Date(timestamp);
  return new Date(+date - date.getTimezoneOffset() * 6e4).toISOString().slice(0, 16).replace("T", " ");
};

/** @param {string} timestamp */
export function ageText(timestamp) {
  const minutes = (Date.now() - Date.parse(timestamp)) / 6e4;
  if (minutes < 1) return minutes < -5 ? "" : "just now";
  if (minutes < 90) return `${counted(Math.round(minutes), "minute")} ago`;
  return `${minutes < 36 * 60 ? counted(Math.round(minutes / 60), "hour") : counted(Math.round(minutes / 1440), "day")} ago`;
}

/** @param {{run: number, label: string | null}} run */
export const runName = (run) => words(`run ${run.run}`, run.label && `(${run.label})`);

/** @param {Run} run */
export const runLink = (run) => link(runHref(run), runName(run));

/** @param {Commit} item */
export const commitName = (item) =>
  item.commit ? `${item.commit.slice(0, 10)}${item.dirty ? " with edits" : ""}` : "";

/**
 * Its id, as a link if it has a page on the web, and its subject.
 * @param {Commit} item
 * @returns {Child}
 */
export function commitText(item) {
  const [name, url] = [commitName(item), item.commit_url ?? ""];
  const id = /^https?:\/\//.test(url) ? h("a.commit", { href: url, rel: "noreferrer" }, name) : name;
  return name && [id, item.subject && ` “${item.subject}”`];
}

/**
 * @template {Commit} T
 * @returns {Column<T>}
 */
export const commitColumn = () => ({
  name: "Commit",
  value: (item) => words(commitName(item), item.subject),
  cell: (item) => h("div.subject", { title: item.subject }, commitText(item)),
});

/** @param {Run} run */
export const runFacts = (run) =>
  dotted([
    dateText(run.started_at),
    run.toolchains?.join(", "),
    run.branch,
    commitText(run),
    run.state !== "finished" && run.state,
    run.message,
  ]);

/**
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => unknown} keyOf
 * @returns {T[][]}
 */
export function grouped(items, keyOf) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}

/** Orders sm_80 before sm_120, and 12.9 before 12.10. */
export const naturally = new Intl.Collator("en", { numeric: true }).compare;
