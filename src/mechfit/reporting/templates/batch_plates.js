// Plates as heat maps. A colouring gives each well a `fill`, perhaps a `sign`, and a `text` for its tooltip.

const FORMATS = [
  [8, 12],
  [16, 24],
  [32, 48],
];
const DIVERGING = ["#2166ac", "#92c5de", "#f7f7f7", "#f4a582", "#b2182b"];
const VERDICT_COLOURS = { pass: "#7cc4a0", warn: "#f0b24a", fail: "#c8372d", refused: "#5c1410" };
const CALL_COLOURS = [
  ["#1f6fb2", "#6a4fb3", "#17908a"],
  ["#9cc7e8", "#f0c98a", "#c9b8e8"],
  ["#d5dae0", "#a5adb7", "#7a8491"],
  ["#7cc4a0", "#3f8f68", "#c5e5d4"],
];
const NO_NUMBER = "#d5dae0";
const UNUSED = "#ffffff";

const rowName = at => (at < 26 ? "" : "A") + String.fromCharCode(65 + (at % 26));

function bySignal(plate) {
  const values = plate.wells.map(well => well[3]);
  const limits = [quantile(values, 0.01) ?? 0, quantile(values, 0.99) ?? 1];
  const [low, high] = limits[0] < limits[1] ? limits : widened(limits, 0);
  return {
    bar: { colours: VIRIDIS, limits: [low, high], title: plate.signal },
    of: value => ({ fill: value === null ? UNUSED : shade(VIRIDIS, (value - low) / (high - low)) }),
  };
}

function byColumn(table, at) {
  const column = table.columns[at];
  const isShown = row => row.standing !== Standing.NO_NUMBER && row.cells[at]?.standing === Standing.ESTIMATE;
  const cells = table.rows.filter(isShown).map(row => row.cells[at]);
  const scale = scaleOf(column, cells);
  let limits = extent(cells.map(cell => scale.of(cell.value)));
  if (isGiven(column.neutral)) {
    const middle = scale.of(column.neutral);
    const reach = Math.max(...limits.map(end => Math.abs(end - middle)));
    limits = [middle - reach, middle + reach];
  }
  const [low, high] = limits[0] < limits[1] ? limits : widened(limits, 0);
  const colours = isGiven(column.neutral) ? DIVERGING : VIRIDIS;
  return {
    bar: { colours, limits: [low, high], isLog: scale.isLog, title: withUnit(column) },
    swatches: [[NO_NUMBER, "no estimate; < or > marks a bound"]],
    of(_, row) {
      if (!row) return { fill: UNUSED };
      const cell = row.cells[at];
      const text = cell && `${column.label} ${inFull(cell)}`;
      if (!isShown(row)) return { fill: NO_NUMBER, sign: row.standing === Standing.NO_RESULT ? "×" : cell?.side, text };
      return { fill: shade(colours, (scale.of(cell.value) - low) / (high - low)), text };
    },
  };
}

function byKind(colours, kindOf) {
  return {
    swatches: [...colours].map(([name, colour]) => [colour, name]),
    of: (_, row) => ({ fill: (row && colours.get(kindOf(row))) ?? UNUSED, text: row && kindOf(row) }),
  };
}

const byVerdict = () => byKind(new Map(Object.entries(VERDICT_COLOURS)), row => row.verdict);

function byCall(table) {
  const used = CALL_COLOURS.map(() => 0);
  const colours = table.outcomes.map(([name, standing]) => [name, CALL_COLOURS[standing][used[standing]++ % 3]]);
  return byKind(new Map(colours), row => row.call);
}

// By plate and well, the row that has it. A well that several rows share, as a control may be, has none.
function owners(table) {
  const found = new Map();
  for (const row of table.rows) {
    for (const [plate, wells] of Object.entries(row.wells ?? {})) {
      if (!found.has(plate)) found.set(plate, new Map());
      const own = found.get(plate);
      for (const well of wells) own.set(well, own.has(well) ? null : row);
    }
  }
  return found;
}

// A letter for each role, and no letter twice.
function roleLetters(plate) {
  const letters = new Map();
  for (const role of new Set(plate.wells.map(well => well[4]).filter(Boolean))) {
    const free = [...role.toUpperCase().replaceAll(" ", "")].find(letter => ![...letters.values()].includes(letter));
    letters.set(role, free ?? "•");
  }
  return letters;
}

