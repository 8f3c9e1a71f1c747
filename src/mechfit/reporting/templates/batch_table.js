// A batch's table, and the details of one row.

const VERDICTS = ["refused", "fail", "warn", "pass"];
const ANSWERS = ["no", "undecided", "yes"];
const GROUPS = ["Estimates", "Only a bound", "No estimate", "Controls", "Failed, or could not be fitted"];
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

// An order is a `key`, which is "name", "call", "verdict", "answer", "column" or none, with its `at` and `sign`.
const groupOf = (row, order) => (order.key === "column" ? standingIn(row, order.at) : row.standing);

function sorted(rows, order) {
  if (!order.key) return rows;
  const { at, sign } = order;
  const cell = row => row.cells[at];
  const answer = row =>
    row.answers[at] ? (row.answers[at].probability ?? ANSWERS.indexOf(row.answers[at].answer) / 2) : -1;
  const compare = {
    name: (a, b) => byName(a.name, b.name),
    call: (a, b) => byName(a.call ?? "", b.call ?? ""),
    verdict: (a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict),
    answer: (a, b) => answer(a) - answer(b),
    column: (a, b) => (cell(a)?.value ?? 0) - (cell(b)?.value ?? 0),
  }[order.key];
  // Within a group, what is measured of this column still comes before its bounds, and "<" lies below ">".
  const kind = row => (order.key === "column" ? (cell(row)?.standing ?? Standing.NO_NUMBER) : 0);
  const side = row => (order.key === "column" ? ["<", "", ">"].indexOf(cell(row)?.side ?? "") : 0);
  return rows.toSorted(
    (a, b) => groupOf(a, order) - groupOf(b, order) || kind(a) - kind(b) || sign * (side(a) - side(b) || compare(a, b)),
  );
}

const level = name => html("span", { class: `level ${name}` }, name === "info" ? "note" : name);
const reportOf = row => `./${encodeURIComponent(row.folder)}/report.html`;
const below = text => text && [html("br"), html("small", {}, text)];

const findingsList = (findings, texts) =>
  findings.length > 0 &&
  html(
    "ul",
    { class: "findings" },
    findings.map(([name, at]) => html("li", {}, level(name), texts[at])),
  );

function percent(probability) {
  if (probability === null) return "";
  return probability > 0.99 ? "over 99%" : probability < 0.01 ? "under 1%" : `${Math.round(100 * probability)}%`;
}

function numberCell(cell) {
  if (!cell) return html("td");
  const number = html("span", { class: cell.standing === Standing.ESTIMATE ? "median" : "soft" }, cell.number);
  const amount = html("span", { class: "keep" }, number, " ", html("small", {}, cell.unit));
  return html("td", { class: cell.standing === Standing.ESTIMATE && "keep" }, amount, below(cell.interval));
}

const answerCell = found =>
  html(
    "td",
    {},
    found && [html("span", { class: `answer-${found.answer}` }, found.answer), below(percent(found.probability))],
  );

function tableParts(view, rows) {
  const { table, order } = view;
  const isRanked = Boolean(table.first);
  const hasCalls = table.outcomes.length > 0;
  const hasCurves = rows.some(view.curveOf);
  const room = (innerWidth < 900 ? 2 : innerWidth < 1100 ? 3 : 5) - Math.ceil(table.thresholds.length / 2);
  const shown = [...table.columns.keys()].filter(at => !at || at < room || (order.key === "column" && at === order.at));

  function heading(text, key, at = 0) {
    const isChosen = order.key === key && order.at === at;
    const sort = () => view.sort({ key, at, sign: isChosen ? -order.sign : key === "answer" ? -1 : 1 });
    return html("th", { "aria-sort": isChosen && (order.sign > 0 ? "ascending" : "descending") }, button(text, sort));
  }

  const headings = html(
    "tr",
    {},
    isRanked && html("th", { class: "rank" }, "Rank"),
    heading("Name", "name"),
    hasCurves && html("th", {}, "Data and fit"),
    hasCalls && heading("Call", "call"),
    heading("Verdict", "verdict"),
    shown.map(at => heading(table.columns[at].label, "column", at)),
    table.thresholds.map((title, at) => heading(title, "answer", at)),
  );
  const width = headings.cells.length;
  const indent = isRanked ? 1 : 0;

  const bodies = rows.map((row, at) => {
    const group = groupOf(row, order);
    const before = at ? groupOf(rows[at - 1], order) : Standing.ESTIMATE;
    const doubts = (row.findings ?? []).filter(([name]) => name !== "info").map(([, text]) => view.texts[text]);
    const open = () => view.open(row);
    return [
      order.key &&
        group !== before &&
        html("tbody", { class: "group" }, html("tr", {}, html("th", { colspan: width }, GROUPS[group]))),
      html(
        "tbody",
        { class: "fit" },
        html(
          "tr",
          {},
          isRanked && html("td", { class: "rank" }, row.rank),
          html(
            "th",
            { scope: "row" },
            row.folder && !row.fit ? html("a", { href: reportOf(row) }, row.name) : button(row.name, open),
            row.contents && html("small", {}, row.contents),
          ),
          hasCurves && html("td", { class: "thumbnail", click: open }, view.picture(row, SIZES.thumbnail)),
          hasCalls && html("td", {}, row.call, below(row.chance)),
          html("td", {}, level(row.verdict), (row.evident ?? []).map(below)),
          shown.map(column => numberCell(row.cells[column])),
          (row.answers ?? []).map(answerCell),
        ),
        doubts.map(text =>
          html(
            "tr",
            { class: "said" },
            isRanked && html("td"),
            html("td", { colspan: width - indent, click: open }, html("small", {}, text)),
          ),
        ),
      ),
    ];
  });
  return [html("thead", {}, headings), bodies];
}

function details(view, row) {
  const { table, texts } = view;
  const picture = view.picture(row, SIZES.large);
  const line = (label, ...cells) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, label),
      cells.map(each => html("td", {}, each)),
    );
  const numbers = table.columns.map((column, at) => {
    const cell = row.cells[at];
    const written = row.as_written?.[at];
    return cell && line(column.label, [inFull(cell), below(written && `as written, with no artefact: ${written}`)]);
  });
  const answers = (row.answers ?? []).map(
    (each, at) =>
      each &&
      line(table.thresholds[at], [
        each.answer,
        below(each.probability !== null && `probability ${percent(each.probability)}`),
      ]),
  );
  const origin = [
    ...Object.entries(row.labels ?? {}).map(([title, text]) => `${title}: ${text}`),
    ...Object.entries(row.wells ?? {}).map(([plate, wells]) => `${plate}: ${wells.join(" ")}`),
    row.against && `against ${row.against}`,
    row.evident && `the data show: ${row.evident.join(", ")}`,
  ];
  return [
    html(
      "p",
      {},
      level(row.verdict),
      " ",
      row.call && html("b", {}, ` ${row.call}${row.chance ? ` (probability ${row.chance})` : ""}. `),
      texts[row.reason],
    ),
    html(
      "div",
      { class: "sides" },
      picture && html("figure", {}, saved(picture, row.name)),
      html("table", {}, numbers, answers),
    ),
    findingsList(row.findings ?? [], texts),
    html("p", { class: "soft" }, html("small", {}, origin.filter(Boolean).join(" · "))),
    row.folder && html("p", {}, html("a", { href: reportOf(row) }, "Open the full report")),
  ];
}
