// Draws the view that the URL names, and serves the header and the keys.
import { backends } from "./backends.js";
import { drawCharts } from "./chart.js";
import { compare } from "./compare.js";
import { csvText, download } from "./csv.js";
import { NeedsToken, setToken, snapshot } from "./data.js";
import { fill, h, link, note } from "./dom.js";
import { farm } from "./farm.js";
import { dateText } from "./format.js";
import { here } from "./links.js";
import { overview } from "./overview.js";
import { result } from "./result.js";
import { run, runs } from "./runs.js";
import { trend } from "./trend.js";
import { tuning } from "./tuning.js";

/**
 * Each with the parts that its URL must have.
 * @type {Map<string, [number, (parts: string[], query: URLSearchParams) => Promise<View>]>}
 */
const VIEWS = new Map([
  ["", [0, overview]],
  ["trend", [1, trend]],
  ["result", [2, result]],
  ["runs", [0, runs]],
  ["run", [1, run]],
  ["compare", [0, compare]],
  ["backends", [1, backends]],
  ["tuning", [1, tuning]],
  ["farm", [0, farm]],
]);

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

const main = find("main");
/** @type {View | undefined} */
let current;
let [drawing, drawnPath, timer] = [0, "", 0];

/** @param {string} problem @returns {View} */
function tokenForm(problem) {
  const field = /** @type {HTMLInputElement} */ (
    h("input", { type: "password", id: "token", "aria-label": "Token", autocomplete: "current-password", size: 40 })
  );
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    setToken(field.value);
    draw();
  };
  const advice = note(
    "It is in the file 'token' in the coordinator's folder, or the one that --token-file named. This tab keeps it until it is closed.",
  );
  const form = h("form.tools", { onsubmit }, field, h("button", { type: "submit" }, "Open"));
  return {
    title: "Token",
    body: h("div.narrow", h("h1", "This dashboard needs its token"), advice, form, h("p.bad", problem)),
  };
}

/** @param {boolean} refreshing @returns {Promise<View>} */
async function load(refreshing) {
  try {
    const {
      parts: [name, ...parts],
      query,
    } = here();
    const [needed, page] = VIEWS.get(name) ?? [];
    if (!page || parts.filter(Boolean).length < (needed ?? 0)) throw new Error("There is no such page.");
    return await page(parts.filter(Boolean), query);
  } catch (error) {
    if (error instanceof NeedsToken) return tokenForm(error.message);
    const message = error instanceof Error ? error.message : String(error);
    const body = h(
      "div.narrow",
      h("h1", "Nothing to show"),
      h("p", { role: "alert" }, message),
      link("#/", "Go to the overview"),
    );
    return { title: "Nothing to show", body, refresh: refreshing ? 5 : undefined };
  }
}

/** A refresh would take away what the reader is pointing at, selecting or typing. */
const readerIsBusy = () =>
  document.hidden || !getSelection()?.isCollapsed || !!main.querySelector("canvas:hover, :focus-visible");

/** @param {number} seconds */
function refreshIn(seconds) {
  timer = setTimeout(() => (readerIsBusy() ? refreshIn(1) : draw(true)), 1000 * seconds);
}

async function draw(refreshing = false) {
  const [turn, path] = [++drawing, location.hash.split("?")[0]];
  clearTimeout(timer);
  main.setAttribute("aria-busy", String(!refreshing));
  const view = await load(refreshing);
  if (turn !== drawing) return;
  const [focused, scrolled] = [document.activeElement?.id, scrollY];
  current = view;
  fill(main, view.body);
  drawCharts();
  document.title = `${view.title} · kfarm`;
  find("#csv").toggleAttribute("disabled", !view.csv);
  for (const tab of document.querySelectorAll("nav a"))
    tab.setAttribute("aria-current", String(tab.getAttribute("href") === `#/${path.split("/")[1] ?? ""}`));
  if (!refreshing)
    (
      document.getElementById("token") ?? (path === drawnPath && focused ? document.getElementById(focused) : main)
    )?.focus({ preventScroll: true });
  scrollTo(0, path === drawnPath ? scrolled : 0);
  view.start?.scrollIntoView();
  drawnPath = path;
  main.setAttribute("aria-busy", "false");
  if (view.refresh && !snapshot) refreshIn(view.refresh);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  document.documentElement.dataset.theme =
    localStorage.getItem("kfarm-theme") ?? (prefersDark.matches ? "dark" : "light");
}

function switchTheme() {
  const dark = document.documentElement.dataset.theme !== "dark";
  if (dark === prefersDark.matches) localStorage.removeItem("kfarm-theme");
  else localStorage.setItem("kfarm-theme", dark ? "dark" : "light");
  applyTheme();
  draw();
}

/** @param {number} step */
function moveAmongRows(step) {
  const rows = [...main.querySelectorAll("tbody tr")].filter(
    (row) => row.querySelector("a") && !row.closest("details:not([open])"),
  );
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(at + step, 0)]?.querySelector("a")?.focus();
}

/** @type {Record<string, () => void>} */
const KEYS = {
  o: () => location.assign("#/"),
  r: () => location.assign("#/runs"),
  c: () => location.assign("#/compare"),
  f: () => location.assign("#/farm"),
  j: () => moveAmongRows(1),
  k: () => moveAmongRows(-1),
  d: () => current?.csv && download(`kfarm-${current.title.toLowerCase()}.csv`, csvText(current.csv())),
  t: switchTheme,
  "/": () => document.getElementById("search")?.focus(),
  "?": () => /** @type {HTMLDialogElement} */ (find("dialog")).showModal(),
};

addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (target.id === "search" && event.key === "Enter") {
    event.preventDefault();
    target.parentElement?.nextElementSibling?.querySelector("a")?.focus();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, select, dialog") || !KEYS[event.key])
    return;
  event.preventDefault();
  KEYS[event.key]();
});
addEventListener("hashchange", () => draw());
prefersDark.addEventListener("change", () => {
  applyTheme();
  draw();
});
find("#csv").onclick = KEYS.d;
find("#theme").onclick = KEYS.t;
find("#keys").onclick = KEYS["?"];
find("#snapshot").textContent = snapshot ? `Report of ${dateText(snapshot)}` : "";
find('nav a[href="#/farm"]').hidden = !!snapshot;
applyTheme();
draw();
