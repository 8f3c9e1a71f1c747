"""What the text above a column says: which quantity it is, in what unit, and what tells it from its like."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mechfit.data import units
from mechfit.data.table import amounts, clocks

type Units = Mapping[str, tuple[str, ...]]  # each column's name, and the units that it can be used in

STATISTICS = {
    "SD": r"s\.?d\.?|st\.? ?dev\.?|std\.?( ?dev\.?)?|standard deviation",
    "SEM": r"s\.?e\.?(m\.?)?|std\.? ?err(or)?|standard error( of (the )?mean)?",
    "CV": r"% ?cv|cv ?%?|% ?rsd",
    "n": r"n|count|replicates",
    "error": r"err(or)?s?|uncertainty|\+/-|±",
}
REPLICATE = r"rep(?:l|licate|eat)?\.?|trial|run|exp(?:eriment)?|read(?:ing)?|measurement"
_NUMBERED = re.compile(rf"(?i)(?:(?:{REPLICATE}|[ry#])[ _#.-]*)?(\d{{1,2}})")
_ENDS_NUMBERED = re.compile(rf"(?i)[ :-](?:(?:{REPLICATE}) ?#?|Y|(?-i:[Rr])|#)(\d{{1,2}})$")
_MEAN = re.compile(r"(?i)(?<![a-z])(mean|average|avg)(?![a-z])")
_DESCRIPTIVE = re.compile(r"(?i)intensity|fret|elapsed|measured|observed|obs")  # as in Donor intensity
_HARMLESS = re.compile(r"(?i)\b(mean|average|avg|values?|conc(entration)?|in)\b\.?")
_BRACKETS = re.compile(r"[(\[]((?:[^()\[\]]|\([^()]*\))*)[)\]](?! ?=)")  # but for the [I] in [I] = 5 uM
# As pandas and R name a column that has no name, and one that repeats another's.
_UNNAMED = re.compile(r"Unnamed: \d+(_level_\d)?|\.\.\.\d+")
_RENAMED = re.compile(r"(?<=\D)(\.|\.\.\.)\d{1,3}$")
_BRACKETS_BY_R = re.compile(r"(?<=\w)\.\.(\w+)\.$")  # Time..s. was Time (s)
_SET_APART = re.compile(r"[^/*^·\s]\s*[(\[].*[)\]]$")  # as the mV in B (mV), and unlike the M s in 1/(M s)
_LOGARITHM = re.compile(r"(?<![A-Za-z])([Ll]og(?![a-z])|(LOG|[Ll]n|lg)(?![A-Za-z]))")
_COMMON_LOGARITHM = re.compile(r"(?<![A-Za-z])([Ll]og|LOG|lg)( ?10)?(?![a-z]| ?\d)")
_MULTIPLIED = re.compile(r"^10\^|((?<=[^A-Za-z])x|[×*]) ?(10\^[-+]?\d+|10{2,}|1[eE][-+]?\d+) ?($|[(/])")
_LONGEST = 200


@dataclass(frozen=True)
class Heading:
    text: str  # as it is written
    name: str = ""  # the wanted column that it names
    unit: str = ""
    label: str = ""  # whatever else it says, but for a replicate's number
    statistic: str = ""  # a key of STATISTICS
    number: int | None = None  # of the replicate
    commented: bool = False  # it has a row each for its name, its unit and a comment, as Origin writes

    @property
    def is_mean(self) -> bool:
        return bool(_MEAN.search(self.text))

    @property
    def is_doubtful(self) -> bool:
        """It says more than the wanted name, and so may be some other quantity."""
        return bool(self.label) and not self.commented and not _DESCRIPTIVE.fullmatch(self.label)

    @property
    def is_logarithm(self) -> bool:
        return bool(_LOGARITHM.search(self.label))

    @property
    def is_multiplied(self) -> bool:
        """By a power of ten that stands outside its unit, as in 10³ k (1/s)."""
        return bool(_MULTIPLIED.search(_BRACKETS.sub("()", units.plain(self.text))))


def is_blank(text: str) -> bool:
    return not text or bool(_UNNAMED.fullmatch(text))


def without_common_logarithm(text: str) -> str:
    return _COMMON_LOGARITHM.sub("", text).strip()


def says_common_logarithm(text: str) -> bool:
    """As log[dose] does, and unlike log2, or -log with its other sign."""
    match = _COMMON_LOGARITHM.search(units.plain(text))
    return match is not None and not re.search(r"(?i)(-|neg\w*)[ _]?$", match.string[: match.start()])


def named(text: str, wanted: Units) -> str:
    """The wanted column whose name is in `text`."""
    return _parts(text, wanted)[0]


def _parts(text: str, wanted: Units) -> tuple[str, str]:
    """Under 5 uM inhibitor stands what was measured with that, and not the inhibitor's concentration."""
    name, rest = _split(text, tuple(wanted))
    if not name or not any(units.convertible(each, "uM") for each in wanted[name]):
        return name, rest
    left = amounts.without_concentrations(rest)
    has_a_unit = re.search(r"(?<![A-Za-z])[pnum]?M\b", left) or re.search(r"[(\[/] ?10{3,} ?\w?M", rest)
    return ("", text) if left != rest and not has_a_unit else (name, rest)


