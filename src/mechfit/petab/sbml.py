"""An SBML model as differential equations. What cannot be simulated faithfully is refused by name."""

from dataclasses import dataclass
from typing import Any

import libsbml
import sympy
from petab.v1.math import sympify_petab

from mechfit.errors import InputError, listed
from mechfit.physics.ode.formula import TIME, symbol


@dataclass(frozen=True)
class System:
    """Formulas by symbol. A species is a concentration, unless it has only substance units."""

    slopes: dict[Any, Any]
    rules: dict[Any, Any]  # what holds at all times
    initial: dict[Any, Any]


def formula(text: Any) -> Any:
    try:
        return sympify_petab(text)
    except ValueError as error:
        raise InputError(
            f"The formula {text} is not supported ({error}). Write it with PEtab's functions."
        ) from None


def expanded(expression: Any, definitions: dict[Any, Any]) -> Any:
    for _ in range(len(definitions) + 1):
        if not expression.free_symbols & definitions.keys():
            return expression
        expression = sympy.sympify(expression.xreplace(definitions))
    raise InputError(
        f"{listed(expression.free_symbols & definitions.keys())} is defined by itself. Correct the model."
    )


def system(document: Any) -> System:
    for option in ("expandFunctionDefinitions", "promoteLocalParameters"):
        (properties := libsbml.ConversionProperties()).addOption(option, True)
        if document.convert(properties) != libsbml.LIBSBML_OPERATION_SUCCESS:
            raise InputError("libSBML finds the SBML model invalid. Check it with an SBML validator.")
    _refuse_unsupported(document, model := document.getModel())
    rules = {
        symbol(each.getVariable()): _math(each) for each in model.getListOfRules() if each.isAssignment()
    }
    rules |= {symbol(each.getId()): _math(each.getKineticLaw()) for each in model.getListOfReactions()}
    initial = {symbol(each.getId()): each.getValue() for each in model.getListOfParameters()}
    initial |= {symbol(each.getId()): each.getSize() for each in model.getListOfCompartments()}
    slopes = {}
    for each in model.getListOfSpecies():
        own, size = symbol(each.getId()), symbol(each.getCompartment())
        amount = (
            each.getInitialAmount() if each.isSetInitialAmount() else each.getInitialConcentration() * size
        )
        initial[own] = amount / (per := 1 if each.getHasOnlySubstanceUnits() else size)
        if not (each.getConstant() or each.getBoundaryCondition() or own in rules):
            slopes[own] = sympy.S.Zero + sum(
                sign * part.getStoichiometry() * symbol(reaction.getId()) / per
                for reaction in model.getListOfReactions()
                for sign, side in [(-1, reaction.getListOfReactants()), (1, reaction.getListOfProducts())]
                for part in side
                if part.getSpecies() == each.getId()
            )
    slopes |= {symbol(each.getVariable()): _math(each) for each in model.getListOfRules() if each.isRate()}
    initial |= {symbol(each.getSymbol()): _math(each) for each in model.getListOfInitialAssignments()}
    initial = {name: sympy.sympify(each) for name, each in (initial | rules | {TIME: 0}).items()}
    return System({name: expanded(each, rules) for name, each in slopes.items()}, rules, initial)


def _math(element: Any) -> Any:
    (settings := libsbml.L3ParserSettings()).setParseUnits(False)
    return formula(libsbml.formulaToL3StringWithSettings(element.getMath(), settings))


def _refuse_unsupported(document: Any, model: Any) -> None:
    reactions, rules = list(model.getListOfReactions()), list(model.getListOfRules())
    parts = [part for each in reactions for part in (*each.getListOfReactants(), *each.getListOfProducts())]
    ruled = {each.getVariable() for each in rules}
    assigned = ruled | {each.getSymbol() for each in model.getListOfInitialAssignments()}
    packages = [document.getPlugin(at).getPackageName() for at in range(document.getNumPlugins())]
    present = {
        "events": model.getNumEvents(),
        "constraints": model.getNumConstraints(),
        "algebraic rules": any(each.isAlgebraic() for each in rules),
        "fast reactions": any(each.getFast() for each in reactions),
        "reactions without a kinetic law": not all(each.isSetKineticLaw() for each in reactions),
        "variable stoichiometry": any(
            p.isSetStoichiometryMath() or (p.isSetId() and p.getId() in assigned) for p in parts
        ),
        "compartments that change size": any(each.getId() in ruled for each in model.getListOfCompartments()),
        "conversion factors": any(
            each.isSetConversionFactor() for each in (model, *model.getListOfSpecies())
        ),
    } | {
        f"the {name} package": name in ("comp", "fbc", "qual", "multi", "spatial", "arrays")
        for name in packages
    }
    if unsupported := [name for name, found in present.items() if found]:
        raise InputError(
            f"The SBML model has {listed(unsupported)}, which mechfit does not support. Use AMICI or pyPESTO "
            "for it."
        )
