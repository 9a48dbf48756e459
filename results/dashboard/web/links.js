// Every view's URL. It is all in the fragment, so that the same links work from disk.

/** @param {(string | number)[]} parts @param {Record<string, string | number | null | undefined>} [query] */
export function href(parts, query = {}) {
  const given = Object.entries(query).flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]]));
  return `#/${parts.map(encodeURIComponent).join("/")}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export function here() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { parts: path.split("/").map(decodeURIComponent), query: new URLSearchParams(query.join("?")) };
}

/**
 * This view with other settings; an empty value removes one.
 * @param {Record<string, string>} settings
 */
export function hereWith(settings) {
  const { parts, query } = here();
  for (const [name, value] of Object.entries(settings)) value ? query.set(name, value) : query.delete(name);
  return href(parts, Object.fromEntries(query));
}

/**
 * Notes settings in the URL, without drawing anew.
 * @param {Record<string, string>} settings
 */
export const remember = (settings) => history.replaceState(null, "", hereWith(settings));

/** @param {Record<string, string>} settings */
export const change = (settings) => location.replace(hereWith(settings));

/** @param {Place} place @param {Place | null} [against] @param {{file?: string, line?: number}} [focus] */
export const resultHref = (place, against, focus = {}) =>
  href(["result", place.run, place.position], { against: against && `${against.run}-${against.position}`, ...focus });

/** @param {Identity} item @param {{metric?: string, run?: number}} [focus] */
export const trendHref = (item, focus = {}) => href(["trend", item.variant], { arch: item.arch, ...focus });

/** @param {{run: number, kind: string}} run */
export const runHref = (run) => href([run.kind === "tune" ? "tuning" : "run", run.run]);
