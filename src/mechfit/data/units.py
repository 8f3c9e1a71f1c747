"""Units at the edges: what users type, and what a table's header says."""

import functools
import itertools
import math
import re
import shutil
import unicodedata
from collections.abc import Mapping
from typing import Any

from mechfit.errors import InputError
from mechfit.remedies import Question, Remedy
from mechfit.runtime import caches

_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\d.,].*)?")
_PREFIXES = {-15: "f", -12: "p", -9: "n", -6: "u", -3: "m", 0: "", 3: "k"}
_PREFIXED = re.compile(r"([fpnumk]?)(M|s|L|g|m|J|A|V|Hz|mol|Pa|N)")
RAISED = "⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_POWER_OF_TEN = re.compile(
    r"[x×*]? ?(?:10\^\(?([-+]?\d{1,2})\)?|1[eE]([-+]?\d{1,2})|1(0{3,9}))(?![\d.])[ *·×]*"
)
# Pint would read some of these as millipoise, ronna-units, astronomical units or radians.
_ARBITRARY = re.compile(r"(?i)mP|R[FL]?U|m?(A\.? ?U\.?|OD\d*|Abs)|arb\.?( ?u(nits?|\.)?)?|counts?|dB|mdeg")
_CELSIUS = re.compile(r"(?i)(deg(rees?)?[ _.]?|[°o] ?)?C|celsius")
# A header's case is often lost. Of the prefixes that differ only in case, a laboratory uses the small one,
# but for mega on these units, and then only within _FAR of the unit that the model works in.
_ALSO_MEGA = re.compile(r"mega(hertz|pascal|ohm|dalton|electron_volt|becquerel|watt|joule|newton|bar)")
_VAST = re.compile(r"(mega|peta|exa|zetta|yotta|ronna|quetta|atto|zepto|yocto|ronto|quecto)\w+")
_FAR = 1e9


@functools.cache
def _registry() -> Any:
    import pint

    try:  # reading its definitions takes half a second
        return pint.UnitRegistry(cache_folder=caches.folder() / "pint")
    except Exception:  # the cache is damaged, or another command is just writing it
        shutil.rmtree(caches.folder() / "pint", ignore_errors=True)
        return pint.UnitRegistry()


def plain(text: str) -> str:
    """`text` with the micro sign, the minus sign and powers as they are typed on any keyboard."""
    text = unicodedata.normalize("NFKC", re.sub(f"[{RAISED}]+", r"^\g<0>", text))
    return text.translate({0x3BC: "u", 0x39C: "u", 0x2212: "-"}).strip()


@functools.lru_cache(4096)
def _parsed(unit: str) -> Any:
    if len(unit) > 60 or re.search(r"(\^|\*\*)[-+(\d.) ]*(\^|\*\*)", unit):  # Pint would work out 9^9^9
        return None
    # A power may have lost its sign, as in cm3 and M-1 s-1.
    for spelling in (unit, re.sub(r"(?<=[A-Za-z])([-–]?\d)\b", r"^\1", unit).replace("–", "-")):
        try:
            return _registry().Unit(re.sub("[·⋅]", "*", spelling))
        except Exception:  # Pint's parser raises many unrelated types
            continue
    return None


def _names(unit: str) -> list[str]:
    return [name for name, _ in _registry().Quantity(1, _parsed(unit)).unit_items()]


def exists(unit: str) -> bool:
    return bool(_ARBITRARY.fullmatch(unit)) or _parsed(unit) is not None


def convertible(unit: str, to: str) -> bool:
    if unit == to:
        return True
    return (
        _parsed(unit) is not None
        and _parsed(to) is not None
        and _parsed(unit).is_compatible_with(_parsed(to))
    )


def convert(value: Any, unit: str, to: str) -> Any:
    """Pint takes a hertz for a radian each second. Here it is a turn each second, as 60 rpm is."""
    if unit == to:
        return value
    before, after = (
        dict(_registry().Quantity(1, _parsed(each)).to_root_units().unit_items()).get("radian", 0)
        for each in (unit, to)
    )
    turns = re.search("hertz|turn|revolution", " ".join(_names(unit) + _names(to)))
    converted = _registry().Quantity(value, _parsed(unit)).m_as(_parsed(to))
    return converted * math.tau ** (after - before) if turns else converted


