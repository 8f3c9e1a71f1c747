// A sample's curve, the forest plot and the on-off map.

const TONES = { data: INK, fit: BLUE, faint: "#9aa3ae", alert: ORANGE, mark: "#17a06a" };
const SIZES = {
  thumbnail: { width: 120, height: 48, left: 3, bottom: 3, dot: 3.2, line: 1.3 },
  card: { width: 170, height: 118, left: 27, bottom: 16, dot: 3.8, line: 1.5, size: 8.5, most: 4 },
  overlay: {
    width: 700,
    height: 330,
    left: 62,
    right: 226,
    bottom: 44,
    dot: 5.5,
    line: 2,
    size: 12,
    most: 7,
    labelled: true,
  },
  large: { width: 480, height: 330, left: 62, bottom: 44, dot: 6.5, line: 2, size: 12, most: 7, labelled: true },
};

const heightsOf = layers => layers.filter(each => each.kind !== "spans").flatMap(each => each.y ?? []);

// The data and the fit set the scale, for a band may be very wide. `alike` are heights that are always shown.
function curvePicture(curve, marks, style, alike = []) {
  const layers = [...curve.layers, ...marks];
  const { width, height } = style;
  const places = layers.flatMap(each => each.x ?? []);
  const [first, last] = extent(places);
  const hasZero = curve.log_x && places.includes(null);
  const zero = first - (0.12 * (last - first) || 1);
  const x = axis(widened([hasZero ? zero : first, last], 0.05), style.left, width - (style.right ?? 6), curve.log_x);
  const ends = layers.filter(each => each.kind === "points").flatMap(each => [...(each.lo ?? []), ...(each.hi ?? [])]);
  const y = axis(widened(extent([...heightsOf(layers), ...ends, ...alike]), 0.08), height - style.bottom, 3);
  if (hasZero) {
    const usual = x.ticks;
    const gap = x.place(zero) + 2.2 * style.size;
    x.ticks = most => [[x.place(zero), "0"], ...usual(most).filter(([at]) => at > gap)];
  }
  const across = value => x.place(value ?? zero);
  const up = value => y.place(Math.min(Math.max(value, y.low), y.high));
  const order = ["spans", "band", "line", "points"];
  const drawn = layers.toSorted((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind));
  const labels = style.labelled ? { xLabel: curve.x_label, yLabel: curve.y_label } : {};
  return drawing(
    width,
    height,
    "The data and the fit",
    style.size && frame(x, y, { ...style, ...labels }),
    drawn.map(layer => layerShape(layer, across, up, y, style, curve.log_x)),
  );
}

function layerShape(layer, across, up, y, style, isLog) {
  const { kind, x = [], lo = [], hi = [] } = layer;
  const colour =
    layer.colour ?? (isGiven(layer.shade) ? shade(VIRIDIS, 0.85 * layer.shade) : TONES[layer.tone ?? "data"]);
  if (kind === "spans") {
    const d = lo.map((start, at) => `M${across(start)} ${y.to}H${across(hi[at])}V${y.from}H${across(start)}Z`).join("");
    return svg("path", { d, fill: colour, opacity: 0.12 });
  }
  // A line does not reach out to a dose of zero, which has no place on a logarithmic axis.
  const isPlaced = at => x[at] !== null || (isLog && kind === "points");
  const points = heights =>
    heights.map((value, at) => (value !== null && isPlaced(at) ? `${across(x[at])} ${up(value)}` : null));
  if (kind === "band") {
    const outline = [...points(lo), ...points(hi).reverse()].filter(Boolean);
    return outline.length > 0 && svg("path", { d: `M${outline.join(" ")}Z`, fill: colour, opacity: 0.2 });
  }
  const pen = { fill: "none", stroke: colour, "stroke-linecap": "round", "stroke-linejoin": "round" };
  const places = points(layer.y ?? []);
  if (kind === "line") {
    const d = places.map((place, at) => (place ? `${places[at - 1] ? "L" : "M"}${place}` : "")).join("");
    return svg("path", { d, ...pen, "stroke-width": style.line });
  }
  const isMarked = ["alert", "mark"].includes(layer.tone);
  const crowding = places.length > 35 ? 0.6 : 1;
  const bars = points(lo)
    .map((place, at) => (place && hi[at] !== null ? `M${place}V${up(hi[at])}` : ""))
    .join("");
  const dots = places
    .filter(Boolean)
    .map(place => `M${place}h0`)
    .join("");
  return [
    bars && svg("path", { d: bars, ...pen, "stroke-width": 1 }),
    svg("path", { d: dots, ...pen, "stroke-width": style.dot * (isMarked ? 1.4 : crowding) }),
  ];
}

