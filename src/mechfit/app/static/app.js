// Keeps the page as the server draws it, and sends what its controls stand for.

import { acceptDrops } from "./drops.js";
import { morph } from "./morph.js";
import { drawPlots } from "./plots.js";
import { call, notify, order } from "./server.js";

const view = /** @type {HTMLElement} */ (document.getElementById("view"));
const RETRY = 3000; // ms
let watching = new AbortController();

/**
 * Follows the place that the address names, until that changes.
 * @param {boolean} isNew If not, the page is only drawn afresh, and stays where it is.
 */
async function watch(isNew) {
  watching.abort();
  watching = new AbortController();
  const { signal } = watching;
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  let since = "";
  let field = isNew ? place.field : "";
  while (!signal.aborted) {
    try {
      const reply = await call("/view", { ...place, since }, { signal });
      const drawn = document.createElement("template");
      drawn.innerHTML = reply.html;
      morph(view, drawn.content);
      drawPlots();
      if (isNew && !since && !field) scrollTo(0, 0);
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
  const sent = control.value;
  await order("change", { changes: [changeBy(control)] });
  if (control.value === sent) control.removeAttribute("data-typing");
  watch(false); // so that a change which was refused, or made in another form, does not stay on the page
});

/** @param {HTMLInputElement} control */
function changeBy(control) {
  const chosen = control.querySelector("option:checked[data-change]");
  if (chosen) return changesOf(chosen, "data-change")[0];
  const [change] = changesOf(control, "data-change");
  const value = control.type === "checkbox" ? (control.checked ? "yes" : "") : control.value;
  const everywhere = change.everywhere || Boolean(control.closest("#conditions")?.querySelector("#everywhere:checked"));
  return { ...change, value, everywhere };
}

addEventListener("click", ({ target }) => {
  const button = /** @type {Element} */ (target).closest("button");
  const link = /** @type {Element} */ (target).closest("a");
  if (link?.hash && link.hash === location.hash) watch(true);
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

addEventListener("hashchange", () => watch(true));
acceptDrops();
watch(true);
