// Any two runs, by the rules of `kfarm compare`.
import { comparisonSections, countsText, summaryText } from "./changes.js";
import { snapshot, view } from "./data.js";
import { advice, button, dotted, h, tile } from "./dom.js";
import { dateText, runFacts, runLink, verdictChip, words } from "./format.js";
import { href } from "./links.js";
import { isSearch } from "./runs.js";

/**
 * The server also takes a label or a commit, so a run that the list lacks can be typed.
 * @param {Run[]} runs
 * @param {string} base
 * @param {string} latest
 */
function picker(runs, base, latest) {
  const choices = runs.map((run) =>
    h(
      "option",
      { value: run.run },
      words(`${run.run}:`, run.label, dateText(run.started_at), run.toolchains?.join(", ")),
    ),
  );
  const field = (/** @type {string} */ id, /** @type {string} */ value) =>
    /** @type {HTMLInputElement} */ (
      h("input", { id, list: "runs", placeholder: value || "id, label or commit", size: 18 })
    );
  const [from, to] = [field("base", base), field("new", latest)];
  const go = (/** @type {string[]} */ ...names) => names.every(Boolean) && location.assign(href(["compare", ...names]));
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    go(from.value.trim() || base, to.value.trim() || latest);
  };
  return h(
    "form.tools",
    { onsubmit },
    h("label", h("span.faint", "Base"), from),
    h("label", h("span.faint", "New"), to),
    h("datalist", { id: "runs" }, choices),
    h("button", { type: "submit" }, "Compare"),
    button("Swap", () => go(latest, base)),
  );
}

/** @param {Compared} compared */
function outcome({ base, run, comparison }) {
  if (!base || !run) return null;
  if (!comparison) return advice("These runs are too large to compare here; use `kfarm compare`.");
  const meanings = {
    compared: "in both runs",
    hurt: "a figure regressed",
    helped: "a figure improved",
    lost: "fail now",
    gained: "fail no more",
  };
  return [
    h(
      "p",
      "From ",
      runLink(base),
      " ",
      h("span.faint", runFacts(base)),
      h("br"),
      "to ",
      runLink(run),
      " ",
      h("span.faint", runFacts(run)),
    ),
    h("p", verdictChip(comparison.verdict), " ", countsText(comparison)),
    comparison.reason && h("pre.message.doubt", `A regression may be missing here: ${comparison.reason}`),
    h(
      "div.tiles",
      Object.entries(meanings).map(([name, meaning]) =>
        tile(name[0].toUpperCase() + name.slice(1), comparison.summary[name], h("span.faint", meaning)),
      ),
    ),
    !comparison.changes.length &&
      h(
        "p",
        comparison.summary.compared
          ? dotted(["No change passes a threshold", summaryText(comparison)])
          : "These runs have no variant in common.",
      ),
    comparisonSections(comparison, run.run, true),
  ];
}

/**
 * @param {string[]} parts
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function compare(parts, query) {
  const runs = /** @type {Run[]} */ ((await view(["runs"])).runs).filter((run) => !isSearch(run));
  const latest = parts[1] ?? query.get("new") ?? String(runs[0]?.run ?? "");
  const own = runs.find((run) => String(run.run) === latest);
  const earlier = runs.filter((run) => run.run < Number(latest));
  const base =
    parts[0] ?? String((earlier.find((run) => String(run.suites) === String(own?.suites)) ?? earlier[0])?.run ?? "");
  // A report has no server to look a name up.
  const idOf = (/** @type {string} */ name) =>
    (snapshot &&
      (
        runs.find((run) => String(run.run) === name) ??
        runs.find((run) => run.label === name || run.commit?.startsWith(name))
      )?.run) ||
    name;
  /** @type {Compared | null} */
  let compared = null;
  let problem = base && latest ? "Name two different runs." : "It takes two runs; name them, or make another.";
  if (base && latest && idOf(base) !== idOf(latest)) {
    compared = await view(["comparison", idOf(base), idOf(latest)]).catch((error) => {
      problem = error.message;
      return null;
    });
  }
  const changes = compared?.comparison?.changes;
  return {
    title: compared ? `Compare ${base} with ${latest}` : "Compare",
    body: [h("h1", "Compare"), picker(runs, base, latest), compared ? outcome(compared) : h("p", problem)],
    csv: changes && (() => changes.map((change) => ({ ...change }))),
  };
}
