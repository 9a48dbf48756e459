// The overview's banner: whether the last night, or another run, was clean.
import { countsText, stageCounts, summaryText } from "./changes.js";
import { snapshot } from "./data.js";
import { dotted, h, link } from "./dom.js";
import { ageText, counted, runFacts, runLink, runName, verdictChip } from "./format.js";
import { href } from "./links.js";

const SIGNS = { good: "✓", doubt: "!", bad: "✕", plain: "i" };
const OVERDUE_MS = 36 * 36e5;
const MOST_OTHER_NIGHTS = 8;

/** @typedef {[keyof typeof SIGNS, string]} Verdict its tone and its words */

/**
 * Words for the judge's verdict. This page reaches none of its own.
 * @param {Judged | null | undefined} judged
 * @param {boolean} wasCompared
 * @returns {Verdict}
 */
function ownVerdict(judged, wasCompared) {
  if (!judged) return ["doubt", "Too large to judge here"];
  const { failed, regressed, accepted } = judged.counts;
  const bad =
    wasCompared || regressed ? counted(failed + regressed, "regression") : `${counted(failed, "variant")} failing`;
  if (judged.verdict === "regressed") return ["bad", bad];
  if (judged.verdict !== "clean")
    return failed + regressed ? ["bad", `Incomplete, with ${bad}`] : ["doubt", "Incomplete"];
  if (!wasCompared) return ["plain", "Nothing to compare with yet"];
  return ["good", accepted ? `Clean, with ${counted(accepted, "accepted regression")}` : "Clean"];
}

/**
 * A night whose command died has a run and no verdict.
 * @param {Run | null | undefined} run
 */
const isUnjudgedNight = (run) => !!run?.command?.startsWith("kfarm nightly ") && !run.verdict;

/**
 * A clean night does not vouch for what else the morning has to know.
 * @param {Compared} compared
 * @param {Run} run
 * @returns {Verdict}
 */
export function verdictOf({ comparison, alone, nights, latest }, run) {
  const [tone, words] = ownVerdict(comparison ?? alone, !!comparison?.summary.compared);
  if (tone === "good" && !run.verdict && run.failed)
    return ["doubt", `No regression, but ${counted(run.failed, "variant")} failing`];
  if (tone === "bad" || !run.verdict || !nights) return [tone, words];
  const other = nights.find((night) => night.run !== run.run && night.line === night.name && night.verdict !== "clean");
  if (other) return [other.verdict === "regressed" ? "bad" : "doubt", `${words}; ${other.name}: ${other.verdict}`];
  if (isUnjudgedNight(latest)) return ["doubt", `${words}; a later night has no verdict`];
  const overdue = (snapshot ? Date.parse(snapshot) : Date.now()) - Date.parse(run.started_at) > OVERDUE_MS;
  return overdue ? ["doubt", `${words}; no night since`] : [tone, words];
}

/** @param {Compared} compared @param {Run} run */
function elsewhere({ nights = [], latest }, run) {
  const others = nights.filter((night) => night.run !== run.run).slice(0, MOST_OTHER_NIGHTS);
  const items = [
    ...others.map((night) => [link(href([], { run: night.run }), night.line), " ", verdictChip(night.verdict)]),
    latest &&
      !latest.verdict &&
      latest.run !== run.run && ["since then ", link(href([], { run: latest.run }), runName(latest))],
  ];
  return items.some(Boolean) && h("p", dotted(items));
}

/**
 * @param {Compared} compared
 * @param {Run} run
 * @param {boolean} hasBothBackends
 */
export function banner(compared, run, hasBothBackends) {
  const { base, comparison } = compared;
  const judged = comparison ?? compared.alone;
  const [tone, words] = verdictOf(compared, run);
  const stages = comparison ? stageCounts(comparison) : [];
  const findings = [
    base && [
      "against ",
      link(href(["compare", base.run, run.run]), `run ${base.run}`),
      base.label && ` (${base.label})`,
    ],
    comparison?.summary.compared ? summaryText(comparison) : counted(run.done, "result"),
    judged && countsText(judged),
    stages.length > 0 && `blamed: ${stages.join(", ")}`,
    run.failed > 0 && link(href(["run", run.run], { q: "failed" }), `${run.failed} failing`),
    hasBothBackends && link(href(["backends", run.run]), "vendor against embedded"),
  ];
  return h(
    `div.banner.${tone}`,
    h("span.sign", { "aria-hidden": "true" }, SIGNS[tone]),
    h(
      "div",
      h("h1", words),
      h("p", dotted([comparison?.name, runLink(run), ageText(run.started_at), runFacts(run)])),
      h("p", dotted(findings)),
      judged?.reason && h("p.reason", judged.reason),
      elsewhere(compared, run),
    ),
  );
}
