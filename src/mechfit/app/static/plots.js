// Draws the plots that the server describes, and turns a click or a drag into its change.

import { order } from "./server.js";

/** @typedef {{change: import("./server.js").Change, within: number[], template: string, origin: number, scale: number}} Edge */
/** @typedef {HTMLElement & {on: (event: string, handler: (detail: any) => void) => void, drawn?: string, edges: Edge[]}} Plot */

const Plotly = /** @type {any} */ (window).Plotly;
const CONFIG = {
  responsive: true,
  displaylogo: false,
  showTips: false,
  edits: { shapePosition: true },
  modeBarButtons: [["zoom2d", "pan2d", "autoScale2d"]],
};

export function drawPlots() {
  for (const plot of /** @type {NodeListOf<Plot>} */ (document.querySelectorAll("[data-plot]"))) {
    const [text, isNew] = [plot.dataset.plot ?? "", plot.edges === undefined];
    if (plot.drawn === text) continue;
    const { data, layout, edges } = JSON.parse(text);
    Object.assign(plot, { drawn: text, edges });
    Plotly.react(plot, data, { ...layout, editrevision: Math.random() }, CONFIG);
    if (isNew) {
      plot.on("plotly_click", ({ points }) => clicked(points[0]));
      plot.on("plotly_relayout", (moved) => dragged(plot, moved));
    }
  }
}

/** @param {{data: {meta?: {change: import("./server.js").Change, items: string[]}}, pointNumber: number}} point */
function clicked({ data: { meta }, pointNumber }) {
  if (meta) order("change", { changes: [{ ...meta.change, value: meta.items[pointNumber] ?? meta.items[0] }] });
}

/**
 * @param {Plot} plot
 * @param {Record<string, number>} moved
 */
function dragged(plot, moved) {
  const at = Object.keys(moved).find((key) => /^shapes\[\d+\]\.x/.test(key))?.match(/\d+/)?.[0];
  if (at === undefined) return;
  const { change, within, template, origin, scale } = plot.edges[Number(at)];
  const ends = [moved[`shapes[${at}].x0`], moved[`shapes[${at}].x1`]].filter(Number.isFinite);
  const x = Math.min(Math.max(ends.reduce((a, b) => a + b) / ends.length, within[0]), within[1]);
  plot.drawn = ""; // so that the line goes to where the server puts it
  const value = template.replace("{}", `${Number((scale * (x - origin)).toPrecision(3))}`);
  order("change", { changes: [{ ...change, value }] });
}
