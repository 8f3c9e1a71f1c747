// Makes the page like a newly drawn one, and leaves alone whatever is unchanged or is being typed.

/** @param {Node} node */
const identity = (node) => `${node.nodeName}#${node instanceof Element ? node.id : ""}`;

/**
 * @param {Node} old
 * @param {Node} drawn
 */
export function morph(old, drawn) {
  const unused = [...old.childNodes];
  const pairs = [...drawn.childNodes].map((child) => {
    const at = unused.findIndex((each) => identity(each) === identity(child));
    return [at < 0 ? child : unused.splice(at, 1)[0], child];
  });
  unused.forEach((each) => each.remove());
  pairs.forEach(([kept, child], at) => {
    if (old.childNodes[at] !== kept) old.insertBefore(kept, old.childNodes[at] ?? null);
    if (kept instanceof Element && child instanceof Element && kept !== child) update(kept, child);
    else if (kept.nodeValue !== child.nodeValue) kept.nodeValue = child.nodeValue;
  });
}

/**
 * @param {Element} old
 * @param {Element} drawn
 */
function update(old, drawn) {
  if (drawn.hasAttribute("data-plot")) {
    return old.setAttribute("data-plot", drawn.getAttribute("data-plot") ?? ""); // Plotly has the rest
  }
  const chosen = drawn instanceof HTMLSelectElement ? drawn.value : "";
  for (const name of old.getAttributeNames()) {
    if (!drawn.hasAttribute(name) && name !== "open" && name !== "data-typing") old.removeAttribute(name);
  }
  for (const { name, value } of drawn.attributes) {
    if (old.getAttribute(name) !== value && name !== "open") old.setAttribute(name, value);
  }
  morph(old, drawn);
  if (!old.hasAttribute("data-change") || old.hasAttribute("data-typing")) return;
  if (old instanceof HTMLSelectElement && old.value !== chosen) old.value = chosen;
  if (old instanceof HTMLInputElement && old.type === "checkbox") old.checked = old.defaultChecked;
  else if (old instanceof HTMLInputElement && old.value !== old.defaultValue) old.value = old.defaultValue;
}
