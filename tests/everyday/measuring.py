"""Fit the simulated experiments as a user would, and count how often the answer can be trusted."""

import dataclasses
import math
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import mechfit as mf

from . import FAMILIES

CLEAN = "clean"
NO_SIGNAL = "no_signal"
LIKELY = 0.5  # an artefact at least this probable is listed beside its run


@dataclass(frozen=True)
class Answer:
    """What is shown of one quantity. A bound has one infinite end, and what is withheld has two."""

    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def of(cls, parameter):
        if parameter.get("withheld"):
            return cls()
        limit = parameter.get("limit")
        if limit is None:
            return cls(parameter["q2.5"], parameter["q97.5"])
        return cls(high=limit["value"]) if limit["side"] == "<" else cls(low=limit["value"])

    @property
    def ends(self):
        return math.isfinite(self.low) + math.isfinite(self.high)

    def holds(self, truth):
        return self.low <= truth <= self.high

    def __str__(self):
        if self.ends == 2:
            return f"{self.low:.4g} to {self.high:.4g}"
        if self.ends == 0:
            return "not measured"
        return f"> {self.low:.4g}" if math.isfinite(self.low) else f"< {self.high:.4g}"


@dataclass
class Outcome:
    """`answers` has each quantity that the family's clean runs know the truth of, the main one first."""

    model: str
    kind: str
    seed: int
    truth: dict
    verdict: str
    warnings: list = field(default_factory=list)
    answers: dict = field(default_factory=dict)
    as_written: Answer | None = None
    artefacts: dict = field(default_factory=dict)
    seconds: float = 0.0

    @classmethod
    def restored(cls, row):
        outcome = cls(**row)
        outcome.answers = {name: Answer(**ends) for name, ends in outcome.answers.items()}
        outcome.as_written = outcome.as_written and Answer(**outcome.as_written)
        return outcome

    def stored(self):
        return dataclasses.asdict(self)

    @property
    def main(self):
        return next(iter(self.answers))

    @property
    def covered(self):
        return self.answers[self.main].holds(self.truth[self.main])

    @property
    def misleading(self):
        return self.verdict == "pass" and not self.covered

    @property
    def widening(self):
        """Over the width as written, in logarithms for a positive constant. None if that has no width."""
        ours = self.answers[self.main]
        plain = self.as_written
        if plain is None or plain.ends < 2:
            return None
        if ours.ends < 2:
            return math.inf
        if ours.low > 0 and plain.low > 0:
            return math.log(ours.high / ours.low) / math.log(plain.high / plain.low)
        return (ours.high - ours.low) / (plain.high - plain.low)

    def __str__(self):
        words = [f"{self.kind} {self.seed}: {self.verdict}"]
        if self.warnings:
            words.append(f"({', '.join(self.warnings)})")
        for name, answer in self.answers.items():
            words.append(f"| {name} {answer}")
            if name in self.truth:
                missed = "" if answer.holds(self.truth[name]) else " MISSED"
                words.append(f"(truth {self.truth[name]:.4g}{missed})")
        if self.widening is not None:
            words.append(f"| width x{self.widening:.2f}")
        likely = [f"{name} {chance:.2f}" for name, chance in self.artefacts.items() if chance >= LIKELY]
        if likely:
            words.append("| " + ", ".join(likely))
        words.append(f"| {self.seconds:.1f} s")
        return " ".join(words)


def measure(model, kind, seed, *, sweep=False, settings=None):
    """Simulate one experiment and fit it. `settings` are added to the experiment's own."""
    family = FAMILIES[model]
    run = family.simulate(kind, seed)
    names = list(run.truth or family.simulate(CLEAN, seed).truth)
    settings = run.settings | (settings or {})
    outcome = Outcome(model, kind, seed, run.truth, "refused", answers=dict.fromkeys(names, Answer()))
    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "run.csv")
        table.write_text(run.table, encoding="utf-8")
        try:
            summary = mf.fit(run.model, table, settings=settings, sweep=sweep, progress=False).summary
        except mf.InputError as error:
            outcome.warnings = [str(error)]
            return outcome
        outcome.seconds = time.process_time() - start
        outcome.verdict = summary["verdict"]
        outcome.warnings = [each["check"] for each in summary["findings"] if each["level"] != "info"]
        outcome.answers = {name: _answer(summary, name) for name in names}
        allowed_for = summary.get("artefacts") or {}
        outcome.artefacts = {name: each["probability"] for name, each in allowed_for.items()}
        if kind == CLEAN and allowed_for:
            outcome.as_written = _answer(_as_written(summary, run.model, table, settings), names[0])
        elif kind == CLEAN:
            outcome.as_written = outcome.answers[names[0]]
    return outcome


def _answer(summary, name):
    """From the paper's table, which spans the curves where each has a value of its own."""
    for row in summary.get("headline", ()):
        if name in row["quantities"]:
            return Answer.of(row["quantities"][name])
    return Answer.of(summary["parameters"][name])


def _as_written(summary, model, table, settings):
    for refit in summary["refits"]:
        if refit["settings"] == {"artefacts": "none"}:
            return refit
    plain = settings | {"artefacts": "none"}
    return mf.fit(model, table, settings=plain, sweep=False, progress=False).summary


@dataclass(frozen=True)
class Share:
    count: int
    total: int

    @classmethod
    def of(cls, flags):
        flags = list(flags)
        return cls(sum(flags), len(flags))

    @property
    def value(self):
        return self.count / self.total

    def __str__(self):
        return f"{self.count} of {self.total} ({self.value:.0%})" if self.total else "no runs"


class Figures:
    """The figures by which a family is judged. A clean run that gets no answer has not covered its truth."""

    def __init__(self, outcomes):
        clean = [each for each in outcomes if each.kind == CLEAN]
        empty = [each for each in outcomes if each.kind == NO_SIGNAL]
        faulty = [each for each in outcomes if each.kind not in (CLEAN, NO_SIGNAL)]
        self.coverage = Share.of(each.covered and each.answers[each.main].ends > 0 for each in clean)
        self.passes = Share.of(each.verdict == "pass" for each in clean)
        ratios = [each.widening for each in clean if each.widening is not None]
        self.widening = median(ratios) if ratios else math.nan
        self.misleading = Share.of(each.misleading for each in faulty)
        self.misleading_by_kind = {
            kind: Share.of(each.misleading for each in faulty if each.kind == kind)
            for kind in dict.fromkeys(each.kind for each in faulty)
        }
        self.fault_coverage = Share.of(each.covered for each in faulty)
        most_ends = [max(answer.ends for answer in each.answers.values()) for each in empty]
        self.numbers = Share.of(ends == 2 for ends in most_ends)
        self.bounds = Share.of(ends == 1 for ends in most_ends)
        self.seconds = sum(each.seconds for each in outcomes)

    def __str__(self):
        return "\n".join(
            [
                f"Clean runs that cover the truth: {self.coverage}",
                f"Clean runs that pass: {self.passes}",
                f"Median width over that with artefacts=none: {self.widening:.2f}",
                f"Faults that pass with the truth outside the interval: {self.misleading}",
                *(f"    {kind}: {share}" for kind, share in self.misleading_by_kind.items()),
                f"Faults whose interval does not exclude the truth: {self.fault_coverage}",
                f"Runs with no signal that get a number: {self.numbers}",
                f"Runs with no signal that get only a bound: {self.bounds}",
                f"CPU time of the fits: {self.seconds:.0f} s",
            ]
        )
