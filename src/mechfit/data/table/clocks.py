"""Times that are written with colons, and the headings that say what their parts are."""

import re

_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"d{1,2}|h{1,2}|hrs?|hours?|m{1,2}|min(?:ute)?s?|s{1,2}|sec(?:ond)?s?"
_FORM = re.compile(rf"(?i)(?<![a-z])(?:{_PART})(?:\]?:(?:{_PART}))+(?![a-z])")
_CLOCK = re.compile(r"(-?)(?:(\d+)[.:](?=\d\d?:\d\d:))?(\d+(?::[0-5]\d){1,2})([.,]\d+)?", re.ASCII)


def form(heading: str) -> str:
    """The parts that it names, by their initials: "hm" for `Time (hh:mm)`. Empty if it names none."""
    match = _FORM.search(heading)
    return "".join(part[0] for part in match[0].lower().split(":")) if match else ""


def without_form(heading: str) -> str:
    return _FORM.sub("", heading)


def is_clock(text: str) -> bool:
    return bool(_CLOCK.fullmatch(text))


def seconds(text: str, heading: str = "") -> float | None:
    """The time in `text`. None if it has only two parts, and the heading does not say which they are."""
    match = _CLOCK.fullmatch(text)
    if not match:
        return None
    sign, days, whole, fraction = match.groups()
    parts = [float(part) for part in whole.split(":")]
    parts[-1] += float(fraction.replace(",", ".")) if fraction else 0
    initials = form(heading)
    if len(initials) != len(parts):
        if len(parts) == 2:
            return None
        initials = "hms"
    total = sum(part * _SECONDS_IN[initial] for part, initial in zip(parts, initials, strict=True))
    total += int(days or 0) * _SECONDS_IN["d"]
    return -total if sign else total
