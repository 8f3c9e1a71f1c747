"""The paper's table, for a page, the terminal, a spreadsheet and LaTeX."""

import itertools
from typing import Any, NamedTuple

from mechfit.data.units import in_energy
from mechfit.errors import listed
from mechfit.keys import Key
from mechfit.reporting import artefacts, calls, tables
from mechfit.reporting.rounding import Scale, direction, estimate
from mechfit.results.common import Interval
from mechfit.results.fit import Contrast, Reported, Summary

_MOST_CONTRASTS = 3
_ACROSS_A_TERMINAL = 3
_CAPTION = "Posterior medians, with 95% credible intervals in parentheses."


class Words(NamedTuple):
    median: str
    interval: str
    chance: str  # of a contrast's direction


class Column(NamedTuple):
    name: str
    label: str
    scale: Scale
    cells: list[Interval | None]  # one for each row
    as_written: list[Interval | None]  # likewise, from the fit with no artefact

    @property
    def contrast(self) -> bool:
        return any(isinstance(each, Contrast) for each in self.cells)

    @property
    def over_runs(self) -> bool:
        return any(isinstance(each, Reported) and each.over_runs for each in self.cells)

    @property
    def title(self) -> str:
        return f"{self.label} over runs" if self.over_runs else self.label

    @property
    def heading(self) -> str:
        return self.scale.axis(self.title)

    def words(self, row: int) -> Words:
        each = self.cells[row]
        if each is None:
            return Words("", "", "")
        return Words(*estimate(each, like=self.scale), direction(each) if isinstance(each, Contrast) else "")

    def words_as_written(self, row: int) -> Words:
        return self._replace(cells=self.as_written).words(row)

    def has_interval(self, row: int) -> bool:
        each = self.cells[row]
        return each is not None and not each.limit and not each.withheld

    def line(self, row: int) -> str:
        median, interval, _ = self.words(row)
        return f"{median} ({interval})" if self.has_interval(row) else median


def columns(summary: Summary) -> list[Column]:
    rows = summary.headline
    contrasts = summary.contrasts or {}
    labels = {name: each.label for row in rows for name, each in row.quantities.items()}
    own = [_column(summary, n, label, [row.quantities.get(n) for row in rows]) for n, label in labels.items()]
    against = []
    for name, label in labels.items():
        cells = [contrasts.get(Key.of(name, row.group)) for row in rows]
        first = next(filter(None, cells), None)
        if first:
            difference = f"Δ{label}" if label[:1].isalpha() else f"Δ({label})"
            title = f"{label} fold change" if first.kind == "ratio" else difference
            against.append(_column(summary, f"{name} {first.kind}", title, [*cells]))
    return own + against[:_MOST_CONTRASTS]


def _column(summary: Summary, name: str, label: str, cells: list[Interval | None]) -> Column:
    known = [each for each in cells if each]
    scale = Scale.common(known, summary.request.energy)
    written = {row.title: row.quantities for row in summary.as_written.headline} if summary.as_written else {}
    return Column(
        name, label, scale, cells, [written.get(row.title, {}).get(name) for row in summary.headline]
    )


def caption(summary: Summary) -> str:
    cells = [each for column in columns(summary) for each in column.cells if each]
    sentences = [_CAPTION]
    if summary.artefacts:
        sentences.append("They are averaged over the presence and absence of artefacts.")
    if any(isinstance(each, Contrast) for each in cells):
        reference = summary.request.reference
        sentences.append(f"Changes are against {reference}; P is the probability of the direction shown.")
    if any(each.limit for each in cells):
        sentences.append("The sign > or < marks a bound.")
    if any(each.conflict for each in cells):
        sentences.append("Where experiments conflict, the median from each alone is given.")
    spanning = [column.label for column in columns(summary) if column.over_runs]
    if spanning:
        sentences.append(
            f"Each run has its own {listed(spanning)}: the middle run's is given, "
            "and the interval spans them all."
        )
    if any(each.withheld for each in cells):
        sentences.append("A dash marks what the data do not measure.")
    return " ".join(sentences)


def printed(summary: Summary, shown: list[Column] | None = None) -> list[list[str]]:
    """With its header."""
    header = ["", "runs"]
    rows = [[row.title, str(len(row.experiments))] for row in summary.headline]
    for column in shown or columns(summary):
        header += [column.heading, "P"] if column.contrast else [column.heading]
        for at, row in enumerate(rows):
            row.append(column.line(at))
            if column.contrast:
                row.append(column.words(at).chance)
    return [header, *rows]


def as_written(summary: Summary) -> list[Column]:
    """The columns of the fit with no artefact, in the result's units."""
    return [each._replace(cells=each.as_written) for each in columns(summary) if any(each.as_written)]


