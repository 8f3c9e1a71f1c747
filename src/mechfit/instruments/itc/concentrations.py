"""What is really in the cell and in the syringe. Every stated concentration has an error."""

from dataclasses import dataclass
from typing import Literal

from jax import Array

from mechfit.data.roles import Role
from mechfit.instruments.common.chemistry import CONCENTRATIONS, stock_factor
from mechfit.instruments.itc import artefacts
from mechfit.instruments.itc.titration import Titration
from mechfit.language.continuous import Fixed, LogNormal, Uniform
from mechfit.language.distribution import Distribution, Number
from mechfit.language.population import Centred
from mechfit.language.recorder import Recorder
from mechfit.remedies import Question, Remedy

_PIPETTING = 0.01  # between two samples that are made from one stock


@dataclass(frozen=True)
class Component:
    """One component's concentration in uM, and whether it starts in the syringe. Scale it with * and /."""

    concentration: Array
    in_syringe: bool

    def __mul__(self, factor: Number) -> "Component":
        return Component(self.concentration * factor, self.in_syringe)

    def __truediv__(self, factor: Number) -> "Component":
        return self * (1 / factor)


def solutions(m: Recorder, run: Titration, *, sites: Number = 1) -> tuple[Component, Component]:
    """The macromolecule and the ligand, each at its fitted concentration.

    `sites` is the number on each macromolecule, from which the apparent stoichiometry N is reported. Unless
    that number or an active fraction is fitted, the fit allows for an N that is far from it.
    """
    spread = _spread(m, run)
    cell, syringe = (_solution(m, run, where, spread) for where in ("cell", "syringe"))
    if run.active_fraction == "none" and not m.has(Role.SITES):
        if run.reverse:
            syringe *= artefacts.stoichiometry(m, run)
        else:
            cell *= artefacts.stoichiometry(m, run)
    ratio = cell.concentration / (1 if run.cell is None else run.cell)
    ratio /= syringe.concentration / (1 if run.syringe is None else run.syringe)
    m.derive(
        "N",
        sites / ratio if run.reverse else sites * ratio,
        about="apparent stoichiometry, as concentrations are stated",
        role=Role.STOICHIOMETRY,
    )
    m.expose("stated_N", sites)
    m.expose("sites", sites * (syringe if run.reverse else cell).concentration)
    return (syringe, cell) if run.reverse else (cell, syringe)


def solution(m: Recorder, run: Titration, name: Literal["syringe", "competitor"]) -> Component:
    """One solution by itself: a second ligand that starts in the cell, or a syringe with nothing to bind."""
    return _solution(m, run, name, None)


def _solution(m: Recorder, run: Titration, name: str, spread: Array | None) -> Component:
    stated = getattr(run, name)
    error = getattr(run, f"{name}_error")
    stock = getattr(run, f"{name}_stock", "")
    m.require(
        stated is not None,
        f"This model needs the {name} concentration, which is missing or zero.",
        Remedy.of("", Question(name, "50uM")),
        Remedy.of("If the run is a blank, fit its titration and", Question("blank", "blank.itc")),
    )
    stated = 1.0 if stated is None else stated
    error = (run.cell_error if error is None else error) / 100

    def about(median: Number) -> Distribution:
        usual = LogNormal(median, error)
        return usual if spread is None else Centred(LogNormal(median, spread), usual)

    prior = about(stated)
    if run.concentration_errors == "none":
        prior = Fixed(stated)
    elif stock:
        prior = LogNormal(stated * stock_factor(m, stock, about(1.0)), _PIPETTING)
    true = m.nuisance(
        name,
        prior,
        unit="uM",
        about=f"true concentration {'of' if name == 'competitor' else 'in'} the {name}",
        group=CONCENTRATIONS,
        role=Role.CONCENTRATION,
        of=name,
    )
    if run.active_fraction == name:
        if not stock:
            is_macromolecule = (name == "syringe") == run.reverse
            m.same("what is partly inactive", "the macromolecule" if is_macromolecule else "the ligand")
        true *= m.param(
            f"active_fraction_{stock}" if stock else "active_fraction",
            Uniform(0.02, 1),
            about=f"share of what is in the {name} that can bind",
            shared=bool(stock),
        )
    return Component(true, name == "syringe")


def _spread(m: Recorder, run: Titration) -> Array | None:
    if run.concentration_errors != "inferred":
        return None
    return m.param(
        "concentration_error",
        LogNormal(0.1, 0.7),
        about="relative error of a stated concentration",
        group=CONCENTRATIONS,
        shared=True,
        role=Role.CONCENTRATION,
    )
