// A batch's page. One filter and one order hold for all its parts, and each part draws a page of rows at a time.

const batch = JSON.parse(document.getElementById("batch-data").textContent);
const part = id => document.getElementById(id);
const fits = new Map(batch.tables.flatMap(each => each.rows.map(row => [row.name, row])));
const redrawn = (holder, ...children) => holder.replaceChildren(filled(new DocumentFragment(), {}, children));

const view = {
  texts: batch.texts,
  table: null,
  order: {},
  rows: [], // those that pass the filter, in that order
  heights: [], // that every curve shows, if they share a scale
  curveOf: row => row.curve ?? fits.get(row.fit)?.curve,
  picture: (row, style) =>
    view.curveOf(row) &&
    curvePicture(view.curveOf(row), row.marks ?? [], style, part("alike").checked ? view.heights : []),
  open: openDetails,
  sort(order) {
    view.order = order;
    if (order.key === "column") part("plotted").value = order.at;
    filter();
  },
};

function offer(select, choices, isNeeded = choices.length > 1) {
  select.replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
  select.hidden = !isNeeded;
}

function show(section, isShown) {
  part(section).hidden = !isShown;
  document.querySelector(`nav [href="#${section}"]`).hidden = !isShown;
}

// Pages

function paged(section, sizes, draw) {
  const holder = document.querySelector(`[data-pages="${section}"]`);
  const select = html("select", { "aria-label": "How many to show" });
  offer(
    select,
    sizes.map(size => [size, `${size.toLocaleString("en")} at a time`]),
  );
  let items = [];
  let start = 0;

  function turn(to) {
    const size = Number(select.value);
    const isWhole = items.length <= 1.25 * sizes[0];
    start = isWhole ? 0 : to;
    const end = isWhole ? items.length : Math.min(start + size, items.length);
    const step = (text, place, isPossible) =>
      filled(
        button(text, () => move(place)),
        { disabled: !isPossible && "" },
        [],
      );
    const count = `${(start + 1).toLocaleString("en")} to ${end.toLocaleString("en")} of ${items.length.toLocaleString("en")}`;
    redrawn(
      holder,
      step("Previous", Math.max(start - size, 0), start > 0),
      step("Next", end, end < items.length),
      select,
      html("span", {}, count),
    );
    holder.hidden = isWhole;
    draw(items.slice(start, end));
  }

  function move(to) {
    turn(to);
    if (part(section).getBoundingClientRect().top < 0) part(section).scrollIntoView();
  }

  select.addEventListener("change", () => move(0));
  return {
    again: () => turn(start),
    move,
    of(given) {
      items = given;
      turn(0);
    },
  };
}

const plates = paged("plates", [4, 12, 48], shown => {
  const { table, rows } = view.wells;
  const choice = part("colouring").value;
  const chosen = new Set(view.rows);
  const isChosen = row => table !== view.table || chosen.has(row);
  const common =
    { signal: () => null, call: () => byCall(table), verdict: byVerdict }[choice] ??
    (() => byColumn(table, Number(choice)));
  const colouring = common();
  const figures = shown.map(plate => {
    const picture =
      plate.wells.length > 0 &&
      platePicture(plate, colouring ?? bySignal(plate), rows.get(plate.name), isChosen, row => openDetails(row, table));
    const title = html("h3", {}, plate.name, html("small", {}, plate.figures));
    return html("figure", {}, title, picture && saved(picture, plate.name), findingsList(plate.findings, batch.texts));
  });
  redrawn(part("plates").querySelector(".drawn"), figures);
});

function plateButton(plate, at) {
  const isDoubtful = plate.findings.some(([name]) => name !== "info");
  const text = [shortened(plate.name, 24), plate.figures].filter(Boolean).join(": ");
  return html("button", { type: "button", class: isDoubtful && "warn", click: () => plates.move(at) }, text);
}

const table = paged("table", [20, 100, 500], rows => {
  redrawn(part("fits"), tableParts(view, rows));
  nameCells(part("fits"));
  fitTables();
});

