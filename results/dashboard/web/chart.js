// Charts, through Chart.js: the page's colours, and points that can be opened by mouse or keyboard.
import { h, note } from "./dom.js";

/** A build on a system that lacks the library has an empty file in its place. */
const hasLibrary = typeof Chart !== "undefined";

const SERIES_COLOURS = 7;
const SHAPES = ["circle", "rect", "triangle", "rectRot"];

/** @param {string} name of a colour in style.css */
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/**
 * Colour is never all that tells two lines apart.
 * @param {number} index
 */
export const lookOf = (index) => ({
  colour: colour(`series-${index % SERIES_COLOURS}`),
  shape: SHAPES[index % SHAPES.length],
  glyph: "●■▲◆"[index % SHAPES.length],
});

/** @type {(() => void)[]} */
let waiting = [];

/** Call when a view's elements are in the page: a chart takes its size from them. */
export function drawCharts() {
  if (!hasLibrary) return;
  for (const old of Object.values(Chart.instances)) if (!old.canvas.isConnected) old.destroy();
  Chart.defaults.color = colour("faint");
  Chart.defaults.borderColor = colour("grid");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  for (const draw of waiting) draw();
  waiting = [];
}

/**
 * @param {Untyped} drawn
 * @param {HTMLElement} canvas
 * @param {HTMLElement} status
 */
function addKeys(drawn, canvas, status) {
  const lines = drawn.data.datasets.filter((/** @type {Untyped} */ line) => line.data[0]?.href);
  let [line, index] = [0, Number.POSITIVE_INFINITY];
  canvas.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0], Enter: [0, 0] }[
      event.key
    ];
    if (!step || !lines.length || event.altKey) return;
    event.preventDefault();
    line = (line + step[0] + lines.length) % lines.length;
    index = Math.min(Math.max(index + step[1], 0), lines[line].data.length - 1);
    const point = lines[line].data[index];
    const active = [{ datasetIndex: drawn.data.datasets.indexOf(lines[line]), index }];
    if (event.key === "Enter") location.assign(point.href);
    status.textContent = point.tip.join(", ");
    drawn.setActiveElements(active);
    drawn.tooltip.setActiveElements(active, { x: 0, y: 0 });
    drawn.update();
  });
}

/**
 * The point nearest to the mouse, among those that lead somewhere.
 * @param {Untyped} drawn
 * @param {Untyped} event
 */
function nearestPoint(drawn, event) {
  const mouse = Chart.helpers.getRelativePosition(event, drawn);
  let [best, least] = [/** @type {Untyped[]} */ ([]), 40];
  drawn.data.datasets.forEach((/** @type {Untyped} */ line, /** @type {number} */ datasetIndex) => {
    if (!line.data[0]?.href) return;
    drawn.getDatasetMeta(datasetIndex).data.forEach((/** @type {Untyped} */ element, /** @type {number} */ index) => {
      const distance = Math.hypot(element.x - mouse.x, element.y - mouse.y);
      if (distance < least) [best, least] = [[{ element, datasetIndex, index }], distance];
    });
  });
  return best;
}

/**
 * A point is {x, y}, and with `href` and the lines of a `tip` it can be opened.
 * @param {string} label what it shows, for those who cannot see it
 * @param {{datasets: Untyped[], x: Untyped, y: Untyped, padding?: Untyped, plugins?: Untyped[], tall?: boolean}} spec
 */
export function chart(label, { datasets, x, y, padding, plugins, tall }) {
  if (!hasLibrary)
    return [
      note("No chart: this kfarm was built without Chart.js. Its manual's page on installing says how to add it."),
    ];
  const canvas = h("canvas", { tabindex: 0, role: "img", "aria-label": `${label}. Arrow keys move, Enter opens.` });
  const status = h("span.unseen", { role: "status" });
  const tooltip = {
    displayColors: false,
    padding: 10,
    callbacks: {
      title: (/** @type {Untyped[]} */ items) => items[0].raw.tip[0],
      label: (/** @type {Untyped} */ item) => item.raw.tip.slice(1),
    },
  };
  const options = {
    animation: false,
    maintainAspectRatio: false,
    parsing: false,
    layout: { padding },
    interaction: { mode: "linked" },
    datasets: { line: { clip: 12 } },
    scales: { x: { type: "linear", ...x }, y: { type: "linear", ...y } },
    plugins: { legend: { display: false }, tooltip },
    onHover: (/** @type {unknown} */ _, /** @type {Untyped[]} */ found) =>
      canvas.classList.toggle("over", !!found.length),
    onClick: (/** @type {unknown} */ _, /** @type {Untyped[]} */ [found]) =>
      found && location.assign(datasets[found.datasetIndex].data[found.index].href),
  };
  waiting.push(() => {
    Chart.Interaction.modes.linked = nearestPoint;
    if (canvas.isConnected)
      addKeys(new Chart(canvas, { type: "line", data: { datasets }, options, plugins }), canvas, status);
  });
  return [h(tall ? "div.chart.tall" : "div.chart", canvas), status];
}

/**
 * @param {Child} title
 * @param {Child} remark
 * @param {Child[]} children
 */
export const chartCard = (title, remark, ...children) =>
  h("figure.card", h("figcaption", h("strong", title), " ", h("span.faint", remark)), children);