def _parts(summary: Summary, across: int) -> list[list[Column]]:
    kinds = ([each for each in columns(summary) if each.contrast == kind] for kind in (False, True))
    return [[*each] for kind in kinds for each in itertools.batched(kind, across)]


def in_parts(summary: Summary) -> list[list[list[str]]]:
    """Narrow enough for a terminal."""
    found = []
    for part in _parts(summary, _ACROSS_A_TERMINAL):
        header, *rows = ([row[0], *row[2:]] for row in printed(summary, part))
        header[0] = f"against {summary.request.reference}" if part[0].contrast else ""
        found.append([header, *(row for row in rows if any(row[1:]))])
    chief = as_written(summary)[:_ACROSS_A_TERMINAL]
    if chief:
        header, *rows = ([row[0], *row[2:]] for row in printed(summary, chief))
        found.append([["as written", *header[1:]], *rows])
    return found


def _numbers(summary: Summary) -> list[list[Any]]:
    """In the model's own units, so that the tables of two fits line up."""
    header = ["group", "runs"]
    rows: list[list[Any]] = [[row.title, len(row.experiments)] for row in summary.headline]
    for column in columns(summary):
        factor, unit = in_energy(next(filter(None, column.cells)).unit, summary.request.energy)
        header += tables.headings(f"{column.name} over runs" if column.over_runs else column.name, unit)
        for row, each in zip(rows, column.cells, strict=True):
            row += tables.numbers(each, factor)
        if column.contrast:
            header.append(f"{column.name} p_greater")
            for row, each in zip(rows, column.cells, strict=True):
                row.append(each.p_greater if isinstance(each, Contrast) and not each.withheld else None)
    return [[*header, "verdict"], *([*row, summary.verdict] for row in rows)]


def files(summary: Summary) -> dict[str, bytes]:
    """A fit that failed has none. Its warnings go with a fit that has some."""
    if summary.verdict == "fail" or not summary.headline:
        return {}
    warnings = [f"Warning: {each.text}" for each in summary.findings if each.level == "warn"]
    warnings = [*calls.sentences(summary), *warnings]
    rows = printed(summary)
    numbers = _numbers(summary)
    sheets = {"Table": [*rows, [], *([each] for each in (caption(summary), *warnings))], "Numbers": numbers}
    if summary.specimens:
        sheets["Specimens"] = calls.sheet(summary)
    if summary.artefacts:
        sheets["Artefacts"] = artefacts.sheet(summary)
    if as_written(summary):
        sheets["As written"] = printed(summary, as_written(summary))
    found = {
        "results_table.csv": tables.for_excel(tables.as_csv(numbers)),
        "results_table.xlsx": tables.workbook(sheets),
        "results_table.tex": _latex(summary, warnings).encode(),
    }
    if summary.specimens:
        found["specimens.csv"] = tables.for_excel(tables.as_csv(sheets["Specimens"]))
    return found


def _latex(summary: Summary, warnings: list[str]) -> str:
    """Each interval stands under its median, which keeps the table narrow. It needs no package."""
    from pylatexenc.latexencode import unicode_to_latex

    def escaped(text: str) -> str:
        plain = " ".join(text.split())
        return unicode_to_latex(plain, replacement_latex_protection="braces-all", unknown_char_warning=False)

    def line(*cells: str) -> str:
        if not any(cells):
            return ""
        return "{}" + " & ".join(map(escaped, cells)) + " \\\\\n"

    def part(shown: list[Column]) -> str:
        text = line("", *(c.title for c in shown)) + line("", *(c.scale.unit for c in shown)) + "\\hline\n"
        for at, row in enumerate(summary.headline):
            medians, intervals, chances = zip(*(column.words(at) for column in shown), strict=True)
            below = (
                f"({text})" if c.has_interval(at) else "" for c, text in zip(shown, intervals, strict=True)
            )
            if any(medians):
                text += line(row.title, *medians) + line("", *below)
            text += line("", *(each and f"P {each}" for each in chances))
        return f"\\begin{{tabular}}{{l{'c' * len(shown)}}}\\hline\n{text}\\hline\\end{{tabular}}\n"

    head = "".join(f"% {' '.join(each.split())}\n" for each in warnings)
    head += "\\begin{table}\\centering\\scriptsize\n"
    head += "\\setlength{\\tabcolsep}{2.5pt}\\renewcommand{\\arraystretch}{1.25}\n"
    head += f"\\caption{{{escaped(caption(summary))}}}\\medskip\n"
    return head + "\n\\medskip\n".join(map(part, _parts(summary, 5))) + "\\end{table}\n"