const forest = paged("forest", [40, 100, 500], rows => {
  const at = Number(part("plotted").value);
  const column = view.table.columns[at];
  const picture = rows.length > 0 && forestPicture(rows, column, at, openDetails, innerWidth < 600);
  const nothing = html("p", { class: "soft" }, "None of these rows has an estimate or a bound.");
  redrawn(part("forest").querySelector(".drawn"), picture ? html("figure", {}, saved(picture, column.label)) : nothing);
});

const curves = paged("curves", [48, 192, 768], rows => {
  const cards = rows.map(row => {
    const at = Number(part("plotted").value);
    const cell = row.cells[at];
    const number = cell?.standing <= Standing.BOUND && `${view.table.columns[at].label} ${briefly(cell)}`;
    const caption = row.standing === Standing.NO_RESULT ? row.verdict : number || row.call;
    return html(
      "button",
      { type: "button", class: `card ${row.verdict}`, title: row.name, click: () => openDetails(row) },
      html("span", { class: "name" }, titleOf(row)),
      html("span", { class: "soft" }, caption || "–"),
      view.picture(row, SIZES.card),
    );
  });
  redrawn(part("curves").querySelector(".drawn"), cards);
  redrawn(part("overlay"), canOverlay(rows) && saved(overlayPicture(rows), "curves"));
});

function drawRates() {
  const { rates } = view.table;
  const isPlaced = (row, at) => standingIn(row, at) <= Standing.BOUND && row.cells[at].value > 0;
  const rows = rates ? view.rows.filter(row => isPlaced(row, rates.on) && isPlaced(row, rates.off)) : [];
  show("rates", rows.length > 0);
  if (rows.length)
    redrawn(
      part("rates").querySelector(".drawn"),
      html("figure", {}, saved(ratesPicture(rows, rates, openDetails), "rates")),
    );
}

// The filter

const MOST_IN_A_MENU = 200;
const searched = new Map();

function searchable(row) {
  if (!searched.has(row)) {
    const said = [row.reason, ...(row.findings ?? []).filter(([name]) => name !== "info").map(([, at]) => at)];
    const others = [row.call, row.evident, Object.values(row.labels ?? {}), said.map(at => batch.texts[at])];
    searched.set(row, [row.name, others].flat(Infinity).join("\n").toLowerCase());
  }
  return searched.get(row);
}

function filter() {
  const typed = part("search").value.trim().toLowerCase();
  const isOneText = !typed || view.table.rows.some(row => searchable(row).includes(typed));
  const wanted = isOneText
    ? [typed]
    : typed
        .split(",")
        .map(each => each.trim())
        .filter(Boolean);
  const [call, verdict, answer] = ["call", "verdicts", "answer"].map(id => part(id).value);
  const labels = all("select", part("labels")).filter(select => select.value);
  const passes = row =>
    labels.every(select => row.labels?.[select.ariaLabel] === select.value) &&
    (!call || row.call === call) &&
    (!verdict || row.verdict === verdict) &&
    (!answer || row.answers[answer]?.answer === "yes") &&
    (!typed || wanted.some(each => searchable(row).includes(each)));
  const every = view.table.rows;
  const at = Number(part("plotted").value);
  view.rows = sorted(every.filter(passes), view.order);
  part("count").textContent =
    view.rows.length < every.length
      ? `${view.rows.length.toLocaleString("en")} of ${every.length.toLocaleString("en")}`
      : "";
  if (batch.plates.length) plates.again();
  table.of(view.rows);
  const plotted = view.rows.filter(row => standingIn(row, at) !== Standing.NO_NUMBER && isGiven(row.cells[at]?.value));
  forest.of(plotted.toSorted((a, b) => standingIn(a, at) - standingIn(b, at)));
  curves.of(view.rows.filter(view.curveOf));
  drawRates();
}

function counted(rows, names, kindOf) {
  const counts = names.map(name => [name, rows.filter(row => kindOf(row) === name).length]);
  return counts.filter(([, count]) => count).map(([name, count]) => [name, `${name} (${count.toLocaleString("en")})`]);
}

// A menu for each label that sorts the rows into a few kinds, such as their cell lines.
function labelMenus(rows) {
  return [...new Set(rows.flatMap(row => Object.keys(row.labels ?? {})))].flatMap(title => {
    const textOf = row => row.labels?.[title];
    const texts = [...new Set(rows.map(textOf).filter(Boolean))].sort(byName);
    if (texts.length < 2 || texts.length > Math.min(MOST_IN_A_MENU, rows.length / 2)) return [];
    const select = html("select", { "aria-label": title, input: filter });
    offer(select, [["", `Every ${title}`], ...counted(rows, texts, textOf)]);
    return [select];
  });
}

