"""An SBML model as differential equations. What cannot be simulated faithfully is refused by name."""

import graphlib
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import libsbml
import sympy
from sympy import Expr, Symbol

from mechfit.errors import InputError, listed
from mechfit.instruments.petab.maths import from_mathml
from mechfit.physics.ode.formula import TIME, Event, symbol
from mechfit.physics.ode.functions import number

type Formulas = dict[Symbol, Expr]


@dataclass(frozen=True)
class System:
    """Formulas by symbol. A species is a concentration, unless it has only substance units."""

    slopes: Formulas  # also of what only events change
    rules: Formulas  # what holds at all times, in terms of states and constants
    initial: Formulas
    events: tuple[Event, ...]
    # What outlasts a pre-equilibration, with the name by which a condition resets it.
    kept: dict[Symbol, Symbol]


class _Amount(NamedTuple):
    """It is followed in place of a concentration whose compartment changes in size."""

    state: Symbol
    size: Expr


def system(document: libsbml.SBMLDocument) -> System:
    model = document.getModel()
    _refuse_unsupported(document, model)
    _free_the_name_time(model)
    rules = _rules(model, of_rates=False)
    slopes = _rules(model, of_rates=True)
    initial = _initial(model)
    changes = _changes(model)
    initial |= {symbol(each.getSymbol()): _math(each) for each in model.getListOfInitialAssignments()}
    rules |= {symbol(each.getId()): _rate(each) for each in model.getListOfReactions()}
    initial |= rules | {TIME: number(0)}
    varying = {TIME, *slopes, *_changed_by_reactions_or_events(model)} - rules.keys()
    resolved = _resolved(rules)

    amounts = {}
    kept = {}
    for species in model.getListOfSpecies():
        own = symbol(species.getId())
        if own in rules or own in slopes:
            continue
        size = number(1) if species.getHasOnlySubstanceUnits() else symbol(species.getCompartment())
        gain = _gain(species, changes[species.getId()])
        if size.xreplace(resolved).free_symbols & varying:  # a change of volume leaves its amount alone
            amount = symbol(f"amount of {own}")
            amounts[own] = _Amount(amount, size)
            slopes[amount] = gain
            rules[own] = amount / size
            initial[amount] = own * size
            kept[amount] = own
        else:
            kept[own] = own
            if _reacts(species):
                slopes[own] = sympy.Add(*(term / size for term in sympy.Add.make_args(gain)))

    rules = _resolved(rules) if amounts else resolved
    events = tuple(_event(each, rules, amounts) for each in model.getListOfEvents())
    slopes = {name: each.xreplace(rules) for name, each in slopes.items()}
    slopes |= {name: number(0) for each in events for name in each.targets if name not in slopes}
    return System(slopes, rules, initial, events, {name: name for name in slopes} | kept)


def _free_the_name_time(model: libsbml.Model) -> None:
    """An element that is called time is not the time."""
    element = model.getElementBySId("time")
    if element is not None:
        element.setId("time_in_model")
        for each in model.getListOfAllElements():
            each.renameSIdRefs("time", element.getId())


def _rules(model: libsbml.Model, *, of_rates: bool) -> Formulas:
    rules = [each for each in model.getListOfRules() if each.isRate() == of_rates]
    return {symbol(each.getVariable()): _math(each) for each in rules}


def _rate(reaction: libsbml.Reaction) -> Expr:
    law = reaction.getKineticLaw()
    parameters = *law.getListOfParameters(), *law.getListOfLocalParameters()
    return _math(law, **{each.getId(): _value(each) for each in parameters})


def _changed_by_reactions_or_events(model: libsbml.Model) -> list[Symbol]:
    names = [each.getId() for each in model.getListOfSpecies() if _reacts(each)]
    for event in model.getListOfEvents():
        names += [each.getVariable() for each in event.getListOfEventAssignments()]
    return [symbol(name) for name in names]


def _gain(species: libsbml.Species, changes: list[Expr]) -> Expr:
    """The rate at which the reactions add to its amount."""
    if not _reacts(species):
        return number(0)
    factor = species.getConversionFactor() or species.getModel().getConversionFactor()
    total = sympy.Add(*changes)
    return total * symbol(factor) if factor else total


def _math(element: libsbml.SBase, /, **local: Expr) -> Expr:
    return from_mathml(element.getMath(), element.getModel(), local)


def _reacts(species: libsbml.Species) -> bool:
    return not (species.getConstant() or species.getBoundaryCondition())


def _value(parameter: libsbml.Parameter) -> Expr:
    return number(parameter.getValue()) if parameter.isSetValue() else symbol(f"local {parameter.getId()}")


def _parts(model: libsbml.Model) -> list[tuple[libsbml.Reaction, int, libsbml.SpeciesReference]]:
    """Each reaction with each of its reactants and products."""
    return [
        (each, sign, part)
        for each in model.getListOfReactions()
        for sign, side in [(-1, each.getListOfReactants()), (1, each.getListOfProducts())]
        for part in side
    ]