const OVERLAID = [
  "#0072b2",
  "#d55e00",
  "#009e73",
  "#cc79a7",
  "#e69f00",
  "#56b4e9",
  INK,
  "#7b4fb3",
  "#8c6d31",
  "#8a939e",
];
const MOST_LINES = 3; // of a curve that can be told from others by one colour

function canOverlay(rows) {
  const axes = new Set(rows.map(({ curve }) => curve && [curve.x_label, curve.y_label, curve.log_x].join()));
  const isSimple = row => row.curve?.layers.filter(each => each.kind === "line").length <= MOST_LINES;
  return rows.length > 1 && rows.length <= OVERLAID.length && axes.size === 1 && rows.every(isSimple);
}

function overlayPicture(rows) {
  const own = row => row.curve.layers.filter(each => each.kind !== "spans" && each.tone !== "faint");
  const layers = rows.flatMap((row, at) => own(row).map(each => ({ ...each, colour: OVERLAID[at], tone: "data" })));
  const picture = curvePicture({ ...rows[0].curve, layers }, [], SIZES.overlay);
  const left = SIZES.overlay.width - SIZES.overlay.right + 18;
  const key = rows.map((row, at) => [
    dot(left, 14 + 20 * at, 4, OVERLAID[at]),
    words(left + 10, 14 + 20 * at, shortened(titleOf(row), 28), { anchor: "start", colour: INK, size: 12 }),
  ]);
  return filled(picture, { "aria-label": "The curves overlaid" }, key);
}

// Flat curves look flat only on a common scale. That suits curves of about one size.
function commonHeights(curves) {
  const ranges = curves.map(curve => extent(heightsOf(curve.layers)));
  const limits = [
    quantile(
      ranges.map(([low]) => low),
      0.05,
    ),
    quantile(
      ranges.map(([, high]) => high),
      0.9,
    ),
  ];
  const usual = quantile(
    ranges.map(([low, high]) => high - low),
    0.75,
  );
  return { limits, suits: usual > 0.25 * (limits[1] - limits[0]) };
}

const colourOf = row => (row.verdict === "warn" ? ORANGE : BLUE);

function arrow(x, y, dx, dy, colour) {
  const [endX, endY] = [x + 22 * dx, y + 22 * dy];
  const head = [1, -1].map(side => `M${endX} ${endY}l${-5 * dx + 3.5 * side * dy} ${-5 * dy + 3.5 * side * dx}`);
  return svg("path", {
    d: `M${x} ${y}L${endX} ${endY}${head.join("")}`,
    fill: "none",
    stroke: colour,
    "stroke-width": 1.4,
  });
}

const dot = (cx, cy, r, colour, isHollow) =>
  svg("circle", { cx, cy, r, fill: isHollow ? "white" : colour, stroke: colour, "stroke-width": 1.3 });

// `rows` have an estimate or a bound in the column `at`.
function forestPicture(rows, column, at, open, isNarrow) {
  const step = 20;
  const top = 26;
  const height = top + step * rows.length + 44;
  const width = isNarrow ? 420 : 860;
  const letters = Math.min(extent(rows.map(row => titleOf(row).length))[1], isNarrow ? 16 : 36);
  const cells = rows.map(row => row.cells[at]);
  const { factor, unit } = cells[Math.floor(cells.length / 2)];
  const scale = scaleOf(column, cells, factor);
  const values = cells.flatMap(cell => [cell.value, cell.low, cell.high]);
  const limits = widened(extent([...values, column.neutral].map(scale.of)), 0.03);
  const left = 12 + 7 * letters;
  const right = width - (isNarrow ? 4 : 190);
  const bottom = top + step * rows.length;
  const x = axis(limits, left + 24, right - 24, scale.isLog);
  const place = value => x.place(scale.of(value));
  const grid = x
    .ticks(isNarrow ? 3 : 7)
    .map(([across, text]) => [
      rule(across, top - 4, across, bottom + 4, FAINT),
      words(across, bottom + 15, text),
      rows.length > 15 && words(across, top - 14, text),
    ]);
  const lines = rows.map((row, down) => {
    const cell = row.cells[at];
    const y = top + step * (down + 0.5);
    const colour = colourOf(row);
    return svg(
      "g",
      { class: "opens", click: () => open(row) },
      svg("title", {}, `${titleOf(row)}: ${inFull(cell)}`),
      svg("rect", { x: 0, y: y - step / 2, width, height: step, fill: INK, opacity: down % 2 ? 0.025 : 0 }),
      words(left - 6, y, shortened(titleOf(row), letters), { anchor: "end", colour: INK, size: 12 }),
      cell.side
        ? arrow(place(cell.value), y, cell.side === ">" ? 1 : -1, 0, colour)
        : rule(place(cell.low), y, place(cell.high), y, colour, { "stroke-width": 1.8 }),
      dot(place(cell.value), y, 3.4, colour, standingIn(row, at) !== Standing.ESTIMATE),
      !isNarrow && words(right + 6, y, inFull(cell), { anchor: "start" }),
    );
  });
  const neutral =
    isGiven(column.neutral) && rule(place(column.neutral), top - 4, place(column.neutral), bottom + 4, SOFT);
  const label = words((left + right) / 2, bottom + 34, withUnit({ ...column, unit }), { colour: INK, size: 12 });
  return drawing(width, height, `${column.label} of each sample`, grid, neutral, lines, label);
}

