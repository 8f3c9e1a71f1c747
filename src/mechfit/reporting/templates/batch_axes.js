// Elements and axes. Users' text only ever becomes a text node, and never markup.

const INK = "#1d2733";
const SOFT = "#586472";
const FAINT = "#dde2e8";
const BLUE = "#1f6fb2";
const ORANGE = "#c8500f";
const VIRIDIS = ["#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#fde725"];
const Standing = { ESTIMATE: 0, BOUND: 1, NO_NUMBER: 2, CONTROL: 3, NO_RESULT: 4 };

const isGiven = value => value !== null && value !== undefined && value !== false;

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (isGiven(value)) made.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (isGiven(child)) made.append(child);
  return made;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function drawing(width, height, label, ...children) {
  const attributes = { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label };
  return svg("svg", { ...attributes, "font-family": "Helvetica, Arial, sans-serif" }, children);
}

function words(x, y, text, { size = 11, anchor = "middle", colour = SOFT, ...others } = {}) {
  return svg("text", { x, y, "font-size": size, "text-anchor": anchor, fill: colour, dy: "0.35em", ...others }, text);
}

const rule = (x1, y1, x2, y2, stroke, others = {}) => svg("line", { x1, y1, x2, y2, stroke, ...others });

function shortened(text, most) {
  const letters = [...text];
  const half = Math.floor(most / 2);
  return letters.length <= most ? text : `${letters.slice(0, half).join("")}…${letters.slice(1 - half).join("")}`;
}

function saved(picture, name) {
  const save = () => {
    const file = new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" });
    download(URL.createObjectURL(file), `${name}.svg`);
  };
  return [picture, html("div", { class: "save" }, button("Save SVG", save))];
}

// Numbers

const superscript = power => [...String(power)].map(digit => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit] ?? "⁻").join("");

const isPlain = value => !value || (Math.abs(value) >= 0.999e-3 && Math.abs(value) < 0.999e5);

function written(value, digits = 6, asPower = !isPlain(value)) {
  if (!asPower) return String(Number(value.toPrecision(digits))).replace("-", "−");
  const [mantissa, power] = value
    .toExponential(digits - 1)
    .split("e")
    .map(Number);
  return `${mantissa === 1 ? "" : `${written(mantissa)}×`}10${superscript(power)}`;
}

function extent(values) {
  let low = Infinity;
  let high = -Infinity;
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  return low <= high ? [low, high] : [0, 1];
}

function quantile(values, level) {
  const sorted = Float64Array.from(values.filter(Number.isFinite)).sort();
  return sorted[Math.round(level * (sorted.length - 1))];
}

function widened([low, high], share) {
  const margin = share * (high - low) || 0.1 * Math.abs(low) || 1;
  return [low - margin, high + margin];
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return Array.from({ length: Math.min(count, 50) }, (_, at) => (first + at) * step);
}

function roundNumbers(low, high, most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  return multiples(
    [1, 2, 5, 10].map(each => each * power).find(step => (high - low) / step <= most),
    low,
    high,
  );
}

// The limits and the values of a logarithmic axis are logarithms to base 10.
function axis([low, high], from, to, isLog = false) {
  const place = value => Math.round(10 * (from + ((value - low) / (high - low)) * (to - from))) / 10;

  function ticks(most) {
    if (!isLog) return roundNumbers(low, high, most).map(value => [place(value), written(value)]);
    let values = multiples(Math.ceil((high - low) / most), low, high);
    if (values.length < Math.min(3, most / 2)) {
      const finer = multiples(1, low - 1, high).flatMap(power => [1, 2, 5].map(each => power + Math.log10(each)));
      values = finer.filter(value => value >= low && value <= high);
      values = values.filter((_, at) => at % Math.ceil(values.length / most) === 0);
    }
    if (values.length < 2) values = roundNumbers(10 ** low, 10 ** high, most).map(Math.log10);
    const asPowers = !values.every(value => isPlain(10 ** value));
    return values.map(value => [place(value), written(10 ** value, 6, asPowers)]);
  }

  return { low, high, from, to, place, ticks };
}

function frame(x, y, { size, most, xLabel = "", yLabel = "" }) {
  const upright = `rotate(-90 ${size * 0.7} ${(y.from + y.to) / 2})`;
  return [
    svg("path", { d: `M${x.from} ${y.to}V${y.from}H${x.to}`, fill: "none", stroke: "#9aa3ae" }),
    x
      .ticks(most)
      .map(([at, text]) => [rule(at, y.from, at, y.from + 3, "#9aa3ae"), words(at, y.from + size, text, { size })]),
    y
      .ticks(most)
      .map(([at, text]) => [
        rule(x.from - 3, at, x.from, at, "#9aa3ae"),
        words(x.from - 5, at, text, { size, anchor: "end" }),
      ]),
    xLabel && words((x.from + x.to) / 2, y.from + 2.6 * size, xLabel, { size, colour: INK }),
    yLabel && words(size * 0.7, (y.from + y.to) / 2, yLabel, { size, colour: INK, transform: upright }),
  ];
}

function shade(colours, share) {
  const place = Math.min(Math.max(share, 0), 1) * (colours.length - 1);
  const below = Math.min(Math.floor(place), colours.length - 2);
  const channels = colour => [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16));
  const [first, second] = [colours[below], colours[below + 1]].map(channels);
  return `rgb(${first.map((value, at) => Math.round(value + (place - below) * (second[at] - value)))})`;
}

// A table's cells

const standingIn = (row, at) => row.cells[at]?.group ?? Math.max(row.standing, Standing.NO_NUMBER);
const titleOf = row => (row.contents ? `${row.name} ${row.contents}` : row.name);
const withUnit = column => (column.unit ? `${column.label} (${column.unit})` : column.label);
const briefly = cell => `${cell.number} ${cell.unit}`.trim();
const inFull = cell => (cell.interval ? `${briefly(cell)} (${cell.interval})` : briefly(cell));

// A quantity that is positive by its nature gets a logarithmic axis, unless a number says otherwise.
function scaleOf(column, cells, factor = 1) {
  const isLog = column.is_scale && cells.every(cell => (cell.low ?? cell.value) > 0);
  return { isLog, of: value => (value === null ? NaN : isLog ? Math.log10(factor * value) : factor * value) };
}
