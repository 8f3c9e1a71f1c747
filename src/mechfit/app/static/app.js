// Keeps the page as the server draws it, and sends what its controls stand for.

import { acceptDrops } from "./drops.js";
import { morph } from "./morph.js";
import { drawPlots } from "./plots.js";
import { call, notify, order } from "./server.js";

const view = /** @type {HTMLElement} */ (document.getElementById("view"));
const RETRY = 3000; // ms
let watching = new AbortController();

/** Follows the place that the address names, until that changes. */
async function watch() {
  watching.abort();
  const { signal } = (watching = new AbortController());
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  let [since, field] = ["", place.field];
  while (!signal.aborted) {
    try {
      const reply = await call("/view", { ...place, since }, { signal });
      const drawn = document.createElement("template");
      drawn.innerHTML = reply.html;
      morph(view, drawn.content);
      drawPlots();
      if (!since && !field) scrollTo(0, 0);
      if (field && reveal(field)) field = "";
      since = `${reply.tick}`;
    } catch (error) {
      if (signal.aborted) return;
      notify(/** @type {Error} */ (error).message);
      await new Promise((done) => setTimeout(done, RETRY));
    }
  }
}

/** @param {string} id */
function reveal(id) {
  const control = document.getElementById(id);
  control?.closest("details")?.setAttribute("open", "");
  control?.focus();
  control?.scrollIntoView({ block: "center" });
  return Boolean(control);
}

/** @param {Element} element @param {string} name @returns {import("./server.js").Change[]} */
const changesOf = (element, name) => JSON.parse(element.getAttribute(name) ?? "[]");

view.addEventListener("input", ({ target }) => /** @type {Element} */ (target).setAttribute("data-typing", ""));

view.addEventListener("change", async ({ target }) => {
  const control = /** @type {HTMLInputElement} */ (target);
  if (!control.hasAttribute("data-change")) return;
  const [change] = changesOf(control, "data-change");
  const value = control.type === "checkbox" ? (control.checked ? "yes" : "") : control.value;
  const everywhere = change.everywhere || Boolean(control.closest("#conditions")?.querySelector("#everywhere:checked"));
  await order("change", { changes: [{ ...change, value, everywhere }] });
  if (control.type === "checkbox" || control.value === value) control.removeAttribute("data-typing");
});

addEventListener("click", ({ target }) => {
  const button = /** @type {Element} */ (target).closest("button");
  const link = /** @type {Element} */ (target).closest("a");
  if (link?.hash && link.hash === location.hash) watch();
  if (!button) return;
  const { order: verb, name, open, dismiss } = button.dataset;
  const rivals = [...view.querySelectorAll("[data-rival]:checked")].flatMap((each) => changesOf(each, "data-rival"));
  if (verb === "example") notify("Simulating…");
  if (verb) order(verb, { name, changes: verb === "compare" ? rivals : [] });
  else if (button.hasAttribute("data-change")) order("change", { changes: changesOf(button, "data-change") });
  else if (open) document.getElementById(open)?.click();
  else if (dismiss !== undefined) notify("");
});

addEventListener("keydown", (event) => {
  const [key, target] = [event.key.toLowerCase(), /** @type {HTMLElement} */ (event.target)];
  if (!event.ctrlKey && !event.metaKey) return;
  if (key === "enter") {
    target.blur(); // which sends what was typed
    order("fit");
  } else if (["z", "y"].includes(key) && !target.hasAttribute("data-typing")) {
    order(key === "y" || event.shiftKey ? "redo" : "undo");
  } else return;
  event.preventDefault();
});

addEventListener("hashchange", watch);
acceptDrops();
watch();
