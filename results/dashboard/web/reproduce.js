// The commands and flags that build a result again.
import { words } from "./format.js";

/**
 * As one word of a POSIX shell.
 * @param {string} word
 */
const quote = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @param {string[]} given */
export const shellLine = (given) => given.map(quote).join(" ");

/**
 * The opposite, for a run's stored command.
 * @param {string} command
 */
const split = (command) =>
  (command.match(/(?:'[^']*'|\\'|[^ ])+/g) ?? []).map((word) => word.replace(/'([^']*)'|\\(')/g, "$1$2"));

/** @param {string[]} given @param {string} option */
const valuesOf = (given, option) =>
  given.flatMap((word, at) =>
    given[at - 1] === option ? [word] : word.startsWith(`${option}=`) ? [word.slice(option.length + 1)] : [],
  );

/** @param {string} option @param {string[]} values */
const each = (option, values) => values.flatMap((value) => [option, value]);

/** @param {Settings} settings */
const assignments = (settings) => Object.entries(settings ?? {}).map(([name, value]) => `${name}=${value}`);

/**
 * A result knows its toolchain's name, but the command may have given a folder.
 * @param {Result} result
 * @param {string[]} given
 */
function toolchainsOf(result, given) {
  const [asked, name] = [valuesOf(given, "--toolchain"), result.toolchain ?? ""];
  return asked.includes(name) || (!asked.length && given[1] === "nightly") ? [name] : asked;
}

/**
 * @param {Result} result
 * @param {Run} run
 * @param {Source[]} sources
 * @returns {{command: string, caveat: string}}
 */
export function reproduction(result, run, sources) {
  const given = split(run.command ?? "");
  const file = sources.find(({ path }) => /\.(ya?ml|json)$/i.test(path))?.path;
  if (!file)
    return { command: run.command ?? "", caveat: "This is the command of the whole run, which has no stored suite." };
  // A night's command names its config, which may be called as a suite is.
  const named = given[1] === "nightly" ? undefined : given.find((word) => word === file || word.endsWith(`/${file}`));
  const sizes = valuesOf(given, "--set").filter((setting) => setting.split("=")[0] in (result.sizes ?? {}));
  const rival = result.rival ? [`rival=${result.rival}`] : [];
  const parts = [
    ...["kfarm", "run", named ?? file, "--case", result.case.replace(/[[\]*?\\]/g, "\\$&"), "--arch", result.arch],
    ...each("--set", [...rival, ...assignments(result.params), ...sizes, ...assignments(result.passes)]),
    ...each("--toolchain", toolchainsOf(result, given)),
    ...each("--sizes", valuesOf(given, "--sizes")),
    ...each(
      "--config",
      given[1] === "nightly" ? given.filter((word) => /\.ya?ml$/i.test(word)) : valuesOf(given, "--config"),
    ),
    ...["--backend", result.backend ?? "vendor"],
    ...["--on", !result.device ? "none" : result.device === "sim" ? "sim" : "gpu"],
  ];
  const searched = run.kind === "tune" || run.kind === "finals";
  return {
    command: shellLine(parts),
    caveat: words(
      run.commit && `Check out ${run.commit.slice(0, 10)} first.`,
      !named && `Put the suite's folder before ${file}.`,
      result.flags &&
        (searched
          ? `The suite's flags must list ${result.flags}: only a search tries those of flags: auto.`
          : `If the suite lists several sets of flags, each is run; this is the one with ${result.flags}.`),
    ),
  };
}

/**
 * As nvcc takes them.
 * @param {Identity} item
 * @param {string[]} vars the params that never reach the compiler
 */
export function compilerFlags(item, vars) {
  const macros = Object.entries(item.params ?? {}).filter(([name]) => !vars.includes(name));
  return words(
    `-arch=${item.arch}`,
    ...macros.map(([name, value]) => quote(`-D${name}=${value}`)),
    ...(item.flags ?? "").split(" ").filter(Boolean).map(quote),
  );
}
