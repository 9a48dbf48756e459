// Why a kernel changed: the causes and the commit that a night found.
import { view } from "./data.js";
import { bar, copyable, h, note, section } from "./dom.js";
import { commitText } from "./format.js";
import { resultHref } from "./links.js";
import { shellLine } from "./reproduce.js";

/**
 * The sentence, in which the cause's place is a link to that line.
 * @param {string} sentence
 * @param {Explained} change
 * @param {Cause | undefined} cause
 * @returns {Child}
 */
function linked(sentence, { new_result, old_result }, cause) {
  if (!new_result || !cause?.file || !cause.line) return sentence;
  const place = `${cause.file}:${cause.line}`;
  const [before, ...after] = sentence.split(place);
  const href = resultHref(new_result, old_result, { file: cause.file, line: cause.line });
  return [before, !after.length && " ", h("a.place", { href }, place), after.join(place)];
}

/** @param {Explained[]} changes of one result */
function commitLine(changes) {
  const change = changes.find((each) => each.commit);
  const doubt = (change?.suspects?.length ?? 0) > 1 && ", or one just before it that does not build";
  return change && h("div", h("span.faint", "from commit "), commitText(change), doubt);
}

/** @param {Explained[]} changes of one result */
export function causeCell(changes) {
  const change = changes.find((each) => each.cause);
  return h(
    "div.prose.cause",
    change && h("div", linked(change.cause ?? "", change, change.causes?.[0])),
    commitLine(changes),
  );
}

/** @param {Result} result @param {Run} run @returns {Promise<Explained[]>} */
export async function changesOf(result, run) {
  /** @type {Compared | null} */
  const night = run.verdict ? await view(["verdict", run.run]).catch(() => null) : null;
  return [...(night?.comparison?.changes ?? []), ...(night?.comparison?.slower_estimates ?? [])].filter(
    ({ new_result }) => new_result?.run === result.run && new_result.position === result.position,
  );
}

/** @param {Explained} change @param {Cause} cause */
const causeLine = (change, cause) =>
  h(
    "p",
    cause.share !== null && [bar(cause.share), h("span.share.estimate", `~${Math.round(100 * cause.share)}%`)],
    h("span.chip", cause.kind),
    " ",
    linked(cause.message, change, cause),
  );

/**
 * Only a night stores causes; for any other pair there is the command that finds them.
 * @param {Result} result
 * @param {Result | null} other
 * @param {Explained[]} changes
 */
export function causesSection(result, other, changes) {
  const change = changes.find((each) => each.cause);
  const runs = [other && other.run !== result.run ? other.run : [], result.run].flat();
  const command = shellLine(["kfarm", "explain", ...runs.map((id) => `id:${id}`), "--case", result.case]);
  const causes = change?.causes?.length
    ? change.causes.map((cause) => causeLine(change, cause))
    : change && h("p", change.cause);
  if (causes || commitLine(changes))
    return section(
      "Why",
      h("div.card.padded.causes", causes, commitLine(changes)),
      note("For every cause: ", h("code", command)),
    );
  const hasChanged = runs.length > 1 && !!result.ptx_hash && result.code_hash !== other?.code_hash;
  return hasChanged && section("Why", note("This ranks the causes of the change:"), copyable(command));
}

/**
 * The causes at the line that the URL names, for a reader who lands at the code.
 * @param {Explained[]} changes
 * @param {URLSearchParams} query
 */
export function causesHere(changes, query) {
  const isHere = (/** @type {Cause} */ { file, line }) =>
    file === query.get("file") && String(line) === query.get("line");
  const change = changes.find((each) => each.causes?.some(isHere));
  return (
    change &&
    h(
      "div.card.padded.causes",
      change.causes?.filter(isHere).map((cause) => causeLine(change, cause)),
    )
  );
}
