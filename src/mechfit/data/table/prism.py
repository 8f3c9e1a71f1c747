"""The data tables of a GraphPad Prism .pzfx file, laid out as Prism shows them."""

import itertools
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from mechfit.errors import InputError

# What the subcolumns hold, by the table's format. Under any other they are replicates.
_SUBCOLUMNS = {
    "SDN": ("mean", "SD", "N"),
    "SEN": ("mean", "SEM", "N"),
    "CVN": ("mean", "%CV", "N"),
    "SD": ("mean", "SD"),
    "SE": ("mean", "SEM"),
    "CV": ("mean", "%CV"),
    "low-high": ("mean", "error", "error"),
    "upper-lower-limits": ("mean", "error", "error"),
    "error": ("", "error"),
}


def tables(text: str) -> dict[str, list[list[str]]]:
    try:
        root = ElementTree.fromstring(text.lstrip())
    except (DefusedXmlException, ElementTree.ParseError) as error:
        raise InputError(
            f"This Prism file is damaged, or declares entities ({error}). Save it again."
        ) from None
    found: dict[str, list[list[str]]] = {}
    for at, table in enumerate([*root.iterfind(".//{*}Table"), *root.iterfind(".//{*}HugeTable")], start=1):
        x = _columns(table, "X", "X")
        y = _columns(table, "Y", "")
        titles = _columns(table, "RowTitles", "row title")
        if not x:
            columns = titles + y
        elif titles and _only_counts(titles[0][2:]):
            columns = x + y
        else:
            columns = x + y + titles
        title = _text(table.find("{*}Title")) or "Data"
        rows = [list(row) for row in itertools.zip_longest(*columns, fillvalue="")]
        found[f"{title} ({at})" if title in found else title] = rows
    return found


def _only_counts(cells: list[str]) -> bool:
    first = 1 if cells[0].startswith("1") else 0
    return cells[1:] == [str(first + n) for n in range(1, len(cells))]


def _columns(table: Element, kind: str, untitled: str) -> list[list[str]]:
    form = table.get(f"{kind}Format", "")
    return [
        subcolumn
        for n, column in enumerate(table.iterfind(f"{{*}}{kind}Column"), start=1)
        for subcolumn in _subcolumns(column, form, untitled or f"data set {n}")
    ]


def _subcolumns(column: Element, form: str, untitled: str) -> list[list[str]]:
    """Each with the column's title, what it holds, and its cells."""
    title = _text(column.find("{*}Title")) or untitled
    parts = column.findall("{*}Subcolumn")
    kinds = _SUBCOLUMNS.get(form, ()) if len(parts) > 1 else ()
    cells = ([_cell(each) for each in part.iterfind("{*}d")] for part in parts)
    return [
        [title, kinds[at] if at < len(kinds) else "", *each] for at, each in enumerate(cells) if any(each)
    ]


def _cell(element: Element) -> str:
    """Prism stars a value that is excluded."""
    text = _text(element)
    return f"{text}*" if text and element.get("Excluded") == "1" else text


def _text(element: Element | None) -> str:
    if element is None:
        return ""
    tag = element.tag.rpartition("}")[2]
    inner = (element.text or "") + "".join(_text(each) + (each.tail or "") for each in element)
    if tag.lower() == "sup":
        return f"^{inner}"
    return inner.strip() if tag in ("Title", "d") else inner
