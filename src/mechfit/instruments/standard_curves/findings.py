"""What is said of a plate: its range, its controls, and each of its samples."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.checks import ExperimentFit, Said
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common.findings import not_measured
from mechfit.instruments.standard_curves import policy, specimens
from mechfit.instruments.standard_curves.inversion import Range
from mechfit.instruments.standard_curves.reading_off import ReadOff, read_off
from mechfit.instruments.standard_curves.specimens import Answer
from mechfit.instruments.standard_curves.wells import written

if TYPE_CHECKING:
    from mechfit.instruments.standard_curves.standards import Standards

# These artefacts are a curve's shape or a single well. Allowing for them settles the matter.
_EVERYDAY = "asymmetry", "curvature", "outliers", "blank"


def of_the_plate(fit: "ExperimentFit[Standards]") -> list[Said]:
    unit = fit.experiment.unit
    results = read_off(fit)
    answers = [(each, specimens.answer(each, unit, len(results.curve))) for each in results.samples]
    found: list[Said] = [specimens.specimen(read, answer, results.curve, unit) for read, answer in answers]
    if not fit.sound:
        return found
    if results.range is None:
        message = "The signal changes too little with the standards for anything to be read off them."
        return [*found, not_measured(fit, "no_response", message, "Check the reagents and the layout.")]
    controls = [(read, answer) for read, answer in answers if read.sample.known]
    return [*found, _range(results.range, fit.experiment), *_recovery(controls, results.recovery_error)]


def _range(span: Range, standards: "Standards") -> Finding:
    unit = standards.unit
    message = (
        f"The limits of quantification are {written(span.low, unit)} and {written(span.high, unit)} in the "
        "well. Between them a sample lies among the standards, and has a standard error under "
        f"{span.worst:.0%}. An error in the standards' stock passes straight into every result."
    )
    if span.best <= policy.PRECISION:
        return Diagnosis("info", "range", message, explains=_EVERYDAY)
    message += f" Even the best is {span.best:.0%}, where {policy.PRECISION:.0%} is usually the most allowed."
    return Finding("warn", "range", f"{message} Read more replicates.")


def _recovery(controls: Sequence[tuple[ReadOff, Answer]], error: float) -> list[Finding]:
    widened = f"Every interval allows for a further error of about {error:.0%}."
    if not controls:
        message = f"The samples' dilutions differ as they would if the signal had drifted. {widened}"
        return [Finding("info", "recovery", message)] if error else []
    known = np.array([read.sample.known for read, _ in controls])
    held = sum(answer.low <= own <= answer.high for own, (_, answer) in zip(known, controls, strict=True))
    sentences = [
        f"The intervals or bounds of {held} of the {len(controls)} controls hold their known values."
    ]
    recoveries = [
        np.median(answer.draws) / own
        for own, (_, answer) in zip(known, controls, strict=True)
        if np.isfinite([answer.low, answer.high]).all()
    ]
    if len(recoveries) > 1:
        sentences.append(
            f"Those within the range read {min(recoveries):.0%} to {max(recoveries):.0%} of them."
        )
    if error:
        sentences.append(f"The samples read unlike the standards. {widened}")
    failed = sum(specimens.fails(read, answer) for read, answer in controls)
    if failed <= policy.MAY_FAIL * len(controls):
        return [Finding("info", "recovery", " ".join(sentences))]
    least, most = policy.RECOVERY
    opening = f"{failed} of the {len(controls)} controls are recovered outside {least:.0%} to {most:.0%}."
    advice = "The samples may be as far off. Make up fresh standards and controls, and repeat the plate."
    return [Finding("warn", "recovery", " ".join([opening, *sentences[1:], advice]))]