function isDark(fill) {
  const hex = [1, 3, 5].map(at => parseInt(fill.slice(at, at + 2), 16));
  const [red, green, blue] = fill.startsWith("#") ? hex : fill.match(/\d+/g).map(Number);
  return 0.3 * red + 0.59 * green + 0.11 * blue < 130;
}

function platePicture(plate, colouring, rowsOfWells, isChosen, open) {
  const [rows, columns] = FORMATS.find(([r, c]) => plate.wells.every(well => well[1] < r && well[2] < c));
  const step = 576 / columns;
  const left = 22;
  const top = 18;
  const bottom = top + step * rows;
  const every = columns > 24 ? 2 : 1;
  const letters = roleLetters(plate);
  const read = new Set(plate.wells.map(well => `${well[1]} ${well[2]}`));
  const box = (row, column) => ({
    x: left + column * step + 0.75,
    y: top + row * step + 0.75,
    width: step - 1.5,
    height: step - 1.5,
    rx: step / 6,
  });
  const wells = plate.wells.map(([name, down, across, value, role, note]) => {
    const row = rowsOfWells?.get(name);
    const { fill, sign, text } = colouring.of(value, row);
    const mark = sign || letters.get(role);
    const signal = `${plate.signal} ${value === null ? "missing" : written(value, 4)}`;
    const look = { size: Math.min(0.55 * step, 15), colour: isDark(fill) ? "white" : INK };
    return svg(
      "g",
      {
        class: row && "opens",
        click: row && (() => open(row)),
        opacity: row && !isChosen(row) && 0.15,
        "data-well": name,
      },
      svg(
        "title",
        {},
        [`${name} ${row?.name === name ? "" : (row?.name ?? "")}`, role, note, signal, text].filter(Boolean).join("\n"),
      ),
      svg("rect", { ...box(down, across), fill, stroke: fill === UNUSED && FAINT }),
      mark && words(left + (across + 0.5) * step, top + (down + 0.5) * step, mark, look),
    );
  });
  const unread = [];
  const headings = [];
  for (let row = 0; row < rows; row += 1) {
    if (row % every === 0) headings.push(words(left - 11, top + (row + 0.5) * step, rowName(row)));
    for (let column = 0; column < columns; column += 1) {
      if (!row && column % every === 0) headings.push(words(left + (column + 0.5) * step, top - 9, column + 1));
      if (!read.has(`${row} ${column}`)) unread.push(svg("rect", { ...box(row, column), fill: "#f6f8fa" }));
    }
  }
  const [legend, height] = plateLegend(colouring, letters, left, bottom + 12);
  return drawing(600, height, `The plate ${plate.name}`, headings, unread, wells, legend);
}

function plateLegend({ bar, swatches = [] }, letters, left, top) {
  const parts = [];
  let down = top;
  let across = left;
  if (bar) {
    const x = axis(bar.limits, left + 10, left + 310, bar.isLog);
    for (let at = 0; at < 60; at += 1) {
      parts.push(
        svg("rect", { x: x.from + 5 * at, y: down, width: 5.5, height: 10, fill: shade(bar.colours, at / 59) }),
      );
    }
    parts.push(x.ticks(5).map(([at, text]) => [rule(at, down + 10, at, down + 13, SOFT), words(at, down + 21, text)]));
    parts.push(words(x.to + 12, down + 5, shortened(bar.title, 40), { anchor: "start", colour: INK, size: 12 }));
    down += 34;
  }
  const keys = [
    ...swatches.map(([fill, name]) => [fill, "", name]),
    ...[...letters].map(([role, letter]) => [UNUSED, letter, role]),
  ];
  for (const [fill, letter, name] of keys) {
    const text = shortened(name, 40);
    const width = 32 + 6 * text.length;
    if (across + width > 600) [across, down] = [left, down + 19];
    parts.push(svg("rect", { x: across, y: down, width: 14, height: 14, rx: 3, fill, stroke: FAINT }));
    parts.push(
      words(across + 7, down + 7, letter, { size: 9, colour: INK }),
      words(across + 19, down + 7, text, { anchor: "start" }),
    );
    across += width;
  }
  return [parts, keys.length ? down + 18 : down];
}