@functools.lru_cache(4096)
def _split(text: str, names: tuple[str, ...]) -> tuple[str, str]:
    """The name, and the rest. One at the start comes before one further on, and then the longest."""
    text = _RENAMED.sub("", re.sub(r"^# ?", "", units.plain(text[:_LONGEST])))
    text = _BRACKETS_BY_R.sub(r" (\1)", text)
    for start in (r"^\[?", r"(?<=[ _])\[?"):
        for name in sorted(names, key=len, reverse=True):
            stem = re.escape(name).replace("_", "[ _]")
            match = re.search(rf"(?i){start}{stem}\]?(?![^\W\d_]|[\^:])", text)
            if match and not re.search(r"[(\[][^)\]]*$", text[: match.start()]):
                return name, f"{text[: match.start()]} {text[match.end() :]}"
    return "", text


def parse(texts: Sequence[str], wanted: Units, assumed: str = "") -> Heading:
    """From the header's rows, top down. With no wanted name in them, units are read as for `assumed`."""
    texts = [text for text in texts if not is_blank(text)]
    parts = [_parts(text, wanted) for text in texts]
    name = next((name for name, _ in reversed(parts) if name), "")
    choices = wanted.get(name or assumed, ("",))
    unit = statistic = ""
    number = None
    labels = []
    for text, (own, rest) in zip(texts, parts, strict=True):
        if own not in ("", name):
            rest = text
        # Without brackets, only what follows a name or stands below it can be a unit.
        bare = bool(own) or (text is not texts[0] and (name or assumed) != "")
        found, left = _unit(rest, choices, bare=bare)
        if not unit or found == unit:
            unit = found
            rest = left
        rest = re.sub(r"[\s_()\[\]]+", " ", _RENAMED.sub("", rest)).strip(" /,-")
        kind, rest = _statistic(rest)
        statistic = kind or statistic
        counted, rest = _replicate(_HARMLESS.sub("", rest).strip())
        number = number if counted is None else counted
        if rest:
            labels.append(rest)
    label = " ".join(dict.fromkeys(labels))
    commented = len(texts) == 3 and not parts[0][1].strip() and units.plain(texts[1]) == unit
    return Heading(" ".join(dict.fromkeys(texts)), name, unit, label, statistic, number, commented)


def _statistic(text: str) -> tuple[str, str]:
    """The one that it names, and what is left."""
    for kind, pattern in STATISTICS.items():
        match = re.search(rf"(?i)(?:^| )(?:{pattern})$|^(?:{pattern})(?: of)? ", text)
        if match:
            return kind, text.replace(match[0], "", 1)
    return "", text


def _replicate(text: str) -> tuple[int | None, str]:
    """Its number, and what is left."""
    match = _NUMBERED.fullmatch(text) or _ENDS_NUMBERED.search(text)
    return (int(match[1]), text[: match.start()]) if match else (None, text)


def fits(unit: str, choices: Sequence[str]) -> bool:
    """For plain numbers any unit does, as a label."""
    factor, unit = units.scaled(unit)
    if not unit:
        return factor != 1
    return any(units.meanings(unit, each) if each else units.exists(unit) for each in choices)


def _unit(rest: str, choices: Sequence[str], *, bare: bool) -> tuple[str, str]:
    """The unit in `rest`, and what is left. One that does not fit is still a unit, if it is in brackets."""
    if clocks.form(rest):
        return "s", clocks.without_form(rest)
    rest = re.sub("(?i)[ _]per[ _]", "/", rest)
    rest = re.sub(r"\b(sec|min|hr)(s?)\.", r"\1\2", rest)
    groups = [each for each in _BRACKETS.finditer(rest) if fits(each[1], choices) or not _is_word(each[1])]
    groups = [each for each in groups if any(choices) or not amounts.is_concentration(each[1])]
    tail = rest.strip(" _/,")  # a whole unit may have brackets of its own, as 1/(M s) has
    if bare and tail[:1] not in "([" and not _SET_APART.search(tail) and _is_unit(tail, choices):
        return tail, ""
    if groups:
        match = next((each for each in groups if fits(each[1].strip(), choices)), groups[-1])
        return match[1].strip(), rest[: match.start()] + " " + rest[match.end() :]
    words = re.split(r"[\s_]+", rest.strip(" _/,")) if bare else []
    spans = (
        [(a, b) for a in range(len(words)) for b in range(a + 1, len(words) + 1)] if len(words) < 8 else []
    )
    for a, b in sorted(spans, key=lambda span: span[0] - span[1]):
        text = " ".join(words[a:b])
        if _is_unit(text, choices):
            return text, " ".join(words[:a] + words[b:])
    if len(words) == 1 and units.exists(words[0]) and words[0] and not _is_word(words[0]):
        return words[0], ""
    return "", rest


def _is_unit(text: str, choices: Sequence[str]) -> bool:
    return fits(text, choices) and (any(choices) or not _is_word(text))


def _is_word(text: str) -> bool:
    """One that a header uses for something other than a unit."""
    patterns = (*STATISTICS.values(), _NUMBERED.pattern[4:], _HARMLESS.pattern[4:], r"n ?= ?\d+")
    if amounts.is_concentration(text):  # of something else, as in rate (5 uM)
        return True
    return any(re.fullmatch(f"(?i:{each})", text.strip()) for each in patterns)