def by_mass(unit: str, to: str) -> bool:
    """Whether it takes a molar mass to turn one into the other."""
    return bool(unit and to) and any(convertible(f"({a})/(g/mol)", b) for a, b in [(unit, to), (to, unit)])


def convert_by_mass(name: str, value: Any, unit: str, to: str, molar_mass: object) -> Any:
    if molar_mass is None:
        raise InputError(
            f"{name} is in {unit}, and it takes a molar mass to turn that into {to}.",
            Remedy.of("To give one", Question("molar_mass", "50kDa")),
        )
    grams = quantity("molar_mass", re.sub(r"(?i)(k?)Da?$", _per_mole, str(molar_mass).strip()), "g/mol")
    if grams <= 0:
        raise InputError(f"molar_mass={molar_mass} must be above zero.")
    moles = f"({unit})/(g/mol)"
    if convertible(moles, to):
        return convert(value / grams, moles, to)
    return convert(value * grams, f"({unit})*(g/mol)", to)


def unit_of(given: object) -> str:
    """That of something like '0.1 mM', or of the last in a list."""
    match = _QUANTITY.fullmatch(plain(str(given)).rpartition(",")[2].strip())
    return match[2] or "" if match else ""


def refuse_two_masses(written: Mapping[str, tuple[str, str]]) -> None:
    """`written` has each quantity's unit, and the one that it is to be turned into."""
    names = [
        name for name, (unit, to) in written.items() if any(by_mass(each, to) for each in meanings(unit, to))
    ]
    if len(names) > 1:
        raise InputError(
            f"{names[0]} and {names[1]} both need a molar mass, and molar_mass can only be that of one "
            "substance. Convert one of them yourself."
        )


def _per_mole(daltons: re.Match) -> str:
    return f"{daltons[1].lower()}g/mol"


def quantity(name: str, given: object, unit: str, molar_mass: object = None) -> float:
    """The value in `unit` of something like '0.1 mM'."""
    match = _QUANTITY.fullmatch(plain(str(given)))
    if not match or not math.isfinite(float(match[1])):
        raise InputError(f"{name}={given} is not a number with a unit. Write it like {name}=1.5{unit}.")
    number = float(match[1])
    written = match[2] or ""
    if unit and not written:
        raise InputError(f"{name}={given} has no unit. Say which, as in {name}={match[1]}{unit}.")
    if by_mass(written, unit):
        return float(convert_by_mass(name, number, written, unit, molar_mass))
    if not convertible(written, unit):
        hint = " Degrees Celsius are written degC." if convertible(unit, "K") else ""
        wanted = f"converted to {unit}" if unit else "used for a plain number"
        raise InputError(f"{name}={given}: the unit {written!r} cannot be {wanted}. Correct the unit.{hint}")
    return float(convert(number, written, unit))


def quantities(name: str, given: object, unit: str, molar_mass: object = None) -> list[float]:
    """The values in `unit` of something like '1,0.5,2 mM'. A number without a unit has the last one's."""
    parts = [
        plain(str(each)) for each in (given if isinstance(given, list | tuple) else str(given).split(","))
    ]
    if not parts:
        return [quantity(name, given, unit)]
    last = unit_of(parts[-1])
    whole = [each + last if _QUANTITY.fullmatch(each) and not unit_of(each) else each for each in parts]
    return [quantity(name, each, unit, molar_mass) for each in whole]


def scaled(written: str) -> tuple[float, str]:
    """The power of ten that a header's unit begins with, as in 10^-3 M, and the rest of it."""
    match = _POWER_OF_TEN.match(written)
    if not match:
        return 1.0, written
    rest = written[match.end() :]
    factor = 10.0 ** int(match[1] or match[2] or len(match[3]))
    return factor, f"1{rest}" if rest.startswith("/") else rest