function tableButton(each) {
  const attributes = { type: "button", "aria-pressed": String(each === view.table), click: () => chooseTable(each) };
  return html("button", attributes, `${each.title} (${each.rows.length.toLocaleString("en")})`);
}

function chooseTable(chosen) {
  const { rows } = chosen;
  const labels = of => of.columns.map((each, at) => [at, each.label]);
  const hasWells = each => each.rows.some(row => row.wells);
  const placed = hasWells(chosen) ? chosen : (batch.tables.find(hasWells) ?? chosen);
  const drawn = rows.map(view.curveOf).filter(Boolean);
  const common = commonHeights(drawn);
  view.table = chosen;
  redrawn(part("sheets"), batch.tables.length > 1 && batch.tables.map(tableButton));
  view.order = chosen.first ? { key: "column", at: 0, sign: chosen.first === "lowest" ? 1 : -1 } : {};
  view.wells = { table: placed, rows: owners(placed) };
  view.heights = common.limits;
  part("alike").checked = common.suits;
  redrawn(part("labels"), labelMenus(rows).slice(0, 3));
  offer(part("call"), [
    ["", "Every call"],
    ...counted(
      rows,
      chosen.outcomes.map(([name]) => name),
      row => row.call,
    ),
  ]);
  offer(part("verdicts"), [["", "Every verdict"], ...counted(rows, VERDICTS.toReversed(), row => row.verdict)]);
  offer(part("answer"), [["", "No threshold"], ...chosen.thresholds.map((title, at) => [at, title])]);
  offer(part("plotted"), labels(chosen), true);
  offer(part("colouring"), [
    ["signal", "signal"],
    ...labels(placed),
    ...(placed.outcomes.length ? [["call", "call"]] : []),
    ["verdict", "verdict"],
  ]);
  // Where each well is a sample, its result says more than its signal.
  const isOneWell = row => Object.values(row.wells ?? {}).flat().length <= 1;
  if (placed.first && hasWells(placed) && placed.rows.every(isOneWell)) part("colouring").value = 0;
  show("forest", chosen.columns.length > 0 && rows.length > 1);
  show("curves", drawn.length > 0);
  filter();
}

// Details

function openDetails(row, of = view.table) {
  const dialog = part("details");
  const rows = of === view.table ? view.rows : of.rows;
  const at = rows.indexOf(row);
  const step = (text, by) =>
    filled(
      button(text, () => openDetails(rows[at + by], of)),
      { disabled: !rows[at + by] && "" },
      [],
    );
  const [previous, next] = [step("Previous", -1), step("Next", 1)];
  const close = button("Close", () => dialog.close());
  redrawn(
    dialog,
    html("header", {}, html("h2", {}, titleOf(row)), previous, next, close),
    details({ ...view, table: of }, row),
  );
  dialog.onkeydown = event => ({ ArrowLeft: previous, ArrowRight: next })[event.key]?.click();
  if (!dialog.open) dialog.showModal();
  close.focus();
}

part("details").addEventListener("click", event => {
  const box = event.currentTarget.getBoundingClientRect();
  const isInside =
    event.clientX >= box.left && event.clientX <= box.right && event.clientY >= box.top && event.clientY <= box.bottom;
  if (event.target === event.currentTarget && !isInside) event.currentTarget.close();
});
for (const id of ["search", "call", "verdicts", "answer"]) part(id).addEventListener("input", filter);
part("colouring").addEventListener("change", plates.again);
part("alike").addEventListener("change", () => [table, curves].forEach(each => each.again()));
part("plotted").addEventListener("change", () => {
  const at = Number(part("plotted").value);
  view.sort({ key: "column", at, sign: !at && view.table.first === "highest" ? -1 : 1 });
});

document.querySelector("main").hidden = false;
show("plates", batch.plates.length > 0);
chooseTable(batch.tables[0]);
plates.of(batch.plates);
if (!document.querySelector('[data-pages="plates"]').hidden) redrawn(part("quality"), batch.plates.map(plateButton));
