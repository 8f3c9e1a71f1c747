// Sends dropped or chosen files to the server, one by one.

import { call, notify, order } from "./server.js";

/** @typedef {[path: string, file: File]} Named */

const LARGEST = Number(document.body.dataset.largestFile);
const MOST = Number(document.body.dataset.mostFiles);

/**
 * @param {FileSystemEntry} entry
 * @param {Named[]} found
 */
async function collect(entry, found) {
  if (entry.isFile) {
    const file = await new Promise((done, fail) => /** @type {FileSystemFileEntry} */ (entry).file(done, fail));
    return void found.push([entry.fullPath, file]);
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @type {FileSystemEntry[]} */
  let batch;
  while (found.length <= MOST && (batch = await new Promise((done, fail) => reader.readEntries(done, fail))).length) {
    for (const each of batch) await collect(each, found);
  }
}

/** @param {Named[]} files */
async function send(files) {
  if (files.length > MOST) return notify(`That is over ${MOST} files, the limit for one drop.`);
  const [drop, refused] = [crypto.randomUUID(), /** @type {string[]} */ ([])];
  for (const [at, [path, file]] of files.entries()) {
    notify(`Copying file ${at + 1} of ${files.length}…`);
    if (file.size > LARGEST) refused.push(`${file.name} holds over ${LARGEST / 1e6} MB, the limit.`);
    else await call("/file", { drop, path }, { method: "PUT", body: file }).catch((error) => refused.push(error.message));
  }
  notify("Reading…");
  await order("add", { name: drop }, refused.slice(0, 5));
}

export function acceptDrops() {
  for (const input of /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("[type=file]"))) {
    input.addEventListener("change", () => {
      const files = [...(input.files ?? [])];
      input.value = "";
      if (files.length) send(files.map((file) => [file.webkitRelativePath || file.name, file]));
    });
  }
  addEventListener("dragover", (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", Boolean(event.dataTransfer?.types.includes("Files")));
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", async (event) => {
    event.preventDefault();
    document.body.classList.remove("dropping");
    // The browser forgets the items at the first await.
    const items = [...(event.dataTransfer?.items ?? [])].map((each) => each.webkitGetAsEntry() ?? each.getAsFile());
    /** @type {Named[]} */
    const found = [];
    try {
      for (const each of items) {
        if (each instanceof File) found.push([each.name, each]);
        else if (each) await collect(each, found);
      }
    } catch (error) {
      return notify(`Those files could not be opened: ${/** @type {Error} */ (error).message}`);
    }
    if (found.length) send(found);
  });
}