@functools.lru_cache(4096)
def meanings(written: str, wanted: str) -> tuple[str, ...]:
    """The units that a header may mean by `written`, among those that can be turned into `wanted`.

    There are two where the case of a prefix is in doubt, and none for the label of an arbitrary signal.
    """
    if written == wanted:
        return (wanted,)
    if _CELSIUS.fullmatch(written) and convertible(wanted, "K"):
        return ("degC",)
    if _ARBITRARY.fullmatch(written) and not (wanted and _fits(written, wanted) and written != "RU"):
        return (wanted,) if written.lower() == wanted.lower() else ()
    as_written = (written,) if _fits(written, wanted) else ()
    capitals = written.isupper() and len(written) > 1
    if not wanted or (as_written and not capitals and (written != written.capitalize() or _usual(written))):
        return as_written
    if written.lower() == wanted.lower() and (not as_written or capitals):
        return (wanted,)
    cases = [{letter.lower(), letter.upper()} for letter in written] if len(written) <= 10 else []
    spellings = sorted(("".join(each) for each in itertools.product(*cases)), key=str.swapcase)
    likely = [each for each in spellings if each and _fits(each, wanted) and _usual(each, wanted)]
    # A heading that is all in capitals has lost its case, so the way that it is written is no evidence.
    candidates = likely if capitals and likely else [*likely, *as_written]
    found = {_size(each): each for each in candidates}
    return tuple(found[size] for size in sorted(found))


def _fits(unit: str, wanted: str) -> bool:
    if not (convertible(unit, wanted) or by_mass(unit, wanted)):
        return False
    # To Pint a byte is the number 8, so that the B in signal_B_mV would fit any unit.
    return _counts_bits(wanted) or not _counts_bits(unit)


def _counts_bits(unit: str) -> bool:
    return any(name.endswith(("byte", "bit")) for name in _names(unit))


def _size(unit: str) -> float:
    return float(f"{_registry().Quantity(1.0, _parsed(unit)).to_base_units().magnitude:.9g}")


def _usual(unit: str, beside: str = "") -> bool:
    near = not beside or _size(unit) < _FAR * _size(beside)
    return all(not _VAST.fullmatch(name) or (near and _ALSO_MEGA.fullmatch(name)) for name in _names(unit))


def readable(typical: float, unit: str) -> tuple[float, str]:
    """A factor and the prefixed unit in which `typical` reads best: 0.025 uM becomes 25 nM."""
    match = _PREFIXED.fullmatch(unit)
    if not match or not math.isfinite(typical) or typical == 0 or 0.1 <= abs(typical) < 5000:
        return 1.0, unit
    stated = next(power for power, prefix in _PREFIXES.items() if prefix == match[1])
    best = stated + 3 * math.floor(math.log10(abs(typical)) / 3)
    best = min(max(best, -15), max(stated, 0))
    return 10.0 ** (stated - best), _PREFIXES[best] + match[2]


def pretty(unit: str) -> str:
    return re.sub(r"\bu(?=(M|s|S|L|g|m|J|cal|A|V|W|mol)\b)", "µ", unit).replace("degC", "°C")


def written(value: float, unit: str, digits: int = 2) -> str:
    """As in a sentence."""
    factor, unit = readable(value, unit)
    return f"{float(f'{factor * value:.{digits}g}'):g} {pretty(unit)}".strip()


def in_energy(unit: str, energy: str | None) -> tuple[float, str]:
    """A factor and the unit with joules for calories, if `energy` is "kJ", or the reverse if it is "kcal"."""
    old, new, factor = ("cal", "J", 4.184) if energy == "kJ" else ("J", "cal", 1 / 4.184)
    changed, count = re.subn(rf"^([numk]?){old}(?=$|/)", rf"\1{new}", unit)
    return (factor, changed) if energy and count else (1.0, unit)


def labelled(label: str, unit: str) -> str:
    """For an axis."""
    return f"{label} ({pretty(unit)})".removesuffix(" ()")
