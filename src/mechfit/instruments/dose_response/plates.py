"""What is said of a plate: its wells, its quality, and the patterns that its controls show."""

from collections.abc import Mapping

import numpy as np

from mechfit.data.screening import Plate, Well
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.instruments.dose_response import policy
from mechfit.instruments.dose_response.controls import Control, Controls
from mechfit.instruments.dose_response.levels import Pattern
from mechfit.remedies import Remedy, Setting

_FIGURES = {
    Pattern.DOWN: "gradient down the rows (%)",
    Pattern.ACROSS: "gradient across the columns (%)",
    Pattern.RIM: "edge effect (%)",
}
_SEEN = {
    Pattern.DOWN: "a gradient: the last row reads {} than the first",
    Pattern.ACROSS: "a gradient: the last column reads {} than the first",
    Pattern.RIM: "an edge effect: the rim reads {} than the middle",
}


def described(name: str, wells: Mapping[str, Well], controls: Controls) -> Plate:
    failed = (well for each in controls.every for well in each.wells[each.level.failed] if well in wells)
    noted = {well: wells[well]._replace(note="left out, as a failed control") for well in failed}
    return Plate(wells={**wells, **noted}, name=name, figures=_figures(controls), findings=findings(controls))


def _figures(controls: Controls) -> dict[str, float]:
    if controls.untreated is None or not controls.set_a_scale:
        return {}
    untreated = controls.untreated.level
    figures = {"Z′": controls.z_prime()}
    if untreated.mean:
        figures["CV of the untreated wells (%)"] = 100 * untreated.scatter / abs(untreated.mean)
    figures |= {_FIGURES[pattern]: 100 * size for pattern, size in _patterns(controls.brightest).items()}
    return {title: float(value) for title, value in figures.items() if np.isfinite(value)}


def _patterns(control: Control) -> dict[Pattern, float]:
    """Those that it shows, each as a share of its signal."""
    level = control.level
    return {
        each: level.sizes[each] / level.mean for each in _SEEN if level.probabilities[each] >= policy.FOUND
    }


def findings(controls: Controls) -> list[Finding]:
    """They hold for every sample of the plate."""
    if not controls.every:
        return []
    found = [_of_the_scale(controls), *_of_the_quality(controls)]
    for control in controls.every:
        count = int(control.level.failed.sum())
        if count:
            which = (
                listed(control.wells[control.level.failed], 6) if all(control.wells) else f"{count} of them"
            )
            message = f"Left out of the {control.name} wells, as far from the others: {which}."
            found.append(Finding("info", "controls", message))
    for pattern, size in _patterns(controls.brightest).items() if controls.set_a_scale else ():
        seen = _SEEN[pattern].format(f"about {abs(size):.0%} {'higher' if size > 0 else 'lower'}")
        message = f"The {controls.brightest.name} wells show {seen}. Every well was corrected for that."
        found.append(Finding("info", "plate_pattern", message))
    return found


def _counted(control: Control) -> str:
    count = control.level.count
    return f"the {control.name} well" if count == 1 else f"the {count} {control.name} wells"


def _of_the_scale(controls: Controls) -> Finding:
    used = [controls.untreated, controls.far] if controls.set_a_scale else [controls.blank]
    unused = [_counted(each) for each in controls.every if not any(each is own for own in used)]
    rest = f" Not used: {listed(unused)}." if unused else ""
    if not controls.set_a_scale:
        why = (
            "no well is untreated" if controls.untreated is None else "the untreated wells have little signal"
        )
        less = ", less the blank" if controls.blank else ""
        return Finding("info", "controls", f"The responses were fitted as they are{less}, since {why}.{rest}")
    assert controls.untreated is not None
    ends = [_counted(controls.far) if controls.far else "a signal of zero", _counted(controls.untreated)]
    zero, hundred = ends[::-1] if controls.from_zero else ends
    quality = f" Z′ is {controls.z_prime():.2f}.".replace("-", "−") if np.isfinite(controls.z_prime()) else ""
    return Finding("info", "controls", f"100% is set by {hundred}, and 0% by {zero}.{quality}{rest}")


def _of_the_quality(controls: Controls) -> list[Finding]:
    if controls.idle:
        message = (
            f"The {controls.idle.name} wells read like the untreated ones, so nothing shows that this plate "
            "could detect an effect. Check the layout and that control, and repeat the plate."
        )
        return [Finding("warn", "plate_quality", message)]
    if not controls.set_a_scale or not controls.z_prime(corrected=True) < policy.USABLE_Z:
        return []
    message = (
        "The controls for 0 and 100% overlap: Z′ is below zero. So the percentages and the calls are unsure. "
        "Check the layout, or repeat the plate."
    )
    remedy = Remedy.of("To fit the signals as they are", Setting("scale", "raw"))
    return [Finding("warn", "plate_quality", message, remedies=(remedy,))]