def _initial(model: libsbml.Model) -> Formulas:
    """What has no value is left out. A size or a stoichiometry is then one, as in other simulators."""
    found = {each.getId(): _value(each) for each in model.getListOfParameters() if each.isSetValue()}
    found |= {c.getId(): number(c.getSize() if c.isSetSize() else 1) for c in model.getListOfCompartments()}
    found |= {part.getId(): _stoichiometry(part) for _, _, part in _parts(model) if part.isSetId()}
    for each in model.getListOfSpecies():
        size = symbol(each.getCompartment())
        as_amount = each.getHasOnlySubstanceUnits()
        if each.isSetInitialAmount():
            found[each.getId()] = number(each.getInitialAmount()) / (1 if as_amount else size)
        elif each.isSetInitialConcentration():
            found[each.getId()] = number(each.getInitialConcentration()) * (size if as_amount else 1)
    return {symbol(name): each for name, each in found.items()}


def _stoichiometry(part: libsbml.SpeciesReference) -> Expr:
    if part.isSetStoichiometryMath():
        return _math(part.getStoichiometryMath())
    unset = part.getLevel() > 2 and not part.isSetStoichiometry()
    return number(1 if unset else part.getStoichiometry() / part.getDenominator())


def _changes(model: libsbml.Model) -> dict[str, list[Expr]]:
    """What each reaction adds to each species' amount."""
    found = defaultdict(list)
    for reaction, sign, part in _parts(model):
        count = symbol(part.getId()) if part.isSetId() and part.getLevel() > 2 else _stoichiometry(part)
        found[part.getSpecies()].append(sign * count * symbol(reaction.getId()))
    return found


def _resolved(rules: Formulas) -> Formulas:
    needs = {name: each.free_symbols & rules.keys() for name, each in rules.items()}
    found: Formulas = {}
    try:
        for name in graphlib.TopologicalSorter(needs).static_order():
            found[name] = rules[name].xreplace(found)
    except graphlib.CycleError as error:
        raise InputError(f"{error.args[1][0]} is defined by itself. Correct the model.") from None
    return found


def _event(event: libsbml.Event, rules: Formulas, amounts: dict[Symbol, _Amount]) -> Event:
    assigned = {symbol(each.getVariable()): _math(each) for each in event.getListOfEventAssignments()}
    targets = {}
    for name, value in assigned.items():
        target, size = amounts.get(name, _Amount(name, number(1)))
        if size in assigned or target in rules:
            also = "its volume too" if size in assigned else "so does a rule"
            raise InputError(
                f"An event sets {name}, and {also}. mechfit does not support that. Set only one."
            )
        targets[target] = (value * size).xreplace(rules)

    def formula(element: libsbml.SBase | None) -> Expr:
        return number(0) if element is None else _math(element).xreplace(rules)

    trigger = event.getTrigger()
    return Event(
        trigger=formula(trigger),
        priority=formula(event.getPriority()),
        delay=formula(event.getDelay()),
        targets=tuple(targets),
        values=tuple(targets.values()),
        true_before=trigger.getInitialValue() if trigger else True,
        persistent=trigger.getPersistent() if trigger else True,
        early_values=event.getUseValuesFromTriggerTime(),
    )


def _loses_meaning(error: libsbml.SBMLError) -> bool:
    """Many published models have faults elsewhere, as in their annotations."""
    in_formula = error.isError() and error.getCategory() == libsbml.LIBSBML_CAT_MATHML_CONSISTENCY
    return in_formula or error.isFatal() or error.getErrorId() == libsbml.UnrecognizedElement


def _refuse_unsupported(document: libsbml.SBMLDocument, model: libsbml.Model) -> None:
    errors = (document.getError(at) for at in range(document.getNumErrors()))
    fault = next((each for each in errors if _loses_meaning(each)), None)
    if fault:
        raise InputError(
            f"libSBML finds the SBML model invalid at line {fault.getLine()} ({fault.getShortMessage()}). "
            "Check it with an SBML validator."
        )
    reactions = list(model.getListOfReactions())
    packages = [document.getPlugin(at).getPackageName() for at in range(document.getNumPlugins())]
    present = {
        "constraints": model.getNumConstraints(),
        "algebraic rules": any(each.isAlgebraic() for each in model.getListOfRules()),
        "fast reactions": any(each.getFast() for each in reactions),
        "reactions without a kinetic law": not all(each.isSetKineticLaw() for each in reactions),
        "submodels of the comp package": "comp" in packages and model.getPlugin("comp").getNumSubmodels(),
    } | {f"the {name} package": name in ("fbc", "qual", "multi", "spatial", "arrays") for name in packages}
    unsupported = [name for name, found in present.items() if found]
    if unsupported:
        raise InputError(
            f"The SBML model has {listed(unsupported)}, which mechfit does not support. Use AMICI or pyPESTO "
            "for it."
        )
