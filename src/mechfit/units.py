"""Units at the edges: what users type, and what a table's header says."""

import functools
import itertools
import math
import re
import unicodedata
from typing import Any

from mechfit.errors import InputError

_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\d.,].*)?")
_PREFIXES = {-15: "f", -12: "p", -9: "n", -6: "u", -3: "m", 0: "", 3: "k"}
_PREFIXED = re.compile(r"([fpnumk]?)(M|s|L|g|m|J|A|V|Hz|mol|Pa|N)")


@functools.cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def plain(text: str) -> str:
    """`text` with the micro and minus signs as they are typed on any keyboard."""
    return unicodedata.normalize("NFKC", text).translate({0x3BC: "u", 0x39C: "u", 0x2212: "-"}).strip()


def exists(unit: str) -> bool:
    try:
        _registry().Unit(unit)
    except Exception:  # Pint's parser raises many unrelated types
        return False
    return True


def convertible(unit: str, to: str) -> bool:
    return unit == to or (exists(unit) and exists(to) and _registry().Unit(unit).is_compatible_with(to))


def convert(value: Any, unit: str, to: str) -> Any:
    return value if unit == to else _registry().Quantity(value, unit).m_as(to)


def quantity(name: str, given: object, unit: str) -> float:
    """The value in `unit` of something like '0.1 mM'."""
    match = _QUANTITY.fullmatch(plain(str(given)))
    if not match or not math.isfinite(float(match[1])):
        raise InputError(f"{name}={given} is not a number with a unit. Write it like {name}=1.5{unit}.")
    number, written = float(match[1]), match[2] or ""
    if unit and not written:
        raise InputError(f"{name}={given} has no unit. Say which, as in {name}={match[1]}{unit}.")
    if not convertible(written, unit):
        hint = " Degrees Celsius are written degC." if convertible(unit, "K") else ""
        wanted = f"converted to {unit}" if unit else "used for a plain number"
        raise InputError(f"{name}={given}: the unit {written!r} cannot be {wanted}. Correct the unit.{hint}")
    return float(convert(number, written, unit))


def quantities(name: str, given: object, unit: str) -> list[float]:
    """The values in `unit` of something like '1,0.5,2 mM'. A number without a unit has the last one's."""
    parts = [
        plain(str(each)) for each in (given if isinstance(given, list | tuple) else str(given).split(","))
    ]
    matches = [_QUANTITY.fullmatch(each) for each in parts]
    last = matches[-1][2] or "" if matches and matches[-1] else ""
    return [
        quantity(name, each + last * bool(m and not m[2]), unit)
        for each, m in zip(parts, matches, strict=True)
    ] or [quantity(name, given, unit)]


def header_unit(written: str, wanted: str) -> str | None:
    """The unit that a header means by `written`, or None if it cannot be one that converts to `wanted`.

    Headers get upper-cased and lower-cased, so other spellings are tried when the written one does not
    fit. Nobody measures in megalitres: in an all-capitals unit a leading M or P is milli or pico.
    """
    if not (written.isupper() and len(written) > 1) and convertible(written, wanted):
        return written
    if written.lower() == wanted.lower():
        return wanted
    if len(written) > 10:
        return None
    cases = [{letter.lower(), letter.upper()} for letter in written]
    if len(written) > 1:
        cases[0] = {written[0].lower()}
    spellings = sorted("".join(letters) for letters in itertools.product(*cases))
    fitting = {convert(1.0, unit, wanted): unit for unit in spellings if convertible(unit, wanted)}
    if len(fitting) == 1:
        return next(iter(fitting.values()))
    return written if convertible(written, wanted) else None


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


def in_energy(unit: str, energy: str | None) -> tuple[float, str]:
    """A factor and the unit with joules for calories, if `energy` is "kJ", or the reverse if it is "kcal"."""
    old, new, factor = ("cal", "J", 4.184) if energy == "kJ" else ("J", "cal", 1 / 4.184)
    changed, count = re.subn(rf"^([numk]?){old}(?=$|/)", rf"\1{new}", unit)
    return (factor, changed) if energy and count else (1.0, unit)