const MOST_WITH_BARS = 400;
const MOST_NAMED = 30;

function molar(power) {
  const third = Math.min(Math.max(Math.floor(power / 3), -5), 0);
  return `${written(10 ** (power - 3 * third))} ${["", "m", "µ", "n", "p", "f"][-third]}M`;
}

// `rows` have an estimate or a bound of both rates.
function ratesPicture(rows, rates, open) {
  const off = value => Math.log10(value * rates.off_factor);
  const on = value => Math.log10(value * rates.on_factor);
  const limits = (at, log) => {
    const [low, high] = extent(rows.map(row => log(row.cells[at].value)));
    return [low - 0.6, high + 0.6];
  };
  const x = axis(limits(rates.off, off), 66, 690, true);
  const y = axis(limits(rates.on, on), 466, 10, true);
  const every = Math.ceil((x.high - x.low + y.high - y.low) / 12);
  const diagonals = multiples(every, x.low - y.high, x.high - y.low).map(power => {
    const start = Math.max(x.low, y.low + power);
    const end = Math.min(x.high, y.high + power);
    const [endX, endY] = [x.place(end), y.place(end - power)];
    return [
      rule(x.place(start), y.place(start - power), endX, endY, "#c3cad3", { "stroke-dasharray": "4 3" }),
      end - start > 0.4 && words(endX - 2, endY + 4, molar(power), { anchor: "end", size: 10 }),
    ];
  });
  const within = (of, value) => of.place(Math.min(Math.max(value || of.low, of.low), of.high));
  const taken = [];
  const points = rows.map(row => {
    const [a, b] = [row.cells[rates.off], row.cells[rates.on]];
    const colour = colourOf(row);
    const [across, up] = [x.place(off(a.value)), y.place(on(b.value))];
    const faint = { opacity: 0.5 };
    const bars = rows.length <= MOST_WITH_BARS && [
      !a.side && rule(within(x, off(a.low)), up, within(x, off(a.high)), up, colour, faint),
      !b.side && rule(across, within(y, on(b.low)), across, within(y, on(b.high)), colour, faint),
    ];
    const hasRoom =
      rows.length <= MOST_NAMED && taken.every(([u, v]) => Math.abs(u - across) > 90 || Math.abs(v - up) > 12);
    if (hasRoom) taken.push([across, up]);
    return svg(
      "g",
      { class: "opens", click: () => open(row) },
      svg("title", {}, `${titleOf(row)}: on ${inFull(b)}, off ${inFull(a)}`),
      bars,
      a.side && arrow(across, up, a.side === ">" ? 1 : -1, 0, colour),
      b.side && arrow(across, up, 0, b.side === ">" ? -1 : 1, colour),
      dot(across, up, bars ? 3.6 : 1.6, colour, Boolean(a.side || b.side)),
      hasRoom && words(across + 6, up - 9, shortened(titleOf(row), 16), { anchor: "start", colour: INK, size: 10 }),
    );
  });
  const axes = frame(x, y, { size: 12, most: 8, xLabel: "off-rate (1/s)", yLabel: "on-rate (1/M/s)" });
  return drawing(700, 510, "On-rate against off-rate", diagonals, axes, points);
}
