// Talks to the server. Orders go one at a time, each with the revision that the last one left.

/** @typedef {{do: string, value?: string, everywhere?: boolean}} Change */

const token = new URLSearchParams(location.search).get("token") ?? "";
const GONE = "mechfit has stopped. Your work is saved. Start the app again, and open the address that it prints.";
let revision = -1;
/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/** @param {string} text Nothing hides the notice. */
export function notify(text) {
  const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
  /** @type {Element} */ (notice.firstElementChild).textContent = text;
  notice.hidden = !text;
}

/**
 * @param {string} path
 * @param {Record<string, string>} query
 * @param {RequestInit} options
 * @returns {Promise<any>}
 */
export async function call(path, query, options) {
  const response = await fetch(`${path}?${new URLSearchParams({ ...query, token })}`, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(GONE);
  });
  if (response.status === 403) throw new Error(GONE);
  const reply = await response.json().catch(() => ({ error: `The server refused that (${response.status}).` }));
  if (reply.error) throw new Error(reply.error);
  revision = Math.max(revision, reply.revision ?? -1);
  return reply;
}

/**
 * @param {string} verb
 * @param {{changes?: Change[], name?: string}} [more]
 * @param {string[]} [earlier] Notices that are to stay.
 */
export function order(verb, more = {}, earlier = []) {
  const send = async () => {
    try {
      const reply = await call("/order", {}, { method: "POST", body: JSON.stringify({ do: verb, revision, ...more }) });
      notify([...earlier, ...reply.notices].join("\n"));
      if (reply.run) location.hash = `${new URLSearchParams({ tab: "data", run: reply.run })}`;
    } catch (error) {
      notify(/** @type {Error} */ (error).message);
    }
  };
  return verb === "cancel" ? send() : (queue = queue.then(send));
}
