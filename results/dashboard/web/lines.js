// Turns a kernel's history into the lines of its charts. Figures of different kinds never share a line.
import { buildText, comparable, dateText, figureOf, grouped, naturally, settingsText, words } from "./format.js";

/** @param {Trend} trend @returns {Point[]} the oldest first */
export function pointsOf(trend) {
  const points = trend.tracks.flatMap((track) =>
    track.points.map((values) => {
      const { basis, ...own } = /** @type {Untyped} */ (
        Object.fromEntries(trend.columns.map((name, index) => [name, values[index]]))
      );
      return /** @type {Point} */ ({ track, ...trend.runs[own.run], ...own, ...trend.bases[basis] });
    }),
  );
  return points.sort((a, b) => Date.parse(a.started_at) - Date.parse(b.started_at) || a.run - b.run);
}

/**
 * What tells a track from its siblings.
 * @param {Track} track
 * @param {Track[]} all
 * @param {boolean} byToolchain
 */
export function trackName(track, all, byToolchain) {
  const builds = new Set(all.map(buildText));
  return words(track.arch, builds.size > 1 && buildText(track), !byToolchain && track.lane);
}

/**
 * A toolchain whose name stays while its version moves, such as a nightly build, has a place for each version.
 * @param {Point[]} points
 */
function toolchainNamer(points) {
  const versions = grouped(points, (point) => point.toolchain).map(
    (group) => new Set(group.map((point) => point.toolchain_version)),
  );
  const moving = versions.some((set) => set.size > 1);
  return (/** @type {Point} */ point) => words(point.toolchain ?? "unknown", moving && point.toolchain_version);
}

/** Breaks "trunk nvrtc 13.0, ptxas 13.0" into lines, or the chart would leave most labels out. */
const BEFORE_TOOL = /,? (?=[a-z]+ \d)/;

/**
 * The places along the x axis. Runs stand evenly, so a burst of them is as legible as a year.
 * @param {Point[]} points
 * @param {boolean} byToolchain
 */
export function axisOf(points, byToolchain) {
  const keyOf = byToolchain ? toolchainNamer(points) : (/** @type {Point} */ point) => String(point.run);
  const firsts = grouped(points, keyOf).map(([point]) => point);
  if (byToolchain) firsts.sort((a, b) => naturally(keyOf(a), keyOf(b)));
  const dates = firsts.map((point) => dateText(point.started_at));
  const oneDay = dates[0].slice(0, 10) === dates.at(-1)?.slice(0, 10);
  const places = new Map(firsts.map((point, index) => [keyOf(point), index]));
  return {
    labels: firsts.map((point, at) =>
      byToolchain
        ? keyOf(point).split(BEFORE_TOOL)
        : oneDay
          ? [dates[at].slice(11), `run ${point.run}`]
          : dates[at].slice(0, 10),
    ),
    placeOf: (/** @type {Point} */ point) => places.get(keyOf(point)) ?? 0,
  };
}

/** @param {Point} point @param {string} metric */
const kindOf = (point, metric) =>
  metric === "time_us"
    ? [
        point.time_from === "model" ? "estimate" : point.device,
        settingsText(JSON.parse(point.sizes ?? "null")),
        point.timing,
      ]
    : [point.resources_from];

/**
 * One track's lines for a metric, each named by what sets it apart. Where points share a place, the newest stands.
 * @param {Point[]} points @param {string} metric @param {(point: Point) => number} placeOf
 */
export function linesOf(points, metric, placeOf) {
  const measured = points.filter((point) => figureOf(point, metric) !== null);
  const kinds = grouped(measured, (point) => kindOf(point, metric));
  const differs = (/** @type {number} */ part) => new Set(kinds.map(([point]) => kindOf(point, metric)[part])).size > 1;
  return kinds.map((group) => ({
    name: words(...kindOf(group[0], metric).filter((_, part) => differs(part))),
    points: [...new Map(group.map((point) => [placeOf(point), point])).values()].sort(
      (a, b) => placeOf(a) - placeOf(b),
    ),
  }));
}

/**
 * Where a track's toolchain changed, by place.
 * @param {Point[]} points
 * @param {(point: Point) => number} placeOf
 */
export function toolchainChanges(points, placeOf) {
  /** @type {Map<number, string>} */
  const marks = new Map();
  for (const track of grouped(points, ({ track, branch }) => [track.variant, track.arch, track.lane, branch])) {
    track.forEach((point, index) => {
      const before = track[index - 1] ?? point;
      if (point.toolchain !== before.toolchain) marks.set(placeOf(point), point.toolchain ?? "unknown");
      else if (point.toolchain_version !== before.toolchain_version)
        marks.set(placeOf(point), point.toolchain_version ?? "");
      else if (point.toolchain_hash !== before.toolchain_hash) marks.set(placeOf(point), `${point.toolchain} rebuilt`);
    });
  }
  return [...marks].sort(([a], [b]) => a - b);
}

/** The gravest first. */
const BY_WEIGHT = ["time_us", "spill_bytes", "occupancy", "stack_bytes", "shared_bytes", "registers"];
/** A change point in time needs later runs to show that it stays. So large a step counts at once. */
const PLAIN_STEP = 0.1;

/** @param {Point | undefined} before @param {Point} point @param {string} metric */
export function hasMoved(before, point, metric) {
  if (!before) return false;
  const [old, now] = [figureOf(before, metric), figureOf(point, metric)];
  if (metric !== "time_us") return old !== now;
  const isPlain = !!old && !!now && comparable(before, point, metric) && Math.abs(now / old - 1) >= PLAIN_STEP;
  return isPlain || !!point.changed?.includes(metric);
}

/**
 * The metric that moved in the run `focus`, or else last.
 * @param {Point[][]} lines
 * @param {number | undefined} focus
 */
export function metricThatMoved(lines, focus) {
  const moves = lines.flatMap((line) =>
    BY_WEIGHT.flatMap((metric, weight) => {
      const known = line.filter((point) => figureOf(point, metric) !== null);
      return known.flatMap((point, at) => (hasMoved(known[at - 1], point, metric) ? { point, metric, weight } : []));
    }),
  );
  const dateOf = (/** @type {Point} */ point) =>
    point.run === focus ? Number.MAX_VALUE : Date.parse(point.started_at);
  moves.sort((a, b) => dateOf(b.point) - dateOf(a.point) || b.point.run - a.point.run || a.weight - b.weight);
  return moves[0]?.metric;
}
